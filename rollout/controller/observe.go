package controller

import (
	"cmp"
	"context"
	"slices"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/controller/internal/groups"
	"github.com/haldane-dev/haldane/rollout/controller/internal/jobs"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/record"
	"github.com/haldane-dev/haldane/rollout/schedule"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// observe describes the cluster to the state machine. problem is what is wrong with the Canary's templates.
func (s *step) observe(ctx context.Context, problem rollout.Cause) (seen rollout.Observed, err error) {
	a, m, restartAnnotations := s.app, s.memory, s.controller.RestartAnnotations
	revisions, err := m.defaults.Observe(ctx, a, restartAnnotations)
	if err != nil {
		return seen, err
	}
	set, err := s.routes(ctx, s.state.Traffic.Router)
	if err != nil {
		return seen, err
	}
	named, err := s.routes(ctx, a.Router())
	if err != nil {
		return seen, err
	}
	seen = rollout.Observed{
		Names: namesOf(a), Management: a.Management(), Observing: a.Observed, Template: revisions.Template, Hotfix: revisions.Hotfix, PausedBy: a.Main.Annotations[hold.PausedBy],
		Main: observeMain(a), Canary: groups.Observe(a, rollout.Canary, m.refusals), Control: groups.Observe(a, rollout.Control, m.refusals),
		Routes: set.Observe(s.state.Traffic.Split), Jobs: m.jobs.Observe(a), JobsStopping: jobs.Stopping(a),
		Command: pendingCommand(a), Closure: closure(a, s.state), Service: s.services, Obstacle: cmp.Or(s.misfit, problem),
	}
	seen.Main.Approved, seen.Routes.MissesMain = revisions.Approved, named.MissesMain()
	m.room.Observe(ctx, a, &seen)
	seen.Zones, seen.UnwatchedSince = m.analysis.zoning.observe(ctx, a, s.state, &seen), m.analysis.unwatchedSince(a, s.state)
	if s.state.Stage.Active() {
		seen.Service.Uneven = cmp.Or(unevenService(a), seen.Routes.Uneven)
	}
	if scaler := a.Autoscaler(); scaler != nil {
		seen.Autoscaler = scaler.DrivenBy
	}
	if seen.Size, err = policy.SizeOf(a.Main.Spec.Strategy, a.Approval.Replicas(a.Main.Replicas())); err != nil {
		return seen, err
	}
	if !s.state.Restart.Before.IsZero() || len(s.config.Stale) > 0 {
		if seen.Main.Pods, err = mainPods(ctx, a, s.config.Stale); err != nil {
			return seen, err
		}
	}
	seen, err = s.releases.Overlay(ctx, seen, restartAnnotations)
	return s.config.Overlay(a, s.state, seen), err
}

func namesOf(a *cluster.App) rollout.Names {
	names := rollout.Names{Namespace: a.Namespace, Deployment: a.Name}
	if a.Canary != nil {
		names.Canary = a.Canary.Name
	}
	return names
}

// observeMain reads the ReplicaSets, since a paused Deployment's own status can mislead.
func observeMain(a *cluster.App) rollout.Main {
	main := rollout.Main{
		Record: rollout.Record{
			Replicas: a.Main.Replicas(), Paused: a.Main.Spec.Paused,
			Health: rollout.Health(a.Main.Annotations[hold.State]), Message: a.Main.Annotations[hold.Message],
		},
		Lagging: a.Main.Lagging, LastProgress: a.Main.LastProgress, LastRewrite: a.Approval.LastRewrite,
		RejectedEarlier:  a.Approval.Rejected == a.Main.Template.Hash(),
		StrayReplicaSets: hold.StrayReplicaSets(a.Held().ReplicaSets, a.Approval.Hash, a.Main.Template.Hash()),
	}
	for _, entry := range a.Approval.History {
		main.History = append(main.History, rollout.Revision(entry))
	}
	var approved, others []string
	approvedAvailable, config := 0, approvedConfig(a)
	for _, r := range a.ReplicaSets {
		main.Retained = append(main.Retained, workload.RevisionName(r.Hash))
		if r.Config != config {
			main.OtherConfig = append(main.OtherConfig, workload.RevisionName(r.Hash))
		}
		main.Available, main.Running = main.Available+r.Available, main.Running+r.Counted.Running
		switch {
		case r.Idle:
		case r.Hash == a.Approval.Hash:
			approved, approvedAvailable = append(approved, r.Name), approvedAvailable+r.Available
		default:
			others = append(others, r.Name)
		}
	}
	main.Predecessors = predecessors(a)
	main.Settled = len(others) == 0 && approvedAvailable >= main.Replicas
	main.OneVersion = len(approved)+len(others) == 1
	main.ReplicaSets, main.ApprovedDown = approved, approvedAvailable == 0
	if main.ApprovedDown {
		main.ReplicaSets = append(approved, others...)
	}
	return main
}

// predecessors keeps an undo from being held because Haldane was not yet enforcing when that version ran. They are the versions that
// still serve while the adopted one has never completed, and the one that it was compared with if it was observed.
func predecessors(a *cluster.App) (names []string) {
	if len(a.Approval.History) > 1 || a.Main.Template.Hash() == a.Approval.Hash {
		return nil
	}
	for _, r := range a.ReplicaSets {
		if len(a.Approval.History) == 0 && r.Available > 0 {
			names = append(names, workload.RevisionName(r.Hash))
		}
	}
	for _, r := range slices.Backward(a.Rollouts) {
		if last := record.LoadObservation(r); record.IsObserved(r) {
			if last.Trigger != rollout.Return && last.Revision.Name == workload.RevisionName(a.Approval.Hash) {
				names = append(names, last.Previous)
			}
			break
		}
	}
	return names
}

// approvedConfig is the digest of the config that the approved revision was released with, if it was.
func approvedConfig(a *cluster.App) string {
	if i := slices.IndexFunc(a.ReplicaSets, func(r *cluster.ReplicaSet) bool { return r.Hash == a.Approval.Hash }); i >= 0 {
		return a.ReplicaSets[i].Config
	}
	return ""
}

func mainPods(ctx context.Context, a *cluster.App, stale []string) (pods []rollout.Pod, err error) {
	all, err := a.MainPods(ctx)
	for _, full := range all {
		ready := !cluster.ReadPod(&full).ReadySince.IsZero()
		pods = append(pods, rollout.Pod{Name: full.Name, Created: full.CreationTimestamp.Time, Ready: ready, Stale: slices.Contains(stale, full.Name)})
	}
	return pods, err
}

// closure takes a schedule that cannot be read for closed, since it may have been meant as a freeze.
func closure(a *cluster.App, last rollout.State) rollout.Closure {
	var schedules []schedule.Schedule
	if own := a.Settings.Schedule; own != nil && a.Invalid.Reason == "" {
		schedules = append(schedules, *own)
	}
	for _, s := range cluster.ByAge(a.Cluster.Schedules.All()) {
		if s.Problem != "" {
			return rollout.Closure{Why: s.Problem}
		}
		schedules = append(schedules, s.Schedule)
	}
	if last.Stage.Active() {
		// The status says when a window has closed, even while the rollout waits for something else.
		a.WakeAt(schedule.NextLook(schedules, a.Now))
	}
	return schedule.Closure(schedules, a.Now)
}
