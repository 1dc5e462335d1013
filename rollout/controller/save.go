package controller

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/changes"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/record"
	"github.com/haldane-dev/haldane/rollout/status"
	"github.com/haldane-dev/haldane/rollout/workload"
)

const (
	keptRollouts = 10
	keptCommands = 20
)

// save keeps the state in its Rollout, with the finding, and makes that the app's latest. It writes only what is new.
func save(ctx context.Context, a *cluster.App, last, state rollout.State, templates []v1alpha1.TemplateCopy, found *finding) error {
	before := a.Latest()
	bears := found.bearsOn(before)
	refreshes := bears && found.refreshes(before)
	switch {
	case state.Number != last.Number:
		return create(ctx, a, state, templates)
	case before == nil, record.IsObserved(before), reflect.DeepEqual(last, state) && !refreshes:
		return nil
	}
	updated := before.DeepCopy()
	store(state, updated, a.Now)
	// A Rollout holds its times less finely than a state.
	if equality.Semantic.DeepEqual(&before.Status, &updated.Status) && !refreshes {
		return nil
	}
	if err := regainEvidence(ctx, a, updated); err != nil {
		return err
	}
	if bears {
		if err := attachEvidence(updated, found); err != nil {
			return err
		}
	}
	return replaceLatest(ctx, a, updated)
}

func replaceLatest(ctx context.Context, a *cluster.App, updated *v1alpha1.Rollout) error {
	nextGeneration(updated)
	if err := a.Client.SaveRollout(ctx, updated); err != nil {
		return a.Complain(err)
	}
	a.Rollouts[len(a.Rollouts)-1] = updated
	return nil
}

func create(ctx context.Context, a *cluster.App, state rollout.State, templates []v1alpha1.TemplateCopy) error {
	created := &v1alpha1.Rollout{
		ObjectMeta: metav1.ObjectMeta{Name: record.Name(a.Name, state.Number), OwnerReferences: a.OwnedByMain(), Labels: map[string]string{workload.NoBackupLabel: "true"}},
		Spec:       v1alpha1.RolloutSpec{Deployment: a.Name, Images: a.Wanted().Images()},
	}
	created.Spec.ConfigMaps = a.Content.Differences(a.Approval.Config.Approved)
	if state.Stage == rollout.Clearing {
		created.Spec.Templates = templates
	}
	store(state, created, a.Now)
	return addRollout(ctx, a, created)
}

func addRollout(ctx context.Context, a *cluster.App, created *v1alpha1.Rollout) error {
	changed := changes.Describe(ctx, a, created)
	nextGeneration(created)
	if err := a.Client.Create(ctx, created); err != nil {
		return a.Complain(err)
	}
	changes.Save(ctx, a, created, changed)
	a.Rollouts = append(a.Rollouts, created)
	return nil
}

func store(state rollout.State, into *v1alpha1.Rollout, now time.Time) {
	record.Store(state, into)
	into.Status.Conditions = status.Conditions(into.Status.Conditions, status.RolloutCondition(state.Stage), state.Cause(), into.Generation, now)
}

// nextGeneration allows for spec and status being written at once, so that each write makes a generation, and is that generation's status.
func nextGeneration(r *v1alpha1.Rollout) {
	r.Generation++
	r.Status.ObservedGeneration = r.Generation
	for i := range r.Status.Conditions {
		r.Status.Conditions[i].ObservedGeneration = r.Generation
	}
}

// regainEvidence fetches what the cache leaves out of an attempt that has ended, before that is written again.
func regainEvidence(ctx context.Context, a *cluster.App, updated *v1alpha1.Rollout) error {
	if rollout.Stage(a.Latest().Status.Stage).Active() {
		return nil
	}
	var full v1alpha1.Rollout
	if err := a.Client.Get(ctx, updated.Name, &full); err != nil {
		return err
	}
	updated.Spec.Templates, updated.Status.Shares, updated.Status.Zones = full.Spec.Templates, full.Status.Shares, full.Status.Zones
	updated.Spec.Changes = full.Spec.Changes
	for i := range min(len(full.Status.Phases), len(updated.Status.Phases)) {
		updated.Status.Phases[i].Evidence = full.Status.Phases[i].Evidence
	}
	return nil
}

// prune bounds the history, and drops it with the Canary.
func prune(ctx context.Context, a *cluster.App, decision rollout.Decision) error {
	keep := keptRollouts
	if a.Canary == nil && !a.Observed && slices.Contains(decision.Actions, rollout.Action(rollout.Unmanage{})) {
		keep = 0
	}
	var errs []error
	for _, old := range a.Rollouts[:max(0, len(a.Rollouts)-keep)] {
		errs = append(errs, a.Client.Remove(ctx, a.Cluster.Rollouts.GVK, old))
	}
	commands := commandsOf(a, a.Canary)
	for _, old := range commands[:max(0, len(commands)-keptCommands)] {
		if old.Status.Outcome != "" {
			errs = append(errs, a.Client.Remove(ctx, a.Cluster.Commands.GVK, old))
		}
	}
	return errors.Join(errs...)
}
