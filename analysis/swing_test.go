package analysis

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/haldane-dev/haldane/judge"
)

func TestSwingIsWhatLasts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	wave := func(at int, period float64) float64 { return math.Sin(2 * math.Pi * float64(at) / period) }
	one := func(sum float64) []judge.Sample { return []judge.Sample{{Sum: sum, Total: 1}} }
	for name, c := range map[string]struct {
		kind        judge.Kind
		samples     func(at int) []judge.Sample
		least, most float64
	}{
		"noise":       {judge.Mean, func(int) []judge.Sample { return one(100 + 10*random.NormFloat64()) }, 0, 12},
		"a slow wave": {judge.Mean, func(at int) []judge.Sample { return one(100 + 20*wave(at, 120) + 10*random.NormFloat64()) }, 60, 100},
		"a fast wave": {judge.Mean, func(at int) []judge.Sample { return one(100 + 20*wave(at, 7)) }, 0, 20},
		"one incident": {judge.Mean, func(at int) []judge.Sample {
			if at/6 == 3 {
				return one(5000)
			}
			return one(100 + random.NormFloat64())
		}, 0, 5},
		"a changing mix of steady routes": {judge.Mean, func(at int) []judge.Sample {
			return []judge.Sample{{Stratum: "fast", Sum: 10, Total: 1}, {Stratum: "slow", Sum: 500 * float64(at), Total: float64(at)}}
		}, 0, 1e-6},
		"errors between 1% and 3%": {judge.Ratio, func(at int) []judge.Sample { return []judge.Sample{{Events: 20 + 10*wave(at, 120), Total: 1000}} }, 0.03, 0.05},
	} {
		var p timeBefore
		for at := range 120 {
			p.steps = append(p.steps, judge.Step{{Main: c.samples(at)}})
		}
		result := judge.Result{Metrics: []judge.MetricResult{{Name: "m", Reference: judge.Estimate{Value: new(1.0)}}}}
		swing := p.swings([]judge.Metric{{Name: "m", Kind: c.kind}}, &result, 15*time.Second)["m"]
		assert.True(t, swing >= c.least && swing <= c.most, "%s: %g", name, swing)
	}
}
