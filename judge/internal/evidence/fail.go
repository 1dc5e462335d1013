package evidence

import (
	"math"

	"github.com/haldane-dev/haldane/judge/internal/bound"
)

// outage fails a canary that is down in two steps, and warm-up is no excuse. It takes more where so few pods could
// just be having one of the app's bursts, or may only have been scraped at the edge of an outage that all share.
// So it does where clients cause bursts.
func (l *look) outage() State {
	run, steps := &l.tracker.outage, outageSteps
	if run.moved || l.Bursty || run.pods <= 2 && l.now.bursts[1].bursts > 0 {
		steps = firstFail
	}
	if run.steps < steps {
		return NeedsEvidence
	}
	canary, reference := run.canary.mean(), run.reference.mean()
	z := bound.Spend(l.FailRate*outageShare, 1+l.metric.steps/shortWindow)
	reach := math.Hypot(l.shareReach(canary, run.canary.weight, z, -1), l.shareReach(reference, run.reference.weight, z, 1))
	if canary-reference <= max(outageSize, reach, l.tolerance(reference)) {
		return NeedsEvidence
	}
	l.shown, l.Comparison = nil, Comparison{
		Canary:    Side{l.value(canary), run.canary.weight, run.pods},
		Reference: Side{l.value(reference), run.reference.weight, run.oldPods},
		Against:   run.against, ControlSick: run.against == Main && l.controlHeard == l.metric.steps,
		Limit: l.value(reference + l.tolerance(reference)), LastSteps: run.steps,
		Best: l.value(canary - reach), Worst: l.value(canary + l.shareReach(canary, run.canary.weight, z, 1)),
	}
	return Worse
}

// allowed is how much worse the canary may be estimated, and not fail.
func (t *tracker) allowed(w *window) float64 {
	if t.part {
		return t.gross(w.reference)
	}
	return w.tolerance
}

// worse is the test for a fail: on all steps, and on the last few for a fault that starts late.
func (l *look) worse() State {
	for _, steps := range [...]int{l.now.step, longWindow, shortWindow} {
		if steps < firstFail || steps > l.now.step {
			continue
		}
		w := l.fair(steps)
		if l.shownWorse(w) {
			l.shown = w
			return Worse
		}
	}
	// A surge of errors need only outlast a burst. From the first step, that takes a control to show that it is not
	// just how fresh pods start.
	if steps := l.briefest(); l.Kind == Share && steps <= l.now.step {
		w := l.window(steps, raw)
		if w.difference() > surgeSize*w.tolerance && (steps < l.now.step || w.hasControl && l.against != Main) && l.shownWorse(w) {
			l.shown = w
			return Worse
		}
	}
	return NeedsEvidence
}

// shownWorse spends the budget on its bound. The other conditions can only withhold a fail.
func (l *look) shownWorse(w *window) bool {
	return w.usable() && w.difference() > l.allowed(w) && w.difference() > l.failDoubt(w).total() &&
		(l.Without == "steady" || l.steady(w.excess(), w.canary, w.n)) &&
		(l.Without == "most pods" || l.inMostPods(w)) &&
		(l.Without == "not fading" || l.notFading(w))
}

// failDoubt takes a sliding window as a new look at each step for noise, and each time it has moved by its own
// length for pods. On all steps, noise gets a confidence sequence, and what lasts in a pod is drawn once.
func (t *tracker) failDoubt(w *window) doubt {
	from := w.from().step
	if from == 0 && w.steps >= firstFail {
		return t.below(w, t.sequence.At(w.steps, firstFail), bound.Fixed(t.FailRate*wholeShare))
	}
	return t.below(w, bound.Spend(t.FailRate*slidingShare, 1+from), bound.Spend(t.FailRate*slidingShare, 1+from/max(1, w.steps)))
}

