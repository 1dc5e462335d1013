package check

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/policy"
)

// traps are what can be told from the objects alone.
func (s subject) traps() []finding {
	return slices.Concat(s.service(), s.bridges(), s.misfits(), s.preStop(), s.readiness(), s.autoscaler(), s.recreate(), s.shares())
}

func (s subject) service() []finding {
	switch service := s.Service(s.settings.Service); {
	case service != nil && s.Selects(*service):
		return []finding{passed("Service", service.Name+" leads to the Deployment's pods")}
	case service != nil:
		return nil // it is a misfit, unless a held template has other labels
	case s.canary.Spec.Service != "" || s.canary.Spec.Traffic != nil:
		return []finding{failed("Service", "there is no Service "+s.settings.Service, "create it, or name the right one in spec.service")}
	}
	if i := slices.IndexFunc(s.Services, s.Selects); i >= 0 {
		name := s.Services[i].Name
		return []finding{warned("Service", "the Canary has no Service, but "+name+" leads to its pods", "set spec.service: "+name)}
	}
	return []finding{passed("Service", "the app has no Service, so the canary shares the work with the other pods, like a worker on a queue")}
}

func (s subject) misfits() (found []finding) {
	checks := map[rollout.Reason]string{
		rollout.ReasonRecreateStrategy:       "strategy",
		rollout.ReasonAutoscalerConflict:     "autoscaler",
		rollout.ReasonSelectorMatchesNothing: "Service",
	}
	for _, misfit := range policy.Misfits(s.canary, s.settings, s.Workload(s.settings.Service)) {
		found = append(found, refused(cmp.Or(checks[misfit.Reason], "Deployment"), misfit.Message, "fix the Deployment"))
	}
	return found
}

func (s subject) preStop() []finding {
	if !slices.ContainsFunc(s.Services, s.Selects) {
		return nil
	}
	all := s.Deployment.Spec.Template.Spec.Containers
	serving := slices.DeleteFunc(slices.Clone(all), func(c corev1.Container) bool { return len(c.Ports) == 0 })
	if len(serving) == 0 {
		serving = all[:1] // a port need not be declared
	}
	if i := slices.IndexFunc(serving, func(c corev1.Container) bool { return c.Lifecycle == nil || c.Lifecycle.PreStop == nil }); i >= 0 {
		return []finding{warned("preStop", "container "+serving[i].Name+" has no preStop hook, so the Deployment's pods may drop requests as they are replaced",
			"unless the app keeps serving after SIGTERM, add lifecycle: {preStop: {sleep: {seconds: 5}}}")}
	}
	return []finding{passed("preStop", "the pods have a preStop hook, so they can finish their requests")}
}

func (s subject) readiness() []finding {
	probed := slices.ContainsFunc(s.Deployment.Spec.Template.Spec.Containers, func(c corev1.Container) bool { return c.ReadinessProbe != nil || c.StartupProbe != nil })
	if !probed && slices.ContainsFunc(s.Services, s.Selects) {
		return []finding{warned("readiness", "the pods have no probe, so new pods get requests before they can answer", "add a readinessProbe")}
	}
	return nil
}

func (s subject) autoscaler() []finding {
	switch {
	case s.ScalesOnMemory():
		return []finding{warned("autoscaler", "HorizontalPodAutoscaler "+s.Autoscaler.Name+" also counts the memory of the canary and the control, so it may scale up during a rollout",
			"scale on CPU or on requests, or leave room up to its maxReplicas")}
	case s.Autoscaler != nil && s.settings.Policy.Overprovision:
		return []finding{passed("autoscaler", "the canary and the control scale with HorizontalPodAutoscaler "+s.Autoscaler.Name)}
	}
	return nil
}

// recreate is for a Canary that has opted in. Any other is a misfit.
func (s subject) recreate() []finding {
	if s.Deployment.Spec.Strategy.Type != appsv1.RecreateDeploymentStrategyType || !s.canary.Spec.AllowRecreate {
		return nil
	}
	return []finding{warned("strategy", "the strategy is Recreate, but two versions still run at once during a rollout, and all of the Deployment's pods stop together in phase stable",
		"use RollingUpdate if the app allows it")}
}

func (s subject) shares() (found []finding) {
	size, err := policy.SizeOf(s.Deployment.Spec.Strategy, s.Replicas())
	if err != nil || s.canary.Spec.Pipeline != nil {
		return nil
	}
	for _, caution := range policy.Cautions(s.settings.Policy, size) {
		found = append(found, warned("shares", caution, fmt.Sprintf("choose percentages that suit %d replicas, or split by a router; `haldane status %s -n %s` shows the pods of each phase", size.Replicas, s.canary.Name, s.canary.Namespace)))
	}
	return found
}
