package trace

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/haldane-dev/haldane/analysis"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/rollout/record"
	"github.com/haldane-dev/haldane/rollout/status"
)

const (
	// maxBytes roughly bounds one recording's memory. A trace stops short where it would be passed.
	maxBytes = 8 << 20
	// stepsAtOnce is how far a run goes between looks at its size.
	stepsAtOnce = 120
)

// Subject is an analysis whose verdict is stored, and whose series are only in the metrics store.
type Subject struct {
	// Key is the same for as long as the analysis only grows.
	Key string
	// Start makes a run that keeps its recording. It is nil where there is no metrics store.
	Start func() (*analysis.Run, error)
	// From and Until are the times between which it ran.
	From, Until time.Time
	Stored      judge.Result
	// Ended says that it will not grow.
	Ended bool
}

// OfPhase names the analysis of a phase that was judged. The provider may be nil.
func OfPhase(provider providers.Provider, r *v1alpha1.Rollout, index int) Subject {
	phase, request := r.Status.Phases[index], record.Request(r, index)
	s := Subject{
		Key:  fmt.Sprint(r.Namespace, "/", r.Name, r.UID, phase.Name, phase.ServingAt.Unix(), phase.ReplicaSets, request.MaxDuration, len(request.Shares), len(request.Zones)),
		From: request.Start, Ended: !phase.EndedAt.IsZero(),
		Until: phase.Evidence.At.Add(time.Second), // Kubernetes has cut the time to the second
	}
	s.Stored, _ = status.ResultOf(phase)
	if provider != nil {
		s.Start = func() (*analysis.Run, error) { return analysis.New(provider, request) }
	}
	return s
}

// Rebuilt is a trace, with what is needed to extend it cheaply.
type Rebuilt struct {
	Trace
	run *analysis.Run
	// reached is how far the run has been advanced, and steps the stored count that the trace answers to.
	reached time.Time
	steps   int
}

// Rebuild reads what an earlier call has not from the metrics store. That call's result must not be extended again.
func Rebuild(ctx context.Context, s Subject, b Rebuilt) Rebuilt {
	switch {
	case s.Stored.Steps == b.steps:
		return b
	case s.Start == nil:
		return Rebuilt{Trace: Trace{Caveat: "Only the saved results are shown. For charts over time, specify the metrics store with `--prometheus` or `--providers`."}}
	}
	failed := func(why string) Rebuilt {
		b.Caveat = "Only the saved results are shown, because the metrics store could not be read: " + why
		if b.Length > 0 {
			b.Caveat = "The charts are out of date, because the metrics store could not be read: " + why
		}
		return b
	}
	if b.run == nil {
		var err error
		if b.run, err = s.Start(); err != nil {
			return failed(err.Error())
		}
		b.reached = s.From
	}
	r := b.run.Recording()
	for r.Len() < s.Stored.Steps && b.reached.Before(s.Until) && size(&r) < maxBytes {
		next := b.reached.Add(stepsAtOnce * max(time.Duration(r.Step), time.Second))
		if r.Step == 0 {
			next = s.From.Add(max(2*b.reached.Sub(s.From), 10*time.Minute)) // the step is not known until there are samples
		}
		if next.After(s.Until) {
			next = s.Until
		}
		if result := b.run.Advance(ctx, next).Result; result.Reason == judge.ReasonQueryFailed {
			return failed(result.Summary)
		}
		b.reached, r = next, b.run.Recording()
	}
	b.Trace, b.steps = checked(Of(&r, s.Stored.Steps), s, size(&r) >= maxBytes && r.Len() < s.Stored.Steps), s.Stored.Steps
	if s.Ended {
		b.run = nil
	}
	return b
}

// checked keeps a chart from seeming to be the grounds of a verdict that it does not lead to.
func checked(t Trace, s Subject, cutShort bool) Trace {
	decided := func(v judge.Verdict) bool { return v == judge.Pass || v == judge.Fail }
	switch stored := s.Stored.Verdict; {
	case t.Caveat != "":
	case cutShort:
		t.Caveat, t.DecidedAt = "The analysis is too large to chart in full, so the charts cover its first "+duration.HumanDuration(t.Length)+".", 0
	case t.Verdict == stored:
	case t.Length == 0 || t.Verdict == judge.NoData:
		if stored != judge.NoData {
			t = Trace{Caveat: "Only the saved results are shown, because the metrics store does not have the samples. They may have expired."}
		}
	case decided(stored) || t.Verdict == judge.Fail:
		t.DecidedAt, t.Caveat = 0, fmt.Sprintf("Judged again from the metrics store as it is now, the verdict is %s. "+
			"Samples may have arrived late or expired. The figures are the stored ones.", t.Verdict)
	default:
		t.DecidedAt = 0
	}
	return t
}

func size(r *judge.Recording) (bytes int) {
	for _, m := range r.Metrics {
		for _, group := range [][]judge.Series{m.Canary, m.Control, m.Main} {
			for _, s := range group {
				bytes += 32*len(s.Total) + 16*len(s.Values) + len(s.Counts)*(32+8*max(len(s.Buckets), len(m.Buckets)))
			}
		}
	}
	return bytes
}
