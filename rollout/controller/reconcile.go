package controller

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/approval"
	"github.com/haldane-dev/haldane/rollout/controller/internal/bridges"
	"github.com/haldane-dev/haldane/rollout/controller/internal/canaries"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/controller/internal/configs"
	"github.com/haldane-dev/haldane/rollout/controller/internal/failures"
	"github.com/haldane-dev/haldane/rollout/controller/internal/groups"
	"github.com/haldane-dev/haldane/rollout/controller/internal/jobs"
	"github.com/haldane-dev/haldane/rollout/controller/internal/pipelines"
	"github.com/haldane-dev/haldane/rollout/controller/internal/releases"
	"github.com/haldane-dev/haldane/rollout/controller/internal/room"
	"github.com/haldane-dev/haldane/rollout/controller/internal/routes"
	"github.com/haldane-dev/haldane/rollout/controller/internal/updates"
	"github.com/haldane-dev/haldane/rollout/status"
)

// catchUpRetry is a safety net: the awaited change wakes the task by itself.
const catchUpRetry = 250 * time.Millisecond

// memory is what the parts keep about one Deployment between steps. All of it can be lost.
type memory struct {
	client *cluster.Client
	// retry brings the next step where no watch does.
	retry    *time.Timer
	memo     cluster.Memo
	defaults approval.Defaults
	snapshot approval.Snapshot
	refusals groups.Refusals
	room     room.Watcher
	routed   routes.Written
	jobs     jobs.Runner
	digests  releases.Digests
	config   configs.Memory
	pipeline pipelines.Record
	analysis analyser
	fetched  cluster.Fetched
	judging  *judging
	faults   updates.Faults
	failures failures.Collector
	filler   canaries.Filler
}

func (c *controller) memoryOf(t task) *memory {
	if known, found := c.memories.Load(t); found {
		return known.(*memory)
	}
	m := &memory{client: c.cluster.NewClient(t.Namespace), refusals: groups.Refusals{}, jobs: jobs.Runner{Caller: c.JobCaller}}
	m.retry = time.AfterFunc(catchUpRetry, func() { c.queue.Add(t) })
	m.failures.Logs = c.Logs
	c.memories.Store(t, m)
	return m
}

// reconcile takes one step for one Deployment, once the caches have seen all that the last one wrote.
func (c *controller) reconcile(ctx context.Context, t task) error {
	m := c.memoryOf(t)
	if !m.client.CaughtUp() {
		m.retry.Reset(catchUpRetry)
		return nil
	}
	m.retry.Stop()
	m.client.Forget()
	ours, err := c.cluster.Claim(t.NamespacedName)
	if err != nil {
		return err
	}
	a := c.cluster.Gather(t.NamespacedName, host{c, t}, m.client, &m.memo)
	defer func() {
		if !m.client.Wrote() && (a.Canary == nil || a.Canary.Status.State != v1alpha1.StateProgressing) {
			m.memo.Forget()
		}
	}()
	if ours = ours && !a.Foreign; ours {
		if end, err := canaries.Provide(ctx, a, c.Shard); end || err != nil {
			return err
		}
	}
	if !ours || (a.Untouched() && !m.routed.Edited()) {
		c.standDown(a, m)
		m.judging.stopped()
		c.memories.Delete(t)
		c.cluster.Disclaim(t.NamespacedName)
		return nil
	}
	if err := a.ReadIncoming(ctx); err != nil {
		return err
	}
	if err := a.ReadMain(ctx, &m.fetched); err != nil {
		return err
	}
	if err := m.snapshot.Load(ctx, a); err != nil {
		return err
	}
	if end, err := c.fillIn(ctx, a, m); end || err != nil {
		return err
	}
	if c.observes(a) {
		return c.stepObserved(ctx, a, m)
	}
	if done, err := c.leaveObservation(ctx, a, m); done || err != nil {
		return err
	}
	return c.stepEnforced(ctx, a, m)
}

// stepEnforced is for an app whose Canary enforces, or is gone.
func (c *controller) stepEnforced(ctx context.Context, a *cluster.App, m *memory) error {
	piped := pipelines.Find(a, &m.pipeline, &m.routed)
	if a.Main == nil || piped != nil {
		// No rollout of Haldane's would judge the edit.
		if err := a.LetEditsIn(ctx); err != nil || a.Client.Wrote() {
			return err
		}
	}
	switch {
	case a.Main == nil:
		return c.withoutMain(ctx, a, m, piped)
	case piped == nil:
		return c.stepRollout(ctx, a, m)
	case piped.AwaitsRollouts():
		// They end just as the Canary's removal would end them, which promotes nothing.
		return errors.Join(c.stepRollout(ctx, a.NamedBy(), m), c.reportAndAnswer(ctx, a, piped.Waiting()))
	default:
		if err := configs.ClearUp(ctx, a); err != nil {
			return err
		}
		summary, err := piped.Step(ctx)
		if summary.State == "" {
			return err
		}
		return errors.Join(err, c.reportAndAnswer(ctx, a, summary))
	}
}

func (c *controller) standDown(a *cluster.App, m *memory) {
	c.slots.settle(a.NamespacedName, rollout.State{})
	m.analysis.stop()
}

// withoutMain gives back what does not go with the Deployment: the routes, and the Services.
func (c *controller) withoutMain(ctx context.Context, a *cluster.App, m *memory, piped *pipelines.Pipeline) (err error) {
	c.standDown(a, m)
	if piped != nil {
		err = piped.WithdrawWithoutMain(ctx)
	} else {
		err = routes.RestoreStray(ctx, a, &m.routed)
	}
	missing := status.Summary(v1alpha1.StateBlocked, deploymentNotFound(a))
	return errors.Join(err, bridges.Release(ctx, a), configs.Unguard(ctx, a), c.reportAndAnswer(ctx, a, missing))
}

func deploymentNotFound(a *cluster.App) rollout.Cause {
	return rollout.Because(rollout.ReasonDeploymentNotFound, "spec.deployment: there is no Deployment %s in this namespace; create it, or delete this Canary", a.Name)
}

// host is the controller, as one app's parts may use it.
type host struct {
	controller *controller
	task       task
}

func (h host) Log() *zap.Logger { return h.controller.Log.With(zap.Stringer("deployment", h.task)) }

func (h host) WakeAfter(delay time.Duration) { h.controller.queue.AddAfter(h.task, delay) }

func (h host) Announce(a *cluster.App, notices ...rollout.Notice) {
	for _, notice := range notices {
		h.controller.announce(a, notice)
	}
}

func (h host) Go(work func(context.Context)) (stop func()) {
	ctx, stop := context.WithCancel(h.controller.lifetime)
	h.controller.background.Go(func() {
		defer stop()
		work(ctx)
	})
	return stop
}
