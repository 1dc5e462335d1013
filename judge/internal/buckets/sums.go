package buckets

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// Buckets cannot see requests move inside one of them, and take a few that just cross an edge for having moved far.
// Both happen where requests lie in a hump that is narrow beside the buckets. There a histogram's sum shows how far
// the hump has moved.

const (
	// farthest is the probit given to an edge with nothing beyond it.
	farthest = 3
	// A hump is read from the sum alone where its deviation is under narrow of its bucket's width, and from the
	// buckets alone where it is over wide: two edges then cut through it.
	narrow, wide = 0.25, 0.4
	// The quantile is in the hump where the next bucket holds under ended of what its own holds, and in a tail, of
	// which the hump says nothing, where that is over goesOn.
	ended, goesOn = 0.15, 0.4
	// unplaced is the deviation of a request's place in its bucket, as a share of the bucket's middle.
	unplaced = 0.25
	// drowned is the variance, from requests outside the hump, at which the sum is half trusted.
	drowned = 10
	// widest is the most that a hump's deviation is taken to be, in the logarithm.
	widest = 0.7
)

// Histogram is N counts on a grid. Mean is that of the observations, or 0 where it is not known.
type Histogram struct {
	Counts  []float64
	N, Mean float64
}

// hump is the requests around the quantile: those from a valley in the density, or else from the first bucket.
type hump struct {
	from int
	// trust is the weight of the sum against the buckets, from 0 to 1.
	trust float64
	// deviation is that of the hump's requests in the logarithm, and variance what one request adds to its mean's.
	deviation, variance float64
}

func ramp(x, one, zero float64) float64 { return min(1, max(0, (zero-x)/(zero-one))) }

// middle is the usual value of a request in a bucket of positive values.
func (g *Grid) middle(bucket int) float64 {
	switch low, high := g.Span(bucket); {
	case bucket == len(g.edges):
		return 3 * low
	case low <= 0:
		return high / 2
	default:
		return math.Sqrt(low * high)
	}
}

// width is a bucket's in the logarithm. One that is open counts as a factor of ten.
func (g *Grid) width(bucket int) float64 {
	if !g.closed(bucket) {
		return math.Ln10
	}
	return g.logs[bucket] - g.logs[bucket-1]
}

// valley returns the bucket just above the nearest dip below home, or 0 if the density has none.
func (g *Grid) valley(counts []float64, home int) int {
	peak, dip, from := 0.0, math.Inf(1), 0
	for b := home; b >= 0; b-- {
		switch density := counts[b] / g.width(b); {
		case 2*dip < min(peak, density):
			return from
		case density > peak:
			peak, dip = density, math.Inf(1)
		case density < dip:
			dip, from = density, b+1
		}
	}
	return 0
}

// WithSum returns a reader that uses sums too, as far as the histogram that it was made from calls for that.
func (r Reader) WithSum(typical Histogram) Reader {
	g := r.grid
	switch {
	case typical.Mean <= 0 || len(g.edges) > 0 && g.edges[0] < 0:
		return r
	case len(g.edges) == 0:
		r.hump = hump{trust: 1, deviation: widest, variance: widest * widest}
		return r
	}
	r.hump = hump{from: g.valley(typical.Counts, r.home), deviation: widest}
	centre, n := r.centre(typical, r.home)
	if n == 0 {
		return r
	}
	var outside, inner float64
	for b, count := range typical.Counts {
		if b >= r.hump.from && b <= r.home+1 {
			if z := r.edgeProbit(typical, b, n); b > 0 && math.Abs(z) > 1 {
				r.hump.deviation = min(r.hump.deviation, math.Abs((g.logs[b-1]-centre)/z))
			}
			inner = g.width(min(b, r.home))
		} else if count > 0 {
			off := g.middle(b) / Exp(centre)
			if b < len(g.edges) {
				off *= unplaced
			}
			outside += count / n * off * off
		}
	}
	r.hump.variance = (r.hump.deviation*r.hump.deviation + outside) * typical.N / n
	r.hump.trust = ramp(r.hump.deviation/inner, narrow, wide) / (1 + outside*outside/(drowned*drowned))
	if r.home < len(g.edges) {
		r.hump.trust *= ramp(typical.Counts[r.home+1]/typical.Counts[r.home], ended, goesOn)
	} else {
		r.hump.trust = 1 // the buckets have nothing to say
	}
	return r
}

