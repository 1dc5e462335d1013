package backtest

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/haldane-dev/haldane/judge"
)

func errorsMetric() judge.Metric {
	return judge.Metric{Name: "errors", Kind: judge.Ratio, Tolerance: judge.Tolerance{Relative: 0.5, Absolute: 0.002}}
}

// historyOf has a step a minute, and trials of at most 12. A pod for which sample gives no name is absent.
func historyOf(t testing.TB, metric judge.Metric, steps, pods int, sample func(step, pod int) judge.Sample) *History {
	recording := judge.NewRecording("", judge.Settings{Metrics: []judge.Metric{metric}, Policy: judge.Policy{
		Step: judge.Duration(time.Minute), MinDuration: judge.Duration(3 * time.Minute), MaxDuration: judge.Duration(12 * time.Minute),
	}})
	for step := range steps {
		var main []judge.Sample
		for pod := range pods {
			if s := sample(step, pod); s.Pod != "" {
				main = append(main, s)
			}
		}
		require.NoError(t, recording.Append(judge.Step{{Main: main}}))
	}
	return newHistory(time.Unix(0, 0), recording)
}

func serving(requests, errorShare float64) func(step, pod int) judge.Sample {
	random := rand.New(rand.NewPCG(1, 1))
	return func(_, pod int) judge.Sample {
		return judge.Sample{Pod: fmt.Sprint("pod", pod), Total: requests, Events: binomial(requests, errorShare, random)}
	}
}

func routed(percentages ...float64) Options {
	plan := func(percent float64, pods int) Groups {
		groups := Groups{Canary: int(math.Ceil(percent / 100 * float64(pods))), Percent: percent}
		if percent <= 25 {
			groups.Control = groups.Canary
		}
		return groups
	}
	return Options{Percentages: percentages, ControlUpTo: 25, Plan: plan, Trials: 20, Seed: 1}
}

func TestTheLastPhaseIsTheLowestWithEnoughTraffic(t *testing.T) {
	history := historyOf(t, errorsMetric(), 100, 8, serving(2000, 0.001))
	report, err := Run(t.Context(), history, routed(0.1, 25))
	require.NoError(t, err)
	assert.Equal(t, new(25.0), report.LastPhase)
	assert.Equal(t, Outcomes{Trials: 20, Inconclusive: 20}, report.Phases[0].Outcomes)
	assert.Zero(t, report.Phases[0].TimeToPass)
	assert.Equal(t, "errors: NeedsEvidence", report.Phases[0].HeldBy)
	assert.InDelta(t, 0.001, report.Phases[0].Share, 1e-9)
	assert.Zero(t, report.FalseRollbacks.Count)
	assert.LessOrEqual(t, report.FalseRollbacks.Independent, 100/12, "each trial read 12 steps")

	slight, gross := report.Regressions[0], report.Regressions[2]
	assert.Equal(t, 20, gross.Fail)
	assert.Positive(t, gross.TimeToFail.P90)
	assert.Less(t, slight.To, gross.To)
	assert.LessOrEqual(t, slight.Pass, 3, "it is past the tolerance")

	again, err := Run(t.Context(), history, routed(0.1, 25))
	require.NoError(t, err)
	assert.Equal(t, report, again)
}

func TestAPodThatIsAlwaysBrokenShowsAsFalseRollbacks(t *testing.T) {
	healthy := serving(2000, 0.001)
	report, err := Run(t.Context(), historyOf(t, errorsMetric(), 60, 4, func(step, pod int) judge.Sample {
		s := healthy(step, pod)
		if pod == 0 {
			s.Events = 600
		}
		return s
	}), routed(25))
	require.NoError(t, err)
	f := report.FalseRollbacks
	assert.InDelta(t, 0.25, f.Rate, 0.2, "it is the canary in about one deal of four")
	assert.Greater(t, f.UpperBound, f.Rate)
	require.NotEmpty(t, f.Examples)
	assert.Equal(t, []string{"pod0"}, f.Examples[0].Canary)
}

