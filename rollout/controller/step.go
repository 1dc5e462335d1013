package controller

import (
	"cmp"
	"context"
	"errors"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/approval"
	"github.com/haldane-dev/haldane/rollout/controller/internal/bridges"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/controller/internal/configs"
	"github.com/haldane-dev/haldane/rollout/controller/internal/failures"
	"github.com/haldane-dev/haldane/rollout/controller/internal/releases"
	"github.com/haldane-dev/haldane/rollout/controller/internal/routes"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/record"
	"github.com/haldane-dev/haldane/rollout/status"
)

// step is one step of an app whose rollouts Haldane runs itself.
type step struct {
	controller *controller
	memory     *memory
	app        *cluster.App
	// state is the last attempt's, as it was saved.
	state rollout.State
	// misfit says why the Canary cannot manage its Deployment.
	misfit   rollout.Cause
	releases *releases.Releases
	services rollout.Service
	config   configs.Result
	// sets are the routes as this step first saw them, by their router, so that it writes to the Services that it has observed.
	sets map[string]routes.Set
}

// stepRollout does the chores in order. One that writes ends the step, so that the next is taken on what it wrote.
func (c *controller) stepRollout(ctx context.Context, a *cluster.App, m *memory) error {
	s := &step{controller: c, memory: m, app: a, sets: map[string]routes.Set{}}
	if a.Latest() != nil {
		s.state = record.Load(a.Latest())
	}
	for _, chore := range []func(context.Context) error{s.tidy, s.repairApproval, s.adopt, s.stepReleases, s.bridge, s.stepConfig, s.heal, s.letEditsIn} {
		if err := a.Complain(chore(ctx)); err != nil {
			return err
		}
		if a.Client.Wrote() {
			m.retry.Reset(catchUpRetry)
			return nil
		}
		if s.config.Exposed {
			return nil
		}
	}
	if s.config.Arriving {
		return nil
	}
	return s.advance(ctx)
}

// tidy mends what Haldane has left on the user's objects. None of it is worth holding up a rollback, so a refusal is only told.
func (s *step) tidy(ctx context.Context) error {
	a := s.app
	errs := []error{s.dropOwnership(ctx)}
	if !a.Client.Wrote() && s.state.Traffic.Router == "" {
		errs = append(errs, routes.RestoreStray(ctx, a, &s.memory.routed))
	}
	for i, err := range errs {
		if cluster.Refused(a.Complain(err)) {
			errs[i] = nil
		}
	}
	return errors.Join(errs...)
}

// dropOwnership finishes each write to an object of the user's that was cut short before Haldane had given its fields up.
func (s *step) dropOwnership(ctx context.Context) error {
	a := s.app
	var errs []error
	if a.Main.Claimed && a.Main.Label != hold.Group {
		errs = append(errs, a.Client.DropOwnership(ctx, a.Cluster.Deployments.GVK, a.Name))
	}
	set, err := s.routes(ctx, cmp.Or(s.state.Traffic.Router, a.Router()))
	return errors.Join(append(errs, err, set.DropOwnership(ctx, s.state.Traffic.Split))...)
}

func (s *step) routes(ctx context.Context, router string) (routes.Set, error) {
	if set, found := s.sets[router]; found {
		return set, nil
	}
	set, err := routes.Find(ctx, s.app, s.app.ParseRouting(router), &s.memory.routed, routes.StageOf(s.state.Traffic.Split, s.state.Stage.Active()))
	if err == nil {
		s.sets[router] = set
	}
	return set, err
}

func (s *step) repairApproval(ctx context.Context) error { return s.memory.defaults.Repair(ctx, s.app) }

// adopt takes the Deployment over, and then finds out whether the Canary fits.
func (s *step) adopt(ctx context.Context) (err error) {
	if adopts(s.app) {
		return approval.Adopt(ctx, s.app, s.controller.RestartAnnotations)
	}
	s.misfit, err = s.findMisfit(ctx)
	return err
}

