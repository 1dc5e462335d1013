package analysis

import (
	"math"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/haldane-dev/haldane/providers"
)

// A pod is often scraped twice: by two jobs, through two Services, or by a pair of servers. Each copy is followed as
// an endpoint of its own, and its counts are used only for a time that no other copy has covered. So one copy keeps the
// lead until it misses a scrape. A change of lead loses less than one scrape's events, and doubles none.

// target is a scrape target, as its series up shows it. Every series that it gives has the labels of up.
type target struct {
	source providers.Source
	labels map[string]string
	heard  time.Time
}

// seeTarget remembers the target of a reading of up.
func (p *pod) seeTarget(r reading) {
	i := slices.IndexFunc(p.targets, func(t target) bool { return t.source.Scraper == r.series.ID })
	if i < 0 {
		source := r.series.Source
		source.Scraper = r.series.ID
		i, p.targets = len(p.targets), append(p.targets, target{source: source, labels: r.series.Labels})
	}
	p.targets[i].heard = r.Time
}

// sourceOf returns the target that fits a series most closely or, without one, what the provider could tell.
func (p *pod) sourceOf(series *providers.Series) providers.Source {
	closest := target{source: series.Source}
	for _, t := range p.targets {
		if len(t.labels) > len(closest.labels) && t.gave(series) {
			closest = t
		}
	}
	return closest.source
}

func (t target) gave(series *providers.Series) bool {
	for name, value := range t.labels {
		if name != model.MetricNameLabel && series.Labels[name] != value {
			return false
		}
	}
	return true
}

// span is what all the series of a feed counted between two scrapes of an endpoint.
type span struct {
	from, to time.Time
	counted  float64
	// total is their running total at the end.
	total float64
}

// repeats tells whether another endpoint has counted some of the same events. Where the labels leave that open,
// a copy shows by its running total, which lies within the span, give or take the time that a scrape takes.
func (s span) repeats(other span, overlap providers.Overlap) bool {
	if overlap == providers.Distinct || !other.to.After(s.from) {
		return false
	}
	return overlap == providers.Same || math.Abs(other.total-(s.total-s.counted/2)) <= s.counted
}

// dropRepeats leaves out the metrics of a scrape that a copy of the endpoint has counted already.
func (p *pod) dropRepeats(from providers.Source, increases []increase) []increase {
	spans := map[*feed]span{}
	// A ratio's total decides for its events too, so that both come from one scrape.
	deciding := map[int]*feed{}
	for _, in := range increases {
		s, totals := spans[in.feed], in.totals()
		if s.to.IsZero() || in.since.After(s.from) {
			s.from = in.since
		}
		spans[in.feed] = span{s.from, in.Time, s.counted + in.counts[len(in.counts)-1], s.total + totals[len(totals)-1]}
		if in.feed.part != eventsPart || deciding[in.feed.metric] == nil {
			deciding[in.feed.metric] = in.feed
		}
	}
	repeated := map[int]bool{}
	for source, other := range p.endpoints {
		for metric, f := range deciding {
			repeated[metric] = repeated[metric] || source != from && spans[f].repeats(other.used[f], from.Overlap(source))
		}
	}
	for f, s := range spans {
		if !repeated[f.metric] {
			p.endpoints[from].used[f] = s
		}
	}
	return slices.DeleteFunc(increases, func(in increase) bool { return repeated[in.feed.metric] })
}
