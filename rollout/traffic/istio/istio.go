// Package istio splits the traffic of VirtualServices.
package istio

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haldane-dev/haldane/rollout/traffic"
	"github.com/haldane-dev/haldane/rollout/traffic/edit"
)

// Router edits VirtualServices, which Istio has served as v1 since 1.22. Istio does not report when its proxies have a route.
func Router() traffic.Router {
	resource := schema.GroupVersionResource{Group: "networking.istio.io", Version: "v1", Resource: "virtualservices"}
	return edit.Router{RouterField: "istio", RouteKind: "VirtualService", RouteResource: resource, Change: change, ReadTraits: traits}
}

func traits(route *unstructured.Unstructured, split traffic.Split) traffic.Traits {
	e := &edit.Edit{Route: route, Spec: edit.Child(route.Object, "spec"), Split: split}
	lists, _ := listsOf(e)
	return traffic.Traits{Uptake: traffic.Pushing, MissesMain: missesMain(e, dialect(route.GetNamespace()), lists)}
}

// dialect reads hosts as Istio does: one with a dot is complete, so shop.prod is not a Service.
func dialect(namespace string) edit.Dialect {
	host := func(backend edit.Object) (name, domain string) {
		host := edit.Text(edit.Child(backend, "destination"), "host")
		name, _, _ = strings.Cut(host, ".")
		return name, host[len(name):]
	}
	return edit.Dialect{
		Service: func(backend edit.Object) string {
			if name, domain := host(backend); domain == "" || strings.HasPrefix(domain, "."+namespace+".svc.") {
				return name
			}
			return ""
		},
		Rename: func(backend edit.Object, service string) {
			_, domain := host(backend)
			edit.Child(backend, "destination")["host"] = service + domain
		},
		Slot: func(backend edit.Object) any {
			port, _ := edit.Integer(edit.Child(backend, "destination", "port"), "number")
			if subset := subsetOf(backend); subset != "" {
				return fmt.Sprint(port, "/", subset)
			}
			return port
		},
		MaxWeight:   math.MaxInt32,
		LoneGetsAll: true,
	}
}

// listsOf returns the destinations of the owner's rules. The first so many are those of HTTP rules.
func listsOf(e *edit.Edit) (lists []edit.List, http int) {
	for _, protocol := range []string{"http", "tls", "tcp"} {
		for i, rule := range edit.Objects(e.Spec[protocol]) {
			if !strings.HasPrefix(edit.Text(rule, "name"), e.RuleName("")) {
				lists = append(lists, edit.List{Path: fmt.Sprintf("spec.%s[%d]", protocol, i), Rule: rule, Key: "route"})
			}
		}
		if protocol == "http" {
			http = len(lists)
		}
	}
	return lists, http
}

func change(e *edit.Edit) error {
	lists, http := listsOf(e)
	d, err := withinSubsets(e, dialect(e.Route.GetNamespace()), lists)
	if err != nil {
		return err
	}
	leading, err := e.Divide(d, lists)
	if err != nil {
		return err
	}
	some := func(backend edit.Object) bool { return backend != nil }
	if len(e.Pickers())+len(e.Mirrored()) > 0 && slices.IndexFunc(leading, some) >= http {
		return fmt.Errorf("spec.http: no rule sends traffic to the Service %s, and only HTTP rules can match or mirror requests; "+
			"remove the Canary's spec.traffic.header, cookie and mirror", e.Service)
	}
	for i, list := range lists[:http] {
		if err := mirror(e, d, list, leading[i]); err != nil {
			return err
		}
	}
	return preview(e, d, lists[:http], leading)
}

func mirror(e *edit.Edit, d edit.Dialect, list edit.List, backend edit.Object) error {
	var want []edit.Object
	if backend != nil {
		for _, service := range e.Mirrored() {
			want = append(want, edit.Object{"destination": d.Renamed(backend, service)["destination"], "percentage": edit.Object{"value": e.Mirror.Float()}})
		}
	}
	if len(want) > 0 && list.Rule["mirror"] != nil {
		return fmt.Errorf("%s.mirror: Istio does not allow it together with mirrors; write it as an entry of mirrors, or remove the Canary's spec.traffic.mirror", list.Path)
	}
	e.Replace(list.Rule, "mirrors", func(entry edit.Object) bool { return e.IsGroup(d.Service(entry)) }, want)
	return nil
}

// preview puts a copy for picked requests before each of the Service's rules, since the first that matches wins.
func preview(e *edit.Edit, d edit.Dialect, lists []edit.List, leading []edit.Object) error {
	var rules []edit.Object
	copies := 0
	for i, list := range lists {
		if leading[i] != nil && len(e.Pickers()) > 0 {
			rule, err := picking(list, e.Pickers())
			if err != nil {
				return err
			}
			copies++
			rule["name"], rule["route"] = e.RuleName(copies), []any{d.Renamed(edit.Copy(leading[i], "weight"), e.Services.Canary)}
			// Apps that share the rule agree on the order of their copies.
			at := len(rules)
			for at > 0 && strings.HasPrefix(edit.Text(rules[at-1], "name"), edit.RulePrefix) && edit.Text(rules[at-1], "name") > e.RuleName(copies) {
				at--
			}
			rules = slices.Insert(rules, at, rule)
		}
		rules = append(rules, list.Rule)
	}
	if len(edit.Objects(e.Spec["http"])) > 0 {
		e.Spec["http"] = edit.Array(rules)
	}
	return nil
}

// picking copies a rule, without its mirrors, for the requests that also pass one of the pickers' tests.
func picking(list edit.List, pickers []edit.Picker) (edit.Object, error) {
	matches := edit.Objects(list.Rule["match"])
	if len(matches) == 0 {
		matches = []edit.Object{{}}
	}
	var narrowed []edit.Object
	for _, picker := range pickers {
		if slices.Contains([]string{"uri", "scheme", "method", "authority"}, picker.Header) {
			return nil, fmt.Errorf("%s.match: Istio ignores a header named %s; choose another in the Canary's %s", list.Path, picker.Header, picker.Field)
		}
		for i, match := range matches {
			match = edit.Copy(match)
			if edit.Child(match, "headers") == nil {
				match["headers"] = edit.Object{}
			}
			headers, test := edit.Child(match, "headers"), "exact"
			if headers[picker.Header] != nil {
				return nil, picker.Clash(fmt.Sprintf("%s.match[%d].headers", list.Path, i))
			}
			if picker.Regexp {
				test = "regex"
			}
			headers[picker.Header] = edit.Object{test: picker.Value}
			narrowed = append(narrowed, match)
		}
	}
	rule := edit.Copy(list.Rule, "mirrors")
	rule["match"] = edit.Array(narrowed)
	return rule, nil
}