// heal repairs what a paused Deployment does not, and what a restore has left. As in tidy, a refusal is only told.
func (s *step) heal(ctx context.Context) error {
	err := errors.Join(deleteRestored(ctx, s.app), approval.Heal(ctx, s.app, s.state, s.memory.room.MainFault(s.app)))
	if cluster.Refused(err) {
		s.app.Host.WakeAfter(approval.RefusedRetry)
		_ = s.app.Complain(err)
		return nil
	}
	return err
}

func (s *step) stepReleases(ctx context.Context) (err error) {
	s.releases, err = releases.Observe(ctx, s.app, &s.memory.digests, s.state, s.misfit, s.controller.RestartAnnotations)
	if err != nil {
		return err
	}
	return s.releases.Step(ctx)
}

// bridge comes before any pod of a new version is asked for.
func (s *step) bridge(ctx context.Context) error {
	a := s.app
	set, err := s.routes(ctx, a.Router())
	if err != nil {
		return err
	}
	if a.Routed = set.Routed(); a.Adopted {
		a.Pins = s.state.Pins(a.ParseRouting(s.state.Traffic.Router).KeepsServices())
	}
	s.services, err = bridges.Step(ctx, a)
	return err
}

func (s *step) stepConfig(ctx context.Context) (err error) {
	s.config, err = configs.Step(ctx, s.app, &s.memory.config, s.state, s.controller.RestartAnnotations)
	return err
}

// letEditsIn comes after heal, since Kubernetes may have made a ReplicaSet that the watch has yet to bring.
func (s *step) letEditsIn(ctx context.Context) error {
	if s.config.EditsWait {
		return nil
	}
	return s.app.LetEditsIn(ctx)
}

// advance observes, steps the state machine, saves its state, acts, and reports.
func (s *step) advance(ctx context.Context) error {
	c, a := s.controller, s.app
	resolved, found := c.resolve(a), s.memory.analysis.latest(a, s.state)
	seen, err := s.observe(ctx, resolved.Problem)
	if err != nil {
		return err
	}
	seen.Analysis, seen.Queued = found.analysis(), !c.slots.claim(a.NamespacedName, s.state)
	decision := rollout.Step(resolved.Policy, s.state, seen, a.Now)
	decision.State.Wait = found.steadied(a.Latest(), s.state.Wait, decision.State.Wait)

	if err := save(ctx, a, s.state, decision.State, resolved.Templates, found); err != nil {
		return err
	}
	a.Host.Announce(a, decision.Notices...)
	c.slots.settle(a.NamespacedName, decision.State)
	s.memory.analysis.steer(a, decision.State, c.Provider)
	a.WakeAt(decision.Wake)
	decision.Actions = s.memory.failures.Collect(a, seen, decision.Actions)
	err = errors.Join(s.perform(ctx, decision), s.memory.room.Retry(ctx, a, decision.State, seen), s.report(ctx, seen, decision), prune(ctx, a, decision))
	err = errors.Join(err, failures.Expire(ctx, a, seen))
	if decision.State.Number != s.state.Number && decision.State.Stage == rollout.Clearing {
		clear(s.memory.refusals)
		caution(ctx, a)
	}
	return err
}

// report keeps the Canary's status up with the Rollout's. A command is answered only by a step that has acted on it.
func (s *step) report(ctx context.Context, seen rollout.Observed, decision rollout.Decision) error {
	a, before, after := s.app, s.state, decision.State
	stepped := status.Stepped{
		Deployment: a.NamespacedName, Bypassed: a.Main.Label == hold.Bypassed, Seen: seen, Decision: decision, Unfinished: decision.Wake.Equal(a.Now),
	}
	if a.Latest() != nil {
		stepped.Rollout, stepped.Changes = a.Latest().Name, status.ChangeSummary(a.Latest())
		stepped.Rejected = status.RejectedSince(a.Latest(), a.Cluster.Releases.ByKey(string(a.Main.UID))...)
	}
	if n := len(a.Rollouts); n > 1 {
		stepped.Earlier = a.Rollouts[n-2]
	}
	switch {
	case !stepped.Unfinished:
		return s.controller.reportAndAnswer(ctx, a, status.Summarise(stepped))
	case after.Number != before.Number || after.Stage != before.Stage || after.Phase != before.Phase:
		return s.controller.report(ctx, a, status.Summarise(stepped))
	}
	return nil
}
