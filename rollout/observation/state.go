// Package observation is the state machine for releases that Haldane judges and does not hold. It asks for no write but its own record.
package observation

import (
	"time"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/rollout"
)

// State is one observed release. One with no Outcome is not one: it only has the Number of the Deployment's last attempt.
type State struct {
	Number   int
	Revision rollout.Revision
	Trigger  rollout.Trigger
	// Previous is the revision that it is compared with, and that an undo returns to. New and Old name the two ReplicaSets.
	Previous, New, Old string
	// ConfigMaps names those that were changed since the last release.
	ConfigMaps []string

	// BeforeUntil is the end of the time before: the start of this release, or of an earlier one that is not to be trusted.
	BeforeFrom, BeforeUntil time.Time
	// ServingAt is when a new pod was first available, and the analysis began.
	StartedAt, ServingAt, RolledOutAt, EndedAt time.Time

	Outcome    v1alpha1.ObservedOutcome
	Basis      v1alpha1.Basis
	Confidence v1alpha1.Confidence
	Result     rollout.Cause
	Caveats    []string
	// Excused names the metrics whose failure need not be the release's fault, and Excuse says why. The analysis goes on without them.
	Excused []string
	Excuse  rollout.Cause
	// Undo is the command to run. Until there is an outcome, it is the one for a previous ReplicaSet that Kubernetes will delete.
	Undo string
	// Suspect says that it failed, or was replaced before it had run for long without harm. The next release is not compared with it.
	Suspect bool
	// Fault is one that may yet pass.
	Fault rollout.Sighting
}

// Open reports whether the release is still being judged.
func (s State) Open() bool { return s.Outcome == v1alpha1.Judging }

// ReplicaSet is one of the Deployment's.
type ReplicaSet struct {
	Name, Revision string
	// Number is Kubernetes' own revision, which `kubectl rollout undo` takes.
	Number  int
	Created time.Time
	// Desired is what its spec asks for, and Running counts the pods that have not been told to stop.
	Desired, Running, Available int
}

// App is the Deployment as it stands.
type App struct {
	Namespace, Name string
	// Template is the revision that it asks for.
	Template string
	Replicas int
	Paused   bool
	// ReplicaSets has the highest Number first.
	ReplicaSets      []ReplicaSet
	LastProgress     time.Time
	ProgressDeadline time.Duration
	// Known is the revision that ran when the Canary's status was last written, and is empty for a new Canary. Since is its creation.
	Known string
	Since time.Time
}

// Change describes a release that is [Due].
type Change struct {
	HashWithoutRestarts string
	// OnlyRestarts says that the template differs from the last one by a restart alone.
	OnlyRestarts bool
	ConfigMaps   []string
	// FirstPod is the creation of the new ReplicaSet's oldest pod, where that ReplicaSet has run before.
	FirstPod time.Time
	// SetImage undoes it, where the previous ReplicaSet will not be kept and only images have changed.
	SetImage string
	// Unusable names the templates that cannot tell new pods from old.
	Unusable []string
}

// Analysis is the judge's latest word.
type Analysis struct {
	judge.Result
	// Over says that it will not change.
	Over bool
	// Beside, Past, Load, Strain and Swings are as in analysis.Comparison.
	Beside       float64
	Past         time.Duration
	Load, Strain float64
	Swings       map[string]float64
	// Worsening is the most that a failed metric has grown, as a multiple. It is zero if load could not have caused one of the failures.
	Worsening float64
}

// Seen is all that a step may depend on.
type Seen struct {
	App
	// History has the earlier observed releases, newest first.
	History []State
	Change  Change
	// Enforcing says that the Canary has left the mode.
	Enforcing bool
	// Unjudgeable says why no metrics are judged, if none are.
	Unjudgeable rollout.Cause
	// Fault is the worst of the new pods'.
	Fault    rollout.Fault
	Analysis Analysis
}

// Decision is what to save, and then tell.
type Decision struct {
	State   State
	Notices []rollout.Notice
	// Wake is when time alone could change it, or zero.
	Wake time.Time
}

// Current returns the ReplicaSet that Kubernetes runs or rolls toward, and the others. It is zero where there is none.
func (a App) Current() (current ReplicaSet, others []ReplicaSet) {
	for i, r := range a.ReplicaSets {
		// A paused Deployment renumbers the ReplicaSet of its template, and starts none of its pods.
		if !a.Paused || r.Desired > 0 || a.Replicas == 0 {
			return r, append(a.ReplicaSets[:i:i], a.ReplicaSets[i+1:]...)
		}
	}
	return ReplicaSet{}, a.ReplicaSets
}

// Running is the revision to report, and so the next step's Known. It stays as it was while the Deployment and its ReplicaSets
// disagree, since either may have been seen first, and a release that is known is not [Due].
func (a App) Running() string {
	if current, _ := a.Current(); current.Revision == a.Template || a.Paused {
		return current.Revision
	}
	return a.Known
}

func (a App) named(name string) ReplicaSet {
	for _, r := range a.ReplicaSets {
		if r.Name == name {
			return r
		}
	}
	return ReplicaSet{}
}
