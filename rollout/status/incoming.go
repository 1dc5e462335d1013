package status

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
)

// IncomingPatience is how long a write may take from admission to storage. Another webhook gets ten seconds by default.
const IncomingPatience = 15 * time.Second

// Mark returns a Canary's status with a write that is about to be stored. It is no longer Ready or Stalled, so whoever
// made the write cannot take the last release's verdict for this one's.
func Mark(canary *v1alpha1.Canary, write v1alpha1.IncomingWrite) v1alpha1.CanaryStatus {
	marked := *canary.Status.DeepCopy()
	i := slices.IndexFunc(marked.Incoming, func(w v1alpha1.IncomingWrite) bool { return w.Kind == write.Kind && w.Name == write.Name })
	if i < 0 {
		marked.Incoming = append(marked.Incoming, write)
	} else if write.Replaces == "" || !Overtaken(write, marked.Incoming[i].Replaces) {
		marked.Incoming[i] = write
	}
	marked = awaitIncoming(marked)
	why := rollout.Cause{Reason: rollout.Reason(marked.Reason), Message: marked.Message}
	marked.Conditions = Conditions(marked.Conditions, v1alpha1.ConditionReconciling, why, marked.ObservedGeneration, write.Admitted.Time)
	return marked
}

// Overtaken reports whether an object of this resource version comes after the write. A write is stored only on top of
// the version that admission saw, so it is then either in the object, or must pass admission again.
func Overtaken(write v1alpha1.IncomingWrite, version string) bool {
	if write.Replaces == "" {
		return version != ""
	}
	order, err := resourceversion.CompareResourceVersion(version, write.Replaces)
	return err == nil && order > 0
}

func awaitIncoming(s v1alpha1.CanaryStatus) v1alpha1.CanaryStatus {
	if len(s.Incoming) > 0 && s.State != v1alpha1.StateProgressing {
		s.State, s.Reason, s.Phase = v1alpha1.StateProgressing, string(rollout.ReasonChangeIncoming), ""
		s.Message = fmt.Sprintf("a change to %s %s is being applied", s.Incoming[0].Kind, s.Incoming[0].Name)
	}
	return s
}
