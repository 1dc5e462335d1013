package migrate

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/haldane-dev/haldane/rollout/traffic/backend"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// serviceMove says how one Service comes to reach the Deployment's pods.
type serviceMove struct {
	Name string `json:"name"`
	// Selector is a merge patch.
	Selector fields `json:"selector,omitempty"`
	// Pin is set where the Service then reaches the old pods too. They must leave it before they stop, or they drop requests.
	Pin bool `json:"pin,omitempty"`
}

// groupServices lists the names that Haldane may need beside an app's Service.
func groupServices(service string) (names []string) {
	for _, role := range []string{"main", "canary", "control", "groups"} {
		names = append(names, workload.GroupName(service, role))
	}
	return names
}

// surveyServices finds every Service that reaches the old pods, and not only those that the other tool knows.
func (p *planner) surveyServices(source *object) {
	newPods := podLabels(source)
	for _, service := range p.all(kindService) {
		before := labelsAt(service.Object, "spec.selector")
		switch {
		case p.leaves(service) && text(service, "spec.type") == "LoadBalancer":
			p.refuse("Give its clients another address, and change its type to ClusterIP.", "The move deletes %s, which is a load balancer.", refOf(service))
		case !p.leaves(service) && slices.Contains(groupServices(p.Routing.Service), service.GetName()):
			p.refuse("Rename or delete it.", "%s has a name that Haldane needs for one of the app's groups.", refOf(service))
		}
		if p.leaves(service) || !selects(before, p.OldPods) {
			continue
		}
		move := serviceMove{Name: service.GetName(), Selector: selectorPatch(before, newPods)}
		shared := p.stranger(before) != nil
		if after := patched(before, move.Selector); len(after) == 0 || !shared && p.stranger(after) != nil {
			for key, value := range labelsAt(source.Object, "spec.selector.matchLabels") {
				move.Selector[key] = value
			}
		}
		after := patched(before, move.Selector)
		if pod := p.stranger(after); len(after) == 0 || pod != nil && !shared {
			p.refuse("Give the app's pods a label that no other pod has, and add it to the Service's selector.",
				"%s would also select pods of other apps after it is pointed at the Deployment.", refOf(service))
		}
		if move.Pin = selects(after, p.OldPods) && !shared; shared {
			p.note(refOf(service), "it also selects other workloads' pods, so the old pods stay in it until they stop, as in a rolling update")
		}
		p.Services = append(p.Services, move)
	}
}

// selectorPatch gives each label of a selector the value that some pods have, or removes it if they have none.
func selectorPatch(selector, pods labels.Set) fields {
	patch := fields{}
	for key, value := range selector {
		if !pods.Has(key) {
			patch[key] = nil
		} else if pods[key] != value {
			patch[key] = pods[key]
		}
	}
	return patch
}

func patched(selector labels.Set, patch fields) labels.Set {
	selector = maps.Clone(selector)
	for key, value := range patch {
		if delete(selector, key); value != nil {
			selector[key], _ = value.(string)
		}
	}
	return selector
}

// stranger returns a running pod of another workload that a selector matches, or nil.
func (p *planner) stranger(selector labels.Set) *object {
	own := slices.DeleteFunc(p.all(kindReplicaSet), func(r *object) bool { return !ownedBy(r, p.old()) && !ownedBy(r, p.deployment()) })
	return first(p.all(kindPod), func(pod *object) bool {
		owner := metav1.GetControllerOf(pod)
		return selects(selector, pod.GetLabels()) && pod.GetDeletionTimestamp() == nil && (owner == nil || owner.Kind != "Job") &&
			!slices.ContainsFunc(own, func(r *object) bool { return ownedBy(pod, r) })
	})
}

// checkSelectors refuses to take the pods out of a policy or a budget that covers them today.
func (p *planner) checkSelectors(newPods labels.Set) {
	for _, o := range p.all(kindNetwork, kindBudget) {
		lost := false
		for _, path := range []string{"spec.podSelector", "spec.selector"} {
			var written metav1.LabelSelector
			if runtime.DefaultUnstructuredConverter.FromUnstructured(at[fields](o.Object, path), &written) == nil {
				selector, err := metav1.LabelSelectorAsSelector(&written)
				lost = lost || err == nil && selector.Matches(p.OldPods) && !selector.Matches(newPods)
			}
		}
		switch {
		case lost && kindOf(o) == kindBudget:
			p.note(refOf(o), "it selects only the old pods: change its selector to the Deployment's labels, %s", newPods)
		case lost:
			p.refuse("Make its selector match the Deployment's labels too: "+newPods.String()+".", "%s selects the old pods, but not the Deployment's.", refOf(o))
		}
	}
}

// servicesWait tells whether some Service does not yet reach the Deployment's pods.
func (p *planner) servicesWait() bool {
	return slices.ContainsFunc(p.Services, func(move serviceMove) bool {
		service := p.get(kindService, move.Name)
		if service == nil {
			return false
		}
		selector := labelsAt(service.Object, "spec.selector")
		return !maps.Equal(selector, patched(selector, move.Selector))
	})
}

func (p *planner) repointServices() {
	for _, move := range p.Services {
		p.edit(p.get(kindService, move.Name), func(service *object) {
			for key, value := range move.Selector {
				put(service, value, "spec", "selector", key)
			}
			annotate(service, argoManagedBy, nil)
			if p.Peer.Kind == kindFlagger && move.Name == p.Routing.Service {
				dropFlaggers(service)
				p.copyBackendSettings(service)
			}
		}, "Point Service %s at the Deployment's pods.", move.Name)
	}
}

// copyBackendSettings gives the app's Service what routers read from Flagger's primary, such as the protocol that the pods speak.
func (p *planner) copyBackendSettings(service *object) {
	from := p.get(kindService, p.Routing.Primary)
	if from == nil {
		return
	}
	settings := backend.SettingsOf(from.GetLabels(), from.GetAnnotations(), &corev1.ServiceSpec{})
	for section, set := range map[string]map[string]string{"labels": settings.Labels, "annotations": settings.Annotations} {
		for key, value := range set {
			if !labelsAt(service.Object, "metadata."+section).Has(key) {
				put(service, value, "metadata", section, key)
			}
		}
	}
}

func (p *planner) pinServices() {
	hash := "unknown" // until the step's turn comes
	if active := p.activeReplicaSets(p.deployment()); len(active) == 1 {
		hash = podLabels(active[0])[appsv1.DefaultDeploymentUniqueLabelKey]
	}
	for _, move := range p.Services {
		if move.Pin && replicasOf(p.deployment()) > 0 {
			p.edit(p.get(kindService, move.Name), func(service *object) {
				put(service, hash, "spec", "selector", appsv1.DefaultDeploymentUniqueLabelKey)
				annotate(service, marker, "true")
			}, "Remove the old pods from Service %s, by selecting on pod-template-hash.", move.Name)
		}
	}
}

func (p *planner) unpinServices() {
	for _, move := range p.Services {
		if service := p.get(kindService, move.Name); service != nil && service.GetAnnotations()[marker] != "" {
			p.edit(service, func(service *object) {
				put(service, nil, "spec", "selector", appsv1.DefaultDeploymentUniqueLabelKey)
				annotate(service, marker, nil)
			}, "Remove pod-template-hash from the selector of Service %s.", move.Name)
		}
	}
}
