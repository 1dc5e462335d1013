package evidence

import (
	"math"

	"github.com/haldane-dev/haldane/judge/internal/bound"
)

// A hard limit is about these very pods, so its checks read each group by itself, and allow nothing for spread.

// own is what a group has served since a mark.
func (t *tracker) own(from *mark, group int) tally {
	return between(make(tally, t.metric.width()), from, &t.now, atOwn+group)
}

// past reports whether a group has served anything since a mark, and whether that is past the hard limit.
func (t *tracker) past(from *mark, group int) (served, past bool) {
	requests := t.own(from, group)
	return requests.n() > 0, requests.n() > 0 && t.levelOf(requests) > t.level(*t.HardLimit)
}

// oldPastLimit reports whether there are old pods, and each old group is past the hard limit.
func (t *tracker) oldPastLimit(from *mark) bool {
	control, controlPast := t.past(from, Control)
	main, mainPast := t.past(from, Main)
	return (control || main) && control == controlPast && main == mainPast
}

// ownReach is how far above (way is 1) or below (-1) its estimate chance may have put some requests' level.
func (t *tracker) ownReach(requests tally, z, way float64) float64 {
	level := t.levelOf(requests)
	switch {
	case t.Kind == Share:
		return t.shareReach(level, requests.n(), z, way)
	case t.Kind != Quantile || t.byMean():
		return 0
	}
	rank, bounded := rankAt(t.Quantile, requests.n(), z, way*t.Sign)
	if !bounded {
		return math.Inf(1)
	}
	moved, _ := t.reader.Compare(requests.histogram(), requests.histogram(), rank, rank)
	return math.Abs(t.Sign*moved - level)
}

func ownSeries(from, to *mark) average { return to.own.minus(from.own) }

// overLimit fails a canary that is steadily past the hard limit, while the old pods are within it.
func (l *look) overLimit() State {
	if l.HardLimit == nil || l.now.step < l.briefest() {
		return NeedsEvidence
	}
	limit := l.level(*l.HardLimit)
	if _, past := l.past(l.last(Recent)[0], Canary); !past {
		return NeedsEvidence
	}
	for _, steps := range [...]int{l.briefest(), longWindow, l.now.step} {
		marks := l.last(steps)
		canary := l.own(marks[0], Canary)
		level, z := l.levelOf(canary), bound.Spend(l.FailRate*limitShare/3, l.now.step-l.briefest()+1)
		if level <= limit || level-l.ownReach(canary, z, -1) <= limit || l.oldNearLimit(marks[0]) {
			continue
		}
		series, always := trendOf(marks, ownSeries), true
		for i, to := range marks[1:] {
			step := ownSeries(marks[i], to)
			always = always && step.weight > nothing && step.mean() > limit
		}
		series.mean -= limit
		fading := level+min(0, series.slope+series.slopeError)*float64(steps) <= limit
		if !fading && (always || l.steady(series, level, canary.n())) {
			l.describeOwn(steps)
			return OverLimit
		}
	}
	return NeedsEvidence
}

// oldNearLimit reports whether there are old pods, and they may be past the hard limit too.
func (t *tracker) oldNearLimit(from *mark) (near bool) {
	for _, group := range [...]int{Control, Main} {
		if old := t.own(from, group); old.n() > 0 {
			if near = t.levelOf(old)+t.ownReach(old, likely, 1) >= t.level(*t.HardLimit); !near {
				return false
			}
		}
	}
	return near
}

// nearLimit holds while the last steps are past the hard limit. Where the old pods' are too, that is an incident.
func (l *look) nearLimit() State {
	if l.HardLimit == nil {
		return NeedsEvidence
	}
	for _, steps := range [...]int{Recent, shortWindow} {
		from := l.last(steps)[0]
		if _, past := l.past(from, Canary); !past {
			continue
		}
		if l.describeOwn(steps); l.oldPastLimit(from) {
			return SharedIncident
		}
		l.Harm = true
		return NearLimit
	}
	return NeedsEvidence
}

// withinLimit gives the pass of a metric that has only a limit.
func (l *look) withinLimit() State {
	canary, limit := l.own(l.marks[0], Canary), l.level(*l.HardLimit)
	level, series := l.levelOf(canary), trendOf(l.marks, ownSeries)
	upper := func(z float64) float64 {
		scatter := estimate{square(series.meanError) - l.unit(level)/canary.n(), series.points - 1}
		return level + math.Hypot(l.ownReach(canary, z, 1), scatter.reach(z, 1))
	}
	worst := upper(bound.NewSequence(l.PassRate).At(l.now.step, Recent))
	l.describeOwn(l.now.step)
	l.Worst, l.MoreSteps = l.value(worst), l.stepsOwed()
	l.Cleared = l.MoreSteps == 0 && (worst <= limit || level <= limit && upper(l.toClear()) <= limit+l.gross(limit))
	if l.MoreSteps == 0 && worst <= limit {
		return Within
	}
	l.Owed = worst <= limit
	if l.Harm = level > limit; !l.Harm && worst > limit {
		l.MoreSteps = max(1, float64(l.now.step)*(min(square((worst-level)/(limit-level)), float64(l.MaxSteps))-1))
	}
	return NeedsEvidence
}

// describeOwn shows the canary's last steps, beside the reference where there is one.
func (l *look) describeOwn(steps int) {
	if l.shown = l.window(steps, raw); l.shown.usable() {
		return
	}
	canary := l.own(l.shown.from(), Canary)
	live, _, _ := l.metric.quietPods()
	l.Comparison, l.shown = l.describe(l.shown), nil
	l.Canary, l.Limit = Side{l.value(l.levelOf(canary)), canary.n(), live}, *l.HardLimit
}
