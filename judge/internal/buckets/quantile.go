package buckets

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

const (
	// An edge with this many counts on its thinner side is half trusted.
	halfTrusted = 3
	// usualSlope stands in where no two edges give one: a spread of 0.5 in the logarithm.
	usualSlope = 2
	// strayErrors is how many standard errors past its home bucket a quantile must be to count as having left.
	strayErrors = 3
)

// Reader estimates one quantile from counts on a grid.
//
// Between two edges it draws a straight line through the probits of their cumulative shares, against the
// logarithm of the value. That is exact for a log-normal, close for any smooth tail, and never leaves the bucket.
// An edge with almost nothing beyond it says little, so then the line has a slope borrowed from a larger histogram.
type Reader struct {
	grid      *Grid
	q, probit float64
	home      int
	slope     float64
	hump      hump
}

// NewReader returns a reader of quantile q that takes its home bucket and slope from the n counts in typical.
func NewReader(g *Grid, q float64, typical []float64, n float64) Reader {
	r := Reader{grid: g, q: q, probit: mathext.NormalQuantile(q), slope: usualSlope}
	if n <= 0 {
		return r
	}
	var below float64
	r.home, below = locate(typical, q*n)
	inner := r.home
	switch {
	case g.closed(inner):
	case g.closed(inner + 1):
		inner, below = inner+1, below+typical[inner]
	case g.closed(inner - 1):
		inner, below = inner-1, below-typical[inner-1]
	default:
		return r
	}
	r.slope = (probit(below+typical[inner], n) - probit(below, n)) / (g.logs[inner] - g.logs[inner-1])
	if inner != r.home {
		r.slope = max(r.slope, usualSlope)
	}
	r.slope = max(r.slope, 1e-3)
	return r
}

// closed reports whether the bucket has two edges of one sign.
func (g *Grid) closed(bucket int) bool {
	return bucket > 0 && bucket < len(g.edges) && (g.edges[bucket-1] > 0 || g.edges[bucket] < 0)
}

// locate returns the bucket that holds the rank, and the count below that bucket.
func locate(counts []float64, rank float64) (bucket int, below float64) {
	for i, n := range counts[:len(counts)-1] {
		if n > 0 && below+n >= rank {
			return i, below
		}
		below += n
	}
	return len(counts) - 1, below
}

func probit(below, n float64) float64 {
	return mathext.NormalQuantile(min(1-1e-15, max(1e-15, (below+0.5)/(n+1))))
}

func trust(below, n float64) float64 {
	thinner := max(0, min(below, n-below)) + 0.01
	return thinner / (thinner + halfTrusted)
}

// Bucket is the bucket that holds the quantile of these n counts.
func (r Reader) Bucket(counts []float64, n float64) int {
	bucket, _ := locate(counts, r.q*n)
	return bucket
}

// Distance is how far apart, in Log, the reader takes two cumulative shares to lie.
func (r Reader) Distance(from, to float64) float64 {
	return (mathext.NormalQuantile(to) - mathext.NormalQuantile(from)) / r.slope
}

// Level is the Log of the quantile of these n counts.
func (r Reader) Level(counts []float64, n float64) float64 { return r.LevelAt(counts, n, r.q) }

// LevelAt is Level for another quantile, strictly between 0 and 1.
func (r Reader) LevelAt(counts []float64, n, q float64) float64 {
	bucket, below := locate(counts, q*n)
	level := r.line(bucket, below, below+counts[bucket], n, mathext.NormalQuantile(q))
	if bucket > 0 {
		level = max(level, r.grid.logs[bucket-1])
	}
	if bucket < len(r.grid.logs) {
		level = min(level, r.grid.logs[bucket])
	}
	return level
}

// Steady is Level for a small histogram of n counts. Where chance alone may have carried
// the quantile out of its home bucket, it extends that bucket's line. Otherwise a few requests in a far hump would
// make it leap.
func (r Reader) Steady(counts []float64, n float64) float64 {
	below := 0.0
	for _, count := range counts[:r.home] {
		below += count
	}
	bucket, rank, slack := r.home, r.q*n, strayErrors*math.Sqrt(n*r.q*(1-r.q))+1
	if below > rank+slack || below+counts[bucket] < rank-slack ||
		counts[bucket] == 0 && (below == 0 || below >= n*(1-1e-9)) {
		bucket, below = locate(counts, rank)
	}
	return r.line(bucket, below, below+counts[bucket], n, r.probit)
}

// line finds the target probit on a bucket's line, given the counts below each of its edges.
func (r Reader) line(bucket int, below, upTo, n, target float64) float64 {
	logs := r.grid.logs
	switch {
	case len(logs) == 0:
		return 0
	case bucket == len(logs):
		return logs[bucket-1] + (target-probit(below, n))/max(r.slope, 1)
	case !r.grid.closed(bucket):
		return logs[bucket] + (target-probit(upTo, n))/max(r.slope, 1)
	}
	low, high := probit(below, n), probit(upTo, n)
	trustLow, trustHigh := trust(below, n), trust(upTo, n)
	own := (high - low) / (logs[bucket] - logs[bucket-1])
	if bucket != r.home {
		return logs[bucket-1] + (logs[bucket]-logs[bucket-1])*min(1, max(0, (target-low)/max(high-low, 1e-9)))
	}
	both := trustLow * trustHigh
	slope := both*own + (1-both)*r.slope
	switch {
	case target > high:
		return logs[bucket] + (target-high)/max(r.slope, 1)
	case target < low:
		return logs[bucket-1] + (target-low)/max(r.slope, 1)
	}
	fromLow, fromHigh := logs[bucket-1]+(target-low)/slope, logs[bucket]+(target-high)/slope
	return (trustLow*fromLow + trustHigh*fromHigh) / (trustLow + trustHigh)
}
