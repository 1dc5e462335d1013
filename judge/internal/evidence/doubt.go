package evidence

import (
	"math"

	"github.com/haldane-dev/haldane/judge/internal/bound"
)

// A window's difference is in doubt for two reasons. Noise is how far a pod moves within the window, and more steps
// shrink it. Spread is how far equal pods differ over all of it, and only more pods shrink it. Both are measured, by
// cutting each pod's steps into a few batches: the batches' scatter is noise, with whatever wander, bursts and cycles
// the app has, and what the pods' means scatter beyond that is spread.

// estimate is a variance with its degrees of freedom.
type estimate struct{ variance, df float64 }

// reach is z standard errors of so many times the variance, widened for being an estimate.
func (e estimate) reach(z, times float64) float64 {
	if e.variance*times <= 0 {
		return 0
	}
	return bound.Student(z, max(e.df, spreadWeight+1)) * math.Sqrt(e.variance*times)
}

// variation is what a window's pods show.
type variation struct {
	// oldNoise and canaryNoise are the variance of one request, as it shows in a batch.
	oldNoise, canaryNoise estimate
	// oldSpread is among the old pods, and spread among the canary's too. Either may be negative, by chance.
	oldSpread, spread estimate
	// wander is the variance of the batches that steps alone do not explain, as far as slower wander is likely to go
	// with it. The window cannot show that, so it is assumed of the spread.
	wander float64
	// pods and oldPods are how many equal pods each side counts for, and counted how many there were: in the canary,
	// in the reference, and in both old groups.
	pods, oldPods float64
	counted       [3]int
}

// usualSpread is the variance between equal pods that is assumed at first.
func (t *tracker) usualSpread(level float64, forFail bool) float64 {
	spread := usualSpread * t.tolerance(level)
	switch least := t.room(level, leastSpread, 0); {
	case !forFail && t.Kind == Share && t.Sign > 0:
		spread = min(spread, errorSpread*t.unit(level)) // pods cannot differ by more errors than they have
	case forFail && t.Kind == Quantile:
		spread = min(max(spread, least), 2*least)
	case forFail && t.Kind == Share && t.Sign > 0:
		spread = max(spread, errorSpread*t.unit(level)*min(1, t.Relative/errorSpread))
	case forFail:
		spread = max(usualSpread*t.room(level, min(t.Relative, 2*leastSpread/usualSpread), t.Absolute), least)
	}
	return square(spread)
}

// cuts returns the marks that cut some others into about so many batches.
func cuts(marks []*mark, count int) []*mark {
	first, steps := marks[0].step, marks[len(marks)-1].step-marks[0].step
	chosen := append(make([]*mark, 0, count+1), marks[0])
	for i, m := range marks[1:] {
		next := marks[min(i+2, len(marks)-1)].step
		if next == m.step || count*(m.step+next-2*first) >= 2*len(chosen)*steps {
			chosen = append(chosen, m)
		}
	}
	return chosen
}

// variation measures a window once. A short one is measured with those before it, as one batch of several,
// unless there is only one old pod: the noise is then read from the canary, and the start of a fault is not noise.
func (t *tracker) variation(w *window) *variation {
	if w.measured != nil {
		return w.measured
	}
	v := &variation{}
	w.measured = v
	var sums, squares [2]float64
	for slot, p := range t.metric.pods {
		if p == nil {
			continue
		}
		own, side := t.now.pod(slot, w.view).minus(w.from().pod(slot, w.view)), min(p.group, 1)
		if side == 1 && own.weight > nothing {
			own.weight = own.used
			v.counted[2]++
		}
		if own.weight > nothing {
			sums[side], squares[side] = sums[side]+own.weight, squares[side]+square(own.weight)
			v.counted[side]++
		}
	}
	v.pods, v.oldPods = max(1, square(sums[0])/max(nothing, squares[0])), max(1, square(sums[1])/max(nothing, squares[1]))
	span, count := w.marks, batches
	if w.steps <= longWindow && 2*w.steps < t.now.step && v.counted[2] > 1 {
		span = t.last(batches * w.steps)
		for span[0].incident < w.from().incident { // an incident that is over says nothing of the noise since
			span = span[1:]
		}
	}
	if v.counted[2] < batches {
		count *= 2 // few pods give few degrees of freedom
	}
	cut := cuts(span, count)
	t.measureNoise(v, w, cut)
	t.measureSpread(v, w, cut[0])
	if steps := float64(t.now.step - cut[0].step); v.counted[2] > 1 {
		batch, old := steps/float64(len(cut)-1), t.own(cut[0], Control).n()+t.own(cut[0], Main).n()
		beyondChance := (v.oldNoise.variance - t.unit(w.reference)) * float64(v.counted[2]) * steps / old
		v.wander = max(0, beyondChance-t.scatter.passing()) / batch / (1 + math.Pow(steps/float64(t.stepsIn(slowWander)), 4))
	}
	return v
}

