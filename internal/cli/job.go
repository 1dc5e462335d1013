package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/record"
	"github.com/haldane-dev/haldane/rollout/status"
)

func jobCommand(c *cluster) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "job",
		GroupID: GroupSteer,
		Short:   "Look at a rollout's jobs, and retry, ignore or terminate one",
		Example: "  haldane job list shop\n  haldane job logs shop smoke\n  haldane job retry shop",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(jobListCommand(c), jobGetCommand(c), jobLogsCommand(c))
	for _, sub := range []*cobra.Command{
		steeringCommand(c, rollout.VerbRetryJob, "Run a failed job again", "the test database is back",
			"Run the failed job again, using its current definition in the Canary."),
		steeringCommand(c, rollout.VerbIgnoreJob, "Continue without a job", "that test is known to be wrong",
			"Let the rollout continue without the job that has failed, or is still running."),
		steeringCommand(c, rollout.VerbTerminateJob, "Stop a running job", "it hangs",
			"Stop the running job. It counts as failed, so the rollout waits or rolls back, as the job's onFailure says."),
	} {
		sub.GroupID = ""
		cmd.AddCommand(sub)
	}
	return cmd
}

// jobRun is one run, with where it belongs.
type jobRun struct {
	v1alpha1.JobRun
	Phase   string `json:"phase"`
	Rollout string `json:"rollout"`
	// Object is the name of its Kubernetes Job, and what a webhook gets as Haldane-Run.
	Object string `json:"object"`
}

func runsOf(r *v1alpha1.Rollout) []jobRun {
	runs := []jobRun{}
	for _, phase := range r.Status.Phases {
		for _, run := range phase.Jobs {
			runs = append(runs, jobRun{run, phase.Name, r.Name, record.JobName(r, run.ID, run.Job)})
		}
	}
	return runs
}

func (r jobRun) length(now time.Time) string {
	if !r.EndedAt.IsZero() {
		now = r.EndedAt.Time
	}
	return status.Span(now.Sub(r.StartedAt.Time))
}

func runRows(runs []jobRun, now time.Time) (rows [][]string) {
	for _, run := range runs {
		rows = append(rows, []string{run.ID, run.Hook, run.Job, run.Outcome, run.length(now), run.Message})
	}
	return rows
}

// runsCommand reads the runs of the latest rollout, or of another, and hands them to show.
func runsCommand(c *cluster, cmd *cobra.Command, show func(cmd *cobra.Command, s session, runs []jobRun, rest []string) error) *cobra.Command {
	name := c.command(cmd).Flags().String("rollout", "", "a rollout's name, as listed by haldane get rollouts; by default the latest")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, t, err := c.open(cmd, args[:min(1, len(args))], ParseTarget)
		if err != nil {
			return err
		}
		app, err := s.readExisting(cmd.Context(), t)
		if err == nil && *name != "" {
			app.Rollout, err = status.Find[v1alpha1.Rollout](cmd.Context(), s, s.namespace, *name)
		}
		switch {
		case err != nil:
			return err
		case app.Rollout == nil || app.Rollout.Spec.Deployment != app.DeploymentName():
			return fmt.Errorf("there is no such rollout; to list the rollouts, run `haldane get rollouts %s`", args[0])
		}
		return show(cmd, s, runsOf(app.Rollout), args[1:])
	}
	return cmd
}

func jobListCommand(c *cluster) *cobra.Command {
	cmd := &cobra.Command{Use: "list NAME", Short: "List every run of a rollout's jobs", Example: "  haldane job list shop", Args: cobra.MaximumNArgs(1)}
	output := outputFlag(cmd)
	return runsCommand(c, cmd, func(cmd *cobra.Command, _ session, runs []jobRun, _ []string) error {
		return output.print(cmd.OutOrStdout(), listing[jobRun]{runs}, func(w io.Writer) {
			if len(runs) == 0 {
				Say(cmd.ErrOrStderr(), "No job has run in this rollout.")
				return
			}
			Table(w, "", append([][]string{{"RUN", "HOOK", "JOB", "OUTCOME", "TOOK", "MESSAGE"}}, runRows(runs, c.now())...))
		})
	})
}

// pickRun returns the last run of a job, or the run of that ID, or with no name the last of all.
func pickRun(runs []jobRun, names []string) (jobRun, error) {
	var known []string
	for _, run := range slices.Backward(runs) {
		if len(names) == 0 || names[0] == run.Job || names[0] == run.ID {
			return run, nil
		}
		known = append(known, run.Job)
	}
	if len(runs) == 0 {
		return jobRun{}, errors.New("no job has run in this rollout")
	}
	slices.Sort(known)
	return jobRun{}, fmt.Errorf("this rollout has no job or run %q; its jobs are %s", names[0], strings.Join(slices.Compact(known), ", "))
}

func jobGetCommand(c *cluster) *cobra.Command {
	cmd := &cobra.Command{
		Use: "get NAME [JOB | RUN]", Short: "Show one run; by default the last", Args: cobra.MaximumNArgs(2),
		Example: "  haldane job get shop smoke -o json",
	}
	output := outputFlag(cmd)
	return runsCommand(c, cmd, func(cmd *cobra.Command, _ session, runs []jobRun, names []string) error {
		run, err := pickRun(runs, names)
		if err != nil {
			return err
		}
		return output.print(cmd.OutOrStdout(), run, func(w io.Writer) {
			Table(w, "", [][]string{
				{"Run:", run.ID + " of rollout " + run.Rollout},
				{"Job:", fmt.Sprintf("%s, as %s of %s", run.Job, run.Hook, run.Phase)},
				{"Outcome:", strings.TrimSuffix(run.Outcome+": "+run.Message, ": ")},
				{"Started:", moment(run.StartedAt.Time, c.now())},
				{"Took:", run.length(c.now())},
				{"Object:", run.Object},
			})
		})
	})
}

func jobLogsCommand(c *cluster) *cobra.Command {
	cmd := &cobra.Command{
		Use: "logs NAME [JOB | RUN]", Short: "Print the log of a job's run; by default, the last run", Args: cobra.MaximumNArgs(2),
		Example: "  haldane job logs shop smoke --follow",
	}
	var options corev1.PodLogOptions
	cmd.Flags().BoolVarP(&options.Follow, "follow", "f", false, "keep printing until the job ends")
	cmd.Flags().StringVarP(&options.Container, "container", "c", "", "the container's name; by default the first")
	return runsCommand(c, cmd, func(cmd *cobra.Command, s session, runs []jobRun, names []string) error {
		run, err := pickRun(runs, names)
		if err != nil {
			return err
		}
		return s.copyLogs(cmd.Context(), cmd.OutOrStdout(), run, options)
	})
}

func (s session) copyLogs(ctx context.Context, w io.Writer, run jobRun, options corev1.PodLogOptions) error {
	pods, err := s.core.Pods(s.namespace).List(ctx, metav1.ListOptions{LabelSelector: batchv1.JobNameLabel + "=" + run.Object})
	if err != nil {
		return err
	}
	if len(pods.Items) == 0 {
		return s.copySavedLog(ctx, w, run, options.Container)
	}
	pod := pods.Items[0]
	if options.Container == "" {
		options.Container = pod.Spec.Containers[0].Name
	}
	logs, err := s.core.Pods(s.namespace).GetLogs(pod.Name, &options).Stream(ctx)
	if err != nil {
		return err
	}
	defer logs.Close()
	_, err = io.Copy(w, logs)
	return err
}
