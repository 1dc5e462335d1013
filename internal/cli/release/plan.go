package release

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/release"
	"github.com/haldane-dev/haldane/rollout/release/render"
	"github.com/haldane-dev/haldane/rollout/status"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// maxRelease leaves room below etcd's limit for the status.
const maxRelease = 1 << 20

// plan is every write that a release begins with. The cluster has checked each by a dry run.
type plan struct {
	*draft
	asked v1alpha1.ReleaseSpec
	// digest is sealed with the key, and newKey is the Secret for that if there is none yet.
	digest string
	key    release.Key
	newKey *unstructured.Unstructured
	live   *unstructured.Unstructured
	// unsettled holds the titles of what an earlier release may yet change, though it looks unchanged now.
	unsettled map[string]bool

	// atOnce are applied under the user's own rights, and placeholder is nil but for a first release.
	atOnce      render.Objects
	placeholder *unstructured.Unstructured
	copies      render.Objects
	release     *v1alpha1.Release
}

// newPlan fills in the spec's renders and sequence, and its name if it has none.
func newPlan(ctx context.Context, d *draft, spec v1alpha1.ReleaseSpec) (p *plan, err error) {
	p = &plan{draft: d, asked: spec, unsettled: map[string]bool{}}
	if err := d.validate(); err != nil {
		return nil, err
	}
	spec.Deployment, spec.Sequence = d.canary.Spec.Deployment, 1
	earlier, err := p.releases(ctx, client.InNamespace(p.namespace), client.MatchingFields{"spec.deployment": spec.Deployment})
	if err != nil {
		return nil, err
	}
	if err := p.readLive(ctx, &spec, earlier); err != nil {
		return nil, err
	}
	if err := p.chooseKey(ctx, earlier); err != nil {
		return nil, err
	}
	p.nameAndPlace(&spec, earlier)
	for _, phase := range d.phases {
		rendered, err := p.renderOf(ctx, phase)
		if err != nil {
			return nil, err
		}
		same := func(r v1alpha1.Render) bool { r.Phases = nil; return equality.Semantic.DeepEqual(r, rendered) }
		if i := slices.IndexFunc(spec.Renders, same); i < 0 {
			spec.Renders = append(spec.Renders, rendered)
		}
		i := slices.IndexFunc(spec.Renders, same)
		spec.Renders[i].Phases = append(spec.Renders[i].Phases, phase.name)
	}
	p.release = &v1alpha1.Release{ObjectMeta: metav1.ObjectMeta{Namespace: d.namespace, Name: release.Name(spec.Deployment, spec.Sequence)}, Spec: spec}
	if spec.Stage != nil {
		p.release.Labels = map[string]string{labelPipeline: spec.Stage.Pipeline, labelTarget: spec.Stage.Target}
	}
	if size := sizeOf(spec); size > maxRelease {
		return nil, fmt.Errorf("the manifests of all phases total %d KiB without their config, which exceeds the limit of %d KiB; release fewer objects at a time", size>>10, maxRelease>>10)
	}
	return p, errors.Join(p.writeCanary(ctx, client.NewDryRunClient(d)), d.Create(ctx, p.release.DeepCopy(), client.DryRunAll))
}

func sizeOf(spec v1alpha1.ReleaseSpec) (size int) {
	for _, r := range spec.Renders {
		if r.Deployment != nil {
			size += len(r.Deployment.Raw)
		}
		for _, object := range r.Objects {
			size += len(object.Manifest.Raw)
		}
	}
	return size
}

func (p *plan) readLive(ctx context.Context, spec *v1alpha1.ReleaseSpec, earlier []v1alpha1.Release) (err error) {
	if p.live, err = status.FindDeployment(ctx, p, p.namespace, spec.Deployment); err != nil {
		return err
	}
	for _, r := range earlier {
		if spec.Sequence = max(spec.Sequence, r.Spec.Sequence+1); r.Status.State.Ended() && len(r.Status.Changes) == 0 {
			continue
		}
		for _, rendered := range r.Spec.Renders {
			for _, object := range rendered.Objects {
				p.unsettled[render.Title(release.Decode(&object.Manifest))] = true
			}
		}
	}
	if p.live == nil {
		return nil
	}
	_, managed := hold.ReadApproval(p.live.GetUID(), p.live.GetAnnotations())
	approved, err := status.ReadApproved(ctx, p, p.live)
	switch {
	case err != nil:
		return err
	case p.live.GetLabels()[hold.Label] == hold.Bypassed:
		return fmt.Errorf("the Deployment %s is bypassed; end the bypass with `kubectl label deployment %s %s-`", spec.Deployment, spec.Deployment, hold.Label)
	case managed && workload.TemplateOf(p.live.Object).HashWithoutRestarts(nil) != approved.HashWithoutRestarts(nil):
		return fmt.Errorf("the Deployment %s has a held pod template that was not applied by a release; wait for its rollout to end, or revert it with `haldane undo %s`", spec.Deployment, p.canary.Name)
	}
	return nil
}

