package bridge

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/haldane-dev/haldane/rollout/hold"
)

// Patience is how long a write waits for the release that it is part of. Helm and kubectl apply a Service before its Deployment.
const Patience = 2 * time.Minute

// Decision is how a Service should be.
type Decision struct {
	Wiring Wiring
	// Note is nil where the Service needs none.
	Note *Note
	// Write says that a Step has changed either.
	Write bool
	// Guarded says that the app depends on it.
	Guarded bool
	// Gap says why the next version gets none of its traffic, and what to do.
	Gap string
	// NotPinned says why it cannot have the pin that is asked for, and what to do.
	NotPinned string
	// Serving is the pod-template-hash of the one ReplicaSet that it reaches, while a rolling update may take that one's pods.
	Serving string
}

// ServingLabel marks the ReplicaSet that a Decision has as Serving. Admission refuses to scale it to zero, even with the
// daemon down, so its last pod stays until the Service has moved to the new ones.
const ServingLabel = "haldane.dev/serving"

// Admit decides what a write to a guarded Service stores.
func Admit(stored Service, write Write, app App, now time.Time) Decision {
	applied := stored.Applying(write)
	if applied.Equal(stored.Applied()) {
		return Decision{Wiring: stored.Live, Note: stored.Note}
	}
	if !app.Managed {
		return Decision{Wiring: applied}
	}
	// Admission does not know what the rollout asks for, so the Service keeps the pin that it has.
	pin, stored := stored.Note.PinnedTo(), stored.Unpinned()
	note := Note{Deployment: app.Name, Applied: applied, Before: stored.Live, Until: now.Add(Patience).UTC().Truncate(time.Second), Helm: write.Helm}
	for _, v := range app.Main {
		note.Ran = append(note.Ran, v.Hash)
	}
	if last := stored.Note; last != nil && len(app.Main) > 0 && slices.Contains(last.Ran, app.Main[0].Hash) {
		note.Before, note.Ran = last.Before, last.Ran
	}
	stored.Note = &note
	p := newPlan(stored, app)
	return p.pin(p.decide(now), pin)
}

// Step decides how any Service of the app's namespace should be now. It leaves those of other apps as they are.
func Step(s Service, app App, now time.Time) Decision {
	under := s
	if s.Note != nil && s.Note.Deployment == app.Name {
		under = s.Unpinned()
	}
	d := stepBridge(under, app, now)
	if pin := app.pinFor(s); pin != "" {
		d = newPlan(under, app).pin(d, pin)
	}
	if under.Stored != s.Stored || d.Note.PinnedTo() != under.Note.PinnedTo() {
		d.Write = !d.Wiring.Equal(s.Live) || d.Note.String() != s.Stored
	}
	return d
}

// stepBridge is Step for a Service with no pin.
func stepBridge(s Service, app App, now time.Time) (d Decision) {
	switch noted := s.Note != nil && s.Note.Deployment == app.Name; {
	case noted && s.Bypassed && s.Overwritten:
		d = Decision{Wiring: s.Applied(), Guarded: app.Managed}
	case noted:
		d = newPlan(s, app).decide(now)
	default:
		p := newPlan(Service{Name: s.Name, Live: s.Live}, app)
		switch {
		case !app.Managed || !p.serves():
			return Decision{Wiring: s.Live, Note: s.Note}
		case s.Note != nil || s.Bypassed:
			return Decision{Wiring: s.Live, Note: s.Note, Guarded: true, Gap: p.whyUntouched(s)}
		}
		d = p.decide(now)
	}
	d.Write = !d.Wiring.Equal(s.Live) || d.Note.String() != s.Stored
	return d
}

// whyUntouched is the gap of a Service that may not be bridged.
func (p *plan) whyUntouched(s Service) string {
	switch {
	case !p.app.releasing() || p.fits(len(p.app.Main)):
		return ""
	case s.Bypassed:
		return "it is bypassed, so Haldane cannot adjust it; update it, or remove its label " + hold.Label
	}
	return "it is already bridged for Deployment " + s.Note.Deployment + "; wait for that release to finish"
}

