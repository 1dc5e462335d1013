package judge_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/haldane-dev/haldane/judge"
)

// route is a log-normal kind of request. Its time is in multiples of the pod's median, and its errors add to the
// pod's. Routes of one name share a stratum.
type route struct {
	name                          string
	share, time, deviation, error float64
}

// serve draws one pod's step, request by request.
func (w *world) serve(c condition, add func(metric int, s judge.Sample)) {
	bounds := w.settings.Metrics[latencyMetric].Buckets
	var errors, times []judge.Sample
	strata := map[string]int{}
	for _, r := range c.routes {
		n := w.count(c.rps * time.Duration(w.settings.Step).Seconds() * r.share)
		at, known := strata[r.name]
		if !known {
			at, strata[r.name] = len(times), len(times)
			errors = append(errors, judge.Sample{Stratum: r.name + c.zone})
			times = append(times, judge.Sample{Stratum: r.name + c.zone, Counts: make([]float64, len(bounds)+1), HasSum: true})
		}
		for range int(n) {
			took := c.median * r.time * math.Exp(r.deviation*w.NormFloat64())
			bucket, _ := slices.BinarySearch(bounds, took)
			times[at].Counts[bucket]++
			times[at].Sum += took
			if errors[at].Total++; w.Float64() < c.errors+r.error {
				errors[at].Events++
			}
		}
	}
	for i := range times {
		add(errorsMetric, errors[i])
		add(latencyMetric, times[i])
	}
	add(usageMetric, judge.Sample{Stratum: c.zone, Value: w.reading(c.usage * math.Exp(w.jitter*w.NormFloat64()))})
}

// web is an app at the built-in templates' defaults, with these routes, whose pods are meant to get equal loads.
func web(routes ...route) trait {
	return func(w *world) {
		fresh := 1 + w.IntN(2)
		w.sizes, w.only = [3]int{fresh, fresh, 3 + w.IntN(3)}, []int{errorsMetric, latencyMetric}
		w.usual.rps, w.usual.errors, w.usual.routes = w.spread(5, 15), w.spread(1e-4, 1e-3), routes
		w.lasting, w.wander = 0.02, 0.015
		w.settings.Step, w.settings.MinDuration = seconds(30), seconds(300)
		w.settings.Metrics[latencyMetric].Tolerance.Absolute = 0.005
		w.shares = func(int) judge.Shares {
			return judge.Shares{Canary: float64(w.sizes[canary]), Control: float64(w.sizes[control]), Main: float64(w.sizes[old])}
		}
	}
}

func plain(w *world) { web(route{"", 1, 1, w.spread(0.3, 0.7), 0})(w) }

// shop has quick pages, a slow search that fails now and then, a rare checkout, and scanners that find nothing.
func shop(w *world) {
	web(route{"/page", 0.7, 1, 0.45, 0}, route{"/search", 0.24, 6, 0.4, 0.004}, route{"/checkout", 0.03, 3, 0.5, 0}, route{"/account", 0.03, 2, 0.5, 0})(w)
	w.usual.median = w.spread(0.01, 0.06)
}

// sleeper always takes about the same time, wherever that falls among the buckets, but for a rare slow request.
func sleeper(w *world) {
	web(route{"", 0.995, 1, w.spread(0.01, 0.15), 0}, route{"", 0.005, 2, 0.8, 0})(w)
	w.usual.median = w.spread(0.06, 0.6)
}

// cached has a slow hump of misses, which holds the quantile.
func cached(w *world) {
	misses := w.spread(0.12, 0.35)
	web(route{"", 1 - misses, 1, 0.4, 0}, route{"", misses, w.spread(10, 25), w.spread(0.05, 0.3), 0})(w)
	w.usual.median = w.spread(0.008, 0.03)
}

// summary exports a sum and a count, with no buckets.
func summary(w *world) { w.settings.Metrics[latencyMetric].Buckets = nil }

func onRoute(i int, change func(*route)) func(int, *condition) {
	return func(_ int, c *condition) { change(&c.routes[i]) }
}

