// Package nginx splits the traffic of Ingresses by ingress-nginx's canary annotations, which Traefik 3.7 reads too.
//
// The user's Ingress is never changed, since ingress-nginx answers 503 for up to a second when a backend gets another
// name. The user's Service is pinned to main's pods instead, and a canary Ingress takes the groups' share.
package nginx

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-dev/haldane/rollout/traffic"
	"github.com/haldane-dev/haldane/rollout/traffic/edit"
)

const (
	prefix          = "nginx.ingress.kubernetes.io/"
	classAnnotation = "kubernetes.io/ingress.class"
)

// plain is what ingress-nginx takes in the annotations for a header or cookie. It drops any other value.
var plain = regexp.MustCompile(`^[-._~/:a-zA-Z0-9]*$`)

// Router reads Ingresses, whose status says nothing of their rules.
func Router() traffic.Router {
	return edit.Router{
		RouterField: "nginx", RouteKind: "Ingress", RouteResource: edit.Ingresses(), Change: check, ReadTraits: traits, MakeCompanion: canaryIngress,
	}
}

// IsCanary reports whether an Ingress with these annotations takes a share of another's traffic.
func IsCanary(annotations map[string]string) bool { return enabled(annotations, "canary") }

func enabled(annotations map[string]string, name string) bool {
	on, _ := strconv.ParseBool(annotations[prefix+name])
	return on
}

// Refusal is a value under a Canary's spec.traffic that ingress-nginx cannot match.
type Refusal struct{ Field, Value, Why string }

// Refusals lists those of a split's header and cookie.
func Refusals(split traffic.Split) (found []Refusal) {
	for _, text := range [][2]string{{"header.name", split.Header.Name}, {"header.value", split.Header.Value}, {"cookie.name", split.Cookie.Name}} {
		if !plain.MatchString(text[1]) {
			found = append(found, Refusal{text[0], text[1], "ingress-nginx cannot match it; use only letters, digits and - . _ ~ / :"})
		}
	}
	if split.Cookie.Name != "" && split.Cookie.Value != "always" {
		found = append(found, Refusal{"cookie.value", split.Cookie.Value, "ingress-nginx only matches the cookie value always; use that value"})
	}
	return found
}

// A place is a host and path of an Ingress.
type place struct {
	host string
	path edit.Object
}

func (p place) service() edit.Object { return edit.Child(p.path, "backend", "service") }

// overlaps ignores the path's type, as ingress-nginx's admission webhook does.
func (p place) overlaps(other place) bool {
	return p.host == other.host && cmp.Or(edit.Text(p.path, "path"), "/") == cmp.Or(edit.Text(other.path, "path"), "/")
}

func places(ingress *unstructured.Unstructured) (all []place) {
	for _, rule := range edit.Objects(edit.Child(ingress.Object, "spec")["rules"]) {
		for _, path := range edit.Objects(edit.Child(rule, "http")["paths"]) {
			all = append(all, place{edit.Text(rule, "host"), path})
		}
	}
	return all
}

// ours lists the places that lead to the Service.
func ours(e *edit.Edit) []place {
	return slices.DeleteFunc(places(e.Route), func(p place) bool { return edit.Text(p.service(), "name") != e.Service })
}

// Class names an Ingress's, or is empty for the cluster's default.
func Class(ingress *unstructured.Unstructured) string {
	return cmp.Or(edit.Text(edit.Child(ingress.Object, "spec"), "ingressClassName"), ingress.GetAnnotations()[classAnnotation])
}

// check changes nothing. It says why a canary Ingress would have no effect.
func check(e *edit.Edit) error {
	if e.Restoring() {
		return nil
	}
	found, annotations := ours(e), e.Route.GetAnnotations()
	if len(found) == 0 && edit.Text(edit.Child(e.Spec, "defaultBackend", "service"), "name") == e.Service {
		return fmt.Errorf("spec.defaultBackend: a canary Ingress cannot split it; add a rule with the path / that leads to the Service %s", e.Service)
	}
	if len(found) == 0 {
		return nil
	}
	e.Leads()
	switch refusals := Refusals(e.Split); {
	case IsCanary(annotations):
		return fmt.Errorf("metadata.annotations[%scanary]: this is a canary Ingress; name the main Ingress in the Canary's spec.traffic", prefix)
	case enabled(annotations, "ssl-passthrough"):
		return fmt.Errorf("metadata.annotations[%sssl-passthrough]: ingress-nginx cannot split requests that it does not decrypt; "+
			"remove the annotation, or remove this Ingress from the Canary's spec.traffic", prefix)
	case len(e.Mirrored()) > 0 || (e.StickyCookie != "" && len(e.Parts()) > 1):
		return errors.New("spec: a canary Ingress cannot mirror requests or set a cookie; remove the Canary's spec.traffic.mirror and stickyCookie")
	case len(refusals) > 0:
		return fmt.Errorf("spec: the Canary's spec.traffic.%s is %q: %s", refusals[0].Field, refusals[0].Value, refusals[0].Why)
	}
	return checkRivals(e, found)
}

// checkRivals takes an Ingress with no class for one of any class, since either may be the cluster's default.
func checkRivals(e *edit.Edit, found []place) error {
	for _, rival := range e.CanaryIngresses {
		if theirs, own := Class(rival), Class(e.Route); theirs != own && theirs != "" && own != "" {
			continue
		}
		for _, p := range places(rival) {
			if slices.ContainsFunc(found, p.overlaps) {
				return fmt.Errorf("spec.rules: Ingress %s is already a canary for %s%s, and ingress-nginx allows only one; delete that Ingress",
					rival.GetName(), p.host, edit.Text(p.path, "path"))
			}
		}
	}
	return nil
}

func traits(ingress *unstructured.Unstructured, _ traffic.Split) traffic.Traits {
	switch annotations := ingress.GetAnnotations(); {
	case annotations[prefix+"affinity"] != "":
		return traffic.Traits{Uneven: "has sticky sessions, which keep each client with one pod"}
	case enabled(annotations, "service-upstream"):
		return traffic.Traits{Uneven: "has service-upstream, so the canary and the control share connections, and not requests"}
	}
	return traffic.Traits{}
}
