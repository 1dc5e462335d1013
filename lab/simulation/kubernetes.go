package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/haldane-dev/haldane/rollout"
)

// Pods is a ReplicaSet of main, or a group.
type Pods struct {
	Revision       *Revision
	Desired, Ready int
	Fault          rollout.Fault
	attempt        int
	retired        bool
	readySince     time.Time
	// placed counts the pods that have room, and lacks says why the rest have none.
	placed int
	lacks  rollout.Shortage
}

func (p *Pods) observe() rollout.Group {
	if p == nil {
		return rollout.Group{}
	}
	running, unplaced, fault := p.shortage()
	return rollout.Group{
		Exists: true, Attempt: p.attempt, Desired: p.Desired, Available: p.Ready, Running: running, Unplaced: unplaced,
		ReplicaSet: p.Revision.Name, Fault: cmp.Or(p.Fault, fault), AvailableSince: p.readySince,
	}
}

// SetRoute writes the route, which the router takes up after its lag.
func (w *World) SetRoute(split rollout.Split) {
	if split != w.route {
		w.route, w.routerAt = split, w.Now.Add(w.RouterLag)
	}
}

// kubernetes lets the cluster take one step, and reports whether anything moved.
func (w *World) kubernetes() (moved bool) {
	if w.served != w.route && !w.Now.Before(w.routerAt) {
		w.served = w.route
		return true
	}
	var before, after [8]size
	census := w.census(before[:0])
	w.place()
	for _, set := range w.Main {
		w.start(set, "main")
	}
	w.start(w.Groups[rollout.Canary], string(rollout.Canary))
	w.start(w.Groups[rollout.Control], string(rollout.Control))
	w.resizeMain()
	moved = !slices.Equal(census, w.census(after[:0]))
	if moved {
		w.Given.Main.LastProgress = w.Now
	}
	return moved
}

type size struct {
	of             *Pods
	desired, ready int
	lacks          rollout.Shortage
}

func (w *World) census(all []size) []size {
	count := func(set *Pods) {
		if set != nil && set.Desired > 0 {
			all = append(all, size{set, set.Desired, set.Ready, set.lacks})
		}
	}
	for _, set := range w.Main {
		count(set)
	}
	count(w.Groups[rollout.Canary])
	count(w.Groups[rollout.Control])
	return all
}

func (w *World) start(set *Pods, group string) {
	if set == nil || set.Fault.Kind != "" || (len(w.Sick) > 0 && (w.Sick[group] || w.Sick[group+" "+set.Revision.Label])) {
		return
	}
	if set.Ready = set.placed; set.Ready > 0 {
		set.readySince = cmp.Or(set.readySince, w.Now)
	}
}

// resizeMain is the Deployment controller: it rolls toward the template, or only scales while paused.
func (w *World) resizeMain() {
	size := w.Given.Size
	size.Replicas = w.deployment.Replicas
	if w.deployment.Paused {
		w.scalePaused(size)
		return
	}
	newest, total, ready := w.newest(), 0, 0
	for _, set := range w.Main {
		total, ready = total+set.Desired, ready+set.Ready
	}
	if total == newest.Desired {
		newest.Desired, newest.Ready = size.Replicas, min(newest.Ready, size.Replicas)
		return
	}
	excess := total
	if size.Replicas > 0 {
		newest.Desired = min(size.Replicas, newest.Desired+max(0, size.Most()-total))
		newest.Ready, excess = min(newest.Ready, newest.Desired), ready-size.Fewest()
	}
	for _, set := range w.Main {
		if set == newest && size.Replicas > 0 {
			continue
		}
		set.Desired = set.Ready
		removed := min(set.Desired, max(0, excess))
		set.Desired, excess = set.Desired-removed, excess-removed
		set.Ready = min(set.Ready, set.Desired)
	}
}

// newest makes the template's ReplicaSet the newest.
func (w *World) newest() *Pods {
	if len(w.Main) == 0 || w.Main[len(w.Main)-1].Revision != w.deployment.revision {
		set := &Pods{Revision: w.deployment.revision}
		i := slices.IndexFunc(w.Main, func(p *Pods) bool { return p.Revision == set.Revision })
		if i >= 0 {
			set = w.Main[i]
			set.retired = false
			w.Main = slices.Delete(w.Main, i, i+1)
		}
		w.Main = append(w.Main, set)
	}
	return w.Main[len(w.Main)-1]
}

// DescribePods writes "main 4×v1, canary 0/1×v2" where the canary is not yet ready.
func (w *World) DescribePods() string {
	var parts []string
	add := func(group string, set *Pods) {
		switch {
		case set == nil || set.Desired == 0:
		case set.Ready < set.Desired:
			parts = append(parts, fmt.Sprintf("%s %d/%d×%s", group, set.Ready, set.Desired, set.Revision.Label))
		default:
			parts = append(parts, fmt.Sprintf("%s %d×%s", group, set.Desired, set.Revision.Label))
		}
	}
	for _, set := range w.Main {
		add("main", set)
	}
	add("canary", w.Groups[rollout.Canary])
	add("control", w.Groups[rollout.Control])
	return strings.Join(parts, ", ")
}

// Served is what the router does with requests.
func (w *World) Served() rollout.Split { return w.served }
