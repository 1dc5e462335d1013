package podconfig

import (
	"slices"
	"time"

	"github.com/haldane-dev/haldane/rollout"
)

// Observed is all that bears on one app's config.
type Observed struct {
	Deployment string
	// Managed says that the Deployment has an approval in force. Without one, only what Haldane has left is cleared up.
	Managed bool
	Ledger  Ledger
	// Approved is what the approved template uses, and Applied what the Deployment's own does.
	Approved, Applied Uses
	Template          TemplateChange
	// Judged says that the Canary has an analysis, so that a rollout needs no person.
	Judged bool
	// Hotfix is the present hot fix note, with the template that it arrived with.
	Hotfix string
	// Revisions are those that main may go back to, newest first.
	Revisions []string

	// Config has what exists of all that the templates and main's ReplicaSets name, and of Haldane's copies.
	Config map[Ref]Object
	// Records names the stored contents.
	Records []string
	// Releasing names the ConfigMaps that a pushed Release is writing, or putting back.
	Releasing []string
	// Arriving says that more of the same apply may be on its way.
	Arriving bool
	// Editing is what admission has announced an edit or the deletion of, where Config does not show that yet.
	Editing []Ref
	// TemplateWaits says that admission holds a template back, since it follows an edit that was not announced.
	TemplateWaits bool

	// Paused says that the Deployment is, and Lagging that Kubernetes has yet to see its last write.
	Paused, Lagging bool
	// ReplicaSets are main's, oldest first. Pods are theirs, and are needed only while the ledger is pinned or a copy exists.
	ReplicaSets []ReplicaSet
	Pods        []Pod
	// Groups says that a control exists, or has pods.
	Groups  bool
	Attempt Attempt
}

// TemplateChange says how the Deployment's template differs from the approved one.
type TemplateChange int

// The changes.
const (
	Unchanged TemplateChange = iota
	Restarted
	Changed
)

// Attempt is what matters here of the last rollout.
type Attempt struct {
	Active, Rejected bool
	// Restoring says that main is being taken back to the last stable revision.
	Restoring bool
	// MayRoll says that no route or pod count depends on main's present pods.
	MayRoll bool
}

// AttemptOf sums a state up.
func AttemptOf(last rollout.State) Attempt {
	demoting := last.Stage == rollout.Demoting || last.Stage == rollout.DemotionStalled
	promoting := last.Stage == rollout.Promoting || last.Stage == rollout.PromotionStalled
	rested := !last.Stage.Active() && last.Traffic.Router == ""
	return Attempt{
		Active: last.Stage.Active(), Rejected: demoting || last.Stage == rollout.RolledBack, Restoring: demoting && last.Restoring,
		MayRoll: rested || (!last.Traffic.Split.Pinned && (promoting || (demoting && last.Restoring))),
	}
}

// RevisionsOf names those that main may go back to, given the last attempt and the stable ones.
func RevisionsOf(last rollout.State, history []rollout.Revision) (names []string) {
	if last.Stage.Active() {
		names = []string{last.Previous}
	}
	for _, stable := range history {
		names = append(names, stable.Name)
	}
	return names
}

// Object is a ConfigMap, a Secret or a ServiceAccount.
type Object struct {
	// Digest is that of a ConfigMap's content, or Live. It is empty for the other kinds.
	Digest string
	// Written is when its content last changed, as far as that is known.
	Written, Created time.Time
	Immutable        bool
	// Shared says that another workload uses it. It is needed only where [Ledger.Examines] says so.
	Shared bool
	// Kept is the value of KeptLabel, where it is kept for this app. ForOthers says that another app needs it too.
	Kept      string
	ForOthers bool
	// PullSecrets are a ServiceAccount's. They are needed only while a Secret is kept.
	PullSecrets []Ref
}

// ReplicaSet is one of main's.
type ReplicaSet struct {
	Name string
	// Revision names the template that it was made from.
	Revision string
	// Approved says that this template is the approved one, and Applied that it is the Deployment's own.
	Approved, Applied bool
	// Current says that the template it has now is the Deployment's own.
	Current, Idle bool
	Created       time.Time
	// Uses is what it names now. Copies maps what it was made with to what it has been pointed at.
	Uses   []Ref
	Copies Names
	// Lagging says that Kubernetes has yet to see that.
	Lagging bool
}

// Pod is one of main's that has not been told to stop.
type Pod struct {
	Name, ReplicaSet string
	Uses             []Ref
	// Started is when the last of its containers did. Waiting says that one has yet to start, or to start again.
	Started        time.Time
	Waiting, Ready bool
}

// Tracked names the ConfigMaps that are part of the approved revision, or of the applied one.
func (o Observed) Tracked() []string {
	if !o.Managed {
		return nil
	}
	names := slices.Sorted(slices.Values(append(o.Approved.ConfigMaps(), o.Applied.ConfigMaps()...)))
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return o.content(name) == Live })
}

// content is what a Snapshot would have for a ConfigMap now.
func (o Observed) content(name string) string {
	object, exists := o.Config[configMap(name)]
	switch {
	case IsCopy(configMap(name)):
		return Live
	case exists:
		return object.Digest
	case o.Ledger.Approved[name] == "" && o.exists(asideOf(configMap(name))):
		return Live
	}
	return Absent
}

func (o Observed) exists(ref Ref) bool {
	_, exists := o.Config[ref]
	return exists
}

// withPullSecrets adds those of each ServiceAccount, or of its copy where it is gone.
func (o Observed) withPullSecrets(refs []Ref) []Ref {
	all := slices.Clone(refs)
	for _, ref := range refs {
		if ref.Kind == ServiceAccount && !o.exists(ref) {
			ref = asideOf(ref)
		}
		all = append(all, o.Config[ref].PullSecrets...)
	}
	return all
}

// lost reports whether a ConfigMap without which the approved version cannot start is gone.
func (o Observed) lost(name string) bool { return o.Approved.needs(name) && o.content(name) == Absent }

// approvedSet returns main's ReplicaSet, or nil. Where Kubernetes has already made its successor, that one counts.
func (o Observed) approvedSet() *ReplicaSet {
	var found *ReplicaSet
	for i, set := range o.ReplicaSets {
		if set.Approved && o.Managed {
			found = &o.ReplicaSets[i]
		}
	}
	return found
}
