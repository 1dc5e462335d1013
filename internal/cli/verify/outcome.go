package verify

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/haldane-dev/haldane/analysis"
	"github.com/haldane-dev/haldane/analysis/selection"
	"github.com/haldane-dev/haldane/internal/cli"
	"github.com/haldane-dev/haldane/internal/console/unit"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/judge/replay"
	"github.com/haldane-dev/haldane/providers"
)

// conclusion is how the command ends: with the judge's concluded verdict, or with an error in its place.
type conclusion string

const (
	pass                    = conclusion(judge.Pass)
	fail                    = conclusion(judge.Fail)
	inconclusive            = conclusion(judge.Inconclusive)
	couldNotRun  conclusion = "error"
)

// The reasons that are not the judge's.
const (
	reasonTimedOut        judge.Reason = "TimedOut"
	reasonInterrupted     judge.Reason = "Interrupted"
	reasonReleaseNotFound judge.Reason = "ReleaseNotFound"
)

// stop ends an analysis for a reason that the judge cannot see.
type stop struct {
	verdict conclusion
	reason  judge.Reason
	summary string
}

func (s stop) Error() string { return s.summary }

// outcome is what is reported.
type outcome struct {
	Verdict conclusion `json:"verdict"`
	judge.Result
	// State is the judge's own verdict, which tells undecided and noData from inconclusive.
	State     judge.Verdict `json:"state"`
	ExitCode  int           `json:"exitCode"`
	Templates []string      `json:"templates"`
	Canary    string        `json:"canary"`
	Control   string        `json:"control,omitempty"`
	Main      string        `json:"main,omitempty"`
	// From and To are the start of the first step judged, and the end of the last.
	From time.Time      `json:"from"`
	To   time.Time      `json:"to"`
	Step judge.Duration `json:"step,omitempty"`
	// ReleasedAt and ControlOffset are set where the control is the app itself, that much earlier.
	ReleasedAt    time.Time      `json:"releasedAt,omitzero"`
	ControlOffset judge.Duration `json:"controlOffset,omitempty"`
	// Queries are the last ones, as sent.
	Queries []string `json:"queries"`

	hasShares bool
	recording judge.Recording
	units     map[string]unit.Unit
}

func newOutcome(request analysis.Request) *outcome {
	o := &outcome{State: judge.NoData, From: request.Start, To: request.Start, Queries: []string{}, units: unit.Of(request.Templates)}
	o.Metrics, o.hasShares = []judge.MetricResult{}, len(request.Shares) > 0
	for _, template := range request.Templates {
		o.Templates = append(o.Templates, template.Name)
	}
	o.nameGroups(request)
	return o
}

func (o *outcome) nameGroups(request analysis.Request) {
	name := func(matchers []providers.Matcher) string {
		return selection.FormatMatchers(slices.DeleteFunc(slices.Clone(matchers), isEarlierLabel))
	}
	o.Canary, o.Control, o.Main = name(request.Canary.Matchers), name(request.Control.Matchers), name(request.Main.Matchers)
}

func (o *outcome) compareWithPast(request analysis.Request, releasedAt time.Time, offset time.Duration) {
	o.nameGroups(request)
	o.ReleasedAt, o.ControlOffset = releasedAt.UTC(), judge.Duration(offset)
}

func (o *outcome) weakness() string {
	return fmt.Sprintf("no control is left, so the app is compared with the time before the release at %s; this is less reliable, "+
		"because a change in load or in a dependency can look like a problem in the release, or hide one", rfc3339(o.ReleasedAt))
}

// take records where the analysis stands, as if it ended there.
func (o *outcome) take(report analysis.Report, r judge.Recording) {
	o.Result, o.State, o.recording = report.Result, report.Result.Verdict, r
	o.To, o.Step = report.Through.UTC(), judge.Duration(report.Step)
	o.Queries, o.Metrics = append([]string{}, report.Queries...), append([]judge.MetricResult{}, o.Metrics...)
	o.Warnings = slices.Compact(o.Warnings)
	if !o.ReleasedAt.IsZero() {
		o.Warnings = append([]string{o.weakness()}, o.Warnings...)
	}
	o.Verdict = conclusion(o.State.Concluded())
	if o.Reason == judge.ReasonQueryFailed {
		o.Verdict = couldNotRun
	}
	o.Warnings = append(o.Warnings, o.trafficWarnings()...)
}

// explainEnd says what in a window's bounds kept it from a verdict.
func (o *outcome) explainEnd(t task, step time.Duration) {
	if o.Verdict != inconclusive || t.request.End.IsZero() {
		return
	}
	length, least := t.request.End.Sub(t.request.Start), time.Duration(o.recording.MinDuration)
	switch {
	case length < step:
		o.Summary = fmt.Sprintf("the window of %s is shorter than one step, %s: use a longer window", span(length), span(step))
	case length < least:
		o.Warnings = append(o.Warnings, fmt.Sprintf("the window of %s is shorter than minDuration, %s, so it cannot pass: use a longer window, or lower minDuration", span(length), span(least)))
	case o.Steps > 0:
		asLive := o.recording
		asLive.ToEnd = false
		if first, err := replay.Replay(&asLive); err == nil && first.Verdict == judge.Pass && first.Steps < o.Steps {
			o.Warnings = append(o.Warnings, fmt.Sprintf("every metric was within its tolerance at %s, but the verdict is for the end of the window",
				rfc3339(o.From.Add(time.Duration(first.Steps)*step))))
		}
	}
}

func (o *outcome) cutShort(verdict conclusion, reason judge.Reason, summary string) {
	o.Verdict, o.Reason, o.Summary = verdict, reason, strings.TrimSuffix(summary+"; until then, "+o.Summary, "; until then, ")
}

// refuse drops the evidence, which cannot be trusted after such an error.
func (o *outcome) refuse(err error) {
	s, ok := errors.AsType[stop](err)
	if !ok {
		s = stop{couldNotRun, judge.ReasonQueryFailed, err.Error()}
	}
	o.Verdict, o.State = s.verdict, judge.NoData
	o.Result = judge.Result{Verdict: judge.NoData, Reason: s.reason, Summary: s.summary, Metrics: []judge.MetricResult{}}
}

// exit says nothing more of a verdict. An error is repeated on standard error, since the report may have gone to a file.
func (o *outcome) exit() error {
	switch {
	case o.Verdict == pass:
		return nil
	case o.Verdict == fail:
		return cli.ErrFailed
	case o.Reason == reasonTimedOut:
		return cli.ErrTimedOut
	case o.Verdict == inconclusive:
		return cli.ErrInconclusive
	}
	return errors.New(o.Summary)
}
