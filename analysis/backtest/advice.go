package backtest

import (
	"context"
	"strconv"

	"github.com/haldane-dev/haldane/judge"
)

// advise looks for each metric's tolerance by itself, and then tries them together.
func (b *backtest) advise(ctx context.Context, percent float64) error {
	const stage = "other tolerances"
	if b.Settings.Judge == judge.MethodKayenta {
		b.warn("the kayenta judge does not guarantee an error rate, so no tolerances are suggested")
		return nil
	}
	together, changed, deciding := b.whole(percent), false, b.Settings.Deciding()
	for done, metric := range deciding {
		b.Progress(stage, done, len(deciding))
		if b.Settings.Metrics[metric].LimitOnly {
			continue
		}
		advice, err := adviseOn(b.Settings.Metrics[metric], func(tolerance judge.Tolerance) (string, error) {
			return b.obstacle(ctx, metric, tolerance, percent)
		})
		if err != nil {
			return err
		}
		if advice.Suggested != nil && *advice.Suggested != advice.Current {
			together.settings.Metrics[metric].Tolerance, changed = *advice.Suggested, true
		}
		b.report.Tolerances = append(b.report.Tolerances, advice)
	}
	if changed {
		all, err := b.run(ctx, b.trials, together)
		if err != nil {
			return err
		}
		b.report.WithAdvice = new(all.outcomes())
	}
	b.Progress(stage, len(deciding), len(deciding))
	return nil
}

// adviseOn tries narrower tolerances if the metric's own meets no obstacle, and else wider ones.
func adviseOn(m judge.Metric, obstacleTo func(judge.Tolerance) (string, error)) (Advice, error) {
	advice := Advice{Metric: m.Name, Unit: unitOf(m), Current: m.Tolerance}
	obstacle, err := obstacleTo(m.Tolerance)
	if err != nil {
		return advice, err
	}
	if obstacle == "" {
		advice.Suggested = &m.Tolerance
		for _, factor := range []float64{0.75, 0.5, 0.25} {
			tighter := scaled(m.Tolerance, factor)
			if obstacle, err = obstacleTo(tighter); obstacle != "" || err != nil {
				break
			}
			advice.Tightest = &tighter
		}
		return advice, err
	}
	for _, wider := range widerThan(m) {
		if advice.HeldBy, err = obstacleTo(wider); err != nil {
			return advice, err
		}
		if advice.HeldBy == "" {
			advice.Suggested = &wider
			break
		}
	}
	return advice, nil
}

// obstacle says why healthy releases would not do well with a tolerance, or is empty if they would: of those with
// data, 19 in 20 pass, and no more fail than the budget allows. The metric keeps its part of that budget.
func (b *backtest) obstacle(ctx context.Context, metric int, tolerance judge.Tolerance, percent float64) (string, error) {
	e := b.whole(percent)
	e.settings.Phases = min(e.settings.Phases*len(b.Settings.Deciding()), 10_000)
	e.metrics, e.settings.Metrics = []int{metric}, e.settings.Metrics[metric:metric+1]
	e.settings.Metrics[0].Tolerance = tolerance
	// The sample comes first: most tolerances that do not work are found out there, and they are the slow ones to try.
	for _, trials := range [][]trial{b.sample(), b.trials} {
		all, err := b.run(ctx, trials, e)
		if err != nil {
			return "", err
		}
		o := all.outcomes()
		if o.Pass == 0 || 20*o.Pass < 19*(o.Trials-o.NoData) || float64(o.Fail) > b.Settings.FalseRollbackRate*float64(len(b.trials)) {
			return all.heldBy(), nil
		}
	}
	return "", nil
}

// widerThan lists the tolerances to try for a metric, the narrowest first.
func widerThan(m judge.Metric) (wider []judge.Tolerance) {
	base := m.Tolerance
	if m.Kind == judge.Ratio && m.Direction != judge.Decrease && base.Absolute == 0 {
		// No multiple of a relative tolerance leaves room beside a control without errors.
		base.Absolute = 0.001
		wider = append(wider, base)
	}
	for _, factor := range []float64{1.5, 2, 3, 5, 10} {
		// A good share that may fall by all of itself, or any share that may move by 100%, could never fail.
		if next := scaled(base, factor); m.Kind != judge.Ratio || next.Absolute < 1 && (m.Direction != judge.Decrease || next.Relative < 1) {
			wider = append(wider, next)
		}
	}
	return wider
}

// scaled multiplies a tolerance, and rounds it to what a person would write.
func scaled(t judge.Tolerance, factor float64) judge.Tolerance {
	round := func(x float64) float64 {
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x*factor, 'g', 3, 64), 64)
		return rounded
	}
	return judge.Tolerance{Relative: round(t.Relative), Absolute: round(t.Absolute)}
}
