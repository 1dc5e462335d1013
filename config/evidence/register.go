// Package evidence holds the resources of the API group evidence.haldane.dev: what is kept about a rollout, and is not for everyone
// who may read its Rollout. They have a group of their own so that a role for all of haldane.dev does not cover them.
//
// +kubebuilder:object:generate=true
// +groupName=evidence.haldane.dev
// +versionName=v1alpha1
package evidence

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The API group and version of every resource in this package.
const (
	Group   = "evidence.haldane.dev"
	Version = "v1alpha1"
)

// AddToScheme registers this package's resources.
func AddToScheme(scheme *runtime.Scheme) error {
	version := schema.GroupVersion{Group: Group, Version: Version}
	scheme.AddKnownTypes(version, &PodLog{}, &PodLogList{}, &Diff{}, &DiffList{})
	metav1.AddToGroupVersion(scheme, version)
	return nil
}