func (t *tracker) measureNoise(v *variation, w *window, cut []*mark) {
	var squares, room, df [2]float64
	for slot, p := range t.metric.pods {
		all := t.now.pod(slot, w.view).minus(cut[0].pod(slot, w.view))
		if p == nil || all.free < nothing || all.weight < nothing {
			continue
		}
		side, count := min(p.group, 1), 0.0
		for i, to := range cut[1:] {
			if batch := to.pod(slot, w.view).minus(cut[i].pod(slot, w.view)); batch.weight > nothing {
				squares[side] += batch.weight * square(batch.mean()-all.mean())
				room[side] += batch.free / batch.weight * (1 - batch.weight/all.weight)
				count++
			}
		}
		df[side] += max(0, count-1) * min(1, all.free/all.weight)
	}
	measured := func(side int, level, n float64) estimate {
		if room[side] < nothing {
			return estimate{}
		}
		if t.Kind == Share { // a few events cannot show how they clump
			df[side] = 1 / (1/df[side] + 1/(2*n*t.unit(level)))
		}
		return estimate{squares[side] / room[side], df[side]}
	}
	canary, old := measured(0, w.canary, w.n), measured(1, w.reference, w.referenceN)
	if t.Kind == Share || t.Kind == Quantile {
		old = old.with(t.unit(w.reference), noiseWeight)
	}
	if v.oldNoise = old; old.df < 1 {
		v.oldNoise = canary
	}
	v.canaryNoise = canary.with(t.rescaled(v.oldNoise.variance, w), min(old.df, 2*noiseWeight))
	v.canaryNoise.df = canary.df + old.df
}

// with mixes in an assumed variance.
func (e estimate) with(variance, df float64) estimate {
	if e.df+df == 0 {
		return e
	}
	return estimate{(e.df*e.variance + df*variance) / (e.df + df), e.df + df}
}

// rescaled is what the old pods' noise comes to at the canary's level.
func (t *tracker) rescaled(variance float64, w *window) float64 {
	if t.Kind != Share {
		return variance
	}
	return t.clumping(variance, w.reference) * t.unit(w.canary)
}

// clumping is how many times noisier a share is than chance makes it.
func (t *tracker) clumping(variance, level float64) float64 {
	if unit := t.unit(level); unit > 0 {
		return max(1, variance/unit)
	}
	return 1
}

// measureSpread is DerSimonian and Laird's estimate, with each pod weighted by how much it can show.
func (t *tracker) measureSpread(v *variation, w *window, from *mark) {
	canary, usual := t.now.pairing[w.view].excess.minus(from.pairing[w.view].excess), t.usualSpread(w.reference, true)
	var excess [2]average
	var squares, df [2]float64
	for slot, p := range t.metric.pods {
		all := t.now.pod(slot, w.view).minus(from.pod(slot, w.view))
		if p == nil || all.weight < nothing {
			continue
		}
		side, free, x, noise := 1, all.free/all.weight, all.mean(), v.oldNoise.variance/all.weight
		if p.group == Canary {
			side, free, x, noise = 0, 1-all.weight/canary.weight, x-canary.mean(), v.canaryNoise.variance/all.weight
		}
		if free > nothing && noise+usual > 0 {
			weight := free * square(usual/(noise+usual))
			excess[side].add(x*x/free-noise, weight)
			squares[side], df[side] = squares[side]+weight*weight/free, df[side]+free
		}
	}
	for side := range df {
		if squares[side] > 0 {
			df[side] = min(df[side], square(excess[side].weight)/squares[side])
		}
	}
	v.oldSpread = estimate{excess[1].mean(), df[1]}
	v.spread = estimate{average{excess[0].weight + excess[1].weight, excess[0].sum + excess[1].sum}.mean(), df[0] + df[1]}
}

// doubt is how far the true difference may lie from the estimate.
type doubt struct{ noise, pods float64 }

func (d doubt) total() float64 { return math.Hypot(d.noise, d.pods) }

// above bounds the difference from above, for a pass. The reference's error moves the limit too.
func (t *tracker) above(w *window, zNoise, zPods float64) doubt {
	v := t.variation(w)
	usual := t.usualSpread(w.reference, false)
	spread := v.spread.with(usual+v.wander, spreadWeight)
	if v.wander > 0 { // what wanders is drawn again and again, as noise is
		zPods += max(0, zNoise-zPods) * square(v.wander/(usual+v.wander))
	}
	d := doubt{
		noise: t.noise(w, v.canaryNoise, v.oldNoise, zNoise, 1),
		pods:  spread.reach(zPods, 1/v.pods+t.leverage(w.reference)/v.oldPods) + t.bestPlace(w),
	}
	// Pods' means that agree better than their batches would have them are on a cycle, which averages out.
	if noise := v.canaryNoise.variance * v.pods / w.n; spread.variance < 0 && t.Kind == Gauge {
		d.noise *= math.Sqrt(max(leastNoise, 1+spread.variance/noise))
	}
	return d
}

