package releasebench

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/haldane-dev/haldane/providers"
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
	name       string
	fault      fault
	speed      float64
	started    time.Time
	nextScrape time.Time
	now        counters
	scrapes    []counters
}

// service is the app's pods, and the metrics store that scrapes them.
type service struct {
	random *rand.Rand
	bounds []float64
	// pods are by ReplicaSet.
	pods map[string][]*pod
	// harmed counts the requests that a fault has failed or slowed.
	harmed int
}

// ready returns so many pods of a ReplicaSet, and starts those that are new.
func (s *service) ready(replicaSet string, count int, f fault, now time.Time) []*pod {
	for i := len(s.pods[replicaSet]); i < count; i++ {
		s.pods[replicaSet] = append(s.pods[replicaSet], &pod{
			name: fmt.Sprintf("%s-%05d", replicaSet, i), fault: f, speed: math.Exp(podSpread * s.random.NormFloat64()),
			started: now, nextScrape: now.Add(time.Duration(s.random.Int64N(int64(scrapeInterval)))),
			now: counters{buckets: make([]float64, len(s.bounds)+1)},
		})
	}
	return s.pods[replicaSet][:count]
}

// serve has the pods answer the requests that come, at random, at this mean number for each second.
func (s *service) serve(pods []*pod, rate float64) {
	for at := s.random.ExpFloat64(); len(pods) > 0 && at < rate; at += s.random.ExpFloat64() {
		p, luck := pods[s.random.IntN(len(pods))], s.random.Float64()
		latency := medianLatency * p.speed * (1 + p.fault.slower) * math.Exp(latencySigma*s.random.NormFloat64())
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

func scrape(pods []*pod, now time.Time) {
	for _, p := range pods {
		if !now.Before(p.nextScrape) {
			scraped := p.now
			scraped.at, scraped.buckets = p.nextScrape, slices.Clone(scraped.buckets)
			p.scrapes, p.nextScrape = append(p.scrapes, scraped), p.nextScrape.Add(scrapeInterval)
		}
	}
}

// selected returns the names of each pod's series that a query of the built-in http selects. A counter's is its status code.
func selected(q providers.Query) []string {
	switch {
	case q.Kind == providers.Heartbeat:
		return []string{"start"}
	case q.Kind == providers.Histogram && strings.HasPrefix(q.Expression, "http_request_duration_seconds"):
		return []string{"latency"}
	case !strings.HasPrefix(q.Expression, "http_requests_total{code"):
		return nil
	case strings.Contains(q.Expression, "5.."):
		return []string{"500"}
	case strings.Contains(q.Expression, `code=~"`):
		return []string{"404"}
	}
	return []string{"200", "404", "500"}
}

// Fetch implements providers.Provider.
func (s *service) Fetch(_ context.Context, q providers.Query) (answer providers.Answer, _ error) {
	group := q.Matchers[slices.IndexFunc(q.Matchers, func(m providers.Matcher) bool { return m.Label == q.PodLabel })]
	replicaSet, _, _ := strings.Cut(group.Value, "-")
	for _, p := range s.pods[replicaSet] {
		upTo := func(t time.Time) int {
			return sort.Search(len(p.scrapes), func(i int) bool { return p.scrapes[i].at.After(t) })
		}
		for _, name := range selected(q) {
			if scrapes := p.scrapes[upTo(q.From):upTo(q.To)]; len(scrapes) > 0 {
				answer.Series = append(answer.Series, s.series(p, name, scrapes))
			}
		}
	}
	return answer, nil
}

func (s *service) series(p *pod, name string, scrapes []counters) providers.Series {
	series := providers.Series{ID: p.name + name, Pod: p.name, Source: providers.Source{Job: "pods", Instance: p.name}}
	for _, c := range scrapes {
		sample := providers.Sample{Time: c.at}
		switch name {
		case "start":
			sample.Value = float64(p.started.Unix())
		case "latency":
			series.Bounds, sample.Buckets = s.bounds, c.buckets
		default:
			series.Labels = map[string]string{"__name__": "http_requests_total", "code": name}
			sample.Value = map[string]float64{"200": c.total - c.errors - c.refusals, "404": c.refusals, "500": c.errors}[name]
		}
		series.Samples = append(series.Samples, sample)
	}
	return series
}

// Interval implements providers.Provider.
func (*service) Interval(context.Context, providers.Query) (time.Duration, error) {
	return scrapeInterval, nil
}

// Missing implements providers.Provider.
func (*service) Missing(_ context.Context, q providers.Query) ([]string, error) {
	if selected(q) == nil {
		return []string{q.Expression}, nil
	}
	return nil, nil
}