func TestATooNarrowToleranceIsWidened(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	metric := judge.Metric{Name: "memory", Kind: judge.Gauge, Tolerance: judge.Tolerance{Relative: 0.05}}
	report, err := Run(t.Context(), historyOf(t, metric, 60, 12, func(_, pod int) judge.Sample {
		return judge.Sample{Pod: fmt.Sprint("pod", pod), Value: 100 + float64(pod) + random.NormFloat64()}
	}), routed(25))
	require.NoError(t, err)
	assert.Nil(t, report.LastPhase)
	require.NotNil(t, report.Tolerances[0].Suggested)
	assert.Greater(t, report.Tolerances[0].Suggested.Relative, 0.05)
	assert.GreaterOrEqual(t, report.WithAdvice.Pass, 19)
}

func TestNoTrialMixesVersionsOrOutlastsItsPods(t *testing.T) {
	// The old ReplicaSet runs for steps 0 to 29, and the new one from 10 on.
	history := historyOf(t, errorsMetric(), 60, 7, func(step, pod int) judge.Sample {
		switch {
		case pod < 4 && step < 30:
			return judge.Sample{Pod: fmt.Sprint("shop-7d9c6b5f4d-aaaa", pod), Total: 1}
		case pod >= 4 && step >= 10:
			return judge.Sample{Pod: fmt.Sprint("shop-5f4d7d9c6b-aaaa", pod), Total: 1}
		}
		return judge.Sample{}
	})
	assert.Len(t, history.cohort(18), 4)
	assert.Len(t, history.cohort(19), 3)
	assert.Len(t, history.starts(), 49)
}

func TestTooLittleHistoryAndAnInterruptAreErrors(t *testing.T) {
	_, err := Run(t.Context(), historyOf(t, errorsMetric(), 11, 4, serving(10, 0)), routed(5))
	require.ErrorContains(t, err, "lower maxDuration")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = Run(ctx, historyOf(t, errorsMetric(), 20, 4, serving(10, 0)), routed(5))
	require.ErrorIs(t, err, context.Canceled)
}

func TestTheLayoutGivesTheCanaryItsRealShare(t *testing.T) {
	assert.Equal(t, layout{canary: 2, control: 2, keep: 0.6}, roundKeep(layoutOf(Groups{2, 2, 20}, 6)), "6+2+2 pods")
	assert.Equal(t, layout{canary: 1, control: 1, keep: 0.1}, roundKeep(layoutOf(Groups{1, 1, 1}, 10)))
	assert.Equal(t, layout{canary: 5, keep: 1}, roundKeep(layoutOf(Groups{5, 0, 50}, 10)))
	assert.Equal(t, layout{canary: 5, keep: 1, short: true}, layoutOf(Groups{8, 0, 80}, 10))
}

func roundKeep(l layout) layout {
	l.keep = math.Round(l.keep*1e6) / 1e6
	return l
}

// Against a twin that knows the distribution: requests 30% slower, counted in the same buckets.
func TestASlowdownMovesRequestsAsSlowerRequestsWould(t *testing.T) {
	metric := judge.Metric{Kind: judge.Histogram, Quantile: 0.95, Buckets: []float64{0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5}}
	counted := func(median float64) (counts []float64) {
		latency, below := distuv.LogNormal{Mu: math.Log(median), Sigma: 0.6}, 0.0
		for _, bound := range append(metric.Buckets[:7:7], math.Inf(1)) {
			counts, below = append(counts, math.Round(1e6*(latency.CDF(bound)-below))), latency.CDF(bound)
		}
		return counts
	}
	sample := judge.Sample{Counts: counted(0.04)}
	c := newCurve(pooled(metric, sample))
	assert.InEpsilon(t, distuv.LogNormal{Mu: math.Log(0.04), Sigma: 0.6}.Quantile(0.95), c.quantile(0.95), 0.01)
	c.slowDown(&sample, metric.Buckets, 1.3, rand.New(rand.NewPCG(1, 1)))
	for i, want := range counted(0.052) {
		assert.InDelta(t, want, sample.Counts[i], 10+5*math.Sqrt(want), "bucket %d", i)
	}
}

