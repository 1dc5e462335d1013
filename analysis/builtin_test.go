package analysis

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/prometheus"
)

func (p past) startBuiltIn(name string) *Run {
	provider, err := prometheus.New(providers.Endpoint{Address: p.address, Transport: p.transport})
	require.NoError(p.t, err)
	r := request(p.t, "metrics:"+httpErrors)
	r.Canary.Namespace, r.Control.Namespace, r.Main.Namespace = p.namespace, p.namespace, p.namespace
	r.Templates, err = template.Resolve([]string{name}, template.Arguments{
		Given:   map[string]string{"minDuration": "1m"},
		Ambient: map[string]string{"namespace": p.namespace, "deployment": "shop", "canaryService": "shop-canary", "mainService": "shop-main"},
	})
	require.NoError(p.t, err)
	if name == "ingress-nginx" {
		r.Control = Group{}
	}
	return start(p.t, provider, r)
}

func (p past) judgeBuiltIn(name string) judge.Result {
	return p.startBuiltIn(name).Advance(p.t.Context(), second(p.until)).Result
}

// writeHistogram stores 100 requests a second that take about 100 units each.
func (p past) writeHistogram(replicaSets, name, labels string) {
	for le, n := range map[string]float64{"100": 50, "120": 95, "140": 100, "+Inf": 100} {
		p.write(replicaSets, name+"_bucket", labels+" le="+le, perSecond(n))
	}
	p.write(replicaSets, name+"_count", labels, perSecond(100))
	p.write(replicaSets, name+"_sum", labels, perSecond(100*100))
}

type countedTransport struct{ sent *atomic.Int32 }

func (c countedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	c.sent.Add(1)
	return http.DefaultTransport.RoundTrip(r)
}

func TestBuiltInTemplatesOnRealSeries(t *testing.T) {
	const memory, cpu = "container_memory_working_set_bytes", "container_cpu_usage_seconds_total"
	inPrometheus(t, map[string]func(*testing.T, past){
		"an app with two exporters counts once, in six requests a look": func(t *testing.T, p past) {
			p.write(everyone, "up", "", steady(1))
			p.write(everyone, "process_start_time_seconds", "", steady(1))
			p.write(everyone, "http_requests_total", "code=200", perSecond(100))
			p.writeHistogram(everyone, "http_request_duration_seconds", "code=200")
			p.writeHistogram(everyone, "http_server_request_duration_seconds", "http_response_status_code=200")
			var sent atomic.Int32
			p.transport = countedTransport{&sent}
			run := p.startBuiltIn("http")
			run.Advance(t.Context(), second(300))
			sent.Store(0)
			report := run.Advance(t.Context(), second(310))
			assert.Equal(t, judge.Pass, report.Result.Verdict, report.Result.Summary)
			assert.InDelta(t, 3*100*300, report.Result.Requests, 3000)
			assert.LessOrEqual(t, sent.Load(), int32(6))
		},
		"a sidecar's counter does not hide the app's": func(t *testing.T, p past) {
			p.write(everyone, "http_requests_total", "code=200 job=sidecar", perSecond(1))
			p.writeHistogram(everyone, "http_request_duration_seconds", "status_code=200")
			p.write(canaries, "http_request_duration_seconds_count", "status_code=500", perSecond(5))
			assert.Equal(t, judge.Fail, p.judgeBuiltIn("http").Verdict)
		},
		"a release that changes its exporter is compared in one unit": func(t *testing.T, p past) {
			p.writeHistogram(canaries, "http_server_duration_milliseconds", "http_status_code=200")
			p.write(reference, "http_requests_total", "code=200", perSecond(100))
			for le, n := range map[string]float64{"0.1": 50, "0.12": 95, "0.14": 100, "+Inf": 100} {
				p.write(reference, "http_request_duration_seconds_bucket", "le="+le, perSecond(n))
			}
			result := p.judgeBuiltIn("http")
			assert.Equal(t, judge.Pass, result.Verdict, result.Summary)
		},
		"an app with no status has no data": func(t *testing.T, p past) {
			p.writeHistogram(everyone, "http_request_duration_seconds", "")
			assert.Equal(t, judge.NoData, p.judgeBuiltIn("http").Verdict)
		},
		"resources counts each container once, and nothing else": func(t *testing.T, p past) {
			p.until = 600
			p.write(everyone, memory, "container=app id=/kubepods/pod/app image=shop", around(2e8))
			p.write(everyone, cpu, "container=app id=/kubepods/pod/app image=shop", perSecond(100))
			for _, extra := range []string{"container=app job=resource", "container=POD", "id=/kubepods/pod"} {
				p.write(canaries, memory, extra, around(2e8))
				p.write(canaries, cpu, extra, perSecond(100))
			}
			exited := p
			exited.until = 40
			exited.write(canaries, memory, "container=init", steady(2e8))
			result := p.judgeBuiltIn("resources")
			assert.Equal(t, judge.Pass, result.Verdict, result.Summary)
		},
		"a waypoint's series are sorted by their destination": func(t *testing.T, p past) {
			for _, workload := range strings.Fields("shop shop-canary shop-control") {
				labels := "reporter=waypoint destination_workload_namespace=ambient destination_workload=" + workload
				p.write("waypoint-1", "istio_requests_total", labels+" response_code=200", perSecond(100))
				p.writeHistogram("waypoint-1", "istio_request_duration_milliseconds", labels)
				if workload == "shop-canary" {
					p.write("waypoint-1", "istio_requests_total", labels+" response_code=504", perSecond(5))
				}
			}
			p.namespace = "ambient"
			assert.Equal(t, judge.Fail, p.judgeBuiltIn("istio-ambient").Verdict)
		},
		"nginx": func(t *testing.T, p past) {
			const canary = "service=shop-main canary=nginx-shop-canary-80"
			for _, labels := range []string{"service=shop-main", canary} {
				p.write("controller-1", "nginx_ingress_controller_requests", labels+" status=200", perSecond(100))
				p.writeHistogram("controller-1", "nginx_ingress_controller_request_duration_seconds", labels)
			}
			p.write("controller-1", "nginx_ingress_controller_requests", canary+" status=499", perSecond(5))
			p.write("controller-1", "nginx_ingress_controller_requests", "service=other status=500", perSecond(50))
			assert.Equal(t, judge.Fail, p.judgeBuiltIn("ingress-nginx").Verdict)
		},
	})
}
