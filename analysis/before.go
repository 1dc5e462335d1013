package analysis

import (
	"context"
	"slices"
	"time"

	"github.com/haldane-dev/haldane/judge"
)

const (
	// The time before a release is read for at most so many steps, and so long.
	mostPastSteps = 120
	longestPast   = 30 * time.Minute
	// pastSamples bounds the memory that it takes, but never to fewer than fewestPastSteps.
	pastSamples     = 5000
	fewestPastSteps = 16
	// pastSuffix marks the pods of the time before in a recording, and pastAge makes them warm.
	pastSuffix = " (before)"
	pastAge    = 24 * time.Hour
	// besideShare is how much of the canary's requests the old pods must serve, to be a reference: fewer, and they are only draining.
	besideShare = 0.1
	// With no fresh control, nothing shows what a start costs. So a template that declares no warm-up gets warmUpSteps,
	// but from one to two times this share of its minDuration, and at least leastWarmUp.
	warmUpSteps = 8
	warmUpShare = 0.2
	leastWarmUp = 15 * time.Second
	// changeoverSteps are the canary's first, in which the last requests of pods that have gone are not counted.
	changeoverSteps = 2
	// loadMemory is how much of the recent load is kept at each step: about eight steps' worth.
	loadMemory = 0.875
)

// Comparison says what the canary was compared with, in an analysis that has Request.Before.
type Comparison struct {
	// Beside is the share of the canary's work that was compared with old pods which served at the same time.
	Beside float64
	// Past is how much of the time before was found.
	Past time.Duration
	// Load is the app's rate of requests, as a multiple of what it was before. It is zero where that is unknown.
	// Strain is the highest such multiple: of that, and of the last steps' rate, in all and for each pod.
	Load, Strain float64
	// Swings has, by metric, how far it moved by itself in the time before. It is nil until there is a pass or a fail.
	Swings map[string]float64
}

// timeBefore stands in for main in the steps in which main's pods no longer serve.
//
// It is played backward from the release, so that the nearest time comes first and a drift has least effect.
type timeBefore struct {
	// reader reads main's steps up to the release. It is nil once it has.
	reader *Run
	// newReader makes one for a run that starts over.
	newReader func(step time.Duration) (*Run, error)
	// steps are oldest first, and have only main's samples.
	steps   []judge.Step
	samples int
	read    bool
	usual   load

	played         int
	beside, judged float64
	serving        int
	since, lately  load
}

// load sums the requests and the pods of some steps.
type load struct{ steps, requests, pods float64 }

func (l *load) add(keep float64, step load) {
	l.steps, l.requests, l.pods = keep*l.steps+1, keep*l.requests+step.requests, keep*l.pods+step.pods
}

// loadOf counts the readings where no metric counts requests.
func loadOf(metrics []judge.Metric, step judge.Step, groups ...role) (l load) {
	index := metered(metrics)
	if index < 0 {
		index = max(0, slices.IndexFunc(metrics, func(m judge.Metric) bool { return !m.Advisory && !m.Global }))
	}
	for _, as := range groups {
		samples, last := step[index].Groups()[as], ""
		var pool judge.Pool
		for _, s := range samples {
			before := pool.Count
			if pool.Add(&metrics[index], s); pool.Count > before && s.Pod != last {
				l.pods, last = l.pods+1, s.Pod
			}
		}
		l.requests += pool.Count
	}
	return l
}

// lookBack has the run compare the canary with the time before the request's Before, where main is gone.
func (r *Run) lookBack(request Request) {
	request.Canary, request.Control = Group{}, Group{}
	r.past = &timeBefore{newReader: func(step time.Duration) (_ *Run, err error) {
		end := request.Before.Truncate(time.Second)
		reader := &Run{
			provider: r.provider, plan: r.plan, details: r.details, discard: true, pastFail: true,
			start: end.Add(-step * time.Duration(max(min(mostPastSteps, int(longestPast/step)), fewestPastSteps))), end: end,
			notes: notes{hadData: make([][roles]bool, len(r.plan.origins))},
		}
		reader.onStep = func(s judge.Step) { r.past.keep(reader, s) }
		if reader.collectors, err = newCollectors(&request, r.plan.origins); err != nil {
			return nil, err
		}
		return reader, reader.begin(step)
	}}
	r.onStep = r.standIn
}

// forgetPast is for a run that starts, or starts over, with this step.
func (r *Run) forgetPast(step time.Duration) {
	if r.past == nil {
		return
	}
	*r.past = timeBefore{newReader: r.past.newReader}
	if settings := &r.plan.settings; settings.WarmUp == 0 {
		share := time.Duration(warmUpShare * float64(settings.MinDuration))
		settings.WarmUp = judge.Duration(max(min(warmUpSteps*step, 2*share), share, leastWarmUp))
	}
}

