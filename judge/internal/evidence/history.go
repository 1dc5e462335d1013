package evidence

import (
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"

	"github.com/haldane-dev/haldane/judge/internal/buckets"
)

// tally is some requests: their number, their sum, how many that sum covers, and a histogram's counts.
type tally []float64

const (
	atN = iota
	atSum
	atSummed
	atCounts
)

func (t tally) n() float64 { return t[atN] }

// mean is 0 unless most of the requests came with a sum.
func (t tally) mean() float64 {
	if t[atSummed] <= t[atN]/2 {
		return 0
	}
	return t[atSum] / t[atSummed]
}

func (t tally) histogram() buckets.Histogram {
	return buckets.Histogram{Counts: t[atCounts:], N: t[atN], Mean: t.mean()}
}

// tallies are several of one width, in one slice.
type tallies struct {
	width int
	all   []float64
}

func (t *tallies) at(i int) tally { return t.all[i*t.width : (i+1)*t.width] }

// reset makes n empty tallies.
func (t *tallies) reset(n, width int) {
	t.width, t.all = width, slices.Grow(t.all[:0], n*width)[:n*width]
	clear(t.all)
}

// rebucket moves the counts to a grid that has changed.
func (t *tallies) rebucket(moves []int, width int) {
	if len(t.all) == 0 {
		t.width = width
		return
	}
	old := *t
	*t = tallies{}
	t.reset(len(old.all)/old.width, width)
	for i := range len(old.all) / old.width {
		copy(t.at(i), old.at(i)[:atCounts])
		for from, to := range moves {
			t.at(i)[atCounts+to] += old.at(i)[atCounts+from]
		}
	}
}

// view says whether bursts and incidents count.
type view int

const (
	raw view = iota
	calm
	views
)

// The tallies of a mark. What the canary served is seen, and what the reference would have made of it expected.
const (
	atSeen     = 0
	atExpected = int(views)
	atOwn      = 2 * int(views) // by group, whatever the others did
	slots      = atOwn + Both
)

// average is a weighted mean in the making.
type average struct{ weight, sum float64 }

func (a *average) add(x, weight float64)  { a.weight, a.sum = a.weight+weight, a.sum+weight*x }
func (a average) minus(b average) average { return average{a.weight - b.weight, a.sum - b.sum} }

func (a average) mean() float64 {
	if a.weight < nothing {
		return 0
	}
	return a.sum / a.weight
}

// podSums is how far one pod's steps lay from their peers', weighted by requests.
type podSums struct {
	average
	// free is the weight less the pod's own part in what it was set against.
	free float64
	// used is its requests that were part of the canary's reference.
	used float64
}

func (p podSums) minus(q podSums) podSums {
	return podSums{p.average.minus(q.average), p.free - q.free, p.used - q.used}
}

// pairing describes the reference behind the expected tally.
type pairing struct {
	// thinness is Σ (canary's requests)² / (reference's), from which the reference's error follows.
	thinness float64
	// unmatched is the canary's requests in strata that the reference lacks.
	unmatched float64
	// requests is the reference's, by group.
	requests [Both]float64
	// excess is the canary's level over the reference's, step by step.
	excess average
}

// burstSums counts a side's pod-steps, those in bursts, the bursts, and how far above their peers they went.
type burstSums struct{ steps, inBursts, bursts, size float64 }

// mark is every running sum, as it stood after some judged step.
type mark struct {
	step    int
	tallies tallies
	pairing [views]pairing
	pods    [][views]podSums // by the pod's slot
	// control is the control's level over main's, and own the canary's own.
	control, own average
	bursts       [2]burstSums // the canary's, and the old pods'
	incident     float64      // steps
}

func (m *mark) pod(slot int, v view) podSums {
	if slot >= len(m.pods) {
		return podSums{}
	}
	return m.pods[slot][v]
}

// history is the present sums and some past ones, so that any window is a difference of two marks. Its size does
// not grow with age: old marks are thinned out.
type history struct {
	now   mark
	marks []*mark // from step 0 up to now
}

func newHistory(width int) history {
	var h history
	h.now.tallies.reset(slots, width)
	h.remember()
	return h
}

func (h *history) remember() {
	m := h.spare()
	all, pods := m.tallies.all, m.pods
	*m = h.now
	m.tallies.all, m.pods = append(all[:0], h.now.tallies.all...), append(pods[:0], h.now.pods...)
	h.marks = append(h.marks, m)
}

// spare returns a mark to fill: once there are enough, the old one whose loss leaves the smallest gap for its age.
func (h *history) spare() *mark {
	if len(h.marks) < keptMarks {
		return &mark{}
	}
	gap := func(i int) float64 {
		return float64(h.marks[i+1].step-h.marks[i-1].step) / float64(h.now.step-h.marks[i].step)
	}
	best := 1
	for i := 2; i < keptMarks-longWindow; i++ {
		if gap(i) < gap(best) {
			best = i
		}
	}
	m := h.marks[best]
	h.marks = slices.Delete(h.marks, best, best+1)
	return m
}

// last returns the marks that span about so many last steps, and no fewer unless there are no more.
func (h *history) last(steps int) []*mark {
	after := sort.Search(len(h.marks), func(i int) bool { return h.marks[i].step > h.now.step-steps })
	return h.marks[max(0, after-1):]
}

// between fills a tally with what was added to a slot between two marks.
func between(into tally, from, to *mark, slot int) tally {
	floats.SubTo(into, to.tallies.at(slot), from.tallies.at(slot))
	if into[atN] < nothing {
		clear(into)
	}
	return into
}

func (h *history) each(change func(*mark)) {
	change(&h.now)
	for _, m := range h.marks {
		change(m)
	}
}
