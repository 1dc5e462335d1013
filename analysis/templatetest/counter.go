package templatetest

import (
	"hash/fnv"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/haldane-dev/haldane/providers"
)

// spread is the deviation of the logarithm of a batch's observations: its 95th percentile is 2.3 times its median,
// and its mean 1.13 times.
const spread = 0.5

// counter is a series' running totals up to a scrape.
type counter struct {
	pod    *pod
	series series
	bounds []float64

	next   int
	totals []float64
	sum    float64
}

func isFinite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

// termAt is a series' term at a scrape, with noise that is the same on every run and differs from pod to pod.
func (p *pod) termAt(from series, scrape int) term {
	t := from.values.at(max(scrape, 0))
	if t.noise == 0 {
		return t
	}
	seed := fnv.New64()
	_, _ = seed.Write([]byte(p.name + " " + from.key))
	factor := max(0.01, 1+t.noise*rand.New(rand.NewPCG(seed.Sum64(), uint64(scrape+1))).NormFloat64())
	t.from.value, t.batches = t.from.value*factor, slices.Clone(t.batches)
	for i := range t.batches {
		t.batches[i].median.value *= factor
	}
	return t
}

// through returns the running totals at a scrape, in whole events, and the sum of their values.
func (c *counter) through(scrape int) (whole []float64, sum float64) {
	if c.totals == nil || scrape < c.next-1 {
		c.next, c.totals, c.sum = -1, make([]float64, len(c.bounds)+1), 0
	}
	all := &c.totals[len(c.bounds)]
	for ; c.next <= scrape; c.next++ {
		t, before := c.pod.termAt(c.series, c.next), *all
		if isFinite(t.from.value) {
			*all, c.sum = *all+t.from.value, c.sum+t.from.in(c.series.unit)
		}
		var added float64
		for _, b := range t.batches {
			around := distuv.LogNormal{Mu: math.Log(b.median.in(c.series.unit)), Sigma: spread}
			for i, bound := range c.bounds {
				c.totals[i] += b.count * around.CDF(bound)
			}
			*all, added = *all+b.count, added+b.count*around.Mean()
		}
		if added > 0 {
			// Only whole events add to the sum.
			c.sum += added / (*all - before) * (math.Round(*all) - math.Round(before))
		}
	}
	for _, total := range c.totals {
		whole = append(whole, math.Round(total))
	}
	return whole, c.sum
}

// boundsFor returns a histogram's buckets: the test's own, or else four to each doubling, around all the medians of its metric.
func (t *Test) boundsFor(s series) (bounds []float64) {
	readers := slices.DeleteFunc(slices.Clone(t.inputs), func(in input) bool { return in.kind != providers.Histogram || !in.reads(s) })
	for _, in := range readers {
		if given, set := t.buckets[in.name]; set {
			for _, bound := range given {
				bounds = append(bounds, bound.in(s.unit))
			}
			return bounds
		}
	}
	// They are laid out in seconds, so that a series in milliseconds has the same.
	least, most := math.Inf(1), 0.0
	for _, p := range t.pods {
		for _, other := range p.series {
			if !slices.ContainsFunc(t.inputs, func(in input) bool { return in.name == readers[0].name && in.reads(other) }) {
				continue
			}
			for _, term := range other.values {
				for _, b := range term.batches {
					median := b.median.in(other.unit) / amount{1, timed}.in(other.unit)
					least, most = min(least, median), max(most, median)
				}
			}
		}
	}
	for power := math.Floor(math.Log2(least / 4)); most > 0 && power <= math.Log2(most*16); power += 0.25 {
		bounds = append(bounds, amount{math.Exp2(power), timed}.in(s.unit))
	}
	return bounds
}
