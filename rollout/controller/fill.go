package controller

import (
	"cmp"
	"context"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/canaries"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/controller/internal/groups"
	"github.com/haldane-dev/haldane/rollout/controller/internal/routes"
)

// fillIn settles what is in force where the Canary's spec is silent. It reports whether the step must end.
func (c *controller) fillIn(ctx context.Context, a *cluster.App, m *memory) (end bool, err error) {
	return m.filler.Step(ctx, a, c.finder, func(ctx context.Context, trial *cluster.App) (unfit rollout.Cause, err error) {
		switch {
		case trial.Invalid.Reason != "" || trial.Canary.Spec.Pipeline != nil:
			return unfit, nil
		case c.ObserveOnly:
			// The rest needs rights that an observing daemon does not have.
			return cmp.Or(misnamed(trial), groups.Misfit(trial), workloadMisfit(trial), c.resolve(trial).Problem), nil
		case trial.Adopted && c.observes(trial):
			return cmp.Or(misnamed(trial), workloadMisfit(trial)), nil
		case trial.Adopted:
			return workloadMisfit(trial), nil
		}
		unfit, err = (&step{controller: c, memory: m, app: trial, sets: map[string]routes.Set{}}).findMisfit(ctx)
		return cmp.Or(unfit, c.resolve(trial).Problem), err
	})
}

// takeCensus has the policies' statuses written, soon.
func (c *controller) takeCensus() {
	if len(c.cluster.CanaryPolicies.All()) > 0 {
		c.queue.AddAfter(task{census: true}, canaries.CensusDelay)
	}
}
