package rollout

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// maxRetries bounds the runs of jobs that one attempt records, beside the first of each.
const maxRetries = 50

// Job is what a policy says of one job.
type Job struct {
	Timeout time.Duration
	// WaitOnFailure has a failure wait for a person, in place of a rollback.
	WaitOnFailure bool
	// Webhook says that it is a call, and runs no pod.
	Webhook bool
}

// Run is one try of a job.
type Run struct {
	// ID is unique within the attempt.
	ID      string
	Job     string
	Hook    Hook
	Outcome RunOutcome
	Message string
	// Begun says that it was seen to exist, and so is never started again.
	Begun bool
	// Retried says that a person has asked for another try.
	Retried            bool
	StartedAt, EndedAt time.Time
}

// RunOutcome is how a run went.
type RunOutcome string

// The outcomes of a run. Only JobSucceeded and JobIgnored let a phase go on.
const (
	JobRunning    RunOutcome = "Running"
	JobSucceeded  RunOutcome = "Succeeded"
	JobFailed     RunOutcome = "Failed"
	JobTerminated RunOutcome = "Terminated"
	JobIgnored    RunOutcome = "Ignored"
)

// Execution is a run as it was observed.
type Execution struct {
	Outcome RunOutcome
	Message string
	Fault   Fault
}

// runsJobs is false for an attempt that brings no new version: an adoption, a restart, or a way back.
func (f *facts) runsJobs() bool {
	trigger := f.state.Trigger
	if trigger == Restarted || trigger == Reapplied {
		// Either may have interrupted a promotion, whose jobs must still run.
		history := f.seen.Main.History
		return f.seen.Management == Managed && len(history) > 0 && indexIgnoringRestarts(history, f.state.Revision) < 0
	}
	return f.seen.Management == Managed && trigger != FirstDeployment && trigger != Return
}

// pendingJob returns the hook's first job that has not let the phase through, with its last run if it has had one.
func (f *facts) pendingJob(hook Hook) (job string, last *Run) {
	if !f.runsJobs() {
		return "", nil
	}
	phase := f.phase()
	for _, job := range phase.Rules.jobs(hook) {
		last = nil
		for i, run := range phase.Runs {
			if run.Job == job && run.Hook == hook {
				last = &phase.Runs[i]
			}
		}
		if last == nil || !last.passed() {
			return job, last
		}
	}
	return "", nil
}

func (f *facts) jobsDone(hook Hook) bool {
	job, _ := f.pendingJob(hook)
	return job == ""
}

// checkNextJob starts the hook's next job, or rolls back for one that has failed. It never waits.
func (f *facts) checkNextJob(hook Hook) ruling {
	job, last := f.pendingJob(hook)
	switch {
	case job == "":
		return nil
	case last == nil || last.Retried:
		return newRun{job, hook}
	case last.Outcome != JobRunning && !f.policy.Jobs[job].WaitOnFailure:
		return reject(last.failure())
	}
	return nil
}

type newRun struct {
	job  string
	hook Hook
}

func (r newRun) apply(m *machine) {
	phase := m.phase()
	id := fmt.Sprintf("%s-%d", phase.Name, len(phase.Runs)+1)
	phase.Runs = append(phase.Runs, Run{ID: id, Job: r.job, Hook: r.hook, Outcome: JobRunning, StartedAt: m.now})
	m.tell(Because(ReasonJobStarted, "%s: %s job %s started", phase.Name, r.hook, r.job))
}

// checkFailedJob acts on a failure, whatever else the phase is waiting for.
func (f *facts) checkFailedJob() ruling {
	last := f.lastRun()
	if last == nil || last.passed() || last.Outcome == JobRunning {
		return nil
	}
	return f.checkNextJob(last.Hook)
}

// checkVerifyJobDue lets verify jobs run alongside the analysis.
func (f *facts) checkVerifyJobDue() ruling {
	if !f.canaryReachable() {
		return nil
	}
	return f.checkNextJob(Verify)
}

// checkCanaryReachable keeps a verify job from starting before the canary's Service has endpoints.
func (f *facts) checkCanaryReachable() ruling {
	job, last := f.pendingJob(Verify)
	if job == "" || last != nil || f.canaryReachable() {
		return nil
	}
	return f.waitForCanary(Because(ReasonCanaryNotReady, "waiting for the canary's Service to have endpoints before the verify job starts"))
}

func (f *facts) canaryReachable() bool {
	return f.seen.Service.Name == "" || f.policy.ManifestsOnly || f.seen.Routes.Endpoints.Canary > 0
}

// checkJobs returns the check that runs a hook's jobs one after another, and waits for them all.
func (f *facts) checkJobs(hook Hook) check {
	return func() ruling {
		next := f.checkNextJob(hook)
		job, last := f.pendingJob(hook)
		if next != nil || job == "" {
			return next
		}
		var substage Substage
		if hook == Predeploy {
			substage = Preparing
		}
		if last.Outcome == JobRunning {
			return f.waitUntil(f.deadlineOf(*last), Because(ReasonRunningJob, "waiting for %s job %s", hook, job)).in(substage)
		}
		cause := last.failure()
		cause.Message += ". Run `haldane job retry` to try it again, or `haldane job ignore` to continue without it"
		return f.waitUntil(last.EndedAt.Add(f.policy.Deadlines.Gate), cause).in(substage).orElse(reject(last.failure()))
	}
}

