package release

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/release"
	"github.com/haldane-dev/haldane/rollout/workload"
)

func isSecret(object *unstructured.Unstructured) bool { return isKind(object, "", podconfig.Secret) }

// chooseKey keys the digests of a release that has a Secret. One that already runs with plain digests keeps
// them: they are in its pod template, so to change them would start a rollout.
func (p *plan) chooseKey(ctx context.Context, earlier []v1alpha1.Release) error {
	plain := digest(p.phases)
	runs := p.live != nil && workload.TemplateOf(p.live.Object).Annotation(release.DigestKey) == plain ||
		slices.ContainsFunc(earlier, func(r v1alpha1.Release) bool {
			return release.StampOf(&r) == plain && (!r.Status.State.Ended() || r.Status.State == v1alpha1.ReleasePromoted)
		})
	if !runs && slices.ContainsFunc(p.phases, func(phase renderedPhase) bool { return slices.ContainsFunc(phase.objects, isSecret) }) {
		fresh := newKeySecret(p.namespace)
		secret, err := p.find(ctx, fresh)
		if err != nil {
			return fmt.Errorf("a release with a Secret needs the key in %s to compute the Secret's digest: %w", release.KeyRef(), err)
		}
		if secret == nil {
			secret, p.newKey = fresh, fresh
		}
		p.key = release.KeyIn(secret.Object)
	}
	p.digest = p.key.Seal(plain)
	return nil
}

// storeKey creates the key that the plan was made with. If another app's release has made one meanwhile, it plans again with that.
func (p *plan) storeKey(ctx context.Context) error {
	if p.newKey == nil {
		return nil
	}
	switch err := p.Create(ctx, p.newKey); {
	case err == nil:
		return nil
	case !apierrors.IsAlreadyExists(err):
		return fmt.Errorf("%s: %w", release.KeyRef(), err)
	}
	if p.asked.Stage != nil {
		p.asked.Name = p.release.Spec.Name // the stage's other targets have it
	}
	again, err := newPlan(ctx, p.draft, p.asked)
	if err == nil {
		*p = *again
	}
	return err
}

func newKeySecret(namespace string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": podconfig.Secret, "metadata": map[string]any{"namespace": namespace, "name": release.KeyRef().Name},
		"type": "Opaque", "immutable": true, "data": map[string]any{"key": base64.StdEncoding.EncodeToString([]byte(rand.Text()))},
	}}
}

// withoutSecretValues keeps of each Secret its name and its keys. A pipeline's digests are read in every stage,
// and no key is known to all who promote it and yet to nobody who is kept from another stage's Secrets.
func withoutSecretValues(phases []renderedPhase) (stripped []renderedPhase) {
	for _, phase := range phases {
		phase.objects = slices.Clone(phase.objects)
		for i, object := range phase.objects {
			if !isSecret(object) {
				continue
			}
			data, _ := object.Object["data"].(map[string]any)
			text, _ := object.Object["stringData"].(map[string]any)
			keys := slices.Concat(slices.Sorted(maps.Keys(data)), slices.Sorted(maps.Keys(text)))
			phase.objects[i] = &unstructured.Unstructured{Object: map[string]any{"secret": object.GetNamespace() + "/" + object.GetName(), "keys": keys}}
		}
		stripped = append(stripped, phase)
	}
	return stripped
}

// nameAndPlace completes a spec. A pipeline's release that an earlier version began goes on under the digests that it has.
func (p *plan) nameAndPlace(spec *v1alpha1.ReleaseSpec, earlier []v1alpha1.Release) {
	if spec.Stage != nil && slices.ContainsFunc(earlier, func(r v1alpha1.Release) bool {
		return r.Spec.Stage != nil && maps.Equal(r.Spec.Stage.Digests, p.plainDigests)
	}) {
		spec.Stage.Digests = p.plainDigests
	}
	switch {
	case spec.Name != "":
	case spec.Stage == nil:
		spec.Name = p.digest[:12]
	case p.key == "":
		spec.Name = podconfig.Digest(spec.Stage.Digests)[:12]
	default:
		spec.Name = podconfig.Digest(spec.Stage.Digests, p.digest)[:12]
	}
}
