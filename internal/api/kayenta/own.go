package kayenta

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/google/uuid"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/api/analyses"
	"github.com/haldane-dev/haldane/internal/api/wire"
	kayentaconfig "github.com/haldane-dev/haldane/internal/convert/kayenta"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/judge/kayenta"
)

// haldaneJudge is the name by which a config asks for Haldane's own verdict.
const haldaneJudge = kayentaconfig.HaldaneJudge

// ownSettings are the judgeConfigurations of such a config. Its metrics are not read.
type ownSettings struct {
	Templates []string                   `json:"templates"`
	Template  *v1alpha1.AnalysisTemplate `json:"template"`
	Args      wire.Values                `json:"args"`
	// Matchers select either side's series, once its scope's variables are filled in.
	Matchers string `json:"matchers"`
}

func (s *Service) prepareOwn(ctx context.Context, j *judgement, config *kayentaconfig.Config, request executionRequest) error {
	var settings ownSettings
	if given := config.Judge.Configurations; given != nil {
		if err := wire.DecodeStrict(given, &settings); err != nil {
			return wire.Invalid("judge.judgeConfigurations: %w", err)
		}
	}
	pair, err := request.scopesOf("default")
	switch pass, marginal := *j.Thresholds.Pass, *j.Thresholds.Marginal; {
	case err != nil:
		return err
	case settings.Matchers == "":
		return wire.Invalid(`judge.judgeConfigurations.matchers: set the matchers that select each group's series, such as pod=~"${scope}-.*"`)
	case !pair.Control.Start.Equal(pair.Experiment.Start.Time) || !pair.Control.End.Equal(pair.Experiment.End.Time):
		return wire.Invalid("scopes: Haldane's judge compares the two groups over the same time: use the same start and end for both")
	case marginal < 1 || marginal > pass || pass > 100:
		return wire.Invalid("thresholds: must be from 1 to 100, with marginal no higher than pass; otherwise a fail and a pass would look the same")
	}
	own := analyses.Request{
		Templates: settings.Templates, Template: settings.Template, Args: settings.Args,
		Provider: j.Provider, From: pair.Control.Start, To: pair.Control.End,
	}
	if own.Control.Matchers, err = pair.Control.variables().Matchers(settings.Matchers); err == nil {
		own.Canary.Matchers, err = pair.Experiment.variables().Matchers(settings.Matchers)
	}
	if err != nil {
		return wire.Invalid("judge.judgeConfigurations.matchers: %w", err)
	}
	spec, err := s.Analyses.Check(ctx, own)
	j.Own, j.Window = &spec, own.To.Sub(own.From.Time)
	return err
}

// judgeOwn gives Haldane's verdict as a score. No data has none: it is an error.
func (s *Service) judgeOwn(ctx context.Context, j judgement) (*result, error) {
	report, err := s.Analyses.Judge(ctx, *j.Own)
	if err != nil {
		return nil, err
	}
	r := judgeResult{Name: haldaneJudge, GroupScores: []score{}, Results: []metricResult{}, Score: score{Reason: report.Result.Summary}}
	switch report.Result.Verdict {
	case judge.Pass:
		r.Score.Score, r.Score.Classification = 100, "Pass"
	case judge.Fail:
		r.Score.Classification = "Fail"
	case judge.Inconclusive:
		// The highest whole score that does not pass: Argo pauses on it, and Spinnaker goes on to its next interval.
		r.Score.Score, r.Score.Classification = math.Floor(*j.Thresholds.Pass)-1, "Marginal"
	default:
		return nil, errors.New(report.Result.Summary)
	}
	for _, metric := range report.Result.Metrics {
		r.Results = append(r.Results, ownMetric(metric))
	}
	return &result{Judge: r, Duration: isoDuration(j.Window)}, nil
}

func ownMetric(metric judge.MetricResult) metricResult {
	side := func(estimate judge.Estimate) (m metadata) {
		if m.Stats.Count = int(min(estimate.Samples, math.MaxInt32)); estimate.Value != nil {
			m.Stats.Mean, m.Stats.Min, m.Stats.Max = number(*estimate.Value), number(*estimate.Value), number(*estimate.Value)
		}
		return m
	}
	r := metricResult{
		Name: metric.Name, ID: uuid.NewSHA1(uuid.Nil, []byte(metric.Name)).String(), Tags: map[string]string{}, Groups: []string{},
		Reason: fmt.Sprintf("%s: %s", metric.Verdict, metric.Sentence), Muted: metric.Advisory, Critical: metric.Verdict == judge.Fail,
		Experiment: side(metric.Canary), Control: side(metric.Reference),
	}
	switch {
	case metric.Verdict == judge.Pass:
		r.Classification = string(kayenta.Pass)
	case metric.Verdict != judge.Fail:
		r.Classification = string(kayenta.Nodata) // Kayenta has no class for too little
	case r.Experiment.Stats.Mean < r.Control.Stats.Mean:
		r.Classification = string(kayenta.Low)
	default:
		r.Classification = string(kayenta.High)
	}
	return r
}
