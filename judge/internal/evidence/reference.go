package evidence

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/haldane-dev/haldane/judge/internal/bound"
)

// pool is what some old pods served in this step: a tally for each stratum, and then one for all.
type pool struct {
	tallies
	strata uint64
	// asked is how many of the canary's requests have been set against each tally.
	asked []float64
	// filed is the share of all requests that failed in strata where most do, such as the route "not found".
	filed float64
}

func (t *tracker) strata() int {
	if t.part {
		return 1
	}
	return len(t.metric.strata)
}

func (t *tracker) fill(p *pool, chosen func(*cell) bool) {
	all := t.strata()
	p.reset(all+1, t.metric.width())
	p.strata, p.filed, p.asked = 0, 0, append(p.asked[:0], make([]float64, all+1)...)
	for i := range t.cells {
		if c := &t.cells[i]; chosen(c) {
			p.strata |= c.strata()
			floats.Add(p.at(all), c.tally)
			for _, s := range c.samples {
				floats.Add(p.at(s.stratum), s.tally)
			}
		}
	}
	for s := range all {
		if p.at(s).n() > 0 && t.isOutcome(s) {
			p.filed += t.bad(p.at(s)) / p.at(all).n()
		}
	}
}

// bad is the number of a share's requests that went badly.
func (t *tracker) bad(requests tally) float64 {
	if t.Sign < 0 {
		return requests.n() - requests[atSum]
	}
	return requests[atSum]
}

// isOutcome reports whether a stratum is where requests are filed once they have failed. A canary that sends more
// of them there has not been given a harder mix: it is failing.
func (t *tracker) isOutcome(stratum int) bool {
	if t.Kind != Share || t.strata() <= firstSorted {
		return false
	}
	past, all := t.memory.at(stratum+1), t.memory.at(0)
	return stratum == unsorted || t.bad(past) > mostFail*past.n() && t.bad(all) < mostFail*all.n()
}

// poolOldPods reports whether an old pod has served anything yet. The memory's first tally is for all strata.
func (t *tracker) poolOldPods() bool {
	all, width := t.strata(), t.metric.width()
	t.memory.width, t.memory.all = width, append(t.memory.all, make([]float64, (all+1)*width-len(t.memory.all))...)
	t.fill(&t.old, func(c *cell) bool { return c.group != Canary && c.n > 0 })
	for s := range all + 1 {
		if served, past := t.old.at(s), t.memory.at((s+1)%(all+1)); served.n() > 0 {
			floats.AddScaledTo(past, served, thinMemory, past)
		}
	}
	return t.memory.at(0).n() > 0
}

// source returns the requests that stand for a stratum, or for all, and how many new ones a step brings. They are
// this step's or, where those are none or too few for a histogram, those that are remembered.
func (t *tracker) source(p *pool, stratum int) (requests tally, perStep float64) {
	served, past := p.at(stratum), t.memory.at((stratum+1)%(t.strata()+1))
	if n := served.n(); n > 0 && (t.Kind != Quantile || n >= thinStep || n < t.old.at(stratum).n()) {
		return served, n
	}
	return past, max(served.n(), 1, past.n()*(1-thinMemory))
}

func (t *tracker) matched(p *pool, stratum int) bool {
	requests, _ := t.source(p, stratum)
	return stratum != unsorted && requests.n() > 0 && !t.isOutcome(stratum)
}

func (t *tracker) matchStrata() {
	var matched average
	for i := range t.cells {
		for _, s := range t.cells[i].samples {
			if s.group == Canary && !s.warming {
				if matched.weight += s.tally.n(); t.matched(&t.old, s.stratum) {
					matched.sum += s.tally.n()
				}
			}
		}
	}
	t.unlike = matched.weight > 0 && matched.mean() < leastMatched
}

