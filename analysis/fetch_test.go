package analysis

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/lab/tools/backfill"
	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/prometheus"
)

// meter counts the requests that go to the store, and the bytes that come back.
type meter struct{ requests, bytes atomic.Int64 }

func (m *meter) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer func(body io.Closer) { _ = body.Close() }(response.Body)
	body, err := io.ReadAll(response.Body)
	m.requests.Add(1)
	m.bytes.Add(int64(len(body)))
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, err
}

func (p past) start(r Request) *Run {
	provider, err := prometheus.New(providers.Endpoint{Address: p.address, Transport: p.transport})
	require.NoError(p.t, err)
	r.Canary.Namespace, r.Control.Namespace, r.Main.Namespace = p.namespace, p.namespace, p.namespace
	return start(p.t, provider, r)
}

// scatter stores one request for each of many values of a label. From then on, one in a hundred of them counts another in every 10 s.
func (p past) scatter(replicaSet, name, labels string, values int, from float64) {
	var all []backfill.Series
	for i := range values {
		pod := fmt.Sprintf("%s-%05d", replicaSet, 0)
		series := backfill.Series{Labels: labelsOf(fmt.Sprintf(labels, i))}
		maps.Copy(series.Labels, map[string]string{"__name__": name, "namespace": p.namespace, "pod": pod, "job": "pods", "instance": pod})
		for at := from + 0.5; at < p.until; at += p.interval {
			series.Points = append(series.Points, backfill.Point{Time: second(at), Value: float64(1 + (int(at-from)/10+i)/100 - i/100)})
		}
		all = append(all, series)
	}
	backfill.Write(p.t, p.address, all...)
}

func canaryTotals(run *Run) (totals []float64, strata map[string]bool) {
	strata = map[string]bool{}
	for _, step := range new(run.Recording()).Steps() {
		var total float64
		for _, s := range step[0].Canary {
			total, strata[s.Stratum] = total+s.Total, true
		}
		totals = append(totals, math.Round(total))
	}
	return totals, strata
}

func TestWhatIsFetchedFromARealStore(t *testing.T) {
	inPrometheus(t, map[string]func(*testing.T, past){
		"a look under http takes six queries for all groups": func(t *testing.T, p past) {
			p.write(everyone, "up", "", steady(1))
			p.write(everyone, "process_start_time_seconds", "", steady(1e9))
			for _, code := range []string{"200", "404", "500"} {
				p.write(everyone, "http_requests_total", "code="+code, perSecond(map[bool]float64{true: 100, false: 0.1}[code == "200"]))
			}
			for _, part := range []string{"_bucket le=0.1", "_bucket le=+Inf", "_sum", "_count"} {
				suffix, labels, _ := strings.Cut(part, " ")
				p.write(everyone, "http_request_duration_seconds"+suffix, labels, perSecond(100))
			}
			r, m := request(t, "{}"), &meter{}
			var err error
			r.Templates, err = template.Resolve([]string{"http"}, template.Arguments{})
			require.NoError(t, err)
			p.transport = m
			run := p.start(r)
			run.Advance(t.Context(), second(100))
			m.requests.Store(0)
			report := run.Advance(t.Context(), second(110))
			require.Equal(t, 10, report.Result.Steps, report.Result.Summary)
			assert.EqualValues(t, 6, m.requests.Load(), "a count, two heartbeats, the requests, the buckets and the sum")
		},
		"a label that fills up in mid-analysis costs no route, and a later run agrees": func(t *testing.T, p past) {
			p.pods, p.until = 1, 90
			p.write(everyone, "up", "", steady(1))
			p.write(everyone, "http_requests_total", "code=200 route=/a", perSecond(10))
			p.scatter("shop-1", "http_requests_total", "code=200,route=/b,user=%d", 2500, 40)
			r := request(t, "minDuration: 5m\nmetrics:"+httpErrors)
			live, later := p.start(r), p.start(r)
			var report Report
			for now := 0.0; now <= 100; now += 10 {
				report = live.Advance(t.Context(), second(now))
				require.NoError(t, report.Err)
			}
			assert.Contains(t, report.Queries[0], "sum by")
			require.Equal(t, report.Result, later.Advance(t.Context(), second(100)).Result)
			require.Equal(t, live.Recording(), later.Recording())
			totals, strata := canaryTotals(live)
			assert.Equal(t, []float64{100, 100, 100, 100, 100, 100, 100, 100, 100}, totals)
			assert.Equal(t, map[string]bool{"/a": true}, strata)
		},
	})
}

