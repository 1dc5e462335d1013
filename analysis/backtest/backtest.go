// Package backtest tries a template on a service's own past. It deals the pods to a pretend canary, control and main,
// which all ran one version, so that every rollback is a false one. Then it makes the canary worse on purpose.
package backtest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"

	"github.com/prometheus/common/model"
	"golang.org/x/sync/errgroup"

	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/providers"
)

// Options say what rollout is pretended.
type Options struct {
	// Percentages are the phases' shares of the traffic. Those up to ControlUpTo have a control.
	Percentages []float64
	ControlUpTo float64
	// Plan returns the groups that a rollout would give a phase, where main has so many pods.
	Plan   func(percent float64, pods int) Groups
	Trials int
	Seed   uint64
	// Progress, if set, is told of each stage, and how much of it is done.
	Progress func(stage string, done, total int)
}

// Groups are a phase's pods, and the percentage of the traffic that its canary really gets.
type Groups struct {
	Canary, Control int
	Percent         float64
}

type backtest struct {
	*History
	Options
	trials []trial
	report Report
}

// Run backtests a history. The same history and options give the same report.
func Run(ctx context.Context, history *History, options Options) (*Report, error) {
	if options.Progress == nil {
		options.Progress = func(string, int, int) {}
	}
	b := &backtest{History: history, Options: options, report: Report{
		From: history.Start, To: history.timeOf(history.steps), Step: history.Settings.Step,
		Regressions: []Regression{}, Tolerances: []Advice{}, Warnings: append([]string{}, history.Warnings...),
	}}
	if err := b.deal(); err != nil {
		return nil, err
	}
	healthy, err := b.tryPhases(ctx)
	if err != nil {
		return nil, err
	}
	b.countRollbacks(healthy)
	percent := b.choosePhase()
	if err := b.tryRegressions(ctx, percent); err != nil {
		return nil, err
	}
	return &b.report, b.advise(ctx, percent)
}

// deal spreads the trials evenly over the history, and shuffles each one's pods.
func (b *backtest) deal() error {
	starts := b.starts()
	if len(starts) == 0 {
		return fmt.Errorf("no two pods of one ReplicaSet have data for the whole %s that a trial may take (pods with any data: "+
			"%d): choose a longer history or one with fewer pod changes, or lower maxDuration", model.Duration(b.Settings.MaxDuration), len(b.pods))
	}
	random, sizes := rand.New(rand.NewPCG(b.Seed, 0)), []int{}
	for i := range b.Trials {
		t := trial{from: starts[i*(len(starts)-1)/max(b.Trials-1, 1)], seed: random.Uint64()}
		t.pods = b.cohort(t.from)
		random.Shuffle(len(t.pods), func(i, j int) { t.pods[i], t.pods[j] = t.pods[j], t.pods[i] })
		b.trials, sizes = append(b.trials, t), append(sizes, len(t.pods))
	}
	slices.Sort(sizes)
	b.report.Pods = sizes[len(sizes)/2]
	if possible := b.steps - b.length() + 1; 10*len(starts) < 9*possible {
		b.warn("trials could start in only %d%% of the history: in the rest, no two pods of one ReplicaSet ran for %s",
			100*len(starts)/possible, model.Duration(b.Settings.MaxDuration))
	}
	return nil
}

func (b *backtest) warn(format string, args ...any) {
	b.report.Warnings = append(b.report.Warnings, fmt.Sprintf(format, args...))
}

// whole is the experiment with all the template's metrics. Its phases share the budget for false rollbacks.
func (b *backtest) whole(percent float64) experiment {
	e := experiment{settings: b.Settings, percent: percent}
	e.settings.Phases, e.settings.Metrics = len(b.Percentages), slices.Clone(b.Settings.Metrics)
	for i := range e.settings.Metrics {
		e.metrics = append(e.metrics, i)
	}
	return e
}

// sample returns some of the trials, spread over the history, for the experiments that need no rare event.
func (b *backtest) sample() (trials []trial) {
	size := min(len(b.trials), max(40, len(b.trials)/5))
	for i := range size {
		trials = append(trials, b.trials[i*len(b.trials)/size])
	}
	return trials
}

func (b *backtest) run(ctx context.Context, trials []trial, e experiment) (results, error) {
	all := make(results, len(trials))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, t := range trials {
		group.Go(func() (err error) {
			defer providers.Recover(&err)
			if err = ctx.Err(); err == nil {
				all[i], err = b.play(t, e, b.Plan(e.percent, len(t.pods)))
			}
			return err
		})
	}
	return all, group.Wait()
}

