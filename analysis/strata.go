package analysis

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/haldane-dev/haldane/judge"
)

const (
	// maxRoutes is how many routes of a metric are told apart. The busiest come first.
	maxRoutes = 30
	// leastRequests is how many requests the old pods must have served on a route, so that a path with a key in it never counts as one.
	leastRequests = 10
	// maxCandidates bounds the routes that are counted while they have too few.
	maxCandidates = 2000
)

// strata decide which routes of one metric are compared by themselves. They go by what the old pods served in the steps
// before, so neither the canary nor a step's own outcome has a say, and all groups are split alike.
type strata struct {
	metric     *judge.Metric
	routes     map[string]bool
	candidates map[string]counts
}

func newStrata(metric *judge.Metric) strata {
	return strata{metric, map[string]bool{}, map[string]counts{}}
}

// learn takes in what an old pod has served.
func (s *strata) learn(served map[string]*counts) {
	for route, c := range served {
		if route != "" && !s.routes[route] && len(s.routes) < maxRoutes && (c.total > 0 || c.events > 0) {
			before := s.candidates[route]
			s.candidates[route] = counts{events: before.events + c.events, total: before.total + c.total}
		}
	}
}

// settle gives the busiest candidates a stratum in each zone, while the judge has room.
func (s *strata) settle(zones int) {
	var ready []string
	for route, c := range s.candidates {
		if s.isRoute(c) {
			ready = append(ready, route)
		}
	}
	slices.SortFunc(ready, func(a, b string) int {
		return cmp.Or(cmp.Compare(s.candidates[b].total, s.candidates[a].total), cmp.Compare(a, b))
	})
	for _, route := range ready {
		if len(s.routes) < min(maxRoutes, judge.MaxStrata/max(zones, 1)-1) {
			s.routes[route] = true
		}
		delete(s.candidates, route)
	}
	if len(s.candidates) > maxCandidates {
		clear(s.candidates)
	}
}

// isRoute is false where most requests fail. That is where an exporter files those that match no route, whatever it calls the place.
func (s *strata) isRoute(c counts) bool {
	switch {
	case c.total < leastRequests:
		return false
	case s.metric.Kind == judge.Ratio:
		return 2*s.failures(&c) < c.total
	}
	return s.metric.Kind != judge.Mean || c.events > 0 // the sum may lack the count's labels
}

func (s *strata) failures(c *counts) float64 {
	if s.metric.Direction == judge.Decrease {
		return max(c.total-c.events, 0)
	}
	return c.events
}

// fold returns a pod's counts for each route that is told apart, and for all others under "".
func (s *strata) fold(served map[string]*counts) map[string]*counts {
	folded, rest := map[string]*counts{}, &counts{}
	for _, route := range slices.Sorted(maps.Keys(served)) {
		if s.routes[route] {
			folded[route] = served[route]
		} else {
			rest.merge(served[route])
			folded[""] = rest
		}
	}
	if s.metric.Kind == judge.Ratio && len(folded) > 1 && s.failures(rest) > 0 {
		s.spread(rest, folded)
	}
	return folded
}

// spread shares out the failures that name no known route, since each may have been meant for any. Left together, they
// would be as bad a share of their stratum in every group, however many the canary had.
func (s *strata) spread(rest *counts, folded map[string]*counts) {
	failed := counts{total: min(s.failures(rest), rest.total)}
	if s.metric.Direction != judge.Decrease {
		failed.events = rest.events
	}
	routes, others := slices.Sorted(maps.Keys(folded)), -failed.total
	for _, route := range routes {
		others += folded[route].total
	}
	if others <= 0 {
		return
	}
	rest.events, rest.total = rest.events-failed.events, rest.total-failed.total
	short := func(x float64) float64 { return math.Round(x*1e4) / 1e4 } // for the recording's sake
	for _, route := range routes {
		c := folded[route]
		part := c.total / others
		c.events, c.total = short(c.events+part*failed.events), short(c.total+part*failed.total)
	}
}

// name is the stratum of a folded route in a zone, either of which may be empty.
func (s *strata) name(route, zone string) string {
	if route == "" && len(s.routes) > 0 {
		route = judge.OtherStratum
	}
	if route != "" && zone != "" {
		return route + " in " + zone
	}
	return route + zone
}

// zones knows where the pods of all groups run.
type zones struct {
	given map[string]string
	seen  map[string]bool
}

// podZone is the zone that a pod's series name. Series that name several are not speaking of the pod.
type podZone struct {
	name    string
	several bool
}

func (z *podZone) see(name string) {
	if name != "" && name != z.name {
		z.name, z.several = name, z.name != ""
	}
}

func (z *zones) of(name string, p *pod) string {
	if p.zone.several {
		return z.given[name]
	}
	return cmp.Or(z.given[name], p.zone.name)
}

// settleStrata decides how the next step is split.
func (r *Run) settleStrata() {
	r.zones.given = r.layout.zones
	for _, c := range r.collectors {
		for name, p := range c.counters.pods {
			if zone := r.zones.of(name, p); zone != "" && !c.shared {
				r.zones.seen[zone] = true
			}
		}
	}
	for _, m := range r.metrics {
		if m.zoned {
			m.strata.settle(len(r.zones.seen))
		} else {
			m.strata.settle(1)
		}
	}
}
