// Package split is the command by which a pipeline runs its own canary and control.
package split

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/haldane-dev/haldane/internal/cli"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/pipeline"
	"github.com/haldane-dev/haldane/rollout/policy"
)

// The values of --dry-run, as kubectl's.
const (
	dryRunNone   = "none"
	dryRunClient = "client"
	dryRunServer = "server"
)

type options struct {
	image, container, label       string
	keepLabels, noControl, delete bool
	percentText, dryRun           string
	timeout                       time.Duration

	percent rollout.Percent
}

// Command returns `haldane split`.
func Command() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "split NAME [--image IMAGE] --percent PERCENT",
		GroupID: cli.GroupPipeline,
		Short:   "Give a canary and a control a share of the traffic, from a pipeline",
		Long: `For a Canary with spec.pipeline: apply two Deployments in addition to main, a canary with the new
image and a control with what main runs, and wait until each gets its share. Without --image,
only the share changes. With --percent 0 or --delete, the traffic is removed before the pods are.

So that main's Service does not select the groups' pods, one label of its selector gets
-canary or -control added to its value. Network policies and scrape rules must allow for that.

Exit codes:
    0  the groups get what was asked for
    1  their pods do not get ready, or the route is refused or keeps being reset
    2  bad input, or the Canary is blocked
    4  someone else changed the groups meanwhile
  124  timed out; the request stays in effect`,
		Example: `  haldane split shop --image shop:v2 --percent 5
  haldane split shop --percent 25
  haldane split shop --delete

  # Only print the two Deployments
  haldane split shop --image shop:v2 --percent 5 --dry-run -o yaml`,
	}
	open, output, o := cli.AppFlags(cmd), cli.OutputFlag(cmd), &options{}
	flags := cmd.Flags()
	flags.StringVar(&o.image, "image", "", "the canary's image")
	flags.StringVarP(&o.container, "container", "c", "", "the container that gets the image, if the pod has several")
	flags.StringVar(&o.percentText, "percent", "", "each group's share of the traffic, such as 5 or 0.5")
	flags.BoolVar(&o.noControl, "no-control", false, "run no control, which allows more than 50%")
	flags.BoolVar(&o.delete, "delete", false, "remove the groups' traffic, then delete them")
	flags.StringVar(&o.label, "label", "", "the label to change (default: one of the Service's selector, and app last)")
	flags.BoolVar(&o.keepLabels, "keep-labels", false, "change no label, so that the groups also get part of main's share")
	flags.StringVar(&o.dryRun, "dry-run", dryRunNone, "change nothing: client, or server to have the API server check it")
	flags.Lookup("dry-run").NoOptDefVal = dryRunClient
	flags.DurationVar(&o.timeout, "timeout", 15*time.Minute, "how long to wait; 0 for no limit")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if problem := o.read(cmd.Flags().Changed("image")); problem != "" {
			return cli.UsageError(cmd, problem)
		}
		ctx, cancel, err := cli.Within(cmd.Context(), o.timeout)
		if err != nil {
			return err
		}
		defer cancel()
		app, err := open(args)
		if err != nil {
			return err
		}
		r := &run{options: o, app: app, progress: cmd.ErrOrStderr(), pending: "the cluster has not answered"}
		err = r.do(ctx, cmd.OutOrStdout(), output)
		return cli.CutShort(ctx, err, r.progress, ": "+r.pending)
	}
	return cmd
}

// read checks the flags, and says what is wrong with them.
func (o *options) read(imageGiven bool) (problem string) {
	switch {
	case !slices.Contains([]string{dryRunNone, dryRunClient, dryRunServer}, o.dryRun):
		return "--dry-run must be none, client or server"
	case imageGiven && (o.image == "" || strings.ContainsFunc(o.image, unicode.IsSpace) || strings.HasSuffix(o.image, ":")):
		return fmt.Sprintf("--image %q is not an image; is a variable unset?", o.image)
	case o.delete && (imageGiven || o.percentText != "" || o.noControl):
		return "--delete cannot be used with --image, --percent or --no-control"
	case !o.delete && o.percentText == "":
		return "give --percent, or --delete"
	case !imageGiven && (o.container != "" || o.label != "" || o.keepLabels):
		return "--container, --label and --keep-labels change the pods, so they need --image"
	case o.label != "" && o.keepLabels:
		return "specify --label or --keep-labels, not both"
	}
	var err error
	if o.percent, err = policy.ParsePercent(cmp.Or(o.percentText, "0")); err != nil {
		return fmt.Sprintf("--percent %q %v", o.percentText, err)
	}
	if o.percent > pipeline.MostWithControl && !o.noControl {
		return fmt.Sprintf("the canary and the control cannot get %s each; ask for at most %s, or add --no-control", o.percent, pipeline.MostWithControl)
	}
	return ""
}
