package judge_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/haldane-dev/haldane/judge"
)

const (
	canary = iota
	control
	old // main
)

// world is a simulated service with three metrics. Effects bend each pod's truth, step by step.
type world struct {
	*rand.Rand
	settings judge.Settings
	sizes    [3]int
	usual    condition
	// lasting and wander are the spread of pods' speed and usage, in the logarithm; jitter is a gauge's noise.
	lasting, wander, jitter float64
	// cdf is the latency's distribution, in multiples of its median.
	cdf     func(x float64) float64
	reading func(usage float64) float64
	effects []effect
	only    []int // the metrics to judge; nil for all

	// shares gives each step's, where they are known. without names a check that the judge leaves out.
	shares  func(step int) judge.Shares
	without string

	pods []*simulatedPod
	at   int
}

type simulatedPod struct {
	name         string
	group, index int
	offset, walk [2]float64
}

// condition is one pod's truth in one step.
type condition struct {
	rps, errors, median, usage float64
	stalled                    float64 // the share of requests that take five times as long
	dark                       bool
	// routes, where there are any, are drawn request by request, with strata and sums. A pod that is gone is not listed.
	routes []route
	zone   string
	gone   bool
}

type effect func(p *simulatedPod, step int, c *condition)

func seconds(n float64) judge.Duration { return judge.Duration(n * float64(time.Second)) }

func httpSettings() judge.Settings {
	return judge.Settings{
		Policy: judge.Policy{Step: seconds(15), MinDuration: seconds(120), MaxDuration: seconds(1800)},
		Metrics: []judge.Metric{
			{Name: "errors", Kind: judge.Ratio, Tolerance: judge.Tolerance{Relative: 0.5, Absolute: 0.002}},
			{
				Name: "latency", Kind: judge.Histogram, Quantile: 0.95, Tolerance: judge.Tolerance{Relative: 0.2}, Unit: "seconds",
				Buckets: []float64{.005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10},
			},
			{Name: "usage", Kind: judge.Gauge, Tolerance: judge.Tolerance{Relative: 0.2}},
		},
	}
}

func logNormal(sigma float64) func(float64) float64 {
	return distuv.LogNormal{Sigma: sigma}.CDF
}

func newWorld(seed, stream uint64) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, stream)), settings: httpSettings()}
	fresh := 1 + w.IntN(4)
	w.sizes = [3]int{fresh, fresh, 3 + w.IntN(8)}
	w.usual = condition{rps: w.spread(8, 150), errors: w.spread(5e-5, 6e-3), median: w.spread(0.015, 0.3), usage: w.spread(0.05, 5)}
	w.lasting, w.wander, w.jitter = w.spread(0.01, 0.035), w.spread(0.01, 0.035), w.spread(0.02, 0.08)
	w.cdf, w.reading = logNormal(w.spread(0.3, 0.8)), func(usage float64) float64 { return usage }
	return w
}

// spread draws evenly on the scale of the logarithm.
func (w *world) spread(low, high float64) float64 {
	return math.Exp(distuv.Uniform{Min: math.Log(low), Max: math.Log(high), Src: w}.Rand())
}

func (w *world) add(e effect) { w.effects = append(w.effects, e) }

// on adds an effect on whole groups.
func (w *world) on(e func(step int, c *condition), groups ...int) {
	for _, g := range groups {
		w.add(func(p *simulatedPod, step int, c *condition) {
			if p.group == g {
				e(step, c)
			}
		})
	}
}

// onPod adds an effect on a group's first pod.
func (w *world) onPod(group int, e func(step int, c *condition)) {
	w.add(func(p *simulatedPod, step int, c *condition) {
		if p.group == group && p.index == 0 {
			e(step, c)
		}
	})
}

// perPod adds an effect that each pod of these groups draws for itself.
func (w *world) perPod(draw func() func(step int, c *condition), groups ...int) {
	for _, g := range groups {
		drawn := map[int]func(int, *condition){}
		w.add(func(p *simulatedPod, step int, c *condition) {
			if p.group != g {
				return
			}
			if drawn[p.index] == nil {
				drawn[p.index] = draw()
			}
			drawn[p.index](step, c)
		})
	}
}

