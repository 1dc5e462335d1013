package evidence

import (
	"math"

	"github.com/haldane-dev/haldane/judge/internal/bound"
)

// podState is one pod's recent past.
type podState struct {
	// run grows by one with each step in a burst, and halves with each other.
	run int
	// deviation is from its group, in its last step outside a burst.
	deviation float64
	// unsorted is an old pod's level over all the old pods', whatever its strata, while the canary has other ones.
	unsorted average
}

// scatter is how far an old pod's step lies from its group's, beyond chance and outside bursts: in all, and
// the part that is still there in the next step. Both are variances.
type scatter struct{ all, lasting average }

func (s *scatter) passing() float64 { return max(0, s.all.mean()-max(0, s.lasting.mean())) }

// chance is how far above a level chance alone carries n requests, at z standard errors.
func (t *tracker) chance(level, unit, n, z float64) float64 {
	switch t.Kind {
	case Share:
		return t.shareReach(level, n, z, 1)
	case Mean:
		unit = level * level // as for times between events
	}
	return z * math.Sqrt(unit/n)
}

// stands reports whether a cell lies above a centre by the tolerance and z standard errors.
func (t *tracker) stands(c *cell, centre, level, unit, z float64) bool {
	beyond := c.x - centre - t.tolerance(level)
	if t.Kind == Share && c.run == 0 && beyond*c.n < 1 {
		return false // one error is no burst
	}
	return beyond > 0 && beyond > math.Hypot(t.chance(level, unit, c.n, z), z*math.Sqrt(max(0, t.scatter.all.mean())))
}

// groupMean is an old group's level in this step. Of three pods or more, one in a burst does not speak for it.
func (t *tracker) groupMean(group int) (mean average, pods int) {
	median, pods := t.median(func(c *cell) bool { return c.group == group })
	unit := t.unit(t.oldLevel + median)
	for i := range t.cells {
		if c := &t.cells[i]; c.n > 0 && c.group == group && (pods < 3 || !t.stands(c, median, t.oldLevel+median, unit, outlier)) {
			mean.add(c.x, c.n)
		}
	}
	return mean, pods
}

// learnScatter learns from an old group's pods that are in no burst.
func (t *tracker) learnScatter(group int) {
	var mean average
	for i := range t.cells {
		if c := &t.cells[i]; c.group == group && c.counts(calm) {
			mean.add(c.x, c.n)
		}
	}
	unit := t.unit(t.oldLevel + mean.mean())
	for i := range t.cells {
		if c := &t.cells[i]; c.group == group && c.counts(calm) && c.n < mean.weight {
			deviation, free := c.x-mean.mean(), 1-c.n/mean.weight
			if t.scatter.all.add(square(deviation)/free-unit/c.n, c.n*free); c.deviation != 0 {
				t.scatter.lasting.add(deviation*c.deviation/free, c.n*free)
			}
			c.deviation = deviation
		}
	}
}

// markBursts finds the pods that stand far above the reference's middle pod. Main's, where they are no part of the
// reference, are set against their own.
func (t *tracker) markBursts() {
	level := t.oldLevel
	usual, _ := t.median(t.inReference)
	main, _ := t.median(func(c *cell) bool { return c.group == Main })
	unit := t.unit(level + usual)
	for i := range t.cells {
		c, centre, z := &t.cells[i], usual, float64(outlier)
		if c.n == 0 {
			continue
		}
		if c.group == Main && t.against == Control {
			centre = main
		}
		if c.run > 0 {
			z = 1 // one that has begun goes on for less
		}
		sums := &t.now.bursts[min(c.group, 1)]
		sums.steps++
		if c.burst = !c.unmatched && t.stands(c, centre, level+centre, unit, z); !c.burst {
			c.run /= 2
			continue
		}
		if c.run == 0 && !t.part && t.metric.restarted(c.pod) {
			c.n = 0
			continue
		}
		if c.run++; c.run == 1 {
			sums.bursts++
		}
		if c.group != Canary {
			t.longestOld = max(t.longestOld, c.run)
		}
		if sums.inBursts++; c.group == Canary || c.run < firstFail {
			sums.size += c.x - centre
		}
	}
}

// burstsSince returns the canary's bursts and the old pods' since a mark.
func (t *tracker) burstsSince(from *mark) (canary, old burstSums) {
	since := func(side int) burstSums {
		a, b := t.now.bursts[side], from.bursts[side]
		return burstSums{a.steps - b.steps, a.inBursts - b.inBursts, a.bursts - b.bursts, a.size - b.size}
	}
	return since(0), since(1)
}

// burstsAreTheApps reports whether the canary's bursts since a mark are no more than the old pods' make likely.
// One pause may be chance, where they had none. One burst of errors is not taken to be, unless clients cause them.
func (t *tracker) burstsAreTheApps(from *mark) bool {
	canary, old := t.burstsSince(from)
	switch {
	case canary.inBursts == 0:
		return true
	case canary.inBursts > burstShare*canary.steps || old.steps == 0:
		return false
	}
	bursts := canary.bursts
	if t.Kind == Share && !t.Bursty {
		if old.size <= 0 {
			return false
		}
		bursts = max(bursts, canary.size/(burstSize*old.size/max(1, old.bursts)))
	}
	return bound.Surprise(bursts, bursts+old.bursts, canary.steps/(canary.steps+old.steps)) < suspect*suspect/2
}

// outageRun is the steps, up to now, in which most canary pods failed far more than the old ones, warm or not.
type outageRun struct {
	steps, pods       int
	canary, reference average
	against, oldPods  int
	// moved is set where the reference jumped during the run, as at the edge of an outage that all groups share.
	moved bool
	last  average // the reference, in the step before
}

func (t *tracker) watchOutage() {
	if t.Kind != Share || t.part || t.LimitOnly {
		return
	}
	var groups [Both]average
	var pods [Both]int
	for i := range t.cells {
		if c := &t.cells[i]; c.tally.n() > 0 {
			groups[c.group].add(t.levelOf(c.tally), c.tally.n())
			pods[c.group]++
		}
	}
	// Main stands in for a control that fails too: both are fresh, and may share a bad configuration.
	against := Main
	if pods[Main] == 0 || pods[Control] > 0 && groups[Control].mean() < groups[Main].mean()+grossShare {
		against = Control
	}
	if pods[Canary] == 0 || pods[against] == 0 {
		return
	}
	old, failing := groups[against], 0
	for i := range t.cells {
		if c := &t.cells[i]; c.group == Canary && c.tally.n() > 0 && t.levelOf(c.tally) > old.mean()+outageSize/2 {
			failing++
		}
	}
	run := &t.outage
	if 2*failing <= pods[Canary] {
		*run = outageRun{last: old}
		return
	}
	run.steps, run.pods, run.against, run.oldPods = run.steps+1, pods[Canary], against, pods[against]
	run.moved, run.last = run.moved || run.last.weight > 0 && math.Abs(old.mean()-run.last.mean()) > outageSize/2, old
	run.canary.add(groups[Canary].mean(), groups[Canary].weight)
	run.reference.add(old.mean(), old.weight)
}
