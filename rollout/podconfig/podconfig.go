// Package podconfig makes the ConfigMaps that pods use part of a revision, and keeps main on the approved ones: see [Step].
// It works on raw JSON, so that a rewrite keeps the fields which this build does not know.
package podconfig

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// The kinds of config.
const (
	ConfigMap = "ConfigMap"
	Secret    = "Secret"
	// ServiceAccount counts, since no pod can be created once its own is pruned.
	ServiceAccount = "ServiceAccount"
)

// Ref names a ConfigMap, a Secret or a ServiceAccount in the pod's namespace.
type Ref struct{ Kind, Name string }

func (r Ref) String() string { return r.Kind + " " + r.Name }

// Resource is the plural by which the API server knows the kind.
func (r Ref) Resource() string { return strings.ToLower(r.Kind) + "s" }

// places lists where a pod's spec can name config. A path passes through lists by itself.
func places() (places []Ref) {
	for _, containers := range []string{"initContainers", "containers", "ephemeralContainers"} {
		places = append(places,
			Ref{ConfigMap, containers + ".envFrom.configMapRef.name"}, Ref{Secret, containers + ".envFrom.secretRef.name"},
			Ref{ConfigMap, containers + ".env.valueFrom.configMapKeyRef.name"}, Ref{Secret, containers + ".env.valueFrom.secretKeyRef.name"})
	}
	for _, driver := range []string{"cephfs", "cinder", "flexVolume", "iscsi", "rbd", "scaleIO", "storageos"} {
		places = append(places, Ref{Secret, "volumes." + driver + ".secretRef.name"})
	}
	return append(places,
		Ref{ConfigMap, "volumes.configMap.name"}, Ref{Secret, "volumes.secret.secretName"},
		Ref{ConfigMap, "volumes.projected.sources.configMap.name"}, Ref{Secret, "volumes.projected.sources.secret.name"},
		Ref{Secret, "volumes.csi.nodePublishSecretRef.name"}, Ref{Secret, "volumes.azureFile.secretName"}, Ref{Secret, pullSecrets},
		Ref{ServiceAccount, "serviceAccountName"}, Ref{ServiceAccount, "serviceAccount"})
}

// pullSecrets are not needed: a pod starts without them where it can pull otherwise.
const pullSecrets = "imagePullSecrets.name"

// visit replaces each name by what found returns.
func visit(pod any, found func(ref Ref, needed bool) string) {
	for _, place := range places() {
		descend(pod, place.Name, func(holder map[string]any, key string) {
			if name, _ := holder[key].(string); name != "" {
				holder[key] = found(Ref{place.Kind, name}, holder["optional"] != true && place.Name != pullSecrets)
			}
		})
	}
}

func descend(value any, path string, found func(holder map[string]any, key string)) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			descend(item, path, found)
		}
	case map[string]any:
		if key, rest, more := strings.Cut(path, "."); more {
			descend(value[key], rest, found)
		} else {
			found(value, key)
		}
	}
}

func list(pod any, optionalToo bool) (refs []Ref) {
	visit(pod, func(ref Ref, needed bool) string {
		if (needed || optionalToo) && !slices.Contains(refs, ref) {
			refs = append(refs, ref)
		}
		return ref.Name
	})
	return refs
}

// Used lists all that a pod's spec refers to.
func Used(pod any) []Ref { return list(pod, true) }

// Needed lists that without which the pod cannot start.
func Needed(pod any) []Ref { return list(pod, false) }

// Uses is what a pod refers to, and how.
type Uses struct {
	All, Needed []Ref
	// Refreshed are the ConfigMaps that are mounted as a folder, whose files the kubelet changes while the pod runs.
	Refreshed []Ref
}

// UsesOf reads a pod's spec.
func UsesOf(pod any) Uses {
	var folders []any
	for _, containers := range []string{"initContainers", "containers"} {
		descend(pod, containers+".volumeMounts", func(container map[string]any, key string) {
			// An init container has ended before anything is refreshed, unless it is a sidecar.
			if containers == "containers" || container["restartPolicy"] == "Always" {
				folders = append(folders, foldersOf(container[key])...)
			}
		})
	}
	var mounted []any
	descend(pod, "volumes.name", func(volume map[string]any, key string) {
		if slices.Contains(folders, volume[key]) {
			mounted = append(mounted, volume)
		}
	})
	refreshed := slices.DeleteFunc(Used(map[string]any{"volumes": mounted}), func(ref Ref) bool { return ref.Kind != ConfigMap })
	return Uses{All: Used(pod), Needed: Needed(pod), Refreshed: refreshed}
}

// UsesOfSpec is UsesOf for one that has been decoded.
func UsesOfSpec(pod *corev1.PodSpec) Uses {
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(pod) // plain data always converts
	return UsesOf(fields)
}

// AnyUses reports whether the pods of any of the workloads refer to the config.
func AnyUses(workloads []unstructured.Unstructured, ref Ref) bool {
	return slices.ContainsFunc(workloads, func(w unstructured.Unstructured) bool { return slices.Contains(Used(PodOf(w.Object)), ref) })
}

// foldersOf names the volumes that are mounted whole. The kubelet never refreshes a subPath.
func foldersOf(mounts any) (names []any) {
	descend(mounts, "name", func(mount map[string]any, key string) {
		path, _ := mount["subPath"].(string)
		expression, _ := mount["subPathExpr"].(string)
		if path+expression == "" {
			names = append(names, mount[key])
		}
	})
	return names
}

// ConfigMaps names those among all that is used.
func (u Uses) ConfigMaps() (names []string) {
	for _, ref := range u.All {
		if ref.Kind == ConfigMap {
			names = append(names, ref.Name)
		}
	}
	return names
}

func (u Uses) has(ref Ref) bool { return slices.Contains(u.All, ref) }

func (u Uses) needs(name string) bool { return slices.Contains(u.Needed, configMap(name)) }

func (u Uses) refreshes(name string) bool { return slices.Contains(u.Refreshed, configMap(name)) }

func configMap(name string) Ref { return Ref{ConfigMap, name} }

// Names maps config to the name that a pod is to use for it.
type Names = map[Ref]string

// Rename changes the pod's references in place.
func Rename(pod any, names Names) {
	visit(pod, func(ref Ref, _ bool) string {
		if name, renamed := names[ref]; renamed {
			return name
		}
		return ref.Name
	})
}

// PodOf returns the spec of a workload's pods, or nil for an object that has none.
func PodOf(object map[string]any) (pod map[string]any) {
	for _, path := range []string{"spec.containers", "spec.template.spec.containers", "spec.jobTemplate.spec.template.spec.containers"} {
		descend(object, path, func(holder map[string]any, key string) {
			if holder[key] != nil {
				pod = holder
			}
		})
	}
	return pod
}
