package rollout

import (
	"strings"
	"time"
)

// State is one attempt to roll out one revision. The zero State is none yet.
type State struct {
	// Number counts the Deployment's attempts from 1. A step that returns a new one began an attempt.
	Number      int
	Revision    Revision
	Previous    string // the revision approved when the attempt began
	Trigger     Trigger
	Fingerprint string // of the policy that the attempt runs under
	Release     string // the ID of the release that brought the revision, if one did

	Stage    Stage
	Substage Substage
	Phases   []Phase
	Phase    int // index of the present phase, or of the last one reached

	// Wait says what the attempt waits for, and is zero once it has ended.
	Wait Wait
	// Ending says how the attempt was promoted, demoted or superseded, and Result says why.
	Ending Ending
	Result Cause

	StartedAt, EndedAt time.Time

	PausedBy string
	// Hotfix is the note that has marked the revision as a hot fix in this attempt.
	Hotfix string
	// ApprovedBy names who let the attempt start, where the policy requires that.
	ApprovedBy string
	// OverriddenBy names who let the attempt ignore windows and freezes.
	OverriddenBy string
	// Restoring says that the revision was rejected after its approval, so Haldane puts the last stable template back.
	Restoring bool
	// ControlDropped says that the control could not run, so main stands in for it.
	ControlDropped bool
	// CanaryLimit is how many of the canary's pods have room, or 0 where all have.
	CanaryLimit int
	// Borrowing says that the canary had no room beside main, and so runs in place of main's pods.
	Borrowing bool
	// Provisional says that the canary is being compared with main, since it serves and the rest is late.
	Provisional bool
	// Forgiven lets a rejected revision be tried again.
	Forgiven bool
	// StartReplicas is main's replica count before the groups could sway its autoscaler.
	StartReplicas int
	Traffic       Traffic
	Restart       Restart
	// RestartedFor names the held template, if it has been restarted since it was rejected.
	RestartedFor string
	Commands     []Receipt
	Sightings    []Sighting
	// Shares and Zones are for the analysis, and only grow. Zones is by pod.
	Shares []Share
	Zones  map[string]string
}

// Traffic is what has been asked of the routes. It passes from one attempt to the next, and is zero
// once they are restored and the groups' Services are gone.
type Traffic struct {
	// Router and DrainDelay are copied from the policy, since the routes must be restored even if that changes.
	Router     string
	DrainDelay time.Duration
	Split      Split
	// Since is when the routes were first seen to carry Split, or zero.
	Since time.Time
	// Resets counts how often the split was overwritten in this phase.
	Resets int
	// Abandoned says that this attempt writes no more weights.
	Abandoned bool
}

// Revision names a pod template, with the content of its ConfigMaps.
type Revision struct {
	// Name is the template's. Where a ConfigMap has changed since Haldane first saw it, a hyphen and a digest follow.
	Name string
	// HashWithoutRestarts is the same for templates that differ only by a restart.
	HashWithoutRestarts string
}

// TemplateName returns the part of a revision's name that is its template's.
func TemplateName(revision string) string {
	name, _, _ := strings.Cut(revision, "-")
	return name
}

// Trigger says why an attempt began. All but NewRevision and Retry go straight to stable.
type Trigger string

// The triggers.
const (
	NewRevision     Trigger = "NewRevision"
	Retry           Trigger = "Retry"
	FirstDeployment Trigger = "FirstDeployment"
	Reapplied       Trigger = "Reapplied"
	Restarted       Trigger = "Restart"
	Return          Trigger = "Return"
	Hotfix          Trigger = "Hotfix"
)

// Phase is one step of an attempt, as planned and then as it went.
type Phase struct {
	Name    string
	Percent Percent
	Rules   Rules
	Pods    Counts
	// Achieved is the share of traffic that the pod counts or the weights should give the new version.
	Achieved Percent
	Outcome  Outcome
	// AdvancedBy names who opened the gate by hand.
	AdvancedBy string
	// ConsentBy names who let the phase change config that other workloads use.
	ConsentBy string
	// ServingAt is when the groups were ready at this size.
	StartedAt, ServingAt, EndedAt time.Time
	// EvidenceFrom is the start of the analysis, which may lie in an earlier phase. The first release stored none.
	EvidenceFrom time.Time
	ReplicaSets  ReplicaSets
	Unjudged     []Stretch
	Runs         []Run
	// ProvenAt is when nothing but the gate was left.
	ProvenAt time.Time
	// ProvenLater records [Judging.ClearsOnly], for those who read the evidence.
	ProvenLater bool
}

// Stretch is a time in which the groups did not get their shares. To is zero while it lasts.
type Stretch struct {
	From, To time.Time
	Why      string
}

// ReplicaSets names the pods that an analysis compares.
type ReplicaSets struct {
	Canary, Control string
	Main            []string
}

// Outcome is how a phase went.
type Outcome string

// The outcomes.
const (
	Pending     Outcome = "Pending"
	Running     Outcome = "Running"
	Passed      Outcome = "Passed"
	Advanced    Outcome = "Advanced" // by a person
	Unproven    Outcome = "Unproven" // inconclusive, with no harm shown
	Skipped     Outcome = "Skipped"
	Failed      Outcome = "Failed"
	Interrupted Outcome = "Interrupted"
)

// Cause is a stable reason for programs, and a message for people.
// Its JSON is stored in the annotation haldane.dev/pipeline.
type Cause struct {
	Reason  Reason `json:"Reason"`
	Message string `json:"Message"`
}

// IsZero reports whether there is no cause.
func (c Cause) IsZero() bool { return c.Reason == "" }

// Wait is a cause with its deadline.
type Wait struct {
	Cause
	Since, Deadline time.Time
}

// MayBePinned reports whether requests may still reach main through a Service that selects one ReplicaSet.
func (t Traffic) MayBePinned(now time.Time) bool {
	return t.Router != "" && (t.Split.Pinned || t.Since.IsZero() || now.Before(t.Since.Add(t.DrainDelay)))
}

// Restart is a replacement of main's pods that is under way while another revision is held.
type Restart struct {
	// Before picks the pods to replace: those that are no younger.
	Before, Deadline time.Time
}

// Receipt records a command, so that it takes effect once.
type Receipt struct {
	ID      string
	Verb    Verb
	By, Why string
	At      time.Time
	Answer  Answer
	Message string
}

// Answer is what became of a command.
type Answer string

// The answers.
const (
	Applied Answer = "Applied"
	Refused Answer = "Refused"
)
