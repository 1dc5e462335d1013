package rollout

import (
	"cmp"
	"slices"
	"time"
)

// provisionalAfter is how long a canary may serve unjudged, so that its cold start is not held against it.
const provisionalAfter = 15 * time.Second

// checkScaling says when the groups are ready at the phase's size, and get their shares.
func (f *facts) checkScaling() ruling {
	return first(
		f.checkHotfix,
		f.checkReleaseFault,
		f.checkRoom,
		f.checkCanaryFault,
		f.checkFailedAnalysis,
		f.checkFailedJob,
		f.checkControlFault,
		f.checkUnjudgedCanary,
		f.checkObstacle,
		f.checkJobs(Predeploy),
		f.checkManifests,
		f.checkSize,
		f.checkRoomForCanary,
		f.checkRoomForServices,
		f.checkPin,
		f.checkCanaryStarted,
		f.checkControlStarted,
		f.checkWeights,
		always(serving{}),
	)
}

// checkUnjudgedCanary starts an analysis that can only fail, for a canary that has traffic while its phase cannot begin.
func (f *facts) checkUnjudgedCanary() ruling {
	if !f.reached(f.provisionalAt()) {
		return nil
	}
	return provisionalAnalysis{}
}

// provisionalAt is zero unless the canary has traffic that no analysis covers.
func (f *facts) provisionalAt() time.Time {
	canary, split := &f.seen.Canary, f.state.Traffic.Split
	serves := canary.Attempt == f.state.Number && canary.ReplicaSet != "" && !canary.AvailableSince.IsZero()
	_, judged := f.state.Judged()
	if f.state.Stage != Scaling || judged || !serves || (split.Pinned && !split.Canary) || f.phase().Rules.Analysis == "" {
		return time.Time{}
	}
	return canary.AvailableSince.Add(provisionalAfter)
}

type provisionalAnalysis struct{}

func (provisionalAnalysis) apply(m *machine) {
	m.state.Provisional, m.seen.Analysis = true, Analysis{}
	m.phase().ServingAt, m.phase().EvidenceFrom = m.now, m.now
	m.phase().ReplicaSets = ReplicaSets{Canary: m.seen.Canary.ReplicaSet, Main: m.seen.Main.ReplicaSets}
}

// checkSize keeps the phase's pod counts and share in step with the Deployment's replicas.
func (f *facts) checkSize() ruling {
	phase := f.phase()
	recorded := resize{phase.Pods, phase.Achieved, f.state.StartReplicas}
	wanted := resize{f.target(), phase.Achieved, cmp.Or(f.state.StartReplicas, f.seen.Size.Replicas)}
	// Behind a router, the share is known only once the weights are in.
	if !f.policy.Routed || f.state.Stage == Verifying {
		wanted.achieved = f.achieved(wanted.pods)
	}
	if wanted == recorded {
		return nil
	}
	return wanted
}

type resize struct {
	pods          Counts
	achieved      Percent
	startReplicas int
}

func (r resize) apply(m *machine) {
	m.phase().Pods, m.phase().Achieved, m.state.StartReplicas = r.pods, r.achieved, r.startReplicas
}

func (f *facts) checkRoomForCanary() ruling {
	switch {
	case f.phase().Pods.Canary > 0:
		return nil
	case f.seen.Size.Replicas == 0:
		cause := Because(ReasonScaledToZero, "the Deployment has no replicas, so the new version cannot be tested")
		return f.waitFor(f.policy.Deadlines.Gate, cause).orDemote()
	}
	return reject(Because(ReasonNoRoom,
		"there is no room for a canary with one replica and a maxSurge of 0: raise maxSurge, or set overprovision: true in the Canary"))
}

// checkCanaryStarted also waits for main to give up the pods that the canary replaces.
func (f *facts) checkCanaryStarted() ruling {
	pods := f.phase().Pods
	if f.ready(f.seen.Canary, pods.Canary) && (f.seen.Main.Replicas <= pods.Main || f.seen.mainDown()) {
		return nil
	}
	return f.waitForCanary(f.unready(Canary, f.seen.Canary, pods.Canary))
}

func (f *facts) waitForCanary(cause Cause) ruling {
	warning, since := "", f.now
	if f.hasNoRoom() {
		cause = f.noRoom(f.seen.Canary.Fault)
		warning = cause.Message
	}
	// It is one wait, under either reason.
	if f.state.Substage == StartingCanary {
		since = f.state.Wait.Since
	}
	waiting := f.waitUntil(since.Add(f.policy.Deadlines.Progress), cause)
	waiting.Since = since
	return waiting.in(StartingCanary).warnOf(warning).orDemote()
}

func (f *facts) checkControlStarted() ruling {
	pods, patience := f.phase().Pods.Control, f.policy.Deadlines.Progress
	if pods == 0 || f.ready(f.seen.Control, pods) {
		return nil
	}
	// The canary runs, so a refusal is of the approved version alone, as when its PriorityClass was pruned.
	if fault := f.faultOf(f.seen.Control); f.seen.Main.ApprovedDown || (fault.Kind == CreateFailed && fault.Shortage == NoShortage) {
		patience = min(patience, startGrace)
	}
	cause := f.unready(Control, f.seen.Control, pods)
	return f.waitFor(patience, cause).orElse(dropControl{notAfresh + cause.Message})
}

func (f *facts) groupsReady() bool {
	target := f.target()
	return f.ready(f.seen.Canary, target.Canary) && (target.Control == 0 || f.ready(f.seen.Control, target.Control))
}

func (f *facts) ready(group Group, pods int) bool {
	return f.rendered(group) && group.ReplicaSet != "" && min(group.Desired, group.Available) >= pods
}

// rendered reports whether the group has the template that it should.
func (f *facts) rendered(group Group) bool {
	return group.Attempt == f.state.Number &&
		(group.Render == "" || !f.state.Stage.testing() || group.Render == f.seen.Release.Renders[f.phase().Name])
}

func (f *facts) unready(role Role, group Group, pods int) Cause {
	reason, fault := ReasonCanaryNotReady, f.faultOf(group)
	if role == Control {
		reason = ReasonControlNotReady
	}
	if fault.Kind != "" {
		return Because(reason, "the %s does not start: %s", role, fault.Message)
	}
	if group.Gate != "" {
		return Because(reason, "the %s's containers are ready, but its readiness gate %s is not; if a load balancer sets that gate, check its health check",
			role, Clip(group.Gate))
	}
	return Because(reason, "waiting for the %s to be ready with %s", role, plural(pods, "pod"))
}

// serving starts the analysis.
type serving struct{}

func (serving) apply(m *machine) {
	phase := m.phase()
	interrupted := !phase.ServingAt.IsZero()
	phase.ServingAt, phase.Achieved = m.now, m.achieved(phase.Pods)
	last := len(phase.Unjudged) - 1
	if last >= 0 && phase.Unjudged[last].To.IsZero() {
		phase.Unjudged = slices.Clone(phase.Unjudged)
		phase.Unjudged[last].To = m.now
	}
	phase.ReplicaSets = ReplicaSets{Canary: m.seen.Canary.ReplicaSet, Main: m.seen.Main.ReplicaSets}
	if phase.Pods.Control > 0 {
		phase.ReplicaSets.Control = m.seen.Control.ReplicaSet
	}
	m.startAnalysis(interrupted)
	m.enter(Verifying)
	m.tell(Because(ReasonPhaseStarted, "%s: the canary should get %s of the traffic, with %d main, %d canary and %d control pods",
		phase.Name, phase.Achieved, phase.Pods.Main, phase.Pods.Canary, phase.Pods.Control))
}
