package analysis

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	client "github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/lab/tools"
	"github.com/haldane-dev/haldane/lab/tools/backfill"
	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/prometheus"
)

const httpErrors = `
- name: errors
  ratio: {bad: 'http_requests_total{code=~"5.."}', total: http_requests_total}
  tolerance: {relative: 50%, absolute: 0.2%}`

// past is one app's history in a real Prometheus, in a namespace of its own.
type past struct {
	t         testing.TB
	address   string
	namespace string
	pods      int
	interval  float64
	from      float64
	until     float64
	transport http.RoundTripper
}

// write stores a series for each pod of the ReplicaSets. Its value depends on the seconds since the start.
func (p past) write(replicaSets, name, labels string, value func(at float64) float64) {
	var all []backfill.Series
	for _, replicaSet := range strings.Fields(replicaSets) {
		for i := range p.pods {
			pod := fmt.Sprintf("%s-%05d", replicaSet, i)
			series := backfill.Series{Labels: map[string]string{"__name__": name, "namespace": p.namespace, "pod": pod, "job": "pods", "instance": pod}}
			for pair := range strings.FieldsSeq(labels) {
				label, value, _ := strings.Cut(pair, "=")
				series.Labels[label] = value
			}
			for at := p.from - 59.5 + float64(i); at < p.until; at += p.interval {
				series.Points = append(series.Points, backfill.Point{Time: second(at), Value: value(at)})
			}
			all = append(all, series)
		}
	}
	backfill.Write(p.t, p.address, all...)
}

func (p past) judge(metrics string) Report {
	run := p.start(request(p.t, "minDuration: 1m\nmaxDuration: 5m\nmetrics:"+metrics))
	report := run.Advance(p.t.Context(), second(p.until))
	_, err := json.Marshal([]any{report, run.Recording()})
	require.NoError(p.t, err)
	return report
}

func steady(value float64) func(float64) float64 { return func(float64) float64 { return value } }
func perSecond(n float64) func(float64) float64 {
	return func(at float64) float64 { return math.Floor(n * (at + 60)) }
}

func around(value float64) func(float64) float64 {
	random := rand.New(rand.NewPCG(1, uint64(value)))
	return func(float64) float64 { return value * (1 + random.NormFloat64()/100) }
}

const (
	canaries  = "shop-canary-1"
	reference = "shop-control-1 shop-1"
	everyone  = canaries + " " + reference
)

func gauge(query string) string {
	return "\n- {name: level, gauge: {query: '" + query + "'}, tolerance: {relative: 50%}}"
}

// inPrometheus runs each case in its own namespace of each real store.
func inPrometheus(t *testing.T, cases map[string]func(*testing.T, past)) {
	t.Parallel()
	backfill.EachStore(t, func(t *testing.T, address string) {
		for name, test := range cases {
			t.Run(name, func(t *testing.T) {
				test(t, past{t: t, address: address, namespace: name, pods: 3, interval: 10, until: 400})
			})
		}
	})
}

