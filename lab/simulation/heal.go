package simulation

import (
	"cmp"
	"slices"
	"time"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/hold"
)

// scalePaused is the Deployment controller while it may only scale.
func (w *World) scalePaused(size rollout.Size) {
	active := slices.DeleteFunc(slices.Clone(w.Main), func(set *Pods) bool { return set.Desired == 0 })
	missing := size.Most()
	for _, set := range active {
		missing -= set.Desired
	}
	switch {
	case len(w.Main) == 0:
	case len(active) == 0:
		// Admission refuses to start one that is retired.
		if newest := w.Main[len(w.Main)-1]; !newest.retired || !w.deployment.adopted || newest.Revision == w.deployment.approved {
			newest.scale(size.Replicas)
		}
	case len(active) == 1 || size.Replicas == 0:
		active[0].scale(size.Replicas)
		if len(active) > 1 {
			w.scalePaused(size)
		}
	case slices.ContainsFunc(active, w.saturated):
		for _, set := range slices.DeleteFunc(active, w.saturated) {
			set.scale(0)
		}
	case missing != 0:
		// Of two as large, the older shrinks and the newer grows.
		if missing > 0 {
			slices.Reverse(active)
		}
		largest := slices.MaxFunc(active, func(x, y *Pods) int { return cmp.Compare(x.Desired, y.Desired) })
		largest.scale(max(0, largest.Desired+missing))
		w.scalePaused(size)
	}
}

// saturated reports whether a ReplicaSet has the Deployment's own template and all its pods. Kubernetes then empties the others.
func (w *World) saturated(set *Pods) bool {
	return set.Revision == w.deployment.revision && set.Desired == w.deployment.Replicas && set.Ready == set.Desired
}

func (p *Pods) scale(replicas int) { p.Desired, p.Ready = replicas, min(p.Ready, replicas) }

// DeleteReplicaSet deletes one of main's, with its pods.
func (w *World) DeleteReplicaSet(set *Pods) { w.Main = replace(w.Main, set, nil) }

// Restore replaces the app with its backup: a Deployment with a new UID, and perhaps its ReplicaSets. Admission has refused
// what was made for a rollout, and the controller has put the route back.
func (w *World) Restore(replicaSets bool) {
	w.DeleteRollouts()
	clear(w.Groups)
	w.releases, w.Given.Command = nil, rollout.Command{}
	w.config = slices.DeleteFunc(slices.Clone(w.config), func(o *object) bool { return o.owner != "" })
	w.route, w.served, w.services = rollout.Split{}, rollout.Split{}, false
	for _, set := range w.Main {
		set.Ready = 0
	}
	if !replicaSets {
		w.Main = nil
	}
	d := w.deployment.Deployment
	d.UID += "+"
	w.store(d)
}

// observeReplicaSet names a ReplicaSet for its revision. Its place in the list stands for its age.
func observeReplicaSet(set *Pods, place int) hold.ReplicaSet {
	r := hold.ReplicaSet{
		Name: set.Revision.Label, PodHash: set.Revision.Label, Hash: set.Revision.hash, Created: time.Unix(int64(place), 0),
		Replicas: set.Desired, Available: set.Ready, Idle: set.Desired == 0, Revision: "1",
	}
	if set.retired {
		r.Retired = r.Revision
	}
	return r
}

// heal mends main's ReplicaSets. Each write has the ReplicaSet's version as its precondition.
func (p *pass) heal() {
	w, d, size := p.world, p.deployment.Deployment, p.seen.Size
	// Reading the approval is slow, and most steps have nothing to mend.
	whole := p.deployment.adopted && p.canary && p.main.Settled && slices.Contains(p.main.Retained, p.deployment.approved.Name)
	if whole && !slices.ContainsFunc(p.replicaSets, func(r hold.ReplicaSet) bool { return (r.Retired != "") == (r.Hash == p.deployment.approved.hash) }) {
		return
	}
	d.ReplicaSets, size.Replicas = p.replicaSets, d.Replicas
	state := latest(p.rollouts)
	for _, mend := range p.steps.Heal(d, hold.Healing{
		Size: size, Pinned: state.Traffic.MayBePinned(w.Now), Crowded: p.main.Fault.Shortage != rollout.NoShortage, Restoring: state.Restoring, Unnamed: !p.canary,
	}) {
		switch mend := mend.(type) {
		case hold.Recreate:
			approved := p.deployment.approved
			exists := slices.ContainsFunc(w.Main, func(set *Pods) bool { return set.Revision == approved })
			p.write(watchWorkloads, mend, exists, func() { w.Main = append(w.Main, &Pods{Revision: approved, Desired: mend.Replicas}) })
		case hold.Resize:
			seen := p.replicaSets[slices.IndexFunc(p.replicaSets, func(r hold.ReplicaSet) bool { return r.Name == mend.Name })]
			i := slices.IndexFunc(w.Main, func(set *Pods) bool { return set.Revision.Label == mend.Name })
			p.write(watchWorkloads, mend, i < 0 || observeReplicaSet(w.Main[i], i) != seen, func() {
				w.Main[i].scale(mend.Replicas)
				w.Main[i].retired = mend.Retired != ""
			})
		}
	}
}
