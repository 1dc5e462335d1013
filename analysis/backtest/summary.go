package backtest

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/haldane-dev/haldane/judge"
)

// confidence is that of the bound on false rollbacks.
const confidence = 0.95

// results are the verdicts of one experiment, by trial.
type results []result

func (all results) outcomes() Outcomes {
	o := Outcomes{Trials: len(all)}
	for _, r := range all {
		switch r.Verdict {
		case judge.Pass:
			o.Pass++
		case judge.Fail:
			o.Fail++
		case judge.NoData:
			o.NoData++
		case judge.Inconclusive, judge.Undecided:
			o.Inconclusive++
		}
	}
	return o
}

// timesTo counts a trial that ends otherwise as never reaching the verdict: leaving it out would flatter the template.
func (all results) timesTo(verdict judge.Verdict, step judge.Duration) Times {
	var steps []int
	for _, r := range all {
		if r.Verdict == verdict {
			steps = append(steps, r.Steps)
		}
	}
	return all.timesOf(steps, step)
}

func (all results) timesToAdvance(step judge.Duration) Times {
	var steps []int
	for _, r := range all {
		if r.advanced > 0 {
			steps = append(steps, r.advanced)
		}
	}
	return all.timesOf(steps, step)
}

func (all results) timesOf(steps []int, step judge.Duration) Times {
	slices.Sort(steps)
	by := func(percent int) judge.Duration {
		if rank := (percent*len(all) + 99) / 100; rank > 0 && rank <= len(steps) {
			return judge.Duration(steps[rank-1]) * step
		}
		return 0
	}
	return Times{by(50), by(90)}
}

// heldBy names the commonest cause of not passing.
func (all results) heldBy() (commonest string) {
	counts := map[string]int{}
	for _, r := range all {
		for _, m := range r.Metrics {
			if r.Verdict != judge.Pass && !m.Advisory && m.Verdict == r.Verdict {
				counts[m.Name+": "+string(m.Reason)]++
			}
		}
	}
	for _, cause := range slices.Sorted(maps.Keys(counts)) {
		if counts[cause] > counts[commonest] {
			commonest = cause
		}
	}
	return commonest
}

// span is the steps that a trial read.
type span struct{ from, end int }

// disjoint is the most spans that share no step.
func disjoint(spans []span) (count int) {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.end, b.end) })
	free := math.MinInt
	for _, s := range spans {
		if s.from >= free {
			count, free = count+1, s.end
		}
	}
	return count
}

// upperBound is Clopper and Pearson's one-sided bound on a rate that was seen in n independent trials.
func upperBound(rate float64, n int) float64 {
	seen := rate * float64(n)
	if seen >= float64(n) {
		return 1
	}
	return distuv.Beta{Alpha: seen + 1, Beta: float64(n) - seen}.Quantile(confidence)
}

// trialsToShow is how many independent trials, with no rollback among them, bring upperBound down to a rate.
func trialsToShow(rate float64) int {
	return int(math.Ceil(math.Log(1-confidence) / math.Log1p(-rate)))
}
