package kayenta

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	kayentaconfig "github.com/haldane-dev/haldane/internal/convert/kayenta"
	"github.com/haldane-dev/haldane/judge/kayenta"
	"github.com/haldane-dev/haldane/providers"
)

// judge runs a judgement. Only Kayenta's judge has pairs.
func (s *Service) judge(ctx context.Context, j judgement) (_ *result, _ []pair, err error) {
	defer providers.Recover(&err)
	if j.Own != nil {
		own, err := s.judgeOwn(ctx, j)
		return own, nil, err
	}
	provider, err := s.Providers.WithDefault(j.Provider)
	if err != nil {
		return nil, nil, err
	}
	pairs, err := fetchPairs(ctx, provider, j.Comparisons)
	if err != nil {
		return nil, nil, err
	}
	return &result{Judge: j.score(pairs), Duration: isoDuration(j.Window)}, slices.Concat(pairs...), nil
}

func (j judgement) score(pairs [][]pair) judgeResult {
	r := judgeResult{Name: kayentaconfig.NetflixJudge, GroupScores: []score{}}
	var scored []kayenta.Scored
	var compared bool
	for i, c := range j.Comparisons {
		for _, p := range pairs[i] {
			metric := c.classify(p)
			if metric.Critical && !metric.Muted && r.Score.Reason == "" {
				r.Score.Reason = "Canary Failed: " + metric.Reason
			}
			r.Results, compared = append(r.Results, metric), compared || metric.restsOnData(p)
			scored = append(scored, kayenta.Scored{Class: kayenta.Class(metric.Classification), Critical: metric.Critical, Groups: c.Groups, Muted: metric.Muted})
		}
	}
	summary := kayenta.Score(scored, j.GroupWeights)
	if summary.MostlyNoData {
		r.Score.Reason = "Canary Failed: half or more of the metrics have no data"
	}
	for _, name := range slices.Sorted(maps.Keys(summary.Groups)) {
		r.GroupScores = append(r.GroupScores, score{Name: name, Score: summary.Groups[name]})
	}
	r.Score.Score, r.Score.Classification = summary.Score, "Fail"
	switch {
	case !compared:
		// Kayenta can give this 100: it passes a missing metric under nanStrategy: replace, and overlooks an Error.
		r.Score.Score, r.Score.Reason = 0, cmp.Or(r.Score.Reason, nothingCompared)
	case summary.Score >= *j.Thresholds.Pass:
		r.Score.Classification = "Pass"
	case summary.Score >= *j.Thresholds.Marginal:
		r.Score.Classification = "Marginal"
	}
	return r
}

const nothingCompared = "Canary Failed: no metric has data from the canary that could be compared with the control; " +
	"check the scopes, and that the canary has traffic"

// restsOnData reports whether the result counts toward the score, and compared something that the canary really reported.
func (r metricResult) restsOnData(p pair) bool {
	decided := slices.Contains([]kayenta.Class{kayenta.Pass, kayenta.High, kayenta.Low}, kayenta.Class(r.Classification))
	return decided && !r.Muted && slices.ContainsFunc(p.Values[experimentSide], func(value number) bool {
		return !math.IsNaN(float64(value)) && !math.IsInf(float64(value), 0)
	})
}

func (c comparison) classify(p pair) metricResult {
	found := kayenta.Classify(floats(p.Values[experimentSide]), floats(p.Values[controlSide]), c.Settings.Options())
	r := metricResult{
		Name: c.Name, ID: p.ID, Tags: p.Tags, Groups: c.Groups, Classification: string(found.Class), Critical: found.Critical, Muted: c.Settings.Muted,
		Experiment: describe(found.Experiment), Control: describe(found.Control), Metadata: map[string]number{"ratio": number(found.Ratio)},
	}
	switch found.Class {
	case kayenta.Pass:
	case kayenta.High, kayenta.Low:
		r.Reason = fmt.Sprintf("%s is %s: its mean is %.4g, vs %.4g in the control", c.Name, found.Class, found.Experiment.Mean, found.Control.Mean)
	case kayenta.Error:
		r.Reason, r.Metadata = c.Name+" could not be classified: it has too few distinct values", nil
	default:
		r.Reason = c.Name + " has no data for the canary, the control or both"
	}
	return r
}

func floats(values []number) []float64 {
	plain := make([]float64, len(values))
	for i, value := range values {
		plain[i] = float64(value)
	}
	return plain
}

func describe(s kayenta.Stats) metadata {
	return metadata{stats{Min: number(s.Min), Max: number(s.Max), Mean: number(s.Mean), Std: number(s.Std), Count: s.Count}}
}
