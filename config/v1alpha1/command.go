package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Command is one request to a Canary, such as advance or abort. It takes effect once, and needs the
// RBAC verb of the same name on that Canary.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=haldane
// +kubebuilder:printcolumn:name=Canary,type=string,JSONPath=`.spec.canary`
// +kubebuilder:printcolumn:name=Action,type=string,JSONPath=`.spec.action`
// +kubebuilder:printcolumn:name=By,type=string,JSONPath=`.spec.requestedBy`
// +kubebuilder:printcolumn:name=Outcome,type=string,JSONPath=`.status.outcome`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.message`,priority=1
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type Command struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Unchecked is set on an object that was written while Haldane had no webhook to check its author's permissions. The
	// object is not used to decide a release until it is applied again.
	Unchecked bool `json:"unchecked,omitempty"`

	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be changed: create another Command"
	Spec CommandSpec `json:"spec"`
	// +optional
	Status CommandStatus `json:"status,omitzero"`
}

// CommandSpec says what is asked, of what, and by whom.
type CommandSpec struct {
	// Canary names the Canary, in the same namespace.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Canary string `json:"canary"`

	// Action is what to do.
	// +kubebuilder:validation:Enum=advance;promote;pause;resume;abort;retry;undo;restart;override;retry-job;ignore-job;terminate-job
	Action string `json:"action"`

	// Reason is kept with the rollout's record.
	// +kubebuilder:validation:MaxLength=512
	Reason string `json:"reason,omitempty"`

	// Rollout is the attempt that the command is meant for. The command is refused during any other attempt. The default
	// is the latest.
	// +kubebuilder:validation:MaxLength=253
	Rollout string `json:"rollout,omitempty"`

	// Phase is the phase that an advance, or a command on jobs, is meant for. The default is the current phase.
	// +kubebuilder:validation:MaxLength=63
	Phase string `json:"phase,omitempty"`

	// Job is the one that a command on jobs is meant for. The default is the one that the rollout waits for.
	// +kubebuilder:validation:MaxLength=63
	Job string `json:"job,omitempty"`

	// Revision is the revision that an undo restores. The default is the approved revision while another is held, and
	// otherwise the previous stable revision.
	// +kubebuilder:validation:MaxLength=32
	Revision string `json:"revision,omitempty"`

	// RequestedBy is set by the admission webhook. A Command that is created with both this and rollout already set is
	// refused as a copy.
	// +kubebuilder:validation:MaxLength=1024
	RequestedBy string `json:"requestedBy,omitempty"`
}

// CommandStatus is the result of a Command.
type CommandStatus struct {
	// Outcome is Applied or Refused, and empty until the daemon has answered.
	Outcome string `json:"outcome,omitempty"`
	// Message says what was done, or why not.
	Message string `json:"message,omitempty"`
}

// CommandList is a list of Commands.
//
// +kubebuilder:object:root=true
type CommandList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Command `json:"items"`
}
