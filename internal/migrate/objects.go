package migrate

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

type (
	object = unstructured.Unstructured
	fields = map[string]any
)

// kind is a kind with its API group, as kubectl takes it.
type kind string

const (
	kindConfigMap    kind = "ConfigMap"
	kindPod          kind = "Pod"
	kindSecret       kind = "Secret"
	kindService      kind = "Service"
	kindDeployment   kind = "Deployment.apps"
	kindReplicaSet   kind = "ReplicaSet.apps"
	kindHPA          kind = "HorizontalPodAutoscaler.autoscaling"
	kindScaledObject kind = "ScaledObject.keda.sh"
	kindBudget       kind = "PodDisruptionBudget.policy"
	kindNetwork      kind = "NetworkPolicy.networking.k8s.io"

	kindIngress         kind = "Ingress.networking.k8s.io"
	kindHTTPRoute       kind = "HTTPRoute.gateway.networking.k8s.io"
	kindGRPCRoute       kind = "GRPCRoute.gateway.networking.k8s.io"
	kindVirtualService  kind = "VirtualService.networking.istio.io"
	kindDestinationRule kind = "DestinationRule.networking.istio.io"
	kindTraefikService  kind = "TraefikService.traefik.io"

	kindCanary          kind = "Canary.haldane.dev"
	kindTemplate        kind = "AnalysisTemplate.haldane.dev"
	kindClusterTemplate kind = "ClusterAnalysisTemplate.haldane.dev"

	kindRollout             kind = "Rollout.argoproj.io"
	kindArgoTemplate        kind = "AnalysisTemplate.argoproj.io"
	kindArgoClusterTemplate kind = "ClusterAnalysisTemplate.argoproj.io"
	kindFlagger             kind = "Canary.flagger.app"
	kindMetricTemplate      kind = "MetricTemplate.flagger.app"

	kindApplication   kind = "Application.argoproj.io"
	kindKustomization kind = "Kustomization.kustomize.toolkit.fluxcd.io"
	kindHelmRelease   kind = "HelmRelease.helm.toolkit.fluxcd.io"
)

func kindOf(o *object) kind { return kind(o.GroupVersionKind().GroupKind().String()) }

func (k kind) groupKind() schema.GroupKind { return schema.ParseGroupKind(string(k)) }

// ref names an object. Its namespace is set only where that is not the app's.
type ref struct {
	Kind      kind   `json:"kind"`
	Name      string `json:"name"`
	Namespace string `json:"namespace,omitempty"`
}

func refOf(o *object) ref { return ref{Kind: kindOf(o), Name: o.GetName()} }

func (r ref) String() string {
	name := strings.TrimPrefix(r.Namespace+"/"+r.Name, "/")
	switch r.Kind {
	case kindFlagger:
		return "Flagger's Canary " + name
	case kindRollout:
		return "Argo's Rollout " + name
	}
	return r.Kind.groupKind().Kind + " " + name
}

// Observed is what was read of a namespace, and of what its objects refer to.
type Observed struct {
	namespace string
	objects   map[kind][]*object
	// unread lists the kinds that the cluster has, and that the user may not list.
	unread []kind
}

func (seen Observed) add(o *object) {
	others := slices.DeleteFunc(seen.objects[kindOf(o)], func(old *object) bool {
		return old.GetName() == o.GetName() && old.GetNamespace() == o.GetNamespace()
	})
	seen.objects[kindOf(o)] = append(others, o)
}

func (seen Observed) clone() Observed {
	objects := map[kind][]*object{}
	for k, list := range seen.objects {
		for _, o := range list {
			objects[k] = append(objects[k], o.DeepCopy())
		}
	}
	return Observed{seen.namespace, objects, seen.unread}
}

func (seen Observed) all(kinds ...kind) (found []*object) {
	for _, k := range kinds {
		found = append(found, seen.objects[k]...)
	}
	return found
}

// get returns nil for an object that does not exist.
func (seen Observed) get(k kind, name string) *object { return seen.find(ref{Kind: k, Name: name}) }

func (seen Observed) find(r ref) *object {
	return first(seen.objects[r.Kind], func(o *object) bool {
		return o.GetName() == r.Name && (o.GetNamespace() == "" || o.GetNamespace() == cmp.Or(r.Namespace, seen.namespace))
	})
}

func first(objects []*object, wanted func(*object) bool) *object {
	if i := slices.IndexFunc(objects, wanted); i >= 0 {
		return objects[i]
	}
	return nil
}

