// Package groups runs the canary and the control: their Deployments and their Services.
package groups

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/record"
	"github.com/haldane-dev/haldane/rollout/release"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// Find returns the Deployment of one of the app's groups, or nil. It goes by the origin, which outlasts `kubectl delete --cascade=orphan`.
func Find(a *cluster.App, role rollout.Role) *cluster.Deployment {
	group := a.Cluster.Deployments.Get(a.Namespace, record.GroupName(a.Name, role))
	if group == nil || group.Origin.Deployment() != a.Name {
		return nil
	}
	return group
}

// Misfit says which of the groups' names someone else has.
func Misfit(a *cluster.App) rollout.Cause {
	for _, role := range cluster.Roles() {
		taken := a.Cluster.Deployments.Get(a.Namespace, record.GroupName(a.Name, role))
		if taken != nil && taken.Origin.Deployment() != a.Name {
			return rollout.Because(rollout.ReasonNameTaken,
				"Deployment %s already exists, but Haldane needs that name for the %s; rename or delete it", taken.Name, role)
		}
	}
	return rollout.Cause{}
}

// Scale creates, sizes or deletes a group.
func Scale(ctx context.Context, a *cluster.App, action rollout.ScaleGroup, refusals Refusals) error {
	group, kind := Find(a, action.Role), a.Cluster.Deployments.GVK
	switch {
	case group == nil && (!action.Render || leftBehind(a, action.Role)):
		return nil
	case group == nil:
		err := checkMutations(ctx, a, action, newGroup(a, action))
		if err == nil {
			err = a.Client.Create(ctx, newGroup(a, action))
		}
		refusals.note(a, action.Role, err)
		return err
	case action.Replicas == 0:
		return a.Client.Remove(ctx, kind, group)
	case !action.Render:
		return a.Client.Patch(ctx, kind, group.Name, cluster.Fields{"spec": cluster.Fields{"replicas": action.Replicas}})
	}
	if err := checkMutations(ctx, a, action, newGroup(a, action)); err != nil {
		return err
	}
	pods, origin := render(a, action.Role)
	ops := []cluster.PatchOp{cluster.Set("/spec/template", pods), cluster.Set("/spec/replicas", action.Replicas)}
	for _, key := range []string{workload.RolloutAnnotation, workload.RolloutUIDAnnotation, workload.RenderAnnotation} {
		ops = append(ops, cluster.Set("/metadata/annotations/"+strings.ReplaceAll(key, "/", "~1"), origin[key]))
	}
	return a.Client.Patch(ctx, kind, group.Name, ops)
}

// leftBehind reports whether a group that was deleted in this attempt still has its ReplicaSet. The next
// one would get another name, and so pass for an edit.
func leftBehind(a *cluster.App, role rollout.Role) bool {
	replicaSets := a.Cluster.ReplicaSets.ByKey(cluster.OfDeployment(a.Namespace, record.GroupName(a.Name, role)))
	return slices.ContainsFunc(replicaSets, func(r *cluster.ReplicaSet) bool { return r.Origin.UID == string(a.Latest().UID) })
}

// render returns a group's pod template, and the annotations that tie it to the latest Rollout.
func render(a *cluster.App, role rollout.Role) (pods cluster.Fields, origin map[string]string) {
	latest := a.Latest()
	origin = map[string]string{workload.RolloutAnnotation: latest.Name, workload.RolloutUIDAnnotation: string(latest.UID)}
	base, revision := a.Main.Template, latest.Spec.Revision
	switch {
	case role == rollout.Control:
		base, revision = podconfig.Renamed(a.Approved, a.Copies), a.Main.Annotations[hold.Approved]
	case a.Release != nil:
		base = release.CanaryTemplate(a.Render())
		origin[workload.RenderAnnotation] = base.Name()
	}
	own := map[string]string{workload.GroupLabel: string(role), workload.RevisionLabel: revision, workload.OwnerLabel: string(a.Main.UID)}
	own[workload.NoBackupLabel] = "true"
	return base.ForGroup(own, origin, a.Settings.Drain), origin
}

// Metadata copies none of the Deployment's own labels or annotations, or a GitOps tool would claim the object.
func Metadata(a *cluster.App, name string, role rollout.Role, annotations map[string]string) metav1.ObjectMeta {
	var asked v1alpha1.GroupMetadata
	if a.Canary != nil && a.Invalid.Reason == "" {
		asked = a.Canary.Spec.GroupMetadata
	}
	return metav1.ObjectMeta{
		Name: name, OwnerReferences: a.OwnedByMain(), Annotations: labels.Merge(asked.Annotations, annotations),
		Labels: labels.Merge(asked.Labels, labels.Set{hold.Label: hold.Group, workload.GroupLabel: string(role)}),
	}
}

// NewObject returns one that routers read, such as the copy of a policy. It goes with the Deployment, and is found again by its name.
func NewObject(a *cluster.App, kind schema.GroupVersionKind, name string, role rollout.Role, annotations map[string]string, spec any) *unstructured.Unstructured {
	metadata := Metadata(a, name, role, labels.Merge(annotations, labels.Set{workload.DeploymentAnnotation: a.Name}))
	metadata.Namespace = a.Namespace
	object := &unstructured.Unstructured{Object: cluster.Fields{"spec": spec}}
	object.Object["metadata"], _ = runtime.DefaultUnstructuredConverter.ToUnstructured(&metadata) // plain data always converts
	object.SetGroupVersionKind(kind)
	return object
}

// newGroup is unstructured, so that the template keeps the fields which this build does not know.
func newGroup(a *cluster.App, action rollout.ScaleGroup) *unstructured.Unstructured {
	pods, origin := render(a, action.Role)
	metadata := Metadata(a, record.GroupName(a.Name, action.Role), action.Role, origin)
	metadata.Labels[workload.NoBackupLabel] = "true"
	group := &unstructured.Unstructured{Object: cluster.Fields{"spec": cluster.Fields{
		"replicas": action.Replicas,
		"selector": metav1.AddLabelToSelector(a.Main.Spec.Selector.DeepCopy(), workload.GroupLabel, string(action.Role)),
		"template": pods,
		// Where one attempt takes over another's group, the old pods serve until the new ones do.
		"strategy":                cluster.Fields{"rollingUpdate": cluster.Fields{"maxSurge": "100%", "maxUnavailable": 0}},
		"minReadySeconds":         a.Main.Spec.MinReadySeconds,
		"progressDeadlineSeconds": a.Main.Spec.ProgressDeadlineSeconds,
		"revisionHistoryLimit":    0,
	}}}
	group.Object["metadata"], _ = runtime.DefaultUnstructuredConverter.ToUnstructured(&metadata) // plain data always converts
	group.SetGroupVersionKind(a.Cluster.Deployments.GVK)
	return group
}
