package prometheus_test

import (
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/lab/tools/backfill"
	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/prometheus"
)

// These tests are of the stores that speak Prometheus's API a little differently.

func open(t *testing.T, handler http.HandlerFunc) providers.Provider {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	provider, err := prometheus.New(providers.Endpoint{Address: server.URL, Attempts: 1})
	require.NoError(t, err)
	return provider
}

func TestAHintAmongTheWarningsIsNotPartialData(t *testing.T) {
	const hint = `"PromQL info: metric might not be a counter, name does not end in _total/_sum/_count/_bucket: \"x\""`
	ask := func(warnings string) error {
		_, err := open(t, func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, `{"status":"success","data":{"resultType":"matrix","result":[]},"warnings":[`+warnings+`]}`)
		}).Fetch(t.Context(), query(providers.Gauge, "rate(x[1m])", 0, 10))
		return err
	}
	require.NoError(t, ask(hint))
	assert.ErrorContains(t, ask(hint+`,"a store is down"`), "a store is down")
}

func TestCortexRefusesAWindowThatMayBeSplit(t *testing.T) {
	for _, reason := range []string{"the query hit the max number of chunks limit (limit: 9 chunks)", "the query hit the aggregated data size limit (limit: 9 bytes)"} {
		_, err := open(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusUnprocessableEntity)
			_, _ = io.WriteString(w, `{"status":"error","error":"`+reason+`"}`)
		}).Fetch(t.Context(), query(providers.Counter, "x", 0, 10))
		assert.ErrorIs(t, err, providers.ErrTooLarge)
	}
}

func TestMissingMetricsAreFoundWithAzuresIndex(t *testing.T) {
	t.Parallel()
	address := backfill.Start(t)
	backfill.Write(t, address, series("requests", "pod=a code=200", 1, 1), series("other", "pod=a status=200", 1, 1))
	target, err := url.Parse(address)
	require.NoError(t, err)
	provider := open(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/api/v1/label/__name__/values":
			r.URL.RawQuery = ""
		case strings.HasPrefix(r.URL.Path, "/api/v1/label/"):
			w.WriteHeader(http.StatusNotImplemented)
			return
		}
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
	})
	for expression, want := range map[string][]string{
		`requests{code=~"5.."}`:   nil,
		`requests{status=~"5.."}`: {"requests with the label status"},
		`misspelt`:                {"misspelt"},
	} {
		missing, err := provider.Missing(t.Context(), query(providers.Counter, expression, 0, 3600))
		require.NoError(t, err)
		assert.Equal(t, want, missing, expression)
	}
}

// VictoriaMetrics hides the last 30 s from what it computes, and moves the steps of a long range to suit its cache.
func TestEveryStepIsReadUpToThePresent(t *testing.T) {
	backfill.EachStore(t, func(t *testing.T, address string) {
		now := math.Floor(time.Since(second(0)).Seconds()) - 1
		var samples, doubled []float64
		for at := now - 590; at <= now; at += 10 {
			samples, doubled = append(samples, at-1, at-now), append(doubled, at, 2*(at-now))
		}
		backfill.Write(t, address, series("level", "pod=a", samples...), series("born", "pod=a", now-1, 7))
		provider, err := prometheus.New(providers.Endpoint{Address: address})
		require.NoError(t, err)
		results := providers.FetchAll(t.Context(), provider, []providers.Query{
			query(providers.Gauge, "2 * level", now-600, now), query(providers.Counter, "born", now-10, now),
		})
		for i, want := range [][]float64{doubled, {now - 1, 7}} {
			require.NoError(t, results[i].Err)
			assert.Equal(t, fmt.Sprint(want), fmt.Sprint(points(results[i].Answer)["a"]))
		}
	})
}
