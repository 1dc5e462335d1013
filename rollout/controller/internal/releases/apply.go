package releases

import (
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/approval"
	"github.com/haldane-dev/haldane/rollout/controller/internal/bridges"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/release"
	"github.com/haldane-dev/haldane/rollout/traffic"
)

// workloadPoll is how often a release's other Deployments are looked at while they start, since their caches have only their names.
const workloadPoll = time.Second

const (
	errCopyReplaced     = cluster.Refusal("a copy of the config no longer contains what was released; create the release again")
	errManagedElsewhere = cluster.Refusal("a release cannot change what Haldane manages for another app; create a separate release for that app")
)

// manifest is one object that a release writes. Its author's rights were checked for the resource, so that counts, and not its kind.
type manifest struct {
	*unstructured.Unstructured
	resource schema.GroupVersionResource
}

func deployments() schema.GroupVersionResource {
	return appsv1.SchemeGroupVersion.WithResource("deployments")
}

func services() schema.GroupVersionResource {
	return corev1.SchemeGroupVersion.WithResource("services")
}

func manifestsOf(render v1alpha1.Render) (all []manifest) {
	for _, item := range render.Objects {
		object := release.Decode(&item.Manifest)
		all = append(all, manifest{object, object.GroupVersionKind().GroupVersion().WithResource(item.Resource)})
	}
	return all
}

// fetch returns nil for an object that does not exist.
func (r *Releases) fetch(ctx context.Context, resource schema.GroupVersionResource, name string) (live *unstructured.Unstructured, err error) {
	kind, err := r.app.Client.KindOf(resource)
	if err == nil {
		live, err = r.app.Client.Fetch(ctx, kind, name)
	}
	return live, client.IgnoreNotFound(err)
}

func (r *Releases) delete(ctx context.Context, resource schema.GroupVersionResource, name string) error {
	kind, err := r.app.Client.KindOf(resource)
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	return r.app.Client.Delete(ctx, kind, name)
}

func (r *Releases) isMain(resource schema.GroupVersionResource, name string) bool {
	return resource == deployments() && name == r.app.Name
}

// exposes reports whether an object leads traffic to the app.
func (r *Releases) exposes(m manifest) bool {
	if m.GetKind() == "Service" && m.GetName() == r.app.Settings.Service {
		return true
	}
	return r.app.Canary != nil && slices.ContainsFunc(traffic.Routes(r.app.Canary.Spec.Traffic), func(route traffic.Route) bool {
		return route.Kind == m.GetKind() && route.Name == m.GetName()
	})
}

// Apply writes a phase's config, then the other objects, then main. Each write can be repeated.
func (r *Releases) Apply(ctx context.Context, phase string) error {
	render := release.RenderFor(r.app.Release.Spec, phase)
	writes, err := r.configManifests(ctx, render)
	if err != nil {
		return err
	}
	for _, m := range manifestsOf(render) {
		if phase != rollout.StablePhase || !r.exposes(m) {
			writes = append(writes, m)
		}
	}
	if render.Deployment != nil {
		main := release.Decode(render.Deployment)
		main.SetName(r.app.Name)
		writes = append(writes, manifest{main, deployments()})
	}
	if err := r.writeAll(ctx, writes); err != nil {
		return err
	}
	updated := r.app.Release.Status
	updated.Applied = phase
	return r.save(ctx, r.app.Release, updated)
}

// Expose writes the app's Service and routes, and removes what only the earlier phases had.
func (r *Releases) Expose(ctx context.Context) error {
	render := release.RenderFor(r.app.Release.Spec, rollout.StablePhase)
	stable := manifestsOf(render)
	if err := r.writeAll(ctx, slices.DeleteFunc(slices.Clone(stable), func(m manifest) bool { return !r.exposes(m) })); err != nil {
		return err
	}
	var kept []v1alpha1.ReleaseChange
	for _, m := range stable {
		kept = append(kept, changeOf(m.resource, m.GetName()))
	}
	for _, config := range render.Config {
		kept = append(kept, changeOf(resourceOfConfig(release.Ref(config)), config.Name))
	}
	for _, change := range r.app.Release.Status.Changes {
		if change.Backup != "" || slices.Contains(kept, change) {
			continue
		}
		if err := r.delete(ctx, resourceOf(change), change.Name); err != nil {
			return err
		}
	}
	updated := r.app.Release.Status
	updated.Exposed = true
	return r.save(ctx, r.app.Release, updated)
}

