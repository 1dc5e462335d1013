package kubelet

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// report writes the worker's state to the pod's status. `make test-node` holds it to what a real kubelet writes.
func (w *worker) report() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.updateStatus(func(status *corev1.PodStatus) {
		status.StartTime = &w.bound
		if w.ip.IsValid() {
			status.PodIP, status.PodIPs = w.ip.String(), []corev1.PodIP{{IP: w.ip.String()}}
		}
		status.InitContainerStatuses, status.ContainerStatuses = w.statusesOf(w.pod.Spec.InitContainers), w.statusesOf(w.pod.Spec.Containers)
		slices.SortFunc(status.ContainerStatuses, func(a, b corev1.ContainerStatus) int { return strings.Compare(a.Name, b.Name) })
		status.Phase = w.phaseOf(status.ContainerStatuses)
		reason, message := whyUnready(status)
		setCondition(status, corev1.PodScheduled, "", "")
		setCondition(status, corev1.PodInitialized, unless(w.initialized, "ContainersNotInitialized"), "")
		setCondition(status, corev1.ContainersReady, reason, message)
		setCondition(status, corev1.PodReady, reason, message)
		setCondition(status, corev1.PodReadyToStartContainers, unless(w.ip.IsValid() && !w.finished, "PodSandboxNotReady"), "")
	})
}

// unstarted is the status of a container whose turn has not come.
func (w *worker) unstarted() corev1.ContainerStatus {
	if len(w.pod.Spec.InitContainers) > 0 {
		return corev1.ContainerStatus{State: waiting("PodInitializing", "")}
	}
	return corev1.ContainerStatus{State: waiting("ContainerCreating", "")}
}

func (w *worker) statusesOf(containers []corev1.Container) (statuses []corev1.ContainerStatus) {
	for _, container := range containers {
		status, reached := w.statuses[container.Name]
		if !reached {
			status = w.unstarted()
		}
		switch {
		case !w.finished:
		case status.State.Terminated != nil:
			if status.State.Terminated.ExitCode != 0 {
				// A real kubelet's back-off is so long that a deletion finds the container waiting, as in the next case.
				status.LastTerminationState = corev1.ContainerState{}
			}
		case status.LastTerminationState.Terminated != nil:
			status.State, status.LastTerminationState = status.LastTerminationState, corev1.ContainerState{}
		case reached || w.initialized:
			status.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: exitKilled, Reason: "ContainerStatusUnknown"}}
		}
		status.Name, status.Image, status.Started = container.Name, container.Image, new(ptr.Deref(status.Started, false))
		statuses = append(statuses, status)
	}
	return statuses
}

func (w *worker) phaseOf(containers []corev1.ContainerStatus) corev1.PodPhase {
	failed := func(c corev1.ContainerStatus) bool {
		return c.State.Terminated == nil || c.State.Terminated.ExitCode != 0
	}
	neverRan := func(c corev1.ContainerStatus) bool {
		return c.State.Waiting != nil && c.LastTerminationState.Terminated == nil
	}
	switch {
	case w.finished && slices.ContainsFunc(containers, failed):
		return corev1.PodFailed
	case w.finished:
		return corev1.PodSucceeded
	case slices.ContainsFunc(containers, neverRan):
		return corev1.PodPending
	}
	return corev1.PodRunning
}

// whyUnready has no reason for a pod that is ready. An init container that has succeeded counts as ready.
func whyUnready(status *corev1.PodStatus) (reason, message string) {
	var unready []string
	for _, container := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
		if !container.Ready {
			unready = append(unready, container.Name)
		}
	}
	switch {
	case status.Phase == corev1.PodSucceeded:
		return "PodCompleted", ""
	case status.Phase == corev1.PodFailed:
		return "PodFailed", ""
	case len(unready) > 0:
		return "ContainersNotReady", fmt.Sprint("containers with unready status: ", unready)
	}
	return "", ""
}

func unless(holds bool, reason string) string {
	if holds {
		return ""
	}
	return reason
}

// setCondition makes a condition false for a reason, or true with none.
func setCondition(status *corev1.PodStatus, kind corev1.PodConditionType, reason, message string) {
	next := corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, Reason: reason, Message: message, LastTransitionTime: metav1.Now()}
	if reason == "" {
		next.Status = corev1.ConditionTrue
	}
	for i, old := range status.Conditions {
		if old.Type == kind {
			if old.Status == next.Status {
				next.LastTransitionTime = old.LastTransitionTime
			}
			status.Conditions[i] = next
			return
		}
	}
	status.Conditions = append(status.Conditions, next)
}

// updateStatus applies a change to the pod's current status, and writes it if it differs.
func (w *worker) updateStatus(change func(*corev1.PodStatus)) {
	w.persist(w.exists, "writing the status", func(ctx context.Context) error {
		for {
			pod := w.written.DeepCopy()
			change(&pod.Status)
			if equality.Semantic.DeepEqual(pod.Status, w.written.Status) {
				return nil
			}
			written, err := w.pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
			if err == nil {
				w.written = written
			}
			if !apierrors.IsConflict(err) {
				return err
			}
			if err := w.refresh(ctx); err != nil {
				return err
			}
		}
	})
}

func (w *worker) refresh(ctx context.Context) error {
	pod, err := w.pods.Get(ctx, w.pod.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if pod.UID != w.pod.UID {
		return apierrors.NewNotFound(corev1.Resource("pods"), pod.Name)
	}
	w.written = pod
	return nil
}
