package judge_test

import (
	"flag"
	"fmt"
	"hash/fnv"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/judge"
)

var (
	runs    = flag.Int("runs", 3, "the fewest simulated releases in each family; from 100, the table is printed")
	seed    = flag.Uint64("seed", 1, "seed of the simulations")
	without = flag.String("without", "", "the name of a check to leave out")
	explain = flag.Bool("explain", false, "print each simulated release that was judged wrongly, or not at all")
)

// truth is what a family's canary really is.
type truth string

const (
	healthy truth = "healthy" // it should pass
	broken  truth = "broken"  // it should fail
	unsafe  truth = "unsafe"  // it must not pass, and no verdict is owed
	sparse  truth = "sparse"  // it must not fail, and no verdict is owed
)

type family struct {
	truth  truth
	name   string
	traits []trait
}

func is(t truth, name string, traits ...trait) family { return family{t, name, traits} }

func healthyFamilies() []family {
	coarse := bucketed(0.01, 0.1, 1, 10)
	return []family{
		is(healthy, "steady"),
		is(healthy, "steady for long", soak),
		is(healthy, "slightly slower", atLeast(2), canaryHas(slow(1.05))),
		is(healthy, "error bursts", bursts(50, errorBurst)),
		is(healthy, "error bursts for long", soak, bursts(50, errorBurst)),
		is(healthy, "frequent error bursts", soak, atLeast(2), bursts(15, errorBurst)),
		is(healthy, "clumped errors", soak, clumpedErrors),
		is(healthy, "pauses", soak, bursts(40, pause)),
		is(healthy, "gauge spikes", soak, bursts(60, spike)),
		is(healthy, "uneven pods", soak, atLeast(2), unevenPods),
		is(healthy, "uneven error rates", soak, traffic(100, 2000), unevenErrors),
		is(healthy, "shared drift", soak, sharedDrift, missedScrapes),
		is(healthy, "cold start", coldStart(0.7, 2)),
		is(healthy, "slow cold start", coldStart(2, 5)),
		is(healthy, "cold start without control", atLeast(2), noControl, coldStart(0.7, 4)),
		is(healthy, "cold start with errors", coldErrors),
		is(healthy, "cold start with errors at 60 s scrapes", scrapeEvery(60), coldErrors),
		is(healthy, "declared warm-up", declaredWarmUp),
		is(healthy, "restart", soak, restart),
		is(healthy, "restart with warm-up", soak, declaredWarmUp, restart),
		is(healthy, "pod replaced", soak, replaced),
		is(healthy, "missed scrapes", missedScrapes),
		is(healthy, "blackout", blackout),
		is(healthy, "blackout for long", soak, blackout),
		is(healthy, "shared incident early", incident(6, canary, control, old)),
		is(healthy, "shared incident", soak, incident(100, canary, control, old)),
		is(sparse, "shared incident to the end", soak, lastingIncident),
		is(healthy, "control incident", soak, incident(100, control)),
		is(healthy, "main incident", soak, incident(100, old)),
		is(healthy, "sick control", sickGroup(control)),
		is(healthy, "sick pod in main", sickPod(old)),
		is(healthy, "sick pod in control", sickPod(control)),
		is(healthy, "busy neighbour", soak, atLeast(2), busyNeighbour),
		is(healthy, "aged main", agedMain),
		is(healthy, "unequal groups", unequalGroups),
		is(healthy, "one pod a side", sized(1, 1, 0)),
		is(healthy, "no main for long", soak, atLeast(2), noMain),
		is(healthy, "30 s scrapes", scrapeEvery(30), coldStart(0.4, 1)),
		is(healthy, "60 s scrapes", scrapeEvery(60)),
		is(healthy, "low traffic", atLeast(2), traffic(1, 4)),
		is(sparse, "very low traffic", traffic(0.01, 0.5)),
		is(healthy, "very high traffic", soak, traffic(2000, 50000)),
		is(healthy, "tiny values", tinyValues),
		is(healthy, "negative values", negativeValues),
		is(healthy, "constant values", constantValues),
		is(healthy, "tied values", soak, tiedValues),
		is(healthy, "noisy values", noisyValues),
		is(healthy, "coarse buckets", coarse),
		is(healthy, "coarse buckets for long", soak, coarse),
		is(healthy, "two humps", twoHumps),
		is(healthy, "two humps for long", soak, twoHumps),
		is(healthy, "heavy tail", heavyTail),
		is(healthy, "light tail", soak, lightTail),
		is(healthy, "idle old pod", soak, sized(2, 2, 5), func(w *world) { w.onPod(control, hungry(0.2)) }),
		is(healthy, "control retired", soak, func(w *world) { w.on(between(10+w.IntN(80), math.MaxInt, dark), control) }),
		is(healthy, "lagging incident", soak, laggingIncident),
		is(healthy, "two incidents", soak, incident(30, canary, control, old), incident(90, canary, control, old)),
		is(healthy, "many errors as a rule", func(w *world) { w.usual.errors = w.spread(0.02, 0.3) }),
		is(healthy, "sawtooth gauge", atLeast(2), sawtooth),
		is(healthy, "sawtooth gauge for long", soak, sawtooth),
		is(healthy, "fixes errors", func(w *world) { w.on(errs(0.03), control, old) }),
		is(healthy, "1 s steps", quick),
		is(healthy, "1 s steps, shared outage", quick, raggedOutage),
	}
}

