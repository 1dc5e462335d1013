package cluster

import (
	"context"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
)

// helmLag is how far Helm's watch on a Deployment may be behind its watch on the Canary. It lists the pods at each event.
const helmLag = 2 * time.Second

// helmView is zero for a Deployment that Helm does not apply.
type helmView struct {
	generation int64
	// observedAt is when this process saw that Kubernetes had observed that generation, or zero.
	observedAt time.Time
}

func helmViewOf(full *wireDeployment, before *Deployment) helmView {
	switch {
	case full.Annotations["meta.helm.sh/release-name"] == "":
		return helmView{}
	case full.Status.ObservedGeneration < full.Generation:
		return helmView{generation: full.Generation}
	case before != nil && before.Details != nil && before.helm.generation == full.Generation && !before.helm.observedAt.IsZero():
		return before.helm
	}
	return helmView{full.Generation, time.Now()}
}

// HelmBehind is how much longer Helm may take to see that Kubernetes has observed the last write, or not positive.
// Helm ends its wait once the Canary is ready, and then fails if a late event has the Deployment in progress.
func (d *Details) HelmBehind() time.Duration {
	switch {
	case d.helm.generation == 0:
		return 0
	case d.helm.observedAt.IsZero():
		return helmLag
	}
	return time.Until(d.helm.observedAt.Add(helmLag))
}

func isStalled(c appsv1.DeploymentCondition) bool { return c.Type == v1alpha1.ConditionStalled }

// SetStalled gives the Deployment kstatus's condition Stalled, or with no cause takes it away. Kubernetes keeps conditions that it does not know.
func (a *App) SetStalled(ctx context.Context, why rollout.Cause) error {
	if a.Main.Stalled == !why.IsZero() {
		return nil
	}
	var main appsv1.Deployment
	if err := a.Client.Get(ctx, a.Name, &main); err != nil {
		return err
	}
	main.Status.Conditions = slices.DeleteFunc(main.Status.Conditions, isStalled)
	if now := metav1.NewTime(a.Now); !why.IsZero() {
		main.Status.Conditions = append(main.Status.Conditions, appsv1.DeploymentCondition{
			Type: v1alpha1.ConditionStalled, Status: corev1.ConditionTrue, Reason: string(why.Reason), Message: why.Message,
			LastUpdateTime: now, LastTransitionTime: now,
		})
	}
	return a.Client.UpdateStatus(ctx, &main)
}
