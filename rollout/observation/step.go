package observation

import (
	"cmp"
	"slices"
	"time"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/rollout"
)

const (
	// podsOnly is how long the pods of a finished rolling update are watched, where no metrics are judged.
	podsOnly = time.Minute
	// harmlessSteps is how long a release that is cut short must have run without harm, for the next to be compared with it.
	// The judge needs as many to fail a slow one.
	harmlessSteps = 8
)

// Step decides what happens next. last is the Deployment's latest attempt.
func Step(last State, seen Seen, now time.Time) Decision {
	switch {
	case !seen.Enforcing && Due(last, seen.App):
		return begin(last, seen, now)
	case !last.Open():
		return Decision{State: last}
	}
	f := facts{State: last, seen: seen, now: now}
	f.follow()
	f.excuseFailures()
	for _, check := range []func() *ending{f.checkFailed, f.checkReplaced, f.checkPods, f.checkPassed, f.checkOver} {
		if e := check(); e != nil {
			return f.conclude(*e)
		}
	}
	return Decision{State: f.State, Wake: rollout.Earliest(now, f.faultDeadline(), f.progressDeadline(), f.watchedUntil())}
}

// facts is an open release, with what is seen of it.
type facts struct {
	State
	seen Seen
	now  time.Time
}

// ending is a check's answer.
type ending struct {
	outcome v1alpha1.ObservedOutcome
	rollout.Cause
	// byPods says that it rests on the pods' health, and not on metrics.
	byPods bool
}

// follow notes how far the rolling update has come.
func (f *facts) follow() {
	current, others := f.seen.Current()
	if current.Name != f.New {
		return
	}
	if f.ServingAt.IsZero() && current.Available > 0 {
		f.ServingAt = f.now
	}
	mixed := slices.ContainsFunc(others, func(r ReplicaSet) bool { return r.Running > 0 })
	if f.RolledOutAt.IsZero() && !mixed && current.Available >= max(1, f.seen.Replicas) {
		f.RolledOutAt = f.now
	}
	if fault := f.seen.Fault; fault.Kind == "" {
		f.Fault = rollout.Sighting{}
	} else if f.Fault.Subject != string(fault.Kind) {
		f.Fault = rollout.Sighting{Subject: string(fault.Kind), Since: f.now}
	}
}

func (f *facts) reached(t time.Time) bool { return !t.IsZero() && !f.now.Before(t) }

func (f *facts) checkFailed() *ending {
	a := f.seen.Analysis
	if a.Verdict != judge.Fail {
		return nil
	}
	if excuse := a.excuse(); !excuse.IsZero() {
		return &ending{outcome: v1alpha1.Undecided, Cause: excuse}
	}
	return &ending{outcome: v1alpha1.WouldRollBack, Cause: rollout.Cause{Reason: rollout.ReasonAnalysisFailed, Message: a.Summary}}
}

func (f *facts) checkReplaced() *ending {
	switch current, _ := f.seen.Current(); {
	case f.seen.Enforcing:
		return &ending{outcome: v1alpha1.CutShort, Cause: rollout.Because(rollout.ReasonModeChanged, "the Canary began to enforce before there was a verdict")}
	case current.Name != f.New && current.Name != "":
		return &ending{outcome: v1alpha1.CutShort, Cause: rollout.Because(rollout.ReasonNewRevision, "revision %s replaced it before there was a verdict", current.Revision)}
	}
	return nil
}

func (f *facts) faultDeadline() time.Time {
	patience, counts := f.seen.Fault.Patience(f.seen.ProgressDeadline)
	if !counts {
		return time.Time{}
	}
	return f.Fault.Since.Add(patience)
}

// progressDeadline is when a rolling update is taken to be stuck.
func (f *facts) progressDeadline() time.Time {
	if !f.RolledOutAt.IsZero() {
		return time.Time{}
	}
	return slices.MaxFunc([]time.Time{f.StartedAt, f.seen.LastProgress}, time.Time.Compare).Add(f.seen.ProgressDeadline)
}

func (f *facts) checkPods() *ending {
	fault, current := f.seen.Fault, f.seen.named(f.New)
	late := f.reached(f.progressDeadline()) && !f.seen.Paused && current.Available < current.Desired
	switch {
	case f.reached(f.faultDeadline()), late && fault.Kind != "" && fault.Shortage == rollout.NoShortage:
		return &ending{v1alpha1.WouldRollBack, rollout.Cause{Reason: rollout.Reason(fault.Kind), Message: fault.Message}, true}
	case late && fault.Kind == "":
		return &ending{v1alpha1.WouldRollBack, rollout.Because(rollout.ReasonCanaryNotReady,
			"only %d of %d new pods were ready by the progress deadline of %s", current.Available, current.Desired, f.seen.ProgressDeadline), true}
	}
	return nil
}