// centre is the Log of the mean of the hump's n requests. Those more than a bucket above top count as if they were
// at that bucket's edge, so that a few timeouts do not move it.
func (r Reader) centre(h Histogram, top int) (level, n float64) {
	g, sum := r.grid, h.Mean*h.N
	n = h.N
	for b, count := range h.Counts {
		switch {
		case count <= 0:
		case b < r.hump.from:
			sum, n = sum-count*g.middle(b), n-count
		case b > top+1:
			sum -= count * (g.middle(b) - g.edges[top+1])
		}
	}
	if n < 1e-6*h.N {
		return 0, 0
	}
	least := h.Mean / 10
	if r.hump.from > 0 {
		least = g.edges[r.hump.from-1]
	}
	return Log(max(least, sum/n)), n
}

// edgeProbit is the probit of the share of the hump's n requests that lie below a bucket.
func (r Reader) edgeProbit(h Histogram, bucket int, n float64) float64 {
	below := 0.0
	for _, count := range h.Counts[min(bucket, r.hump.from):bucket] {
		below += count
	}
	return min(farthest, max(-farthest, probit(below, n)))
}

// Trust is how far the reader goes by the sums of these two histograms, from 0 to 1.
func (r Reader) Trust(a, b Histogram) float64 {
	if a.Mean <= 0 || b.Mean <= 0 {
		return 0
	}
	return r.hump.trust
}

// Variance is about what one request adds to the variance of a level: in all, and through the sum alone.
func (r Reader) Variance(trust float64) (all, ofSum float64) {
	ranks := math.Sqrt(2*math.Pi*r.q*(1-r.q)) * math.Exp(r.probit*r.probit/2) / r.slope
	sum := trust * math.Sqrt(r.hump.variance)
	return ((1-trust)*ranks + sum) * ((1-trust)*ranks + sum), sum * sum
}

// Compare returns the Log of a quantile of each histogram, read so that their difference is right.
func (r Reader) Compare(seen, expected Histogram, qSeen, qExpected float64) (seenLevel, expectedLevel float64) {
	seenLevel, expectedLevel = r.LevelAt(seen.Counts, seen.N, qSeen), r.LevelAt(expected.Counts, expected.N, qExpected)
	trust := r.Trust(seen, expected)
	if trust == 0 {
		return seenLevel, expectedLevel
	}
	if len(r.grid.edges) == 0 {
		return Log(seen.Mean), Log(expected.Mean)
	}
	at, _ := locate(seen.Counts, qSeen*seen.N)
	was, _ := locate(expected.Counts, qExpected*expected.N)
	if min(at, was) < r.hump.from {
		return seenLevel, expectedLevel
	}
	centre, n := r.centre(seen, max(at, was))
	oldCentre, oldN := r.centre(expected, max(at, was))
	low, high := r.grid.logSpan(at)
	oldLow, oldHigh := r.grid.logSpan(was)
	shift := max(centre-oldCentre, low-oldHigh)
	// A tail may grow while the mean hardly does. It has moved at least as far as a hump would have to, for so many
	// more of its requests to cross the edge.
	if z, oldZ := r.edgeProbit(seen, at, n), r.edgeProbit(expected, at, oldN); at > 0 && oldZ > max(1, z) {
		shift = max(shift, (low-oldCentre)*(1-max(0, z)/oldZ))
	}
	shift = min(shift, high-min(oldHigh, max(oldLow, oldCentre)))
	level := max(oldLow, min(oldCentre+r.hump.deviation*mathext.NormalQuantile(r.q), oldHigh, high-shift))
	return seenLevel + trust*(level+shift-seenLevel), expectedLevel + trust*(level-expectedLevel)
}

func (g *Grid) logSpan(bucket int) (low, high float64) { return span(g.logs, bucket) }

// Shift is how far a small histogram lies above what was expected of it, in Log. It is steadier than Compare.
func (r Reader) Shift(seen, expected Histogram) float64 {
	trust, shift := r.Trust(seen, expected), 0.0
	if trust > 0 {
		top := max(r.home, r.Bucket(seen.Counts, seen.N), r.Bucket(expected.Counts, expected.N))
		centre, n := r.centre(seen, top)
		oldCentre, oldN := r.centre(expected, top)
		if shift = centre - oldCentre; n == 0 || oldN == 0 {
			trust = 0
		}
	}
	if trust == 1 {
		return shift
	}
	return trust*shift + (1-trust)*(r.Steady(seen.Counts, seen.N)-r.Steady(expected.Counts, expected.N))
}
