package server

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/api/analyses"
	"github.com/haldane-dev/haldane/internal/api/records"
	"github.com/haldane-dev/haldane/internal/console"
	"github.com/haldane-dev/haldane/lab/tools/backfill"
	"github.com/haldane-dev/haldane/providers/registry"
)

// The ReplicaSets, named so that they suit Flagger too.
const (
	newPods = "shop-7d9f8b6c5"
	oldPods = "shop-primary-5f6c7d8b9"
)

// minute is a time in the tests' past, which has data from minute -3 to 45.
func minute(n float64) time.Time {
	return time.Date(2025, 3, 4, 10, 0, 0, 0, time.UTC).Add(time.Duration(n * float64(time.Minute)))
}

func stamp(n float64) string { return minute(n).Format(time.RFC3339) }

// startPrometheus holds the shop in four namespaces: its canary is good, is bad, turns bad at minute 10, or is idle.
func startPrometheus(t *testing.T) string {
	address := backfill.Start(t)
	var all []backfill.Series
	for namespace, badFrom := range map[string]float64{"good": 99, "bad": -99, "turns": 10, "idle": 99} {
		for i := range 3 {
			all = append(all, podSeries(namespace, newPods, i, badFrom)...)
			all = append(all, podSeries(namespace, oldPods, i, 99)...)
		}
	}
	backfill.Write(t, address, all...)
	return address
}

func podSeries(namespace, replicaSet string, i int, badFrom float64) (all []backfill.Series) {
	add := func(name, label, value string, at func(minutes float64) float64) {
		pod := fmt.Sprintf("%s-abcd%d", replicaSet, i)
		series := backfill.Series{Labels: map[string]string{"__name__": name, "namespace": namespace, "pod": pod, "instance": pod, label: value}}
		for m := -3 + float64(i+1)/60; m < 45; m += 0.5 {
			series.Points = append(series.Points, backfill.Point{Time: minute(m), Value: math.Floor(at(m))})
		}
		all = append(all, series)
	}
	perMinute := 6000.0
	if namespace == "idle" {
		perMinute = 0
	}
	errors := func(m float64) float64 { return perMinute * (0.001*(m+100) + 0.1*max(m-badFrom, 0)) }
	add("http_requests_total", "code", "500", errors)
	add("http_requests_total", "code", "200", func(m float64) float64 { return perMinute*(m+100) - errors(m) })
	for _, bound := range []float64{0.09, 0.11, 0.12, math.Inf(1)} {
		add("http_request_duration_seconds_bucket", "le", fmt.Sprint(bound), func(m float64) float64 {
			return perMinute * (m + 100) * (1 - math.Pow(0.05, bound/0.1))
		})
	}
	add("process_resident_memory_bytes", "job", "", func(m float64) float64 { return 1e8 + 1e5*math.Sin(7*m) })
	delete(all[len(all)-1].Labels, "job")
	return all
}

// testClock stands still until it is moved.
type testClock struct {
	mu      sync.Mutex
	now     time.Time
	waiting map[chan struct{}]time.Time
}

func (c *testClock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.now
}

func (c *testClock) Await(ctx context.Context, until time.Time) error {
	woken := make(chan struct{})
	c.mu.Lock()
	defer c.mu.Unlock()
	if until.After(c.now) {
		c.waiting[woken] = until
		c.mu.Unlock()
		select {
		case <-woken:
		case <-ctx.Done():
		}
		c.mu.Lock()
		delete(c.waiting, woken)
	}
	return ctx.Err()
}

func (c *testClock) move(by time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.now = c.now.Add(by)
	for woken, until := range c.waiting {
		if !until.After(c.now) {
			close(woken)
			delete(c.waiting, woken)
		}
	}
}

func (c *testClock) waiters() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.waiting)
}

// server is the API on loopback, with a store in a file and a clock at minute 0.
type server struct {
	t          *testing.T
	options    Options
	prometheus string
	// providers is a file of more.
	providers string
	templates analyses.TemplateFinder
	pages     console.Options
	dir, url  string
	clock     *testClock
	store     *records.Store
	stop      func()
}

func serve(t *testing.T, prometheus string, change ...func(*Options)) *server {
	s := &server{
		t: t, prometheus: prometheus, dir: t.TempDir(), clock: &testClock{now: minute(0), waiting: map[chan struct{}]time.Time{}},
		options:   Options{Listen: "127.0.0.1:0", Retention: 24 * time.Hour, MaxRunning: 10},
		templates: func(context.Context, string, string) (*v1alpha1.AnalysisTemplate, error) { return nil, nil },
	}
	for _, change := range change {
		change(&s.options)
	}
	s.start()
	t.Cleanup(func() { s.stop() })
	return s
}

