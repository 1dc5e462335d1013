package backend

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// policyLabel marks the CRD of a Gateway API policy.
const policyLabel = "gateway.networking.k8s.io/policy"

// Handling is what becomes of a kind's policies that name the user's Service.
type Handling int

// The ways of handling.
const (
	// Ignored kinds are no policies.
	Ignored Handling = iota
	// Copied kinds get a copy for each group's Service.
	Copied
	// Checked kinds are known to bear on a Service, but are not Haldane's to write. Their owner must cover the groups.
	Checked
	// Labelled kinds are known only by their label. They are checked where Gateway API routes the traffic.
	Labelled
	// Bindings are no policies either. They say what an ALB has made of a Service.
	Bindings
)

// HandlingOf goes by a CRD's name and labels.
func HandlingOf(name string, labels map[string]string) Handling {
	switch name {
	case "backendtlspolicies.gateway.networking.k8s.io", "backendlbpolicies.gateway.networking.k8s.io",
		"xbackendtrafficpolicies.gateway.networking.x-k8s.io",
		"healthcheckpolicies.networking.gke.io", "gcpbackendpolicies.networking.gke.io", "gcpclienttlspolicies.networking.gke.io",
		"gcpsessionaffinitypolicies.networking.gke.io", "gcptrafficdistributionpolicies.networking.gke.io",
		"destinationrules.networking.istio.io":
		return Copied
	case "authorizationpolicies.security.istio.io", "requestauthentications.security.istio.io", "targetgroupconfigurations.gateway.k8s.aws",
		"targetgrouppolicies.application-networking.k8s.aws",
		"healthcheckpolicy.alb.networking.azure.io", "backendtlspolicies.alb.networking.azure.io", "backendloadbalancingpolicy.alb.networking.azure.io":
		return Checked
	case "targetgroupbindings.elbv2.k8s.aws":
		return Bindings
	}
	if _, labelled := labels[policyLabel]; labelled {
		return Labelled
	}
	return Ignored
}

// Applies reports whether the kind matters to a Canary, given whether Gateway API routes its traffic.
func (h Handling) Applies(gatewayAPI bool) bool {
	return h == Copied || h == Checked || (h == Labelled && gatewayAPI)
}

// CRDs is the kind of the objects that declare the others.
func CRDs() Kind {
	resource := schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
	return Kind{Name: "CustomResourceDefinition", Resource: resource, ClusterWide: true}
}

// DestinationRules is Istio's kind, in the version that has VirtualServices' too.
func DestinationRules() Kind {
	return Kind{Name: "DestinationRule", Resource: schema.GroupVersionResource{Group: "networking.istio.io", Version: "v1", Resource: "destinationrules"}, Handling: Copied}
}

// Kind is a kind of policy, as a cluster serves it.
type Kind struct {
	Name        string
	Resource    schema.GroupVersionResource
	ClusterWide bool
	Handling    Handling
}

// GVK is in the served version.
func (k Kind) GVK() schema.GroupVersionKind { return k.Resource.GroupVersion().WithKind(k.Name) }

// KindOf reads a CRD. It prefers the stored version, which needs no conversion. One with none served is Ignored.
func KindOf(crd *unstructured.Unstructured) Kind {
	text := func(path ...string) string {
		value, _, _ := unstructured.NestedString(crd.Object, append([]string{"spec"}, path...)...)
		return value
	}
	k := Kind{Name: text("names", "kind"), ClusterWide: text("scope") == "Cluster"}
	k.Resource.Group, k.Resource.Resource = text("group"), text("names", "plural")
	versions, _, _ := unstructured.NestedFieldNoCopy(crd.Object, "spec", "versions")
	served := slices.DeleteFunc(objects(versions), func(version object) bool { return version["served"] != true })
	if len(served) > 0 {
		stored := slices.IndexFunc(served, func(version object) bool { return version["storage"] == true })
		k.Resource.Version, _ = served[max(stored, 0)]["name"].(string)
		k.Handling = HandlingOf(crd.GetName(), crd.GetLabels())
	}
	return k
}

type object = map[string]any

// objects takes a list of objects, or one alone.
func objects(value any) (found []object) {
	list, isList := value.([]any)
	if !isList {
		list = []any{value}
	}
	for _, item := range list {
		if o, ok := item.(object); ok {
			found = append(found, o)
		}
	}
	return found
}
