package rollout

import (
	"slices"
	"time"

	"github.com/haldane-dev/haldane/judge"
)

func (f *facts) steering() Steering {
	traffic := &f.state.Traffic
	return Steering{
		Split: traffic.Split, Unconfirmed: traffic.Router != "" && traffic.Since.IsZero(), Since: traffic.Since, Resets: traffic.Resets,
		DrainDelay: traffic.DrainDelay, Progress: f.policy.Deadlines.Progress, Routes: f.seen.Routes, Now: f.now,
	}
}

func (f *facts) drained() bool { return f.steering().Drained() }

func (f *facts) routesRestored() bool {
	traffic := &f.state.Traffic
	return traffic.Router == "" || (traffic.Split == Split{} && f.seen.Routes.InSync && !f.seen.Service.StillPinned)
}

// keepsMainRouted reports whether the routes must lead to main's own Service even with no canary, since they would miss its pods otherwise.
func (f *facts) keepsMainRouted() bool {
	stage, router := f.state.Stage, f.state.Traffic.Router
	mainStays := stage.testing() || f.preparing() || stage.rejected() || stage == Superseded
	return f.seen.Routes.MissesMain != "" && f.seen.Management == Managed && f.seen.held() && mainStays && (router == "" || router == f.policy.Router)
}

// routesOffGroups reports whether the routes are as they should be with no canary.
func (f *facts) routesOffGroups() bool {
	return f.routesRestored() || (f.keepsMainRouted() && f.state.Traffic.Split == Split{Pinned: true} && f.seen.Routes.InSync)
}

// watchRoutes records when the routes have come to carry the split, and what has happened to them since.
func (m *machine) watchRoutes() {
	traffic, routes := &m.state.Traffic, &m.seen.Routes
	if traffic.Router == "" {
		return
	}
	steering, event := m.steering().Watch()
	traffic.Since = steering.Since
	if m.seen.Service.StillPinned {
		traffic.Since = time.Time{}
	}
	if traffic.Split == (Split{}) {
		// Haldane never gives up on restoring a route, since that may be taking traffic off a rejected canary.
		return
	}
	traffic.Resets = steering.Resets
	switch event {
	case RouteUndisturbed:
	case RouteReset:
		m.noteReset(Because(ReasonRouteReset, "%s changed the route's backends, so Haldane is setting the weights again", routes.Writer))
	case RouteContested:
		m.abandonRoutes(Because(ReasonRouteContested,
			"%s keeps resetting the weights; configure it to ignore the route's backends, then run `haldane retry`", routes.Writer))
	case RouteRefused:
		m.abandonRoutes(Because(ReasonRouteRefused, "the router rejected the weights: %s", routes.Status.Message))
	}
}

// noteReset has the analysis start afresh, since the groups did not get their shares meanwhile.
func (m *machine) noteReset(cause Cause) {
	m.warn(cause)
	if m.state.Stage == Verifying && m.seen.Analysis.Verdict != judge.Fail {
		m.phase().Unjudged = append(slices.Clip(m.phase().Unjudged), Stretch{From: m.now, Why: cause.Message})
		m.enter(Scaling)
	}
}

func (m *machine) abandonRoutes(cause Cause) {
	m.state.Traffic.Abandoned = true
	if m.state.Stage.testing() {
		reject(cause).apply(m)
	} else {
		m.warn(cause)
	}
}

// wantedSplit is what the routes should carry now.
func (f *facts) wantedSplit() Split {
	traffic, stage := &f.state.Traffic, f.state.Stage
	split := traffic.Split
	switch {
	case traffic.Router == "" || traffic.Abandoned || f.seen.Management == Unmanaged:
		return Split{}
	case f.growing() && traffic.Router != f.policy.Router:
		return Split{}
	case f.growing():
		split.Pinned = true
		if stage == Verifying || f.groupsReady() {
			split.Canary, split.Control, split.Percent = true, f.target().Control > 0, f.weight()
		}
		// A control that is no longer needed gives its room up first, where the canary cannot grow without it.
		split.Control = split.Control && (f.target().Control > 0 || f.shortage().Kind == "")
	case f.holdingStill():
	case f.switching():
		if f.ready(f.seen.Canary, f.switchSize()) {
			split = Split{Pinned: true, Canary: true, Percent: Whole}
		}
		split.Control = split.Control && f.shortage().Kind == ""
	default:
		// The user's Service covers the canary too, so a rejected one must be gone before the route returns to it.
		accepted := (stage.promoting() || stage == Promoted) && f.seen.Canary.Attempt == f.state.Number
		lingers := !f.seen.Canary.gone() || f.now.Before(f.canaryForgottenAt())
		split = Split{Pinned: split.Pinned && !accepted && lingers}
	}
	split.Pinned = split.Pinned || f.keepsMainRouted()
	return f.steering().Primed(split.Servable(f.endpoints()))
}

