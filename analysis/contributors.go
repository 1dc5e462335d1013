package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/judge"
)

const (
	// maxNames bounds the routes, the statuses and the pods that are summed for each metric.
	maxNames = 200
	// Of each kind, the largest contributor is named, and then up to mostContributors that have leastShare.
	mostContributors, leastShare = 3, 0.1
	// mostBrokenDown bounds the failed metrics whose contributors are named.
	mostBrokenDown = 3
)

// statusLabels are those in which exporters give a request's outcome, the most exact first.
var statusLabels = [...]string{
	"code", "status_code", "statusCode", "http_response_status_code", "http_status_code", "response_code",
	"grpc_code", "grpc_status", "rpc_grpc_status_code", "status",
}

// sum is some events or values, and the requests or readings behind them.
type sum struct{ events, total float64 }

func (s sum) plus(other sum) sum { return sum{s.events + other.events, s.total + other.total} }

// rate is 0 for no requests.
func (s sum) rate() float64 {
	if s.total == 0 {
		return 0
	}
	return s.events / s.total
}

type sums map[string]sum

func (all *sums) add(name string, s sum) {
	if *all == nil {
		*all = sums{}
	}
	if before, known := (*all)[name]; known || len(*all) < maxNames {
		(*all)[name] = before.plus(s)
	}
}

// breakdown sums one metric by route, status and pod as its samples are read, so that naming what accounts for a fail costs no query.
type breakdown struct{ canary, old side }

type side struct {
	all                    sum
	routes, statuses, pods sums
}

func (b *breakdown) count(as role, in increase) {
	var s sum
	switch last := in.counts[len(in.counts)-1]; {
	case last == 0:
		return
	case in.feed.part == eventsPart:
		s.events = last
	case in.feed.part == totalPart:
		s.total = last
	case math.IsNaN(in.added):
		return
	default:
		s = sum{in.added, last}
	}
	into := b.add(as, in.series.Pod, s)
	into.routes.add(in.route, s)
	if in.feed.part == eventsPart {
		into.statuses.add(firstOf(in.series.Labels, statusLabels[:]), s)
	}
}

func (b *breakdown) add(as role, pod string, s sum) *side {
	into := &b.old
	if as == canary {
		into = &b.canary
		into.pods.add(pod, s)
	}
	into.all = into.all.plus(s)
	return into
}

// contributors names what accounts for the deciding metrics that failed.
func (r *Run) contributors(result *judge.Result) (all []v1alpha1.Contributor) {
	failed := 0
	for i := range r.metrics {
		metric := &r.plan.settings.Metrics[i]
		decided := slices.ContainsFunc(result.Metrics, func(m judge.MetricResult) bool {
			return m.Name == metric.Name && m.Verdict == judge.Fail && !m.Advisory && m.Reason != judge.ReasonRequestsMissing
		})
		if decided && !metric.Global && failed < mostBrokenDown {
			failed, all = failed+1, append(all, r.metrics[i].breakdown.contributors(metric)...)
		}
	}
	return all
}

func (b *breakdown) contributors(m *judge.Metric) []v1alpha1.Contributor {
	canary, old := &b.canary, &b.old
	compare := func(seen, expected sum) (float64, string) { return excess(m, seen, expected) }
	// Where nearly every request fails in all groups, as under one status or on no known route, only their number tells.
	ofAll := func(seen, expected sum) (float64, string) {
		return excess(m, sum{seen.events, canary.all.total}, sum{expected.events, old.all.total})
	}
	countsBad := m.Kind == judge.Ratio && m.Direction != judge.Decrease
	routes := largest(m, "route", canary.routes, func(route string) (float64, string) {
		switch {
		case route == "" && len(canary.routes) == 1:
			return 0, ""
		case route == "" && countsBad:
			return ofAll(canary.routes[route], old.routes[route])
		case old.routes[route].total == 0:
			return compare(canary.routes[route], old.all)
		}
		return compare(canary.routes[route], old.routes[route])
	})
	statuses := largest(m, "status", canary.statuses, func(status string) (float64, string) {
		if !countsBad || status == "" && len(canary.statuses) == 1 {
			return 0, ""
		}
		return ofAll(canary.statuses[status], old.statuses[status])
	})
	pods := largest(m, "pod", canary.pods, func(pod string) (float64, string) {
		if pod == "" {
			return 0, ""
		}
		return compare(canary.pods[pod], old.all)
	})
	return slices.Concat(routes, statuses, pods)
}

// excess is how much more, in the bad direction, the canary had than the old pods would have had in its place.
func excess(m *judge.Metric, seen, expected sum) (amount float64, detail string) {
	if amount = seen.events - seen.total*expected.rate(); m.Direction == judge.Decrease {
		amount = -amount
	}
	switch m.Kind {
	case judge.Ratio:
		detail = fmt.Sprintf("%s of %.0f requests", m.Show(seen.rate()), seen.total)
	case judge.Gauge:
		detail = "mean " + m.Show(seen.rate())
	default:
		detail = fmt.Sprintf("mean %s over %.0f requests", m.Show(seen.rate()), seen.total)
	}
	if expected.total > 0 {
		detail += ", vs " + m.Show(expected.rate()) + " in the old pods"
	}
	return amount, detail
}

func largest(m *judge.Metric, kind string, names sums, excessOf func(name string) (float64, string)) (found []v1alpha1.Contributor) {
	type part struct {
		name, detail string
		amount       float64
	}
	var parts []part
	for name := range names {
		if amount, detail := excessOf(name); amount > 0 {
			parts = append(parts, part{name, detail, amount})
		}
	}
	slices.SortFunc(parts, func(x, y part) int { return cmp.Or(cmp.Compare(y.amount, x.amount), cmp.Compare(x.name, y.name)) })
	var whole float64
	for _, p := range parts {
		whole += p.amount
	}
	for i, p := range parts[:min(len(parts), mostContributors)] {
		if share := p.amount / whole; i == 0 || share >= leastShare {
			found = append(found, v1alpha1.Contributor{
				Metric: m.Name, Kind: kind, Name: fmt.Sprintf("%.253s", cmp.Or(p.name, "(none)")), Percent: int32(math.Round(100 * share)), Detail: p.detail,
			})
		}
	}
	return found
}