func TestNoEvidenceIsNeverAPass(t *testing.T) {
	unusable := func(query string, canary float64, reason judge.Reason) func(*testing.T, past) {
		return func(t *testing.T, p past) {
			p.write(reference, "level", "", steady(1))
			p.write(canaries, "level", "", steady(canary))
			report := p.judge(gauge(query))
			assert.Equal(t, judge.NoData, report.Result.Verdict)
			if dropsNaN := strings.Contains(t.Name(), "VictoriaMetrics"); dropsNaN && reason == judge.ReasonNaN {
				assert.Equal(t, judge.ReasonMissing, report.Result.Reason)
			} else {
				assert.Equal(t, reason, report.Result.Reason)
			}
			assert.Contains(t, report.Result.Summary, `pod=~"shop-canary-1-[a-z0-9]{5}"`)
			assert.Contains(t, report.Result.Summary, report.Queries[0])
		}
	}
	inPrometheus(t, map[string]func(*testing.T, past){
		"a query gives nothing": unusable("level > 0", 0, judge.ReasonMissing),
		"a query gives NaN":     unusable("level / level", 0, judge.ReasonNaN),
		"a query gives Inf":     unusable("level", math.Inf(1), judge.ReasonInf),
		"a query fails":         unusable(`label_replace(level, "a", "", "b", "(")`, 1, judge.ReasonQueryFailed),
		"there is no traffic at all": func(t *testing.T, p past) {
			p.write(everyone, "http_requests_total", "code=200", steady(0))
			result := p.judge(httpErrors).Result
			assert.Equal(t, judge.Inconclusive, result.Verdict)
			assert.Zero(t, result.Requests)
		},
		"the canary is scraped but has had no request to make a series": func(t *testing.T, p past) {
			p.write(everyone, "up", "", steady(1))
			p.write(reference, "http_requests_total", "code=200", perSecond(100))
			assert.Equal(t, judge.Inconclusive, p.judge(httpErrors).Result.Verdict)
		},
		"there are two requests in the whole run": func(t *testing.T, p past) {
			p.pods = 1
			p.write(everyone, "http_requests_total", "code=200", func(at float64) float64 { return math.Floor(max(at, 0) / 150) })
			result := p.judge(httpErrors).Result
			assert.Equal(t, judge.Inconclusive, result.Verdict)
			assert.InDelta(t, 2, result.Requests, 0)
		},
		"the metric does not exist": func(t *testing.T, p past) {
			result := p.judge(strings.ReplaceAll(httpErrors, "http_", "htpp_")).Result
			assert.Equal(t, judge.NoData, result.Verdict)
			assert.Contains(t, result.Summary, "no metric named htpp_requests_total")
		},
		"one metric does not exist, while another shows traffic": func(t *testing.T, p past) {
			p.write(everyone, "up", "", steady(1))
			p.write(everyone, "http_requests_total", "code=200", perSecond(100))
			result := p.judge(httpErrors + latencyMetric).Result
			assert.Equal(t, judge.NoData, result.Verdict)
			assert.Contains(t, result.Summary, "no metric named latency_seconds")
		},
		"the counter of errors does not exist": func(t *testing.T, p past) {
			p.write(everyone, "requests_total", "", perSecond(100))
			result := p.judge(errorsMetric).Result
			assert.Equal(t, judge.NoData, result.Verdict)
			assert.Contains(t, result.Summary, "no metric named errors_total")
			assert.Contains(t, result.Summary, "badMayBeAbsent")
		},
		"the label that marks errors does not exist": func(t *testing.T, p past) {
			p.write(everyone, "http_requests_total", "code=200", perSecond(100))
			result := p.judge(strings.ReplaceAll(httpErrors, "code", "status")).Result
			assert.Equal(t, judge.NoData, result.Verdict)
			assert.Contains(t, result.Summary, "no metric named http_requests_total with the label status")
		},
		"only the old version has the label that marks errors": func(t *testing.T, p past) {
			p.write(reference, "http_requests_total", "code=200", perSecond(100))
			p.write(reference, "http_requests_total", "code=500", perSecond(0.1))
			p.write(canaries, "http_requests_total", "outcome=500", perSecond(100))
			result := p.judge(httpErrors).Result
			assert.Equal(t, judge.NoData, result.Verdict)
			assert.Contains(t, result.Summary, "the canary's series of http_requests_total do not have the label code")
		},
		"scraped pods have had no request to make any series": func(t *testing.T, p past) {
			p.write(everyone, "up", "", steady(1))
			report := p.judge(strings.ReplaceAll(httpErrors, "http_", "unused_") + latencyMetric)
			assert.Equal(t, judge.Inconclusive, report.Result.Verdict)
			assert.Equal(t, 10*time.Second, report.Step)
			assert.Regexp(t, `no traffic; a verdict would take about [\d,]+ requests.*no metric named unused_requests_total`, report.Result.Summary)
		},
		"pods without series cannot be scraped": func(t *testing.T, p past) {
			p.write(everyone, "up", "", steady(0))
			assert.Equal(t, judge.NoData, p.judge(httpErrors).Result.Verdict)
		},
	})
}

