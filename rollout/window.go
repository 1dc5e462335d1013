package rollout

import "time"

// Closure says why rollouts may not start or advance just now. It is zero while they may.
type Closure struct {
	Why string
	// Until is when they next may, or zero if that is not in sight.
	Until time.Time
}

func (c Closure) String() string {
	if c.Until.IsZero() {
		return c.Why + ", and no upcoming window was found"
	}
	return c.Why + "; the next window opens at " + c.Until.Format("Mon 2006-01-02 15:04 MST")
}

func (f *facts) closed() bool { return f.seen.Closure.Why != "" && f.state.OverriddenBy == "" }

// checkWindow is run only on the way forward, so that no rollback is ever held up.
func (f *facts) checkWindow() ruling {
	if !f.closed() {
		return nil
	}
	var substage Substage
	if f.state.Stage == Promoting {
		substage = Preparing
	}
	closure := f.seen.Closure
	cause := Cause{ReasonWindowClosed, closure.String()}
	if closure.Until.IsZero() {
		return f.waitFor(f.policy.Deadlines.Gate, cause).in(substage).orDemote()
	}
	return f.waitUntil(closure.Until, cause).in(substage)
}

func (m *machine) obeyOverride() {
	if !m.state.Stage.testing() && !m.preparing() {
		m.answer(Refused, m.whyNoCanary())
		return
	}
	m.state.OverriddenBy = m.seen.Command.By
	m.answer(Applied, "this rollout no longer waits for a window")
	m.warn(Because(ReasonScheduleOverridden,
		"revision %s ignores windows and freezes, as requested by %s", m.state.Revision.Name, m.credit()))
}
