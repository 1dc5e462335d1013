package admission

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/status"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// guardRetired is asked when a ReplicaSet with hold.RetiredLabel is scaled up from zero.
func (w Webhooks) guardRetired(ctx context.Context, request Request, replicaSet unstructured.Unstructured) Response {
	owner := metav1.GetControllerOf(&replicaSet)
	if owner == nil {
		return Allowed()
	}
	main, err := status.FindDeployment(ctx, w.Client, request.Namespace, owner.Name)
	if err != nil {
		return failed(err)
	}
	template := workload.TemplateOf(replicaSet.Object)
	if main == nil || hold.MayStart(main, template) {
		return Allowed()
	}
	return Denied(fmt.Sprintf("ReplicaSet %s has revision %s, which is not the approved revision of Deployment %s; "+
		"to go back to it, run: haldane undo deployment/%[3]s --to %[2]s", request.Name, template.Name(), owner.Name))
}