// recall reads the time before, once its samples are all in the store. Until it has, no step may be read.
func (r *Run) recall(ctx context.Context, now time.Time) (done bool, err error) {
	p := r.past
	if p == nil || p.read {
		return true, nil
	}
	if p.reader == nil {
		if p.reader, err = p.newReader(r.grid.step); err != nil {
			return false, err
		}
	}
	if now.Before(p.reader.end.Add(r.grid.delay)) {
		return false, nil
	}
	if err := p.reader.catchUp(ctx, now); err != nil {
		return false, err
	}
	// Both sides must be split by the same routes and zones.
	for i, metric := range p.reader.metrics {
		*r.metrics[i] = *metric
	}
	*r.zones, p.reader, p.read = *p.reader.zones, nil, true
	p.dropColdStart(time.Duration(r.plan.settings.WarmUp))
	for _, step := range p.steps {
		p.usual.add(1, loadOf(r.plan.settings.Metrics, step, mainGroup))
	}
	return true, nil
}

// keep takes one of the reader's steps, from the first in which main served.
func (p *timeBefore) keep(reader *Run, step judge.Step) {
	if reader.next == 0 {
		p.steps, p.samples = nil, 0
	}
	count := func(step judge.Step) (samples int) {
		for _, o := range step {
			samples += len(o.Main)
		}
		return samples
	}
	if loadOf(reader.plan.settings.Metrics, step, mainGroup).requests == 0 && (len(p.steps) == 0 || count(step) == 0) {
		return
	}
	p.steps, p.samples = append(p.steps, step), p.samples+count(step)
	for p.samples > pastSamples && len(p.steps) > fewestPastSteps {
		p.samples -= count(p.steps[0])
		p.steps = slices.Delete(p.steps, 0, 1)
	}
}

// dropColdStart leaves out the old version's own start, which would hide a slow release. At least the later half stays.
func (p *timeBefore) dropColdStart(warmUp time.Duration) {
	warm := slices.IndexFunc(p.steps, func(step judge.Step) bool {
		balance := 0
		for _, o := range step {
			for _, s := range o.Main {
				if balance++; time.Duration(s.Age) <= warmUp {
					balance -= 2
				}
			}
		}
		return balance > 0
	})
	if warm < 0 || warm > len(p.steps)/2 {
		warm = len(p.steps) / 2
	}
	p.steps = slices.Delete(p.steps, 0, warm)
}

// standIn gives a step the next of the time before, unless main's own pods serve in it.
func (r *Run) standIn(step judge.Step) {
	p, metrics := r.past, r.plan.settings.Metrics
	fresh, old := loadOf(metrics, step, canary), loadOf(metrics, step, mainGroup)
	if fresh.requests > 0 {
		p.serving++
	}
	if p.serving > changeoverSteps {
		all := load{requests: fresh.requests + old.requests, pods: fresh.pods + old.pods}
		p.since.add(1, all)
		p.lately.add(loadMemory, all)
	}
	p.judged += fresh.requests
	if old.requests > besideShare*fresh.requests {
		p.beside += fresh.requests
		return
	}
	if len(p.steps) == 0 {
		return
	}
	lap, at := p.played/len(p.steps), p.played%len(p.steps)
	if p.played++; lap%2 == 0 {
		at = len(p.steps) - 1 - at
	}
	// A step that is played again is no new evidence. With these weights, the mean of any number of laps has the variance of one.
	weight, age := 1/float64(2*lap+1), judge.Duration(pastAge+time.Duration(r.next)*r.grid.step)
	for i, o := range p.steps[at] {
		step[i].Main = make([]judge.Sample, len(o.Main))
		for j, s := range o.Main {
			s.Pod, s.Age, s.Counts = s.Pod+pastSuffix, age, slices.Clone(s.Counts)
			s.Events, s.Total, s.Sum = weight*s.Events, weight*s.Total, weight*s.Sum
			for k := range s.Counts {
				s.Counts[k] *= weight
			}
			step[i].Main[j] = s
		}
	}
}

func (r *Run) comparison(result *judge.Result) (c Comparison) {
	p := r.past
	if p == nil || !p.read {
		return c
	}
	if c.Past = time.Duration(len(p.steps)) * r.grid.step; p.judged > 0 {
		c.Beside = p.beside / p.judged
	}
	if result.Verdict == judge.Pass || result.Verdict == judge.Fail {
		c.Swings = p.swings(r.plan.settings.Metrics, result, r.grid.step)
	}
	if metered(r.plan.settings.Metrics) < 0 || p.usual.requests == 0 || p.since.steps == 0 {
		return c
	}
	usual := p.usual.requests / p.usual.steps
	c.Load = p.since.requests / p.since.steps / usual
	c.Strain = max(c.Load, p.lately.requests/p.lately.steps/usual)
	if p.lately.pods > 0 {
		c.Strain = max(c.Strain, p.lately.requests/p.lately.pods/(p.usual.requests/p.usual.pods))
	}
	return c
}
