package controller

import (
	"github.com/haldane-dev/haldane/config/evidence"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/status"
)

// tellChanges says what each Rollout changed, with the values that only its Diff has.
func (w *world) tellChanges() {
	for _, stored := range w.api.List("Rollout") {
		r := typed[v1alpha1.Rollout](stored)
		w.say("%s, %s: %q", r.Name, r.Spec.Trigger, status.ChangeSummary(&r))
		for _, c := range typed[evidence.Diff](w.api.Get("Diff", r.Name)).Spec.Changes {
			if c.Hidden {
				w.say("  %s %s: %q to %q", c.Object, c.Field, c.Before, c.After)
			}
		}
		for _, c := range r.Spec.Changes {
			if c.Object != "" && !c.Hidden {
				w.say("  %s %s: %s", c.Object, c.Field, c.Verb)
			}
		}
	}
}
