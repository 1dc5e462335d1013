package judge

import (
	"cmp"
	"math"
	"slices"
)

// Step is what was seen in one step: an Observation for each metric, in the settings' order.
type Step []Observation

// Observation is one metric in one step. A pod with nothing to report may be left out, but a canary pod
// listed with a Gap lets the judge tell that it has gone quiet.
type Observation struct {
	Canary, Control, Main []Sample
	// Gap, if set, says why the whole metric has no data in this step. The samples are then ignored.
	Gap Gap
	// Shares are the step's, and so the same in all its observations. Step.SetShares sets them.
	Shares Shares
}

// Sample is one pod's entry for one metric and stratum in one step. Counts are the step's own, not running totals.
type Sample struct {
	// Pod, with Stratum, is unique within its group and step.
	Pod string
	// Stratum is what the sample's requests have in common, such as a route, a zone or both. It is quoted in
	// sentences. A pod may leave out a stratum in which it served nothing.
	Stratum string
	// Age is how long the pod had been serving, since its last restart, at the end of the step. Zero is unknown:
	// the pod is then fresh when it is first seen, unless it is in main from the first step.
	Age Duration
	// Gap, if set, says why the sample has no data. Numbers that are NaN or infinite need no Gap.
	Gap Gap

	// Events and Total are a ratio's: bad events, or good ones where the direction is Decrease.
	// Total is also a mean's count.
	Events, Total float64
	// Sum is the sum of a mean's observations, or of a histogram's where HasSum is set.
	Sum    float64
	HasSum bool
	// Counts are a histogram's: each bucket's own, with one more than there are bounds, for +Inf.
	Counts []float64
	// Buckets are the bounds of Counts, where they are not the metric's. They may differ between pods and
	// between steps. A sparse histogram lists both bounds of each bucket that it uses.
	Buckets []float64
	// Value is a gauge's.
	Value float64
}

// OtherStratum is the stratum, or the start of its name, of the requests that belong to no other. They have nothing
// in common, so it is never judged by itself.
const OtherStratum = "other routes"

// Gap names a reason for having no data.
type Gap string

// The gaps.
const (
	Missing     Gap = "missing"
	NaN         Gap = "NaN"
	Inf         Gap = "Inf"
	Stale       Gap = "stale"
	QueryFailed Gap = "failed"
)

func (g Gap) validate() error {
	switch g {
	case "", Missing, NaN, Inf, Stale, QueryFailed:
		return nil
	}
	return fieldErrorf("gaps", "%.40q is unknown; use missing, NaN, Inf, stale or failed", g)
}

// Unusable says why the sample cannot be used for a metric of this kind, or returns "" if it can.
func (s *Sample) Unusable(kind Kind) Gap {
	if s.Gap != "" {
		return s.Gap
	}
	sum := s.Value
	switch kind {
	case Ratio:
		sum = s.Events + s.Total
	case Histogram:
		if len(s.Counts) == 0 {
			return Missing
		}
		sum = 0
		for _, n := range s.Counts {
			sum += n
		}
	case Mean:
		sum = s.Sum + s.Total
	case Gauge:
	}
	switch {
	case math.IsNaN(sum):
		return NaN
	case !isFinite(sum):
		return Inf
	}
	return ""
}

// summed reports whether a histogram's sample has a sum that can be used. One that is NaN costs only the sum.
func (s *Sample) summed() bool { return s.HasSum && isFinite(s.Sum) }

var groupNames = [3]string{"canary", "control", "main"}

// Groups are the canary, the control and main.
func (o *Observation) Groups() [3][]Sample { return [3][]Sample{o.Canary, o.Control, o.Main} }

// Validate returns a *FieldError for the first thing in the step that does not fit these metrics.
func (s Step) Validate(metrics []Metric) error {
	if len(s) != len(metrics) {
		return fieldErrorf("metrics", "the step has %d observations for %d metrics", len(s), len(metrics))
	}
	for i := range s {
		if err := s[i].validate(&metrics[i]); err != nil {
			return within(err, "metrics[%d]", i)
		}
		if s[i].Shares != s[0].Shares {
			return fieldErrorf("shares", "differ between the metrics of one step")
		}
	}
	return within(s.Shares().validate(), "shares")
}

func (o *Observation) validate(m *Metric) error {
	if err := o.Gap.validate(); err != nil {
		return err
	}
	for g, samples := range o.Groups() {
		if len(samples) > maxSamples {
			return fieldErrorf(groupNames[g], "%d series are over the limit of %d", len(samples), maxSamples)
		}
		for i := range samples {
			if err := samples[i].validate(m); err != nil {
				return within(err, "%s[%d]", groupNames[g], i)
			}
		}
		if pod, twice := repeatedPod(samples); twice {
			return fieldErrorf(groupNames[g], "pod %.80q has two samples in one step; give each its own name or stratum", pod)
		}
	}
	return nil
}

func repeatedPod(samples []Sample) (string, bool) {
	sorted := make([]*Sample, 0, 32)
	for i := range samples {
		sorted = append(sorted, &samples[i])
	}
	slices.SortFunc(sorted, bySeries)
	for i := 1; i < len(sorted); i++ {
		if bySeries(sorted[i], sorted[i-1]) == 0 {
			return sorted[i].Pod, true
		}
	}
	return "", false
}

func bySeries(a, b *Sample) int {
	if a.Pod != b.Pod {
		return cmp.Compare(a.Pod, b.Pod)
	}
	return cmp.Compare(a.Stratum, b.Stratum)
}

func (s *Sample) validate(m *Metric) error {
	if s.Age < 0 {
		return fieldErrorf("age", "must not be negative")
	}
	if s.Unusable(m.Kind) != "" {
		return s.Gap.validate()
	}
	switch {
	case (m.Kind == Ratio || m.Kind == Mean) && s.Total < 0:
		return fieldErrorf("total", "a count must not be negative")
	case m.Kind == Ratio && s.Events < 0:
		return fieldErrorf(m.eventsField(), "a count must not be negative")
	case m.Kind != Histogram:
		return nil
	}
	if want := len(m.BoundsOf(s)) + 1; len(s.Counts) != want {
		return fieldErrorf("counts", "%d counts for %d bounds; write %d, the last for +Inf", len(s.Counts), want-1, want)
	}
	for i, n := range s.Counts {
		if n < 0 {
			return fieldErrorf("counts", "a count must not be negative, but count number %d is negative", i+1)
		}
	}
	return validateBuckets(s.Buckets)
}

// BoundsOf returns the bounds of a sample's Counts.
func (m *Metric) BoundsOf(s *Sample) []float64 {
	if len(s.Buckets) > 0 {
		return s.Buckets
	}
	return m.Buckets
}

func (m *Metric) eventsField() string {
	if m.Direction == Decrease {
		return "good"
	}
	return "bad"
}
