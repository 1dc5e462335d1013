package evidence

import (
	"math"

	"github.com/haldane-dev/haldane/judge/internal/bound"
)

// fair compares some last steps. It leaves bursts and incidents out, where they are the app's.
func (l *look) fair(steps int) *window {
	from := l.last(steps)[0]
	canary, old := l.burstsSince(from)
	if (canary.inBursts+old.inBursts > 0 || l.now.incident > from.incident) && l.Without != "bursts aside" && l.burstsAreTheApps(from) {
		if w := l.window(steps, calm); w.usable() {
			return w
		}
	}
	return l.window(steps, raw)
}

// window compares each span only once.
func (l *look) window(steps int, v view) *window {
	from := l.last(steps)[0]
	for _, w := range l.windows {
		if w.from() == from && w.view == v {
			return w
		}
	}
	l.windows = append(l.windows, l.tracker.window(steps, v))
	return l.windows[len(l.windows)-1]
}

// chooseProof picks the steps that a pass must rest on: all, or the later half after a cold start.
func (l *look) chooseProof() {
	l.proof = l.fair(l.now.step)
	if l.now.step >= 2*Recent && l.proof.usable() && l.Without != "later half" && l.margin(l.proof) < 0 {
		if later := l.fair(l.now.step / 2); later.usable() && l.startedCold(later) && l.margin(later) > l.margin(l.proof) {
			l.proof = later
		}
	}
	if l.InIncident = l.inIncident; l.proof.view == calm {
		canary, _ := l.burstsSince(l.proof.from())
		l.BurstsSetAside, l.IncidentSteps = canary.inBursts > 0, int(l.now.incident-l.proof.from().incident)
	}
}

// startedCold reports whether the steps before a window were worse for a cause that is not the new version's: the
// control or the whole app was worse too. With no control, a slow start is given the benefit of the doubt.
func (l *look) startedCold(later *window) bool {
	enough := coldSize * later.tolerance
	if l.all.control > later.control+enough || l.all.reference > later.reference+enough {
		return true
	}
	return !l.all.hasControl && l.Kind != Share && l.all.difference() > later.difference()+enough
}

// roomToPass is how far the estimate lies within the limit. Errors that all groups share would raise a relative
// tolerance until it hid the canary's own, so it stays near what it was in calm times.
func (t *tracker) roomToPass(w *window) float64 {
	if t.Kind == Share && !math.IsInf(t.calmest, 1) {
		return min(w.tolerance, 2*t.tolerance(t.calmest)) - w.difference()
	}
	return w.tolerance - w.difference()
}

// margin is how far the upper bound lies within the limit.
func (t *tracker) margin(w *window) float64 {
	return t.roomToPass(w) - t.passDoubt(w).total()
}

// passDoubt gives noise a confidence sequence, and what lasts in a pod the bound for one look. In the last tenth of
// maxDuration the estimate hardly moves any more, so that is one look at both.
func (t *tracker) passDoubt(w *window) doubt {
	if w.passDoubt != nil {
		return *w.passDoubt
	}
	share, zPods := sequenceShare, bound.Fixed(t.PassRate)
	if w.from().step > 0 {
		share = settledShare
	}
	// The sequence is tightest near this z, and a share's doubt is not proportional to it.
	near := math.Sqrt(-2 * math.Log(t.PassRate*share))
	z := bound.Mixture(t.PassRate*share, max(near/2, near*w.tolerance/t.above(w, near, zPods).noise))
	if last := t.MaxSteps - t.metric.steps; w.from().step == 0 && last >= 0 && float64(last) < lastLook*float64(t.MaxSteps) && t.Without != "last look" {
		once := bound.Fixed(t.PassRate * lastLookShare)
		if t.Kind == Share {
			once += 1 / (2 * math.Sqrt(1+w.n*t.unit(w.canary))) // half an event, since counts move in whole ones
		}
		z = min(z, once)
	}
	w.passDoubt = new(t.above(w, z, zPods))
	return *w.passDoubt
}

// toClear is the bound for ending a small phase. With no events seen, a share's must be wider to be as sure.
func (c *Config) toClear() float64 {
	if c.Kind == Share {
		return suspect
	}
	return likely
}

// withinTolerance gives the pass. Short of that, it says whether a small phase may end, and how long a pass will take.
func (l *look) withinTolerance() State {
	w := l.proof
	if l.MoreSteps = l.stepsOwed(); !w.usable() {
		return NeedsEvidence
	}
	if l.margin(w) >= 0 {
		if l.Cleared = l.MoreSteps == 0; l.Cleared {
			return Within
		}
		l.Owed = true
		return NeedsEvidence
	}
	l.Cleared = l.MoreSteps == 0 && w.difference()+l.above(w, l.toClear(), likely).total() <= l.gross(w.reference) &&
		(!w.pastTolerance() || l.Kind == Share && w.difference() <= l.below(w, likely, likely).total()) // one error may be past it
	if !l.inIncident {
		l.forecast(w)
	}
	return NeedsEvidence
}
