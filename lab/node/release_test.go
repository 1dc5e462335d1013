//go:build linux

package node

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/lab/internal/load"
	"github.com/haldane-dev/haldane/lab/internal/node"
)

func releaseScenarios() []scenario {
	return []scenario{
		goodReleaseIsPromoted, errorsAreRolledBack, slownessIsRolledBack, initContainerAndSidecarArePromoted,
		jobsRunAndShowTheirLogs, initAndCheckReachPrometheus, keptConnectionsPassNothing,
	}
}

// analysed decides in seconds. Latency here is the clock's, on a busy machine, and so has a wide tolerance.
const analysed = `percentages: [25], analysis: {templates: [http], args: {
  minDuration: 10s, step: 1s, errorsAbsolute: 4%, quantile: 50%, latencyRelative: 100%, latencyAbsolute: 20ms}}`

func goodReleaseIsPromoted(a *app) {
	a.managed(analysed, 50)
	a.release("v2")
	a.wait(0)
	assert.Regexp(a, `(?s)Verdict: +pass.*http-errors.*http-latency`, a.haldane(0, "explain", "shop"))
	a.runs("2 main v2")
}

func errorsAreRolledBack(a *app) {
	a.managed(analysed, 50)
	a.failing = "v2-errors"
	a.release(a.failing)
	assert.Contains(a, a.wait(1), "http-errors")
	a.runs("2 main v1")
	assert.Positive(a, a.traffic.Snapshot().AppErrors)
}

func slownessIsRolledBack(a *app) {
	a.managed(analysed, 50)
	a.release("v2-slow")
	assert.Contains(a, a.wait(1), "http-latency")
	a.runs("2 main v1")
}

func keptConnectionsPassNothing(a *app) {
	a.shop.Replicas = 1
	a.deploy()
	a.manage("percentages: [50], analysis: {templates: [http], args: {minDuration: 5s, maxDuration: 15s, step: 1s}}")
	kept := a.requests()
	kept.Header, kept.Rate, kept.MaxInFlight = nil, 20, 1
	a.traffic = load.Start(a.Context(), kept)
	a.answers("v1", 1)

	a.release("v2")
	a.until("the cause is named", func() bool { return a.status().Reason == "TooLittleTraffic" })
	assert.Regexp(a, `(?s)clients keep their connections.*Set spec.traffic.*canary-50 +50% +50% +0% `, a.haldane(0, "status", "shop"))
	assert.Regexp(a, `TooLittleTraffic +0%`, a.haldane(0, "get", "shop"))
	a.until("there is no verdict", func() bool { return strings.Contains(a.haldane(0, "explain", "shop"), "inconclusive") })
	a.runs("1 canary v2, 1 main v1")
	assert.Zero(a, a.traffic.Snapshot().ByVersion["v2"].Answered)
}

func initContainerAndSidecarArePromoted(a *app) {
	a.shop.Replicas = 1
	a.managed("percentages: [50]", 10)
	a.edit(initContainer("v1"))
	a.edit(nativeSidecar("v1"))
	a.release("v2")
	a.atGate("canary-50")
	a.answers("v2", 5)
	a.haldane(0, "advance", "shop")
	a.wait(0)
	a.runs("1 main v2")
}

func jobsRunAndShowTheirLogs(a *app) {
	// kube-proxy may hear of the canary's Service after the Job has started.
	const smoke = `until wget -q -O - http://$HALDANE_CANARY_SERVICE/ 2>/dev/null; do sleep 1; done`
	job := func(name, script string) string {
		return fmt.Sprintf("{name: %s, pod: {containers: [{name: sh, image: %q, command: [/bin/sh, -c, %q]}]}}", name, node.ShellImage, script)
	}
	a.shop.Replicas = 1
	a.managed("phases: [{name: first, percent: 50, verify: [smoke, doomed]}, {name: stable, percent: 100}], jobs: ["+job("smoke", smoke)+", "+job("doomed", "echo no luck >&2; exit 3")+"]", 10)
	a.release("v2")
	assert.Contains(a, a.wait(1), "job doomed did not succeed")
	assert.Regexp(a, `^OK from shop v2 on shop-canary-\S+\n$`, a.haldane(0, "job", "logs", "shop", "smoke"))
	assert.Equal(a, "no luck\n", a.haldane(0, "job", "logs", "shop", "doomed"))
	a.runs("1 main v1")
}

// Only pods can look up the name that the daemon has for Prometheus, so the commands must go through services/proxy.
func initAndCheckReachPrometheus(a *app) {
	a.deploy()
	a.load(40)
	var manifest string
	a.until("init finds the metrics and the traffic", func() bool {
		manifest = a.haldane(0, "init", "shop")
		return strings.Contains(manifest, "a healthy release takes")
	})
	assert.Contains(a, manifest, "- http\n")
	file := filepath.Join(a.TempDir(), "canary.yaml")
	require.NoError(a, os.WriteFile(file, []byte(manifest), 0o600))
	a.kubectl("apply", "--filename="+file)
	a.wait(0)
	report := a.haldane(0, "check")
	for _, check := range []string{"webhook", "hold", "daemon's rights", "query +http-errors", "query +http-latency", "traffic"} {
		assert.Regexp(a, `ok +`+check, report)
	}
}