// configManifests takes the data from the copies, having checked that it is what was released.
func (r *Releases) configManifests(ctx context.Context, render v1alpha1.Render) (all []manifest, err error) {
	contents := map[podconfig.Ref]map[string]any{}
	for _, config := range render.Config {
		ref := release.Ref(config)
		copied, err := r.app.Client.Fetch(ctx, kindOf(ref), config.Copy)
		if err != nil {
			return nil, err
		}
		contents[ref] = podconfig.Content(copied.Object)
		object := &unstructured.Unstructured{Object: podconfig.Content(copied.Object)}
		object.SetGroupVersionKind(kindOf(ref))
		object.SetName(config.Name)
		object.SetLabels(config.Labels)
		object.SetAnnotations(config.Annotations)
		if config.Immutable {
			object.Object["immutable"] = true
		}
		all = append(all, manifest{object, resourceOfConfig(ref)})
	}
	key, err := r.keyOf(ctx, r.app.Release)
	if err != nil {
		return nil, err
	}
	if render.Deployment != nil && key.Seal(release.ConfigDigest(contents)) != release.Template(render).Annotation(release.ConfigKey) {
		return nil, errCopyReplaced
	}
	return all, nil
}

func (r *Releases) writeAll(ctx context.Context, writes []manifest) error {
	for _, m := range writes {
		if err := r.checkKind(m); err != nil {
			return fmt.Errorf("applying %s %s: %w", m.GetKind(), m.GetName(), err)
		}
	}
	if err := r.backUp(ctx, writes); err != nil {
		return err
	}
	for _, m := range writes {
		if err := r.write(ctx, m); err != nil {
			return fmt.Errorf("applying %s %s: %w", m.GetKind(), m.GetName(), err)
		}
	}
	return nil
}

// checkKind keeps an object from being written anywhere but where its author's rights were checked.
func (r *Releases) checkKind(m manifest) error {
	kind, err := r.app.Client.KindOf(m.resource)
	switch {
	case apierrors.IsNotFound(err):
		return cluster.Refusal(fmt.Sprintf("the cluster has no namespaced resource %s; install its CRD, or remove the object from the release", m.resource.GroupResource()))
	case err == nil && kind != m.GroupVersionKind() && !r.isMain(m.resource, m.GetName()):
		return cluster.Refusal(fmt.Sprintf("the release lists it under %s, which is a different kind", m.resource.GroupResource()))
	}
	return err
}

func (r *Releases) write(ctx context.Context, m manifest) error {
	switch {
	case r.isMain(m.resource, m.GetName()):
		return approval.Release(ctx, r.app, m.Unstructured)
	case isConfig(m.resource):
		return r.replaceConfig(ctx, m)
	case m.resource == services():
		return r.applyService(ctx, m)
	}
	return r.app.Client.Apply(ctx, m.Unstructured, release.FieldManager)
}

func (r *Releases) applyService(ctx context.Context, m manifest) error {
	live, err := r.fetch(ctx, m.resource, m.GetName())
	if live != nil {
		m.Unstructured, err = bridges.Apply(ctx, r.app, m.Unstructured, live)
	}
	if err != nil {
		return err
	}
	return r.app.Client.Apply(ctx, m.Unstructured, release.FieldManager)
}

// replaceConfig leaves no key that the canary did not have, whoever wrote it.
func (r *Releases) replaceConfig(ctx context.Context, m manifest) error {
	live, err := r.fetch(ctx, m.resource, m.GetName())
	if err != nil {
		return err
	}
	if live == nil {
		return r.app.Client.Create(ctx, m.Unstructured, client.FieldOwner(release.FieldManager))
	}
	for _, key := range append(podconfig.ContentFields(), "immutable") {
		live.Object[key] = m.Object[key]
	}
	annotations := labels.Merge(live.GetAnnotations(), m.GetAnnotations())
	// It holds the old data.
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	live.SetAnnotations(annotations)
	live.SetLabels(labels.Merge(live.GetLabels(), m.GetLabels()))
	return r.app.Client.Update(ctx, live, client.FieldOwner(release.FieldManager))
}

// unavailable names the first of the phase's other Deployments that has not finished its rolling update.
func (r *Releases) unavailable(ctx context.Context) (string, error) {
	for _, m := range manifestsOf(r.app.Render()) {
		if m.resource != deployments() {
			continue
		}
		var live appsv1.Deployment
		err := r.app.Client.Get(ctx, m.GetName(), &live)
		if client.IgnoreNotFound(err) != nil {
			return "", err
		}
		if apierrors.IsNotFound(err) || !rolledOut(live) {
			r.app.Host.WakeAfter(workloadPoll)
			return "Deployment " + m.GetName(), nil
		}
	}
	return "", nil
}

func rolledOut(d appsv1.Deployment) bool {
	said := d.Status
	return said.ObservedGeneration >= d.Generation && said.Replicas == said.UpdatedReplicas && said.AvailableReplicas >= *d.Spec.Replicas
}

// managedElsewhere keeps the daemon's writes, which pass no hold, off another app's Deployment and off Haldane's own objects.
func (r *Releases) managedElsewhere(resource schema.GroupVersionResource, live *unstructured.Unstructured) bool {
	if live == nil || r.isMain(resource, live.GetName()) {
		return false
	}
	label := live.GetLabels()[hold.Label]
	return (label == hold.Managed && resource == deployments()) || label == hold.Group
}
