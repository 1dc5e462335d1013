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

// ShareAbove is the highest share that p, seen in n trials, lies z standard errors below: where the likelihood
// has fallen by exp(−z²/2). Unlike p + z·√(p(1−p)/n), it holds where few events are seen, or none. A share over 1 is
// taken as a Poisson rate.
func ShareAbove(p, n, z float64) float64 {
	if p > 1 {
		root := math.Sqrt(p) + z/(2*math.Sqrt(n))
		return root * root
	}
	fall := z * z / (2 * n)
	if p <= 0 {
		return -math.Expm1(-fall)
	}
	// Newton's method on u = −ln(1 − share), in which the divergence is convex, from a start beyond the root.
	entropy := -p*math.Log(p) - (1-p)*math.Log(max(1-p, 1e-300))
	u := (fall + entropy) / (1 - p)
	if start := p + fall + math.Sqrt(fall*fall+2*p*fall); start < 1 {
		u = min(u, -math.Log1p(-start))
	}
	for i := 0; i < 4 && u < 30; i++ {
		share := -math.Expm1(-u)
		slope := 1 - p/share
		if !(slope > 1e-6) {
			break
		}
		u -= ((1-p)*u - p*math.Log(share) - entropy - fall) / slope
	}
	return max(p, -math.Expm1(-u))
}

// ShareBelow mirrors ShareAbove.
func ShareBelow(p, n, z float64) float64 {
	if p > 1 {
		root := max(0, math.Sqrt(p)-z/(2*math.Sqrt(n)))
		return root * root
	}
	return min(p, 1-ShareAbove(1-p, n, z))
}

// Mixture is a one-sided confidence sequence that is tightest where it matters to a pass. It is the bound for an
// estimate whose standard error is 1/r of the room that it has: the z at which the likelihood ratio of "as good as
// the old version" to "at the limit" reaches 1/alpha. The first is widened to a normal distribution with a quarter
// of the room for its deviation, so that a canary which is a little worse passes too. By Ville's inequality a canary
// at the limit ever crosses it with probability at most alpha, and the number of looks does not enter.
func Mixture(alpha, r float64) float64 {
	r = min(max(r, 1e-3), 1e3)
	k := r * r / 16
	return (math.Sqrt(r*r+k*(r*r+(1+k)*(math.Log1p(k)-2*math.Log(alpha)))) - r) / k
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
