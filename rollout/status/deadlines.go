package status

import (
	"slices"
	"time"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/record"
)

// Deadline is a moment at which a wait changes by itself.
type Deadline struct {
	Label string
	At    time.Time
	// Then says what happens at that moment, and is empty where that depends.
	Then string
}

// Deadlines lists those of an attempt's present wait, the earliest first. The Canary may be nil.
func Deadlines(r *v1alpha1.Rollout, canary *v1alpha1.Canary) []Deadline {
	state := record.Load(r)
	reason, last := state.Wait.Reason, Deadline{Label: "Deadline", At: state.Wait.Deadline}
	switch {
	case last.At.IsZero():
		return nil
	case reason == rollout.ReasonSoaking || reason == rollout.ReasonWindowClosed:
		last.Label = "Waits until"
	case reason == rollout.ReasonRunningJob:
		last.Then = "the job then times out"
	case reason == rollout.ReasonUpdatingMain || reason == rollout.ReasonWithdrawing || reason == rollout.ReasonRestoring:
		last.Then = "with no progress by then, a person is needed"
	case (state.Stage == rollout.Scaling || state.Stage == rollout.Verifying) && !WaitFor(reason).MayGoOn:
		last.Then = "the canary is then rolled back"
	}
	if reason != rollout.ReasonAnalysing && reason != rollout.ReasonTooLittleTraffic {
		return []Deadline{last}
	}
	return withVerdictDue(r, state.Phases[state.Phase], canary, last)
}

// withVerdictDue puts the end of the phase's maxDuration before the last deadline.
func withVerdictDue(r *v1alpha1.Rollout, phase rollout.Phase, canary *v1alpha1.Canary, last Deadline) []Deadline {
	if canary == nil || !phase.ProvenAt.IsZero() || phase.ServingAt.IsZero() || phase.Rules.MaxDuration == 0 {
		return []Deadline{last}
	}
	due := Deadline{Label: "Verdict due", At: phase.ServingAt.Add(phase.Rules.MaxDuration), Then: "with no verdict by then, "}
	var unless string
	if !slices.ContainsFunc(r.Spec.Templates, func(t v1alpha1.TemplateCopy) bool {
		return t.Analysis == phase.Rules.Analysis && t.Spec.MaxDuration != ""
	}) {
		unless = " (low traffic can extend this time)"
	}
	switch settings, _ := policy.ReadCanary(canary); settings.Policy.OnInconclusive {
	case rollout.RollBackInconclusive:
		due.Then += "the canary is rolled back" + unless
		return []Deadline{due}
	case rollout.AdvanceInconclusive:
		due.Then += "the rollout continues if enough requests showed no harm, and otherwise a person must decide" + unless
	default:
		due.Then += "a person must decide" + unless
	}
	return []Deadline{due, last}
}
