// Package withdraw is the command `haldane withdraw`.
package withdraw

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/cli"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/status"
)

// Command returns `haldane withdraw`.
func Command() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "withdraw",
		GroupID: cli.GroupAdmin,
		Short:   "Roll back every running canary, and list what stays held",
		Long: `Abort every rollout in the namespace, and wait until the groups are removed and the routes are
as their owners wrote them. A revision that is already approved finishes. Then list the
Deployments that are held on their old pods.

Run it before uninstalling Haldane; the Helm chart does so by itself. It needs the RBAC verb
"abort" on the Canaries.`,
		Example: `  haldane withdraw --all-namespaces --reason "uninstalling"`,
		Args:    cobra.NoArgs,
	}
	connect := cli.ClusterFlags(cmd)
	everywhere := cmd.Flags().BoolP("all-namespaces", "A", false, "withdraw in all namespaces")
	reason := cmd.Flags().String("reason", "", "the reason to record in each Rollout")
	timeout := cmd.Flags().Duration("timeout", 10*time.Minute, "how long to wait for the groups to be removed")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *timeout <= 0 {
			return cli.UsageError(cmd, "--timeout must be above zero")
		}
		cluster, err := connect()
		if err != nil {
			return err
		}
		if *everywhere {
			cluster.Namespace = metav1.NamespaceAll
		}
		w := &withdrawal{Connection: cluster, reason: *reason, progress: cmd.ErrOrStderr(), asked: map[string]bool{}}
		err = wait.PollUntilContextTimeout(cmd.Context(), time.Second, *timeout, true, w.step)
		if errors.Is(err, context.DeadlineExceeded) && len(w.remains.Busy) > 0 {
			cli.Say(cmd.ErrOrStderr(), "error: after %s, these still have groups: %s; to see what each waits for, run `haldane get -A`",
				*timeout, strings.Join(slices.Sorted(maps.Keys(w.remains.Busy)), ", "))
			return cli.ErrTimedOut
		}
		if err == nil {
			write(cmd.OutOrStdout(), w.remains)
		}
		return err
	}
	return cmd
}

type withdrawal struct {
	cli.Connection
	reason   string
	progress io.Writer
	// asked holds the attempts that an abort was sent for.
	asked   map[string]bool
	remains status.Remains
}

// step is done only on a look that comes after the last abort.
func (w *withdrawal) step(ctx context.Context) (done bool, err error) {
	remains, err := status.ReadRemains(ctx, w, w.Namespace)
	if err != nil {
		return false, err
	}
	w.remains, done = remains, len(remains.Busy) == 0
	for _, canary := range remains.Running {
		app, attempt := canary.Namespace+"/"+canary.Spec.Deployment, canary.Namespace+"/"+canary.Status.Rollout
		if w.asked[attempt] {
			continue
		}
		w.asked[attempt], done = true, false
		_, err := status.Send(ctx, w, canary.Namespace, v1alpha1.CommandSpec{
			Canary: canary.Name, Action: string(rollout.VerbAbort), Reason: w.reason, Rollout: canary.Status.Rollout,
		})
		if err == nil {
			cli.Say(w.progress, "%s: withdrawing revision %s", app, canary.Status.Revision)
		} else if remains.Busy[app] {
			return false, fmt.Errorf("the canary of %s cannot be withdrawn; "+
				"the manual's page on operations explains how to do it without the daemon: %w", app, err)
		}
	}
	return done, nil
}

func write(w io.Writer, remains status.Remains) {
	list := func(apps []string, advice string) {
		if len(apps) > 0 {
			cli.Say(w, "%s", advice)
		}
		for _, app := range apps {
			cli.Say(w, "  %s", app)
		}
	}
	cli.Say(w, "Haldane is running no canary, and holding %s.", cli.Count(len(remains.Held), "Deployment"))
	list(remains.Held, "Each stays paused on its old pods. "+
		"After you uninstall Haldane, apply the version that you want, then run `kubectl rollout resume deployment/NAME -n NAMESPACE`:")
	list(remains.Bridged, "These Services still reach the old pods, so they differ from what you applied. After you uninstall Haldane, apply each again with its Deployment:")
	list(remains.Split, "A pipeline has split the routes of these. After you uninstall Haldane, apply each route again before deleting the groups:")
}
