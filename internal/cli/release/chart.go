package release

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/release/render"
)

// skipsHook tells whether Helm would leave a hook alone in this release. It refuses one that runs a pod,
// since applying that as a manifest would run it at the wrong time, and would not wait for it.
func (p *plan) skipsHook(ctx context.Context, object *unstructured.Unstructured) (bool, error) {
	hook := render.HookOf(object)
	switch runs := isKind(object, "", "Pod") || podconfig.PodOf(object.Object) != nil; {
	case hook == render.Hook{}:
		return false, nil
	case runs && (p.first() && hook.Install || !p.first() && hook.Upgrade):
		return false, fmt.Errorf("it is a Helm hook that runs a pod (%s: %.100s), and a release runs only the Canary's jobs. "+
			"Put its pod in the Canary's spec.jobs, list that job in a phase's predeploy or postdeploy, and remove the hook from the chart, or run helm template with --no-hooks",
			render.HookKey, object.GetAnnotations()[render.HookKey])
	case runs:
		return true, nil
	case hook.Upgrade:
		return false, nil
	}
	// Helm creates it once. It often holds a password that each rendering draws afresh.
	live, err := p.find(ctx, object)
	return live != nil, err
}

// unknownKind says why the cluster has no resource for an object.
func (p *plan) unknownKind(object *unstructured.Unstructured) error {
	i := slices.IndexFunc(p.stable(), func(other *unstructured.Unstructured) bool {
		group, _, _ := unstructured.NestedString(other.Object, "spec", "group")
		kind, _, _ := unstructured.NestedString(other.Object, "spec", "names", "kind")
		return isKind(other, "apiextensions.k8s.io", "CustomResourceDefinition") && isKind(object, group, kind)
	})
	if i >= 0 {
		return fmt.Errorf("its %s is among the manifests, but not yet in the cluster, so this object cannot be checked. Apply that CRD first", render.Title(p.stable()[i]))
	}
	return fmt.Errorf("the cluster has no such kind in %.100s; fix the kind, or install its CRD first", object.GetAPIVersion())
}

// missingNamespace rewords the API server's refusal of an object whose namespace does not exist.
func missingNamespace(err error) error {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsNotFound(err) || status.ErrStatus.Details == nil || status.ErrStatus.Details.Kind != "namespaces" {
		return err
	}
	name := status.ErrStatus.Details.Name
	return fmt.Errorf("the namespace %s does not exist, and a release is checked before anything is written. Create it with `kubectl create namespace %[1]s`", name)
}
