package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ClusterCanaryPolicy gives each Deployment that it selects a Canary of the same name, and fills in what a hand-written Canary leaves out.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories=haldane,shortName=ccp
// +kubebuilder:printcolumn:name=Mode,type=string,JSONPath=`.status.mode`
// +kubebuilder:printcolumn:name=Selected,type=integer,JSONPath=`.status.selected`
// +kubebuilder:printcolumn:name=Skipped,type=integer,JSONPath=`.status.skipped`
// +kubebuilder:printcolumn:name=Conflicts,type=integer,JSONPath=`.status.conflicts`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type ClusterCanaryPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Unchecked is set on an object that was written while Haldane had no webhook to check its author's permissions. The
	// object is not used to decide a release until it is applied again.
	Unchecked bool `json:"unchecked,omitempty"`

	Spec ClusterCanaryPolicySpec `json:"spec"`
	// +optional
	// +kubebuilder:default={observedGeneration: 0}
	Status ClusterCanaryPolicyStatus `json:"status,omitzero"`
}

// ClusterCanaryPolicySpec selects Deployments, and has the settings for their Canaries. It needs at least one of the
// two selectors.
type ClusterCanaryPolicySpec struct {
	// NamespaceSelector selects namespaces by their labels. The default is all. A namespace whose name begins with kube-
	// can be selected only by its label kubernetes.io/metadata.name.
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
	// Selector selects Deployments in those namespaces by their own labels, not by their pods' labels. The default is all.
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
	// Canary can have any field of a Canary except deployment. In service and traffic, $(deployment) is replaced by each
	// Deployment's name.
	// +optional
	// +kubebuilder:validation:XValidation:rule="!has(self.deployment)",message="deployment cannot be set here: the selectors pick the Deployments"
	Canary CanarySpec `json:"canary,omitzero"`
}

// ClusterCanaryPolicyStatus counts the Deployments that a policy selects.
type ClusterCanaryPolicyStatus struct {
	// ObservedGeneration is the generation of the policy that this status is about.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Mode is the one that the policy gives to its Canaries: its own, or the default.
	Mode Mode `json:"mode,omitempty"`
	// Selected counts the Deployments that the selectors match.
	// +optional
	Selected int32 `json:"selected"`
	// Generated counts those whose Canary Haldane has created.
	// +optional
	Generated int32 `json:"generated"`
	// HandWritten counts those that have a Canary of their own, which the policy fills in.
	// +optional
	HandWritten int32 `json:"handWritten"`
	// Skipped counts those that the policy does not apply to, such as those that have opted out.
	// +optional
	Skipped int32 `json:"skipped"`
	// Conflicts counts those for which another policy sets a field to a different value.
	// +optional
	Conflicts int32 `json:"conflicts"`
	// Exceptions gives the reason for the first 20 Deployments that are skipped, in conflict, or only observed although
	// the policy's mode is enforce.
	// +listType=atomic
	Exceptions []PolicyException `json:"exceptions,omitempty"`

	// Conditions are Ready, Reconciling, Stalled and Conflicting.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ConditionConflicting is true of a policy that disagrees with another about some Deployment.
const ConditionConflicting = "Conflicting"

// PolicyException is a Deployment to which a policy does not apply as written.
type PolicyException struct {
	Namespace  string `json:"namespace"`
	Deployment string `json:"deployment"`
	Cause      `json:",inline"`
}

// ClusterCanaryPolicyList is a list of ClusterCanaryPolicies.
//
// +kubebuilder:object:root=true
type ClusterCanaryPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ClusterCanaryPolicy `json:"items"`
}
