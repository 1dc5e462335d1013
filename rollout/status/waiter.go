package status

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/record"
	"github.com/haldane-dev/haldane/rollout/release"
	"github.com/haldane-dev/haldane/rollout/workload"
)

const (
	// BlockedGrace lets the rest of a chart arrive.
	BlockedGrace = 10 * time.Second
	// absentGrace ends a wait with no timeout for a Canary that never comes, such as a mistyped one.
	absentGrace = time.Minute
)

// Outcome is how the wait for a revision has ended: one of a Canary's states, or one of those below.
type Outcome = v1alpha1.CanaryState

// The outcomes that are no state.
const (
	OutcomeSuperseded  Outcome = "Superseded"
	OutcomeDeleted     Outcome = "Deleted"
	OutcomeNotFound    Outcome = "NotFound"
	OutcomeTimedOut    Outcome = "TimedOut"
	OutcomeInterrupted Outcome = "Interrupted"
)

// Ending is what became of one revision. Its JSON is part of the output of `haldane wait`.
type Ending struct {
	Outcome  Outcome `json:"outcome"`
	Reason   string  `json:"reason,omitempty"`
	Message  string  `json:"message"`
	Revision string  `json:"revision,omitempty"`
	Rollout  string  `json:"rollout,omitempty"`
}

// Waiter decides, from one look at an app after another, what became of the first revision that it saw.
type Waiter struct {
	// Patient waits for a Canary to be created for as long as it takes.
	Patient bool
	// Pending says what the answer waits for.
	Pending string

	deployment string
	template   workload.Template
	// revision is the daemon's name for that template with its ConfigMaps, once that is known.
	revision string
	// attempt is the last that was seen, and says what the revision changes.
	attempt *v1alpha1.Rollout
	// release is set where a Release brings the revision.
	canary, release types.UID
	// running names the attempt that was seen to be trying the revision.
	running                   string
	absentSince, blockedSince time.Time
}

// Observe takes in one more look, and returns nil while there is no answer.
func (w *Waiter) Observe(a App, now time.Time) *Ending {
	if w.canary != "" && (a.Canary == nil || a.Canary.UID != w.canary) {
		return w.End(OutcomeDeleted, "", "the Canary was deleted")
	}
	if a.Deployment != nil && w.deployment != a.Deployment.Name {
		w.deployment, w.template, w.revision = a.Deployment.Name, a.Template, ""
	}
	if a.Canary == nil {
		return w.absent(a, now)
	}
	if last := a.lastRelease(); last != nil && w.canary == "" {
		w.release = last.UID
	}
	w.canary, w.attempt = a.Canary.UID, cmp.Or(a.Rollout, w.attempt)
	status := a.Canary.Status
	blocked := a.Fresh() && status.State == v1alpha1.StateBlocked
	switch {
	case w.release != "" && !blocked:
		w.blockedSince = time.Time{}
		return w.releaseAnswer(a)
	case a.Deployment != nil && a.Template != w.template && w.release == "":
		return w.End(OutcomeSuperseded, "", "superseded: revision %s was replaced by %s", w.describe(), describe(a.Template))
	case blocked:
		return w.blocked(status.Reason, status.Message, now)
	case a.Deployment == nil:
		return w.blocked(string(rollout.ReasonDeploymentNotFound), "there is no Deployment "+a.DeploymentName(), now)
	}
	w.blockedSince = time.Time{}
	switch {
	case !a.Fresh():
		w.Pending = "the daemon has not reported on revision " + w.describe() + " yet"
		return nil
	case a.Observed():
		return w.observedAnswer(a)
	case a.Piped():
		return w.pipedAnswer(a)
	}
	return w.answer(a)
}

func (w *Waiter) absent(a App, now time.Time) *Ending {
	w.Pending, w.absentSince = a.Absence(), cmp.Or(w.absentSince, now)
	lasted := now.Sub(w.absentSince)
	if (lasted >= absentGrace && !w.Patient) || (lasted >= BlockedGrace && a.Orphaned()) {
		return w.End(OutcomeNotFound, "", "%s", w.Pending)
	}
	return nil
}

func (w *Waiter) blocked(reason, message string, now time.Time) *Ending {
	w.Pending, w.blockedSince = "blocked: "+message, cmp.Or(w.blockedSince, now)
	if now.Sub(w.blockedSince) < BlockedGrace {
		return nil
	}
	return w.End(v1alpha1.StateBlocked, reason, "%s", w.Pending)
}

// answer reads a status that is about the awaited revision.
func (w *Waiter) answer(a App) *Ending {
	status, r := a.Canary.Status, a.Rollout
	if len(status.Incoming) == 0 && w.release == "" && rollout.TemplateName(status.Revision) == w.template.Name() {
		if w.revision = cmp.Or(w.revision, status.Revision); w.revision != status.Revision {
			return w.End(OutcomeSuperseded, "", "superseded: revision %s was replaced by %s, because a ConfigMap changed", w.describe(), status.Revision)
		}
	}
	switch status.State {
	case v1alpha1.StateStable:
		return w.stable(a)
	case v1alpha1.StateRolledBack:
		if r != nil && r.Status.Forgiven {
			w.Pending = "the retry of revision " + w.describe() + " has not started yet"
			return nil
		}
		w.running = status.Rollout
		if r != nil && r.Status.Result != nil {
			return w.rolledBack(*r.Status.Result, status.Phase)
		}
		return w.rolledBack(v1alpha1.Cause{Reason: status.Reason, Message: status.Message}, status.Phase)
	case v1alpha1.StateStalled:
		w.running = status.Rollout
		return w.End(status.State, status.Reason, "stalled: revision %s needs a person: %s", w.describe(), status.Message)
	case v1alpha1.StateBypassed:
		return w.End(status.State, status.Reason, "bypassed: %s", status.Message)
	default:
		if r != nil && r.Spec.Revision == w.name() && rollout.Stage(r.Status.Stage).Active() {
			w.running = r.Name
		}
		w.Pending = "the rollout is still running: " + cmp.Or(status.Message, status.Reason)
		return nil
	}
}

