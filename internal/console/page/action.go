package page

import (
	"strings"
	"time"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/status"
)

// Action is a button. The daemon has the last word on whether its command applies.
type Action struct {
	Verb  rollout.Verb
	Label string
	// Class is primary, danger or empty.
	Class string
	// Effect says what it does.
	Effect string
	// Question, if set, is asked first, with room for a reason.
	Question string
	Job      string
	// Revision is the one that an undo restores. It is sent along, so that a page that is out of date cannot restore another.
	Revision string
	// Aim is the phase, job or revision that the action is about, if any. A question about one is withdrawn once that has passed.
	Aim string
	// Barred says why the viewer may not, and is empty if they may.
	Barred string
}

// Actions has a button for each command that is on offer.
func Actions(app status.App, now time.Time) (actions []Action) {
	for _, verb := range app.Offers(now) {
		actions = append(actions, actionOf(verb, app))
	}
	return actions
}

func actionOf(verb rollout.Verb, app status.App) Action {
	effect := app.Effect(verb)
	effect = strings.ToUpper(effect[:1]) + effect[1:]
	a := Action{Verb: verb, Label: spaced(strings.ReplaceAll(string(verb), "-", " ")), Effect: effect, Question: effect + "?"}
	if strings.HasPrefix(status.CommandWords(verb), "job ") {
		a.Job = app.LastJob()
	}
	if a.Job != "" || verb == rollout.VerbAdvance || verb == rollout.VerbOverride {
		a.Aim = app.Rollout.Status.Phase + "-" + a.Job
	}
	switch {
	case verb == rollout.VerbAdvance && app.Wait().Regardless != "":
		a.Label = "Advance anyway"
	case verb == rollout.VerbAdvance || verb == rollout.VerbResume || verb == rollout.VerbRetryJob:
		a.Class, a.Question = "primary", ""
	case verb == rollout.VerbPause:
		a.Question = ""
	case verb == rollout.VerbOverride:
		a.Label = "Override schedule"
	case verb == rollout.VerbAbort:
		a.Class = "danger"
	case verb == rollout.VerbUndo:
		a.Class, a.Revision, a.Aim = "danger", app.Canary.Status.UndoTo, app.Canary.Status.UndoTo
		a.Question += " Revert the change in Git too, or a GitOps tool will apply it again."
	}
	return a
}

// Explained reports whether the page says what the button does before it is pressed: Undo, and those that act at once.
func (a Action) Explained() bool { return a.Verb == rollout.VerbUndo || a.Class == "primary" }
