package evidence

import (
	"math"
	"time"

	"github.com/haldane-dev/haldane/judge/internal/bound"
)

// gross is the share of requests, over the reference's, that makes an outage.
const gross = 0.2

// longBurst is the longest that a burst of errors is taken to last, where that is fewer steps than firstFail.
const longBurst = 75 * time.Second

// outageLog is the run of steps, up to now, in which most canary pods failed far more than the old ones.
type outageLog struct {
	steps, pods       int
	canary, reference groupLevel // level is a sum until it is reported
	against, oldPods  int
	// moved is set where the reference jumped during the run, as at the edge of an outage that all groups share.
	moved bool
}

func (t *Tracker) rawShare(group int) (n, level float64) {
	for i := range t.entries[group] {
		e := &t.entries[group][i]
		n, level = n+e.n, level+e.n*e.level
	}
	return n, level / n
}

func (t *Tracker) watchOutage() {
	if t.Kind != Share {
		return
	}
	n, level := t.rawShare(Canary)
	controlN, control := t.rawShare(Control)
	oldN, old := t.rawShare(Main)
	against := Main
	// Main stands in for a control that fails too: both are fresh, and may share a bad configuration.
	if oldN == 0 || controlN > 0 && control < old+gross/4 {
		against, oldN, old = Control, controlN, control
	}
	if n == 0 || oldN == 0 {
		return
	}
	step := outageLog{canary: groupLevel{n, level}, reference: groupLevel{oldN, old}, against: against, oldPods: len(t.entries[against])}
	t.extend(&t.outage, step, max(gross/2, t.tolerance(old)), true)
	t.extend(&t.surge, step, t.surgeSize(old)/2, false)
	t.lastOld = step.reference
}

// surgeSize is the share of requests, over the reference's, that makes a surge.
func (t *Tracker) surgeSize(reference float64) float64 { return 4 * t.tolerance(reference) }

// extend adds a step to the run if most canary pods are above the reference by the margin, and ends it if not.
func (t *Tracker) extend(log *outageLog, step outageLog, margin float64, evenWarming bool) {
	failing := 0
	for i := range t.entries[Canary] {
		if e := &t.entries[Canary][i]; e.n > 0 {
			if step.pods++; e.level > step.reference.level+margin && (evenWarming || !e.warming) {
				failing++
			}
		}
	}
	if 2*failing <= step.pods {
		*log = outageLog{}
		return
	}
	step.steps = log.steps + 1
	step.moved = log.moved || t.lastOld.n > 0 && math.Abs(step.reference.level-t.lastOld.level) > min(gross/2, margin)
	step.canary = groupLevel{log.canary.n + step.canary.n, log.canary.level + step.canary.n*step.canary.level}
	step.reference = groupLevel{log.reference.n + step.reference.n, log.reference.level + step.reference.n*step.reference.level}
	*log = step
}

// inOutage needs two steps, and warm-up is no excuse. It needs more where so few pods could just be having one of
// the app's bursts, or where the canary's scrapes may only have caught a shared outage sooner or later than the others'.
func (t *Tracker) inOutage() (Comparison, bool) {
	log, steps := &t.outage, briefBurst
	if log.moved || t.fewPodsMayBurst(log) {
		steps = 2*briefBurst + 1
	}
	if log.steps < steps {
		return Comparison{}, false
	}
	return t.shownDown(log, gross)
}

func (t *Tracker) fewPodsMayBurst(log *outageLog) bool {
	return log.pods <= 2 && t.bursts.steps[Control]+t.bursts.steps[Main] >= briefBurst
}

// inSurge finds errors several times the tolerance as soon as they have outlasted a burst, however long the calm
// before them. It needs steady old pods, and a control to show that this is not just how fresh pods start.
func (t *Tracker) inSurge() (Comparison, bool) {
	log := &t.surge
	outlasted := log.steps >= firstFail || log.steps > briefBurst && time.Duration(log.steps)*t.Step >= longBurst
	if t.fewPodsMayBurst(log) {
		outlasted = log.steps > firstFail
	}
	if !outlasted || log.moved || log.steps >= t.judged && log.against == Main {
		return Comparison{}, false
	}
	c, shown := t.shownDown(log, t.surgeSize(log.reference.level/log.reference.n))
	if log.steps == t.steps {
		c.LastSteps = 0
	}
	return c, shown
}

// shownDown reports whether the run's share is shown to be above the reference's, and is so by the given size.
func (t *Tracker) shownDown(log *outageLog, size float64) (Comparison, bool) {
	canary, reference := log.canary.level/log.canary.n, log.reference.level/log.reference.n
	factor, _ := t.oldDispersion(nil)
	z := bound.Spend(t.FailRate*outageShare/2, 1+t.steps/shortWindow)
	reach := math.Hypot(t.shareReach(canary, log.canary.n/factor, z, -1), t.shareReach(reference, log.reference.n/factor, z, 1))
	if canary-reference <= max(size, reach, t.tolerance(reference)) {
		return Comparison{}, false
	}
	c := Comparison{
		Canary:    Side{t.value(canary), log.canary.n, log.pods},
		Reference: Side{t.value(reference), log.reference.n, log.oldPods},
		Against:   log.against, Limit: t.value(reference + t.tolerance(reference)), LastSteps: log.steps,
		ControlSick: log.against == Main && len(t.entries[Control]) > 0,
	}
	c.Best, c.Worst = t.value(canary-reach), t.value(canary+t.shareReach(canary, log.canary.n/factor, z, 1))
	return c, true
}
