package page

import (
	"strings"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/record"
	"github.com/haldane-dev/haldane/rollout/status"
)

// observedMark says what Haldane would have done with a release.
func observedMark(outcome v1alpha1.ObservedOutcome) Mark {
	tone := map[v1alpha1.ObservedOutcome]Tone{
		v1alpha1.Judging: Busy, v1alpha1.WouldPromote: Good, v1alpha1.WouldRollBack: Bad,
		v1alpha1.Undecided: Warning, v1alpha1.CutShort: Idle, v1alpha1.NotJudged: Idle,
	}
	return Mark{tone[outcome], status.ObservedHeading(&v1alpha1.Observation{Outcome: outcome})}
}

// observingMark sums an observed app up. Only what needs a person, or is under way, stands out.
func observingMark(reason rollout.Reason) Mark {
	switch reason {
	case rollout.ReasonJudging, rollout.ReasonWouldRollBack:
		return observedMark(v1alpha1.ObservedOutcome(reason))
	case rollout.ReasonObserving, rollout.ReasonWouldPromote, rollout.ReasonUndecided, rollout.ReasonCutShort, rollout.ReasonNotJudged, rollout.ReasonFinishing:
		return Mark{Good, "Observing"}
	case rollout.ReasonObserveOnly, rollout.ReasonUnchecked:
		return Mark{Warning, "Not enforcing"}
	default:
		return Mark{Warning, spaced(string(reason))}
	}
}

func observedHeadline(r *v1alpha1.Rollout) (Mark, string) {
	s := record.LoadObservation(r)
	mark := observedMark(s.Outcome)
	if mark.Label += culprits(r); !s.Open() {
		return mark, s.Result.Message
	}
	if result, judged := status.ResultOf(r.Status.Phases[0]); judged {
		return mark, result.Summary
	}
	return mark, "waiting for the new pods' metrics"
}

// observedConsequence says that nothing was done, and how sure Haldane is.
func observedConsequence(r *v1alpha1.Rollout) string {
	s := record.LoadObservation(r)
	sentences := []string{"Haldane only observes this app, so the release was not held."}
	if sure := s.Sureness(); sure != "" {
		if s.Basis == v1alpha1.BeforeAndAfter && len(s.Caveats) > 0 {
			sure = strings.ToLower(string(s.Confidence)) + " confidence" // a caveat names that basis
		}
		sentences = append(append(sentences, "This verdict has "+sure+"."), s.Caveats...)
	}
	return strings.Join(sentences, " ")
}

// observedRemedy says how to undo a bad release. After another change to the Deployment, that command would do harm.
func observedRemedy(r *v1alpha1.Rollout, app status.App) string {
	s := record.LoadObservation(r)
	if s.Outcome != v1alpha1.WouldRollBack || app.Canary == nil || app.Canary.Status.Rollout != r.Name || !app.Fresh() {
		return ""
	}
	if s.Undo != "" {
		s.Undo = "`" + s.Undo + "`"
	}
	return "The Deployment still has this version. " + s.HowToUndo()
}

func observedTimeline(r *v1alpha1.Rollout) (all []moment) {
	s := record.LoadObservation(r)
	for _, m := range []moment{
		{s.StartedAt, Mark{Idle, "The rolling update began"}, spaced(r.Spec.Trigger)},
		{s.RolledOutAt, Mark{Idle, "All pods run the new revision"}, ""},
		{s.EndedAt, observedMark(s.Outcome), ""},
	} {
		if !m.At.IsZero() {
			all = append(all, m)
		}
	}
	return all
}
