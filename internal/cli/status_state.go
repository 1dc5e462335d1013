package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/haldane-dev/haldane/rollout/status"
)

// stateRows begin the text of status: what cannot be relied on, then the state, and then what it waits for.
func (r report) stateRows(app status.App, now time.Time) (rows [][]string) {
	add := func(label, text string) {
		if text != "" {
			rows = append(rows, []string{label, text})
		}
	}
	state := strings.TrimSuffix(fmt.Sprintf("%s (%s)", r.State, r.Reason), " ()")
	if r.Warning != nil {
		add("Warning:", r.Warning.Message)
	}
	if r.Stale != nil {
		add("Warning:", StaleLine(r.Stale, now))
		add("", app.WhileStale())
		add("State:", state+", as last reported")
		return rows
	}
	add("State:", state)
	add("", r.Message)
	if r.Rollout != nil && r.Rollout.Status.Wait != nil && app.Fresh() {
		wait := r.Rollout.Status.Wait
		if wait.Reason != string(r.Reason) {
			add("Waiting:", wait.Message)
		}
		add("Since:", moment(wait.Since.Time, now))
		for _, deadline := range status.Deadlines(r.Rollout, app.Canary) {
			add(deadline.Label+":", strings.TrimSuffix(moment(deadline.At, now)+"; "+deadline.Then, "; "))
		}
		if closed := app.Canary.Status.ScheduleClosed; closed != wait.Message {
			add("Schedule:", closed)
		}
	}
	add("Daemon:", app.Unverified())
	return rows
}

// StaleLine says that no daemon is working, and since when.
func StaleLine(stale *status.Stale, now time.Time) string {
	if stale.Since.IsZero() {
		return stale.Message
	}
	return stale.Message + "; there has been no update since " + moment(stale.Since, now)
}
