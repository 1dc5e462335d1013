package policy

import (
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/haldane-dev/haldane/config/v1alpha1"
)

// maxKeep bounds how long a rejected version may go on running.
const maxKeep = 24 * time.Hour

func (r *canaryReader) keepFailedPod(path *field.Path, spec v1alpha1.CanarySpec) time.Duration {
	if spec.KeepFailedPod == "" {
		return 0
	}
	keep := r.duration(path, spec.KeepFailedPod, 0)
	switch {
	case keep > maxKeep:
		r.invalid(path, spec.KeepFailedPod, "must be at most 1d; the pod's log is saved for longer anyway")
	case keep > 0 && (spec.Pipeline != nil || spec.ManifestsOnly):
		r.forbidden(path, "with pipeline or manifestsOnly, Haldane runs no canary pods; remove this field")
	}
	return keep
}
