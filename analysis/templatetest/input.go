package templatetest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/promql"
)

// input is one query of a template.
type input struct {
	// name is the metric's, with .total, .bad or .good for a ratio, and .sum or .count for a mean.
	name, metric string
	kind         providers.Kind
	expression   string
	unit         string
	shared       bool
	// selector is nil where the query is more than a selector, or is not PromQL.
	selector promql.Selector
	aliases  *providers.Aliases
}

func inputsOf(templates []v1alpha1.AnalysisTemplate) (inputs []input) {
	for i := range templates {
		parsed, _ := template.Parse(&templates[i]) // they have been validated
		for j, m := range templates[i].Spec.Metrics {
			add := func(suffix string, kind providers.Kind, expression string) {
				in := input{
					name: m.Name + suffix, metric: m.Name, kind: kind, expression: expression,
					unit: parsed.Metrics[j].Unit, shared: m.Shared, aliases: parsed.Aliases,
				}
				if expression != "" {
					inputs = append(inputs, in.alternatives(m.Language)...)
				}
			}
			switch {
			case m.Ratio != nil:
				add(".total", providers.Counter, m.Ratio.Total)
				add(".bad", providers.Counter, m.Ratio.Bad)
				add(".good", providers.Counter, m.Ratio.Good)
			case m.Mean != nil:
				add(sumPart, providers.Counter, m.Mean.Sum)
				add(".count", providers.Counter, m.Mean.Count)
			case m.Histogram != nil:
				add("", providers.Histogram, m.Histogram.Series)
			case m.Gauge != nil:
				add("", providers.Gauge, m.Gauge.Query)
			}
		}
	}
	return inputs
}

// alternatives splits `a or b` into the queries that the store gets.
func (in input) alternatives(language v1alpha1.Language) (all []input) {
	if cmp.Or(language, v1alpha1.LanguagePromQL) != v1alpha1.LanguagePromQL {
		return []input{in}
	}
	expressions := []string{in.expression}
	if in.kind != providers.Gauge {
		expressions = promql.Alternatives(in.expression)
	}
	for _, in.expression = range expressions {
		in.selector = selectorOf(in.kind, in.expression)
		all = append(all, in)
	}
	return all
}

// selectorOf returns nil for a query that is more than a selector.
func selectorOf(kind providers.Kind, expression string) promql.Selector {
	parse := promql.ParseSelector
	if kind == providers.Histogram {
		parse = promql.ParseBuckets
	}
	selector, _ := parse(expression)
	return selector
}

// reads tells whether the input asks for a series' metric, under any of its names.
func (in input) reads(s series) bool {
	if s.labels.IsEmpty() || in.selector == nil {
		return s.key == in.name
	}
	selectors := []promql.Selector{in.selector}
	if in.aliases != nil && in.kind != providers.Gauge {
		for _, alias := range in.aliases.Metrics[strings.TrimSuffix(in.selector.Name(), "_bucket")] {
			selectors = append(selectors, promql.Named(alias.Name))
		}
	}
	return slices.ContainsFunc(selectors, func(selector promql.Selector) bool { return s.nameFor(in.kind, selector) != "" })
}

// sumPart ends the name of a mean's sum.
const sumPart = ".sum"

// series is what a test says of one series of a pod: either an input's result, or what the app exports.
type series struct {
	key    string        // an input's name, or the labels in their usual form
	labels labels.Labels // empty for an input's result
	unit   string
	values notation
}

// name is that of a series which the app exports. A histogram's has no suffix.
func (s series) name() string {
	return strings.TrimSuffix(s.labels.Get(model.MetricNameLabel), "_bucket")
}

func (s series) isHistogram() bool {
	return slices.ContainsFunc(s.values, func(t term) bool { return t.batches != nil })
}

// nameFor returns the name under which a selector finds a series that the app exports, if it does.
// A histogram also gives its _count and its _sum.
func (s series) nameFor(kind providers.Kind, selector promql.Selector) string {
	names := []string{s.labels.Get(model.MetricNameLabel)}
	if kind == providers.Histogram {
		names = []string{s.name() + "_bucket", s.name()}
	} else if s.isHistogram() {
		names = []string{s.name() + "_count", s.name() + "_sum"}
	}
	for _, name := range names {
		if !slices.ContainsFunc(selector, func(m *labels.Matcher) bool { return m.Name == model.MetricNameLabel && !m.Matches(name) }) {
			return name
		}
	}
	return ""
}

// passes tells whether the series' labels, its name aside, satisfy a selector.
func (s series) passes(selector promql.Selector) bool {
	return !slices.ContainsFunc(selector, func(m *labels.Matcher) bool {
		return m.Name != model.MetricNameLabel && !m.Matches(s.labels.Get(m.Name))
	})
}

// parseSeries reads a series of a pod, or a shared one.
func parseSeries(key, text string, inputs []input, shared bool) (s series, err error) {
	if s.values, err = parseNotation(text); err != nil {
		return s, err
	}
	var names []string
	for _, in := range inputs {
		names = append(names, in.name)
	}
	s.key = key
	if i := slices.Index(names, key); i >= 0 {
		s.unit = inputs[i].unit
	} else if s.labels, err = parser.NewParser(parser.Options{}).ParseMetric(key); err == nil {
		s.key, s.unit = s.labels.String(), template.Unit(s.name())
	}
	readers := slices.DeleteFunc(slices.Clone(inputs), func(in input) bool { return !in.reads(s) })
	switch {
	case len(readers) == 0:
		return s, fmt.Errorf(`no metric reads this series: write one that a plain selector in the template matches, such as x_total{code="200"}, or one of %s`, strings.Join(slices.Compact(names), ", "))
	case slices.ContainsFunc(readers, func(in input) bool { return in.shared == shared }):
	case shared:
		return s, errors.New("no shared metric reads this: move it to series, or to a group")
	default:
		return s, errors.New("is read by a shared metric, so it belongs to no pod: move it to shared")
	}
	for _, in := range readers {
		if err := s.suits(in); err != nil {
			return s, err
		}
	}
	return s, nil
}

// suits says why the values cannot be those of an input.
func (s series) suits(in input) error {
	countsRequests := in.kind == providers.Counter && !s.labels.IsEmpty() && s.isHistogram()
	for _, t := range s.values {
		switch {
		case t.gap:
		case (in.kind == providers.Histogram || countsRequests) && t.batches == nil:
			return errors.New("is a histogram: write each scrape's count and median, as in 1000@40ms")
		case in.kind == providers.Histogram || countsRequests:
		case t.batches != nil:
			return errors.New("is not a histogram: write plain numbers, without @")
		case in.kind == providers.Counter && (t.from.unit != plain && !strings.HasSuffix(in.name, sumPart) || t.from.value < 0 || t.to.value < 0):
			return errors.New("is a counter: write how many events each scrape adds, such as 100, or 0.1 for one in ten scrapes")
		}
	}
	return nil
}
