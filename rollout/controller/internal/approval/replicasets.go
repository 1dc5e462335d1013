package approval

import (
	"context"
	"errors"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/policy"
)

// The annotations that Kubernetes keeps on a Deployment's ReplicaSets. It scales in proportion by the last two.
const (
	revisionAnnotation = "deployment.kubernetes.io/revision"
	desiredAnnotation  = "deployment.kubernetes.io/desired-replicas"
	maxAnnotation      = "deployment.kubernetes.io/max-replicas"
)

// Heal mends main's ReplicaSets, as [hold.Deployment.Heal] decides. state is the last attempt's, and fault says why a pod of main cannot start.
func Heal(ctx context.Context, a *cluster.App, state rollout.State, fault rollout.Fault) error {
	if a.Main.Label == hold.Group {
		return nil
	}
	size, err := policy.SizeOf(a.Main.Spec.Strategy, a.Main.Replicas())
	if err != nil {
		return err
	}
	var errs []error
	for _, mend := range a.Held().Heal(hold.Healing{
		Size: size, Recreates: a.Main.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType, Lagging: a.Main.Lagging,
		Crowded: fault.Shortage != rollout.NoShortage,
		Pinned:  state.Traffic.MayBePinned(a.Now), Restoring: state.Restoring, Unnamed: a.Canary == nil, KeepsNoHistory: ptr.Deref(a.Main.Spec.RevisionHistoryLimit, 1) == 0,
	}) {
		switch mend := mend.(type) {
		case hold.Recreate:
			errs = append(errs, recreate(ctx, a, mend, size))
		case hold.Resize:
			errs = append(errs, resize(ctx, a, mend, size))
		case hold.Expel:
			errs = append(errs, a.Client.Remove(ctx, a.Cluster.ReplicaSets.GVK, named(a, mend.Name)))
		}
	}
	return errors.Join(errs...)
}

func named(a *cluster.App, name string) *cluster.ReplicaSet {
	return a.ReplicaSets[slices.IndexFunc(a.ReplicaSets, func(r *cluster.ReplicaSet) bool { return r.Name == name })]
}

func sizeAnnotations(size rollout.Size) map[string]string {
	return map[string]string{desiredAnnotation: strconv.Itoa(size.Replicas), maxAnnotation: strconv.Itoa(size.Most())}
}

func resize(ctx context.Context, a *cluster.App, mend hold.Resize, size rollout.Size) error {
	seen := named(a, mend.Name)
	metadata := cluster.Fields{
		"resourceVersion": seen.ResourceVersion, "labels": cluster.Merging(nil, map[string]string{hold.RetiredLabel: mend.Retired}),
	}
	if mend.Replicas != seen.Replicas {
		metadata["annotations"] = sizeAnnotations(size)
	}
	return a.Client.Patch(ctx, a.Cluster.ReplicaSets.GVK, seen.Name, cluster.Fields{"metadata": metadata, "spec": cluster.Fields{"replicas": mend.Replicas}})
}

func recreate(ctx context.Context, a *cluster.App, mend hold.Recreate, size rollout.Size) error {
	if a.Approved == "" {
		return nil // the Canary's status says that it cannot be read
	}
	created := newReplicaSet(a, mend, size)
	if err := a.Client.Create(ctx, created); err != nil {
		return err
	}
	a.Tell(rollout.Because(rollout.ReasonReplicaSetCreated,
		"the approved revision %s had no ReplicaSet, and a paused Deployment does not create one, so Haldane created %s",
		a.Main.Annotations[hold.Approved], created.GetName()))
	return nil
}

// newReplicaSet is what Kubernetes would make of the approved template.
func newReplicaSet(a *cluster.App, mend hold.Recreate, size rollout.Size) *unstructured.Unstructured {
	const hashLabel = appsv1.DefaultDeploymentUniqueLabelKey
	pods, podLabels := a.Approved.Fields(), cluster.Merging(a.Approved.Labels(), map[string]string{hashLabel: mend.PodHash})
	_ = unstructured.SetNestedField(pods, podLabels, "metadata", "labels") // the API server has checked the template's shape
	created := &unstructured.Unstructured{Object: cluster.Fields{
		"metadata": cluster.Fields{"labels": podLabels},
		"spec": cluster.Fields{
			"replicas": int64(mend.Replicas), "minReadySeconds": int64(a.Main.Spec.MinReadySeconds), "template": pods,
			"selector": metav1.AddLabelToSelector(a.Main.Spec.Selector.DeepCopy(), hashLabel, mend.PodHash),
		},
	}}
	annotations, newest := sizeAnnotations(size), 0
	for _, r := range a.ReplicaSets {
		revision, _ := strconv.Atoi(r.Revision) // Kubernetes too takes one that it cannot read for none
		newest = max(newest, revision)
	}
	annotations[revisionAnnotation] = strconv.Itoa(newest + 1)
	created.SetGroupVersionKind(a.Cluster.ReplicaSets.GVK)
	created.SetName(a.Name + "-" + mend.PodHash)
	created.SetAnnotations(annotations)
	created.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(a.Main, a.Cluster.Deployments.GVK)})
	podconfig.Repoint(created, a.Copies)
	return created
}
