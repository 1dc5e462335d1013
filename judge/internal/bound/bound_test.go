package bound

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/stat/distuv"
)

func TestCrossingIsVillesBoundIntegratedOverTheFirstLook(t *testing.T) {
	normal := distuv.UnitNormal
	mixture := func(z float64) float64 { return normal.CDF(z) * math.Exp(z*z/2) }
	for _, a := range []float64{0.5, 1, 2.5, 4} {
		later := quad.Fixed(func(z float64) float64 { return normal.Prob(z) * mixture(z) / mixture(a) }, -12, a, 200, nil, 0)
		assert.InEpsilon(t, normal.Survival(a)+later, crossing(a), 1e-6, a)
	}
}

func TestASequenceIsCrossedNoMoreOftenThanItsRateHoweverOftenOneLooks(t *testing.T) {
	const alpha, walks, first = 0.1, 1000, 5
	rng, sequence := rand.New(rand.NewPCG(1, 2)), NewSequence(alpha)
	var crossed, naive int
	for range walks {
		sum, over, overNaive := 0.0, 0, 0
		for n := 1; n <= 400; n++ {
			sum += rng.NormFloat64()
			if z := sum / math.Sqrt(float64(n)); n >= first && z > Fixed(alpha) {
				if overNaive = 1; z > sequence.At(n, first) {
					over = 1
				}
			}
		}
		crossed, naive = crossed+over, naive+overNaive
	}
	assert.Less(t, float64(crossed), alpha*walks)
	assert.Greater(t, float64(crossed), alpha*walks/5, "the bound is not wastefully wide")
	assert.Greater(t, float64(naive), 3*alpha*walks, "a fixed bound does not keep its rate")
}

func TestTheMixtureIsCrossedNoMoreOftenThanItsRateHoweverOftenOneLooks(t *testing.T) {
	const alpha, runs = 0.1, 2000
	random, crossed := rand.New(rand.NewPCG(1, 1)), 0.0
	for range runs {
		sum := 0.0
		for n := 1.0; n <= 400; n++ {
			if sum += random.NormFloat64(); sum/math.Sqrt(n) > Mixture(alpha, math.Sqrt(n)/3) {
				crossed++
				break
			}
		}
	}
	assert.InDelta(t, 0.8*alpha, crossed/runs, 0.2*alpha, "at most the rate, and not much less")
}

func TestSpendingNeverPassesItsBudget(t *testing.T) {
	var spent float64
	for k := 1; k <= 999; k++ {
		spent += distuv.UnitNormal.Survival(Spend(0.01, k))
	}
	assert.InEpsilon(t, 0.01*999/1000, spent, 1e-6)
}

func TestStudentIsCloseToTheExactQuantile(t *testing.T) {
	for _, df := range []float64{3, 4, 7, 20, 1000} {
		for _, z := range []float64{1.645, 2.5, 3.5} {
			exact := distuv.StudentsT{Sigma: 1, Nu: df}.Quantile(distuv.UnitNormal.CDF(z))
			assert.InEpsilon(t, exact, Student(z, df), 0.06, "df %v, z %v", df, z)
		}
	}
}

// Chernoff's bound holds for any count, and the normal one nearly does where there are many events.
func TestShareBoundsCoverTheExactBinomial(t *testing.T) {
	const z = 2.5
	for _, n := range []float64{10, 60, 400, 3000} {
		for _, p := range []float64{0.001, 0.01, 0.05, 0.3, 0.9} {
			var under, over float64
			for k := 0.0; k <= n; k++ {
				chance := distuv.Binomial{N: n, P: p}.Prob(k)
				if ShareAbove(k/n, n, z) < p {
					under += chance
				}
				if ShareBelow(k/n, n, z) > p {
					over += chance
				}
			}
			most := math.Exp(-z * z / 2)
			if n*p*(1-p) > 10 {
				most = 2 * distuv.UnitNormal.Survival(z)
			}
			assert.Less(t, max(under, over), most, "n %v, p %v", n, p)
		}
	}
}

func TestSurpriseBoundsTheExactBinomialTail(t *testing.T) {
	assert.InDelta(t, -10*math.Log(0.2), Surprise(10, 10, 0.2), 1e-9)
	for k := 1.0; k <= 20; k++ {
		assert.LessOrEqual(t, distuv.Binomial{N: 40, P: 0.2}.Survival(k-1), math.Exp(-Surprise(k, 40, 0.2))+1e-12, k)
	}
}
