package releasebench

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/haldane-dev/haldane/analysis"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/observation"
	"github.com/haldane-dev/haldane/rollout/record"
)

const (
	observedRate = 5
	// observedHistory is how long the old version has been scraped.
	observedHistory = 40 * time.Minute
	// A comparison with the time before has no error budget. These are the rates that a row may not clearly pass.
	falseAlarms, falsePasses = 0.05, 0.05
	oldSet, newSet           = "old", "new"
)

// update is a kind of rolling update that is only observed.
type update struct {
	name string
	fault
	// cold is how many times as slow a new pod is at an age.
	cold func(age time.Duration) float64
	// load multiplies the rate of requests, at a time since the release. Latency grows with its square root.
	load func(since time.Duration) float64
	// wander is how far the latency of all pods strays together, as a share, over about ten minutes.
	wander float64
	// podStart is the time between one new pod and the next. With recreate, there is one pod, and the old one stops first.
	podStart time.Duration
	recreate bool
}

func fading(factor float64, over time.Duration) func(time.Duration) float64 {
	return func(age time.Duration) float64 { return 1 + (factor-1)*math.Exp(-3*age.Seconds()/over.Seconds()) }
}

func updates() []update {
	const quick = 3 * time.Second
	jump := func(factor float64) func(time.Duration) float64 {
		return func(since time.Duration) float64 { return 1 + (factor-1)*min(max(since.Seconds(), 0), 1) }
	}
	return []update{
		{name: "healthy", podStart: quick},
		{name: "healthy, 5 times as slow for the first minute", podStart: quick, cold: fading(5, time.Minute)},
		{name: "healthy, 3 times as slow and warming for 5 minutes", podStart: quick, cold: fading(3, 5*time.Minute)},
		{name: "healthy, the same, with a pod every 2 minutes", podStart: 2 * time.Minute, cold: fading(3, 5*time.Minute)},
		{name: "healthy, one cold pod, recreated", podStart: 30 * time.Second, recreate: true, cold: fading(3, 2*time.Minute)},
		{name: "healthy, load rising by 2% a minute", podStart: quick, load: func(since time.Duration) float64 { return math.Exp(0.02 * since.Minutes()) }},
		{name: "healthy, load doubling with the release", podStart: quick, load: jump(2)},
		{name: "healthy, latency wandering by 8%", podStart: quick, wander: 0.08},
		{name: "healthy, latency wandering by 15%", podStart: quick, wander: 0.15},
		{name: "30% more errors", podStart: quick, fault: fault{errors: 0.3}},
		{name: "2% more errors", podStart: quick, fault: fault{errors: 0.02}},
		{name: "1% more errors, load doubling", podStart: quick, fault: fault{errors: 0.01}, load: jump(2)},
		{name: "0.4% more errors", podStart: quick, fault: fault{errors: 0.004}},
		{name: "3 times as slow", podStart: quick, fault: fault{slower: 2}},
		{name: "3 times as slow, and cold", podStart: quick, fault: fault{slower: 2}, cold: fading(3, 5*time.Minute)},
		{name: "3 times as slow, load doubling", podStart: quick, fault: fault{slower: 2}, load: jump(2)},
		{name: "3 times as slow, with a pod every 2 minutes", podStart: 2 * time.Minute, fault: fault{slower: 2}},
		{name: "35% slower", podStart: quick, fault: fault{slower: 0.35}},
		{name: "35% slower, latency wandering by 15%", podStart: quick, fault: fault{slower: 0.35}, wander: 0.15},
		{name: "3 times as slow, latency wandering by 15%", podStart: quick, fault: fault{slower: 2}, wander: 0.15},
	}
}

// rolling is one observed release, a second at a time. It is the clock of its analysis.
type rolling struct {
	update
	service       *service
	now, released time.Time
	// strayed is the logarithm of what wandering does to the latency.
	strayed float64
}

func (r *rolling) Now() time.Time { return r.now }

func (r *rolling) Await(_ context.Context, until time.Time) error {
	for r.now.Before(until) {
		r.tick()
	}
	return nil
}

// pods counts those that serve.
func (r *rolling) pods() (old, fresh int) {
	all, since := replicas, r.now.Sub(r.released)
	if r.recreate {
		all = 1
	}
	if since < 0 {
		return all, 0
	}
	if fresh = min(all, int(since/r.podStart)); r.recreate {
		return 0, fresh
	}
	return all - fresh, fresh
}

