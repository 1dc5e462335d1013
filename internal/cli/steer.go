package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/status"
)

const maxReason = 512 // as in the CRD

func steeringCommands(c *cluster) []*cobra.Command {
	return []*cobra.Command{
		steeringCommand(c, rollout.VerbAdvance, "Go on to the next phase", "smoke tests look fine",
			"Go on to the next phase without waiting for a verdict. If the phase has an analysis, that must have some data first."),
		steeringCommand(c, rollout.VerbPromote, "Skip the remaining phases", "fixes the outage",
			"Approve the revision now, with no more analysis, and let Kubernetes roll it out to all pods."),
		steeringCommand(c, rollout.VerbPause, "Keep the rollout at its current phase", "database failover",
			"Keep the rollout where it is until you resume it. The analysis continues, and a failing canary is still rolled back."),
		steeringCommand(c, rollout.VerbResume, "Let a paused rollout continue", "failover is done",
			"Let a rollout continue after `haldane pause`."),
		steeringCommand(c, rollout.VerbOverride, "Let the rollout ignore windows and freezes", "agreed with the release manager",
			"Let the current rollout start and advance whatever the schedules say. Its analysis, jobs and gates still apply."),
		steeringCommand(c, rollout.VerbAbort, "Roll the canary back", "checkout is blank on phones",
			"Remove the canary, and send all traffic to the approved version. The Deployment stays paused with the\n"+
				"new pod template until you apply another, retry it, or undo it."),
		steeringCommand(c, rollout.VerbRetry, "Try a rolled back revision again", "the registry is back",
			"Start the rolled back revision again, at the first phase."),
		steeringCommand(c, rollout.VerbUndo, "Go back to the last good version", "leaks connections",
			"Set the Deployment's pod template back. If a new revision is held, it goes back to the approved one.\n"+
				"Otherwise it goes back to the revision that was stable before, with no canary. `haldane status` names it.\n"+
				"Revert the change in Git too, or a GitOps tool will apply it again."),
		steeringCommand(c, rollout.VerbRestart, "Restart the approved version's pods", "rotated the credentials",
			"Replace the Deployment's pods with new pods of the approved revision, even while another revision is held."),
	}
}

func steeringCommand(c *cluster, verb rollout.Verb, short, sampleReason, long string) *cobra.Command {
	words := status.CommandWords(verb)
	name, forJob := strings.CutPrefix(words, "job ")
	cmd := c.command(&cobra.Command{
		Use:     name + " NAME",
		GroupID: GroupSteer,
		Short:   short,
		Long:    fmt.Sprintf("%s\n\nIt needs the RBAC verb %q on the Canary, and exits 2 if the daemon refuses.", long, verb),
		Example: fmt.Sprintf("  haldane %[1]s shop\n  haldane %[1]s deployment/shop --reason %q", words, sampleReason),
	})
	reason := cmd.Flags().String("reason", "", "why, for the rollout's record")
	timeout := cmd.Flags().Duration("timeout", time.Minute, "how long to wait for the daemon's answer; 0 for no limit")
	var to, job string
	switch verb {
	case rollout.VerbUndo:
		cmd.SuggestFor = []string{"rollback", "revert"}
		cmd.Flags().StringVar(&to, "to", "", "the `REVISION` to go back to, as haldane get rollouts lists it: one of the last three that were stable")
	case rollout.VerbAbort:
		cmd.SuggestFor = []string{"rollback", "stop", "cancel"}
	case rollout.VerbRetryJob, rollout.VerbIgnoreJob, rollout.VerbTerminateJob:
		cmd.Use += " [JOB]"
	default:
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if length := utf8.RuneCountInString(*reason); length > maxReason {
			return fmt.Errorf("--reason has %d characters; shorten it to %d", length, maxReason)
		}
		if forJob && len(args) == 2 {
			args, job = args[:1], args[1]
		}
		s, t, err := c.open(cmd, args, ParseTarget)
		if err != nil {
			return err
		}
		ctx, cancel, err := Within(cmd.Context(), *timeout)
		if err != nil {
			return err
		}
		defer cancel()
		e := &errand{target: t, spec: v1alpha1.CommandSpec{Action: string(verb), Reason: *reason, Revision: to, Job: job}}
		err = s.follow(ctx, cmd.ErrOrStderr(), e.look)
		switch {
		case err != nil:
			return CutShort(ctx, err, cmd.ErrOrStderr(), ": "+e.unanswered())
		case e.sent.Status.Outcome != string(rollout.Applied):
			return fmt.Errorf("%s was refused: %s", words, harmless(e.sent.Status.Message))
		}
		Say(cmd.OutOrStdout(), "%s: %s", e.sent.Spec.Canary, e.answer())
		return nil
	}
	return cmd
}

