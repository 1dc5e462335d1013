// Package gitops says how to keep Argo CD and Flux from undoing a rollout. Its tests also run the
// health checks in examples/gitops.
package gitops

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/traffic"
	"github.com/haldane-dev/haldane/rollout/traffic/alb"
	"github.com/haldane-dev/haldane/rollout/traffic/edit"
	"github.com/haldane-dev/haldane/rollout/traffic/routers"
)

// Route is one that a Canary names.
type Route struct {
	traffic.Route
	// Annotations are those that a rollout writes on it, where their names depend on the route, as an ALB's actions do.
	Annotations []string
}

// Advice returns the settings that these routes need: three YAML documents, each under a comment that
// says where it goes. It is empty where no route is edited.
func Advice(routes []Route) string {
	var argo, flux strings.Builder
	for _, route := range routes {
		router := routers.For(route.Route)
		if router == nil || len(written(route)) == 0 {
			continue
		}
		target := fmt.Sprintf("group: %s, kind: %s, name: %s", router.Resource().Group, route.Kind, scalar(route.Name))
		paths := strings.Join(written(route), ", ")
		fmt.Fprintf(&argo, "  - {%s, jsonPointers: [%s]}\n", target, paths)
		fmt.Fprintf(&flux, "  - target: {%s}\n    paths: [%s]\n", target, paths)
	}
	if argo.Len() == 0 {
		return ""
	}
	return `# Argo CD, in the Application. Later edits of these fields in Git are ignored too: see docs/gitops.md.
spec:
  ignoreDifferences:
` + argo.String() + `  syncPolicy:
    syncOptions: [RespectIgnoreDifferences=true]
---
# Flux 2.9 or later, in the Kustomization. Before 2.9, annotate the route with kustomize.toolkit.fluxcd.io/ssa: IfNotPresent.
spec:
  ignore:
` + flux.String() + `---
# Flux, in a HelmRelease that corrects drift.
spec:
  driftDetection:
    ignore:
  ` + strings.ReplaceAll(strings.TrimSuffix(flux.String(), "\n"), "\n", "\n  ") + "\n"
}

// written lists what a router edits, as JSON pointers. They name whole lists: a rollout adds backends
// and rules, and Argo CD cannot keep just a part of a custom resource's list as it syncs.
func written(route Route) []string {
	paths, annotations := []string{"/spec/rules"}, route.Annotations
	switch routers.For(route.Route).Field() {
	case "traefik":
		paths = []string{"/spec/weighted", "/spec/mirroring"}
	case "istio":
		paths = []string{"/spec/http", "/spec/tls", "/spec/tcp"}
	case "traefikV1":
		annotations = []string{"traefik.ingress.kubernetes.io/service-weights", "ingress.kubernetes.io/service-weights"}
	case "nginx":
		return nil
	case "alb":
		// An Ingress whose backends all name the owner's actions keeps its spec.
		if paths = append(paths, "/spec/defaultBackend"); len(annotations) > 0 && !slices.ContainsFunc(annotations, alb.IsOwn) {
			paths = nil
		}
	}
	for _, key := range annotations {
		paths = append(paths, "/metadata/annotations/"+strings.ReplaceAll(key, "/", "~1"))
	}
	return paths
}

// RouteOf finds the annotations that a rollout writes for each of these splits' Services, by trying it.
func RouteOf(named traffic.Route, object *unstructured.Unstructured, splits ...traffic.Split) Route {
	route, edited := Route{Route: named}, object.DeepCopy()
	for _, split := range splits {
		split.Split = rollout.Split{Pinned: true}
		_ = routers.For(named).Apply(edited, split) // one that does not lead to this Service stays as it is
	}
	for key, value := range edited.GetAnnotations() {
		if key != edit.Annotation && value != object.GetAnnotations()[key] {
			route.Annotations = append(route.Annotations, key)
		}
	}
	slices.Sort(route.Annotations)
	return route
}

// scalar quotes a name that YAML would read as anything else, such as 404 or no.
func scalar(name string) string {
	var read []any
	if yaml.Unmarshal([]byte("["+name+"]"), &read) == nil && len(read) == 1 && read[0] == name {
		return name
	}
	return strconv.Quote(name)
}
