package admission

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/status"
)

// fieldManager is empty for a request that names none.
func (r Request) fieldManager() string {
	var options metav1.UpdateOptions
	_ = json.Unmarshal(r.Options.Raw, &options)
	return options.FieldManager
}

// toPin picks the Deployments that must name copies before a ConfigMap's edit is stored. That pauses them, and kubectl's edit is
// often followed by `kubectl rollout restart`, which refuses a paused one. So an app at rest is left alone if the edit
// stays live. Where a template comes instead, that waits: see [Webhooks.followsEdit].
func (w Webhooks) toPin(ctx context.Context, request Request, config *unstructured.Unstructured) (deployments, warnings []string) {
	if !strings.HasPrefix(request.fieldManager(), "kubectl") {
		return hold.GuardedFor(config), nil
	}
	for _, name := range hold.GuardedFor(config) {
		switch w.treatmentAtRest(ctx, request.Namespace, name, config) {
		case podconfig.Judged:
			warnings = append(warnings, fmt.Sprintf("this change is tested in a canary first, and then reaches the pods of Deployment %s, so no rollout restart is needed; "+
				"to follow it, run `haldane status deployment/%[1]s -n %s --watch`", name, request.Namespace))
			deployments = append(deployments, name)
		case "":
			deployments = append(deployments, name)
		default:
		}
	}
	return deployments, warnings
}

// treatmentAtRest is empty for an app that may be about to create pods, or that cannot be read.
func (w Webhooks) treatmentAtRest(ctx context.Context, namespace, deployment string, config *unstructured.Unstructured) podconfig.Treatment {
	canaries, err := w.answeringCanaries(ctx, namespace, deployment)
	if err != nil || len(canaries) != 1 || canaries[0].Status.State != v1alpha1.StateStable {
		return ""
	}
	main, _ := status.FindDeployment(ctx, w.Client, namespace, deployment)
	if main == nil {
		return ""
	}
	if running, _, _ := unstructured.NestedInt64(main.Object, "status", "replicas"); running != replicas(main) {
		return ""
	}
	settings, _ := policy.ReadCanary(&canaries[0]) // an invalid one is not stable
	uses, object := podconfig.UsesOf(podconfig.PodOf(main.Object)), podconfig.Read(config, "")
	if uses.Treat(config.GetName(), object, settings.Judged()) == podconfig.Judged {
		others, _ := status.ReadOtherWorkloads(ctx, w.Client, namespace, deployment) // where the daemon may not look, an edit gets a canary
		object.Shared = podconfig.AnyUses(others, podconfig.Ref{Kind: podconfig.ConfigMap, Name: config.GetName()})
	}
	return uses.Treat(config.GetName(), object, settings.Judged())
}

// followsEdit reports whether `kubectl apply` brings a template after an edit that main would still read. It is a patch, which the
// API server makes again once Haldane has paused the Deployment. A replacement would fail with a conflict.
func (w Webhooks) followsEdit(ctx context.Context, request Request, stored *unstructured.Unstructured) bool {
	approval, _ := hold.ReadApproval(stored.GetUID(), stored.GetAnnotations())
	if manager := request.fieldManager(); approval.Config.Pinned || (manager != "kubectl" && manager != "kubectl-client-side-apply") {
		return false
	}
	for name, approved := range approval.Config.Approved {
		config := &unstructured.Unstructured{}
		config.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(podconfig.ConfigMap))
		if w.Client.Get(ctx, client.ObjectKey{Namespace: request.Namespace, Name: name}, config) == nil && podconfig.Read(config, "").Digest != approved {
			return true
		}
	}
	return false
}
