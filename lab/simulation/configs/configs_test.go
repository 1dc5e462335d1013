package configs

import (
	"flag"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/workload"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the simulation's first seed")
	seeds     = flag.Uint64("seeds", 200, "how many seeds to simulate")
)

type step = func(podconfig.Observed, time.Time) podconfig.Decision

func play(seed uint64, step step, known map[workload.Template]parsed) *trial {
	tr := newTrial(seed, step, known)
	for range 1 + tr.IntN(16) {
		tr.happen()
	}
	tr.comeToRest()
	return tr
}

func (tr *trial) explain() string {
	const most = 60
	lines := slices.Compact(tr.story)
	if cut := len(lines) - most; cut > 1 && !testing.Verbose() {
		lines = slices.Replace(lines, 1, cut, "... (-v shows all)")
	}
	return strings.Join(lines, "\n") + "\nBROKEN: " + tr.broken
}

func TestMainRunsOnlyApprovedConfig(t *testing.T) {
	var total tally
	known := map[workload.Template]parsed{}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		tr := play(seed, podconfig.Step, known)
		if tr.broken != "" {
			require.FailNowf(t, tr.broken, "run it again with -seed %d -seeds 1\n%s", seed, tr.explain())
		}
		total.promotions, total.evictions = total.promotions+tr.tally.promotions, total.evictions+tr.tally.evictions
		total.rolls, total.undos = total.rolls+tr.tally.rolls, total.undos+tr.tally.undos
	}
	assert.GreaterOrEqual(t, min(total.promotions, total.evictions, total.rolls, total.undos), int(*seeds/20), "the events hardly reach one of these: %+v", total)
}

func misseeing(missee func(*podconfig.Observed)) step {
	return func(seen podconfig.Observed, now time.Time) podconfig.Decision {
		missee(&seen)
		return podconfig.Step(seen, now)
	}
}

func without[A podconfig.Action](seen podconfig.Observed, now time.Time) podconfig.Decision {
	decision := podconfig.Step(seen, now)
	decision.Actions = slices.DeleteFunc(decision.Actions, func(action podconfig.Action) bool {
		_, dropped := action.(A)
		return dropped
	})
	return decision
}

func TestSimulationFindsPlantedBugs(t *testing.T) {
	known := map[workload.Template]parsed{}
	for name, planted := range map[string]struct {
		step
		finding string
	}{
		"pods that started between two writes stay": {misseeing(func(seen *podconfig.Observed) { seen.Pods = nil }), "never approved|cannot start|names a copy"},
		"an edit is let in at once":                 {misseeing(func(seen *podconfig.Observed) { seen.Editing = nil }), "main creates .* never approved"},
		"an edit alone is never held":               {misseeing(func(seen *podconfig.Observed) { seen.Judged = false }), "never approved|what was applied"},
		"the ReplicaSet is never repointed":         {without[podconfig.Point], "never approved|cannot start|come to rest|never let in"},
		"copies are left behind":                    {without[podconfig.DeleteCopy], "leaked: .*-kept-"},
		"retired ReplicaSets are left behind":       {without[podconfig.DeleteReplicaSet], "leaked"},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(500) {
				if tr := play(seed, planted.step, known); tr.broken != "" {
					assert.Regexp(t, planted.finding, tr.broken)
					return
				}
			}
			t.Error("no seed found it")
		})
	}
}
