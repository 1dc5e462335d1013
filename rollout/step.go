package rollout

import (
	"slices"
	"time"
)

// Step decides what happens next. It does not change its arguments.
func Step(policy Policy, state State, seen Observed, now time.Time) Decision {
	state.Phases, state.Commands = slices.Clone(state.Phases), slices.Clone(state.Commands)
	for i := range state.Phases {
		state.Phases[i].Runs = slices.Clone(state.Phases[i].Runs)
	}
	policy.Overprovision = policy.Overprovision && (!state.Borrowing || policy.Routed || seen.Autoscaler != NoAutoscaler)
	m := &machine{facts: facts{policy: policy, state: state, seen: seen, now: now}}

	// The start or end of an attempt, and the answer to a command, are each saved on their own.
	change := first(m.checkRewritten, m.checkOutdated, m.checkAttemptDue)
	if change != nil {
		change.apply(m)
		m.drainPin(state)
		return m.decision(now)
	}
	m.forgive()
	m.followRestart()
	if m.hasCommand() {
		m.obey()
		// A rewrite is answered only once it is seen, and the attempt must go on meanwhile.
		if len(m.actions) == 0 {
			return m.decision(now)
		}
	}
	m.watchRoutes()
	m.watchJobs()
	m.drainPin(state)
	m.progress()
	m.recordSightings()
	m.recordLayout()
	m.converge()
	return m.decision(m.nextWake())
}

// facts is all that a decision may depend on. Its methods change nothing.
type facts struct {
	policy Policy
	state  State
	seen   Observed
	now    time.Time
}

// machine is one step in the making. Only its methods, and the rulings, change the state.
type machine struct {
	facts
	actions []Action
	notices []Notice
	// groupsHeld says that the groups must not grow until the route is pinned to main.
	groupsHeld bool
}

func (m *machine) decision(wake time.Time) Decision {
	m.completeMessages()
	return Decision{State: m.state, Actions: m.actions, Notices: m.notices, Wake: wake}
}

// progress applies rulings until the attempt has to wait, or no check has anything to say.
func (m *machine) progress() {
	if m.state.Stage.testing() {
		m.state.Hotfix = m.seen.Hotfix
	}
	for next := m.checkStage(); next != nil; next = m.checkStage() {
		before := m.state
		next.apply(m)
		m.drainPin(before)
		if _, waits := next.(wait); waits {
			return
		}
	}
}

func (f *facts) checkStage() ruling {
	switch f.state.Stage {
	case Clearing:
		return f.checkClearing()
	case Scaling:
		return f.checkScaling()
	case Verifying:
		return f.checkVerifying()
	case Promoting, PromotionStalled:
		return f.checkPromoting()
	case Demoting, DemotionStalled:
		return f.checkDemoting()
	default:
		return nil
	}
}

// nextWake is the next moment at which time alone could change a decision, or zero.
func (f *facts) nextWake() time.Time {
	state := &f.state
	times := []time.Time{state.Wait.Deadline, f.steering().Wake()}
	if state.Traffic.Split.Pinned {
		times = append(times, f.canaryForgottenAt())
	}
	if state.Stage.Active() {
		times = append(times, f.faultDeadline(f.faultOf(f.seen.Canary)), f.faultDeadline(f.faultOf(f.seen.Control)), f.giveWayAt(), f.provisionalAt())
	}
	if state.Stage == Verifying {
		times = append(times, f.minDurationEnd())
	}
	if state.Stage.testing() && f.seen.Hotfix != "" {
		times = append(times, f.seen.Closure.Until)
	}
	run := f.openRun()
	if run != nil {
		times = append(times, f.deadlineOf(*run), f.stuckAt(*run))
	}
	if f.restarting() {
		times = append(times, f.now.Add(restartPoll))
	}
	return Earliest(f.now, times...)
}

// Earliest returns the first of the times that lie after now, or zero.
func Earliest(now time.Time, times ...time.Time) (earliest time.Time) {
	for _, t := range times {
		if t.After(now) && (earliest.IsZero() || t.Before(earliest)) {
			earliest = t
		}
	}
	return earliest
}

func (f *facts) phase() *Phase { return &f.state.Phases[f.state.Phase] }

// reached reports whether the time has come. The zero time never does.
func (f *facts) reached(t time.Time) bool { return !t.IsZero() && !f.now.Before(t) }

func (m *machine) enter(stage Stage) {
	m.state.Stage, m.state.Substage, m.state.Wait, m.state.Provisional = stage, "", Wait{}, false
	if !stage.Active() {
		m.state.EndedAt, m.state.PausedBy, m.state.Sightings = m.now, "", nil
	}
}

func (m *machine) startPhase(index int) {
	m.state.Phase, m.state.Traffic.Resets = index, 0
	m.phase().Outcome, m.phase().StartedAt = Running, m.now
	m.enter(Scaling)
}

func (m *machine) endPhase(outcome Outcome) {
	m.endRun(JobTerminated, "its phase ended")
	if m.phase().Outcome == Running {
		m.phase().Outcome, m.phase().EndedAt = outcome, m.now
	}
}

func (m *machine) act(action Action) { m.actions = append(m.actions, action) }

func (m *machine) tell(cause Cause) { m.notices = append(m.notices, Notice{Cause: cause}) }

func (m *machine) warn(cause Cause) {
	m.notices = append(m.notices, Notice{Cause: cause, Warning: true})
}