// canaryForgottenAt allows for a router that learns of a restored route sooner than of the end of the canary's pods.
func (f *facts) canaryForgottenAt() time.Time {
	return f.seen.Canary.StoppingSince.Add(f.state.Traffic.DrainDelay)
}

// endpoints counts the ready pods behind each Service that this attempt may route to.
func (f *facts) endpoints() Counts {
	seen, counts := &f.seen, f.seen.Routes.Endpoints
	if !f.pinnable() {
		counts.Main = 0
	}
	if seen.Canary.Attempt != f.state.Number || seen.Size.Replicas == 0 {
		counts.Canary = 0
	}
	if seen.Control.Attempt != f.state.Number {
		counts.Control = 0
	}
	return counts
}

// pinnable reports whether a Service can select main's pods alone. While main's only pod is restarted, a control serves for it.
func (f *facts) pinnable() bool {
	replicas := f.seen.Size.Replicas
	return f.seen.Main.OneVersion && (replicas > 1 || (replicas == 1 && !f.restarting()))
}

// switching reports whether the canary is to take all the traffic while main is updated.
func (f *facts) switching() bool {
	traffic := &f.state.Traffic
	return f.policy.Switch && f.state.Stage.promoting() && traffic.Router == f.policy.Router && !traffic.Abandoned &&
		f.seen.Canary.Attempt == f.state.Number && f.seen.Size.Replicas > 0
}

// steerRoutes asks for the wanted split.
func (m *machine) steerRoutes() {
	traffic := &m.state.Traffic
	if (m.growing() || m.keepsMainRouted()) && m.policy.Router != "" && traffic.Router != m.policy.Router && m.routesRestored() {
		*traffic = Traffic{Router: m.policy.Router}
	}
	if traffic.Router == "" {
		return
	}
	if traffic.Router == m.policy.Router {
		traffic.DrainDelay = m.policy.DrainDelay
	}
	steering, write := m.steering().Ask(m.wantedSplit())
	traffic.Split, traffic.Since = steering.Split, steering.Since
	if write {
		m.act(WriteRoutes{traffic.Split})
	}
}

// steerServices gives each group a Service for as long as a route, or else a job, may lead to it.
func (m *machine) steerServices() {
	traffic, routes, testing := &m.state.Traffic, &m.seen.Routes, m.state.Stage.testing()
	needed := traffic.Split != Split{} || m.switching() || m.keepsMainRouted() || (testing && traffic.Router == m.policy.Router)
	if traffic.Router == "" {
		needed = testing && len(m.policy.Jobs) > 0 && m.seen.Service.Name != "" && !m.policy.ManifestsOnly
	}
	switch {
	case needed:
		// Those that have traffic follow the user's Service and its policies, whatever holds the rollout up.
		if !routes.ServicesFit && (m.obstacle().IsZero() || traffic.Split != Split{}) {
			m.act(FitServices{})
		}
	case !m.drained():
	case routes.ServicesExist:
		m.act(DeleteServices{})
	default:
		*traffic = Traffic{}
	}
}

