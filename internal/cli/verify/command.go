// Package verify is the command that gives a pipeline one verdict, with no cluster.
package verify

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/haldane-dev/haldane/analysis"
	"github.com/haldane-dev/haldane/analysis/selection"
	"github.com/haldane-dev/haldane/providers/registry"
)

// surroundings are what the command reads of its process.
type surroundings struct {
	analysis.Clock
	environ func() []string
}

// options are the flags.
type options struct {
	templates             selection.Templates
	providers             registry.Flags
	canary, control, main string
	shares, namespace     string
	from, to, releasedAt  string
	timeout               time.Duration
	noDataDeadline        time.Duration
	output                string
	reports               []string
}

// Command returns `haldane verify`.
func Command() *cobra.Command {
	return newCommand(surroundings{Clock: analysis.WallClock{}, environ: os.Environ})
}

func newCommand(around surroundings) *cobra.Command {
	o := &options{}
	cmd := &cobra.Command{
		Use:   "verify --template FILE|NAME --prometheus URL --canary MATCHERS --control MATCHERS",
		Short: "Give one verdict on a canary, live or on a past window",
		Long: `Compare a canary's metrics with a control's, and give one verdict. It needs no cluster.

By default it watches live metrics until it has a verdict or the templates' maxDuration ends, and prints its
progress on standard error. With --from and --to it judges that whole window.

In Cloud Deploy, its environment variables set the template arguments of the same names, and replace $(NAME) in
matchers and --arg. The stable phase has no control, so the app is compared with the time before the release.

Exit codes: 0 pass, 1 fail, 2 bad input or a failed query, 3 inconclusive or no data, 124 timed out.`,
		Example: `  # Watch a canary with the built-in template for HTTP servers
  haldane verify --template http --prometheus http://localhost:9090 \
    --canary 'app="shop",group="canary"' --control 'app="shop",group="control"' --shares canary=1,control=1

  # Judge the last half hour with a template of your own, and keep a JUnit report and a page with charts
  haldane verify --template checkout.yaml --arg route=/pay --prometheus http://localhost:9090 \
    --canary 'version="v2"' --control 'version="v1"' --from 30m --to now \
    --report junit=canary.xml --report html=canary.html`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("unexpected argument %.80q; put matchers in single quotes, and repeat --template for each template", args[0])
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd, around) },
	}
	o.addFlags(cmd)
	return cmd
}

func (o *options) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	o.templates.AddFlags(flags)
	o.providers.AddFlags(flags)
	flags.StringVar(&o.canary, "canary", "", "`MATCHERS` for the new version's series, such as 'group=\"canary\"'")
	flags.StringVar(&o.control, "control", "", "`MATCHERS` for the old version's series")
	flags.StringVar(&o.main, "main", "", "`MATCHERS` for the old version's other pods, if the control is a new copy of them")
	flags.StringVar(&o.shares, "shares", "", "the `WEIGHTS` by which requests are split between the groups, such as "+
		"canary=1,control=1,main=8; with them, a canary that loses requests fails")
	flags.StringVarP(&o.namespace, "namespace", "n", "", "match only series of this namespace")
	flags.StringVar(&o.from, "from", "", "start at this `TIME`: RFC 3339, or how long ago, such as 30m (default now)")
	flags.StringVar(&o.to, "to", "", "judge the whole window up to this `TIME`, which may be now")
	flags.StringVar(&o.releasedAt, "released-at", "", "compare with the time before this `TIME` instead of with a control; "+
		"auto finds the time, and never uses the control")
	flags.DurationVar(&o.timeout, "timeout", 0, "stop after this long, and exit 124")
	flags.DurationVar(&o.noDataDeadline, "no-data-deadline", 10*time.Minute, "stop a live analysis that has had no data for this long")
	flags.StringVarP(&o.output, "output", "o", "text", "`FORMAT` of standard output: "+formatNames)
	flags.StringArrayVar(&o.reports, "report", nil, "also write `FORMAT=FILE`, such as junit=canary.xml; repeat for several")
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"text", "json", "yaml", "junit", "markdown", "html"}, cobra.ShellCompDirectiveNoFileComp))
}

func (o *options) run(cmd *cobra.Command, around surroundings) error {
	ctx := cmd.Context()
	if o.timeout < 0 || o.noDataDeadline <= 0 {
		return errors.New("--timeout and --no-data-deadline must be above zero, such as 10m")
	}
	if o.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, o.timeout)
		defer cancel()
	}
	task, err := o.read(cmd.InOrStdin(), around)
	if err != nil {
		return err
	}
	if !cmd.Flags().Changed("no-data-deadline") {
		task.firstAnswerWithin = firstAnswerWithin
	}
	provider, err := o.providers.Open(ctx)
	if err != nil {
		return err
	}
	w := &watcher{task: task, surroundings: around, progress: progress{to: cmd.ErrOrStderr()}}
	if err := w.check(provider.Unconfined()); err != nil {
		return err
	}
	outputs, err := openOutputs(o.output, o.reports)
	if err != nil {
		return err
	}
	result := w.watch(ctx, provider.Unconfined())
	if err := result.write(outputs, cmd.OutOrStdout()); err != nil {
		return err
	}
	return result.exit()
}
