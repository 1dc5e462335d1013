package analysis

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/lab/tools/backfill"
	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/prometheus"
	"github.com/haldane-dev/haldane/providers/registry"
)

// exported is what each built-in template reads. The labels of a proxy's series say whose they are, with NS and GROUP.
type exported struct{ counter, histogram, labels, args string }

func exporters() map[string]exported {
	const nginx = "nginx_ingress_controller_request"
	return map[string]exported{
		"http":    {"http_requests_total", "http_request_duration_seconds", "code=200", ""},
		"spring":  {"", "http_server_requests_seconds", "status=200", ""},
		"grpc":    {"grpc_server_handled_total", "grpc_server_handling_seconds", "grpc_code=OK grpc_type=unary", ""},
		"istio":   {"istio_requests_total", "istio_request_duration_milliseconds", "reporter=destination response_code=200", ""},
		"linkerd": {"response_total", "response_latency_ms", "direction=inbound classification=success status_code=200", ""},
		"traefik": {"traefik_service_requests_total", "traefik_service_request_duration_seconds", "code=200 service=NS-shop-GROUP-80@kubernetescrd", ""},
		"traefik under a ServiceMonitor": {"traefik_service_requests_total", "traefik_service_request_duration_seconds",
			"code=200 service=metrics exported_service=NS-shop-GROUP-80@kubernetescrd", "serviceLabel=exported_service"},
		"istio-ambient": {"istio_requests_total", "istio_request_duration_milliseconds",
			"reporter=waypoint response_code=200 destination_workload_namespace=NS destination_workload=shop-GROUP", ""},
		"ingress-nginx": {nginx + "s", nginx + "_duration_seconds", "status=200 namespace=NS service=shop-main canary=NS-shop-GROUP-80", ""},
		"ingress-nginx under a ServiceMonitor": {nginx + "s", nginx + "_duration_seconds",
			"status=200 service=metrics exported_namespace=NS exported_service=shop-main canary=NS-shop-GROUP-80", "namespaceLabel=exported_namespace serviceLabel=exported_service"},
	}
}

func (e exported) write(p past, more string) {
	write := func(p past, replicaSets, labels string) {
		if p.writeHistogram(replicaSets, e.histogram, labels+" "+more); e.counter != "" {
			p.write(replicaSets, e.counter, labels+" "+more, perSecond(100))
		}
	}
	if !strings.Contains(e.labels, "NS") {
		write(p, everyone, e.labels)
		return
	}
	proxy := p
	proxy.namespace = "edge"
	for _, group := range []string{"canary", "control", "main"} {
		labels := strings.NewReplacer("NS", p.namespace, "GROUP", group).Replace(e.labels)
		write(proxy, "proxy-1", strings.NewReplacer("workload=shop-main", "workload=shop", "canary="+p.namespace+"-shop-main-80", "").Replace(labels))
	}
}

// watchedTransport fails the test if a query's answer has a series of the other namespace, each of which has the route /vault.
type watchedTransport struct{ t *testing.T }

func (w watchedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(r)
	if err != nil || strings.Contains(r.URL.Path, "/label/") {
		return response, err
	}
	defer func(body io.Closer) { _ = body.Close() }(response.Body)
	body, err := io.ReadAll(response.Body)
	assert.NotContains(w.t, string(body), "/vault")
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, err
}

// judgeAsACanary confines an analysis as the daemon does. It fails if the arguments are refused.
func (p past) judgeAsACanary(name string, given map[string]string) (Report, error) {
	store, err := prometheus.New(providers.Endpoint{Address: p.address, Transport: p.transport})
	require.NoError(p.t, err)
	args := template.Arguments{Given: given, Ambient: map[string]string{
		"namespace": "prod", "deployment": "shop", "canaryService": "shop-canary", "controlService": "shop-control", "mainService": "shop-main",
	}}
	r := request(p.t, "metrics:"+httpErrors)
	if r.Templates, err = template.Resolve([]string{name}, args); err != nil {
		return Report{}, err
	}
	r.Namespace, r.Trusted = "prod", template.Trusted([]string{name}, args)
	run, err := New(registry.Only(store), r)
	if err != nil {
		return Report{}, err
	}
	return run.Advance(p.t.Context(), second(p.until)), nil
}

// widenings are arguments that aim at the namespace bank, whose series have stage="prod".
func widenings() []string {
	return []string{
		"namespace=bank", "namespaceLabel=stage", "namespaceLabel=stage namespace=bank", "namespaceLabel=stage podLabel=instance strata=route",
		"namespaceLabel=stage requestsMetric=traefik_service_requests_total", "namespaceLabel=stage statusLabel=route",
		"servicePort=80|bank.*", "servicePort=.+ mainService=.+", "serviceLabel=stage", `filter=namespace="bank"`, `filter=namespace=~".+"`,
	}
}

func arguments(pairs string) map[string]string {
	given := map[string]string{"minDuration": "1m"}
	for pair := range strings.FieldsSeq(pairs) {
		name, value, _ := strings.Cut(pair, "=")
		given[name] = value
	}
	return given
}

// The namespaces prod and bank run the same app under the same names.
func TestABuiltInTemplateReadsItsOwnAppAndNoOther(t *testing.T) {
	t.Parallel()
	address := backfill.Start(t)
	for title, e := range exporters() {
		for namespace, more := range map[string]string{"prod": "route=/cart", "bank": "route=/vault stage=prod"} {
			e.write(past{t: t, address: address, namespace: namespace, pods: 2, interval: 10, until: 200}, more+" job="+strings.ReplaceAll(title, " ", "-"))
		}
	}
	for title, e := range exporters() {
		t.Run(title, func(t *testing.T) {
			p := past{t: t, address: address, until: 200, transport: watchedTransport{t}}
			name := strings.Fields(title)[0]
			report, err := p.judgeAsACanary(name, arguments(e.args))
			require.NoError(t, err)
			assert.Equal(t, judge.Pass, report.Result.Verdict, report.Result.Summary)

			p.until = 30
			for _, widening := range widenings() {
				report, err = p.judgeAsACanary(name, arguments(e.args+" "+widening))
				require.False(t, t.Failed() || strings.Contains(fmt.Sprint(report, err), "/vault"), "with %s", widening)
			}
		})
	}
}