func TestVerdictsFromRealSeries(t *testing.T) {
	inPrometheus(t, map[string]func(*testing.T, past){
		"absent errors beside traffic are zero, so a canary with errors fails": func(t *testing.T, p past) {
			p.write(everyone, "http_requests_total", "code=200", perSecond(95))
			p.write(canaries, "http_requests_total", "code=500", perSecond(5))
			result := p.judge(httpErrors).Result
			require.Equal(t, judge.Fail, result.Verdict)
			assert.InDelta(t, 0.05, *result.Metrics[0].Canary.Value, 1e-3)
			assert.InDelta(t, 0, *result.Metrics[0].Reference.Value, 1e-4)
		},
		"a template that names the Service's job finds pods that are scraped through a second Service": func(t *testing.T, p past) {
			p.write("shop-1", "http_requests_total", "code=200 job=shop", perSecond(100))
			p.write("shop-canary-1 shop-control-1", "http_requests_total", "code=200 job=shop-scrape", perSecond(100))
			p.write(canaries, "http_requests_total", "code=500 job=shop-scrape", perSecond(5))
			for suffix, want := range map[string]judge.Verdict{"": judge.NoData, "-scrape": judge.Fail} {
				r := request(t, `metrics: [{name: errors, ratio: {total: 'http_requests_total{job="shop"}', bad: 'http_requests_total{job="shop",code="500"}'},
  tolerance: {absolute: 1%}}]`)
				r.ServiceSuffix = suffix
				assert.Equal(t, want, p.start(r).Advance(t.Context(), second(p.until)).Result.Verdict)
			}
		},
		"a canary without errors passes, whatever pods with similar names do": func(t *testing.T, p past) {
			p.write(everyone, "http_requests_total", "code=200", perSecond(100))
			p.write("shop-canary-1-b shop-canary-12", "http_requests_total", "code=500", perSecond(100))
			report := p.judge(httpErrors)
			assert.Equal(t, judge.Pass, report.Result.Verdict)
			assert.Equal(t, 10*time.Second, report.Step)
			assert.NotContains(t, fmt.Sprint(report.Result.Warnings), "no metric named")
		},
		"a label that only errors have is not needed on healthy series": func(t *testing.T, p past) {
			p.write(everyone, "http_requests_total", "", perSecond(100))
			p.write("other-1", "http_requests_total", "error_type=timeout", steady(1))
			assert.Equal(t, judge.Pass, p.judge(strings.Replace(httpErrors, `code=~"5.."`, `error_type!=""`, 1)).Result.Verdict)
		},
		"a counter of errors may be absent if the template says so": func(t *testing.T, p past) {
			p.write(everyone, "requests_total", "", perSecond(100))
			result := p.judge(strings.Replace(errorsMetric, "bad:", "badMayBeAbsent: true, bad:", 1)).Result
			assert.Equal(t, judge.Pass, result.Verdict)
			assert.Contains(t, fmt.Sprint(result.Warnings), "no metric named errors_total")
		},
		"a counter of errors that only another app has is zero": func(t *testing.T, p past) {
			p.write(everyone, "requests_total", "", perSecond(100))
			p.write("other-1", "faults_total", "", steady(1))
			assert.Equal(t, judge.Pass, p.judge(strings.Replace(errorsMetric, "errors_total", "faults_total", 1)).Result.Verdict)
		},
		"the first requests after a quiet start are judged": func(t *testing.T, p past) {
			p.write(everyone, "up", "", steady(1))
			p.from = 120
			for le, n := range map[string]float64{"0.1": 50, "0.12": 95, "0.14": 100, "+Inf": 100} {
				p.write(everyone, "late_seconds_bucket", "le="+le, func(at float64) float64 { return n * math.Floor(at-50) })
			}
			result := p.judge(strings.Replace(latencyMetric, "latency_", "late_", 1)).Result
			assert.Equal(t, judge.Pass, result.Verdict, result.Summary)
		},
		"several series of a pod are all used, and shown": func(t *testing.T, p past) {
			p.write(everyone, "queue", "name=a", steady(10))
			p.write(everyone, "queue", "name=z", steady(10))
			p.write(reference, "queue", "name=m", around(10))
			p.write(canaries, "queue", "name=m", steady(100))
			result := p.judge(gauge("queue")).Result
			require.Equal(t, judge.Fail, result.Verdict)
			assert.InDelta(t, 40, *result.Metrics[0].Canary.Value, 1e-6)
			assert.Contains(t, fmt.Sprint(result.Warnings), `{name="a"} is 10, {name="m"} is 100, {name="z"} is 10`)
		},
		"a computed gauge within its tolerance passes": func(t *testing.T, p past) {
			p.write(reference, "level", "", around(100))
			p.write(canaries, "level", "", around(120))
			result := p.judge(gauge("sum(level) / 2")).Result
			require.Equal(t, judge.Pass, result.Verdict)
			assert.InDelta(t, 75, *result.Metrics[0].Limit, 2)
		},
		"a slower canary fails": func(t *testing.T, p past) {
			for le, n := range map[string][2]float64{"0.1": {80, 5}, "0.2": {99, 20}, "0.5": {100, 70}, "1": {100, 99}, "+Inf": {100, 100}} {
				p.write(reference, "latency_seconds_bucket", "le="+le, perSecond(n[0]))
				p.write(canaries, "latency_seconds_bucket", "le="+le, perSecond(n[1]))
			}
			assert.Equal(t, judge.Fail, p.judge(latencyMetric).Result.Verdict)
		},
	})
}

