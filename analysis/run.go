// Package analysis runs templates over time: it asks a provider for series, turns them into each pod's counts
// step by step, and hands those to the judge.
//
// A run is a function of its Request and of what the store holds. One made later, by a restarted daemon or to
// explain an old rollout, reaches the same recording and verdict as one that ran live.
package analysis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"sync/atomic"
	"time"

	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/judge/replay"
	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/promql"
)

const (
	// maxChunk is the most steps fetched at once, which bounds the memory that catching up takes.
	maxChunk = 60
	// maxChunkSpan bounds it too, where each step holds many scrapes.
	maxChunkSpan = 15 * time.Minute
	// maxSummedChunk bounds it where the store adds up very many series, so that it answers in time.
	maxSummedChunk = 8
	// forgetEvery is the number of steps between sweeps for pods that are gone.
	forgetEvery = 64
)

// Run is one analysis. It is not safe for concurrent use.
type Run struct {
	provider   providers.Provider
	plan       plan
	start, end time.Time
	discard    bool
	pastFail   bool
	collectors []*collector
	survey     survey
	notes      notes
	traffic    traffic
	lookups    map[*feed]lookup
	details    map[int]detail // by metric
	layout     layout
	amended    atomic.Pointer[layout]
	past       *timeBefore
	// onStep, if set, sees each step before the judge does, and may change it.
	onStep func(judge.Step)

	// These are set once the step is known.
	grid      grid
	metrics   []*metricState
	zones     *zones
	judge     judge.Judge
	recording *judge.Recording
	next      int // the first step not yet read
	chunk     int
	verdict   judge.Verdict
	// refused is why the run has ended: its groups overlap, or the judge would not take a step whose readings are spent.
	refused error
	// broken is why the run has no evidence to show: it could not be made, or a panic has left its state in doubt.
	broken error
}

// New combines the request's templates, and checks its groups. It sends no query.
func New(provider providers.Provider, request Request) (_ *Run, err error) {
	defer providers.Recover(&err)
	p, err := combine(request.Templates)
	if err != nil {
		return nil, err
	}
	if provider == nil {
		return nil, errors.New("the analysis has no metrics store: specify the address of Prometheus")
	}
	if err := request.validate(); err != nil {
		return nil, err
	}
	p.settings.Phases, p.settings.MaxDuration = max(request.Phases, 1), cmp.Or(judge.Duration(request.MaxDuration), p.settings.MaxDuration)
	r := &Run{
		provider: promql.WithAliases(provider), plan: p, start: request.Start.Truncate(time.Second), end: request.End,
		discard: request.DiscardRecording, pastFail: request.PastFail, lookups: map[*feed]lookup{}, details: map[int]detail{}, traffic: traffic{from: request.PhaseStart},
		notes: notes{hadData: make([][roles]bool, len(p.origins)), averaged: make([]string, len(p.origins))},
	}
	r.Amend(request.Shares, request.Zones)
	if r.collectors, err = newCollectors(&request, p.origins); err != nil {
		return nil, err
	}
	if err := r.consult(provider); err != nil {
		return nil, err
	}
	if !request.Before.IsZero() {
		r.lookBack(request)
	}
	return r, nil
}

// Broken stands in for a run that could not be made, and reports NoData with the cause.
func Broken(cause error) *Run { return &Run{broken: cause} }

// consult refuses a metric that no provider could answer, and waits for the slowest store unless a template says how long.
func (r *Run) consult(provider providers.Provider) error {
	var slowest time.Duration
	for as := range roles {
		for f := range r.feeds(as) {
			delay, err := providers.Plan(provider, f.query)
			if err != nil {
				return fmt.Errorf("the metric %q: %w", r.plan.origins[f.metric].spec.Name, err)
			}
			slowest = max(slowest, delay)
		}
	}
	r.plan.delay = cmp.Or(r.plan.delay, slowest)
	return nil
}

// Advance judges every step that is complete by now, in order. It goes on after a pass and past maxDuration,
// and stops for good only at a fail. If a query fails, the verdict is NoData, and the next call tries again.
func (r *Run) Advance(ctx context.Context, now time.Time) (report Report) {
	if r.broken == nil {
		report, r.broken = r.advance(ctx, now)
	}
	if r.broken != nil {
		report = Report{Through: r.start, Next: now.Add(time.Minute)}
		report.withhold(fmt.Errorf("the analysis cannot run: %w", r.broken))
	}
	report.At = now
	return report
}

func (r *Run) advance(ctx context.Context, now time.Time) (_ Report, broken error) {
	defer providers.Recover(&broken)
	if err := r.takeAmendment(); err != nil {
		return Report{}, err
	}
	if r.judge == nil {
		step, err := r.survey.findStep(ctx, r, now)
		if err == nil && step > 0 {
			err = r.begin(step)
		}
		if r.judge == nil {
			return r.reportBeforeSteps(now, err), nil
		}
	}
	return r.report(now, r.catchUp(ctx, now)), nil
}

