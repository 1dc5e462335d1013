package podconfig

import (
	"maps"
	"slices"

	"github.com/haldane-dev/haldane/rollout"
)

// pinner decides what main's ReplicaSets and pods may name.
type pinner struct {
	*tracker
	// copies is what the approved ReplicaSet is to be pointed at.
	copies Names
	// holding says that the user's objects are not all as main needs them.
	holding bool
	// expecting says that main is to name copies only because they may soon not be.
	expecting bool
}

// pin decides whether the ledger is pinned, and on what.
func (p *pinner) pin() {
	p.noteDeletions()
	set, copies := p.approvedSet(), p.approvedCopies()
	pointed := set != nil && len(set.Copies) > 0
	onCopy := slices.ContainsFunc(p.approvedPods(), func(pod Pod) bool { return namesCopy(pod.Uses, p.Approved) })
	unclean := onCopy || slices.ContainsFunc(p.approvedPods(), func(pod Pod) bool { return p.mayHaveRead(pod, true) })
	p.holding = p.holdsEdit() || slices.ContainsFunc(slices.Collect(maps.Keys(copies)), p.pruned) ||
		(p.Template == Changed && (len(copies) > 0 || onCopy)) ||
		// With nothing to point at, Kubernetes cannot be made to replace such a pod.
		(onCopy && !pointed && len(copies) == 0) ||
		// Nor could its rolling update start one.
		(onCopy && slices.ContainsFunc(p.Approved.All, p.revoked))
	p.expecting = !p.holding && len(copies) > 0 && (p.expectsEdit() || slices.ContainsFunc(p.Approved.All, p.going))
	switch {
	case p.holding, p.expecting:
		p.next.Pinned, p.copies = true, copies
	case onCopy && p.next.Pinned && len(p.next.Edits) > 0 && len(p.next.Held()) == 0 && !p.Attempt.Active:
		// The edit is live. Only the pods that came meanwhile are replaced, since a rolling update would take it to all the others.
		p.holding = true
	case unclean && !pointed && len(copies) > 0:
		p.next.Pinned, p.copies = true, copies
	case pointed && (unclean || !p.next.Pinned):
		// Kubernetes replaces the pods once the pause ends.
		if p.copies = set.Copies; p.Attempt.MayRoll {
			p.unpin()
		}
	case !pointed:
		p.unpin()
	}
}

// pruned reports whether config is gone. That of an optional ConfigMap is an edit like any other.
func (p *pinner) pruned(ref Ref) bool {
	return !p.exists(ref) && !p.going(ref) && (ref.Kind != ConfigMap || p.next.Approved[ref.Name] == "" || p.Approved.needs(ref.Name))
}

func (p *pinner) unpin() {
	p.next.Pinned = false
	maps.DeleteFunc(p.next.Edits, func(_ string, edit Edit) bool { return edit.Held })
}

// approvedCopies names a copy for each of the approved ConfigMaps, and for whatever else has been pruned.
func (p *pinner) approvedCopies() Names {
	copies := Names{}
	for _, ref := range p.Approved.All {
		aside := asideOf(ref)
		switch digest := p.mainsContent(ref); {
		case ref.Kind == ConfigMap && digest != "":
			if p.obtainable(ref.Name, digest) && (digest != Absent || !p.Approved.needs(ref.Name)) {
				copies[ref] = CopyName(p.Deployment, ref.Name, digest)
			}
		case p.going(ref):
			copies[ref] = aside.Name
		case p.exists(ref) || !p.exists(aside) || p.revoked(ref):
		case !p.Applied.has(ref) || p.pointed(ref):
			copies[ref] = aside.Name
		}
	}
	return copies
}

// mainsContent is the approved one, or a live edit that the next edit is about to make so.
func (p *pinner) mainsContent(ref Ref) string {
	if edit := p.next.Edits[ref.Name]; !edit.Held && isDigest(edit.Digest) && slices.Contains(p.Editing, ref) {
		return edit.Digest
	}
	return p.next.Approved[ref.Name]
}

func (p *pinner) approvedPods() []Pod {
	set := p.approvedSet()
	return slices.DeleteFunc(slices.Clone(p.Pods), func(pod Pod) bool { return set == nil || pod.ReplicaSet != set.Name })
}

// namesCopy reports whether pods name one that their template does not.
func namesCopy(uses []Ref, template Uses) bool {
	return slices.ContainsFunc(uses, func(ref Ref) bool { return IsCopy(ref) && !template.has(ref) })
}

