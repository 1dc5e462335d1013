package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Release is a set of manifests that `haldane release` has rendered for one Deployment. The daemon
// tries them as a canary, and applies them in the stable phase.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=haldane
// +kubebuilder:selectablefield:JSONPath=`.spec.deployment`
// +kubebuilder:printcolumn:name=Release,type=string,JSONPath=`.spec.name`
// +kubebuilder:printcolumn:name=State,type=string,JSONPath=`.status.state`
// +kubebuilder:printcolumn:name=Phase,type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.reason`
// +kubebuilder:printcolumn:name=By,type=string,JSONPath=`.spec.requestedBy`,priority=1
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type Release struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Unchecked is set on an object that was written while Haldane had no webhook to check its author's permissions. The
	// object is not used to decide a release until it is applied again.
	Unchecked bool `json:"unchecked,omitempty"`

	Spec ReleaseSpec `json:"spec"`
	// +optional
	Status ReleaseStatus `json:"status,omitzero"`
}

// ReleaseSpec is what was rendered. It cannot be changed, and contains no Secret or ConfigMap data.
type ReleaseSpec struct {
	// Deployment names the Deployment, in the same namespace.
	// +kubebuilder:validation:MaxLength=253
	Deployment string `json:"deployment"`
	// Sequence counts the Deployment's releases from 1. The highest supersedes the rest.
	// +kubebuilder:validation:Minimum=1
	Sequence int32 `json:"sequence"`
	// Name is what people call the release.
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`
	// Renders holds the manifests. The last is for stable, and for any phase that no other names.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=21
	Renders []Render `json:"renders"`
	// Images are those that were put into the manifests, by the names that they replaced.
	// +kubebuilder:validation:MaxProperties=100
	Images map[string]string `json:"images,omitempty"`
	// Stage is set for a release of a delivery pipeline.
	Stage *ReleaseStage `json:"stage,omitempty"`
	// RequestedBy is set by the admission webhook. A Release that is created with it already set is refused as a copy.
	// +kubebuilder:validation:MaxLength=1024
	RequestedBy string `json:"requestedBy,omitempty"`
}

// ReleaseStage places a release in its pipeline.
type ReleaseStage struct {
	// Pipeline names the DeliveryPipeline.
	Pipeline string `json:"pipeline"`
	// Target names the Target that this cluster and namespace stand for.
	Target string `json:"target"`
	// Digests has a digest of what was rendered for each target, so that a promotion delivers the same release.
	Digests map[string]string `json:"digests"`
	// Approved says that requestedBy has approved the release for this target, with the RBAC verb approve on releases.
	Approved bool `json:"approved,omitempty"`
}

// Render is the manifests under one list of profiles.
type Render struct {
	// Phases names the phases that use these manifests.
	Phases []string `json:"phases,omitempty"`
	// Deployment is the app's Deployment, with the API server's defaults in its template. It can be missing only for a
	// phase under manifestsOnly.
	// +kubebuilder:pruning:PreserveUnknownFields
	Deployment *runtime.RawExtension `json:"deployment,omitempty"`
	// Config lists the ConfigMaps and Secrets.
	// +kubebuilder:validation:MaxItems=100
	Config []ConfigCopy `json:"config,omitempty"`
	// Objects lists the other manifests.
	// +kubebuilder:validation:MaxItems=200
	Objects []ReleaseObject `json:"objects,omitempty"`
}

// ConfigCopy is a ConfigMap or a Secret, whose new data waits in a copy.
type ConfigCopy struct {
	// Kind is ConfigMap or Secret.
	// +kubebuilder:validation:Enum=ConfigMap;Secret
	Kind string `json:"kind"`
	// Name is the original's.
	Name string `json:"name"`
	// Copy is the copy's name.
	Copy string `json:"copy"`
	// Labels are set on the original.
	Labels map[string]string `json:"labels,omitempty"`
	// Annotations are set on the original.
	Annotations map[string]string `json:"annotations,omitempty"`
	// Immutable is set on the original.
	Immutable bool `json:"immutable,omitempty"`
}

// ReleaseObject is a manifest of any other kind, in the Release's namespace.
type ReleaseObject struct {
	// Resource is the kind's plural name in the API.
	Resource string `json:"resource"`
	// Manifest is applied with server-side apply.
	// +kubebuilder:pruning:PreserveUnknownFields
	Manifest runtime.RawExtension `json:"manifest"`
}

// ReleaseState summarizes a Release.
type ReleaseState string

// The states of a Release. It has none until the daemon has taken it up.
const (
	ReleaseRunning    ReleaseState = "Running"
	ReleasePromoted   ReleaseState = "Promoted"
	ReleaseRolledBack ReleaseState = "RolledBack"
	ReleaseSuperseded ReleaseState = "Superseded"
)

// Ended reports whether the state is final.
func (s ReleaseState) Ended() bool { return s != "" && s != ReleaseRunning }

// ReleaseStatus is how the release is going, or went.
type ReleaseStatus struct {
	// State is Running, and in the end Promoted, RolledBack or Superseded.
	State ReleaseState `json:"state,omitempty"`
	// Reason is the cause of the state, for programs.
	Reason string `json:"reason,omitempty"`
	// Message is the cause of the state, for people.
	Message string `json:"message,omitempty"`
	// Rollout names the attempt.
	Rollout string `json:"rollout,omitempty"`
	// Phase is the current phase, or the last one reached.
	Phase string `json:"phase,omitempty"`

	// Found has a salted digest of each original ConfigMap and Secret as the release began, by kind and name.
	Found map[string]string `json:"found,omitempty"`
	// Applied names the last phase whose manifests have been applied, except for the app's Service and routes.
	Applied string `json:"applied,omitempty"`
	// Exposed says that the app's Service and routes have been applied too.
	Exposed bool `json:"exposed,omitempty"`
	// Changes lists what a rollback would restore.
	Changes []ReleaseChange `json:"changes,omitempty"`
	// Cleared says that the copies have been deleted.
	Cleared bool `json:"cleared,omitempty"`
}

// ReleaseChange is an object that a release has written.
type ReleaseChange struct {
	APIVersion string `json:"apiVersion"`
	Resource   string `json:"resource"`
	Name       string `json:"name"`
	// Backup is the UID of the Secret that holds the object as it was, and is empty where there was none.
	Backup string `json:"backup,omitempty"`
}

// ReleaseList is a list of Releases.
//
// +kubebuilder:object:root=true
type ReleaseList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Release `json:"items"`
}
