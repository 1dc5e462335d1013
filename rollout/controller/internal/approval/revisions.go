package approval

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// Defaults keeps what the API server made of stored templates, for as long as the Deployment's own stays the same.
// An upgrade of Kubernetes can add a default to every template. That changes no pod, so it must start no rollout.
type Defaults struct {
	live    workload.Template
	applied map[workload.Template]workload.Template
}

// Revisions is what the Deployment asks for, beside what it may run.
type Revisions struct {
	Template, Approved rollout.Revision
	// Hotfix is the note that marks Template as a hot fix.
	Hotfix string
}

// Observe names the Deployment's template as it was applied, without any default that has been added since.
func (d *Defaults) Observe(ctx context.Context, a *cluster.App, restartAnnotations []string) (seen Revisions, err error) {
	annotations, applied := a.Main.Annotations, a.Main.Template
	if a.Approval.Hash != "" {
		seen.Approved = rollout.Revision{Name: annotations[hold.Approved], HashWithoutRestarts: a.HashWithoutRestarts(a.Approved, restartAnnotations)}
	}
	seen.Template = seen.Approved
	if applied.Hash() != a.Approval.Hash {
		if applied, err = d.asApplied(ctx, a); err != nil {
			return seen, err
		}
		seen.Template = rollout.Revision{Name: applied.Name(), HashWithoutRestarts: a.HashWithoutRestarts(applied, restartAnnotations)}
		if seen.Template.Name == seen.Approved.Name {
			// Names are short; only the whole hash can make a template the approved one.
			seen.Template.Name = applied.Hash()
		}
	}
	seen.Template, seen.Approved = a.Approval.Config.Revisions(seen.Template, seen.Approved, a.Content)
	note, covers := annotations[hold.Hotfix], annotations[hold.HotfixCovers]
	if note != "" && covers == hold.Cover(applied, note) && a.Approval.Config.CoversHotfix(covers, a.Content) {
		seen.Hotfix = rollout.Clip(note)
	}
	return seen, nil
}

func (d *Defaults) asApplied(ctx context.Context, a *cluster.App) (workload.Template, error) {
	candidate, _ := workload.UnpackTemplate(a.Main.Annotations[hold.Candidate]) // a hash, or a damaged one, matches nothing
	if !a.Main.Template.Extends(candidate) {
		return a.Main.Template, nil
	}
	defaulted, err := d.apply(ctx, a, candidate)
	if err != nil || defaulted != a.Main.Template {
		return a.Main.Template, err
	}
	return candidate, nil
}

// Repair puts the approval right where the world has changed under it.
func (d *Defaults) Repair(ctx context.Context, a *cluster.App) error {
	defaulted, err := d.approvedAsItIsNow(ctx, a)
	if err != nil {
		return err
	}
	return Write(ctx, a, a.Held().Repair(defaulted))
}

// approvedAsItIsNow is empty unless the approved template has gained a default.
func (d *Defaults) approvedAsItIsNow(ctx context.Context, a *cluster.App) (workload.Template, error) {
	exists := func(hash string) bool {
		return hash == a.Main.Template.Hash() || slices.ContainsFunc(a.ReplicaSets, func(r *cluster.ReplicaSet) bool { return r.Hash == hash })
	}
	if !a.Adopted || a.Approved == "" || exists(a.Approval.Hash) {
		return "", nil
	}
	defaulted, err := d.apply(ctx, a, a.Approved)
	if err != nil || !defaulted.Extends(a.Approved) || !exists(defaulted.Hash()) {
		return "", err
	}
	return defaulted, nil
}

// apply asks the API server what it makes of a template, by a dry run that stores nothing.
func (d *Defaults) apply(ctx context.Context, a *cluster.App, pods workload.Template) (workload.Template, error) {
	if d.live != a.Main.Template {
		*d = Defaults{a.Main.Template, map[workload.Template]workload.Template{}}
	}
	if defaulted, known := d.applied[pods]; known {
		return defaulted, nil
	}
	probe := &unstructured.Unstructured{Object: cluster.Fields{
		"apiVersion": "v1", "kind": "PodTemplate", "metadata": cluster.Fields{"generateName": "haldane-"}, "template": pods.Fields(),
	}}
	switch err := a.Client.Create(ctx, probe, client.DryRunAll); {
	case cluster.Refused(err):
		// With no answer to be had, a template that looks different is different.
		d.applied[pods] = pods
	case err != nil:
		return "", err
	default:
		result, _ := probe.Object["template"].(cluster.Fields)
		d.applied[pods] = workload.TemplateFrom(result)
	}
	return d.applied[pods], nil
}