func (r Run) passed() bool { return r.Outcome == JobSucceeded || r.Outcome == JobIgnored }

func (r Run) failure() Cause {
	return Because(ReasonJobFailed, "%s job %s did not succeed: %s", r.Hook, r.Job, r.Message)
}

func (f *facts) deadlineOf(run Run) time.Time {
	return run.StartedAt.Add(f.policy.Jobs[run.Job].Timeout)
}

// stuckAt is when a run whose pod cannot start counts as failed, or zero.
func (f *facts) stuckAt(run Run) time.Time {
	fault := f.seen.Jobs[run.ID].Fault
	if (fault.Kind != ImagePull && fault.Kind != ConfigError) || fault.Passing {
		return time.Time{}
	}
	return f.firstSeen(fault.subject()).Add(startGrace)
}

// lastRun returns the latest run of an active attempt's phase, or nil.
func (f *facts) lastRun() *Run {
	if !f.state.Stage.Active() || len(f.phase().Runs) == 0 {
		return nil
	}
	return &f.phase().Runs[len(f.phase().Runs)-1]
}

// openRun returns the run that has not ended, or nil. There is at most one.
func (f *facts) openRun() *Run {
	run := f.lastRun()
	if run == nil || run.Outcome != JobRunning {
		return nil
	}
	return run
}

// watchJobs records how the open run has ended. A run succeeds only if it is seen to.
func (m *machine) watchJobs() {
	run := m.openRun()
	if run == nil {
		return
	}
	seen, exists := m.seen.Jobs[run.ID]
	_, defined := m.policy.Jobs[run.Job]
	run.Begun = run.Begun || exists
	switch {
	case exists && seen.Outcome != JobRunning:
		m.endRun(seen.Outcome, seen.Message)
	case run.Begun && !exists:
		m.endRun(JobFailed, "its result is unknown, because its Job was deleted or the daemon restarted during its webhook call")
	case m.reached(m.stuckAt(*run)):
		m.endRun(JobFailed, seen.Fault.Message)
	case !defined:
		m.endRun(JobFailed, "the job was removed from the Canary while it ran")
	case !m.now.Before(m.deadlineOf(*run)):
		message := "it did not finish within " + brief(m.policy.Jobs[run.Job].Timeout)
		if seen.Fault.Kind != "" {
			message += ": " + seen.Fault.Message
		}
		m.endRun(JobFailed, message)
	}
}

func (m *machine) endRun(outcome RunOutcome, message string) {
	run := m.openRun()
	if run == nil {
		return
	}
	run.Outcome, run.Message, run.EndedAt = outcome, message, m.now
	switch {
	case outcome == JobSucceeded:
		m.tell(Because(ReasonJobSucceeded, "%s: %s job %s succeeded", m.phase().Name, run.Hook, run.Job))
	case outcome == JobFailed && m.policy.Jobs[run.Job].WaitOnFailure:
		m.warn(run.failure())
	}
}

// steerJobs asks for the open run, and for the end of any other that is still going.
// Two never overlap, since each may be a migration.
func (m *machine) steerJobs() {
	open, busy := m.openRun(), m.seen.JobsStopping
	for _, id := range slices.Sorted(maps.Keys(m.seen.Jobs)) {
		if m.seen.Jobs[id].Outcome == JobRunning && (open == nil || open.ID != id) {
			m.act(StopJob{id})
			busy = true
		}
	}
	if open != nil && !open.Begun && !busy {
		m.act(StartJob{*open})
	}
}

// obeyJobCommand acts on the job that the rollout is waiting for.
func (m *machine) obeyJobCommand() {
	command, run := m.seen.Command, m.lastRun()
	switch {
	case m.state.Stage.rejected():
		m.answer(Refused, m.whyRolledBack())
	case run == nil || run.passed() || run.Retried:
		m.answer(Refused, "no job is running or has failed")
	case command.Phase != m.phase().Name || (command.Job != "" && command.Job != run.Job):
		m.answer(Refused, fmt.Sprintf("the current job is %s, in phase %s", run.Job, m.phase().Name))
	case command.Verb == VerbIgnoreJob:
		m.endRun(JobIgnored, "")
		run.Outcome, run.Message = JobIgnored, strings.TrimPrefix(run.Message+"; ignored by "+m.credit(), "; ")
		m.answer(Applied, "the rollout continues without job "+run.Job)
	case command.Verb == VerbTerminateJob && run.Outcome == JobRunning:
		m.endRun(JobTerminated, "terminated by "+m.credit())
		m.answer(Applied, "job "+run.Job+" was stopped, and counts as failed")
	case command.Verb == VerbTerminateJob:
		m.answer(Refused, "job "+run.Job+" has already ended")
	case run.Outcome == JobRunning:
		m.answer(Refused, "job "+run.Job+" is still running; to stop it, run `haldane job terminate`")
	case m.retries() >= maxRetries:
		m.answer(Refused, fmt.Sprintf("jobs have been retried %d times, which is the limit; abort the rollout, and then retry the whole rollout", maxRetries))
	default:
		run.Retried = true
		m.answer(Applied, "job "+run.Job+" will run again")
	}
}

func (f *facts) retries() (n int) {
	for _, phase := range f.state.Phases {
		for _, run := range phase.Runs {
			if run.Retried {
				n++
			}
		}
	}
	return n
}