// Recording returns all that the judge has seen. It shares memory with the run, and is good until the next Advance.
func (r *Run) Recording() judge.Recording {
	if r.recording == nil {
		settings := r.plan.settings
		settings.Step = cmp.Or(settings.Step, judge.Duration(fallbackStep)) // without one it could not be replayed
		return *judge.NewRecording("", settings)
	}
	return *r.recording
}

// RecordingOf is the Recording that replays to a result. Where that was withheld because the last steps could not
// be read, the recording says so too.
func (r *Run) RecordingOf(result judge.Result) judge.Recording {
	unread := result.Reason == judge.ReasonQueryFailed || result.Reason == ReasonGroupsOverlap
	if unread && r.verdict != judge.NoData {
		return r.Recording().WithFailedEnd()
	}
	return r.Recording()
}

// begin starts from the first step, with nothing judged.
func (r *Run) begin(step time.Duration) error {
	r.forgetPast(step)
	settings := r.plan.settings
	settings.Step = judge.Duration(step)
	j, err := replay.NewJudge(settings)
	if err != nil {
		return fmt.Errorf("the judge cannot use the templates: %w", err)
	}
	r.grid, r.judge, r.recording = newGrid(r.start, step, &r.plan), j, judge.NewRecording("", settings)
	r.next, r.chunk = -r.grid.lookback, min(max(int(maxChunkSpan/step), 1), maxChunk)
	if len(r.details) > 0 {
		r.chunk = min(r.chunk, maxSummedChunk)
	}
	r.metrics, r.zones, r.verdict = nil, &zones{seen: map[string]bool{}}, ""
	for i := range settings.Metrics {
		r.metrics = append(r.metrics, newMetricState(&settings.Metrics[i], r.plan.origins[i].spec))
	}
	for _, c := range r.collectors {
		c.counters = newCounters(c, r.grid, r.metrics, r.zones)
	}
	return nil
}

func (r *Run) catchUp(ctx context.Context, now time.Time) error {
	complete := r.grid.stepsBy(now.Add(-r.grid.delay))
	if !r.end.IsZero() {
		complete = min(complete, r.grid.stepsBy(r.end))
	}
	for r.next < complete && r.verdict != judge.Fail && r.refused == nil {
		if done, err := r.recall(ctx, now); !done {
			return err
		}
		steps := min(complete-r.next, r.chunk)
		readings, err := r.fetch(ctx, r.grid.at(r.next), steps)
		if errors.Is(err, providers.ErrTooLarge) && steps > 1 {
			r.chunk = steps / 2
			continue
		}
		if r.coarsen(err) {
			r.refused = r.begin(r.grid.step)
			continue
		}
		if _, overlap := errors.AsType[overlapError](err); overlap {
			r.refused = err
		}
		if err != nil {
			return err
		}
		// The steps that were void for want of a metric had no bad events after all. A run made later would know that.
		if r.lookUpMetrics(ctx, readings, r.grid.at(r.next+steps)) && r.next > 0 {
			r.refused = r.begin(r.grid.step)
			continue
		}
		for i := 0; i < steps && r.verdict != judge.Fail && r.refused == nil; i++ {
			for j, c := range r.collectors {
				if c.role == canary && !c.shared {
					r.notes.seeGauges(readings[j][i])
				}
				c.counters.enter(readings[j][i])
			}
			r.refused = r.closeStep()
		}
	}
	return r.refused
}

// closeStep judges the step whose readings have been entered.
func (r *Run) closeStep() error {
	if r.next < 0 {
		for _, c := range r.collectors {
			c.counters.discardCounts()
		}
		r.next++
		return nil
	}
	step := r.observe(r.grid.at(r.next + 1))
	if r.onStep != nil {
		r.onStep(step)
	}
	step.SetShares(r.grid.sharesIn(r.next, r.layout.shares))
	verdict, err := r.judge.Observe(step)
	if err == nil && !r.discard {
		err = r.recording.Append(step)
	}
	if err != nil {
		return fmt.Errorf("the judge cannot use the data: %w", err)
	}
	r.notes.seeStep(step, r.plan.settings.Metrics)
	r.countRequests(step)
	if !r.pastFail {
		r.verdict = verdict
	}
	r.next++
	return nil
}

func (r *Run) observe(end time.Time) judge.Step {
	step := make(judge.Step, len(r.metrics))
	idle := r.idle()
	r.settleStrata()
	for _, c := range r.collectors {
		samples := c.counters.close(end, idle)
		for _, f := range c.feeds[1:] {
			o := &step[f.metric]
			*[roles]*[]judge.Sample{&o.Canary, &o.Control, &o.Main}[c.role] = samples[f.metric]
		}
		if r.next%forgetEvery == 0 {
			c.counters.forget(end)
		}
	}
	for f := range r.feeds(canary) {
		if gap := r.voids(f); gap != "" && !idle {
			step[f.metric] = judge.Observation{Gap: gap}
		}
	}
	return step
}

// feeds yields a group's queries for the templates' metrics.
func (r *Run) feeds(as role) iter.Seq[*feed] {
	return func(yield func(*feed) bool) {
		for _, c := range r.collectors {
			for _, f := range c.feeds[1:] {
				if c.role == as && !yield(f) {
					return
				}
			}
		}
	}
}
