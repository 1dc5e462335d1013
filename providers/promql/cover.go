package promql

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"
)

// Several selectors can be read with one that covers them all, and its series then be told apart by their labels.

func (s Selector) has(m *labels.Matcher) bool {
	return slices.ContainsFunc(s, func(own *labels.Matcher) bool {
		return own.Name == m.Name && own.Type == m.Type && own.Value == m.Value
	})
}

// Beyond returns the matchers that the other selector lacks.
func (s Selector) Beyond(other Selector) Selector {
	return slices.DeleteFunc(slices.Clone(s), other.has)
}

// Covers tells whether the other selector has all its matchers, and so selects nothing more.
func (s Selector) Covers(other Selector) bool {
	return !slices.ContainsFunc(s, func(m *labels.Matcher) bool { return !other.has(m) })
}

// Equal tells whether the two have the same matchers, in any order.
func (s Selector) Equal(other Selector) bool { return s.Covers(other) && other.Covers(s) }

// Loosened no longer asks that a label merely be there, as code!="" does. It then covers code=~"5.." too.
func (s Selector) Loosened() Selector {
	if s.Name() == "" {
		return s
	}
	return slices.DeleteFunc(slices.Clone(s), func(m *labels.Matcher) bool { return m.Type == labels.MatchNotEqual && m.Value == "" })
}

// Union selects just what either selects, if the two differ only in the values that they allow one label.
// Like a Group, it can be printed but cannot match.
func (s Selector) Union(other Selector) (_ Selector, ok bool) {
	ours, theirs := s.Beyond(other), other.Beyond(s)
	switch {
	case len(ours) == 0:
		return s, true
	case len(theirs) == 0:
		return other, true
	case len(ours) > 1 || len(theirs) > 1 || ours[0].Name != theirs[0].Name || !allows(ours[0]) || !allows(theirs[0]):
		return nil, false
	}
	either := &labels.Matcher{Type: labels.MatchRegexp, Name: ours[0].Name, Value: patternOf(ours[0]) + "|" + patternOf(theirs[0])}
	return append(s.Beyond(ours), either), true
}

// allows tells whether a matcher lists the values that it allows, in a pattern that another can follow.
func allows(m *labels.Matcher) bool {
	return m.Type == labels.MatchEqual || m.Type == labels.MatchRegexp && !strings.Contains(m.Value, `\Q`)
}

func patternOf(m *labels.Matcher) string {
	switch {
	case m.Type == labels.MatchEqual:
		return regexp.QuoteMeta(m.Value)
	case strings.Contains(m.Value, "(?"):
		return "(?:" + m.Value + ")" // a flag would reach what follows
	}
	return m.Value
}

// Exactly selects only the series that has these labels, or any with more.
func (s Selector) Exactly(series model.Metric) Selector {
	s = slices.Clone(s)
	for _, name := range slices.Sorted(maps.Keys(series)) {
		if name != model.MetricNameLabel {
			s = append(s, &labels.Matcher{Type: labels.MatchEqual, Name: string(name), Value: string(series[name])})
		}
	}
	return s
}

// Labels lists the labels that the selector reads, but the name.
func (s Selector) Labels() (names []string) {
	for _, m := range s {
		if m.Name != model.MetricNameLabel {
			names = append(names, m.Name)
		}
	}
	return names
}

// Compiled has the matchers that have been compiled, since a pattern costs more to compile than to use.
type Compiled map[labels.Matcher]*labels.Matcher

// Filter returns a test of a series' labels.
func (s Selector) Filter(known Compiled) (func(model.Metric) bool, error) {
	compiled := make(Selector, len(s))
	for i, m := range s {
		key := labels.Matcher{Type: m.Type, Name: m.Name, Value: m.Value}
		if known[key] == nil {
			matcher, err := labels.NewMatcher(m.Type, m.Name, m.Value)
			if err != nil {
				return nil, fmt.Errorf("the matcher on %s: %w", m.Name, err)
			}
			known[key] = matcher
		}
		compiled[i] = known[key]
	}
	return func(series model.Metric) bool {
		return !slices.ContainsFunc(compiled, func(m *labels.Matcher) bool { return !m.Matches(string(series[model.LabelName(m.Name)])) })
	}, nil
}

// OnePerHistogram selects only the last bucket, if the selector is of buckets.
func (s Selector) OnePerHistogram() Selector {
	if !strings.HasSuffix(s.Name(), "_bucket") || slices.Contains(s.Labels(), model.BucketLabel) {
		return s
	}
	return s.With(Selector{{Type: labels.MatchRegexp, Name: model.BucketLabel, Value: `\+?[Ii]nf(inity)?`}})
}

func call(name string, args ...parser.Expr) parser.Expr {
	return &parser.Call{Func: parser.Functions[name], Args: args}
}

func aggregate(op parser.ItemType, by []string, expr parser.Expr) parser.Expr {
	return &parser.AggregateExpr{Op: op, Grouping: by, Expr: expr}
}

// marked gives an expression's series a label, by which they can be told from others in one answer.
func marked(expr parser.Expr, label, value string) string {
	text := func(s string) parser.Expr { return &parser.StringLiteral{Val: s} }
	return call("label_replace", expr, text(label), text(value), text(""), text("")).String()
}

func (s Selector) sampleCounts(length time.Duration) parser.Expr {
	return call("count_over_time", &parser.MatrixSelector{VectorSelector: s.node(), Range: length})
}

// Mark is the label that tells apart the parts of an answer.
const Mark = "haldane_part"

// SeriesCount is the query for how many series have samples in a length of time, marked with a part's name.
// With labels, those that agree in them count as one.
func (s Selector) SeriesCount(length time.Duration, by []string, part string) string {
	each := s.sampleCounts(length)
	if len(by) > 0 {
		each = aggregate(parser.COUNT, by, each)
	}
	return marked(aggregate(parser.COUNT, nil, each), Mark, part)
}

// CountBy is the query for how many series there are now, for each set of values of some labels.
func (s Selector) CountBy(by []string) string { return aggregate(parser.COUNT, by, s.node()).String() }

// MostSampled is the query for the one series that has the most samples in a length of time.
func (s Selector) MostSampled(length time.Duration) string {
	return (&parser.AggregateExpr{Op: parser.TOPK, Param: &parser.NumberLiteral{Val: 1}, Expr: s.sampleCounts(length)}).String()
}

// Summed is the query for the sum of the series that agree in some labels, and for when those of each source were last
// sampled. The times bear the Mark.
func (s Selector) Summed(by, source []string) string {
	times := aggregate(parser.MAX, source, call("timestamp", s.OnePerHistogram().node()))
	return aggregate(parser.SUM, by, s.node()).String() + " or " + marked(times, Mark, "times")
}
