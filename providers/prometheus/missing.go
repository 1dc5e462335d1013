package prometheus

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/promql"
	"github.com/haldane-dev/haldane/providers/remote"
)

// Missing names the query's metrics that Prometheus has no series of.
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
		found, err := p.hasLabel(ctx, metric.With(within), label, query.From, query.To)
		switch {
		case err != nil:
			return "", err
		case found:
		case label == model.MetricNameLabel:
			return metric.String(), nil
		default:
			return fmt.Sprintf("%s with the label %s", metric, label), nil
		}
	}
	return "", nil
}

// hasLabel asks the index, and the series themselves where that cannot say. Azure's index has no label but the name,
// and answers with every name that it has ever stored.
func (p *provider) hasLabel(ctx context.Context, series promql.Selector, label string, from, to time.Time) (bool, error) {
	var values []string
	path := "api/v1/label/" + model.EscapeName(label, model.ValueEncodingEscaping) + "/values"
	form := url.Values{"match[]": {series.String()}, "start": {seconds(from)}, "end": {seconds(to)}}
	err := p.call(ctx, remote.Request{Path: path, Params: form}, &values)
	isName := label == model.MetricNameLabel
	if isName && (err != nil || len(values) == 0) {
		return false, p.client.Failure(series.String(), err)
	}
	if err == nil && len(values) > 0 && (!isName || series.Name() == "" || slices.Equal(values, []string{series.Name()})) {
		return true, nil
	}
	present, _ := promql.Group([]providers.Matcher{{Label: label, Operator: providers.NotEqual}})
	if !isName {
		series = series.With(present)
	}
	// The short window comes first, since this reads samples.
	for _, length := range []time.Duration{min(surveyed, to.Sub(from)), to.Sub(from)} {
		sent := series.SeriesCount(length, nil, "found")
		if counts, err := p.vector(ctx, sent, to); len(counts) > 0 || err != nil {
			return err == nil, p.client.Failure(sent, err)
		}
	}
	return false, nil
}
