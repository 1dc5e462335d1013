package analysis

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/judge"
)

// retryAfter is the longest wait before a failed query is tried again.
const retryAfter = 5 * time.Second

// Report is where an analysis stands.
type Report struct {
	Result judge.Result
	// Err is why the steps that were due could not be read. The verdict is then NoData.
	Err error
	// At is the time up to which the run was advanced.
	At time.Time
	// Step is zero until the scrape interval has been seen.
	Step time.Duration
	// Through is the end of the last step judged, or the start if there is none.
	Through time.Time
	// Next is when to call Advance again.
	Next time.Time
	// Expires is the time after which the report is too old to pass on.
	Expires time.Time
	// Served is the traffic of the present phase.
	Served Served
	// Comparison is zero unless the request has a Before.
	Comparison Comparison
	// Queries are the latest queries, as sent.
	Queries []string
	// Contributors are the routes, statuses and pods that account for a fail.
	Contributors []v1alpha1.Contributor
}

func (r *Run) reportBeforeSteps(now time.Time, err error) Report {
	report := Report{Through: r.start, Next: r.survey.due(r), Expires: r.start, Result: judge.Result{
		Verdict: judge.Undecided, Reason: judge.ReasonNeedsEvidence, Summary: "waiting for the first step",
	}}
	switch {
	case err != nil:
		report.withhold(err)
		report.Next = now.Add(retryAfter)
	case r.survey.after > 0:
		report.Result.Verdict, report.Result.Reason = judge.NoData, judge.ReasonMissing
		for f := range r.feeds(canary) {
			report.Result.Summary = fmt.Sprintf("no data yet: no group has two samples of any metric that decides the verdict, such as %s with %s",
				abridged(f.query.Expression), describeMatchers(f.query.Matchers))
			break
		}
	}
	return report
}

func (r *Run) report(now time.Time, err error) Report {
	g, judged := r.grid, max(r.next, 0)
	report := Report{
		Result:  r.judge.Result(),
		Step:    g.step,
		Through: g.at(judged),
		Next:    g.at(judged + 1).Add(g.delay),
		Expires: g.at(judged).Add(g.delay + max(3*g.step, 10*time.Second)),
	}
	for _, c := range r.collectors {
		for _, f := range c.asked() {
			for _, sent := range f.sent {
				if !slices.Contains(report.Queries, sent) {
					report.Queries = append(report.Queries, sent)
				}
			}
		}
	}
	result := &report.Result
	report.Served, report.Comparison = r.served(result), r.comparison(result)
	result.Warnings = slices.Concat(result.Warnings, r.warnings())
	switch {
	case err != nil:
		report.withhold(err)
		report.Next = now.Add(min(g.step, retryAfter))
	case judged == 0:
		result.Summary = "waiting for the first step"
	case result.Verdict == judge.Fail:
		report.Contributors = r.contributors(result)
	case result.Verdict == judge.NoData:
		r.explainNoData(result)
	case result.Reason == judge.ReasonNoTraffic && r.idle():
		result.Summary += r.doubtAboutIdling()
	}
	if !report.Next.After(now) {
		report.Next = now.Add(g.step) // it has ended, but a caller that loops on Next must not spin
	}
	return report
}

// withhold keeps the evidence so far, but no verdict that rests on it: the latest steps are unknown.
func (r *Report) withhold(err error) {
	r.Err = err
	result := &r.Result
	result.Verdict, result.Reason, result.Summary = judge.NoData, judge.ReasonQueryFailed, err.Error()
	result.Score, result.Remaining, result.Advance = 0, 0, judge.Advance{}
	if _, overlap := errors.AsType[overlapError](err); overlap {
		result.Reason, result.Metrics = ReasonGroupsOverlap, nil
	}
}

// explainNoData adds what the judge cannot know: the metric that the store lacks, or the query that was empty.
func (r *Run) explainNoData(result *judge.Result) {
	lacking := slices.IndexFunc(result.Metrics, func(m judge.MetricResult) bool { return m.Verdict == judge.NoData && !m.Advisory })
	if lacking < 0 {
		return
	}
	name := result.Metrics[lacking].Name
	metric := slices.IndexFunc(r.plan.origins, func(o origin) bool { return o.spec.Name == name })
	for f := range r.feeds(canary) {
		if absence := r.absence(f); f.metric == metric && absence != "" && (f.part != eventsPart || r.voids(f) != "") {
			result.Summary = name + ": " + absence
			result.Metrics[lacking].Sentence = result.Summary
			break
		}
	}
	result.Summary += r.emptyQuery(metric)
}

func (r *Run) emptyQuery(metric int) string {
	for as := range roles {
		var empty *feed
		for f := range r.feeds(as) {
			unseenEvents := r.voids(f) != "" && len(r.metrics[f.metric].jobs) > 0
			if f.metric == metric && len(f.sent) > 0 && (f.part != eventsPart || unseenEvents) {
				empty = f
			}
		}
		if empty != nil && !r.notes.hadData[metric][as] {
			if len(empty.query.Matchers) == 0 {
				return "; the query was " + abridged(empty.sent[0])
			}
			return fmt.Sprintf("; the %s group is %s, and the query was %s", as, describeMatchers(empty.query.Matchers), abridged(empty.sent[0]))
		}
	}
	return ""
}

var longExclusion = regexp.MustCompile(`!~"(?:[^"\\]|\\.){40,}"`)

// abridged leaves out a query's long patterns of what to exclude, such as the routes of probes. Report.Queries has them whole.
func abridged(query string) string { return longExclusion.ReplaceAllLiteralString(query, `!~"..."`) }
