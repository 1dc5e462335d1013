package evidence

import "math"

// noTraffic holds while either side has nothing recent to judge.
func (l *look) noTraffic() State {
	served := l.own(l.last(Recent)[0], Canary).n() > 0
	if l.metric.steps-l.lastJudged < Recent && served && (l.LimitOnly || l.all.usable()) {
		return NeedsEvidence
	}
	var serving, warming bool
	for i := range l.cells {
		c := &l.cells[i]
		serving, warming = serving || c.group == Canary && c.tally.n() > 0, warming || c.warming
	}
	switch {
	case serving && warming:
		return WarmingUp
	case serving:
		return IdleReference
	}
	if l.Requests = l.requestsNeeded(l.proof); l.LimitOnly {
		l.describeOwn(l.now.step)
	}
	return NoTraffic
}

// sharedOutage holds while the old version fails so much that the canary's own errors could not show.
func (l *look) sharedOutage() State {
	if l.Kind != Share {
		return NeedsEvidence
	}
	w := l.window(Recent, raw)
	switch {
	case !w.usable():
	case l.inIncident && w.reference > l.calmest+outageSize:
		l.shown = w
		return SharedOutage
	case l.OfRequests && l.Sign > 0 && l.HardLimit == nil && min(w.canary, w.reference) > mostFail:
		l.shown = w
		return MostlyFailing
	}
	return NeedsEvidence
}

// recentHarm holds while the canary may be past its limit in the last steps, which a long calm past would outweigh.
func (l *look) recentHarm() State {
	for _, steps := range [...]int{Recent, shortWindow, longWindow} {
		w := l.window(steps, l.proof.view)
		if !w.usable() || w.difference() <= w.tolerance/2 || w.difference() <= l.below(w, suspect, suspect).total() ||
			w.difference()+l.above(w, likely, likely).total() <= w.tolerance {
			continue
		}
		if w.steps >= l.proof.steps && !w.pastTolerance() {
			break // the bound for a pass sees these steps
		}
		switch l.shown = w; {
		case l.Kind != Share && w.control > w.tolerance/2 && w.difference()-w.control < w.tolerance:
			return ColdStart
		case w.pastTolerance() && l.all.pastTolerance():
			l.shown = l.all
			return Unsteady
		}
		return RecentHarm
	}
	return NeedsEvidence
}

// ownBursts holds for maxDuration after bursts of errors on most canary pods that the old pods do not have.
func (l *look) ownBursts() State {
	from := l.last(min(l.MaxSteps, l.proof.steps))[0]
	canary, _ := l.burstsSince(from)
	if l.Kind != Share || canary.size < grossShare*l.variation(l.all).pods || l.burstsAreTheApps(from) {
		return NeedsEvidence
	}
	return OwnBursts
}

// suspectPod holds while a canary pod is in a burst that may not end. Where the old pods have bursts, it waits to see.
func (l *look) suspectPod() State {
	steps := 1
	if l.now.bursts[1].bursts > 0 {
		steps = Recent + 1
	}
	p, count, live := l.worstPod(steps)
	if p == nil {
		return NeedsEvidence
	}
	if l.blame(p); count == live {
		return RecentHarm
	}
	return SuspectPod
}

// suspectStratum holds while one stratum is clearly worse, and estimated to be grossly so.
func (l *look) suspectStratum() State {
	w := l.window(longWindow, raw)
	if l.metric.steps-l.lastJudged > shortWindow || !w.usable() || w.difference() <= l.allowed(w) ||
		w.difference() <= l.below(w, clearly, clearly).total() {
		return NeedsEvidence
	}
	if last := l.window(Recent, raw); last.usable() && last.difference() < w.tolerance {
		return NeedsEvidence
	}
	l.shown = w
	return Unsteady
}

// rising holds a gauge that climbs, as a leak does, so that it would be past its limit by maxDuration. A few steps
// cannot show a slope clearly, so from them less is asked.
func (l *look) rising() State {
	if l.Kind != Gauge {
		return NeedsEvidence
	}
	w := l.window(min(longWindow, l.proof.steps), raw)
	series := w.excess()
	ahead := float64(min(l.stepsIn(farthestLeak), max(0, l.MaxSteps-l.metric.steps)))
	if !w.usable() || ahead == 0 || series.slope <= min(outlier, max(0, series.points-firstFail+1)*outlier/firstFail)*series.slopeError ||
		series.mean <= 0 || series.mean+series.slope*(ahead+float64(w.steps)/2) <= w.tolerance {
		return NeedsEvidence
	}
	return Rising
}

// quietPods holds while most canary pods give no data, or one has just stopped.
func (l *look) quietPods() State {
	live, quiet, newly := l.metric.quietPods()
	if l.Quiet = quiet; newly > 0 || quiet > live {
		return QuietPods
	}
	return NeedsEvidence
}

// stepsOwed is how many more a pass needs after the start, a gap or a rise in load.
func (t *tracker) stepsOwed() float64 { return math.Max(0, float64(Recent-t.now.step+t.resumed)) }
