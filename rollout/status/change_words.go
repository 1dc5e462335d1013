package status

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/podconfig"
)

// ChangesOf lists what an attempt changes, as anyone who may read its Rollout may see it.
// A Rollout that an earlier release of Haldane wrote names only its ConfigMaps.
func ChangesOf(r *v1alpha1.Rollout) (changes []Change) {
	if len(r.Spec.Changes) > 0 {
		return r.Spec.Changes
	}
	for _, name := range r.Spec.ConfigMaps {
		changes = append(changes, Change{Object: podconfig.ConfigMap + " " + name, Verb: changed})
	}
	return changes
}

// ChangeSummary says in one line what an attempt changes, such as "image shop:v1 → shop:v2; env (LOG_LEVEL); ConfigMap shop (colour)".
// It has no value that may be secret, and is empty where nothing is known.
func ChangeSummary(r *v1alpha1.Rollout) string { return ChangeLine(ChangesOf(r)) }

// Describe writes an attempt's revision as people know it: by its images, and by what else it changes.
func Describe(r *v1alpha1.Rollout) string { return describeAttempt(r.Spec.Revision, r.Spec.Images, r) }

// describeAttempt adds the changes of an attempt, which may be nil, if it is of that revision.
func describeAttempt(revision string, images []string, r *v1alpha1.Rollout) string {
	if r == nil || r.Spec.Revision != revision {
		return WithImages(revision, images)
	}
	others := ChangeLine(slices.DeleteFunc(slices.Clone(ChangesOf(r)), func(c Change) bool { return isImage(c) || isMetadata(c) }))
	if others == "" {
		return WithImages(revision, images)
	}
	return WithImages(revision, append(slices.Clone(images), "with changes to "+others))
}

var containerField = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:containers|initContainers)\[[^\]]*\]\.(.*)$`)
})

// topicOf groups a change with others, and names it among them.
func topicOf(c Change) (topic, item string) {
	switch {
	case isConfig(c):
		return c.Object, c.Field
	case c.Object != "":
		return c.Object, ""
	case isImage(c) && c.Verb != changed:
		return "image " + ShortImage(c.Before+c.After) + " " + c.Verb, ""
	case isImage(c) && ShortImage(c.Before) == ShortImage(c.After):
		return "image " + c.Before + " → " + c.After, ""
	case isImage(c):
		return "image " + ShortImage(c.Before) + " → " + ShortImage(c.After), ""
	}
	field := containerField().ReplaceAllString(c.Field, "$1")
	if name, isVariable := strings.CutPrefix(field, "env["); isVariable {
		item, _, _ = strings.Cut(name, "]")
		return "env", item
	}
	if cut := strings.IndexAny(field, ".["); cut > 0 {
		field = field[:cut]
	}
	return field, ""
}

// ChangeLine is ChangeSummary for a list of changes.
func ChangeLine(changes []Change) string {
	const mostTopics, mostItems, longest = 4, 3, 400
	var topics []string
	items := map[string][]string{}
	for _, c := range changes {
		topic, item := topicOf(c)
		if !slices.Contains(topics, topic) {
			topics = append(topics, topic)
		}
		if item != "" && !slices.Contains(items[topic], item) {
			items[topic] = append(items[topic], item)
		}
	}
	for i, topic := range topics {
		if named := items[topic]; len(named) > 0 {
			topics[i] += " (" + strings.Join(atMost(mostItems, named), ", ") + ")"
		}
	}
	return rollout.ClipTo(strings.Join(atMost(mostTopics, topics), "; "), longest)
}

func atMost(most int, words []string) []string {
	if len(words) <= most {
		return words
	}
	return append(words[:most:most], fmt.Sprintf("and %d more", len(words)-most))
}

// Contributors lists the routes, statuses and pods that account for the metrics that failed an attempt.
func Contributors(r *v1alpha1.Rollout) []v1alpha1.Contributor {
	for _, phase := range slices.Backward(r.Status.Phases) {
		if phase.Evidence != nil && len(phase.Evidence.Contributors) > 0 {
			return phase.Evidence.Contributors
		}
	}
	return nil
}

// ContributorSummary names the largest contributor of each kind in one line. It is empty for none.
func ContributorSummary(r *v1alpha1.Rollout) string {
	var parts []string
	all := Contributors(r)
	for i, c := range all {
		if c.Metric == all[0].Metric && (i == 0 || c.Kind != all[i-1].Kind) {
			parts = append(parts, fmt.Sprintf("%s %s (%d%%)", c.Kind, c.Name, c.Percent))
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return "The largest parts of the change in " + all[0].Metric + ": " + strings.Join(parts, ", ")
}
