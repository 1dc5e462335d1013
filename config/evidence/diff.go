package evidence

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-dev/haldane/config/v1alpha1"
)

// Diff lists what the Rollout of the same name changes, with the values that the Rollout leaves out, but never a Secret's. The daemon
// writes it once, and it is deleted with its Rollout. Let only those read it who may read Deployments and ConfigMaps.
//
// +kubebuilder:object:root=true
type Diff struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec DiffSpec `json:"spec"`
}

// DiffSpec holds the changes.
type DiffSpec struct {
	// Changes has up to 100, of which the Rollout lists the first.
	Changes []v1alpha1.Change `json:"changes"`
}

// DiffList is a list of Diffs.
//
// +kubebuilder:object:root=true
type DiffList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Diff `json:"items"`
}
