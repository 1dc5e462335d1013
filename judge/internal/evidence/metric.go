package evidence

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/haldane-dev/haldane/judge/internal/buckets"
)

// Metric holds one metric's evidence, in memory that does not grow with its age.
type Metric struct {
	Config
	steps int
	grid  *buckets.Grid

	pods   []*pod // by slot; nil is free
	byName [Both]map[string]*pod
	// scrapes and missed count the old pods' steps.
	scrapes, missed float64

	// Stratum 0 is for requests with none, and unsorted for those past MaxStrata.
	strata  []string
	byLabel map[string]int

	whole *tracker
	parts []*tracker // by stratum; nil where it is not compared by itself

	// The present step, in order of group and pod.
	load    Load
	samples []sample
	tallies tallies
	sorted  [][]sample // by stratum
}

const (
	unsorted    = 1
	firstSorted = 2
)

// pod is what is remembered of one pod, over all its strata.
type pod struct {
	name        string
	group, slot int
	listed      int // the last step that named it
	heard       int // the last step in which it had data; 0 for never
	// born is the step before its first, where its age is not told; warm is set if that was long ago.
	born          int
	warm, warming bool
	// unsure is set where it has just come back from a missed scrape, and its age is not told.
	unsure bool
}

// sample is a Reading on the grid.
type sample struct {
	*pod
	stratum int
	tally   tally
}

// New returns a metric with no evidence.
func New(c Config) *Metric {
	m := &Metric{Config: c, grid: buckets.NewGrid(c.Buckets), strata: make([]string, firstSorted), byLabel: map[string]int{"": 0}}
	for g := range m.byName {
		m.byName[g] = map[string]*pod{}
	}
	m.whole, m.parts = newTracker(m, c), make([]*tracker, firstSorted)
	return m
}

func (m *Metric) width() int {
	if m.Kind != Quantile {
		return atCounts
	}
	return atCounts + m.grid.Len()
}

func (m *Metric) eachTracker(visit func(*tracker)) {
	visit(m.whole)
	for _, t := range m.parts {
		if t != nil {
			visit(t)
		}
	}
}

// Observe takes one step's readings, by group, each in order of pod and stratum.
func (m *Metric) Observe(groups *[Both][]Reading, load Load) {
	if m.steps, m.load = m.steps+1, load; load.Grown {
		m.whole.resumed = m.whole.now.step
	}
	m.admitStrata(groups)
	m.read(groups)
	m.forgetPods()
	m.whole.observe(m.samples)
	if len(m.strata) == firstSorted {
		return
	}
	for s := range m.sorted {
		m.sorted[s] = m.sorted[s][:0]
	}
	for _, s := range m.samples {
		m.sorted[s.stratum] = append(m.sorted[s.stratum], sample{s.pod, 0, s.tally})
	}
	for s, t := range m.parts {
		if t != nil && len(m.sorted[s]) > 0 {
			t.observe(m.sorted[s])
		}
	}
}

// admitStrata gives the busiest of the new strata a place, while there is any.
func (m *Metric) admitStrata(groups *[Both][]Reading) {
	room := firstSorted + MaxStrata - len(m.strata)
	if room == 0 {
		return
	}
	var requests map[string]float64
	var labels []string
	for g := range groups {
		for i := range groups[g] {
			r := &groups[g][i]
			if _, known := m.byLabel[r.Stratum]; known || r.Unsorted || r.N == 0 {
				continue
			}
			if requests == nil {
				requests = map[string]float64{}
			}
			if requests[r.Stratum] == 0 {
				labels = append(labels, r.Stratum)
			}
			requests[r.Stratum] += r.N
		}
	}
	slices.SortFunc(labels, func(a, b string) int { return cmp.Or(cmp.Compare(requests[b], requests[a]), cmp.Compare(a, b)) })
	for _, label := range labels[:min(room, len(labels))] {
		var part *tracker
		if !m.LimitOnly && m.Kind != Gauge {
			part = newPartTracker(m)
		}
		m.byLabel[label], m.strata, m.parts = len(m.strata), append(m.strata, label), append(m.parts, part)
	}
	if len(labels) > 0 {
		m.sorted = make([][]sample, len(m.strata))
	}
}

