package report

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/haldane-dev/haldane/config"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/status"
)

// DefaultPeriod is how far back a report goes, unless it is told.
const DefaultPeriod = "30d"

// ParsePeriod reads a length of time, such as 12h or 7d.
func ParsePeriod(text string) (time.Duration, error) {
	period, err := config.ParseDuration(v1alpha1.Duration(text))
	if err != nil || period <= 0 {
		return 0, errors.New("write a length of time above zero, such as 12h or 7d")
	}
	return period, nil
}

// Words are what an outcome is called.
func (o Outcome) Words() string {
	return map[Outcome]string{
		Promoted: "promoted", PromotedUnjudged: "promoted with no verdict", RolledBack: "rolled back",
		WouldPromote: "would promote", WouldRollBack: "would roll back", Undecided: "undecided", CutShort: "cut short",
		NotJudged: "not judged", Running: "still running",
	}[o]
}

// Words are what a readiness is called.
func (r Readiness) Words() string {
	return map[Readiness]string{Enforced: "enforced", Ready: "ready", NotReady: "not ready", Skipped: "skipped"}[r]
}

// String lists the outcomes.
func (c Counts) String() string {
	var parts []string
	for _, outcome := range Outcomes() {
		if n := c.ByOutcome[outcome]; n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", outcome.Words()))
		}
	}
	return strings.Join(parts, ", ")
}

// String is empty where there are none.
func (n NotReleases) String() string {
	var parts []string
	for _, kind := range []struct {
		count     int
		one, many string
	}{{n.Adoptions, "adoption", "adoptions"}, {n.Restarts, "restart", "restarts"}, {n.Retries, "retry", "retries"}} {
		if kind.count == 1 {
			parts = append(parts, "1 "+kind.one)
		} else if kind.count > 1 {
			parts = append(parts, fmt.Sprint(kind.count, " ", kind.many))
		}
	}
	return strings.Join(parts, ", ")
}

// String gives the times.
func (t Timing) String() string {
	if t.Verdicts == 1 {
		return "verdict in " + Seconds(t.MedianSeconds)
	}
	return fmt.Sprintf("%d verdicts, in a median of %s and at most %s", t.Verdicts, Seconds(t.MedianSeconds), Seconds(t.LongestSeconds))
}

// Seconds writes a length of time.
func Seconds(n int) string { return status.Span(time.Duration(n) * time.Second) }

// Heading says what was done, or would have been.
func (r Rollback) Heading() string {
	text := r.Outcome.Words()
	if r.Confidence != "" {
		text += " (" + strings.ToLower(string(r.Confidence)) + " confidence)"
	}
	if r.Afterwards != "" {
		text += "; tried again: " + r.Afterwards.Words()
	}
	return text
}

// Standing counts the apps of each readiness.
func (r Report) Standing() string {
	counts := map[Readiness]int{}
	for _, app := range r.Apps {
		counts[app.Readiness]++
	}
	var parts []string
	for _, readiness := range []Readiness{Enforced, Ready, NotReady, Skipped} {
		if n := counts[readiness]; n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", readiness.Words()))
		}
	}
	return strings.Join(parts, ", ")
}

// NothingToEnforce stands in for the steps, where there are none.
func (r Report) NothingToEnforce() string {
	for _, app := range r.Apps {
		if app.Mode == v1alpha1.ModeObserve {
			return "No observed app is ready to enforce yet."
		}
	}
	return "No app is being observed, so there is nothing to switch to enforce."
}

// Some names the first few of many apps.
func Some(apps []string) string {
	const most = 5
	if len(apps) <= most {
		return strings.Join(apps, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(apps[:most-1], ", "), len(apps)-most+1)
}