// first reports whether the Deployment has had no release, nor any pods of its own.
func (p *plan) first() bool {
	return p.live == nil || workload.TemplateOf(p.live.Object).Annotation(release.DigestKey) == release.Placeholder
}

func isConfig(object *unstructured.Unstructured) bool {
	return isKind(object, "", podconfig.ConfigMap) || isSecret(object)
}

func (p *plan) renderOf(ctx context.Context, phase renderedPhase) (r v1alpha1.Render, err error) {
	var main *unstructured.Unstructured
	contents := map[podconfig.Ref]map[string]any{}
	stable, bare := phase.name == rollout.StablePhase, policy.Effective(p.canary).Spec.ManifestsOnly
	for _, written := range phase.objects {
		object := written.DeepCopy()
		mapping, err := p.place(object)
		var skipped bool
		if err == nil {
			skipped, err = p.skipsHook(ctx, object)
		}
		switch {
		case err != nil || skipped:
		case p.isOwnCanary(object):
		case object.GetNamespace() != p.namespace || release.Governs(object):
			err = p.applyAtOnce(ctx, object, stable)
		case isKind(object, "apps", "Deployment") && object.GetName() == p.canary.Spec.Deployment:
			main = object
		case isConfig(object):
			err = p.addConfig(ctx, &r, object, contents)
		case stable || bare:
			err = p.addObject(ctx, &r, object, mapping.Resource.Resource)
		}
		if err != nil {
			return r, fmt.Errorf("%s, in phase %s: %w", render.Title(object), phase.name, missingNamespace(err))
		}
	}
	switch {
	case main != nil:
		r.Deployment, err = p.deploymentOf(ctx, main, p.key.Seal(release.ConfigDigest(contents)), stable)
	case stable || !bare:
		err = errors.New("it is missing from the manifests")
	}
	if err != nil {
		return r, fmt.Errorf("the Deployment %s, in phase %s: %w", p.canary.Spec.Deployment, phase.name, missingNamespace(err))
	}
	return r, nil
}

// place gives an object its namespace, and takes Haldane's labels and annotations off an export.
func (p *plan) place(object *unstructured.Unstructured) (*meta.RESTMapping, error) {
	kind := object.GroupVersionKind()
	mapping, err := p.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
	switch {
	case meta.IsNoMatchError(err):
		return nil, p.unknownKind(object)
	case err != nil:
		return nil, err
	case mapping.Scope.Name() != meta.RESTScopeNameNamespace:
		object.SetNamespace("")
	case object.GetNamespace() == "":
		object.SetNamespace(p.namespace)
	}
	for _, section := range []string{"labels", "annotations"} {
		found, _, _ := unstructured.NestedFieldNoCopy(object.Object, "metadata", section)
		if metadata, ok := found.(map[string]any); ok && !release.Governs(object) {
			maps.DeleteFunc(metadata, func(key string, _ any) bool {
				return strings.HasPrefix(key, v1alpha1.Group+"/") || holdsOldManifest(key)
			})
		}
	}
	return mapping, nil
}

// holdsOldManifest tells the annotations in which tools keep all that they applied, a Secret's data too.
func holdsOldManifest(key string) bool {
	return slices.Contains([]string{corev1.LastAppliedConfigAnnotation, "kapp.k14s.io/original", "banzaicloud.com/last-applied", "objectset.rio.cattle.io/applied"}, key)
}

func (p *plan) applyAtOnce(ctx context.Context, object *unstructured.Unstructured, wanted bool) (err error) {
	if wanted && isConfig(object) {
		// An apply would quote a value of the wrong type.
		_, err = p.probe(ctx, object)
	}
	if wanted && err == nil {
		_, err = p.apply(ctx, object, client.DryRunAll)
		p.atOnce = append(p.atOnce, object)
	}
	return err
}

