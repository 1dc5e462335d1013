package rollout

import "slices"

// demotion gives the revision up, and starts to remove its canary.
type demotion struct {
	ending Ending
	Cause
}

func reject(cause Cause) demotion { return demotion{Rejected, cause} }

func (d demotion) apply(m *machine) {
	state, outcome := &m.state, Interrupted
	if d.ending == Rejected {
		outcome = Failed
	}
	d.Message = m.afterRollback(d.Message)
	m.endPhase(outcome)
	approved := state.Stage.promoting() && !m.seen.held()
	state.Ending, state.Result, state.PausedBy = d.ending, d.Cause, ""
	state.Restoring = state.Restoring || m.seen.Release.Undoable || approved
	m.enter(Demoting)
	m.warn(d.Cause)
}

// checkDemoting says when the canary is gone, and main is back on the last stable revision.
func (f *facts) checkDemoting() ruling {
	switch {
	case !f.withdrawn():
		return f.checkWithdrawal()
	case f.restoringMain():
		return f.checkRestore()
	}
	return rollback{}
}

// withdrawn reports whether main has the app to itself, but for a restart's spare pod.
func (f *facts) withdrawn() bool {
	return f.seen.Canary.gone() && (f.seen.Control.gone() || f.needsSpare()) && !f.seen.shrunk() && f.routesOffGroups()
}

func (f *facts) checkWithdrawal() ruling {
	patience := f.steering().Patience()
	waiting := f.waitFor(patience, Because(ReasonWithdrawing, "removing the canary, and returning its traffic to main"))
	switch {
	case f.state.Stage == DemotionStalled:
		return nil
	case !waiting.expired:
		return waiting
	case !f.drained():
		return stall{stage: DemotionStalled, Cause: Because(ReasonWaitingForRouter, "the router has not moved the traffic off the canary "+
			"within %s, so the canary is still serving; check the Canary's events and the route's status", brief(patience))}
	}
	return stall{stage: DemotionStalled, Cause: Because(ReasonMainNotReady,
		"main has not become ready for the traffic within %s, so the canary is still serving; fix main's pods, or apply a fixed version", brief(patience))}
}

// restoringMain reports whether main must still go back to the last stable revision, now that the canary is gone.
func (f *facts) restoringMain() bool {
	return f.state.Stage.demoting() && f.state.Restoring && f.seen.Management != Unmanaged && f.withdrawn() && !f.restored()
}

// restored reports whether main has only pods of the last stable revision.
func (f *facts) restored() bool {
	main := &f.seen.Main
	onStable := len(main.History) > 0 && main.Approved.Name == main.History[0].Name
	return onStable && !f.seen.Release.Undoable && !main.OnCopies && (main.Settled || (main.OneVersion && !main.ApprovedDown))
}

// restorable reports whether the last stable revision's template is still there.
func (m Main) restorable() bool {
	return len(m.History) > 0 && slices.Contains(m.Retained, m.History[0].Name)
}

func (f *facts) checkRestore() ruling {
	switch {
	case f.state.Stage == DemotionStalled && f.state.Substage == RevertingMain:
		return nil
	case f.state.Stage == DemotionStalled:
		// It was the withdrawal that stalled, and that is over.
		return moveTo(Demoting)
	case !f.seen.Main.restorable():
		return stall{DemotionStalled, RevertingMain, Because(ReasonNothingToRestore,
			"main still runs a rejected revision, because the ReplicaSet of the last stable revision no longer exists; apply a good version")}
	}
	patience := f.steering().Patience()
	stalled := stall{DemotionStalled, RevertingMain, Because(ReasonRestoreStalled,
		"main has not rolled back to the last stable revision within %s; fix its pods, or apply a fixed version", brief(patience))}
	return f.waitFor(patience, Because(ReasonRestoring, "rolling main back to the last stable revision")).in(RevertingMain).orElse(stalled)
}

// restoreMain asks for the last stable revision, once no route depends on main's present pods.
func (m *machine) restoreMain() {
	main := &m.seen.Main
	// GitOps may keep applying the rejected template. That is undone only until the attempt stalls.
	appliedAgain := m.state.Stage == Demoting && m.seen.heldInPlace()
	switch {
	case !m.restoringMain() || !m.drained():
	case m.seen.Release.Undoable:
		// The config goes back first, since the old pods will need it.
		m.act(UndoRelease{})
	case main.restorable() && (main.Approved.Name != main.History[0].Name || appliedAgain):
		m.act(Restore{main.History[0]})
	}
}

// rollback ends a demotion.
type rollback struct{}

func (rollback) apply(m *machine) {
	if m.state.Ending == Reverted {
		supersession{Reverted, m.state.Result}.apply(m)
		return
	}
	m.enter(RolledBack)
	m.warn(Because(ReasonRolledBack, "revision %s was rolled back: %s", m.state.Revision.Name, m.state.Result.Message))
}
