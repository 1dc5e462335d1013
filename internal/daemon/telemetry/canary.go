package telemetry

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/record"
	"github.com/haldane-dev/haldane/rollout/status"
)

// canaryMetrics are reported for each Canary: state and rollouts always, and the rest during a rollout.
type canaryMetrics struct {
	state, rollouts, started, deadline, phase, traffic, pods, verdict, estimate *prometheus.Desc
}

func newCanaryMetrics() canaryMetrics {
	desc := func(name, help string, labels ...string) *prometheus.Desc {
		return prometheus.NewDesc("haldane_canary_"+name, help, append([]string{"namespace", "canary"}, labels...), nil)
	}
	return canaryMetrics{
		state:    desc("state", "1, with the Canary's state and its reason.", "state", "reason"),
		rollouts: desc("rollouts_total", "Rollouts that have ended, by result.", "result"),
		started:  desc("rollout_start_timestamp_seconds", "When the running rollout began."),
		deadline: desc("wait_deadline_timestamp_seconds", "When the running rollout's current wait times out."),
		phase:    desc("phase", "1, with the running phase.", "phase"),
		traffic:  desc("traffic_ratio", "The new version's share of the traffic: asked, achieved by the pod counts or weights, or measured from the requests.", "share"),
		pods:     desc("pods", "The pods that the running phase calls for, by group.", "group"),
		verdict:  desc("verdict", "1, with the judge's latest verdict on the running phase.", "verdict"),
		estimate: desc("metric_value", "The judge's figures for a metric, in its own unit: canary, reference, limit, and the interval's low and high.", "metric", "value"),
	}
}

func (m canaryMetrics) all() []*prometheus.Desc {
	return []*prometheus.Desc{m.state, m.rollouts, m.started, m.deadline, m.phase, m.traffic, m.pods, m.verdict, m.estimate}
}

// canaryScrape writes one Canary's series.
type canaryScrape struct {
	canaryMetrics
	name types.NamespacedName
	out  chan<- prometheus.Metric
}

// put leaves out a series that Prometheus would refuse, so that no Canary can spoil the scrape.
func (s canaryScrape) put(desc *prometheus.Desc, kind prometheus.ValueType, value float64, labels ...string) {
	if metric, err := prometheus.NewConstMetric(desc, kind, value, append([]string{s.name.Namespace, s.name.Name}, labels...)...); err == nil {
		s.out <- metric
	}
}

func (s canaryScrape) gauge(desc *prometheus.Desc, value float64, labels ...string) {
	s.put(desc, prometheus.GaugeValue, value, labels...)
}

func (s canaryScrape) collect(reported v1alpha1.CanaryStatus, latest *v1alpha1.Rollout, counts endings) {
	if reported.State != "" {
		s.gauge(s.state, 1, string(reported.State), reported.Reason)
	}
	for i, result := range results() {
		if observed := i >= enforcedResults; observed == (reported.State == v1alpha1.StateObserving) || counts[i] > 0 {
			s.put(s.rollouts, prometheus.CounterValue, float64(counts[i]), string(result))
		}
	}
	if reported.Pipeline != nil {
		s.shares(reported.Pipeline.Percent, reported.Pipeline.Achieved, "")
	} else if latest != nil && rollout.Stage(latest.Status.Stage).Active() {
		s.running(latest.Status)
	} else if record.LoadObservation(latest).Open() {
		s.gauge(s.started, float64(latest.Status.StartedAt.Unix()))
		s.evidence(latest.Status.Phases[0])
	}
}

func (s canaryScrape) running(reported v1alpha1.RolloutStatus) {
	s.gauge(s.started, float64(reported.StartedAt.Unix()))
	if reported.Wait != nil && !reported.Wait.Deadline.IsZero() {
		s.gauge(s.deadline, float64(reported.Wait.Deadline.Unix()))
	}
	for _, phase := range reported.Phases {
		if phase.Name != reported.Phase {
			continue
		}
		s.gauge(s.phase, 1, phase.Name)
		s.evidence(phase)
		// A phase that has failed still has its plan, but its groups are being withdrawn.
		if phase.Outcome == string(rollout.Running) {
			s.shares(phase.Percent, phase.Achieved, phase.Measured)
			s.gauge(s.pods, float64(phase.Main), "main")
			s.gauge(s.pods, float64(phase.Canary), "canary")
			s.gauge(s.pods, float64(phase.Control), "control")
		}
		return
	}
}

func (s canaryScrape) shares(asked, achieved, measured v1alpha1.Number) {
	for share, text := range map[string]v1alpha1.Number{"asked": asked, "achieved": achieved, "measured": measured} {
		if percent, err := strconv.ParseFloat(string(text), 64); err == nil {
			s.gauge(s.traffic, percent/100, share)
		}
	}
}

func (s canaryScrape) evidence(phase v1alpha1.PhaseStatus) {
	result, judged := status.ResultOf(phase)
	if !judged {
		return
	}
	s.gauge(s.verdict, 1, string(result.Verdict))
	seen := map[string]bool{}
	for _, m := range result.Metrics {
		if seen[m.Name] {
			continue
		}
		seen[m.Name] = true
		for name, value := range map[string]*float64{
			"canary": m.Canary.Value, "reference": m.Reference.Value, "limit": m.Limit, "low": m.Interval.Low, "high": m.Interval.High,
		} {
			if value != nil {
				s.gauge(s.estimate, *value, m.Name, name)
			}
		}
	}
}
