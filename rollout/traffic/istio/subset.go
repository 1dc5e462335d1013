package istio

import (
	"cmp"
	"fmt"

	"github.com/haldane-dev/haldane/rollout/traffic"
	"github.com/haldane-dev/haldane/rollout/traffic/edit"
)

// ErrOtherSubset is the [traffic.ErrLeadsElsewhere] of a route that names the Service, but only with subsets that lack the app's pods.
var ErrOtherSubset = fmt.Errorf("%w", traffic.ErrLeadsElsewhere)

func subsetOf(backend edit.Object) string {
	return edit.Text(edit.Child(backend, "destination"), "subset")
}

// withinSubsets returns a dialect to which a subset of other pods than the app's is another backend. One Service often covers
// several Deployments, each with its own subset. A destination keeps its subset when it is split: the groups' Services get
// copies of the DestinationRule.
func withinSubsets(e *edit.Edit, d edit.Dialect, lists []edit.List) (edit.Dialect, error) {
	if e.Restoring() {
		return d, nil
	}
	// A subset that is split already stays so, whatever has become of its rule.
	ours := map[string]bool{"": true}
	for name, subset := range e.Subsets {
		ours[name] = subset.Main || subset.Next
	}
	eachBackend(lists, func(_ string, backend edit.Object) {
		if e.IsGroup(d.Service(backend)) {
			ours[subsetOf(backend)] = true
		}
	})
	narrowed := d
	narrowed.Service = func(backend edit.Object) string {
		if service := d.Service(backend); service != e.Service || ours[subsetOf(backend)] {
			return service
		}
		return ""
	}
	return narrowed, checkSubsets(e, d, lists, ours)
}

func eachBackend(lists []edit.List, yield func(path string, backend edit.Object)) {
	for _, list := range lists {
		backends := edit.Objects(list.Rule[list.Key])
		for _, backend := range backends {
			if weight, _ := edit.Integer(backend, "weight"); weight > 0 || len(backends) == 1 {
				yield(list.Path, backend)
			}
		}
	}
}

// missesMain names a subset whose labels were changed together with the pod template's.
func missesMain(e *edit.Edit, d edit.Dialect, lists []edit.List) (why string) {
	eachBackend(lists, func(_ string, backend edit.Object) {
		service, name := d.Service(backend), subsetOf(backend)
		if subset := e.Subsets[name]; (service == e.Service || e.IsGroup(service)) && subset.Next && !subset.Main {
			why = cmp.Or(why, fmt.Sprintf("has the subset %s, whose labels {%s} only the new version has", name, subset.Selector))
		}
	})
	return why
}

// checkSubsets refuses a subset that the release would leave with no pods, and explains a route that has only other subsets.
func checkSubsets(e *edit.Edit, d edit.Dialect, lists []edit.List, ours map[string]bool) error {
	var emptied, elsewhere error
	leads := false
	eachBackend(lists, func(path string, backend edit.Object) {
		if service := d.Service(backend); service != e.Service && !e.IsGroup(service) {
			return
		}
		name := subsetOf(backend)
		subset, declared := e.Subsets[name]
		switch leads = leads || ours[name]; {
		case subset.Main && !subset.Next:
			emptied = cmp.Or(emptied, fmt.Errorf("%s.route: the subset %s selects {%s}, which the new version's pods do not have, so it would have no pods "+
				"after the release; keep those labels in the pod template, or select by labels that both versions have", path, name, subset.Selector))
		case ours[name]:
		case declared:
			elsewhere = cmp.Or(elsewhere, fmt.Errorf("%s.route: %w %s with the Deployment's pods: they do not have the labels {%s} of the subset %s; "+
				"change the subset's labels in its DestinationRule", path, ErrOtherSubset, e.Service, subset.Selector, name))
		default:
			elsewhere = cmp.Or(elsewhere, fmt.Errorf("%s.route: %w %s with the Deployment's pods: no DestinationRule for that host has the subset %s; "+
				"add the subset to one", path, ErrOtherSubset, e.Service, name))
		}
	})
	if leads {
		return emptied
	}
	return elsewhere
}
