package rollout

import "slices"

// historyLength is how many completed revisions may return without a canary.
const historyLength = 3

// checkOutdated ends an attempt that no longer fits the Deployment.
func (f *facts) checkOutdated() ruling {
	state, seen := &f.state, &f.seen
	replaced := seen.Template.Name != state.Revision.Name || seen.Release.ID != state.Release
	switch {
	case !state.Stage.Active():
		return nil
	case state.Stage.demoting():
		if seen.Management == Managed && f.trigger() != "" {
			return rollback{}
		}
		// Only a new revision ends this stall, and with no Canary none would ever be approved.
		if seen.Management == Removed && state.Stage == DemotionStalled && state.Substage == RevertingMain {
			return supersession{Overtaken, Because(ReasonCanaryRemoved, "%s while main could not be rolled back to the last stable revision", seen.removal("was deleted"))}
		}
	case seen.Management == Unmanaged:
		return supersession{Overtaken, Because(ReasonBypassed, "Haldane was bypassed, and no longer manages the Deployment")}
	case replaced && !seen.held() && !seen.hasRelease():
		return reversion{}
	case replaced:
		return supersession{Overtaken, Because(ReasonNewRevision, "revision %s was applied", seen.Template.Name)}
	case seen.Management == Removed && seen.held():
		return demotion{CanaryRemoved, Cause{ReasonCanaryRemoved, seen.removal("was deleted")}}
	case state.Stage.testing() && !seen.held():
		return supersession{Overtaken, Because(ReasonReadopted, "the revision was already running when the Deployment was adopted again")}
	case state.Stage.testing() && f.policy.Fingerprint != "" && f.policy.Fingerprint != state.Fingerprint:
		return supersession{PolicyChanged, Because(ReasonPolicyChanged,
			"the phases or their analysis changed, so the revision starts again")}
	}
	return nil
}

// removal says how the Canary stopped managing the Deployment.
func (o *Observed) removal(gone string) string {
	if o.Observing {
		return "the Canary stopped enforcing"
	}
	return "the Canary " + gone
}

// supersession ends the attempt at once, with no verdict on its revision.
type supersession struct {
	ending Ending
	Cause
}

func (s supersession) apply(m *machine) {
	m.endPhase(Interrupted)
	m.state.Ending, m.state.Result = s.ending, s.Cause
	m.enter(Superseded)
	m.tell(Cause{ReasonSuperseded, s.Message})
}

// reversion removes the canary of a revision that its owner has taken back.
type reversion struct{}

func (reversion) apply(m *machine) {
	state := &m.state
	m.endPhase(Interrupted)
	state.Ending, state.Forgiven = Reverted, true
	state.Result = Because(ReasonReverted, "the approved revision %s was applied again", m.seen.Template.Name)
	state.Restoring = state.Restoring || m.seen.Release.Undoable || (state.Release != "" && m.policy.ManifestsOnly)
	m.enter(Demoting)
}

func (f *facts) checkAttemptDue() ruling {
	// The trigger depends on the history, so that must be written first.
	if f.state.Stage.Active() || f.seen.Management != Managed || !slices.Equal(f.history(), f.seen.Main.History) {
		return nil
	}
	trigger := f.trigger()
	if trigger == "" {
		return nil
	}
	return newAttempt{trigger}
}

// trigger says which kind of attempt the template needs, and is empty if it needs none.
func (f *facts) trigger() Trigger {
	state, seen, history := &f.state, &f.seen, f.seen.Main.History
	sameButForRestarts := func(r Revision) bool { return r.HashWithoutRestarts == seen.Template.HashWithoutRestarts }
	rejected := state.Stage.rejected() && sameButForRestarts(state.Revision)
	switch {
	case seen.hasRelease() && seen.Release.ID == state.Release && state.Stage != Superseded:
		return ""
	case seen.hasRelease() && !seen.held():
		return Reapplied
	case len(history) == 0 && !seen.hasRelease() && (!seen.held() || (seen.mainDown() && !rejected)):
		return FirstDeployment
	case !seen.held():
		restoring := state.Restoring && state.Stage.demoting()
		if state.Number == 0 || (history[0].Name != seen.Template.Name && !restoring) {
			return Reapplied
		}
		return ""
	case rejected && !seen.hasRelease() && !state.Forgiven && state.Ending != CanaryRemoved:
		// Marking a rejected revision as a hot fix is a new decision. An aborted hot fix stays aborted.
		if seen.Hotfix != "" && seen.Hotfix != state.Hotfix {
			return Hotfix
		}
		return ""
	case sameButForRestarts(seen.Main.Approved):
		return Restarted
	case slices.ContainsFunc(history, sameButForRestarts), !seen.hasRelease() && slices.Contains(seen.Main.Predecessors, seen.Template.Name):
		return Return
	case seen.Hotfix != "":
		return Hotfix
	case rejected:
		return Retry
	}
	return NewRevision
}

