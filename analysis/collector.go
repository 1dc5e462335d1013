package analysis

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/promql"
)

// part is what a query contributes to its metric.
type part int

const (
	heartbeatPart part = iota
	// eventsPart is a ratio's good or bad events, or a mean's sum.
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

	routing routing
	// marksBad are the labels by which a ratio picks its bad events. A sum must keep them, to show that the canary has them.
	marksBad []string
}

// collector gathers one group's data for the metrics that share a provider and a set of labels.
type collector struct {
	role role
	// shared is set where the metrics belong to no pod. They are read once, as the canary's.
	shared   bool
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
			if group.Absent() || origin.spec.Shared && as != canary {
				continue
			}
			heartbeat := providers.Query{
				Provider: origin.spec.Provider, Language: cmp.Or(providers.Language(origin.spec.Language), providers.PromQL), Namespace: request.Namespace,
				Kind: providers.Heartbeat, Matchers: group.matchers(as, origin.labels), PodLabel: origin.labels.Pod,
				Trusted: slices.Contains(request.Trusted, origin.template),
			}
			if origin.spec.Shared {
				heartbeat.Matchers, heartbeat.PodLabel, group = nil, "", Group{}
			}
			i := slices.IndexFunc(collectors, func(c *collector) bool { return c.role == as && reflect.DeepEqual(c.feeds[0].query, heartbeat) })
			if i < 0 {
				i = len(collectors)
				collectors = append(collectors, &collector{
					role: as, shared: origin.spec.Shared, created: group.Created.Truncate(time.Second),
					feeds: []*feed{{metric: -1, part: heartbeatPart, query: heartbeat}},
				})
			}
			collectors[i].addFeeds(metric, origin.spec, origin.aliases, request.ServiceSuffix)
		}
	}
	return collectors, nil
}

func (c *collector) addFeeds(metric int, spec v1alpha1.Metric, aliases *providers.Aliases, serviceSuffix string) {
	add := func(part part, kind providers.Kind, expression string) {
		query := c.feeds[0].query
		// Only the group's matchers keep the series of some other Service with that name out.
		if serviceSuffix != "" && !c.shared && query.Language == providers.PromQL {
			expression = promql.WithServiceSuffix(expression, serviceSuffix)
		}
		query.Kind, query.Expression, query.Aliases = kind, expression, aliases
		f := &feed{metric: metric, part: part, query: query, marksBad: newBadLabels(spec).needed()}
		if part != levelPart && !c.shared {
			f.routing = newRouting(spec.Strata)
		}
		c.feeds = append(c.feeds, f)
	}
	switch {
	case spec.Ratio != nil:
		add(totalPart, providers.Counter, spec.Ratio.Total)
		add(eventsPart, providers.Counter, cmp.Or(spec.Ratio.Bad, spec.Ratio.Good))
	case spec.Mean != nil:
		add(totalPart, providers.Counter, spec.Mean.Count)
		add(eventsPart, providers.Counter, spec.Mean.Sum)
	case spec.Histogram != nil:
		add(bucketsPart, providers.Histogram, spec.Histogram.Series)
	default:
		add(levelPart, providers.Gauge, spec.Gauge.Query)
	}
}

func (c *collector) counts() bool {
	return slices.ContainsFunc(c.feeds, func(f *feed) bool { return reading{feed: f}.counts() })
}

// asked lists the feeds that are sent. The heartbeat goes last, so that an error shows one of the user's own queries.
func (c *collector) asked() []*feed {
	if c.shared {
		return c.feeds[1:]
	}
	return slices.Concat(c.feeds[1:], c.feeds[:1])
}
