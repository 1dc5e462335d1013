package fleet

import (
	"time"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
)

const (
	// An app that lacks a metric is searched again after a quarter of the time for which it has lacked it, within these bounds.
	soonestRepeat = 15 * time.Second
	latestRepeat  = 10 * time.Minute
	// settling is how long new pods may take to be scraped and to get requests. Until then, finding less than before means nothing.
	settling = 5 * time.Minute
)

// Search says when the template auto looks for an app's metrics, and which answer counts. It can be lost at any time.
type Search struct {
	subject string
	// since is when the subject last changed, and last when the latest search for it began.
	since, last time.Time
	// complete says that the subject has been found to have all that is needed.
	complete bool
	// thorough says that a search has asked everywhere since the pods have settled.
	thorough bool
}

// Follow notes what would be searched: the app's ReplicaSets, and whatever else the answer depends on.
func (s *Search) Follow(subject string, current *v1alpha1.AutoStatus, now time.Time) {
	if subject == s.subject {
		return
	}
	first := s.subject == ""
	*s = Search{subject: subject, since: now, last: now}
	switch {
	case current == nil || current.Reason == string(rollout.ReasonSearching):
		s.last = time.Time{}
	case first:
		// A daemon that has just started trusts what the last one found.
		s.complete, s.thorough = CoverageOf(current) == ErrorsAndLatency, true
	}
}

// Due is when to search next, and is zero for never.
func (s *Search) Due() time.Time {
	switch {
	case s.complete:
		return time.Time{}
	case s.last.IsZero():
		return s.since
	}
	return s.last.Add(min(max(s.last.Sub(s.since)/4, soonestRepeat), latestRepeat))
}

// Repeats reports whether the next search is only in case metrics have appeared.
func (s *Search) Repeats() bool { return !s.last.IsZero() }

// Begin notes a search. It reports whether that may ask Kubernetes too, as only two for each subject may.
func (s *Search) Begin(now time.Time) (thorough bool) {
	thorough = s.last.IsZero() || !s.thorough && now.Sub(s.since) >= settling
	s.last, s.thorough = now, s.thorough || thorough && !s.last.IsZero()
	return thorough
}

// Accept returns the status that follows a search.
func (s *Search) Accept(current, found *v1alpha1.AutoStatus, thorough bool) *v1alpha1.AutoStatus {
	s.complete = CoverageOf(found) == ErrorsAndLatency
	failed := found.Reason == string(rollout.ReasonSearchFailed)
	switch {
	case current == nil:
	case failed && (current.Reason == found.Reason || CoverageOf(current) > Nothing):
		// A store that is down has not lost the metrics, and the text of its error may differ each time.
		s.thorough = s.thorough && !thorough
		return current
	case CoverageOf(found) < CoverageOf(current) && (!thorough || s.last.Sub(s.since) < settling):
		return current
	}
	return found
}
