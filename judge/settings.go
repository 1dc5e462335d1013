package judge

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/haldane-dev/haldane/judge/internal/evidence"
)

// DefaultMaxDuration is the MaxDuration of a policy that leaves it out.
const DefaultMaxDuration = 30 * time.Minute

const (
	defaultFalseRollbackRate = 0.01
	defaultBadPromotionRate  = 0.05
)

// Limits on what a judge accepts, set well above real use.
const (
	MaxMetrics = 200
	maxBuckets = 4096
	maxSamples = 200_000 // in one group of one metric, in one step
	MaxSteps   = 1_000_000
	// MaxStrata is how many strata of a metric are told apart. The judge takes any others together, as one more.
	MaxStrata = evidence.MaxStrata
)

// Method names a judge.
type Method string

// The judges. The empty Method is MethodSequential.
const (
	MethodSequential Method = "sequential"
	MethodKayenta    Method = "kayenta"
)

// Kind says what a metric compares.
type Kind string

// The kinds of metric.
const (
	Ratio     Kind = "ratio"     // the share of events in a total
	Histogram Kind = "histogram" // a quantile
	Gauge     Kind = "gauge"     // the mean of readings
	Mean      Kind = "mean"      // a sum over a count, such as a summary's
)

// Direction says which way is worse.
type Direction string

// The directions. The empty Direction is Increase. A ratio of good events has Decrease.
const (
	Increase Direction = "increase"
	Decrease Direction = "decrease"
	Either   Direction = "either"
)

// Duration is a time.Duration that is written as text, such as "15s".
type Duration time.Duration

// String writes the duration as time.Duration does.
func (d Duration) String() string { return time.Duration(d).String() }

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil {
		return fmt.Errorf("%.40q is not a duration; write one such as \"15s\" or \"1h30m\"", text)
	}
	*d = Duration(parsed)
	return nil
}

// Settings describes one analysis.
type Settings struct {
	Policy
	Metrics []Metric `json:"metrics"`
}

// Policy is the part of the settings that all metrics share.
type Policy struct {
	// Step is the time between two calls of Observe.
	Step Duration `json:"step"`
	// MinDuration is the time before which nothing passes.
	MinDuration Duration `json:"minDuration"`
	// MaxDuration is the time from which Undecided reads Inconclusive. Zero is DefaultMaxDuration.
	MaxDuration Duration `json:"maxDuration"`
	// WarmUp is how long each fresh pod may be slow.
	WarmUp Duration `json:"warmUp,omitempty"`

	// FalseRollbackRate is the budget for failing a healthy canary, over all metrics and phases. Zero is 0.01.
	FalseRollbackRate float64 `json:"falseRollbackRate,omitempty"`
	// BadPromotionRate is the budget for passing a canary that is past a tolerance. Zero is 0.05.
	BadPromotionRate float64 `json:"badPromotionRate,omitempty"`
	// Phases is how many analyses share FalseRollbackRate. Zero is one.
	Phases int `json:"phases,omitempty"`

	// Judge says which judge the analysis uses.
	Judge Method `json:"judge,omitempty"`
	// GroupWeights weighs the metrics' groups in the score. A group left out weighs as the others do on average.
	GroupWeights map[string]float64 `json:"groupWeights,omitempty"`
	// PassScore and MarginalScore are the thresholds of Kayenta's judge. Zero is 95 and 75.
	PassScore     float64 `json:"passScore,omitempty"`
	MarginalScore float64 `json:"marginalScore,omitempty"`
}

