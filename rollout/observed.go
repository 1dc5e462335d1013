package rollout

import "time"

// Observed is the cluster's side of one Deployment at one moment.
type Observed struct {
	Names      Names
	Management Management
	// Observing says that Removed means a Canary which now only observes.
	Observing bool
	// Template is the revision that the Deployment asks for.
	Template Revision
	Release  Release
	// Hotfix is the note that marks Template as a hot fix.
	Hotfix string
	// PausedBy names who paused the Deployment on purpose.
	PausedBy string
	// Size holds the replica count that its owner asked for, even while main is shrunk.
	Size Size

	Main            Main
	Canary, Control Group
	Service         Service
	Routes          Routes
	// ServicesFault says why the groups' Services cannot be created.
	ServicesFault Fault
	Autoscaler    Autoscaler

	// Jobs holds the runs that exist, by ID. Those of earlier attempts have IDs of some other form.
	Jobs map[string]Execution
	// JobsStopping says that a Job which is gone still has a pod that runs.
	JobsStopping bool
	Closure      Closure
	// Queued says that as many canaries run as the admin allows.
	Queued bool
	// Obstacle keeps a rollout from starting or advancing.
	Obstacle Cause
	// Analysis is the latest verdict on the phase that State.Judged names, or zero.
	Analysis Analysis
	// UnwatchedSince is set by a daemon that has yet to take that analysis up: it is when the last one reported on it.
	UnwatchedSince time.Time
	// Zones has the zone of each pod, by name, while an analysis runs.
	Zones map[string]string
	// Command is the oldest that has no receipt, or zero.
	Command Command
}

// Management says whether Haldane manages a Deployment.
type Management int

// The kinds of management.
const (
	Managed   Management = iota
	Removed              // its Canary is gone, and the hold is still in place
	Unmanaged            // bypassed, or never adopted
)

// Record is what Haldane keeps on the Deployment itself.
type Record struct {
	Replicas int
	Paused   bool
	Approved Revision
	// History holds the last revisions that completed stable and were not undone, newest first.
	History []Revision
	Health  Health
	Message string
}

// Health sums a rollout up for a GitOps tool that sees only the Deployment.
type Health string

// The kinds of health.
const (
	HealthStable      Health = "Stable"
	HealthProgressing Health = "Progressing"
	HealthRolledBack  Health = "RolledBack"
	HealthStalled     Health = "Stalled"
	HealthOrphaned    Health = "Orphaned"
)

// Main is the user's own Deployment.
type Main struct {
	Record
	Available int
	// Running counts the pods that have not been told to stop, and Unplaced those among them that no node takes.
	Running, Unplaced int
	// Fault says why a pod cannot be created or scheduled. The latter is observed only while a group exists.
	Fault Fault
	// Lagging says that Available was counted before the last write.
	Lagging bool
	// Settled says that all pods run the approved revision, and are available.
	Settled bool
	// ApprovedDown says that no pod of the approved revision is available.
	ApprovedDown bool
	// OneVersion says that all pods belong to one ReplicaSet, which a Service can be pinned to.
	OneVersion   bool
	LastProgress time.Time
	// ReplicaSets are those to compare a canary with.
	ReplicaSets []string
	// StrayReplicaSets are idle ReplicaSets that Kubernetes would start, after a scale to zero, instead of the approved one.
	StrayReplicaSets []string
	// Retained lists the revisions whose templates can be restored.
	Retained []string
	// OtherConfig lists those among them that were released with other config.
	OtherConfig []string
	// Predecessors name the revisions that the adopted one replaced, until another is approved.
	Predecessors []string
	// LastRewrite is the ID of the last command that changed the template.
	LastRewrite string
	// RejectedEarlier says that the held revision had been rolled back when the backup was taken that main was restored from.
	RejectedEarlier bool
	// Pinned says that it must stay paused for the sake of its config, and OnCopies that it still names copies of that.
	Pinned, OnCopies bool
	// Trouble tells its owner what it lacks in order to start pods as before.
	Trouble string
	// Pods are observed only during a restart, and while one is stale.
	Pods []Pod
}

// Pod is one of main's pods that is not on its way out.
type Pod struct {
	Name    string
	Created time.Time
	Ready   bool
	// Stale says that it may have read config which is not approved, or cannot start without config which is gone.
	Stale bool
}

