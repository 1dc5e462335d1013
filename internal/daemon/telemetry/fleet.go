package telemetry

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller"
)

// results are the stages that rollouts end in, and then the verdicts on releases that are only observed.
func results() [6]rollout.Stage {
	return [...]rollout.Stage{
		rollout.Promoted, rollout.RolledBack, rollout.Superseded,
		rollout.Stage(v1alpha1.WouldPromote), rollout.Stage(v1alpha1.WouldRollBack), rollout.Stage(v1alpha1.Undecided),
	}
}

// enforcedResults is how many of them are stages.
const enforcedResults = 3

// endings counts one Canary's rollouts, in the order of results.
type endings [6]int

// Fleet reports on every Canary. It keeps only their counts, and reads the rest from the controller at each scrape.
type Fleet struct {
	leader, waiting *prometheus.Desc
	canary          canaryMetrics
	durations       *prometheus.HistogramVec

	lock   sync.Mutex
	source controller.Fleet
	ended  map[types.NamespacedName]endings
}

func newFleet(factory promauto.Factory) *Fleet {
	f := &Fleet{
		leader:  prometheus.NewDesc("haldane_leader", "1 in the replica that holds the lease and runs the rollouts, else 0.", nil, nil),
		waiting: prometheus.NewDesc("haldane_steps_waiting", "Controller steps that are waiting for a free worker.", nil, nil),
		canary:  newCanaryMetrics(), ended: map[types.NamespacedName]endings{},
		durations: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "haldane_rollout_duration_seconds", Help: "How long rollouts took, by result.",
			Buckets: []float64{15, 60, 120, 300, 600, 1200, 1800, 3600, 4 * 3600, 24 * 3600},
		}, []string{"result"}),
	}
	all := results()
	for _, result := range all[:enforcedResults] {
		f.durations.WithLabelValues(string(result))
	}
	return f
}

// Lead starts the reports, and nil ends them.
func (f *Fleet) Lead(source controller.Fleet) {
	f.lock.Lock()
	defer f.lock.Unlock()
	f.source = source
}

// Track says whether a Canary exists. Its series go when it does.
func (f *Fleet) Track(canary types.NamespacedName, exists bool) {
	f.lock.Lock()
	defer f.lock.Unlock()
	if _, known := f.ended[canary]; !exists {
		delete(f.ended, canary)
	} else if !known {
		f.ended[canary] = endings{}
	}
}

// Ended counts a rollout, if the stage is one that rollouts end in.
func (f *Fleet) Ended(canary types.NamespacedName, stage rollout.Stage, took time.Duration) {
	all := results()
	result := slices.Index(all[:], stage)
	if result < 0 {
		return
	}
	f.durations.WithLabelValues(string(stage)).Observe(took.Seconds())
	f.lock.Lock()
	defer f.lock.Unlock()
	if counts, known := f.ended[canary]; known {
		counts[result]++
		f.ended[canary] = counts
	}
}

// Describe implements prometheus.Collector.
func (f *Fleet) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range append(f.canary.all(), f.leader, f.waiting) {
		out <- desc
	}
}

// Collect implements prometheus.Collector. It holds no lock while it writes, so a slow scrape delays no step.
func (f *Fleet) Collect(out chan<- prometheus.Metric) {
	f.lock.Lock()
	source, ended := f.source, maps.Clone(f.ended)
	f.lock.Unlock()
	if source == nil {
		out <- prometheus.MustNewConstMetric(f.leader, prometheus.GaugeValue, 0)
		return
	}
	out <- prometheus.MustNewConstMetric(f.leader, prometheus.GaugeValue, 1)
	out <- prometheus.MustNewConstMetric(f.waiting, prometheus.GaugeValue, float64(source.Waiting()))
	for name, counts := range ended {
		if canary, latest := source.Lookup(name); canary != nil {
			canaryScrape{f.canary, name, out}.collect(canary.Status, latest, counts)
		}
	}
}