func (w *world) count(mean float64) float64 {
	switch {
	case mean < 1e-9:
		return 0
	case mean > 200:
		return math.Round(mean + math.Sqrt(mean)*w.NormFloat64())
	}
	return distuv.Poisson{Lambda: mean, Src: w}.Rand()
}

func (w *world) start() {
	for g, size := range w.sizes {
		for i := range size {
			p := &simulatedPod{name: fmt.Sprintf("pod-%d-%03d", g, i), group: g, index: i}
			for k := range p.offset {
				p.offset[k], p.walk[k] = w.lasting*w.NormFloat64(), w.NormFloat64()
			}
			w.pods = append(w.pods, p)
		}
	}
}

// next draws one more step.
func (w *world) next() judge.Step {
	if w.at == 0 {
		w.start()
	}
	step := make(judge.Step, 3)
	for _, p := range w.pods {
		c := w.usual
		c.routes = slices.Clone(c.routes)
		for k, value := range [...]*float64{&c.median, &c.usage} {
			p.walk[k] = 0.92*p.walk[k] + 0.392*w.NormFloat64()
			*value *= math.Exp(p.offset[k] + w.wander*p.walk[k])
		}
		for _, e := range w.effects {
			e(p, w.at, &c)
		}
		add := func(m int, s judge.Sample) {
			s.Pod = p.name
			group := [...]*[]judge.Sample{&step[m].Canary, &step[m].Control, &step[m].Main}[p.group]
			*group = append(*group, s)
		}
		switch {
		case c.gone:
		case len(c.routes) > 0 && !c.dark:
			w.serve(c, add)
		default:
			for m, s := range w.scrape(c) {
				add(m, s)
			}
		}
	}
	if w.shares != nil {
		step.SetShares(w.shares(w.at))
	}
	w.at++
	return step
}

func (w *world) scrape(c condition) [3]judge.Sample {
	if c.dark {
		return [3]judge.Sample{{Gap: judge.Missing}, {Gap: judge.Missing}, {Gap: judge.Missing}}
	}
	bounds, requests := w.settings.Metrics[1].Buckets, c.rps*time.Duration(w.settings.Step).Seconds()
	counts, total, left := make([]float64, len(bounds)+1), 0.0, 1.0
	for i := range counts {
		above := 0.0
		if i < len(bounds) && left > 1e-9 {
			if above = 1 - w.cdf(bounds[i]/c.median); c.stalled > 0 {
				above += c.stalled * (1 - w.cdf(bounds[i]/c.median/5) - above)
			}
		}
		counts[i] = w.count(requests * (left - above))
		total, left = total+counts[i], above
	}
	bad := min(total, w.count(total*c.errors))
	if c.errors > 0.05 && total > 0 {
		bad = total
		if c.errors < 1 {
			bad = distuv.Binomial{N: total, P: c.errors, Src: w}.Rand()
		}
	}
	return [3]judge.Sample{{Events: bad, Total: total}, {Counts: counts}, {Value: w.reading(c.usage * math.Exp(w.jitter*w.NormFloat64()))}}
}

func pick[T any](all []T, only []int) (some []T) {
	if only == nil {
		return all
	}
	for _, i := range only {
		some = append(some, all[i])
	}
	return some
}

// judged runs the world to its first verdict.
func (w *world) judged() (judge.Result, error) {
	settings := w.settings
	settings.Metrics = pick(settings.Metrics, w.only)
	j, err := judge.NewWithout(settings, cmp.Or(w.without, *without))
	if err != nil {
		return judge.Result{}, err
	}
	for range w.settings.StepsIn(w.settings.MaxDuration) {
		verdict, err := j.Observe(pick(w.next(), w.only))
		if err != nil {
			return judge.Result{}, err
		}
		if verdict == judge.Pass || verdict == judge.Fail {
			break
		}
	}
	return j.Result(), nil
}
