package convert

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAThresholdThatNoMeanCanHoldGetsAGuard(t *testing.T) {
	const byRoute = `sum by (route) (rate(r_total{code="500"}[1m])) / sum by (route) (rate(r_total[1m]))`
	for _, c := range []struct{ query, condition, want string }{
		{byRoute, "all(result, # < 0.05)", "max(" + byRoute + ") or 0 * count(r_total) to 0.05"},
		{byRoute, "max(result) < 0.05", "max(" + byRoute + ") or 0 * count(r_total) to 0.05"},
		{"max(" + byRoute + ")", "result[0] < 0.05", "max(" + byRoute + ") or 0 * count(r_total) to 0.05"},
		{"max(memory)", "result[0] <= 500", "max(memory) to 500"},
		{"min(free)", "result[0] >= 5", "min(free) to 5"},
		{`sum(restarts{role="canary"})`, "result[0] <= 3", "sum(restarts) to 3"},
		{`sum(rate(r_total{role="canary"}[1m]))`, "result[0] > 10", "sum(rate(r_total[1m])) to 10"},
		{"avg(depth)", "result[0] >= 10 && result[0] <= 20", "avg(depth) to 20; avg(depth) to 10"},
		{"restarts", "result[0] <= 2", "max(restarts) to 2"},
		{"avg(memory)", "all(result, # < 500)", ""},
		{byRoute, "result[0] < 0.05", "max(" + byRoute + ") or 0 * count(r_total) to 0.05"},
		{`avg by (pod) (lag{pod=~".+"})`, "result[0] < 5", "max(avg by (pod) (lag)) to 5"},
		{`avg by (namespace) (lag{namespace="prod"})`, "result[0] < 5", ""},
	} {
		got := run(t, argoMetric("prometheus", c.query, c.condition))
		var guards []string
		for _, m := range got.templates[0].Spec.Metrics {
			if m.Shared {
				const pods = `pod=~"$(deployment)-canary-.+"`
				assert.Contains(t, m.Gauge.Query, pods)
				guards = append(guards, fmt.Sprint(strings.NewReplacer("{"+pods+"}", "", ","+pods, "").Replace(m.Gauge.Query), " to ", m.Limit))
			}
		}
		assert.Equal(t, c.want, strings.Join(guards, "; "), "%s\n%s", c.query, got.notes)
	}
}

func TestDatadogsWorstSeriesIsALostCheck(t *testing.T) {
	assert.Regexp(t, "lost: .*one result for all", run(t, argoMetric("datadog", "sum:web.errors{*}.as_count()", "result < 5")).notes)
	assert.NotRegexp(t, "lost: .*threshold", run(t, argoMetric("datadog", "avg:web.latency{*}", "result < 5")).notes)
	assert.Regexp(t, "lost: .*highest or the lowest", run(t, argoMetric("datadog", "max:web.latency{*}", "result < 5")).notes)
}

func TestAFloorOnTrafficKeepsItsMetric(t *testing.T) {
	const share, traffic = `sum(rate(r_total{code=~"5.."}[1m])) / sum(rate(r_total[1m]))`, `sum(increase(r_total[1m]))`
	for _, query := range []string{
		"(" + share + ") and on() (" + traffic + " >= 100)",
		share + " and 100 < " + traffic,
		"((" + share + ") unless on() (" + traffic + " < 100)) or vector(0)",
	} {
		assertMetric(t, "prometheus", query, "result[0] < 0.05", `ratio: {bad: 'r_total{code=~"5.."}', total: r_total}, tolerance: {relative: 50%, absolute: 1%}, limit: 5%`)
	}
	// Any other condition is a check of its own.
	assert.Contains(t, run(t, argoMetric("prometheus", "avg(x) and avg(latency) < 1", "result[0] < 5")).yaml, "avg(latency) < 1")
}

func TestABoundThatExcludesItselfStillDoes(t *testing.T) {
	assertMetric(t, "prometheus", "avg(up)", "result[0] > 0", `gauge: {query: avg(up), direction: decrease}, tolerance: {relative: 20%}, limit: 0.001`)
	assertMetric(t, "prometheus", "restarts", "result[0] < 1", `gauge: {query: restarts}, tolerance: {relative: 20%, absolute: 0.0999}, limit: 0.999`)
}

func TestAConditionThatFailsOnAnyResultIsALostCheck(t *testing.T) {
	assert.Regexp(t, "lost: .*cannot become a limit", run(t, argoMetric("prometheus", "alerts", "len(result) == 0")).notes)
}
