package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Canary is the policy for one Deployment: each new version is held back, tried as a canary, and
// promoted or rolled back.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=haldane
// +kubebuilder:selectablefield:JSONPath=`.spec.deployment`
// +kubebuilder:printcolumn:name=Deployment,type=string,JSONPath=`.spec.deployment`
// +kubebuilder:printcolumn:name=State,type=string,JSONPath=`.status.state`
// +kubebuilder:printcolumn:name=Phase,type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.reason`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.message`,priority=1
// +kubebuilder:printcolumn:name=Changes,type=string,JSONPath=`.status.changes`,priority=1
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Warning,type=string,JSONPath=`.status.warning.reason`
type Canary struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Unchecked is set on an object that was written while Haldane had no webhook to check its author's permissions. The
	// object is not used to decide a release until it is applied again.
	Unchecked bool `json:"unchecked,omitempty"`

	// +kubebuilder:validation:XValidation:rule="has(self.deployment)",message="name the Deployment to manage",reason=FieldValueRequired,fieldPath=".deployment"
	Spec CanarySpec `json:"spec"`
	// +optional
	// The default keeps Helm and Flux waiting for a new Canary's first status.
	// +kubebuilder:default={observedGeneration: 0}
	Status CanaryStatus `json:"status,omitzero"`
}

// CanarySpec says how a Deployment's new versions are tried. A ClusterCanaryPolicy may fill in what it leaves out.
type CanarySpec struct {
	// Deployment names the Deployment to manage, in the same namespace. Required in a Canary.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be changed: delete this Canary and create another"
	Deployment string `json:"deployment,omitempty"`

	// Mode is enforce, the default, or observe. An observed Deployment is never held: each of its
	// rolling updates is judged, and recorded with what Haldane would have done.
	Mode Mode `json:"mode,omitempty"`

	// Service names the Service in front of the Deployment. The default is the Service with the same name as the
	// Deployment, if there is one. A queue worker needs none.
	// +kubebuilder:validation:MaxLength=63
	Service string `json:"service,omitempty"`

	// Percentages lists the canary's share of the traffic in each phase, ascending and below 100, with up to two decimals.
	// The stable phase follows the last one. The default depends on the number of replicas.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=20
	// +listType=atomic
	Percentages []Number `json:"percentages,omitempty"`

	// Phases lists the steps by name, instead of percentages. The last is stable, at 100.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=21
	// +listType=atomic
	Phases []Phase `json:"phases,omitempty"`

	// Jobs are what the phases can run.
	// +kubebuilder:validation:MaxItems=30
	// +listType=atomic
	Jobs []Job `json:"jobs,omitempty"`

	// RequireApproval makes each new version wait for `haldane advance` before any of its pods or jobs start.
	RequireApproval bool `json:"requireApproval,omitempty"`

	// Schedule says when this Canary's rollouts may start or advance. Every ClusterSchedule applies too.
	Schedule *Schedule `json:"schedule,omitempty"`

	// Pipeline lets an external pipeline run the canary and the control, instead of percentages and analysis. It requires
	// traffic.
	Pipeline *Pipeline `json:"pipeline,omitempty"`

	// Analysis decides each phase. Without it, each phase waits for `haldane advance`.
	Analysis *Analysis `json:"analysis,omitempty"`

	// ControlUpTo is the highest percentage at which a control runs, or 0 for no control. The maximum is 33, or 50 with a
	// router. The default is that maximum if there is an analysis, and otherwise 25.
	ControlUpTo Number `json:"controlUpTo,omitempty"`

	// Overprovision runs the canary and control pods in addition to the Deployment's own. If false, they replace some of
	// its pods, within its maxSurge and maxUnavailable. The default is true.
	Overprovision *bool `json:"overprovision,omitempty"`

	// Traffic names a router. By default, pod counts split the traffic.
	Traffic *Traffic `json:"traffic,omitempty"`

	// ManifestsOnly makes each phase only apply its own manifests from a release. No canary or control runs, and no
	// traffic is moved.
	ManifestsOnly bool `json:"manifestsOnly,omitempty"`

	// PodSelectorLabel is a label that the pods of all versions share. A Service's bridge also selects on it if the
	// Deployment's own selector would match another workload's pods. The default is app.
	// +kubebuilder:validation:MaxLength=317
	PodSelectorLabel string `json:"podSelectorLabel,omitempty"`

	// AllowRecreate accepts a Deployment with the Recreate strategy. Set it only if several of the
	// app's pods, of two versions, can run at once.
	AllowRecreate bool `json:"allowRecreate,omitempty"`

	// GroupMetadata is added to the Deployments and Services of the canary and the control, for clusters whose policies
	// require certain labels or annotations.
	// +optional
	GroupMetadata GroupMetadata `json:"groupMetadata,omitzero"`

	// Drain is how long a canary or control pod keeps serving after it is told to stop. It applies if the container has no
	// preStop hook, or one that sleeps for a shorter time. The default is 5s.
	Drain Duration `json:"drain,omitempty"`

	// KeepFailedPod is how long to keep one pod of a failed canary for debugging, outside all Services. At most 1d. By
	// default none is kept.
	KeepFailedPod Duration `json:"keepFailedPod,omitempty"`

	// ProgressDeadline limits each wait for pods. The default is the Deployment's progressDeadlineSeconds.
	ProgressDeadline Duration `json:"progressDeadline,omitempty"`

	// GateDeadline limits each wait for a person. After it, the canary is rolled back. The default is 7d.
	GateDeadline Duration `json:"gateDeadline,omitempty"`
}

