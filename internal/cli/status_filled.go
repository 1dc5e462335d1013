package cli

import (
	"io"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/fleet"
)

// filledInRows leaves out what the state's message has said.
func filledInRows(filled v1alpha1.FilledIn, said string) (rows [][]string) {
	for _, fact := range fleet.Facts(filled) {
		if fact.Text == said {
			continue
		}
		if fact.Label != "" {
			fact.Label += ":"
		}
		rows = append(rows, []string{fact.Label, fact.Text})
	}
	return rows
}

func writeSettings(w io.Writer, canary *v1alpha1.Canary) {
	settings, rows := fleet.Settings(canary), [][]string{{"FIELD", "VALUE", "FROM"}}
	for _, s := range settings {
		rows = append(rows, []string{s.Field, s.Value, s.From})
	}
	if len(settings) > 0 {
		section(w, "Settings", rows)
	}
}
