package workload

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-dev/haldane/rollout"
)

// The names of a group's annotations, which follow the prefix.
const (
	PercentSuffix = "/canary-percent"
	ActiveSuffix  = "/canary-active"
)

// PipelineGroupName is never shortened, since it is the pipeline that has to spell it.
func PipelineGroupName(deployment string, role rollout.Role) string {
	return deployment + "-" + string(role)
}

// PipelineGroup are a group's part in a request.
type PipelineGroup struct {
	UID types.UID
	// Annotations holds the two, under any prefix.
	Annotations map[string]string
	// Template is the hash of its pod template.
	Template string
}

// ReadPipelineGroup returns nil for no Deployment, and for one that has neither annotation.
func ReadPipelineGroup(deployment *unstructured.Unstructured) *PipelineGroup {
	if deployment == nil {
		return nil
	}
	return PipelineGroupOf(deployment, func() Template { return TemplateOf(deployment.Object) })
}

// PipelineGroupOf is Read for a Deployment that is already decoded. Only a group's template is asked for.
func PipelineGroupOf(deployment metav1.Object, template func() Template) *PipelineGroup {
	annotations := maps.Clone(deployment.GetAnnotations())
	maps.DeleteFunc(annotations, func(key, _ string) bool {
		return !strings.HasSuffix(key, PercentSuffix) && !strings.HasSuffix(key, ActiveSuffix)
	})
	if len(annotations) == 0 || deployment.GetDeletionTimestamp() != nil {
		return nil
	}
	return &PipelineGroup{UID: deployment.GetUID(), Annotations: annotations, Template: template().Hash()}
}

// PipelineAnnotation holds what the daemon must remember of a pipeline's groups. It is on main, which outlasts both them and the Canary.
const PipelineAnnotation = "haldane.dev/pipeline"

// PipelineRequest is a hash of all that the pipeline has a say in. A Canary's status names the one that it is about.
func PipelineRequest(prefix string, canary, control *PipelineGroup) string {
	sum := sha256.New()
	for _, group := range []*PipelineGroup{canary, control} {
		if group == nil {
			group = &PipelineGroup{}
		}
		_, _ = fmt.Fprintf(sum, "%q%q%q", group.UID, group.Annotations[prefix+PercentSuffix], group.Template)
	}
	return hex.EncodeToString(sum.Sum(nil)[:8])
}
