package evidence

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/haldane-dev/haldane/judge/internal/bound"
)

// coarseBuckets notes buckets too coarse for the tolerance, and holds where they say nothing at all. A sum makes up
// for them, but cannot place a quantile that is past the last.
func (l *look) coarseBuckets() State {
	w, grid := l.proof, l.metric.grid
	if l.Kind != Quantile || !w.usable() {
		return NeedsEvidence
	}
	seen, expected := w.seen.histogram(), w.expected.histogram()
	bucket := l.reader.Bucket(seen.Counts, seen.N)
	if l.BucketsDiffer = grid.Merged; l.reader.Trust(seen, expected) > 0.5 && (bucket < grid.Len()-1 || l.byMean()) {
		return NeedsEvidence
	}
	low, high := grid.Span(bucket)
	width, state := math.Abs(l.level(high)-l.level(low)), NeedsEvidence
	switch {
	case grid.Merged && width > max(w.tolerance, math.Log(ordinaryBucket)):
		state = MergedBuckets
	case math.IsInf(high, 1) && l.Sign > 0 || math.IsInf(low, -1) && l.Sign < 0:
		state = PastLastBucket
	case l.blind(w, bucket):
		state = BlindBucket
	case width > w.tolerance && !w.pastTolerance() && l.edgeShift(w, bucket) > hiddenShift*w.tolerance:
		state = HiddenShift
	}
	if state != NeedsEvidence || width > coarseBucket*w.tolerance || width > w.tolerance && seen.Counts[bucket] > coarseShare*seen.N {
		l.Coarse = &[2]float64{low, high}
	}
	return state
}

// blind reports whether the canary's quantile shares a wide bucket with old requests that could lie anywhere in it.
// A change shows only as requests crossing an edge, so some must be near one. Those past the last bucket do not
// count: timeouts say nothing of where the rest are.
func (t *tracker) blind(w *window, bucket int) bool {
	low, high := t.metric.grid.Span(bucket)
	if bucket == 0 && high > 0 {
		low = 0
	}
	best, worst := min(t.level(low), t.level(high)), max(t.level(low), t.level(high))
	old := w.expected.histogram()
	if low == 0 && high <= ordinaryFirst || worst-best <= max(t.tolerance(best), math.Log(ordinaryBucket)+nothing) ||
		t.reader.Bucket(old.Counts, old.N) != bucket {
		return false
	}
	var neighbours float64
	for _, i := range [...]int{bucket - 1, bucket + 1} {
		if i >= 0 && i < len(old.Counts)-1 {
			neighbours += old.Counts[i]
		}
	}
	return neighbours/old.N*w.referenceN < fewNeighbours
}

// edgeShift is the most that the canary's requests are shown to have moved for the worse at a bucket's edges.
func (t *tracker) edgeShift(w *window, bucket int) (shift float64) {
	// better is the share of some requests on the good side of an edge.
	better := func(requests tally, edge int) float64 {
		below := min(1, max(0, floats.Sum(requests[atCounts:atCounts+edge])/requests.n()))
		if t.Sign < 0 {
			return 1 - below
		}
		return below
	}
	for _, edge := range [...]int{bucket, bucket + 1} {
		canary, reference := better(w.seen, edge), better(w.expected, edge)
		if canary >= reference {
			continue
		}
		if most, least := bound.ShareAbove(canary, w.n, likely), bound.ShareBelow(reference, w.referenceN, likely); most < least {
			shift = max(shift, t.reader.Distance(most, least))
		}
	}
	return shift
}
