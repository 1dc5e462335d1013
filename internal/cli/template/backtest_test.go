package template

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/haldane-dev/haldane/analysis/backtest"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/lab/tools/backfill"
)

const scrape = 30 * time.Second

// shopPod is a pod that serves 3,000 requests a scrape, with a median of 40 ms.
func shopPod(name string, start time.Time, scrapes int, errorShare float64, random *rand.Rand) []backfill.Series {
	bounds := []float64{0.025, 0.05, 0.075, 0.1, 0.15, 0.25, math.Inf(1)}
	series := func(metric, label, value string) backfill.Series {
		return backfill.Series{Labels: map[string]string{"__name__": metric, "namespace": "prod", "pod": name, "job": "pods", label: value}}
	}
	all := []backfill.Series{series("http_requests_total", "code", "200"), series("http_requests_total", "code", "500")}
	for _, bound := range bounds {
		all = append(all, series("http_request_duration_seconds_bucket", "le", strconv.FormatFloat(bound, 'g', -1, 64)))
	}
	totals, latency := make([]float64, len(all)), distuv.LogNormal{Mu: math.Log(0.04), Sigma: 0.5}
	for n := range scrapes {
		requests, below := 0.0, 0.0
		for i, bound := range bounds {
			requests += distuv.Poisson{Lambda: 3000 * (latency.CDF(bound) - below), Src: random}.Rand()
			totals[2+i], below = totals[2+i]+requests, latency.CDF(bound)
		}
		bad := distuv.Binomial{N: requests, P: errorShare, Src: random}.Rand()
		totals[0], totals[1] = totals[0]+requests-bad, totals[1]+bad
		for i := range all {
			all[i].Points = append(all[i].Points, backfill.Point{Time: start.Add(time.Duration(n) * scrape), Value: totals[i]})
		}
	}
	return all
}

func TestBacktestOnRealPrometheus(t *testing.T) {
	address, random := backfill.Start(t), rand.New(rand.NewPCG(1, 2))
	end := time.Now().Truncate(time.Minute)
	start := end.Add(-55 * time.Minute)
	var all []backfill.Series
	for i := range 6 {
		all = append(all, shopPod(fmt.Sprintf("shop-7d9c6b5f4d-aaaa%d", i), start, 111, 0.002, random)...)
	}
	// Another app whose name starts alike, and whose errors would show if it were taken in.
	all = append(all, shopPod("shop-admin-5f4d7d9c6b-aaaaa", start, 111, 0.5, random)...)
	backfill.Write(t, address, all...)

	var requests atomic.Int64
	target, err := url.Parse(address)
	require.NoError(t, err)
	counting := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		requests.Add(1)
		r.SetURL(target)
	}})
	defer counting.Close()
	backtestWith := func(more ...string) ran {
		return run(t, append([]string{
			"backtest", "--template", "http", "--arg", "minDuration=2m", "--arg", "maxDuration=10m", "--prometheus", counting.URL, "-n", "prod",
			"--from", end.Add(-48 * time.Minute).Format(time.RFC3339), "--to", end.Format(time.RFC3339), "--percentages", "20",
		}, more...)...)
	}

	got := backtestWith("--deployment", "shop", "--trials", "20", "-o", "json")
	require.Zero(t, got.code, got.stderr)
	forTwenty := requests.Swap(0)
	assert.Contains(t, got.stderr, "reading the history: 100%")
	var report backtest.Report
	require.NoError(t, json.Unmarshal([]byte(got.stdout), &report))
	assert.Equal(t, 6, report.Pods)
	assert.Equal(t, judge.Duration(scrape), report.Step)
	assert.Zero(t, report.FalseRollbacks.Count)
	assert.Greater(t, report.FalseRollbacks.UpperBound, 0.1, "48 minutes cannot show a low rate")
	assert.Equal(t, new(20.0), report.LastPhase)
	require.Len(t, report.Regressions, 9)
	assert.InDelta(t, 0.002, report.Regressions[0].From, 0.0003)
	assert.InDelta(t, 0.091, report.Regressions[3].From, 0.003, "the 95th percentile of this log-normal")
	for _, gross := range []backtest.Regression{report.Regressions[2], report.Regressions[5]} {
		assert.Equal(t, gross.Trials, gross.Fail, gross.Metric)
	}

	got = backtestWith("--pods", `pod=~"shop-7d.*"`, "--trials", "10")
	require.Zero(t, got.code, got.stderr)
	assert.Equal(t, forTwenty, requests.Load(), "the history is fetched once, however many trials there are")
	for _, text := range []string{"False rollbacks: 0 of 10", "To confirm that target, at least 299", "Time to pass", "Injected regressions, at 20%", "keep {relative: 50%, absolute: 0.2%}"} {
		assert.Contains(t, got.stdout, text)
	}

	for deployment, want := range map[string]string{"shpo": "has no data from these pods", "shop-admin": "no two pods of one ReplicaSet"} {
		got = backtestWith("--deployment", deployment)
		assert.Equal(t, 2, got.code)
		assert.Contains(t, got.stderr, want)
		assert.Empty(t, got.stdout)
	}
}

func TestBacktestGivesNoReportFromAStoreThatTalksNonsense(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<html>")) }))
	defer server.Close()
	got := run(t, "backtest", "--template", "http", "--prometheus", server.URL, "--deployment", "shop")
	assert.Equal(t, 2, got.code)
	assert.Contains(t, got.stderr, "could not read the history")
	assert.Empty(t, got.stdout)
}

func TestBacktestRefusesBadFlags(t *testing.T) {
	for flags, want := range map[string]string{
		"--deployment shop":                                   "--template is required",
		"--template http":                                     "--deployment NAME or --pods MATCHERS",
		"--template http --deployment shop":                   "--prometheus URL",
		"--template http --deployment shop --from yesterday":  "--from: \"yesterday\" is not a time",
		"--template http --deployment shop --from 1h --to 2h": "--from must come before --to",
		"--template http --deployment shop --from 91d":        "at most 90d",
		"--template http --pods {":                            "--pods:",
		"--percentages 50,5":                                  "--percentages:",
		"--percentages 0,5 --routed":                          "remove 0",
		"--control-up-to 40":                                  "--control-up-to:",
		"--trials 1":                                          "--trials must be from 10",
	} {
		got := run(t, strings.Fields("backtest "+flags)...)
		assert.Equal(t, 2, got.code, flags)
		assert.Contains(t, got.stderr, want, flags)
	}
}
