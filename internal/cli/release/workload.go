package release

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/release"
)

const strict = client.FieldValidation("Strict")

// probe returns config as the API server would store it.
func (p *plan) probe(ctx context.Context, config *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	probe := config.DeepCopy()
	probe.SetName("")
	probe.SetGenerateName("haldane-probe-")
	return probe, p.Create(ctx, probe, client.DryRunAll, strict)
}

// addConfig plans a copy of the data.
func (p *plan) addConfig(ctx context.Context, r *v1alpha1.Render, object *unstructured.Unstructured, contents map[podconfig.Ref]map[string]any) error {
	probe, err := p.probe(ctx, object)
	if err != nil {
		return err
	}
	ref, content := podconfig.Ref{Kind: object.GetKind(), Name: object.GetName()}, podconfig.Content(probe.Object)
	live, err := p.find(ctx, object)
	switch {
	case err != nil:
		return err
	case content["type"] == "kubernetes.io/service-account-token":
		return errors.New("the cluster fills in this type of Secret, so it cannot be copied; apply it yourself")
	case live != nil && (live.Object["type"] != content["type"] ||
		live.Object["immutable"] == true && (object.Object["immutable"] != true || !equality.Semantic.DeepEqual(podconfig.Content(live.Object), content))):
		return errors.New("the live one is immutable, or of another type; give this one a new name")
	case live != nil && object.Object["immutable"] == true && !equality.Semantic.DeepEqual(podconfig.Content(live.Object), content):
		return errors.New("it would become immutable with its new data, which no rollback could undo; give it a new name")
	}
	contents[ref] = content
	name := release.CopyName(ref.Name, p.key.Seal(podconfig.Digest(p.canary.Spec.Deployment, p.digest, content)))
	r.Config = append(r.Config, v1alpha1.ConfigCopy{
		Kind: ref.Kind, Name: ref.Name, Copy: name, Labels: probe.GetLabels(), Annotations: probe.GetAnnotations(), Immutable: object.Object["immutable"] == true,
	})
	if slices.ContainsFunc(p.copies, func(c *unstructured.Unstructured) bool { return c.GetKind() == ref.Kind && c.GetName() == name }) {
		return nil
	}
	// The copy has none of the original's labels, by which tools would find and act on it.
	copied := &unstructured.Unstructured{Object: podconfig.Content(probe.Object)}
	copied.Object["immutable"] = true
	copied.SetGroupVersionKind(object.GroupVersionKind())
	copied.SetNamespace(p.namespace)
	copied.SetName(name)
	copied.SetLabels(map[string]string{hold.Label: hold.Group})
	p.copies = append(p.copies, copied)
	_, err = p.apply(ctx, copied, client.DryRunAll)
	return err
}

func annotate(deployment *unstructured.Unstructured, key, value string) error {
	path := []string{"spec", "template", "metadata", "annotations"}
	if annotations, _, _ := unstructured.NestedFieldNoCopy(deployment.Object, path...); annotations == nil {
		// Charts often write `annotations:` with nothing under it.
		unstructured.RemoveNestedField(deployment.Object, path...)
	}
	if value == "" {
		unstructured.RemoveNestedField(deployment.Object, append(path, key)...)
		return nil
	}
	return unstructured.SetNestedField(deployment.Object, value, append(path, key)...)
}

// deploymentOf annotates the template, and has the API server give it its defaults, so that its revision is known ahead.
func (p *plan) deploymentOf(ctx context.Context, main *unstructured.Unstructured, configDigest string, stable bool) (*runtime.RawExtension, error) {
	whole := ""
	if stable {
		whole = p.key.Stamp(p.digest)
	}
	if err := errors.Join(annotate(main, release.ConfigKey, configDigest), annotate(main, release.DigestKey, whole)); err != nil {
		return nil, errors.New("spec.template: must be a pod template")
	}
	result, err := p.tryDeployment(ctx, main)
	if err != nil {
		return nil, err
	}
	spec, _ := result.Object["spec"].(map[string]any)
	delete(spec, "paused")
	if replicas, _, _ := unstructured.NestedFieldNoCopy(main.Object, "spec", "replicas"); replicas == nil && !p.first() {
		delete(spec, "replicas")
	}
	if p.live == nil && stable {
		// It gives the first release a Deployment to belong to, and starts no pod before the predeploy jobs have run.
		p.placeholder = main.DeepCopy()
		if err := errors.Join(annotate(p.placeholder, release.DigestKey, release.Placeholder), annotate(p.placeholder, release.ConfigKey, ""),
			unstructured.SetNestedField(p.placeholder.Object, int64(0), "spec", "replicas")); err != nil {
			return nil, err
		}
	}
	main.Object["spec"] = spec
	text, err := main.MarshalJSON()
	return &runtime.RawExtension{Raw: text}, err
}

func (p *plan) tryDeployment(ctx context.Context, main *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	result := main.DeepCopy()
	if p.live == nil {
		return result, p.Create(ctx, result, client.DryRunAll, strict)
	}
	result.Object["metadata"] = runtime.DeepCopyJSONValue(p.live.Object["metadata"])
	result.SetResourceVersion("")
	return result, p.Update(ctx, result, client.DryRunAll, strict)
}
