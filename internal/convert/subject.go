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
	nameWord      = regexp.MustCompile(`[a-z0-9]+`)
	// commonWord is in the names of many apps and hosts.
	commonWord = regexp.MustCompile(`^(service|svc|app|api|cluster|local|rollout|ingress|v?\d+)$`)
)

func wordsOf(name string) []string {
	return slices.DeleteFunc(nameWord.FindAllString(name, -1), commonWord.MatchString)
}

// appNames lists the names of the apps that use this template, and of their Services and routes. It is empty if none is among the input.
func (o *object) appNames() (names []string) {
	apps := []*object{o}
	if o.canary == nil {
		apps = nil
		for _, ref := range o.uses {
			apps = append(apps, ref.rollout)
		}
	}
	for _, app := range apps {
		names = appendOnce(names, app.name)
		for _, path := range []string{
			"targetRef.name", "service.name", "ingressRef.name", "workloadRef.name", "selector.matchLabels", "strategy.blueGreen.activeService",
			"strategy.canary.stableService", "strategy.canary.trafficRouting.nginx",
		} {
			mapText(app.root.Find("spec."+path).Peek(), func(name string) string {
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
	return workloadLabel.MatchString(m.Name) && q.namesOther(m)
}
