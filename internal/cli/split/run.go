package split

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/cli"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/status"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// fieldManager is not the daemon's, which owns the replicas.
const fieldManager = client.FieldOwner("haldane-split")

type run struct {
	*options
	app      cli.App
	progress io.Writer

	canary   *v1alpha1.Canary
	settings policy.Settings
	// groups are as they were found, and then as they were written.
	groups map[rollout.Role]*unstructured.Unstructured
	// pending says what is being waited for.
	pending string
}

// change is a write to one group: a whole Deployment to apply, or else only its annotations.
type change struct {
	role   rollout.Role
	object *unstructured.Unstructured
	whole  bool
}

func (r *run) do(ctx context.Context, out io.Writer, output cli.Printer) error {
	if err := r.app.Follow(ctx, func(look status.App) (bool, error) { return true, r.begin(look) }); err != nil {
		return err
	}
	changes, err := r.changes(ctx)
	if err != nil {
		return err
	}
	// A dry run of both first, so that one is not written and the other refused.
	if r.dryRun != dryRunClient {
		if err := r.write(ctx, changes, true); err != nil {
			return err
		}
	}
	items := []any{}
	for _, c := range changes {
		items = append(items, c.object.Object)
	}
	list := map[string]any{"apiVersion": "v1", "kind": "List", "items": items}
	if r.dryRun != dryRunNone {
		return output(out, list, func(w io.Writer) { r.describe(w, changes) })
	}
	if err := r.write(ctx, changes, false); err != nil {
		return err
	}
	outcome, err := r.await(ctx)
	if err == nil && r.delete {
		outcome, err = r.deleteGroups(ctx, changes)
	}
	if err != nil {
		return err
	}
	return output(out, list, func(w io.Writer) { cli.Say(w, "%s: %s", r.canary.Name, outcome) })
}

func (r *run) begin(look status.App) error {
	r.canary, r.groups = look.Canary, map[rollout.Role]*unstructured.Unstructured{rollout.Canary: look.Groups.Canary, rollout.Control: look.Groups.Control}
	settings, faults := policy.ReadCanary(r.canary)
	r.settings = settings
	switch {
	case r.canary.Spec.Pipeline == nil:
		return fmt.Errorf("the Canary %s has no spec.pipeline, so Haldane creates its groups itself; change the image of Deployment %s to start a rollout", r.canary.Name, r.canary.Spec.Deployment)
	case len(faults) > 0:
		return fmt.Errorf("the Canary %s: %w", r.canary.Name, faults.ToAggregate())
	}
	for _, role := range []rollout.Role{rollout.Canary, rollout.Control} {
		if group := r.groups[role]; group != nil {
			if _, steered := group.GetAnnotations()[r.percentKey()]; !steered {
				return fmt.Errorf("the Deployment %s has no annotation %s, so it may not be the %s; annotate it, or rename or delete it", group.GetName(), r.percentKey(), role)
			}
		}
	}
	return nil
}

func (r *run) percentKey() string { return r.settings.AnnotationPrefix + workload.PercentSuffix }

// changes lists the control's first, so that the canary never starts without it.
func (r *run) changes(ctx context.Context) (changes []change, err error) {
	var source *source
	if r.image != "" {
		if source, err = r.readSource(ctx); err != nil {
			return nil, err
		}
	} else if r.percent > 0 && r.groups[rollout.Canary] == nil {
		return nil, fmt.Errorf("there is no Deployment %s yet; specify --image", workload.PipelineGroupName(r.canary.Spec.Deployment, rollout.Canary))
	} else if r.percent > 0 && r.groups[rollout.Control] == nil && !r.noControl {
		return nil, fmt.Errorf("there is no Deployment %s; specify --image to create it, or --no-control", workload.PipelineGroupName(r.canary.Spec.Deployment, rollout.Control))
	}
	for _, role := range []rollout.Role{rollout.Control, rollout.Canary} {
		c, percent := change{role: role, object: r.stub(role), whole: source != nil}, r.percent
		if role == rollout.Control && r.noControl {
			c.whole, percent = false, 0
		}
		annotations := map[string]string{r.percentKey(): fmt.Sprint(percent.Float())}
		// At 0 the daemon says when the traffic has left.
		if percent > 0 {
			annotations[r.settings.AnnotationPrefix+workload.ActiveSuffix] = "false"
		}
		if c.object.SetAnnotations(annotations); c.whole {
			source.fill(c.object, role)
		}
		if c.whole || r.groups[role] != nil {
			changes = append(changes, c)
		}
	}
	if r.percent == 0 {
		slices.Reverse(changes)
	}
	return changes, nil
}

func (r *run) stub(role rollout.Role) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "apps/v1", "kind": "Deployment",
		"metadata": map[string]any{"name": workload.PipelineGroupName(r.canary.Spec.Deployment, role), "namespace": r.canary.Namespace},
	}}
}

func (r *run) write(ctx context.Context, changes []change, dryRun bool) error {
	for _, c := range changes {
		body, err := json.Marshal(c.object)
		if err != nil {
			return err
		}
		patchType, options := types.MergePatchType, []client.PatchOption{fieldManager}
		if c.whole {
			patchType, options = types.ApplyPatchType, append(options, client.ForceOwnership)
		}
		if dryRun {
			options = append(options, client.DryRunAll)
		}
		written := r.stub(c.role)
		err = r.app.Patch(ctx, written, client.RawPatch(patchType, body), options...)
		switch {
		case apierrors.IsInvalid(err) && r.groups[c.role] != nil:
			return fmt.Errorf("%w; if it was created in another way, run `haldane split %s --delete` first", err, r.canary.Name)
		case err != nil:
			return err
		case !dryRun:
			r.groups[c.role] = written
		}
	}
	return nil
}

func (r *run) describe(w io.Writer, changes []change) {
	if len(changes) == 0 {
		cli.Say(w, "there are no groups (dry run)")
	}
	for _, c := range changes {
		what := "set to " + c.object.GetAnnotations()[r.percentKey()] + "%"
		if r.delete {
			what += ", then deleted"
		} else if c.whole {
			what = "applied, and " + what
		}
		cli.Say(w, "Deployment %s would be %s (dry run)", c.object.GetName(), what)
	}
}

func (r *run) deleteGroups(ctx context.Context, changes []change) (outcome string, err error) {
	for _, c := range changes {
		group := r.groups[c.role]
		if err := r.app.Delete(ctx, group, client.Preconditions{UID: new(group.GetUID())}); client.IgnoreNotFound(err) != nil {
			return "", err
		}
	}
	if len(changes) == 0 {
		return "there are no groups, and main gets all the traffic", nil
	}
	return "the groups are deleted, and main gets all the traffic", nil
}
