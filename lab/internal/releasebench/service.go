package releasebench

import (
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/promql"
)

const (
	scrapeInterval = time.Minute
	// The old version fails 0.05% of its requests, and refuses 1% with a 404.
	usualErrors, usualRefusals = 0.0005, 0.01
	// Its latency is log-normal, with a p95 of 182 ms. Equal pods differ in it by podSpread.
	medianLatency, latencySigma, podSpread = 0.08, 0.5, 0.02
)

// usual is what `haldane check` would read of the old version.
func usual() map[string]float64 {
	return map[string]float64{"http-errors": usualErrors, "http-client-errors": usualRefusals}
}

// defaultBuckets are those of Prometheus's client libraries.
func defaultBuckets() []float64 { return []float64{.005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10} }

// fault is what a version does worse than the old one.
type fault struct {
	// errors is the further share of requests that fail, and slower the further time that each takes, as a share.
	errors, slower float64
}

// counters are a pod's running totals at one time.
type counters struct {
	at                      time.Time
	total, errors, refusals float64
	seconds                 float64
	buckets                 []float64
}

type pod struct {
	name  string
	fault fault
	speed float64
	// strain is how many times as slow it is at present, for a cold start or for load.
	strain     float64
	started    time.Time
	nextScrape time.Time
	now        counters
	scrapes    []counters
}

// service is the app's pods, and the metrics store that scrapes them.
type service struct {
	random   *rand.Rand
	bounds   []float64
	interval time.Duration
	// pods are by ReplicaSet.
	pods map[string][]*pod
	// selections remembers what each expression selects.
	selections map[string][]map[string]string
	// harmed counts the requests that a fault has failed or slowed.
	harmed int
}

func newService(random *rand.Rand, interval time.Duration) *service {
	return &service{random: random, bounds: defaultBuckets(), interval: interval, pods: map[string][]*pod{}, selections: map[string][]map[string]string{}}
}

// ready returns so many pods of a ReplicaSet, and starts those that are new.
func (s *service) ready(replicaSet string, count int, f fault, now time.Time) []*pod {
	for i := len(s.pods[replicaSet]); i < count; i++ {
		s.pods[replicaSet] = append(s.pods[replicaSet], &pod{
			name: fmt.Sprintf("%s-%05d", replicaSet, i), fault: f, speed: math.Exp(podSpread * s.random.NormFloat64()),
			strain: 1, started: now, nextScrape: now.Add(time.Duration(s.random.Int64N(int64(s.interval)))),
			now: counters{buckets: make([]float64, len(s.bounds)+1)},
		})
	}
	return s.pods[replicaSet][:count]
}

// serve has the pods answer the requests that come, at random, at this mean number for each second.
func (s *service) serve(pods []*pod, rate float64) {
	for at := s.random.ExpFloat64(); len(pods) > 0 && at < rate; at += s.random.ExpFloat64() {
		p, luck := pods[s.random.IntN(len(pods))], s.random.Float64()
		latency := medianLatency * p.speed * p.strain * (1 + p.fault.slower) * math.Exp(latencySigma*s.random.NormFloat64())
		p.now.total, p.now.seconds = p.now.total+1, p.now.seconds+latency
		for i := sort.SearchFloat64s(s.bounds, latency); i < len(p.now.buckets); i++ {
			p.now.buckets[i]++
		}
		if luck < p.fault.errors || p.fault.slower > 0 {
			s.harmed++
		}
		if luck < p.fault.errors+usualErrors {
			p.now.errors++
		} else if luck > 1-usualRefusals {
			p.now.refusals++
		}
	}
}

func (s *service) scrape(pods []*pod, now time.Time) {
	for _, p := range pods {
		if !now.Before(p.nextScrape) {
			scraped := p.now
			scraped.at, scraped.buckets = p.nextScrape, slices.Clone(scraped.buckets)
			p.scrapes, p.nextScrape = append(p.scrapes, scraped), p.nextScrape.Add(s.interval)
		}
	}
}

// names are the labels of each pod's series.
func names() map[providers.Kind][]map[string]string {
	requests := func(code string) map[string]string {
		return map[string]string{"__name__": "http_requests_total", "code": code}
	}
	return map[providers.Kind][]map[string]string{
		providers.Histogram: {{"__name__": "http_request_duration_seconds"}},
		providers.Counter:   {requests("200"), requests("404"), requests("500")},
	}
}

// selected returns the labels of those of a pod's series that a query selects.
func (s *service) selected(q providers.Query) ([]map[string]string, error) {
	if q.Kind == providers.Heartbeat {
		return []map[string]string{nil}, nil
	}
	if known, found := s.selections[q.Expression]; found {
		return known, nil
	}
	selector, err := promql.ParseSelector(q.Expression)
	s.selections[q.Expression] = slices.DeleteFunc(names()[q.Kind], func(series map[string]string) bool {
		return slices.ContainsFunc(selector, func(m *labels.Matcher) bool { return !m.Matches(series[m.Name]) })
	})
	return s.selections[q.Expression], err
}

// FetchAll implements providers.Batcher, and so spares the benchmark a goroutine for each query.
func (s *service) FetchAll(ctx context.Context, queries []providers.Query) []providers.Result {
	results := make([]providers.Result, len(queries))
	for i, q := range queries {
		results[i].Answer, results[i].Err = s.Fetch(ctx, q)
	}
	return results
}

// Fetch implements providers.Provider.
func (s *service) Fetch(_ context.Context, q providers.Query) (answer providers.Answer, _ error) {
	selected, err := s.selected(q)
	group := q.Matchers[slices.IndexFunc(q.Matchers, func(m providers.Matcher) bool { return m.Label == q.PodLabel })]
	for pattern := range strings.SplitSeq(group.Value, "|") {
		replicaSet, _, _ := strings.Cut(pattern, "-")
		for _, p := range s.pods[replicaSet] {
			upTo := func(t time.Time) int {
				return sort.Search(len(p.scrapes), func(i int) bool { return p.scrapes[i].at.After(t) })
			}
			for _, series := range selected {
				if scrapes := p.scrapes[upTo(q.From):upTo(q.To)]; len(scrapes) > 0 {
					answer.Series = append(answer.Series, s.series(q.Kind, p, series, scrapes))
				}
			}
		}
	}
	return answer, err
}

func (s *service) series(kind providers.Kind, p *pod, with map[string]string, scrapes []counters) providers.Series {
	series := providers.Series{ID: p.name + with["code"], Labels: maps.Clone(with), Pod: p.name, Source: providers.Source{Job: "pods", Instance: p.name}}
	for _, c := range scrapes {
		sample := providers.Sample{Time: c.at}
		switch kind {
		case providers.Heartbeat:
			sample.Value = float64(p.started.Unix())
		case providers.Histogram:
			series.Bounds, series.HasSum, sample.Buckets, sample.Sum = s.bounds, true, c.buckets, c.seconds
		default:
			sample.Value = map[string]float64{"200": c.total - c.errors - c.refusals, "404": c.refusals, "500": c.errors}[with["code"]]
		}
		series.Samples = append(series.Samples, sample)
	}
	return series
}

// Interval implements providers.Provider.
func (s *service) Interval(context.Context, providers.Query) (time.Duration, error) {
	return s.interval, nil
}

// Missing implements providers.Provider.
func (s *service) Missing(_ context.Context, q providers.Query) ([]string, error) {
	selected, err := s.selected(q)
	if len(selected) == 0 {
		return []string{q.Expression}, err
	}
	return nil, err
}
