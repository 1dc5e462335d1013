package twin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/providers/remote"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// patience bounds every wait, in lags. A promotion behind a router takes six where the cores are idle.
const patience = 30

// until waits until the condition has nothing to complain of.
func (t *trial) until(ctx context.Context, what string, condition func() error) error {
	return t.poll(ctx, 200*time.Millisecond, what, condition)
}

func (t *trial) poll(ctx context.Context, interval time.Duration, what string, condition func() error) error {
	for deadline := time.Now().Add(patience * t.lag); ; {
		complaint := condition()
		if complaint == nil {
			return nil
		}
		if time.Now().After(deadline) || remote.Sleep(ctx, interval) != nil {
			status := t.managed.status()
			return fmt.Errorf("waiting until %s: %w; the Canary says %s, %s (%s)", what, complaint, status.State, status.Reason, status.Message)
		}
	}
}

// untilStatus is until, for a condition on a status that is about the Deployment as it is now.
func (t *trial) untilStatus(ctx context.Context, what string, condition func(v1alpha1.CanaryStatus) error) error {
	deployment, err := t.managed.api("Deployment").Get(ctx, shop, metav1.GetOptions{})
	if err != nil {
		return err
	}
	template := workload.TemplateOf(deployment.Object).Hash()
	return t.until(ctx, what, func() error {
		if seen := t.managed.seen(t.sight.deployments); seen.GetUID() != deployment.GetUID() || seen.GetGeneration() < deployment.GetGeneration() {
			return errors.New("the test's own watch is behind")
		}
		status := t.managed.status()
		if !t.dead && status.ObservedTemplate != template {
			return errors.New("the status is about another template")
		}
		return condition(status)
	})
}

// settle waits until main has its pods, and the rollout is at its gate or has ended.
func (t *trial) settle(ctx context.Context) error {
	return t.untilStatus(ctx, "the app has settled", func(status v1alpha1.CanaryStatus) error {
		if err := t.mainIsWhole(); err != nil || t.dead {
			return err
		}
		switch status.State {
		case v1alpha1.StateStable:
			return t.restsOnApplied()
		case v1alpha1.StateRolledBack:
			return t.runsOnlyApproved()
		}
		if slices.ContainsFunc(t.managed.pods(mainGroup), func(pod *corev1.Pod) bool {
			_, allowed := t.approvals.runs(pod.UID)
			return !allowed && t.approvals.suspected(pod.UID)
		}) {
			return errors.New("a pod of main that has read the edit is still there")
		}
		return t.atGate(status)
	})
}

func (t *trial) mainIsWhole() error {
	replicas, _, _ := unstructured.NestedInt64(t.managed.seen(t.sight.deployments).Object, "spec", "replicas")
	if ready := len(t.managed.readyPods(mainGroup)); int64(ready) < replicas {
		return fmt.Errorf("main has %d ready pods of %d", ready, replicas)
	}
	return nil
}

func (t *trial) runsOnlyApproved() error {
	if len(t.managed.pods(canaryGroup))+len(t.managed.pods(controlGroup)) > 0 {
		return errors.New("a group still has pods")
	}
	for _, pod := range t.managed.pods(mainGroup) {
		if v, allowed := t.approvals.runs(pod.UID); !allowed {
			return fmt.Errorf("%s still runs %s", pod.Name, v)
		}
	}
	return nil
}

// restsOnApplied lets a pod keep live config that is older than itself, as the twin's do.
func (t *trial) restsOnApplied() error {
	if !t.approvals.wasApproved(t.applied.version) {
		return errors.New("what was applied has had no canary")
	}
	if err := errors.Join(t.mainIsWhole(), t.runsOnlyApproved()); err != nil {
		return err
	}
	for _, pod := range t.managed.pods(mainGroup) {
		if v, _ := t.approvals.runs(pod.UID); !t.style.sameButForConfig(v, t.applied.version) || v.config != t.applied.config && !t.style.liveConfig() {
			return fmt.Errorf("%s still runs %s", pod.Name, v)
		}
	}
	t.approvals.rests(t.applied.version)
	return nil
}

// atGate looks at the canary as a person would before promoting it. A port whose name and number both change has no bridge, and
// so may get no canary.
func (t *trial) atGate(status v1alpha1.CanaryStatus) error {
	if status.Reason == "ServiceMissesCanary" && slices.ContainsFunc(t.managed.pods(mainGroup), func(pod *corev1.Pod) bool {
		port := pod.Spec.Containers[0].Ports[0]
		return port.Name != t.applied.portName && port.ContainerPort != t.applied.port
	}) {
		return nil
	}
	if !slices.Contains([]string{"WaitingForAdvance", "Analysing", "NoData"}, status.Reason) {
		return errors.New("the rollout is still on its way")
	}
	if !slices.ContainsFunc(t.managed.readyPods(canaryGroup), func(pod *corev1.Pod) bool {
		v, _ := t.approvals.runs(pod.UID)
		return v == t.style.judged(t.applied.version)
	}) {
		return errors.New("no canary runs what was applied")
	}
	return nil
}

// serves waits until none of the managed app's requests has failed for a whole lag.
func (t *trial) serves(ctx context.Context) error {
	began := time.Now()
	return t.until(ctx, "every request is served", func() error {
		since := time.Now().Add(-t.lag)
		for _, m := range t.meters {
			if failed := m.managed.failed(since, time.Time{}); len(failed) > 0 {
				return fmt.Errorf("requests to %s fail: %s", m.service, outcome(failed[0]))
			}
		}
		if since.Before(began) {
			return errors.New("it is too soon to tell")
		}
		return nil
	})
}

// end waits until the two apps are alike, and returns how they differ if that never comes.
func (t *trial) end(ctx context.Context) (different []string, _ error) {
	// Haldane may ask for a canary of what was approved long ago.
	if err := t.promote(ctx); err != nil {
		return nil, err
	}
	if err := t.settle(ctx); err != nil {
		return nil, err
	}
	err := t.poll(ctx, t.lag/2, "the apps are alike", func() error {
		managed, errManaged := t.managed.list(ctx, "", t.managed.kinds()...)
		twin, errTwin := t.twin.list(ctx, "", t.twin.kinds()...)
		if err := errors.Join(errManaged, errTwin); err != nil {
			return err
		}
		if different = differences(managed, twin); len(different) > 0 {
			return errors.New(strings.Join(different, "; "))
		}
		return nil
	})
	if len(different) > 0 {
		return different, nil
	}
	return nil, err
}
