package backend

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/haldane-dev/haldane/rollout/traffic"
)

func subsetLabels(spec object) (byName map[string]map[string]string) {
	for _, subset := range objects(spec["subsets"]) {
		if byName == nil {
			byName = map[string]map[string]string{}
		}
		if name := text(subset, "name"); name != "" {
			byName[name], _, _ = unstructured.NestedStringMap(subset, "labels")
		}
	}
	return byName
}

// widenSubsets makes each subset of a DestinationRule cover all the pods of its host, and keeps its traffic policy.
// A group's Service already selects the right pods, whatever version their labels name.
func widenSubsets(spec object) {
	var widened []any
	for _, subset := range objects(spec["subsets"]) {
		subset = maps.Clone(subset)
		delete(subset, "labels")
		widened = append(widened, subset)
	}
	if delete(spec, "subsets"); len(widened) > 0 {
		spec["subsets"] = widened
	}
}

// Subsets says which of the subsets of the user's Service have the app's pods, given the labels of main's and of the next
// version's. Of two subsets with one name, Istio takes the older rule's.
func (s Services) Subsets(policies []*Policy, main []map[string]string, next map[string]string) (found map[string]traffic.Subset) {
	for _, p := range slices.Backward(usersByAge(policies)) {
		if len(p.Subsets) == 0 || len(p.sections(s.Namespace, s.Users)) == 0 {
			continue
		}
		if found == nil {
			found = map[string]traffic.Subset{}
		}
		for name, selector := range p.Subsets {
			has := func(pod map[string]string) bool {
				return labels.SelectorFromValidatedSet(selector).Matches(labels.Set(pod))
			}
			found[name] = traffic.Subset{Selector: labels.Set(selector).String(), Main: slices.ContainsFunc(main, has), Next: has(next)}
		}
	}
	return found
}
