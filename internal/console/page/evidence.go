package page

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/haldane-dev/haldane/internal/console/chart"
	"github.com/haldane-dev/haldane/internal/console/trace"
	"github.com/haldane-dev/haldane/internal/console/unit"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/rollout/status"
)

// Evidence is one analysis, metric by metric.
type Evidence struct {
	Title string
	Mark
	// Summary is empty where a metric's own sentence says the same.
	Summary   string
	At        time.Time
	Steps     int
	Remaining string
	Caveat    string
	Warnings  []string
	Metrics   []metricCard
	Queries   []string
}

type metricCard struct {
	Name, Kind, Sentence string
	Mark
	Advisory, AgainstMain bool
	Figures               []figure
	Gauge                 *chart.Gauge
	Measured, Judged      *chart.Chart
}

// figure is a number, with the class of the sign that stands for it in the gauge.
type figure struct{ Class, Label, Value, Note string }

// EvidenceOf puts the metrics that stand in the way first.
func EvidenceOf(result judge.Result, units map[string]unit.Unit, t trace.Trace, queries []string) Evidence {
	e := Evidence{
		Title: "Evidence", Mark: verdictMark(result.Verdict), Summary: result.Summary, Steps: result.Steps,
		Caveat: t.Caveat, Warnings: result.Warnings, Queries: queries,
	}
	if result.Remaining > 0 {
		e.Remaining = status.Span(time.Duration(result.Remaining))
	}
	metrics := slices.Clone(result.Metrics)
	slices.SortStableFunc(metrics, func(a, b judge.MetricResult) int { return cmp.Compare(gravity(b), gravity(a)) })
	for _, m := range metrics {
		if m.Sentence == e.Summary {
			e.Summary = ""
		}
		card := cardOf(m, units[m.Name], t)
		if result.Verdict == judge.Fail && m.Verdict != judge.Fail {
			card.exonerate()
		}
		e.Metrics = append(e.Metrics, card)
	}
	return e
}

// stop is for an analysis that gets no more data, so that nothing in it looks as if it were still being judged.
func (e *Evidence) stop() {
	e.Remaining, e.Mark = "", e.stopped()
	for i := range e.Metrics {
		e.Metrics[i].Mark = e.Metrics[i].stopped()
	}
}

func (m Mark) stopped() Mark {
	if m == verdictMark(judge.Undecided) {
		return Mark{Idle, "No verdict"}
	}
	return m
}

// gravity does not tell a pass from undecided, so that cards keep their places while a reader watches.
func gravity(m judge.MetricResult) int {
	if m.Advisory {
		return -1
	}
	return map[judge.Verdict]int{judge.Fail: 3, judge.NoData: 2, judge.Inconclusive: 1}[m.Verdict]
}

func cardOf(m judge.MetricResult, u unit.Unit, t trace.Trace) metricCard {
	if u.Rough = true; m.ByMean {
		u.Kind = judge.Mean
	}
	card := metricCard{
		Name: m.Name, Sentence: strings.TrimPrefix(m.Sentence, m.Name+": "), Mark: verdictMark(m.Verdict), Advisory: m.Advisory,
		AgainstMain: m.ComparedWith == "main",
		Kind:        map[judge.Kind]string{judge.Ratio: "share of requests", judge.Gauge: "mean", judge.Mean: "mean", judge.Histogram: fmt.Sprintf("p%.6g", 100*u.Quantile)}[u.Kind],
		Gauge:       chart.GaugeOf(trace.PointOf(m)), Measured: chart.Measured(t, m.Name, u), Judged: chart.Judged(t, m.Name, u),
	}
	estimate := func(class, label string, e judge.Estimate) figure {
		if e.Value == nil {
			return figure{class, label, u.Lacking(m), ""}
		}
		return figure{class, label, u.Write(*e.Value), u.Basis(e)}
	}
	card.Figures = []figure{estimate("canary", "Canary", m.Canary), estimate("control", spaced(cmp.Or(m.ComparedWith, "old pods")), m.Reference)}
	if m.PastLastBucket {
		card.Figures[0].Note = "a guess, since it lies past the last bucket; " + card.Figures[0].Note
	}
	if u.LimitOnly {
		card.Figures = card.Figures[:1]
	}
	if u.Global {
		card.Figures[0].Label = "Measured"
	}
	if m.Limit != nil && !u.LimitOnly {
		card.Figures = append(card.Figures, figure{"limit", "Limit", u.Write(*m.Limit), "the worst that the tolerance allows"},
			figure{"interval", "Interval", u.Interval(m.Interval), "where the canary's true value lies"})
	}
	if m.HardLimit != nil {
		card.Figures = append(card.Figures, figure{Label: "Hard limit", Value: u.Write(*m.HardLimit)})
	}
	return card
}

// exonerate keeps a metric from seeming to be the one that failed, or still to be judged.
func (card *metricCard) exonerate() {
	if card.Tone == Busy {
		card.Tone = Idle
	}
	for _, c := range []*chart.Chart{card.Measured, card.Judged} {
		if c != nil && c.Decision != nil {
			c.Decision.Verdict, c.Decision.Label = string(Idle), "another metric failed"
		}
	}
}

// Analysis is a verdict with no rollout: one of the API's, or of haldane verify.
type Analysis struct {
	Name string
	Mark
	Message     string
	Facts       []Fact
	From, Until time.Time
	Evidence    Evidence
	// Download is the address of the page as a file, and is empty in the file.
	Download string
}

// Fact is a label and its value.
type Fact struct{ Label, Value string }

// AnalysisOf heads some evidence with its verdict. Facts with no value are left out.
func AnalysisOf(name string, verdict judge.Verdict, summary string, e Evidence, facts ...Fact) Analysis {
	a := Analysis{Name: name, Mark: verdictMark(verdict), Message: summary, Evidence: e}
	a.Label = cmp.Or(map[judge.Verdict]string{
		judge.Pass: "Pass: the canary is within its tolerances", judge.Fail: "Fail: the canary is worse", judge.Undecided: "Judging",
	}[verdict], a.Label)
	if verdict == judge.Fail || verdict == judge.Inconclusive {
		a.Evidence.stop()
	}
	a.Evidence.Summary, a.Facts = "", slices.DeleteFunc(facts, func(f Fact) bool { return f.Value == "" })
	return a
}

// Cancel heads an analysis that was ended before it had a verdict.
func (a *Analysis) Cancel() { a.Mark, a.Evidence.Mark = cancelledMark(), Mark{Idle, "No verdict"} }

func cancelledMark() Mark { return Mark{Idle, "Cancelled"} }

func (a Analysis) head() (string, string) { return "analysis", a.Name + " · " + a.Label }
