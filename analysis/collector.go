package analysis

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/providers"
)

// concurrentQueries bounds the load that one run puts on the store.
const concurrentQueries = 4

// part is what a query contributes to its metric.
type part int

const (
	heartbeatPart part = iota
	eventsPart
	totalPart
	bucketsPart
	levelPart
)

// feed is one query for one group.
type feed struct {
	metric int // its index in the settings; a heartbeat has none
	part   part
	query  providers.Query // without a window
	sent   []string        // as it last went out
}

// collector gathers one group's data for the metrics that share a provider and a set of labels.
type collector struct {
	role     role
	created  time.Time
	feeds    []*feed
	counters *counters // made once the step is known
}

func newCollectors(request *Request, origins []origin) ([]*collector, error) {
	var collectors []*collector
	for metric, origin := range origins {
		if err := request.checkDistinct(origin.labels); err != nil {
			return nil, err
		}
		for as := range roles {
			group := request.groups()[as]
			if group.absent() {
				continue
			}
			heartbeat := providers.Query{
				Provider: origin.spec.Provider, Language: cmp.Or(providers.Language(origin.spec.Language), providers.PromQL), Namespace: request.Namespace,
				Kind: providers.Heartbeat, Matchers: group.matchers(as, origin.labels), PodLabel: origin.labels.Pod,
				Trusted: slices.Contains(request.Trusted, origin.template),
			}
			if origin.labels.Group == nil {
				heartbeat.ReplicaSets = group.ReplicaSets
			}
			i := slices.IndexFunc(collectors, func(c *collector) bool { return c.role == as && reflect.DeepEqual(c.feeds[0].query, heartbeat) })
			if i < 0 {
				i = len(collectors)
				collectors = append(collectors, &collector{
					role: as, created: group.Created.Truncate(time.Second),
					feeds: []*feed{{metric: -1, part: heartbeatPart, query: heartbeat}},
				})
			}
			collectors[i].addFeeds(metric, origin.spec)
		}
	}
	return collectors, nil
}

func (c *collector) addFeeds(metric int, spec v1alpha1.Metric) {
	add := func(part part, kind providers.Kind, expression string) {
		query := c.feeds[0].query
		query.Kind, query.Expression = kind, expression
		c.feeds = append(c.feeds, &feed{metric: metric, part: part, query: query})
	}
	switch {
	case spec.Ratio != nil:
		add(totalPart, providers.Counter, spec.Ratio.Total)
		add(eventsPart, providers.Counter, cmp.Or(spec.Ratio.Bad, spec.Ratio.Good))
	case spec.Histogram != nil:
		add(bucketsPart, providers.Histogram, spec.Histogram.Series)
	default:
		add(levelPart, providers.Gauge, spec.Gauge.Query)
	}
}

func (c *collector) counts() bool {
	return slices.ContainsFunc(c.feeds, func(f *feed) bool { return reading{feed: f}.counts() })
}

// reading is one sample, with what it is a sample of.
type reading struct {
	feed   *feed
	series *providers.Series
	*providers.Sample
	// source is set as the reading is entered, when the pod's targets are known.
	source providers.Source
}

// fetch returns the readings of each collector in each of some steps, or the first error in the metrics' order.
func fetch(ctx context.Context, provider providers.Provider, collectors []*collector, from time.Time, step time.Duration, steps int) ([][][]reading, error) {
	type job struct {
		collector int
		feed      *feed
		series    []providers.Series
		err       error
	}
	var jobs []*job
	for i, c := range collectors {
		// The heartbeat goes last, so that an error shows one of the user's own queries.
		for _, f := range slices.Concat(c.feeds[1:], c.feeds[:1]) {
			jobs = append(jobs, &job{collector: i, feed: f})
		}
	}
	// After a failure the waiting queries are dropped. The first few always run, so an outage keeps showing the same error.
	running, failed := errgroup.WithContext(context.WithoutCancel(ctx))
	running.SetLimit(concurrentQueries)
	for i, j := range jobs {
		running.Go(func() (err error) {
			if i >= concurrentQueries && failed.Err() != nil {
				return failed.Err()
			}
			defer func() { j.err = err }()
			defer providers.Recover(&err)
			query := j.feed.query
			query.From, query.To, query.Step = from, from.Add(time.Duration(steps)*step), step
			answer, err := provider.Fetch(ctx, query)
			j.series, j.feed.sent = answer.Series, answer.Sent
			return err
		})
	}
	if running.Wait() != nil {
		return nil, jobs[slices.IndexFunc(jobs, func(j *job) bool { return j.err != nil })].err
	}
	readings := make([][][]reading, len(collectors))
	for i := range readings {
		readings[i] = make([][]reading, steps)
	}
	found := owners{}
	for _, j := range jobs {
		if err := found.claim(j.feed, j.series); err != nil {
			return nil, err
		}
		sortIntoSteps(readings[j.collector], j.feed, j.series, from, step)
	}
	return readings, nil
}

// sortIntoSteps puts each sample in the one step that it was taken in, however the scrapes jitter.
func sortIntoSteps(steps [][]reading, f *feed, all []providers.Series, from time.Time, step time.Duration) {
	for i := range all {
		for j := range all[i].Samples {
			sample := &all[i].Samples[j]
			after := sample.Time.Sub(from)
			if at := int((after - 1) / step); after > 0 && at < len(steps) {
				steps[at] = append(steps[at], reading{feed: f, series: &all[i], Sample: sample})
			}
		}
	}
}
