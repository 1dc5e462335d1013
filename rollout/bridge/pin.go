package bridge

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// PinAnnotation, set to "false", has a Service select the groups' pods in every phase.
const PinAnnotation = "haldane.dev/pin"

// Pin narrows a Service to main's pods or to the canary's. It lies over whatever bridge the Service needs.
type Pin struct {
	To rollout.Pin `json:"to"`
	// Under is the wiring without the pin, and Why that of its bridge, or empty if it needs none.
	Under Wiring `json:"under"`
	Why   string `json:"why,omitempty"`
}

// PinnedTo is empty for nil.
func (n *Note) PinnedTo() rollout.Pin {
	if n == nil || n.Pin == nil {
		return ""
	}
	return n.Pin.To
}

// Unpinned returns the Service as it would be with no pin.
func (s Service) Unpinned() Service {
	if s.Note.PinnedTo() == "" {
		return s
	}
	note := *s.Note
	s.Live, s.Note = note.Pin.Under, nil
	if note.Pin.Why != "" {
		note.Bridged, note.Why, note.Pin = note.Pin.Under, note.Pin.Why, nil
		s.Note = &note
	}
	s.Stored = s.Note.String()
	return s
}

// pinning reports whether a label is one that only Haldane adds to a selector.
func pinning(key string) bool { return key == pinLabel || strings.HasPrefix(key, "haldane.dev/") }

// pinFor is the pin that the app asks of a Service. Once its Canary is gone, only one that is pinned stays so.
func (a App) pinFor(s Service) rollout.Pin {
	switch {
	case s.Unpinnable || (!a.Managed && s.Note.PinnedTo() == ""):
		return ""
	case s.Name == a.Preview:
		return a.Pins.Preview
	}
	return a.Pins.Services
}

// Shared reports whether a Service also sends requests to pods of other workloads, which are in app.Others.
func (s Service) Shared(app App) bool {
	wiring := s.Unpinned().Live
	return slices.ContainsFunc(app.Others, func(pod Version) bool { return pod.behind(wiring) })
}

func (v Version) behind(w Wiring) bool {
	return v.selectedBy(w.Selector) && (len(w.Ports) == 0 || slices.ContainsFunc(w.Ports, func(p Port) bool { return v.number(p.Target, p.Protocol) != 0 }))
}

// pin lays a pin over what was decided for the Service without one. Where there are no such pods to select, the Service stays
// as it was decided, and so goes on reaching main.
func (p *plan) pin(d Decision, to rollout.Pin) Decision {
	version, only := p.pinned(to)
	if only == nil || (d.Note == nil && !p.serves()) || (p.app.Managed && !d.Guarded) {
		return d
	}
	if d.NotPinned = p.whyNotPinned(d); d.NotPinned != "" {
		return d
	}
	v, selector := p.versions[version], maps.Clone(d.Wiring.Selector)
	if delete(selector, pinLabel); !v.selectedBy(selector) {
		if d.Note == nil {
			return d // its owner has moved it off these pods
		}
		selector = p.selectorFor(v)
	}
	wiring := Wiring{Selector: labels.Merge(selector, only), Ports: slices.Clone(d.Wiring.Ports)}
	for i, port := range wiring.Ports {
		l := slices.IndexFunc(p.ports, func(l listeners) bool { return l.is(port) })
		if d.Note != nil && l >= 0 && !p.ports[l].reaches(port.Target, version) {
			wiring.Ports[i].Target = p.ports[l].only(version)
		}
	}
	note, why := Note{Deployment: p.app.Name, Applied: d.Wiring}, whyPinned(p.service.Name, to)
	if d.Note != nil {
		note, why = *d.Note, why+". Also, "+d.Note.Why
	}
	note.Pin, note.Bridged, note.Why = &Pin{To: to, Under: d.Wiring, Why: note.Why}, wiring, why
	d.Wiring, d.Note, d.Guarded, d.Serving = wiring, &note, true, only[pinLabel]
	return d
}

// pinned finds the version that a pin is for, and the labels that only its pods have. Those are nil if there is none.
func (p *plan) pinned(to rollout.Pin) (version int, only map[string]string) {
	// Those of main's versions that have a ReplicaSet come first.
	switch main := p.app.Main; {
	case to == rollout.PinMain && has(main[0].Labels, pinLabel) && (len(main) == 1 || !has(main[1].Labels, pinLabel)):
		return 0, map[string]string{pinLabel: main[0].Labels[pinLabel]}
	case to == rollout.PinCanary:
		version = slices.IndexFunc(p.versions, func(v Version) bool {
			return v.Labels[workload.GroupLabel] == string(rollout.Canary) && v.Available > 0
		})
		if version >= 0 {
			return version, map[string]string{workload.GroupLabel: string(rollout.Canary), workload.OwnerLabel: p.versions[version].Labels[workload.OwnerLabel]}
		}
	}
	return 0, nil
}

func (p *plan) whyNotPinned(d Decision) string {
	allow := fmt.Sprintf("or let its clients reach the canary by setting the annotation %s=false", PinAnnotation)
	switch {
	case p.service.Bypassed:
		return fmt.Sprintf("it is bypassed; remove its label %s, %s", hold.Label, allow)
	case d.Note != nil && d.Note.Deployment != p.app.Name:
		return fmt.Sprintf("it is bridged for Deployment %s; wait for that release to finish, %s", d.Note.Deployment, allow)
	case slices.ContainsFunc(p.app.Others, func(pod Version) bool { return pod.behind(d.Wiring) }):
		return "it also selects pods of another workload, which would stop getting requests; make its selector more specific, " + allow
	}
	return ""
}

func whyPinned(service string, to rollout.Pin) string {
	if to == rollout.PinMain {
		return "Service " + service + " selects only main's pods for now, so that its clients do not reach the canary"
	}
	return "Service " + service + " selects only the canary's pods for now"
}
