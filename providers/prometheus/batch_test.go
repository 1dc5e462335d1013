package prometheus_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/lab/tools/backfill"
	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/prometheus"
)

func TestQueriesThatAreFetchedTogetherGetWhatEachWouldAlone(t *testing.T) {
	backfill.EachStore(t, func(t *testing.T, address string) {
		provider, err := prometheus.New(providers.Endpoint{Address: address})
		require.NoError(t, err)
		for i, pod := range []string{"pod=a.1 track=new", "pod=aX1 track=new", "pod=B", "pod=b track=old", "pod=c track=old"} {
			n := float64(i + 1)
			backfill.Write(t, address, series("up", pod, 5, 1), series("x", pod+" code=200", 5, n, 15, 2*n), series("x", pod+" code=500", 5, n), series("x", pod, 5, n),
				series("h_count", pod, 5, n), series("h_sum", pod, 5, n))
			if i > 0 {
				backfill.Write(t, address, series("h_bucket", pod+" le=1", 5, 1), series("h_bucket", pod+" le=+Inf", 5, n))
			}
		}
		var queries []providers.Query
		for _, group := range []providers.Matcher{
			{Label: "pod", Operator: providers.Equal, Value: "a.1"},
			{Label: "pod", Operator: providers.Matches, Value: "(?i)C"},
			{Label: "pod", Operator: providers.Matches, Value: "b|none"},
			{Label: "track", Operator: providers.Equal, Value: ""},
			{Label: "track", Operator: providers.NotEqual, Value: "new"},
		} {
			for kind, expressions := range map[providers.Kind][]string{
				providers.Counter:   {`x{code!=""}`, `x{code=~"5.."}`, `x{code=""}`, "none", `{__name__=~"x|h_count"}`},
				providers.Histogram: {"h"}, providers.Gauge: {"x", "sum(x)"}, providers.Heartbeat: {""},
			} {
				for _, expression := range expressions {
					q := query(kind, expression, 0, 20)
					q.Matchers = []providers.Matcher{group}
					queries = append(queries, q)
				}
			}
		}
		sent := map[string]bool{}
		for i, together := range providers.FetchAll(t.Context(), provider, queries) {
			alone, err := provider.Fetch(t.Context(), queries[i])
			require.NoError(t, err)
			require.NoError(t, together.Err)
			assert.Equal(t, fmt.Sprint(alone.Series), fmt.Sprint(together.Series), "%s of %v", queries[i].Expression, queries[i].Matchers)
			assert.Equal(t, queries[i].Expression == "none", len(alone.Series) == 0)
			if queries[i].Kind == providers.Counter && queries[i].Expression[0] == 'x' {
				sent[together.Sent[0]] = true
			}
		}
		assert.Equal(t, map[string]bool{`x{pod=~"(?:a\\.1|(?:(?i)C))|b|none"}[20s]`: true, `x{track=""}[20s]`: true, `x{track!="new"}[20s]`: true}, sent)
	})
}

func TestASumKeepsWhatWasAskedForAndTheTimeOfItsScrape(t *testing.T) {
	backfill.EachStore(t, func(t *testing.T, address string) {
		provider, err := prometheus.New(providers.Endpoint{Address: address})
		require.NoError(t, err)
		for _, labels := range []string{"pod=a route=/x user=1", "pod=a route=/x user=2", "pod=a route=/y user=1"} {
			backfill.Write(t, address, series("h_bucket", labels+" le=1", 3, 1, 24, 2), series("h_bucket", labels+" le=+Inf", 3, 2, 24, 5), series("h_sum", labels, 3, 4, 24, 9))
		}
		q := query(providers.Histogram, "h", 0, 30)
		q.MaxSeries = 2
		_, err = provider.Fetch(t.Context(), q)
		require.ErrorIs(t, err, providers.ErrTooManySeries)

		q.Summed, q.Keep = true, []string{"route", "http.route"}
		answer, err := provider.Fetch(t.Context(), q)
		require.NoError(t, err)
		require.Len(t, answer.Series, 2)
		assert.Equal(t, "/x", answer.Series[0].Labels["route"])
		assert.Equal(t, []providers.Sample{
			{Time: second(3), Buckets: []float64{2, 4}, Sum: 8}, {Time: second(24), Buckets: []float64{4, 10}, Sum: 18},
		}, answer.Series[0].Samples)
	})
}
