package template

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/common/model"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/providers"
)

// Limits as in the CRD.
const (
	maxAliases    = 10
	maxOtherNames = 20
)

// readAliases must come after the labels.
func (r *templateReader) readAliases(aliases []v1alpha1.Alias, path *field.Path) {
	if len(aliases) > maxAliases {
		r.faults = append(r.faults, field.TooMany(path, len(aliases), maxAliases))
		return
	}
	if len(aliases) > 0 {
		r.parsed.Aliases = &providers.Aliases{Metrics: map[string][]providers.MetricAlias{}, Labels: map[string]providers.LabelAlias{}}
	}
	for i, alias := range aliases {
		switch path, name := path.Index(i), cmp.Or(alias.Metric, alias.Label); {
		case (alias.Metric == "") == (alias.Label == ""):
			r.invalid(path, name, "set exactly one of metric and label")
		case len(alias.Also) == 0 || len(alias.Also) > maxOtherNames:
			r.invalid(path.Child("also"), len(alias.Also), "list 1 to %d other names", maxOtherNames)
		case slices.ContainsFunc(aliases[:i], func(a v1alpha1.Alias) bool { return a.Metric == alias.Metric && a.Label == alias.Label }):
			r.invalid(path, name, "is listed twice: keep one")
		case alias.Metric != "":
			r.readMetricAlias(alias, path)
		default:
			r.readLabelAlias(alias, path)
		}
	}
}

func (r *templateReader) readMetricAlias(alias v1alpha1.Alias, path *field.Path) {
	if alias.Values != "" {
		r.forbidden(path.Child("values"), "only a label has values: remove this")
	}
	check := func(name string, path *field.Path) string {
		if !namePattern.MatchString(name) {
			r.invalid(path, name, "not a metric name: write only the name, without braces")
		}
		return strings.TrimSuffix(name, "_bucket")
	}
	own := check(alias.Metric, path.Child("metric"))
	_, ownUnit := unitOf(own)
	for i, name := range alias.Also {
		other := providers.MetricAlias{Name: check(name, path.Child("also").Index(i)), Scale: 1}
		if _, unit := unitOf(other.Name); unit > 0 && ownUnit > 0 && !strings.HasSuffix(other.Name, "_count") {
			other.Scale = float64(unit) / float64(ownUnit)
		}
		// An argument may have made the name one of the others.
		if other.Name != own {
			r.parsed.Aliases.Metrics[own] = append(r.parsed.Aliases.Metrics[own], other)
		}
	}
}

// readLabelAlias refuses the labels that find a group. The store must match those, and an aliased label is matched in its answer.
func (r *templateReader) readLabelAlias(alias v1alpha1.Alias, path *field.Path) {
	taken := append(r.setsGroupsApart(), "namespace", *r.parsed.Labels.Namespace)
	check := func(name string, path *field.Path) {
		if r.labelName(name, path) && slices.Contains(taken, name) {
			r.invalid(path, name, "already has another meaning: name a different label")
		}
	}
	check(alias.Label, path.Child("label"))
	for i, name := range alias.Also {
		check(name, path.Child("also").Index(i))
	}
	before, values := len(r.faults), "^(?:"+cmp.Or(alias.Values, ".+")+")$"
	if r.pattern(values, path.Child("values")); len(r.faults) == before {
		r.parsed.Aliases.Labels[alias.Label] = providers.LabelAlias{Names: alias.Also, Stands: regexp.MustCompile(values).MatchString}
	}
}

func (r *templateReader) setsGroupsApart() []string {
	labels := []string{r.parsed.Labels.Pod, model.InstanceLabel, model.BucketLabel, model.MetricNameLabel}
	if group := r.parsed.Labels.Group; group != nil {
		labels = append(labels, group.Name)
	}
	return labels
}
