package analysis

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/providers"
)

// quietSteps is how long a pod that has gone is still listed, as stale.
const quietSteps = 3

// counters turn one group's readings into each pod's samples, a step at a time. What they give for a step depends
// only on the readings up to that step's end, never on how they were fetched.
type counters struct {
	grid    grid
	role    role
	created time.Time
	metrics []*metricState // shared by all groups
	zones   *zones
	shared  bool
	// counted is set if the group has counters, whose first event then shows when a pod began to serve.
	counted bool
	pods    map[string]*pod
}

// metricState is what all groups together have shown of one metric.
type metricState struct {
	kind judge.Kind
	// jobs have exported the metric. A pod that one of them scrapes without finding it has had no traffic.
	jobs               map[string]bool
	bounds             []float64
	hasSums, sawEvents bool
	// served is set once one of its counters has been above zero.
	served    bool
	badLabels badLabels
	strata    strata
	breakdown breakdown
	// zoned is set if pods are compared with those of their own zone.
	zoned bool
}

func newMetricState(metric *judge.Metric, spec v1alpha1.Metric) *metricState {
	return &metricState{
		kind: metric.Kind, jobs: map[string]bool{}, badLabels: newBadLabels(spec), strata: newStrata(metric),
		zoned: spec.Strata == nil && spec.Gauge == nil && !spec.Shared,
	}
}

type pod struct {
	endpoints map[providers.Source]*endpoint
	targets   []target
	tallies   []tally // one for each metric
	zone      podZone
	// serving is when it began to serve, after its last restart, or zero if it has not.
	serving   time.Time
	lastHeard time.Time
	// scrapedBy and failedFor list the jobs that read it in this step, and those that could not.
	scrapedBy, failedFor []string
}

func newCounters(c *collector, g grid, metrics []*metricState, z *zones) *counters {
	return &counters{grid: g, role: c.role, created: c.created, metrics: metrics, zones: z, shared: c.shared, counted: c.counts(), pods: map[string]*pod{}}
}

func compareScrapes(a, b reading) int {
	if order := a.Time.Compare(b.Time); order != 0 || a.series == b.series {
		return order
	}
	return cmp.Or(cmp.Compare(a.series.Pod, b.series.Pod), a.source.Compare(b.source))
}

// enter takes one step's readings.
func (c *counters) enter(readings []reading) {
	for _, r := range readings {
		if r.feed.part == heartbeatPart && r.series.Labels[model.MetricNameLabel] == "up" {
			c.pod(r.series.Pod).seeTarget(r)
		}
	}
	for i, r := range readings {
		readings[i].source = c.pod(r.series.Pod).sourceOf(r.series)
	}
	slices.SortStableFunc(readings, compareScrapes)
	for len(readings) > 0 {
		n := 1
		for n < len(readings) && compareScrapes(readings[0], readings[n]) == 0 {
			n++
		}
		c.enterScrape(readings[:n])
		readings = readings[n:]
	}
}

func (c *counters) pod(name string) *pod {
	p := c.pods[name]
	if p == nil {
		p = &pod{endpoints: map[providers.Source]*endpoint{}, tallies: make([]tally, len(c.metrics))}
		c.pods[name] = p
	}
	return p
}

func (c *counters) enterScrape(scrape []reading) {
	at, p, from := scrape[0].Time, c.pod(scrape[0].series.Pod), scrape[0].source
	e := p.endpoints[from]
	p.lastHeard = at
	if scrape = slices.DeleteFunc(scrape, func(r reading) bool { return e != nil && e.ends(r) || !c.admit(p, r) }); len(scrape) == 0 {
		return
	}
	if e == nil {
		e = &endpoint{firstScrape: at, fresh: c.isFresh(scrape), last: map[counterKey]*counter{}, used: map[*feed]span{}}
		p.endpoints[from] = e
	}
	increases, counting, restarted := e.take(scrape, c.grid.countsFrom(at), c.grid.step)
	for _, in := range p.dropRepeats(from, increases) {
		p.tallies[in.feed.metric].add(in)
		c.metrics[in.feed.metric].breakdown.count(c.role, in)
	}
	if counting {
		p.scrapedBy = append(p.scrapedBy, from.Job)
	}
	if restarted && slices.ContainsFunc(c.metrics, func(m *metricState) bool { return m.jobs[from.Job] }) {
		p.serving = at
	}
	if p.serving.IsZero() && slices.ContainsFunc(scrape, c.showsServing) {
		p.serving = at
		if !e.started.IsZero() && e.started.Before(c.grid.watchedFrom()) && (!counting || !c.counted) {
			p.serving = e.started
		}
	}
}