func gains(r route) func(int, *condition) {
	return func(_ int, c *condition) {
		for i := range c.routes {
			c.routes[i].share *= 1 - r.share
		}
		c.routes = append(c.routes, r)
	}
}

func completes(share float64) func(int, *condition) {
	return func(_ int, c *condition) { c.rps *= share }
}

// pinnedClients gives each pod its own mix of pages and searches for life.
func pinnedClients(w *world) {
	w.perPod(func() func(int, *condition) {
		searches := w.spread(0.04, 0.7)
		return func(_ int, c *condition) { c.routes[0].share, c.routes[1].share = 0.94-searches, searches }
	}, canary, control, old)
}

// zones deals the pods out to two zones, one of them further from the database.
func zones(w *world) {
	w.add(func(p *simulatedPod, _ int, c *condition) {
		far := (p.index + p.group) % 2
		c.zone, c.median = fmt.Sprint(" in zone-", far), c.median*(1+0.6*float64(far))
	})
}

func inZone(name string) func(int, *condition) { return func(_ int, c *condition) { c.zone = name } }

func ownLoads(w *world) {
	w.perPod(func() func(int, *condition) { return completes(w.spread(0.5, 2)) }, canary, control, old)
}

// jit has fresh pods start two or three times as slow, and take minutes to settle.
func jit(w *world) {
	steps := w.spread(60, 240) / time.Duration(w.settings.Step).Seconds()
	w.perPod(func() func(int, *condition) { return cooling(0, w.spread(1, 2), steps) }, canary, control)
}

// wanders gives each pod a latency that strays by about 15%, for minutes at a time.
func wanders(w *world) { w.wander = 0.12 }

// inPhases gives the canary 5%, 25% and then 50% of the app's traffic, for ten steps each. More pods join it cold, and the
// control leaves in the last.
func inPhases(w *world) {
	w.sizes, w.settings.MinDuration = [3]int{3, 2, 4}, seconds(900)
	phase := func(step int) int { return min(2, step/10) }
	w.shares = func(step int) judge.Shares {
		return [...]judge.Shares{{Canary: 5, Control: 5, Main: 90}, {Canary: 25, Control: 25, Main: 50}, {Canary: 50, Main: 50}}[phase(step)]
	}
	w.add(func(p *simulatedPod, step int, c *condition) {
		pods, s := [...][3]float64{{1, 1, 4}, {2, 2, 4}, {3, 0, 4}}[phase(step)][p.group], w.shares(step)
		c.gone = float64(p.index) >= pods
		if c.rps *= 4 * [...]float64{s.Canary, s.Control, s.Main}[p.group] / 100 / cmp.Or(pods, 1); p.group != old {
			cooling(10*p.index, 1, 1.5)(step, c)
		}
	})
}

// heap judges memory alone, which fresh pods take minutes to fill.
func heap(w *world) {
	plain(w)
	w.only, w.usual.rps, w.jitter, w.wander, w.settings.WarmUp = []int{usageMetric}, 0, 0.01, 0, seconds(120)
	w.on(func(step int, c *condition) { c.usage *= 1 - 0.6*math.Exp(-float64(step)/25) }, canary, control)
}

