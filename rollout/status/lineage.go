package status

import (
	"slices"
	"strings"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
)

// Link ties an attempt to the retry or the undo that began it, or that followed it.
type Link struct {
	Verb rollout.Verb
	// Other is the attempt at the other end. It is nil for the undo of a held revision, which begins none.
	Other *v1alpha1.Rollout
	// Receipt is nil where the same was done with no command, by applying the version again.
	Receipt *v1alpha1.Receipt
	// Message says who did what, and why.
	Message string
}

// Origin returns the retry or undo that began an attempt, or nil. The history has the newest attempt first.
func Origin(history []v1alpha1.Rollout, r *v1alpha1.Rollout) *Link {
	at := indexOf(history, r)
	earlier := history[at+1:]
	if at < 0 || len(earlier) == 0 || r.Status.Observation != nil {
		return nil
	}
	last := &earlier[0]
	switch rollout.Trigger(r.Spec.Trigger) {
	case rollout.Retry:
		receipt := applied(last, rollout.VerbRetry, "")
		return &Link{rollout.VerbRetry, last, receipt, "this is a retry of rollout " + last.Name + credit(receipt, ", asked for by ", ", whose version was applied again")}
	case rollout.Return:
		i := slices.IndexFunc(earlier, func(e v1alpha1.Rollout) bool { return e.Spec.Revision == r.Spec.Previous && reachedMain(&e) })
		undone, receipt := &earlier[max(0, i)], applied(last, rollout.VerbUndo, r.Spec.Revision)
		return &Link{rollout.VerbUndo, undone, receipt, "this undoes rollout " + undone.Name + credit(receipt, ", as asked by ", ", because an earlier version was applied again")}
	default:
		return nil
	}
}

// Sequel returns the retry or undo of an attempt, or nil. The history has the newest attempt first.
func Sequel(history []v1alpha1.Rollout, r *v1alpha1.Rollout) *Link {
	at := indexOf(history, r)
	if at > 0 && history[at-1].Status.Observation == nil && rollout.Trigger(history[at-1].Spec.Trigger) == rollout.Retry {
		next, receipt := &history[at-1], applied(r, rollout.VerbRetry, "")
		return &Link{rollout.VerbRetry, next, receipt, "tried again as rollout " + next.Name + credit(receipt, ", asked for by ", "")}
	}
	for i := at - 1; i >= 0 && reachedMain(r); i-- {
		// A return undoes all that came after the version that it returns to.
		later := &history[i]
		sameVersion := func(e v1alpha1.Rollout) bool { return e.Spec.Essence == later.Spec.Essence }
		if rollout.Trigger(later.Spec.Trigger) == rollout.Return && reachedMain(later) && !slices.ContainsFunc(history[i+1:at+1], sameVersion) {
			receipt := applied(&history[i+1], rollout.VerbUndo, later.Spec.Revision)
			back := "rollout " + later.Name + " went back to " + WithImages(later.Spec.Revision, later.Spec.Images)
			return &Link{rollout.VerbUndo, later, receipt, back + credit(receipt, ", as asked by ", "")}
		}
	}
	if receipt := applied(r, rollout.VerbUndo, r.Spec.Previous); receipt != nil && !reachedMain(r) {
		return &Link{rollout.VerbUndo, nil, receipt, "the Deployment is back on revision " + r.Spec.Previous + credit(receipt, ", as asked by ", "")}
	}
	return nil
}

// Undone reports whether an attempt reached main's pods, and a later one took it back.
func Undone(history []v1alpha1.Rollout, r *v1alpha1.Rollout) bool {
	sequel := Sequel(history, r)
	return sequel != nil && sequel.Verb == rollout.VerbUndo && sequel.Other != nil
}

func indexOf(history []v1alpha1.Rollout, r *v1alpha1.Rollout) int {
	return slices.IndexFunc(history, func(e v1alpha1.Rollout) bool { return e.Name == r.Name })
}

func reachedMain(r *v1alpha1.Rollout) bool {
	stage := rollout.Stage(r.Status.Stage)
	return r.Status.Phase == rollout.StablePhase && stage != rollout.RolledBack && stage != rollout.Demoting && stage != rollout.DemotionStalled
}

// applied returns the last receipt of a command that was carried out, and whose answer names the revision.
func applied(r *v1alpha1.Rollout, verb rollout.Verb, revision string) *v1alpha1.Receipt {
	for _, receipt := range slices.Backward(r.Status.Commands) {
		if receipt.Action == string(verb) && receipt.Outcome == string(rollout.Applied) && strings.Contains(receipt.Message, revision) {
			return &receipt
		}
	}
	return nil
}

// credit says who gave a command and why, after the lead. With no command it is the other text.
func credit(receipt *v1alpha1.Receipt, lead, otherwise string) string {
	switch {
	case receipt == nil:
		return otherwise
	case receipt.Reason == "":
		return lead + receipt.RequestedBy
	}
	return lead + receipt.RequestedBy + `: "` + receipt.Reason + `"`
}
