package dialect

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/haldane-dev/haldane/providers"
)

// DatadogQuery is arithmetic on Datadog's metrics.
type DatadogQuery struct {
	Terms []DatadogTerm
	// around is the arithmetic before each term, and after the last.
	around []string
}

// DatadogTerm reads one metric, as in sum:requests{env:prod}.as_count().
type DatadogTerm struct {
	Metric                              string
	aggregator, scope, modifier, rollup string
}

var (
	datadogTerm = regexp.MustCompile(`\b(avg|sum|min|max|count|p\d{1,2}(?:\.\d+)?):([A-Za-z][\w.]*)\{([^{}]*)\}` +
		`(\.as_count\(\)|\.as_rate\(\))?(?:\.rollup\((avg|sum|min|max|count)\))?`)
	arithmetic = regexp.MustCompile(`^[\d\s.+*/()-]*$`)
	tagScope   = regexp.MustCompile(`^[\pL\d\s_:./*,!()-]+$`)
	tagKey     = regexp.MustCompile(`^\pL[\pL\d_./-]*$`)
	tagValue   = regexp.MustCompile(`^[\pL\d_:./-]+$`)
	// wordScope finds the operators that are words. Datadog refuses a scope that mixes them with commas and !.
	wordScope = regexp.MustCompile(`(?i)[()]|(^|\s)(and|or|not|in)\s`)
	negation  = regexp.MustCompile(`(?i)(^|[\s(])(or|not)[\s(]`)
	neededTag = regexp.MustCompile(`(?:^|[\s,(])(\pL[\pL\d_./-]*)(?::|\s+(?i:in)\s)`)
)

// ParseDatadog reads a query. A counter is one sum; a gauge may be arithmetic on several metrics.
func ParseDatadog(kind providers.Kind, text string) (DatadogQuery, error) {
	q := DatadogQuery{around: datadogTerm.Split(text, -1)}
	for _, parts := range datadogTerm.FindAllStringSubmatch(text, -1) {
		term := DatadogTerm{aggregator: parts[1], Metric: parts[2], scope: strings.TrimSpace(parts[3]), modifier: parts[4], rollup: parts[5]}
		if !tagScope.MatchString(term.scope) || !balanced(term.scope) {
			return q, fmt.Errorf("has a scope after %s that is not valid: write tags, as in {env:prod}, or {*}", term.Metric)
		}
		q.Terms = append(q.Terms, term)
	}
	rest := strings.Join(q.around, " ")
	if len(q.Terms) == 0 || !arithmetic.MatchString(rest) || !balanced(rest) {
		return q, errors.New("must be Datadog metrics such as avg:kubernetes.memory.usage{env:prod}, with only + - * / between them: leave " +
			"out functions, `by` and the rollup's interval, because Haldane groups by pod and step")
	}
	if kind != providers.Counter {
		return q, nil
	}
	term := &q.Terms[0]
	if len(q.Terms) > 1 || strings.TrimSpace(rest) != "" || term.aggregator != "sum" && term.aggregator != "count" ||
		term.modifier == ".as_rate()" || term.rollup != "" && term.rollup != "sum" {
		return q, errors.New("must be one sum of a count, such as sum:shop.requests{status:5*}")
	}
	term.modifier = ".as_count()"
	return q, nil
}

func balanced(text string) bool {
	depth := 0
	for _, r := range text {
		switch r {
		case '(':
			depth++
		case ')':
			if depth--; depth < 0 {
				return false
			}
		}
	}
	return depth == 0
}

// Narrow writes the query for the series with these tags, one for each value of groupBy and with a point a period.
// A regular expression only adds the prefix that all its matches share, so the caller must still apply it.
func (q DatadogQuery) Narrow(matchers []providers.Matcher, groupBy []string, period time.Duration) (string, error) {
	var tags []string
	for _, m := range matchers {
		switch {
		case m.Operator == providers.Equal && m.Value != "":
			if !tagKey.MatchString(m.Label) || !tagValue.MatchString(m.Value) {
				return "", fmt.Errorf("%q is not a Datadog tag: use letters, digits and _ - : . /", m.Label+":"+m.Value)
			}
			tags = append(tags, m.Label+":"+m.Value)
		case m.Operator == providers.Matches:
			if pattern, err := regexp.Compile(m.Value); err == nil {
				if prefix, _ := pattern.LiteralPrefix(); tagValue.MatchString(prefix) {
					tags = append(tags, m.Label+":"+prefix+"*")
				}
			}
		}
	}
	if i := slices.IndexFunc(groupBy, func(key string) bool { return !tagKey.MatchString(key) }); i >= 0 {
		return "", fmt.Errorf("%q is not the key of a Datadog tag: start with a letter", groupBy[i])
	}
	var text strings.Builder
	var by string
	if len(groupBy) > 0 {
		by = " by {" + strings.Join(groupBy, ",") + "}"
	}
	for i, term := range q.Terms {
		fmt.Fprintf(&text, "%s%s:%s{%s}%s%s", q.around[i], term.aggregator, term.Metric, term.within(tags), by, term.timing(period))
	}
	return strings.TrimSpace(text.String() + q.around[len(q.Terms)]), nil
}

func (t DatadogTerm) within(tags []string) string {
	switch {
	case t.scope == "*":
		return cmp.Or(strings.Join(tags, ","), "*")
	case wordScope.MatchString(t.scope):
		return strings.Join(append([]string{"(" + t.scope + ")"}, tags...), " AND ")
	}
	return strings.Join(append([]string{t.scope}, tags...), ",")
}

// timing asks for one point a period, and for none where Datadog would interpolate.
func (t DatadogTerm) timing(period time.Duration) string {
	seconds := int(period / time.Second)
	switch {
	case strings.HasPrefix(t.aggregator, "p"): // a distribution's rollup has no method
		return fmt.Sprintf(".rollup(%d).fill(null)", seconds)
	case t.modifier == ".as_count()":
		return fmt.Sprintf(".as_count().rollup(%s, %d)", cmp.Or(t.rollup, "sum"), seconds)
	}
	return fmt.Sprintf("%s.rollup(%s, %d).fill(null)", t.modifier, cmp.Or(t.rollup, "avg"), seconds)
}

// NeededTags lists keys without which no series can match.
func (t DatadogTerm) NeededTags() []string {
	var keys []string
	if !negation.MatchString(t.scope) {
		for _, parts := range neededTag.FindAllStringSubmatch(t.scope, -1) {
			keys = append(keys, parts[1])
		}
	}
	return keys
}

// Anywhere is the query for all series of the term's metric within some equalities, or for all of those with a tag's key.
func (t DatadogTerm) Anywhere(key string, within []providers.Matcher) string {
	var tags []string
	for _, m := range within {
		tags = append(tags, m.Label+":"+m.Value)
	}
	if key != "" && !slices.ContainsFunc(within, func(m providers.Matcher) bool { return strings.EqualFold(m.Label, key) }) {
		tags = append(tags, key+":*")
	}
	return fmt.Sprintf("%s:%s{%s}", t.aggregator, t.Metric, cmp.Or(strings.Join(tags, ","), "*"))
}
