package cluster

import (
	"encoding/json"
	"slices"

	"github.com/golang/snappy"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/watch"
)

// Rollout is one without what no step reads of an attempt that has ended: the evidence, the templates and the changes.
type Rollout struct {
	*v1alpha1.Rollout
	// phases, if set, are packed in place of the Rollout's own. They are half of what is left, and only an app's latest are read.
	phases []byte
}

func (c *Cluster) trimRollout(r *v1alpha1.Rollout) *Rollout {
	// Another app may wait for a Release's, where they share config.
	if r.Spec.Release == "" && c.leavesOut(OfDeployment(r.Namespace, r.Spec.Deployment)) {
		return nil
	}
	kept, observed := &Rollout{Rollout: whole(r)}, r.Status.Observation
	r.Status.Phases = slices.Clone(r.Status.Phases) // decoding leaves room for as many again
	if stage := rollout.Stage(r.Status.Stage); stage.Active() || stage == rollout.StageObserving {
		return kept
	}
	r.Spec.Templates, r.Status.Shares, r.Status.Zones = nil, nil, nil
	if r.Status.Stage != string(rollout.RolledBack) && (observed == nil || observed.Outcome != v1alpha1.WouldRollBack) {
		r.Spec.Changes = nil // the Canary's status names those of a bad revision
	}
	for i := range r.Status.Phases {
		r.Status.Phases[i].Evidence = nil
	}
	switch {
	case observed != nil:
		observed.Caveats = nil
	case r.Spec.Release == "":
		text, _ := json.Marshal(r.Status.Phases) // they were decoded from JSON
		kept.phases, r.Status.Phases = slices.Clone(snappy.Encode(nil, text)), nil
	}
	return kept
}

// unpacked has its phases.
func (r *Rollout) unpacked() *v1alpha1.Rollout {
	if r.phases == nil {
		return r.Rollout
	}
	whole := *r.Rollout
	text, _ := snappy.Decode(nil, r.phases) // trimRollout packed it
	_ = watch.Decode(text, &whole.Status.Phases)
	return &whole
}

// setRollouts takes them oldest first.
func (a *App) setRollouts(cached []*Rollout) {
	a.cachedRollouts, a.Rollouts = cached, make([]*v1alpha1.Rollout, len(cached))
	for i, r := range cached {
		a.Rollouts[i] = r.Rollout
	}
	if last := len(cached) - 1; last >= 0 && cached[last].phases != nil {
		a.Rollouts[last] = Recall(a, "latest Rollout", cached[last], cached[last].unpacked)
	}
}
