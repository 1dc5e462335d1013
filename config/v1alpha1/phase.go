package v1alpha1

import "k8s.io/apimachinery/pkg/runtime"

// Phase is one step of a rollout, with a name and rules of its own.
type Phase struct {
	// Name is a DNS label. The last phase must be named stable.
	// +kubebuilder:validation:MaxLength=40
	Name string `json:"name"`
	// Percent is the canary's share of the traffic, with up to two decimals. It is 100 in the last phase.
	Percent Number `json:"percent"`

	// Analysis judges this phase, instead of the Canary's templates and their arguments.
	Analysis *PhaseAnalysis `json:"analysis,omitempty"`

	// Profiles names the overlays that `haldane release` renders this phase with, after the stage's.
	// +kubebuilder:validation:MaxItems=10
	// +kubebuilder:validation:items:MaxLength=63
	// +listType=atomic
	Profiles []string `json:"profiles,omitempty"`

	// Predeploy names jobs that run before the phase's pods are started.
	Predeploy JobNames `json:"predeploy,omitempty"`
	// Verify names jobs that run once the pods have their traffic, at the same time as the analysis.
	Verify JobNames `json:"verify,omitempty"`
	// Postdeploy names jobs that run once the phase has passed, before its gate.
	Postdeploy JobNames `json:"postdeploy,omitempty"`

	// Gate is automatic, manual, or how long to wait, such as 30m. The default is automatic for a phase
	// with an analysis or a verify job, and manual for one with neither.
	// +kubebuilder:validation:MaxLength=32
	Gate string `json:"gate,omitempty"`
}

// PhaseAnalysis names the templates that judge one phase.
type PhaseAnalysis struct {
	// Templates are looked up in the same way as the Canary's. With none, the phase has no analysis.
	// +kubebuilder:validation:MaxItems=10
	// +kubebuilder:validation:items:MaxLength=253
	// +listType=set
	// +optional
	Templates []string `json:"templates"`
	// Args sets the arguments of those templates.
	// +kubebuilder:validation:MaxProperties=100
	Args map[string]string `json:"args,omitempty"`
}

// JobNames names some of the Canary's jobs, which run one after another.
//
// +kubebuilder:validation:MaxItems=10
// +kubebuilder:validation:items:MaxLength=63
// +listType=atomic
type JobNames []string

// Job is something that phases run: a Kubernetes Job, or a call to a webhook.
type Job struct {
	// Name is a DNS label, by which phases refer to the job.
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// Pod is the spec of the Job's one pod, as in a Deployment's template. It succeeds by exiting with 0.
	// +kubebuilder:pruning:PreserveUnknownFields
	Pod *runtime.RawExtension `json:"pod,omitempty"`
	// Webhook is a URL that gets one POST, and succeeds by answering 2xx. The daemon must be allowed to call it.
	// +kubebuilder:validation:MaxLength=2048
	Webhook string `json:"webhook,omitempty"`
	// Body has fields to add to the JSON that the webhook gets. A field with the same name as one of Haldane's replaces
	// it.
	// +kubebuilder:pruning:PreserveUnknownFields
	Body *runtime.RawExtension `json:"body,omitempty"`

	// Timeout is how long a run may take before it counts as failed. The default is 10m.
	Timeout Duration `json:"timeout,omitempty"`
	// OnFailure is rollback, the default, or hold, which waits for a person to retry or ignore the job.
	// +kubebuilder:validation:Enum=rollback;hold
	OnFailure string `json:"onFailure,omitempty"`
}