// steady reports whether a series is above zero by far more than its steps scatter, as a burst is not. The scatter
// that chance gives n requests at this level is left to the bound.
func (t *tracker) steady(series trend, level, n float64) bool {
	scatter := estimate{square(series.meanError) - t.unit(level)/n, series.points - 1}
	return series.mean > scatter.reach(clearly, 1)
}

// inMostPods tells a fault of the new version from that of one pod's node. A stratum that only few of the canary's
// pods serve, as a zone may be, must outlast a busy neighbour. Errors of a single pod that may be the app's usual
// ones, swollen, must outlast such a spell.
func (l *look) inMostPods(w *window) bool {
	middle, pods := l.middlePod(w)
	if live, _, _ := l.metric.quietPods(); l.part && l.Kind != Share && 2*pods <= live && w.steps < longWindow {
		return false
	}
	if pods == 1 && l.Kind == Share && l.Sign > 0 && w.canary < loneSwell*min(l.all.reference, l.calmest) && w.difference() < l.gross(w.reference) {
		return w.steps >= min(l.stepsIn(longestSwell), longWindow)
	}
	return pods < 2 || middle.mean()+math.Sqrt(l.unit(w.reference+middle.mean())/middle.weight) > min(w.tolerance, mostOfMean*w.excess().mean)
}

// notFading reports whether the harm would still be there once a cold start is over. It follows the harm's slope
// ahead: a little way where the control shows that a start costs nothing, and far where the control is slow too.
func (l *look) notFading(w *window) bool {
	lasts := func(excess float64, series trend, z, ahead float64) bool {
		return excess+min(0, series.slope-z*series.slopeError)*(ahead+float64(w.steps)/2) > l.allowed(w)
	}
	if l.Kind == Share || w.hasControl && w.control < coldSize*w.tolerance {
		return lasts(w.difference(), w.excess(), -1, float64(min(w.steps, shortWindow))/2)
	}
	start := float64(min(l.stepsIn(longestStart), longWindow, int(startShare*float64(l.MaxSteps))))
	if !w.hasControl {
		return w.steps >= shortWindow && lasts(w.difference(), w.excess(), 1, start)
	}
	return lasts(w.difference()-w.control, w.overControl(), 1, start/2) ||
		w.steps >= shortWindow && lasts(w.difference(), w.excess(), suspect, 2*start)
}

// worstPod returns the live canary pod that has been in a burst for longest, and how many have been for so many steps.
func (l *look) worstPod(steps int) (worst *pod, count, live int) {
	for slot, p := range l.metric.pods[:len(l.states)] {
		if p == nil || p.group != Canary || l.metric.steps-p.heard >= Recent {
			continue
		}
		if live++; l.states[slot].run >= steps {
			if count++; worst == nil || l.states[slot].run > l.states[worst.slot].run {
				worst = p
			}
		}
	}
	return worst, count, live
}

func (l *look) blame(p *pod) {
	w := l.window(l.states[p.slot].run, raw)
	l.shown, l.Pod = w, p.name
	l.PodValue = l.value(w.reference + l.podExcess(p, w))
}

func (t *tracker) podExcess(p *pod, w *window) float64 {
	return t.now.pod(p.slot, raw).minus(w.from().pod(p.slot, raw)).mean()
}

// failingPod fails a canary in which a few pods stay far above the rest. One that is only slow or hungry must outlast
// a busy neighbour, and any must outlast the old pods' bursts.
func (l *look) failingPod() State {
	p, count, live := l.worstPod(shortWindow)
	if p == nil || count == live {
		return NeedsEvidence
	}
	run, steps := l.states[p.slot].run, longWindow
	if w := l.window(run, raw); l.Kind == Share {
		if steps = 2 * shortWindow; l.podExcess(p, w) > l.gross(w.reference) {
			steps = shortWindow
		}
	}
	if run < steps+min(steps, 2*l.longestOld) {
		return NeedsEvidence
	}
	l.blame(p)
	return FailingPod
}
