// Package gather builds a group's series for the stores that cannot apply every matcher themselves.
package gather

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"

	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/promql"
)

// Filter tells whether labels satisfy some matchers. A label that is absent is empty.
type Filter func(labels map[string]string) bool

// NewFilter compiles matchers.
func NewFilter(matchers []providers.Matcher) (Filter, error) {
	group, err := promql.Group(matchers)
	if err != nil {
		return nil, err
	}
	for i, m := range group {
		if group[i], err = labels.NewMatcher(m.Type, m.Name, m.Value); err != nil {
			return nil, fmt.Errorf("the matcher on %s: %w", m.Name, err)
		}
	}
	return func(values map[string]string) bool {
		return !slices.ContainsFunc(group, func(m *labels.Matcher) bool { return !m.Matches(values[m.Name]) })
	}, nil
}

// Split parts a query's matchers into the plain equalities that any store applies, and a filter for the rest.
// The store must group by the pod's label, by those that the filter reads and, unless it may sum them up, by those to keep.
func Split(query providers.Query) (equal []providers.Matcher, groupBy []string, rest Filter, err error) {
	var others []providers.Matcher
	group := func(label string) {
		if label != "" && !slices.Contains(groupBy, label) {
			groupBy = append(groupBy, label)
		}
	}
	group(query.PodLabel)
	for _, m := range query.Matchers {
		if m.Operator == providers.Equal && m.Value != "" {
			equal = append(equal, m)
			continue
		}
		others = append(others, m)
		group(m.Label)
	}
	for _, label := range Kept(query) {
		group(label)
	}
	rest, err = NewFilter(others)
	return equal, groupBy, rest, err
}

// Kept lists the labels by which a query splits each pod's counts. Asked again as Summed, it would have fewer series.
func Kept(query providers.Query) []string {
	if query.Summed {
		return nil
	}
	return query.Keep
}

// Periods returns the span of the periods that end in a query's window. They are aligned to the Unix epoch,
// as the stores align them, so each belongs to one window and is read only when it is whole.
func Periods(query providers.Query, period time.Duration) (from, to time.Time) {
	seconds := int64(period / time.Second)
	return time.Unix(query.From.Unix()/seconds*seconds, 0), time.Unix(query.To.Unix()/seconds*seconds, 0)
}

// Points collects samples by their labels.
type Points map[string]*providers.Series

// Add notes one sample.
func (p Points) Add(labels map[string]string, at time.Time, value float64) {
	set := make(model.LabelSet, len(labels))
	for name, value := range labels {
		set[model.LabelName(name)] = model.LabelValue(value)
	}
	id := set.String()
	if p[id] == nil {
		p[id] = &providers.Series{ID: id, Labels: labels}
	}
	p[id].Samples = append(p[id].Samples, providers.Sample{Time: at, Value: value})
}

// Series returns the samples in the query's window, in order. Series without the pod label count as one pod.
func (p Points) Series(query providers.Query, deltas bool) []providers.Series {
	var all []providers.Series
	for _, s := range p {
		series := *s
		series.Pod, series.Deltas = cmp.Or(s.Labels[query.PodLabel], "all"), deltas && query.Kind == providers.Counter
		series.Samples = slices.DeleteFunc(slices.Clone(s.Samples), func(sample providers.Sample) bool {
			return !sample.Time.After(query.From) || sample.Time.After(query.To)
		})
		slices.SortStableFunc(series.Samples, func(a, b providers.Sample) int { return a.Time.Compare(b.Time) })
		if len(series.Samples) > 0 {
			all = append(all, series)
		}
	}
	slices.SortFunc(all, func(a, b providers.Series) int { return cmp.Compare(a.ID, b.ID) })
	return all
}

// PerPeriod is Series for a store whose every point covers one period, and counts its events.
func (p Points) PerPeriod(query providers.Query) ([]providers.Series, error) {
	all := p.Series(query, true)
	if len(Kept(query)) > 0 && query.MaxSeries > 0 && len(all) > query.MaxSeries {
		return nil, providers.ErrTooManySeries
	}
	if id, twice := Repeated(all); twice {
		return nil, fmt.Errorf("%.200s has two values for one period", id)
	}
	return all, nil
}

// Repeated returns a series that has two samples at one time, which would be counted twice or taken for a reset.
func Repeated(all []providers.Series) (id string, found bool) {
	for _, series := range all {
		for i := 1; i < len(series.Samples); i++ {
			if series.Samples[i].Time.Equal(series.Samples[i-1].Time) {
				return series.ID, true
			}
		}
	}
	return "", false
}
