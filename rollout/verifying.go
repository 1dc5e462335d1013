package rollout

import (
	"cmp"
	"slices"
	"time"

	"github.com/haldane-dev/haldane/judge"
)

// checkVerifying says when a serving phase may end. The checks that can demote come first, so that
// a canary is judged for as long as it waits.
func (f *facts) checkVerifying() ruling {
	return first(
		f.checkHotfix,
		f.checkReleaseFault,
		f.checkRoom,
		f.checkCanaryFault,
		f.checkFailedAnalysis,
		f.checkCanaryEdited,
		f.checkFailedJob,
		f.checkVerifyJobDue,
		f.checkControlFault,
		f.checkScaledToZero,
		f.checkSize,
		f.checkTroubles,
		f.checkStretch,
		f.checkVerdictOverdue,
		f.checkPaused,
		f.checkDeploymentPaused,
		f.checkCanaryReachable,
		f.checkJobs(Verify),
		f.checkEvidence,
		f.checkJobs(Postdeploy),
		f.checkGate,
		f.checkWindow,
		func() ruling { return f.grounds() },
	)
}

// checkFailedAnalysis also covers a canary that fails between phases, or on a provisional analysis.
func (f *facts) checkFailedAnalysis() ruling {
	phase, judged := f.state.Judged()
	if !judged || f.seen.Analysis.Verdict != judge.Fail {
		return nil
	}
	return failedAnalysis{phase}
}

type failedAnalysis struct{ phase int }

func (a failedAnalysis) apply(m *machine) {
	if a.phase < m.state.Phase {
		m.state.Phases[a.phase].Outcome = Failed
		m.endPhase(Interrupted)
	}
	reject(Cause{ReasonAnalysisFailed, m.seen.Analysis.Summary}).apply(m)
}

func (f *facts) checkCanaryEdited() ruling {
	running := f.seen.Canary.ReplicaSet
	if running == "" || running == f.phase().ReplicaSets.Canary {
		return nil
	}
	return reject(Because(ReasonCanaryEdited, "the canary's own Deployment was edited, so its pods may no longer match the revision"))
}

func (f *facts) checkScaledToZero() ruling {
	if f.seen.Size.Replicas > 0 || f.policy.ManifestsOnly {
		return nil
	}
	return moveTo(Scaling)
}

// checkTroubles waits while the canary cannot be judged. Each trouble has its own deadline, but they
// could take turns for ever, so the phase has one too.
func (f *facts) checkTroubles() ruling {
	phase, deadlines := f.phase(), f.policy.Deadlines
	longest := deadlines.Progress + phase.Rules.MaxDuration + deadlines.Inconclusive + deadlines.Gate
	trouble := first(f.checkObstacle, f.checkCanaryReady, f.checkData)
	waiting, waits := trouble.(wait)
	if waits && phase.ProvenAt.IsZero() && f.now.Sub(phase.StartedAt) >= longest {
		return giveUp(longest, waiting.Cause)
	}
	return trouble
}

func (f *facts) checkCanaryReady() ruling {
	pods := f.phase().Pods.Canary
	if f.policy.ManifestsOnly || f.ready(f.seen.Canary, max(1, pods)) {
		return nil
	}
	return f.waitForCanary(f.unready(Canary, f.seen.Canary, pods))
}

// checkData waits while there is no evidence to go on.
func (f *facts) checkData() ruling {
	analysis, patience := f.seen.Analysis, f.policy.Deadlines.NoData
	switch {
	case !f.needsVerdict():
		return nil
	case analysis.Verdict == "" && f.state.Wait.IsZero():
		return f.waitForVerdict()
	case analysis.Verdict == "":
		// After a restart of the daemon, the last wait goes on until the judge has caught up.
		return wait{Wait: f.state.Wait, substage: f.state.Substage}
	case analysis.Verdict == judge.NoData:
		return f.waitFor(patience, Cause{ReasonNoData, analysis.Summary}).orDemote()
	case f.now.After(analysis.Expires):
		return f.waitFor(patience, Because(ReasonNoData, "the metrics store has not answered recently")).orDemote()
	}
	return nil
}

// checkVerdictOverdue demotes a canary whose verdict has not come in time.
func (f *facts) checkVerdictOverdue() ruling {
	analysis, phase := f.seen.Analysis, f.phase()
	if !f.needsVerdict() || f.shown() != "" || f.harmless() || phase.AdvancedBy != "" || f.state.PausedBy != "" {
		return nil
	}
	cause, waited := Cause{ReasonInconclusive, cmp.Or(f.shortOfTraffic(), analysis.Summary)}, f.now.Sub(f.unprovenSince())
	rollsBack := analysis.Verdict == judge.Inconclusive && f.policy.OnInconclusive == RollBackInconclusive
	switch {
	case rollsBack && (phase.ProvenAt.IsZero() || waited >= phase.Rules.MaxDuration):
		return reject(cause)
	case waited >= f.verdictPatience():
		return giveUp(f.verdictPatience(), cause)
	}
	return nil
}

func (f *facts) verdictPatience() time.Duration {
	return f.phase().Rules.MaxDuration + f.policy.Deadlines.Inconclusive
}

// unprovenSince gives a canary that loses its pass at a gate, on a quiet night say, the whole time to regain it.
func (f *facts) unprovenSince() time.Time {
	if f.phase().ProvenAt.IsZero() {
		return f.phase().ServingAt
	}
	return f.since(ReasonAnalysing)
}

