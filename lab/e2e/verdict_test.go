package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/cli"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/lab/internal/install"
	"github.com/haldane-dev/haldane/lab/internal/sample"
	"github.com/haldane-dev/haldane/lab/internal/shop"
	"github.com/haldane-dev/haldane/rollout/policy"
)

func verdictScenarios() []scenario {
	return []scenario{
		sharedOutageIsRiddenOutThenPromoted, goodReleaseIsPromotedAndLeavesNoTrace, badReleaseIsRolledBackAndExplained,
		canaryThatFailsWhilePausedIsRolledBack, canaryIsJudgedWhileItsControlIsLate, darkMetricsNeverPass,
		noTrafficIsInconclusive, metricThatDoesNotExistNeverPasses, evidenceCarriesOnAcrossPhasesAndReplays,
	}
}

// verdict is the judge's latest word on the first phase.
func (a *app) verdict() (result judge.Result) {
	if evidence := a.rollout().Status.Phases[0].Evidence; evidence != nil {
		require.NoError(a, json.Unmarshal(evidence.Result.Raw, &result))
	}
	return result
}

func goodReleaseIsPromotedAndLeavesNoTrace(a *app) {
	a.underAnalysis(analysed)
	a.release("v2")
	assert.Contains(a, a.wait(0), "promoted")
	a.runs("2 main v2")
	assert.Equal(a, 1, a.pods.ever("control v1"))
	assert.Equal(a, "AnalysisPassed", a.rollout().Status.Result.Reason)
	a.hasEvent("Promoted")

	_, err := a.tryKubectl(a.shop.Manifests(), "diff", "--filename=-")
	require.NoError(a, err, "the cluster differs from Git")
	assert.Equal(a, "deployment.apps/shop\n", a.kubectl("get", "deployments", "--output=name"))
	assert.NotContains(a, a.kubectl("get", "haldane", "--output=json"), secretValue)

	a.until("the Deployment is marked stable", func() bool { return a.deployment().Annotations["haldane.dev/state"] == "Stable" })
	atRest := time.Now()
	a.scale(3)
	a.runs("3 main v2")
	a.noRequestFailed()
	writes, err := a.lab.Writes(install.DaemonUser(), atRest)
	require.NoError(a, err)
	for _, write := range writes {
		assert.NotEqual(a, a.shop.Namespace, write.Namespace, "written at rest: %s", write)
	}
}

func badReleaseIsRolledBackAndExplained(a *app) {
	a.underAnalysis(analysed)
	a.kubectl("set", "image", "deployment/shop", "shop=shop:v2-errors")
	assert.Contains(a, a.wait(1), "rolled back")
	a.runs("2 main v1")
	a.mainNeverRan("v2-errors")
	assert.Zero(a, a.noRequestDropped().ByVersion["v1"].Errors)
	assert.Equal(a, "RolledBack", a.deployment().Annotations["haldane.dev/state"])
	a.hasEvent("AnalysisFailed")

	// The receipt is written to a Rollout that has ended, which must keep its evidence and templates.
	a.haldane(2, "advance", "shop")
	assert.Len(a, a.rollout().Status.Commands, 1)
	assert.Contains(a, a.haldane(0, "explain", "shop"), a.verdict().Metrics[0].Sentence)
	assert.Regexp(a, `"verdict": ?"fail"`, a.replayed())
}

// replayed records the last phase that was judged from the metrics store, and judges that again.
func (a *app) replayed() string {
	recording := filepath.Join(a.TempDir(), "recording.json")
	assert.NotContains(a, a.haldane(0, "explain", "shop", "--recording="+recording, "--prometheus="+a.lab.PrometheusURL), "warning")
	var replayed strings.Builder
	command := commandLine()
	command.SetOut(&replayed)
	command.SetArgs([]string{"replay", "--output=json", recording})
	cli.Run(a.Context(), command)
	return replayed.String()
}

func evidenceCarriesOnAcrossPhasesAndReplays(a *app) {
	a.shop.Router = sample.HTTPRoute
	// The proof takes some 400 requests, and the first phase has 60 by its minDuration.
	a.judgeBy("minDuration: 5s, " + strings.Replace(errorsMetric, "4%", "1%", 1))
	a.managed(a.routed("percentages: [20, 50], analysis: {templates: [errors]}"))
	a.load(60)
	a.release("v2")
	a.reaches("Analysing", "canary-50")
	a.wait(0)

	ended := a.rollout().Status
	small, last := ended.Phases[0], ended.Phases[1]
	assert.Equal(a, []any{"AnalysisPassed", small.ServingAt}, []any{ended.Result.Reason, last.EvidenceFrom})
	assert.Equal(a, judge.Undecided, a.verdict().Verdict, "the small phase needs no proof")
	measured, err := policy.ParsePercent(string(last.Measured))
	require.NoError(a, err)
	assert.InDelta(a, 50, measured.Float(), 10)
	assert.True(a, slices.ContainsFunc(ended.Shares, func(s v1alpha1.Share) bool { return s.Canary == 20_00 && s.Control == 20_00 }), ended.Shares)
	assert.Contains(a, fmt.Sprint(ended.Zones), "shop-canary-")
	assert.Regexp(a, `(?s)canary-20: passed.*a later phase makes the full check.*canary-50: passed.*% measured.*with the earlier phases`, a.haldane(0, "explain", "shop"))
	assert.Regexp(a, `"verdict": ?"pass"`, a.replayed())
}

