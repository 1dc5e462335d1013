package analysis

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/haldane-dev/haldane/judge"
)

// tally is what one pod has counted for one metric and not yet handed to the judge.
type tally struct {
	// ready is set when the step has data. Until then counts wait, so that none is lost.
	ready     bool
	gap       judge.Gap
	lastHeard time.Time

	served map[string]*counts // by route
	// hasEvents is set once a ratio's events or a mean's sum have been read, even as zero.
	hasEvents bool
	levels    []reading
	// listed are the routes that the judge has been given. They stay, so that a quiet one does not cut its series in the recording.
	listed []string
}

// counts is what was served on one route.
type counts struct {
	// events are a ratio's, or the sum of a mean's or a histogram's observations. A sum that is not known is NaN.
	events, total      float64
	bounds, cumulative []float64
}

func (t *tally) add(in increase) {
	if t.served == nil {
		t.served = map[string]*counts{}
	}
	c := t.served[in.route]
	if c == nil {
		c = &counts{}
		t.served[in.route] = c
	}
	switch in.feed.part {
	case eventsPart:
		c.events, t.hasEvents = c.events+in.counts[0], true
	case totalPart:
		c.total, t.ready = c.total+in.counts[0], true
	default:
		c.merge(&counts{in.added, in.counts[len(in.counts)-1], in.series.Bounds, in.counts})
		t.ready = true
	}
}

func (c *counts) merge(other *counts) {
	if other.total > 0 || !math.IsNaN(other.events) {
		c.events += other.events
	}
	if c.total += other.total; other.cumulative != nil {
		c.addBuckets(other.bounds, other.cumulative)
	}
}

// addBuckets adds cumulative counts. Histograms with different bounds add up exactly, at the edges where both are known.
func (c *counts) addBuckets(bounds, cumulative []float64) {
	all := cumulative[len(bounds)]
	switch {
	case c.cumulative == nil || c.cumulative[len(c.bounds)] == 0 && all > 0:
		c.bounds, c.cumulative = bounds, slices.Clone(cumulative)
	case all == 0:
	case slices.Equal(c.bounds, bounds):
		for i, count := range cumulative {
			c.cumulative[i] += count
		}
	default:
		edges := slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.bounds, bounds))))
		ours, theirs := cumulativeAt(edges, c.bounds, c.cumulative), cumulativeAt(edges, bounds, cumulative)
		c.bounds, c.cumulative = nil, nil
		for i, edge := range edges {
			if sum := ours[i] + theirs[i]; !math.IsNaN(sum) {
				c.bounds, c.cumulative = append(c.bounds, edge), append(c.cumulative, sum)
			}
		}
		c.cumulative = append(c.cumulative, ours[len(edges)]+all)
	}
}

// cumulativeAt reads a histogram at other edges, and then its count of everything.
// An edge inside a bucket that is not empty gives NaN: no count is ever split.
func cumulativeAt(edges, bounds, cumulative []float64) []float64 {
	counts := make([]float64, 0, len(edges)+1)
	var bucket int
	var below float64
	for _, edge := range edges {
		for ; bucket < len(bounds) && bounds[bucket] < edge; bucket++ {
			below = cumulative[bucket]
		}
		if bucket < len(bounds) && bounds[bucket] == edge || cumulative[bucket] == below {
			counts = append(counts, cumulative[bucket])
		} else {
			counts = append(counts, math.NaN())
		}
	}
	return append(counts, cumulative[len(bounds)])
}

// gapIn names what makes a reading useless, if anything does.
func gapIn(r reading) judge.Gap {
	values := r.totals()
	if r.feed.part == bucketsPart && len(values) != len(r.series.Bounds)+1 {
		return judge.Missing
	}
	for _, value := range values {
		switch {
		case math.IsInf(value, 0):
			return judge.Inf
		case math.IsNaN(value), value < 0 && r.counts():
			return judge.NaN
		}
	}
	return ""
}

// spoil notes a useless reading. It voids the pod's step, but for a gauge's NaN beside numbers,
// which is how an idle handler's 0/0 reads.
func (t *tally) spoil(gap judge.Gap) {
	if t.gap != judge.Inf {
		t.gap = gap
	}
}

// lacks says why the step has no data, if it has none.
func (t *tally) lacks(kind judge.Kind) judge.Gap {
	switch {
	case t.gap != "" && (kind != judge.Gauge || t.gap != judge.NaN || !t.ready):
		return t.gap
	case !t.ready:
		return judge.Missing
	case kind == judge.Mean && !t.hasEvents && len(t.served) > 0:
		return judge.Missing // a count with no sum would read as a mean of zero
	}
	return ""
}

// drain returns the step's samples, one for each stratum, and starts the next. It also returns what they were made of.
func (t *tally) drain(metric *metricState, zone string) (samples []judge.Sample, served map[string]*counts) {
	gap, level := t.lacks(metric.kind), mean(t.levels)
	t.gap, t.ready, t.levels = "", false, nil
	var folded map[string]*counts
	if gap == "" {
		served, t.served, t.hasEvents = t.served, nil, false
		folded = metric.strata.fold(served)
	}
	for route, c := range folded {
		if at, found := slices.BinarySearch(t.listed, route); !found && c.total+c.events != 0 {
			t.listed = slices.Insert(t.listed, at, route)
		}
	}
	routes := t.listed
	if len(routes) == 0 {
		routes = []string{""}
	}
	for _, route := range routes {
		sample := judge.Sample{Gap: gap}
		if gap == "" {
			sample = cmp.Or(folded[route], &counts{}).sample(metric)
			sample.Value = level
		}
		sample.Stratum = metric.strata.name(route, zone)
		samples = append(samples, sample)
	}
	return samples, served
}

func (c *counts) sample(metric *metricState) judge.Sample {
	switch metric.kind {
	case judge.Mean:
		return judge.Sample{Sum: c.events, Total: c.total}
	case judge.Histogram:
		sample := judge.Sample{Buckets: metric.bounds, Counts: make([]float64, len(metric.bounds)+1)}
		if c.cumulative != nil {
			sample.Buckets, sample.Counts = c.bounds, ownCounts(c.cumulative)
		}
		if metric.hasSums && !math.IsNaN(c.events) {
			sample.Sum, sample.HasSum = c.events, true
		}
		return sample
	}
	return judge.Sample{Events: c.events, Total: c.total}
}

func mean(levels []reading) float64 {
	var sum float64
	for _, level := range levels {
		sum += level.Value
	}
	return sum / float64(max(len(levels), 1))
}

// ownCounts turns cumulative counts into each bucket's own. A scrape that raced a request can leave a bucket
// briefly ahead of those above it; the count of everything is the one to trust.
func ownCounts(cumulative []float64) []float64 {
	for i := len(cumulative) - 1; i > 0; i-- {
		cumulative[i-1] = min(cumulative[i-1], cumulative[i])
		cumulative[i] -= cumulative[i-1]
	}
	return cumulative
}
