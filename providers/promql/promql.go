// Package promql checks the queries in templates and narrows them to one group's pods. It works on
// syntax trees, so nothing that a user wrote is ever pasted into a query.
package promql

import (
	"errors"
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/haldane-dev/haldane/providers"
)

// MaxLength is the longest query accepted, in bytes. It also bounds how deeply one can nest.
const MaxLength = 4096

// Selector picks series by their labels, the metric's name among them.
type Selector []*labels.Matcher

func parse(text string) (parser.Expr, error) {
	if strings.TrimSpace(text) == "" {
		return nil, errors.New("is empty: name a metric")
	}
	if len(text) > MaxLength {
		return nil, fmt.Errorf("is longer than %d bytes: move part of it into a recording rule", MaxLength)
	}
	if err := checkPatterns(text); err != nil {
		return nil, err
	}
	expr, err := parser.NewParser(parser.Options{}).ParseExpr(text)
	if err != nil {
		return nil, fmt.Errorf("is not valid PromQL: %w", err)
	}
	return expr, nil
}

// plain returns the selector that is all of an expression, if it is one.
func plain(expr parser.Expr) (Selector, bool) {
	switch node := expr.(type) {
	case *parser.ParenExpr:
		return plain(node.Expr)
	case *parser.VectorSelector:
		return node.LabelMatchers, node.OriginalOffset == 0 && !pinned(node)
	}
	return nil, false
}

// selectors lists the distinct selectors in an expression.
func selectors(expr parser.Expr) []Selector {
	var found []Selector
	for _, selector := range parser.ExtractSelectors(expr) {
		text := Selector(selector).String()
		if !slices.ContainsFunc(found, func(other Selector) bool { return other.String() == text }) {
			found = append(found, selector)
		}
	}
	return found
}

// ParseSelector reads a query that must be a plain selector.
func ParseSelector(text string) (Selector, error) {
	expr, err := parse(text)
	if err != nil {
		return nil, err
	}
	if selector, ok := plain(expr); ok {
		return selector, nil
	}
	example := "http_requests_total"
	if inner := selectors(expr); len(inner) > 0 {
		example = inner[0].String()
	}
	return nil, fmt.Errorf("must be a plain selector, without rate(...), sum(...), a range or an offset, "+
		"because Haldane reads the raw counts and adds them up itself: write %s", example)
}

// ParseBuckets reads a plain selector of a histogram, with or without _bucket, and selects its buckets.
func ParseBuckets(text string) (Selector, error) {
	selector, err := ParseSelector(text)
	if err != nil {
		return nil, err
	}
	name := selector.Name()
	if name == "" {
		return nil, errors.New("must name one histogram, such as http_request_duration_seconds")
	}
	for _, suffix := range []string{"_sum", "_count"} {
		if base, ok := strings.CutSuffix(name, suffix); ok {
			return nil, fmt.Errorf("must name the histogram, not its %s: write %s (or %s_bucket, if that is its name)", suffix, base, name)
		}
	}
	if slices.ContainsFunc(selector, func(m *labels.Matcher) bool { return m.Name == model.BucketLabel }) {
		return nil, errors.New("must select every bucket: remove the matcher on le")
	}
	return selector.Renamed(strings.TrimSuffix(name, "_bucket") + "_bucket"), nil
}

// Renamed selects the same series of another metric.
func (s Selector) Renamed(name string) Selector {
	return Named(name).With(slices.DeleteFunc(slices.Clone(s), isName))
}

// Named selects every series of one metric.
func Named(name string) Selector {
	return Selector{labels.MustNewMatcher(labels.MatchEqual, model.MetricNameLabel, name)}
}

// Group is the selector of a group's pods. Its regular expressions are checked but not compiled, which would cost more than
// the rest of a small query, so it can be printed but cannot match.
func Group(matchers []providers.Matcher) (Selector, error) {
	types := map[providers.Operator]labels.MatchType{
		providers.Equal: labels.MatchEqual, providers.NotEqual: labels.MatchNotEqual,
		providers.Matches: labels.MatchRegexp, providers.NotMatches: labels.MatchNotRegexp,
	}
	var group Selector
	for _, m := range matchers {
		matchType, known := types[m.Operator]
		if !known {
			return nil, fmt.Errorf("the matcher on %s has the operator %q: use =, !=, =~ or !~", m.Label, m.Operator)
		}
		if m.Operator == providers.Matches || m.Operator == providers.NotMatches {
			if _, err := syntax.Parse(m.Value, syntax.Perl); err != nil {
				return nil, fmt.Errorf("the matcher on %s: %w", m.Label, err)
			}
		}
		group = append(group, &labels.Matcher{Type: matchType, Name: m.Label, Value: m.Value})
	}
	return group, nil
}

func isName(m *labels.Matcher) bool {
	return m.Name == model.MetricNameLabel && m.Type == labels.MatchEqual
}

// Name is the metric that the selector names, or empty if it may match several.
func (s Selector) Name() string {
	if i := slices.IndexFunc(s, isName); i >= 0 {
		return s[i].Value
	}
	return ""
}

// Metric selects every series of the selector's metrics, whatever their labels. Without a name, it is the selector itself.
func (s Selector) Metric() Selector {
	names := slices.DeleteFunc(slices.Clone(s), func(m *labels.Matcher) bool { return m.Name != model.MetricNameLabel })
	if !slices.ContainsFunc(names, func(m *labels.Matcher) bool { return !m.Matches("") }) {
		return s
	}
	return names
}

// NeededLabels lists the labels, other than the name, without which no series can match.
func (s Selector) NeededLabels() []string {
	var needed []string
	for _, m := range s {
		if m.Name != model.MetricNameLabel && !m.Matches("") && !slices.Contains(needed, m.Name) {
			needed = append(needed, m.Name)
		}
	}
	return needed
}

// ValuedLabels lists the needed labels that must have certain values. One that need only be there, as in
// error_type!="", is left out: healthy series may well lack it.
func (s Selector) ValuedLabels() []string {
	return slices.DeleteFunc(slices.Clone(s), func(m *labels.Matcher) bool {
		return m.Type == labels.MatchNotEqual || m.Type == labels.MatchNotRegexp || m.Value == ".+"
	}).NeededLabels()
}

// With selects only the series that the other selects too.
func (s Selector) With(other Selector) Selector { return slices.Concat(s, other) }

func (s Selector) node() *parser.VectorSelector {
	node := &parser.VectorSelector{LabelMatchers: s}
	if name := s.Name(); model.LegacyValidation.IsValidMetricName(name) {
		node.Name = name
	}
	return node
}

// String is the selector as a query.
func (s Selector) String() string { return s.node().String() }

// Samples is the query for the selector's raw samples over the given length of time.
func (s Selector) Samples(length time.Duration) string {
	return (&parser.MatrixSelector{VectorSelector: s.node(), Range: length}).String()
}

// SampleTimes is the query for when each series' newest sample was taken.
func (s Selector) SampleTimes() string { return "timestamp(" + s.String() + ")" }
