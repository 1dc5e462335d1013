package template

import (
	"cmp"
	"slices"
	"strings"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/providers/promql"
)

// These stand in for values, to show where each ends up. No name of a Kubernetes object has a capital, and givenMark suits every type.
const (
	namespaceMark = "OwnNamespace"
	serviceMark   = "OwnService"
	givenMark     = "70719"
)

// Trusted lists those of the named templates that may read series outside the namespace that uses them. An admin must have
// written each, so it has no namespace, and no given argument may widen what it reads. The arguments must suit them.
func Trusted(names []string, args Arguments, lookups ...Lookup) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !trusted(findTemplate(name, lookups), args) })
}

func trusted(found *v1alpha1.AnalysisTemplate, args Arguments) bool {
	if found == nil || found.Namespace != "" || found.Unchecked {
		return false
	}
	b := newBinder(found)
	if b.take(args) != nil {
		return false
	}
	for i := range b.arguments {
		b.arguments[i].mark(args.Ambient)
	}
	written := cmp.Or(b.template.Spec.Labels, &v1alpha1.SeriesLabels{})
	namespace := b.fillText(*cmp.Or(written.Namespace, new("namespace")), false, nil)
	if namespace == "namespace" || isGiven(namespace) {
		return false // it keeps to the namespace, or the user has said how to
	}
	group := cmp.Or(written.Group, &v1alpha1.GroupLabel{})
	var texts []string
	for _, text := range []string{written.Pod, group.Name, group.Canary, group.Control, group.Main} {
		texts = append(texts, b.fillText(text, false, nil))
	}
	// The labels become matchers on every selector.
	anchored := namespace != "" || !isGiven(texts[1]) && namesTheApp(texts[2]) && namesTheApp(texts[3]) && namesTheApp(texts[4])
	if !anchored && slices.ContainsFunc(texts, isGiven) {
		return false
	}
	// A shared metric gets none of those matchers.
	shares := slices.ContainsFunc(b.template.Spec.Metrics, func(m v1alpha1.Metric) bool { return m.Shared })
	for _, alias := range b.template.Spec.Aliases {
		if isGiven(b.fillText(alias.Metric+alias.Label+alias.Values+strings.Join(alias.Also, ""), false, nil)) && (alias.Metric != "" || !anchored || shares) {
			return false
		}
	}
	return !slices.ContainsFunc(b.template.Spec.Metrics, func(m v1alpha1.Metric) bool { return b.widens(m, anchored && !m.Shared) }) && len(b.faults) == 0
}

// mark replaces a value that the user has chosen, or that names their app.
func (a *argument) mark(ambient map[string]string) {
	known, isAmbient := ambient[a.Name]
	if !isAmbient && a.Default != nil {
		known, _ = typed(*a.Default, a.Type)
	}
	switch {
	case isAmbient && a.value == known && a.Name == "namespace":
		a.value = namespaceMark
	case isAmbient && a.value == known && strings.HasSuffix(a.Name, "Service"):
		a.value = serviceMark
	case a.value == known && (isAmbient || a.Default != nil):
	case a.Type == v1alpha1.ArgumentName && a.value == "exported_"+known: // the same label, as a scrape renames it
	case a.Type == v1alpha1.ArgumentMatchers && a.Default != nil && known == "": // more matchers only narrow
		a.value = ""
	case a.Type == v1alpha1.ArgumentMatchers:
		a.value = `given="` + givenMark + `"`
	case a.Type == v1alpha1.ArgumentNumber:
		a.value = givenMark
	case a.Type == v1alpha1.ArgumentDuration:
		a.value = givenMark + "s"
	default:
		a.value = "given" + givenMark
	}
}

func isGiven(text string) bool { return strings.Contains(text, givenMark) }

// namesTheApp is true of a label's value that has the namespace in it. What the user gives may only follow the Service's name too, as a port does.
func namesTheApp(value string) bool {
	before, _, given := strings.Cut(value, givenMark)
	return strings.Contains(before, namespaceMark) && (!given || strings.Contains(before, serviceMark))
}

// widens reports whether the user could choose a metric's name or, where the labels do not anchor it, whose series it reads.
func (b *binder) widens(m v1alpha1.Metric, anchored bool) bool {
	ratio, mean := cmp.Or(m.Ratio, &v1alpha1.RatioMetric{}), cmp.Or(m.Mean, &v1alpha1.MeanMetric{})
	histogram, gauge := cmp.Or(m.Histogram, &v1alpha1.HistogramMetric{}), cmp.Or(m.Gauge, &v1alpha1.GaugeMetric{})
	return slices.ContainsFunc([]string{ratio.Bad, ratio.Good, ratio.Total, mean.Sum, mean.Count, histogram.Series, gauge.Query}, func(query string) bool {
		if b.fillQuery(&query, m.Language, nil); !isGiven(query) {
			return false
		}
		if !isPromQL(m.Language) {
			return true
		}
		selectors := promql.SelectorsIn(query)
		return len(selectors) == 0 || slices.ContainsFunc(selectors, func(s promql.Selector) bool {
			return isGiven(s.Metric().String()) || isGiven(s.String()) && !anchored && !slices.ContainsFunc(s, anchors)
		})
	})
}

func anchors(m *labels.Matcher) bool {
	return (m.Type == labels.MatchEqual || m.Type == labels.MatchRegexp) && m.Name != model.MetricNameLabel && !isGiven(m.Name) && namesTheApp(m.Value)
}
