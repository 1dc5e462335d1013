package judge_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/judge"
)

// BenchmarkStep is one more step of a healthy analysis of three metrics, by its pods and its age in steps.
func BenchmarkStep(b *testing.B) {
	for _, size := range []struct{ pods, age int }{{20, 40}, {20, 1000}, {20, 20_000}, {200, 1000}} {
		b.Run(fmt.Sprintf("pods=%d/age=%d", size.pods, size.age), func(b *testing.B) {
			w := newWorld(1, 1)
			w.sizes = [3]int{size.pods / 4, size.pods / 4, size.pods / 2}
			steps := make([]judge.Step, 101)
			for i := range steps {
				steps[i] = w.next()
			}
			j, seen := aged(b, w.settings, steps, size.age), size.age
			for b.Loop() {
				// Starting again keeps the age within a factor of two of the one named.
				if seen == 2*size.age {
					b.StopTimer()
					j, seen = aged(b, w.settings, steps, size.age), size.age
					b.StartTimer()
				}
				if verdict, err := j.Observe(steps[seen%len(steps)]); err != nil || verdict == judge.Fail {
					b.Fatal(verdict, err) // a failed analysis does no work
				}
				seen++
			}
		})
	}
}

func aged(b *testing.B, s judge.Settings, steps []judge.Step, age int) judge.Judge {
	b.Helper()
	j, err := judge.New(s)
	require.NoError(b, err)
	for i := range age {
		_, err := j.Observe(steps[i%len(steps)])
		require.NoError(b, err)
	}
	return j
}

// BenchmarkStepWithStrata is one more step of two metrics on ten pods, by the number of routes.
func BenchmarkStepWithStrata(b *testing.B) {
	for _, count := range []int{4, 40, 10_000} {
		b.Run(fmt.Sprintf("routes=%d", count), func(b *testing.B) {
			w, routes := newWorld(1, 1), make([]route, count)
			for i := range routes {
				routes[i] = route{fmt.Sprint("/", i), 1 / float64(count), 1, 0.5, 0}
			}
			web(routes...)(w)
			w.sizes, w.usual.rps, w.settings.FalseRollbackRate = [3]int{2, 2, 6}, 100, 1e-9
			steps := make([]judge.Step, min(41, 2+40_000/count))
			for i := range steps {
				steps[i] = w.next()[:usageMetric]
			}
			w.settings.Metrics = w.settings.Metrics[:usageMetric]
			j, seen := aged(b, w.settings, steps, len(steps)), 0
			for b.Loop() {
				if verdict, err := j.Observe(steps[seen%len(steps)]); err != nil || verdict == judge.Fail {
					b.Fatal(verdict, err)
				}
				seen++
			}
		})
	}
}
