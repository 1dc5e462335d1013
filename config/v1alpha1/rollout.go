package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Rollout is the record of one attempt to roll out one revision. Only the daemon writes it, spec and status at once.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=haldane
// +kubebuilder:selectablefield:JSONPath=`.spec.deployment`
// +kubebuilder:printcolumn:name=Revision,type=string,JSONPath=`.spec.revision`
// +kubebuilder:printcolumn:name=Trigger,type=string,JSONPath=`.spec.trigger`
// +kubebuilder:printcolumn:name=Stage,type=string,JSONPath=`.status.stage`
// +kubebuilder:printcolumn:name=Phase,type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name=Waiting,type=string,JSONPath=`.status.wait.reason`
// +kubebuilder:printcolumn:name=Result,type=string,JSONPath=`.status.result.reason`
// +kubebuilder:printcolumn:name=Images,type=string,JSONPath=`.spec.images[*]`,priority=1
// +kubebuilder:printcolumn:name=ConfigMaps,type=string,JSONPath=`.spec.configMaps`,priority=1
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type Rollout struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec RolloutSpec `json:"spec"`
	// +optional
	Status RolloutStatus `json:"status,omitzero"`
}

// RolloutSpec is what was known when the attempt began.
type RolloutSpec struct {
	// Deployment names the Deployment, in the same namespace.
	Deployment string `json:"deployment"`
	// Attempt counts the Deployment's rollouts from 1.
	// +kubebuilder:validation:Minimum=1
	Attempt int32 `json:"attempt"`
	// Revision is the hash of the pod template. Where a ConfigMap has changed, a hyphen and a hash of that follow.
	Revision string `json:"revision"`
	// Essence is the same hash without the annotations that only restart pods.
	Essence string `json:"essence"`
	// Images are the revision's container images.
	Images []string `json:"images,omitempty"`
	// ConfigMaps names the ConfigMaps whose content the revision changes.
	ConfigMaps []string `json:"configMaps,omitempty"`
	// Changes lists how the revision differs from the previous one, without the values that may be secret.
	Changes []Change `json:"changes,omitempty"`
	// MoreChanges counts those that did not fit into the list.
	MoreChanges int32 `json:"moreChanges,omitempty"`
	// Previous is the revision that was approved.
	Previous string `json:"previous,omitempty"`
	// Trigger is NewRevision or Retry for a canary; FirstDeployment, Reapplied, Restart, Return or
	// Hotfix for a revision that goes straight to stable.
	Trigger string `json:"trigger"`
	// Fingerprint covers the phases and the analysis. When it changes, the revision starts again.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Release names the Release that brought the revision, if one did.
	Release string `json:"release,omitempty"`
	// Templates are copies of the AnalysisTemplates that judge this attempt.
	Templates []TemplateCopy `json:"templates,omitempty"`
}

// Change is one field or key that differs.
type Change struct {
	// Object is a kind and a name, such as "ConfigMap shop". It is empty for the pod template.
	Object string `json:"object,omitempty"`
	// Field is a config key, or a path in which list items are identified by name, as in containers[shop].image.
	Field string `json:"field,omitempty"`
	// Verb is added, removed or changed.
	Verb string `json:"verb"`
	// Before is the old value. For a text with several lines, it has the lines that were removed.
	Before string `json:"before,omitempty"`
	// After is the new value. For a text with several lines, it has the lines that were added.
	After string `json:"after,omitempty"`
	// Hidden says that the values may be secret. A Rollout leaves those out.
	Hidden bool `json:"hidden,omitempty"`
}

// TemplateCopy is an AnalysisTemplate as it was when it was copied.
type TemplateCopy struct {
	Name string `json:"name"`
	// Analysis matches rules.analysis in the phases that this template judges.
	Analysis string `json:"analysis,omitempty"`
	// Confined says that it reads only the series of the Rollout's namespace. One that an admin wrote may read others.
	Confined bool `json:"confined,omitempty"`
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Spec AnalysisTemplateSpec `json:"spec"`
}

