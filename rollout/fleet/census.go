package fleet

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/status"
)

const maxExceptions = 20

// Census counts the Deployments that one policy selects.
type Census struct {
	Policy *Policy
	counts v1alpha1.ClusterCanaryPolicyStatus
	// waiting counts those whose Canaries are yet to be created, or to hear of the policy.
	waiting int
}

// Count adds a Deployment. Its Canary may be nil.
func (c *Census) Count(app App, canary *v1alpha1.FilledIn) {
	c.counts.Selected++
	skipped := app.Skipped()
	switch {
	case !skipped.IsZero():
		c.counts.Skipped++
		c.except(app, stored(skipped))
		return
	case canary == nil:
		c.waiting++
		return
	case app.HandWritten:
		c.counts.HandWritten++
	default:
		c.counts.Generated++
	}
	inForce := canary.Policy
	if inForce == nil || !slices.Contains(inForce.Names, c.Policy.Name) {
		// It may apply only from the next rollout, or not be trusted. No shard may run a Canary that has never had a status.
		if !app.HandWritten && inForce == nil {
			c.waiting++
		}
		return
	}
	own := slices.DeleteFunc(slices.Clone(inForce.Conflicts), func(x v1alpha1.PolicyConflict) bool { return x.Used != c.Policy.Name && x.Ignored != c.Policy.Name })
	if len(own) > 0 {
		c.counts.Conflicts++
		c.except(app, stored(Disagreement(own)))
	}
	for _, lack := range canary.Lacks {
		if lack.Reason == inForce.ObservedBecause && lack.Reason != string(rollout.ReasonPolicyUnchecked) {
			c.except(app, v1alpha1.Cause{Reason: lack.Reason, Message: "it is only observed: " + lack.Message})
		}
	}
}

func (c *Census) except(app App, cause v1alpha1.Cause) {
	c.counts.Exceptions = append(c.counts.Exceptions, v1alpha1.PolicyException{Namespace: app.GetNamespace(), Deployment: app.GetName(), Cause: cause})
}

// Status is the policy's next. A conflict leaves it Ready, since each app still has a policy in force.
func (c *Census) Status(now time.Time) v1alpha1.ClusterCanaryPolicyStatus {
	p, next := c.Policy, c.counts
	slices.SortFunc(next.Exceptions, func(x, y v1alpha1.PolicyException) int {
		return cmp.Or(cmp.Compare(x.Namespace, y.Namespace), cmp.Compare(x.Deployment, y.Deployment), cmp.Compare(x.Reason, y.Reason))
	})
	if next.Mode = cmp.Or(p.Spec.Canary.Mode, v1alpha1.ModeEnforce); p.Unchecked {
		next.Mode = v1alpha1.ModeObserve
	}
	holds, why := c.state()
	next.ObservedGeneration, next.Conditions = p.Generation, status.Conditions(p.Status.Conditions, holds, why, p.Generation, now)
	if i := slices.IndexFunc(next.Exceptions, func(e v1alpha1.PolicyException) bool { return e.Reason == string(rollout.ReasonPolicyConflict) }); i >= 0 {
		first := next.Exceptions[i]
		meta.SetStatusCondition(&next.Conditions, metav1.Condition{
			Type: v1alpha1.ConditionConflicting, Status: metav1.ConditionTrue, ObservedGeneration: p.Generation, LastTransitionTime: metav1.NewTime(now),
			Reason: first.Reason, Message: "for Deployment " + first.Namespace + "/" + first.Deployment + ", " + first.Message,
		})
	} else {
		meta.RemoveStatusCondition(&next.Conditions, v1alpha1.ConditionConflicting)
	}
	next.Exceptions = next.Exceptions[:min(len(next.Exceptions), maxExceptions)]
	return next
}

func (c *Census) state() (holds string, why rollout.Cause) {
	switch p, n := c.Policy, c.counts; {
	case len(p.Faults) > 0:
		return v1alpha1.ConditionStalled, rollout.Because(rollout.ReasonInvalidPolicy,
			"%s; until you fix that, its apps keep their current settings", rollout.Clip(p.Faults.ToAggregate().Error()))
	case c.waiting > 0:
		return v1alpha1.ConditionReconciling, rollout.Because(rollout.ReasonApplying,
			"%d of %d Deployments have no Canary yet; if this continues, check the daemon's log, and check that a shard selects them", c.waiting, n.Selected)
	case p.Unchecked && p.Spec.Canary.Mode != v1alpha1.ModeObserve:
		return v1alpha1.ConditionStalled, Unchecked(p.Name)
	case n.Selected == 0:
		return v1alpha1.ConditionReady, rollout.Because(rollout.ReasonNothingSelected,
			"no Deployment is selected; spec.selector matches a Deployment's own labels, not the labels of its pods")
	default:
		return v1alpha1.ConditionReady, rollout.Because(rollout.ReasonValid, "%d of the %d Deployments that it selects have a Canary", n.Selected-n.Skipped, n.Selected)
	}
}
