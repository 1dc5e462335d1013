package template

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/promql"
)

const (
	maxStrataLabels = 8 // as in the CRD
	noStrata        = "none"
)

var (
	// firstNamePattern finds a query's text up to its first matcher.
	firstNamePattern = regexp.MustCompile(`^\s*\{?[^{,]*`)
	// servedPattern and sentPattern find the words by which a metric's name says what it counts.
	servedPattern = regexp.MustCompile(`(?i)(^|[^a-z])(https?|g?rpc|req(uest)?s?|responses?|requestcount)($|[^a-z])`)
	sentPattern   = regexp.MustCompile(`(?i)(^|[^a-z])(client|out(bound|going)|egress|upstream|downstream|external|cache|db|database|sql|redis|kafka|queue|s3)($|[^a-z])`)
)

// Basis is the query that shows whether a metric has data: that of all its events, or of its level.
func Basis(metric *v1alpha1.Metric) (providers.Kind, string) {
	switch {
	case metric.Ratio != nil:
		return providers.Counter, metric.Ratio.Total
	case metric.Mean != nil:
		return providers.Counter, metric.Mean.Count
	case metric.Histogram != nil:
		return providers.Histogram, metric.Histogram.Series
	}
	return providers.Gauge, metric.Gauge.Query
}

// readCounting settles whether a metric counts the pods' requests. Where its name does not say so it is taken not to,
// since a release may well make fewer lookups or calls of its own.
func (r *templateReader) readCounting(given *v1alpha1.Metric, metric *judge.Metric, path *field.Path) {
	kind, query := Basis(given)
	name := firstNamePattern.FindString(query)
	counts := servedPattern.MatchString(name) && !sentPattern.MatchString(name) && !given.Shared
	if given.CountsRequests != nil {
		if counts = *given.CountsRequests; counts && (kind == providers.Gauge || given.Shared) {
			r.forbidden(path, "a gauge or a shared metric cannot count a pod's requests: remove this")
		}
	}
	metric.NotRequests = !counts && kind != providers.Gauge
}

// splitStrata lets an entry hold several labels with commas between them, or none, so that one argument can give them all.
// The result is nil for the default, and empty for no strata.
func splitStrata(entries []string) []string {
	labels := strings.FieldsFunc(strings.Join(entries, ","), func(c rune) bool { return c == ',' || c == ' ' })
	switch {
	case entries != nil && len(entries) == 0, slices.Equal(labels, []string{noStrata}):
		return []string{}
	case len(labels) == 0:
		return nil
	}
	return labels
}

func (r *templateReader) checkStrata(given *v1alpha1.Metric, path *field.Path) {
	labels := splitStrata(given.Strata)
	if len(labels) > maxStrataLabels {
		r.faults = append(r.faults, field.TooMany(path, len(labels), maxStrataLabels))
		return
	}
	if given.Shared && len(labels) > 0 {
		r.forbidden(path, "a shared metric is compared with nothing: remove this")
	}
	for i, label := range labels {
		switch {
		case label == noStrata:
			r.invalid(path, label, "turns strata off, so it cannot be listed with labels: remove it, or remove the labels")
		case !r.labelName(label, path):
		case slices.Contains(labels[:i], label):
			r.invalid(path, label, "is listed twice: keep one")
		case slices.Contains(r.setsGroupsApart(), label):
			r.invalid(path, label, "has a different value in each group, so the groups would have no stratum in common: name a label such as route or zone")
		case slices.Contains(outcomeLabels(given), label):
			r.invalid(path, label, "is the label that selects the ratio's events, so no stratum could show a change: name a label such as route or zone")
		}
	}
}

// outcomeLabels are those by which a ratio picks its events out of its total, such as code.
func outcomeLabels(metric *v1alpha1.Metric) (labels []string) {
	if metric.Ratio == nil || !isPromQL(metric.Language) {
		return nil
	}
	matchers := func(query string) (all promql.Selector) {
		for _, text := range promql.Alternatives(query) {
			selector, _ := promql.ParseSelector(text) // a fault is told where the query is read
			all = all.With(selector)
		}
		return all
	}
	ofTotal := map[string]bool{}
	for _, m := range matchers(metric.Ratio.Total) {
		ofTotal[m.String()] = true
	}
	for _, m := range matchers(cmp.Or(metric.Ratio.Bad, metric.Ratio.Good)) {
		if !ofTotal[m.String()] {
			labels = append(labels, m.Name)
		}
	}
	return labels
}
