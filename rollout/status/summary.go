package status

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/hold"
)

// Stepped is an app just after a step of its rollout, from which the daemon writes its Canary's status.
type Stepped struct {
	Deployment types.NamespacedName
	Bypassed   bool
	Seen       rollout.Observed
	Decision   rollout.Decision
	// Unfinished says that the step only began or ended an attempt, or took a command, and that another follows at once.
	Unfinished bool
	// Rollout names the latest, if there is one.
	Rollout string
}

// Summary is a Canary's status with only its state and its cause.
func Summary(state v1alpha1.CanaryState, cause rollout.Cause) v1alpha1.CanaryStatus {
	return v1alpha1.CanaryStatus{State: state, Reason: string(cause.Reason), Message: cause.Message}
}

// Summarise says where the Deployment stands.
func Summarise(s Stepped) v1alpha1.CanaryStatus {
	summary, attempt := Summary(s.state()), s.Decision.State
	for _, bridge := range s.Seen.Service.Bridges {
		summary.Bridges = append(summary.Bridges, bridge.Message)
	}
	if s.Seen.Management == rollout.Unmanaged || s.Rollout == "" {
		return summary
	}
	summary.Revision, summary.Approved, summary.Rollout = s.Seen.Template.Name, s.Seen.Main.Approved.Name, s.Rollout
	if attempt.Stage.Active() || summary.State == v1alpha1.StateRolledBack {
		summary.Phase = attempt.Phases[attempt.Phase].Name
	}
	return summary
}

func (s Stepped) state() (v1alpha1.CanaryState, rollout.Cause) {
	attempt, seen := s.Decision.State, s.Seen
	held, busy := seen.Template.Name != seen.Main.Approved.Name, s.Unfinished || len(s.Decision.Actions) > 0
	switch {
	case s.Bypassed:
		return v1alpha1.StateBypassed, rollout.Because(rollout.ReasonBypassed,
			"new versions roll out with no canary; to end that, run: kubectl -n %s label deployment %s %s-", s.Deployment.Namespace, s.Deployment.Name, hold.Label)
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
		if slices.ContainsFunc(seen.Main.Pods, func(p rollout.Pod) bool { return p.Stale }) {
			cause.Message += "; pods of main that may have read its config are still being replaced"
		}
		return v1alpha1.StateRolledBack, cause
	case !held && busy && attempt.Trigger == rollout.FirstDeployment:
		return v1alpha1.StateProgressing, rollout.Because(rollout.ReasonFinishing, "revision %s is being recorded as stable", seen.Template.Name)
	case held || busy || seen.Canary.Running+seen.Control.Running > 0 || attempt.Traffic.Router != "":
		return v1alpha1.StateProgressing, rollout.Because(rollout.ReasonFinishing, "what is left of the last rollout is being removed")
	case seen.Obstacle.Reason != "":
		return v1alpha1.StateBlocked, seen.Obstacle
	case seen.Main.OnCopies:
		return v1alpha1.StateProgressing, rollout.Because(rollout.ReasonFinishing, "main's pods are being replaced with ones that read the app's own config")
	case len(seen.Service.Bridges) > 0:
		return v1alpha1.StateStable, seen.Service.Bridges[0]
	}
	return v1alpha1.StateStable, rollout.Because(rollout.ReasonApproved, "revision %s is approved", seen.Template.Name)
}
