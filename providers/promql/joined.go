package promql

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/haldane-dev/haldane/providers"
)

// joiner asks for each of a query's alternatives, and joins the answers.
type joiner struct {
	providers.Provider
	alternatives func(string) []string
}

func (p joiner) perAlternative(query providers.Query) []providers.Query {
	counted := query.Kind == providers.Counter || query.Kind == providers.Histogram
	if !counted || (query.Language != "" && query.Language != providers.PromQL) {
		return []providers.Query{query}
	}
	var parts []providers.Query
	for _, query.Expression = range p.alternatives(query.Expression) {
		parts = append(parts, query)
	}
	return parts
}

// Fetch returns each series that any alternative selects, once.
func (p joiner) Fetch(ctx context.Context, query providers.Query) (providers.Answer, error) {
	result := p.FetchAll(ctx, []providers.Query{query})[0]
	return result.Answer, result.Err
}

// FetchAll asks for the alternatives of all the queries together.
func (p joiner) FetchAll(ctx context.Context, queries []providers.Query) []providers.Result {
	parts := make([][]providers.Query, len(queries))
	for i, query := range queries {
		parts[i] = p.perAlternative(query)
	}
	answers, results := providers.FetchAll(ctx, p.Provider, slices.Concat(parts...)), make([]providers.Result, len(queries))
	for i := range results {
		results[i], answers = join(answers[:len(parts[i])]), answers[len(parts[i]):]
	}
	return results
}

func join(parts []providers.Result) (joined providers.Result) {
	if len(parts) == 1 {
		return parts[0]
	}
	// A histogram whose bounds change is several series with one ID, so an ID belongs to the first alternative that has it.
	owner := map[string]int{}
	for i, part := range parts {
		if joined.Sent = append(joined.Sent, part.Sent...); part.Err != nil {
			return providers.Result{Answer: providers.Answer{Sent: joined.Sent}, Err: part.Err}
		}
		for _, series := range part.Series {
			if first, taken := owner[series.ID]; !taken || first == i {
				owner[series.ID], joined.Series = i, append(joined.Series, series)
			}
		}
	}
	return joined
}

// Interval is that of the alternative that is sampled least often.
func (p joiner) Interval(ctx context.Context, query providers.Query) (slowest time.Duration, err error) {
	for _, part := range p.perAlternative(query) {
		interval, err := p.Provider.Interval(ctx, part)
		if err != nil {
			return 0, err
		}
		slowest = max(slowest, interval)
	}
	return slowest, nil
}

// Missing names nothing if the store has any one alternative.
func (p joiner) Missing(ctx context.Context, query providers.Query) ([]string, error) {
	parts := p.perAlternative(query)
	if len(parts) == 1 {
		return p.Provider.Missing(ctx, query)
	}
	var all []string
	for _, part := range parts {
		missing, err := p.Provider.Missing(ctx, part)
		if err != nil || len(missing) == 0 {
			return nil, err
		}
		all = append(all, missing...)
	}
	return []string{strings.Join(slices.Compact(all), " or ")}, nil
}
