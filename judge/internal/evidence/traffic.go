package evidence

import (
	"math"

	"github.com/haldane-dev/haldane/judge/internal/bound"
)

// Flow is what the groups' counts of requests show.
type Flow int

// The flows, from the least grave.
const (
	FlowUnknown Flow = iota
	FlowAsIntended
	FlowKept    // clients keep their connections to the old pods
	FlowShort   // the canary may be short, which withholds a pass
	FlowMissing // it is, which fails it
)

// Count is the finding on the requests that each group completed.
type Count struct {
	Flow Flow
	// Measured is each group's recent requests, under the present shares.
	Measured [Both]float64
	// Completed is the canary's requests where it is short, in all or in Stratum, and Due what it should have had.
	Completed, Due float64
	Stratum        string
	// NoControl is set where nothing shows whether fresh pods get their share.
	NoControl bool
}

// Traffic counts a metric's requests against the shares that the groups were meant to get. A request that hangs is in
// no ratio and no histogram, so only this shows it.
type Traffic struct {
	metric           *Metric
	shares           [Both]float64
	measured, listed [Both]float64
	loads            []load // by slot
	// short is for how many steps the canary has not been seen to get its due: in all, and by stratum.
	short [1 + firstSorted + MaxStrata]int
	// fresh is what the control last showed: FlowUnknown, FlowAsIntended or FlowKept.
	fresh Flow
	// steady is the steps since the shares or the canary's pods last changed.
	steady int
	// reached is set once the canary has had its due with the present shares and pods, so that the router knows of both.
	reached bool
}

// The spans over which requests are counted.
const (
	thisStep = iota
	lately
	ever
	spans
)

// load is one pod's requests over each span.
type load struct {
	pod    *pod
	strata uint64
	// due is what its share comes to, and shared its requests in the steps for which that is known.
	due, shared, all, steps [spans]float64
	by                      [][spans]float64 // by stratum
}

// NewTraffic counts the requests of a metric. Its Observe follows each of the metric's.
func NewTraffic(m *Metric) *Traffic { return &Traffic{metric: m} }

func fade(sums *[spans]float64) { sums[thisStep], sums[lately] = 0, loadMemory*sums[lately] }

func add(sums *[spans]float64, n float64) {
	for span := range sums {
		sums[span] += n
	}
}

// Observe counts the metric's present step.
func (t *Traffic) Observe() {
	m, shares := t.metric, t.metric.load.Shares
	if shares != t.shares {
		t.shares, t.measured, t.steady = shares, [Both]float64{}, 0
	}
	var listed, heard, served [Both]float64
	settled := true
	for _, p := range m.pods {
		if p != nil && p.listed == m.steps {
			if listed[p.group]++; p.heard == m.steps {
				heard[p.group]++
			}
			// A pod that has just come, or missed a scrape, has only part of a step to show.
			settled = settled && (p.group != Canary || p.heard == m.steps && !p.warming && (p.born < m.steps-1 || m.steps == 1))
		}
	}
	for _, s := range m.samples {
		served[s.group] += s.tally.n()
	}
	var all, share float64
	for g := range served {
		if heard[g] == 0 && (listed[g] > 0 || g == Canary) {
			return
		}
	}
	if listed[Canary] != t.listed[Canary] {
		t.steady = 0
	}
	t.listed, t.steady, t.reached = listed, t.steady+1, t.reached && t.steady > 0
	for g := range served {
		if t.measured[g] *= loadMemory; heard[g] > 0 {
			t.measured[g] += served[g] * listed[g] / heard[g]
			all, share = all+served[g], share+shares[g]*heard[g]/listed[g]
		}
	}
	if !settled {
		return
	}
	var due [Both]float64
	for g := range due {
		if heard[g] > 0 && share > 0 && shares[Canary] > 0 {
			due[g] = all * shares[g] / share / listed[g]
		}
	}
	t.addStep(due)
}

