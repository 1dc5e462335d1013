package nginx

import (
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/traffic/edit"
)

// canaryIngress has the hosts and paths that lead to the Service, and the class. Both routers take TLS and nearly all
// annotations from the main Ingress, and a copy of them would ask for a second certificate or DNS record. It has no
// defaultBackend, which ingress-nginx would attach to every app's rules that have no host.
func canaryIngress(e *edit.Edit) *unstructured.Unstructured {
	found, service := ours(e), backend(e)
	if len(found) == 0 || service == "" {
		return nil
	}
	var rules []edit.Object
	for i, p := range found {
		if i == 0 || p.host != found[i-1].host {
			rules = append(rules, edit.Object{"http": edit.Object{"paths": []any{}}})
		}
		rule := rules[len(rules)-1]
		if p.host != "" {
			rule["host"] = p.host
		}
		p.path = edit.Copy(p.path)
		p.service()["name"] = service
		http := edit.Child(rule, "http")
		http["paths"] = append(http["paths"].([]any), p.path)
	}
	spec := edit.Object{"rules": edit.Array(rules)}
	if name := edit.Text(e.Spec, "ingressClassName"); name != "" {
		spec["ingressClassName"] = name
	}
	ingress := &unstructured.Unstructured{Object: edit.Object{"spec": spec}}
	ingress.SetName(canaryName(e))
	ingress.SetAnnotations(canaryAnnotations(e))
	return ingress
}

// backend names the one Service that a canary Ingress can have, or none. The canary and the control have equal
// numbers of pods, so a Service over both gives each half of its requests.
func backend(e *edit.Edit) string {
	switch _, canary, control := e.Weights(); {
	case canary > 0 && control > 0:
		return e.Services.Groups
	case canary > 0 || len(e.Pickers()) > 0:
		return e.Services.Canary
	case control > 0:
		return e.Services.Control
	}
	return ""
}

// canaryName is unique for each Service and Ingress, since a Service's name has no dot.
func canaryName(e *edit.Edit) string {
	name := e.Services.Canary + "." + e.Route.GetName()
	return strings.TrimRight(name[:min(len(name), validation.DNS1123SubdomainMaxLength)], ".-")
}

func canaryAnnotations(e *edit.Edit) map[string]string {
	_, canary, control := e.Weights()
	weight, total := int(canary+control), int(rollout.Whole)
	if weight%100 == 0 {
		weight, total = weight/100, total/100
	}
	annotations := map[string]string{
		prefix + "canary": "true", prefix + "canary-weight": strconv.Itoa(weight), prefix + "canary-weight-total": strconv.Itoa(total),
		// Any other way would move requests between the canary and the control.
		prefix + "load-balance": "round_robin",
		// ExternalDNS publishes the hosts of every Ingress that does not name another controller.
		"external-dns.alpha.kubernetes.io/controller": "haldane",
	}
	own := e.Route.GetAnnotations()
	for _, key := range []string{classAnnotation, prefix + "service-upstream", prefix + "affinity-canary-behavior"} {
		if value, present := own[key]; present {
			annotations[key] = value
		}
	}
	if picks := len(e.Pickers()) > 0; picks && e.Header.Name != "" {
		annotations[prefix+"canary-by-header"], annotations[prefix+"canary-by-header-value"] = e.Header.Name, e.Header.Value
	}
	if picks := len(e.Pickers()) > 0; picks && e.Cookie.Name != "" {
		annotations[prefix+"canary-by-cookie"] = e.Cookie.Name
	}
	return annotations
}
