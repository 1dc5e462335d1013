// Package bound holds the judge's mathematics: how many standard errors an estimate may stray by chance.
package bound

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// Fixed is the z that a standard normal variable exceeds with probability alpha: the bound for one look.
func Fixed(alpha float64) float64 { return -distuv.UnitNormal.Quantile(alpha) }

// Sequence is a one-sided confidence sequence for the mean of Gaussian noise.
//
// With z the running mean's error in standard errors after n steps, Φ(z)·exp(z²/2)/√n is the mixture, flat over
// λ > 0, of the martingales exp(λ·S − λ²·n/2). Ville's inequality from step m on, integrated over z at m, bounds
// the chance that z ever reaches √(a² + ln(n/m)) by crossing(a). This is Robbins and Siegmund's boundary.
type Sequence struct{ start float64 }

// NewSequence returns the sequence that is ever crossed with probability at most alpha, for alpha in (0, 0.5].
func NewSequence(alpha float64) Sequence {
	low, high := 0.0, 30.0
	for range 50 {
		if mid := (low + high) / 2; crossing(mid) > alpha {
			low = mid
		} else {
			high = mid
		}
	}
	return Sequence{high}
}

// crossing is 1 − Φ(a) + φ(a)·(a + φ(a)/Φ(a)).
func crossing(a float64) float64 {
	density, tail := distuv.UnitNormal.Prob(a), distuv.UnitNormal.CDF(-a)
	return tail + density*(a+density/(1-tail))
}

// At is the bound after n steps, where the first look that counts is after first steps.
func (s Sequence) At(n, first int) float64 {
	return math.Sqrt(s.start*s.start + math.Log(max(1, float64(n)/float64(first))))
}

// Spend is the bound for the k-th (from 1) of endlessly many looks that share alpha, as alpha/(k·(k+1)).
func Spend(alpha float64, k int) float64 { return Fixed(alpha / (float64(k) * float64(k+1))) }

// Student widens z to the quantile of Student's t with the same tail, for a variance estimated with df degrees
// of freedom. It is a closed form, since gonum's exact quantile alone would cost a step's whole time budget.
// Fewer than three degrees of freedom count as three.
func Student(z, df float64) float64 {
	df = max(df, 3)
	return math.Sqrt(df * math.Expm1(z*z*(df-1.5)/((df-1)*(df-1))))
}

// ShareAbove is z standard errors above a share p seen in n trials, on the arcsine scale, where a binomial's
// variance is 1/(4n) whatever p is. Half an event is added, so that seeing none still leaves room for some.
// A share over 1 is taken as a Poisson rate.
func ShareAbove(p, n, z float64) float64 {
	if p > 1 {
		root := math.Sqrt(p) + z/(2*math.Sqrt(n))
		return root * root
	}
	angle := math.Asin(math.Sqrt(min(1, p+0.5/n))) + z/(2*math.Sqrt(n))
	sine := math.Sin(min(angle, math.Pi/2))
	return max(p, sine*sine)
}

// ShareBelow mirrors ShareAbove.
func ShareBelow(p, n, z float64) float64 {
	if p > 1 {
		root := max(0, math.Sqrt(p)-z/(2*math.Sqrt(n)))
		return root * root
	}
	angle := math.Asin(math.Sqrt(max(0, min(p, 1-0.5/n)))) - z/(2*math.Sqrt(n))
	sine := math.Sin(max(angle, 0))
	return min(p, sine*sine)
}

// Surprise is Chernoff's exponent for k or more successes in n trials of chance p in (0, 1): that has probability
// at most exp(−Surprise). It is 0 where k is no more than expected.
func Surprise(k, n, p float64) float64 {
	if k <= n*p {
		return 0
	}
	surprise := k * math.Log(k/(n*p))
	if k < n {
		surprise += (n - k) * math.Log((n-k)/(n*(1-p)))
	}
	return surprise
}
