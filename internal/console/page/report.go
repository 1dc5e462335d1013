package page

import (
	"cmp"
	"net/url"
	"slices"

	"github.com/haldane-dev/haldane/rollout/report"
)

// Report is the fleet over a period.
type Report struct {
	report.Report
	// Since, Namespace and Selector are as the viewer wrote them.
	Since, Namespace, Selector string
}

func (Report) head() (string, string) { return "report", "Report" }

type outcomeCount struct {
	Mark
	Count  int
	Timing string
}

// Figures has one for each outcome that a release had.
func (p Report) Figures() (figures []outcomeCount) {
	tones := map[report.Outcome]Tone{
		report.Promoted: Good, report.WouldPromote: Good, report.RolledBack: Bad, report.WouldRollBack: Bad,
		report.PromotedUnjudged: Warning, report.Undecided: Warning, report.Running: Busy,
	}
	for _, outcome := range report.Outcomes() {
		f := outcomeCount{Mark: Mark{cmp.Or(tones[outcome], Idle), spaced(outcome.Words())}, Count: p.Releases.ByOutcome[outcome]}
		if i := slices.IndexFunc(p.TimeToVerdict, func(t report.Timing) bool { return t.Outcome == outcome }); i >= 0 {
			f.Timing = p.TimeToVerdict[i].String()
		}
		if f.Count > 0 || f.Timing != "" {
			figures = append(figures, f)
		}
	}
	return figures
}

type rollbackRow struct {
	report.Rollback
	Mark Mark
	URL  string
}

// RollbackRows has the newest first.
func (p Report) RollbackRows() (rows []rollbackRow) {
	for _, b := range p.Rollbacks[:min(len(p.Rollbacks), maxRows)] {
		row := rollbackRow{Rollback: b, Mark: Mark{Bad, spaced(b.Heading())}}
		if b.Canary != "" {
			row.URL = AppURL(b.Namespace, b.Canary) + "?rollout=" + url.QueryEscape(b.Rollout)
		}
		rows = append(rows, row)
	}
	return rows
}

type readinessRow struct {
	report.App
	Mark          Mark
	URL, Forecast string
}

// AppRows has those that are ready first.
func (p Report) AppRows() (rows []readinessRow) {
	for _, mark := range []struct {
		report.Readiness
		Tone
	}{{report.Ready, Good}, {report.NotReady, Warning}, {report.Enforced, Good}, {report.Skipped, Idle}} {
		for _, app := range p.Apps {
			if app.Readiness != mark.Readiness || len(rows) == maxRows {
				continue
			}
			row := readinessRow{App: app, Mark: Mark{mark.Tone, spaced(app.Readiness.Words())}}
			if app.Readiness == report.Enforced && len(app.Lacks) > 0 {
				row.Mark.Tone = Warning
			}
			if app.Canary != "" {
				row.URL = AppURL(app.Namespace, app.Canary)
			}
			if app.ForecastSeconds > 0 {
				row.Forecast = report.Seconds(app.ForecastSeconds)
			}
			rows = append(rows, row)
		}
	}
	return rows
}

// Clipped reports whether a list is too long to show whole.
func (p Report) Clipped() bool { return max(len(p.Apps), len(p.Rollbacks)) > maxRows }
