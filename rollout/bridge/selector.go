package bridge

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// pinLabel tells the pods of one ReplicaSet from all others.
const pinLabel = appsv1.DefaultDeploymentUniqueLabelKey

// MaySelect reports whether a selector could be meant for a Deployment's pods, given its own matchLabels.
// One that names a ReplicaSet or a group is meant for just that.
func MaySelect(selector, own map[string]string) bool {
	for key, value := range selector {
		if pinning(key) || (has(own, key) && own[key] != value) {
			return false
		}
	}
	return len(selector) > 0
}

// Scope holds the labels of a selector that every version has. Only the pods that have them bear on its bridge.
func (a App) Scope(selector map[string]string) map[string]string {
	shared := maps.Clone(selector)
	for _, v := range a.versions() {
		maps.DeleteFunc(shared, func(key, value string) bool { return !hasValue(v.Labels, key, value) })
	}
	return shared
}

func selectsAny(selector map[string]string, versions []Version) bool {
	return slices.ContainsFunc(versions, func(v Version) bool { return v.selectedBy(selector) })
}

// elsewhere reports whether the Service was pointed at another workload, or was always that one's.
func (p *plan) elsewhere() bool {
	applied := p.note.Applied.Selector
	gained := func(pod Version) bool { return pod.selectedBy(applied) && !pod.selectedBy(p.note.Before.Selector) }
	movedOff := !selectsAny(applied, p.versions) && slices.ContainsFunc(p.app.Others, gained)
	if len(p.note.Before.Selector) == 0 {
		movedOff = !selectsAny(applied, p.app.Main) && selectsAny(applied, p.app.Others)
	}
	return movedOff || !MaySelect(applied, p.app.Selector)
}

// sharers are the pods of other workloads that the Service is meant to reach too.
func (p *plan) sharers() []Version {
	return slices.DeleteFunc(slices.Clone(p.app.Others), func(pod Version) bool { return !p.shares(pod) })
}

func (p *plan) shares(pod Version) bool {
	return pod.selectedBy(p.note.Applied.Selector) || pod.selectedBy(p.note.Before.Selector)
}

// commonSelector selects every version, and of other workloads just the pods that the Service is meant for.
func (p *plan) commonSelector() (map[string]string, bool) {
	applied := p.note.Applied.Selector
	shared := p.app.Scope(applied)
	if len(shared) == len(applied) {
		return applied, true
	}
	own := labels.Merge(shared, p.app.Selector)
	narrowed := labels.Merge(own, p.app.Scope(labels.Set{p.app.SharedLabel: p.app.Next.Labels[p.app.SharedLabel]}))
	for _, selector := range []map[string]string{own, shared, narrowed} {
		differs := func(pod Version) bool { return pod.selectedBy(selector) != p.shares(pod) }
		if len(selector) > 0 && !slices.ContainsFunc(p.app.Others, differs) {
			return selector, true
		}
	}
	return nil, false
}

// selectorFor selects one version, and is as close to what was written as it can be.
func (p *plan) selectorFor(v Version) map[string]string {
	for _, selector := range []map[string]string{p.note.Applied.Selector, p.note.Before.Selector} {
		if v.selectedBy(selector) && !has(selector, pinLabel) {
			return selector
		}
	}
	if len(p.sharers()) > 0 {
		return p.note.Applied.Selector
	}
	selector := maps.Clone(v.Labels)
	delete(selector, pinLabel)
	return selector
}
