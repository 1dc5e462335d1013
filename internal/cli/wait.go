package cli

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/haldane-dev/haldane/config/v1alpha1"
)

func waitCommand(c *cluster) *cobra.Command {
	cmd := c.command(&cobra.Command{
		Use:     "wait NAME",
		GroupID: GroupLook,
		Short:   "Wait until the present revision is promoted or rolled back",
		Long: `Wait for the verdict on the revision that the Deployment has now. Run it after kubectl apply
or helm upgrade, whose own waits know nothing of a held revision.

Exit codes:
    0  promoted, and available on all pods
    1  rolled back, or stalled
    2  blocked, bypassed, deleted or interrupted
    3  rolled back as inconclusive
    4  replaced by another revision
  124  timed out; the rollout goes on`,
		Example: `  kubectl set image deployment/shop shop=shop:v2
  haldane wait shop --timeout 30m`,
	})
	output := outputFlag(cmd)
	timeout := cmd.Flags().Duration("timeout", 0, "how long to wait, such as 30m; 0 for no limit")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		story := newNarrator(cmd.ErrOrStderr())
		end, err := c.await(cmd, args, *timeout, story.tell)
		if err != nil {
			return err
		}
		if err := output.print(cmd.OutOrStdout(), end, func(w io.Writer) { Say(w, "%s", end.Message) }); err != nil {
			return err
		}
		return exitWith(end.ExitCode)
	}
	return cmd
}

// await follows the present revision to its end. It shows each snapshot, with what the answer waits for.
func (c *cluster) await(cmd *cobra.Command, args []string, timeout time.Duration, show func(s snapshot, pending string, now time.Time)) (*ending, error) {
	s, t, err := c.openTarget(cmd, args)
	if err != nil {
		return nil, err
	}
	ctx, cancel, err := Within(cmd.Context(), timeout)
	if err != nil {
		return nil, err
	}
	defer cancel()
	w := &waiter{patient: timeout > 0}
	var end *ending
	err = s.follow(ctx, cmd.ErrOrStderr(), func(ctx context.Context, f *follower) (bool, error) {
		seen, err := f.snapshot(ctx, t)
		if err != nil {
			return false, err
		}
		end = w.observe(seen, c.now())
		if end != nil && end.ExitCode == exitSuperseded {
			if w.running == "" {
				return true, nil
			}
			attempt, err := find[v1alpha1.Rollout](ctx, s, w.running)
			end = cmp.Or(w.recorded(attempt), end)
			return err == nil, err
		}
		if end != nil {
			w.pending = ""
		}
		show(seen, w.pending, c.now())
		return end != nil, nil
	})
	if err != nil && ctx.Err() != nil {
		reason, words, code := cutShort(ctx)
		return w.end(reason, code, "", "%s: %s", words, cmp.Or(w.pending, "the cluster has not answered")), nil
	}
	return end, err
}
