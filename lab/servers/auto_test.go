package servers

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/haldane-dev/haldane/analysis"
	"github.com/haldane-dev/haldane/analysis/auto"
	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/lab/tools"
	"github.com/haldane-dev/haldane/lab/tools/process"
	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/prometheus"
)

// traefik serves its own ping and metrics, and a 404 for all else.
func traefik(t *testing.T) string {
	addresses, err := process.FreeAddresses(1)
	require.NoError(t, err)
	server, err := process.Start(process.Command{Path: tools.Require(t, "traefik"), Log: filepath.Join(t.TempDir(), "traefik.log"), Args: []string{
		"--entrypoints.traefik.address=" + addresses[0], "--metrics.prometheus=true", "--ping=true",
		"--global.checkNewVersion=false", "--global.sendAnonymousUsage=false",
	}})
	require.NoError(t, err)
	t.Cleanup(server.Kill)
	require.NoError(t, server.Await(t.Context(), process.Answers(http.DefaultClient, "http://"+addresses[0]+"/ping")))
	return addresses[0]
}

// Each server is scraped as two pods, so that what is chosen can be shown to have data for an analysis.
func TestTheTemplateAutoFindsTheMetricsOfRealServers(t *testing.T) {
	other := strings.TrimPrefix(tools.Prometheus(t, "{}"), "http://")
	servers := map[string]struct{ address, path, template, compares string }{
		"node":       {Node(t).Start(t, None), "/search", "auto/http", "http_request_duration_seconds"},
		"jvm":        {JVM(t).Start(t, None), "/search", "auto/spring", "http_server_requests_seconds"},
		"prometheus": {other, "/api/v1/labels", "auto/http", "the errors in prometheus_http_requests_total, and the latency in prometheus_http_request_duration_seconds"},
		"traefik":    {traefik(t), "/none", "auto/http", "the errors in traefik_entrypoint_requests_total, and the latency in traefik_entrypoint_request_duration_seconds"},
	}
	var targets []string
	for name, s := range servers {
		for _, pod := range []string{"old-aaaaa", "new-aaaaa"} {
			targets = append(targets, fmt.Sprintf("{targets: ['%s'], labels: {namespace: %s, pod: %s}}", s.address, name, pod))
		}
	}
	address := tools.Prometheus(t, "scrape_configs: [{job_name: pods, scrape_interval: 1s, static_configs: ["+strings.Join(targets, ",")+"]}]")
	store, err := prometheus.New(providers.Endpoint{Address: address})
	require.NoError(t, err)
	start := time.Now().Truncate(time.Second)

	for name, s := range servers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			require.EventuallyWithT(t, func(c *assert.CollectT) {
				response, err := http.Get("http://" + s.address + s.path)
				require.NoError(c, err)
				_ = response.Body.Close()
				chosen, err := auto.Find(t.Context(), store, auto.App{Namespace: name, Pods: "old-.*", Spec: &corev1.PodSpec{}}, time.Now())
				require.NoError(c, err)
				require.Len(c, chosen, 1)
				require.Equal(c, s.template, template.ChosenName(chosen[0]))
				require.Contains(c, chosen[0].Compares, s.compares)

				named := auto.Expand(v1alpha1.PhaseAnalysis{Templates: []string{template.Auto}, Args: map[string]string{"step": "1s", "ingestionDelay": "1s"}}, chosen)
				templates, err := template.Resolve(named.Templates, template.Arguments{Given: named.Args})
				require.NoError(c, err)
				run, err := analysis.New(store, analysis.Request{
					Templates: templates, Start: start,
					Canary: analysis.Group{Namespace: name, ReplicaSets: []string{"new"}}, Control: analysis.Group{Namespace: name, ReplicaSets: []string{"old"}},
				})
				require.NoError(c, err)
				result := run.Advance(t.Context(), time.Now()).Result
				require.Len(c, result.Metrics, 3)
				require.Positive(c, result.Requests)
				for _, metric := range result.Metrics {
					require.Equal(c, judge.Undecided, metric.Verdict, "%s: %s", metric.Name, result.Summary)
				}
			}, time.Minute, 250*time.Millisecond)
		})
	}
}
