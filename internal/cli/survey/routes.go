package survey

import (
	"cmp"
	"context"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/traffic"
	"github.com/haldane-dev/haldane/rollout/traffic/backend"
	"github.com/haldane-dev/haldane/rollout/traffic/nginx"
)

// Surroundings are the objects that say how a namespace's routes can be split.
type Surroundings struct {
	classes  []networkingv1.IngressClass
	canaries []*unstructured.Unstructured
	rules    []*backend.Policy
}

// ReadSurroundings leaves out each kind that the cluster lacks, or that the user may not list.
func ReadSurroundings(ctx context.Context, cluster client.Reader, namespace string) (s Surroundings) {
	list := func(kind schema.GroupVersionKind) []unstructured.Unstructured {
		var found unstructured.UnstructuredList
		found.SetGroupVersionKind(kind)
		_ = cluster.List(ctx, &found, client.InNamespace(namespace))
		return found.Items
	}
	var classes networkingv1.IngressClassList
	_ = cluster.List(ctx, &classes)
	s.classes = classes.Items
	for _, ingress := range list(networkingv1.SchemeGroupVersion.WithKind("IngressList")) {
		if nginx.IsCanary(ingress.GetAnnotations()) && ingress.GetLabels()[hold.Label] != hold.Group {
			s.canaries = append(s.canaries, &ingress)
		}
	}
	rules := backend.DestinationRules()
	for _, rule := range list(rules.Resource.GroupVersion().WithKind(rules.Name + "List")) {
		spec, _ := rule.Object["spec"].(map[string]any)
		s.rules = append(s.rules, new(rules.Read(&rule, spec)))
	}
	return s
}

// Facts are those for one of an app's Services.
func (s Surroundings) Facts(app App, service string) traffic.Facts {
	versions := app.Workload(service).PodLabels
	next, main := versions[0], versions[1:]
	facts := traffic.Facts{CanaryIngresses: s.canaries}
	facts.Subsets = backend.Services{Namespace: app.Deployment.Namespace, Users: service}.Subsets(s.rules, main, next)
	if found := app.Service(service); found != nil {
		facts.ServiceAnnotations = found.Annotations
	}
	return facts
}

// RouterOf names the field under spec.traffic that can split an Ingress, if there is one, and the controller of its class.
// Without that class to read, the class's usual name decides, and the controller is unknown.
func (s Surroundings) RouterOf(ingress *unstructured.Unstructured) (field, controller string) {
	name := nginx.Class(ingress)
	i := slices.IndexFunc(s.classes, func(class networkingv1.IngressClass) bool {
		return class.Name == name || (name == "" && class.Annotations[networkingv1.AnnotationIsDefaultIngressClass] == "true")
	})
	if i >= 0 {
		controller = s.classes[i].Spec.Controller
	}
	switch known := cmp.Or(controller, name); {
	case known == "nginx" || strings.Contains(known, "ingress-nginx") || known == "webapprouting.kubernetes.azure.com/nginx":
		return "nginx", controller
	case known == "alb" || known == "ingress.k8s.aws/alb" || known == "eks.amazonaws.com/alb":
		return "alb", controller
	}
	return "", controller
}
