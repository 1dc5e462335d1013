package evidence

import "math"

// State is what a metric's evidence comes to.
type State int

// The states: those of a metric that nothing holds, those that fail it, and those that withhold a pass.
const (
	NeedsEvidence State = iota
	Within

	Worse
	FailingPod
	OverLimit

	WarmingUp
	NoTraffic
	IdleReference
	SharedOutage
	SharedIncident
	MostlyFailing
	NearLimit
	PastLastBucket
	MergedBuckets
	BlindBucket
	HiddenShift
	Unsteady
	ColdStart
	RecentHarm
	OwnBursts
	SuspectPod
	Rising
	QuietPods
)

// Failed reports whether the state fails the canary.
func (s State) Failed() bool { return s >= Worse && s <= OverLimit }

// Shared reports whether the state is an incident of every group.
func (s State) Shared() bool { return s >= SharedOutage && s <= MostlyFailing }

// Finding is a state with the comparison behind it.
type Finding struct {
	State State
	Comparison
	// Harm is set where the canary is estimated past a limit, and Cleared where it is shown not to be grossly worse
	// and nothing but evidence is lacking.
	Harm, Cleared bool
	// Owed is set where only MoreSteps steps are lacking for a pass.
	Owed bool
	// Stratum or Pod is set where the finding is about that one. PodValue is the pod's.
	Stratum, Pod string
	PodValue     float64

	// MoreSteps is about how many more a verdict needs; it is 0 if unknown, and +Inf if only more pods would help.
	MoreSteps float64
	// Requests is about how many the canary must serve in all, for a verdict.
	Requests float64

	BurstsSetAside, BucketsDiffer, InIncident bool
	// IncidentSteps is how many the comparison leaves out, since the old pods were disturbed.
	IncidentSteps, Quiet int
	// Coarse is the bucket that holds the quantile, if it says too little for the tolerance.
	Coarse *[2]float64
}

// Comparison is in the metric's own unit. Best and Worst, which may be infinite, bound the canary's value.
type Comparison struct {
	Canary, Reference Side
	Against, OldPods  int
	// ControlSick is set where the control is clearly worse than main, and Unmatched where most of the canary's
	// requests are in strata that the old pods lack. ByMean is set where a histogram has only a sum.
	ControlSick, Unmatched, ByMean bool
	Limit                          float64
	Best, Worst                    float64
	// LastSteps is the window's length, or 0 for the whole analysis.
	LastSteps int
	// Overflow is set where the canary's quantile lies past a histogram's last bucket, so that its value is only a guess.
	Overflow *Overflow
}

// Overflow is what was measured of a quantile that no bucket holds. Each pair is the canary's and the reference's.
type Overflow struct {
	// Bound is the last bucket's, and Shares are of the requests above it.
	Bound  float64
	Shares [2]float64
	// Means are set where the reference's quantile lies there too, and both have sums. The comparison then rests on those.
	Means [2]float64
}

// Side is one group's estimate. It has no value where N is 0.
type Side struct {
	Value, N float64
	Pods     int
}

// describe gives a window's estimates, with no interval.
func (t *tracker) describe(w *window) Comparison {
	c := Comparison{Against: Both, Best: math.Inf(-1), Worst: math.Inf(1), ByMean: t.byMean()}
	if w.from().step > 0 {
		c.LastSteps = w.steps
	}
	if !w.usable() {
		return c
	}
	now, then := t.now.pairing[w.view].requests, w.from().pairing[w.view].requests
	control, main := now[Control]-then[Control], now[Main]-then[Main]
	switch {
	case main < nothing && control > 0 || t.against == Control:
		c.Against = Control
	case control < nothing || t.against == Main:
		c.Against, c.ControlSick = Main, t.against == Main
	}
	counted := t.variation(w).counted
	c.OldPods = counted[2]
	c.Canary = Side{t.value(w.canary), w.n, counted[0]}
	c.Reference = Side{t.value(w.reference), max(control+main, min(1, w.referenceN)), counted[1]}
	c.Limit, c.Unmatched = t.value(w.reference+t.allowed(w)), w.unmatched > 0.5
	c.Overflow = t.overflow(w)
	return c
}

func (t *tracker) overflow(w *window) *Overflow {
	if t.Kind != Quantile || t.byMean() {
		return nil
	}
	seen, expected, last := w.seen.histogram(), w.expected.histogram(), t.metric.grid.Len()-1
	if t.reader.Bucket(seen.Counts, seen.N) != last {
		return nil
	}
	o := &Overflow{Shares: [2]float64{seen.Counts[last] / seen.N, expected.Counts[last] / expected.N}}
	o.Bound, _ = t.metric.grid.Span(last)
	if t.reader.Bucket(expected.Counts, expected.N) == last && seen.Mean > 0 && expected.Mean > 0 {
		o.Means = [2]float64{seen.Mean, expected.Mean}
	}
	return o
}

func (t *tracker) byMean() bool { return t.Kind == Quantile && t.metric.grid.Len() == 1 }

// explain adds the interval: each end is the bound that the verdict on that side uses.
func (t *tracker) explain(w *window) Comparison {
	c := t.describe(w)
	if w.usable() {
		c.Best, c.Worst = t.value(w.canary-t.failDoubt(w).total()), t.value(w.canary+t.passDoubt(w).total())
	}
	return c
}