// mayHaveRead reports whether a pod has started, or will, with content that was held. With refreshed, it counts a mounted folder too.
func (p *pinner) mayHaveRead(pod Pod, refreshed bool) bool {
	return slices.ContainsFunc(p.next.Held(), func(name string) bool {
		edit := p.next.Edits[name]
		if !slices.Contains(pod.Uses, configMap(name)) || (edit.Digest == Absent && p.Approved.needs(name)) {
			return false
		}
		return pod.Waiting || !pod.Started.Before(edit.since()) || (refreshed && p.Approved.refreshes(name))
	})
}

// stale leaves the pods that still serve to Kubernetes, once its rolling update is about to replace them.
func (p *pinner) stale() (names []string) {
	if !p.next.Pinned || p.approvedSet() == nil || !maps.Equal(p.approvedSet().Copies, p.copies) {
		return nil
	}
	for _, pod := range p.Pods {
		if p.cannotStart(pod) {
			names = append(names, pod.Name)
		}
	}
	for _, pod := range slices.DeleteFunc(p.approvedPods(), p.cannotStart) {
		outdated := slices.ContainsFunc(pod.Uses, func(ref Ref) bool {
			return IsCopy(ref) && !p.Approved.has(ref) && !slices.Contains(slices.Collect(maps.Values(p.copies)), ref.Name)
		})
		read := p.mayHaveRead(pod, p.Attempt.Rejected || !pod.Ready) && len(p.copies) > 0
		if (outdated || read) && (p.holding || !pod.Ready) {
			names = append(names, pod.Name)
		}
	}
	return names
}

// cannotStart reports whether a pod waits for config that is gone, while its successor would read a copy.
func (p *pinner) cannotStart(pod Pod) bool {
	return pod.Waiting && slices.ContainsFunc(p.ReplicaSets, func(set ReplicaSet) bool {
		return set.Name == pod.ReplicaSet && slices.ContainsFunc(pod.Uses, func(ref Ref) bool { return set.Copies[ref] != "" && !p.exists(ref) })
	})
}

// steerApprovedSet waits for the pause to be seen: Kubernetes would otherwise take the change for a new template, and roll.
func (p *pinner) steerApprovedSet() []Action {
	set := p.approvedSet()
	if set == nil || maps.Equal(set.Copies, p.copies) || !p.Paused || (set.Applied && p.Lagging) {
		return nil
	}
	return []Action{Point{set.Name, p.copies}}
}

// steerOldSets keeps the ReplicaSets that main is leaving on their own config, and leaves none behind that names a copy.
// `kubectl rollout undo` would write that name into the Deployment.
func (p *pinner) steerOldSets() (actions []Action) {
	for _, set := range p.ReplicaSets {
		copies := p.oldCopies(set)
		switch {
		case set.Approved && p.Managed:
		case !set.Idle:
			if p.Managed && !set.Applied && !maps.Equal(copies, set.Copies) {
				actions = append(actions, Point{set.Name, copies})
			}
		case !slices.ContainsFunc(set.Uses, IsCopy), p.Attempt.Active, !p.Managed && p.Paused:
		case len(set.Copies) > 0 && !set.Applied:
			actions = append(actions, Point{set.Name, nil})
		case len(set.Copies) > 0 || !set.Applied:
			actions = append(actions, DeleteReplicaSet{set.Name})
		}
	}
	return actions
}

// oldCopies adds a copy of whatever has changed or gone since the ReplicaSet's revision was approved, or is about to.
func (p *pinner) oldCopies(set ReplicaSet) Names {
	if !p.Managed || set.Idle || set.Approved || set.Applied {
		return set.Copies
	}
	var content Snapshot
	if i := slices.IndexFunc(p.Revisions, func(revision string) bool { return rollout.TemplateName(revision) == set.Revision }); i >= 0 {
		content = p.next.Earlier[p.Revisions[i]]
	}
	copies := Names{}
	maps.Copy(copies, set.Copies)
	for _, ref := range set.Uses {
		switch digest := content[ref.Name]; {
		case ref.Kind == ConfigMap && isDigest(digest):
			changed := p.content(ref.Name) != digest || slices.Contains(p.Editing, ref)
			if changed && p.content(ref.Name) != Live && p.obtainable(ref.Name, digest) {
				copies[ref] = CopyName(p.Deployment, ref.Name, digest)
			}
		case !p.exists(ref) && p.exists(asideOf(ref)) && !p.Applied.has(ref):
			copies[ref] = AsideName(ref.Name)
		}
	}
	return copies
}
