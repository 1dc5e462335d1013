package admission

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/bridge"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/status"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// services reads both sides of an update. asked is the new side as this build knows it, so a patch against it leaves other fields alone.
func services(request Request) (stored, update *corev1.Service, asked []byte, err error) {
	stored, update = &corev1.Service{}, &corev1.Service{}
	err = errors.Join(json.Unmarshal(request.OldObject.Raw, stored), json.Unmarshal(request.Object.Raw, update))
	asked, _ = json.Marshal(update) // it was decoded from JSON
	return stored, update, asked, err
}

// bridgeService keeps a write to a guarded Service from cutting main off.
func (w Webhooks) bridgeService(ctx context.Context, request Request) Response {
	stored, update, asked, err := services(request)
	if err != nil {
		return malformed(err)
	}
	before, write := bridge.Read(stored, &stored.Spec), bridge.WriteOf(stored, update, request.fieldManager())
	decision := bridge.Decision{Wiring: before.Live, Note: before.Note}
	warnings := hold.KeepGuard(stored, update)
	if request.SubResource == "" && !before.Applying(write).Equal(before.Applied()) {
		if decision, err = w.admitWiring(ctx, request.Namespace, before, write); err != nil {
			return failed(err)
		}
		switch note := decision.Note; {
		case note != nil && request.dryRun():
			warnings = append(warnings, fmt.Sprintf("Haldane would adjust (bridge) Service %s, so that it reaches both versions of Deployment %s", before.Name, note.Deployment))
		case note != nil:
			warnings = append(warnings, note.Why)
		}
	}
	bridge.Rewire(update, stored.Spec.Ports, decision.Wiring, decision.Note)
	return Patched(asked, update, warnings...)
}

// admitWiring lets the first app that needs a bridge have it, beginning with the one that has it now.
func (w Webhooks) admitWiring(ctx context.Context, namespace string, before bridge.Service, write bridge.Write) (bridge.Decision, error) {
	applied, names := before.Applying(write), before.GuardedFor
	if before.Note != nil {
		names = slices.Concat([]string{before.Note.Deployment}, slices.DeleteFunc(names, func(name string) bool { return name == before.Note.Deployment }))
	}
	for _, name := range names {
		app, err := w.readVersions(ctx, client.ObjectKey{Namespace: namespace, Name: name})
		if client.IgnoreNotFound(err) != nil {
			return bridge.Decision{}, err
		}
		if err != nil || bridge.Admit(before, write, app, time.Now()).Note == nil {
			continue
		}
		var pods corev1.PodList
		if err := w.Client.List(ctx, &pods, client.InNamespace(namespace), client.MatchingLabels(app.Scope(applied.Selector))); err != nil {
			return bridge.Decision{}, err
		}
		if decision := bridge.Admit(before, write, app.Among(pods.Items), time.Now()); decision.Note != nil {
			return decision, nil
		}
	}
	return bridge.Decision{Wiring: applied}, nil
}

func (w Webhooks) readVersions(ctx context.Context, name client.ObjectKey) (bridge.App, error) {
	main, replicaSets := &unstructured.Unstructured{}, &unstructured.UnstructuredList{}
	main.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind("Deployment"))
	replicaSets.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind("ReplicaSetList"))
	if err := w.Client.Get(ctx, name, main); err != nil {
		return bridge.App{}, err
	}
	health := rollout.Health(main.GetAnnotations()[hold.State])
	app := bridge.App{
		Name: name.Name, Next: bridge.VersionOf(workload.TemplateOf(main.Object)), Managed: main.GetLabels()[hold.Label] == hold.Managed,
		Rolling: health == rollout.HealthProgressing || health == rollout.HealthStalled,
	}
	app.Selector, _, _ = unstructured.NestedStringMap(main.Object, "spec", "selector", "matchLabels")
	if err := w.Client.List(ctx, replicaSets, client.InNamespace(name.Namespace), client.MatchingLabels(app.Selector)); err != nil {
		return app, err
	}
	slices.SortStableFunc(replicaSets.Items, func(x, y unstructured.Unstructured) int {
		return x.GetCreationTimestamp().Compare(y.GetCreationTimestamp().Time)
	})
	for _, r := range replicaSets.Items {
		running, _, _ := unstructured.NestedInt64(r.Object, "status", "replicas")
		if running+replicas(&r) == 0 {
			continue
		}
		available, _, _ := unstructured.NestedInt64(r.Object, "status", "availableReplicas")
		version := bridge.VersionOf(workload.TemplateOf(r.Object))
		version.Labels, _, _ = unstructured.NestedStringMap(r.Object, "spec", "template", "metadata", "labels")
		version.Available = int(min(available, replicas(&r)))
		if metav1.IsControlledBy(&r, main) {
			app.Main = append(app.Main, version)
		} else if version.Labels[workload.OwnerLabel] == string(main.GetUID()) {
			app.Groups = append(app.Groups, version)
		}
	}
	approved, err := status.ReadApproved(ctx, w.Client, main)
	app.Main = bridge.WithApproved(app.Main, approved)
	return app, err
}

// keepOwners leaves the fields of a Service with the managers that had them, when the daemon rewires it. Giving
// them up afterwards would be too late for a server-side apply that comes in between.
func keepOwners(_ context.Context, request Request) Response {
	stored, update, asked, err := services(request)
	if err != nil {
		return malformed(err)
	}
	update.ManagedFields = stored.ManagedFields
	return Patched(asked, update)
}

// guardServing is asked when a ReplicaSet with bridge.ServingLabel is scaled to zero.
func guardServing(_ context.Context, request Request) Response {
	return Denied(fmt.Sprintf("a Service reaches only the pods of ReplicaSet %s; Haldane allows the last pod to be removed after it has moved that Service to the new pods",
		request.Name))
}
