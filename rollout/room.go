package rollout

import (
	"fmt"
	"time"
)

// Shortage is what a pod lacks in order to be created or placed.
type Shortage int

// The shortages.
const (
	NoShortage       Shortage = iota
	PodQuota                  // a ResourceQuota on pods, or on what they ask for
	ObjectQuota               // one on the number of Deployments, ReplicaSets or Services
	FullNodes                 // no node that would do has room
	OnePodANode               // a host port or anti-affinity, and each node has such a pod
	VolumeForOneNode          // another node has the volume
	VolumeForOnePod           // another pod has it
)

// OfPods reports whether one pod fewer makes room for another.
func (s Shortage) OfPods() bool { return s == PodQuota || s == FullNodes || s == OnePodANode }

// CanBorrow reports whether a canary can run in the place of main's pods, within the Deployment's maxUnavailable.
func (s Size) CanBorrow() bool { return s.Replicas > 1 && s.MaxUnavailable > 0 }

// NoCanary is the setting under which each version goes straight to Kubernetes' own update.
const NoCanary = "phases: [{name: stable, percent: 100}]"

// NoSurge is the setting under which a Deployment stops a pod before it starts the next.
const NoSurge = "strategy.rollingUpdate.maxUnavailable: 1"

// Cure says what lets an app release although its canary has no room.
func (s Shortage) Cure(size Size, routed, autoscaled bool) string {
	cure := map[Shortage]string{PodQuota: "raise the quota, or ", ObjectQuota: "raise the quota, or ", FullNodes: "add a node, or ", OnePodANode: "add a node, or "}[s]
	if s.OfPods() && size.Replicas > 1 && !autoscaled {
		cure += "run the canary instead of some of main's pods: in the Canary, set overprovision: false and controlUpTo: 0"
	} else {
		cure += "release without a canary: in the Canary, replace percentages with " + NoCanary
	}
	if routed {
		cure += ", and remove traffic"
	}
	if s != ObjectQuota && size.MaxUnavailable == 0 {
		cure += ", and in the Deployment, set " + NoSurge
	}
	return cure
}

// placed counts the pods that exist and have a node.
func (g Group) placed() int { return g.Running - g.Unplaced }

func (m Main) placed() int { return m.Running - m.Unplaced }

// groupShortage is the group's fault, if that keeps it below so many pods for lack of room.
func (f *facts) groupShortage(group Group, pods int) Fault {
	if fault := f.faultOf(group); fault.Shortage != NoShortage && group.placed() < pods {
		return fault
	}
	return Fault{}
}

// mainIsShort reports whether main lacks room for a pod while a group holds some.
func (f *facts) mainIsShort() bool {
	return f.seen.Main.Fault.Shortage != NoShortage && (f.seen.Canary.Exists || f.seen.Control.Exists)
}

// shortage is the lack of room that holds the attempt up, or zero.
func (f *facts) shortage() Fault {
	seen, target := &f.seen, Counts{}
	switch stage := f.state.Stage; {
	case stage == Scaling || stage == Verifying:
		target = f.target()
	case f.switching() && seen.held():
		target.Canary = f.switchSize()
	}
	canary, control := f.groupShortage(seen.Canary, target.Canary), f.groupShortage(seen.Control, target.Control)
	switch {
	case canary.Kind != "":
		return canary
	case control.Kind != "":
		return control
	case f.mainIsShort() && seen.Main.placed() >= target.Main && target.Canary > 0:
	case f.mainIsShort():
		return seen.Main.Fault
	}
	return Fault{}
}

// freeingRoom reports whether some of the groups' pods are on their way out. A pod keeps its room until it has ended.
func (f *facts) freeingRoom() bool {
	canary, control := &f.seen.Canary, &f.seen.Control
	if !canary.StoppingSince.IsZero() || !control.StoppingSince.IsZero() {
		return true
	}
	if stage := f.state.Stage; stage != Scaling && stage != Verifying {
		return false
	}
	target := f.target()
	return canary.placed() > target.Canary || control.placed() > target.Control
}

