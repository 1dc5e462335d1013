// Package notify tells Slack, Teams and signed webhooks of rollouts. Only an admin's file holds addresses.
package notify

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/status"
)

// Kind is what has happened.
type Kind string

// The kinds of event.
const (
	Started    Kind = "started"
	Advanced   Kind = "advanced"
	Waiting    Kind = "waiting"
	Promoted   Kind = "promoted"
	RolledBack Kind = "rolledBack"
	Superseded Kind = "superseded"
	Stalled    Kind = "stalled"
	Blocked    Kind = "blocked"
	Bypassed   Kind = "bypassed"
)

func usualKinds() []Kind {
	return []Kind{Started, Waiting, Promoted, RolledBack, Stalled, Blocked, Bypassed, WouldRollBack}
}
func allKinds() []Kind { return append(usualKinds(), Advanced, Superseded, WouldPromote, Undecided) }

// Event is one thing to tell of. A webhook gets it as it is.
type Event struct {
	Kind       Kind     `json:"-"`
	Namespace  string   `json:"namespace"`
	Canary     string   `json:"canary"`
	Deployment string   `json:"deployment"`
	Rollout    string   `json:"rollout,omitempty"`
	Revision   string   `json:"revision,omitempty"`
	Images     []string `json:"images,omitempty"`
	Phase      string   `json:"phase,omitempty"`
	Reason     string   `json:"reason"`
	Message    string   `json:"message"`
	// Verdict is the judge's latest in this rollout, and Sentence says it in words.
	Verdict  judge.Verdict `json:"verdict,omitempty"`
	Sentence string        `json:"sentence,omitempty"`
	// Changes says in one line what the rollout changes, with no value that may be secret.
	Changes string `json:"changes,omitempty"`
	// Contributors names the route, the status and the pod that account for most of a failed metric.
	Contributors string `json:"contributors,omitempty"`
	// Details is the command that shows more of a failure, such as the log, which is never sent.
	Details string `json:"details,omitempty"`
	// Confidence and Undo are for a release that was only observed. Undo is a command.
	Confidence v1alpha1.Confidence `json:"confidence,omitempty"`
	Undo       string              `json:"undo,omitempty"`
	Link       string              `json:"link,omitempty"`

	at time.Time
	// subject tells the Canary or Rollout from an earlier one of the same name.
	subject string
}

// The bounds on what an event holds, so that a full queue is small.
const (
	maxText   = 1000
	maxImages = 8
	maxImage  = 300
)

// OfNotice returns the event that a notice of the state machine calls for, if any. The Rollout is as just saved.
func OfNotice(canary *v1alpha1.Canary, latest *v1alpha1.Rollout, notice rollout.Notice) (Event, bool) {
	if latest == nil || latest.Spec.Trigger == string(rollout.FirstDeployment) {
		return Event{}, false
	}
	e := describe(canary, latest, notice.Cause)
	if o := latest.Status.Observation; o != nil {
		return ofObservation(e, o, notice)
	}
	switch notice.Reason {
	case rollout.ReasonStarted:
		e.Kind = Started
	case rollout.ReasonPhasePassed, rollout.ReasonPhaseAdvanced, rollout.ReasonPhaseUnproven:
		// The Rollout has moved on to the next phase.
		e.Kind, e.Phase = Advanced, notice.Phase
	case rollout.ReasonPromoted:
		e.Kind = Promoted
		if why := latest.Status.Result; why != nil {
			e.Message = clip(e.Message+": "+why.Message, maxText)
		}
	case rollout.ReasonRolledBack:
		e.Kind = RolledBack
	case rollout.ReasonSuperseded:
		e.Kind = Superseded
	}
	if why := latest.Status.Result; why != nil && string(notice.Reason) == latest.Status.Stage {
		e.Reason = why.Reason
	}
	return e, e.Kind != ""
}

// OfStatus returns the event that a Canary's new status calls for, if any.
func OfStatus(canary *v1alpha1.Canary, latest *v1alpha1.Rollout, after v1alpha1.CanaryStatus) (Event, bool) {
	before := canary.Status
	same := before.State == after.State && before.Reason == after.Reason
	var kind Kind
	switch {
	case same && before.Rollout == after.Rollout && before.Phase == after.Phase:
	case after.State == v1alpha1.StateStalled:
		kind = Stalled
	case after.State == v1alpha1.StateBlocked && !same:
		kind, latest = Blocked, nil
	case after.State == v1alpha1.StateBypassed && !same:
		kind, latest = Bypassed, nil
	case after.State == v1alpha1.StateProgressing && status.WaitFor(rollout.Reason(after.Reason)).EndedBy == status.Decider:
		kind = Waiting
	}
	if kind == "" {
		return Event{}, false
	}
	e := describe(canary, latest, rollout.Cause{Reason: rollout.Reason(after.Reason), Message: after.Message})
	e.Kind = kind
	return e, true
}

func describe(canary *v1alpha1.Canary, latest *v1alpha1.Rollout, why rollout.Cause) Event {
	e := Event{
		Namespace: canary.Namespace, Canary: canary.Name, Deployment: canary.Spec.Deployment,
		Reason: string(why.Reason), Message: clip(why.Message, maxText), subject: string(canary.UID),
	}
	if latest == nil {
		return e
	}
	e.Rollout, e.Revision, e.Phase, e.subject = latest.Name, latest.Spec.Revision, latest.Status.Phase, string(latest.UID)
	e.Changes, e.Contributors = clip(status.ChangeSummary(latest), maxText), clip(status.ContributorSummary(latest), maxText)
	if len(status.FailuresOf(latest)) > 0 {
		e.Details = fmt.Sprintf("haldane explain --rollout %s -n %s", latest.Name, canary.Namespace)
	}
	for _, image := range latest.Spec.Images[:min(len(latest.Spec.Images), maxImages)] {
		e.Images = append(e.Images, clip(image, maxImage))
	}
	for _, phase := range slices.Backward(latest.Status.Phases) {
		if result, judged := status.ResultOf(phase); judged {
			e.Verdict, e.Sentence = result.Verdict, clip(result.Summary, maxText)
			break
		}
	}
	return e
}

// occasion is the same for an event that only repeats another.
func (e Event) occasion() string {
	return strings.Join([]string{e.subject, e.Namespace, e.Canary, string(e.Kind), e.Phase, e.Reason}, " ")
}

// id stays the same over an event's retries.
func (e Event) id() string {
	return fmt.Sprintf("msg_%.12x", sha256.Sum256([]byte(e.occasion()+e.at.String())))
}

func (e Event) title() string {
	return e.Namespace + "/" + e.Canary + " " + cmp.Or(map[Kind]string{
		Started: "has started a canary", Advanced: "has finished " + e.Phase, Waiting: "needs a decision",
		Stalled: "is stalled", Blocked: "is blocked", RolledBack: "was rolled back",
		WouldRollBack: "has a bad release, which is still running", WouldPromote: "has a release that would have passed", Undecided: "has a release with no verdict",
	}[e.Kind], "was "+string(e.Kind))
}

// clip cuts text to at most so many bytes.
func clip(text string, most int) string {
	const more = "…"
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most-len(more)], "") + more
}
