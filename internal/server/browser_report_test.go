package server

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/haldane-dev/haldane/internal/console"
	"github.com/haldane-dev/haldane/lab/tools/browser"
	"github.com/haldane-dev/haldane/rollout/status"
)

func observedApp(name, outcome, message string) fakeApp {
	return fakeApp{name: name, spec: "mode: observe, analysis: {templates: [http]}", status: "state: Observing, reason: " + outcome, rollouts: []fakeRollout{{
		"v2", "trigger: NewRevision", `stage: Observed, endedAt: LATER, observation: {outcome: ` + outcome + `, confidence: Medium}, result: {message: "` + message + `"},
		phases: [{name: observed, servingAt: EARLIER, evidence: {at: LATER, result: {verdict: pass, requests: 12000}}}]`,
	}}}
}

func TestTheReportInTheConsole(t *testing.T) {
	t.Parallel()
	n := night{browser.Start(t), serve(t, startPrometheus(t)), newFakeCluster(t)}
	for _, app := range []fakeApp{
		observedApp("prod/shop", "WouldPromote", "no metric is worse"),
		observedApp("prod/cart", "WouldRollBack", "http-errors: 30% against 0% <b>in main</b>"),
		observedApp("secret/vault", "WouldRollBack", "the key was wrong"),
		{name: "test/mail", status: "state: Stable, lacks: [{reason: NoMetrics, message: there is nothing to judge}]", rollouts: []fakeRollout{promoted("v1", "trigger: FirstDeployment", "")}},
	} {
		n.cluster.addApp(app)
	}
	n.server.pages = console.Options{
		Cluster: status.ClusterOf(n.cluster, nil), Key: "KEY", DaemonNamespace: "haldane-system",
		Runnable: func(command string) string { return command + " --context night" },
	}
	n.server.restart(0)
	n.open("/?key=KEY")
	n.Press("Report")
	n.Sees("3 releases of 4 apps in the last 30d")
	n.Picture("report")
	assert.Equal(t, "Would promote, Would roll back", n.all("#figures .mark"))
	assert.Contains(t, n.all("#rollbacks"), "30% against 0% <b>in main</b>")
	assert.Equal(t, "Ready, Not ready, Not ready, Enforced", n.all("#readiness .mark"))
	assert.Equal(t, `kubectl patch canaries.haldane.dev shop -n prod --type=merge -p '{"spec":{"mode":"enforce"}}' --context night`, n.all("#enforce .command"))
	n.Screen(360, 740, "dark")
	n.Picture("report-phone")
	assert.EqualValues(t, 360, n.Eval("document.documentElement.scrollWidth"), "it fits a phone")

	n.Fill("Namespace", "test")
	n.Press("Show")
	n.Sees("0 releases of 1 app")
	assert.Empty(t, n.Errors())
	assert.Contains(t, n.open("/report?since=soon"), "such as 12h or 7d")
}