func brokenFamilies() []family {
	slower, coarse := canaryHas(slow(1.45)), bucketed(0.01, 0.1, 1, 10)
	return []family{
		is(broken, "outage", canaryHas(errs(0.4))),
		is(broken, "outage in warm-up", declaredWarmUp, canaryHas(errs(0.4))),
		is(broken, "errors", errorsPast(2.5)),
		is(broken, "slower", slower),
		is(broken, "stalls", canaryHas(stalls(0.08))),
		is(broken, "hungrier", canaryHas(hungry(1.45))),
		is(broken, "late errors", soak, late(errs(0.02))),
		is(broken, "late slowness", soak, late(slow(1.6))),
		is(broken, "growing errors", soak, grows(errs, 0, 0.02)),
		is(broken, "leak", soak, grows(hungry, 1, 1.6)),
		is(broken, "errors come and go", comesAndGoes(errs(0.05))),
		is(broken, "errors come and go for long", soak, comesAndGoes(errs(0.05))),
		is(broken, "slowness comes and goes", comesAndGoes(slow(2.5))),
		is(broken, "errors flicker", soak, flickers(0.25, errs(0.1))),
		is(broken, "one pod fails", atLeast(2), onePodHas(errs(0.1))),
		is(broken, "one pod of twenty fails", sized(20, 20, 20), onePodHas(errs(0.3))),
		is(broken, "one pod of twenty errs", sized(20, 20, 20), traffic(50, 200), onePodHas(errs(0.03))),
		is(broken, "one pod fails late", soak, atLeast(2), onePodHas(between(90, math.MaxInt, errs(0.2)))),
		is(broken, "one pod crawls", atLeast(2), onePodHas(slow(4))),
		is(broken, "errors in a bursty app", bursts(50, errorBurst), canaryHas(errs(0.025))),
		is(broken, "errors in a shared incident", incident(6, canary, control, old), canaryHas(errs(0.015))),
		is(broken, "errors beside a sick control", sickGroup(control), canaryHas(errs(0.02))),
		is(broken, "slower beside a sick control", sickGroup(control), slower),
		is(broken, "slower beside a control incident", incident(3, control), slower),
		is(broken, "slower beside a sick pod", sickPod(old), slower),
		is(broken, "shared bad config", freshHave(errs(0.03))),
		is(broken, "shared slow config", freshHave(slow(1.5))),
		is(broken, "slower after a cold start", coldStart(0.7, 2), slower),
		is(broken, "slower after warm-up", declaredWarmUp, slower),
		is(broken, "slower with uneven pods", atLeast(2), unevenPods, canaryHas(slow(1.6))),
		is(broken, "slower in drift", sharedDrift, missedScrapes, slower),
		is(broken, "slower after a blackout", blackout, slower),
		is(broken, "slower in unequal groups", unequalGroups, slower),
		is(broken, "slower, one pod a side", sized(1, 1, 0), canaryHas(slow(1.6))),
		is(broken, "slower at 60 s scrapes", scrapeEvery(60), slower),
		is(broken, "slower at low traffic", atLeast(2), traffic(1, 4), slower),
		is(broken, "errors at very low traffic", traffic(0.1, 0.5), canaryHas(errs(0.15))),
		is(broken, "errors at very high traffic", traffic(2000, 50000), errorsPast(2)),
		is(broken, "slower in coarse buckets", coarse, canaryHas(slow(1.6))),
		is(broken, "slower with two humps", twoHumps, slower),
		is(broken, "slower with a heavy tail", heavyTail, slower),
		is(broken, "slower with a light tail", lightTail, slower),
		is(broken, "hungrier than control, not main", agedMain, canaryHas(hungry(1.45))),
		is(broken, "hungrier in tiny values", tinyValues, canaryHas(hungry(1.45))),
		is(broken, "hungrier in negative values", negativeValues, canaryHas(hungry(1.45))),
		is(broken, "hungrier in tied values", tiedValues, canaryHas(hungry(1.5))),
		is(broken, "hungrier in noisy values", noisyValues, canaryHas(hungry(1.45))),
		is(broken, "errors after an incident", soak, incident(10, canary, control, old), canaryHas(between(60, math.MaxInt, errs(0.015)))),
		is(broken, "far worse in an incident", soak, func(w *world) { w.on(between(30, 55, errs(0.03)), canary, control, old) }, canaryHas(between(30, 55, errs(0.15)))),
		is(broken, "slower beside a main incident", incident(3, old), slower),
		is(broken, "half the pods fail", sized(4, 4, 6), func(w *world) { w.add(halfThePods(errs(0.05))) }),
		is(broken, "one pod fails at low traffic", atLeast(2), traffic(1, 4), onePodHas(errs(0.3))),
		is(broken, "hungrier in a sawtooth gauge", atLeast(2), sawtooth, canaryHas(hungry(1.6))),
		is(broken, "errors come and go late", soak, comesAndGoes(between(50, math.MaxInt, errs(0.05)))),
		is(broken, "1 s steps, errors", quick, canaryHas(errs(0.2))),
		is(broken, "1 s steps, slower", quick, canaryHas(slow(10))),
		is(broken, "past a hard limit", limited, canaryHas(hungry(1.6))),
		is(unsafe, "past a hard limit everywhere", limited, freshHave(hungry(1.6)), func(w *world) { w.on(hungry(1.6), old) }),
		is(unsafe, "most pods go dark", sized(3, 3, 4), func(w *world) { w.add(halfThePods(between(2, math.MaxInt, dark))) }),
		is(unsafe, "a little slower at the end", soak, canaryHas(between(114, 120, slow(1.3)))),
		is(unsafe, "errors just past", errorsPast(1.3)),
		is(unsafe, "just slower", canaryHas(slow(1.27))),
		is(unsafe, "just slower in coarse buckets", coarse, canaryHas(slow(1.3))),
		is(unsafe, "just slower after a cold start", coldStart(0.7, 2), canaryHas(slow(1.27))),
		is(unsafe, "just hungrier", canaryHas(hungry(1.27))),
		is(unsafe, "one wide burst", wideBurst),
		is(unsafe, "one wide burst in long", soak, wideBurst),
		is(unsafe, "errors in the last minute", soak, canaryHas(between(116, 120, errs(0.03)))),
		is(unsafe, "every request fails everywhere", freshHave(errs(1)), func(w *world) { w.on(errs(1), old) }),
		is(unsafe, "slowness comes and goes late", soak, comesAndGoes(between(50, math.MaxInt, slow(3)))),
		is(unsafe, "rare wide bursts", soak, canaryHas(func(step int, c *condition) { between(0, 2, errs(0.15))((step+10)%24, c) })),
		is(unsafe, "one pod leaks", soak, atLeast(2), onePodHas(func(step int, c *condition) { c.usage *= 1 + float64(step)/30 })),
		is(unsafe, "errors in a lasting incident", lastingIncident, canaryHas(errs(0.015))),
		is(unsafe, "traffic stops", canaryHas(between(3, math.MaxInt, func(_ int, c *condition) { c.rps = 0 }))),
		is(unsafe, "canary goes dark", goesDark(canary)),
		is(unsafe, "old pods go dark", goesDark(control, old)),
		is(unsafe, "all go dark late", soak, goesDark(canary, control, old)),
		is(unsafe, "next to no traffic", traffic(0.001, 0.01)),
		is(unsafe, "slower inside one bucket", bucketed(10), canaryHas(slow(10))),
		is(unsafe, "past the last bucket", bucketed(0.001, 0.002), canaryHas(slow(2))),
	}
}

