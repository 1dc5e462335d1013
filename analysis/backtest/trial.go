package backtest

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/judge/replay"
)

// layout is how a phase is played with the pods at hand.
type layout struct {
	canary, control int
	// keep is the part of each pod's requests that the canary and the control keep.
	keep float64
	// short is set where the history has too few pods to give the canary its real share.
	short bool
}

// layoutOf gives the groups the pods and the share of requests that a rollout would, as far as so many pods allow.
func layoutOf(groups Groups, pods int) layout {
	// Without a control, the canary takes at most half, so that main is never the smaller group: in a rollout it is not.
	l := layout{canary: min(groups.Canary, pods/2), control: min(groups.Control, pods/2)}
	l.keep = groups.Percent / 100 * float64(pods) / float64(l.canary)
	l.keep, l.short = min(l.keep, 1), l.keep > 1.05
	return l
}

// share is the part of all requests that the pretend canary gets.
func (l layout) share(pods int) float64 { return l.keep * float64(l.canary) / float64(pods) }

func (l layout) shares(pods int) judge.Shares {
	return judge.Shares{Canary: l.keep * float64(l.canary), Control: l.keep * float64(l.control), Main: float64(pods - l.canary - l.control)}
}

// trial is one pretend release: a moment of the history, and an order in which its pods are dealt to the groups.
type trial struct {
	from int
	pods []*pod
	seed uint64
}

// experiment is what is done with a trial.
type experiment struct {
	settings judge.Settings
	// metrics are those of the history that the settings' stand for.
	metrics []int
	percent float64
	// times, if set, is how many times its tolerance the metric at index harmed is made worse.
	times  float64
	harmed int
	// watchAdvance asks at each step whether the phase could end, which takes time.
	watchAdvance bool
}

// result is how a trial ended.
type result struct {
	judge.Result
	// advanced is the number of steps after which a phase that is not the last would have gone on, or zero.
	advanced int
}

// play judges a trial until its first pass or fail, or maxDuration.
func (h *History) play(t trial, e experiment, groups Groups) (r result, err error) {
	j, err := replay.NewJudge(e.settings)
	if err != nil {
		return r, err
	}
	l, random := layoutOf(groups, len(t.pods)), rand.New(rand.NewPCG(t.seed, uint64(math.Round(100*e.percent))))
	worsen := func(*judge.Sample) {}
	if e.times > 0 {
		worsen = h.regression(t, e.metrics[e.harmed], e.times, random)
	}
	step := make(judge.Step, len(e.metrics))
	for n := range h.length() {
		for i, metric := range e.metrics {
			o, m := &step[i], &e.settings.Metrics[i]
			*o = judge.Observation{Gap: h.gaps[metric][t.from+n], Canary: o.Canary[:0], Control: o.Control[:0], Main: o.Main[:0]}
			if m.Global {
				o.Canary = append(o.Canary, h.global.at(metric, t.from+n)...)
				continue
			}
			for rank, p := range t.pods {
				switch samples := p.at(metric, t.from+n); {
				case rank < l.canary:
					o.Canary = append(o.Canary, samples...)
				case rank < l.canary+l.control:
					o.Control = append(o.Control, samples...)
				default:
					o.Main = append(o.Main, samples...)
				}
			}
			freshen(m, o, judge.Duration(n+1)*h.Settings.Step, l.keep, random)
			for k := range o.Canary {
				if i == e.harmed && o.Canary[k].Unusable(m.Kind) == "" {
					worsen(&o.Canary[k])
				}
			}
		}
		step.SetShares(l.shares(len(t.pods)))
		verdict, err := j.Observe(step)
		if err != nil {
			return r, err
		}
		if e.watchAdvance && r.advanced == 0 && n+1 >= e.settings.StepsIn(e.settings.MinDuration) {
			if now := j.Result(); now.MayAdvance().Verdict == judge.Pass {
				r.advanced = n + 1
			}
		}
		if verdict == judge.Pass || verdict == judge.Fail {
			break
		}
	}
	r.Result = j.Result()
	return r, nil
}

// freshen makes the canary and the control what real ones are: new, so that they wait out warmUp, and with their share of the traffic.
func freshen(m *judge.Metric, o *judge.Observation, age judge.Duration, keep float64, random *rand.Rand) {
	for _, group := range [][]judge.Sample{o.Canary, o.Control} {
		for i := range group {
			s := &group[i]
			if s.Age == 0 || s.Age > age {
				s.Age = age
			}
			if s.Unusable(m.Kind) == "" && keep < 1 {
				thin(s, m.BoundsOf(s), keep, random)
			}
		}
	}
}

// thin keeps each of a sample's requests with the given chance, as a smaller share of the traffic would.
func thin(s *judge.Sample, bounds []float64, keep float64, random *rand.Rand) {
	before := weigh(s, bounds)
	// Good events, such as items sold, may outnumber the total.
	events := binomial(s.Events, keep, random)
	if s.Events <= s.Total {
		s.Total = events + binomial(s.Total-s.Events, keep, random)
	} else {
		s.Total = binomial(s.Total, keep, random)
	}
	s.Events, s.Counts = events, slices.Clone(s.Counts)
	for i, count := range s.Counts {
		s.Counts[i] = binomial(count, keep, random)
	}
	if before > 0 {
		s.Sum *= weigh(s, bounds) / before
	}
}

// weigh is in proportion to what a sample's observations add up to, as far as its counts tell.
func weigh(s *judge.Sample, bounds []float64) float64 {
	weight := s.Total
	for i, count := range s.Counts {
		if len(bounds) > 0 && bounds[0] >= 0 {
			count *= bounds[min(i, len(bounds)-1)]
		}
		weight += count
	}
	return weight
}

// binomial draws how many of n events are picked. A fraction of an event is picked in proportion.
func binomial(n, chance float64, random *rand.Rand) float64 {
	whole, fraction := math.Modf(n)
	switch {
	case n <= 0 || chance <= 0:
		return 0
	case chance >= 1:
		return n
	case whole == 0 || whole > 1e9:
		return n * chance
	}
	return distuv.Binomial{N: whole, P: chance, Src: random}.Rand() + fraction*chance
}
