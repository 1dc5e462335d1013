package status

import (
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
)

// overdueAfter is how late the daemon must be before that alone says that it may be down.
const overdueAfter = time.Minute

// WhileStale says what it means for the app that no daemon works on it.
func (a App) WhileStale() string {
	if a.Observed() {
		return "Kubernetes still rolls out new versions, but none is judged until a daemon runs again"
	}
	return "nothing is judged, promoted or rolled back until a daemon runs it again, and a canary keeps its traffic"
}

// Stale is nil while a daemon works on the app, as far as can be told. Without the Leases, it goes by the Rollout's own times.
func (a App) Stale() *Stale {
	if a.Canary == nil {
		return nil
	}
	if stale, known := a.Daemons.StaleFor(a.Canary); known || a.Rollout == nil {
		return stale
	}
	return overdue(a.Rollout, a.Daemons.At)
}

// overdue finds a write that a running daemon would have made by now.
func overdue(r *v1alpha1.Rollout, now time.Time) *Stale {
	for _, phase := range r.Status.Phases {
		result, _ := ResultOf(phase)
		if phase.Name != r.Status.Phase || rollout.Stage(r.Status.Stage) != rollout.Verifying || result.Steps == 0 || phase.EvidenceFrom.IsZero() {
			continue
		}
		at := phase.Evidence.At.Time
		if step := at.Sub(phase.EvidenceFrom.Time) / time.Duration(result.Steps); now.Sub(at) > 3*step+overdueAfter {
			return &Stale{at, "the Haldane daemon may be down, because the analysis is no longer being updated"}
		}
	}
	if wait := r.Status.Wait; wait != nil && !wait.Deadline.IsZero() && now.Sub(wait.Deadline.Time) > overdueAfter {
		return &Stale{wait.Deadline.Time, "the Haldane daemon may be down, because a deadline has passed and nothing has happened"}
	}
	return nil
}

// Unverified says why it is not known whether the daemon is running. It is empty where that is known, or the app is at rest.
func (a App) Unverified() string {
	state := a.Overview().State
	switch d := a.Daemons; {
	case d.Err == nil || (state != v1alpha1.StateProgressing && state != StatePending) || a.Stale() != nil:
		return ""
	case apierrors.IsForbidden(d.Err):
		return "not checked, because you may not read its Lease in namespace " + d.Namespace
	default:
		return "not checked, because its Lease could not be read: " + d.Err.Error()
	}
}

// Inspect is the command that shows the daemon's pods.
func (d Daemons) Inspect() string {
	return "kubectl get pods -n " + d.Namespace + " -l app.kubernetes.io/name=" + DaemonName
}

// daemonIsDown goes only by the Leases. A mere suspicion must not keep a person from aborting.
func (a App) daemonIsDown() bool {
	stale, _ := a.Daemons.StaleFor(a.Canary)
	return stale != nil
}
