package bridge

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// listeners says where each version serves one port of a Service.
type listeners struct {
	Port
	versions []Version
	// at goes with versions, and is zero for one that does not serve the port.
	at []ContainerPort
	// live and before are the port's present target and the one that was written over. Either may be zero.
	live, before intstr.IntOrString
	// retiring says that a Release will remove the port.
	retiring bool
}

// listenersOf goes by the targets that the port has had, then by what the versions' ports have in common, and
// last by the numbers alone, since a pod need not declare its ports.
func (p *plan) listenersOf(port Port) listeners {
	targetIn := func(w Wiring) intstr.IntOrString {
		found, _ := w.counterpart(port, p.note.Applied)
		return found.Target
	}
	l := listeners{Port: port, versions: p.versions, live: targetIn(p.service.Live), before: targetIn(p.note.Before)}
	coming := targetIn(p.app.Coming[p.service.Name])
	l.retiring = len(p.app.Coming[p.service.Name].Ports) > 0 && coming == intstr.IntOrString{}
	declared := make([]ContainerPort, len(l.versions))
	for i, v := range l.versions {
		targets := []intstr.IntOrString{port.Target, l.before, l.live, coming}
		for _, known := range p.note.Apart {
			if known.is(port) {
				targets = append(targets, known.Target)
			}
		}
		if v.Hash == p.app.Next.Hash && p.app.releasing() {
			targets = slices.Insert(targets, 0, coming)
		}
		for _, target := range targets {
			declared[i] = cmp.Or(declared[i], v.declared(target, port.Protocol))
		}
	}
	for i, v := range l.versions {
		var presumed intstr.IntOrString
		switch {
		case slices.Contains(p.note.Ran, v.Hash) && l.before.IntVal != 0:
			presumed = l.before
		case len(v.Ports) > 0 && cmp.Or(declared...).Number != 0:
			// It declares its ports, and not this one, which another version does.
		case v.Hash == p.app.Next.Hash:
			presumed = cmp.Or(coming, port.Target)
		default:
			presumed = port.Target
		}
		l.at = append(l.at, cmp.Or(declared[i], l.kin(v, declared), ContainerPort{Number: presumed.IntVal}))
	}
	return l
}

// kin finds the port of a version that has the name or the number of another version's. Failing that, a pod's first port
// is taken for the same one where both have changed. Any other could be a new port, which must not be exposed on a guess.
func (l listeners) kin(v Version, declared []ContainerPort) (found ContainerPort) {
	like := func(v Version, other ContainerPort) ContainerPort {
		return cmp.Or(v.declared(intstr.FromString(other.Name), l.Protocol), v.declared(intstr.FromInt32(other.Number), l.Protocol))
	}
	for _, other := range declared {
		found = cmp.Or(found, like(v, other))
	}
	for i, other := range declared {
		first := other.Number != 0 && other == l.versions[i].Ports[0] && len(v.Ports) > 0 && v.Ports[0].Protocol == l.Protocol
		if first && like(l.versions[i], v.Ports[0]).Number == 0 {
			found = cmp.Or(found, v.Ports[0])
		}
	}
	return found
}

// reaches is true of a version that does not serve the port, since no target could do better.
func (l listeners) reaches(target intstr.IntOrString, version int) bool {
	return l.at[version].Number == 0 || l.versions[version].number(target, l.Protocol) == l.at[version].Number
}

func (l listeners) reachesAll(target intstr.IntOrString) bool {
	for i := range l.versions {
		if !l.reaches(target, i) {
			return false
		}
	}
	return true
}

// targets lists those that may lead to the port, the best first. The one that was written over comes last: the other
// form of it is the better guess at a release that has not come yet, and makes a revert show as a change.
func (l listeners) targets() (all []intstr.IntOrString) {
	all = []intstr.IntOrString{l.live}
	for _, at := range l.at {
		all = append(all, intstr.FromString(at.Name), intstr.FromInt32(at.Number))
	}
	all = slices.Concat([]intstr.IntOrString{l.Target}, slices.DeleteFunc(all, func(t intstr.IntOrString) bool { return t == l.before }), []intstr.IntOrString{l.before})
	return slices.DeleteFunc(all, func(t intstr.IntOrString) bool { return t.StrVal == "" && t.IntVal == 0 })
}