// GroupMetadata is labels and annotations.
type GroupMetadata struct {
	// +kubebuilder:validation:MaxProperties=64
	Labels map[string]string `json:"labels,omitempty"`
	// +kubebuilder:validation:MaxProperties=64
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Analysis names the metrics that decide, and says what happens when there is no verdict.
type Analysis struct {
	// Templates names the templates to use. All of their metrics must pass. Each name is looked up as an AnalysisTemplate
	// in the same namespace, then as a ClusterAnalysisTemplate, then as a built-in template such as http, spring or
	// resources. The default is auto, which finds the app's metrics, unless phases name their own templates.
	// +kubebuilder:validation:MaxItems=10
	// +kubebuilder:validation:items:MaxLength=253
	// +listType=set
	Templates []string `json:"templates,omitempty"`

	// Args sets the templates' arguments. A plain name applies to every template that declares it; template.name applies
	// only to that template.
	// +kubebuilder:validation:MaxProperties=100
	Args map[string]string `json:"args,omitempty"`

	// OnInconclusive says what happens when there is no verdict by maxDuration. With hold, the default, Haldane keeps
	// judging and notifies a person. With rollback, it rolls back. With advance, it continues without a pass, once the
	// canary has served minRequests and shown no harm.
	// +kubebuilder:validation:Enum=hold;rollback;advance
	OnInconclusive string `json:"onInconclusive,omitempty"`

	// MinRequests is how many requests the canary must serve for onInconclusive: advance. The default is 100.
	// +kubebuilder:validation:Minimum=1
	MinRequests *int32 `json:"minRequests,omitempty"`

	// HoldDeadline is how long after maxDuration an inconclusive canary is rolled back. The default is 1d.
	HoldDeadline Duration `json:"holdDeadline,omitempty"`

	// NoDataDeadline is how long metrics may be missing before the canary is rolled back. The default is 10m.
	NoDataDeadline Duration `json:"noDataDeadline,omitempty"`
}

// CanaryState summarizes a Canary.
type CanaryState string

// The states of a Canary.
const (
	// StateStable says that the Deployment's template is the approved one.
	StateStable CanaryState = "Stable"
	// StateProgressing says that a rollout is running.
	StateProgressing CanaryState = "Progressing"
	// StateRolledBack says that the Deployment's template was rejected, and is held.
	StateRolledBack CanaryState = "RolledBack"
	// StateStalled says that a rollout cannot end without a person.
	StateStalled CanaryState = "Stalled"
	// StateBlocked says that something is wrong with the Canary, or with what it refers to.
	StateBlocked CanaryState = "Blocked"
	// StateBypassed says that the Deployment was taken out of Haldane's hands.
	StateBypassed CanaryState = "Bypassed"
	// StateObserving says that releases are judged and not held. It is the state between releases too.
	StateObserving CanaryState = "Observing"
)

// The types of condition, with the meanings that kstatus gives them.
const (
	ConditionReady       = "Ready"
	ConditionReconciling = "Reconciling"
	ConditionStalled     = "Stalled"
)

// CanaryStatus is the current state of the Deployment's releases.
type CanaryStatus struct {
	// ObservedGeneration is the generation of the Canary that this status is about.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// ObservedTemplate is the hash of the Deployment's pod template that this status is about.
	ObservedTemplate string `json:"observedTemplate,omitempty"`

	// State is Stable, Progressing, RolledBack, Stalled, Blocked, Bypassed or Observing.
	State CanaryState `json:"state,omitempty"`
	// Reason is the cause of the state, for programs.
	Reason string `json:"reason,omitempty"`
	// Message is the cause of the state, for people.
	Message string `json:"message,omitempty"`

	// Revision is the revision that the Deployment asks for.
	Revision string `json:"revision,omitempty"`
	// Approved is the revision that main may run.
	Approved string `json:"approved,omitempty"`
	// Changes says in one line what the rollout changes, while it runs or its revision stays held.
	Changes string `json:"changes,omitempty"`
	// Rollout names the latest attempt.
	Rollout string `json:"rollout,omitempty"`
	// Phase is the phase that is running, or that was rolled back.
	Phase string `json:"phase,omitempty"`
	// Warning says what is wrong with an app that is Stable. Its reason is RolledBack if the last release was rolled back
	// and is no longer held, WouldRollBack if it failed while it was only observed, or MainNotReady if no pod is available.
	Warning *Cause `json:"warning,omitempty"`
	// UndoTo is the revision that an undo would restore. It is empty if an undo would be refused.
	UndoTo string `json:"undoTo,omitempty"`
	// ScheduleClosed says which window or freeze keeps the running rollout from being promoted now.
	ScheduleClosed string `json:"scheduleClosed,omitempty"`
	// Bridges lists each Service that Haldane has changed, with how it differs from what was applied, and why.
	// +listType=atomic
	Bridges []string `json:"bridges,omitempty"`
	// Pipeline is set where a pipeline runs the groups.
	Pipeline *PipelineStatus `json:"pipeline,omitempty"`
	// Incoming lists the writes that the admission webhook has accepted, and that this status does not reflect yet.
	// +listType=atomic
	Incoming []IncomingWrite `json:"incoming,omitempty"`

	FilledIn `json:",inline"`

	// Conditions are Ready, Reconciling and Stalled.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// IncomingWrite is a write, to the Deployment or to its config, that may start a rollout.
type IncomingWrite struct {
	// Kind is Deployment, ConfigMap, Secret or ServiceAccount.
	Kind string `json:"kind"`
	// Name is that of the object.
	Name string `json:"name"`
	// Replaces is the resource version that the object had before, and is empty for one that is created.
	Replaces string `json:"replaces"`
	// Admitted is when the write was accepted.
	Admitted metav1.Time `json:"admitted"`
	// Waiting says that the admission webhook is delaying this config change until main's new pods use a copy.
	// +optional
	Waiting bool `json:"waiting,omitzero"`
}

// CanaryList is a list of Canaries.
//
// +kubebuilder:object:root=true
type CanaryList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Canary `json:"items"`
}
