package survey

import (
	"context"
	"slices"
	"time"

	"github.com/haldane-dev/haldane/analysis"
	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/providers"
)

// Trial is an analysis's metrics, each tried on the app's present pods.
type Trial struct {
	Metrics     []TriedMetric
	MaxDuration time.Duration
}

// TriedMetric is one of them.
type TriedMetric struct {
	Reading
	Name, Template string
	Advisory       bool
	// Untried is set where its provider is not at hand.
	Untried bool
	// LeastRequests is how many the canary needs for a pass.
	LeastRequests float64
}

// Try reads every metric of templates whose arguments are filled in. It returns an error if they cannot be used together.
// As in the daemon, only those that are named as trusted read outside the namespace.
func (a App) Try(ctx context.Context, store *Store, templates []v1alpha1.AnalysisTemplate, trusted []string) (trial Trial, err error) {
	if trial.MaxDuration, err = analysis.MaxDuration(templates); err != nil {
		return trial, err
	}
	for _, named := range templates {
		parsed, _ := template.Parse(&named) // MaxDuration has found no fault
		for i, metric := range named.Spec.Metrics {
			tried := TriedMetric{
				Name: metric.Name, Template: named.Name, Advisory: metric.Advisory, Untried: !store.serves(metric),
				LeastRequests: leastRequests(metric, parsed.Metrics[i].Tolerance.Absolute),
			}
			if !tried.Untried {
				tried.Reading = a.read(ctx, store.Provider, metric, parsed, slices.Contains(trusted, named.Name))
			}
			trial.Metrics = append(trial.Metrics, tried)
		}
	}
	return trial, nil
}

func (s *Store) serves(metric v1alpha1.Metric) bool {
	promQL := metric.Language == "" || providers.Language(metric.Language) == providers.PromQL
	return s != nil && (!s.Borrowed || promQL && (metric.Provider == "" || metric.Provider == "prometheus"))
}

// Slowest is the metric that takes the longest to gather enough requests, if any counts them.
func (t Trial) Slowest() (slowest TriedMetric, found bool) {
	for _, m := range t.Metrics {
		if m.Counted && m.LeastRequests > 0 && (!found || m.LeastRequests*slowest.Rate > slowest.LeastRequests*m.Rate) {
			slowest, found = m, true
		}
	}
	return slowest, found
}

// Starved tells whether a canary with this share of the traffic, from 0 to 1, could not pass in time.
func (t Trial) Starved(share float64) bool {
	m, found := t.Slowest()
	return found && m.Rate*share*t.MaxDuration.Seconds() < m.LeastRequests
}
