package kayenta

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/haldane-dev/haldane/judge"
)

// reading is one group in one step, as the usual PromQL query gives it.
type reading struct {
	value    float64 // NaN for none
	requests float64
	pods     int
	gap      judge.Gap // why no pod had data
}

// read leaves out the pods that are warming up.
func read(m *judge.Metric, samples []judge.Sample, warming func(*judge.Sample) bool) reading {
	r, sum := reading{gap: judge.Missing}, 0.0
	var parts []bucket
	pods := map[string]bool{}
	byPod := func(a, b judge.Sample) int { return strings.Compare(a.Pod, b.Pod) }
	for _, s := range slices.SortedStableFunc(slices.Values(samples), byPod) {
		if gap := s.Unusable(m.Kind); gap != "" {
			if r.gap == judge.Missing {
				r.gap = gap
			}
			continue
		}
		if r.gap = ""; warming(&s) {
			continue
		}
		pods[s.Pod] = true
		switch m.Kind {
		case judge.Ratio:
			sum, r.requests = sum+s.Events, r.requests+s.Total
		case judge.Gauge:
			sum, r.requests = sum+s.Value, r.requests+1
		case judge.Mean:
			sum, r.requests = sum+s.Sum, r.requests+s.Total
		case judge.Histogram:
			if parts, sum = appendBuckets(parts, m, &s), sum+s.Sum; !s.HasSum {
				sum = math.NaN()
			}
		}
	}
	for _, b := range parts {
		r.requests += b.count
	}
	r.value, r.pods = sum/r.requests, len(pods)
	// A histogram with no bounds has only its mean.
	if slices.ContainsFunc(parts, func(b bucket) bool { return !math.IsNaN(b.low) }) {
		r.value = linearQuantile(parts, m.Quantile*r.requests)
	}
	if math.IsInf(r.value, 0) {
		r.value = math.NaN()
	}
	return r
}

// readWorst is for a metric that belongs to no pod, where each series must keep within the limit.
func readWorst(m *judge.Metric, samples []judge.Sample) reading {
	never := func(*judge.Sample) bool { return false }
	worst := read(m, samples, never)
	for i := range samples {
		one := read(m, samples[i:i+1], never).value
		if m.Direction == judge.Decrease && one < worst.value || m.Direction != judge.Decrease && one > worst.value {
			worst.value = one
		}
	}
	return worst
}

type bucket struct{ low, high, count float64 }

func appendBuckets(parts []bucket, m *judge.Metric, s *judge.Sample) []bucket {
	bounds := m.BoundsOf(s)
	for i, n := range s.Counts {
		switch {
		case n == 0:
		case len(bounds) == 0:
			parts = append(parts, bucket{math.NaN(), math.Inf(1), n})
		case i == len(bounds):
			parts = append(parts, bucket{bounds[i-1], math.Inf(1), n})
		case i == 0:
			parts = append(parts, bucket{min(0, bounds[0]), bounds[0], n})
		default:
			parts = append(parts, bucket{bounds[i-1], bounds[i], n})
		}
	}
	return parts
}

// linearQuantile interpolates as histogram_quantile does: a rank past the last bound gives that bound.
func linearQuantile(parts []bucket, rank float64) float64 {
	slices.SortStableFunc(parts, func(a, b bucket) int { return cmp.Compare(a.high, b.high) })
	for i := 0; i < len(parts); {
		b := bucket{parts[i].low, parts[i].high, 0}
		for ; i < len(parts) && parts[i].high == b.high; i++ {
			b.low, b.count = min(b.low, parts[i].low), b.count+parts[i].count
		}
		switch {
		case rank > b.count && i < len(parts):
			rank -= b.count
		case math.IsInf(b.high, 1):
			return b.low
		default:
			return b.low + (b.high-b.low)*min(1, rank/b.count)
		}
	}
	return math.NaN()
}
