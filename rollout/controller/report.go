package controller

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/status"
)

// report writes the status of each Canary that names the Deployment.
func (c *controller) report(ctx context.Context, a *cluster.App, summary v1alpha1.CanaryStatus) error {
	summary = awaitHelm(a, summary)
	summary.Incoming = a.Incoming
	stalled := stallDeployment(ctx, a, summary)
	if a.Canary == nil {
		return stalled
	}
	errs := []error{stalled, c.writeStatus(ctx, a, a.Canary, summary)}
	for _, rival := range a.Rivals {
		errs = append(errs, c.writeStatus(ctx, a, rival.Object(), duplicate(a)))
	}
	return errors.Join(errs...)
}

// awaitHelm keeps a Canary from turning Stable while Helm may still hear of Haldane's last write to the Deployment.
func awaitHelm(a *cluster.App, summary v1alpha1.CanaryStatus) v1alpha1.CanaryStatus {
	if a.Canary == nil || !a.Adopted || summary.State != v1alpha1.StateStable || a.Canary.Status.State == v1alpha1.StateStable {
		return summary
	}
	if left := a.Main.HelmBehind(); left > 0 {
		a.Host.WakeAfter(left)
		summary.State, summary.Reason = v1alpha1.StateProgressing, string(rollout.ReasonFinishing)
		summary.Message = fmt.Sprintf("revision %s is being recorded as stable", summary.Revision)
	}
	return summary
}

// stallDeployment is for config that was rejected alone. Helm then has not seen the Deployment paused, and so waits for that too,
// whose pods Kubernetes does not count as updated while they are pointed at the approved config.
func stallDeployment(ctx context.Context, a *cluster.App, summary v1alpha1.CanaryStatus) error {
	if a.Main == nil {
		return nil
	}
	var why rollout.Cause
	if summary.State == v1alpha1.StateRolledBack && len(summary.Incoming) == 0 && a.Main.Template.Hash() == a.Approval.Hash {
		why = rollout.Cause{Reason: rollout.Reason(summary.Reason), Message: summary.Message}
	}
	return a.SetStalled(ctx, why)
}

// reportAndAnswer answers the commands only once the status is written, so that whoever reads an answer finds its effect.
func (c *controller) reportAndAnswer(ctx context.Context, a *cluster.App, summary v1alpha1.CanaryStatus) error {
	if err := c.report(ctx, a, summary); err != nil || a.Canary == nil {
		return err
	}
	errs := []error{answerCommands(ctx, a, a.Canary, summary)}
	for _, rival := range a.Rivals {
		errs = append(errs, answerCommands(ctx, a, rival.Object(), duplicate(a)))
	}
	return errors.Join(errs...)
}

func duplicate(a *cluster.App) v1alpha1.CanaryStatus {
	return status.Summary(v1alpha1.StateBlocked, rollout.Because(rollout.ReasonDuplicateCanary,
		"spec.deployment: Canary %s already manages Deployment %s; delete one of the two", a.Canary.Name, a.Name))
}

func (c *controller) writeStatus(ctx context.Context, a *cluster.App, canary *v1alpha1.Canary, summary v1alpha1.CanaryStatus) error {
	summary, wake := status.Complete(canary, summary, a.Now)
	a.WakeAt(wake)
	before, why := canary.Status, rollout.Cause{Reason: rollout.Reason(summary.Reason), Message: summary.Message}
	if a.Main != nil {
		summary.ObservedTemplate = a.Main.Template.Hash()
	}
	if reflect.DeepEqual(before, summary) {
		return nil
	}
	if err := a.Client.SaveStatus(ctx, canary, summary); err != nil {
		return err
	}
	c.Listener.Reported(canary, a.Latest(), summary)
	// The state machine has its own notices for what happens within a rollout.
	stillRolledBack := summary.State == v1alpha1.StateRolledBack && before.State == summary.State
	trouble := summary.State == v1alpha1.StateBlocked || summary.State == v1alpha1.StateBypassed || stillRolledBack
	if trouble && summary.Message != before.Message {
		c.emit(a, canaryReference(canary), rollout.Notice{Cause: why, Warning: true})
	}
	return nil
}

// reportTemplate says on an AnalysisTemplate whether it can be used.
func (c *controller) reportTemplate(ctx context.Context, name types.NamespacedName) error {
	before := c.cluster.Templates.Get(name.Namespace, name.Name)
	if before == nil {
		return nil
	}
	condition, why := v1alpha1.ConditionReady, rollout.Because(rollout.ReasonValid, "the template can be used")
	if errs := template.Validate(before); len(errs) > 0 {
		condition, why = v1alpha1.ConditionStalled, rollout.Cause{Reason: rollout.ReasonInvalidTemplate, Message: rollout.Clip(errs.ToAggregate().Error())}
	}
	updated := before.DeepCopy()
	updated.Status.ObservedGeneration = before.Generation
	updated.Status.Conditions = status.Conditions(before.Status.Conditions, condition, why, before.Generation, time.Now())
	if equality.Semantic.DeepEqual(before.Status, updated.Status) {
		return nil
	}
	if err := c.cluster.NewClient(name.Namespace).UpdateStatus(ctx, updated); err != nil {
		return fmt.Errorf("reporting on AnalysisTemplate %s: %w", name, err)
	}
	return nil
}
