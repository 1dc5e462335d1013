package trace

import (
	"maps"
	"math"
	"slices"

	"github.com/haldane-dev/haldane/judge"
)

// valueOf is NaN where nothing was counted.
func valueOf(m *judge.Metric, p judge.Pool) float64 {
	switch {
	case p.Count == 0:
		return math.NaN()
	case m.Kind == judge.Histogram && len(p.Buckets) > 0:
		return quantile(p, m.Quantile)
	}
	return p.Sum / p.Count
}

// quantile reads within a bucket as if the values were log-normal, which is close to what the judge does.
// Past the last bound it gives that bound.
func quantile(p judge.Pool, q float64) float64 {
	probit := func(share float64) float64 {
		margin := min(0.5/p.Count, q/2, (1-q)/2)
		return math.Erfinv(2*min(max(share, margin), 1-margin) - 1)
	}
	low, below := math.NaN(), 0.0
	for _, high := range slices.Sorted(maps.Keys(p.Buckets)) {
		upTo := below + p.Buckets[high]/p.Count
		switch {
		case upTo < q:
			low, below = high, upTo
		case low > 0:
			return low * math.Pow(high/low, (probit(q)-probit(below))/(probit(upTo)-probit(below)))
		default:
			if math.IsNaN(low) {
				low = min(0, high)
			}
			return low + (high-low)*(q-below)/(upTo-below)
		}
	}
	return low
}
