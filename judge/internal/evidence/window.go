package evidence

import (
	"math"
	"slices"
)

// window is the comparison over some last steps.
type window struct {
	marks []*mark
	view  view
	steps int

	seen, expected tally
	// canary and reference are levels, and n and referenceN the requests behind them. The reference's count for less
	// where they fell in other steps or strata than the canary's.
	canary, reference, n, referenceN float64
	tolerance                        float64
	// unmatched is the share of the canary's requests that could not be compared like with like.
	unmatched float64
	// control is the control's level over main's, where hasControl is set.
	control    float64
	hasControl bool

	// These are worked out when first asked for.
	measured  *variation
	passDoubt *doubt
}

func (w *window) from() *mark         { return w.marks[0] }
func (w *window) usable() bool        { return w.n > 0 && w.referenceN > 0 }
func (w *window) difference() float64 { return w.canary - w.reference }
func (w *window) pastTolerance() bool { return w.usable() && w.difference() > w.tolerance }

// window compares so many last steps, or all where there are fewer.
func (t *tracker) window(steps int, v view) *window {
	w := &window{marks: t.last(steps), view: v}
	from, width := w.from(), t.metric.width()
	both := make(tally, 2*width)
	w.steps = t.now.step - from.step
	w.seen, w.expected = between(both[:width], from, &t.now, atSeen+int(v)), between(both[width:], from, &t.now, atExpected+int(v))
	if w.n = w.seen.n(); w.n == 0 || w.expected.n() == 0 {
		return w
	}
	now, then := &t.now.pairing[v], &from.pairing[v]
	ever := t.now.tallies.at(atOwn+Control).n() + t.now.tallies.at(atOwn+Main).n()
	w.referenceN = min(ever, square(w.n)/max(0, now.thinness-then.thinness))
	w.canary, w.reference = t.levelsOf(w.seen, w.expected)
	w.tolerance, w.unmatched = t.tolerance(w.reference), (now.unmatched-then.unmatched)/w.n
	control := t.now.control.minus(from.control)
	w.control = control.mean()
	w.hasControl = t.now.tallies.at(atOwn+Control).n()-from.tallies.at(atOwn+Control).n() > nothing
	return w
}

// trend is a series' steps in a window: how steady their mean is, and how it slopes.
type trend struct {
	points float64
	// mean has the standard error that the steps' scatter gives it, and slope is for one step.
	mean, meanError   float64
	slope, slopeError float64
}

// trendOf fits a line to the steps between marks, each weighted by its requests.
func trendOf(marks []*mark, series func(from, to *mark) average) (t trend) {
	type point struct{ at, x, weight float64 }
	points := make([]point, 0, keptMarks)
	var level, time average
	for i, to := range marks[1:] {
		if step := series(marks[i], to); step.weight > nothing {
			p := point{float64(marks[i].step+to.step) / 2, step.mean(), step.weight}
			points = append(points, p)
			level.add(p.x, p.weight)
			time.add(p.at, p.weight)
		}
	}
	t = trend{points: float64(len(points)), mean: level.mean(), meanError: math.Inf(1), slopeError: math.Inf(1)}
	if len(points) < Recent {
		return t
	}
	var scatter, tt, tx, xx float64
	for _, p := range points {
		at, x := p.at-time.mean(), p.x-t.mean
		scatter, tt, tx, xx = scatter+square(p.weight*x), tt+p.weight*at*at, tx+p.weight*at*x, xx+p.weight*x*x
	}
	t.meanError = math.Sqrt(scatter*t.points/(t.points-1)) / level.weight
	t.slope = tx / tt
	t.slopeError = math.Sqrt(max(0, xx-t.slope*tx) / (t.points - 2) / tt)
	return t
}

// excess is the trend of the canary's level over the reference's.
func (w *window) excess() trend {
	return trendOf(w.marks, func(from, to *mark) average { return to.pairing[w.view].excess.minus(from.pairing[w.view].excess) })
}

// overControl is the trend of the canary's level over the control's.
func (w *window) overControl() trend {
	return trendOf(w.marks, func(from, to *mark) average {
		step := to.pairing[w.view].excess.minus(from.pairing[w.view].excess)
		step.sum -= step.weight * max(0, to.control.minus(from.control).mean())
		return step
	})
}

// middlePod returns the sums of the canary's lower median pod, and the number of its pods.
func (t *tracker) middlePod(w *window) (middle average, pods int) {
	var all []average
	for slot, p := range t.metric.pods {
		if sums := t.now.pod(slot, w.view).minus(w.from().pod(slot, w.view)); p != nil && p.group == Canary && sums.weight > nothing {
			all = append(all, sums.average)
		}
	}
	slices.SortStableFunc(all, func(a, b average) int { return int(math.Copysign(1, a.mean()-b.mean())) })
	// By requests, so that a pod which has only just joined has little say.
	below := 0.0
	for _, middle = range all {
		if below += middle.weight; below >= middleShare*w.n {
			break
		}
	}
	return middle, len(all)
}