// common returns a target that reaches every version, and if it can leaves the Service's other pods where they were.
func (l listeners) common(others []Version) (intstr.IntOrString, bool) {
	fitting := slices.DeleteFunc(l.targets(), func(t intstr.IntOrString) bool { return !l.reachesAll(t) })
	for _, target := range fitting {
		moves := func(pod Version) bool {
			was := pod.number(cmp.Or(l.before, l.Target), l.Protocol)
			return was != 0 && pod.number(target, l.Protocol) != was
		}
		if target == l.Target || !slices.ContainsFunc(others, moves) {
			return target, true
		}
	}
	if len(fitting) > 0 {
		return fitting[0], true
	}
	// A version that moves the Service to another of its ports, such as a new sidecar's, still has the old one.
	old := cmp.Or(l.before, l.Target)
	return old, !slices.ContainsFunc(l.versions, func(v Version) bool { return v.declared(old, l.Protocol).Number == 0 })
}

// only returns a target for one version. It prefers one by which no other version is sent requests that it would refuse.
func (l listeners) only(version int) intstr.IntOrString {
	fitting := slices.DeleteFunc(l.targets(), func(t intstr.IntOrString) bool { return !l.reaches(t, version) })
	return fitting[max(0, slices.IndexFunc(fitting, func(t intstr.IntOrString) bool { return !l.misleads(t, l.versions) }))]
}

// apart lists the port with each version's own target.
func (l listeners) apart() (ports []Port) {
	for _, at := range l.at {
		port := l.Port
		if port.Target = intstr.FromInt32(at.Number); at.Number != 0 && !slices.Contains(ports, port) {
			ports = append(ports, port)
		}
	}
	return ports
}

// misleads reports whether a target leads any of these versions to a port that it does not listen on.
func (l listeners) misleads(target intstr.IntOrString, selected []Version) bool {
	for i, v := range l.versions {
		among := slices.ContainsFunc(selected, func(s Version) bool { return s.Hash == v.Hash })
		if among && v.number(target, l.Protocol) != 0 && !l.reaches(target, i) {
			return true
		}
	}
	return false
}

// leavesOut reports whether a target is a name that one of these versions lacks.
func (l listeners) leavesOut(target intstr.IntOrString, selected []Version) bool {
	return slices.ContainsFunc(selected, func(v Version) bool { return v.number(target, l.Protocol) == 0 })
}

// keptPorts are those that a write has removed, and that main serves until a version without them replaces it.
// Each is led by its name if it has one, which leaves the new pods out.
func (p *plan) keptPorts() (kept []Port) {
	applied := p.note.Applied
	for _, port := range p.service.Live.Ports {
		var served ContainerPort
		for _, v := range p.app.Main {
			served = cmp.Or(served, v.declared(port.Target, port.Protocol))
		}
		_, stays := applied.counterpart(port, p.service.Live)
		// Several ports need a name each.
		clashes := port.Name == "" || slices.ContainsFunc(applied.Ports, func(other Port) bool { return other.Name == "" || other.Name == port.Name })
		if served.Name != "" {
			port.Target = intstr.FromString(served.Name)
		}
		outlasts := p.app.releasing() && p.app.Next.declared(port.Target, port.Protocol).Number != 0
		if served.Number != 0 && !stays && !clashes && !outlasts {
			kept = append(kept, port)
		}
	}
	return kept
}

// PortsFor returns a Service's ports for the pods of one version alone. Each target is as applied if that fits them.
func PortsFor(s Service, ports []corev1.ServicePort, app App, version Version) []corev1.ServicePort {
	app.Groups = append(slices.Clip(app.Groups), version)
	p, ports := newPlan(s.Unpinned(), app), slices.Clone(ports)
	for i := range ports {
		port, applied := p.note.Applied.port(portOf(ports[i]))
		if !applied {
			continue
		}
		l, last := p.listenersOf(port), len(p.versions)-1
		ports[i].TargetPort = port.Target
		if !l.reaches(port.Target, last) {
			ports[i].TargetPort = intstr.FromInt32(l.at[last].Number)
		}
	}
	return ports
}
