package backtest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/haldane-dev/haldane/analysis"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/providers"
)

const (
	// maxSamples bounds the memory that a history takes: steps times pods times metrics, each with its strata.
	maxSamples = 3_000_000
	// slice is how much is fetched between two reports of progress.
	slice = 15 * time.Minute
)

// Source says whose history to fetch.
type Source struct {
	Templates []v1alpha1.AnalysisTemplate
	Pods      analysis.Group
	From, To  time.Time
}

// past is the store as a history reads it. It answers by itself for the canary that an analysis must have, and a
// history has not.
type past struct {
	providers.Provider
	end time.Time
}

func nobody() providers.Matcher {
	return providers.Matcher{Label: "haldane_backtest", Operator: providers.Equal, Value: "nobody"}
}

func (p past) Plan(query providers.Query) (time.Duration, error) {
	if slices.Contains(query.Matchers, nobody()) {
		return 0, nil
	}
	return providers.Plan(p.Provider, query)
}

func (p past) FetchAll(ctx context.Context, queries []providers.Query) []providers.Result {
	pretended := func(query providers.Query) bool { return slices.Contains(query.Matchers, nobody()) }
	answers := providers.FetchAll(ctx, p.Provider, slices.DeleteFunc(slices.Clone(queries), pretended))
	results := make([]providers.Result, len(queries))
	for i, query := range queries {
		if !pretended(query) {
			results[i], answers = answers[0], answers[1:]
		}
	}
	return results
}

func (p past) Fetch(ctx context.Context, query providers.Query) (providers.Answer, error) {
	result := p.FetchAll(ctx, []providers.Query{query})[0]
	return result.Answer, result.Err
}

// Interval looks at the end of the history first, since the service may be younger than its start.
func (p past) Interval(ctx context.Context, query providers.Query) (time.Duration, error) {
	if slices.Contains(query.Matchers, nobody()) {
		return 0, nil
	}
	late := query
	late.To = p.end
	if interval, err := p.Provider.Interval(ctx, late); interval > 0 || err != nil {
		return interval, err
	}
	return p.Provider.Interval(ctx, query)
}

func (p past) Missing(ctx context.Context, query providers.Query) ([]string, error) {
	query.Matchers = slices.DeleteFunc(slices.Clone(query.Matchers), func(m providers.Matcher) bool { return m == nobody() })
	return p.Provider.Missing(ctx, query)
}

// errTooManyStrata says that a history would be over the limit, but might not be if each pod had one sample a step.
var errTooManyStrata = errors.New("too many strata")

// Fetch reads a history once, as an analysis reads main's pods. One that is too long to hold route by route is read without them.
func Fetch(ctx context.Context, provider providers.Provider, source Source, progress func(done, total int)) (*History, error) {
	history, err := fetch(ctx, provider, source, progress)
	if !errors.Is(err, errTooManyStrata) {
		return history, err
	}
	source.Templates = slices.Clone(source.Templates)
	for i := range source.Templates {
		source.Templates[i] = *source.Templates[i].DeepCopy()
		for j := range source.Templates[i].Spec.Metrics {
			source.Templates[i].Spec.Metrics[j].Strata = []string{}
		}
	}
	if history, err = fetch(ctx, provider, source, progress); err == nil {
		history.Warnings = append(history.Warnings, "the history is too long to compare routes one by one, as a rollout would: choose a shorter history to test that")
	}
	return history, err
}

func fetch(ctx context.Context, provider providers.Provider, source Source, progress func(done, total int)) (*History, error) {
	from := source.From.Truncate(time.Second)
	run, err := analysis.New(past{provider, source.To}, analysis.Request{
		Templates: source.Templates, Canary: analysis.Group{Matchers: []providers.Matcher{nobody()}}, Main: source.Pods,
		Namespace: source.Pods.Namespace, Start: from, End: source.To, PastFail: true,
	})
	if err != nil {
		return nil, err
	}
	var report analysis.Report
	// The last round lies past any ingestion delay.
	for done, total := 0, int(source.To.Sub(from)/slice)+1; done < total; done++ {
		progress(done, total)
		now := from.Add(time.Duration(done+1) * slice)
		if done == total-1 {
			now = source.To.Add(2 * time.Hour)
		}
		report = run.Advance(ctx, now)
		if err := errors.Join(ctx.Err(), check(run, report, source)); err != nil {
			return nil, err
		}
	}
	progress(1, 1)
	history := newHistory(from, new(run.Recording()))
	history.Warnings = slices.Compact(report.Result.Warnings)
	return history, history.checkData(report.Queries)
}

func check(run *analysis.Run, report analysis.Report, source Source) error {
	if report.Result.Reason == judge.ReasonQueryFailed {
		return fmt.Errorf("could not read the history: %s", report.Result.Summary)
	}
	samples, split := 0, false
	for _, metric := range run.Recording().Metrics {
		for _, series := range metric.Main {
			samples, split = samples+series.Len(), split || series.Stratum != ""
		}
	}
	if split && float64(samples)*source.To.Sub(source.From).Seconds() > maxSamples*report.Through.Sub(source.From).Seconds() {
		return errTooManyStrata
	}
	if samples > maxSamples || report.Step > 0 && source.To.Sub(source.From)/report.Step > judge.MaxSteps {
		return fmt.Errorf("the history is over the limit of %d samples or %d steps, after %s: choose a shorter one, fewer pods, or a longer step",
			maxSamples, judge.MaxSteps, model.Duration(report.Through.Sub(source.From).Round(time.Minute)))
	}
	return nil
}

// checkData refuses a history in which a deciding metric never has data, since every trial would say only that.
func (h *History) checkData(queries []string) error {
	for i, m := range h.Settings.Metrics {
		hasData := slices.ContainsFunc(append(slices.Clip(h.pods), &h.global), func(p *pod) bool {
			return slices.ContainsFunc(p.samples[i], func(step []judge.Sample) bool {
				return slices.ContainsFunc(step, func(s judge.Sample) bool { return s.Unusable(m.Kind) == "" })
			})
		})
		if !hasData && !m.Advisory {
			lines := slices.Concat(h.Warnings, []string{"the queries were:"}, queries)
			return fmt.Errorf("the metric %s has no data from these pods between %s and %s: check the namespace, the pods and the template's selectors\n  %s",
				m.Name, h.Start.UTC().Format(time.RFC3339), h.timeOf(h.steps).UTC().Format(time.RFC3339), strings.Join(lines, "\n  "))
		}
	}
	return nil
}
