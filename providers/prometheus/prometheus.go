// Package prometheus reads series from Prometheus, or from a store that speaks its HTTP API.
package prometheus

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/promql"
	"github.com/haldane-dev/haldane/providers/remote"
)

type provider struct{ client *remote.Client }

// New returns a provider for one Prometheus. It sends no request.
func New(endpoint providers.Endpoint) (providers.Provider, error) {
	client, err := remote.New(endpoint)
	return &provider{client}, err
}

func (p *provider) Fetch(ctx context.Context, query providers.Query) (providers.Answer, error) {
	if query.Kind == providers.Verbatim {
		streams, err := p.eachStep(ctx, query.Expression, query)
		return providers.Answer{Series: plainSeries(streams, query.PodLabel), Sent: []string{query.Expression}}, err
	}
	group, err := promql.Group(query.Matchers)
	if err != nil {
		return providers.Answer{}, err
	}
	if query.Kind == providers.Gauge {
		return p.fetchGauge(ctx, query, group)
	}
	selectors, err := selectorsOf(query)
	if err != nil {
		return providers.Answer{}, err
	}
	var answer providers.Answer
	for _, selector := range selectors {
		part, err := p.fetchRaw(ctx, query, selector.With(group))
		answer.Sent, answer.Series = append(answer.Sent, part.Sent...), append(answer.Series, part.Series...)
		if err != nil {
			return providers.Answer{Sent: answer.Sent}, err
		}
		// A histogram that is stored in both forms must be counted once.
		if query.Kind == providers.Histogram && len(answer.Series) > 0 {
			break
		}
	}
	return answer, nil
}

// fetchRaw returns samples as they were scraped. Unlike rate, that keeps a new series' first value.
func (p *provider) fetchRaw(ctx context.Context, query providers.Query, selector promql.Selector) (providers.Answer, error) {
	sent := selector.Samples(query.To.Sub(query.From))
	answer := providers.Answer{Sent: []string{sent}}
	streams, err := p.rawSamples(ctx, sent, query.From, query.To)
	if err != nil {
		return answer, err
	}
	switch {
	case query.Kind == providers.Histogram && strings.HasSuffix(selector.Name(), bucketSuffix):
		answer.Series, err = histograms(streams, query.PodLabel)
	case query.Kind == providers.Histogram:
		answer.Series, err = nativeHistograms(streams, query.PodLabel)
	case query.Kind == providers.Heartbeat:
		answer.Series = heartbeats(streams, query.PodLabel)
	case query.Kind == providers.Counter:
		countNative(streams)
		fallthrough
	default:
		answer.Series, err = plainSeries(streams, query.PodLabel), refuseNative(streams)
	}
	if err != nil {
		return providers.Answer{Sent: answer.Sent}, p.client.Failure(sent, err)
	}
	return answer, nil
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
		// The short window comes first, so that frequent scrapes never make a large answer.
		for _, length := range []time.Duration{35 * time.Second, 5 * time.Minute} {
			streams, err := p.rawSamples(ctx, selector.With(group).Samples(length), query.To.Add(-length), query.To)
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

// Missing names the query's metrics that Prometheus has no series of. It asks only the index.
func (p *provider) Missing(ctx context.Context, query providers.Query) ([]string, error) {
	selectors, err := selectorsOf(query)
	if err != nil {
		return nil, err
	}
	var missing []string
	for _, selector := range selectors {
		lack, err := p.lack(ctx, selector, query)
		if err != nil {
			return nil, err
		}
		if lack == "" && query.Kind == providers.Histogram {
			return nil, nil
		}
		if lack != "" && !slices.Contains(missing, lack) {
			missing = append(missing, lack)
		}
	}
	return missing, nil
}

// lack names the selector's metric if it has no series, or none with a label that the selector needs.
func (p *provider) lack(ctx context.Context, selector promql.Selector, query providers.Query) (string, error) {
	within, err := promql.Group(query.Within)
	if err != nil {
		return "", err
	}
	metric := selector.Metric()
	for _, label := range append([]string{model.MetricNameLabel}, selector.NeededLabels()...) {
		values, err := p.labelValues(ctx, label, metric.With(within).String(), query.From, query.To)
		switch {
		case err != nil:
			return "", err
		case len(values) > 0:
		case label == model.MetricNameLabel:
			return metric.String(), nil
		default:
			return fmt.Sprintf("%s with the label %s", metric, label), nil
		}
	}
	return "", nil
}

// selectorsOf returns what a query reads, before it is narrowed to a group. A histogram is classic or else native.
func selectorsOf(query providers.Query) ([]promql.Selector, error) {
	var selector promql.Selector
	var err error
	switch query.Kind {
	case providers.Counter:
		selector, err = promql.ParseSelector(query.Expression)
	case providers.Histogram:
		if selector, err = promql.ParseBuckets(query.Expression); err == nil {
			return []promql.Selector{selector, selector.Renamed(strings.TrimSuffix(selector.Name(), bucketSuffix))}, nil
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
		err = errors.New("is of no known kind")
	}
	if err != nil {
		return nil, fmt.Errorf("the query %s %w", query.Expression, err)
	}
	return []promql.Selector{selector}, nil
}