// Metric is one signal, with the worsening that its owner would still accept.
type Metric struct {
	Name      string    `json:"name"`
	Kind      Kind      `json:"kind"`
	Tolerance Tolerance `json:"tolerance"`
	Direction Direction `json:"direction,omitempty"`
	// Quantile is what a histogram compares, strictly between 0 and 1.
	Quantile float64 `json:"quantile,omitempty"`
	// Buckets are a histogram's rising upper bounds, without +Inf, for the samples that bring none.
	Buckets []float64 `json:"buckets,omitempty"`
	// Limit is a hard limit: a ceiling, or with Decrease a floor.
	Limit *float64 `json:"limit,omitempty"`
	// LimitOnly holds the canary to Limit alone. It has no tolerance, and needs no data from the old version.
	LimitOnly bool `json:"limitOnly,omitzero"`
	// Global marks a LimitOnly metric that belongs to no pod, such as a queue's lag. Its samples are given as the
	// canary's, under any name.
	Global bool `json:"global,omitzero"`
	// NotRequests marks a metric that counts something other than the requests that pods are sent, such as cache
	// lookups. Its counts are never held against the shares, and most of its events may be bad ones.
	NotRequests bool `json:"notRequests,omitzero"`
	// Bursty marks a ratio whose events clients cause in bursts, as a scanner does 404s. One that only the canary has had is set aside.
	Bursty bool `json:"bursty,omitzero"`
	// Advisory metrics are reported, and never decide.
	Advisory bool `json:"advisory,omitempty"`
	// Group and Weight place the metric in the score. A Weight of zero is 1.
	Group  string  `json:"group,omitempty"`
	Weight float64 `json:"weight,omitempty"`
	// Critical makes Kayenta's judge score 0 when this metric fails.
	Critical bool `json:"critical,omitempty"`
	// Unit is for sentences. "seconds" and "bytes" are scaled; any other is written after the number.
	Unit string `json:"unit,omitempty"`
}

// Tolerance lets the canary be worse than its reference by |reference|·Relative + Absolute.
type Tolerance struct {
	Relative float64 `json:"relative"`
	Absolute float64 `json:"absolute,omitempty"`
}

// FieldError is a fault in settings, a step or a recording.
type FieldError struct {
	Field   string // such as metrics[1].canary[0].total[7]
	Problem string
}

func (e *FieldError) Error() string { return e.Field + ": " + e.Problem }

func fieldErrorf(field, format string, args ...any) error {
	return &FieldError{Field: field, Problem: fmt.Sprintf(format, args...)}
}

// within puts the field of a FieldError under its parent.
func within(err error, format string, args ...any) error {
	if fe, ok := errors.AsType[*FieldError](err); ok {
		return &FieldError{Field: fmt.Sprintf(format, args...) + "." + fe.Field, Problem: fe.Problem}
	}
	return err
}

// WithDefaults returns the policy with every setting that was left out filled in.
func (p Policy) WithDefaults() Policy {
	p.MaxDuration = cmp.Or(p.MaxDuration, max(p.MinDuration, Duration(DefaultMaxDuration)))
	p.FalseRollbackRate = cmp.Or(p.FalseRollbackRate, defaultFalseRollbackRate)
	p.BadPromotionRate = cmp.Or(p.BadPromotionRate, defaultBadPromotionRate)
	p.Phases = cmp.Or(p.Phases, 1)
	p.Judge = cmp.Or(p.Judge, MethodSequential)
	p.PassScore = cmp.Or(p.PassScore, max(95, p.MarginalScore))
	p.MarginalScore = cmp.Or(p.MarginalScore, min(75, p.PassScore))
	return p
}

// StepsIn is the number of steps after which d has gone by.
func (p Policy) StepsIn(d Duration) int {
	if d <= 0 {
		return 0
	}
	return int((d-1)/p.Step) + 1
}

// undecidedAfter is the verdict where that many steps give neither a pass nor a fail.
func (p Policy) undecidedAfter(steps int) Verdict {
	if steps >= p.StepsIn(p.MaxDuration) {
		return Inconclusive
	}
	return Undecided
}

// Deciding returns the indexes of the metrics that are not advisory.
func (s Settings) Deciding() (metrics []int) {
	for i, m := range s.Metrics {
		if !m.Advisory {
			metrics = append(metrics, i)
		}
	}
	return metrics
}

// Validate returns a *FieldError for the first fault in the settings.
func (s Settings) Validate() error {
	if err := s.WithDefaults().validate(); err != nil {
		return err
	}
	if len(s.Metrics) > MaxMetrics {
		return fieldErrorf("metrics", "%d metrics are over the limit of %d", len(s.Metrics), MaxMetrics)
	}
	names := map[string]bool{}
	for i, m := range s.Metrics {
		if err := m.validate(); err != nil {
			return within(err, "metrics[%d]", i)
		}
		if names[m.Name] {
			return fieldErrorf(fmt.Sprintf("metrics[%d].name", i), "%q is used twice; give each metric its own name", m.Name)
		}
		names[m.Name] = true
	}
	if len(s.Deciding()) == 0 {
		return fieldErrorf("metrics", "no metric can decide the verdict; add at least one that is not advisory")
	}
	return nil
}