func (f *facts) harmless() bool {
	return f.seen.Analysis.Verdict == judge.Inconclusive && f.policy.OnInconclusive == AdvanceInconclusive &&
		f.seen.Analysis.HarmlessRequests >= max(1, f.policy.MinRequests)
}

func (f *facts) checkPaused() ruling {
	if f.state.PausedBy == "" {
		return nil
	}
	return f.waitForPerson(Because(ReasonPaused, "paused by %s; to continue, run `haldane resume`", f.state.PausedBy))
}

func (f *facts) checkDeploymentPaused() ruling {
	if f.seen.PausedBy == "" {
		return nil
	}
	return f.waitForPerson(f.deploymentPaused())
}

func (f *facts) deploymentPaused() Cause {
	return Because(ReasonDeploymentPaused, "the Deployment was paused by %s; to continue, run `kubectl rollout resume`", f.seen.PausedBy)
}

func (f *facts) waitForPerson(cause Cause) ruling {
	return f.waitFor(f.policy.Deadlines.Gate, cause).orDemote()
}

// checkEvidence waits until there are grounds to end the phase.
func (f *facts) checkEvidence() ruling {
	switch {
	case f.grounds().outcome != Running:
		return nil
	case f.needsVerdict():
		return f.waitForVerdict()
	}
	return f.waitForPerson(Because(ReasonWaitingForAdvance,
		"%s sends no share of the traffic to the canary, and waits for `haldane advance`", f.phase().Name))
}

// grounds says how the phase would end now. The outcome is Running while the evidence is not in.
func (f *facts) grounds() phaseEnd {
	analysis, phase := f.seen.Analysis, f.phase()
	analysed := phase.Rules.Analysis != ""
	ignored := slices.ContainsFunc(phase.Runs, func(r Run) bool { return r.Hook == Verify && r.Outcome == JobIgnored })
	switch {
	case analysed && f.shown() != "" && !f.tooEarly() && !f.now.After(analysis.Expires):
		return phaseEnd{Passed, f.shown()}
	case !f.needsVerdict() && len(phase.Rules.Verify) > 0 && !ignored:
		return phaseEnd{Passed, "its verify jobs succeeded"}
	case phase.AdvancedBy != "":
		return phaseEnd{Advanced, "by " + phase.AdvancedBy}
	case !analysed || (!f.needsVerdict() && ignored):
		return phaseEnd{Unproven, "no analysis or job checked it"}
	case f.needsVerdict() && f.harmless():
		return phaseEnd{Unproven, "no problem was found in " + plural(analysis.HarmlessRequests, "request")}
	}
	return phaseEnd{outcome: Running}
}

func (f *facts) waitForVerdict() wait {
	phase, deadline := f.phase(), f.unprovenSince().Add(f.verdictPatience())
	overdue := f.seen.Analysis.Verdict == judge.Inconclusive && f.shown() == ""
	short, need := f.shortOfTraffic(), f.need()
	switch {
	case !phase.ProvenAt.IsZero():
	case short != "" && f.shown() == "" && (overdue || need == 0 || need > phase.Rules.MaxDuration):
		return f.waitUntil(deadline, Cause{ReasonTooLittleTraffic, short}).warnOf(short)
	case short != "":
		return f.waitUntil(deadline, Cause{ReasonAnalysing, "the analysis is running, but " + short})
	case overdue:
		cause := Because(ReasonInconclusive,
			"no verdict after %s, and the analysis continues; to decide now, run `haldane advance` or `haldane abort`", brief(phase.Rules.MaxDuration))
		return f.waitUntil(deadline, cause).warnOf(cause.Message + ": " + f.seen.Analysis.Summary)
	}
	return f.waitUntil(deadline, Because(ReasonAnalysing, "comparing the canary with the approved version"))
}

// checkGate waits for a person, or for the phase's soak, once all else is done.
func (f *facts) checkGate() ruling {
	phase := f.phase()
	switch {
	case phase.ProvenAt.IsZero():
		return proven{}
	case phase.AdvancedBy != "":
		return nil
	case phase.Rules.Manual:
		return f.waitForPerson(Because(ReasonWaitingForAdvance, "%s waits for `haldane advance`", phase.Name))
	}
	cause := Because(ReasonSoaking,
		"%s waits %s before it continues; to skip the wait, run `haldane advance`", phase.Name, brief(phase.Rules.Soak))
	return f.waitUntil(phase.ProvenAt.Add(phase.Rules.Soak), cause).orElse(nil)
}

// proven records that only the gate is left.
type proven struct{}

func (proven) apply(m *machine) { m.phase().ProvenAt = m.now }

// phaseEnd goes on to the next phase.
type phaseEnd struct {
	outcome Outcome
	why     string
}

func (e phaseEnd) apply(m *machine) {
	name, next := m.phase().Name, m.state.Phase+1
	m.endPhase(e.outcome)
	m.notices = append(m.notices, Notice{Cause: Because(Reason("Phase"+e.outcome), "%s: %s", name, e.why), Phase: name})
	if next < len(m.state.Phases)-1 {
		m.startPhase(next)
	} else {
		promotion{m.summary()}.apply(m)
	}
}

// summary says on what grounds the phases let the revision through.
func (f *facts) summary() Cause {
	for _, phase := range f.state.Phases {
		switch phase.Outcome {
		case Unproven:
			return Because(ReasonUnproven, "%s ended without proof that the canary is healthy", phase.Name)
		case Advanced:
			return Because(ReasonAdvanced, "%s was advanced by %s", phase.Name, phase.AdvancedBy)
		default:
		}
	}
	return Because(ReasonAnalysisPassed, "every phase passed")
}
