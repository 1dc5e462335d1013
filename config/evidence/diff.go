package evidence

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-dev/haldane/config/v1alpha1"
)

// Diff lists what the Rollout of the same name changes, including the values that the Rollout leaves out. It never has
// a Secret's values. The daemon writes it once, and it is deleted with its Rollout. Grant read access only to those
// who may read Deployments and ConfigMaps.
//
// +kubebuilder:object:root=true
type Diff struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec DiffSpec `json:"spec"`
}

// DiffSpec holds the changes.
type DiffSpec struct {
	// Changes lists up to 100 changes. The Rollout lists only the first of them.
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