// RolloutStatus is how the attempt is going, or went.
type RolloutStatus struct {
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Stage is Clearing, Scaling, Verifying, Promoting, PromotionStalled, Demoting or DemotionStalled,
	// and in the end Promoted, RolledBack or Superseded. A release that is not held is Observing, and then Observed.
	Stage string `json:"stage,omitempty"`
	// Observation is set only for a release that was not held.
	Observation *Observation `json:"observation,omitempty"`
	// Substage is the part of the stage, where the controller must remember it: Queued, Preparing,
	// AwaitingConsent, Applying, StartingCanary, UpdatingMain or RevertingMain.
	Substage string `json:"substage,omitempty"`
	// Phase names the current phase, or the last one reached.
	Phase string `json:"phase,omitempty"`
	// Wait says what the attempt is waiting for.
	Wait *Wait `json:"wait,omitempty"`
	// Ending is the kind of result: Accepted, Rejected, Aborted, CanaryRemoved, Reverted, PolicyChanged or Overtaken.
	Ending string `json:"ending,omitempty"`
	// Result says why it was promoted, rolled back or superseded.
	Result *Cause `json:"result,omitempty"`
	// Phases lists the planned phases, and what happened in each.
	Phases []PhaseStatus `json:"phases,omitempty"`

	StartedAt metav1.Time `json:"startedAt,omitempty,omitzero"`
	EndedAt   metav1.Time `json:"endedAt,omitempty,omitzero"`

	// PausedBy names who ran `haldane pause`.
	PausedBy string `json:"pausedBy,omitempty"`
	// Hotfix is the note that marked the revision as a hot fix.
	Hotfix string `json:"hotfix,omitempty"`
	// ApprovedBy names who let the rollout start, where the Canary has requireApproval.
	ApprovedBy string `json:"approvedBy,omitempty"`
	// OverriddenBy names who ran `haldane override`.
	OverriddenBy string `json:"overriddenBy,omitempty"`
	// Restoring says that the revision was rejected after its approval, so the last stable template is being restored.
	Restoring bool `json:"restoring,omitempty"`
	// ControlDropped says that the control could not run, so the canary is compared with main.
	ControlDropped bool `json:"controlDropped,omitempty"`
	// CanaryLimit is how many canary pods the cluster had room for, if it did not have room for all.
	CanaryLimit int32 `json:"canaryLimit,omitempty"`
	// Borrowing says that there was no room for the canary in addition to main, so it replaces some of main's pods.
	Borrowing bool `json:"borrowing,omitempty"`
	// Faults says when each fault that may be temporary was first seen.
	Faults []Sighting `json:"faults,omitempty"`
	// Provisional says that the canary is being compared with main, because it is already serving and the other pods are
	// not ready.
	Provisional bool `json:"provisional,omitempty"`
	// Forgiven lets the rejected revision be tried again.
	Forgiven bool `json:"forgiven,omitempty"`
	// StartReplicas is main's replica count before the canary and the control could affect its autoscaler.
	StartReplicas int32 `json:"startReplicas,omitempty"`
	// Traffic is set from the first edit of the routes until they are restored.
	Traffic *TrafficStatus `json:"traffic,omitempty"`
	// Restart is set while main's pods are being replaced for a restart.
	Restart *Restart `json:"restart,omitempty"`
	// RestartedFor is the last revision that only restarted the rejected one, and for which main's pods were replaced.
	RestartedFor string `json:"restartedFor,omitempty"`
	// Shares say how requests were meant to be split between the groups while they were judged.
	Shares []Share `json:"shares,omitempty"`
	// Zones lists the pods that were judged, by zone.
	Zones map[string][]string `json:"zones,omitempty"`
	// Commands are the latest commands of this attempt.
	Commands []Receipt `json:"commands,omitempty"`

	// Conditions are Ready, Reconciling and Stalled.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Cause is a stable reason for programs, and a message for people.
type Cause struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// Wait is a cause with its deadline. Only a stalled attempt, which needs a person, has none.
type Wait struct {
	Cause    `json:",inline"`
	Since    metav1.Time `json:"since"`
	Deadline metav1.Time `json:"deadline,omitempty,omitzero"`
}

// PhaseStatus is one phase of an attempt.
type PhaseStatus struct {
	Name string `json:"name"`
	// Percent is the share of traffic that was asked for.
	Percent Number `json:"percent"`
	// Achieved is the percentage that the pod counts or the weights should give the canary. It is not measured.
	Achieved Number `json:"achieved,omitempty"`
	// Measured is the canary's percentage of the requests that all groups completed in this phase, where a metric counts them.
	Measured Number `json:"measured,omitempty"`
	// Main is the number of main's pods.
	Main int32 `json:"main"`
	// Canary is the number of the canary's pods.
	Canary int32 `json:"canary"`
	// Control is the number of the control's pods.
	Control int32 `json:"control"`

	// Outcome is Pending, Running, Passed, Advanced, Unproven, Skipped, Failed or Interrupted.
	Outcome string `json:"outcome"`
	// AdvancedBy names who opened the gate manually.
	AdvancedBy string `json:"advancedBy,omitempty"`
	// ConsentBy names who let the phase change config that other workloads use.
	ConsentBy string `json:"consentBy,omitempty"`

	StartedAt metav1.Time `json:"startedAt,omitempty,omitzero"`
	// ServingAt is when the groups were ready.
	ServingAt metav1.Time `json:"servingAt,omitempty,omitzero"`
	EndedAt   metav1.Time `json:"endedAt,omitempty,omitzero"`
	// EvidenceFrom is the start of the analysis: ServingAt, or that of an earlier phase whose evidence is still used.
	EvidenceFrom metav1.Time `json:"evidenceFrom,omitempty,omitzero"`

	// ReplicaSets names the pods that the analysis compares.
	ReplicaSets ReplicaSets `json:"replicaSets,omitempty,omitzero"`
	// Rules say what the phase needs in order to end.
	Rules PhaseRules `json:"rules,omitempty,omitzero"`
	// Jobs lists every run of a job.
	Jobs []JobRun `json:"jobs,omitempty"`
	// ProvenAt is when everything in the phase had passed except the gate.
	ProvenAt metav1.Time `json:"provenAt,omitempty,omitzero"`
	// ProvenLater says that later phases judge all of this phase's metrics, so this phase only needs to exclude a large
	// regression.
	ProvenLater bool `json:"provenLater,omitempty"`
	// Unjudged lists the periods in which a route did not have the requested weights. The analysis starts again after
	// each.
	Unjudged []Stretch `json:"unjudged,omitempty"`
	// Evidence is the judge's latest result for this phase.
	Evidence *Evidence `json:"evidence,omitempty"`
}

// Share gives each group's weight from a time until the next share. With no weights, they are not known.
type Share struct {
	From    metav1.Time `json:"from"`
	Main    int32       `json:"main,omitempty"`
	Canary  int32       `json:"canary,omitempty"`
	Control int32       `json:"control,omitempty"`
}

// PhaseRules are a copy of a phase's rules.
type PhaseRules struct {
	// Analysis picks the templates that judge the phase, and is empty where none does.
	Analysis string `json:"analysis,omitempty"`
	// MaxDuration is how long the judge has in this phase. If no template sets it, it grows to what the amount of traffic
	// needs.
	MaxDuration metav1.Duration `json:"maxDuration,omitempty,omitzero"`
	Predeploy   []string        `json:"predeploy,omitempty"`
	Verify      []string        `json:"verify,omitempty"`
	Postdeploy  []string        `json:"postdeploy,omitempty"`
	// Manual says that the gate waits for a person.
	Manual bool `json:"manual,omitempty"`
	// Wait is how long the gate waits.
	Wait metav1.Duration `json:"wait,omitempty,omitzero"`
}

// JobRun is one try of a job.
type JobRun struct {
	// ID is unique within the Rollout.
	ID  string `json:"id"`
	Job string `json:"job"`
	// Hook is predeploy, verify or postdeploy.
	Hook string `json:"hook"`
	// Outcome is Running, Succeeded, Failed, Terminated or Ignored.
	Outcome string `json:"outcome"`
	Message string `json:"message,omitempty"`
	// Begun says that the run was seen to exist, so it is never started again.
	Begun bool `json:"begun,omitempty"`
	// Retried says that a person asked for another try.
	Retried   bool        `json:"retried,omitempty"`
	StartedAt metav1.Time `json:"startedAt"`
	EndedAt   metav1.Time `json:"endedAt,omitempty,omitzero"`
}

// Stretch is a period of time. It has no end until it is over.
type Stretch struct {
	From    metav1.Time `json:"from"`
	To      metav1.Time `json:"to,omitempty,omitzero"`
	Message string      `json:"message"`
}

// TrafficStatus is what has been asked of the routes.
type TrafficStatus struct {
	// Router is the Service and the routes, as the Canary had them, in a form that may change.
	Router     string          `json:"router"`
	DrainDelay metav1.Duration `json:"drainDelay"`
	// Pinned says that main's share is sent to a Service that selects only main's pods.
	Pinned bool `json:"pinned,omitempty"`
	// Canary says that the canary is listed, at Percent.
	Canary bool `json:"canary,omitempty"`
	// Control says that the control is listed, at Percent.
	Control bool   `json:"control,omitempty"`
	Percent Number `json:"percent"`
	// Standby says which Services are listed with no weight, as a sum: 1 for your own, 2 for main's, 4 for the canary's, 8
	// for the control's.
	Standby int32 `json:"standby,omitempty"`
	// Since is when the routes were first seen to have these weights.
	Since metav1.Time `json:"since,omitempty,omitzero"`
	// Resets counts how often the weights were overwritten in this phase.
	Resets int32 `json:"resets,omitempty"`
	// Abandoned says that this attempt writes no more weights.
	Abandoned bool `json:"abandoned,omitempty"`
}

// ReplicaSets names each group's pods.
type ReplicaSets struct {
	Canary  string   `json:"canary,omitempty"`
	Control string   `json:"control,omitempty"`
	Main    []string `json:"main,omitempty"`
}

// Evidence is a verdict with the data that it is based on.
type Evidence struct {
	// Result is the judge's, as `haldane replay -o json` prints it.
	// +kubebuilder:pruning:PreserveUnknownFields
	Result runtime.RawExtension `json:"result"`
	// At is the time that the analysis was run up to.
	At metav1.Time `json:"at"`
	// Queries are as they were sent.
	Queries []string `json:"queries,omitempty"`
	// Contributors are the routes, statuses and pods that account for a failed metric.
	Contributors []Contributor `json:"contributors,omitempty"`
}

// Contributor is a route, a status or a pod that accounts for a part of a failed metric.
type Contributor struct {
	Metric string `json:"metric"`
	// Kind is route, status or pod.
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Percent is its share of the difference between the canary and the old pods, among the contributors of its kind.
	Percent int32 `json:"percent"`
	// Detail gives its figures, for people.
	Detail string `json:"detail"`
}

// Restart is a replacement of main's pods.
type Restart struct {
	// Before selects the pods to replace: those created at or before this time.
	Before   metav1.Time `json:"before"`
	Deadline metav1.Time `json:"deadline"`
}

// Receipt is the record of one Command.
type Receipt struct {
	UID         string      `json:"uid"`
	Action      string      `json:"action"`
	RequestedBy string      `json:"requestedBy"`
	Reason      string      `json:"reason,omitempty"`
	At          metav1.Time `json:"at"`
	Outcome     string      `json:"outcome"`
	Message     string      `json:"message"`
}

// RolloutList is a list of Rollouts.
//
// +kubebuilder:object:root=true
type RolloutList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Rollout `json:"items"`
}

// Sighting is a fault, with when it was first seen.
type Sighting struct {
	// Subject is its reason, and the object that has it.
	Subject string `json:"subject"`
	// Since is when it was first seen.
	Since metav1.Time `json:"since"`
}
