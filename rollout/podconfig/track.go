package podconfig

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/haldane-dev/haldane/rollout"
)

const (
	// LivePatience is how long a ConfigMap that was changed alone waits for a template: Helm and kubectl write it first.
	LivePatience = 2 * time.Minute
	// templatePatience is how much of that time main stays on its copies, so that no pod starts with half of one apply.
	templatePatience = 5 * time.Second
	// clockSlack allows for a node's clock, and for times that are cut to the second.
	clockSlack = time.Second
)

// Examines reports whether a step must know if other workloads use a ConfigMap that has this content.
func (l Ledger) Examines(name, digest string) bool {
	edit, approved := l.Edits[name], l.Approved[name]
	return l.Revert[name] != "" || (approved != "" && digest != Live && digest != approved && digest != edit.Digest && !edit.Held)
}

// tracker brings the ledger up to date with the ConfigMaps.
type tracker struct {
	Observed
	next    Ledger
	now     time.Time
	notices []rollout.Cause
	wake    time.Time
}

func track(seen Observed, now time.Time) *tracker {
	t := &tracker{Observed: seen, next: seen.Ledger.clone(), now: now}
	for _, name := range seen.Approved.ConfigMaps() {
		t.record(name)
		if t.next.Approved[name] != "" && !t.writtenByHaldane(name) {
			t.noteEdit(name)
		}
	}
	for _, name := range seen.Applied.ConfigMaps() {
		if content := seen.content(name); content != Live {
			t.next.Baseline[name] = cmp.Or(t.next.Baseline[name], content)
		}
	}
	t.judgeEdits()
	t.forget()
	if content := t.wanted(); seen.Hotfix != "" && len(content) > 0 && !seen.Arriving && !strings.HasPrefix(t.next.Hotfix, hotfixPrefix(seen.Hotfix)) {
		t.next.Hotfix = hotfixOf(seen.Hotfix, content)
	}
	return t
}

// record approves a ConfigMap as it is where nothing else is known, or where it joins or leaves the revision.
func (t *tracker) record(name string) {
	approved, content := t.next.Approved[name], t.content(name)
	switch {
	case content == Live:
		delete(t.next.Approved, name)
		delete(t.next.Edits, name)
	case approved == "":
		t.recordFirst(name)
	case content == approved:
	case approved == Absent && t.Approved.needs(name):
		t.accept(name, content)
	}
}

// recordFirst approves the content that main starts its pods with.
func (t *tracker) recordFirst(name string) {
	content, set, object := t.content(name), t.approvedSet(), t.Config[configMap(name)]
	running := t.copied(name)
	switch {
	case running == "" && t.Template == Changed && set != nil && object.Written.After(set.Created):
		// It may have come with the held template, and the content before it is not known.
		return
	case running == "":
		running = content
	case running != content:
		t.next.Edits[name] = Edit{Digest: content, Since: object.Written.Add(-clockSlack).Unix(), Seen: t.now.Unix(), Held: true}
	}
	t.next.Approved[name], t.next.Baseline[name] = running, running
}

// copied is the content of the copy that main still reads after a bypass, or empty.
func (t *tracker) copied(name string) string {
	set := t.approvedSet()
	if set == nil || !t.Paused {
		return ""
	}
	copied := set.Copies[configMap(name)]
	for _, digest := range []string{Absent, t.Config[configMap(copied)].Digest} {
		if copied == CopyName(t.Deployment, name, digest) {
			return digest
		}
	}
	return ""
}

// accept makes content part of every revision that had the approved one, under the names that those have.
func (t *tracker) accept(name, content string) {
	for _, earlier := range t.next.Earlier {
		if earlier[name] == t.next.Approved[name] {
			earlier[name] = content
		}
	}
	t.next.Approved[name], t.next.Baseline[name] = content, content
	delete(t.next.Edits, name)
}

// writtenByHaldane reports whether a ConfigMap is ahead of its approval, because a Release is being applied or undone.
func (t *tracker) writtenByHaldane(name string) bool {
	putBack := slices.ContainsFunc(t.Revisions, func(revision string) bool { return t.next.Earlier[revision][name] == t.content(name) })
	return slices.Contains(t.Releasing, name) || (t.Attempt.Restoring && putBack)
}

