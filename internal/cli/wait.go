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
		Use:     "wait NAME",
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
  124  timed out; the rollout goes on

For an app that is only observed, 0 and 1 say what Haldane would have done, and 3 that there is no verdict.`,
		Example: `  kubectl set image deployment/shop shop=shop:v2
  haldane wait shop --timeout 30m`,
	})
	output := outputFlag(cmd)
	timeout := cmd.Flags().Duration("timeout", 0, "how long to wait, such as 30m; 0 for no limit")
	allowBypassed := cmd.Flags().Bool("allow-bypassed", false, "exit 0 for a Deployment that is bypassed, and so gets no verdict")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		story := newNarrator(cmd.ErrOrStderr())
		end, err := c.await(cmd, args, *timeout, story.tell)
		if err != nil {
			return err
		}
		c.tellFailure(cmd, cmd.ErrOrStderr(), end)
		result := waitResult{*end, exitCodeOf(end)}
		if *allowBypassed && end.Outcome == v1alpha1.StateBypassed {
			result.ExitCode = exitDone
		}
		if err := output.print(cmd.OutOrStdout(), result, func(w io.Writer) { Say(w, "%s", end.Message) }); err != nil {
			return err
		}
		return exitWith(result.ExitCode)
	}
	return cmd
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
		end, stale = w.Observe(app, c.now()), app.Stale()
		switch {
		case end == nil:
			show(app, w.Pending, c.now())
		case end.Outcome != status.OutcomeSuperseded:
			show(app, "", c.now())
		case end.Rollout != "":
			attempt, err := status.Find[v1alpha1.Rollout](ctx, s, s.namespace, end.Rollout)
			end = cmp.Or(w.Recorded(attempt), end)
			return err == nil, err
		}
		return end != nil, nil
	})
	if err == nil || ctx.Err() == nil {
		return end, err
	}
	outcome, words := whyEnded(ctx)
	if stale != nil {
		w.Pending = StaleLine(stale, c.now())
	}
	return w.End(outcome, "", "%s: %s", words, cmp.Or(w.Pending, "the cluster has not answered")), nil
}
