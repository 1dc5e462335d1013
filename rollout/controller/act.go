package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"go.uber.org/zap"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/approval"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/controller/internal/groups"
)

func (s *step) perform(ctx context.Context, decision rollout.Decision) error {
	var errs []error
	for _, action := range decision.Actions {
		err := s.app.Complain(s.act(ctx, action, decision.State.Traffic.Router))
		if s.controller.Log.Core().Enabled(zap.DebugLevel) {
			s.app.Host.Log().Debug("acted", zap.String("action", fmt.Sprintf("%T%+v", action, action)), zap.Error(err))
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// act hands an action to the part that it is for.
func (s *step) act(ctx context.Context, action rollout.Action, router string) error {
	a, m := s.app, s.memory
	switch action := action.(type) {
	case rollout.UpdateMain:
		return approval.Update(ctx, a, action.Record)
	case rollout.Rewrite:
		return approval.Rewrite(ctx, a, action)
	case rollout.Restore:
		return approval.Restore(ctx, a, action.Name)
	case rollout.Unmanage:
		return approval.Write(ctx, a, a.Held().Unmanage())
	case rollout.ApplyRelease:
		return s.releases.Apply(ctx, action.Phase)
	case rollout.ExposeRelease:
		return s.releases.Expose(ctx)
	case rollout.UndoRelease:
		return s.releases.Undo(ctx)
	case rollout.StartJob:
		return m.jobs.Start(ctx, a, action.Run)
	case rollout.StopJob:
		return m.jobs.Stop(ctx, a, action.ID)
	case rollout.ScaleGroup:
		return groups.Scale(ctx, a, action, m.refusals)
	case rollout.FitServices:
		set, err := s.routes(ctx, router)
		if err != nil {
			return err
		}
		return m.room.NoteServices(set.Services.Fit(ctx))
	case rollout.DeleteServices:
		return groups.DeleteServices(ctx, a)
	case rollout.WriteRoutes:
		set, err := s.routes(ctx, router)
		if err != nil {
			return err
		}
		return set.Write(ctx, action.Split)
	case rollout.DeleteReplicaSet:
		// The precondition keeps one that has gained pods since it was seen idle.
		idle := a.ReplicaSets[slices.IndexFunc(a.ReplicaSets, func(r *cluster.ReplicaSet) bool { return r.Name == action.Name })]
		return a.Client.Delete(ctx, a.Cluster.ReplicaSets.GVK, idle.Name, client.Preconditions{ResourceVersion: new(idle.ResourceVersion)})
	case rollout.EvictPod:
		return a.Client.Evict(ctx, action.Name)
	}
	return fmt.Errorf("unknown action %T", action)
}
