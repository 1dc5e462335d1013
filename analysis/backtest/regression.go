package backtest

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/haldane-dev/haldane/judge"
)

// yardstick is the tolerance by which regressions are sized. Kayenta's judge needs none, so one is assumed.
func yardstick(m judge.Metric) judge.Tolerance {
	switch {
	case m.Tolerance != judge.Tolerance{}:
		return m.Tolerance
	case m.Kind == judge.Ratio && m.Direction != judge.Decrease:
		return judge.Tolerance{Relative: 0.5, Absolute: 0.002}
	}
	return judge.Tolerance{Relative: 0.2}
}

// poolOf sums a metric over all of a trial's pods and steps.
func (h *History) poolOf(t trial, metric int) (all judge.Pool) {
	for _, p := range t.pods {
		for n := range h.length() {
			all.Add(&h.Settings.Metrics[metric], p.at(metric, t.from+n)...)
		}
	}
	return all
}

// level is a metric's value in a pool: a share, a quantile or a mean. Without samples it is zero.
func level(m judge.Metric, all judge.Pool) float64 {
	switch {
	case all.Count == 0:
		return 0
	case m.Kind == judge.Histogram && len(all.Buckets) > 0:
		return newCurve(all).quantile(m.Quantile)
	}
	return all.Sum / all.Count
}

// worsened is the value that lies some times the tolerance on the wrong side of a level. A limit alone tolerates
// all up to itself.
func worsened(m judge.Metric, level, times float64) float64 {
	tolerance := yardstick(m)
	change := times * (math.Abs(level)*tolerance.Relative + tolerance.Absolute)
	if m.LimitOnly {
		change = times * math.Abs(*m.Limit-level)
	}
	switch {
	case m.Kind == judge.Ratio && m.Direction == judge.Decrease:
		return max(0, level-change)
	case m.Kind == judge.Ratio:
		return min(max(1, level), level+change)
	case m.Direction == judge.Decrease:
		return level - change
	}
	return level + change
}

// regression returns what makes a canary's sample worse by some times the metric's tolerance.
func (h *History) regression(t trial, metric int, times float64, random *rand.Rand) func(*judge.Sample) {
	m, all := h.Settings.Metrics[metric], h.poolOf(t, metric)
	usual := level(m, all)
	target := worsened(m, usual, times)
	switch {
	case target == usual || m.Kind == judge.Histogram && usual <= 0:
		return func(*judge.Sample) {}
	case m.Kind == judge.Gauge:
		return func(s *judge.Sample) { s.Value += target - usual }
	case m.Kind == judge.Mean:
		return func(s *judge.Sample) { s.Sum += (target - usual) * s.Total }
	case m.Kind == judge.Histogram:
		c := newCurve(all)
		return func(s *judge.Sample) {
			if s.Sum *= target / usual; len(m.BoundsOf(s)) > 0 {
				c.slowDown(s, m.BoundsOf(s), target/usual, random)
			}
		}
	case m.Direction == judge.Decrease:
		return func(s *judge.Sample) { s.Events = binomial(s.Events, target/usual, random) }
	}
	return func(s *judge.Sample) { s.Events += binomial(s.Total-s.Events, (target-usual)/(1-usual), random) }
}

// curve is a smooth distribution through a histogram's cumulative counts: log-normal between each two bounds.
// Spreading a wide bucket evenly would put too much near its top, and make a slowdown look easier to catch than it is.
type curve struct {
	bounds []float64 // above zero
	scores []float64 // the normal score of the share at or below each bound
}

func newCurve(all judge.Pool) (c curve) {
	below := 0.0
	for _, bound := range slices.Sorted(maps.Keys(all.Buckets)) {
		// Half a request at each end keeps the scores finite.
		below += all.Buckets[bound]
		if bound > 0 && all.Count > 0 {
			c.bounds, c.scores = append(c.bounds, bound), append(c.scores, distuv.UnitNormal.Quantile((below+0.5)/(all.Count+1)))
		}
	}
	return c
}

// slope is how the score grows with the logarithm under the first bound: as it does just above, but never so
// slowly that the distribution would be wider than any real one.
func (c curve) slope() float64 {
	if len(c.bounds) < 2 {
		return 1
	}
	return max(1, (c.scores[1]-c.scores[0])/math.Log(c.bounds[1]/c.bounds[0]))
}

// below is the share at or below x.
func (c curve) below(x float64) float64 {
	switch i, _ := slices.BinarySearch(c.bounds, x); {
	case i == len(c.bounds):
		return 1
	case i == 0:
		return distuv.UnitNormal.CDF(c.scores[0] + c.slope()*math.Log(max(0, x)/c.bounds[0]))
	default:
		along := math.Log(x/c.bounds[i-1]) / math.Log(c.bounds[i]/c.bounds[i-1])
		return distuv.UnitNormal.CDF(c.scores[i-1] + along*(c.scores[i]-c.scores[i-1]))
	}
}

// quantile is the inverse of below, and at most the last bound.
func (c curve) quantile(q float64) float64 {
	score := distuv.UnitNormal.Quantile(q)
	switch i, _ := slices.BinarySearch(c.scores, score); {
	case len(c.bounds) == 0:
		return 0
	case i == len(c.bounds):
		return c.bounds[i-1]
	case i == 0:
		return c.bounds[0] * math.Exp((score-c.scores[0])/c.slope())
	default:
		return c.bounds[i-1] * math.Pow(c.bounds[i]/c.bounds[i-1], (score-c.scores[i-1])/(c.scores[i]-c.scores[i-1]))
	}
}

// slowDown makes each of a sample's observations a factor larger, and counts them again in the curve's buckets.
func (c curve) slowDown(s *judge.Sample, bounds []float64, factor float64, random *rand.Rand) {
	counts := make([]float64, len(c.bounds)+1)
	for i, left := range s.Counts {
		low, high := 0.0, math.Inf(1)
		if i > 0 {
			low = bounds[i-1]
		}
		if i < len(bounds) {
			high = bounds[i]
		}
		to, _ := slices.BinarySearch(c.bounds, high)
		for done, all := c.below(low), c.below(high); left > 0 && to < len(c.bounds) && c.bounds[to] < high*factor; to++ {
			if upTo := c.below(c.bounds[to] / factor); upTo > done && all > done {
				moved := binomial(left, (upTo-done)/(all-done), random)
				counts[to] += moved
				left, done = left-moved, upTo
			}
		}
		counts[to] += left
	}
	s.Buckets, s.Counts = c.bounds, counts
}
