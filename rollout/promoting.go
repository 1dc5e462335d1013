package rollout

import "slices"

// promotion goes to the stable phase, and skips whatever is left.
type promotion struct{ Cause }

func (p promotion) apply(m *machine) {
	m.endPhase(Skipped)
	stable := len(m.state.Phases) - 1
	for i := range stable {
		if m.state.Phases[i].Outcome == Pending {
			m.state.Phases[i].Outcome = Skipped
		}
	}
	m.startPhase(stable)
	m.state.Ending, m.state.Result, m.state.PausedBy, m.state.Restart = Accepted, p.Cause, "", Restart{}
	m.enter(Promoting)
	m.tell(Cause{ReasonPromoting, p.Message})
}

// checkPromoting says when the revision may be approved, and then when main has taken it up.
func (f *facts) checkPromoting() ruling {
	return first(f.checkRoomForSwitch, f.checkMainTakesOver)
}

func (f *facts) checkMainTakesOver() ruling {
	settled := f.seen.Main.Settled
	switch {
	case f.seen.held():
		return first(
			f.checkReleaseFault,
			f.checkPreparations,
			f.checkDeploymentPaused,
			f.checkRouteFreed,
			f.checkMainRegrown,
			f.checkApprovalWritten,
		)
	case settled && f.state.Stage == PromotionStalled:
		return moveTo(Promoting)
	case settled:
		return first(f.checkReleaseApplied, f.checkJobs(Verify), f.checkJobs(Postdeploy), always(completion{}))
	case slices.ContainsFunc(f.phase().Runs, func(r Run) bool { return r.Hook != Predeploy }):
		// Main has been whole once, so its jobs decide, even if a pod has since become unready.
		return first(f.checkJobs(Verify), f.checkJobs(Postdeploy), f.checkRollingUpdate)
	}
	return f.checkRollingUpdate()
}

// preparing reports whether stable waits for its predeploy jobs, for a window that closed while they ran, or for consent.
func (f *facts) preparing() bool {
	return f.state.Stage == Promoting && f.state.Substage != UpdatingMain && f.seen.held() &&
		(!f.jobsDone(Predeploy) || (len(f.phase().Runs) > 0 && f.closed()) || f.lacksConsent())
}

// checkPreparations goes on judging the canary, which keeps its share meanwhile.
func (f *facts) checkPreparations() ruling {
	if !f.preparing() {
		return nil
	}
	return first(f.checkFailedAnalysis, f.checkCanaryFault, f.checkJobs(Predeploy), f.checkConsent, f.checkWindow)
}

// checkMainRegrown makes room for the rolling update where Haldane may not add pods: the groups go,
// and main gets its replicas back.
func (f *facts) checkMainRegrown() ruling {
	crowded := !f.policy.Overprovision || f.seen.shrunk()
	if !crowded || f.withdrawn() || f.seen.mainDown() || f.state.Substage == UpdatingMain {
		return nil
	}
	cause := Because(ReasonRestoringMain, "restoring main's replicas before its rolling update")
	return f.waitFor(f.policy.Deadlines.Progress, cause).orElse(nil)
}

func (f *facts) checkApprovalWritten() ruling {
	cause := Because(ReasonApprovalNotWritten, "the approval could not be written to the Deployment in time; check its events for the cause")
	return f.waitForMain().orElse(reject(cause))
}

// approving reports whether the held revision is to be approved in this step.
func (f *facts) approving() bool {
	return f.state.Stage == Promoting && f.state.Substage == UpdatingMain && f.seen.held()
}

func (f *facts) waitForMain() wait {
	cause := Because(ReasonUpdatingMain, "Kubernetes is replacing main's pods")
	cause.Message += f.seen.Main.Fault.asAside()
	return f.waitFor(f.policy.Deadlines.Progress, cause).in(UpdatingMain)
}

// checkRollingUpdate follows main's update, whose deadline runs from its last progress.
func (f *facts) checkRollingUpdate() ruling {
	patience, progress, waiting := f.policy.Deadlines.Progress, f.seen.Main.LastProgress, f.waitForMain()
	switch {
	case f.state.Stage == PromotionStalled:
		return nil
	case f.seen.PausedBy != "":
		cause := f.deploymentPaused()
		return f.waitFor(f.policy.Deadlines.Gate, cause).orElse(stall{stage: PromotionStalled, Cause: cause})
	case !waiting.expired:
		return waiting
	case f.now.Sub(progress) < patience:
		waiting.Since, waiting.Deadline = progress, progress.Add(patience)
		return waiting
	}
	return stall{stage: PromotionStalled, Cause: Because(ReasonMainNotReady, "main's new pods have made no progress for %s%s, "+
		"and the pods that are running still serve traffic; fix the new pods, apply a fixed version, or %s", brief(patience), f.seen.Main.Fault.asAside(), f.wayBack())}
}

// completion ends a promotion.
type completion struct{}

func (completion) apply(m *machine) {
	m.phase().Pods, m.state.Restoring = Counts{Main: m.seen.Size.Replicas}, false
	m.endPhase(Passed)
	m.enter(Promoted)
	m.tell(Because(ReasonPromoted, "revision %s runs on all of main's pods", m.state.Revision.Name))
}
