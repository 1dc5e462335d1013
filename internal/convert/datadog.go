package convert

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/haldane-dev/haldane/config/v1alpha1"
)

var (
	datadogTerm     = regexp.MustCompile(`(?:\b(\w+):)?([A-Za-z][\w.]*)\s*\{([^{}]*)\}(?:\s*by\s*\{[^{}]*\})?((?:\.\w+\([^()]*\))*)`)
	datadogGrouping = regexp.MustCompile(`\}\s*by\s*\{`)
	datadogModifier = regexp.MustCompile(`\.as_(count|rate)\(\)`)
	// datadogWindow is what only smooths a series or fills its gaps, which Haldane's steps do.
	datadogWindow   = regexp.MustCompile(`\b(default_zero|moving_rollup)\b|,\s*\d+\s*,\s*['"](sum|avg)['"]`)
	datadogGroupTag = regexp.MustCompile(`^kube_(deployment|replica_set|service)$`)
	standInName     = regexp.MustCompile(`term\d+_\w+`)
	notInName       = regexp.MustCompile(`\W`)
)

// parseDatadog gives each metric a name, so that the arithmetic around them reads as PromQL.
func (q *query) parseDatadog(text string) (err error) {
	text = datadogWindow.ReplaceAllString(datadogTerm.ReplaceAllStringFunc(text, q.nameTerm), "")
	q.expr, err = parser.NewParser(parser.Options{}).ParseExpr(text)
	unnamed := func(selector []*labels.Matcher) bool { return q.terms[selector[0].Value] == "" }
	if err != nil || slices.ContainsFunc(parser.ExtractSelectors(q.expr), unnamed) {
		return errors.New("is more than Datadog metrics with + - * / between them")
	}
	return nil
}

func (q *query) nameTerm(term string) string {
	parts := datadogTerm.FindStringSubmatch(term)
	aggregator, metric, modifier := cmp.Or(parts[1], "avg"), parts[2], datadogModifier.FindString(parts[4])
	scope := q.pruneScope(parts[3])
	q.takesExtreme = q.takesExtreme || aggregator == "max" || aggregator == "min"
	q.splitByTags = q.splitByTags || datadogGrouping.MatchString(term)
	text := fmt.Sprintf("%s:%s{%s}%s", aggregator, metric, scope, modifier)
	for name, other := range q.terms {
		if other == text {
			return name
		}
	}
	// The name keeps the words that tell errors from successes, and ends as a counter's does if it is one.
	name := fmt.Sprintf("term%d_%s_value", len(q.terms), notInName.ReplaceAllString(metric, "_"))
	if (aggregator == "sum" || aggregator == "count") && modifier != ".as_rate()" {
		name += "_total"
	}
	q.terms[name] = text
	return name
}

func (q *query) pruneScope(scope string) string {
	var kept []string
	for tag := range strings.SplitSeq(scope, ",") {
		key, value, _ := strings.Cut(strings.TrimSpace(tag), ":")
		m := &labels.Matcher{Name: notInName.ReplaceAllString(strings.TrimPrefix(key, "!"), "_"), Value: value}
		switch {
		case key == "":
		case podLabel.MatchString(m.Name) || m.Name == "kube_namespace" || datadogGroupTag.MatchString(m.Name) || q.picksGroup(m):
			q.removed = appendOnce(q.removed, key)
		default:
			kept = append(kept, strings.TrimSuffix(key+":"+q.fix(m).Value, ":"))
		}
	}
	return cmp.Or(strings.Join(kept, ","), "*")
}

// restoreDatadog puts the metrics back in place of their names.
func (q *query) restoreDatadog(d *draft) {
	restore := func(text string) string {
		return standInName.ReplaceAllStringFunc(text, func(name string) string { return q.terms[name] })
	}
	d.Language = v1alpha1.LanguageDatadog
	if r := d.Ratio; r != nil {
		r.Bad, r.Good, r.Total = restore(r.Bad), restore(r.Good), restore(r.Total)
	} else if d.Gauge != nil {
		d.Gauge.Query = restore(d.Gauge.Query)
	}
	d.assumed = append(d.assumed, "it needs a datadog provider, and series that have pod tags. Haldane now sets `by`, rollup and fill itself")
}