// read turns readings into samples.
func (m *Metric) read(groups *[Both][]Reading) {
	total := 0
	for g := range groups {
		total += len(groups[g])
		for i := range groups[g] {
			m.fitGrid(&groups[g][i])
		}
	}
	m.tallies.reset(total, m.width())
	m.samples = m.samples[:0]
	for g := range groups {
		var p *pod
		for i := range groups[g] {
			r := &groups[g][i]
			if p == nil || p.name != r.Pod {
				p = m.enrol(g, r.Pod)
			}
			if r.Absent {
				continue
			}
			m.noteHeard(p, r.Age)
			s := sample{pod: p, stratum: unsorted, tally: m.tallies.at(len(m.samples))}
			if stratum, known := m.byLabel[r.Stratum]; known {
				s.stratum = stratum
			}
			if s.tally[atN] = r.N; !r.NoSum {
				s.tally[atSum], s.tally[atSummed] = r.Sum, r.N
			}
			if m.Kind == Quantile && r.N > 0 {
				m.grid.Add(s.tally[atCounts:], r.Bounds, r.Counts)
			}
			m.samples = append(m.samples, s)
		}
	}
}

func (m *Metric) fitGrid(r *Reading) {
	if m.Kind != Quantile || r.Absent {
		return
	}
	if moves := m.grid.Fit(r.Bounds, r.Counts); moves != nil {
		m.eachTracker(func(t *tracker) { t.rebucket(moves, m.width()) })
	}
}

// enrol notes that the pod is listed in this step, and adds it if it is new.
func (m *Metric) enrol(group int, name string) *pod {
	p := m.byName[group][name]
	if p == nil {
		p = &pod{name: name, group: group, slot: len(m.pods), warm: group == Main && m.steps == 1}
		if free := slices.Index(m.pods, nil); free >= 0 {
			p.slot, m.pods[free] = free, p
		} else {
			m.pods = append(m.pods, p)
		}
		m.byName[group][name] = p
	}
	p.listed = m.steps
	return p
}

func (m *Metric) noteHeard(p *pod, age time.Duration) {
	if p.heard == 0 {
		p.born = m.steps - 1
	}
	p.unsure = age == 0 && p.heard > 0 && p.heard < m.steps-1 || p.unsure && p.heard == m.steps
	switch p.heard = m.steps; {
	case age > 0:
		p.warming = m.WarmUp > 0 && age-m.Step < m.WarmUp
	case !p.warm:
		p.warming = time.Duration(m.steps-p.born-1)*m.Step < m.WarmUp
	}
}

// restarted is for a pod that is suddenly far worse. Without ages, that after a missed scrape is all that shows of a restart.
func (m *Metric) restarted(p *pod) bool {
	if p.unsure && m.WarmUp > 0 {
		p.born, p.warm, p.warming = m.steps-1, false, true
	}
	return p.warming
}

// forgetPods drops the pods that have long been unlisted, so that churn cannot make steps dearer. Their requests
// stay in the tallies. It also counts the old pods' missed scrapes.
func (m *Metric) forgetPods() {
	for slot, p := range m.pods {
		switch {
		case p == nil:
		case m.steps-p.listed > longWindow:
			delete(m.byName[p.group], p.name)
			m.pods[slot] = nil
			m.eachTracker(func(t *tracker) { t.forget(slot) })
		case p.group != Canary && p.listed == m.steps:
			if m.scrapes++; p.heard != m.steps {
				m.missed++
			}
		}
	}
}

// quietPods counts the canary's listed pods that have data, and those that have none. One that had some is
// newly quiet once the old pods' missed scrapes cannot explain that, and until it can be taken for gone.
func (m *Metric) quietPods() (live, quiet, newly int) {
	for _, p := range m.pods {
		if p == nil || p.group != Canary || p.listed != m.steps {
			continue
		}
		silence := m.steps - p.heard
		if p.heard > 0 && silence < Recent {
			live++
			continue
		}
		chance := math.Pow(m.missed/max(1, m.scrapes), float64(silence))
		if quiet++; p.heard > 0 && silence < Recent+shortWindow && chance < math.Exp(-clearly*clearly/2) {
			newly++
		}
	}
	return live, quiet, newly
}
