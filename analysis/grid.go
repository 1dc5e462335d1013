package analysis

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/common/model"
)

// grid lays the steps out in time. Step 0 begins at start; the steps before it are read, but not judged.
type grid struct {
	start time.Time
	step  time.Duration
	// delay is how long after its end a step's samples are all in the store.
	delay time.Duration
	// lookback is the number of steps before start that tell old pods from new, and warm ones from cold.
	lookback int
}

func newGrid(start time.Time, step time.Duration, p *plan) grid {
	wanted := max(min(5*time.Minute, 60*step), time.Duration(p.settings.WarmUp))
	return grid{
		start: start,
		step:  step,
		// A sample bears the time at which its scrape began. By default a scrape may take 10 s, or its interval.
		delay:    cmp.Or(p.delay, min(max(step, 2*time.Second), 10*time.Second)),
		lookback: min(int(wanted/step)+3, 1000),
	}
}

// at is when a step begins, and the one before it ends.
func (g grid) at(step int) time.Time { return g.start.Add(time.Duration(step) * g.step) }

// stepsBy is the number of the first step that has not ended by t.
func (g grid) stepsBy(t time.Time) int {
	n := int(t.Sub(g.start) / g.step)
	if g.at(n).After(t) {
		n--
	}
	return n
}

func (g grid) watchedFrom() time.Time { return g.at(-g.lookback) }

// countsFrom is the earliest sample that an increase ending at t may start from. One over a gap that reaches
// well back before the start would bring in events from before the analysis.
func (g grid) countsFrom(t time.Time) time.Time {
	if t.After(g.start) {
		return g.at(-3)
	}
	return time.Time{}
}

// retention is how long a silent series is remembered.
func (g grid) retention() time.Duration { return max(time.Hour, 10*g.step) }

const (
	// The scrape interval is sought at the start and then, while there are no samples, at growing times after it.
	firstSurveyRetry = 4 * time.Second
	lastSurveyRetry  = 128 * time.Second
	// fallbackStep is Prometheus's default scrape interval.
	fallbackStep = time.Minute
)

// survey looks for the step. It looks at fixed times, so that a run made later finds the same.
type survey struct {
	// after is how long after the start the next look is at.
	after time.Duration
	// note says why the step is not what the template asked for.
	note string
}

// due is when the next look can be taken.
func (s *survey) due(r *Run) time.Time {
	if s.after == 0 {
		return r.start
	}
	return r.start.Add(s.after + cmp.Or(r.plan.delay, 2*time.Second))
}

// findStep returns the step, or zero if it is too soon to tell.
func (s *survey) findStep(ctx context.Context, r *Run, now time.Time) (time.Duration, error) {
	asked := time.Duration(r.plan.settings.Step)
	for !now.Before(s.due(r)) {
		// The first look ends a little before the start, so that its samples have arrived.
		interval, err := r.slowestInterval(ctx, s.due(r).Add(-cmp.Or(r.plan.delay, 2*time.Second)))
		switch {
		case err != nil:
			return 0, err
		case asked > 0 && interval > 2*asked:
			s.note = fmt.Sprintf("the step is %s instead of %s, because that is the scrape interval of one of the metrics", model.Duration(interval), model.Duration(asked))
			return interval, nil
		case asked > 0 || interval > 0:
			return cmp.Or(asked, interval), nil
		case s.after >= lastSurveyRetry:
			s.note = fmt.Sprintf("the scrape interval could not be detected, so the step is %s; set step in the template", model.Duration(fallbackStep))
			return fallbackStep, nil
		}
		s.after = min(max(4*s.after, firstSurveyRetry), lastSurveyRetry)
	}
	return 0, nil
}

// slowestInterval is the longest scrape interval of a deciding metric: with a shorter step, some steps would lack it.
func (r *Run) slowestInterval(ctx context.Context, at time.Time) (time.Duration, error) {
	intervals := make([]time.Duration, len(r.plan.origins))
	var slowest time.Duration
	// Main goes first: it has the longest history.
	for as := mainGroup; as >= canary; as-- {
		for f := range r.feeds(as) {
			if f.part == eventsPart || intervals[f.metric] > 0 || r.plan.settings.Metrics[f.metric].Advisory {
				continue
			}
			query := f.query
			query.To = at
			var err error
			if intervals[f.metric], err = r.provider.Interval(ctx, query); err != nil {
				return 0, err
			}
			slowest = max(slowest, intervals[f.metric])
		}
	}
	if slowest > 0 {
		return slowest, nil
	}
	return r.idleInterval(ctx, at)
}

// idleInterval is how often the pods are scraped, for an app whose counters have yet to appear.
func (r *Run) idleInterval(ctx context.Context, at time.Time) (time.Duration, error) {
	for _, c := range slices.Backward(r.collectors) {
		if !c.counts() || c.shared {
			continue
		}
		query := c.feeds[0].query
		query.To = at
		if interval, err := r.provider.Interval(ctx, query); interval > 0 || err != nil {
			return interval, err
		}
	}
	return 0, nil
}