func (t *Traffic) addStep(due [Both]float64) {
	m := t.metric
	t.loads = append(t.loads, make([]load, len(m.pods)-len(t.loads))...)
	for slot, p := range m.pods {
		l := &t.loads[slot]
		if l.pod != p {
			*l = load{pod: p}
		}
		l.by = append(l.by, make([][spans]float64, len(m.strata)-len(l.by))...)
		for _, sums := range [...]*[spans]float64{&l.due, &l.shared, &l.all, &l.steps} {
			fade(sums)
		}
		for s := range l.by {
			fade(&l.by[s])
		}
		if p != nil && p.heard == m.steps && !p.warming {
			add(&l.due, due[p.group])
			add(&l.steps, 1)
		}
	}
	for _, s := range m.samples {
		if l, n := &t.loads[s.slot], s.tally.n(); n > 0 && !s.warming {
			l.strata |= 1 << s.stratum
			add(&l.all, n)
			if add(&l.by[s.stratum], n); due[s.group] > 0 {
				add(&l.shared, n)
			}
		}
	}
	for stratum := allStrata; stratum < len(m.strata); stratum++ {
		if c := t.compare(stratum, thisStep); c.due > 0 && c.completed < (1-t.margin(stratum)/2)*c.due+math.Sqrt(c.due) {
			t.short[stratum+1]++
		} else if c.due > 0 {
			t.short[stratum+1] = 0
		}
	}
	c := t.compare(allStrata, lately)
	if t.reached = t.reached || c.due > 0 && t.steady >= firstFail && c.completed > (1-missingShare/2)*c.due; c.controlDue > square(clearly) {
		if t.fresh = FlowAsIntended; passedBy(c.control, c.controlDue) {
			t.fresh = FlowKept
		}
	}
}

const allStrata = -1

func (t *Traffic) margin(stratum int) float64 {
	if stratum == allStrata {
		return missingShare
	}
	return missingRoute
}

// passedBy reports whether fresh pods clearly get too little of their due.
func passedBy(completed, due float64) bool {
	return completed < keptShare*due && bound.Surprise(due, completed+due, 0.5) > square(suspect)/4
}

// counts compares the canary's requests with those of the old pods.
type counts struct {
	// completed is the canary's, and due what it would be if its pods were like the old ones, which completed old.
	completed, due, old float64
	// control is the control's, and controlDue what it would be if its pods were like main's.
	control, controlDue float64
	// spread is between the old pods, in the logarithm, and pods says how much of it is in the comparison.
	spread estimate
	pods   float64
}

// compare counts all requests against the shares, or one stratum's against each pod's own total. A stratum is only
// due from the pods that have others in common with those that serve it: another zone's pods owe none of it.
func (t *Traffic) compare(stratum, span int) (c counts) {
	company := ^uint64(0)
	count := func(l *load) (k, of float64) { return l.shared[span], l.due[span] }
	if stratum != allStrata {
		company, count = 0, func(l *load) (k, of float64) { return l.by[stratum][span], l.all[span] }
		for i := range t.loads {
			if l := &t.loads[i]; l.pod != nil && l.pod.group != Canary && l.strata&(1<<stratum) != 0 {
				company |= l.strata &^ (1 << unsorted)
			}
		}
	}
	each := func(visit func(group int, k, of, steps float64)) {
		for i := range t.loads {
			if l := &t.loads[i]; l.pod != nil && (stratum == allStrata || l.strata&company != 0) {
				if k, of := count(l); of > nothing {
					visit(l.pod.group, k, of, l.steps[span])
				}
			}
		}
	}
	var groups [Both]average
	var pods, steps [Both]float64
	each(func(g int, k, of, heard float64) {
		groups[g].add(k/of, of)
		pods[g], steps[g] = pods[g]+1, steps[g]+heard
	})
	old := average{groups[Control].weight + groups[Main].weight, groups[Control].sum + groups[Main].sum}
	if old.sum < nothing || pods[Canary] == 0 {
		return c
	}
	c = counts{completed: groups[Canary].sum, due: groups[Canary].weight * old.mean(), old: old.sum}
	// Probes and scrapes reach each pod alike, whatever its share. Only a control shows how many of those there are.
	if stratum != allStrata || pods[Control] == 0 {
		c.due = min(c.due, steps[Canary]*old.sum/(steps[Control]+steps[Main]))
	}
	if pods[Control] > 0 {
		c.due = min(c.due, groups[Canary].weight*groups[Control].mean())
		c.control, c.controlDue = groups[Control].sum, groups[Control].weight*old.mean()
		if pods[Main] > 0 {
			c.controlDue = min(groups[Control].weight*groups[Main].mean(), steps[Control]*groups[Main].sum/steps[Main])
		}
	}
	// On the scale of square roots a count's variance is a quarter, and a pod with none is not infinitely far off.
	var excess average
	each(func(g int, k, of, _ float64) {
		if usual := of * old.mean(); g != Canary && span != thisStep {
			excess.add((4*square(math.Sqrt(k)-math.Sqrt(usual))-(1-of/old.weight))/usual, 1/(1+1/usual))
		}
	})
	oldPods := pods[Control] + pods[Main]
	c.spread = estimate{max(0, excess.mean()) * oldPods / max(1, oldPods-1), oldPods - 1}.with(square(loadSpread), loadWeight)
	c.pods = 1/pods[Canary] + 1/oldPods
	return c
}

