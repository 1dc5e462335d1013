// Package evidence weighs one metric, in one direction, step by step.
//
// Its unit is the level: a share, a mean, or the logarithm of a quantile, signed so that higher is always worse.
// What the canary served in each step and stratum is set against what the old pods would have made of the same
// requests, so that whatever all groups share cancels out.
//
// Metric.Observe adds a step to running sums. Metric.Find reads them, and runs the checks of checks.go in order.
package evidence

import (
	"math"
	"time"

	"github.com/haldane-dev/haldane/judge/internal/buckets"
)

// Kind is what a metric compares.
type Kind int

// The kinds.
const (
	Share Kind = iota
	Quantile
	Mean
	Gauge
)

// The groups, and then the two old ones taken together.
const (
	Canary = iota
	Control
	Main
	Both
)

// Config is a valid metric, with its share of the error budgets.
type Config struct {
	Kind Kind
	// Sign is 1 where higher is worse, and -1 where lower is.
	Sign               float64
	Relative, Absolute float64
	Quantile           float64
	Buckets            []float64
	HardLimit          *float64
	// LimitOnly leaves the tolerance out. OfRequests is set where the counts are of the requests that pods are sent.
	LimitOnly, OfRequests bool
	// Bursty is set where a burst of bad events may be chance, as a pause may.
	Bursty bool

	FailRate, PassRate float64
	Step, WarmUp       time.Duration
	// MaxSteps is maxDuration.
	MaxSteps int
	// Without names a check to leave out, so that tests can show what it is for.
	Without string
}

// Reading is one pod's data in one stratum and step.
type Reading struct {
	Pod, Stratum string
	// Unsorted is set where the stratum is all that fits in no other.
	Unsorted bool
	Age      time.Duration // zero is unknown
	// Absent is set where the pod is listed without usable data.
	Absent bool
	// N counts requests, or is 1 for a gauge. Sum is the events or the values, unless NoSum is set.
	N, Sum         float64
	NoSum          bool
	Bounds, Counts []float64
}

// Load is what is known of a step's traffic beforehand.
type Load struct {
	// Shares add up to 1, or are all 0.
	Shares [Both]float64
	// Grown is set where the canary's share has just grown, so that a pass needs new steps. ControlBusier is set where
	// main's pods have far less to do than the control's, so that they may well be quicker and use less.
	Grown, ControlBusier bool
}

func (c *Config) level(value float64) float64 {
	if c.Kind == Quantile {
		value = buckets.Log(value)
	}
	return c.Sign * value
}

func (c *Config) value(level float64) float64 {
	switch c.Kind {
	case Quantile:
		return buckets.Exp(c.Sign * level)
	case Share:
		return max(0, c.Sign*level)
	}
	return c.Sign*level + 0 // never -0
}

// room is how far above a reference level the canary's may be, to be worse by a relative and an absolute amount.
func (c *Config) room(reference, relative, absolute float64) float64 {
	value := c.value(reference)
	room := math.Abs(value)*relative + absolute
	if c.Kind != Quantile {
		return room
	}
	return c.level(value+c.Sign*room) - reference
}

// tolerance is never quite zero, so that rounding cannot tell equal values apart.
func (c *Config) tolerance(reference float64) float64 {
	return c.room(reference, max(c.Relative, 1e-9), c.Absolute)
}

// gross is the room beyond which the canary is grossly worse.
func (c *Config) gross(reference float64) float64 {
	if c.Kind == Share {
		return 2*c.tolerance(reference) + grossShare
	}
	return max(2*c.tolerance(reference), c.room(reference, math.Abs(math.Pow(grossRatio, c.Sign)-1), c.Absolute))
}

// leverage is how much the limit moves when the reference level does.
func (c *Config) leverage(reference float64) float64 {
	switch {
	case c.Kind == Quantile:
		return 1
	case reference < 0:
		return math.Abs(1 - c.Relative)
	}
	return 1 + c.Relative
}

// stepsIn is the number of steps that cover d.
func (c *Config) stepsIn(d time.Duration) int { return int((d-1)/c.Step) + 1 }

// briefest is the fewest steps that outlast a burst.
func (c *Config) briefest() int { return min(firstFail, max(Recent, c.stepsIn(longestBurst))) }

func square(x float64) float64 { return x * x }
