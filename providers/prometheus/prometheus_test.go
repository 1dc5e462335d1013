package prometheus_test

import (
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/lab/tools/backfill"
	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/prometheus"
)

func second(n float64) time.Time {
	return time.Unix(1_700_000_000, 0).Add(time.Duration(n * float64(time.Second)))
}

func query(kind providers.Kind, expression string, from, to float64) providers.Query {
	return providers.Query{
		Kind: kind, Expression: expression, PodLabel: "pod", From: second(from), To: second(to), Step: 10 * time.Second,
		Matchers: []providers.Matcher{{Label: "pod", Operator: providers.Matches, Value: "a|b"}},
	}
}

// series takes labels as name=value pairs, and then times and values by turns.
func series(name, labels string, points ...float64) backfill.Series {
	s := backfill.Series{Labels: map[string]string{"__name__": name}}
	for _, pair := range strings.Fields(labels) {
		label, value, _ := strings.Cut(pair, "=")
		s.Labels[label] = value
	}
	for i := 0; i < len(points); i += 2 {
		s.Points = append(s.Points, backfill.Point{Time: second(points[i]), Value: points[i+1]})
	}
	return s
}

// points lists each pod's times and values by turns.
func points(answer providers.Answer) map[string][]float64 {
	all := map[string][]float64{}
	for _, s := range answer.Series {
		for _, sample := range s.Samples {
			all[s.Pod] = append(all[s.Pod], sample.Time.Sub(second(0)).Seconds(), sample.Value)
		}
	}
	return all
}

func TestAgainstRealStores(t *testing.T) { backfill.EachStore(t, againstRealStore) }