// shownShort reports whether the canary is short by the margin, and by more than chance and uneven pods explain.
func (c counts) shownShort(margin, zChance, zPods float64) bool {
	if c.completed >= (1-margin)*c.due {
		return false
	}
	// The shortfall is so many standard errors by chance alone, and so far in the logarithm.
	z := math.Sqrt(2 * bound.Surprise(c.old, c.old+c.completed, c.old/(c.old+c.due)))
	far := math.Log(c.due / (c.completed + 0.5))
	return far > 0 && square(zChance/z)+square(c.spread.reach(zPods, c.pods)/far) < 1
}

// Find says what the counts show. Asking changes nothing.
func (t *Traffic) Find() Count {
	f := Count{Measured: t.measured}
	if all := t.measured[Canary] + t.measured[Control] + t.measured[Main]; t.shares[Canary] > 0 {
		fresh := t.shares[Canary] + t.shares[Control]
		due := t.measured[Main] * fresh / max(nothing, t.shares[Main])
		switch {
		case t.shares[Main] > 0 && passedBy(t.measured[Canary]+t.measured[Control], due) && t.kept():
			f.Flow = FlowKept
		case all*t.shares[Canary] > square(clearly):
			f.Flow = FlowAsIntended
		}
	}
	for stratum := allStrata; stratum < len(t.metric.strata) && t.metric.Without != "count"; stratum++ {
		if stratum == 0 || stratum == unsorted || t.short[stratum+1] < Recent || stratum == allStrata && t.fresh == FlowKept {
			continue
		}
		for _, span := range [...]int{ever, lately} {
			c := t.compare(stratum, span)
			if flow := t.judge(c, stratum, span); flow > f.Flow {
				f.Flow, f.Completed, f.Due, f.NoControl = flow, c.completed, c.due, t.listed[Control] == 0
				if f.Stratum = ""; stratum != allStrata {
					f.Stratum = t.metric.strata[stratum]
				}
			}
		}
	}
	return f
}

// kept reports whether the control, too, gets less than its share.
func (t *Traffic) kept() bool {
	if t.shares[Control] == 0 {
		return t.fresh == FlowKept
	}
	return t.measured[Control] < keptShare*t.measured[Main]*min(t.shares[Control]/t.shares[Main], t.listed[Control]/t.listed[Main])
}

func (t *Traffic) judge(c counts, stratum, span int) Flow {
	rate, margin := t.metric.FailRate*trafficShare, t.margin(stratum)
	if !c.shownShort(margin, suspect, suspect) || stratum != allStrata && t.wentElsewhere(c.due-c.completed, span) {
		return FlowUnknown
	}
	// With no control, a canary that has been short since it grew may only be waiting for the router, or for connections.
	vouched := t.listed[Control] > 0 && c.controlDue > 0 || t.reached && stratum == allStrata
	if stratum != allStrata {
		// With no control, the route's clients may all be keeping their connections.
		rate, vouched = rate/MaxStrata, vouched || t.fresh == FlowAsIntended || c.completed < missingShare*c.due
		if !vouched {
			return FlowUnknown
		}
	}
	zChance := bound.Spend(rate, 1+t.metric.steps/shortWindow)
	if vouched && t.short[stratum+1] >= t.metric.briefest() && c.shownShort(margin, zChance, clearly) {
		return FlowMissing
	}
	return FlowShort
}

// wentElsewhere reports whether the canary has served a stratum's missing requests under another name, as it does
// where a route was renamed or its clients ask for other things.
func (t *Traffic) wentElsewhere(missing float64, span int) bool {
	if all := t.compare(allStrata, span); all.due > 0 &&
		all.completed-suspect*math.Sqrt(all.due)-all.due*all.spread.reach(likely, all.pods) > all.due-missing/2 {
		return true
	}
	var surplus, canary, old float64
	by := make([][2]float64, len(t.metric.strata))
	for i := range t.loads {
		if l := &t.loads[i]; l.pod != nil {
			for s := range l.by {
				by[s][min(1, l.pod.group)] += l.by[s][span]
			}
		}
	}
	for _, n := range by {
		canary, old = canary+n[0], old+n[1]
	}
	for _, n := range by {
		if usual := n[1] * canary / old; n[0] > 2*usual+suspect*math.Sqrt(usual) {
			surplus += n[0] - usual
		}
	}
	return surplus > missing/2
}
