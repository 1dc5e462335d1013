package e2e

import (
	"fmt"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/rollout/hold"
)

func holdScenarios() []scenario {
	return []scenario{everyWayOfWritingIsHeld, approvalCannotBeForged, scalingFromZeroStartsTheApprovedVersion, ownersPauseIsRespected}
}

func everyWayOfWritingIsHeld(a *app) {
	a.managed(byHand)
	for i, verb := range [][]string{
		{"apply"}, {"apply", "--server-side", "--force-conflicts"}, {"replace"},
	} {
		a.shop.Image = fmt.Sprint("shop:v", i+2)
		_, err := a.tryKubectl(a.shop.Manifests(), append(verb, "--filename=-")...)
		require.NoError(a, err)
		a.kubectl("rollout", "resume", "deployment/shop")
		assert.True(a, a.deployment().Spec.Paused, verb)
		a.runs(fmt.Sprintf("1 canary v%d, 1 control v1, 2 main v1", i+2))
		a.mainNeverRan(fmt.Sprint("v", i+2))
	}
	a.release("v1")
	a.wait(0)
	a.runs("2 main v1")
	assert.False(a, a.deployment().Spec.Paused)
	assert.Equal(a, 2, a.pods.ever("main v1"))
}

func approvalCannotBeForged(a *app) {
	a.managed(byHand)
	a.release("v2")
	a.atGate("canary-25")
	before := a.deployment()
	forged, _ := hold.ReadApproval(before.UID, before.Annotations)
	forged.Approve(a.template())
	approval := fmt.Sprintf(`"metadata": {"annotations": {%q: %q, %q: %q}}`, hold.ApprovalKey, forged, hold.Approved, a.template().Name())

	require.NoError(a, a.patch(`{`+approval+`, "spec": {"paused": false}}`))
	require.NoError(a, a.patch(`{"metadata": {"labels": null, "annotations": null}, "spec": {"paused": false}}`))
	assert.ErrorContains(a, a.patch(`{`+approval+`}`, "status"), "cannot be changed through the status")
	_, err := a.tryKubectl("", "patch", "rollout.haldane.dev/shop-2", "--type=merge", `--patch={"status": {"stage": "Promoting"}}`)
	assert.ErrorContains(a, err, "only Haldane may write Rollouts")
	_, err = a.tryKubectl("", "set", "image", "deployment/shop-canary", "shop=shop:v9")
	assert.ErrorContains(a, err, "Haldane manages this canary or control Deployment")

	after := a.deployment()
	assert.True(a, after.Spec.Paused)
	assert.Equal(a, before.Annotations[hold.ApprovalKey], after.Annotations[hold.ApprovalKey])
	assert.Equal(a, hold.Managed, after.Labels[hold.Label])
	a.atGate("canary-25")
	a.mainNeverRan("v2")
}

func scalingFromZeroStartsTheApprovedVersion(a *app) {
	a.managed(byHand)
	a.release("v2")
	a.steer("promote")
	a.wait(0)
	a.steer("undo")
	a.wait(0)
	a.runs("2 main v1")
	ran := a.pods.ever("main v2")

	// Its ReplicaSet is the newest, and matches the template.
	a.release("v2")
	a.atGate("canary-25")
	a.steer("abort")
	a.scale(0)
	a.runs("")
	a.scale(2)
	a.runs("2 main v1")
	assert.Equal(a, ran, a.pods.ever("main v2"))
}

func ownersPauseIsRespected(a *app) {
	a.managed(byHand)
	a.kubectl("rollout", "pause", "deployment/shop")
	a.release("v2")
	a.reaches("DeploymentPaused")
	assert.Zero(a, a.pods.ever("canary v2"))
	a.steer("promote")
	a.reaches("DeploymentPaused", "stable")
	a.mainNeverRan("v2")
	a.kubectl("rollout", "resume", "deployment/shop")
	a.wait(0)
	a.runs("2 main v2")
}
