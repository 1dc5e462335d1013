package templatetest

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/common/model"

	"github.com/haldane-dev/haldane/analysis"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/providers"
)

// Outcome is what became of a test.
type Outcome struct {
	Name string `json:"name"`
	File string `json:"file"`
	Line int    `json:"line"`
	OK   bool   `json:"ok"`
	// Problems are the expectations that were not met.
	Problems []string       `json:"problems,omitempty"`
	After    judge.Duration `json:"after"`
	Result   judge.Result   `json:"result"`
}

func groupMatcher(group string) providers.Matcher {
	return providers.Matcher{Label: "group", Operator: providers.Equal, Value: group}
}

// Run analyses the test's series as a rollout would. It stops at the first pass or fail or at maxDuration,
// unless the test says how long to go on.
func (t *Test) Run(ctx context.Context) (Outcome, error) {
	start := time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC)
	request, metrics := t.request(start)
	run, err := analysis.New(newStore(t, start, metrics), request)
	if err != nil {
		return Outcome{}, err
	}
	var report analysis.Report
	for now := start; ; now = report.Next {
		if err := ctx.Err(); err != nil {
			return Outcome{}, err
		}
		report = run.Advance(ctx, now)
		verdict := report.Result.Verdict
		if report.Result.Reason == judge.ReasonQueryFailed {
			return Outcome{}, fmt.Errorf("%s: %s", t.place.Place(), report.Result.Summary)
		}
		if verdict == judge.Fail || verdict == judge.Pass && !t.toEnd || report.Through.Sub(start) >= t.length {
			break
		}
	}
	after := report.Through.Sub(start)
	problems := t.expect.unmet(report.Result, after)
	return Outcome{t.name, t.place.File, t.place.Line, len(problems) == 0, problems, judge.Duration(after), report.Result}, nil
}

// request numbers the metrics, and has each ask a provider of that number: two may share a query, and yet be given
// different results.
func (t *Test) request(start time.Time) (request analysis.Request, metrics []string) {
	request = analysis.Request{Start: start, Shares: t.shares, DiscardRecording: true, Templates: make([]v1alpha1.AnalysisTemplate, len(t.templates))}
	for i := range t.templates {
		request.Templates[i] = *t.templates[i].DeepCopy()
		request.Templates[i].Spec.Aliases = nil // the store heeds them, once it knows which query it has
		for j := range request.Templates[i].Spec.Metrics {
			metric := &request.Templates[i].Spec.Metrics[j]
			metric.Provider, metrics = strconv.Itoa(len(metrics)), append(metrics, metric.Name)
		}
	}
	for name, group := range map[string]*analysis.Group{canaryGroup: &request.Canary, controlGroup: &request.Control, mainGroup: &request.Main} {
		if slices.ContainsFunc(t.pods, func(p pod) bool { return p.group == name }) {
			group.Matchers = []providers.Matcher{groupMatcher(name)}
		}
	}
	request.Canary.Created, request.Control.Created = start, start
	return request, metrics
}

// expectation is what a test asserts. What is zero is not asserted.
type expectation struct {
	verdict       judge.Verdict
	reason        judge.Reason
	metrics       map[string]judge.Verdict
	by, notBefore time.Duration
}

func (e expectation) unmet(result judge.Result, after time.Duration) (problems []string) {
	differs := func(format string, args ...any) { problems = append(problems, fmt.Sprintf(format, args...)) }
	if result.Verdict != e.verdict {
		differs("the verdict is %s, not %s", result.Verdict, e.verdict)
		return problems
	}
	if e.reason != "" && result.Reason != e.reason {
		differs("the reason is %s, not %s", result.Reason, e.reason)
	}
	for _, metric := range result.Metrics {
		if want, asserted := e.metrics[metric.Name]; asserted && metric.Verdict != want {
			differs("the verdict of %s is %s, not %s", metric.Name, metric.Verdict, want)
		}
	}
	if e.by > 0 && after > e.by {
		differs("it took %s, which is more than %s", model.Duration(after), model.Duration(e.by))
	}
	if after < e.notBefore {
		differs("it took %s, which is less than %s", model.Duration(after), model.Duration(e.notBefore))
	}
	return problems
}
