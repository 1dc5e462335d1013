package convert

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

// argoMetric is a template with the metric under test, and one that always carries over.
func argoMetric(provider, query, condition string) string {
	return fmt.Sprintf(`apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata: {name: t}
spec:
  args: [{name: service-name}, {name: hash}, {name: route}, {name: q, value: "0.9"}, {name: api-token, value: hunter2}]
  metrics:
  - {name: m, successCondition: %q, provider: {%s: {query: %q}}}
  - {name: other, provider: {prometheus: {query: up}}}
`, condition, provider, query)
}

func assertMetric(t *testing.T, provider, query, condition, want string) {
	t.Helper()
	got := run(t, argoMetric(provider, query, condition))
	require.Len(t, got.templates, 1, query)
	metric, err := json.Marshal(got.templates[0].Spec.Metrics[0])
	require.NoError(t, err)
	wanted, err := yaml.YAMLToJSON([]byte("{name: m, " + want + "}"))
	require.NoError(t, err)
	assert.JSONEq(t, string(wanted), string(metric), "%s\n%s", query, got.notes)
}

func TestRatios(t *testing.T) {
	const errors = `ratio: {bad: 'r_total{code=~"5.."}', total: r_total}, tolerance: {relative: 50%, absolute: 1%}, limit: 5%`
	const bad, good, all = `sum(rate(r_total{code=~"5.."}[1m]))`, `sum(irate(r_total{code!~"5.."}[5m]))`, `sum(rate(r_total[1m]))`
	for query, condition := range map[string]string{
		bad + "/" + all:                                 "result[0] < 0.05",
		good + "/" + all:                                "result[0] >= 0.95",
		"100 * " + bad + "/" + all:                      "result <= 5",
		good + "/" + all + "* 100":                      "95 <= result[0]",
		"100 - " + good + "/" + all + " * 100":          "result[0] < 5",
		"1 - (" + bad + "/" + all + ")":                 "isNaN(result[0]) || result[0] > .95",
		"(" + all + " - " + bad + ")/" + all:            "len(result) == 0 || result[0] > 0.95",
		"(" + bad + " or vector(0))/(" + all + " > 0)":  "len(result) > 0 && asFloat(result[0]) < 0.05",
		"scalar(" + bad + "/clamp_min(" + all + ", 1))": "default(result, 0) < 0.05",
		"(" + bad + "/" + all + ") or on() vector(0)":   "all(result, {# < 0.05})",
		"# of 100\n" + bad + "/(" + all + " + 0.001)":   "len(result) == 0 ? true : result[0] < 5e-2",
		`sum by (x) (increase(r_total{code=~"5..",service="{{args.service-name}}",rollouts_pod_template_hash="{{ args.hash }}"}[1m])) /
		 sum by (x) (increase(r_total{job="shop-canary",pod=~"shop-.*",namespace="prod"}[{{args.window}}]))`: "result[0] < 0.05",
	} {
		assertMetric(t, "prometheus", query, condition, errors)
	}
	assertMetric(t, "prometheus", good+"/"+all, "", `ratio: {bad: 'r_total{code=~"5.."}', total: r_total}, tolerance: {relative: 50%, absolute: 0.2%}`)
	assertMetric(t, "prometheus", `sum(rate(orders_total[1m]))/`+all, "result[0] > 0.9",
		`ratio: {good: orders_total, total: r_total}, tolerance: {relative: 2%}, limit: 90%`)
}

