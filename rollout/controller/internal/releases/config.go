package releases

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/record"
	"github.com/haldane-dev/haldane/rollout/release"
	"github.com/haldane-dev/haldane/rollout/status"
	"github.com/haldane-dev/haldane/rollout/workload"
)

func kindOf(ref podconfig.Ref) schema.GroupVersionKind {
	return corev1.SchemeGroupVersion.WithKind(ref.Kind)
}

func resourceOfConfig(ref podconfig.Ref) schema.GroupVersionResource {
	return corev1.SchemeGroupVersion.WithResource(ref.Resource())
}

func isConfig(resource schema.GroupVersionResource) bool {
	return resource.Group == "" && (resource.Resource == "configmaps" || resource.Resource == "secrets")
}

// Digests spares each step of a Release from fetching its config again. No data is kept.
type Digests map[podconfig.Ref]digest

// digest is that of one version of an object's content.
type digest struct {
	version string
	// salted tells an object from one that was made again, and is sealed before it is stored. plain never leaves the process.
	salted, plain string
}

// digestOf is zero for config that does not exist.
func (r *Releases) digestOf(ctx context.Context, ref podconfig.Ref) (digest, error) {
	cached := r.app.Config(ref)
	if cached == nil {
		return digest{}, nil
	}
	if known := (*r.digests)[ref]; known.version == cached.ResourceVersion {
		return known, nil
	}
	object, err := r.app.Client.Fetch(ctx, kindOf(ref), ref.Name)
	if err != nil {
		return digest{}, client.IgnoreNotFound(err)
	}
	content := podconfig.Content(object.Object)
	found := digest{object.GetResourceVersion(), podconfig.Digest(object.GetUID(), content), podconfig.Digest(content)}
	if *r.digests == nil {
		*r.digests = Digests{}
	}
	(*r.digests)[ref] = found
	return found, nil
}

func (r *Releases) keyOf(ctx context.Context, of *v1alpha1.Release) (release.Key, error) {
	if !release.IsKeyed(of) {
		return "", nil
	}
	ref := release.KeyRef()
	if known, err := r.digestOf(ctx, ref); err != nil || known.plain != "" {
		return release.Key(known.plain), err
	}
	// The Secret may be too new for the watch.
	secret, err := r.app.Client.Fetch(ctx, kindOf(ref), ref.Name)
	if apierrors.IsNotFound(err) {
		return "", cluster.Refusal(ref.String() + ", which stores the key for the release's digests, was deleted; create the release again")
	} else if err != nil {
		return "", err
	}
	return release.KeyIn(secret.Object), nil
}

// sameConfigUnderTheKey lists the revisions that have the approved one's config, where only one of the two has a keyed digest of it.
func (r *Releases) sameConfigUnderTheKey(ctx context.Context) (revisions []string, _ error) {
	i := slices.IndexFunc(r.seen.Releases, func(one release.Attempted) bool { return release.IsKeyed(one.Release) })
	if i < 0 {
		return nil, nil
	}
	key, err := r.keyOf(ctx, r.seen.Releases[i].Release)
	if _, err = unreadable(err); err != nil {
		return nil, err
	}
	approved := r.app.Approved.Annotation(release.ConfigKey)
	for _, set := range r.app.ReplicaSets {
		if key.Seal(set.Config) == approved || key.Seal(approved) == set.Config {
			revisions = append(revisions, workload.RevisionName(set.Hash))
		}
	}
	return revisions, nil
}

func (r *Releases) digestOriginals(ctx context.Context, of *v1alpha1.Release) (map[string]string, error) {
	key, err := r.keyOf(ctx, of)
	if err != nil {
		return nil, err
	}
	found := map[string]string{}
	for _, config := range release.AllConfig(of) {
		original, err := r.digestOf(ctx, release.Ref(config))
		if err != nil {
			return nil, err
		}
		found[release.Ref(config).String()] = key.Seal(original.salted)
	}
	return found, nil
}

