// Package migrate is the command `haldane migrate`.
package migrate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haldane-dev/haldane/internal/cli"
	"github.com/haldane-dev/haldane/internal/cli/survey"
	"github.com/haldane-dev/haldane/internal/migrate"
	"github.com/haldane-dev/haldane/rollout/controller/jobcall"
)

// Command returns `haldane migrate`.
func Command() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "migrate NAME",
		GroupID: cli.GroupSetUp,
		Short:   "Take a live app over from Argo Rollouts or Flagger",
		Long: `Print the plan for moving one app to Haldane. NAME is the name of its Argo Rollout or Flagger Canary.
Without --apply nothing is changed: each write is only tried as a dry run.

With --apply, run the steps. The app's Deployment gets pods before it gets traffic, and the old
pods lose their traffic before they stop. After an interruption, run the same command again.

It exits 1 if the move is not safe, and says what to change.`,
		Example: `  haldane migrate shop -n prod
  haldane migrate shop -n prod --apply`,
	}
	connect, printer := cli.ClusterFlags(cmd), cli.OutputFlag(cmd)
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	var options migrate.Options
	apply := cmd.Flags().Bool("apply", false, "run the steps")
	timeout := cmd.Flags().Duration("timeout", 20*time.Minute, "how long the move may take")
	cmd.Flags().DurationVar(&options.DrainDelay, "drain-delay", 15*time.Second, "how long your routers may take to act on a change")
	cmd.Flags().BoolVar(&options.GitOpsSuspended, "gitops-suspended", false, "do not check Argo CD or Flux, because you have turned off the app's sync")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) != 1 || len(validation.IsDNS1123Subdomain(args[0])) > 0:
			return cli.UsageError(cmd, "specify the name of one Argo Rollout or Flagger Canary")
		case *timeout <= 0 || options.DrainDelay < 0:
			return cli.UsageError(cmd, "--timeout must be above zero, and --drain-delay must not be negative")
		}
		cluster, err := connect()
		if err != nil {
			return err
		}
		options.Namespace, options.Name = cluster.Namespace, args[0]
		options.JobURLs = jobURLs(survey.ReadDaemon(cmd.Context(), cluster))
		mover := migrate.NewMover(cluster.Client, options)
		plan, err := mover.Plan(cmd.Context())
		if err != nil {
			return err
		}
		applies := *apply && len(plan.Refusals) == 0 && len(plan.Steps) > 0
		if err := printer(cmd.OutOrStdout(), plan, func(w io.Writer) { write(w, plan, applies) }); err != nil {
			return err
		}
		if len(plan.Refusals) > 0 {
			return cli.ErrFailed
		} else if !applies {
			return nil
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), *timeout)
		defer cancel()
		return move(ctx, mover, plan, cmd.ErrOrStderr())
	}
	return cmd
}

// jobURLs is nil where the daemon's flags cannot be read.
func jobURLs(daemon survey.Daemon) *jobcall.Caller {
	if allowed, err := jobcall.New(daemon.Flags("allow-job-url")); err == nil && daemon.Deployment != nil {
		return &allowed
	}
	return nil
}

func move(ctx context.Context, mover *migrate.Mover, plan migrate.Plan, progress io.Writer) error {
	var last migrate.Step
	refusals, err := mover.Apply(ctx, func(step migrate.Step) {
		if step.Description != last.Description {
			cli.Say(progress, "%s", step.Description)
		}
		if last = step; step.Status != "" {
			cli.Say(progress, "  %s", step.Status)
		}
	})
	const again = "The move is not finished. Run the same command again to continue."
	switch {
	case len(refusals) > 0:
		writeRefusals(progress, refusals)
		cli.Say(progress, again)
		return cli.ErrFailed
	case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		cli.Say(progress, "error: the move took longer than --timeout.")
		cli.Say(progress, again)
		return cli.ErrTimedOut
	case err != nil:
		return fmt.Errorf("%w\n%s", err, again)
	}
	cli.Say(progress, "Haldane now manages Deployment %s. Make the changes in Git before the next release, and run `haldane check %s -n %s`.",
		plan.Deployment, plan.Name, plan.Namespace)
	return nil
}