// plan is one decision in the making.
type plan struct {
	service  Service
	app      App
	note     Note
	versions []Version
	ports    []listeners
}

func newPlan(s Service, app App) *plan {
	if len(app.Main) == 0 {
		app.Main = []Version{app.Next}
	}
	p := &plan{service: s, app: app, note: Note{Deployment: app.Name, Applied: s.Live}, versions: app.versions()}
	if s.Note != nil {
		p.note = *s.Note
	}
	for _, port := range p.note.Applied.Ports {
		p.ports = append(p.ports, p.listenersOf(port))
	}
	return p
}

// serves reports whether the Service as applied is for main, or for the version that is to become main's.
func (p *plan) serves() bool {
	selector := p.note.Applied.Selector
	return MaySelect(selector, p.app.Selector) && selectsAny(selector, p.versions[:len(p.app.Main)+1])
}

// fits reports whether the Service as applied reaches a version, on each port that main serves.
func (p *plan) fits(version int) bool {
	misses := func(l listeners) bool { return !l.reaches(l.Target, version) || p.lacks(l, version) }
	return p.versions[version].selectedBy(p.note.Applied.Selector) && !slices.ContainsFunc(p.ports, misses)
}

func (p *plan) lacks(l listeners, version int) bool {
	return !l.retiring && l.at[version].Number == 0 && l.at[p.app.serving()].Number != 0
}

func (p *plan) decide(now time.Time) Decision {
	app, note, next := p.app, p.note, len(p.app.Main)
	kept := p.keptPorts()
	if (app.releasing() && p.fits(next)) || (p.fits(next-1) && len(kept) == 0) {
		note.Until = time.Time{}
	}
	if p.elsewhere() || (!note.Until.IsZero() && !now.Before(note.Until)) {
		return Decision{Wiring: note.Applied, Guarded: app.Managed && p.serves()}
	}
	wiring, apart, gap, alone := p.wire()
	wiring.Ports = append(wiring.Ports, kept...)
	resting := !app.releasing() && len(app.Groups) == 0 && note.Until.IsZero()
	switch {
	case gap == "" && wiring.Equal(note.Applied), len(kept) == 0 && p.idle():
		return Decision{Wiring: note.Applied, Guarded: app.Managed}
	case resting && note.Helm && p.wasReverted(wiring):
		return Decision{Wiring: note.Before, Guarded: app.Managed}
	case resting && app.Released:
		return Decision{Wiring: wiring}
	}
	note.Bridged, note.Apart = wiring, apart
	note.Why = p.why(note, gap)
	d := Decision{Wiring: wiring, Note: &note, Guarded: true}
	if serving := app.Main[app.serving()]; alone && app.Rolling && serving.Hash != app.Next.Hash {
		d.Serving = serving.Labels[pinLabel]
	}
	// A router leads to the canary by a Service of the canary's own.
	routed := slices.Contains(app.Routed, p.service.Name) && !slices.ContainsFunc(p.ports, func(l listeners) bool { return p.lacks(l, next) })
	if app.releasing() && !routed {
		d.Gap = gap
	}
	return d
}

// idle reports whether only main runs, and the Service as applied reaches it.
func (p *plan) idle() bool {
	for i := range p.app.Main {
		if !p.fits(i) {
			return false
		}
	}
	return !p.app.Rolling && len(p.app.Groups) == 0
}

// wasReverted takes a bridge that is just what Helm had before, and whose release is gone, for a rollback that Helm saw no need to send.
func (p *plan) wasReverted(wiring Wiring) bool {
	unkept := Wiring{Selector: wiring.Selector, Ports: slices.Clone(wiring.Ports)}
	for i, port := range unkept.Ports {
		if _, applied := p.note.Applied.port(port); !applied {
			unkept.Ports[i], _ = p.note.Before.port(port)
		}
	}
	return unkept.Equal(p.note.Before)
}

