package admission

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-dev/haldane/rollout/workload"
)

// keepPipelineRecord undoes a change to the daemon's record of a pipeline's split. The record names routes that the daemon
// will write, and the right to edit a Deployment is no right to those. It does not refuse, since `kubectl rollout undo` brings old ones back.
func keepPipelineRecord(_ context.Context, request Request) Response {
	stored, update, asked, err := deployments(request)
	if err != nil {
		return malformed(err)
	}
	path := []string{"metadata", "annotations", workload.PipelineAnnotation}
	if record, found := stored.GetAnnotations()[workload.PipelineAnnotation]; !found {
		unstructured.RemoveNestedField(update.Object, path...)
	} else if err := unstructured.SetNestedField(update.Object, record, path...); err != nil {
		return malformed(err)
	}
	return Patched(asked, update.Object)
}
