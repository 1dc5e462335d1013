package simulation

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/bridge"
)

// served is what a trial knows of the user's Service.
type served struct {
	// applied is what its owner last wrote, or what Haldane left when it let the app go.
	applied bridge.Wiring
	// promised says that Haldane has had it guarded and reaching main, and has not been told to let it be since.
	promised bool
	// hidden says that it has been seen to leave out the canary of this phase at 0%.
	hidden bool
	// left has when Haldane last took each pin off. Callers hear of that as late as a router would.
	left map[string]time.Time
}

func (tr *trial) drawService(d dice) {
	if d.oneIn(3) || (tr.Policy.Routed && d.oneIn(2)) {
		tr.CreateService(pick(d, RenamedPorts, RenumberedPorts, RenamedPorts, RenumberedPorts, UnbridgeablePorts))
		tr.user.applied = tr.service.Live
		tr.say("> the app has a Service, with wiring %d", tr.wiring)
	}
}

// applyWithService applies the Service before the Deployment, after it, or not at all.
func (tr *trial) applyWithService(d dice, next *Revision, applyDeployment func()) {
	if tr.service == nil {
		applyDeployment()
		return
	}
	writes := []func(){func() { tr.applyService(next) }, applyDeployment}
	switch d.IntN(5) {
	case 0:
		writes = writes[1:]
	case 1, 2:
		slices.Reverse(writes)
	}
	for _, write := range writes {
		write()
		tr.proceed(d, d.IntN(4))
	}
}

func (tr *trial) applyService(r *Revision) {
	tr.say("> apply the Service for %s", r.Label)
	tr.ApplyService(tr.steps, r)
	tr.user.applied = tr.wiringFor(r)
	tr.checkService()
}

// reach says whether the Service's requests get to these pods, and whether they then find a port that is open.
func (tr *trial) reach(wiring bridge.Wiring, set *Pods) (gets, answers bool) {
	v, target := tr.replicaSet(set), wiring.Ports[0].Target
	selected := labels.SelectorFromSet(wiring.Selector).Matches(labels.Set(v.Labels))
	answers = selected && (target == intstr.FromString(v.Ports[0].Name) || target == intstr.FromInt32(v.Ports[0].Number))
	return answers || (selected && target.Type == intstr.Int), answers
}

// reachesMain is also true of a Service that is switched to a canary which may run on main.
func (tr *trial) reachesMain() bool {
	if tr.service.Note.PinnedTo() == rollout.PinCanary {
		canary := tr.Groups[rollout.Canary]
		if canary == nil {
			return false
		}
		_, answers := tr.reach(tr.service.Live, canary)
		return answers && tr.earned[canary.Revision.HashWithoutRestarts]
	}
	running := slices.DeleteFunc(slices.Clone(tr.Main), func(set *Pods) bool { return set.Ready == 0 })
	misses := func(set *Pods) bool { _, answers := tr.reach(tr.service.Live, set); return !answers }
	if tr.wiring != UnbridgeablePorts {
		return !slices.ContainsFunc(running, misses)
	}
	misleads := func(set *Pods) bool { gets, answers := tr.reach(tr.service.Live, set); return gets && !answers }
	return len(running) == 0 || (!slices.ContainsFunc(running, misleads) && len(slices.DeleteFunc(running, misses)) > 0)
}

// checkService holds at every moment: the Service reaches all of main. With no bridge, that is asked only of a daemon that has caught up.
func (tr *trial) checkService() {
	if tr.service == nil {
		return
	}
	note := tr.service.Note
	// A write that waits for a release which is not there takes effect, whatever it misses.
	_, fits := tr.reach(tr.service.Applied(), &Pods{Revision: tr.deployment.revision})
	expiring := note != nil && !note.Until.IsZero() && !tr.Now.Before(note.Until) && (!fits || len(tr.releases) > 0)
	if !tr.canary || !tr.deployment.adopted || expiring {
		tr.user.promised = false
	}
	// Likewise where someone else takes away the canary that it is switched to, as a restore from a backup does.
	needsDaemon := tr.wiring == UnbridgeablePorts || (note.PinnedTo() == rollout.PinCanary && tr.Groups[rollout.Canary] == nil)
	tr.refute(tr.user.promised && !needsDaemon && !tr.reachesMain(), "the Service misses main")
	tr.checkHidden()
}

// checkHidden keeps the Service from a canary at 0%, once it has been kept from it. A canary that an earlier attempt left, or
// that started over a main of two versions, was never hidden. A restart may need the groups to serve for main.
func (tr *trial) checkHidden() {
	state, canary := tr.State(), tr.Groups[rollout.Canary]
	at0 := (state.Stage == rollout.Scaling || state.Stage == rollout.Verifying) && state.Phases[state.Phase].Percent == 0
	if !tr.user.promised || !at0 || canary == nil || canary.attempt != state.Number || !state.Restart.Before.IsZero() || !tr.mainIsOneVersion() {
		tr.user.hidden = false
		return
	}
	gets, _ := tr.reach(tr.service.Live, canary)
	tr.refute(gets && tr.user.hidden, "the Service reaches a canary at 0%")
	tr.user.hidden = !gets
}

