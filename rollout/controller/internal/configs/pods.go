package configs

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/podconfig"
)

// podPoll finds a container that has restarted too fast for its ReplicaSet's status to show it.
const podPoll = 10 * time.Second

// podList is main's pods as they were last listed. They are not watched, but their ReplicaSets are, whose status follows them.
type podList struct {
	pods  []podconfig.Pod
	fault rollout.Fault
	// versions are those that the ReplicaSets had then.
	versions []string
	due      time.Time
}

func (l *podList) observe(ctx context.Context, a *cluster.App, seen podconfig.Observed) ([]podconfig.Pod, error) {
	// With no control left, only main's own pods can show what a rejected release took from them.
	late := seen.Attempt.Rejected && !seen.Attempt.Active && seen.Template != podconfig.Unchanged &&
		slices.ContainsFunc(a.ReplicaSets, func(set *cluster.ReplicaSet) bool { return set.Available < min(set.Replicas, set.Counted.Running) })
	if !late && !seen.Ledger.Pinned && len(a.Kept()) == 0 {
		*l = podList{}
		return nil, nil
	}
	var versions []string
	for _, set := range a.ReplicaSets {
		versions = append(versions, set.ResourceVersion)
	}
	if !slices.Equal(versions, l.versions) || !a.Now.Before(l.due) {
		all, err := a.MainPods(ctx)
		if err != nil {
			return nil, err
		}
		*l = podList{pods: podsOf(all), fault: faultOf(all), versions: versions, due: a.Now.Add(podPoll)}
	}
	if (late && l.fault.Kind == "") || seen.Ledger.Reaches(l.pods) {
		a.WakeAt(l.due)
	}
	return l.pods, nil
}

// faultOf finds a pod that cannot start, as for want of its claim or of the right to pull its image.
func faultOf(all []corev1.Pod) (none rollout.Fault) {
	for _, full := range all {
		fault := cluster.ReadPod(&full).Fault
		if slices.Contains([]rollout.FaultKind{rollout.Unschedulable, rollout.ImagePull, rollout.ConfigError}, fault.Kind) && !fault.Passing {
			return fault
		}
	}
	return none
}

func podsOf(all []corev1.Pod) (pods []podconfig.Pod) {
	for _, full := range all {
		if podconfig.IsCopy(podconfig.Ref{Name: full.Spec.ServiceAccountName}) {
			full.Spec.ImagePullSecrets = nil // they may be the account's, which no ReplicaSet names
		}
		pod := podconfig.Pod{
			Name: full.Name, ReplicaSet: metav1.GetControllerOfNoCopy(&full).Name, Uses: podconfig.UsesOfSpec(&full.Spec).All,
			Started: full.CreationTimestamp.Time, Waiting: full.Status.Phase == corev1.PodPending, Ready: !cluster.ReadPod(&full).ReadySince.IsZero(),
		}
		pod.Waiting = pod.Waiting || slices.ContainsFunc(full.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.State.Running == nil })
		for _, container := range slices.Concat(full.Status.InitContainerStatuses, full.Status.ContainerStatuses) {
			pod.Waiting = pod.Waiting || container.State.Waiting != nil
			if started := startOf(container.State); started.After(pod.Started) {
				pod.Started = started
			}
		}
		pods = append(pods, pod)
	}
	return pods
}

func startOf(state corev1.ContainerState) time.Time {
	running, ended := cmp.Or(state.Running, &corev1.ContainerStateRunning{}), cmp.Or(state.Terminated, &corev1.ContainerStateTerminated{})
	return cmp.Or(running.StartedAt, ended.StartedAt).Time
}
