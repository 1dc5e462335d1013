package templatetest

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/common/model"

	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/promql"
)

// store holds one test's series. A query names its metric, by number, as its provider. It is answered with the results
// that the test gives outright and, for the other pods, with what they export.
type store struct {
	*exports
	aliased providers.Provider // over the exports
	metrics []string
}

func newStore(test *Test, start time.Time, metrics []string) *store {
	e := &exports{test: test, start: start, counters: map[counterKey]*counter{}, selectors: map[string]promql.Selector{}}
	return &store{e, promql.WithAliases(e), metrics}
}

func (s *store) input(query providers.Query) input {
	metric, _ := strconv.Atoi(query.Provider)
	for _, in := range s.test.inputs {
		if in.metric == s.metrics[metric] && in.expression == query.Expression {
			return in
		}
	}
	return input{}
}

func (s *store) Missing(ctx context.Context, query providers.Query) ([]string, error) {
	in := s.input(query)
	switch {
	case slices.ContainsFunc(s.test.pods, func(p pod) bool { return p.series[in.name].values != nil }):
		return nil, nil
	case in.selector == nil:
		return []string{query.Expression}, nil
	}
	query.Aliases = in.aliases
	return s.aliased.Missing(ctx, query)
}

func (s *store) Fetch(ctx context.Context, query providers.Query) (answer providers.Answer, err error) {
	in := s.input(query)
	if query.Aliases = in.aliases; in.selector != nil {
		answer, err = s.aliased.Fetch(ctx, query)
	}
	answer.Sent = []string{query.Expression}
	for _, p := range s.podsOf(query) {
		if query.Kind == providers.Heartbeat {
			answer.Series = append(answer.Series, s.heartbeat(query, p))
		} else if result, given := p.series[in.name]; given {
			answer.Series = slices.DeleteFunc(answer.Series, func(other providers.Series) bool { return other.Pod == p.name })
			answer.Series = append(answer.Series, s.read(query, p, result, in.name))
		}
	}
	answer.Series = slices.DeleteFunc(answer.Series, func(s providers.Series) bool { return len(s.Samples) == 0 })
	return answer, err
}

// exports is a metrics store with the series that a test's pods export. It reads plain selectors.
type exports struct {
	test  *Test
	start time.Time

	mu        sync.Mutex
	counters  map[counterKey]*counter
	selectors map[string]promql.Selector
}

// counterKey gives each query its own counters, since a counter only goes forward cheaply.
type counterKey struct{ pod, series, query string }

func (e *exports) selectorOf(query providers.Query) promql.Selector {
	e.mu.Lock()
	defer e.mu.Unlock()
	key := fmt.Sprint(query.Kind, query.Expression)
	if e.selectors[key] == nil {
		e.selectors[key] = selectorOf(query.Kind, query.Expression)
	}
	return e.selectors[key]
}

func (e *exports) podsOf(query providers.Query) (pods []*pod) {
	for i, p := range e.test.pods {
		if slices.Contains(query.Matchers, groupMatcher(p.group)) || p.group == sharedGroup && len(query.Matchers) == 0 {
			pods = append(pods, &e.test.pods[i])
		}
	}
	return pods
}

func (e *exports) Interval(context.Context, providers.Query) (time.Duration, error) {
	return e.test.interval, nil
}

func (e *exports) Missing(_ context.Context, query providers.Query) ([]string, error) {
	selector := e.selectorOf(query)
	for _, p := range e.test.pods {
		for _, s := range p.series {
			lacksLabel := slices.ContainsFunc(selector.NeededLabels(), func(label string) bool { return !s.labels.Has(label) })
			if !s.labels.IsEmpty() && s.nameFor(query.Kind, selector) != "" && !lacksLabel {
				return nil, nil
			}
		}
	}
	return []string{query.Expression}, nil
}

func (e *exports) Fetch(_ context.Context, query providers.Query) (answer providers.Answer, _ error) {
	selector := e.selectorOf(query)
	for _, p := range e.podsOf(query) {
		for _, key := range slices.Sorted(maps.Keys(p.series)) {
			s := p.series[key]
			if name := s.nameFor(query.Kind, selector); name != "" && !s.labels.IsEmpty() && s.passes(selector) {
				if out := e.read(query, p, s, name); len(out.Samples) > 0 {
					out.Labels[model.MetricNameLabel] = name
					answer.Series = append(answer.Series, out)
				}
			}
		}
	}
	return answer, nil
}

// scrapes returns the first scrape in a query's window, and the first after it. Scrape 0 ends the first interval.
// What is older than the rollout has one before it, since its counters do not start from zero.
func (e *exports) scrapes(query providers.Query, p *pod) (first, end int) {
	after := func(t time.Time) int { return int(math.Floor(float64(t.Sub(e.start)) / float64(e.test.interval))) }
	if first = max(after(query.From), 0); p.group == mainGroup || p.group == sharedGroup {
		first = max(after(query.From), -1)
	}
	return first, after(query.To)
}

func (e *exports) timeOf(scrape int) time.Time {
	return e.start.Add(time.Duration(scrape+1) * e.test.interval)
}

func (p *pod) identify(id string) providers.Series {
	return providers.Series{ID: p.name + " " + id, Pod: p.name, Source: providers.Source{Job: "test", Instance: p.name}}
}

// heartbeat says when the pod was scraped, and that main's pods are old.
func (e *exports) heartbeat(query providers.Query, p *pod) providers.Series {
	out, born := p.identify(""), e.start
	if p.group == mainGroup {
		born = born.AddDate(0, -2, 0)
	}
	for scrape, end := e.scrapes(query, p); scrape < end; scrape++ {
		for _, series := range p.series {
			if !series.values.at(max(scrape, 0)).gap {
				out.Samples = append(out.Samples, providers.Sample{Time: e.timeOf(scrape), Value: float64(born.Unix())})
				break
			}
		}
	}
	return out
}

// read returns a series as the query finds it, under one of its names.
func (e *exports) read(query providers.Query, p *pod, from series, name string) providers.Series {
	e.mu.Lock()
	defer e.mu.Unlock()
	key := counterKey{p.name, from.key, query.Provider + query.Expression}
	if e.counters[key] == nil {
		e.counters[key] = &counter{pod: p, series: from}
		if query.Kind == providers.Histogram {
			e.counters[key].bounds = e.test.boundsFor(from)
		}
	}
	c, out := e.counters[key], p.identify(from.key)
	out.Labels, out.Bounds, out.HasSum = from.labels.Map(), c.bounds, query.Kind == providers.Histogram
	isSum := strings.HasSuffix(name, "_sum") || strings.HasSuffix(name, sumPart)
	for scrape, end := e.scrapes(query, p); scrape < end; scrape++ {
		sample, t := providers.Sample{Time: e.timeOf(scrape)}, p.termAt(from, scrape)
		switch sample.Value = t.from.in(from.unit); {
		case t.gap:
			continue
		case query.Kind == providers.Histogram:
			sample.Buckets, sample.Sum = c.through(scrape)
		case query.Kind == providers.Counter && isFinite(sample.Value):
			counts, sum := c.through(scrape)
			if sample.Value = counts[0]; isSum {
				sample.Value = sum
			}
		}
		out.Samples = append(out.Samples, sample)
	}
	return out
}