func TestOtherShapes(t *testing.T) {
	const p90 = `histogram_quantile({{args.q}}, sum(rate(d_seconds_bucket{route="{{args.route}}",version="%s"}[1m])) by (le))`
	const histogram = `histogram: {series: 'd_seconds_bucket{route="$(route)"}', quantile: 0.9}, `
	for _, c := range [][3]string{
		{"1000 * " + fmt.Sprintf(p90, "v2"), "result[0] < 250", histogram + `tolerance: {relative: 20%}, limit: 0.25`},
		{fmt.Sprintf(p90+" / "+p90, "v2", "v1"), "result[0] < 1.1", histogram + `tolerance: {relative: 10%}`},
		{fmt.Sprintf("("+p90+" - "+p90+") * 1000", "v2", "v1"), "result[0] < 30", histogram + `tolerance: {absolute: 0.03}`},
		{`avg(memory_bytes{app="shop"}) / 1024`, "result[0] < 500", `gauge: {query: 'avg(memory_bytes{app="shop"}) / 1024'}, tolerance: {relative: 20%, absolute: 50}, limit: 500`},
		{`sum(rate(d_sum[1m])) / sum(rate(d_count[1m]))`, "result[0] < 0.5", `gauge: {query: 'sum(rate(d_sum[1m])) / sum(rate(d_count[1m]))'}, tolerance: {relative: 20%, absolute: 0.05}, limit: 0.5`},
		{`sum(rate(sql_total[1m])) / sum(rate(r_total[1m]))`, "result[0] < 20", `gauge: {query: 'sum(rate(sql_total[1m])) / sum(rate(r_total[1m]))'}, tolerance: {relative: 20%, absolute: 2}, limit: 20`},
		{`sum(increase(restarts_total[5m])) or vector(0)`, "result[0] == 0", `gauge: {query: 'sum(increase(restarts_total[5m]))'}, tolerance: {relative: 20%}, limit: 0`},
		{`min(up)`, "result[0] == 1", `gauge: {query: min(up), direction: decrease}, tolerance: {relative: 20%}, limit: 1`},
		{`sum(rate(r_total[1m]))`, "result[0] > 10", `gauge: {query: 'sum(rate(r_total[1m]))', direction: decrease}, tolerance: {relative: 20%}`},
		{`depth`, "result[0] > 10 && result[0] < 20", `gauge: {query: depth, direction: either}, tolerance: {relative: 20%}`},
		{`istio_x{reporter="source",destination_service=~"{{args.service-name}}"}`, "", `gauge: {query: 'istio_x{reporter="destination"}'}, tolerance: {relative: 20%}`},
		{`avg(latency{deployment="caller",direction="outbound",dst_service="shop-canary"})`, "", `gauge: {query: 'avg(latency{direction="inbound"})'}, tolerance: {relative: 20%}`},
		{`istio_x{reporter="source",source_workload="shop"}`, "", `gauge: {query: 'istio_x{reporter="source"}'}, tolerance: {relative: 20%}`},
	} {
		assertMetric(t, "prometheus", c[0], c[1], c[2])
	}
}

func TestDatadog(t *testing.T) {
	assertMetric(t, "datadog", `100 * moving_rollup(sum:web.errors{env:prod, service:{{args.service-name}}}.as_count(), 60, 'sum') / sum:web.hits{env:prod} by {host}.as_count()`, "result < 5",
		`language: datadog, ratio: {bad: 'sum:web.errors{env:prod}.as_count()', total: 'sum:web.hits{env:prod}.as_count()'}, tolerance: {relative: 50%, absolute: 1%}, limit: 5%`)
	assertMetric(t, "datadog", `avg:web.latency{version:{{args.hash}}}.rollup(avg, 60) * 2`, "result < 5",
		`language: datadog, gauge: {query: 'avg:web.latency{*} * 2'}, tolerance: {relative: 20%, absolute: 0.5}, limit: 5`)
}

func TestAQueryThatCannotCarryOverIsListed(t *testing.T) {
	for query, why := range map[string]string{
		``:                                       "is empty",
		`sum(rate(x{code~"5"}[1m]))`:             "is not valid PromQL",
		`sum(x) / sum(x)`:                        "the same expression on both sides",
		`vector(1)`:                              "cannot be judged pod by pod",
		`x > {{args.route}}`:                     "outside quotes",
		`x{zone="${ZONE}"}`:                      "Render the file first",
		`x{t="{{args.api-token}}"}`:              "is a secret",
		`x{api_key="hunter2"}`:                   "contain a secret",
		`x{url="http://a:hunter2@b/"}`:           "contain a secret",
		`x{version="a"} > 2 * x{version="b"}`:    "compares the canary with another version",
		`(x{pod="a"} - x{pod="b"}) / y{pod="b"}`: "compares the canary with another version",
	} {
		got := run(t, argoMetric("prometheus", query, "result[0] < 1"))
		assert.Len(t, got.templates[0].Spec.Metrics, 1, query)
		assert.Regexp(t, `lost: in.yaml:7: AnalysisTemplate t: spec.metrics\[0\]: the metric "m" is left out: .*`+why, got.notes, query)
		assert.NotContains(t, got.yaml+got.notes, "hunter2")
	}
}

func TestAConditionThatIsNoBoundIsListed(t *testing.T) {
	for _, condition := range []string{"result[0] < 1 || result[0] > 5", "result[0] != 3", "result[1] < 1", "result.ok", "!(result[0] > 1)", "result[0] * 2 < 1", "result[0] < {{args.route}}"} {
		got := run(t, argoMetric("prometheus", "x", condition))
		assert.Empty(t, got.templates[0].Spec.Metrics[0].Limit, condition)
		assert.Regexp(t, `lost: .*successCondition: .*cannot become a limit`, got.notes, condition)
	}
}
