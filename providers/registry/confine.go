package registry

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/haldane-dev/haldane/config/document"
	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/promql"
)

// confinement is how closely a provider keeps a namespace to its own series.
type confinement int

const (
	// confinedUnlessTrusted is the default. Any of the usual labels may name the namespace, and a trusted query need not.
	confinedUnlessTrusted confinement = iota
	// alwaysConfined makes no exception, and goes by the provider's own label alone.
	alwaysConfined
	unconfined
)

func confinementOf(confined *document.Value) confinement {
	switch {
	case !confined.Exists():
		return confinedUnlessTrusted
	case confined.Bool():
		return alwaysConfined
	}
	return unconfined
}

// isNamespaceLabel knows the labels in which scrape configs, agents and collectors put the namespace that a series is about.
func isNamespaceLabel(label string) bool {
	return slices.Contains([]string{
		"namespace", "exported_namespace", "namespace_name", "pod_namespace", "kube_namespace",
		"kubernetes_namespace", "kubernetes_namespace_name", "kubernetes_pod_namespace",
		"k8s_namespace", "k8s_namespace_name", "k8s.namespace.name",
	}, label)
}

// Unconfined returns the set without the default confinement, for a command whose user holds the store's credentials.
func (s *Set) Unconfined() *Set {
	lifted := *s
	lifted.byName = maps.Clone(s.byName)
	for name, m := range lifted.byName {
		if m.confinement == confinedUnlessTrusted {
			m.confinement = unconfined
			lifted.byName[name] = m
		}
	}
	return &lifted
}

// Claiming returns the set for a caller who names a namespace, and has not shown that it is theirs. Their queries are
// confined to it, and still reach no provider that is kept to some namespaces.
func (s *Set) Claiming(namespace string) *Set {
	claiming := *s
	claiming.claimed = namespace
	return &claiming
}

// Only returns a set with one Prometheus, as --prometheus makes it.
func Only(prometheus providers.Provider) *Set {
	return &Set{byName: map[string]member{flagged: {Provider: prometheus, language: providers.PromQL, shares: &shares{}}}, fallback: flagged}
}

// confine keeps a query, which is in the store's own labels, to the series of the namespace that asks.
func (s member) confine(query providers.Query) (providers.Query, error) {
	query.Namespace = cmp.Or(query.Namespace, s.claimed)
	if s.confinement == unconfined || query.Namespace == "" {
		return query, nil
	}
	own := providers.Matcher{Label: cmp.Or(s.labels["namespace"], "namespace"), Operator: providers.Equal, Value: query.Namespace}
	trusted := query.Trusted && s.confinement != alwaysConfined
	label, named := namespaceLabelOf(query, func(label string) bool {
		return label == own.Label || s.confinement != alwaysConfined && isNamespaceLabel(label)
	})
	switch {
	case named:
		own.Label = label
	case trusted:
		// It may have a label of the admin's choice.
		if label, named = namespaceLabelOf(query, func(string) bool { return true }); named {
			query.Within = []providers.Matcher{{Label: label, Operator: providers.Equal, Value: query.Namespace}}
		}
		return query, nil
	}
	if !slices.Contains(query.Matchers, own) {
		query.Matchers = append(query.Matchers, own)
	}
	query.Within = []providers.Matcher{own}
	if !trusted && asksForAnother(query, own) {
		return query, fmt.Errorf("an analysis in the namespace %s may read only the series with %s=%q, but this one selects other series: remove that "+
			"matcher from the template or its arguments, or ask the admin for a ClusterAnalysisTemplate", own.Value, own.Label, own.Value)
	}
	return query, nil
}

// namespaceLabelOf finds a label by which a query already keeps to its namespace.
func namespaceLabelOf(query providers.Query, accepted func(string) bool) (label string, found bool) {
	for _, m := range query.Matchers {
		if m.Operator == providers.Equal && m.Value == query.Namespace && accepted(m.Label) {
			return m.Label, true
		}
	}
	if cmp.Or(query.Language, providers.PromQL) == providers.PromQL {
		for _, label := range promql.LabelsFixedTo(query.Expression, query.Namespace) {
			if accepted(label) {
				return label, true
			}
		}
	}
	return "", false
}

// asksForAnother reports whether a query gives the namespace's label a second value. Most stores would find nothing,
// but Datadog may take two values of one tag for a choice, and ignores case.
func asksForAnother(query providers.Query, own providers.Matcher) bool {
	if slices.ContainsFunc(query.Matchers, func(m providers.Matcher) bool {
		positive := m.Operator == providers.Equal || m.Operator == providers.Matches && query.Language == providers.Datadog
		return positive && strings.EqualFold(m.Label, own.Label) && m.Value != own.Value
	}) {
		return true
	}
	if query.Language != providers.Datadog {
		return false
	}
	key := strings.ToLower(own.Label)
	words := strings.FieldsFunc(strings.ToLower(query.Expression), func(r rune) bool { return strings.ContainsRune("{}(), \t\r\n\f", r) })
	return slices.ContainsFunc(words, func(word string) bool {
		return (word == key || strings.HasPrefix(word, key+":")) && word != key+":"+own.Value
	})
}

// confinedNames says of missing metrics that other namespaces were not searched.
func confinedNames(missing []string, query providers.Query) []string {
	for _, m := range query.Within {
		for i := range missing {
			missing[i] += fmt.Sprintf(" among the series with %s=%q", m.Label, m.Value)
		}
	}
	return missing
}
