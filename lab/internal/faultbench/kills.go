package faultbench

import (
	"context"
	"errors"
	"time"

	"github.com/haldane-dev/haldane/lab/internal/sample"
)

func killScenarios() []scenario {
	promotion := []step{(*app).killAtEachWrite, release(good), (*app).promoted}
	rollback := []step{(*app).killAtEachWrite, release(bad), rolledBack("AnalysisFailed")}
	// With no lease to wait for, a daemon is back at once.
	alone := func(a *app, _ context.Context) error { return a.startReplica("--leader-elect=false") }
	return []scenario{
		{name: "kill-promotion-gateway", router: sample.HTTPRoute, policy: automatic, daemons: alone, steps: promotion},
		{name: "kill-promotion-shrunk", policy: automatic + ", overprovision: false", daemons: alone, steps: promotion},
		{name: "kill-rollback-traefik", router: sample.TraefikService, policy: automatic, daemons: alone, steps: rollback},
		{name: "kill-rollback-selector", policy: automatic, versioned: true, daemons: alone, steps: rollback},
		{
			name: "kill-switch", policy: "percentages: [0], traffic: {switch: true, drainDelay: " + drainDelay.String() + "}", daemons: alone,
			steps: []step{(*app).killAtEachWrite, release(good), (*app).atGate, (*app).advance, (*app).promoted},
		},
	}
}

func (a *app) killAtEachWrite(context.Context) error {
	creations := 0
	a.replicas[0].KillAtWrites(a.name, func(write string) bool {
		// A Rollout that has no status yet is deleted and made again, so a kill at every try would never end.
		if write == "POST rollouts" {
			if creations++; creations > 1 {
				return false
			}
		}
		a.fault("kill -9 after " + write)
		return true
	})
	return nil
}

func failOverScenarios() []scenario {
	return []scenario{{
		name: "fail-over", router: sample.TraefikService, policy: automatic, daemons: (*app).startPair,
		steps: []step{release(good), serving(0), (*app).cutLeaderOff, serving(1), (*app).killSuccessor, (*app).promoted},
	}}
}

// startPair has the first replica lead.
func (a *app) startPair(ctx context.Context) error {
	if err := a.startReplica(); err != nil {
		return err
	}
	return errors.Join(a.leads(ctx, 0), a.startReplica())
}

func (a *app) leads(ctx context.Context, replica int) error {
	since := time.Now()
	return a.until(ctx, "a replica has taken the lease", func() (bool, error) { return a.replicas[replica].LedSince(since), nil })
}

func (a *app) cutLeaderOff(ctx context.Context) error {
	leader := a.replicas[0]
	a.fault("the leader is cut off from its lease")
	leader.CutOffFromLease(true)
	defer leader.CutOffFromLease(false)
	if err := a.leads(ctx, 1); err != nil {
		return err
	}
	writes, successors := leader.Writes(a.name), a.replicas[1].Writes(a.name)
	err := a.until(ctx, "the successor writes", func() (bool, error) { return a.replicas[1].Writes(a.name) > successors, nil })
	if err == nil && leader.Writes(a.name) > writes {
		return errors.New("a replica went on writing after it had lost the lease")
	}
	return err
}

func (a *app) killSuccessor(ctx context.Context) error {
	a.fault("kill -9 of the leader")
	a.replicas[1].Close()
	return a.leads(ctx, 0)
}