// shortageSubject is empty unless a shortage is there to stay. It changes with each pod that finds room.
func (f *facts) shortageSubject() string {
	if f.shortage().Kind == "" || f.freeingRoom() {
		return ""
	}
	return fmt.Sprintf("%s beyond %s", ReasonNoRoom, plural(f.seen.Main.placed()+f.seen.Canary.placed()+f.seen.Control.placed(), "pod"))
}

// giveWayAt is when to stop waiting for room and make do with what there is, or zero.
func (f *facts) giveWayAt() time.Time {
	subject := f.shortageSubject()
	if subject == "" {
		return time.Time{}
	}
	// A cluster autoscaler gets half of the deadline, which leaves the other half for the pods to start in.
	patience := f.policy.Deadlines.Progress / 2
	if kind := f.shortage().Shortage; kind == ObjectQuota || (kind == PodQuota && !f.mainMakesRoom()) {
		patience = min(patience, startGrace)
	}
	return f.firstSeen(subject).Add(patience)
}

// mainMakesRoom reports whether pods of main may be stopping, which Haldane does not see, to make the room that is needed.
func (f *facts) mainMakesRoom() bool {
	seen := &f.seen
	if f.state.Stage.testing() {
		return seen.shrunk() && f.target().total() <= seen.Size.Replicas
	}
	return !seen.held() && seen.Size.MaxUnavailable > 0 && seen.Main.placed() > 0
}

func (f *facts) mustGiveWay() bool {
	return f.reached(f.giveWayAt()) || (f.waitedOut() && f.shortage().Kind != "")
}

// checkRoom fits a phase into the room that there is. The control goes first, and then the canary's pods but one.
// Where not even that one fits, main lends its own.
func (f *facts) checkRoom() ruling {
	short := f.shortage()
	if short.Kind == "" || !f.growing() {
		return nil
	}
	seen, target := &f.seen, f.target()
	placed := seen.Canary.placed()
	switch {
	case f.faultOf(seen.Canary).Shortage == VolumeForOnePod && placed == 0 && !f.freeingRoom():
		// Main holds the volume, so nothing can come of waiting.
		return reject(Because(ReasonNoRoom, "%s; then run `haldane retry`", f.noRoom(short).Message))
	case !f.mustGiveWay():
		return nil
	case target.Control > 0:
		return dropControl{"there is no room for a control: " + short.Message}
	case placed == 0 && short.Shortage.OfPods() && f.mayBorrow():
		return borrow{short.Message}
	}
	fits := max(1, placed-max(0, min(target.Main, seen.Main.Replicas)-seen.Main.placed()))
	if placed == 0 || fits >= target.Canary {
		return nil
	}
	return limitCanary{fits, short.Message}
}

// mayBorrow has the conditions of overprovision: false.
func (f *facts) mayBorrow() bool {
	return f.policy.Overprovision && !f.policy.Routed && f.seen.Autoscaler == NoAutoscaler && f.seen.Size.CanBorrow()
}

// borrow runs the rest of the attempt as overprovision: false would.
type borrow struct{ why string }

func (b borrow) apply(m *machine) {
	m.state.Borrowing, m.state.ControlDropped, m.policy.Overprovision = true, true, false
	m.warn(Because(ReasonPodsBorrowed, "the canary runs instead of some of main's pods, within maxUnavailable, because there is no room for extra pods: %s", b.why))
	m.enter(Scaling)
}

type limitCanary struct {
	pods int
	why  string
}

func (l limitCanary) apply(m *machine) {
	m.state.CanaryLimit = l.pods
	m.warn(Because(ReasonCanaryLimited, "the canary is limited to %s and gets less traffic, because there is no room for more pods: %s", plural(l.pods, "pod"), l.why))
	m.enter(Scaling)
}

