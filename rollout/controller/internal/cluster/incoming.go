package cluster

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/status"
)

const incomingPoll = time.Second

// ReadIncoming finds which of the writes that admission has announced are still to come. It must be called before the step
// reads their objects, so that the step sees all the others.
func (a *App) ReadIncoming(ctx context.Context) error {
	if a.Canary == nil {
		return nil
	}
	for _, write := range a.Canary.Status.Incoming {
		coming, err := a.stillComing(ctx, write)
		if err != nil {
			return err
		}
		if coming {
			a.Incoming = append(a.Incoming, write)
			// A change to its object need not wake this app.
			a.Host.WakeAfter(incomingPoll)
		}
	}
	return nil
}

func (a *App) stillComing(ctx context.Context, write v1alpha1.IncomingWrite) (bool, error) {
	kind := schema.GroupVersionKind{Version: "v1", Kind: write.Kind}
	if write.Kind == a.Cluster.Deployments.GVK.Kind {
		kind = a.Cluster.Deployments.GVK
	}
	cache := a.Client.sourceOf(kind)
	if cache == nil {
		return false, nil
	}
	if cached := cache.find(a.Namespace, write.Name); cached != nil && status.Overtaken(write, cached.GetResourceVersion()) {
		return false, nil
	}
	if write.Waiting || a.Now.Sub(write.Admitted.Time) < status.IncomingPatience {
		return true, nil
	}
	// Either the write was refused, or the watch is behind.
	stored := a.Client.named(kind, write.Name)
	if err := a.Client.Get(ctx, write.Name, stored); err != nil && !apierrors.IsNotFound(err) {
		return false, err
	}
	return status.Overtaken(write, stored.ResourceVersion), nil
}

// Editing names the ConfigMaps whose edits are still to come.
func (a *App) Editing() (names []string) {
	for _, write := range a.Incoming {
		if write.Kind == podconfig.ConfigMap {
			names = append(names, write.Name)
		}
	}
	return names
}

// LetEditsIn answers admission, which holds an edit of a ConfigMap back until then.
func (a *App) LetEditsIn(ctx context.Context) error {
	if a.Canary == nil || !slices.ContainsFunc(a.Incoming, func(write v1alpha1.IncomingWrite) bool { return write.Waiting }) {
		return nil
	}
	answered := a.Canary.DeepCopy()
	for i, write := range answered.Status.Incoming {
		if write.Waiting {
			answered.Status.Incoming[i].Waiting, answered.Status.Incoming[i].Admitted = false, metav1.NewTime(a.Now)
		}
	}
	return a.Client.UpdateStatus(ctx, answered)
}
