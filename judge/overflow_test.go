package judge_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/judge/replay"
)

// failedLatency judges pods that each give these counts and this mean in every step, in buckets that end at 1 s.
func failedLatency(t *testing.T, old, fresh []float64, oldMean, freshMean float64) judge.MetricResult {
	settings := httpSettings()
	settings.Metrics = settings.Metrics[1:2]
	settings.Metrics[0].Buckets = []float64{.25, .5, 1}
	j, err := replay.NewJudge(settings)
	require.NoError(t, err)
	pods := func(group string, counts []float64, mean float64) (samples []judge.Sample) {
		for _, pod := range []string{"a", "b", "c"} {
			samples = append(samples, judge.Sample{Pod: group + pod, Counts: counts, Sum: 1000 * mean, HasSum: true})
		}
		return samples
	}
	for range 40 {
		_, err := j.Observe(judge.Step{{Canary: pods("canary", fresh, freshMean), Control: pods("control", old, oldMean), Main: pods("main", old, oldMean)}})
		require.NoError(t, err)
	}
	result := j.Result()
	require.Equal(t, judge.Fail, result.Verdict, result.Summary)
	return result.Metrics[0]
}

func TestAFailPastTheLastBucketQuotesWhatWasMeasured(t *testing.T) {
	both := failedLatency(t, []float64{0, 0, 0, 1000}, []float64{0, 0, 0, 1000}, 3, 9)
	assert.Contains(t, both.Sentence, "latency: mean 9 s vs 3 s")
	assert.True(t, both.ByMean)
	assert.InDelta(t, 9, *both.Canary.Value, 1e-9)
	assert.InDelta(t, 3.6, *both.Limit, 1e-6)

	alone := failedLatency(t, []float64{800, 190, 10, 0}, []float64{300, 200, 100, 400}, 0.2, 2)
	assert.Contains(t, alone.Sentence, "latency: 40% above 1 s vs 0%")
	assert.True(t, alone.PastLastBucket)
	assert.NotContains(t, both.Sentence+alone.Sentence, "p95")

	assert.Contains(t, failedLatency(t, []float64{990, 10, 0, 0}, []float64{0, 500, 500, 0}, 0.1, 0.5).Sentence, "p95")
}
