package promql

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/haldane-dev/haldane/providers"
)

// subject is a query whose metric or labels have other names. The store cannot match a label whose name is not known,
// so it gets the other matchers, and those are held against its answer.
type subject struct {
	query providers.Query
	// key is the same for queries that differ only in their group, or in the values that they want of an aliased label.
	key        string
	names      []providers.MetricAlias // its own is the first
	sent, kept Selector
	// needed are the aliased labels without which no series can match.
	needed []string
	// used are the names under which some source was read, and spare those that had series and served none.
	used, spare []string
}

// subjectOf returns nil for a query that no alias bears on.
func (p *aliased) subjectOf(query providers.Query) *subject {
	counted := query.Kind == providers.Counter || query.Kind == providers.Histogram
	if query.Aliases == nil || !counted || query.Language != "" && query.Language != providers.PromQL {
		return nil
	}
	selector := p.selector(query.Expression)
	if selector.Name() == "" {
		return nil
	}
	name := selector.Name()
	if query.Kind == providers.Histogram {
		name = strings.TrimSuffix(name, "_bucket")
	}
	s := &subject{query: query, names: append([]providers.MetricAlias{{Name: name, Scale: 1}}, query.Aliases.Metrics[name]...)}
	for _, m := range selector {
		if _, aliased := query.Aliases.Labels[m.Name]; aliased {
			s.kept = append(s.kept, m)
		} else {
			s.sent = append(s.sent, m)
		}
	}
	if len(s.names) == 1 && len(s.kept) == 0 {
		return nil
	}
	s.needed = s.kept.NeededLabels()
	s.key = fmt.Sprint(query.Provider, query.Kind, s.sent, s.needed)
	return s
}

func (s *subject) inGroup() string { return fmt.Sprint(s.key, s.query.Matchers) }

func (s *subject) namesOf(label string) []string {
	return append([]string{label}, s.query.Aliases.Labels[label].Names...)
}

// labelled selects the series that have a label.
func labelled(name string) Selector {
	return Selector{labels.MustNewMatcher(labels.MatchNotEqual, name, "")}
}

// under is the query for the store under one of the metric's names.
func (s *subject) under(name string, more ...*labels.Matcher) providers.Query {
	query, selector := s.query, s.sent.Renamed(name).With(more)
	if query.Summed {
		// A sum must keep the labels that are still to be matched. What a matcher only leaves out must not get into it.
		query.Keep = slices.Clone(query.Keep)
		for _, m := range s.kept {
			for _, label := range s.namesOf(m.Name) {
				if m.Matches("") {
					selector = append(selector, &labels.Matcher{Type: m.Type, Name: label, Value: m.Value})
				} else if !slices.Contains(query.Keep, label) {
					query.Keep = append(query.Keep, label)
				}
			}
		}
	}
	query.Expression, query.Aliases = selector.String(), nil
	return query
}

// value is a series' value for a label, under the first of its names that the series has.
func (s *subject) value(of map[string]string, label string) string {
	if own := of[label]; own != "" {
		return own
	}
	alias := s.query.Aliases.Labels[label]
	for _, name := range alias.Names {
		if value := of[name]; value != "" && alias.Stands(value) {
			return value
		}
	}
	return ""
}

// choose makes one answer of those for each name. Each endpoint of a pod is read under the first name that it has,
// so that an app with two exporters counts once, and a sidecar's metric does not hide the app's.
func (s *subject) choose(answers []providers.Result) (chosen providers.Result) {
	type endpoint struct {
		pod    string
		source providers.Source
	}
	first := map[endpoint]int{}
	for i, answer := range answers {
		if answer.Err != nil {
			s.used = nil
			return providers.Result{Answer: providers.Answer{Sent: answer.Sent}, Err: answer.Err}
		}
		used := false
		for _, series := range answer.Series {
			from := endpoint{series.Pod, series.Source}
			lacksLabel := slices.ContainsFunc(s.needed, func(label string) bool { return s.value(series.Labels, label) == "" })
			if earlier, taken := first[from]; lacksLabel || taken && earlier != i {
				continue
			}
			first[from], used = i, true
			if !slices.ContainsFunc(s.kept, func(m *labels.Matcher) bool { return !m.Matches(s.value(series.Labels, m.Name)) }) {
				chosen.Series = append(chosen.Series, s.translate(series, s.names[i].Scale))
			}
		}
		if used {
			s.used, chosen.Sent = append(s.used, s.names[i].Name), append(chosen.Sent, answer.Sent...)
		} else if len(answer.Series) > 0 {
			s.spare = append(s.spare, s.names[i].Name)
		}
	}
	if len(s.used) == 0 {
		chosen.Sent = answers[0].Sent
	}
	return chosen
}

// translate gives a series the needed labels under the query's names, and the query's unit. Answers share memory, so it copies.
func (s *subject) translate(series providers.Series, scale float64) providers.Series {
	for _, label := range s.needed {
		if series.Labels[label] == "" {
			series.Labels = maps.Clone(series.Labels)
			series.Labels[label] = s.value(series.Labels, label)
		}
	}
	if scale == 1 {
		return series
	}
	// Dividing gives 300 ms as 0.3 s exactly as a store would have it, and multiplying need not.
	per := 1 / scale
	series.Bounds, series.Samples = slices.Clone(series.Bounds), slices.Clone(series.Samples)
	for i := range series.Bounds {
		series.Bounds[i] /= per
	}
	for i := range series.Samples {
		series.Samples[i].Value /= per
		series.Samples[i].Sum /= per
	}
	return series
}
