// Package canaries creates and deletes the Canaries of ClusterCanaryPolicies, and fills in what any Canary leaves out.
package canaries

import (
	"context"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/fleet"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// refusedRetry is how soon a Canary that was refused, as by a quota, is tried again.
const refusedRetry = 5 * time.Minute

// Provide gives the app the Canary that its policies call for, and takes away one that they no longer do. It reads only
// the caches. It reports whether the step must end, since it has written or a Canary is about to come. The shard may be nil.
func Provide(ctx context.Context, a *cluster.App, shard labels.Selector) (end bool, err error) {
	policies, own := a.Cluster.CanaryPolicies.All(), a.Cluster.Canaries.Get(a.Namespace, a.Name)
	if own != nil && (own.Deployment != a.Name || own.Labels[fleet.GeneratedLabel] == "") {
		own = nil
	}
	if own == nil && (len(policies) == 0 || a.Canary != nil) {
		return false, nil
	}
	if own != nil && !own.Written.Generated {
		return true, handOver(ctx, a, own)
	}
	main := a.Cluster.Deployments.Get(a.Namespace, a.Name)
	if main == nil || main.DeletionTimestamp != nil {
		return remove(ctx, a, own)
	}
	app, known := a.Cluster.Selected(main, policies)
	switch {
	case !known:
		return false, nil
	case own == nil && app.NeedsCanary():
		return create(ctx, a, app, main, shard)
	case own == nil:
		return false, nil
	case len(own.OwnerReferences) > 0 && own.OwnerReferences[0].UID != main.UID, len(a.Rivals) > 0:
		return remove(ctx, a, own)
	case app.NeedsCanary():
		return relabel(ctx, a, own, app.LabelsFor(shard))
	case fleet.Broken(policies, own.FilledIn.Policy):
		return false, nil
	}
	// The rollout, if one runs, ends as it does when a person deletes a Canary: what is held stays so.
	return remove(ctx, a, own)
}

func create(ctx context.Context, a *cluster.App, app fleet.App, main *cluster.Deployment, shard labels.Selector) (end bool, err error) {
	if shard != nil && !shard.Matches(app.ShardLabels()) {
		return true, nil
	}
	if due := app.CanaryDue(); main.Annotations[hold.State] == "" && a.Now.Before(due) {
		a.WakeAt(due)
		return true, nil
	}
	err = a.Client.Create(ctx, app.Canary(shard))
	if cluster.Refused(err) {
		a.Host.Log().Warn("could not create the Canary for a ClusterCanaryPolicy", zap.Error(err))
		a.Host.WakeAfter(refusedRetry)
		return false, nil
	}
	return true, err
}

// relabel moves the Canary to the shard that its Deployment's labels have come to name.
func relabel(ctx context.Context, a *cluster.App, own *cluster.Canary, wanted labels.Set) (end bool, err error) {
	if labels.SelectorFromValidatedSet(wanted).Matches(labels.Set(own.Labels)) {
		return false, nil
	}
	return true, a.Client.Patch(ctx, a.Cluster.Canaries.GVK, own.Name, cluster.Fields{"metadata": cluster.Fields{"resourceVersion": own.ResourceVersion, "labels": wanted}})
}

// remove fails if the Canary has changed, since a person may just have applied their own over it.
func remove(ctx context.Context, a *cluster.App, own *cluster.Canary) (end bool, err error) {
	if own == nil || own.DeletionTimestamp != nil {
		return false, nil
	}
	if err := a.Client.Delete(ctx, a.Cluster.Canaries.GVK, own.Name, client.Preconditions{UID: &own.UID, ResourceVersion: &own.ResourceVersion}); err != nil {
		return true, fmt.Errorf("deleting the Canary that a ClusterCanaryPolicy no longer needs: %w", err)
	}
	return true, nil
}

// handOver leaves nothing of Haldane's on a Canary over which a person has applied their own.
func handOver(ctx context.Context, a *cluster.App, own *cluster.Canary) error {
	owners := slices.DeleteFunc(slices.Clone(own.OwnerReferences), func(o metav1.OwnerReference) bool { return o.Kind == "Deployment" && o.Name == a.Name })
	return a.Client.PatchAndUnclaim(ctx, a.Cluster.Canaries.GVK, own.Name, cluster.Fields{"metadata": cluster.Fields{
		"resourceVersion": own.ResourceVersion, "ownerReferences": owners,
		"labels": cluster.Fields{fleet.GeneratedLabel: nil, workload.NoBackupLabel: nil},
	}}, cluster.Spec, cluster.Metadata)
}
