package controller

import (
	"context"
	"errors"
	"time"

	"github.com/haldane-dev/haldane/rollout"
)

// catchUpRetry is a safety net: the awaited change wakes the task by itself.
const catchUpRetry = 250 * time.Millisecond

// reconcile takes one step for one Deployment.
func (c *controller) reconcile(ctx context.Context, t task) error {
	stored, _ := c.memories.LoadOrStore(t, newMemory())
	remembered := stored.(*memory)
	if !remembered.caughtUp() {
		c.queue.AddAfter(t, catchUpRetry)
		return nil
	}
	a, err := c.gather(ctx, t, remembered)
	if err == nil && (a == nil || a.main == nil) {
		c.slots.settle(t, rollout.State{})
	}
	switch {
	case err != nil:
		return err
	case a == nil:
		remembered.stopAnalysis()
		c.memories.Delete(t)
		return nil
	case a.piped():
		return a.stepPiped(ctx)
	case a.main == nil:
		remembered.stopAnalysis()
		return errors.Join(a.restoreStrayRoutes(ctx), a.restoreService(ctx), a.report(ctx, missingDeployment(t.name)))
	}
	return a.step(ctx)
}

func (a *app) step(ctx context.Context) error {
	state := stateOf(a.latest())
	// Each of these writes is followed by a step on what it wrote.
	if wrote, err := a.mend(ctx, state.Traffic); wrote || err != nil {
		return err
	}
	if err := a.lookAtRoutes(ctx, state.Traffic); err != nil {
		return err
	}
	policy, templates := a.policy()
	if a.adoptable() {
		return a.adopt(ctx)
	}

	if wrote, err := a.tendReleases(ctx, state); wrote || err != nil {
		return err
	}
	seen, err := a.observe(ctx, state)
	if err == nil {
		err = a.observePush(ctx, policy, state, &seen)
	}
	if err != nil {
		return err
	}
	seen.Obstacle = a.obstacle(templates, seen)
	finding := a.finding(state)
	seen.Analysis = finding.analysis()

	seen.Queued = !a.slots.claim(a.task, state)
	decision := rollout.Step(policy, state, seen, a.now)
	if err := a.save(ctx, policy, state, decision, templates.copies, finding); err != nil {
		return err
	}
	a.slots.settle(a.task, decision.State)
	a.steerAnalysis(decision.State)
	err = a.perform(ctx, decision)
	if decision.State.Number != state.Number && decision.State.Stage == rollout.Clearing {
		clear(a.refusals)
		a.caution(ctx)
	}
	if decision.Wake.Equal(a.now) {
		a.queue.Add(a.task)
		return err
	}
	if !decision.Wake.IsZero() {
		a.queue.AddAfter(a.task, time.Until(decision.Wake.Add(time.Second-1).Truncate(time.Second)))
	}
	return errors.Join(err, a.reportStep(ctx, policy, decision, seen), a.prune(ctx, decision))
}
