package prometheus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/promql"
)

// FetchAll counts the series of every metric in one request, and then reads each metric that has any, once for all groups.
// It never names several metrics in one selector, which Google's managed service refuses.
func (p *provider) FetchAll(ctx context.Context, queries []providers.Query) []providers.Result {
	results, needs := make([]providers.Result, len(queries)), make([][]*need, len(queries))
	var computed []int
	for i := range queries {
		if needs[i], results[i].Err = needsOf(&queries[i]); needs[i] == nil && results[i].Err == nil {
			computed = append(computed, i)
		}
	}
	p.readAll(ctx, coverAll(slices.Concat(needs...)), len(queries) > 1)
	compiled := promql.Compiled{}
	for i := range queries {
		if needs[i] != nil {
			results[i] = p.answer(&queries[i], needs[i], compiled)
		}
	}
	for at, err := range providers.Each(len(computed), func(at int) (err error) {
		results[computed[at]].Answer, err = p.compute(ctx, queries[computed[at]])
		return err
	}) {
		results[computed[at]].Err = err
	}
	return results
}

// needsOf lists the series that a query reads as they are. It has none if the store must compute the answer.
func needsOf(query *providers.Query) (needs []*need, err error) {
	if query.Kind == providers.Verbatim || query.Kind == providers.Inventory {
		return nil, nil
	}
	group, err := promql.Group(query.Matchers)
	if err != nil {
		return nil, err
	}
	if query.Kind == providers.Gauge {
		selector, err := promql.ParseSelector(query.Expression)
		if err != nil {
			return nil, nil //nolint:nilerr // it is more than a selector, and computing it finds any fault
		}
		return []*need{{query: query, own: selector, group: group}}, nil
	}
	selectors, err := selectorsOf(*query)
	if err != nil {
		return nil, err
	}
	if query.Kind == providers.Histogram {
		native := selectors[nativeForm]
		selectors = append(selectors, native.Renamed(native.Name()+countSuffix))
	}
	for _, own := range selectors {
		needs = append(needs, &need{query: query, own: own, group: group})
	}
	return needs, nil
}

// readAll fills in each cover's streams or its error. Counting first pays where there are several queries, or a bound.
func (p *provider) readAll(ctx context.Context, covers []*cover, several bool) {
	var targets, others []*cover
	summing := slices.ContainsFunc(covers, func(c *cover) bool { return c.needs[0].summed() })
	for _, c := range covers {
		if c.sent = c.selector().Samples(c.length()); summing && c.own.Name() == upMetric {
			targets = append(targets, c)
		} else {
			others = append(others, c)
		}
	}
	if summing {
		p.readEach(ctx, targets)
		kept := sourceLabels(covers, targets)
		for _, c := range others {
			if c.needs[0].summed() {
				c.keep(kept)
			}
		}
	}
	p.count(ctx, slices.DeleteFunc(slices.Clone(others), func(c *cover) bool { return c.own.Name() == "" || !several && c.query().MaxSeries == 0 }))
	p.readEach(ctx, slices.DeleteFunc(slices.Clone(others), func(c *cover) bool { return c.err != nil || c.series == 0 || c.repeatsBuckets(covers) }))
}

// sourceLabels lists the labels that tell groups and scrape targets apart. A target has those of its series up.
func sourceLabels(covers, targets []*cover) []string {
	names := map[string]bool{}
	for _, c := range covers {
		for _, n := range c.needs {
			for _, name := range n.group.Labels() {
				names[name] = true
			}
		}
	}
	for _, c := range targets {
		for _, s := range c.streams {
			for name := range s.Labels {
				names[string(name)] = true
			}
		}
	}
	for _, name := range replicaLabels() {
		names[string(name)] = true
	}
	delete(names, model.MetricNameLabel)
	return slices.Collect(maps.Keys(names))
}

// count finds how many series each cover has, with one request for each time.
func (p *provider) count(ctx context.Context, covers []*cover) {
	for len(covers) > 0 {
		at, parts := covers[0].query().To, []string(nil)
		isDue := func(c *cover) bool { return c.query().To.Equal(at) }
		due := slices.DeleteFunc(slices.Clone(covers), func(c *cover) bool { return !isDue(c) })
		for i, c := range due {
			parts, c.series = append(parts, c.selector().OnePerHistogram().SeriesCount(c.length(), c.by, strconv.Itoa(i))), 0
		}
		counts, err := p.vector(ctx, strings.Join(parts, " or "), at)
		for _, count := range counts {
			if i, err := strconv.Atoi(string(count.Labels[promql.Mark])); err == nil && i >= 0 && i < len(due) {
				due[i].series = int(count.Value.Value)
			}
		}
		for _, c := range due {
			if most := c.query().MaxSeries; err == nil && most > 0 && c.series > most {
				c.err = p.client.Failure(c.sent, fmt.Errorf("%w, %d", providers.ErrTooManySeries, c.series))
			} else {
				c.err = p.client.Failure(c.sent, err)
			}
		}
		covers = slices.DeleteFunc(covers, isDue)
	}
}

