package dialect

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/providers"
)

func TestDatadogQueriesAreNarrowedInTheirOwnStyle(t *testing.T) {
	group := []providers.Matcher{
		{Label: "ns", Operator: providers.Equal, Value: "prod"},
		{Label: "pod", Operator: providers.Matches, Value: "shop-1-[a-z0-9]{5}|shop-2-[a-z0-9]{5}"},
	}
	for text, want := range map[string]string{
		"avg:mem{*}":                       "avg:mem{ns:prod,pod:shop-*} by {pod}.rollup(avg, 60).fill(null)",
		"max:q{a:b,!c:d}.rollup(max)":      "max:q{a:b,!c:d,ns:prod,pod:shop-*} by {pod}.rollup(max, 60).fill(null)",
		"p99.9:t{a:b OR a:c}":              "p99.9:t{(a:b OR a:c) AND ns:prod AND pod:shop-*} by {pod}.rollup(60).fill(null)",
		"2 * (sum:x{*}.as_count() + 1)":    "2 * (sum:x{ns:prod,pod:shop-*} by {pod}.as_count().rollup(sum, 60) + 1)",
		"sum:x{*}/sum:y{brand:or-android}": "sum:x{ns:prod,pod:shop-*} by {pod}.rollup(avg, 60).fill(null)/sum:y{brand:or-android,ns:prod,pod:shop-*} by {pod}.rollup(avg, 60).fill(null)",
	} {
		query, err := ParseDatadog(providers.Gauge, text)
		require.NoError(t, err, text)
		got, err := query.Narrow(group, []string{"pod"}, time.Minute)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	query, err := ParseDatadog(providers.Counter, "sum:x{code:5*,!env:test}")
	require.NoError(t, err)
	assert.Equal(t, []string{"code"}, query.Terms[0].NeededTags())
	_, err = query.Narrow([]providers.Matcher{{Label: "a", Operator: providers.Equal, Value: "b,c"}}, []string{"pod"}, time.Minute)
	assert.ErrorContains(t, err, "not a Datadog tag")
}

func TestInsightsQueriesKeepTheirTextAsText(t *testing.T) {
	query, err := ParseInsights(providers.Counter, "select sum(\"5xx\") from SCHEMA(\"Shop/Web\", Pod)\n where Path = 'a AND b=\\'c\\'' and Stage != 'test'")
	require.NoError(t, err)
	assert.Equal(t, []any{"Shop/Web", "5xx", []string{"Path"}}, []any{query.Namespace, query.Metric, query.NeededDimensions})
	assert.Equal(t, `select sum("5xx") from SCHEMA("Shop/Web", Pod) WHERE Path = 'a AND b=\'c\'' AND Stage != 'test' AND "Group" = 'it\'s' GROUP BY "Pod"`,
		query.Narrow([]providers.Matcher{{Label: "Group", Value: "it's"}}, []string{"Pod"}))
}

func TestAQueryThatCannotBeNarrowedIsRefused(t *testing.T) {
	for _, c := range []struct {
		language   providers.Language
		kind       providers.Kind
		text, want string
	}{
		{providers.Datadog, providers.Gauge, "", "must be Datadog metrics"},
		{providers.Datadog, providers.Gauge, "avg:x{*} by {host}", "leave out"},
		{providers.Datadog, providers.Gauge, "avg:x{*}, avg:y{*}", "only + - * /"},
		{providers.Datadog, providers.Gauge, "default_zero(avg:x{*})", "leave out functions"},
		{providers.Datadog, providers.Gauge, "avg:x{a:b) OR (a:c}", "scope"},
		{providers.Datadog, providers.Counter, "avg:x{*}", "one sum"},
		{providers.Datadog, providers.Counter, "sum:x{*}.as_rate()", "one sum"},
		{providers.Datadog, providers.Histogram, "sum:x{*}", "use a mean"},
		{providers.CloudWatch, providers.Gauge, "SELECT AVG(x) FROM n GROUP BY a", "leave out GROUP BY"},
		{providers.CloudWatch, providers.Gauge, "SELECT AVG(x) FROM n WHERE a = 'b' OR a = 'c'", "Metrics Insights"},
		{providers.CloudWatch, providers.Counter, "SELECT AVG(x) FROM n", "SUM or COUNT"},
		{providers.Kubernetes, providers.Gauge, "disk", "cpu, memory or restarts"},
		{providers.Kubernetes, providers.Counter, "restarts", "must be a gauge"},
		{providers.JSON, providers.Gauge, "http://localhost/x", "must be the name"},
		{"sql", providers.Gauge, "x", "unknown language"},
	} {
		assert.ErrorContains(t, Check(c.language, c.kind, c.text), c.want, c.text)
	}
}