// forgive notes that a rejected revision has been taken back, so that applying it again is a new try.
// A template that Haldane restored does not count, since GitOps applies the rejected one again at once.
func (m *machine) forgive() {
	if m.state.Stage == RolledBack && m.seen.Management == Managed && !m.seen.held() && !m.state.Restoring {
		m.state.Forgiven = true
	}
}

// newAttempt begins an attempt at the Deployment's template.
type newAttempt struct{ trigger Trigger }

func (a newAttempt) apply(m *machine) {
	last, seen, state := m.state, &m.seen, &m.state
	*state = State{
		Number: last.Number + 1, Revision: seen.Template, Previous: seen.Main.Approved.Name, Trigger: a.trigger,
		Fingerprint: m.policy.Fingerprint, Release: seen.Release.ID, StartedAt: m.now, StartReplicas: seen.Size.Replicas,
		Stage: Clearing, Phases: Plan(m.policy, seen.Size), Traffic: last.Traffic, Restart: last.Restart,
	}
	state.Traffic.Resets, state.Traffic.Abandoned = 0, false
	if last.Number == 0 && (seen.Routes.ServicesExist || a.trigger != FirstDeployment) && m.policy.Router != "" {
		// The Rollouts were deleted, or left out of a backup. The Services and pins that they recorded must still be drained.
		state.Traffic = Traffic{Router: m.policy.Router, DrainDelay: m.policy.DrainDelay}
	}
	// Main cannot be rolled back while a template is held, so this attempt inherits an unfinished restore.
	state.Restoring = last.Restoring && !m.restored()
	if state.Restoring && seen.held() {
		m.warn(Because(ReasonRestoreDeferred,
			"main still runs pods of a rejected revision until revision %s is promoted or rolled back", seen.Template.Name))
	}
	if seen.Autoscaler == ByMemory && seen.Canary.Exists && last.StartReplicas > 0 {
		// The last attempt's groups have already made main grow.
		state.StartReplicas = min(last.StartReplicas, seen.Size.Replicas)
	}
	if last.StartsAgain() {
		state.PausedBy, state.OverriddenBy, state.ApprovedBy = last.PausedBy, last.OverriddenBy, last.ApprovedBy
	}
	if last.Result.Reason == ReasonNewRevision && a.trigger == NewRevision && seen.restarts(last.Revision, last.Revision.Name) {
		m.restartForTemplate()
	}
	m.open()
}

// open takes a new attempt straight to its end, where its trigger allows that.
func (m *machine) open() {
	trigger, name := m.state.Trigger, m.state.Revision.Name
	if m.state.Number == 1 && m.seen.held() && (m.seen.Main.Health == HealthRolledBack || m.seen.Main.RejectedEarlier) {
		reject(Because(ReasonRejectedEarlier, "this revision was rejected earlier, in a Rollout that was deleted or not restored from a backup; to try it again, run `haldane retry`")).apply(m)
		return
	}
	switch trigger {
	case NewRevision, Retry:
		m.tell(Because(ReasonStarted, "revision %s is held, and its canary is starting", name))
	case FirstDeployment:
		promotion{Because(Reason(trigger), "revision %s is the first one that Haldane has seen", name)}.apply(m)
	case Reapplied:
		promotion{Because(Reason(trigger), "revision %s was already approved", name)}.apply(m)
	case Restarted:
		promotion{Because(Reason(trigger), "revision %s is only a restart of the approved revision", name)}.apply(m)
	case Return:
		promotion{Because(Reason(trigger), "revision %s returns to a version that was stable before", name)}.apply(m)
	case Hotfix:
		m.state.Hotfix = m.seen.Hotfix
		if !m.closed() {
			m.checkHotfix().apply(m)
		}
	}
}

// history returns what the Deployment's history should be.
func (f *facts) history() []Revision {
	main, history, revision := &f.seen.Main, f.seen.Main.History, f.state.Revision
	// An attempt may cut the adoption's own short. What main runs in full is stable all the same, and is what a rollback returns to.
	untouched := f.state.Stage.Active() && f.seen.held() && main.Approved.Name == f.state.Previous
	if len(history) == 0 && untouched && main.Settled && main.Available > 0 {
		return []Revision{main.Approved}
	}
	completed := f.state.Stage == Promoted && revision.Name == main.Approved.Name
	if !completed || (len(history) > 0 && history[0].Name == revision.Name) {
		return history
	}
	if f.state.Trigger == Return && indexIgnoringRestarts(history, revision) < 0 {
		return []Revision{revision} // it is from before the adoption, so it undoes all that is known
	}
	history = append([]Revision{revision}, history[indexIgnoringRestarts(history, revision)+1:]...)
	return history[:min(len(history), historyLength)]
}

func indexIgnoringRestarts(history []Revision, revision Revision) int {
	return slices.IndexFunc(history, func(r Revision) bool { return r.HashWithoutRestarts == revision.HashWithoutRestarts })
}