// activeReplicaSets lists those of a workload that are meant to have pods.
func (seen Observed) activeReplicaSets(owner *object) []*object {
	return slices.DeleteFunc(seen.all(kindReplicaSet), func(r *object) bool { return !ownedBy(r, owner) || replicasOf(r) == 0 })
}

func ownedBy(o, owner *object) bool {
	return owner != nil && slices.ContainsFunc(o.GetOwnerReferences(), func(r metav1.OwnerReference) bool { return r.UID == owner.GetUID() })
}

// at follows a path with dots between its fields. It returns the zero value where there is none of that type.
func at[T any](in fields, path string) T {
	value, _, _ := unstructured.NestedFieldNoCopy(in, strings.Split(path, ".")...)
	typed, _ := value.(T)
	return typed
}

func text(o *object, path string) string { return at[string](o.Object, path) }

func labelsAt(in fields, path string) labels.Set {
	set := labels.Set{}
	for key, value := range at[fields](in, path) {
		set[key], _ = value.(string)
	}
	return set
}

// items lists the maps in a list.
func items(in fields, path string) (found []fields) {
	for _, item := range at[[]any](in, path) {
		if m, isMap := item.(fields); isMap {
			found = append(found, m)
		}
	}
	return found
}

// put sets a field, or with nil removes it.
func put(o *object, value any, path ...string) {
	if value == nil {
		unstructured.RemoveNestedField(o.Object, path...)
		return
	}
	_ = unstructured.SetNestedField(o.Object, value, path...) // it fails only on an object that the API server would not store
}

func annotate(o *object, key string, value any) {
	if put(o, value, "metadata", "annotations", key); len(o.GetAnnotations()) == 0 {
		o.SetAnnotations(nil)
	}
}

// walk visits every map within a value, in a fixed order.
func walk(value any, visit func(fields)) {
	switch value := value.(type) {
	case fields:
		visit(value)
		for _, key := range sortedKeys(value) {
			walk(value[key], visit)
		}
	case []any:
		for _, item := range value {
			walk(item, visit)
		}
	}
}

func sortedKeys[M ~map[string]V, V any](m M) []string { return slices.Sorted(maps.Keys(m)) }

func replicasOf(o *object) int64 {
	if n, set := at[any](o.Object, "spec.replicas").(int64); set {
		return n
	}
	return 1
}

func podLabels(o *object) labels.Set { return labelsAt(o.Object, "spec.template.metadata.labels") }

func selects(selector, pod labels.Set) bool {
	return len(selector) > 0 && selector.AsSelector().Matches(pod)
}

func encode(value any) string {
	text, _ := json.Marshal(value) // plain data always encodes
	return string(text)
}

func decode(o *object, into any) error { return json.Unmarshal([]byte(encode(o.Object)), into) }

func newObject(apiVersion, kind, namespace, name string) *object {
	return &object{Object: fields{"apiVersion": apiVersion, "kind": kind, "metadata": fields{"namespace": namespace, "name": name}}}
}

// asWritten is an object as a person would keep it in a file.
func asWritten(o *object) *object {
	written := o.DeepCopy()
	put(written, nil, "status")
	for _, key := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "managedFields", "ownerReferences", "finalizers"} {
		put(written, nil, "metadata", key)
	}
	for _, section := range []string{"labels", "annotations"} {
		set := at[fields](written.Object, "metadata."+section)
		maps.DeleteFunc(set, func(key string, _ any) bool { return writtenByTool(key) })
		if len(set) == 0 {
			put(written, nil, "metadata", section)
		}
	}
	if kindOf(o) == kindService && text(o, "spec.clusterIP") != "None" {
		put(written, nil, "spec", "clusterIP")
		put(written, nil, "spec", "clusterIPs")
	}
	return written
}

// writtenByTool tells the labels and annotations by which programs keep track of an object.
func writtenByTool(key string) bool {
	prefix, _, _ := strings.Cut(key, "/")
	return slices.Contains([]string{
		"haldane.dev", "kubectl.kubernetes.io", "kustomize.toolkit.fluxcd.io", "helm.toolkit.fluxcd.io", "meta.helm.sh",
		"rollout.argoproj.io", "argo-rollouts.argoproj.io", "notified.notifications.argoproj.io",
	}, prefix) || key == argoCDAnnotation || key == argoCDLabel
}
