package template

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/haldane-dev/haldane/analysis/backtest"
	"github.com/haldane-dev/haldane/internal/cli"
	"github.com/haldane-dev/haldane/judge"
)

func printBacktest(w io.Writer, r *backtest.Report) {
	cli.Say(w, "%s of history from %s, in steps of %s, with %s at a time",
		short(judge.Duration(r.To.Sub(r.From).Round(time.Minute))), r.From.UTC().Format(time.RFC3339), short(r.Step), cli.Count(r.Pods, "pod"))
	printRollbacks(w, r.FalseRollbacks)
	printPhases(w, r.Phases)
	printRegressions(w, r)
	printAdvice(w, r)
	if len(r.Warnings) > 0 {
		heading(w, "Warnings")
	}
	for _, warning := range r.Warnings {
		cli.Say(w, "  %s", warning)
	}
}

func heading(w io.Writer, layout string, args ...any) {
	cli.Say(w, "")
	cli.Say(w, layout, args...)
}

func printRollbacks(w io.Writer, f backtest.FalseRollbacks) {
	heading(w, "False rollbacks: %d of %d healthy releases (%s)", f.Count, f.Trials, percent(f.Rate))
	if f.Independent < f.Trials {
		cli.Say(w, "  The trials overlap: this history has room for only %d that share no data.", f.Independent)
	}
	cli.Say(w, "  With 95%% confidence, the rate on these pods is at most %s. The template's target is %s.", percent(f.UpperBound), percent(f.Budget))
	if f.Rate <= f.Budget && f.Independent < f.Needed {
		cli.Say(w, "  To confirm that target, at least %d separate trials are needed: use a longer history, and at least that many --trials.", f.Needed)
	}
	for _, e := range f.Examples {
		cli.Say(w, "  %s at %g%%, %s: %s", e.Start.UTC().Format(time.RFC3339), e.Percentage, e.Canary[0]+more(len(e.Canary)-1), e.Summary)
	}
}

func more(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(" and %d more", n)
}

func printPhases(w io.Writer, phases []backtest.Phase) {
	heading(w, "Time to pass")
	rows := [][]string{{"PHASE", "CANARY", "GOES ON BY", "PASS", "FAIL", "NEITHER", "HALF BY", "9 IN 10 BY", "HELD BY"}}
	for _, p := range phases {
		rows = append(rows, []string{
			fmt.Sprintf("%g%%", p.Percentage), cli.Count(p.CanaryPods, "pod") + ", " + percent(p.Share), by(p.TimeToAdvance.Median),
			of(p.Pass, p.Trials), of(p.Fail, p.Trials), of(p.Inconclusive+p.NoData, p.Trials), by(p.TimeToPass.Median), by(p.TimeToPass.P90), p.HeldBy,
		})
	}
	cli.Table(w, "  ", rows)
}

func printRegressions(w io.Writer, r *backtest.Report) {
	if len(r.Regressions) == 0 {
		return
	}
	heading(w, "Injected regressions, at %g%% (%d trials each)", r.TriedAt, r.Regressions[0].Trials)
	rows := [][]string{{"METRIC", "TOLERANCES", "CHANGE", "CAUGHT", "PROMOTED", "NEITHER", "HALF BY", "9 IN 10 BY"}}
	for _, g := range r.Regressions {
		rows = append(rows, []string{
			g.Metric, fmt.Sprintf("%gx", g.Times), amount(g.From, g.Unit) + " to " + amount(g.To, g.Unit),
			of(g.Fail, g.Trials), of(g.Pass, g.Trials), of(g.Inconclusive+g.NoData, g.Trials), by(g.TimeToFail.Median), by(g.TimeToFail.P90),
		})
	}
	cli.Table(w, "  ", rows)
}

func printAdvice(w io.Writer, r *backtest.Report) {
	heading(w, "Advice")
	last := fmt.Sprintf("%g%%, the lowest at which 9 in 10 healthy releases pass", r.TriedAt)
	switch a := r.WithAdvice; {
	case r.LastPhase != nil:
	case a != nil && 10*a.Pass >= 9*a.Trials:
		last = fmt.Sprintf("%g%%, but only with the tolerances below", r.TriedAt)
	case 10*r.FalseRollbacks.Count > r.FalseRollbacks.Trials:
		last = "none, because too many healthy releases fail"
	default:
		last = "none, because fewer than 9 in 10 healthy releases pass at every percentage: raise maxDuration, or fix what keeps them from passing"
	}
	first := "none, because fewer than 9 in 10 healthy releases advance from every percentage"
	if r.FirstPhase != nil {
		first = fmt.Sprintf("%g%%, the lowest from which 9 in 10 healthy releases advance", *r.FirstPhase)
	}
	rows := [][]string{{"first phase", first}, {"last phase", last}}
	for _, a := range r.Tolerances {
		rows = append(rows, []string{a.Metric, advice(a)})
	}
	cli.Table(w, "  ", rows)
	if a := r.WithAdvice; a != nil {
		cli.Say(w, "  With these, %s of healthy releases pass at %g%%, and %s fail.", of(a.Pass, a.Trials), r.TriedAt, of(a.Fail, a.Trials))
		cli.Say(w, "  They are fitted to this history, and allow larger regressions to pass: backtest them on another time range.")
	}
}

func advice(a backtest.Advice) string {
	switch {
	case a.Suggested == nil:
		return fmt.Sprintf("no wider tolerance helps (%s): make it advisory, or change what it measures", cmp.Or(a.HeldBy, "none was possible"))
	case *a.Suggested != a.Current:
		return fmt.Sprintf("widen %s to %s", tolerance(a.Current, a.Unit), tolerance(*a.Suggested, a.Unit))
	case a.Tightest != nil:
		return fmt.Sprintf("keep %s; %s would pass too", tolerance(a.Current, a.Unit), tolerance(*a.Tightest, a.Unit))
	}
	return "keep " + tolerance(a.Current, a.Unit)
}

// tolerance is written as in a template.
func tolerance(t judge.Tolerance, unit string) string {
	var parts []string
	if t.Relative != 0 {
		parts = append(parts, "relative: "+percent(t.Relative))
	}
	if t.Absolute != 0 {
		parts = append(parts, "absolute: "+amount(t.Absolute, unit))
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

func amount(x float64, unit string) string {
	switch size := math.Abs(x); {
	case unit == backtest.ShareUnit:
		return percent(x)
	case unit == "seconds" && size < 1:
		return figure(x*1e3) + "ms"
	case unit == "seconds":
		return figure(x) + "s"
	case unit == "bytes" && size >= 1<<30:
		return figure(x/(1<<30)) + "Gi"
	case unit == "bytes" && size >= 1<<20:
		return figure(x/(1<<20)) + "Mi"
	case unit == "bytes":
		return figure(x)
	}
	return figure(x) + unit
}

// figure keeps three significant digits.
func figure(x float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func percent(share float64) string { return figure(100*share) + "%" }

func of(count, trials int) string { return percent(float64(count) / float64(trials)) }

func by(d judge.Duration) string {
	if d == 0 {
		return "-"
	}
	return short(d)
}
