package simulation

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/bridge"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// Wiring says how the versions differ for the user's Service. In each kind but the first, their labels differ too.
type Wiring int

// The kinds of wiring.
const (
	NoService Wiring = iota
	RenamedPorts
	RenumberedPorts
	// UnbridgeablePorts have neither name nor number in common.
	UnbridgeablePorts
)

// version is a revision as a Service sees it. v1, p1 and their restarts have the same labels and port, and so on.
func (w *World) version(r *Revision) bridge.Version {
	digit := r.Label[1:2]
	port := bridge.ContainerPort{Name: "http" + digit, Number: 8000 + int32(digit[0]), Protocol: corev1.ProtocolTCP}
	switch w.wiring {
	case RenamedPorts:
		port.Number = 8000
	case RenumberedPorts:
		port.Name = "http"
	default:
	}
	return bridge.Version{Hash: r.hash, Labels: map[string]string{"app": "shop", "version": digit}, Ports: []bridge.ContainerPort{port}}
}

func (w *World) replicaSet(set *Pods) bridge.Version {
	v := w.version(set.Revision)
	v.Labels["pod-template-hash"], v.Available = set.Revision.Name, set.Ready
	for role, group := range w.Groups {
		if group == set {
			v.Labels["pod-template-hash"], v.Labels[workload.GroupLabel], v.Labels[workload.OwnerLabel] = string(role), string(role), "main"
		}
	}
	return v
}

// wiringFor is the Service that the owner writes for a revision. Odd ones name their port.
func (w *World) wiringFor(r *Revision) bridge.Wiring {
	v := w.version(r)
	target := intstr.FromInt32(v.Ports[0].Number)
	if r.Label[1]%2 == 1 {
		target = intstr.FromString(v.Ports[0].Name)
	}
	return bridge.Wiring{Selector: v.Labels, Ports: []bridge.Port{{Port: 80, Protocol: corev1.ProtocolTCP, Target: target}}}
}

// CreateService gives the app one that fits its template.
func (w *World) CreateService(wiring Wiring) {
	w.wiring = wiring
	w.storeService(bridge.Decision{Wiring: w.wiringFor(w.deployment.revision)})
}

func (w *World) storeService(d bridge.Decision) {
	w.service = &bridge.Service{Name: "inner", Live: d.Wiring, Note: d.Note, Stored: d.Note.String()}
	if d.Guarded {
		w.service.GuardedFor = []string{"shop"}
	}
}

// ApplyService applies the one for a revision, through admission if it is guarded.
func (w *World) ApplyService(steps Steps, r *Revision) {
	d := bridge.Decision{Wiring: w.wiringFor(r)}
	if len(w.service.GuardedFor) > 0 {
		var seen workloads
		w.observeWorkloads(&seen)
		app, health := w.bridgeApp(&seen, w.deployment.revision), w.deployment.record.Health
		app.Managed, app.Rolling = w.deployment.Label == hold.Managed, health == rollout.HealthProgressing || health == rollout.HealthStalled
		d = steps.Admit(*w.service, bridge.Whole(d.Wiring), app, w.Now)
		d.Guarded = true
	}
	w.storeService(d)
}

// versions are those that have pods.
type versions struct{ main, groups []bridge.Version }

func (w *World) observeVersions() (seen versions) {
	if w.service == nil {
		return seen
	}
	for _, set := range w.Main {
		if set.Desired > 0 {
			seen.main = append(seen.main, w.replicaSet(set))
		}
	}
	for _, role := range []rollout.Role{rollout.Canary, rollout.Control} {
		if group := w.Groups[role]; group != nil {
			seen.groups = append(seen.groups, w.replicaSet(group))
		}
	}
	return seen
}

func (w *World) bridgeApp(seen *workloads, next *Revision) bridge.App {
	app := bridge.App{Name: "shop", Selector: labels.Set{"app": "shop"}, Main: seen.versions.main, Groups: seen.versions.groups, Next: w.version(next)}
	approved := next
	if seen.deployment.adopted {
		approved = seen.deployment.approved
	}
	if !slices.ContainsFunc(app.Main, func(v bridge.Version) bool { return v.Hash == approved.hash }) {
		app.Main = append(slices.Clip(app.Main), w.version(approved))
	}
	return app
}

// keepBridge is the controller's part in bridge.Step.
func (p *pass) keepBridge() {
	next := p.deployment.revision
	if p.current != nil {
		next = p.render(rollout.StablePhase)
	}
	p.bridgeFor(next, !p.deployment.Paused || latest(p.rollouts).Stage.Active())
}

func (p *pass) bridgeFor(next *Revision, rolling bool) (ok bool) {
	w, s := p.world, p.service
	if s == nil {
		return true
	}
	app := w.bridgeApp(&p.workloads, next)
	app.Managed, app.Released, app.Rolling = p.management() == rollout.Managed, !p.deployment.adopted && !p.canary, rolling
	if p.deployment.adopted {
		app.Pins = latest(p.rollouts).Pins(w.KeepsService)
	}
	d := p.steps.Bridge(*s, app, w.Now)
	if d.Note != nil {
		p.wakeAt(d.Note.Until)
	}
	if d.Gap != "" {
		p.seen.Service.Obstacle = rollout.Cause{Reason: rollout.ReasonServiceMissesCanary, Message: d.Gap}
	}
	if !d.Write && d.Guarded == (len(s.GuardedFor) > 0) {
		return true
	}
	return p.write(watchRoutes, rewiring{d}, s != w.service, func() { w.storeService(d) })
}

type rewiring struct{ bridge.Decision }

func (r rewiring) String() string {
	return fmt.Sprintf("the Service gets %s and %s, guarded %t", labels.Set(r.Wiring.Selector), r.Wiring.Ports[0].Target.String(), r.Guarded)
}
