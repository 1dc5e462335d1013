package prometheus

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/common/model"

	"github.com/haldane-dev/haldane/providers"
)

const (
	bucketSuffix = "_bucket"
	upMetric     = "up"
	startMetric  = "process_start_time_seconds"
)

// identify returns a series without samples. Where there is no pod label, the instance stands for the pod.
func identify(labels model.Metric, podLabel string) providers.Series {
	instance := string(labels[model.InstanceLabel])
	plain := make(map[string]string, len(labels))
	for name, value := range labels {
		plain[string(name)] = string(value)
	}
	return providers.Series{
		ID:     labels.String(),
		Labels: plain,
		Pod:    cmp.Or(string(labels[model.LabelName(podLabel)]), instance),
		Source: sourceOf(labels),
	}
}

func sorted(series []providers.Series) []providers.Series {
	series = slices.DeleteFunc(series, func(s providers.Series) bool { return len(s.Samples) == 0 })
	slices.SortStableFunc(series, func(a, b providers.Series) int { return cmp.Compare(a.ID, b.ID) })
	return series
}

func plainSeries(streams []stream, podLabel string) []providers.Series {
	all := make([]providers.Series, len(streams))
	for i, stream := range streams {
		all[i] = identify(stream.Labels, podLabel)
		all[i].Samples = make([]providers.Sample, len(stream.Values))
		for j, value := range stream.Values {
			all[i].Samples[j] = providers.Sample{Time: value.Timestamp.Time(), Value: float64(value.Value)}
		}
	}
	return sorted(all)
}

// heartbeats reads up as a scrape with no start time, or as a failed one.
func heartbeats(streams []stream, podLabel string) []providers.Series {
	for _, stream := range streams {
		if stream.Labels[model.MetricNameLabel] != upMetric {
			continue
		}
		for j, up := range stream.Values {
			stream.Values[j].Value = 0
			if up.Value != 1 {
				stream.Values[j].Value = model.SampleValue(math.NaN())
			}
		}
	}
	return plainSeries(streams, podLabel)
}

// bucket is one of the series that make up a classic histogram.
type bucket struct {
	bound  float64
	values []model.SamplePair
}

// histograms joins bucket series. Bounds are compared as numbers: Prometheus 3 stores le="1" as le="1.0".
func histograms(streams []stream, podLabel string) ([]providers.Series, error) {
	heads, buckets := map[string]providers.Series{}, map[string][]bucket{}
	for _, stream := range streams {
		bound, err := strconv.ParseFloat(string(stream.Labels[model.BucketLabel]), 64)
		if err != nil || math.IsNaN(bound) {
			return nil, fmt.Errorf("%.300s is not a histogram's bucket: its le label is not a number", stream.Labels.String())
		}
		delete(stream.Labels, model.BucketLabel)
		head := identify(stream.Labels, podLabel)
		heads[head.ID] = head
		buckets[head.ID] = append(buckets[head.ID], bucket{bound, stream.Values})
	}
	var all []providers.Series
	for _, id := range slices.Sorted(maps.Keys(heads)) {
		all = append(all, joinBuckets(heads[id], buckets[id])...)
	}
	return all, nil
}

// joinBuckets makes a sample of each scrape that has a +Inf bucket. Where the bounds change, a new Series
// with the same ID begins, so that a scrape reads the same whichever window it was fetched in.
func joinBuckets(head providers.Series, buckets []bucket) []providers.Series {
	type scrape struct{ bounds, counts []float64 }
	slices.SortStableFunc(buckets, func(a, b bucket) int { return cmp.Compare(a.bound, b.bound) })
	scrapes := map[model.Time]*scrape{}
	for _, bucket := range buckets {
		for _, value := range bucket.values {
			s := scrapes[value.Timestamp]
			if s == nil {
				s = &scrape{make([]float64, 0, len(buckets)), make([]float64, 0, len(buckets))}
				scrapes[value.Timestamp] = s
			}
			if len(s.bounds) == 0 || s.bounds[len(s.bounds)-1] != bucket.bound {
				s.bounds, s.counts = append(s.bounds, bucket.bound), append(s.counts, float64(value.Value))
			}
		}
	}
	var all []providers.Series
	for _, at := range slices.Sorted(maps.Keys(scrapes)) {
		s := scrapes[at]
		finite := s.bounds[:len(s.bounds)-1]
		if !math.IsInf(s.bounds[len(finite)], 1) {
			continue
		}
		if len(all) == 0 || !slices.Equal(all[len(all)-1].Bounds, finite) {
			head.Bounds = finite
			all = append(all, head)
		}
		last := &all[len(all)-1]
		last.Samples = append(last.Samples, providers.Sample{Time: at.Time(), Buckets: s.counts})
	}
	return all
}

// medianGap is the usual time between a series' samples, at least a second, or zero if no series has two.
func medianGap(streams []stream) time.Duration {
	var gaps []time.Duration
	for _, stream := range streams {
		for i := 1; i < len(stream.Values); i++ {
			gaps = append(gaps, stream.Values[i].Timestamp.Sub(stream.Values[i-1].Timestamp))
		}
	}
	if len(gaps) == 0 {
		return 0
	}
	slices.Sort(gaps)
	return max(gaps[(len(gaps)-1)/2].Round(time.Second), time.Second)
}
