package simulation

import (
	"slices"

	"github.com/haldane-dev/haldane/rollout/hold"
)

// lose deletes one of main's ReplicaSets, or restores the app from a backup.
func (tr *trial) lose(d dice) {
	switch {
	case !tr.deployment.adopted || len(tr.Main) == 0:
	case d.oneIn(3):
		replicaSets := d.oneIn(2)
		tr.say("> restore a backup, with its ReplicaSets: %t", replicaSets)
		tr.Restore(replicaSets)
		tr.late = nil
		tr.relist()
	case d.oneIn(2):
		tr.deleteReplicaSet(pick(d, tr.Main...))
	default:
		tr.settle()
		tr.deleteUnwatched()
	}
}

func (tr *trial) deleteReplicaSet(set *Pods) {
	tr.say("> delete the ReplicaSet of %s", set.Revision.Label)
	tr.DeleteReplicaSet(set)
}

// deleteUnwatched deletes the ReplicaSet that has all the pods, and lets Kubernetes act before the daemon does.
func (tr *trial) deleteUnwatched() {
	d := tr.deployment
	if !d.held() || !tr.runsOnlyApproved() {
		return
	}
	if i := slices.IndexFunc(tr.Main, func(set *Pods) bool { return set.Revision == d.approved }); i >= 0 {
		tr.deleteReplicaSet(tr.Main[i])
		tr.kubernetes()
		// The controller deletes the held template's own ReplicaSet, which is not modelled.
		older := func(set *Pods) bool { return set.Desired > 0 && set.Revision != d.revision }
		tr.refute(slices.ContainsFunc(tr.Main, older), "an older revision was started")
	}
}

func (tr *trial) runsOnlyApproved() bool {
	return !slices.ContainsFunc(tr.Main, func(set *Pods) bool { return set.Desired > 0 && set.Revision != tr.deployment.approved })
}

// checkHealed is the sixth promise, at rest: main has all its pods, on the approved revision.
func (tr *trial) checkHealed() {
	d, pods := tr.deployment, 0
	for _, set := range tr.Main {
		pods += set.Desired
	}
	// No write can take pods from a ReplicaSet that Kubernetes holds to be the end of its rolling update.
	kept := slices.ContainsFunc(tr.Main, tr.saturated)
	if d.adopted && d.Annotations[hold.PausedBy] == "" && !tr.State().Restoring && (pods != d.Replicas || (!tr.runsOnlyApproved() && !kept)) {
		tr.fail("main has not healed: %s", tr.DescribePods())
	}
}

// healingWithout leaves out some of the mends.
func healingWithout(dropped func(hold.Mend) bool) bug {
	return bug{steps: func(steps *Steps) {
		steps.Heal = func(d hold.Deployment, h hold.Healing) []hold.Mend { return slices.DeleteFunc(d.Heal(h), dropped) }
	}}
}
