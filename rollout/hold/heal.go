package hold

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// RetiredLabel marks an idle ReplicaSet that is not approved. Admission refuses to scale it up, even with the daemon down,
// since that is what a paused Deployment does once its active ReplicaSet is gone. The value is Kubernetes' revision number,
// so the mark lapses when the Deployment returns to that template.
const RetiredLabel = "haldane.dev/retired"

// Mend is one write to a ReplicaSet of main: one of the types below.
type Mend interface{ mend() }

// Recreate makes the approved ReplicaSet again.
type Recreate struct {
	PodHash  string
	Replicas int
}

// Resize scales a ReplicaSet, and sets or removes its RetiredLabel.
type Resize struct {
	Name     string
	Replicas int
	Retired  string
}

// Expel deletes a group's ReplicaSet that Kubernetes has given to main.
type Expel struct{ Name string }

func (Recreate) mend() {}
func (Resize) mend()   {}
func (Expel) mend()    {}

// Healing is what [Deployment.Heal] needs besides the Deployment.
type Healing struct {
	// Size is for the replicas that the spec has now.
	Size rollout.Size
	// Recreates says that the strategy lets no two versions run at once.
	Recreates bool
	// KeepsNoHistory says that Kubernetes deletes every idle ReplicaSet.
	KeepsNoHistory bool
	// Pinned says that a route may lead to a Service which selects one ReplicaSet, whose pods must then stay.
	Pinned bool
	// Crowded says that a pod of main has no room, on the nodes or in a quota.
	Crowded bool
	// Lagging says that Kubernetes has yet to see the last write to the Deployment.
	Lagging bool
	// Restoring says that main is to go back to the last stable revision, and Unnamed that no Canary names the Deployment.
	Restoring, Unnamed bool
}

// Heal does for the approved revision what Kubernetes does for the template of a Deployment that is not paused:
// it sees that there is a ReplicaSet, and that all of main's pods are in it.
func (d Deployment) Heal(h Healing) (mends []Mend) {
	approval, adopted := d.Approval()
	managed := adopted && (!h.Unnamed || d.holds(approval))
	for _, r := range d.ReplicaSets {
		switch retired := d.retirement(r, approval, managed); {
		case r.Deleting:
		case r.OfGroup && r.Hash != approval.Hash && r.Hash != d.Template.Hash():
			mends = append(mends, Expel{r.Name})
		case r.Retired != retired:
			mends = append(mends, Resize{r.Name, r.Replicas, retired})
		}
	}
	// Kubernetes still counts a ReplicaSet that is being deleted, and keeps its name taken.
	deleting := slices.ContainsFunc(d.ReplicaSets, func(r ReplicaSet) bool { return r.Deleting && r.Replicas > 0 })
	if len(mends) > 0 || !adopted || !d.Paused || h.Lagging || deleting {
		return mends
	}
	if next := d.converge(approval, h); next != nil {
		return []Mend{next}
	}
	return nil
}

// holds reports whether the template, or the content of its ConfigMaps, is held.
func (d Deployment) holds(approval Approval) bool {
	return d.Template.Hash() != approval.Hash || approval.Config.Pinned
}

// retirement is the value that a ReplicaSet's RetiredLabel should have.
func (d Deployment) retirement(r ReplicaSet, approval Approval, managed bool) string {
	switch {
	case !managed || r.Hash == approval.Hash:
		return ""
	case r.Replicas > 0 || r.Hash == d.Template.Hash():
		return r.Retired
	}
	return r.Revision
}

// converge returns the next write toward the approved revision, or nil.
func (d Deployment) converge(approval Approval, h Healing) Mend {
	others := slices.DeleteFunc(slices.Clone(d.ReplicaSets), func(r ReplicaSet) bool {
		return r.Hash == approval.Hash || r.Idle || (r.Replicas == 0 && !h.Recreates)
	})
	byOwner, approved := d.Annotations[PausedBy] != "", d.approvedReplicaSet(approval)
	rejected := h.Restoring && (len(approval.History) == 0 || approval.History[0].Name != d.Annotations[Approved])
	resuming := !d.holds(approval) && d.Annotations[Message] != Overruled
	switch {
	case len(others) > 0 && (byOwner || rejected || resuming):
		return nil
	case len(others) > 0:
		return d.roll(approval, others, h)
	case approved == nil && byOwner && len(approval.History) == 0:
		// It was created paused, and has never run.
		return nil
	case approved == nil && (d.Replicas > 0 || !h.KeepsNoHistory):
		// At zero it would take over the pods of a ReplicaSet that was deleted without them, and stop them.
		return d.recreate(approval, d.Replicas)
	case approved != nil && approved.Replicas == 0 && d.Replicas > 0 && d.ReplicaSets[len(d.ReplicaSets)-1].Name != approved.Name:
		// Kubernetes starts only the newest.
		return Resize{Name: approved.Name, Replicas: d.Replicas}
	}
	return nil
}

