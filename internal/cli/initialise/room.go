package initialise

import (
	"slices"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/cli/survey"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/policy"
)

// fitRoom changes the Canary of an app that can have no pod beside its own into one under which it can release.
func (d *draft) fitRoom(limits []survey.Limit) {
	size, err := policy.SizeOf(d.app.Deployment.Spec.Strategy, max(1, d.app.Replicas()))
	if err != nil {
		return // the API server has checked it
	}
	spec := &d.canary.Spec
	sure := slices.IndexFunc(limits, func(l survey.Limit) bool { return !l.Doubtful })
	if sure < 0 {
		for _, limit := range limits {
			d.warn("deployment", "A canary may find no room: %s. If so, %s.", limit.Why, limit.Shortage.Cure(size, spec.Traffic != nil, d.app.Autoscaler != nil))
		}
		return
	}
	limit := limits[sure]
	spec.Traffic = nil
	d.forget("traffic", "percentages")
	borrows := limit.Shortage.OfPods() && size.Replicas > 1 && d.app.Autoscaler == nil
	if borrows {
		spec.Overprovision, spec.ControlUpTo = new(false), "0"
		d.warn("overprovision", "There is no room for extra pods: %s. So the canary replaces some of the Deployment's pods, and traffic is split by pod count.", limit.Why)
	} else {
		spec.Percentages, spec.Analysis, d.templates = nil, nil, nil
		spec.Phases = []v1alpha1.Phase{{Name: rollout.StablePhase, Percent: "100"}}
		d.forget("analysis")
		d.warn("phases", "No canary can run: %s. So each version goes straight to stable, and is not judged.", limit.Why)
	}
	switch {
	case size.MaxUnavailable > 0 || limit.Shortage == rollout.ObjectQuota:
	case borrows:
		d.warn("overprovision", "Also set strategy.rollingUpdate.maxUnavailable: 1 in the Deployment, or no pod can be replaced.")
	default:
		d.warn("phases", "Also set %s in the Deployment, or no pod can be replaced.", rollout.NoSurge)
	}
}

// forget takes back what was said of fields that are gone.
func (d *draft) forget(fields ...string) {
	for _, field := range fields {
		d.warnings = slices.DeleteFunc(d.warnings, func(warning string) bool { return slices.Contains(d.notes[field], warning) })
		delete(d.notes, field)
	}
}
