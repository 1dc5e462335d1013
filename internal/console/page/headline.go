package page

import (
	"cmp"
	"slices"
	"strings"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/record"
	"github.com/haldane-dev/haldane/rollout/status"
)

// appMark sums an app up in a word and a sentence.
func appMark(app status.App) (Mark, string) {
	switch o := app.Overview(); {
	case o.State == status.StatePending:
		return Mark{Idle, string(o.State)}, "the daemon has not reported on the latest change yet"
	case o.State == v1alpha1.StateProgressing:
		return waitMark(o.Reason), ofPhase(o.Phase, o.Message)
	case o.State == v1alpha1.StateObserving:
		return observingMark(o.Reason), o.Message
	case o.LastRolledBack():
		return Mark{Bad, "Rolled back"}, o.Warning.Message
	case o.Warning != nil && rollout.Reason(o.Warning.Reason) == rollout.ReasonWouldRollBack:
		return observingMark(rollout.ReasonWouldRollBack), o.Warning.Message
	case o.Warning != nil:
		return Mark{Warning, "Unavailable"}, o.Warning.Message
	case o.State == v1alpha1.StateStable && app.Canary.Status.Pipeline != nil && o.Phase != "":
		return Mark{Busy, "Split by a pipeline"}, o.Message
	case o.State == v1alpha1.StateStable && len(o.Bridges) == 0:
		return Mark{Good, string(o.State)}, o.Message
	case o.State == v1alpha1.StateStable:
		return Mark{Warning, "Service bridged"}, o.Message
	case o.State == v1alpha1.StateRolledBack:
		return Mark{Bad, "Rolled back"}, o.Message
	default:
		return Mark{Warning, string(o.State)}, o.Message
	}
}

// called says that a name such as "first" is a phase's.
func called(phase string) string {
	if strings.HasPrefix(phase, "canary-") {
		return phase
	}
	return "phase " + phase
}

// ofPhase keeps a phase's name from beginning a sentence, where it would get a capital.
func ofPhase(phase, message string) string {
	if strings.HasPrefix(message, phase+" ") {
		return "phase " + message
	}
	return message
}

// waitMark takes its tone from who can end the wait.
func waitMark(reason rollout.Reason) Mark {
	mark := Mark{Waiting, cmp.Or(spaced(string(reason)), "Under way")}
	switch party := status.WaitFor(reason).EndedBy; {
	case party == status.Haldane:
		mark.Tone = Busy
	case party == status.Owner || reason == rollout.ReasonJobFailed:
		mark.Tone = Warning
	}
	switch reason {
	case rollout.ReasonWaitingForAdvance:
		mark.Label = "Waiting at a gate"
	case rollout.ReasonDeploymentPaused:
		mark.Label = "Paused"
	case rollout.ReasonAnalysing:
		mark.Label = "Judging"
	case rollout.ReasonNoData:
		mark.Label = "Waiting for data"
	case rollout.ReasonCanaryNotReady, rollout.ReasonControlNotReady:
		mark.Label = "Waiting for pods"
	default:
	}
	return mark
}

// headline says in a line what became of an attempt, and in a sentence why.
func headline(r *v1alpha1.Rollout) (Mark, string) {
	if record.IsObserved(r) {
		return observedHeadline(r)
	}
	state, phase := record.Load(r), r.Status.Phase
	wait, result := state.Wait, state.Result
	switch stage := state.Stage; stage {
	case rollout.Promoted:
		if result.Reason == rollout.ReasonUnproven {
			return Mark{Warning, "Promoted, unproven"}, result.Message
		}
		if state.Trigger == rollout.Return {
			return Mark{Good, "Earlier version restored"}, result.Message
		}
		return Mark{Good, "Promoted"}, result.Message
	case rollout.RolledBack:
		return Mark{Bad, "Rolled back at " + called(phase) + culprits(r)}, result.Message
	case rollout.Demoting:
		return Mark{Bad, "Rolling back at " + called(phase) + culprits(r)}, result.Message
	case rollout.Superseded:
		return Mark{Idle, "Superseded at " + called(phase)}, result.Message
	case rollout.PromotionStalled, rollout.DemotionStalled:
		return Mark{Warning, spaced(string(stage))}, wait.Message
	default:
		mark := waitMark(wait.Reason)
		switch {
		case stage == rollout.Promoting && mark.Tone == Busy:
			mark.Label = "Promoting"
		case wait.Reason == rollout.ReasonWaitingForAdvance:
			mark.Label, wait.Message = "Waiting at the gate of "+called(phase), atGate(r)
		case phase != "":
			mark.Label += " at " + called(phase)
		}
		return mark, ofPhase(phase, wait.Message)
	}
}

// atGate says what a person has to go on.
func atGate(r *v1alpha1.Rollout) string {
	for _, phase := range r.Status.Phases {
		if result, judged := status.ResultOf(phase); phase.Name == r.Status.Phase && judged {
			return result.Summary + ". The rollout continues when a person advances it."
		}
	}
	return "No analysis judges this phase. The rollout continues when a person advances it."
}

// culprits names the metrics that failed.
func culprits(r *v1alpha1.Rollout) string {
	var names []string
	for _, phase := range r.Status.Phases {
		result, _ := status.ResultOf(phase)
		for _, m := range result.Metrics {
			if m.Verdict == judge.Fail && !m.Advisory && !slices.Contains(names, m.Name) {
				names = append(names, m.Name)
			}
		}
	}
	if len(names) == 0 || r.Status.Result == nil || r.Status.Result.Reason != string(rollout.ReasonAnalysisFailed) {
		return ""
	}
	return ": " + strings.Join(names, " and ") + " got worse"
}

// consequence says what the latest attempt means for the app's users now.
func consequence(r *v1alpha1.Rollout, held bool) string {
	switch stage := rollout.Stage(r.Status.Stage); {
	case record.IsObserved(r):
		return observedConsequence(r)
	case r.Status.Restoring && stage == rollout.RolledBack:
		return "This version had already reached the Deployment's pods, so Haldane put the last stable version back."
	case r.Status.Restoring && (stage == rollout.Demoting || stage == rollout.DemotionStalled):
		return "This version has already reached the Deployment's pods, so Haldane is putting the last stable version back."
	case stage == rollout.Demoting:
		return "Traffic is going back to the approved version."
	case stage == rollout.RolledBack && held:
		return "The approved version has all the traffic. The Deployment stays paused until you apply a fix, retry or undo."
	case stage == rollout.RolledBack:
		return "The approved version has all the traffic."
	}
	return ""
}
