package status

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
)

// Complete gives a Canary's next status its conditions. It also returns when time alone would change them, or zero.
//
// Helm 4 and Flux read them by kstatus's rules: they wait on Reconciling, and fail at once on Stalled.
func Complete(canary *v1alpha1.Canary, next v1alpha1.CanaryStatus, now time.Time) (_ v1alpha1.CanaryStatus, wake time.Time) {
	next.ObservedGeneration, next.FilledIn = canary.Generation, canary.Status.FilledIn
	next = awaitIncoming(sayNothingToJudge(next))
	before, holds := canary.Status.Conditions, v1alpha1.ConditionStalled
	switch next.State {
	case v1alpha1.StateStable, v1alpha1.StateObserving:
		holds = v1alpha1.ConditionReady
	case v1alpha1.StateProgressing:
		holds = v1alpha1.ConditionReconciling
	case v1alpha1.StateBypassed:
		// The Deployment's own status tells how a release goes. Any condition but Ready would fail it, or hold it up.
		next.Conditions = nil
		return next, time.Time{}
	case v1alpha1.StateBlocked:
		// A chart's objects arrive one by one, and its Canary may come before its route.
		if canary.Status.State != next.State || canary.Status.ObservedGeneration != canary.Generation {
			before = slices.DeleteFunc(slices.Clone(before), func(c metav1.Condition) bool { return c.Type == v1alpha1.ConditionReconciling })
			holds, wake = v1alpha1.ConditionReconciling, now.Add(BlockedGrace)
		} else if c := meta.FindStatusCondition(before, v1alpha1.ConditionReconciling); c != nil && now.Sub(c.LastTransitionTime.Time) < BlockedGrace {
			holds, wake = v1alpha1.ConditionReconciling, c.LastTransitionTime.Add(BlockedGrace)
		}
	default:
	}
	next.Conditions = Conditions(before, holds, rollout.Cause{Reason: rollout.Reason(next.Reason), Message: next.Message}, canary.Generation, now)
	return next, wake
}

// sayNothingToJudge explains why an app that was meant to be judged waits for a person, and says so before it does.
func sayNothingToJudge(s v1alpha1.CanaryStatus) v1alpha1.CanaryStatus {
	if s.Auto == nil || len(s.Auto.Templates) > 0 || s.Auto.Reason == string(rollout.ReasonSearching) {
		return s
	}
	if reason := rollout.Reason(s.Reason); reason == rollout.ReasonApproved || reason == rollout.ReasonWaitingForAdvance {
		s.Message += "; the template auto has found nothing to judge"
	}
	return s
}

// RolloutCondition is the one kstatus condition that holds at a stage.
func RolloutCondition(stage rollout.Stage) string {
	switch {
	case stage == rollout.Promoted:
		return v1alpha1.ConditionReady
	case stage.Active() && !stage.Stalled():
		return v1alpha1.ConditionReconciling
	}
	return v1alpha1.ConditionStalled
}

// Conditions returns them with one that holds. Ready is always there, and Reconciling or Stalled only while true, as kstatus asks.
func Conditions(before []metav1.Condition, holds string, why rollout.Cause, generation int64, now time.Time) []metav1.Condition {
	conditions := slices.Clone(before)
	for _, kind := range []string{v1alpha1.ConditionReady, v1alpha1.ConditionReconciling, v1alpha1.ConditionStalled} {
		condition := metav1.Condition{
			Type: kind, Status: metav1.ConditionFalse, Reason: string(why.Reason), Message: why.Message,
			ObservedGeneration: generation, LastTransitionTime: metav1.NewTime(now),
		}
		if kind == holds {
			condition.Status = metav1.ConditionTrue
		}
		if kind == holds || kind == v1alpha1.ConditionReady {
			meta.SetStatusCondition(&conditions, condition)
		} else {
			meta.RemoveStatusCondition(&conditions, kind)
		}
	}
	return conditions
}
