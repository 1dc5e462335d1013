package analysis

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/providers"
)

// reading is one sample, with what it is a sample of.
type reading struct {
	feed   *feed
	series *providers.Series
	*providers.Sample
	route string
	// source is set as the reading is entered, when the pod's targets are known.
	source providers.Source
}

// crowdedError names the metrics that have too many series to be read as they were asked for.
type crowdedError struct {
	error
	metrics []int
}

func (e crowdedError) Unwrap() error { return e.error }

// fetch returns the readings of each collector in each of some steps, or the first error in the metrics' order.
func (r *Run) fetch(ctx context.Context, from time.Time, steps int) ([][][]reading, error) {
	var queries []providers.Query
	for _, c := range r.collectors {
		for _, f := range c.asked() {
			query := r.details[f.metric].apply(f)
			query.From, query.To, query.Step = from, from.Add(time.Duration(steps)*r.grid.step), r.grid.step
			queries = append(queries, query)
		}
	}
	results, readings := providers.FetchAll(ctx, r.provider, queries), make([][][]reading, len(r.collectors))
	found, crowded := owners{}, crowdedError{}
	var failure, overlap error
	for i, c := range r.collectors {
		readings[i] = make([][]reading, steps)
		for _, f := range c.asked() {
			result := results[0]
			results, f.sent = results[1:], result.Sent
			splits := !f.routing.found && len(f.routing.choices) > 0 && r.details[f.metric] == eachSeries
			if errors.Is(result.Err, providers.ErrTooManySeries) || splits && errors.Is(result.Err, providers.ErrTooLarge) {
				crowded = crowdedError{cmp.Or(crowded.error, result.Err), append(crowded.metrics, f.metric)}
				continue
			}
			failure, overlap = cmp.Or(failure, result.Err), cmp.Or(overlap, found.claim(f, result.Series))
			if c.shared {
				result.Series = withoutPods(f, result.Series)
			}
			sortIntoSteps(readings[i], f, result.Series, from, r.grid.step)
		}
	}
	if failure == nil && crowded.error != nil {
		failure = crowded
	}
	return readings, cmp.Or(failure, overlap)
}

// withoutPods names the series of a metric that belongs to no pod. Counters add up, and each of a gauge's stands by itself.
func withoutPods(f *feed, all []providers.Series) []providers.Series {
	all = slices.Clone(all)
	for i := range all {
		if all[i].Pod = "all"; f.part == levelPart {
			all[i].Pod = all[i].ID
		}
	}
	return all
}

// sortIntoSteps puts each sample in the one step that it was taken in, however the scrapes jitter.
func sortIntoSteps(steps [][]reading, f *feed, all []providers.Series, from time.Time, step time.Duration) {
	for i := range all {
		route := f.routing.routeOf(all[i].Labels)
		for j := range all[i].Samples {
			sample := &all[i].Samples[j]
			after := sample.Time.Sub(from)
			if at := int((after - 1) / step); after > 0 && at < len(steps) {
				steps[at] = append(steps[at], reading{feed: f, series: &all[i], Sample: sample, route: route})
			}
		}
	}
}

// maxSeries is how many counters or histograms of one metric are read, over all groups, before the store is asked to add them up.
const maxSeries = 2000

// detail is how finely a metric's counters are read.
type detail int

const (
	eachSeries detail = iota
	sumsByRoute
	sumsByPod
)

func (d detail) apply(f *feed) providers.Query {
	query := f.query
	if !(reading{feed: f}).counts() {
		return query
	}
	if !f.routing.found {
		query.Keep = f.routing.labels()
	}
	if query.Summed = d > eachSeries; query.Summed {
		query.Keep = slices.Concat(zoneLabels(), f.marksBad)
	}
	if d == sumsByRoute {
		query.Keep = append(query.Keep, f.routing.labels()...)
	}
	if d < sumsByPod {
		query.MaxSeries = maxSeries
	}
	return query
}

// coarsen has the metrics that are crowded in a single step read in less detail. The run must then start over,
// since a sum does not go on from its parts. One that is made later comes to the same step, and does the same.
func (r *Run) coarsen(err error) bool {
	crowded, _ := errors.AsType[crowdedError](err)
	changed := false
	for _, metric := range slices.Compact(slices.Sorted(slices.Values(crowded.metrics))) {
		next := sumsByPod
		if language := r.plan.origins[metric].spec.Language; r.details[metric] == eachSeries && cmp.Or(language, v1alpha1.LanguagePromQL) == v1alpha1.LanguagePromQL {
			next = sumsByRoute // other stores gave those in the first place
		}
		r.details[metric], changed = next, changed || r.details[metric] != next
	}
	return changed
}