func againstRealStore(t *testing.T, address string) {
	provider, err := prometheus.New(providers.Endpoint{Address: address + "/"})
	require.NoError(t, err)
	fetch := func(t *testing.T, q providers.Query) providers.Answer {
		answer, err := provider.Fetch(t.Context(), q)
		require.NoError(t, err)
		return answer
	}

	t.Run("a sample on a window's edge is in one window only", func(t *testing.T) {
		backfill.Write(t, address, series("edge", "pod=a", 0, 1, 10, 2, 10.5, 3, 20, 4), series("edge", "pod=c", 5, 9))
		first := fetch(t, query(providers.Counter, "edge", 0, 10))
		assert.Equal(t, []string{`edge{pod=~"a|b"}[10s]`}, first.Sent)
		assert.Equal(t, map[string][]float64{"a": {10, 2}}, points(first))
		assert.Equal(t, map[string][]float64{"a": {10.5, 3, 20, 4}}, points(fetch(t, query(providers.Counter, "edge", 10, 20))))
	})

	t.Run("bounds are compared as numbers", func(t *testing.T) {
		backfill.Write(t, address,
			series("h_bucket", "pod=a le=2", 1, 1), series("h_bucket", "pod=a le=2.0", 2, 4),
			series("h_bucket", "pod=a le=10", 1, 2), series("h_bucket", "pod=a le=1e1", 2, 5),
			series("h_bucket", "pod=a le=+Inf", 1, 3, 2, 6), series("h_sum", "pod=a", 1, 20, 2, 23))
		answer := fetch(t, query(providers.Histogram, "h", 0, 10))
		require.Len(t, answer.Series, 1)
		assert.Equal(t, []float64{2, 10}, answer.Series[0].Bounds)
		assert.Equal(t, []providers.Sample{{Time: second(1), Buckets: []float64{1, 2, 3}, Sum: 20}, {Time: second(2), Buckets: []float64{4, 5, 6}, Sum: 23}},
			answer.Series[0].Samples)
	})

	t.Run("a computed gauge is per pod, and never repeats a stale value", func(t *testing.T) {
		backfill.Write(t, address,
			series("used", "pod=a area=x", 5, 1, 10.5, 2, 40, 3), series("used", "pod=a area=y", 5, 1, 10.5, 2, 40, 3),
			series("size", "pod=a", 5, 2, 15, 2, 25, 2, 35, 2, 45, 2),
			series("used", "pod=b", 5, 8), series("size", "pod=b", 5, 2))
		assert.Equal(t, map[string][]float64{"a": {10, 1, 20, 2, 40, 3}, "b": {10, 4}},
			points(fetch(t, query(providers.Gauge, "sum(used) / on () size", 0, 60))))
	})

	t.Run("a sum leaves out a container that has ended, but not one that is a little late", func(t *testing.T) {
		backfill.Write(t, address,
			series("memory", "pod=a container=init", 5, 200),
			series("memory", "pod=a container=app", 45, 10, 55, 10, 65, 10),
			series("memory", "pod=a container=proxy", 45, 1, 61, 1))
		assert.Equal(t, map[string][]float64{"a": {50, 11, 60, 11, 70, 11}}, points(fetch(t, query(providers.Gauge, "sum(memory)", 40, 70))))
	})

	t.Run("a sum takes a series once, however often it is scraped", func(t *testing.T) {
		for i, c := range []struct {
			first, second string
			want          float64
		}{
			{"job=pods instance=h:80", "job=services instance=h:80 service=shop container=app", 7},
			{"job=pods instance=h:80 prometheus_replica=0", "job=pods instance=h:80 prometheus_replica=1", 7},
			{"job=kubelet instance=n:10250 metrics_path=/c service=x", "job=kubelet instance=n:10250 metrics_path=/c service=y", 7},
			{"job=kubelet instance=n:10250 container=app", "job=cadvisor instance=n container=app", 7},
			{"job=pods instance=h:80", "job=sidecars instance=h:81", 14},
			{"job=pods instance=a container=app", "job=sidecars instance=a container=proxy", 14},
			{"job=pods instance=h:80 replica=x", "job=pods instance=h:80 replica=y", 14},
		} {
			name := fmt.Sprint("copied", i)
			backfill.Write(t, address, series(name, "pod=a "+c.first, 5, 7), series(name, "pod=a "+c.second, 6, 7), series(name, "pod=b "+c.second, 6, 3))
			for _, expression := range []string{"sum(%s)", "sum(max_over_time(%s[1m]))"} {
				answer := fetch(t, query(providers.Gauge, fmt.Sprintf(expression, name), 0, 10))
				assert.Equal(t, map[string][]float64{"a": {10, c.want}, "b": {10, 3}}, points(answer), answer.Sent[0])
			}
		}
	})

	t.Run("heartbeats tell failed scrapes and start times", func(t *testing.T) {
		backfill.Write(t, address, series("up", "pod=a", 1, 1, 2, 0), series("process_start_time_seconds", "pod=b", 1, 77))
		got := points(fetch(t, query(providers.Heartbeat, "", 0, 10)))
		assert.Equal(t, []float64{1, 77}, got["b"])
		require.Len(t, got["a"], 4)
		assert.Zero(t, got["a"][1])
		assert.True(t, math.IsNaN(got["a"][3]))
	})

	t.Run("the interval shows through jitter and missed scrapes", func(t *testing.T) {
		backfill.Write(t, address, series("slow", "pod=a", 0, 1, 30.2, 1, 59.9, 1, 120, 1), series("fast", "pod=a", 128, 1, 129, 1))
		for expression, want := range map[string]time.Duration{"fast": time.Second, "slow / fast": 30 * time.Second, "none": 0} {
			got, err := provider.Interval(t.Context(), query(providers.Gauge, expression, 0, 130))
			require.NoError(t, err)
			assert.Equal(t, want, got, expression)
		}
	})

	t.Run("a metric is missing only if no pod at all has it", func(t *testing.T) {
		backfill.Write(t, address, series("elsewhere", "pod=z", 1, 1))
		missing, err := provider.Missing(t.Context(), query(providers.Gauge, `elsewhere{pod="y",b!="c"} + nowhere + elsewhere{a="b"}`, 0, 10))
		require.NoError(t, err)
		assert.Equal(t, []string{"nowhere", "elsewhere with the label a"}, missing)
	})

	t.Run("a window of more steps than one query may have is read in parts", func(t *testing.T) {
		backfill.Write(t, address, series("long", "pod=a", 5, 1, 15, 2))
		assert.Equal(t, map[string][]float64{"a": {10, 2, 20, 4}}, points(fetch(t, query(providers.Gauge, "2 * long", -99_990, 50_000))))
	})

	t.Run("a refusal shows the reason and the query", func(t *testing.T) {
		backfill.Write(t, address, series("twice", "pod=a n=1", 1, 1), series("twice", "pod=a n=2", 1, 1))
		_, err := provider.Fetch(t.Context(), query(providers.Gauge, "twice / on () twice", 0, 10))
		require.Regexp(t, "duplicate (time )?series", err)
		assert.ErrorContains(t, err, `twice{pod=~"a|b"} / on (pod) twice{pod=~"a|b"}`)
	})
}

