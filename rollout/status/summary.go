package status

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/record"
)

// Stepped is an app just after a step of its rollout, from which the daemon writes its Canary's status.
type Stepped struct {
	Deployment types.NamespacedName
	Bypassed   bool
	Seen       rollout.Observed
	Decision   rollout.Decision
	// Unfinished says that the step only began or ended an attempt, or took a command, and that another follows at once.
	Unfinished bool
	// Rollout names the latest, if there is one, and Changes sums up what that changes.
	Rollout, Changes string
	// Rejected is the latest Release, if that was rolled back before it had a Rollout.
	Rejected *v1alpha1.Release
	// Earlier is the Rollout before the latest, or nil.
	Earlier *v1alpha1.Rollout
}

// Summary is a Canary's status with only its state and its cause.
func Summary(state v1alpha1.CanaryState, cause rollout.Cause) v1alpha1.CanaryStatus {
	return v1alpha1.CanaryStatus{State: state, Reason: string(cause.Reason), Message: cause.Message}
}

// Summarise says where the Deployment stands.
func Summarise(s Stepped) v1alpha1.CanaryStatus {
	summary, attempt := Summary(s.state()), s.Decision.State
	summary.Message = s.Seen.Names.Complete(summary.Message)
	for _, bridge := range s.Seen.Service.Bridges {
		summary.Bridges = append(summary.Bridges, bridge.Message)
	}
	if s.Seen.Management == rollout.Unmanaged || s.Rollout == "" {
		return summary
	}
	summary.Revision, summary.Approved, summary.Rollout = s.Seen.Template.Name, s.Seen.Main.Approved.Name, s.Rollout
	if attempt.Stage.Active() || summary.State == v1alpha1.StateRolledBack {
		summary.Phase, summary.Changes = attempt.Phases[attempt.Phase].Name, s.Changes
	}
	if attempt.Stage.Active() && s.Seen.Template.Name != summary.Approved && attempt.OverriddenBy == "" && s.Seen.Closure.Why != "" {
		summary.ScheduleClosed = s.Seen.Closure.String()
	}
	if summary.State == v1alpha1.StateStable {
		summary.Warning = s.warning()
	}
	summary.UndoTo = rollout.UndoTarget(attempt, s.Seen)
	return summary
}

// warning says what the state Stable hides. A revision that its owner has taken back needs no warning.
func (s Stepped) warning() *v1alpha1.Cause {
	attempt, observed := s.Decision.State, record.LoadObservation(s.Earlier)
	switch replicas := s.Seen.Size.Replicas; {
	case replicas > 0 && s.Seen.Main.Available == 0:
		return &v1alpha1.Cause{Reason: string(rollout.ReasonMainNotReady), Message: "the Deployment has no available pod"}
	case s.Rejected != nil:
		message := fmt.Sprintf("the last release, %s, was rolled back before it started: %s", s.Rejected.Spec.Name, s.Rejected.Status.Message)
		return &v1alpha1.Cause{Reason: string(rollout.ReasonRolledBack), Message: message}
	case attempt.Stage == rollout.RolledBack && (attempt.Release != "" || attempt.Restoring):
		message := fmt.Sprintf("the last release, revision %s, was rolled back: %s", attempt.Revision.Name, attempt.Result.Message)
		return &v1alpha1.Cause{Reason: string(rollout.ReasonRolledBack), Message: message}
	case observed.Outcome == v1alpha1.WouldRollBack && observed.Revision.Name == rollout.TemplateName(s.Seen.Main.Approved.Name):
		message := fmt.Sprintf("revision %s was approved when the Canary began to enforce, but Haldane would have rolled it back: %s", observed.Revision.Name, observed.Result.Message)
		return &v1alpha1.Cause{Reason: string(rollout.ReasonWouldRollBack), Message: message}
	}
	return nil
}

// RejectedSince returns the latest of an app's Releases, if that came after its latest Rollout and was rolled back with none of its own.
func RejectedSince(latest *v1alpha1.Rollout, releases ...*v1alpha1.Release) *v1alpha1.Release {
	if len(releases) == 0 {
		return nil
	}
	last := slices.MaxFunc(releases, func(a, b *v1alpha1.Release) int { return cmp.Compare(a.Spec.Sequence, b.Spec.Sequence) })
	if last.Status.State != v1alpha1.ReleaseRolledBack || last.Status.Rollout != "" || last.CreationTimestamp.Before(&latest.CreationTimestamp) {
		return nil
	}
	return last
}

func (s Stepped) state() (v1alpha1.CanaryState, rollout.Cause) {
	attempt, seen := s.Decision.State, s.Seen
	held, busy := seen.Template.Name != seen.Main.Approved.Name, s.Unfinished || len(s.Decision.Actions) > 0
	switch {
	case s.Bypassed:
		return v1alpha1.StateBypassed, rollout.Because(rollout.ReasonBypassed,
			"Haldane is bypassed, so new versions roll out with no canary; to turn canaries on again, run `kubectl -n %s label deployment %s %s-`", s.Deployment.Namespace, s.Deployment.Name, hold.Label)
	case seen.Management == rollout.Unmanaged:
		return v1alpha1.StateBlocked, seen.Obstacle
	case attempt.Stage.Stalled():
		return v1alpha1.StateStalled, attempt.Cause()
	case attempt.Stage.Active():
		return v1alpha1.StateProgressing, attempt.Cause()
	case held && attempt.Stage == rollout.RolledBack && !s.Unfinished:
		cause := attempt.Result
		if seen.Obstacle.Reason != "" && seen.Obstacle.Reason != cause.Reason {
			cause.Message += "; also, " + seen.Obstacle.Message
		}
		if seen.Main.Trouble != "" {
			cause.Message += "; also, " + seen.Main.Trouble
		}
		if seen.Routes.MissesMain != "" && attempt.Traffic.Split.Pinned {
			cause.Message += "; also, " + seen.Routes.MissesMain + ", so Haldane keeps that route on main's pods until you revert the subset or apply a fixed version"
		}
		if slices.ContainsFunc(seen.Main.Pods, func(p rollout.Pod) bool { return p.Stale }) {
			cause.Message += "; pods that may have read the rejected config are still being replaced"
		}
		return v1alpha1.StateRolledBack, cause
	case !held && busy && attempt.Trigger == rollout.FirstDeployment:
		return v1alpha1.StateProgressing, rollout.Because(rollout.ReasonFinishing, "revision %s is being recorded as stable", seen.Template.Name)
	case held || busy || seen.Canary.Running+seen.Control.Running > 0 || attempt.Traffic.Router != "":
		return v1alpha1.StateProgressing, rollout.Because(rollout.ReasonFinishing, "cleaning up after the last rollout")
	case seen.Obstacle.Reason != "":
		return v1alpha1.StateBlocked, seen.Obstacle
	case seen.Main.OnCopies:
		return v1alpha1.StateProgressing, rollout.Because(rollout.ReasonFinishing, "replacing the Deployment's pods, so that they read the app's own config and not Haldane's copy")
	case len(seen.Service.Bridges) > 0:
		return v1alpha1.StateStable, seen.Service.Bridges[0]
	}
	return v1alpha1.StateStable, rollout.Because(rollout.ReasonApproved, "revision %s is approved", seen.Template.Name)
}
