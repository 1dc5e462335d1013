package bridges

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/haldane-dev/haldane/rollout/bridge"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/hold"
)

// Apply does for a Release's Service what admission would, which does not see the daemon's writes.
// It returns what is to be applied server-side.
func Apply(ctx context.Context, a *cluster.App, manifest, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	return admit(ctx, a, manifest, live, func(stored bridge.Service, d *bridge.Decision) {
		// An apply cannot remove the last note, so it writes one that the next step has nothing to do for but remove.
		if d.Note == nil && stored.Note != nil {
			d.Note = &bridge.Note{Deployment: stored.Note.Deployment, Applied: d.Wiring, Bridged: d.Wiring}
		}
	})
}

// Undo is Apply for a Service's backup, which replaces it. Main follows however long that takes, so the bridge has no deadline.
func Undo(ctx context.Context, a *cluster.App, backup, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	restored, err := admit(ctx, a, backup, live, func(_ bridge.Service, d *bridge.Decision) {
		if d.Note != nil {
			d.Note = new(*d.Note)
			d.Note.Until = time.Time{}
		}
	})
	if err == nil {
		hold.KeepGuard(live, restored)
	}
	return restored, err
}

func admit(ctx context.Context, a *cluster.App, object, live *unstructured.Unstructured, amend func(bridge.Service, *bridge.Decision)) (*unstructured.Unstructured, error) {
	var stored, update corev1.Service
	convert := runtime.DefaultUnstructuredConverter
	if err := convert.FromUnstructured(object.Object, &update); err != nil {
		return nil, cluster.Refusal(err.Error())
	}
	if err := convert.FromUnstructured(live.Object, &stored); err != nil {
		return nil, err
	}
	before, write := bridge.Read(&stored, &stored.Spec), bridge.Whole(bridge.Read(&update, &update.Spec).Applied())
	decision := bridge.Decision{Wiring: write.Wiring}
	if before.Bridgeable(a.Name) {
		app, err := a.Among(ctx, a.Versions(), write.Selector)
		if err != nil {
			return nil, err
		}
		decision = bridge.Admit(before, write, app, a.Now)
	}
	amend(before, &decision)
	bridge.Rewire(&update, stored.Spec.Ports, decision.Wiring, decision.Note)
	rewired, err := convert.ToUnstructured(&update.Spec)
	if err != nil {
		return nil, err
	}
	object = object.DeepCopy()
	for _, field := range []string{"selector", "ports"} {
		if value, set := rewired[field]; set {
			_ = unstructured.SetNestedField(object.Object, value, "spec", field) // it was converted from there
		}
	}
	object.SetAnnotations(update.Annotations)
	object.SetResourceVersion(live.GetResourceVersion())
	return object, nil
}
