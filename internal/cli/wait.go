package cli

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/status"
)

// waitResult is the output of wait.
type waitResult struct {
	status.Ending
	ExitCode int `json:"exitCode"`
}

func exitCodeOf(end *status.Ending) int {
	switch outcome := end.Outcome; {
	case outcome == v1alpha1.StateStable || outcome == status.OutcomeWouldPromote:
		return exitDone
	case outcome == v1alpha1.StateRolledBack && end.Reason == string(rollout.ReasonInconclusive), outcome == status.OutcomeUndecided:
		return exitInconclusive
	case outcome == v1alpha1.StateRolledBack || outcome == v1alpha1.StateStalled || outcome == status.OutcomeWouldRollBack:
		return exitFailed
	case outcome == status.OutcomeSuperseded:
		return exitSuperseded
	case outcome == status.OutcomeTimedOut:
		return exitTimedOut
	}
	return exitCouldNotRun
}

func waitCommand(c *cluster) *cobra.Command {
	cmd := c.command(&cobra.Command{
		Use:     "wait NAME...",
		GroupID: GroupPipeline,
		Short:   "Wait until the current revision is promoted or rolled back",
		Long: `Wait for the verdict on the revision that the Deployment has now. Run it after kubectl apply,
or after any other tool that does not wait for the Canary. If the daemon is down, it says so and keeps waiting.

Exit codes:
    0  promoted, and available on all pods
    1  rolled back, or stalled
    2  blocked, bypassed, deleted or interrupted
    3  rolled back as inconclusive
    4  replaced by another revision
  124  timed out; the rollout continues

For an app that is only observed, 0 and 1 say what Haldane would have done, and 3 that there is no verdict.
With several apps it waits for all of them, and exits with the first of 1, 2, 124, 3 and 4 that any has.`,
		Example: `  kubectl set image deployment/shop shop=shop:v2
  haldane wait shop --timeout 30m
  haldane wait -l tier=web -n prod`,
	})
	o, selected := waitOptions{output: outputFlag(cmd)}, SelectionFlags(cmd)
	cmd.Flags().DurationVar(&o.timeout, "timeout", 0, "how long to wait, such as 30m; 0 for no limit")
	cmd.Flags().BoolVar(&o.allowBypassed, "allow-bypassed", false, "exit 0 for a Deployment that is bypassed, and so gets no verdict")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch selection, err := selected(args); {
		case err != nil:
			return err
		case selection.Selector != nil || len(args) > 1:
			return c.waitForSeveral(cmd, args, selection, o)
		case len(args) == 0:
			return UsageError(cmd, "name a Canary, as NAME or deployment/NAME, or give --all or --selector")
		}
		story := newNarrator(cmd.ErrOrStderr())
		end, err := c.await(cmd, args, o.timeout, story.tell)
		if err != nil {
			return err
		}
		c.tellFailure(cmd, cmd.ErrOrStderr(), end)
		result := o.resultOf(end)
		if err := o.output.print(cmd.OutOrStdout(), result, func(w io.Writer) { Say(w, "%s", end.Message) }); err != nil {
			return err
		}
		return exitWith(result.ExitCode)
	}
	return cmd
}

type waitOptions struct {
	output        *format
	timeout       time.Duration
	allowBypassed bool
}

func (o waitOptions) resultOf(end *status.Ending) waitResult {
	if o.allowBypassed && end.Outcome == v1alpha1.StateBypassed {
		return waitResult{*end, exitDone}
	}
	return waitResult{*end, exitCodeOf(end)}
}

// showLook shows one look at an app, with what the answer waits for.
type showLook func(app status.App, pending string, now time.Time)

// await follows the present revision to its end.
func (c *cluster) await(cmd *cobra.Command, args []string, timeout time.Duration, show showLook) (*status.Ending, error) {
	s, t, err := c.open(cmd, args, ParseTarget)
	if err != nil {
		return nil, err
	}
	ctx, cancel, err := Within(cmd.Context(), timeout)
	if err != nil {
		return nil, err
	}
	defer cancel()
	w := &status.Waiter{Patient: timeout > 0}
	var end *status.Ending
	var stale *status.Stale
	err = s.follow(ctx, cmd.ErrOrStderr(), func(ctx context.Context, f *follower) (bool, error) {
		app, err := f.look(ctx, t)
		if err != nil {
			return false, err
		}
		stale = app.Stale()
		if end = w.Observe(app, c.now()); end == nil {
			show(app, w.Pending, c.now())
		} else if end.Outcome != status.OutcomeSuperseded {
			show(app, "", c.now())
		}
		end, err = s.orRecorded(ctx, w, app.Namespace, end)
		return end != nil, err
	})
	if err == nil || ctx.Err() == nil {
		return end, err
	}
	return unfinished(ctx, w, stale, c.now()), nil
}

// orRecorded prefers the verdict that a superseded revision had come to. The ending may be nil.
func (s session) orRecorded(ctx context.Context, w *status.Waiter, namespace string, end *status.Ending) (*status.Ending, error) {
	if end == nil || end.Outcome != status.OutcomeSuperseded || end.Rollout == "" {
		return end, nil
	}
	attempt, err := status.Find[v1alpha1.Rollout](ctx, s, namespace, end.Rollout)
	if err != nil {
		return nil, err
	}
	return cmp.Or(w.Recorded(attempt), end), nil
}

// unfinished is the ending of a wait whose context has ended.
func unfinished(ctx context.Context, w *status.Waiter, stale *status.Stale, now time.Time) *status.Ending {
	outcome, words := whyEnded(ctx)
	if stale != nil {
		w.Pending = StaleLine(stale, now)
	}
	return w.End(outcome, "", "%s: %s", words, cmp.Or(w.Pending, "the cluster has not answered"))
}
