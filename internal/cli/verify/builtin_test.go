package verify

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/haldane-dev/haldane/judge"
)

// instrumentation is the names under which one library or proxy reports requests.
type instrumentation struct {
	template, counter, histogram string
	unit                         float64
	common, good, bad            []string
	flags                        []string
}

// check has a group that is the same as the control, one with errors, and a slow one.
func (i instrumentation) check(t *testing.T, a *app) {
	a.until = 200
	a.write("control same failing slow", i.counter, perSecond(100), slices.Concat(i.common, i.good)...)
	a.write("failing", i.counter, perSecond(5), slices.Concat(i.common, i.bad)...)
	a.latency("control same failing", i.histogram, i.unit, 1, i.common...)
	a.latency("slow", i.histogram, i.unit, 2, i.common...)
	verify := func(group string, code int) outcome {
		flags := []string{"--canary", "group=" + group, "--arg", "minDuration=2m", "--to", rfc3339(second(180)), "-o", "json"}
		return a.past(i.template, append(flags, i.flags...)...).exits(t, code).json(t)
	}
	assert.Empty(t, verify("same", 0).Warnings)
	assert.Contains(t, verify("failing", 1).Summary, i.template+"-errors: 4.")
	assert.Contains(t, verify("slow", 1).Summary, i.template+"-latency: p95 ")
}

func builtInScenarios() scenarios {
	istio := func(bad ...string) instrumentation {
		return instrumentation{
			template: "istio", counter: "istio_requests_total", histogram: "istio_request_duration_milliseconds", unit: 1000,
			common: []string{"reporter=destination"}, good: []string{"response_code=200"}, bad: bad,
		}
	}
	return scenarios{
		"http reads OpenTelemetry's names": instrumentation{
			template: "http", counter: "http_server_request_duration_seconds_count", histogram: "http_server_request_duration_seconds", unit: 1,
			good: []string{"http_response_status_code=200"}, bad: []string{"http_response_status_code=503"},
		}.check,
		"http reads the names that it is given": instrumentation{
			template: "http", counter: "http_server_requests_seconds_count", histogram: "http_server_requests_seconds", unit: 1,
			good: []string{"status=200"}, bad: []string{"status=500"}, flags: []string{
				"--arg", "requestsMetric=http_server_requests_seconds_count", "--arg", "statusLabel=status", "--arg", "durationMetric=http_server_requests_seconds",
			},
		}.check,
		"grpc": instrumentation{
			template: "grpc", counter: "grpc_server_handled_total", histogram: "grpc_server_handling_seconds", unit: 1,
			common: []string{"grpc_type=unary", "grpc_service=shop.Cart"}, good: []string{"grpc_code=NotFound"}, bad: []string{"grpc_code=Internal"},
		}.check,
		"istio counts HTTP's errors":              istio("response_code=503").check,
		"istio counts gRPC's errors":              istio("response_code=200", "grpc_response_status=13").check,
		"istio counts an error of both only once": istio("response_code=503", "grpc_response_status=14").check,
		"http never passes an app whose status label it does not know": func(t *testing.T, a *app) {
			a.write("other", "http_requests_total", perSecond(1), "code=200")
			a.write(everyone, "http_requests_total", perSecond(100), "result=200")
			a.write("canary", "http_requests_total", perSecond(50), "result=500")
			a.latency(everyone, "http_request_duration_seconds", 1, 1)
			assert.Equal(t, judge.NoData, a.past("http", "-o", "json").exits(t, 3).json(t).State)
		},
		"resources adds up a pod's containers, and not the pod's own total": func(t *testing.T, a *app) {
			const mebibyte = 1 << 20
			a.from = -400
			for group, use := range map[string]struct{ cores, memory float64 }{"control": {0.2, 100}, "same": {0.2, 100}, "busy": {0.6, 100}, "large": {0.2, 300}} {
				for _, container := range []string{"container=app", "container=proxy", "container=POD", "id=/kubepods/pod"} {
					a.write(group, "container_cpu_usage_seconds_total", func(at float64) float64 { return use.cores * (at + 3000) }, container)
					a.write(group, "container_memory_working_set_bytes", steady(use.memory*mebibyte), container)
				}
			}
			o := a.past("resources", "--canary", "group=same", "-o", "json").exits(t, 0).json(t)
			assert.InDelta(t, 0.4, *o.Metrics[0].Canary.Value, 1e-6)
			assert.InDelta(t, 200*mebibyte, *o.Metrics[1].Canary.Value, 1)
			assert.Contains(t, a.past("resources", "--canary", "group=busy").exits(t, 1).stdout, "): resources-cpu")
			assert.Contains(t, a.past("resources", "--canary", "group=large").exits(t, 1).stdout, "): resources-memory")
		},
	}
}