func sharedOutageIsRiddenOutThenPromoted(a *app) {
	a.judgeBy("minDuration: 20s, " + errorsMetric)
	a.managed(analysed)
	a.load(80)
	a.release("v2")
	a.until("the canary is being judged", func() bool { return a.status().Phase != "" && a.verdict().Requests > 0 })

	mend := a.disturb(func(b *shop.Behaviour) { b.ErrorRate = 0.5 })
	a.until("the outage has hit all groups", func() bool { return a.traffic.Snapshot().AppErrors > 200 })
	mend()

	a.wait(0)
	assert.Equal(a, "AnalysisPassed", a.rollout().Status.Result.Reason)
	for pod, counts := range a.traffic.Snapshot().ByPod {
		if strings.Contains(pod, "-canary-") || strings.Contains(pod, "-control-") {
			assert.Greater(a, counts.Errors, 20, pod)
		}
	}
}

func canaryThatFailsWhilePausedIsRolledBack(a *app) {
	a.underAnalysis(analysed)
	a.release("v2")
	a.steer("pause")
	a.until("the phase would pass", func() bool { return a.verdict().Verdict == judge.Pass })
	a.reaches("Paused", "canary-25")

	a.disturb(func(b *shop.Behaviour) { b.ErrorRate = 0.6 }, "canary")
	a.wait(1)
	assert.Equal(a, "AnalysisFailed", a.status().Reason)
	a.mainNeverRan("v2")
}

func canaryIsJudgedWhileItsControlIsLate(a *app) {
	a.underAnalysis(analysed)
	a.disturb(func(b *shop.Behaviour) { b.Unready = true }, "control")
	a.release("v2-errors")
	assert.Contains(a, a.wait(1), "in main")
	assert.Equal(a, "AnalysisFailed", a.status().Reason)
}

func darkMetricsNeverPass(a *app) {
	a.judgeBy("minDuration: 1s, maxDuration: 3s, " + errorsMetric)
	a.managed("percentages: [25], analysis: {templates: [errors], onInconclusive: advance, minRequests: 1}")
	a.load(40)
	a.disturb(func(b *shop.Behaviour) { b.MetricsDark = true }, "canary")
	a.release("v2")
	a.reaches("NoData")
	a.haldane(2, "advance", "shop")

	a.apply(canary("percentages: [25], analysis: {templates: [errors], onInconclusive: advance, minRequests: 1, noDataDeadline: 12s}"))
	a.wait(1)
	assert.Equal(a, "NoData", a.status().Reason)
	assert.Contains(a, strings.Join(a.rollout().Status.Phases[0].Evidence.Queries, "\n"), `pod=~"shop-canary-`)
	a.mainNeverRan("v2")
}

func noTrafficIsInconclusive(a *app) {
	a.judgeBy("minDuration: 3s, maxDuration: 12s, " + errorsMetric)
	a.managed("percentages: [25], analysis: {templates: [errors], onInconclusive: rollback}")
	a.release("v2")
	assert.Regexp(a, `inconclusive.* [\d,]+ requests`, strings.ToLower(a.wait(3)))
	a.mainNeverRan("v2")
}

func metricThatDoesNotExistNeverPasses(a *app) {
	err := a.tryApply("{apiVersion: haldane.dev/v1alpha1, kind: AnalysisTemplate, metadata: {name: errors}, spec: {metrics: []}}")
	assert.ErrorContains(a, err, "spec.metrics")

	a.judgeBy("minDuration: 2s, metrics: [{name: errors, ratio: {bad: http_erors_total, total: http_requests_total}, tolerance: {absolute: 20%}}]")
	a.managed(analysed)
	a.load(40)
	a.release("v2")
	a.says("http_erors_total")
	a.until("the canary has served enough to pass", func() bool { return a.traffic.Snapshot().ByVersion["v2"].Answered > 120 })
	a.apply(canary("percentages: [25], analysis: {templates: [errors], noDataDeadline: 1s}"))
	assert.Contains(a, a.wait(1), "http_erors_total")
	a.mainNeverRan("v2")
}
