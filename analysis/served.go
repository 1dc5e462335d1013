package analysis

import (
	"slices"
	"time"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/judge"
)

// Settings are the judge's for these templates, without the step where they leave that to the scrape interval.
// It returns an error if one is invalid, or if they clash.
func Settings(templates []v1alpha1.AnalysisTemplate) (judge.Settings, error) {
	p, err := combine(templates)
	return p.settings, err
}

// Served is the traffic of the present phase.
type Served struct {
	// Canary, Control and Main count the requests that each completed. All are zero where no metric counts requests.
	Canary, Control, Main float64
	// ToAdvance and ToPass are how long each takes a healthy canary, from no evidence, at the traffic that this one gets.
	// They are zero where that is unknown, or would never come.
	ToAdvance, ToPass time.Duration
}

// traffic sums each group's requests over the steps of the present phase.
type traffic struct {
	from time.Time
	// heard is sum as it stood when the canary last had data. A pod that misses a scrape makes up for it in the next.
	sum, heard usage
}

type usage struct {
	counts [roles]float64
	steps  int
}

// metered is the first deciding metric that counts the pods' requests or, failing that, anything else of theirs. It may be -1.
func metered(metrics []judge.Metric) int {
	counts := func(m judge.Metric) bool { return m.Kind != judge.Gauge && !m.Advisory && !m.Global }
	if i := slices.IndexFunc(metrics, func(m judge.Metric) bool { return counts(m) && !m.NotRequests }); i >= 0 {
		return i
	}
	return slices.IndexFunc(metrics, counts)
}

// countRequests leaves out a phase's first step, since a pod's counts reach back to its scrape in the step before.
func (r *Run) countRequests(step judge.Step) {
	m, metrics := &r.traffic, r.plan.settings.Metrics
	if r.next == 0 {
		*m = traffic{from: m.from}
	}
	index := metered(metrics)
	if index < 0 || r.next == 0 || r.grid.at(r.next-1).Before(m.from) {
		return
	}
	metric := &metrics[index]
	for group, samples := range step[index].Groups() {
		var pool judge.Pool
		pool.Add(metric, samples...)
		m.sum.counts[group] += pool.Count
	}
	m.sum.steps++
	if slices.ContainsFunc(step[index].Canary, func(s judge.Sample) bool { return s.Unusable(metric.Kind) == "" }) {
		m.heard = m.sum
	}
}

func (r *Run) served(result *judge.Result) (served Served) {
	settings, counts := r.plan.settings, r.traffic.heard.counts
	all := counts[canary] + counts[control] + counts[mainGroup]
	if all == 0 {
		return served
	}
	if !settings.Metrics[metered(settings.Metrics)].NotRequests {
		served = Served{Canary: counts[canary], Control: counts[control], Main: counts[mainGroup]}
	}
	if counts[canary] == 0 {
		return served
	}
	settings.Step = judge.Duration(r.grid.step)
	load := judge.Load{Rate: all / (float64(r.traffic.heard.steps) * r.grid.step.Seconds()), Usual: map[string]float64{}}
	for _, m := range result.Metrics {
		if m.Reference.Value != nil {
			load.Usual[m.Name] = *m.Reference.Value
		}
	}
	phase := judge.Phase{Shares: judge.Shares{Canary: counts[canary], Control: counts[control], Main: counts[mainGroup]}}
	served.ToPass = time.Duration(judge.Forecast(settings, load, []judge.Phase{phase}).Total)
	if twice := judge.Forecast(settings, load, []judge.Phase{phase, phase}); len(twice.Phases) > 0 {
		served.ToAdvance = time.Duration(twice.Phases[0])
	}
	return served
}
