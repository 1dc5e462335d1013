package notify

import (
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
)

// The kinds of event of an observed app. Only the first is sent unless a channel asks for more.
const (
	WouldRollBack Kind = "wouldRollBack"
	WouldPromote  Kind = "wouldPromote"
	Undecided     Kind = "undecided"
)

// ofObservation completes the event of an observed release. Its undo is a field of its own, so that no clipping cuts it.
func ofObservation(e Event, o *v1alpha1.Observation, notice rollout.Notice) (Event, bool) {
	e.Kind = map[rollout.Reason]Kind{
		rollout.ReasonWouldRollBack: WouldRollBack, rollout.ReasonWouldPromote: WouldPromote, rollout.ReasonUndecided: Undecided,
	}[notice.Reason]
	e.Phase, e.Confidence, e.Undo = "", o.Confidence, o.Undo
	return e, e.Kind != ""
}