func (f *facts) checkPassed() *ending {
	switch a := f.seen.Analysis; {
	case a.Verdict != judge.Pass:
		return nil
	case !f.Excuse.IsZero():
		return &ending{outcome: v1alpha1.Undecided, Cause: f.Excuse}
	case !a.sideBySide() && a.Load > 0 && a.Load < lostLoad:
		return &ending{outcome: v1alpha1.Undecided, Cause: rollout.Because(rollout.ReasonLoadChanged,
			"no metric is worse, but the app completes only %.0f%% as many requests as before; check whether the rest hang or never arrive", 100*a.Load)}
	case a.passedWithinSwing() != "":
		return &ending{outcome: v1alpha1.Undecided, Cause: rollout.Because(rollout.ReasonUnsteadyMetric,
			"no metric is worse, but %s was so unsteady before the release that a regression could be hidden", a.passedWithinSwing())}
	default:
		return &ending{outcome: v1alpha1.WouldPromote, Cause: rollout.Cause{Reason: rollout.ReasonAnalysisPassed, Message: a.Summary}}
	}
}

// unjudgeable says why only the pods are watched, if so.
func (f *facts) unjudgeable() rollout.Cause {
	if f.Old == "" {
		return rollout.Because(rollout.ReasonNothingToJudge, "Kubernetes has deleted the previous ReplicaSet, so the old pods cannot be found; set revisionHistoryLimit to 1 or more")
	}
	return f.seen.Unjudgeable
}

func (f *facts) watchedUntil() time.Time {
	if f.RolledOutAt.IsZero() || f.unjudgeable().IsZero() {
		return time.Time{}
	}
	return f.RolledOutAt.Add(podsOnly)
}

// checkOver ends a release for which no more evidence will come. The pods get their time first.
func (f *facts) checkOver() *ending {
	a, stuck := f.seen.Analysis, f.reached(f.progressDeadline())
	why := rollout.Cause{Reason: rollout.ReasonInconclusive, Message: a.Summary}
	switch {
	case f.reached(f.watchedUntil()), stuck && !f.ServingAt.IsZero() && !f.unjudgeable().IsZero():
		why = f.unjudgeable()
	case stuck && f.ServingAt.IsZero():
		why = rollout.Cause{Reason: rollout.ReasonNoData, Message: "no new pod has served traffic: " + cmp.Or(f.seen.Fault.Message, "the Deployment is paused, or has no replicas")}
	case !a.Over || f.RolledOutAt.IsZero() && !stuck:
		return nil
	case !f.Excuse.IsZero():
		why = f.Excuse
	case a.Verdict == judge.NoData:
		why.Reason = rollout.ReasonNoData
	}
	return &ending{outcome: v1alpha1.Undecided, Cause: why}
}

func (f *facts) conclude(e ending) Decision {
	s, a := f.State, f.seen.Analysis
	switch e.outcome {
	case v1alpha1.WouldRollBack:
		s.Suspect, s.Undo = true, f.undo()
		f.weigh(&s, e)
	case v1alpha1.WouldPromote:
		f.weigh(&s, e)
	case v1alpha1.CutShort:
		s.Suspect = s.RolledOutAt.IsZero() || a.Harm || a.Steps < harmlessSteps || a.Verdict == judge.NoData
	default:
		s.Suspect = s.ServingAt.IsZero()
	}
	if a.Past > 0 {
		s.BeforeFrom = s.BeforeUntil.Add(-a.Past)
	}
	return end(s, e.outcome, e.Cause, f.now)
}

func end(s State, outcome v1alpha1.ObservedOutcome, why rollout.Cause, now time.Time) Decision {
	if outcome != v1alpha1.WouldRollBack {
		s.Undo = ""
	}
	s.Outcome, s.Result, s.EndedAt, s.Fault = outcome, why, now, rollout.Sighting{}
	notice := rollout.Notice{Cause: s.Summary(), Warning: outcome == v1alpha1.WouldRollBack}
	// The next release may have begun already.
	return Decision{State: s, Notices: []rollout.Notice{notice}, Wake: now}
}