// wire reaches every version if it can, and else the one that serves, alone.
func (p *plan) wire() (wiring Wiring, apart []Port, gap string, alone bool) {
	serving, next := p.app.serving(), len(p.app.Main)
	selector, common := p.commonSelector()
	if !common {
		selector = p.selectorFor(p.versions[serving])
		gap = "no selector matches both versions without also adding or dropping another workload's pods; " +
			"give the pods a label that is the same in every version, and name it in spec.podSelectorLabel"
	}
	wiring.Selector = selector
	pinned := false
	for _, l := range p.ports {
		target, common := l.common(p.sharers())
		switch {
		case !common:
			target, apart = l.only(serving), append(apart, l.apart()...)
			// Pods that a named target leaves out get an EndpointSlice of their own. Kubernetes would swap the two in
			// two writes, with no pod reached in between. It replaces a single one in one write.
			running := p.running(selector)
			pinned = pinned || l.misleads(target, running) || (len(p.sharers()) == 0 && l.leavesOut(target, running))
			gap = cmp.Or(gap, fmt.Sprintf("no targetPort of port %d matches both %s; keep either the name or the number of the container's port unchanged",
				l.Port.Port, describePorts(l.at)))
		case l.retiring && l.at[next].Number == 0 && l.at[serving].Name != "":
			target = intstr.FromString(l.at[serving].Name) // which leaves the new pods out
		case p.lacks(l, next):
			gap = cmp.Or(gap, fmt.Sprintf("the new pods declare no port %s for its port %d; declare it, or update the Service", l.Target.String(), l.Port.Port))
		}
		wiring.Ports = append(wiring.Ports, Port{l.Name, l.Port.Port, l.Protocol, target})
	}
	if pin := p.versions[serving].Labels[pinLabel]; pinned && pin != "" {
		wiring.Selector = labels.Merge(selector, labels.Set{pinLabel: pin})
	}
	return wiring, apart, gap, !common || len(apart) > 0
}

// running lists the selected versions that have pods, or may have at any moment.
func (p *plan) running(selector map[string]string) []Version {
	versions := slices.Concat(p.app.Main, p.app.Groups)
	if p.app.Rolling {
		versions = append(versions, p.app.Next)
	}
	return slices.DeleteFunc(versions, func(v Version) bool { return !v.selectedBy(selector) })
}

func describePorts(ports []ContainerPort) string {
	var all []string
	for _, p := range ports {
		text := strings.TrimPrefix(fmt.Sprintf("%s:%d", p.Name, p.Number), ":")
		if p.Number != 0 && !slices.Contains(all, text) {
			all = append(all, text)
		}
	}
	return strings.Join(all, " and ")
}

func (p *plan) why(note Note, gap string) string {
	subject, next := "Service "+p.service.Name, len(p.app.Main)
	if changes := describeChanges(note.Applied, note.Bridged); changes != "" {
		subject += " has " + changes + ", and"
	}
	switch {
	case !note.Until.IsZero():
		return fmt.Sprintf("%s still reaches main; the Service that you applied takes effect at %s, unless a release that matches it starts first",
			subject, note.Until.Format("15:04:05 MST"))
	case gap != "":
		return fmt.Sprintf("%s reaches only revision %s: %s", subject, p.versions[p.app.serving()].name(), gap)
	case !p.app.releasing() && len(p.app.Groups) == 0:
		return subject + " still reaches main, but the Service that you applied would not; apply a Service that matches the pods"
	case p.fits(next):
		return fmt.Sprintf("%s reaches both versions; the Service that you applied takes effect when only revision %s is running", subject, p.app.Next.name())
	}
	return fmt.Sprintf("%s reaches both versions; the Service that you applied would not reach revision %s", subject, p.app.Next.name())
}

func describeChanges(applied, bridged Wiring) string {
	var changes []string
	if !maps.Equal(applied.Selector, bridged.Selector) {
		changes = append(changes, fmt.Sprintf("the selector %s instead of %s", labels.Set(bridged.Selector), labels.Set(applied.Selector)))
	}
	for _, port := range bridged.Ports {
		switch own, listed := applied.port(port); {
		case !listed:
			changes = append(changes, fmt.Sprintf("kept port %d", port.Port))
		case own.Target != port.Target:
			changes = append(changes, fmt.Sprintf("targetPort %s instead of %s", port.Target.String(), own.Target.String()))
		}
	}
	return strings.Join(changes, " and ")
}
