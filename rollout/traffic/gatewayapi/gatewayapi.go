// Package gatewayapi splits the traffic of HTTPRoutes and GRPCRoutes.
package gatewayapi

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/traffic"
	"github.com/haldane-dev/haldane/rollout/traffic/edit"
)

const group = "gateway.networking.k8s.io"

// The schema's limits.
const (
	maxWeight  = 1_000_000
	maxEntries = 16 // rules, and a rule's backends and filters, and a match's headers
	maxMatches = 128
)

// Kind is a kind of route.
type Kind string

// The kinds.
const (
	HTTPRoute Kind = "HTTPRoute"
	GRPCRoute Kind = "GRPCRoute"
)

// Router edits routes of one kind.
func Router(kind Kind) traffic.Router {
	resource := schema.GroupVersionResource{Group: group, Version: "v1", Resource: strings.ToLower(string(kind)) + "s"}
	return edit.Router{RouterField: "gatewayAPI", RouteKind: string(kind), RouteResource: resource, Change: kind.change, ReadStatus: status, ReadTraits: traits}
}

func (k Kind) change(e *edit.Edit) error {
	d := edit.References(e.Route.GetNamespace(), maxWeight)
	var lists []edit.List
	for i, rule := range edit.Objects(e.Spec["rules"]) {
		if !isPreview(e, d, rule) {
			lists = append(lists, edit.List{Path: fmt.Sprintf("spec.rules[%d]", i), Rule: rule, Key: "backendRefs"})
		}
	}
	leading, err := e.DivideWithStandby(d, lists)
	if err != nil {
		return err
	}
	if len(e.Mirrored()) > 0 && servedByTraefik(e.Route) {
		return errors.New("status.parents: Traefik has no RequestMirror filter, and would fail every request of the rule; " +
			"remove the Canary's spec.traffic.mirror, or route with a TraefikService")
	}
	for i, list := range lists {
		e.Replace(list.Rule, "filters", func(filter edit.Object) bool {
			return e.IsGroup(d.Service(edit.Child(filter, "requestMirror", "backendRef")))
		}, mirrors(e, leading[i]))
	}
	if err := k.preview(e, d, lists, leading); err != nil || e.Restoring() {
		return err
	}
	return withinLimits(edit.Objects(e.Spec["rules"]))
}

// mirrors spells out the fields that the API server would fill in.
func mirrors(e *edit.Edit, backend edit.Object) (filters []edit.Object) {
	if backend == nil {
		return nil
	}
	for _, service := range e.Mirrored() {
		mirror := edit.Object{"backendRef": edit.Object{"group": "", "kind": "Service", "name": service, "port": backend["port"]}}
		switch {
		case e.Mirror == rollout.Whole: // the default, which gateways that predate shares can do too
		case e.Mirror%1_00 == 0:
			mirror["percent"] = int64(e.Mirror / 1_00)
		default:
			mirror["fraction"] = edit.Object{"numerator": int64(e.Mirror), "denominator": int64(rollout.Whole)}
		}
		filters = append(filters, edit.Object{"type": "RequestMirror", "requestMirror": mirror})
	}
	return filters
}

func servedByTraefik(route *unstructured.Unstructured) bool {
	return slices.ContainsFunc(edit.Objects(edit.Child(route.Object, "status")["parents"]), func(parent edit.Object) bool {
		return edit.Text(parent, "controllerName") == "traefik.io/gateway-controller"
	})
}

func withinLimits(rules []edit.Object) error {
	const cure = "move some to another route, or remove the Canary's spec.traffic.header and cookie"
	if len(rules) > maxEntries {
		return fmt.Errorf("spec.rules: matching by header or cookie needs a copy of each of the Service's rules, %d in total, but Gateway API allows %d; %s", len(rules), maxEntries, cure)
	}
	matches := 0
	for i, rule := range rules {
		matches += len(edit.Objects(rule["matches"]))
		for _, key := range []string{"backendRefs", "filters"} {
			if n := len(edit.Objects(rule[key])); n > maxEntries {
				return fmt.Errorf("spec.rules[%d].%s: with the canary and control there would be %d, but Gateway API allows %d; remove some", i, key, n, maxEntries)
			}
		}
	}
	if matches > maxMatches {
		return fmt.Errorf("spec.rules: matching by header or cookie needs a copy of each of the Service's matches, %d in total, but Gateway API allows %d; %s", matches, maxMatches, cure)
	}
	return nil
}
