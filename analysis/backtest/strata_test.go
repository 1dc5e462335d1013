package backtest

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/judge"
)

func TestMeansRoutesAndLimitsAreBacktested(t *testing.T) {
	fifth := judge.Tolerance{Relative: 0.2}
	recording := judge.NewRecording("", judge.Settings{
		Policy: judge.Policy{Step: judge.Duration(time.Minute), MinDuration: judge.Duration(3 * time.Minute), MaxDuration: judge.Duration(20 * time.Minute)},
		Metrics: []judge.Metric{
			{Name: "mean", Kind: judge.Mean, Tolerance: fifth},
			{Name: "summary", Kind: judge.Histogram, Quantile: 0.95, Tolerance: fifth},
			{Name: "memory", Kind: judge.Gauge, LimitOnly: true, Limit: new(200.0)},
			{Name: "lag", Kind: judge.Gauge, LimitOnly: true, Global: true, Limit: new(10.0)},
		},
	})
	random := rand.New(rand.NewPCG(1, 1))
	for range 60 {
		step := judge.Step{3: {Canary: []judge.Sample{{Pod: "all", Value: 5}}}}
		for pod := range 8 {
			name := fmt.Sprint("pod", pod)
			for i, route := range []string{"/fast", "/slow"} {
				requests := binomial(1000, 0.5, random)
				sum := requests * float64(1+2*i) * (1 + random.NormFloat64()/50)
				step[0].Main = append(step[0].Main, judge.Sample{Pod: name, Stratum: route, Total: requests, Sum: sum})
				step[1].Main = append(step[1].Main, judge.Sample{Pod: name, Stratum: route, Counts: []float64{requests}, Sum: sum, HasSum: true})
			}
			step[2].Main = append(step[2].Main, judge.Sample{Pod: name, Value: 100 + random.NormFloat64()})
		}
		require.NoError(t, recording.Append(step))
	}
	report, err := Run(t.Context(), newHistory(time.Unix(0, 0), recording), routed(10))
	require.NoError(t, err)
	assert.Equal(t, Outcomes{Trials: 20, Pass: 20}, report.Phases[0].Outcomes, report.Phases[0].HeldBy)
	assert.Len(t, report.Tolerances, 2, "a limit has no tolerance to advise on")
	var caught []string
	for _, r := range report.Regressions {
		if r.Times == 2 {
			caught = append(caught, fmt.Sprintf("%s: %.2g to %.2g, %d", r.Metric, r.From, r.To, r.Fail))
		}
	}
	assert.Equal(t, []string{"mean: 2 to 2.8, 20", "summary: 2 to 2.8, 20", "memory: 1e+02 to 3e+02, 20"}, caught)
}

func TestAThinnedSumFollowsTheRequestsThatAreKept(t *testing.T) {
	random, bounds := rand.New(rand.NewPCG(1, 1)), []float64{1, 100}
	for range 20 {
		s := judge.Sample{Counts: []float64{100, 1, 0}, Sum: 100, HasSum: true}
		thin(&s, bounds, 0.5, random)
		assert.InDelta(t, s.Counts[0]/2+s.Counts[1]*50, s.Sum, 1e-9)
	}
}
