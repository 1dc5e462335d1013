package evidence

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/haldane-dev/haldane/judge/internal/bound"
	"github.com/haldane-dev/haldane/judge/internal/buckets"
)

// tracker compares the canary with the old pods: in all strata together, or in one.
type tracker struct {
	Config
	metric *Metric
	// part is set where it follows one stratum, which only gross harm fails.
	part     bool
	sequence bound.Sequence

	history
	lastJudged int // the metric's step
	resumed    int // judged steps before the last long gap, or rise in load
	reader     buckets.Reader
	states     []podState // by slot
	scatter    scatter
	longestOld int // of the old pods' bursts, in steps
	outage     outageRun
	// against is the present reference: Control, Main or Both. controlHeard is the last step with a control.
	against, controlHeard int
	// calmest is the lowest that the reference's share has been shown to be, and inIncident is set while it is far up.
	calmest    float64
	inIncident bool

	// The present step.
	cells []cell
	// unlike is set where the old pods lack the strata of most of the canary's requests.
	unlike    bool
	tallies   tallies
	old       pool
	oldLevel  float64
	reference [views]pool
	memory    tallies // of old, by stratum
	scratch   tallies
	levels    []float64
}

// cell is one pod's step.
type cell struct {
	*pod
	*podState
	samples []sample
	tally   tally
	// n is 0 where the pod is not judged. x is its level over the old pods', for the same strata.
	n, x  float64
	burst bool
	// unmatched is set where most of its requests are in strata that the old pods lack.
	unmatched bool
}

func newTracker(m *Metric, c Config) *tracker {
	return &tracker{
		Config: c, metric: m, sequence: bound.NewSequence(c.FailRate * wholeShare), history: newHistory(m.width()),
		reader: buckets.NewReader(m.grid, c.Quantile, nil, 0), against: Both, calmest: math.Inf(1),
	}
}

// newPartTracker compares medians, since a rare stratum has too few requests for a high quantile.
func newPartTracker(m *Metric) *tracker {
	c := m.Config
	c.Quantile, c.HardLimit, c.FailRate = 0.5, nil, c.FailRate*strataShare/MaxStrata
	t := newTracker(m, c)
	t.part = true
	return t
}

func (t *tracker) rebucket(moves []int, width int) {
	t.each(func(m *mark) { m.tallies.rebucket(moves, width) })
	t.memory.rebucket(moves, width)
	t.aimReader()
}

func (t *tracker) forget(slot int) {
	if slot < len(t.states) {
		t.states[slot] = podState{}
	}
	t.each(func(m *mark) {
		if slot < len(m.pods) {
			m.pods[slot] = [views]podSums{}
		}
	})
}

// observe adds a step to the sums, if it has a warm canary pod and something to compare it with.
func (t *tracker) observe(samples []sample) {
	t.gather(samples)
	t.watchOutage()
	var heard [Both]bool
	for i := range t.cells {
		heard[t.cells[i].group] = heard[t.cells[i].group] || !t.cells[i].warming
	}
	if heard[Control] {
		t.controlHeard = t.metric.steps
	}
	// Where main is no fair reference, it does not stand in for a scrape that the control missed.
	awaited := t.against == Control && !heard[Control] && t.metric.steps-t.controlHeard <= Recent
	if !heard[Canary] || !t.LimitOnly && (awaited || !heard[Control] && !heard[Main] || !t.poolOldPods()) {
		return
	}
	if t.metric.steps-t.lastJudged > Recent {
		t.resumed = t.now.step
	}
	t.now.step, t.lastJudged = t.now.step+1, t.metric.steps
	t.addOwn()
	if !t.LimitOnly {
		t.placeCells()
		t.chooseReference()
		t.markBursts()
		t.addComparison()
	}
	t.remember()
}

// gather makes a cell of each pod's samples.
func (t *tracker) gather(samples []sample) {
	pods, width := len(t.metric.pods), t.metric.width()
	t.states = append(t.states, make([]podState, pods-len(t.states))...)
	t.now.pods = append(t.now.pods, make([][views]podSums, pods-len(t.now.pods))...)
	t.tallies.reset(pods, width)
	t.scratch.reset(2, width)
	t.cells = t.cells[:0]
	for from := 0; from < len(samples); {
		p, to := samples[from].pod, from
		c := cell{pod: p, podState: &t.states[p.slot], tally: t.tallies.at(p.slot)}
		for ; to < len(samples) && samples[to].pod == p; to++ {
			floats.Add(c.tally, samples[to].tally)
		}
		if c.samples, from = samples[from:to], to; !p.warming {
			c.n = c.tally.n()
		}
		t.cells = append(t.cells, c)
	}
}

func (t *tracker) addOwn() {
	canary := t.scratch.at(0)
	clear(canary)
	for i := range t.cells {
		if c := &t.cells[i]; c.n > 0 {
			if floats.Add(t.now.tallies.at(atOwn+c.group), c.tally); c.group == Canary {
				floats.Add(canary, c.tally)
			}
		}
	}
	if t.aimReader(); t.HardLimit != nil && canary.n() > 0 {
		t.now.own.add(t.levelOf(canary), canary.n())
	}
}

// aimReader points the quantile reader at all that the reference has served, or else at what there is.
func (t *tracker) aimReader() {
	if t.Kind != Quantile {
		return
	}
	for _, slot := range [...]int{atExpected + int(calm), atOwn + Main, atOwn + Control, atOwn + Canary} {
		if h := t.now.tallies.at(slot).histogram(); h.N > 0 && (!t.LimitOnly || slot == atOwn+Canary) {
			t.reader = buckets.NewReader(t.metric.grid, t.Quantile, h.Counts, h.N).WithSum(h)
			return
		}
	}
	t.reader = buckets.NewReader(t.metric.grid, t.Quantile, nil, 0)
}

