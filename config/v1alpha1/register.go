// Package v1alpha1 holds the resources of the API group haldane.dev.
//
// +kubebuilder:object:generate=true
// +groupName=haldane.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The API group and version of every resource in this package.
const (
	Group      = "haldane.dev"
	Version    = "v1alpha1"
	APIVersion = Group + "/" + Version
)

// AddToScheme registers this package's resources.
func AddToScheme(scheme *runtime.Scheme) error {
	version := schema.GroupVersion{Group: Group, Version: Version}
	scheme.AddKnownTypes(version,
		&Canary{}, &CanaryList{},
		&ClusterCanaryPolicy{}, &ClusterCanaryPolicyList{},
		&Rollout{}, &RolloutList{},
		&ClusterSchedule{}, &ClusterScheduleList{},
		&Release{}, &ReleaseList{},
		&Command{}, &CommandList{},
		&AnalysisTemplate{}, &AnalysisTemplateList{},
		&ClusterAnalysisTemplate{}, &ClusterAnalysisTemplateList{},
	)
	metav1.AddToGroupVersion(scheme, version)
	return nil
}
