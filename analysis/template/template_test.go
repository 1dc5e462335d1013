package template

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/judge"
)

func templateWithSpec(t *testing.T, spec string) *v1alpha1.AnalysisTemplate {
	t.Helper()
	var template v1alpha1.AnalysisTemplate
	require.NoError(t, yaml.UnmarshalStrict([]byte(spec), &template.Spec))
	return &template
}

func TestATemplateIsReadInTheJudgesTerms(t *testing.T) {
	parsed, faults := Parse(templateWithSpec(t, `
step: 15s
warmUp: 3m
errorRates: {falseRollback: 0.5%}
metricGroups: [{name: users, weight: 80}]
metrics:
- name: errors
  group: users
  ratio: {bad: 'http_requests_total{code=~"5.."}', total: http_requests_total}
  tolerance: {relative: 50%, absolute: 0.2%}
  limit: 5%
- {name: orders, ratio: {good: orders_total, total: visits_total}, tolerance: {relative: 0.1}}
- {name: latency, histogram: {series: http_request_duration_seconds, quantile: 0.95}, tolerance: {absolute: 10ms}}
- {name: mesh, histogram: {series: istio_request_duration_milliseconds_bucket, quantile: 99%}, tolerance: {absolute: 10ms}}
- {name: memory, gauge: {query: process_resident_memory_bytes, direction: either}, tolerance: {absolute: 1Ki}, advisory: true}
- {name: job, mean: {sum: job_milliseconds_sum, count: job_milliseconds_count}, tolerance: {absolute: 1s}}
- {name: calls, mean: {sum: http_client_seconds_sum, count: http_client_seconds_count}, limit: 1s}
- {name: served, ratio: {bad: a, total: b}, countsRequests: true, limit: 1%}
- {name: lag, gauge: {query: 'max(queue_lag)'}, shared: true, limit: 1000}
`))
	require.Empty(t, faults)
	assert.Equal(t, judge.Policy{
		Step: judge.Duration(15 * time.Second), MinDuration: judge.Duration(5 * time.Minute), WarmUp: judge.Duration(3 * time.Minute),
		FalseRollbackRate: 0.005, Judge: judge.MethodSequential, GroupWeights: map[string]float64{"users": 80},
	}, parsed.Policy)
	assert.Equal(t, []judge.Metric{
		{Name: "errors", Kind: judge.Ratio, Group: "users", Tolerance: judge.Tolerance{Relative: 0.5, Absolute: 0.002}, Limit: new(0.05)},
		{Name: "orders", Kind: judge.Ratio, Direction: judge.Decrease, NotRequests: true, Tolerance: judge.Tolerance{Relative: 0.1}},
		{Name: "latency", Kind: judge.Histogram, Quantile: 0.95, Unit: "seconds", Tolerance: judge.Tolerance{Absolute: 0.01}},
		{Name: "mesh", Kind: judge.Histogram, Quantile: 0.99, Unit: "ms", Tolerance: judge.Tolerance{Absolute: 10}},
		{Name: "memory", Kind: judge.Gauge, Direction: judge.Either, Unit: "bytes", Advisory: true, Tolerance: judge.Tolerance{Absolute: 1024}},
		{Name: "job", Kind: judge.Mean, Unit: "ms", NotRequests: true, Tolerance: judge.Tolerance{Absolute: 1000}},
		{Name: "calls", Kind: judge.Mean, Unit: "seconds", NotRequests: true, Limit: new(1.0), LimitOnly: true},
		{Name: "served", Kind: judge.Ratio, Limit: new(0.01), LimitOnly: true},
		{Name: "lag", Kind: judge.Gauge, Limit: new(1000.0), LimitOnly: true, Global: true},
	}, parsed.Metrics)
	assert.NoError(t, parsed.Validate())
}

