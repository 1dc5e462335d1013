// Package traefikv1 splits the traffic of Ingresses by the service-weights annotation of Traefik 1.7.
package traefikv1

import (
	"errors"
	"fmt"
	"slices"

	"github.com/haldane-dev/haldane/rollout/traffic"
	"github.com/haldane-dev/haldane/rollout/traffic/edit"
)

// Router edits Ingresses, whose status says nothing of their rules.
func Router() traffic.Router {
	return edit.Router{RouterField: "traefikV1", RouteKind: "Ingress", RouteResource: edit.Ingresses(), Change: change}
}

// dialect takes each of a rule's paths for a backend.
func dialect() edit.Dialect {
	service := func(path edit.Object) edit.Object { return edit.Child(path, "backend", "service") }
	return edit.Dialect{
		Service: func(path edit.Object) string { return edit.Text(service(path), "name") },
		Rename:  func(path edit.Object, name string) { service(path)["name"] = name },
		Slot:    func(path edit.Object) any { return []any{path["path"], path["pathType"], service(path)["port"]} },
	}
}

// A place is a host and path that leads to the Service.
type place struct {
	field string
	// others are the Services that share it. repeated says that it lists the Service more than once.
	others   []string
	repeated bool
}

func change(e *edit.Edit) error {
	if len(e.Pickers())+len(e.Mirrored()) > 0 || (e.StickyCookie != "" && len(e.Parts()) > 1) {
		return errors.New("spec: Traefik 1.7 only supports weights; remove the Canary's spec.traffic.header, cookie, mirror and stickyCookie")
	}
	d := dialect()
	var places []place
	mainListed := false
	for i, rule := range edit.Objects(e.Spec["rules"]) {
		http := edit.Child(rule, "http")
		families := e.Families(d, edit.Objects(http["paths"]))
		var paths []edit.Object
		for _, family := range families {
			if !family.Ours {
				paths = append(paths, family.Backend)
				continue
			}
			for _, part := range e.Parts() {
				paths = append(paths, d.Renamed(family.Backend, part.Service))
			}
			mainListed = mainListed || family.HasMain
			places = append(places, placeOf(fmt.Sprintf("spec.rules[%d].http.paths", i), d, family, families))
		}
		if len(paths) > 0 {
			http["paths"] = edit.Array(paths)
		}
	}
	return weigh(e, places, mainListed)
}

func placeOf(field string, d edit.Dialect, ours *edit.Family, families []*edit.Family) place {
	p := place{field: field}
	for _, family := range families {
		switch {
		case family == ours || edit.Text(family.Backend, "path") != edit.Text(ours.Backend, "path"):
		case family.Ours:
			p.repeated = true
		default:
			p.others = append(p.others, d.Service(family.Backend))
		}
	}
	return p
}

// shareOf returns what the Service gets, which has to be the same everywhere: the annotation has one entry for it.
func shareOf(service string, found weights, places []place) (share, error) {
	total, written := found[service]
	for i, p := range places {
		if p.repeated {
			return 0, fmt.Errorf("%s: one path lists the Service %s twice, and Traefik assigns weights by name; remove one", p.field, service)
		}
		if written {
			continue
		}
		if j := slices.IndexFunc(p.others, func(other string) bool { return !found.has(other) }); j >= 0 {
			return 0, fmt.Errorf("%s: the Services %s and %s share a path's traffic by pod count; set a percentage for both in service-weights", p.field, service, p.others[j])
		}
		rest := whole
		for _, other := range p.others {
			rest -= found[other]
		}
		if i > 0 && rest != total {
			return 0, fmt.Errorf("%s: the Service %s gets %s here and %s of another path; move these paths to separate Ingresses", p.field, service, rest, total)
		}
		total = rest
	}
	if total <= 0 && len(places) > 0 {
		return 0, fmt.Errorf("%s: service-weights leaves the Service %s no traffic; give it a share", places[0].field, service)
	}
	return total, nil
}