func (p *provider) readEach(ctx context.Context, covers []*cover) {
	for i, err := range providers.Each(len(covers), func(i int) (err error) {
		c, query := covers[i], covers[i].query()
		if c.by != nil {
			return p.readSummed(ctx, c)
		}
		// Samples are read as they were scraped. Unlike rate, that keeps a new series' first value.
		c.streams, err = p.rawSamples(ctx, c.sent, query.From, query.To)
		return err
	}) {
		covers[i].err = err
	}
}

// readSummed has the store add up the series at the end of each step, and gives each sum the time of the scrape behind it.
func (p *provider) readSummed(ctx context.Context, c *cover) error {
	c.sent = c.selector().Summed(c.by, c.source)
	streams, err := p.eachStepOfAnyType(ctx, c.sent, *c.query())
	sourceOf := func(s stream) (key string) {
		for _, name := range c.source {
			key += strconv.Quote(string(s.Labels[model.LabelName(name)]))
		}
		return key
	}
	sampled := map[string]map[model.Time]model.Time{}
	for _, s := range streams {
		if s.Labels[promql.Mark] != "" {
			times := map[model.Time]model.Time{}
			for _, value := range s.Values {
				times[value.Timestamp] = model.Time(math.Round(float64(value.Value) * 1000))
			}
			sampled[sourceOf(s)] = times
		}
	}
	from, to := c.query().From, c.query().To
	for _, s := range streams {
		if s.Labels == nil || s.Labels[promql.Mark] != "" {
			continue
		}
		times := sampled[sourceOf(s)]
		for i := range s.Values {
			s.Values[i].Timestamp = times[s.Values[i].Timestamp]
		}
		for i := range s.Histograms {
			s.Histograms[i].Timestamp = times[s.Histograms[i].Timestamp]
		}
		s.Values = within(s.Values, from, to, func(v model.SamplePair) model.Time { return v.Timestamp })
		s.Histograms = within(s.Histograms, from, to, func(h model.SampleHistogramPair) model.Time { return h.Timestamp })
		s.Labels[model.MetricNameLabel] = model.LabelValue(c.own.Name())
		c.streams = append(c.streams, s)
	}
	return err
}

// answer makes a query's series of what was read for its needs.
func (p *provider) answer(query *providers.Query, needs []*need, compiled promql.Compiled) (result providers.Result) {
	forms := make([][]stream, len(needs))
	for i, n := range needs {
		var err error
		if forms[i], err = n.streams(compiled); i == 0 || len(forms[i]) > 0 || err != nil {
			result.Sent = append(result.Sent, n.cover.sent)
		}
		if query.MaxSeries > 0 && errors.Is(err, providers.ErrTooLarge) {
			err = crowded{err}
		}
		result.Err = cmp.Or(result.Err, err)
	}
	if result.Err != nil {
		return result
	}
	series, err := seriesOf(query, needs[0].own.Name(), forms)
	if result.Err = p.client.Failure(result.Sent[0], err); err == nil {
		result.Series = series
	}
	for i := range result.Series {
		result.Series[i].Summed = needs[0].summed()
	}
	return result
}

// crowded is an answer that was too large, from a query that could ask for fewer series.
type crowded struct{ error }

func (c crowded) Unwrap() []error { return []error{c.error, providers.ErrTooManySeries} }

func seriesOf(query *providers.Query, name string, forms [][]stream) ([]providers.Series, error) {
	switch query.Kind {
	case providers.Histogram:
		return histograms(name, forms, query.PodLabel)
	case providers.Heartbeat:
		return heartbeats(slices.Concat(forms...), query.PodLabel), nil
	case providers.Counter:
		countNative(forms[0])
	}
	return plainSeries(forms[0], query.PodLabel), refuseNative(forms[0])
}

// point is one series of a vector.
type point struct {
	Labels model.Metric     `json:"metric"`
	Value  model.SamplePair `json:"value"`
}

// vector computes an expression at one time.
func (p *provider) vector(ctx context.Context, sent string, at time.Time) ([]point, error) {
	var data struct {
		Result []point `json:"result"`
	}
	victoria := p.victoria.Load()
	err := p.evaluate(ctx, "query", url.Values{"query": {sent}, "time": {seconds(at)}}, &data)
	if err == nil && p.victoria.Load() != victoria {
		return p.vector(ctx, sent, at)
	}
	return data.Result, err
}