func TestEachFaultOfATemplateNamesItsFieldAndCure(t *testing.T) {
	const good = "metrics: [{name: m, gauge: {query: x}, tolerance: {relative: 20%}}]\n"
	metric := func(body string) string { return "metrics: [{name: m, tolerance: {relative: 20%}, " + body + "}]" }
	tolerance := func(query, body string) string {
		return "metrics: [{name: m, gauge: {query: '" + query + "'}, tolerance: {" + body + "}}]"
	}
	for _, c := range []struct{ spec, field, cure string }{
		{"metrics: []", "metrics", "add a ratio"},
		{metric("gauge: {query: x}, advisory: true"), "metrics", "remove advisory"},
		{metric("limit: 1"), "metrics[0]", "exactly one of ratio"},
		{metric("gauge: {query: x}, ratio: {bad: a, total: b}"), "metrics[0]", "exactly one of ratio"},
		{metric("ratio: {total: b}"), "metrics[0].ratio", "one of bad and good"},
		{metric("ratio: {bad: a}"), "metrics[0].ratio.total", "name a metric"},
		{metric("ratio: {bad: a, total: a}"), "metrics[0].ratio.bad", "same as total"},
		{metric(`ratio: {bad: 'sum(rate(a{c="5"}[1m]))', total: b}`), "metrics[0].ratio.bad", `without rate(...), sum(...), a range or an offset, because Haldane reads the raw counts and adds them up itself: write a{c="5"}`},
		{metric("ratio: {bad: a, total: b offset 1m}"), "metrics[0].ratio.total", "plain selector"},
		{metric("ratio: {bad: a, total: b}, limit: 5"), "metrics[0].limit", "write 5%"},
		{metric("histogram: {series: 'rate(h[1m])', quantile: 0.9}"), "metrics[0].histogram.series", "without rate"},
		{metric("histogram: {series: h_count, quantile: 0.9}"), "metrics[0].histogram.series", "write h "},
		{metric(`histogram: {series: 'h{le="1"}', quantile: 0.9}`), "metrics[0].histogram.series", "remove the matcher on le"},
		{metric("histogram: {series: h, quantile: 95}"), "metrics[0].histogram.quantile", "0.95 or 95%"},
		{metric("gauge: {query: 'x{'}"), "metrics[0].gauge.query", "not valid PromQL"},
		{metric("gauge: {query: x, direction: up}"), "metrics[0].gauge.direction", "increase"},
		{metric("gauge: {query: x, direction: either}, limit: 1"), "metrics[0].limit", "increase or decrease"},
		{metric("gauge: {query: x}, kayenta: {critical: true}"), "metrics[0].kayenta", "judge: kayenta"},
		{tolerance("x", ""), "metrics[0].tolerance", "relative: 20%"},
		{tolerance("x", "relative: 20"), "metrics[0].tolerance.relative", "write 20%"},
		{tolerance("x", "absolute: -1"), "metrics[0].tolerance.absolute", "negative"},
		{tolerance("x_milliseconds / 1000", "absolute: 5ms"), "metrics[0].tolerance.absolute", "plain number"},
		{"metrics: [{name: m, gauge: {query: x}, advisory: true}, {name: m, gauge: {query: y}, tolerance: {absolute: 1}}]", "metrics[1].name", "its own name"},
		{good + "step: 100ms", "step", "from 1s to 1h"},
		{good + "step: '15'", "step", "its unit"},
		{good + "maxDuration: 2m", "maxDuration", "less than minDuration, 5m"},
		{good + "minDuration: 1h", "maxDuration", "raise it"},
		{good + "warmUp: 30m", "maxDuration", "lower warmUp"},
		{good + "step: 20m", "maxDuration", "lower step"},
		{good + "judge: magic", "judge", "sequential"},
		{good + "errorRates: {badPromotion: 0}", "errorRates.badPromotion", "such as 0.5%"},
		{good + "judge: kayenta\nkayenta: {pass: 50, marginal: 60}", "kayenta", "no higher than pass"},
		{good + "metricGroups: [{name: g, weight: 1}]", "metricGroups[0].name", "no metric is in this group"},
		{good + "labels: {pod: pod-name}", "labels.pod", "letters, digits, _ and dots"},
		{metric("mean: {sum: a}"), "metrics[0].mean.count", "name a metric"},
		{metric("mean: {sum: 'rate(a[1m])', count: b}"), "metrics[0].mean.sum", "plain selector"},
		{metric("mean: {sum: a, count: a}"), "metrics[0].mean.sum", "same as count"},
		{metric("mean: {sum: a_count, count: a_sum}"), "metrics[0].mean.sum", "swap them"},
		{metric("mean: {sum: a, count: b, direction: up}"), "metrics[0].mean.direction", "increase"},
		{metric("gauge: {query: x}, shared: true, limit: 5"), "metrics[0].tolerance", "keep the limit"},
		{"metrics: [{name: m, gauge: {query: x}, shared: true}]", "metrics[0].limit", "set a limit"},
		{"metrics: [{name: m, gauge: {query: x}, shared: true, limit: 5, strata: [a]}]", "metrics[0].strata", "remove this"},
		{metric("gauge: {query: x}, countsRequests: true"), "metrics[0].countsRequests", "remove this"},
		{metric("gauge: {query: x}, strata: [none, zone]"), "metrics[0].strata", "cannot be listed with labels"},
		{metric("gauge: {query: x}, strata: [a-b]"), "metrics[0].strata", "not a label's name"},
		{metric("gauge: {query: x}, strata: [pod]"), "metrics[0].strata", "no stratum in common"},
		{metric(`ratio: {bad: 'a{code="500"}', total: a}, strata: [code]`), "metrics[0].strata", "no stratum could show a change"},
		{good + "aliases: [{also: [a]}]", "aliases[0]", "exactly one of metric and label"},
		{good + "aliases: [{metric: a}]", "aliases[0].also", "1 to 20 other names"},
		{good + "aliases: [{metric: a, also: ['b{}']}]", "aliases[0].also[0]", "without braces"},
		{good + "aliases: [{label: a, also: [b], values: '('}]", "aliases[0].values", "not a regular expression"},
		{good + "aliases: [{label: pod, also: [b]}]", "aliases[0].label", "another meaning"},
		{good + "aliases: [{label: a, also: [b]}, {label: a, also: [c]}]", "aliases[1]", "listed twice"},
		{good + "labels: {group: {name: g, canary: main}}", "labels.group", "a different value for each group"},
	} {
		faults := Validate(templateWithSpec(t, c.spec))
		if assert.Len(t, faults, 1, c.spec) {
			assert.Equal(t, "spec."+c.field, faults[0].Field, c.spec)
			assert.Contains(t, faults[0].Error(), c.cure, c.spec)
		}
	}
}

func TestLabelsMayHaveDots(t *testing.T) {
	_, err := Resolve([]string{"http"}, Arguments{Given: map[string]string{
		"podLabel": "k8s.pod.name", "namespaceLabel": "k8s.namespace.name", "statusLabel": "http.response.status_code",
		"requestsMetric": "http.server.request.duration_count", "durationMetric": "http.server.request.duration",
	}})
	assert.NoError(t, err)
}

func TestStrataAreFoundOrNamedOrOffAndStaySoInAStoredCopy(t *testing.T) {
	for written, want := range map[string][]string{
		"null": nil, "['$(empty)']": nil, "[]": {}, "[none]": {}, "[a, b]": {"a", "b"}, "['a, b']": {"a", "b"},
	} {
		template := templateWithSpec(t, "{args: [{name: empty, default: ''}], metrics: [{name: m, gauge: {query: x}, limit: 1, strata: "+written+"}]}")
		bound, err := Bind([]v1alpha1.AnalysisTemplate{*template}, Arguments{})
		require.NoError(t, err)
		stored, err := yaml.Marshal(bound[0].Spec)
		require.NoError(t, err)
		assert.Equal(t, want, templateWithSpec(t, string(stored)).Spec.Metrics[0].Strata, written)
	}
}