func (s *server) start() {
	listener, err := s.options.Open()
	require.NoError(s.t, err)
	records, file, err := records.OpenFile(s.dir, s.options.Limits())
	require.NoError(s.t, err)
	records.Clock, s.store, s.url = s.clock, records, "http://"+listener.Addr().String()
	providers := &registry.Set{}
	if s.prometheus != "" {
		providers, err = (&registry.Flags{Prometheus: s.prometheus, File: s.providers}).Open(s.t.Context())
		require.NoError(s.t, err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	served, backend := make(chan error), Backend{Store: records, Providers: providers, Templates: s.templates, Log: zap.NewNop(), Console: s.pages}
	go func() { served <- listener.Serve(ctx, backend) }()
	s.stop = func() {
		cancel()
		assert.NoError(s.t, <-served)
		assert.NoError(s.t, file.Close())
	}
}

// restart takes the server away for a time.
func (s *server) restart(after time.Duration) {
	s.stop()
	s.clock.move(after)
	s.start()
	s.settle()
}

// pass lets time go by, and waits for the work that falls due.
func (s *server) pass(length time.Duration) {
	s.settle()
	s.clock.move(length)
	s.settle()
}

// settle waits until expiry, and the work on each running record, all wait on the clock.
func (s *server) settle() {
	s.t.Helper()
	require.Eventually(s.t, func() bool {
		workers := 1
		for _, kind := range []records.Kind{"analysis", "kayentacanary", "kayentastandalone"} {
			for _, head := range s.store.List(kind) {
				if head.Running {
					workers++
				}
			}
		}
		return s.clock.waiters() == workers
	}, time.Minute, 20*time.Millisecond)
}

// answer is a reply from the API.
type answer struct {
	status int
	text   string
}

// at returns the value at a path such as result.metrics.0.name, or nil.
func (a answer) at(path string) (value any) {
	_ = json.Unmarshal([]byte(a.text), &value)
	for step := range strings.FieldsSeq(strings.ReplaceAll(path, ".", " ")) {
		index, _ := strconv.Atoi(step)
		if list, ok := value.([]any); ok && index < len(list) {
			value = list[index]
		} else {
			object, _ := value.(map[string]any)
			value = object[step]
		}
	}
	return value
}

func (a answer) string(path string) string {
	text, _ := a.at(path).(string)
	return text
}

// call sends a request such as "GET /healthz". A body that is no string is sent as JSON. Headers come in pairs.
func (s *server) call(line string, body any, headers ...string) answer {
	s.t.Helper()
	text, raw := body.(string)
	if !raw && body != nil {
		encoded, err := json.Marshal(body)
		require.NoError(s.t, err)
		text = string(encoded)
	}
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(text))
	require.NoError(s.t, err)
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultTransport.RoundTrip(request)
	require.NoError(s.t, err)
	defer func() { _ = response.Body.Close() }()
	content, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	return answer{response.StatusCode, string(content)}
}

// ok is a call that must be answered with 200.
func (s *server) ok(line string, body any) answer {
	s.t.Helper()
	a := s.call(line, body)
	require.Equal(s.t, http.StatusOK, a.status, a.text)
	return a
}

func (s *server) refuses(line string, body any, status int, reason string) {
	s.t.Helper()
	a := s.call(line, body)
	assert.Equal(s.t, status, a.status, "%s: %s", reason, a.text)
	assert.Contains(s.t, a.string("message"), reason)
}

// example reads a file of examples/clients as JSON, with some texts replaced.
func example(t *testing.T, name string, replacements ...string) answer {
	text, err := os.ReadFile("../../examples/clients/" + name)
	require.NoError(t, err)
	text, err = yaml.YAMLToJSON([]byte(strings.NewReplacer(replacements...).Replace(string(text))))
	require.NoError(t, err)
	return answer{text: string(bytes.TrimSpace(text))}
}

// pathOf is the path of an example's URL.
func pathOf(url string) string {
	return strings.TrimPrefix(url, "http://haldane-serve.haldane-system:8090")
}

type object = map[string]any

func TestAgainstPrometheus(t *testing.T) {
	t.Parallel()
	prometheus := startPrometheus(t)
	for _, scenarios := range []map[string]func(*testing.T, *server){analysisScenarios(), argoScenarios(), flaggerScenarios(), kayentaScenarios(), standaloneScenarios()} {
		for name, scenario := range scenarios {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				scenario(t, serve(t, prometheus))
			})
		}
	}
}
