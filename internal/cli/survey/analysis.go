package survey

import (
	"context"
	"slices"

	"github.com/haldane-dev/haldane/analysis"
	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/rollout/policy"
)

// Trial is an analysis's metrics, each tried on the app's present pods.
type Trial struct {
	Metrics []TriedMetric
}

// TriedMetric is one of them.
type TriedMetric struct {
	Reading
	Name, Template string
	Advisory       bool
	// Untried is set where its provider is not at hand.
	Untried bool
}

// Try reads every metric of templates whose arguments are filled in. It returns an error if they cannot be used together.
// As in the daemon, only those that are named as trusted read outside the namespace.
func (a App) Try(ctx context.Context, store *Store, templates []v1alpha1.AnalysisTemplate, trusted []string) (trial Trial, err error) {
	if _, err = analysis.Settings(templates); err != nil {
		return trial, err
	}
	for _, named := range templates {
		parsed, _ := template.Parse(&named) // Settings has found no fault
		for _, metric := range named.Spec.Metrics {
			tried := TriedMetric{Name: metric.Name, Template: named.Name, Advisory: metric.Advisory, Untried: !store.serves(metric)}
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

// Load is what a forecast goes by. Its rate is that of the first deciding metric that counts anything, if one does.
func (t Trial) Load() (load policy.Load, counted bool) {
	load.Usual = map[string]float64{}
	for _, m := range t.Metrics {
		if m.Counted && !m.Advisory && !counted {
			load.Rate, load.Scrape, counted = m.Rate, m.Scrape, true
		}
		// A few minutes with no event do not show that there never is one.
		if m.Share > 0 {
			load.Usual[m.Name] = m.Share
		}
	}
	return load, counted
}