// roll returns the next write that takes pods from other ReplicaSets, or nil.
func (d Deployment) roll(approval Approval, others []ReplicaSet, h Healing) Mend {
	approved := d.approvedReplicaSet(approval)
	surge := min(d.Replicas, h.Size.MaxSurge)
	switch {
	case d.Replicas == 0, h.Pinned && (approved != nil || surge == 0):
	case h.Recreates:
		if i := slices.IndexFunc(others, func(r ReplicaSet) bool { return r.Replicas > 0 }); i >= 0 {
			return Resize{others[i].Name, 0, others[i].Revision}
		}
	case approved != nil && slices.ContainsFunc(others, d.saturates):
		// Kubernetes would undo each write at once, and stop the pod that it had started.
	case approved != nil:
		return shift(*approved, others, h.Size, h.Crowded)
	case len(others) == 1:
		// Once two ReplicaSets have pods, the route goes back to the user's Service.
		return d.recreate(approval, max(1, surge))
	default:
		return d.recreate(approval, 1)
	}
	return nil
}

// saturates reports whether Kubernetes takes the ReplicaSet for the end of a rolling update. It then empties the others, even while paused.
func (d Deployment) saturates(r ReplicaSet) bool {
	return r.Hash == d.Template.Hash() && r.Replicas == d.Replicas && r.Available == d.Replicas
}

// approvedReplicaSet prefers one that has pods, and then the newest. It is nil where there is none.
func (d Deployment) approvedReplicaSet(approval Approval) (found *ReplicaSet) {
	for i, r := range d.ReplicaSets {
		if r.Hash == approval.Hash && !r.Deleting && (found == nil || found.Replicas == 0 || r.Replicas > 0) {
			found = &d.ReplicaSets[i]
		}
	}
	return found
}

// podHash is the approved ReplicaSet's, or else the last that was known.
func (d Deployment) podHash(approval Approval) string {
	if approved := d.approvedReplicaSet(approval); approved != nil {
		return approved.PodHash
	}
	return approval.PodHash
}

// mostCollisions ends the attempts where something changes the template of each ReplicaSet that is made.
const mostCollisions = 5

// recreate keeps the ReplicaSet's name where it can, so that it finds its pods again, and main's Service finds it.
func (d Deployment) recreate(approval Approval, replicas int) Mend {
	podHash := cmp.Or(approval.PodHash, workload.RevisionName(approval.Hash))
	for collisions := range mostCollisions {
		if !slices.ContainsFunc(d.ReplicaSets, func(r ReplicaSet) bool { return r.PodHash == podHash }) {
			return Recreate{podHash, replicas}
		}
		podHash = fmt.Sprintf("%.9s%d", approval.Hash, collisions)
	}
	return nil
}

// shift moves a pod to the approved ReplicaSet, within the Deployment's budget.
//
// While several ReplicaSets have pods, Kubernetes holds their sum at replicas plus surge, by scaling the largest. Of two
// as large it shrinks the older, and grows the newer. So each write is chosen to make Kubernetes do the other half of the move.
func shift(approved ReplicaSet, others []ReplicaSet, size rollout.Size, crowded bool) Mend {
	largest, total, available := others[0], approved.Replicas, approved.Available
	for _, r := range others {
		total, available = total+r.Replicas, available+r.Available
		if r.Replicas > largest.Replicas {
			largest = r
		}
	}
	// Kubernetes' own allowance: unready pods of other revisions may go, as long as the approved ones get ready.
	allowance, spare := total-size.Fewest()-(approved.Replicas-approved.Available), available-size.Fewest()
	removable := min(allowance, max(0, spare)+largest.Replicas-largest.Available)
	grow := func(by int) Mend { return Resize{Name: approved.Name, Replicas: approved.Replicas + by} }
	older := compareAge(approved, largest) < 0
	switch lead := largest.Replicas - approved.Replicas; {
	case approved.Replicas == 0 && size.MaxSurge > 0 && len(others) == 1:
		return grow(min(size.MaxSurge, size.Replicas))
	case approved.Replicas > 0 && total != size.Most(), removable < 1:
		return nil
	case removable >= largest.Replicas && (lead < 1 || len(others) == 1):
		return Resize{largest.Name, 0, largest.Revision}
	case lead > 1 || (lead == 1 && !older):
		return grow(1)
	case lead < 1:
		return Resize{largest.Name, largest.Replicas - 1, largest.Retired}
	case removable > 1 || available == total || crowded:
		// Moving one pod would make a tie that Kubernetes breaks the wrong way. Waiting helps only if more pods can start.
		return Resize{largest.Name, max(0, largest.Replicas-2), largest.Retired}
	}
	return nil
}
