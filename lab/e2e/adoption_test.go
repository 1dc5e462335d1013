package e2e

import (
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/lab/internal/shop"
)

func adoptionScenarios() []scenario {
	return []scenario{
		adoptionRestartsNoPod, canaryMayComeBeforeItsDeployment, adoptionLetsARollingUpdateFinish, sharesAreShownBeforeTheStart,
		helmHearsEachVerdict, helmHookHearsEachVerdict, wrongCanaryIsRefused, misfitIsExplained, moveFromArgoDropsNothing,
	}
}

func adoptionRestartsNoPod(a *app) {
	a.deploy()
	a.load(30)
	a.manage(byHand)
	a.noRequestFailed()
	assert.Equal(a, 2, a.pods.ever("main v1"))
	a.runs("2 main v1")
	a.kubectl("wait", "canary/shop", "--for=condition=Ready", "--timeout=0")
	assert.Regexp(a, `shop +shop +Stable`, a.kubectl("get", "canaries"))
}

func canaryMayComeBeforeItsDeployment(a *app) {
	a.apply(canary(byHand + ", service: shop"))
	a.until("the Deployment is missed", func() bool { return a.status().Reason == "DeploymentNotFound" })
	a.deploy()
	a.wait(0)
	a.release("v2")
	a.atGate("canary-25")
	a.mainNeverRan("v2")
}

func adoptionLetsARollingUpdateFinish(a *app) {
	a.deploy()
	a.load(20)
	mend := a.disturb(func(b *shop.Behaviour) { b.Unready = b.Version == "v2" })
	a.release("v2")
	a.runs("2 main v1, 1 main v2 unready")
	a.apply(canary(byHand))
	a.reaches("UpdatingMain")
	mend()
	a.wait(0)
	a.runs("2 main v2")
	assert.Zero(a, a.pods.ever("canary v2"))
	a.noRequestFailed()
}

func sharesAreShownBeforeTheStart(a *app) {
	a.deploy()
	err := a.tryApply(canary("percentages: [70, 95], overprovision: false"), "--warnings-as-errors")
	assert.ErrorContains(a, err, "canary-95 gives the canary 66.67% of the traffic, not 95%")
	a.wait(0)
	a.release("v2")
	a.atGate("canary-70")
	pending := a.rollout().Status.Phases[1]
	assert.Equal(a, []any{"Pending", v1alpha1.Number("66.67")}, []any{pending.Outcome, pending.Achieved})
}

func wrongCanaryIsRefused(a *app) {
	a.managed(byHand)
	for manifest, words := range map[string]string{
		canary("percentages: [50, 25]"):          "spec.percentages[1]",
		canary("percentages: [25], control: 10"): `unknown field "spec.control"`,
		"{apiVersion: haldane.dev/v1alpha1, kind: Canary, metadata: {name: other}, spec: {deployment: shop, percentages: [5]}}": "Canary shop already manages this Deployment",
	} {
		assert.ErrorContains(a, a.tryApply(manifest, "--validate=strict"), words)
	}
}

func misfitIsExplained(a *app) {
	a.deploy()
	blocked := func(reason, words string) {
		status := a.reaches(reason)
		assert.Equal(a, v1alpha1.StateBlocked, status.State)
		assert.Contains(a, status.Message, words)
		assert.Equal(a, "true", a.deployment().Labels["haldane.dev/managed"])
	}
	a.apply(canary(byHand + ", service: web"))
	blocked("ServiceNotFound", "no Service web")
	a.apply("{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}")
	blocked("SelectorMatchesNothing", "app=web")

	a.kubectl("autoscale", "deployment/shop", "--min=2", "--max=4")
	a.apply(canary(withinBudget + ", service: web"))
	blocked("AutoscalerConflict", "HorizontalPodAutoscaler shop")

	a.shop.Edit = func(d *appsv1.Deployment) { d.Spec.RevisionHistoryLimit = new(int32(0)) }
	a.apply(a.shop.Manifests() + canary(byHand))
	blocked("NoRevisionHistory", "set it to 1 or more")

	require.NoError(a, a.patch(`{"spec": {"revisionHistoryLimit": 1, "strategy": {"type": "Recreate", "rollingUpdate": null}}}`))
	blocked("RecreateStrategy", "spec.allowRecreate")

	a.manage(byHand + ", allowRecreate: true")
	assert.Equal(a, 2, a.pods.ever("main v1"))
}
