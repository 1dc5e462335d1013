package prometheus

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/prometheus/common/model"
)

// cumulate turns each bucket's own count into the counts at or below each finite edge, and then of everything.
func cumulate(buckets model.HistogramBuckets) (bounds, counts []float64, err error) {
	if slices.Contains(buckets, nil) {
		return nil, nil, errors.New("a native histogram has a null bucket")
	}
	slices.SortFunc(buckets, func(a, b *model.HistogramBucket) int { return cmp.Compare(a.Upper, b.Upper) })
	var total float64
	edge := math.Inf(-1)
	mark := func(at float64) {
		if at > edge && !math.IsInf(at, 1) {
			bounds, counts, edge = append(bounds, at), append(counts, total), at
		}
	}
	for _, bucket := range buckets {
		low, high := float64(bucket.Lower), float64(bucket.Upper)
		if !(low <= high) || high <= edge {
			return nil, nil, errors.New("a native histogram's buckets are out of order")
		}
		if low < high { // a zero bucket may have no width
			mark(low)
		}
		total += float64(bucket.Count)
		mark(high)
	}
	return bounds, append(counts, total), nil
}

// countNative reads each native histogram as the counter of its observations.
func countNative(streams []stream) {
	for i, stream := range streams {
		streams[i].Values = slices.Clip(stream.Values) // another query may share them
		for _, point := range stream.Histograms {
			streams[i].Values = append(streams[i].Values, model.SamplePair{Timestamp: point.Timestamp, Value: model.SampleValue(point.Histogram.Count)})
		}
		if len(stream.Histograms) > 0 {
			slices.SortFunc(streams[i].Values, func(a, b model.SamplePair) int { return cmp.Compare(a.Timestamp, b.Timestamp) })
			streams[i].Histograms = nil
		}
	}
}

func refuseNative(streams []stream) error {
	if slices.ContainsFunc(streams, func(s stream) bool { return len(s.Histograms) > 0 }) {
		return errors.New("it returns a native histogram, not a number: use a histogram metric, or a function such as histogram_avg")
	}
	return nil
}