// errand sends one Command, once the status says which rollout and phase it is meant for, and awaits the answer.
type errand struct {
	target status.Target
	spec   v1alpha1.CommandSpec
	sent   *v1alpha1.Command
	// unsure is set where a create failed in a way that may have stored the Command all the same.
	unsure bool
	// app is as it was when the Command was sent, and warned says that the user was told of a daemon that is down.
	app    status.App
	warned bool
}

// answer is the daemon's, with the images of the revision that an undo restored.
func (e *errand) answer() string {
	message, restored := e.sent.Status.Message, cmp.Or(e.spec.Revision, e.app.Canary.Status.UndoTo)
	if e.spec.Action != string(rollout.VerbUndo) || restored == "" {
		return message
	}
	return strings.Replace(message, "revision "+restored, e.app.Version(restored), 1)
}

func (e *errand) look(ctx context.Context, f *follower) (done bool, err error) {
	if e.sent == nil {
		return e.send(ctx, f)
	}
	command, err := status.Find[v1alpha1.Command](ctx, f, f.namespace, e.sent.Name)
	if err != nil {
		return false, err
	}
	if command == nil {
		return true, fmt.Errorf("the Command %s was deleted before its answer was read; to see whether it was carried out, run `haldane status`", e.sent.Name)
	}
	e.sent = command
	return command.Status.Outcome != "", nil
}

func (e *errand) send(ctx context.Context, f *follower) (done bool, err error) {
	app, err := f.look(ctx, e.target)
	if stale := app.Stale(); stale != nil && !e.warned {
		e.warned = true
		Say(f.progress, "warning: %s", StaleLine(stale, app.Daemons.At))
	}
	switch {
	case err != nil:
		return false, err
	case app.Canary == nil:
		return true, errors.New(harmless(app.Absence()))
	case app.Piped():
		return true, fmt.Errorf("a pipeline runs the groups of Canary %s, so there is no rollout to %s; see `haldane split --help`",
			app.Canary.Name, e.spec.Action)
	case !app.Fresh():
		return false, nil
	case app.Observed():
		return true, fmt.Errorf("%s was refused: %s", status.CommandWords(rollout.Verb(e.spec.Action)), status.NothingToSteer(app.Canary))
	}
	o, spec := app.Overview(), e.spec
	spec.Canary, spec.Rollout, spec.Phase = o.Name, app.Canary.Status.Rollout, o.Phase
	if (spec.Rollout == "" && o.State == v1alpha1.StateBlocked) || o.State == v1alpha1.StateBypassed {
		return true, fmt.Errorf("the Canary is %s: %s", o.State, harmless(cmp.Or(o.Message, string(o.Reason))))
	}
	if e.app = app; spec.Action == string(rollout.VerbUndo) {
		f.readPast(ctx, &e.app)
	}
	command, err := status.Send(ctx, f, f.namespace, spec)
	if err != nil {
		if apierrors.IsInternalError(err) && strings.Contains(err.Error(), "command.haldane.dev") {
			return true, fmt.Errorf("nothing was done, because the daemon cannot be reached: %w\n"+
				"To see its pods, run `%s`. The manual's page on operations says how to act without it", err, app.Daemons.Inspect())
		}
		e.unsure = true
		return true, err
	}
	e.sent = command
	f.watch(ctx, "command", &v1alpha1.CommandList{}, "metadata.name", command.Name)
	return false, nil
}

// unanswered says whether a command that has had no answer can still take effect.
func (e *errand) unanswered() string {
	switch {
	case e.sent != nil:
		return fmt.Sprintf("the daemon has not answered, and may still carry the command out; to cancel it, run `kubectl -n %s delete commands.haldane.dev %s`",
			e.sent.Namespace, e.sent.Name)
	case e.unsure:
		return "the command may have been stored; to find out, run `kubectl -n " + e.app.Namespace + " get commands.haldane.dev`"
	}
	return "nothing was sent, because the Canary's status is not up to date; to see whether the daemon is running, run `haldane check`"
}