// levelOf is the level of some requests, by themselves.
func (t *tracker) levelOf(requests tally) float64 {
	level, _ := t.levelsOf(requests, requests)
	return level
}

func (t *tracker) levelsOf(seen, expected tally) (canary, reference float64) {
	if t.Kind != Quantile {
		return t.Sign * seen.mean(), t.Sign * expected.mean()
	}
	canary, reference = t.reader.Compare(seen.histogram(), expected.histogram(), t.Quantile, t.Quantile)
	return t.Sign * canary, t.Sign * reference
}

// unit is the variance that chance alone gives one request at this level. A mean's must be measured.
func (t *tracker) unit(level float64) float64 {
	switch t.Kind {
	case Share:
		p := t.value(level)
		if p > 1 {
			return p
		}
		return p * (1 - p)
	case Quantile:
		own := t.now.tallies.at(atOwn + Canary).histogram()
		unit, _ := t.reader.Variance(t.reader.Trust(own, own))
		return unit
	}
	return 0
}

// placeCells sets each pod against all the old pods.
func (t *tracker) placeCells() {
	seen, expected := t.scratch.at(0), t.scratch.at(1)
	t.matchStrata()
	old, _ := t.source(&t.old, t.strata())
	t.oldLevel = t.levelOf(old)
	for i := range t.cells {
		c := &t.cells[i]
		if c.n == 0 {
			continue
		}
		clear(t.scratch.all)
		var p pairing
		t.expect(&t.old, c, seen, expected, &p)
		c.n, c.unmatched, c.x = seen.n(), 2*p.unmatched > seen.n(), t.shift(seen, expected)
		if t.unlike && c.group != Canary && t.Kind != Share {
			c.unsorted.add(t.shift(c.tally, old), c.n)
		}
	}
}

// shift is how far one step's requests lie above some others.
func (t *tracker) shift(seen, expected tally) float64 {
	if t.Kind == Quantile {
		return t.Sign * t.reader.Shift(seen.histogram(), expected.histogram())
	}
	return t.Sign * (seen.mean() - expected.mean())
}

// median is the lower median of x over the chosen cells, of which there are count.
func (t *tracker) median(chosen func(*cell) bool) (x float64, count int) {
	t.levels = t.levels[:0]
	for i := range t.cells {
		if c := &t.cells[i]; c.n > 0 && chosen(c) {
			t.levels = append(t.levels, c.x)
		}
	}
	if slices.Sort(t.levels); len(t.levels) == 0 {
		return 0, 0
	}
	return t.levels[(len(t.levels)-1)/2], len(t.levels)
}

func (t *tracker) inReference(c *cell) bool {
	return c.group != Canary && (t.against == Both || t.against == c.group)
}

// counts reports whether a cell is part of a view. An old pod that stays far above its peers is part of none.
func (c *cell) counts(v view) bool {
	return c.n > 0 && (c.group == Canary || c.run < firstFail) && (v == raw || !c.burst)
}

func (t *tracker) addComparison() {
	for v := range views {
		t.fill(&t.reference[v], func(c *cell) bool { return t.inReference(c) && c.counts(v) })
	}
	if t.watchIncident(); t.inIncident {
		t.now.incident++
	} else {
		t.learnScatter(Control)
		t.learnScatter(Main)
	}
	var strata uint64
	for i := range t.cells {
		if c := &t.cells[i]; c.group == Canary {
			strata |= c.strata()
		}
	}
	for v := range views {
		if v == raw || !t.inIncident {
			t.addView(v, strata)
		}
	}
}

func (c *cell) strata() (bits uint64) {
	for _, s := range c.samples {
		if s.tally.n() > 0 {
			bits |= 1 << s.stratum
		}
	}
	return bits
}

// addView adds the step to one view. The canary's pods and the reference's are set against the reference, and any
// other old pod against its own group.
func (t *tracker) addView(v view, canaryStrata uint64) {
	var reference, others average
	for i := range t.cells {
		switch c := &t.cells[i]; {
		case !c.counts(v) || c.group == Canary:
		case t.inReference(c):
			reference.add(c.x, c.n)
		default:
			others.add(c.x, c.n)
		}
	}
	// Pods that are far worse than the reference differ among themselves in proportion.
	pairing, level, scale := &t.now.pairing[v], t.oldLevel, 1.0
	if others.weight > 0 && t.tolerance(level+others.mean()) > t.tolerance(level+reference.mean()) {
		scale = t.tolerance(level+reference.mean()) / t.tolerance(level+others.mean())
	}
	for i := range t.cells {
		c, peers, x := &t.cells[i], reference, t.cells[i].x-reference.mean()
		if !c.counts(v) {
			continue
		}
		sums := &t.now.pods[c.slot][v]
		switch {
		case c.group == Canary:
			t.expect(&t.reference[v], c, t.now.tallies.at(atSeen+int(v)), t.now.tallies.at(atExpected+int(v)), pairing)
			pairing.excess.add(x, c.n)
			sums.add(x, c.n)
			sums.free += c.n * (1 + c.n/max(c.n, peers.weight))
			continue
		case !t.inReference(c):
			peers, x = others, scale*(c.x-others.mean())
		case canaryStrata == 0 || c.strata()&canaryStrata != 0 || t.reference[v].strata&canaryStrata == 0:
			sums.used += c.n
			pairing.requests[c.group] += c.n
		}
		sums.add(x, c.n)
		sums.free += c.n * (1 - c.n/peers.weight)
	}
}
