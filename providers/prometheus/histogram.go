package prometheus

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/prometheus/common/model"

	"github.com/haldane-dev/haldane/providers"
)

// The series in which a histogram may be stored, in the order of its needs.
const (
	bucketForm = iota
	nativeForm
	sumForm
	countForm
)

const (
	bucketSuffix = "_bucket"
	sumSuffix    = "_sum"
	countSuffix  = "_count"
)

// histogram is the series that share all labels but their name and bound.
type histogram struct {
	labels  model.Metric
	buckets []bucket
	scrapes map[model.Time]*scrape
}

// bucket is one of the series that make up a classic histogram.
type bucket struct {
	bound  float64
	values []model.SamplePair
}

// scrape is a histogram at one time. Its counts are cumulative, and the last is of everything.
type scrape struct {
	bounds, counts []float64
	sum            float64
}

// histograms joins the forms. A scrape is counted once: by its classic buckets, or else by its native ones, or else as
// a count and a sum with no bounds, which is all that a summary has.
func histograms(name string, forms [][]stream, podLabel string) ([]providers.Series, error) {
	all := map[model.Fingerprint]*histogram{}
	of := func(s stream) *histogram {
		labels := s.Labels.Clone()
		delete(labels, model.BucketLabel)
		labels[model.MetricNameLabel] = model.LabelValue(name)
		key := labels.Fingerprint()
		if all[key] == nil {
			all[key] = &histogram{labels: labels, scrapes: map[model.Time]*scrape{}}
		}
		return all[key]
	}
	for _, s := range forms[bucketForm] {
		// Bounds are compared as numbers: Prometheus 3 stores le="1" as le="1.0".
		bound, err := strconv.ParseFloat(string(s.Labels[model.BucketLabel]), 64)
		if err != nil || math.IsNaN(bound) {
			return nil, fmt.Errorf("%.300s is not a histogram's bucket: its le label is not a number", s.Labels.String())
		}
		h := of(s)
		h.buckets = append(h.buckets, bucket{bound, s.Values})
	}
	for _, h := range all {
		h.joinBuckets()
	}
	for _, s := range forms[nativeForm] {
		if err := of(s).addNative(s.Histograms); err != nil {
			return nil, err
		}
	}
	for _, s := range forms[countForm] {
		h := of(s)
		for _, count := range s.Values {
			h.scrapes[count.Timestamp] = cmp.Or(h.scrapes[count.Timestamp], &scrape{counts: []float64{float64(count.Value)}, sum: math.NaN()})
		}
	}
	for _, s := range forms[sumForm] {
		h := of(s)
		for _, sum := range s.Values {
			if at := h.scrapes[sum.Timestamp]; at != nil {
				at.sum = float64(sum.Value)
			}
		}
	}
	var series []providers.Series
	for _, h := range all {
		series = append(series, h.series(podLabel)...)
	}
	return sorted(series), nil
}

// joinBuckets makes a scrape of each time that has a +Inf bucket.
func (h *histogram) joinBuckets() {
	slices.SortStableFunc(h.buckets, func(a, b bucket) int { return cmp.Compare(a.bound, b.bound) })
	for _, bucket := range h.buckets {
		for _, value := range bucket.values {
			s := h.scrapes[value.Timestamp]
			if s == nil {
				s = &scrape{make([]float64, 0, len(h.buckets)), make([]float64, 0, len(h.buckets)), math.NaN()}
				h.scrapes[value.Timestamp] = s
			}
			if len(s.bounds) == 0 || s.bounds[len(s.bounds)-1] != bucket.bound {
				s.bounds, s.counts = append(s.bounds, bucket.bound), append(s.counts, float64(value.Value))
			}
		}
	}
	for at, s := range h.scrapes {
		last := len(s.bounds) - 1
		if !math.IsInf(s.bounds[last], 1) {
			delete(h.scrapes, at)
		}
		s.bounds = s.bounds[:last]
	}
}

// addNative lists both edges of each bucket in use. Plain samples under the same name, such as a summary's, are left out.
func (h *histogram) addNative(points []model.SampleHistogramPair) error {
	for _, point := range points {
		bounds, counts, err := cumulate(point.Histogram.Buckets)
		if err != nil {
			return err
		}
		h.scrapes[point.Timestamp] = cmp.Or(h.scrapes[point.Timestamp], &scrape{bounds, counts, float64(point.Histogram.Sum)})
	}
	return nil
}

// series begins a new Series with the same ID where the bounds change, so that a scrape reads the same whichever
// window it was fetched in.
func (h *histogram) series(podLabel string) (all []providers.Series) {
	head := identify(h.labels, podLabel)
	head.HasSum = true
	for _, at := range slices.Sorted(maps.Keys(h.scrapes)) {
		s := h.scrapes[at]
		if len(s.bounds) == 0 && math.IsNaN(s.sum) && s.counts[0] != 0 {
			continue // a count alone says nothing of the values
		}
		if len(all) == 0 || !slices.Equal(all[len(all)-1].Bounds, s.bounds) {
			head.Bounds = s.bounds
			all = append(all, head)
		}
		last := &all[len(all)-1]
		last.Samples = append(last.Samples, providers.Sample{Time: at.Time(), Buckets: s.counts, Sum: s.sum})
	}
	return all
}