// stable waits for the Deployment's own rolling update, which a first install has too.
func (w *Waiter) stable(a App) *Ending {
	w.Pending = a.Unfinished()
	switch reason := a.Canary.Status.Reason; {
	case w.Pending != "" && a.pastProgressDeadline():
		return w.End(v1alpha1.StateStalled, string(rollout.ReasonProgressDeadlineExceeded),
			"stalled: revision %s is approved, but the Deployment exceeded its progress deadline: %s", w.describe(), w.Pending)
	case w.Pending != "":
		return nil
	case w.running != "":
		return w.promoted(reason)
	default:
		return w.End(v1alpha1.StateStable, reason, "stable: revision %s runs on all pods", w.describe())
	}
}

// pipedAnswer ends a wait once the groups get what they ask for, and main's own rolling update is over.
func (w *Waiter) pipedAnswer(a App) *Ending {
	switch status := a.Canary.Status; {
	case status.State == v1alpha1.StateStalled:
		return w.End(status.State, status.Reason, "stalled: %s", status.Message)
	case status.State != v1alpha1.StateStable:
		w.Pending = status.Message
		return nil
	case a.Unfinished() != "":
		return w.stable(a)
	default:
		return w.End(status.State, status.Reason, "stable: main runs revision %s; %s", w.describe(), status.Message)
	}
}

// lastRelease returns the Release that was the last thing asked of the app, or nil.
func (a App) lastRelease() *v1alpha1.Release {
	if len(a.Releases) == 0 {
		return nil
	}
	last, status, r := &a.Releases[len(a.Releases)-1], a.Canary.Status, a.Rollout
	if !last.Status.State.Ended() {
		return last
	}
	if last.Status.State != v1alpha1.ReleaseRolledBack || !a.Fresh() || r == nil {
		return nil
	}
	own := last.Status.Rollout == r.Name
	neverBegan := RejectedSince(r, last) != nil
	// A Release's status is written before its Canary's, which may so still name its revision.
	nothingSince := status.Revision == status.Approved || (own && status.Revision == r.Spec.Revision)
	if nothingSince && (own || neverBegan) {
		return last
	}
	return nil
}

// releaseAnswer follows a Release in place of the Deployment's template.
func (w *Waiter) releaseAnswer(a App) *Ending {
	i := slices.IndexFunc(a.Releases, func(r v1alpha1.Release) bool { return r.UID == w.release })
	if i < 0 {
		return w.End(OutcomeDeleted, "", "the Release was deleted")
	}
	spec, status := a.Releases[i].Spec, a.Releases[i].Status
	w.template, w.running = release.Template(release.RenderFor(spec, rollout.StablePhase)), status.Rollout
	switch {
	case status.State == v1alpha1.ReleasePromoted:
		return w.promoted(status.Reason)
	case status.State == v1alpha1.ReleaseRolledBack:
		return w.rolledBack(v1alpha1.Cause{Reason: status.Reason, Message: status.Message}, status.Phase)
	case status.State == v1alpha1.ReleaseSuperseded:
		w.running = ""
		return w.End(OutcomeSuperseded, status.Reason, "superseded: release %s: %s", spec.Name, status.Message)
	case a.Fresh() && a.Canary.Status.State == v1alpha1.StateStalled && a.Canary.Status.Rollout == status.Rollout:
		return w.answer(a)
	}
	w.Pending = "release " + spec.Name + ": " + cmp.Or(status.Message, "the daemon has not started it yet")
	return nil
}

// Recorded returns the attempt's own ending, if it came to one before its revision was replaced.
func (w *Waiter) Recorded(r *v1alpha1.Rollout) *Ending {
	if r == nil || r.Status.Result == nil || record.Load(r).Ending == rollout.Reverted {
		return nil
	}
	switch rollout.Stage(r.Status.Stage) {
	case rollout.StageObserved:
		return w.observedEnding(r)
	case rollout.Promoted:
		return w.promoted(r.Status.Result.Reason)
	case rollout.Demoting, rollout.DemotionStalled, rollout.RolledBack:
		return w.rolledBack(*r.Status.Result, r.Status.Phase)
	default:
		return nil
	}
}

func (w *Waiter) promoted(reason string) *Ending {
	return w.End(v1alpha1.StateStable, reason, "promoted: revision %s runs on all pods", w.describe())
}

func (w *Waiter) rolledBack(cause v1alpha1.Cause, phase string) *Ending {
	if phase != "" {
		phase = " at " + phase
	}
	return w.End(v1alpha1.StateRolledBack, cause.Reason, "rolled back: revision %s%s: %s", w.describe(), phase, cause.Message)
}

// End returns an ending that names the awaited revision and its attempt, as far as they are known.
func (w *Waiter) End(outcome Outcome, reason, layout string, args ...any) *Ending {
	e := &Ending{Outcome: outcome, Reason: reason, Message: fmt.Sprintf(layout, args...), Rollout: w.running}
	if w.template != "" {
		e.Revision = w.name()
	}
	return e
}

func describe(template workload.Template) string {
	return WithImages(template.Name(), template.Images())
}

func (w *Waiter) name() string { return cmp.Or(w.revision, w.template.Name()) }

func (w *Waiter) describe() string { return describeAttempt(w.name(), w.template.Images(), w.attempt) }