func (b *backtest) tryPhases(ctx context.Context) (byPhase []results, err error) {
	const stage = "healthy releases"
	for i, percent := range b.Percentages {
		b.Progress(stage, i, len(b.Percentages))
		e := b.whole(percent)
		e.watchAdvance = true
		all, err := b.run(ctx, b.trials, e)
		if err != nil {
			return nil, err
		}
		l := layoutOf(b.Plan(percent, b.report.Pods), b.report.Pods)
		byPhase, b.report.Phases = append(byPhase, all), append(b.report.Phases, Phase{
			Percentage: percent, CanaryPods: l.canary, Share: l.share(b.report.Pods),
			Outcomes: all.outcomes(), TimeToPass: all.timesTo(judge.Pass, b.Settings.Step), HeldBy: all.heldBy(),
			TimeToAdvance: all.timesToAdvance(b.Settings.Step),
		})
		if l.short {
			b.warn("%d pods are too few to give the canary its real share at %g%%, so a rollout would have more evidence there", b.report.Pods, percent)
		}
	}
	b.Progress(stage, len(byPhase), len(byPhase))
	return byPhase, nil
}

func (b *backtest) countRollbacks(byPhase []results) {
	const maxExamples = 3
	f := FalseRollbacks{Trials: len(b.trials), Budget: b.Settings.FalseRollbackRate, Needed: trialsToShow(b.Settings.FalseRollbackRate)}
	spans, shownUntil := make([]span, len(b.trials)), 0
	for i, t := range b.trials {
		spans[i] = span{t.from, t.from}
		for _, all := range byPhase {
			spans[i].end = max(spans[i].end, t.from+all[i].Steps)
		}
		phase := slices.IndexFunc(byPhase, func(all results) bool { return all[i].Verdict == judge.Fail })
		if phase < 0 {
			continue
		}
		if f.Count++; len(f.Examples) < maxExamples && t.from >= shownUntil {
			percent := b.Percentages[phase]
			example := Rollback{Start: b.timeOf(t.from), Percentage: percent, Summary: byPhase[phase][i].Summary}
			for _, p := range t.pods[:layoutOf(b.Plan(percent, len(t.pods)), len(t.pods)).canary] {
				example.Canary = append(example.Canary, p.name)
			}
			f.Examples, shownUntil = append(f.Examples, example), spans[i].end
		}
	}
	f.Rate, f.Independent = float64(f.Count)/float64(f.Trials), disjoint(spans)
	f.UpperBound = upperBound(f.Rate, f.Independent)
	b.report.FalseRollbacks = f
}

// choosePhase finds the first phase and the last to use, and returns the last. Where none will do, it returns the one that comes nearest, to try
// other tolerances at: of equals, the one with the most traffic that still has a control.
func (b *backtest) choosePhase() float64 {
	best := 0
	for i, phase := range b.report.Phases {
		if phase.TimeToAdvance.P90 > 0 && b.report.FirstPhase == nil {
			b.report.FirstPhase = new(phase.Percentage)
		}
		if 10*phase.Pass >= 9*phase.Trials {
			best, b.report.LastPhase = i, new(phase.Percentage)
			break
		}
		if b.Percentages[i] <= b.ControlUpTo && phase.Pass >= b.report.Phases[best].Pass {
			best = i
		}
	}
	b.report.TriedAt = b.report.Phases[best].Percentage
	return b.Percentages[best]
}

// usual is a metric's level in the median trial.
func (b *backtest) usual(metric int) float64 {
	var levels []float64
	for _, t := range b.sample() {
		levels = append(levels, level(b.Settings.Metrics[metric], b.poolOf(t, metric)))
	}
	slices.Sort(levels)
	return levels[len(levels)/2]
}

func (b *backtest) tryRegressions(ctx context.Context, percent float64) error {
	const stage = "injected regressions"
	deciding := b.Settings.Deciding()
	if f := b.report.FalseRollbacks; 10*f.Count > f.Trials {
		b.warn("many healthy releases fail, so a regression that counts as caught may have failed for another reason")
	}
	for done, metric := range deciding {
		b.Progress(stage, done, len(deciding))
		m, usual := b.Settings.Metrics[metric], b.usual(metric)
		if m.Global {
			continue // no pod of the canary's could be made worse in it
		}
		if worsened(m, usual, 1) == usual || m.Kind == judge.Histogram && usual == 0 {
			b.warn("%s is usually 0 or has no data, so no regression was injected into it", m.Name)
			continue
		}
		for _, times := range []float64{1.25, 2, 5} {
			e := b.whole(percent)
			e.harmed, e.times = metric, times
			all, err := b.run(ctx, b.sample(), e)
			if err != nil {
				return err
			}
			b.report.Regressions = append(b.report.Regressions, Regression{
				Metric: m.Name, Times: times, From: usual, To: worsened(m, usual, times), Unit: unitOf(m),
				Outcomes: all.outcomes(), TimeToFail: all.timesTo(judge.Fail, b.Settings.Step),
			})
		}
	}
	b.Progress(stage, len(deciding), len(deciding))
	return nil
}