// admit notes what a reading shows by itself, and tells whether it is of use.
func (c *counters) admit(p *pod, r reading) bool {
	gap, job := gapIn(r), r.series.Source.Job
	p.zone.see(firstOf(r.series.Labels, zoneLabels()))
	if r.feed.part == heartbeatPart {
		if gap != "" {
			p.failedFor = append(p.failedFor, job)
		}
		return gap == ""
	}
	metric, t := c.metrics[r.feed.metric], &p.tallies[r.feed.metric]
	t.lastHeard = r.Time
	metric.served = metric.served || gap == "" && r.counts() && c.showsServing(r) && !c.shared
	switch {
	case gap != "":
		t.spoil(gap)
		return false
	case r.feed.part == eventsPart:
		metric.sawEvents = true
		return true
	case r.feed.part == levelPart:
		t.levels, t.ready = append(t.levels, r), true
		metric.breakdown.add(c.role, r.series.Pod, sum{r.Value, 1})
	case r.feed.part == bucketsPart:
		metric.bounds, metric.hasSums = r.series.Bounds, metric.hasSums || !math.IsNaN(r.sum())
	case r.feed.part == totalPart && c.role == canary:
		metric.badLabels.see(r.series.Labels)
	}
	metric.jobs[job] = true
	return true
}

// isFresh tells whether an endpoint that is seen for the first time is known to be new. If not, it may be an old one
// after a gap in monitoring, and its totals are only a baseline.
func (c *counters) isFresh(scrape []reading) bool {
	born := startTime(scrape)
	if born.Before(c.created) {
		born = c.created
	}
	return !born.Before(c.grid.watchedFrom()) && scrape[0].Time.Sub(born) < c.grid.retention()
}

func (c *counters) showsServing(r reading) bool {
	if !r.counts() {
		return !c.counted && r.feed.part == levelPart
	}
	totals := r.totals()
	return totals[len(totals)-1] > 0
}

// close ends a step, once every group has entered its readings. It returns the samples of each metric.
// While the whole app is idle, any scrape of a pod shows that it has had no traffic.
func (c *counters) close(end time.Time, idle bool) [][]judge.Sample {
	samples := make([][]judge.Sample, len(c.metrics))
	for _, name := range slices.Sorted(maps.Keys(c.pods)) {
		p := c.pods[name]
		for i := range c.metrics {
			samples[i] = append(samples[i], c.samples(name, i, end, idle)...)
		}
		p.scrapedBy, p.failedFor = p.scrapedBy[:0], p.failedFor[:0]
	}
	return samples
}

// samples returns a pod's samples of one metric, or none if it has been gone for some time.
func (c *counters) samples(name string, index int, end time.Time, idle bool) []judge.Sample {
	p := c.pods[name]
	metric, t := c.metrics[index], &p.tallies[index]
	exports := func(job string) bool {
		return metric.jobs[job] || idle && len(metric.jobs) == 0 && metric.kind != judge.Gauge
	}
	// A pod with series of its own is idle only when they say so: they may be scraped less often than the rest.
	if metric.kind != judge.Gauge && t.lastHeard.IsZero() && !c.shared && slices.ContainsFunc(p.scrapedBy, exports) {
		t.ready = true
	}
	var zone string
	if metric.zoned && len(c.zones.seen) > 1 {
		zone = c.zones.of(name, p)
	}
	samples, served := t.drain(metric, zone)
	if c.role != canary {
		metric.strata.learn(served)
	}
	quiet := end.Sub(t.lastHeard)
	unheard := samples[0].Gap == judge.Missing && !slices.ContainsFunc(p.failedFor, exports)
	if unheard && quiet >= (quietSteps+1)*c.grid.step {
		return nil
	}
	for i := range samples {
		if samples[i].Pod = name; unheard && quiet >= c.grid.step {
			samples[i].Gap = judge.Stale
		}
		if !p.serving.IsZero() && !c.shared {
			// Zero would mean unknown.
			samples[i].Age = judge.Duration(end.Sub(p.serving) + time.Millisecond)
		}
	}
	return samples
}

// forget drops what has not been heard of for long, so that memory follows the pods that exist.
func (c *counters) forget(end time.Time) {
	before := end.Add(-c.grid.retention())
	maps.DeleteFunc(c.pods, func(_ string, p *pod) bool { return p.lastHeard.Before(before) })
	for _, p := range c.pods {
		maps.DeleteFunc(p.endpoints, func(_ providers.Source, e *endpoint) bool { return e.lastScrape.Before(before) })
		p.targets = slices.DeleteFunc(p.targets, func(t target) bool { return t.heard.Before(before) })
		for _, e := range p.endpoints {
			// Reckoned from the endpoint's last scrape: series that went dark with it must not come back as newborn.
			before := e.lastScrape.Add(-c.grid.retention())
			maps.DeleteFunc(e.last, func(_ counterKey, last *counter) bool { return last.at.Before(before) })
		}
	}
}

// discardCounts drops what was counted before the analysis began. It still shows which routes are busy.
func (c *counters) discardCounts() {
	for _, m := range c.metrics {
		m.breakdown = breakdown{}
	}
	for _, name := range slices.Sorted(maps.Keys(c.pods)) {
		p := c.pods[name]
		for i := range p.tallies {
			if c.role != canary {
				c.metrics[i].strata.learn(p.tallies[i].served)
			}
			p.tallies[i] = tally{lastHeard: p.tallies[i].lastHeard}
		}
		p.scrapedBy, p.failedFor = nil, nil
	}
}