func (r *Releases) digestBoth(ctx context.Context, config v1alpha1.ConfigCopy) (original, copied digest, err error) {
	if original, err = r.digestOf(ctx, release.Ref(config)); err == nil {
		copied, err = r.digestOf(ctx, release.CopyRef(config))
	}
	return original, copied, err
}

// configFault ends a release that would overwrite a rotated Secret, or someone's edit, with what it was rendered from.
func (r *Releases) configFault(ctx context.Context) (rollout.Cause, error) {
	current := r.app.Release
	if current.Status.Applied == rollout.StablePhase {
		return rollout.Cause{}, nil
	}
	if missing := r.seen.MissingCopy(current); missing != "" {
		return rollout.Because(rollout.ReasonCopyMissing, "%s was deleted; create the release again", missing), nil
	}
	key, err := r.keyOf(ctx, current)
	if err != nil {
		return rollout.Cause{}, err
	}
	for _, config := range release.AllConfig(current) {
		ref := release.Ref(config)
		original, copied, err := r.digestBoth(ctx, config)
		if err != nil {
			return rollout.Cause{}, err
		}
		edited := key.Seal(original.salted) != current.Status.Found[ref.String()] && !hasChanged(current, resourceOfConfig(ref), ref.Name)
		if edited && original.plain != copied.plain {
			return rollout.Because(rollout.ReasonConfigChanged,
				"%s was changed after the release began, and the release would overwrite that change; update the manifests, and create the release again", ref), nil
		}
	}
	return rollout.Cause{}, nil
}

// sharedConfig names the workloads outside the release whose config the phase would change.
func (r *Releases) sharedConfig(ctx context.Context) (string, error) {
	var changing []v1alpha1.ConfigCopy
	for _, config := range r.app.Render().Config {
		original, copied, err := r.digestBoth(ctx, config)
		if err != nil {
			return "", err
		}
		if original.plain != "" && original.plain != copied.plain {
			changing = append(changing, config)
		}
	}
	if len(changing) == 0 {
		return "", nil
	}
	others, err := r.otherWorkloads(ctx)
	var shared []string
	for _, config := range changing {
		for _, other := range others {
			if slices.Contains(podconfig.Used(podconfig.PodOf(other.Object)), release.Ref(config)) && !r.provenBy(ctx, other.GetUID(), config) {
				shared = append(shared, fmt.Sprintf("%s is also used by %s %s", release.Ref(config), other.GetKind(), other.GetName()))
				r.app.Host.WakeAfter(poll)
			}
		}
	}
	return rollout.Clip(strings.Join(shared, ", ")), err
}

func (r *Releases) otherWorkloads(ctx context.Context) ([]unstructured.Unstructured, error) {
	own := map[[2]string]bool{}
	for _, render := range r.app.Release.Spec.Renders {
		for _, m := range manifestsOf(render) {
			own[[2]string{m.GetKind(), m.GetName()}] = true
		}
	}
	others, err := status.ReadOtherWorkloads(ctx, r.app.Client, r.app.Namespace, r.app.Name)
	return slices.DeleteFunc(others, func(o unstructured.Unstructured) bool { return own[[2]string{o.GetKind(), o.GetName()}] }), err
}

// provenBy reports whether another app's own release has brought the very same data to its stable phase. What cannot be read is not proven.
func (r *Releases) provenBy(ctx context.Context, other types.UID, config v1alpha1.ConfigCopy) bool {
	ours, _ := r.digestOf(ctx, release.CopyRef(config))
	for _, theirs := range r.app.Cluster.Releases.ByKey(string(other)) {
		saved := r.app.Cluster.Rollouts.Get(r.app.Namespace, theirs.Status.Rollout)
		if theirs.Status.State != v1alpha1.ReleaseRunning || saved == nil || saved.Status.Phase != rollout.StablePhase || !record.Load(saved.Rollout).AwaitsConsent() {
			continue
		}
		for _, their := range release.RenderFor(theirs.Spec, rollout.StablePhase).Config {
			copied, _ := r.digestOf(ctx, release.CopyRef(their))
			if release.Ref(their) == release.Ref(config) && copied.plain != "" && copied.plain == ours.plain {
				return true
			}
		}
	}
	return false
}
