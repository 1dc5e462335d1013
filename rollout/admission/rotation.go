package admission

import (
	"context"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/status"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// endRotation is for config that was set aside a moment ago, and is created again: that was no prune. It deletes the copy,
// which has the controller resume main, and waits for that, since `kubectl rollout restart` often follows and refuses a paused Deployment.
func (w Webhooks) endRotation(ctx context.Context, request Request, managed []unstructured.Unstructured) {
	ref := podconfig.Ref{Kind: request.Kind.Kind, Name: request.Name}
	var rotating []string
	for _, d := range managed {
		approval, _ := hold.ReadApproval(d.GetUID(), d.GetAnnotations())
		if _, deleted := approval.Config.Deleted[ref.String()]; deleted && workload.TemplateOf(d.Object).Hash() == approval.Hash {
			rotating = append(rotating, d.GetName())
		}
	}
	if request.Operation != admissionv1.Create || request.dryRun() || len(rotating) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, briefPatience)
	defer cancel()
	// The daemon may list Secrets, and not get them.
	copies := &unstructured.UnstructuredList{}
	copies.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(ref.Kind + "List"))
	_ = w.Client.List(ctx, copies, client.InNamespace(request.Namespace), client.MatchingLabels{podconfig.KeptLabel: podconfig.Aside})
	i := slices.IndexFunc(copies.Items, func(c unstructured.Unstructured) bool {
		keptFor := strings.Split(c.GetAnnotations()[workload.DeploymentAnnotation], ",")
		return c.GetName() == podconfig.AsideName(ref.Name) && !slices.ContainsFunc(keptFor, func(name string) bool { return !slices.Contains(rotating, name) })
	})
	if i < 0 || w.Client.Delete(ctx, &copies.Items[i]) != nil {
		return
	}
	for _, name := range rotating {
		_ = wait.PollUntilContextCancel(ctx, editPoll, false, func(ctx context.Context) (bool, error) {
			main, err := status.FindDeployment(ctx, w.Client, request.Namespace, name)
			if main == nil {
				return true, err
			}
			paused, _, _ := unstructured.NestedBool(main.Object, "spec", "paused")
			return !paused || main.GetAnnotations()[hold.PausedBy] != "", nil
		})
	}
}
