package judge

import (
	"fmt"
	"slices"
)

// stepsToAppear is how many steps a canary that was there from the start may take to be found and scraped.
const stepsToAppear = 3

// lateCanaryGuard withholds a pass from a canary that appeared after the start.
type lateCanaryGuard struct {
	inner    Judge
	settings Settings
	steps    int
	// unlisted and silent are the numbers of steps before a canary pod was first listed, and before one first had data.
	unlisted, silent int
}

// GuardLateCanary makes a judge, which counts minDuration from the first step, pass no canary that has not itself been
// watched for that long. The settings are the judge's own, with their defaults.
func GuardLateCanary(j Judge, s Settings) Judge {
	s.Metrics = slices.Clone(s.Metrics)
	return &lateCanaryGuard{inner: j, settings: s}
}

func (g *lateCanaryGuard) Observe(step Step) (Verdict, error) {
	verdict, err := g.inner.Observe(step)
	if err == nil {
		g.count(step)
	}
	if verdict == Pass && g.stepsOwed() > 0 {
		verdict = g.settings.undecidedAfter(g.steps)
	}
	return verdict, err
}

func (g *lateCanaryGuard) Result() Result {
	r, owed := g.inner.Result(), g.stepsOwed()
	if owed > 0 && (r.Verdict == Pass || r.Remaining > 0) {
		r.Remaining = max(r.Remaining, lasting(float64(owed), g.settings.Step))
	}
	if owed == 0 {
		return r
	}
	watched := lasting(float64(g.steps-g.absent()), g.settings.Step)
	late := fmt.Sprintf("so far, but the canary appeared only %s before the last step, and minDuration is %s",
		shortDuration(watched), shortDuration(g.settings.MinDuration))
	if r.Verdict == Pass {
		r.Verdict, r.Reason, r.Summary = g.settings.undecidedAfter(g.steps), ReasonMinDuration, "every metric is within its tolerance "+late
	}
	if r.Advance.Verdict == Pass {
		r.Advance = Advance{r.Verdict, ReasonMinDuration, "no metric shows a large regression " + late}
	}
	return r
}

func (g *lateCanaryGuard) count(step Step) {
	var listed, heard bool
	for i := range step {
		m := &g.settings.Metrics[i]
		if m.Advisory || step[i].Gap != "" {
			continue
		}
		listed = listed || len(step[i].Canary) > 0
		heard = heard || slices.ContainsFunc(step[i].Canary, func(s Sample) bool { return s.Unusable(m.Kind) == "" })
	}
	if g.unlisted == g.steps && !listed {
		g.unlisted++
	}
	if g.silent == g.steps && !heard {
		g.silent++
	}
	g.steps++
}

// absent is the number of steps before the canary appeared. A counter's first scrape lists its pod but gives no
// count yet, so that is when it appeared, if data soon follows.
func (g *lateCanaryGuard) absent() int {
	if g.silent-g.unlisted <= stepsToAppear {
		return g.unlisted
	}
	return g.silent
}

// stepsOwed is how much longer a late canary must be watched.
func (g *lateCanaryGuard) stepsOwed() int {
	if g.absent() <= stepsToAppear {
		return 0
	}
	return max(0, g.absent()+g.settings.StepsIn(g.settings.MinDuration)-g.steps)
}