func TestNoRequestIsLostBetweenARealClientAndTheRecording(t *testing.T) {
	t.Parallel()
	tools.Require(t, "prometheus")
	registry := client.NewRegistry()
	requests := promauto.With(registry).NewCounterVec(client.CounterOpts{Name: "http_requests_total"}, []string{"pod", "namespace", "code"})
	exporter := promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
	var down atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		exporter.ServeHTTP(w, r)
	}))
	defer server.Close()
	r := request(t, "step: 1s\nmetrics:"+httpErrors)
	r.Start, r.Canary.Created = time.Now(), time.Now()
	requests.WithLabelValues(canaryPod, "prod", "200").Add(50)
	requests.WithLabelValues(canaryPod, "prod", "500").Add(7)
	address := tools.Prometheus(t, fmt.Sprintf(
		"scrape_configs: [{job_name: pods, scrape_interval: 1s, static_configs: [{targets: ['%s']}]}]", server.Listener.Addr()))
	provider, err := prometheus.New(providers.Endpoint{Address: address})
	require.NoError(t, err)
	// Each change waits until the last is stored, since any one scrape may time out.
	stored := func(condition string) {
		require.Eventually(t, func() bool {
			now := time.Now()
			answer, _ := provider.Fetch(t.Context(), providers.Query{Kind: providers.Verbatim, Expression: condition, From: now.Add(-time.Second), To: now, Step: time.Second})
			return len(answer.Series) > 0
		}, time.Minute, 200*time.Millisecond, condition)
	}
	stored("http_requests_total == 50")
	requests.Reset() // a restart
	requests.WithLabelValues(canaryPod, "prod", "200").Add(3)
	stored("http_requests_total == 3")
	down.Store(true)
	stored("up == 0")
	requests.WithLabelValues(canaryPod, "prod", "500").Add(9)
	down.Store(false)
	stored("http_requests_total == 9")

	require.EventuallyWithT(t, func(c *assert.CollectT) {
		run, err := New(provider, r)
		require.NoError(c, err)
		run.Advance(context.Background(), time.Now())
		var events, total float64
		for _, step := range new(run.Recording()).Steps() {
			for _, sample := range step[0].Canary {
				events, total = events+sample.Events, total+sample.Total
			}
		}
		assert.Equal(c, []float64{16, 69}, []float64{events, total})
	}, time.Minute, 500*time.Millisecond)
}