func (t *tracker) noteEdit(name string) {
	content := t.content(name)
	edit, known := t.next.Edits[name]
	switch {
	case edit.Held:
		// It is remembered for as long as a pod may have read it, even if it is taken back.
		if content != t.next.Approved[name] && !t.lost(name) {
			edit.Digest = content
			t.next.Edits[name] = edit
		}
		return
	case content == edit.Digest:
		return
	case known && isDigest(edit.Digest) && content != t.next.Approved[name]:
		// No template followed that edit.
		t.goLive(name)
	}
	delete(t.next.Edits, name)
	if content == t.next.Approved[name] {
		return
	}
	object := t.Config[configMap(name)]
	alone := t.Approved.Treat(name, object, t.Judged) == Judged && !t.lost(name)
	since := rollout.Earliest(time.Time{}, object.Written, t.now).Add(-clockSlack)
	t.next.Edits[name] = Edit{Digest: content, Since: since.Unix(), Seen: t.now.Unix(), Held: alone}
}

// judgeEdits makes each edit part of the revision that is held, if one is, and otherwise lets it go live in the end.
func (t *tracker) judgeEdits() {
	releasing := t.Template == Changed || (t.Template == Restarted && t.Judged) || t.holdsEdit()
	for _, name := range slices.Sorted(maps.Keys(t.next.Edits)) {
		edit := t.next.Edits[name]
		if t.TemplateWaits && !t.Ledger.Pinned && !edit.Held {
			// Main stays on its copies until that template is stored, however old the edit is.
			edit.Seen = t.now.Unix()
			t.next.Edits[name] = edit
		}
		due := time.Unix(edit.Seen, 0).Add(LivePatience)
		switch {
		case edit.Held:
		case releasing:
			edit.Held = true
			t.next.Edits[name] = edit
		case t.lost(name):
		case t.Template == Restarted || !t.now.Before(due):
			t.goLive(name)
		default:
			t.wake = rollout.Earliest(t.now, t.wake, due)
		}
	}
}

func (t *tracker) goLive(name string) {
	t.accept(name, t.next.Edits[name].Digest)
	t.notices = append(t.notices, rollout.Because(rollout.ReasonConfigEditedInPlace,
		"ConfigMap %s was changed without a new pod template, so the change reached main without a canary", name))
}

// holdsEdit reports whether a ConfigMap has content that main must not read.
func (t *tracker) holdsEdit() bool {
	return slices.ContainsFunc(t.next.Held(), func(name string) bool { return t.content(name) != t.next.Approved[name] && !t.lost(name) })
}

// expectsEdit reports whether an approved ConfigMap is about to change, or has only just done so with main on its copies.
func (t *tracker) expectsEdit() (expects bool) {
	for name, edit := range t.next.Edits {
		if due := time.Unix(edit.Seen, 0).Add(templatePatience); t.Ledger.Pinned && !edit.Held && !t.lost(name) && t.now.Before(due) {
			expects, t.wake = true, rollout.Earliest(t.now, t.wake, due)
		}
	}
	return expects || t.TemplateWaits ||
		slices.ContainsFunc(t.Editing, func(ref Ref) bool { return ref.Kind == ConfigMap && t.next.Approved[ref.Name] != "" })
}

func (t *tracker) forget() {
	approved, applied := t.Approved.ConfigMaps(), t.Applied.ConfigMaps()
	maps.DeleteFunc(t.next.Approved, func(name, _ string) bool { return !slices.Contains(approved, name) })
	maps.DeleteFunc(t.next.Edits, func(name string, _ Edit) bool { return !slices.Contains(approved, name) })
	maps.DeleteFunc(t.next.Earlier, func(revision string, _ Snapshot) bool { return !slices.Contains(t.Revisions, revision) })
	maps.DeleteFunc(t.next.Baseline, func(name, _ string) bool {
		earlier := slices.ContainsFunc(slices.Collect(maps.Values(t.next.Earlier)), func(s Snapshot) bool { return s[name] != "" })
		return !earlier && !slices.Contains(approved, name) && !slices.Contains(applied, name)
	})
}

// wanted is the content that goes with the Deployment's own template.
func (t *tracker) wanted() Snapshot {
	wanted := Snapshot{}
	for _, name := range t.Applied.ConfigMaps() {
		wanted[name] = t.content(name)
		// To delete a ConfigMap that the pods need is no release.
		if approved := t.next.Approved[name]; approved != "" && (!t.next.Edits[name].Held || (t.lost(name) && t.Template == Unchanged)) {
			wanted[name] = approved
		}
	}
	maps.DeleteFunc(wanted, func(_, content string) bool { return content == Live })
	return orNil(wanted)
}
