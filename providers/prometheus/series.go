package prometheus

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/haldane-dev/haldane/providers"
)

const (
	upMetric    = "up"
	startMetric = "process_start_time_seconds"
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
	all := plainSeries(streams, podLabel)
	for _, series := range all {
		if series.Labels[model.MetricNameLabel] != upMetric {
			continue
		}
		for j, up := range series.Samples {
			series.Samples[j].Value = 0
			if up.Value != 1 {
				series.Samples[j].Value = math.NaN()
			}
		}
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