// waitForRouter lets a drain run to its end, since a daemon that was down past the deadline may see the routes only now.
func (f *facts) waitForRouter(cause Cause) wait {
	traffic, deadline := &f.state.Traffic, f.since(cause.Reason).Add(f.steering().Patience())
	if f.seen.Routes.None {
		cause.Message = "waiting for drainDelay to pass, so that every client sees which pods the Services now select"
	}
	if traffic.Split.warming() != 0 {
		cause.Message += "; its load balancer first checks the health of each new Service"
	}
	if traffic.Since.Add(traffic.DrainDelay).After(deadline) {
		deadline = traffic.Since.Add(traffic.DrainDelay)
	}
	return f.waitUntil(deadline, cause)
}

// checkPin keeps the groups from being created while the route leads to the user's Service, which would cover them.
func (f *facts) checkPin() ruling {
	seen, traffic, patience := &f.seen, &f.state.Traffic, f.policy.Deadlines.Progress
	switch {
	case traffic.Router != f.policy.Router && (f.policy.Router != "" || !f.routesRestored()):
	case f.policy.Router == "" || seen.Canary.Attempt == f.state.Number || (seen.mainDown() && seen.Canary.Exists):
		return nil
	case seen.mainDown():
		// Main may only be starting. If it stays down, the canary may well be its fix.
		cause := Because(ReasonMainNotReady, "main has no ready pod to send traffic to; to skip the canary, run `haldane promote`")
		return f.waitFor(patience, cause).holdingGroups().orElse(nil)
	case f.phase().Percent == 0 && !f.pinnable():
		cause := Because(ReasonMainIsMixed,
			"no Service can be limited to main's pods, so users would reach the canary even at 0%%; to skip the canary, run `haldane promote`")
		return f.waitFor(patience, cause).holdingGroups().orDemote()
	case traffic.Split.Serving() == Split{Pinned: f.pinnable()} && (f.drained() || (f.phase().Percent > 0 && f.steering().Taken())):
		return nil
	}
	cause := Because(ReasonWaitingForRouter, "waiting for the router to send all traffic to main")
	return f.waitForRouter(cause).holdingGroups().orDemote()
}

// checkWeights keeps the analysis from starting before the groups get their shares.
func (f *facts) checkWeights() ruling {
	split := f.state.Traffic.Split
	listed := split.Canary && split.Control == (f.phase().Pods.Control > 0)
	if f.policy.Router == "" || (listed && split == f.wantedSplit() && f.steering().Taken()) {
		return nil
	}
	return f.waitForRouter(Because(ReasonWaitingForRouter, "waiting for the router to apply the weights")).orDemote()
}

// checkRouteFreed keeps main from being updated while a route depends on its old pods.
func (f *facts) checkRouteFreed() ruling {
	wanted := f.wantedSplit()
	switch {
	case f.state.Traffic.Router == "":
		return nil
	case f.state.Substage == UpdatingMain && (f.drained() || (f.switching() && !wanted.Pinned)):
		// The approval may already be written, and only not yet seen. If main is pinned again, it was down, and the drain was skipped.
		return nil
	case f.switching() && f.broken(f.seen.Canary):
		return f.checkCanaryFault()
	case f.switching() && wanted.Percent != Whole:
		return f.waitForCanary(f.unready(Canary, f.seen.Canary, f.switchSize()))
	case !wanted.Pinned && f.seen.mainDown():
		return nil
	case (wanted == Split{} || wanted.Percent == Whole) && wanted == f.state.Traffic.Split && f.drained():
		return nil
	}
	return f.waitForRouter(Because(ReasonDraining, "draining the route before main's rolling update")).orDemote()
}

// mayShrink reports whether traffic has left whatever pods the goal takes away.
func (f *facts) mayShrink(goal Counts) bool {
	split := f.state.Traffic.Split
	return f.drained() && (goal.Canary > 0 || !split.Canary) && (goal.Control > 0 || !split.Control)
}

// achieved is the canary's real share of the routed traffic.
func (f *facts) achieved(pods Counts) Percent {
	byPodCount := pods.Share(pods.Canary)
	main, canary, _ := f.state.Traffic.Split.Weights()
	switch {
	case f.policy.ManifestsOnly:
		return f.phase().Percent
	case f.policy.Router == "":
		return byPodCount
	case f.state.Traffic.Split.Pinned || f.state.hidesCanary():
		return canary
	}
	return canary + main*byPodCount/Whole
}
