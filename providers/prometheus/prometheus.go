// Package prometheus reads series from Prometheus, or from a store that speaks its HTTP API.
package prometheus

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/promql"
	"github.com/haldane-dev/haldane/providers/remote"
)

type provider struct {
	client *remote.Client
	// victoria is set once the store has answered as VictoriaMetrics.
	victoria atomic.Bool
}

// New returns a provider for one Prometheus. It sends no request.
func New(endpoint providers.Endpoint) (providers.Provider, error) {
	client, err := remote.New(endpoint)
	return located{&provider{client: client}, cache.NewExpiring(), endpoint.Addresses}, err
}

func (p *provider) Fetch(ctx context.Context, query providers.Query) (providers.Answer, error) {
	result := p.FetchAll(ctx, []providers.Query{query})[0]
	return result.Answer, result.Err
}

// compute has the store work out an expression.
func (p *provider) compute(ctx context.Context, query providers.Query) (providers.Answer, error) {
	if query.Kind == providers.Verbatim {
		streams, err := p.eachStep(ctx, query.Expression, query)
		return providers.Answer{Series: plainSeries(streams, query.PodLabel), Sent: []string{query.Expression}}, err
	}
	group, err := promql.Group(query.Matchers)
	if err != nil {
		return providers.Answer{}, err
	}
	if query.Kind == providers.Inventory {
		return p.inventory(ctx, query, group)
	}
	return p.fetchGauge(ctx, query, group)
}

// surveyed is how far back Interval looks.
const surveyed = 5 * time.Minute

// oneSeriesOf narrows a selector to the series that was sampled most, since counters may have very many.
func (p *provider) oneSeriesOf(ctx context.Context, selector promql.Selector, at time.Time) (_ promql.Selector, found bool, err error) {
	if selector.Name() == "" {
		return selector, true, nil // a function would drop the names, and so mix up the series
	}
	sent := selector.OnePerHistogram().MostSampled(surveyed)
	most, err := p.vector(ctx, sent, at)
	if err != nil || len(most) == 0 {
		return nil, false, p.client.Failure(sent, err)
	}
	return selector.Exactly(most[0].Labels), true, nil
}

// Interval returns the median time between samples, to the second. Of a gauge's selectors, the slowest counts.
func (p *provider) Interval(ctx context.Context, query providers.Query) (time.Duration, error) {
	group, err := promql.Group(query.Matchers)
	if err != nil {
		return 0, err
	}
	selectors, err := selectorsOf(query)
	if err != nil {
		return 0, err
	}
	var slowest time.Duration
	for _, selector := range selectors {
		if selector = selector.With(group); query.Kind == providers.Counter || query.Kind == providers.Histogram {
			var found bool
			if selector, found, err = p.oneSeriesOf(ctx, selector, query.To); err != nil {
				return 0, err
			} else if !found {
				continue
			}
		}
		// The short window comes first, so that frequent scrapes never make a large answer.
		for _, length := range []time.Duration{35 * time.Second, surveyed} {
			streams, err := p.rawSamples(ctx, selector.Samples(length), query.To.Add(-length), query.To)
			if err != nil {
				return 0, err
			}
			countNative(streams)
			if interval := medianGap(streams); interval > 0 {
				slowest = max(slowest, interval)
				break
			}
		}
		if slowest > 0 && query.Kind != providers.Gauge {
			break
		}
	}
	return slowest, nil
}

// selectorsOf returns what a query reads, before it is narrowed to a group. A histogram has a selector for each of its forms.
func selectorsOf(query providers.Query) ([]promql.Selector, error) {
	var selector promql.Selector
	var err error
	switch query.Kind {
	case providers.Counter:
		selector, err = promql.ParseSelector(query.Expression)
	case providers.Histogram:
		if selector, err = promql.ParseBuckets(query.Expression); err == nil {
			name := strings.TrimSuffix(selector.Name(), bucketSuffix)
			return []promql.Selector{bucketForm: selector, nativeForm: selector.Renamed(name), sumForm: selector.Renamed(name + sumSuffix)}, nil
		}
	case providers.Heartbeat:
		// Google's managed service refuses a regular expression on the name.
		return []promql.Selector{promql.Named(upMetric), promql.Named(startMetric)}, nil
	case providers.Gauge:
		var gauge promql.Gauge
		if gauge, err = promql.ParseGauge(query.Expression, nil, query.PodLabel); err == nil {
			return gauge.Selectors(), nil
		}
	default:
		err = errors.New("is of an unknown kind")
	}
	if err != nil {
		return nil, fmt.Errorf("the query %s %w", query.Expression, err)
	}
	return []promql.Selector{selector}, nil
}
