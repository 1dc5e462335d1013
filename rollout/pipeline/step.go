package pipeline

import (
	"time"

	"github.com/haldane-dev/haldane/rollout"
)

const (
	// routerProgress is how long a router's status may stay behind. It is the default progressDeadline,
	// which a Canary with a pipeline cannot set.
	routerProgress = 10 * time.Minute
	// doubtGrace is how long a pipeline may take between its writes to the two groups.
	doubtGrace = 5 * time.Second
)

// Step decides what happens next.
func Step(state State, seen Observed, now time.Time) Decision {
	s := &step{seen: seen, now: now, request: requestOf(seen, state.Split), Decision: Decision{State: state}}
	s.noteRequest()
	s.watchRoutes()
	s.steerRoutes()
	s.Canary, s.Control = s.goal(seen.Canary, s.percent > 0), s.goal(seen.Control, s.percent > 0 && s.control)
	s.tidyUp()
	s.Achieved = s.achieved()
	s.Status, s.Cause = s.status()
	s.Wake = rollout.Earliest(now, s.steering().Wake(), s.State.Doubted.Add(doubtGrace))
	return s.Decision
}

// step is one decision in the making.
type step struct {
	seen Observed
	now  time.Time
	request
	Decision
}

func (s *step) noteRequest() {
	state := &s.State
	if state.Request != s.seen.Request {
		state.Request, state.Resets, state.GivenUp = s.seen.Request, 0, rollout.Cause{}
	}
	if !s.passing {
		state.Doubted = time.Time{}
	} else if state.Doubted.IsZero() {
		state.Doubted = s.now
	}
	if s.percent > 0 && state.FirstReplicas == 0 {
		state.FirstReplicas = s.seen.Replicas
	}
}

// pods is the size that the request gives each group.
func (s *step) pods() int {
	if s.seen.Feedback {
		return Pods(min(s.seen.Replicas, s.State.FirstReplicas), s.percent)
	}
	return Pods(s.seen.Replicas, s.percent)
}

func (s *step) ready(group Group) bool {
	return min(group.Replicas, group.Ready, group.Serving) >= s.pods()
}

// asked is the split that fulfils the request.
func (s *step) asked() rollout.Split {
	if s.pods() == 0 || !s.State.GivenUp.IsZero() {
		return rollout.Split{}
	}
	return rollout.Split{Canary: true, Control: s.control, Percent: s.percent}
}

// wanted takes traffic away at once, and gives it only to groups that have all their pods.
func (s *step) wanted() rollout.Split {
	split, present := s.asked(), s.State.Split
	if !s.ready(s.seen.Canary) || (s.control && !s.ready(s.seen.Control)) {
		split.Canary, split.Control = split.Canary && present.Canary, split.Control && present.Control
		split.Percent = min(split.Percent, present.Percent)
	}
	return s.steering().Primed(split.Servable(rollout.Counts{Canary: s.seen.Canary.Serving, Control: s.seen.Control.Serving}))
}

func (s *step) steering() rollout.Steering {
	return rollout.Steering{
		Split: s.State.Split, Unconfirmed: s.State.Unconfirmed, Since: s.State.Since, Resets: s.State.Resets,
		DrainDelay: s.seen.DrainDelay, Progress: routerProgress, Routes: s.seen.Routes, Now: s.now,
	}
}

func (s *step) keep(steering rollout.Steering) {
	state := &s.State
	state.Split, state.Unconfirmed, state.Since, state.Resets = steering.Split, steering.Unconfirmed, steering.Since, steering.Resets
}

func (s *step) drained() bool { return s.steering().Drained() }

// outfought reports whether the routes were overwritten even after Haldane had given up its weights. It then writes no more.
func (s *step) outfought() bool { return s.State.Resets > rollout.MaxResets }

// watchRoutes records when the routes have come to carry the split, and what has happened to them since.
func (s *step) watchRoutes() {
	routes := s.seen.Routes
	// A pipeline may apply its route again along with a new percentage, which is no fight.
	if s.wanted() != s.State.Split || (s.outfought() && !routes.InSync) {
		return
	}
	steering, event := s.steering().Watch()
	s.keep(steering)
	switch event {
	case rollout.RouteUndisturbed:
	case rollout.RouteReset:
		s.warn(rollout.Because(rollout.ReasonRouteReset, "%s changed the route's backends, so Haldane is setting them again", routes.Writer))
	case rollout.RouteContested:
		s.giveUp(rollout.Because(rollout.ReasonRouteContested,
			"%s keeps resetting the route; configure it to ignore the route's backends, then set the percentage again", routes.Writer))
	case rollout.RouteRefused:
		s.giveUp(rollout.Because(rollout.ReasonRouteRefused,
			"the router rejected the weights: %s; fix that, then set the percentage again", routes.Status.Message))
	}
}

func (s *step) warn(cause rollout.Cause) {
	s.Notices = append(s.Notices, rollout.Notice{Cause: cause, Warning: true})
}

func (s *step) giveUp(cause rollout.Cause) {
	s.State.GivenUp = cause
	s.warn(cause)
}

func (s *step) steerRoutes() {
	wanted := s.wanted()
	if wanted.Serving() != s.State.Split.Serving() {
		s.Notices = append(s.Notices, rollout.Notice{Cause: rollout.Because(rollout.ReasonWeightsChanged, "%s", shares(wanted))})
	}
	steering, write := s.steering().Ask(wanted)
	s.keep(steering)
	s.WriteRoutes = write && !s.outfought()
}

// inForce reports whether the present pods get what was asked for.
func (s *step) inForce() bool {
	current := func(group Group) bool { return !group.Outdated && group.Ready > 0 }
	return s.State.Split.Canary && s.State.Split.Serving() == s.asked() && s.trouble.IsZero() &&
		current(s.seen.Canary) && (!s.control || current(s.seen.Control)) && s.steering().Taken()
}

func (s *step) goal(group Group, used bool) Goal {
	if !group.Exists {
		return Goal{}
	}
	goal := Goal{Replicas: group.Replicas}
	switch {
	case used:
		goal.Replicas, goal.Active = s.pods(), s.inForce()
		// A pipeline that brings its own Service has had time to by now.
		goal.FitService = group.NeedsService && group.Ready > 0
	case !s.seen.Retired && !group.asks() && group.Unfit.IsZero():
		goal.Replicas = 0
		fallthrough
	default:
		goal.Active = group.Active && !s.drained()
	}
	if goal.Replicas < group.Replicas && !s.drained() {
		goal.Replicas = group.Replicas
	}
	return goal
}

// tidyUp forgets the state only once nothing is left that it would be needed to undo.
func (s *step) tidyUp() {
	if s.percent > 0 || !s.drained() {
		return
	}
	s.DeleteServices = s.seen.Routes.ServicesExist
	if !s.DeleteServices && !s.seen.Canary.Active && !s.seen.Control.Active {
		s.State = State{Doubted: s.State.Doubted}
	}
}