// limited keeps the canary within its limit, and leaves main the pods that it would have given up.
func (f *facts) limited(counts Counts) Counts {
	if limit := f.state.CanaryLimit; limit > 0 && counts.Canary > limit {
		return Counts{Main: max(counts.Main, f.seen.Size.Replicas-limit), Canary: limit}
	}
	return counts
}

// weight is the phase's percentage, or what a limited canary's pods can bear. That is in whole percents, which every router takes.
func (f *facts) weight() Percent {
	const one = Whole / 100
	percent, limit, replicas := f.phase().Percent, f.state.CanaryLimit, f.seen.Size.Replicas
	if limit == 0 || replicas == 0 {
		return percent
	}
	return min(percent, one*Percent(max(1, 100*limit/replicas)))
}

// hasNoRoom reports whether not one pod of the canary fits, for a cause that its owner must know of at once.
// Nodes that are only full are the everyday work of a cluster autoscaler.
func (f *facts) hasNoRoom() bool {
	kind := f.groupShortage(f.seen.Canary, 1).Shortage
	lent := kind.OfPods() && !f.policy.Overprovision && f.seen.Size.CanBorrow()
	// Kubernetes takes a while to try again with the room that a control has left.
	awaited := f.seen.Control.placed() > 0 || f.freeingRoom() || (f.state.ControlDropped && !f.mustGiveWay())
	return kind != NoShortage && kind != FullNodes && !lent && !awaited
}

func (f *facts) noRoom(fault Fault) Cause {
	cure := fault.Shortage.Cure(f.seen.Size, f.policy.Routed, f.seen.Autoscaler != NoAutoscaler)
	if fault.Shortage.OfPods() && f.mayBorrow() {
		cure = "if no room becomes free, the canary will run instead of some of main's pods; to do that now, set overprovision: false and controlUpTo: 0 in the Canary"
	}
	return Because(ReasonNoRoom, "there is no room for a canary: %s; %s", fault.Message, cure)
}

// checkRoomForServices waits for a quota that has none for the groups' Services, without which nothing can be routed.
func (f *facts) checkRoomForServices() ruling {
	fault := f.seen.ServicesFault
	if fault.Shortage == NoShortage || f.seen.Routes.ServicesFit || f.policy.Router == "" || f.seen.Canary.Attempt == f.state.Number {
		return nil
	}
	cause := Because(ReasonNoRoom, "there is no room for the Services that Haldane needs: %s; raise the quota, "+
		"or remove spec.traffic from the Canary to split requests by pod count", fault.Message)
	return f.waitFor(f.policy.Deadlines.Progress, cause).in(StartingCanary).warnOf(cause.Message).holdingGroups().orDemote()
}

// checkRoomForSwitch falls back on Kubernetes' own rolling update where two full sets of pods do not fit.
func (f *facts) checkRoomForSwitch() ruling {
	if !f.switching() || !f.mustGiveWay() {
		return nil
	}
	return dropSwitch{f.shortage().Message}
}

type dropSwitch struct{ why string }

func (d dropSwitch) apply(m *machine) {
	m.state.Traffic.Abandoned = true
	m.warn(Because(ReasonSwitchDropped, "both versions serve traffic while main is updated, because there is no room to run all the pods of both: %s", d.why))
}

// canaryIsInMainsWay reports whether the canary must give its room to main's update. While main is down the canary
// is all that serves, and so it stays for as long as a pod of main may yet start.
func (f *facts) canaryIsInMainsWay() bool {
	main := &f.seen.Main
	return f.mainIsShort() && !f.seen.held() && (main.Available > 0 || (main.placed() == 0 && f.mustGiveWay()))
}

// deadlocked reports whether main waits for the room of the groups, which wait for main's pods.
func (f *facts) deadlocked(goal Counts) bool {
	main := &f.seen.Main
	return goal.Canary+goal.Control == 0 && f.mainIsShort() && main.placed() <= main.Available && f.reached(f.giveWayAt())
}
