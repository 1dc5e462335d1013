package podconfig

import (
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/haldane-dev/haldane/rollout"
)

// Decision is the result of a step.
type Decision struct {
	// Actions are to be performed in order.
	Actions []Action
	// Ledger is then to be saved, unless it is nil, in a write that pauses the Deployment if it is pinned. Notices go with it.
	Ledger  *Ledger
	Notices []rollout.Cause

	// Wanted is the content that goes with the Deployment's own template.
	Wanted Snapshot
	// Copies is what the approved version is to read in place of the user's objects.
	Copies Names
	// Stale names the pods of main that must be replaced while it cannot roll.
	Stale []string
	// Exposed says that a new pod of main would still read an edit, since its ReplicaSet has yet to be pointed at the copies.
	Exposed bool
	// EditsWait says that admission must still hold back the edits that it has announced. So it must while there is anything to write.
	EditsWait bool
	// Expecting says that nothing is held yet, and main names copies only for what may be on its way.
	Expecting bool
	// OnCopies says that main still names a copy.
	OnCopies bool
	// Wake is when to step again if nothing changes, or zero.
	Wake time.Time
}

// Action is one write: one of the types below.
type Action interface{ action() }

// Record stores one version of the ConfigMap Original. It is read from From, provided that this still has the digest.
type Record struct{ Name, Original, From, Digest string }

// Copy makes a ConfigMap from the record of the same name.
type Copy struct{ Name, Original string }

// WriteBack gives the user's ConfigMap the content of a record.
type WriteBack struct{ Name, Record string }

// Point has a ReplicaSet name just these copies.
type Point struct {
	ReplicaSet string
	Copies     Names
}

// Retire forgets what a ReplicaSet was made from. It is then an old one to Haldane, as it is to Kubernetes.
type Retire struct{ ReplicaSet string }

// DeleteReplicaSet removes an idle one.
type DeleteReplicaSet struct{ Name string }

// DeleteCopy removes one.
type DeleteCopy struct{ Ref }

// DeleteRecord removes one.
type DeleteRecord struct{ Name string }

// LetGo ends the care of what the first release put back under the user's name: it is the user's again if it is wanted, and else deleted.
type LetGo struct {
	Ref
	Wanted bool
}

func (Record) action()           {}
func (Copy) action()             {}
func (WriteBack) action()        {}
func (Point) action()            {}
func (Retire) action()           {}
func (DeleteReplicaSet) action() {}
func (DeleteCopy) action()       {}
func (DeleteRecord) action()     {}
func (LetGo) action()            {}

// Step keeps main on the approved config. While anything is held, the Deployment is paused and its ReplicaSet points at
// copies. If it is unpaused like that, Kubernetes replaces the pods with ones that read the user's objects, which promotes
// new content or ends a rejected one. Step does not change its arguments.
func Step(seen Observed, now time.Time) Decision {
	if !seen.Managed {
		p := pinner{tracker: &tracker{Observed: seen, now: now}}
		actions := slices.Concat(p.steerOldSets(), p.clearUp())
		return Decision{Actions: actions, Wake: p.wake}
	}
	if actions := seen.retire(); len(actions) > 0 {
		return Decision{Actions: actions}
	}
	if len(seen.Ledger.Revert) > 0 {
		ledger := seen.Ledger
		ledger.Revert = nil
		return Decision{Actions: seen.writeBack(), Ledger: &ledger}
	}
	p := pinner{tracker: track(seen, now)}
	decision := Decision{Wanted: p.wanted()}
	p.pin()
	decision.Actions = p.saveRecords(decision.Wanted)
	if next := p.next.compact(); !reflect.DeepEqual(next, seen.Ledger.compact()) {
		decision.Ledger, decision.Notices = &next, p.notices
		return decision
	}
	steering := slices.Concat(p.steerApprovedSet(), p.steerOldSets())
	decision.Actions = slices.Concat(decision.Actions, p.makeCopies(), steering)
	if len(decision.Actions) == 0 {
		decision.Actions = p.clearUp()
	}
	set := seen.approvedSet()
	decision.Exposed = set != nil && len(p.copies) > 0 && (len(p.next.Edits)+len(seen.Editing) > 0 || seen.TemplateWaits) &&
		!maps.Equal(set.Copies, p.copies)
	decision.EditsWait = decision.Exposed || seen.awaitsAside() || (p.next.Pinned && seen.Lagging) ||
		slices.ContainsFunc(seen.ReplicaSets, func(set ReplicaSet) bool { return set.Lagging })
	decision.Expecting = p.expecting
	decision.OnCopies = p.next.Pinned || slices.ContainsFunc(seen.ReplicaSets, func(set ReplicaSet) bool {
		return !set.Idle && namesCopy(set.Uses, seen.Approved)
	})
	decision.Copies, decision.Stale, decision.Wake = p.copies, p.stale(), p.wake
	return decision
}

// retire finds the ReplicaSets that Kubernetes is replacing although they were made from the approved template,
// and one whose copies the Deployment has come to name itself.
func (o Observed) retire() (actions []Action) {
	for _, set := range o.ReplicaSets {
		replaced := set.Approved && (!o.Paused || set.Name != o.approvedSet().Name)
		if len(set.Copies) > 0 && (replaced || set.Current) {
			actions = append(actions, Retire{set.Name})
		}
	}
	return actions
}

// writeBack leaves a ConfigMap that others use as it is. Its content then stays held, and is judged by itself.
func (o Observed) writeBack() (actions []Action) {
	for _, name := range slices.Sorted(maps.Keys(o.Ledger.Revert)) {
		object, digest := o.Config[configMap(name)], o.Ledger.Revert[name]
		record := CopyName(o.Deployment, name, digest)
		if isDigest(object.Digest) && object.Digest != digest && !object.Shared && !object.Immutable && slices.Contains(o.Records, record) {
			actions = append(actions, WriteBack{name, record})
		}
	}
	return actions
}