func TestABadAnswerIsAnErrorWithTheQueryAndNoPassword(t *testing.T) {
	reply := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		}
	}
	const matrix = `{"status":"success","data":{"resultType":"matrix","result":[`
	for want, handler := range map[string]http.HandlerFunc{
		"may be partial":          reply(200, matrix+`]},"warnings":["a store is down"]}`),
		"HTTP 502 Bad Gateway":    reply(502, "<html>hunter2</html>"),
		"HTTP 503: overloaded":    reply(503, `{"status":"error","error":"overloaded"}`),
		"(invalid character '<'":  reply(200, "<html>"),
		"(unexpected end of JSON": reply(200, matrix),
		"API: check the address":  reply(200, `{}`),
		"not a matrix":            reply(200, `{"status":"success","data":null}`),
		"the data is partial":     reply(200, matrix+`]},"isPartial":true}`),
		"bad password <hidden>":   reply(401, `{"status":"error","error":"bad password hunter2"}`),
		"too large: the query":    reply(422, `{"status":"error","error":"the query exceeded the maximum number of chunks (err-mimir-max-chunks-per-query)"}`),
		"a time with a value":     reply(200, matrix+`{"metric":{},"values":[ [ 1 , "2" ], [3]]}]}}`),
		"must be a quoted string": reply(200, matrix+`{"metric":{},"values":[[1,2]]}]}}`),
		"histogram is null":       reply(200, matrix+`{"metric":{},"histograms":[[1,null]]}]}}`),
		"too large":               reply(200, matrix+strings.Repeat(" ", 2000)+`]}}`),
		"EOF":                     func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"no answer in time": func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		},
	} {
		t.Run(want, func(t *testing.T) {
			server := httptest.NewServer(handler)
			defer server.Close()
			options := providers.Endpoint{Address: strings.Replace(server.URL, "//", "//me:hunter2@", 1), MaxResponseBytes: 1000, Attempts: 1}
			if want == "no answer in time" {
				options.Timeout = 50 * time.Millisecond
			}
			provider, err := prometheus.New(options)
			require.NoError(t, err)
			answer, err := provider.Fetch(t.Context(), query(providers.Counter, "x", 0, 10))
			require.ErrorContains(t, err, want)
			assert.Contains(t, err.Error(), answer.Sent[0])
			assert.NotContains(t, err.Error(), "hunter2")
		})
	}
}

func TestTheAddressMayHoldAPathAndCredentials(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		assert.Equal(t, []string{"me", "p@ss", "/prom/api/v1/query"}, []string{user, password, r.URL.Path})
		_, _ = io.WriteString(w, `{"status":"success","data":{"resultType":"matrix","result":[]},"infos":["harmless"]}`)
	}))
	defer server.Close()
	provider, err := prometheus.New(providers.Endpoint{Address: strings.Replace(server.URL, "//", "//me:p%40ss@", 1) + "/prom"})
	require.NoError(t, err)
	_, err = provider.Fetch(t.Context(), query(providers.Counter, "x", 0, 10))
	assert.NoError(t, err)
}

func TestAMalformedAddressIsRefusedWithoutBeingShown(t *testing.T) {
	for _, address := range []string{"", "localhost:9090", "me:hunter2@localhost", "http://me:hunter2%@localhost", "http://me:1/hunter2@localhost", "http://localhost?key=hunter2"} {
		_, err := prometheus.New(providers.Endpoint{Address: address})
		require.ErrorContains(t, err, "such as http://", address)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestAMalformedMatcherIsRefusedBeforeAnyRequest(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") }))
	defer server.Close()
	provider, err := prometheus.New(providers.Endpoint{Address: server.URL})
	require.NoError(t, err)
	q := query(providers.Counter, "x", 0, 10)
	q.Matchers = []providers.Matcher{{Label: "pod", Operator: providers.NotMatches, Value: "shop-("}}
	_, err = provider.Fetch(t.Context(), q)
	assert.ErrorContains(t, err, "the matcher on pod: error parsing regexp")
}
