package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Mode says whether Haldane decides a Deployment's releases, or only judges them.
//
// +kubebuilder:validation:Enum=enforce;observe
type Mode string

// The modes. The empty one is ModeEnforce, unless a policy sets another.
const (
	ModeEnforce Mode = "enforce"
	ModeObserve Mode = "observe"
)

// Observation is what Haldane would have done with a release that it did not hold.
type Observation struct {
	// Outcome is Judging, and in the end WouldPromote, WouldRollBack, Undecided, CutShort or NotJudged.
	Outcome ObservedOutcome `json:"outcome"`
	// Basis says what the outcome is based on: SideBySide, BeforeAndAfter or Pods.
	Basis Basis `json:"basis,omitempty"`
	// Confidence is High, Medium or Low. Only WouldPromote and WouldRollBack have one.
	Confidence Confidence `json:"confidence,omitempty"`
	// Caveats say, in sentences, why the confidence is not higher.
	// +listType=atomic
	Caveats []string `json:"caveats,omitempty"`
	// Excused names the metrics that failed, but for which the load or their usual variation could be the cause. The others are still judged.
	// +listType=atomic
	Excused []string `json:"excused,omitempty"`
	// Excuse says why. It becomes the result, unless another metric fails.
	Excuse Cause `json:"excuse,omitempty,omitzero"`
	// Undo is, for WouldRollBack, a command that restores the previous revision.
	Undo string `json:"undo,omitempty"`
	// Suspect says that the next release is not compared with this one, but with the one before.
	Suspect bool `json:"suspect,omitempty"`
	// BeforeFrom is the start of the period before the release that the new pods were compared with.
	BeforeFrom metav1.Time `json:"beforeFrom,omitempty,omitzero"`
	// BeforeUntil is the end of that period.
	BeforeUntil metav1.Time `json:"beforeUntil,omitempty,omitzero"`
	// RolledOutAt is when the last old pod was seen to be gone.
	RolledOutAt metav1.Time `json:"rolledOutAt,omitempty,omitzero"`
}

// ObservedOutcome is what Haldane would have done.
type ObservedOutcome string

// The outcomes of an observed release.
const (
	// Judging says that there is no outcome yet.
	Judging ObservedOutcome = "Judging"
	// WouldPromote says that every metric was shown to be within its tolerance.
	WouldPromote ObservedOutcome = "WouldPromote"
	// WouldRollBack says that a metric or the pods failed.
	WouldRollBack ObservedOutcome = "WouldRollBack"
	// Undecided says that there was too little evidence, or none.
	Undecided ObservedOutcome = "Undecided"
	// CutShort says that another release, or a change of mode, came before a verdict.
	CutShort ObservedOutcome = "CutShort"
	// NotJudged says that Haldane would have let the change through with no canary, as it does a restart or a return to the last version.
	NotJudged ObservedOutcome = "NotJudged"
)

// Basis is the kind of evidence for an outcome.
type Basis string

// The kinds of evidence.
const (
	// SideBySide compares new pods with old ones while both served.
	SideBySide Basis = "SideBySide"
	// BeforeAndAfter compares new pods with the old ones before the release.
	BeforeAndAfter Basis = "BeforeAndAfter"
	// PodHealth says that the new pods crashed or never became ready.
	PodHealth Basis = "Pods"
)

// Confidence is how sure an outcome is.
type Confidence string

// The levels of confidence. A comparison with the time before is never HighConfidence.
const (
	HighConfidence   Confidence = "High"
	MediumConfidence Confidence = "Medium"
	LowConfidence    Confidence = "Low"
)
