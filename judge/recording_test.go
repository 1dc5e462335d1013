package judge_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/judge/kayenta"
)

func oneOf[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

func oddSettings(rng *rand.Rand) judge.Settings {
	s := httpSettings()
	s.WarmUp, s.MaxDuration = oneOf(rng, 0, 0, seconds(40)), seconds(300)
	for i := range s.Metrics {
		m := &s.Metrics[i]
		m.Tolerance = judge.Tolerance{Relative: oneOf(rng, 0, 0.2, 3), Absolute: oneOf(rng, 0, 0.01, 50)}
		m.Advisory = i > 0 && rng.IntN(2) == 0
		if m.Direction = oneOf(rng, judge.Increase, judge.Decrease, judge.Either); m.Direction != judge.Either {
			m.Limit = oneOf(rng, nil, nil, new(0.5))
		}
	}
	s.Metrics[latencyMetric].Buckets = []float64{0.1, 1}
	return s
}

// oddStep has pods that come and go, restart, change their buckets and give any number at all.
func oddStep(rng *rand.Rand, at int, wildness float64) judge.Step {
	number := func(usual float64) float64 {
		if rng.Float64() < wildness {
			return oneOf(rng, 0, 0, 1e-300, 0.3, 1, 1e6, 1e99, math.NaN(), math.Inf(1))
		}
		return usual
	}
	step := make(judge.Step, 3)
	for m := range step {
		for _, group := range []*[]judge.Sample{&step[m].Canary, &step[m].Control, &step[m].Main} {
			for _, pod := range rng.Perm(3)[:oneOf(rng, 0, 1, 2, 3, 3, 3, 3)] {
				s := judge.Sample{Pod: fmt.Sprint("pod-", pod), Age: seconds(float64(15 * pod * (at % 17)))}
				s.Events, s.Total, s.Value = number(2), number(100), number(5)*oneOf(rng, 1, 1.1, 1-20*wildness)
				s.Counts = []float64{number(50), number(49), number(1)}
				if rng.Float64() < wildness {
					s.Buckets, s.Gap = oneOf(rng, nil, []float64{-1, 0}, []float64{0.1, 5}), oneOf(rng, "", "", judge.Stale)
				}
				*group = append(*group, s)
			}
		}
		if rng.Float64() < wildness/2 {
			step[m].Gap = judge.QueryFailed
		}
	}
	return step
}

func TestAnyStepsGiveAResultThatMarshalsAndThatTheirRecordingReplays(t *testing.T) {
	notANumber := regexp.MustCompile(`(NaN|Inf)(%| against| in | re)|of [-+]?(NaN|Inf)|%!`)
	for name, create := range map[string]func(judge.Settings) (judge.Judge, error){
		"sequential": judge.New,
		"kayenta":    kayenta.New,
	} {
		for run := range 5 * *runs {
			rng := rand.New(rand.NewPCG(*seed, uint64(run)))
			settings, wildness := oddSettings(rng), oneOf(rng, 0, 0.01, 0.1, 0.6)
			live, err := create(settings)
			require.NoError(t, err)
			recording := judge.NewRecording("odd", settings)
			for at := range rng.IntN(50) {
				step := oddStep(rng, at, wildness)
				require.NoError(t, recording.Append(step))
				_, err := live.Observe(step)
				require.NoError(t, err)
				result := live.Result()
				_, err = json.Marshal(result)
				require.NoError(t, err, "%s, run %d", name, run)
				require.NotRegexp(t, notANumber, result.Summary, "%s, run %d", name, run)
			}

			text, err := json.Marshal(recording)
			require.NoError(t, err)
			var stored judge.Recording
			require.NoError(t, json.Unmarshal(text, &stored))
			again, err := create(stored.Settings())
			require.NoError(t, err)
			replayed, err := judge.Replay(again, &stored)
			require.NoError(t, err)
			require.Equal(t, live.Result(), replayed, "%s, run %d", name, run)
		}
	}
}