// Group is the canary or the control.
type Group struct {
	Exists bool
	// Attempt is the number of the attempt that its template was made for.
	Attempt int
	// Render names that template, for the canary of a Release.
	Render             string
	Desired, Available int
	// Running counts the pods that have not been told to stop, which can outlast the group.
	Running int
	// Unplaced counts those among them that no node takes.
	Unplaced int
	Lagging  bool
	// StoppingSince is when the last of the pods that are still draining was told to stop, or zero.
	StoppingSince time.Time
	// AvailableSince is when the first of its ready pods became so.
	AvailableSince time.Time
	// ReplicaSet is set once all its pods come from one.
	ReplicaSet string
	Fault      Fault
	// Gate names a readiness gate that one of its pods waits for.
	Gate string
}

// Service is what is known of the user's Services.
type Service struct {
	// Name is that of the Canary's own, and is empty for a worker.
	Name string
	// Obstacle says why one of them would send the canary nothing.
	Obstacle Cause
	// Uneven says why one of them does not spread its requests evenly over its pods, and is empty if all do.
	Uneven string
	// Bridges says of each that is not as it was applied how it differs, and why.
	Bridges []Cause
	// StillPinned says that one of them could not be written, and keeps a pin that it should have left.
	StillPinned bool
}

// Routes describes those that State.Traffic names, and the groups' own Services.
type Routes struct {
	// InSync says that every route which exists carries State.Traffic.Split.
	InSync bool
	// Undone says that the split is known to have been written, and overwritten since.
	Undone bool
	// Writer names who last changed a route that is out of sync.
	Writer string
	Status RouterStatus
	// Uneven says why a route may not divide requests by its weights, if one may not.
	Uneven string
	// MissesMain says why a route, as its owner wrote it, would reach none of main's pods, if one would not.
	MissesMain string
	// None says that there is no route, so that the pins of the user's Services do all the steering.
	None bool
	// WarmUp is how long the router must have a Service on standby before that gets traffic. Most need none.
	WarmUp time.Duration

	// ServicesExist says that any does; ServicesFit, that all which are needed do, and select the right pods.
	ServicesExist, ServicesFit bool
	// Endpoints counts the ready pods behind each Service.
	Endpoints Counts
}

// Command is a person's request.
type Command struct {
	ID      string
	Verb    Verb
	By, Why string
	At      time.Time
	// Attempt and Phase say what the person was looking at.
	Attempt int
	Phase   string
	// Job is the one that a command on jobs is for, if it was named.
	Job string
	// Revision is where an undo is to go, if it was named.
	Revision string
	// Repeated says that another undo has only just changed the template.
	Repeated bool
}

// Verb is what a command asks for.
type Verb string

// The verbs.
const (
	VerbAdvance Verb = "advance"
	VerbPromote Verb = "promote"
	VerbPause   Verb = "pause"
	VerbResume  Verb = "resume"
	VerbAbort   Verb = "abort"
	VerbRetry   Verb = "retry"
	VerbUndo    Verb = "undo"
	VerbRestart Verb = "restart"

	VerbOverride     Verb = "override"
	VerbRetryJob     Verb = "retry-job"
	VerbIgnoreJob    Verb = "ignore-job"
	VerbTerminateJob Verb = "terminate-job"
)

func (o Observed) held() bool { return o.Template.Name != o.Main.Approved.Name }

func (o Observed) desired() Counts {
	return Counts{o.Main.Replicas, o.Canary.Desired, o.Control.Desired}
}

func (o Observed) available() Counts {
	return Counts{
		min(o.Main.Available, o.Main.Replicas),
		min(o.Canary.Available, o.Canary.Desired),
		min(o.Control.Available, o.Control.Desired),
	}
}

// present counts a pod that is no longer desired until it has been told to stop.
func (o Observed) present() int {
	return max(o.Main.Running, o.Main.Replicas) + max(o.Canary.Running, o.Canary.Desired) + max(o.Control.Running, o.Control.Desired)
}

func (o Observed) shrunk() bool { return o.Main.Replicas < o.Size.Replicas }

func (o Observed) mainDown() bool { return o.Size.Replicas > 0 && o.Main.Available == 0 }

// updating reports whether main still has pods of another revision than the approved one.
func (m Main) updating() bool {
	return m.OnCopies || !m.Settled && (!m.OneVersion || (m.ApprovedDown && m.Available > 0))
}

func (g Group) gone() bool { return !g.Exists && g.Running == 0 }
