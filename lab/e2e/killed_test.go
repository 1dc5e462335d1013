package e2e

import (
	"github.com/stretchr/testify/assert"
)

func killedScenarios() []scenario {
	return []scenario{onlyTheBypassOpensTheHold, bypassMidRolloutSkipsTheHeldRevision, removalNeedsNoDaemon, newDaemonStartsNoRollout,
		rolloutGoesOnWhereItWas, jobIsStartedOnce, releaseCannotLandByHalves, lastOldPodWaitsForTheService}
}

func onlyTheBypassOpensTheHold(a *app) {
	a.managed(byHand)
	a.withoutDaemon(func() {
		a.shop.Image = "shop:v2"
		assert.ErrorContains(a, a.tryApply(a.shop.Manifests()), "hold.haldane.dev")
		assert.Regexp(a, `(?s)error +webhook .*error +hold `, a.haldane(1, "check"))
		a.kubectl("annotate", "deployment/shop", "team=checkout")
		a.scale(3)
		a.runs("3 main v1")
		a.mainNeverRan("v2")

		a.kubectl("label", "deployment/shop", "haldane.dev/managed=bypass", "--overwrite")
		a.release("v2")
		a.runs("2 main v2")
	})
}

func bypassMidRolloutSkipsTheHeldRevision(a *app) {
	a.managed(byHand)
	a.load(20)
	a.release("v2")
	a.atGate("canary-25")
	a.withoutDaemon(func() {
		a.kubectl("label", "deployment/shop", "haldane.dev/managed=bypass", "--overwrite")
		a.release("v3")
		a.kubectl("rollout", "resume", "deployment/shop")
		a.runs("1 canary v2, 1 control v1, 2 main v3")
	})
	a.reaches("Bypassed")
	a.mainNeverRan("v2")
	a.runs("2 main v3")

	a.kubectl("label", "deployment/shop", "haldane.dev/managed-")
	a.reaches("Approved")
	a.release("v4")
	a.atGate("canary-25")
	a.noRequestFailed()
}

func removalNeedsNoDaemon(a *app) {
	a.managed(byHand)
	a.load(20)
	a.release("v2")
	a.atGate("canary-25")
	a.withoutDaemon(func() {
		a.kubectl("delete", "canary/shop")
		a.release("v2")
		assert.True(a, a.deployment().Spec.Paused)
	})
	a.isOrphaned()
	a.runs("2 main v1")
	a.mainNeverRan("v2")
	a.noRequestFailed()
}

func newDaemonStartsNoRollout(a *app) {
	a.managed(byHand)
	a.until("the Deployment is marked stable", func() bool { return a.deployment().Annotations["haldane.dev/state"] == "Stable" })
	before := a.deployment()
	a.withoutDaemon(func() {})
	// Once a command is answered, the new daemon has looked at the app.
	a.haldane(2, "advance", "shop")
	assert.Equal(a, before.Generation, a.deployment().Generation)
	assert.Len(a, a.rollouts(), 1)
}

func rolloutGoesOnWhereItWas(a *app) {
	a.underAnalysis(analysed)
	a.release("v2")
	a.steer("pause")
	a.reaches("Paused", "canary-25")
	serving := a.rollout().Status.Phases[0].ServingAt
	a.withoutDaemon(func() {})
	a.steer("resume")
	a.wait(0)
	assert.Equal(a, serving, a.rollout().Status.Phases[0].ServingAt)
	assert.Equal(a, 1, a.pods.ever("canary v2"))
	a.noRequestFailed()
}