func (tr *trial) mainIsOneVersion() bool {
	running := slices.DeleteFunc(slices.Clone(tr.Main), func(set *Pods) bool { return set.Desired == 0 })
	return len(running) == 1 && running[0].Revision == tr.deployment.approved
}

// callersFollow reports whether the Service has a pin, or had it so lately that some callers have not heard.
func (tr *trial) callersFollow(pin rollout.Pin) bool {
	return tr.service != nil && tr.user.promised && (tr.service.Note.PinnedTo() == pin || tr.Now.Before(tr.user.left[string(pin)].Add(tr.RouterLag)))
}

// checkPinned runs before a group is scaled. No canary at 0% starts before the Service has left it out, and none goes
// while the Service has no other pods.
func (tr *trial) checkPinned(action rollout.ScaleGroup) {
	if tr.service == nil || !tr.user.promised || action.Role != rollout.Canary {
		return
	}
	pin, state, canary := tr.service.Note.PinnedTo(), tr.State(), tr.Groups[rollout.Canary]
	tr.refute(action.Replicas == 0 && tr.callersFollow(rollout.PinCanary) && canary != nil && canary.Ready > 0, "the canary was removed under the Service")
	starts := action.Render && canary == nil && state.Phases[state.Phase].Percent == 0 && tr.mainIsOneVersion() && state.Restart.Before.IsZero()
	tr.refute(starts && pin != rollout.PinMain, "the Service reaches a canary at 0%")
}

// checkRewiring lets Haldane forget what was applied only as it lets an app go, whose pods that would miss.
func (tr *trial) checkRewiring(r rewiring) {
	tr.checkService()
	if pin := tr.service.Note.PinnedTo(); pin != r.Note.PinnedTo() {
		tr.user.left = with(tr.user.left, string(pin), tr.Now)
	}
	if !tr.caches.canary && !tr.caches.deployment.adopted && r.Note == nil {
		tr.user.applied = r.Wiring
	}
}

// checkSettledService runs once the daemon has nothing more to do.
func (tr *trial) checkSettledService() {
	if tr.service == nil || !tr.canary || !tr.deployment.adopted {
		return
	}
	tr.checkService()
	tr.refute(tr.user.promised && !tr.reachesMain(), "the Service misses main")
	tr.user.promised = len(tr.service.GuardedFor) > 0 && tr.reachesMain()
	if canary := tr.Groups[rollout.Canary]; tr.user.promised && canary != nil && tr.service.Note.PinnedTo() != rollout.PinMain {
		gets, answers := tr.reach(tr.service.Live, canary)
		judged := tr.State().Stage == rollout.Verifying && tr.State().Wait.Reason != rollout.ReasonServiceMissesCanary
		tr.refute(!answers && (gets || judged), "the Service misses the canary")
	}
}

// checkServiceAtRest finds it as it was applied, if that fits the pods.
func (tr *trial) checkServiceAtRest() {
	if tr.service == nil || tr.broken != "" {
		return
	}
	applied := tr.user.applied
	tr.refute(!tr.service.Applied().Equal(applied), "what was applied to the Service is lost")
	_, fits := tr.reach(applied, &Pods{Revision: tr.deployment.approved})
	whole := !slices.ContainsFunc(tr.Main, func(set *Pods) bool { return set.Desired > 0 && set.Revision != tr.deployment.approved })
	tr.refute(fits && whole && (tr.service.Note != nil || !tr.service.Live.Equal(applied)), "the Service does not end as applied")
}

func inBridge(missee func(*bridge.App)) bug {
	return bug{steps: func(steps *Steps) {
		steps.Bridge = func(s bridge.Service, app bridge.App, now time.Time) bridge.Decision {
			missee(&app)
			return bridge.Step(s, app, now)
		}
	}}
}

func serviceBugs() map[string]planting {
	return map[string]planting{
		"a Service is stored as it is written": {bug{steps: func(steps *Steps) {
			steps.Admit = func(_ bridge.Service, write bridge.Write, _ bridge.App, _ time.Time) bridge.Decision {
				return bridge.Decision{Wiring: write.Wiring}
			}
		}}, "misses main"},
		"a bridge ends with the approval": {inBridge(func(app *bridge.App) { app.Main = app.Main[len(app.Main)-1:] }), "misses main"},
		"no Service is pinned":            {inBridge(func(app *bridge.App) { app.Pins = rollout.Pins{} }), "reaches a canary at 0%"},
		"a Service is switched early": {inBridge(func(app *bridge.App) {
			if slices.ContainsFunc(app.Groups, func(v bridge.Version) bool { return v.Available > 0 }) && app.Pins.Services == rollout.PinMain {
				app.Pins.Services = rollout.PinCanary
			}
		}), "the Service"},
		"a bridge never ends": {inBridge(func(app *bridge.App) {
			app.Groups = append(slices.Clip(app.Groups), bridge.Version{Labels: labels.Set{"app": "shop"}})
		}), "does not end as applied"},
	}
}