// addObject leaves out what is unchanged, so that the daemon needs no right to it.
func (p *plan) addObject(ctx context.Context, r *v1alpha1.Render, object *unstructured.Unstructured, resource string) error {
	live, err := p.find(ctx, object)
	if err != nil {
		return err
	}
	result, err := p.apply(ctx, object, client.DryRunAll)
	managed := live != nil && isKind(live, "apps", "Deployment") && live.GetLabels()[hold.Label] == hold.Managed
	switch bare := policy.Effective(p.canary).Spec.ManifestsOnly; {
	case err != nil:
		return err
	case live == nil && !bare && podconfig.PodOf(object.Object) == nil && !actsOnMain(object):
		// The canary may need it, and main does not know of it.
		p.atOnce = append(p.atOnce, object)
	case live != nil && (managed || !bare && !p.unsettled[render.Title(object)] && !mayShareConfig(object)) && unchanged(live, result):
	case managed:
		return errors.New("it has its own Canary, which this release would bypass; release it separately")
	default:
		text, err := object.MarshalJSON()
		r.Objects = append(r.Objects, v1alpha1.ReleaseObject{Resource: resource, Manifest: runtime.RawExtension{Raw: text}})
		return err
	}
	return nil
}

// actsOnMain tells the kinds that would scale the live pods, cut them off or pin them, if they came before stable.
func actsOnMain(object *unstructured.Unstructured) bool {
	return isKind(object, "autoscaling", "HorizontalPodAutoscaler") || isKind(object, "networking.k8s.io", "NetworkPolicy") || isKind(object, "policy", "PodDisruptionBudget")
}

// mayShareConfig tells a workload that must be listed even if unchanged, or the daemon would take it for another app's.
func mayShareConfig(object *unstructured.Unstructured) bool {
	watched := isKind(object, "apps", "Deployment") || isKind(object, "apps", "StatefulSet") || isKind(object, "apps", "DaemonSet") || isKind(object, "batch", "CronJob")
	return watched && slices.ContainsFunc(podconfig.Used(podconfig.PodOf(object.Object)), func(ref podconfig.Ref) bool { return ref.Kind != podconfig.ServiceAccount })
}

func unchanged(live, result *unstructured.Unstructured) bool {
	for _, object := range []*unstructured.Unstructured{live, result} {
		object.SetManagedFields(nil)
		object.SetResourceVersion("")
		object.SetGeneration(0)
		delete(object.Object, "status")
		unstructured.RemoveNestedField(object.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	}
	return equality.Semantic.DeepEqual(live, result)
}

func (p *plan) writeCanary(ctx context.Context, to client.Client) error {
	if p.canary.UID == "" {
		return to.Create(ctx, p.canary.DeepCopy())
	}
	var live v1alpha1.Canary
	if err := to.Get(ctx, client.ObjectKeyFromObject(p.canary), &live); err != nil {
		return err
	}
	wanted := live.DeepCopy()
	wanted.Spec, wanted.Labels, wanted.Annotations = p.canary.Spec, p.canary.Labels, p.canary.Annotations
	if equality.Semantic.DeepEqual(&live, wanted) {
		return nil
	}
	return to.Patch(ctx, wanted, client.MergeFrom(&live))
}

// carryOut creates the Release before its copies, so that they have an owner from the start.
func (p *plan) carryOut(ctx context.Context) error {
	if err := p.storeKey(ctx); err != nil {
		return err
	}
	for _, object := range p.atOnce {
		if _, err := p.apply(ctx, object); err != nil {
			return fmt.Errorf("%s: %w", render.Title(object), err)
		}
	}
	if p.placeholder != nil {
		if err := p.Create(ctx, p.placeholder); err != nil {
			return err
		}
	}
	if err := p.writeCanary(ctx, p.Client); err != nil {
		return err
	}
	if err := p.createOrJoin(ctx); err != nil {
		return err
	}
	for _, copied := range p.copies {
		copied.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: v1alpha1.APIVersion, Kind: "Release", Name: p.release.Name, UID: p.release.UID}})
		if _, err := p.apply(ctx, copied); err != nil {
			return fmt.Errorf("%s: %w", render.Title(copied), err)
		}
	}
	return nil
}

// createOrJoin lets a CI job that is run again follow its release, and not start it afresh.
func (p *plan) createOrJoin(ctx context.Context) error {
	spec, last := p.release.Spec, &v1alpha1.Release{}
	err := p.Get(ctx, client.ObjectKey{Namespace: p.namespace, Name: release.Name(spec.Deployment, spec.Sequence-1)}, last)
	if err == nil && !last.Status.State.Ended() && last.Spec.Name == spec.Name && equality.Semantic.DeepEqual(last.Spec.Stage, spec.Stage) &&
		release.Template(release.RenderFor(last.Spec, rollout.StablePhase)) == release.Template(release.RenderFor(spec, rollout.StablePhase)) {
		p.release = last
		return nil
	}
	return p.Create(ctx, p.release)
}
