package cli

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
)

func TestStatus(t *testing.T) {
	paused := judging().then(60, waits(rollout.Verifying, "Paused", "paused by ci"), func(s *scene) {
		s.rollout.Status.PausedBy = "ci"
		s.rollout.Status.Commands = []v1alpha1.Receipt{{
			Action: "pause", RequestedBy: "ci", Reason: "failover", At: second(50), Outcome: "Applied", Message: "the rollout is paused in phase canary-20",
		}}
	})
	missing := installed().then(0, func(s *scene) { s.deployment = nil }, reports(v1alpha1.StateBlocked, "DeploymentNotFound", "there is no Deployment shop"))
	routed := judging().then(60, func(s *scene) {
		s.rollout.Status.Traffic = &v1alpha1.TrafficStatus{Router: "route", Pinned: true, Canary: true, Control: true, Percent: "20"}
		s.rollout.Status.Phases[0].Unjudged = []v1alpha1.Stretch{{From: second(20), To: second(36), Message: "argocd changed the route's backends"}}
	})
	golden(t, "status",
		staging(t, routed).run("status shop"),
		staging(t, atRest()).run("status shop"),
		staging(t, atRest().then(0, apply("v2"))).run("status shop"),
		staging(t, paused).run("status deploy/shop -n prod"),
		staging(t, rolledBack().then(200)).run("status shop"),
		staging(t, missing).run("status shop"),
		staging(t, rolledBack().then(200, orphan)).run("status shop"),
		staging(t, atRest()).run("status shop -n staging"),
	)
}

func TestGet(t *testing.T) {
	cart := rolledBack().then(0, orphan, func(s *scene) {
		s.deployment.Name, s.deployment.Namespace = "cart", "staging"
		s.rollout.Name, s.rollout.Namespace, s.rollout.Spec.Deployment = "cart-2", "staging", "cart"
	})
	tenth := rolledBack().rollout
	tenth.Name, tenth.Spec.Attempt = "shop-10", 10
	th := staging(t, judging().then(300)).add(cart.deployment, cart.rollout, tenth)
	golden(t, "get",
		th.run("get"), th.run("get canaries -A"), th.run("get shop -o json"), th.run("get -n empty"), th.run("get -n empty -o json"),
		th.run("get shpo"), th.run("get shop -A"), th.run("get rollouts shop"), th.run("get rollouts -A"), th.run("get rollouts cart -n staging"),
	)
}

func TestAllThatReadPrintJSONAndYAMLAlike(t *testing.T) {
	th := staging(t, rolledBack())
	for _, command := range []string{
		"get", "get rollouts", "status shop", "wait shop", "explain shop", "version", "plan -f ../../examples/shop", "validate ../../examples/shop",
	} {
		asJSON := th.run(command + " -o json").stdout
		require.True(t, json.Valid([]byte(asJSON)), command)
		converted, err := yaml.YAMLToJSON([]byte(th.run(command + " -o yaml").stdout))
		require.NoError(t, err)
		assert.JSONEq(t, asJSON, string(converted), command)
	}
}

func TestOthersTextCannotDriveTheTerminal(t *testing.T) {
	th := staging(t, judging().then(90, rollBack("CrashLooping", "\x1b[2Jpanic\u009b\u202e\nState: Stable")))
	for _, command := range []string{"status shop", "status shop -o json", "status shop -o yaml", "wait shop", "explain shop"} {
		got := th.run(command).stdout
		assert.Contains(t, got, "panic", command)
		assert.NotRegexp(t, "\x1b|\u009b|\u202e|\nState: Stable", got, command)
	}
}
