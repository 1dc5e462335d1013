package judge_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/judge"
)

// A check that no family needs is to be deleted. To see all that one is for, run the simulations with -without.
func TestEachCheckIsNeededBySomeFamily(t *testing.T) {
	families := slices.Concat(healthyFamilies(), brokenFamilies(), ordinaryFamilies())
	for check, name := range map[string]string{
		"outage":          "outage in warm-up",
		"worse":           "slower",
		"steady":          "restart",
		"most pods":       "busy neighbour",
		"not fading":      "JIT without control",
		"failing pod":     "one pod of twenty fails",
		"over limit":      "past a hard limit",
		"stratum":         "a rare route is slow",
		"count":           "a quarter of requests hang",
		"no traffic":      "traffic stops",
		"shared outage":   "most requests fail everywhere",
		"near limit":      "past a hard limit everywhere",
		"coarse buckets":  "slower inside one bucket",
		"recent harm":     "a little slower at the end",
		"own bursts":      "one wide burst in long",
		"suspect pod":     "one pod of twenty errs",
		"suspect stratum": "a rare route slows just in time",
		"rising":          "a heap leaks",
		"quiet pods":      "most pods go dark",
		"idle pods":       "idle old pod",
		"bursts aside":    "frequent error bursts",
		"later half":      "JIT",
		"last look":       "wander",
	} {
		t.Run(check, func(t *testing.T) {
			f := families[slices.IndexFunc(families, func(f family) bool { return f.name == name })]
			// cost is the steps to a verdict, and far more for none or a wrong one.
			cost := func(run int, without string) int {
				w := f.world(run)
				w.without = without
				r, err := w.judged()
				require.NoError(t, err)
				switch r.Verdict.Concluded() {
				case f.wrong():
					return 1_000_000
				case judge.Inconclusive:
					return 1000
				}
				return r.Steps
			}
			for run := range 60 {
				if cost(run, check) >= 2*cost(run, "") {
					return
				}
			}
			t.Errorf("%q is judged as well without it", name)
		})
	}
}
