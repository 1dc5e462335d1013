package kayenta

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync/atomic"

	"github.com/google/uuid"
	"github.com/prometheus/common/model"
	"golang.org/x/sync/errgroup"

	"github.com/haldane-dev/haldane/providers"
)

// Limits on one judgement.
const (
	maxValues         = 1_000_000
	maxSeries         = 4000
	concurrentQueries = 4
)

const (
	controlSide    = "control"
	experimentSide = "experiment"
)

var errTooMuch = fmt.Errorf("the queries return over %d series or %d values: aggregate them further, or raise step", maxSeries, maxValues)

// tagged is one series. As in Kayenta, its missing steps are closed up.
type tagged struct {
	tags   map[string]string
	values []number
}

// fetchPairs returns each comparison's pairs.
func fetchPairs(ctx context.Context, provider providers.Provider, comparisons []comparison) ([][]pair, error) {
	var series, values atomic.Int64
	pairs := make([][]pair, len(comparisons))
	fetching, ctx := errgroup.WithContext(ctx)
	fetching.SetLimit(concurrentQueries)
	for i, c := range comparisons {
		fetching.Go(func() (err error) {
			defer providers.Recover(&err)
			var sides [2]map[string]tagged
			for j, side := range []side{c.Control, c.Experiment} {
				if sides[j], err = side.fetch(ctx, provider); err != nil {
					return fmt.Errorf("the metric %q: %w", c.Name, err)
				}
				// Counted at full length, since a series that lacks a partner is given one.
				if found := int64(len(sides[j])); series.Add(found) > maxSeries || values.Add(found*int64(side.Scope.points())) > maxValues {
					return errTooMuch
				}
			}
			if pairs[i], err = c.pairUp(sides[0], sides[1]); err != nil {
				return fmt.Errorf("the metric %q: %w", c.Name, err)
			}
			return nil
		})
	}
	return pairs, fetching.Wait()
}

// fetch returns a side's series by their tags.
func (s side) fetch(ctx context.Context, provider providers.Provider) (map[string]tagged, error) {
	step := s.Scope.step()
	answer, err := provider.Fetch(ctx, providers.Query{
		Kind: providers.Verbatim, Expression: s.Query, Step: step,
		From: s.Scope.Start.Add(-step), To: s.Scope.End.Time,
	})
	if err != nil {
		return nil, err
	}
	all := map[string]tagged{}
	for _, series := range answer.Series {
		one := tagged{tags: series.Labels, values: make([]number, len(series.Samples))}
		for i, sample := range series.Samples {
			one.values[i] = number(sample.Value)
		}
		delete(one.tags, model.MetricNameLabel)
		id := fmt.Sprintf("%q", one.tags)
		if _, taken := all[id]; taken {
			return nil, errors.New("two of its series differ only in their metric's name: aggregate them")
		}
		all[id] = one
	}
	if len(all) == 0 {
		all[fmt.Sprintf("%q", map[string]string{})] = tagged{tags: map[string]string{}, values: s.nothing()}
	}
	return all, nil
}

func (s side) nothing() []number {
	return slices.Repeat([]number{number(math.NaN())}, s.Scope.points())
}

// pairUp pairs series on identical tags. One that has no partner is paired with NaNs.
func (c comparison) pairUp(control, experiment map[string]tagged) ([]pair, error) {
	keys := [2][]string{tagKeys(control), tagKeys(experiment)}
	if len(keys[0]) > 0 && len(keys[1]) > 0 && !slices.Equal(keys[0], keys[1]) {
		return nil, fmt.Errorf("the control's series have the labels %v and the experiment's %v: group both by the same labels", keys[0], keys[1])
	}
	// An untagged side, which is usually an empty one, is no result of its own beside a tagged one.
	all := map[string]tagged{}
	for i, side := range []map[string]tagged{control, experiment} {
		if len(keys[i]) > 0 || len(keys[1-i]) == 0 {
			maps.Copy(all, side)
		}
	}
	var pairs []pair
	for _, id := range slices.Sorted(maps.Keys(all)) {
		p := pair{
			Name: c.Name, ID: uuid.NewSHA1(uuid.Nil, []byte(c.Name+id)).String(), Tags: all[id].tags,
			Values: map[string][]number{}, Scopes: map[string]pairScope{}, Attributes: map[string]map[string]string{},
		}
		p.add(controlSide, c.Control, control[id].values)
		p.add(experimentSide, c.Experiment, experiment[id].values)
		pairs = append(pairs, p)
	}
	return pairs, nil
}

func (p *pair) add(name string, s side, values []number) {
	if p.Values[name] = values; values == nil {
		p.Values[name] = s.nothing()
	}
	p.Scopes[name] = pairScope{s.Scope.Start.UTC(), s.Scope.Start.UnixMilli(), s.Scope.step().Milliseconds()}
	p.Attributes[name] = map[string]string{"query": s.Query}
}

func tagKeys(side map[string]tagged) []string {
	var keys []string
	for _, series := range side {
		keys = slices.AppendSeq(keys, maps.Keys(series.tags))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
