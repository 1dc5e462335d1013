package status

import (
	"slices"
	"time"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/record"
)

// undoEcho is how long after an undo another is taken for a repeat of it, by a second person or a script.
const undoEcho = 10 * time.Minute

// Accepts reports whether the daemon would carry the command out now. It asks the state machine, so the rules have no second copy.
// What only the daemon can see, such as schedules and keyed digests, comes from the Canary's status.
func (a App) Accepts(verb rollout.Verb, now time.Time) bool {
	managed := a.Fresh() && !a.Piped() && !a.Observed() && a.Canary.Status.State != v1alpha1.StateBypassed
	if !managed || a.Rollout == nil || len(a.Rollout.Status.Phases) == 0 {
		return false
	}
	state := record.Load(a.Rollout)
	state.Commands = nil
	seen := a.observed(state)
	seen.Command = rollout.Command{
		ID: "trial", Verb: verb, At: now, Attempt: state.Number, Phase: a.Rollout.Status.Phase, Repeated: a.justUndone(now),
	}
	decision := rollout.Step(rollout.Policy{}, state, seen, now)
	if receipts := decision.State.Commands; len(receipts) > 0 {
		return receipts[0].Answer == rollout.Applied
	}
	// A command that changes the template is answered only once that is seen.
	return slices.ContainsFunc(decision.Actions, func(action rollout.Action) bool {
		_, rewrites := action.(rollout.Rewrite)
		return rewrites
	})
}

// observed tells the state machine as much as bears on commands.
func (a App) observed(state rollout.State) rollout.Observed {
	status, phase := a.Canary.Status, a.Rollout.Status.Phases[state.Phase]
	seen := rollout.Observed{
		// A template that differed from the attempt's by more than a restart would have begun another.
		Template: rollout.Revision{Name: status.Revision, HashWithoutRestarts: state.Revision.HashWithoutRestarts},
		Size:     rollout.Size{Replicas: a.Replicas()},
		Main:     a.observedMain(),
	}
	if a.releasing(state) {
		seen.Release = rollout.Release{ID: state.Release, Checked: phase.Name}
	}
	if state.AwaitsConsent() {
		seen.Release.Shared = string(rollout.ReasonConfigShared)
	}
	if status.ScheduleClosed != "" || state.Wait.Reason == rollout.ReasonWindowClosed {
		seen.Closure.Why = string(rollout.ReasonWindowClosed)
	}
	// Evidence from before a route was reset no longer counts.
	if result, found := ResultOf(phase); found && !phase.Evidence.At.Before(&phase.ServingAt) {
		seen.Analysis.Verdict = result.Verdict
	}
	return seen
}

// observedMain knows of one earlier revision: that which the daemon says an undo would restore.
func (a App) observedMain() rollout.Main {
	status := a.Canary.Status
	main := rollout.Main{Available: a.Replicas()}
	main.Approved.Name = status.Approved
	main.History = []rollout.Revision{main.Approved}
	if status.UndoTo != "" {
		main.History, main.Retained = append(main.History, rollout.Revision{Name: status.UndoTo}), []string{status.UndoTo}
	}
	return main
}

// releasing reports whether the attempt's Release still stands in for the Deployment's template.
func (a App) releasing(state rollout.State) bool {
	switch state.Stage {
	case rollout.Demoting, rollout.DemotionStalled, rollout.RolledBack, rollout.Superseded:
		return false
	case rollout.Promoted:
		return slices.ContainsFunc(a.Releases, func(r v1alpha1.Release) bool {
			return r.Name == state.Release && !r.Status.State.Ended()
		})
	default:
		return state.Release != ""
	}
}

func (a App) justUndone(now time.Time) bool {
	var history []*v1alpha1.Rollout
	for i := range slices.Backward(a.History) {
		history = append(history, &a.History[i])
	}
	return JustUndone(history, a.Approval.LastRewrite, now)
}

// JustUndone reports whether the last thing to change the template was an undo, a short while ago. Its receipt is in
// the attempt before the one that it began. The history is oldest first, and lastRewrite is the approval's.
func JustUndone(history []*v1alpha1.Rollout, lastRewrite string, now time.Time) bool {
	for _, r := range slices.Backward(history) {
		for _, receipt := range r.Status.Commands {
			if receipt.UID == lastRewrite && receipt.Action == string(rollout.VerbUndo) {
				return now.Sub(receipt.At.Time) < undoEcho
			}
		}
		if r.Spec.Trigger != string(rollout.Return) {
			return false
		}
	}
	return false
}
