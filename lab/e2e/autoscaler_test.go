package e2e

import (
	"fmt"
	"time"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/haldane-dev/haldane/lab/internal/shop"
)

func autoscalerScenarios() []scenario {
	return []scenario{cpuAutoscalerSettlesAndFollowsTheLoad, memoryAutoscalerDoesNotFeedBack}
}

// autoscalerSync is how often the lab's HPA controller looks.
const autoscalerSync = 2 * time.Second

// autoscaled gives the shop an HPA which, by Kubernetes' default, does not scale down for five minutes.
// At its CPU target a pod serves nine requests a second, and its memory is four fifths of the target.
func (a *app) autoscaled(on corev1.ResourceName) {
	a.shop.Edit = func(d *appsv1.Deployment) {
		d.Spec.Template.Spec.Containers[0].Resources.Requests = corev1.ResourceList{
			corev1.ResourceCPU: resource.MustParse("200m"), corev1.ResourceMemory: resource.MustParse("160Mi"),
		}
	}
	a.deploy()
	a.apply(fmt.Sprintf(`---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: shop}
  minReplicas: %d
  maxReplicas: 20
  metrics: [{type: Resource, resource: {name: %s, target: {type: Utilization, averageUtilization: 50}}}]
`, a.shop.Replicas, on))
}

func (a *app) replicas() int { return int(*a.deployment().Spec.Replicas) }

// settles waits until a working autoscaler has looked four times and changed nothing, and returns main's size.
func (a *app) settles() (replicas int) {
	a.Helper()
	var since time.Time
	a.until("the autoscaler has settled", func() bool {
		var list autoscalingv2.HorizontalPodAutoscalerList
		a.read("autoscaling/v2", "horizontalpodautoscalers", "", &list)
		assert.Len(a, list.Items, 1, "the autoscaler was cloned")
		active := false
		for _, condition := range list.Items[0].Status.Conditions {
			active = active || condition.Type == autoscalingv2.ScalingActive && condition.Status == corev1.ConditionTrue
		}
		if now := a.replicas(); now != replicas || !active {
			replicas, since = now, time.Now()
		}
		return time.Since(since) > 4*autoscalerSync
	})
	return replicas
}

// followedBy waits until main has at least so many pods, and each group a quarter of main's.
func (a *app) followedBy(least int) {
	a.Helper()
	a.until(fmt.Sprint("the groups follow a main of ", least, " or more"), func() bool {
		main := a.replicas()
		return main >= least && a.pods.String() == fmt.Sprintf("%d canary v2, %[1]d control v1, %d main v1", (main+3)/4, main)
	})
}

func cpuAutoscalerSettlesAndFollowsTheLoad(a *app) {
	a.autoscaled(corev1.ResourceCPU)
	a.manage(a.routed(byHand))
	a.load(15)
	a.releaseAlone("v2")
	a.atGate("canary-25")
	// The load needs two pods, and then eight. A generator that makes up for a stall can double that.
	assert.LessOrEqual(a, a.settles(), 4)
	a.followedBy(2)

	// The HPA tolerates 10% over its target, so four of main's pods and two of ours would do for up to 60 requests a second.
	more := a.shop.Load(a.Context(), a.lab.Cluster, 50)
	defer more.Stop()
	a.followedBy(5)
	assert.LessOrEqual(a, a.settles(), 16)
	a.followedBy(5)
	a.atGate("canary-25")
	assert.Zero(a, more.Stop().Failed())
	a.noRequestFailed()
}

func memoryAutoscalerDoesNotFeedBack(a *app) {
	a.shop.Replicas = 4
	a.autoscaled(corev1.ResourceMemory)
	a.manage(a.routed(byHand))
	a.releaseAlone("v2")
	a.atGate("canary-25")
	a.hasEvent("MemoryAutoscaler")
	// It asks for four fifths of all pods, which with two of ours holds still at 8. Groups that followed would drive it to 20.
	a.runs("1 canary v2, 1 control v1, 8 main v1")
	assert.Equal(a, 8, a.settles())
	assert.Equal(a, 1, a.pods.ever("canary v2"))
}

func crashingCanaryGoesAndMainScales(a *app) {
	a.autoscaled(corev1.ResourceCPU)
	a.manage(a.routed(byHand))
	a.releaseAlone("v2")
	a.atGate("canary-25")

	a.disturb(func(b *shop.Behaviour) { b.Crash = shop.CrashError }, "canary")
	a.load(45)
	a.wait(1)
	assert.Equal(a, "CrashLoop", a.status().Reason)
	a.until("main has grown to fit the load", func() bool {
		main := a.replicas()
		return main >= 5 && a.pods.String() == fmt.Sprint(main, " main v1")
	})
	before := a.traffic.Snapshot()
	a.answered("v1", 45)
	assert.Zero(a, a.traffic.Snapshot().Sub(before).Failed())
}

// KEDA scales through the same subresource.
func appScaledToZeroAndBackGoesOn(a *app) {
	a.managed(a.routed(byHand))
	a.releaseAlone("v2")
	a.atGate("canary-25")
	a.scale(0)
	a.reaches("ScaledToZero")
	a.runs("")
	a.steer("advance")
	a.reaches("ScaledToZero", "canary-25") // even an open gate needs available pods

	a.scale(2)
	a.atGate("canary-50")
	a.runs("1 canary v2, 2 main v1")
	a.splits(a.probes(nil), 20, 20, 0)
	a.mainNeverRan("v2")
}

func dilutedDisruptionBudgetIsPointedOut(a *app) {
	a.apply("---\n{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: shop}, spec: {minAvailable: 2, selector: {matchLabels: {app: shop}}}}")
	a.managed(a.routed(byHand))
	a.releaseAlone("v2")
	a.hasEvent("DisruptionBudgetDiluted")
	a.until("the budget would let all of main go", func() bool {
		var budget policyv1.PodDisruptionBudget
		a.read("policy/v1", "poddisruptionbudgets", "shop", &budget)
		return budget.Status.DisruptionsAllowed == 2
	})
}
