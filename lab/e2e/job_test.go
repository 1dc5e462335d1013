package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/lab/internal/shop"
)

func jobScenarios() []scenario {
	return []scenario{failedJobIsRetriedAndPasses, jobThatNeverRanIsNoSuccess, failedJobInStableRestoresMain, freezeHoldsUpAllButARollback}
}

// hooksVariable holds the URL below which the daemon may call webhooks.
const hooksVariable = "HALDANE_E2E_HOOKS"

// serveHooks accepts a call only if it tells of the phase that its path names.
func serveHooks(t *testing.T) (url string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var facts struct{ Phase string }
		if json.NewDecoder(r.Body).Decode(&facts) != nil || "/"+facts.Phase != r.URL.Path {
			w.WriteHeader(http.StatusConflict)
		}
	}))
	t.Cleanup(server.Close)
	t.Setenv(hooksVariable, server.URL)
	return server.URL
}

func shellJob(name, image, script, more string) string {
	return fmt.Sprintf("{name: %s, %s pod: {containers: [{name: sh, image: %q, command: [/bin/sh, -c, %q]}]}}", name, more, image, script)
}

func withJobs(first, stable, jobs string) string {
	return fmt.Sprintf("phases: [{name: first, percent: 25, %s}, {name: stable, percent: 100, %s}], jobs: [%s]", first, stable, jobs)
}

func failedJobIsRetriedAndPasses(a *app) {
	mended := filepath.Join(a.TempDir(), "mended")
	a.managed(withJobs("verify: [smoke]", "postdeploy: [tell]",
		shellJob("smoke", "sh", `echo "$HALDANE_PHASE at $HALDANE_PERCENT on $HALDANE_CANARY_SERVICE"; test -e `+mended, "onFailure: hold,")+
			", {name: tell, webhook: '"+os.Getenv(hooksVariable)+"/stable'}"))
	a.release("v2")
	a.reaches("JobFailed", "first")
	assert.Equal(a, "first at 25 on shop-canary\n", a.haldane(0, "job", "logs", "shop", "smoke"))
	assert.Contains(a, a.kubectl("get", "endpointslices", "--selector=kubernetes.io/service-name=shop-canary", "--output=yaml"), "name: shop-canary-")

	require.NoError(a, os.WriteFile(mended, nil, 0o600))
	a.haldane(0, "job", "retry", "shop", "smoke", "--reason=mended")
	a.wait(0)
	assert.Regexp(a, `(?s)smoke +Failed.*smoke +Succeeded.*stable-1 +postdeploy +tell +Succeeded`, a.haldane(0, "job", "list", "shop"))
	assert.Contains(a, a.haldane(0, "job", "get", "shop", "first-1"), "Failed")
	a.until("only the shop's own Service is left", func() bool { return a.kubectl("get", "services", "--output=name") == "service/shop\n" })
}

func jobThatNeverRanIsNoSuccess(a *app) {
	a.deploy()
	a.apply(canary(withJobs("verify: [tell]", "", "{name: tell, webhook: 'http://127.0.0.1:1/'}")))
	a.reaches("WebhookNotAllowed")

	a.manage(withJobs("predeploy: [check]", "", shellJob("check", "sh:1-missing", "true", "timeout: 3s,")))
	a.release("v2")
	assert.Contains(a, a.wait(1), "job check did not succeed")
	assert.Zero(a, a.pods.ever("canary v2"))

	// It exits with 0 when it is told to stop.
	a.apply(canary(withJobs("verify: [check]", "", shellJob("check", "sh", "trap 'exit 0' TERM; sleep 600 & wait", ""))))
	a.release("v3")
	a.runs("1 canary v3, 1 control v1, 1 job sh, 2 main v1")
	a.kubectl("delete", "pods", "--selector=haldane.dev/group=job", "--wait=false")
	assert.Contains(a, a.wait(1), "evicted or deleted")
}

func failedJobInStableRestoresMain(a *app) {
	a.managed(withJobs("gate: automatic", "verify: [tell]", "{name: tell, webhook: '"+os.Getenv(hooksVariable)+"/another-phase'}"))
	a.load(20)
	first := a.template()
	a.release("v2")
	a.until("main is restored", func() bool { return len(a.rollouts()) == 2 && a.rollouts()[1].Status.Stage == "RolledBack" })
	assert.Contains(a, a.rollouts()[1].Status.Result.Message, "409 Conflict")
	assert.Equal(a, first, a.template())
	a.runs("2 main v1")

	a.release("v2")
	a.wait(1)
	assert.Equal(a, 2, a.pods.ever("main v2"))
	a.noRequestFailed()
}

func freezeHoldsUpAllButARollback(a *app) {
	const frozen = ", schedule: {freezes: [{from: 2020-01-01, to: 2199-12-31, reason: stocktaking}]}"
	a.underAnalysis(analysed + ", schedule: {}")
	a.release("v2")
	a.steer("pause")
	a.reaches("Paused")
	a.apply(canary(analysed + frozen))
	a.steer("resume")
	assert.Contains(a, a.reaches("WindowClosed").Message, "(stocktaking); the next window opens at Wed 2200-01-01 00:00 UTC")

	mend := a.disturb(func(b *shop.Behaviour) { b.ErrorRate = 0.6 }, "canary")
	a.wait(1)
	mend()

	a.release("v3")
	a.reaches("WindowClosed")
	a.haldane(2, "promote", "shop")
	assert.Zero(a, a.pods.ever("canary v3"))
	a.haldane(0, "override", "shop", "--reason=agreed")
	a.steer("promote")
	a.wait(0)
	assert.Equal(a, "admin", a.rollout().Status.OverriddenBy)
}

func jobIsStartedOnce(a *app) {
	dir := a.TempDir()
	a.managed(withJobs("verify: [count]", "", shellJob("count", "sh", "cd "+dir+"; echo run >>runs; until test -e done; do sleep 0.2; done", "")))
	a.release("v2")
	a.runs("1 canary v2, 1 control v1, 1 job sh, 2 main v1")
	a.withoutDaemon(func() {
		require.NoError(a, os.WriteFile(filepath.Join(dir, "done"), nil, 0o600))
		a.kubectl("wait", "jobs", "--all", "--for=condition=Complete", "--timeout="+patience.String())
	})
	a.wait(0)
	runs, err := os.ReadFile(filepath.Join(dir, "runs"))
	require.NoError(a, err)
	assert.Equal(a, "run\n", string(runs))
}

// It runs alone, since it stops every rollout in the cluster.
func clusterScheduleCoversEveryCanary(a *app) {
	const schedule = "{apiVersion: haldane.dev/v1alpha1, kind: ClusterSchedule, metadata: {name: all}, spec: {%s}}"
	assert.ErrorContains(a, a.tryApply("---\n"+fmt.Sprintf(schedule, "timeZone: Mars")), "use an IANA name")
	a.apply("---\n" + fmt.Sprintf(schedule, "freezes: [{from: 2020-01-01, to: 2199-12-31}]"))
	a.managed(byHand)
	a.release("v2")
	a.says("ClusterSchedule all has a freeze")
	a.kubectl("delete", "clusterschedule", "all")
	a.atGate("canary-25")
}
