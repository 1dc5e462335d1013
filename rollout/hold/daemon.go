package hold

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/haldane-dev/haldane/rollout/workload"
)

// TemplateChanged is why a write of the daemon's is refused where [KeepTemplate] was overruled.
const TemplateChanged = "another admission webhook changed the pod template in a write that leaves the Deployment running"

// Overruled is what the Deployment then says.
const Overruled = "another admission webhook changes the pod template when Haldane resumes the Deployment, so the Deployment stays paused, " +
	"and Haldane itself updates main to the approved revision; apply the Deployment again, or configure that webhook to skip Haldane's requests"

// Overruled returns the change as it gets through: paused, so that whatever the other webhook makes of the template is held.
func (c Change) Overruled() Change {
	c.Paused, c.Annotations = new(true), labels.Merge(c.Annotations, labels.Set{Message: Overruled})
	return c
}

// KeepTemplate undoes what other webhooks have done to the pod template in a write by the daemon that was not meant
// to change it. Main then runs just what was judged. As without Haldane, they have their say in the user's own writes.
func KeepTemplate(stored, update *unstructured.Unstructured) {
	if workload.TemplateOf(stored.Object) == workload.TemplateOf(update.Object) || meansTemplate(stored, update) {
		return
	}
	template, _, _ := unstructured.NestedFieldNoCopy(stored.Object, "spec", "template")
	_ = unstructured.SetNestedField(update.Object, template, "spec", "template") // a Deployment's spec is a map
}

func meansTemplate(stored, update *unstructured.Unstructured) bool {
	before, after := stored.GetAnnotations(), update.GetAnnotations()
	if stored.GetLabels()[Label] == Group {
		from, _, _ := unstructured.NestedInt64(stored.Object, "spec", "replicas")
		to, _, _ := unstructured.NestedInt64(update.Object, "spec", "replicas")
		return from == to || before[workload.RolloutUIDAnnotation] != after[workload.RolloutUIDAnnotation] ||
			before[workload.RenderAnnotation] != after[workload.RenderAnnotation]
	}
	was, _ := ReadApproval(stored.GetUID(), before)
	is, _ := ReadApproval(stored.GetUID(), after)
	// Only the daemon's own approval counts, so a restored one has no count before it is taken over.
	if was.Hash == "" {
		return false
	}
	// During an upgrade the leader may still be one that does not count.
	return is.Rewrites > was.Rewrites || is.LastRewrite != was.LastRewrite || workload.TemplateOf(update.Object).Hash() == is.Hash
}
