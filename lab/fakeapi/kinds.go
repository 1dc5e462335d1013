package fakeapi

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haldane-dev/haldane/config/v1alpha1"
)

// newMapper knows every kind that is served. No two have the same name.
func newMapper() meta.RESTMapper {
	mapper := meta.NewDefaultRESTMapper(nil)
	for version, kinds := range map[string]string{
		"v1":                           "ConfigMap Event Namespace Pod PodTemplate Secret Service ServiceAccount",
		"apiextensions.k8s.io/v1":      "CustomResourceDefinition",
		"example.com/v1":               "QuotaPolicy",
		"apps/v1":                      "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet",
		"authorization.k8s.io/v1":      "SelfSubjectAccessReview",
		"autoscaling/v2":               "HorizontalPodAutoscaler",
		"batch/v1":                     "CronJob Job",
		"discovery.k8s.io/v1":          "EndpointSlice",
		"gateway.networking.k8s.io/v1": "BackendTLSPolicy GRPCRoute HTTPRoute",
		"policy/v1":                    "PodDisruptionBudget",
		"rbac.authorization.k8s.io/v1": "ClusterRole",
		v1alpha1.APIVersion:            "AnalysisTemplate Canary ClusterAnalysisTemplate ClusterCanaryPolicy ClusterSchedule Command Release Rollout",
	} {
		for kind := range strings.FieldsSeq(kinds) {
			scope := meta.RESTScopeNamespace
			if clusterWide(kind) {
				scope = meta.RESTScopeRoot
			}
			mapper.Add(schema.FromAPIVersionAndKind(version, kind), scope)
		}
	}
	return mapper
}

func clusterWide(kind string) bool {
	return strings.HasPrefix(kind, "Cluster") || kind == "Namespace" || kind == "SelfSubjectAccessReview" || kind == "CustomResourceDefinition"
}

// hasStatusSubresource reports whether a kind's status is written apart from the rest.
func hasStatusSubresource(kind string) bool {
	return slices.Contains(strings.Fields("AnalysisTemplate Canary ClusterCanaryPolicy Command Release Deployment ReplicaSet Job Service"), kind)
}
