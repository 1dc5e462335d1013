// Package changes records what an attempt changes as it begins, while both versions are still in the cluster.
// Nothing here fails a step: what cannot be read or written is logged and left out.
package changes

import (
	"context"
	"encoding/base64"
	"maps"
	"reflect"
	"slices"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-dev/haldane/config/evidence"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/controller/internal/configs"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/release"
	"github.com/haldane-dev/haldane/rollout/status"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// How many changes each object lists.
const (
	inRollout = 20
	inDiff    = 100
)

// Describe lists the changes in a Rollout that is about to be created. It returns all of them with their values, for [Save].
func Describe(ctx context.Context, a *cluster.App, r *v1alpha1.Rollout) []v1alpha1.Change {
	if r.Spec.Previous == "" || r.Spec.Previous == r.Spec.Revision {
		return nil
	}
	var all []v1alpha1.Change
	before := templateOf(ctx, a, r.Spec.Previous)
	if before != "" {
		all = status.ChangesBetween(before, a.Wanted())
	}
	switch {
	case a.Release != nil:
		all = slices.Concat(all, status.ConfigChanges(pushedConfig(ctx, a, before)), pushedObjects(ctx, a))
	case a.Adopted:
		all = append(all, status.ConfigChanges(appliedConfig(ctx, a, r.Spec.Previous))...)
	default:
		all = append(all, observedConfig(ctx, a, before, r.Spec.ConfigMaps)...)
	}
	all = status.Ordered(all)
	r.Spec.Changes, r.Spec.MoreChanges = status.Redact(all[:min(len(all), inRollout)]), int32(max(0, len(all)-inRollout))
	return all
}

// Save keeps what the Rollout, once it is created, leaves out. A change of image needs no write.
func Save(ctx context.Context, a *cluster.App, r *v1alpha1.Rollout, all []v1alpha1.Change) {
	if status.NeedsDiff(r) {
		diff := &evidence.Diff{ObjectMeta: cluster.PartOf(r, r.Name), Spec: evidence.DiffSpec{Changes: all[:min(len(all), inDiff)]}}
		warn(a, a.Client.Create(ctx, diff))
	}
}

func warn(a *cluster.App, err error) {
	if err != nil {
		a.Host.Log().Warn("could not record what the rollout changes", zap.Error(err))
	}
}

// templateOf is empty for a revision that is no longer in the cluster.
func templateOf(ctx context.Context, a *cluster.App, revision string) workload.Template {
	name := rollout.TemplateName(revision)
	for _, template := range []workload.Template{a.Approved, a.Main.Template} {
		if template != "" && template.Name() == name {
			return template
		}
	}
	i := slices.IndexFunc(a.ReplicaSets, func(r *cluster.ReplicaSet) bool { return workload.RevisionName(r.Hash) == name })
	if i < 0 {
		return ""
	}
	set, err := a.Client.Fetch(ctx, a.Cluster.ReplicaSets.GVK, a.ReplicaSets[i].Name)
	if warn(a, err); err != nil {
		return ""
	}
	return podconfig.TemplateOf(set)
}

// appliedConfig reads the ConfigMaps that differ from their records, since the user's own objects have only one of the versions.
func appliedConfig(ctx context.Context, a *cluster.App, previous string) (before, after status.Config) {
	old, replaced := a.Approval.Config.Earlier[previous]
	if !replaced || rollout.TemplateName(previous) == a.Approved.Name() && len(a.Content.Differences(a.Approval.Config.Approved)) > 0 {
		old = a.Approval.Config.Approved
	}
	recorded := func(content, other podconfig.Snapshot) status.Config {
		config := status.Config{}
		for name, digest := range content {
			if digest != other[name] && digest != podconfig.Absent {
				data, err := configs.Recorded(ctx, a, name, digest)
				warn(a, err)
				config[podconfig.Ref{Kind: podconfig.ConfigMap, Name: name}] = data
			}
		}
		return config
	}
	return recorded(old, a.Content), recorded(a.Content, old)
}

// pushedConfig compares a Release's copies with the originals, which it has yet to write.
func pushedConfig(ctx context.Context, a *cluster.App, previous workload.Template) (before, after status.Config) {
	before, after = status.Config{}, status.Config{}
	for _, config := range release.RenderFor(a.Release.Spec, rollout.StablePhase).Config {
		read(ctx, a, before, release.Ref(config), config.Name)
		read(ctx, a, after, release.Ref(config), config.Copy)
	}
	// A generator gives changed config a new name.
	for _, ref := range usedOnlyBy(previous, a.Wanted()) {
		read(ctx, a, before, ref, ref.Name)
	}
	return before, after
}

// observedConfig compares the ConfigMaps that were replaced under another name. Of one that was edited, nobody has kept the old content.
func observedConfig(ctx context.Context, a *cluster.App, previous workload.Template, edited []string) []v1alpha1.Change {
	before, after := status.Config{}, status.Config{}
	for _, name := range edited {
		ref := podconfig.Ref{Kind: podconfig.ConfigMap, Name: name}
		before[ref], after[ref] = nil, nil
	}
	if previous == "" {
		return status.ConfigChanges(before, after)
	}
	for _, ref := range usedOnlyBy(previous, a.Wanted()) {
		if ref.Kind == podconfig.ConfigMap {
			before[ref] = nil // it may be pruned already
			read(ctx, a, before, ref, ref.Name)
		}
	}
	for _, ref := range usedOnlyBy(a.Wanted(), previous) {
		if ref.Kind == podconfig.ConfigMap {
			delete(before, ref)
			read(ctx, a, after, ref, ref.Name)
		}
	}
	return status.ConfigChanges(before, after)
}

// usedOnlyBy lists the ConfigMaps and Secrets that one template names, and the other does not.
func usedOnlyBy(one, other workload.Template) []podconfig.Ref {
	shared := podconfig.Used(other.Fields()["spec"])
	return slices.DeleteFunc(podconfig.Used(one.Fields()["spec"]), func(ref podconfig.Ref) bool {
		return ref.Kind == podconfig.ServiceAccount || slices.Contains(shared, ref)
	})
}

// read files the content of the object with this name under ref, if it exists.
func read(ctx context.Context, a *cluster.App, into status.Config, ref podconfig.Ref, name string) {
	object, err := a.Client.Fetch(ctx, corev1.SchemeGroupVersion.WithKind(ref.Kind), name)
	if err == nil {
		into[ref] = dataOf(object)
	} else if !apierrors.IsNotFound(err) {
		into[ref] = nil
		warn(a, err)
	}
}

// dataOf leaves a Secret's values encoded, since they are only compared.
func dataOf(config *unstructured.Unstructured) map[string]string {
	data := map[string]string{}
	text, _, _ := unstructured.NestedStringMap(config.Object, "data")
	binary, _, _ := unstructured.NestedStringMap(config.Object, "binaryData")
	maps.Copy(data, text)
	for key, value := range binary {
		decoded, _ := base64.StdEncoding.DecodeString(value) // the API server has encoded it
		data[key] = string(decoded)
	}
	return data
}

// pushedObjects compares a Release's other manifests with those of the last one that was promoted.
func pushedObjects(ctx context.Context, a *cluster.App) (changes []v1alpha1.Change) {
	var last *v1alpha1.Release
	for _, r := range a.Cluster.Releases.ByKey(string(a.Main.UID)) {
		if r.Status.State == v1alpha1.ReleasePromoted && (last == nil || r.Spec.Sequence > last.Spec.Sequence) {
			last = r
		}
	}
	if last == nil {
		return nil
	}
	before, after := manifestsOf(last), manifestsOf(a.Release)
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if before[name] == nil {
			changes = append(changes, againstLive(ctx, a, name, &unstructured.Unstructured{Object: after[name]})...)
		} else if !reflect.DeepEqual(before[name], after[name]) {
			changes = append(changes, status.ManifestChanges(name, before[name], after[name])...)
		}
	}
	return changes
}

