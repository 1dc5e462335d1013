package controller

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/record"
	"github.com/haldane-dev/haldane/rollout/status"
)

// commandsOf returns a Canary's commands in the order of their last write.
func commandsOf(a *cluster.App, canary *v1alpha1.Canary) []*v1alpha1.Command {
	if canary == nil {
		return nil
	}
	commands := a.Cluster.Commands.ByKey(cluster.OfCanary(a.Namespace, canary.Name))
	// Creation times are in whole seconds, too coarse to order a pause and its resume.
	slices.SortFunc(commands, func(x, y *v1alpha1.Command) int {
		order, _ := resourceversion.CompareResourceVersion(x.ResourceVersion, y.ResourceVersion)
		return order
	})
	return commands
}

// givenTo reports whether admission has tied the command to this very Canary, which a copy from a backup is not.
func givenTo(canary *v1alpha1.Canary, command *v1alpha1.Command) bool {
	return !command.Unchecked && slices.ContainsFunc(command.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == canary.UID })
}

func receiptOf(a *cluster.App, command *v1alpha1.Command) *v1alpha1.Receipt {
	for _, saved := range a.Rollouts {
		for i, receipt := range saved.Status.Commands {
			if receipt.UID == string(command.UID) {
				return &saved.Status.Commands[i]
			}
		}
	}
	return nil
}

// pendingCommand returns the next command, once the last has its answer: receipts are bounded, and a
// command whose receipt was dropped before its answer would take effect twice.
func pendingCommand(a *cluster.App) rollout.Command {
	commands := commandsOf(a, a.Canary)
	next := slices.IndexFunc(commands, func(c *v1alpha1.Command) bool { return c.Status.Outcome == "" && givenTo(a.Canary, c) })
	if next < 0 || receiptOf(a, commands[next]) != nil {
		return rollout.Command{}
	}
	command, spec := commands[next], commands[next].Spec
	pending := rollout.Command{
		ID: string(command.UID), Verb: rollout.Verb(spec.Action), By: spec.RequestedBy, Why: spec.Reason,
		At: command.CreationTimestamp.Time, Phase: spec.Phase, Job: spec.Job, Revision: spec.Revision,
		Repeated: status.JustUndone(a.Rollouts, a.Approval.LastRewrite, a.Now),
	}
	if deployment, number := record.ParseName(spec.Rollout); deployment == a.Name {
		pending.Attempt = number
	}
	return pending
}

// answerCommands copies receipts to their Commands. It refuses the rest where the Canary, by its status, has no rollout to steer.
func answerCommands(ctx context.Context, a *cluster.App, canary *v1alpha1.Canary, summary v1alpha1.CanaryStatus) error {
	for _, command := range commandsOf(a, canary) {
		answer := v1alpha1.CommandStatus{Outcome: string(rollout.Refused), Message: summary.Message}
		switch receipt := receiptOf(a, command); {
		case command.Status.Outcome != "":
			continue
		case receipt != nil:
			answer = v1alpha1.CommandStatus{Outcome: receipt.Outcome, Message: receipt.Message}
		case summary.State == v1alpha1.StateObserving:
			answer.Message = status.NothingToSteer(canary)
		case !givenTo(canary, command):
			answer.Message = "the command was sent to an earlier Canary with this name, or restored from a backup; send it again if you still need it"
		case canary.Spec.Pipeline != nil:
			answer.Message = "a pipeline controls this Canary's canary and control Deployments; change their annotations, or see `haldane split --help`"
		case summary.Rollout != "" || summary.Message == "":
			continue
		}
		answered := command.DeepCopy()
		answered.Status = answer
		if err := a.Client.UpdateStatus(ctx, answered); err != nil {
			return err
		}
	}
	return nil
}