func TestEachRegressionHasItsStatedSize(t *testing.T) {
	good := judge.Metric{Name: "orders", Kind: judge.Ratio, Direction: judge.Decrease, Tolerance: judge.Tolerance{Relative: 0.1}}
	floor := judge.Metric{Name: "hits", Kind: judge.Gauge, Direction: judge.Decrease, Tolerance: judge.Tolerance{Relative: 0.1, Absolute: 1}}
	for want, metric := range map[float64]judge.Metric{0.2 + 2*0.102: errorsMetric(), 0.16: good, 38: floor} {
		sample := judge.Sample{Pod: "pod", Total: 1e6, Events: 2e5, Value: 50}
		history := historyOf(t, metric, 12, 1, func(int, int) judge.Sample { return sample })
		random := rand.New(rand.NewPCG(1, 1))
		worsen := history.regression(trial{pods: history.pods}, 0, 2, random)
		thin(&sample, nil, 0.5, random)
		worsen(&sample)
		assert.InEpsilon(t, want, level(metric, pooled(metric, sample)), 0.02, metric.Name)
		assert.InEpsilon(t, 5e5, sample.Total, 0.01)
	}
}

func TestTheBoundOnFalseRollbacks(t *testing.T) {
	// By definition, a rate at the bound gives so few rollbacks only one time in twenty.
	for _, seen := range []float64{0, 1, 7} {
		assert.InDelta(t, 0.05, distuv.Binomial{N: 40, P: upperBound(seen/40, 40)}.CDF(seen), 1e-6)
	}
	assert.LessOrEqual(t, upperBound(0, trialsToShow(0.01)), 0.01)
	assert.Greater(t, upperBound(0, trialsToShow(0.01)-1), 0.01)
	assert.Equal(t, 3, disjoint([]span{{0, 10}, {0, 3}, {2, 5}, {3, 6}, {6, 7}}))
}

// BenchmarkADayOfTwentyPods runs the default backtest, after the fetch, on a ratio, a histogram and a gauge.
func BenchmarkADayOfTwentyPods(b *testing.B) {
	bounds := []float64{0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10}
	recording := judge.NewRecording("", judge.Settings{
		Policy: judge.Policy{Step: judge.Duration(15 * time.Second), MinDuration: judge.Duration(5 * time.Minute)},
		Metrics: []judge.Metric{
			errorsMetric(),
			{Name: "latency", Kind: judge.Histogram, Quantile: 0.95, Buckets: bounds, Tolerance: judge.Tolerance{Relative: 0.2}},
			{Name: "memory", Kind: judge.Gauge, Tolerance: judge.Tolerance{Relative: 0.2}},
		},
	})
	random, latency := rand.New(rand.NewPCG(1, 1)), distuv.LogNormal{Mu: math.Log(0.04), Sigma: 0.7}
	for range 24 * 60 * 4 {
		step := make(judge.Step, 3)
		for pod := range 20 {
			name, counts, below := fmt.Sprint("pod", pod), make([]float64, len(bounds)+1), 0.0
			for i, bound := range bounds {
				counts[i], below = binomial(300, latency.CDF(bound)-below, random), latency.CDF(bound)
			}
			step[0].Main = append(step[0].Main, judge.Sample{Pod: name, Total: 300, Events: binomial(300, 0.002, random)})
			step[1].Main = append(step[1].Main, judge.Sample{Pod: name, Counts: counts})
			step[2].Main = append(step[2].Main, judge.Sample{Pod: name, Value: 200 + float64(pod) + random.NormFloat64()})
		}
		require.NoError(b, recording.Append(step))
	}
	options := routed(5, 10, 25, 50)
	options.Trials = 200
	for b.Loop() {
		_, err := Run(b.Context(), newHistory(time.Unix(0, 0), recording), options)
		require.NoError(b, err)
	}
}

func TestAdviceNamesWhatHeldTheWidestTolerance(t *testing.T) {
	advice, err := adviseOn(errorsMetric(), func(tried judge.Tolerance) (string, error) { return fmt.Sprint("held at ", tried.Relative), nil })
	require.NoError(t, err)
	assert.Nil(t, advice.Suggested)
	assert.Equal(t, "held at 5", advice.HeldBy)
}

func TestAPanicInATrialIsAnError(t *testing.T) {
	b := &backtest{Options: Options{Plan: func(float64, int) Groups { panic("odd plan") }}}
	_, err := b.run(t.Context(), []trial{{}}, experiment{})
	assert.ErrorContains(t, err, "odd plan")
}

func pooled(m judge.Metric, s judge.Sample) (all judge.Pool) {
	all.Add(&m, s)
	return all
}
