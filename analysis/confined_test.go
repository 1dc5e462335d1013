package analysis

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config/v1alpha1"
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

// wideningArguments gives a few of a template's arguments values that aim at the namespace bank.
func wideningArguments(name string, random *rand.Rand) map[string]string {
	values := map[v1alpha1.ArgumentType][]string{
		v1alpha1.ArgumentRegex:    {".+", "80|bank.*"},
		v1alpha1.ArgumentMatchers: {`namespace="bank"`, `namespace=~".+"`, `stage="prod"`, `route!=""`},
		v1alpha1.ArgumentString:   {"bank", "route", ".+"},
		v1alpha1.ArgumentName: strings.Fields("stage route job namespace exported_namespace service exported_service destination_workload_namespace " +
			"http_requests_total traefik_service_requests_total"),
	}
	given := map[string]string{}
	for _, a := range template.BuiltIn(name).Spec.Args {
		if choices := values[cmp.Or(a.Type, v1alpha1.ArgumentString)]; len(choices) > 0 && random.IntN(3) == 0 {
			given[a.Name] = choices[random.IntN(len(choices))]
		}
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
			name, given := strings.Fields(title)[0], map[string]string{"minDuration": "1m"}
			for pair := range strings.FieldsSeq(e.args) {
				arg, value, _ := strings.Cut(pair, "=")
				given[arg] = value
			}
			report, err := p.judgeAsACanary(name, given)
			require.NoError(t, err)
			assert.Equal(t, judge.Pass, report.Result.Verdict, report.Result.Summary)

			p.until = 30
			random, ran := rand.New(rand.NewPCG(1, uint64(len(title)))), 0
			for range 6 {
				given = wideningArguments(name, random)
				if report, err = p.judgeAsACanary(name, given); err == nil {
					ran++
				}
				require.False(t, t.Failed() || strings.Contains(fmt.Sprint(report, err), "/vault"), "with %v", given)
			}
			assert.Positive(t, ran)
		})
	}
}