type outcomes struct {
	runs, wrong, undecided int
	steps                  []int // to each right verdict
}

func (o *outcomes) String() string {
	median := 0
	if slices.Sort(o.steps); len(o.steps) > 0 {
		median = o.steps[len(o.steps)/2]
	}
	share := func(n int) float64 { return 100 * float64(n) / float64(max(1, o.runs)) }
	return fmt.Sprintf("%6.2f%% wrong %6.2f%% undecided %4d steps", share(o.wrong), share(o.undecided), median)
}

func (f family) world(run int) *world {
	stream := fnv.New64()
	stream.Write([]byte(f.name))
	w := newWorld(*seed, stream.Sum64()+uint64(run))
	for _, change := range f.traits {
		change(w)
	}
	return w
}

func (f family) wrong() judge.Verdict {
	if f.truth == healthy || f.truth == sparse {
		return judge.Fail
	}
	return judge.Pass
}

func (f family) simulate(t *testing.T) (o outcomes) {
	t.Helper()
	verdictOwed := f.truth == healthy || f.truth == broken
	for ; o.runs < *runs || (verdictOwed && !undecidedBudget.settled(o.undecided, o.runs)); o.runs++ {
		w := f.world(o.runs)
		r, err := w.judged()
		require.NoError(t, err)
		switch {
		case r.Verdict == f.wrong():
			o.wrong++
		case r.Verdict == judge.Pass || r.Verdict == judge.Fail:
			o.steps = append(o.steps, r.Steps)
			continue
		case !verdictOwed:
			continue
		default:
			o.undecided++
		}
		if *explain {
			fmt.Printf("  %s %d: %s at step %d with %v pods: %s\n", f.name, o.runs, r.Verdict, r.Steps, w.sizes, r.Summary)
		}
	}
	return o
}