// againstLive is for a manifest that the last Release lacks. That left out what was unchanged, so the object may well exist.
func againstLive(ctx context.Context, a *cluster.App, name string, manifest *unstructured.Unstructured) []v1alpha1.Change {
	live, err := a.Client.Fetch(ctx, manifest.GroupVersionKind(), manifest.GetName())
	switch {
	case apierrors.IsNotFound(err):
		return status.ManifestChanges(name, nil, manifest.Object)
	case err != nil:
		warn(a, err)
		return nil
	}
	return status.ChangesToLive(name, live.Object, manifest.Object)
}

// manifestsOf leaves out the pod template of the app's Deployment, which is compared by itself.
func manifestsOf(r *v1alpha1.Release) map[string]map[string]any {
	render := release.RenderFor(r.Spec, rollout.StablePhase)
	deployment := release.Decode(render.Deployment)
	unstructured.RemoveNestedField(deployment.Object, "spec", "template")
	all := map[string]map[string]any{"Deployment " + r.Spec.Deployment: deployment.Object}
	for _, item := range render.Objects {
		object := release.Decode(&item.Manifest)
		for _, key := range []string{release.DigestKey, release.ConfigKey} {
			unstructured.RemoveNestedField(object.Object, "spec", "template", "metadata", "annotations", key)
		}
		all[object.GetKind()+" "+object.GetName()] = object.Object
	}
	return all
}
