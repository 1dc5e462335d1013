package observation

import (
	"cmp"
	"math"
	"slices"

	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/rollout"
)

// excuseFailures sets aside the metrics whose failure need not be the release's fault, while another may still fail. A slow app
// can have errors too, and those take longer to show. An analysis in which such a metric still decides has no more say.
func (f *facts) excuseFailures() {
	a := f.seen.Analysis
	open := func(m judge.MetricResult) bool {
		return !m.Advisory && m.Verdict != judge.Fail && m.Verdict != judge.Pass
	}
	if excuse := a.excuse(); a.Verdict == judge.Fail && !excuse.IsZero() && slices.ContainsFunc(a.Metrics, open) {
		for _, m := range a.Metrics {
			if !m.Advisory && m.Verdict == judge.Fail && !slices.Contains(f.Excused, m.Name) {
				f.Excused, f.Excuse = append(slices.Clip(f.Excused), m.Name), cmp.Or(f.Excuse, excuse)
			}
		}
	}
	if slices.ContainsFunc(a.Metrics, func(m judge.MetricResult) bool { return !m.Advisory && slices.Contains(f.Excused, m.Name) }) {
		f.seen.Analysis.Verdict, f.seen.Analysis.Over = "", false
	}
}

// excuse says why a failure need not be the release's fault, and is zero where it is.
func (a Analysis) excuse() rollout.Cause {
	switch {
	case !a.sideBySide() && a.Strain > moreLoad && a.Worsening > 0 && a.Worsening <= a.Strain*moreLoad:
		return rollout.Because(rollout.ReasonLoadChanged, "%s; but the load is %.2g times what it was before, which could explain that", a.Summary, a.Strain)
	case a.failedWithinSwing():
		return rollout.Because(rollout.ReasonUnsteadyMetric,
			"%s; but the metric was already so unsteady before the release that this could be its usual change", a.Summary)
	}
	return rollout.Cause{}
}

// failedWithinSwing reports whether each metric that failed has changed by no more than it may by itself, to judge by the time before.
func (a Analysis) failedWithinSwing() (within bool) {
	for _, m := range a.Metrics {
		if m.Verdict != judge.Fail || m.Advisory {
			continue
		}
		if m.Reason != judge.ReasonPastTolerance || m.Canary.Value == nil || m.Reference.Value == nil || math.Abs(*m.Canary.Value-*m.Reference.Value) > a.Swings[m.Name] {
			return false
		}
		within = true
	}
	return within && !a.sideBySide()
}

// passedWithinSwing names a metric that would be past its limit if it is at a low level of its own just now, or is empty.
func (a Analysis) passedWithinSwing() string {
	for _, m := range a.Metrics {
		if !a.sideBySide() && m.Limit != nil && m.Canary.Value != nil && math.Abs(*m.Limit-*m.Canary.Value) < a.Swings[m.Name]/2 {
			return m.Name
		}
	}
	return ""
}
