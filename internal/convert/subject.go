package convert

import (
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/prometheus/model/labels"
)

// A query may be about a workload other than the app, such as one that the app calls. Without its matchers, it would judge the wrong pods.

var (
	workloadLabel = regexp.MustCompile(`^((source_|destination_)?workload|(k8s_)?deployment(_name)?|destination_service(_name)?)$`)
	podName       = regexp.MustCompile(`[a-z]{2}`)
	nameWord      = regexp.MustCompile(`[a-z0-9]+`)
	// commonWord is in the names of many apps and hosts.
	commonWord = regexp.MustCompile(`^(service|svc|app|api|cluster|local|rollout|ingress|v?\d+)$`)
)

func wordsOf(name string) []string {
	return slices.DeleteFunc(nameWord.FindAllString(name, -1), commonWord.MatchString)
}

// apps lists those among the input that use this template.
func (o *object) apps() (apps []*object) {
	if o.canary != nil {
		return []*object{o}
	}
	for _, ref := range o.uses {
		apps = append(apps, ref.rollout)
	}
	return apps
}

func (o *object) appNamespaces() (namespaces []string) {
	for _, app := range o.apps() {
		namespaces = appendOnce(namespaces, app.namespace)
	}
	return namespaces
}

// appNames lists the names of the apps, and of their Services and routes.
func (o *object) appNames() (names []string) {
	for _, app := range o.apps() {
		names = appendOnce(names, app.name)
		for _, path := range []string{
			"targetRef.name", "service.name", "ingressRef.name", "workloadRef.name", "selector.matchLabels", "strategy.blueGreen.activeService",
			"strategy.canary.stableService", "strategy.canary.trafficRouting.nginx", "strategy.canary.trafficRouting.smi.rootService",
			"strategy.canary.trafficRouting.alb.rootService",
		} {
			mapText(app.peek("spec."+path), func(name string) string {
				names = appendOnce(names, name)
				return name
			})
		}
	}
	return names
}

// isFixedName tells a matcher that selects by a name that is written out, and that does not say canary or stable.
func isFixedName(m *labels.Matcher) bool {
	return (m.Type == labels.MatchEqual || m.Type == labels.MatchRegexp) && len(wordsOf(m.Value)) > 0 &&
		!strings.Contains(m.Value, "$") && !groupValue.MatchString(m.Value)
}

// namesOther tells a matcher whose value has nothing in common with any of the app's names.
func (q *query) namesOther(m *labels.Matcher) bool {
	words := wordsOf(m.Value)
	return isFixedName(m) && len(q.apps) > 0 && !slices.ContainsFunc(q.apps, func(name string) bool {
		return m.Matches(name) || slices.ContainsFunc(wordsOf(name), func(word string) bool { return slices.Contains(words, word) })
	})
}

func (q *query) picksOther(m *labels.Matcher) bool {
	// A pattern for any pod, such as [a-z0-9]+, has letters but names nothing.
	pod := podLabel.MatchString(m.Name) && podName.MatchString(m.Value)
	return (pod || workloadLabel.MatchString(m.Name)) && q.namesOther(m)
}

// picksOtherNamespace tells a matcher that leaves out the namespace of an app, where that is known.
func (q *query) picksOtherNamespace(m *labels.Matcher) bool {
	return namespaceLabel.MatchString(m.Name) && isFixedName(m) &&
		slices.ContainsFunc(q.namespaces, func(namespace string) bool { return namespace != "" && !m.Matches(namespace) })
}
