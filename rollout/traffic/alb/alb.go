// Package alb splits the traffic of Ingresses by the weighted forward action of the AWS Load Balancer Controller.
//
// An action is JSON in an annotation, which a backend names in place of a Service. The user's own actions are divided
// where they are. A backend that names the Service directly is pointed at an action of Haldane's meanwhile.
package alb

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-dev/haldane/rollout/traffic"
	"github.com/haldane-dev/haldane/rollout/traffic/edit"
)

const (
	prefix       = "alb.ingress.kubernetes.io/"
	actionPrefix = prefix + "actions."
	// useAnnotation is the port of a backend that names an action.
	useAnnotation = "use-annotation"
)

// Router edits Ingresses, whose status says nothing of their rules.
func Router() traffic.Router {
	return edit.Router{RouterField: "alb", RouteKind: "Ingress", RouteResource: edit.Ingresses(), Change: change, ReadTraits: traits}
}

// setting reads an annotation as the controller does for a target group: the Service's wins over the Ingress's.
func setting(ingress *unstructured.Unstructured, split traffic.Split, name string) string {
	if value, present := split.ServiceAnnotations[prefix+name]; present {
		return value
	}
	return ingress.GetAnnotations()[prefix+name]
}

func traits(ingress *unstructured.Unstructured, split traffic.Split) traffic.Traits {
	const longestInterval = 300 // AWS's
	seconds, _ := strconv.Atoi(setting(ingress, split, "healthcheck-interval-seconds"))
	t := traffic.Traits{Uptake: traffic.Probing, ProbeInterval: time.Duration(min(max(seconds, 0), longestInterval)) * time.Second}
	t.Behind = behind(ingress, split)
	if targetStickiness(ingress, split) > 0 || slices.ContainsFunc(activeActions(ingress), action.sticky) {
		t.Uneven = "has sticky sessions, which keep each client with one target group"
	}
	return t
}

// behind reports whether a group's Service is listed and has no targets yet, or is no longer listed and still has a target group.
// If the user's own Service has no binding, this controller makes none that Haldane can see, and only time tells.
func behind(ingress *unstructured.Unstructured, split traffic.Split) bool {
	if _, bound := split.Bound[split.Service]; !bound {
		return false
	}
	listed := map[string]bool{}
	for _, backend := range backends(ingress) {
		key := actionPrefix + edit.Text(backend, "name")
		if a, ok := parseAction(key, ingress.GetAnnotations()[key]); ok && namesAction(backend) {
			for _, group := range a.groups() {
				listed[dialect().Service(group)] = true
			}
		}
	}
	return slices.ContainsFunc([]string{split.Services.Main, split.Services.Canary, split.Services.Control}, func(service string) bool {
		registered, bound := split.Bound[service]
		return bound != listed[service] || (bound && !registered)
	})
}

// backends returns the Service of each of an Ingress's backends, to be edited in place.
func backends(ingress *unstructured.Unstructured) (services []edit.Object) {
	spec := edit.Child(ingress.Object, "spec")
	services = append(services, edit.Child(spec, "defaultBackend", "service"))
	for _, rule := range edit.Objects(spec["rules"]) {
		for _, path := range edit.Objects(edit.Child(rule, "http")["paths"]) {
			services = append(services, edit.Child(path, "backend", "service"))
		}
	}
	return slices.DeleteFunc(services, func(service edit.Object) bool { return service == nil })
}

func namesAction(backend edit.Object) bool {
	return edit.Text(edit.Child(backend, "port"), "name") == useAnnotation
}

// ownPrefix begins the name of every action that Haldane adds.
const ownPrefix = "haldane-"

// ownActions begins the names of those for one Service. The port ends each, so that the backend can be restored from the
// name alone. With "conditions." before it, the name must fit the 63 characters of an annotation's.
func ownActions(service string) string {
	return fmt.Sprintf("%s%.20s-%.3x-", ownPrefix, service, sha256.Sum256([]byte(service)))
}

// IsOwn reports whether an annotation belongs to an action that Haldane adds.
func IsOwn(annotation string) bool {
	return strings.HasPrefix(annotation, prefix) && strings.Contains(annotation, "."+ownPrefix)
}

func change(e *edit.Edit) error {
	if len(e.Pickers())+len(e.Mirrored()) > 0 {
		return errors.New("spec: a forward action cannot match or mirror requests; remove the Canary's spec.traffic.header, cookie and mirror")
	}
	unwrap(e)
	if e.Restoring() {
		return divide(e, usersActions(e.Route))
	}
	return divide(e, append(activeActions(e.Route), wrap(e)...))
}

// unwrap points the backends that name Haldane's actions at the Service again, and removes those actions.
func unwrap(e *edit.Edit) {
	own := ownActions(e.Service)
	for _, backend := range backends(e.Route) {
		port, found := strings.CutPrefix(edit.Text(backend, "name"), own)
		if !found || !namesAction(backend) {
			continue
		}
		backend["name"], backend["port"] = e.Service, edit.Object{"name": port}
		if number, err := strconv.ParseInt(port, 10, 32); err == nil {
			backend["port"] = edit.Object{"number": number}
		}
	}
	for key := range e.Route.GetAnnotations() {
		if IsOwn(key) && strings.Contains(key, "."+own) {
			edit.Annotate(e.Route, key, "", false)
		}
	}
}

// wrap points each backend that names the Service at an action, one for each port, and returns those.
func wrap(e *edit.Edit) []action {
	made := map[string]action{}
	for _, backend := range backends(e.Route) {
		if edit.Text(backend, "name") != e.Service || namesAction(backend) {
			continue
		}
		var port any = edit.Text(edit.Child(backend, "port"), "name")
		if number, numbered := edit.Integer(edit.Child(backend, "port"), "number"); numbered {
			port = number
		}
		name := fmt.Sprint(ownActions(e.Service), port)
		backend["name"], backend["port"] = name, edit.Object{"name": useAnnotation}
		made[name] = forwardTo(name, e.Service, port)
		// These go by the backend's name. Without its conditions, a rule would take more requests than it did.
		for _, kind := range []string{"conditions.", "transforms."} {
			text, present := e.Route.GetAnnotations()[prefix+kind+e.Service]
			edit.Annotate(e.Route, prefix+kind+name, text, present)
		}
	}
	return slices.SortedFunc(maps.Values(made), func(x, y action) int { return strings.Compare(x.key, y.key) })
}
