package analyses

import (
	"context"
	"errors"
	"time"

	"github.com/haldane-dev/haldane/analysis"
	"github.com/haldane-dev/haldane/judge"
)

var errAbandoned = errors.New("cancelled, because its gate was not called for 30 minutes")

// Work follows an analysis to its end, and stores the outcome.
func (s *Service) Work(ctx context.Context, id string) error {
	var a Analysis
	if _, err := s.store.Get(ctx, key(id), &a); err != nil || a.State != Running {
		return err
	}
	defer s.latest.Delete(id)
	report, err := s.follow(ctx, a.Spec, func(report analysis.Report) error {
		if head, _ := s.store.Head(key(id)); a.Spec.Held && s.store.Now().Sub(head.Updated) > Silence {
			return errAbandoned
		}
		s.latest.Store(id, report)
		return nil
	})
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, errAbandoned):
		_, err = s.Cancel(ctx, id, err.Error())
		return err
	}
	if a.Spec.Held {
		s.latest.Store(id, report) // a gate must not open on the report before this one
	}
	_, err = s.change(ctx, id, func(a *Analysis) {
		a.take(report)
		a.State = Done
	})
	return err
}

// Judge follows an analysis to its end, and stores nothing.
func (s *Service) Judge(ctx context.Context, spec Spec) (analysis.Report, error) {
	return s.follow(ctx, spec, func(analysis.Report) error { return nil })
}

// follow returns the last report, and passes each one before it to progress.
func (s *Service) follow(ctx context.Context, spec Spec, progress func(analysis.Report) error) (analysis.Report, error) {
	run, err := s.newRun(spec, false)
	if err != nil {
		// Its provider has been removed, say. A held analysis must go on with no data, or its gate would begin
		// another at every call, and never reach noDataDeadline.
		run = analysis.Broken(err)
	}
	course := analysis.Course{Clock: s.store, Held: spec.Held, NoDataDeadline: time.Duration(spec.NoDataDeadline)}
	report, err := run.Follow(ctx, course, progress)
	return final(report), err
}

// final words a verdict that no more evidence will follow.
func final(report analysis.Report) analysis.Report {
	result := &report.Result
	if result.Verdict != judge.Undecided {
		return report
	}
	result.Verdict, result.Summary = judge.Inconclusive, "the window ended before a verdict: "+result.Summary
	if result.Steps == 0 {
		result.Summary = "the window is shorter than one step of " + report.Step.String()
	}
	return report
}
