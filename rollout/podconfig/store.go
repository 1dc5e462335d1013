package podconfig

import (
	"cmp"
	"maps"
	"slices"

	"github.com/haldane-dev/haldane/rollout"
)

// contents lists each version of a ConfigMap that must be on record, by the name of its record.
func (p *pinner) contents(wanted Snapshot) map[string]Record {
	edited := Snapshot{}
	for name, edit := range p.next.Edits {
		edited[name] = edit.Digest
	}
	all := map[string]Record{}
	for _, content := range append(slices.Collect(maps.Values(p.next.Earlier)), p.next.Approved, edited, wanted) {
		for name, digest := range content {
			if record := CopyName(p.Deployment, name, digest); isDigest(digest) {
				all[record] = Record{Name: record, Original: name, From: p.source(name, digest), Digest: digest}
			}
		}
	}
	return all
}

// source names a ConfigMap that has the content now, if any has.
func (p *pinner) source(name, digest string) string {
	for _, from := range []string{name, CopyName(p.Deployment, name, digest)} {
		if p.Config[configMap(from)].Digest == digest {
			return from
		}
	}
	return ""
}

// obtainable reports whether a copy of the content exists or can be made.
func (p *pinner) obtainable(name, digest string) bool {
	return digest == Absent || p.source(name, digest) != "" || slices.Contains(p.Records, CopyName(p.Deployment, name, digest))
}

// saveRecords stores content before it is approved, since its owner may change or delete it at any time afterwards.
func (p *pinner) saveRecords(wanted Snapshot) (actions []Action) {
	contents := p.contents(wanted)
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		if contents[name].From != "" && !slices.Contains(p.Records, name) {
			actions = append(actions, contents[name])
		}
	}
	return actions
}

// named lists the copies that main's ReplicaSets name, or are to.
func (p *pinner) named() (copies []Ref) {
	add := func(names Names) {
		for ref, name := range names {
			copies = append(copies, Ref{ref.Kind, name})
		}
	}
	add(p.copies)
	for _, set := range p.ReplicaSets {
		if !set.Approved || !p.Managed {
			add(p.oldCopies(set))
		}
		copies = append(copies, slices.DeleteFunc(slices.Clone(set.Uses), func(ref Ref) bool { return !IsCopy(ref) })...)
	}
	slices.SortFunc(copies, compareRefs)
	return slices.Compact(copies)
}

func compareRefs(x, y Ref) int { return cmp.Compare(x.String(), y.String()) }

// makeCopies also replaces one that someone has deleted, or made again with other content.
func (p *pinner) makeCopies() (actions []Action) {
	contents := p.contents(nil)
	for _, ref := range p.named() {
		content, known := contents[ref.Name]
		recorded := slices.Contains(p.Records, ref.Name) || content.From != ""
		switch {
		case ref.Kind != ConfigMap || !known || !recorded:
		case !p.exists(ref):
			actions = append(actions, Copy{ref.Name, content.Original})
		case p.Config[ref].Digest != content.Digest:
			actions = append(actions, DeleteCopy{ref}, Copy{ref.Name, content.Original})
		}
	}
	return actions
}

// clearUp removes what nothing names any more.
func (p *pinner) clearUp() (actions []Action) {
	named := slices.Concat(p.named(), p.Applied.All, p.Approved.All)
	for _, pod := range p.Pods {
		named = append(named, pod.Uses...)
	}
	for _, ref := range named {
		named = append(named, p.Config[ref].PullSecrets...)
	}
	for _, ref := range slices.SortedFunc(maps.Keys(p.Config), compareRefs) {
		switch object := p.Config[ref]; {
		case object.Kept == "":
		case object.Kept == Restored:
			if wanted := p.Applied.has(ref); wanted || (!slices.Contains(named, ref) && !object.ForOthers && !p.Attempt.Active && !p.usedBySets(ref)) {
				actions = append(actions, LetGo{ref, wanted})
			}
		case slices.Contains(named, ref) || object.ForOthers:
		case object.Kept == Aside && p.awaited(ref):
		case !p.Groups || object.Kept == Aside && !p.next.Pinned:
			actions = append(actions, DeleteCopy{ref})
		}
	}
	contents := p.contents(p.wanted())
	for _, name := range p.Records {
		if _, needed := contents[name]; !p.Managed || !needed {
			actions = append(actions, DeleteRecord{name})
		}
	}
	return actions
}

func (p *pinner) usedBySets(ref Ref) bool {
	return slices.ContainsFunc(p.ReplicaSets, func(set ReplicaSet) bool { return !set.Idle && slices.Contains(set.Uses, ref) })
}

// awaited reports whether the copy of deleted config still waits for a template that does without it: Argo CD prunes before it applies.
func (p *pinner) awaited(aside Ref) bool {
	used := slices.Clone(p.Approved.All)
	for _, set := range p.ReplicaSets {
		if !set.Idle {
			used = append(used, set.Uses...)
		}
	}
	made := p.Config[aside].Created
	due := made.Add(AsidePatience)
	// The copy is made just before the delete, so only a younger original has been applied again.
	wanted := func(ref Ref) bool { return asideOf(ref) == aside && !p.Config[ref].Created.After(made) }
	if !p.Managed || !p.now.Before(due) || !slices.ContainsFunc(p.withPullSecrets(used), wanted) {
		return false
	}
	p.wake = rollout.Earliest(p.now, p.wake, due)
	return true
}
