package status

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/record"
)

// Observing is an observed app just after a step, from which the daemon writes its Canary's status.
type Observing struct {
	Canary *v1alpha1.Canary
	// ObserveOnly says that the daemon cannot enforce.
	ObserveOnly bool
	// Running is the revision that Kubernetes runs or rolls toward. While enforcement has yet to let the Deployment go,
	// it is the Deployment's own, and Approved is set.
	Running, Approved string
	Latest            *v1alpha1.Rollout
	// Problem says why the next release could not be judged.
	Problem rollout.Cause
}

// Warning is what the Canary's owner must see to, if anything.
func (o Observing) Warning() rollout.Cause {
	c, because := o.Canary, ptr.Deref(o.Canary.Status.Policy, v1alpha1.PolicyInForce{}).ObservedBecause
	switch {
	case o.Approved != "" && o.Approved != o.Running:
		return rollout.Because(rollout.ReasonStillHeld, "revision %s was held while the Canary enforced, and stays held until the pod template changes; "+
			"apply a new version, or the approved revision %s", o.Running, o.Approved)
	case c.Spec.Mode == v1alpha1.ModeObserve && because == "":
	case o.ObserveOnly:
		return rollout.Because(rollout.ReasonObserveOnly, "releases are judged but not held, because Haldane is installed only to observe; "+
			"set the mode to observe, or ask its admin to upgrade the chart with observeOnly=false")
	case because != "":
		if i := slices.IndexFunc(c.Status.Lacks, func(lack v1alpha1.Cause) bool { return lack.Reason == because }); i >= 0 {
			return rollout.Because(rollout.Reason(because), "releases are judged but not held, although the policy enforces: %s", c.Status.Lacks[i].Message)
		}
	case c.Unchecked:
		return rollout.Because(rollout.ReasonUnchecked, "releases are judged but not held, because this Canary was written while Haldane's webhook was not checking permissions; "+
			"read it, and to enforce it run: %s", policy.CheckCommand("canaries", c.Namespace, c.Name))
	}
	return o.Problem
}

// Summarise is always Observing, and so Ready: an observed Canary never holds up or fails the tool that applies it.
func (o Observing) Summarise() v1alpha1.CanaryStatus {
	last, cause := record.LoadObservation(o.Latest), o.Warning()
	current := last.Outcome != "" && last.Revision.Name == o.Running
	switch {
	case current && (last.Open() || last.Outcome == v1alpha1.WouldRollBack) && cause == o.Problem, current && cause.IsZero():
		cause = last.Summary()
	case current && last.Outcome == v1alpha1.WouldRollBack:
		cause = rollout.Because(rollout.ReasonWouldRollBack, "%s. Meanwhile, %s", strings.SplitN(cause.Message, "; ", 2)[0], last.Summary().Message)
	case o.Approved != "":
		cause = cmp.Or(cause, rollout.Because(rollout.ReasonFinishing, "removing what remains from enforce mode"))
	case cause.IsZero():
		cause = rollout.Because(rollout.ReasonObserving, "the next rolling update will be judged, and not held")
	}
	summary := Summary(v1alpha1.StateObserving, cause)
	summary.Revision, summary.Approved = o.Running, o.Approved
	if current {
		summary.Rollout = o.Latest.Name
	}
	if current && (last.Open() || last.Outcome == v1alpha1.WouldRollBack) {
		summary.Changes = ChangeSummary(o.Latest)
	}
	return summary
}

// Observed reports whether the daemon has said that it only judges the app's releases.
func (a App) Observed() bool {
	return a.Canary != nil && a.Canary.Status.State == v1alpha1.StateObserving
}

// NothingToSteer is the answer to a command for an observed Canary.
func NothingToSteer(canary *v1alpha1.Canary) string {
	return "Canary " + canary.Name + " only observes, so Haldane holds no release that could be steered; " +
		"after a bad release, `haldane status " + canary.Name + " -n " + canary.Namespace + "` shows the command that undoes it"
}

// The outcomes of a wait for an observed release.
const (
	OutcomeWouldPromote  = Outcome(v1alpha1.WouldPromote)
	OutcomeWouldRollBack = Outcome(v1alpha1.WouldRollBack)
	OutcomeUndecided     = Outcome(v1alpha1.Undecided)
)

// observedAnswer waits for the verdict or, where there will be none, for the rolling update.
func (w *Waiter) observedAnswer(a App) *Ending {
	status, r := a.Canary.Status, a.Rollout
	switch {
	case status.Reason == string(rollout.ReasonStillHeld):
		return w.End(v1alpha1.StateBlocked, status.Reason, "blocked: %s", status.Message)
	case status.Revision != w.template.Name():
		w.Pending = "Kubernetes has not yet started revision " + w.describe()
		return nil
	}
	outcome := record.LoadObservation(r).Outcome
	if outcome != "" {
		w.running = r.Name
	}
	switch w.Pending = a.Unfinished(); {
	case outcome == v1alpha1.Judging:
		w.Pending = "the release is still being judged"
		return nil
	case outcome == v1alpha1.WouldRollBack, outcome == v1alpha1.Undecided, outcome == v1alpha1.WouldPromote && w.Pending == "":
		return w.observedEnding(r)
	case w.Pending == "":
		return w.End(v1alpha1.StateStable, status.Reason, "stable: revision %s runs on all pods, and was not judged", w.describe())
	case a.pastProgressDeadline():
		return w.End(v1alpha1.StateStalled, string(rollout.ReasonProgressDeadlineExceeded),
			"stalled: revision %s is past the Deployment's progress deadline: %s", w.describe(), w.Pending)
	}
	return nil
}

// observedEnding is nil for a release that has no verdict yet, or was replaced before it had one.
func (w *Waiter) observedEnding(r *v1alpha1.Rollout) *Ending {
	switch s := record.LoadObservation(r); s.Outcome {
	case v1alpha1.WouldPromote, v1alpha1.WouldRollBack, v1alpha1.Undecided:
		return w.End(Outcome(s.Outcome), string(s.Result.Reason), "observed: %s", s.Summary().Message)
	default:
		return nil
	}
}

// ObservedHeading says in a few words what became of an observed release.
func ObservedHeading(o *v1alpha1.Observation) string {
	return map[v1alpha1.ObservedOutcome]string{
		v1alpha1.Judging: "Being judged", v1alpha1.WouldPromote: "Would promote", v1alpha1.WouldRollBack: "Would roll back",
		v1alpha1.Undecided: "No verdict", v1alpha1.CutShort: "Cut short", v1alpha1.NotJudged: "Not judged",
	}[o.Outcome]
}

func (c *adviser) observed() {
	r := c.app.Rollout
	if !record.IsObserved(r) {
		return
	}
	switch o := r.Status.Observation; {
	case o.Outcome == v1alpha1.Judging:
		c.run("wait", "wait for the verdict")
	case o.Undo != "":
		c.add(o.Undo, "go back to revision "+r.Spec.Previous)
	}
	if len(JudgedPhases(r)) > 0 {
		c.run("explain", "see the evidence in full")
	}
}
