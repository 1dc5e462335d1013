package controller

import (
	"cmp"
	"context"
	"slices"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/controller/internal/groups"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/record"
)

// resolve completes the Canary's policy. Without a valid one, there is only enough to withdraw.
func (c *controller) resolve(a *cluster.App) policy.Resolved {
	if a.Canary == nil || a.Invalid.Reason != "" {
		return policy.Resolved{Policy: a.Settings.ForDeployment(a.Main.Spec.Typed())}
	}
	resolved := a.Resolve()
	if passesForAnother(a.Canary, a.Settings.Service, a.Cluster.CanariesOfService) {
		resolved.Templates = slices.Clone(resolved.Templates)
		for i := range resolved.Templates {
			resolved.Templates[i].Confined = true
		}
	}
	if c.Provider == nil && len(resolved.Templates) > 0 {
		resolved.Fingerprint = ""
		resolved.Problem = rollout.Because(rollout.ReasonNoProvider, "the daemon has no metrics store; start it with --prometheus")
	}
	if last := a.Latest(); last != nil && rollout.Stage(last.Status.Stage).Active() {
		return resolved.Continuing(last.Spec.Fingerprint)
	}
	return resolved
}

// passesForAnother reports whether an older Canary's Service has the same name once it is joined to its namespace, as
// ingress controllers join them: prod/pay-shop and prod-pay/shop. The series under that name are the older one's.
func passesForAnother(canary *v1alpha1.Canary, service string, canariesOf func(namespace, service string) []*cluster.Canary) bool {
	older := func(other *cluster.Canary) bool { return !canary.CreationTimestamp.Before(&other.CreationTimestamp) }
	joined := canary.Namespace + "-" + service
	for i, letter := range joined {
		if letter == '-' && i != len(canary.Namespace) && slices.ContainsFunc(canariesOf(joined[:i], joined[i+1:]), older) {
			return true
		}
	}
	return false
}

// adopts reports whether the Canary is to take its Deployment over. One that does not fit does so too, or the next release
// would go out with no canary. One that admission would have refused has had no check of its author's rights.
func adopts(a *cluster.App) bool {
	return !a.Adopted && a.Canary != nil && a.Invalid.Reason == "" && len(a.Name) <= record.LongestName && a.Held().Adoptable()
}

// findMisfit gives the first reason why the Canary cannot run a rollout.
func (s *step) findMisfit(ctx context.Context) (rollout.Cause, error) {
	a := s.app
	if a.Canary == nil || a.Invalid.Reason != "" {
		return a.Invalid, nil
	}
	set, err := s.routes(ctx, a.Router())
	if err != nil {
		return rollout.Cause{}, err
	}
	return cmp.Or(misnamed(a), groups.Misfit(a), workloadMisfit(a), set.Misfit(s.state.Traffic.Router != ""), s.memory.jobs.Misfit(a)), nil
}

func misnamed(a *cluster.App) rollout.Cause {
	switch {
	case a.Main.Label == hold.Group:
		return rollout.Because(rollout.ReasonDeploymentIsGroup, "spec.deployment: %s is a canary or control that Haldane created; name the app's Deployment", a.Name)
	case len(a.Name) > record.LongestName:
		return rollout.Because(rollout.ReasonNameTooLong,
			"spec.deployment: the name is too long to be used in Rollout names; shorten it to %d characters", record.LongestName)
	case a.Service == nil && a.Canary.Spec.Service != "":
		return rollout.Because(rollout.ReasonServiceNotFound,
			"spec.service: there is no Service %s in namespace %s; create it, or remove the field if the app has no Service", a.Canary.Spec.Service, a.Namespace)
	}
	return rollout.Cause{}
}

func workloadMisfit(a *cluster.App) rollout.Cause {
	main := policy.Workload{Deployment: a.Main.Spec.Typed(), PodLabels: a.AllPodLabels()}
	if a.Service != nil {
		main.Selector = &a.Service.Selector
	}
	if scaler := a.Autoscaler(); scaler != nil {
		main.Autoscaler = scaler.Name
	}
	return cmp.Or(policy.Misfits(a.Canary, a.Settings, main)...)
}