func ordinaryFamilies() []family {
	slower := canaryHas(slow(1.5))
	notFound := route{"NOT_FOUND", 0.01, 0.1, 0.3, 1}
	scanned := func(w *world) { w.on(gains(notFound), canary, control, old) }
	return []family{
		is(healthy, "shop", shop),
		is(healthy, "shop, pinned clients", shop, pinnedClients),
		is(healthy, "shop in zones", shop, zones),
		is(healthy, "alone in its zone", plain, canaryHas(inZone("a")), func(w *world) { w.on(inZone("b"), control, old) }),
		is(healthy, "shop with scanners", shop, scanned),
		is(healthy, "a route renamed", shop, canaryHas(onRoute(2, func(r *route) { r.name = judge.OtherStratum }))),
		is(healthy, "a new slow route", shop, canaryHas(gains(route{"/report", 0.08, 40, 0.3, 0}))),
		is(healthy, "searches stay on main", shop, freshHave(onRoute(1, func(r *route) { r.share = 0.02 })), freshHave(onRoute(0, func(r *route) { r.share = 0.92 }))),
		is(healthy, "own loads", plain, ownLoads),
		is(healthy, "kept connections", plain, ownLoads, freshHave(completes(0.4))),
		is(healthy, "sleeper", sleeper),
		is(healthy, "sleeper, 7% slower", sleeper, canaryHas(slow(1.07))),
		is(healthy, "cached", cached),
		is(healthy, "cached, slower hits", cached, canaryHas(onRoute(0, func(r *route) { r.time *= 1.3 }))),
		is(healthy, "summary", plain, summary),
		is(healthy, "JIT", plain, jit),
		is(healthy, "JIT without control", plain, noControl, jit),
		is(healthy, "JIT in a shop", shop, jit),
		is(healthy, "in phases", shop, inPhases),
		is(healthy, "a slow router", shop, inPhases, canaryHas(between(20, 32, completes(0.4)))),
		is(healthy, "a heap fills", heap),
		is(sparse, "wander", plain, wanders),

		is(broken, "shop, slower", shop, slower),
		is(broken, "shop, pinned clients, slower", shop, pinnedClients, slower),
		is(broken, "shop in zones, slower", shop, zones, slower),
		is(broken, "a rare route is slow", shop, canaryHas(onRoute(2, func(r *route) { r.time *= 2.5 }))),
		is(broken, "a rare route fails", shop, canaryHas(onRoute(2, func(r *route) { r.error = 0.5 }))),
		is(broken, "a rare route hangs", shop, canaryHas(onRoute(2, func(r *route) { r.share = 0 }))),
		is(broken, "searches hang", shop, canaryHas(onRoute(1, func(r *route) { r.share = 0 }))),
		is(broken, "a quarter of requests hang", plain, canaryHas(completes(0.75))),
		is(broken, "all requests hang", plain, canaryHas(completes(0))),
		is(broken, "requests hang late", plain, soak, canaryHas(between(30, math.MaxInt, completes(0.5)))),
		is(broken, "more is not found", shop, scanned, canaryHas(gains(route{notFound.name, 0.1, 0.1, 0.3, 1}))),
		is(broken, "a route that only it has fails", shop, canaryHas(gains(route{"UNKNOWN", 0.05, 1, 0.3, 1}))),
		is(broken, "sleeper, slower", sleeper, slower),
		is(broken, "sleeper, a tenth stall", sleeper, canaryHas(gains(route{"", 0.1, 3, 0.1, 0}))),
		is(broken, "cached, slower misses", cached, canaryHas(onRoute(1, func(r *route) { r.time *= 1.5 }))),
		is(broken, "summary, slower", plain, summary, slower),
		is(broken, "JIT, slower", plain, jit, canaryHas(slow(1.6))),
		is(broken, "JIT without control, slower", plain, noControl, jit, canaryHas(slow(1.6))),
		is(broken, "slower in the last phase", shop, inPhases, canaryHas(between(20, math.MaxInt, slow(1.7)))),
		is(broken, "requests hang late, with no control", plain, soak, noControl, canaryHas(between(30, math.MaxInt, completes(0.5)))),
		is(broken, "a heap leaks", heap, canaryHas(func(step int, c *condition) { c.usage *= 1 + float64(step)/70 })),
		is(unsafe, "a rare route slows just in time", shop, traffic(20, 40), canaryHas(between(4, math.MaxInt, onRoute(3, func(r *route) { r.time *= 4 })))),
		is(unsafe, "alone in a near zone, slower", plain, sized(1, 1, 4), zones, canaryHas(inZone("a")), canaryHas(slow(1.35))),
		is(unsafe, "hangs in the last phase", shop, inPhases, canaryHas(between(20, math.MaxInt, completes(0.6)))),
		is(unsafe, "wander, slower", plain, wanders, canaryHas(slow(1.4))),
		is(unsafe, "requests hang, with no control", plain, noControl, canaryHas(completes(0.6))),
		is(unsafe, "most requests fail everywhere", plain, func(w *world) { w.usual.errors = w.spread(0.55, 0.9) }),
	}
}
