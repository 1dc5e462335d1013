package podconfig

import (
	"maps"
	"slices"
	"time"

	"github.com/haldane-dev/haldane/rollout"
)

// Snapshot has a digest of each ConfigMap's content, by name. No Secret is ever in one.
type Snapshot map[string]string

// What stands in place of a digest.
const (
	// Absent is the content of a ConfigMap that does not exist.
	Absent = "absent"
	// Live is that of one which is no part of any revision, and so in no Snapshot.
	Live = "live"
)

// Ledger is the part of a Deployment's approval that is about its ConfigMaps.
type Ledger struct {
	// Approved goes with the approved template. What it lacks is approved as it is next seen.
	Approved Snapshot `json:"approved,omitzero"`
	// Baseline is each ConfigMap as it was first seen. A revision with that content has just its template's name.
	Baseline Snapshot `json:"baseline,omitzero"`
	// Earlier has what was approved with each revision that main may go back to.
	Earlier map[string]Snapshot `json:"earlier,omitzero"`
	// Edits are the changes to approved ConfigMaps.
	Edits map[string]Edit `json:"edits,omitzero"`
	// Deleted has the Unix time at which config went that is set aside, and that the Deployment's own template uses too.
	Deleted map[string]int64 `json:"deleted,omitzero"`
	// Pinned says that main's ReplicaSet may point at copies. The Deployment then stays paused, whatever its template is.
	Pinned bool `json:"pinned,omitzero"`
	// Revert is the content that an undo has yet to write back to the user's ConfigMaps.
	Revert Snapshot `json:"revert,omitzero"`
	// Hotfix ties the present hot fix note to the content that it arrived with.
	Hotfix string `json:"hotfix,omitzero"`
}

// Edit is a change to an approved ConfigMap.
type Edit struct {
	Digest string `json:"digest"`
	// Since is the earliest that pods can have read it, and Seen is when the daemon did. Both are Unix times.
	Since int64 `json:"since"`
	Seen  int64 `json:"seen"`
	// Held makes it part of a revision. Otherwise it is live, unless a new template follows within LivePatience.
	Held bool `json:"held,omitzero"`
}

func (e Edit) since() time.Time { return time.Unix(e.Since, 0) }

// Revisions adds their content to the revisions of the applied template and of the approved one.
func (l Ledger) Revisions(applied, approved rollout.Revision, content Snapshot) (rollout.Revision, rollout.Revision) {
	sameTemplate := applied == approved
	approved.HashWithoutRestarts = l.revision(approved, l.Approved).HashWithoutRestarts
	if sameTemplate && len(content.Differences(l.Approved)) == 0 {
		return approved, approved
	}
	applied.Name = rollout.TemplateName(applied.Name)
	if applied = l.revision(applied, content); applied.Name == approved.Name {
		// Names are short; only the whole digest can make content the approved one.
		applied.Name = rollout.TemplateName(applied.Name) + "-" + Digest(content)
	}
	return applied, approved
}

func (l Ledger) revision(template rollout.Revision, content Snapshot) rollout.Revision {
	differing := maps.Clone(content)
	maps.DeleteFunc(differing, func(name, digest string) bool { return digest == l.Baseline[name] })
	if len(differing) == 0 {
		return template
	}
	digest := Digest(differing)
	return rollout.Revision{Name: template.Name + "-" + digest[:8], HashWithoutRestarts: template.HashWithoutRestarts + "-" + digest}
}

// Approve returns the ledger once other content is approved. previous names the revision that was until now.
func (l Ledger) Approve(previous string, content Snapshot) Ledger {
	next := l.clone()
	if len(l.Approved) > 0 {
		next.Earlier[previous] = l.Approved
	}
	next.Approved, next.Edits, next.Deleted, next.Pinned, next.Revert = content, nil, nil, false, nil
	return next.compact()
}

// Undo returns the ledger once the user's ConfigMaps are to go back to a revision's content. approved names the approved one.
func (l Ledger) Undo(approved, revision string) Ledger {
	l.Revert = maps.Clone(l.Earlier[revision])
	if revision == approved {
		l.Revert = maps.Clone(l.Approved)
	}
	maps.DeleteFunc(l.Revert, func(name, digest string) bool {
		return !isDigest(digest) || (digest == l.Approved[name] && !l.Edits[name].Held)
	})
	return l.compact()
}

// Restore is Undo for a revision that is approved again at once. Every pod that has read other content must then be replaced.
func (l Ledger) Restore(approved, revision string) Ledger {
	undone := l.Undo(approved, revision)
	if revision == approved {
		return undone
	}
	next := l.Approve(approved, l.Earlier[revision]).clone()
	next.Revert = undone.Revert
	for name := range next.Revert {
		if rejected := l.Approved[name]; isDigest(rejected) {
			next.Edits[name], next.Pinned = Edit{Digest: rejected, Held: true}, true
		}
	}
	return next.compact()
}

// CoversHotfix reports whether a hot fix note arrived with this content, so that a later edit is not taken for part of it.
func (l Ledger) CoversHotfix(note string, content Snapshot) bool {
	return len(content) == 0 || l.Hotfix == hotfixOf(note, content)
}

func hotfixOf(note string, content Snapshot) string { return hotfixPrefix(note) + Digest(content) }

func hotfixPrefix(note string) string { return Digest(note)[:8] }

// Held names the ConfigMaps whose edits are part of a revision.
func (l Ledger) Held() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(l.Edits)), func(name string) bool { return !l.Edits[name].Held })
}

// Reaches reports whether a container of these pods would read a held edit if it restarted.
func (l Ledger) Reaches(pods []Pod) bool {
	return slices.ContainsFunc(pods, func(pod Pod) bool {
		return slices.ContainsFunc(pod.Uses, func(ref Ref) bool { return ref.Kind == ConfigMap && l.Edits[ref.Name].Held })
	})
}

// Differences names the ConfigMaps that are in both, with other content.
func (s Snapshot) Differences(other Snapshot) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s)), func(name string) bool { return other[name] == "" || other[name] == s[name] })
}

func isDigest(content string) bool { return content != "" && content != Absent && content != Live }

// clone returns a ledger whose maps may be written.
func (l Ledger) clone() Ledger {
	earlier := map[string]Snapshot{}
	for revision, content := range l.Earlier {
		earlier[revision] = writable(content)
	}
	l.Approved, l.Baseline, l.Edits, l.Earlier = writable(l.Approved), writable(l.Baseline), writable(l.Edits), earlier
	return l
}

func writable[M ~map[string]V, V any](m M) M {
	copied := M{}
	maps.Copy(copied, m)
	return copied
}

// compact leaves empty maps out, so that an app with no ConfigMap stores nothing.
func (l Ledger) compact() Ledger {
	l.Approved, l.Baseline, l.Revert, l.Edits, l.Earlier = orNil(l.Approved), orNil(l.Baseline), orNil(l.Revert), orNil(l.Edits), orNil(l.Earlier)
	return l
}

func orNil[M ~map[string]V, V any](m M) M {
	if len(m) == 0 {
		return nil
	}
	return m
}
