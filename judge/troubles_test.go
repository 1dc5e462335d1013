package judge_test

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/haldane-dev/haldane/judge"
)

// A trait changes a world before it runs.
type trait func(*world)

func soak(w *world)      { w.settings.MinDuration = w.settings.MaxDuration }
func noControl(w *world) { w.sizes[control] = 0 }
func noMain(w *world)    { w.sizes[old] = 0 }

func atLeast(pods int) trait {
	return func(w *world) {
		w.sizes[canary] = pods + w.IntN(5-pods)
		w.sizes[control] = w.sizes[canary]
	}
}

func sized(canaries, controls, mains int) trait {
	return func(w *world) { w.sizes = [3]int{canaries, controls, mains} }
}

func unequalGroups(w *world) {
	w.sizes = [3]int{1 + w.IntN(8), 1 + w.IntN(8), 2 + w.IntN(20)}
	load := w.spread(0.3, 3)
	w.on(func(_ int, c *condition) { c.rps *= load }, canary)
}

func traffic(low, high float64) trait { return func(w *world) { w.usual.rps = w.spread(low, high) } }
func scrapeEvery(s float64) trait     { return func(w *world) { w.settings.Step = seconds(s) } }
func bucketed(bounds ...float64) trait {
	return func(w *world) { w.settings.Metrics[1].Buckets = bounds }
}

// quick is a small app under test: 1 s steps, no errors at all, and generous tolerances.
func quick(w *world) {
	pods := 1 + w.IntN(3)
	w.sizes, w.usual.rps, w.usual.errors = [3]int{pods, pods, 1 + w.IntN(3)}, w.spread(10, 40), 0
	w.usual.median, w.cdf = w.spread(0.001, 0.05), logNormal(w.spread(0.05, 0.6))
	w.settings.Step, w.settings.MinDuration, w.settings.MaxDuration = seconds(1), seconds(5), seconds(40)
	w.settings.Metrics[0].Tolerance = judge.Tolerance{Absolute: w.spread(0.02, 0.05)}
	w.settings.Metrics[1].Tolerance.Relative = w.spread(0.5, 1)
	w.settings.Metrics[2].Tolerance.Relative = 0.5
}

func between(from, to int, e func(int, *condition)) func(int, *condition) {
	return func(step int, c *condition) {
		if step >= from && step < to {
			e(step, c)
		}
	}
}

func errs(rate float64) func(int, *condition) { return func(_ int, c *condition) { c.errors += rate } }
func slow(by float64) func(int, *condition)   { return func(_ int, c *condition) { c.median *= by } }
func hungry(by float64) func(int, *condition) { return func(_ int, c *condition) { c.usage *= by } }
func dark(_ int, c *condition)                { c.dark = true }

func canaryHas(e func(int, *condition)) trait { return func(w *world) { w.on(e, canary) } }
func onePodHas(e func(int, *condition)) trait { return func(w *world) { w.onPod(canary, e) } }
func freshHave(e func(int, *condition)) trait { return func(w *world) { w.on(e, canary, control) } }

// errorsPast adds errors, in multiples of the tolerance.
func errorsPast(tolerances float64) trait {
	return func(w *world) {
		t := w.settings.Metrics[0].Tolerance
		w.on(errs(tolerances*(w.usual.errors*t.Relative+t.Absolute)), canary)
	}
}

func late(e func(int, *condition)) trait {
	return func(w *world) { w.on(between(40+w.IntN(65), math.MaxInt, e), canary) }
}

// comesAndGoes is on for a quarter to a half of each cycle, from the first step.
func comesAndGoes(e func(int, *condition)) trait {
	return func(w *world) {
		cycle := 3 + w.IntN(18)
		on := int(math.Ceil(float64(cycle) * w.spread(0.25, 0.5)))
		w.on(func(step int, c *condition) {
			if step%cycle < on {
				e(step, c)
			}
		}, canary)
	}
}

// flickers hits each canary pod in its own steps.
func flickers(chance float64, e func(int, *condition)) trait {
	return func(w *world) {
		w.on(func(step int, c *condition) {
			if w.Float64() < chance {
				e(step, c)
			}
		}, canary)
	}
}

// grows reaches its full size at step 120.
func grows(e func(size float64) func(int, *condition), from, to float64) trait {
	return canaryHas(func(step int, c *condition) { e(from+(to-from)*float64(step)/120)(step, c) })
}

// bursts gives every pod short episodes of its own.
func bursts(every float64, draw func(w *world) func(int, *condition)) trait {
	return func(w *world) {
		w.perPod(func() func(int, *condition) {
			var until int
			var e func(int, *condition)
			return func(step int, c *condition) {
				if w.Float64() < 1/every {
					until, e = step+1+w.IntN(3), draw(w)
				}
				if step < until {
					e(step, c)
				}
			}
		}, canary, control, old)
	}
}

