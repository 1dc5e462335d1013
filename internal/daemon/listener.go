package daemon

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/daemon/notify"
	"github.com/haldane-dev/haldane/internal/daemon/telemetry"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller"
)

// listener turns what the controller tells into metrics and notifications.
type listener struct {
	metrics  *telemetry.Metrics
	notifier *notify.Notifier
}

func (l listener) Leading(fleet controller.Fleet) { l.metrics.Fleet.Lead(fleet) }

func (l listener) Tracking(canary types.NamespacedName, runs bool) {
	l.metrics.Fleet.Track(canary, runs)
}

func (l listener) Stepped(outcome controller.Outcome, took time.Duration) {
	l.metrics.Stepped(outcome, took)
}

func (l listener) Noticed(canary *v1alpha1.Canary, latest *v1alpha1.Rollout, notice rollout.Notice) rollout.Cause {
	// An adoption is recorded as a rollout, but changes nothing.
	status, result := latest.Status, latest.Status.Stage
	if status.Observation != nil {
		result = string(status.Observation.Outcome)
	}
	if string(notice.Reason) == result && latest.Spec.Trigger != string(rollout.FirstDeployment) {
		name := types.NamespacedName{Namespace: canary.Namespace, Name: canary.Name}
		l.metrics.Fleet.Ended(name, rollout.Stage(result), status.EndedAt.Sub(status.StartedAt.Time))
	}
	event, due := notify.OfNotice(canary, latest, notice)
	if !due {
		return rollout.Cause{}
	}
	l.notifier.Send(canary, event)
	if event.Kind != notify.Started || !l.notifier.Misnamed(canary) {
		return rollout.Cause{}
	}
	// The value is not quoted: it may be an address that was pasted there.
	return rollout.Cause{Reason: rollout.ReasonUnknownChannel, Message: fmt.Sprintf(
		"the annotation %s names a channel that does not exist, or that this Canary may not use; ask Haldane's admin for the channel names", notify.Annotation)}
}

func (l listener) Reported(canary *v1alpha1.Canary, latest *v1alpha1.Rollout, status v1alpha1.CanaryStatus) {
	if event, due := notify.OfStatus(canary, latest, status); due {
		l.notifier.Send(canary, event)
	}
}
