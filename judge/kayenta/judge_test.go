package kayenta

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/judge"
)

// judged runs one gauge for each factor by which the canary is higher, to the first verdict. NaN is no data.
func judged(t *testing.T, critical bool, factors ...float64) judge.Result {
	t.Helper()
	minute := judge.Duration(time.Minute)
	s := judge.Settings{Policy: judge.Policy{Step: minute, MinDuration: 10 * minute, MaxDuration: 30 * minute}}
	for i := range factors {
		s.Metrics = append(s.Metrics, judge.Metric{
			Name: string(rune('a' + i)), Kind: judge.Gauge, Tolerance: judge.Tolerance{Relative: 0.2}, Critical: critical,
		})
	}
	j, err := New(s)
	require.NoError(t, err)
	for at := range 30 {
		var step judge.Step
		for _, factor := range factors {
			step = append(step, judge.Observation{
				Canary:  []judge.Sample{{Pod: "new", Value: factor * float64(100+at%7)}},
				Control: []judge.Sample{{Pod: "old", Value: float64(100 + at%5)}},
			})
		}
		verdict, err := j.Observe(step)
		require.NoError(t, err)
		if verdict == judge.Pass || verdict == judge.Fail {
			break
		}
	}
	return j.Result()
}

func TestTheScoreDecidesAtSpinnakersLooks(t *testing.T) {
	type outcome struct {
		verdict judge.Verdict
		steps   int
		score   float64
	}
	for name, c := range map[string]struct {
		got  judge.Result
		want outcome
	}{
		"equal":                {judged(t, false, 1), outcome{judge.Pass, 30, 100}},
		"within the tolerance": {judged(t, false, 1.1), outcome{judge.Pass, 30, 100}},
		"under marginal":       {judged(t, false, 1, 2), outcome{judge.Fail, 10, 50}},
		"marginal":             {judged(t, false, 1, 1, 1, 1, 2), outcome{judge.Fail, 30, 80}},
		"critical":             {judged(t, true, 1, 1, 1, 1, 2), outcome{judge.Fail, 10, 0}},
		"no data":              {judged(t, false, 1, 1, math.NaN()), outcome{judge.NoData, 30, 0}},
	} {
		assert.Equal(t, c.want, outcome{c.got.Verdict, c.got.Steps, c.got.Score}, name)
	}
}

func TestTheToleranceHoldsForAReferenceOfZeroOrLess(t *testing.T) {
	minute := judge.Duration(time.Minute)
	for levels, want := range map[[2]float64]judge.Verdict{
		{-100, -50}: judge.Fail, {-100, -90}: judge.Pass, {-100, -200}: judge.Pass, {0, 4}: judge.Pass, {0, 6}: judge.Fail,
	} {
		j, err := New(judge.Settings{
			Policy:  judge.Policy{Step: minute, MinDuration: 10 * minute, MaxDuration: 10 * minute},
			Metrics: []judge.Metric{{Name: "a", Kind: judge.Gauge, Tolerance: judge.Tolerance{Relative: 0.2, Absolute: 5}}},
		})
		require.NoError(t, err)
		for range 10 {
			_, err := j.Observe(judge.Step{{Control: []judge.Sample{{Pod: "old", Value: levels[0]}}, Canary: []judge.Sample{{Pod: "new", Value: levels[1]}}}})
			require.NoError(t, err)
		}
		assert.Equal(t, want, j.Result().Verdict, levels)
	}
}

func TestZAgreesWithCountingPairs(t *testing.T) {
	x, y := []float64{1.5, 4, 6, 9, 11}, []float64{1, 2, 3, 5, 7, 8}
	var above float64
	for _, a := range x {
		for _, b := range y {
			if a > b {
				above++
			}
		}
	}
	assert.InDelta(t, (above-5*6/2-0.5)/math.Sqrt(5*6*12/12), newRankTest(x, y).z(0), 1e-12)
}

// verdictOn gives one metric the same observation in each of ten steps.
func verdictOn(t *testing.T, m judge.Metric, o judge.Observation) judge.Result {
	t.Helper()
	minute := judge.Duration(time.Minute)
	m.Name = "a"
	j, err := New(judge.Settings{Policy: judge.Policy{Step: minute, MinDuration: 10 * minute, MaxDuration: 10 * minute}, Metrics: []judge.Metric{m}})
	require.NoError(t, err)
	for range 10 {
		_, err := j.Observe(judge.Step{o})
		require.NoError(t, err)
	}
	return j.Result()
}

func TestAMeanIsTakenOverAPodsStrata(t *testing.T) {
	for _, kind := range []judge.Kind{judge.Mean, judge.Histogram} {
		pod := func(name string, each float64) (samples []judge.Sample) {
			for _, route := range []string{"/a", "/b"} {
				samples = append(samples, judge.Sample{Pod: name, Stratum: route, Total: 50, Counts: []float64{50}, Sum: 50 * each, HasSum: true})
			}
			return samples
		}
		m := judge.Metric{Kind: kind, Tolerance: judge.Tolerance{Relative: 0.2}}
		if kind == judge.Histogram {
			m.Quantile = 0.95
		}
		assert.Equal(t, judge.Pass, verdictOn(t, m, judge.Observation{Canary: pod("new", 1.1), Control: pod("old", 1)}).Verdict, kind)
		slow := verdictOn(t, m, judge.Observation{Canary: pod("new", 2), Control: pod("old", 1)})
		assert.Equal(t, judge.Fail, slow.Verdict, kind)
		assert.Equal(t, 1, slow.Metrics[0].Canary.Pods, kind)
	}
}

func TestALimitAloneNeedsNoReference(t *testing.T) {
	m, queues := judge.Metric{Kind: judge.Gauge, Limit: new(10.0), LimitOnly: true}, []judge.Sample{{Pod: "a", Value: 1}, {Pod: "b", Value: 15}}
	assert.Equal(t, judge.Pass, verdictOn(t, m, judge.Observation{Canary: queues}).Verdict)
	assert.Equal(t, judge.Fail, verdictOn(t, m, judge.Observation{Canary: queues[1:], Control: queues[1:]}).Verdict)
	assert.Equal(t, judge.NoData, verdictOn(t, m, judge.Observation{Control: queues}).Verdict)
	m.Global = true
	assert.Equal(t, "a: 15 over 10 points; the hard limit was 10", verdictOn(t, m, judge.Observation{Canary: queues}).Summary, "the worst series decides")
}
