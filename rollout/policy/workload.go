package policy

import (
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
)

// SizeOf resolves a Deployment's rolling update for so many replicas as Kubernetes does, defaults
// included: a percentage rounds up for maxSurge and down for maxUnavailable.
func SizeOf(strategy appsv1.DeploymentStrategy, replicas int) (rollout.Size, error) {
	size := rollout.Size{Replicas: replicas}
	if replicas < 0 {
		return size, errors.New("spec.replicas: must not be negative")
	}
	if strategy.Type == appsv1.RecreateDeploymentStrategyType {
		size.MaxUnavailable = replicas
		return size, nil
	}
	update, quarter := ptr.Deref(strategy.RollingUpdate, appsv1.RollingUpdateDeployment{}), intstr.FromString("25%")
	var err error
	if size.MaxSurge, err = intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(update.MaxSurge, quarter), replicas, true); err != nil {
		return size, fmt.Errorf("spec.strategy.rollingUpdate.maxSurge: write a number of pods, or a percentage such as 25%%: %w", err)
	}
	if size.MaxUnavailable, err = intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(update.MaxUnavailable, quarter), replicas, false); err != nil {
		return size, fmt.Errorf("spec.strategy.rollingUpdate.maxUnavailable: write a number of pods, or a percentage such as 25%%: %w", err)
	}
	if size.MaxSurge < 0 || size.MaxUnavailable < 0 {
		return size, errors.New("spec.strategy.rollingUpdate: maxSurge and maxUnavailable must not be negative")
	}
	if size.MaxSurge == 0 && size.MaxUnavailable == 0 {
		size.MaxUnavailable = 1
	}
	return size, nil
}

// Workload is what is known of the objects around a Canary.
type Workload struct {
	Deployment *appsv1.DeploymentSpec
	// PodLabels are those of the Deployment's template and of any other version that it runs.
	PodLabels []map[string]string
	// Selector is the Service's, as its owner wrote it, or nil where no Service is known.
	Selector *map[string]string
	// Autoscaler names a HorizontalPodAutoscaler of the Deployment.
	Autoscaler string
}

// Misfits lists why a Canary cannot manage its Deployment, each with the field and the cure.
func Misfits(canary *v1alpha1.Canary, settings Settings, workload Workload) []rollout.Cause {
	var misfits []rollout.Cause
	refuse := func(reason rollout.Reason, format string, args ...any) {
		misfits = append(misfits, rollout.Cause{Reason: reason, Message: fmt.Sprintf(format, args...)})
	}
	name, deployment := canary.Spec.Deployment, workload.Deployment
	holds := canary.Spec.Pipeline == nil
	if holds && ptr.Deref(deployment.RevisionHistoryLimit, 10) == 0 {
		refuse(rollout.ReasonNoRevisionHistory, "Deployment %s: spec.revisionHistoryLimit is 0, so Kubernetes would delete the approved ReplicaSet; set it to 1 or more", name)
	}
	grouped := holds && !canary.Spec.ManifestsOnly && len(canary.Spec.Phases) != 1
	if grouped && deployment.Strategy.Type == appsv1.RecreateDeploymentStrategyType && !canary.Spec.AllowRecreate {
		refuse(rollout.ReasonRecreateStrategy, "Deployment %s: spec.strategy.type is Recreate, so the app may not support two versions running together; if it does, set the Canary's spec.allowRecreate, and if not, replace its percentages with %s", name, rollout.NoCanary)
	}
	if !settings.Policy.Overprovision && workload.Autoscaler != "" {
		refuse(rollout.ReasonAutoscalerConflict, "spec.overprovision is false, so Haldane and HorizontalPodAutoscaler %s would both change the replicas; remove one of the two", workload.Autoscaler)
	}
	if workload.Selector != nil && !selectsAny(*workload.Selector, workload.PodLabels) {
		refuse(rollout.ReasonSelectorMatchesNothing, "Service %s: spec.selector {%s} matches none of Deployment %s's pods; fix it, or name the right Service in the Canary's spec.service",
			settings.Service, labels.Set(*workload.Selector), name)
	}
	return misfits
}

func selectsAny(selector map[string]string, pods []map[string]string) bool {
	selects := func(pod map[string]string) bool { return labels.SelectorFromSet(selector).Matches(labels.Set(pod)) }
	return len(selector) > 0 && slices.ContainsFunc(pods, selects)
}

// Cautions lists the phases whose share of traffic, or cost in pods, is far from what their percentage suggests.
func Cautions(policy rollout.Policy, size rollout.Size) []string {
	var cautions []string
	if n := len(policy.Percentages); n > 0 && policy.Percentages[n-1] > 0 && policy.Percentages[n-1] < 1_00 {
		last := policy.Percentages[n-1]
		cautions = append(cautions, fmt.Sprintf("these are percentages, not fractions, so the last phase asks for only %s; for %s, write %g", last, 100*last, (100*last).Float()))
	}
	if policy.Routed || policy.ManifestsOnly || size.Replicas == 0 {
		return cautions
	}
	phases := rollout.Plan(policy, size)
	for _, phase := range phases[:len(phases)-1] {
		pods := phase.Pods
		switch share := pods.Share(pods.Canary); {
		case pods.Canary == 0:
			return []string{"there is no room for a canary with one replica and a maxSurge of 0: raise maxSurge, or set overprovision: true in the Canary"}
		case pods.Canary > 3*size.Replicas:
			cautions = append(cautions, fmt.Sprintf("%s needs %d canary pods in addition to main's %d, for a share of %s", phase.Name, pods.Canary, pods.Main, share))
		case share > 2*phase.Percent || max(share-phase.Percent, phase.Percent-share) >= 10_00:
			cautions = append(cautions, fmt.Sprintf("%s gives the canary %s of the traffic, not %s: %d of %d pods",
				phase.Name, share, phase.Percent, pods.Canary, pods.Main+pods.Canary+pods.Control))
		}
	}
	return cautions
}

// Undrained warns where a policy takes pods from main that would stop while routers still send to them.
// Haldane gives its own groups a hook, but may not edit main's pods.
func Undrained(policy rollout.Policy, pod *corev1.PodSpec) []string {
	if policy.Overprovision || !slices.ContainsFunc(pod.Containers, func(c corev1.Container) bool {
		return len(c.Ports) > 0 && (c.Lifecycle == nil || c.Lifecycle.PreStop == nil)
	}) {
		return nil
	}
	return []string{"overprovision: false stops main's pods, which have no preStop hook and so may drop requests; " +
		"unless the app finishes its requests on SIGTERM, add lifecycle: {preStop: {sleep: {seconds: 5}}} to its containers"}
}
