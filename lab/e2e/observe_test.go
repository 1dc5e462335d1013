package e2e

import (
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/config/v1alpha1"
)

func observeScenarios() []scenario {
	return []scenario{observedBadReleaseGoesOutAndIsUndone, uncheckedCanaryEnforcesOnceAppliedAgain}
}

func observedBadReleaseGoesOutAndIsUndone(a *app) {
	a.underAnalysis("mode: observe, " + analysed)
	query := url.QueryEscape(`count_over_time(http_requests_total{namespace="` + a.shop.Namespace + `"}[1m]) > 8`)
	a.until("there is a time before to compare with", func() bool {
		response, err := http.Get(a.lab.PrometheusURL + "/api/v1/query?query=" + query)
		require.NoError(a, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		return err == nil && strings.Contains(string(body), `"value"`)
	})
	a.release("v3-errors")
	assert.Contains(a, a.wait(1), "would have rolled back")
	a.runs("2 main v3-errors")
	assert.Contains(a, a.haldane(0, "explain", "shop", "-o", "json"), `"verdict": "fail"`)
	assert.Contains(a, a.haldane(2, "abort", "shop"), "only observes")
	assert.NotContains(a, a.kubectl("get", "deployments,replicasets,services", "-o", "yaml"), "haldane.dev/")
	a.hasEvent("WouldRollBack")

	undo := strings.Fields(a.rollout().Status.Observation.Undo)
	require.Equal(a, "kubectl", undo[0])
	a.kubectl(undo[1:]...)
	a.wait(0)
	a.runs("2 main v1")
	assert.Equal(a, v1alpha1.NotJudged, a.rollout().Status.Observation.Outcome)
}

func uncheckedCanaryEnforcesOnceAppliedAgain(a *app) {
	a.managed("percentages: [50]")
	a.kubectl("patch", "canary", "shop", "--type=merge", "-p", `{"unchecked": true}`)
	a.reaches("Unchecked")
	a.kubectl("label", "canary", "shop", "team=web")
	assert.NotContains(a, a.deployment().Labels, "haldane.dev/managed")

	a.apply(canary("percentages: [50]"), "--server-side")
	a.reaches("Approved")
	assert.Equal(a, 2, a.pods.ever("main v1"), "a change of mode restarted a pod")
}
