// Package report is the command `haldane report`.
package report

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/haldane-dev/haldane/internal/cli"
	"github.com/haldane-dev/haldane/rollout/report"
	"github.com/haldane-dev/haldane/rollout/status"
)

// Command returns `haldane report`.
func Command() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "report",
		GroupID: cli.GroupAdmin,
		Short:   "Sum up the releases of a period, and say which apps are ready to enforce",
		Long: `Count the releases of a period, list those that were or would have been rolled back, and say
how long verdicts took. For each app, say whether it is ready to enforce, and what it lacks.
It ends with the commands that enforce the ready apps. It changes nothing.`,
		Example: `  haldane report -A
  haldane report -n prod -l tier=web --since 7d
  haldane report -A -o json`,
		Args: cobra.NoArgs,
	}
	connect, selected, output := cli.ClusterFlags(cmd), cli.SelectorFlags(cmd), cli.OutputFlag(cmd)
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	since := cmd.Flags().String("since", report.DefaultPeriod, "how far back to go, as a `DURATION` such as 12h or 7d")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		period, err := report.ParsePeriod(*since)
		if err != nil {
			return cli.UsageError(cmd, "--since: "+err.Error())
		}
		selection, err := selected()
		if err != nil {
			return err
		}
		cluster, err := connect()
		if err != nil {
			return err
		}
		ctx := cmd.Context()
		daemons := status.ReadDaemons(ctx, cluster, status.DaemonNamespace(ctx, cluster), time.Now)
		fleet, err := report.Read(ctx, cluster, selection.Namespace(cluster.Namespace), daemons)
		if err != nil {
			return err
		}
		r := fleet.Report(report.Query{Period: period, Selector: selection.Selector})
		if len(r.Apps) == 0 {
			return selection.Empty("Canary", cluster.Namespace)
		}
		for _, step := range r.Enforce {
			for i, command := range step.Commands {
				step.Commands[i] = cli.Runnable(cmd, command)
			}
		}
		return output(cmd.OutOrStdout(), r, func(w io.Writer) { write(w, r, *since) })
	}
	return cmd
}

func write(w io.Writer, r report.Report, period string) {
	cli.Say(w, "In the last %s: %s of %s", period, cli.Count(r.Releases.Total, "release"), cli.Count(len(r.Apps), "app"))
	writeReleases(w, r)
	for _, warning := range r.Warnings {
		cli.Say(w, "  Note: %s", warning)
	}
	if len(r.Rollbacks) > 0 {
		heading(w, "Rolled back, or would have been:")
	}
	for _, b := range r.Rollbacks {
		cli.Say(w, "  %s/%s, %s ago: %s", b.Namespace, b.Deployment, status.Span(r.To.Sub(b.EndedAt)), b.Heading())
		cli.Say(w, "    %s", strings.TrimSuffix("rollout "+b.Rollout+": "+b.Changes, ": "))
		cli.Say(w, "    %s: %s", b.Reason, b.Message)
	}
	heading(w, "Apps: "+r.Standing())
	writeApps(w, r.Apps)
	for i, lack := range r.Lacks() {
		if i == 0 {
			heading(w, "What they lack:")
		}
		cli.Say(w, "  %s: %s", lack.Reason, report.Some(lack.Apps))
		cli.Say(w, "    %s", lack.Message)
	}
	if len(r.Enforce) == 0 {
		heading(w, r.NothingToEnforce())
	}
	for _, step := range r.Enforce {
		heading(w, step.Message)
		for _, command := range step.Commands {
			cli.Say(w, "  %s", command)
		}
	}
}

func heading(w io.Writer, text string) {
	cli.Say(w, "")
	cli.Say(w, "%s", text)
}

func writeReleases(w io.Writer, r report.Report) {
	times := map[report.Outcome]string{}
	for _, t := range r.TimeToVerdict {
		times[t.Outcome] = t.String()
	}
	var rows [][]string
	for _, outcome := range report.Outcomes() {
		if n := r.Releases.ByOutcome[outcome]; n > 0 || times[outcome] != "" {
			rows = append(rows, []string{outcome.Words(), strconv.Itoa(n), times[outcome]})
		}
	}
	cli.Table(w, "  ", rows)
	if others := r.NotReleases.String(); others != "" {
		cli.Say(w, "  Not counted as releases: %s.", others)
	}
}

func writeApps(w io.Writer, apps []report.App) {
	rows := [][]string{{"APP", "MODE", "READINESS", "RELEASES", "NOTE"}}
	for _, app := range apps {
		var notes []string
		for _, lack := range app.Lacks {
			notes = append(notes, lack.Reason)
		}
		if app.ForecastSeconds > 0 {
			notes = append(notes, fmt.Sprint("a canary would take about ", report.Seconds(app.ForecastSeconds)))
		}
		rows = append(rows, []string{app.ID(), cmp.Or(string(app.Mode), "-"), app.Readiness.Words(), cmp.Or(app.Releases.String(), "-"), strings.Join(notes, ", ")})
	}
	cli.Table(w, "  ", rows)
}
