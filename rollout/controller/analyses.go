package controller

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/haldane-dev/haldane/analysis"
	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/record"
)

// analyser runs one app's analysis beside the workers, so that a slow metrics store holds up no other rollout.
type analyser struct {
	// subject is empty while none runs.
	subject string
	cancel  func()
	found   *atomic.Pointer[finding]
	run     *analysis.Run
	zoning  zoning
}

// finding is an analysis's word at one time.
type finding struct {
	analysis.Report
	// phase is the one being judged when the finding was picked up.
	phase int
}

func (f *finding) analysis() rollout.Analysis {
	if f == nil {
		return rollout.Analysis{}
	}
	return record.Analysis(&f.Report)
}

// subjectOf identifies the analysis that a state calls for, if any. Phases that are judged as one share it.
func subjectOf(a *cluster.App, state rollout.State) string {
	index, judged := state.Judged()
	if !judged || len(a.Latest().Spec.Templates) == 0 || state.Phases[index].Rules.Analysis == "" {
		return ""
	}
	phase := state.Phases[index]
	return fmt.Sprint(a.Latest().UID, phase.ServingAt.Unix(), phase.ReplicaSets, phase.Rules.Analysis, phase.Rules.MaxDuration)
}

// latest returns the last word on the phase being judged, or nil.
func (r *analyser) latest(a *cluster.App, state rollout.State) *finding {
	if r.subject == "" || r.subject != subjectOf(a, state) || r.found.Load() == nil {
		return nil
	}
	found := *r.found.Load()
	found.phase, _ = state.Judged()
	return &found
}

// unwatchedSince is when the analysis was last reported on, if this process has yet to take it up.
func (r *analyser) unwatchedSince(a *cluster.App, state rollout.State) time.Time {
	index, judged := state.Judged()
	if !judged || r.subject != "" {
		return time.Time{}
	}
	if evidence := a.Latest().Status.Phases[index].Evidence; evidence != nil {
		return evidence.At.Time
	}
	return state.Phases[index].ServingAt
}

func (r *analyser) stop() {
	if r.subject != "" {
		r.cancel()
	}
	*r = analyser{zoning: r.zoning}
}

// steer keeps the analysis running that the saved state calls for, and no other.
func (r *analyser) steer(a *cluster.App, state rollout.State, provider providers.Provider) {
	subject := subjectOf(a, state)
	if subject == r.subject {
		if r.run != nil {
			r.run.Amend(record.Layout(a.Latest()))
		}
		return
	}
	r.stop()
	if subject == "" || provider == nil {
		return
	}
	phase, _ := state.Judged()
	request, found, host, log := record.Request(a.Latest(), phase), &atomic.Pointer[finding]{}, a.Host, a.Host.Log()
	request.DiscardRecording = true
	run, err := analysis.New(provider, request)
	if err != nil {
		run = analysis.Broken(err)
	}
	*r = analyser{subject, host.Go(func(ctx context.Context) {
		follow(ctx, run, func(report analysis.Report) {
			if last := found.Swap(&finding{Report: report}); last == nil || last.Result.Verdict != report.Result.Verdict {
				log.Debug("judged", zap.String("verdict", string(report.Result.Verdict)))
			}
			host.WakeAfter(0)
		})
	}), found, run, r.zoning}
}

// follow runs an analysis until it fails or the context ends, and tells of each report. The rollout keeps the deadlines.
func follow(ctx context.Context, run *analysis.Run, found func(analysis.Report)) {
	failed, err := run.Follow(ctx, analysis.Course{Clock: analysis.WallClock{}, Held: true}, func(report analysis.Report) error {
		found(report)
		return nil
	})
	if err == nil {
		found(failed)
	}
}
