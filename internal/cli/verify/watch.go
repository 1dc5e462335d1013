package verify

import (
	"context"
	"errors"
	"time"

	"github.com/haldane-dev/haldane/analysis"
	"github.com/haldane-dev/haldane/providers"
)

// firstAnswerWithin is how long a live analysis tries a store that has never answered. Its address is most likely wrong.
const firstAnswerWithin = 10 * time.Second

// watcher takes one analysis to its end.
type watcher struct {
	task
	surroundings
	progress progress
}

// check refuses what is wrong with the groups, before any query is sent or any file is written.
func (w *watcher) check(provider providers.Provider) error {
	if w.beforeRelease {
		return nil // one set of matchers may then serve for both groups
	}
	_, err := analysis.New(provider, w.request)
	return err
}

func (w *watcher) watch(ctx context.Context, provider providers.Provider) *outcome {
	o := newOutcome(w.request)
	err := w.judge(ctx, provider, o)
	decided := err == nil && (o.Verdict == pass || o.Verdict == fail)
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded) && !decided:
		o.cutShort(inconclusive, reasonTimedOut, "no verdict within --timeout")
	case ctx.Err() != nil && !decided:
		o.cutShort(couldNotRun, reasonInterrupted, "interrupted before a verdict")
	case err != nil:
		o.refuse(err)
	}
	return o
}

func (w *watcher) judge(ctx context.Context, provider providers.Provider, o *outcome) (err error) {
	defer providers.Recover(&err) // looking back asks the provider outside any run
	if w.beforeRelease {
		earlier, err := w.lookBack(ctx, provider)
		if err != nil {
			return err
		}
		provider, w.request = earlier, earlier.request(w.request)
		o.compareWithPast(w.request, earlier.releasedAt, earlier.offset)
	}
	run, err := analysis.New(provider, w.request)
	if err != nil {
		return err
	}
	w.progress.begin(o, w.task)
	course := analysis.Course{Clock: w.Clock, CatchUp: true, NoDataDeadline: w.noDataDeadline, FirstAnswerWithin: w.firstAnswerWithin}
	report, err := run.Follow(ctx, course, func(report analysis.Report) error {
		o.take(report, run.RecordingOf(report.Result))
		w.progress.show(report, w.Now(), w.request.Start)
		return nil
	})
	if err != nil {
		return err
	}
	o.take(report, run.RecordingOf(report.Result))
	if result := report.Result; result.Reason == analysis.ReasonGroupsOverlap {
		return stop{couldNotRun, result.Reason, result.Summary}
	}
	o.explainEnd(w.task, report.Step)
	return nil
}
