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
	// A template waits for Haldane's own writes to the Deployment, so those do not overtake it.
	if write.Waiting && kind == a.Cluster.Deployments.GVK {
		return true, nil
	}
	cached := cache.find(a.Namespace, write.Name)
	deleted := cached == nil && write.Replaces != "" && kind != a.Cluster.Deployments.GVK
	if deleted || (cached != nil && status.Overtaken(write, cached.GetResourceVersion())) {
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

// Editing lists the config whose edit or deletion is still to come.
func (a *App) Editing() (refs []podconfig.Ref) {
	for _, write := range a.Incoming {
		if write.Kind != a.Cluster.Deployments.GVK.Kind {
			refs = append(refs, podconfig.Ref{Kind: write.Kind, Name: write.Name})
		}
	}
	return refs
}

// TemplateWaits reports whether admission holds a template back, since it follows an edit that was not announced.
func (a *App) TemplateWaits() bool {
	return slices.ContainsFunc(a.Incoming, func(write v1alpha1.IncomingWrite) bool {
		return write.Waiting && write.Kind == a.Cluster.Deployments.GVK.Kind
	})
}

// LetEditsIn answers admission, which holds a change to config back until then.
func (a *App) LetEditsIn(ctx context.Context) error {
	if a.Canary == nil || !slices.ContainsFunc(a.Incoming, func(write v1alpha1.IncomingWrite) bool { return write.Waiting }) {
		return nil
	}
	answered := *a.Canary.Status.DeepCopy()
	for i, write := range answered.Incoming {
		if write.Waiting {
			answered.Incoming[i].Waiting, answered.Incoming[i].Admitted = false, metav1.NewTime(a.Now)
		}
	}
	return a.Client.SaveStatus(ctx, a.Canary, answered)
}