const meanMetric = "\n- {name: work, mean: {sum: work_seconds_sum, count: work_seconds_count}, tolerance: {relative: 20%}}"

func TestMeansAndLimitsFromRealSeries(t *testing.T) {
	summary := func(p past, replicaSets string, seconds float64) {
		p.write(replicaSets, "work_seconds_count", "route=/a", perSecond(100))
		p.write(replicaSets, "work_seconds_sum", "route=/a", func(at float64) float64 { return seconds * perSecond(100)(at) })
	}
	inPrometheus(t, map[string]func(*testing.T, past){
		"a mean that has risen fails, under either kind of metric": func(t *testing.T, p past) {
			summary(p, reference, 0.1)
			summary(p, canaries, 0.2)
			for _, metric := range []string{meanMetric, strings.Replace(latencyMetric, "latency_", "work_", 1)} {
				result := p.judge(metric).Result
				require.Equal(t, judge.Fail, result.Verdict, result.Summary)
				assert.InDelta(t, 0.2, *result.Metrics[0].Canary.Value, 1e-3)
			}
		},
		"a mean that has not passes": func(t *testing.T, p past) {
			summary(p, everyone, 0.1)
			result := p.judge(meanMetric + strings.Replace(latencyMetric, "latency_", "work_", 1)).Result
			assert.Equal(t, judge.Pass, result.Verdict, result.Summary)
		},
		"a count with no sum is no evidence": func(t *testing.T, p past) {
			summary(p, reference, 0.1)
			p.write(canaries, "work_seconds_count", "route=/a", perSecond(100))
			for _, metric := range []string{meanMetric, strings.Replace(latencyMetric, "latency_", "work_", 1)} {
				assert.Equal(t, judge.NoData, p.judge(metric).Result.Verdict, metric)
			}
		},
		"a metric of no pod guards with its limit": func(t *testing.T, p past) {
			p.write(everyone, "http_requests_total", "code=200", perSecond(100))
			p.pods = 1
			p.write("broker", "lag", "queue=a", steady(10))
			p.write("exporter", "lag", "queue=b", steady(70))
			for query, within := range map[string]bool{"lag": true, "max(lag)": true, "sum(lag)": false, "2 * lag": false} {
				result := p.judge(httpErrors + "\n- {name: lag, shared: true, gauge: {query: '" + query + "'}, limit: 75}").Result
				assert.Equal(t, within, result.Verdict == judge.Pass, "%s: %s", query, result.Summary)
				assert.NotEqual(t, judge.NoData, result.Verdict, "%s: %s", query, result.Summary)
			}
		},
	})
}

func TestALabelOfTenThousandValuesCostsLittleAndLosesNoRequest(t *testing.T) {
	t.Parallel()
	m := &meter{}
	p := past{t: t, address: backfill.Start(t), namespace: "prod", pods: 1, interval: 10, until: 60, transport: m}
	p.write(everyone, "up", "", steady(1))
	p.write(everyone, "http_requests_total", "code=200 path=/", perSecond(10))
	p.write(canaries, "http_requests_total", "code=500 path=/", perSecond(10))
	p.scatter("shop-1", "http_requests_total", "code=200,path=/users/%d", 5000, -10)
	p.scatter(canaries, "http_requests_total", "code=200,path=/users/%d", 5000, -10)
	run := p.start(request(t, "minDuration: 1m\nmetrics:"+httpErrors))
	result := run.Advance(t.Context(), second(70)).Result
	require.Equal(t, judge.Fail, result.Verdict, result.Summary)
	assert.Contains(t, fmt.Sprint(result.Warnings), "routes are not compared one by one")
	totals, _ := canaryTotals(run)
	assert.Equal(t, 250.0, totals[0])
	recording, err := json.Marshal(run.Recording())
	require.NoError(t, err)
	assert.Less(t, len(recording), 2000)
	assert.Less(t, m.bytes.Load(), int64(100_000), "one look at each series would take 3 MB")
}
