package analysis

import (
	"slices"

	"github.com/prometheus/common/model"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/providers/promql"
)

// badLabels watch whether the canary's own requests carry the labels by which a ratio picks out the bad ones.
// That other pods have them shows nothing: another app, or the old version, may name its labels otherwise.
type badLabels []*badMetric

// badMetric is one metric that bad events are picked from.
type badMetric struct {
	name string
	// choices has the labels that each selector needs. One selector that could match is enough.
	choices [][]string
	// seen holds the labels of the metric's series in the canary's total. It is empty until there has been one.
	seen map[string]bool
}

func newBadLabels(spec v1alpha1.Metric) (all badLabels) {
	if spec.Ratio == nil || spec.Ratio.Bad == "" || spec.Ratio.BadMayBeAbsent {
		return nil
	}
	for _, text := range promql.Alternatives(spec.Ratio.Bad) {
		selector, err := promql.ParseSelector(text)
		if err != nil || selector.Name() == "" {
			continue // it is in another language, or names no one metric
		}
		i := slices.IndexFunc(all, func(m *badMetric) bool { return m.name == selector.Name() })
		if i < 0 {
			i, all = len(all), append(all, &badMetric{name: selector.Name(), seen: map[string]bool{}})
		}
		all[i].choices = append(all[i].choices, selector.ValuedLabels())
	}
	return all
}

// needed lists the labels that any selector needs.
func (all badLabels) needed() (labels []string) {
	for _, m := range all {
		labels = append(labels, slices.Concat(m.choices...)...)
	}
	return labels
}

// see notes the labels of a series of the canary's total.
func (all badLabels) see(labels map[string]string) {
	for _, m := range all {
		if labels[model.MetricNameLabel] != m.name {
			continue
		}
		for label := range labels {
			m.seen[label] = true
		}
	}
}

// lacking returns a metric of the canary's in which no bad event could be seen, and the label that it lacks.
func (all badLabels) lacking() (name, label string) {
	for _, m := range all {
		unseen := func(label string) bool { return !m.seen[label] }
		if len(m.seen) > 0 && !slices.ContainsFunc(m.choices, func(needed []string) bool { return !slices.ContainsFunc(needed, unseen) }) {
			return m.name, m.choices[0][slices.IndexFunc(m.choices[0], unseen)]
		}
	}
	return "", ""
}