func checkFamilies(t *testing.T, families []family) {
	t.Helper()
	totals := map[truth]*outcomes{healthy: {}, sparse: {}, broken: {}, unsafe: {}}
	for _, f := range families {
		t.Run(strings.ReplaceAll(f.name, ",", ""), func(t *testing.T) {
			o := f.simulate(t)
			if *runs >= 100 {
				fmt.Printf("%-8s %-36s %v\n", f.truth, f.name, &o)
			}
			assert.LessOrEqual(t, o.wrong, allowed(0.03, o.runs), "wrong verdicts")
			assert.LessOrEqual(t, o.undecided, allowed(undecidedBudget.limit, o.runs), "undecided, of %d", o.runs)
			all := totals[f.truth]
			*all = outcomes{all.runs + o.runs, all.wrong + o.wrong, all.undecided + o.undecided, append(all.steps, o.steps...)}
		})
	}
	for _, kind := range []truth{healthy, sparse, broken, unsafe} {
		all := totals[kind]
		if *runs >= 100 && all.runs > 0 {
			fmt.Printf("%-8s %-36s %v\n", kind, "ALL", all)
		}
		assert.LessOrEqual(t, all.wrong, allowed(0.005, all.runs), "wrong verdicts on %s canaries", kind)
		assert.LessOrEqual(t, all.undecided, allowed(0.03, all.runs), "undecided on %s canaries", kind)
	}
}

func TestSimulatedHealthyCanariesPass(t *testing.T) { checkFamilies(t, healthyFamilies()) }

func TestSimulatedBrokenCanariesDoNotPass(t *testing.T) { checkFamilies(t, brokenFamilies()) }

func TestSimulatedOrdinaryServicesAreJudgedRightly(t *testing.T) {
	checkFamilies(t, ordinaryFamilies())
}
