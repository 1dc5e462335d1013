package fakeapi

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haldane-dev/haldane/config/v1alpha1"
)

// newMapper knows every kind that is served.
func newMapper() meta.RESTMapper {
	served := map[string]string{
		"v1":                             "ConfigMap Event Namespace Pod PodTemplate Secret Service ServiceAccount",
		"apiextensions.k8s.io/v1":        "CustomResourceDefinition",
		"example.com/v1":                 "QuotaPolicy",
		"apps/v1":                        "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet",
		"authorization.k8s.io/v1":        "SelfSubjectAccessReview",
		"autoscaling/v2":                 "HorizontalPodAutoscaler",
		"batch/v1":                       "CronJob Job",
		"discovery.k8s.io/v1":            "EndpointSlice",
		"evidence.haldane.dev/v1alpha1":  "Diff PodLog",
		"gateway.networking.k8s.io/v1":   "BackendTLSPolicy GRPCRoute HTTPRoute",
		"networking.k8s.io/v1":           "Ingress NetworkPolicy",
		"networking.istio.io/v1":         "DestinationRule VirtualService",
		"traefik.io/v1alpha1":            "TraefikService",
		"elbv2.k8s.aws/v1":               "TargetGroupBinding",
		"keda.sh/v1alpha1":               "ScaledObject",
		"argoproj.io/v1alpha1":           "AnalysisTemplate Application ClusterAnalysisTemplate Rollout",
		"flagger.app/v1beta1":            "Canary MetricTemplate",
		"kustomize.toolkit.fluxcd.io/v1": "Kustomization",
		"policy/v1":                      "PodDisruptionBudget",
		"rbac.authorization.k8s.io/v1":   "ClusterRole",
		v1alpha1.APIVersion:              "AnalysisTemplate Canary ClusterAnalysisTemplate ClusterCanaryPolicy ClusterSchedule Command Release Rollout",
	}
	var versions []schema.GroupVersion
	for version := range served {
		versions = append(versions, schema.FromAPIVersionAndKind(version, "").GroupVersion())
	}
	mapper := meta.NewDefaultRESTMapper(versions)
	for version, kinds := range served {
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

// nameOf is what the server calls a kind. Those of Argo and Flagger, which share names with Haldane's, are as Canary.flagger.app.
func nameOf(kind schema.GroupVersionKind) string {
	if kind.Group == "argoproj.io" || kind.Group == "flagger.app" {
		return kind.GroupKind().String()
	}
	return kind.Kind
}

func clusterWide(kind string) bool {
	return strings.HasPrefix(kind, "Cluster") || kind == "Namespace" || kind == "SelfSubjectAccessReview" || kind == "CustomResourceDefinition"
}

// hasStatusSubresource reports whether a kind's status is written apart from the rest.
func hasStatusSubresource(kind string) bool {
	return slices.Contains(strings.Fields("AnalysisTemplate Canary ClusterCanaryPolicy Command Release Deployment ReplicaSet Job Service"), kind)
}