func (p Policy) validate() error {
	switch {
	case p.Step < Duration(time.Millisecond):
		return fieldErrorf("step", "set the time between steps, such as \"15s\"; the minimum is 1ms")
	case p.MinDuration < 0:
		return fieldErrorf("minDuration", "must not be negative")
	case p.MaxDuration < p.MinDuration:
		return fieldErrorf("maxDuration", "%v is less than minDuration, %v", p.MaxDuration, p.MinDuration)
	case p.WarmUp < 0:
		return fieldErrorf("warmUp", "must not be negative")
	case !(p.FalseRollbackRate >= 1e-9 && p.FalseRollbackRate <= 0.5):
		return fieldErrorf("falseRollbackRate", "must be from 1e-9 to 0.5; 1%% is 0.01")
	case !(p.BadPromotionRate >= 1e-9 && p.BadPromotionRate <= 0.5):
		return fieldErrorf("badPromotionRate", "must be from 1e-9 to 0.5; 5%% is 0.05")
	case p.Phases < 0 || p.Phases > 10_000:
		return fieldErrorf("phases", "must be from 1 to 10000")
	case p.Judge != MethodSequential && p.Judge != MethodKayenta:
		return fieldErrorf("judge", "%.40q is unknown; use sequential or kayenta", p.Judge)
	case !(p.PassScore > 0 && p.PassScore <= 100):
		return fieldErrorf("passScore", "must be above 0, and at most 100")
	case !(p.MarginalScore > 0 && p.MarginalScore <= p.PassScore):
		return fieldErrorf("marginalScore", "must be above 0, and at most passScore")
	}
	for group, weight := range p.GroupWeights {
		if !isCount(weight) {
			return fieldErrorf("groupWeights."+group, "must be zero or more")
		}
	}
	return nil
}

func (m Metric) validate() error {
	switch {
	case m.Name == "":
		return fieldErrorf("name", "give the metric a name")
	case m.Kind != Ratio && m.Kind != Histogram && m.Kind != Gauge && m.Kind != Mean:
		return fieldErrorf("kind", "%.40q is unknown; use ratio, histogram, mean or gauge", m.Kind)
	case m.Direction != "" && m.Direction != Increase && m.Direction != Decrease && m.Direction != Either:
		return fieldErrorf("direction", "%.40q is unknown; use increase, decrease or either", m.Direction)
	case !isCount(m.Tolerance.Relative):
		return fieldErrorf("tolerance.relative", "must be zero or more; 20%% is 0.2")
	case !isCount(m.Tolerance.Absolute):
		return fieldErrorf("tolerance.absolute", "must be zero or more")
	case m.Kind == Histogram && !(m.Quantile > 0 && m.Quantile < 1):
		return fieldErrorf("quantile", "must be between 0 and 1, such as 0.95")
	case m.Limit != nil && !isFinite(*m.Limit):
		return fieldErrorf("limit", "must be a finite number")
	case m.Limit != nil && m.Direction == Either:
		return fieldErrorf("limit", "needs a direction of increase or decrease, to be a maximum or a minimum")
	case m.LimitOnly && m.Limit == nil:
		return fieldErrorf("limit", "a metric with limitOnly needs a limit")
	case m.LimitOnly && m.Tolerance != Tolerance{}:
		return fieldErrorf("tolerance", "a metric with limitOnly is not compared with the old version; remove tolerance or limitOnly")
	case m.Global && !m.LimitOnly:
		return fieldErrorf("global", "a metric that belongs to no pod cannot be compared; set limit and limitOnly")
	case !isCount(m.Weight):
		return fieldErrorf("weight", "must be zero or more")
	}
	return validateBuckets(m.Buckets)
}

func validateBuckets(bounds []float64) error {
	if len(bounds) > maxBuckets {
		return fieldErrorf("buckets", "%d buckets are over the limit of %d", len(bounds), maxBuckets)
	}
	for i, bound := range bounds {
		if !isFinite(bound) || i > 0 && bound <= bounds[i-1] {
			return fieldErrorf(fmt.Sprintf("buckets[%d]", i), "bounds must be finite and increasing; leave +Inf out")
		}
	}
	return nil
}

// largest bounds every number that the judge takes in, so that sums of squares stay finite.
const largest = 1e100

func isFinite(x float64) bool { return math.Abs(x) <= largest }
func isCount(x float64) bool  { return x >= 0 && x <= largest }