// bestPlace is how much better the best old pod is than all of them, as far as the canary is unmatched: its zone may
// be as good as that pod's.
func (t *tracker) bestPlace(w *window) float64 {
	if w.unmatched < nothing {
		return 0
	}
	best := math.Inf(1)
	var all average
	for _, s := range t.states {
		if s.unsorted.weight > 0 {
			best = min(best, s.unsorted.mean())
			all.add(s.unsorted.mean(), s.unsorted.weight)
		}
	}
	return w.unmatched * max(0, all.mean()-best)
}

// below bounds it from below, for a fail. It takes the canary to be like the old pods, since that is what is tested.
func (t *tracker) below(w *window, zNoise, zPods float64) doubt {
	v := t.variation(w)
	spread, old := v.oldSpread, v.oldNoise
	grown := 1.0
	if unit := t.unit(w.reference); t.Kind == Share && unit*w.referenceN > enoughEvents {
		grown = min(surgeSize, max(1, t.unit(w.canary)/unit)) // a higher share varies more
	}
	spread.variance = grown * max(0, spread.variance)
	spread = spread.with(t.usualSpread(w.reference, true)+grown*v.wander, spreadWeight)
	canary := estimate{t.rescaled(old.variance, w), old.df}
	return doubt{
		noise: t.noise(w, canary, old, zNoise, -1),
		pods:  spread.reach(zPods, 1/v.pods+1/v.oldPods) + w.unmatched*t.gross(w.reference),
	}
}

// noise is how far above (way is 1) or below (-1) its estimate the difference may lie by noise.
func (t *tracker) noise(w *window, canary, old estimate, z, way float64) float64 {
	leverage, forFail := 1.0, way < 0
	if !forFail {
		leverage = t.leverage(w.reference)
	}
	if t.Kind == Share {
		// Errors that come in clumps count for fewer.
		reach := func(e estimate, level, n, way float64) float64 {
			clumping := 1 + (t.clumping(e.variance, level)-1)*square(bound.Student(z, e.df)/z)
			if forFail && way < 0 && w.difference() < surgeSize*w.tolerance && w.steps <= 2*shortWindow {
				clumping += (usualClump - 1) * noiseWeight / max(noiseWeight, e.df)
			}
			return t.shareReach(level, n/clumping, z, way)
		}
		return math.Hypot(reach(canary, w.canary, w.n, way), leverage*reach(old, w.reference, w.referenceN, -way))
	}
	if canary.df == 0 {
		return math.Inf(1)
	}
	unit := t.unit(w.reference)
	beyondChance := estimate{max(0, canary.variance-unit)/w.n + square(leverage)*max(0, old.variance-unit)/w.referenceN, canary.df}
	return math.Hypot(t.rankReach(w, z, way), beyondChance.reach(z, 1))
}

// rankReach is how far chance may have moved the difference of two quantiles. It goes by ranks, since the next few
// requests may lie in another hump.
func (t *tracker) rankReach(w *window, z, way float64) float64 {
	if t.Kind != Quantile {
		return 0
	}
	seen, expected := w.seen.histogram(), w.expected.histogram()
	_, ofSum := t.reader.Variance(t.reader.Trust(seen, expected))
	rank, bounded := rankAt(t.Quantile, w.n, z, way*t.Sign)
	oldRank, oldBounded := rankAt(t.Quantile, w.referenceN, z, -way*t.Sign)
	// For a fail it is enough that so many of the canary's requests are past all of the reference's.
	oldBounded = oldBounded || way < 0 && -w.referenceN*math.Log(max(rank, 1-rank)) > z*z/2
	if (!bounded || !oldBounded) && !t.byMean() {
		return math.Inf(1)
	}
	moved := func(rank, oldRank, n float64) float64 {
		canary, reference := t.reader.Compare(seen, expected, rank, oldRank)
		return math.Abs(t.Sign*(canary-reference)-w.difference()) + z*math.Sqrt(ofSum/n)
	}
	return math.Hypot(moved(rank, t.Quantile, w.n), moved(t.Quantile, oldRank, w.referenceN))
}

// rankAt is the rank, z standard errors up (way is 1) or down from q, whose value bounds the true quantile. With
// too few requests there is none. It works on the arcsine scale, where a share's variance is 1/(4n).
func rankAt(q, n, z, way float64) (rank float64, bounded bool) {
	angle := math.Asin(math.Sqrt(q)) + way*z/(2*math.Sqrt(n))
	rank = square(math.Sin(min(math.Pi/2, max(0, angle))))
	least := min(0.25/n, q, 1-q)
	return min(1-least, max(least, rank)), way > 0 && rank < 1-least || way < 0 && rank > least
}