func errorBurst(w *world) func(int, *condition) { return errs(w.spread(0.01, 0.25)) }
func pause(w *world) func(int, *condition)      { return slow(w.spread(1.5, 5)) }
func spike(w *world) func(int, *condition)      { return hungry(w.spread(1.5, 10)) }

func clumpedErrors(w *world) {
	w.on(func(_ int, c *condition) { c.errors *= math.Exp(w.NormFloat64() - 0.5) }, canary, control, old)
}

func unevenErrors(w *world) {
	w.perPod(func() func(int, *condition) {
		own := math.Exp(0.3 * w.NormFloat64())
		return func(_ int, c *condition) { c.errors *= own }
	}, canary, control, old)
}

func unevenPods(w *world) {
	w.lasting, w.wander = w.spread(0.05, 0.08), 0.04
	w.perPod(func() func(int, *condition) {
		load := w.spread(0.3, 3)
		return func(_ int, c *condition) { c.rps *= load }
	}, canary, control, old)
}

func sharedDrift(w *world) {
	period, phase := w.spread(20, 300), w.Float64()
	w.on(func(step int, c *condition) {
		tide := math.Exp(0.5 * math.Sin(2*math.Pi*(phase+float64(step)/period)))
		c.rps, c.errors, c.median, c.usage = c.rps*tide, c.errors*tide, c.median*tide, c.usage*tide
	}, canary, control, old)
}

func cooling(from int, extra, steps float64) func(int, *condition) {
	return between(from, math.MaxInt, func(step int, c *condition) {
		cold := 1 + extra*math.Exp(-float64(step-from)/steps)
		c.median, c.usage = c.median*cold, c.usage*cold
	})
}

// coldStart is not declared: each fresh pod settles with a time constant of so many steps.
func coldStart(low, high float64) trait {
	return func(w *world) {
		steps := w.spread(low, high)
		w.perPod(func() func(int, *condition) { return cooling(0, w.spread(0.4, 2.5), steps) }, canary, control)
	}
}

func coldErrors(w *world) {
	w.perPod(func() func(int, *condition) { return between(0, 1+w.IntN(2), errs(w.spread(0.01, 0.08))) }, canary, control)
}

func declaredWarmUp(w *world) {
	w.settings.WarmUp, w.settings.MinDuration = seconds(150), max(w.settings.MinDuration, seconds(270))
	w.perPod(func() func(int, *condition) { return between(0, 4+w.IntN(7), slow(w.spread(2, 8))) }, canary, control)
}

func restart(w *world) {
	from, down := 15+w.IntN(80), 1+w.IntN(4)
	w.onPod(canary, between(from, from+down, dark))
	w.onPod(canary, cooling(from+down, w.spread(0.5, 3), w.spread(1, 3)))
	if w.settings.WarmUp > 0 {
		w.onPod(canary, between(from+down, from+down+9, slow(3)))
	}
}

// replaced has a pod go for good, and another take its place.
func replaced(w *world) {
	at := 10 + w.IntN(80)
	w.sizes[canary]++
	w.add(func(p *simulatedPod, step int, c *condition) {
		c.dark = c.dark || p.group == canary && (p.index == 0 && step >= at || p.index == 1 && step < at+2)
		if p.group == canary && p.index == 1 {
			cooling(at+2, 1, 1.5)(step, c)
		}
	})
}

func missedScrapes(w *world) {
	chance := w.spread(0.05, 0.35)
	w.on(func(_ int, c *condition) { c.dark = c.dark || w.Float64() < chance }, canary, control, old)
}

func blackout(w *world) {
	from := w.IntN(6)
	if w.settings.MinDuration == w.settings.MaxDuration {
		from = w.IntN(80)
	}
	w.on(between(from, from+5+w.IntN(25), dark), canary, control, old)
}

func goesDark(groups ...int) trait {
	return func(w *world) {
		w.on(between(w.IntN(w.settings.StepsIn(w.settings.MinDuration)*7/8+1), math.MaxInt, dark), groups...)
	}
}

// incident begins before the given step, and hits each pod of these groups by a somewhat different amount.
func incident(before int, groups ...int) trait {
	return func(w *world) {
		from, rate, by := 1+w.IntN(before), w.spread(0.02, 0.6), w.spread(1.5, 4)
		to := min(112, from+6+w.IntN(30))
		w.perPod(func() func(int, *condition) {
			own := w.spread(0.9, 1.1)
			return between(from, to, func(_ int, c *condition) { c.errors, c.median, c.usage = c.errors+rate*own, c.median*by, c.usage*1.5 })
		}, groups...)
	}
}

func lastingIncident(w *world) {
	from, rate := 1+w.IntN(115), w.spread(0.02, 0.6)
	w.on(between(from, math.MaxInt, func(_ int, c *condition) { c.errors, c.median = c.errors+rate, 2*c.median }), canary, control, old)
}

