package convert

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haldane-dev/haldane/config/document"
	"github.com/haldane-dev/haldane/config/v1alpha1"
)

// newCanary starts the Canary for a Deployment, unless another object has become that already.
func (o *object) newCanary(deployment string) bool {
	key := [3]string{"managed", o.namespace, deployment}
	if o.taken[key] {
		o.lose(o.root, "the Deployment %.253s already has a Canary from an earlier object. Convert this object separately", deployment)
		return false
	}
	o.taken[key] = true
	o.canary = &v1alpha1.Canary{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.APIVersion, Kind: "Canary"},
		ObjectMeta: o.meta("Canary", o.name), Spec: v1alpha1.CanarySpec{Deployment: deployment},
	}
	return true
}

// readName reads a reference to an object.
func readName(at *document.Value) string {
	name := at.Text()
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		at.Fail("must be the name of an object; if this is a template, render it first")
	}
	return name
}

func (o *object) setProgressDeadline(seconds *document.Value) {
	if seconds.Exists() {
		o.canary.Spec.ProgressDeadline = duration(time.Duration(seconds.Int(1, 1e8)) * time.Second)
	}
}

func (o *object) setService(at *document.Value) {
	if at.Exists() && readName(at) != o.canary.Spec.Deployment {
		o.canary.Spec.Service = at.Text()
	}
}

// requireApproval has a person start each rollout.
func (o *object) requireApproval(at *document.Value, why string) {
	o.canary.Spec.RequireApproval = true
	o.note(Changed, at, "%s, so the Canary has requireApproval: each rollout waits for `haldane advance` before it starts", why)
}
