package prometheus

import (
	"context"

	"github.com/prometheus/common/model"

	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/promql"
)

// inventory has the store count the current series, so that the answer does not grow with the pods or the buckets.
func (p *provider) inventory(ctx context.Context, query providers.Query, group promql.Selector) (providers.Answer, error) {
	selector, err := promql.ParseSelector(query.Expression)
	if err != nil {
		return providers.Answer{}, err
	}
	by := append([]string{model.MetricNameLabel}, query.Keep...)
	if query.PodLabel == model.InstanceLabel {
		by = append(by, model.InstanceLabel) // a directory will say whose each is
	}
	sent := selector.With(group).CountBy(by)
	counts, err := p.vector(ctx, sent, query.To)
	series := make([]providers.Series, len(counts))
	for i, count := range counts {
		series[i] = identify(count.Labels, query.PodLabel)
		series[i].Samples = []providers.Sample{{Time: query.To, Value: float64(count.Value.Value)}}
	}
	return providers.Answer{Series: sorted(series), Sent: []string{sent}}, p.client.Failure(sent, err)
}