func (r *rolling) tick() {
	const wanderTime = 600
	r.now = r.now.Add(time.Second)
	r.strayed += -r.strayed/wanderTime + r.wander*math.Sqrt(2.0/wanderTime)*r.service.random.NormFloat64()
	load := 1.0
	if r.load != nil {
		load = r.load(r.now.Sub(r.released))
	}
	old, fresh := r.pods()
	serving := append(r.service.ready(oldSet, old, fault{}, r.now)[:old:old], r.service.ready(newSet, fresh, r.fault, r.now)...)
	for i, p := range serving {
		if p.strain = math.Sqrt(load) * math.Exp(r.strayed); i >= old && r.cold != nil {
			p.strain *= r.cold(r.now.Sub(p.started))
		}
	}
	r.service.serve(serving, observedRate*load)
	r.service.scrape(serving, r.now)
}

func (r *rolling) seen() observation.Seen {
	old, fresh := r.pods()
	return observation.Seen{App: observation.App{
		Template: newSet, Known: oldSet, Replicas: old + fresh, LastProgress: r.now, ProgressDeadline: 10 * time.Minute,
		ReplicaSets: []observation.ReplicaSet{
			{Name: newSet, Revision: newSet, Number: 2, Created: r.released, Desired: fresh, Running: fresh, Available: fresh},
			{Name: oldSet, Revision: oldSet, Number: 1, Desired: old, Running: old, Available: old},
		},
	}}
}

// observe plays one release as the controller would judge it.
func observe(ctx context.Context, templates []v1alpha1.TemplateCopy, u update, interval time.Duration, random *rand.Rand) (state observation.State, _ error) {
	released := time.Date(2026, time.March, 4, 10, 0, 0, 0, time.UTC)
	r := &rolling{update: u, service: newService(random, interval), now: released.Add(-observedHistory), released: released, strayed: u.wander * random.NormFloat64()}
	r.tick()
	for _, p := range r.service.pods[oldSet] {
		p.started = r.now.Add(-24 * time.Hour)
	}
	for _ = r.Await(ctx, released); state.ServingAt.IsZero(); r.tick() {
		state = observation.Step(state, r.seen(), r.now).State
	}
	for excused := -1; state.Open() && excused < len(state.Excused); {
		excused = len(state.Excused)
		last, err := r.analyse(ctx, templates, state)
		if err != nil {
			return state, err
		}
		seen := r.seen()
		seen.Analysis = record.ObservedAnalysis(&last, templates)
		seen.Analysis.Over = true
		state = observation.Step(state, seen, r.now).State
	}
	return state, nil
}

func (r *rolling) analyse(ctx context.Context, templates []v1alpha1.TemplateCopy, state observation.State) (analysis.Report, error) {
	stored := &v1alpha1.Rollout{Spec: v1alpha1.RolloutSpec{Templates: templates}}
	record.StoreObservation(state, stored)
	stored.Status.Phases[0].Rules.Analysis = templates[0].Analysis
	request := record.Request(stored, 0)
	request.DiscardRecording = true
	run, err := analysis.New(r.service, request)
	if err != nil {
		return analysis.Report{}, err
	}
	return run.Follow(ctx, analysis.Course{Clock: r, NoDataDeadline: 10 * time.Minute}, func(analysis.Report) error { return nil })
}

// observed counts a miss where healthy releases would be rolled back, or broken ones promoted, clearly too often.
func (b *bench) observed(ctx context.Context) error {
	fmt.Fprintln(b.table, "observed release\tscrape\twould roll back\twould promote\tno verdict\tmedian (min)\t")
	for _, u := range updates() {
		for _, interval := range []time.Duration{15 * time.Second, 30 * time.Second, time.Minute} {
			if !strings.Contains(u.name, b.Only) {
				continue
			}
			var s sample
			for run := range b.Runs {
				state, err := observe(ctx, b.resolved.Templates, u, interval, rand.New(rand.NewPCG(b.Seed, uint64(run))))
				if err != nil {
					return err
				}
				s.minutes = append(s.minutes, state.EndedAt.Sub(state.StartedAt).Minutes())
				switch state.Outcome {
				case v1alpha1.WouldPromote:
					s.promoted++
				case v1alpha1.WouldRollBack:
					s.rolledBack++
				default:
				}
			}
			wrong := s.oftener(s.promoted, falsePasses)
			if u.fault == (fault{}) {
				wrong = s.oftener(s.rolledBack, falseAlarms)
			}
			b.row(!wrong, "%s\t%s\t%d\t%d\t%d\t%.1f", u.name, interval, s.rolledBack, s.promoted, b.Runs-s.rolledBack-s.promoted, s.median())
		}
	}
	return nil
}
