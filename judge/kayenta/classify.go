// Package kayenta gives the verdicts of Kayenta's NetflixACAJudge-v1.0.
//
// Classify and Score are that judge exactly, its passes on no data included. New applies them to an analysis,
// where missing data never passes.
package kayenta

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/haldane-dev/haldane/judge"
)

// Class is Kayenta's verdict on one metric.
type Class string

// The classes, as Kayenta spells them.
const (
	Pass             Class = "Pass"
	High             Class = "High"
	Low              Class = "Low"
	Nodata           Class = "Nodata"
	NodataFailMetric Class = "NodataFailMetric"
	Error            Class = "Error"
)

// Options are a metric's settings under analysisConfigurations.canary. The zero value has Kayenta's defaults.
type Options struct {
	// Direction is the way that is bad. Here the empty one is Either.
	Direction judge.Direction
	// ReplaceNaN makes NaN 0, where the default drops it.
	ReplaceNaN bool
	// RemoveOutliers drops values more than OutlierFactor (0 is 3) interquartile ranges out.
	RemoveOutliers bool
	OutlierFactor  float64

	Critical, MustHaveData bool

	// CLES measures the effect as the chance that a canary value is the greater, not as the ratio of the means.
	CLES bool
	// The effect sizes from which a difference counts, and counts as critical. Nil is 1, or 0.5 with CLES.
	AllowedIncrease, AllowedDecrease, CriticalIncrease, CriticalDecrease *float64
}

// Classification is the result for one metric.
type Classification struct {
	Class Class
	// Critical is set where the metric failed critically.
	Critical bool
	// Ratio is the canary's mean over the control's. It is NaN if either is 0.
	Ratio               float64
	Experiment, Control Stats

	shift *shift
}

// Stats describes one side after cleaning. All are 0 for an empty side.
type Stats struct {
	Min, Max, Mean, Std float64
	Count               int
}

// strictness is fixed in Kayenta, though its own tests vary it.
type strictness struct{ tolerance, confidence float64 }

// Classify compares the canary's values with the control's. Their order does not matter.
func Classify(experiment, control []float64, o Options) Classification {
	return classify(experiment, control, o, strictness{tolerance: 0.25, confidence: 0.98})
}

func classify(experiment, control []float64, o Options, s strictness) Classification {
	x, y := o.clean(experiment), o.clean(control)
	c := Classification{Class: Pass, Ratio: 1, Experiment: describe(x), Control: describe(y)}
	if len(x) == 0 || len(y) == 0 {
		c.Class, c.Critical = o.withoutData()
		return c
	}
	if x[0] == x[len(x)-1] && y[0] == y[len(y)-1] && x[0] != y[0] {
		// Kayenta's noise is unseeded. Ours is seeded, so that a verdict can be replayed.
		noise := rand.New(rand.NewPCG(1, 1)) //nolint:gosec // it breaks ties, and guards nothing
		jitter(x, noise)
		jitter(y, noise)
	} else if slices.Equal(x, y) || x[0] == x[len(x)-1] && y[0] == y[len(y)-1] {
		return c
	}
	interval, ok := newRankTest(x, y).interval(s.confidence)
	if !ok {
		c.Class = Error
		return c
	}
	c.Ratio, c.shift = meanRatio(x, y), &interval
	effect, neutral := c.Ratio, new(1.0)
	if o.CLES {
		effect, neutral = cles(x, y), new(0.5)
	}
	// An effect that is NaN is taken to be large enough.
	atLeast := func(size *float64) bool { return !(effect < *cmp.Or(size, neutral)) }
	atMost := func(size *float64) bool { return !(effect > *cmp.Or(size, neutral)) }
	switch band := s.tolerance * math.Abs(interval.estimate); {
	case o.Direction != judge.Decrease && interval.lower > band && atLeast(o.AllowedIncrease):
		c.Class, c.Critical = High, o.Critical && atLeast(o.CriticalIncrease)
	case o.Direction != judge.Increase && interval.upper < -band && atMost(o.AllowedDecrease):
		c.Class, c.Critical = Low, o.Critical && atMost(o.CriticalDecrease)
	}
	return c
}

func (o Options) withoutData() (class Class, critical bool) {
	switch {
	case o.ReplaceNaN:
		return Pass, false
	case o.MustHaveData && !o.Critical:
		return NodataFailMetric, false
	}
	return Nodata, o.Critical
}

// clean returns a sorted copy, without NaN and, if asked, outliers.
func (o Options) clean(values []float64) []float64 {
	kept := make([]float64, 0, len(values))
	for _, v := range values {
		if !math.IsNaN(v) {
			kept = append(kept, v)
		} else if o.ReplaceNaN {
			kept = append(kept, 0)
		}
	}
	slices.Sort(kept)
	if !o.RemoveOutliers || len(kept) == 0 {
		return kept
	}
	low, high := fences(kept, cmp.Or(o.OutlierFactor, 3))
	low, high = min(low, percentile(kept, 1)), max(high, percentile(kept, 99))
	return slices.DeleteFunc(kept, func(v float64) bool { return v < low || v > high })
}

// fences are Tukey's.
func fences(sorted []float64, factor float64) (low, high float64) {
	first, third := percentile(sorted, 25), percentile(sorted, 75)
	reach := float64(factor * (third - first))
	return first - reach, third + reach
}

// percentile is R's type 7, which gonum does not have.
func percentile(sorted []float64, p float64) float64 {
	whole, part := math.Modf(float64(len(sorted)-1) * p / 100)
	if i := int(whole); part > 0 {
		return sorted[i] + float64(part*(sorted[i+1]-sorted[i]))
	}
	return sorted[int(whole)]
}

func describe(sorted []float64) Stats {
	if len(sorted) == 0 {
		return Stats{}
	}
	s := Stats{Min: sorted[0], Max: sorted[len(sorted)-1], Mean: mean(sorted), Count: len(sorted)}
	if len(sorted) > 1 {
		s.Std = stat.StdDev(sorted, nil)
	}
	return s
}

func jitter(values []float64, noise *rand.Rand) {
	for i, v := range values {
		values[i] += float64(1e-5 * v * noise.NormFloat64())
	}
	slices.Sort(values)
}

func mean(values []float64) float64 { return floats.SumCompensated(values) / float64(len(values)) }

func meanRatio(x, y []float64) float64 {
	if mean(x) == 0 || mean(y) == 0 {
		return math.NaN()
	}
	return mean(x) / mean(y)
}

// cles is the share of pairs in which x is the greater, a tie counting half. Both are sorted.
func cles(x, y []float64) float64 {
	var pairs float64
	below, upTo := 0, 0
	for _, v := range x {
		for below < len(y) && y[below] < v {
			below++
		}
		for upTo < len(y) && y[upTo] <= v {
			upTo++
		}
		pairs += float64(below+upTo) / 2
	}
	return pairs / float64(len(x)) / float64(len(y))
}