// raggedOutage takes every pod down for a while, and each pod's scrapes catch its edges at their own moment.
func raggedOutage(w *world) {
	w.settings.MinDuration, w.settings.MaxDuration = seconds(30), seconds(70)
	from, rate := 2+10*w.Float64(), w.spread(0.3, 1.5)
	to := from + w.spread(4, 15)
	w.perPod(func() func(int, *condition) {
		lag := w.Float64()
		return func(step int, c *condition) {
			c.errors += min(1, rate) * max(0, min(to+lag, float64(step+1))-max(from+lag, float64(step)))
		}
	}, canary, control, old)
}

func sickGroup(group int) trait {
	return func(w *world) {
		w.on(func(_ int, c *condition) { c.errors, c.median, c.usage = c.errors+0.04, c.median*1.8, c.usage*1.8 }, group)
	}
}

func sickPod(group int) trait {
	return func(w *world) {
		w.onPod(group, func(_ int, c *condition) { c.errors, c.median, c.usage = c.errors+0.1, c.median*3, c.usage*2 })
	}
}

func busyNeighbour(w *world) {
	from := w.IntN(85)
	w.onPod(canary, between(from, from+6+w.IntN(16), slow(w.spread(1.4, 3))))
}

func wideBurst(w *world) {
	from := w.IntN(w.settings.StepsIn(w.settings.MinDuration) - 1)
	w.on(between(from, from+1+w.IntN(2), errs(w.spread(0.08, 0.5))), canary)
}

// agedMain has old pods hold more memory than fresh ones, which are still filling up.
func agedMain(w *world) {
	w.jitter = 0.005
	w.on(hungry(w.spread(1.2, 3)), old)
	w.on(func(step int, c *condition) { c.usage *= 1 - 0.3*math.Exp(-float64(step)/30) }, canary, control)
}

func tinyValues(w *world) { w.usual.usage *= 1e-12 }
func negativeValues(w *world) {
	u := w.usual.usage
	w.reading = func(x float64) float64 { return x - 2*u }
}
func constantValues(w *world) {
	value := float64(w.IntN(3))
	w.reading = func(float64) float64 { return value }
}

func tiedValues(w *world) {
	unit := w.usual.usage / w.spread(5, 20)
	w.reading = func(x float64) float64 { return math.Round(x/unit) * unit }
}

func noisyValues(w *world) { w.jitter = w.spread(0.15, 0.4) }

func twoHumps(w *world) {
	share, apart, hump := w.spread(0.07, 0.4), w.spread(4, 30), logNormal(w.spread(0.25, 0.5))
	if w.IntN(3) == 0 {
		share = w.spread(0.005, 0.035)
	}
	w.usual.median = w.spread(0.008, 0.05)
	w.cdf = func(x float64) float64 { return (1-share)*hump(x) + share*hump(x/apart) }
}

func heavyTail(w *world) {
	shape := w.spread(1.2, 3)
	w.usual.median = w.spread(0.015, 0.15)
	w.cdf = func(x float64) float64 { return 1 / (1 + math.Pow(x, -shape)) }
	if w.IntN(2) == 0 {
		w.cdf = distuv.Pareto{Xm: math.Pow(2, -1/shape), Alpha: shape}.CDF
	}
}

func lightTail(w *world) {
	shape := w.spread(1, 3)
	w.cdf = distuv.Weibull{K: shape, Lambda: math.Pow(math.Ln2, -1/shape)}.CDF
}

func stalls(share float64) func(int, *condition) {
	return func(_ int, c *condition) { c.stalled = share }
}

// laggingIncident reaches each pod up to a step apart.
func laggingIncident(w *world) {
	from, rate, length := 5+w.IntN(70), w.spread(0.05, 0.8), 8+w.IntN(20)
	w.perPod(func() func(int, *condition) {
		start := from + w.IntN(2)
		return between(start, start+length, func(_ int, c *condition) { c.errors, c.median = c.errors+rate, 3*c.median })
	}, canary, control, old)
}

// sawtooth is a heap that each pod collects in its own time.
func sawtooth(w *world) {
	period := 3 + w.IntN(10)
	w.perPod(func() func(int, *condition) {
		phase := w.IntN(period)
		return func(step int, c *condition) { c.usage *= 0.75 + 0.5*float64((step+phase)%period)/float64(period) }
	}, canary, control, old)
}

// limited gives the gauge a hard limit, and a tolerance that would allow far more.
func limited(w *world) {
	m := &w.settings.Metrics[usageMetric]
	m.Limit, m.Tolerance.Relative = new(1.3*w.usual.usage), 2
}

func halfThePods(e func(int, *condition)) effect {
	return func(p *simulatedPod, step int, c *condition) {
		if p.group == canary && p.index%2 == 0 {
			e(step, c)
		}
	}
}