// expect adds a cell's requests to seen, and to expected what the pool would have made of them.
//
// Requests in a stratum that the old pods lack are set against all of theirs, if they are failures or most of the
// canary's. Otherwise they are left out: a new route may be slow by its nature.
func (t *tracker) expect(p *pool, c *cell, seen, expected tally, into *pairing) {
	all := t.strata()
	for _, s := range c.samples {
		n, stratum := s.tally.n(), s.stratum
		switch {
		case n == 0:
			continue
		case t.matched(p, stratum):
			expected[atSum] += t.Sign * n * p.filed
		case t.Kind == Share && t.isOutcome(stratum) && p.at(all).n() > 0:
			floats.Add(seen, s.tally)
			t.addShare(expected, n, p.filed)
			continue
		case t.Kind == Share:
			stratum = all
		case t.unlike || c.group != Canary:
			if stratum = all; s.stratum != unsorted {
				into.unmatched += n
			}
		default:
			continue
		}
		from, perStep := t.source(p, stratum)
		floats.Add(seen, s.tally)
		floats.AddScaled(expected, n/from.n(), from)
		if p != &t.old {
			into.thinness += n * (n + 2*p.asked[stratum]) / perStep
			p.asked[stratum] += n
		}
	}
}

// addShare adds n requests of which this share went badly.
func (t *tracker) addShare(to tally, n, bad float64) {
	if t.Sign < 0 {
		bad = 1 - bad
	}
	to[atN], to[atSum], to[atSummed] = to[atN]+n, to[atSum]+n*bad, to[atSummed]+n
}

// chooseReference takes both old groups, unless they clearly differ, and then the better. So neither a bad ConfigMap
// that the control reads too, nor the memory that old pods have gathered, makes the limit any wider.
func (t *tracker) chooseReference() {
	level := t.oldLevel
	t.dropIdle(Control, level)
	t.dropIdle(Main, level)
	control, controls := t.groupMean(Control)
	main, mains := t.groupMean(Main)
	if t.against = Both; controls == 0 || mains == 0 {
		return
	}
	if t.Kind != Share && t.metric.load.ControlBusier {
		t.against = Control
		return
	}
	t.now.control.add(control.mean()-main.mean(), 1/(1/control.weight+1/main.weight))
	level += min(control.mean(), main.mean())
	pods := 1/float64(controls) + 1/float64(mains)
	for _, steps := range [...]int{min(shortWindow, t.now.step), t.now.step} {
		gap := t.now.control.minus(t.last(steps)[0].control)
		size := math.Abs(gap.mean())
		if size <= t.tolerance(level)/2 {
			continue
		}
		lasting := estimate{max(0, t.scatter.lasting.mean()), min(t.scatter.lasting.weight, float64(controls+mains-2))}.with(t.usualSpread(level, true), spreadWeight)
		noise := t.unit(level+size/2)/gap.weight + pods*t.scatter.passing()/float64(steps)
		if size > math.Hypot(clearly*math.Sqrt(noise), lasting.reach(clearly, pods)) {
			if t.against = Main; gap.mean() < 0 {
				t.against = Control
			}
			return
		}
	}
}

// dropIdle leaves out an old pod whose gauge is far below its group's, as that of a pod with no work is.
func (t *tracker) dropIdle(group int, level float64) {
	if t.Kind != Gauge || t.Without == "idle pods" {
		return
	}
	_, pods := t.median(func(c *cell) bool { return c.group == group })
	for i := range t.cells {
		if c := &t.cells[i]; c.n > 0 && c.group == group {
			usual := t.levels[pods/2]
			if usual-c.x > 2*t.tolerance(level+usual)+outlier*math.Sqrt(max(0, t.scatter.all.mean())) {
				c.n = 0
			}
		}
	}
}

// watchIncident notes whether the reference fails far more than it does in calm times. Such steps would raise a
// relative tolerance until it hid the canary's own errors.
func (t *tracker) watchIncident() {
	now := t.reference[calm].at(t.strata())
	if t.Kind != Share || now.n() == 0 {
		return
	}
	level := t.levelOf(now)
	t.inIncident = level-t.shareReach(level, now.n(), clearly, -1) > t.calmest+2*t.tolerance(t.calmest)
	past := t.memory.at(0)
	level = t.levelOf(past)
	t.calmest = min(t.calmest, level+t.shareReach(level, past.n(), suspect, 1))
}

// shareReach is how far a share's level may lie from the one seen in n requests: above it if way is 1, or below if -1.
func (t *tracker) shareReach(level, n, z, way float64) float64 {
	p := t.value(level)
	if way*t.Sign > 0 {
		return bound.ShareAbove(p, n, z) - p
	}
	return p - bound.ShareBelow(p, n, z)
}
