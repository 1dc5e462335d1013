package cluster

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/haldane-dev/haldane/rollout"
)

// CrashesInALoop counts as a loop even if the kubelet's back-off was never seen.
const CrashesInALoop = 3

// faultOf says why a pod does not run, from what the scheduler and the kubelet report.
func faultOf(pod *corev1.Pod) (fault rollout.Fault) {
	if hasEnded(pod) {
		fault = endOf(pod)
	} else {
		fault = troubleOf(pod)
	}
	if fault.Kind != "" {
		fault.Object = pod.Name
	}
	return fault
}

func hasEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
}

func containersOf(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

func troubleOf(pod *corev1.Pod) (fault rollout.Fault) {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Reason == corev1.PodReasonUnschedulable {
			// What follows is about preemption, and only repeats it.
			why, _, _ := strings.Cut(condition.Message, " preemption:")
			why = strings.TrimRight(strings.TrimSuffix(why, " no new claims to deallocate,"), ". ")
			return rollout.Fault{
				Kind: rollout.Unschedulable, Shortage: shortageOf(why), Message: fmt.Sprintf("pod %s cannot be scheduled: %s", pod.Name, rollout.Clip(why)),
			}
		}
	}
	for _, status := range containersOf(pod) {
		if found := containerFault(status); Severity(found) > Severity(fault) {
			fault = found
			fault.Message = fmt.Sprintf("container %s of pod %s %s", status.Name, pod.Name, found.Message)
		}
	}
	return fault
}

// shortageOf reads the scheduler's words, since it gives no reason but Unschedulable.
func shortageOf(message string) rollout.Shortage {
	switch {
	case mentions(message, "ReadWriteOncePod"):
		return rollout.VolumeForOnePod
	case mentions(message, "Insufficient ", "Too many pods", "topology spread", "max volume count", "cannot allocate all claims"):
		return rollout.FullNodes
	case mentions(message, "free ports", "anti-affinity", "no available disk"):
		return rollout.OnePodANode
	}
	return rollout.NoShortage
}

func mentions(text string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

func containerFault(status corev1.ContainerStatus) rollout.Fault {
	var waiting corev1.ContainerStateWaiting
	if status.State.Waiting != nil {
		waiting = *status.State.Waiting
	}
	var ended corev1.ContainerStateTerminated
	for _, state := range []corev1.ContainerState{status.LastTerminationState, status.State} {
		if state.Terminated != nil {
			ended = *state.Terminated
		}
	}
	switch {
	case ended.Reason == "OOMKilled":
		return rollout.Fault{Kind: rollout.OutOfMemory, Message: "was killed for using too much memory"}
	case waiting.Reason == "CrashLoopBackOff" || status.RestartCount >= CrashesInALoop:
		return rollout.Fault{Kind: rollout.CrashLoop, Message: loopOf(ended)}
	}
	switch waiting.Reason {
	case "ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "ImageInspectError", "RegistryUnavailable", "SignatureValidationFailed":
		// The kubelet shows a failed pull until the next one has ended, which for a large image takes minutes.
		busy := waiting.Reason == "RegistryUnavailable" ||
			mentions(waiting.Message, "pull QPS exceeded", "toomanyrequests", "Too Many Requests", "Service Unavailable", "Bad Gateway", "connection reset")
		return rollout.Fault{Kind: rollout.ImagePull, Passing: busy, Message: "cannot pull its image " + rollout.Clip(status.Image)}
	case "CreateContainerConfigError":
		busy := mentions(waiting.Message, "failed to sync secret cache", "failed to sync configmap cache")
		return rollout.Fault{Kind: rollout.ConfigError, Passing: busy, Message: "cannot be configured: " + rollout.Clip(waiting.Message)}
	case "CreateContainerError":
		// The runtime's message can quote the environment.
		return rollout.Fault{Kind: rollout.CreateFailed, Message: "cannot be created; check the pod's events for the cause"}
	}
	return rollout.Fault{}
}

// startError is the runtime's reason for a container whose program never ran.
const startError = "StartError"

// loopOf says how a container keeps ending. The termination message is never quoted: it may hold the app's log or environment, and so its secrets.
func loopOf(last corev1.ContainerStateTerminated) string {
	// The kubelet stops a container that fails a probe, and its status then has only the exit code.
	const killed, terminated = 137, 143
	switch {
	case last.Reason == startError:
		return whyNotStarted(last.Message)
	case last.ExitCode == 0 || last.ExitCode == killed || last.ExitCode == terminated:
		return fmt.Sprintf("keeps stopping, last with exit code %d: it exits by itself, or fails its startup or liveness probe", last.ExitCode)
	}
	return fmt.Sprintf("keeps crashing, last with exit code %d", last.ExitCode)
}

func whyNotStarted(message string) string {
	if mentions(message, "executable file not found", "no such file or directory") {
		return "cannot be started: its command, or a file that it needs, does not exist"
	}
	return "cannot be started by the container runtime: check its command, its user and its mounts"
}

// endOf says how a pod has ended, unless the cluster ended it: by a drain, preemption, or a node's pressure or shutdown.
// Its replacement starts with no restarts, so the pod that has ended is the only trace.
func endOf(pod *corev1.Pod) (fault rollout.Fault) {
	status := pod.Status
	disrupted := slices.ContainsFunc(status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue
	})
	switch {
	case strings.HasPrefix(status.Message, "Pod was rejected"):
		return rollout.Fault{Kind: rollout.CreateFailed, Message: fmt.Sprintf("the kubelet rejected pod %s: %s", pod.Name, rollout.Clip(status.Message))}
	case disrupted:
		return fault
	case status.Reason == "Evicted" && !strings.HasPrefix(status.Message, "The node "):
		return rollout.Fault{Kind: rollout.Evicted, Message: fmt.Sprintf("pod %s was evicted for exceeding its own limit: %s", pod.Name, rollout.Clip(strings.TrimSpace(status.Message)))}
	case status.Reason != "" || pod.DeletionTimestamp != nil:
		return fault
	}
	// A container with a restartPolicy of its own can end a Deployment's pod.
	for _, container := range containersOf(pod) {
		switch ended := container.State.Terminated; {
		case ended == nil || ended.ExitCode == 0 || ended.Reason == "ContainerStatusUnknown":
		case ended.Reason == "OOMKilled":
			return rollout.Fault{Kind: rollout.OutOfMemory, Message: fmt.Sprintf("container %s of pod %s was killed for using too much memory", container.Name, pod.Name)}
		case ended.Reason == startError:
			return rollout.Fault{Kind: rollout.CreateFailed, Message: fmt.Sprintf("container %s of pod %s %s", container.Name, pod.Name, whyNotStarted(ended.Message))}
		default:
			fault = rollout.Fault{Kind: rollout.CrashLoop, Message: fmt.Sprintf("container %s of pod %s failed with exit code %d", container.Name, pod.Name, ended.ExitCode)}
		}
	}
	return fault
}

// Severity ranks the faults that are acted on sooner higher, and none lowest.
func Severity(fault rollout.Fault) int {
	rank := 2 * slices.Index([]rollout.FaultKind{
		rollout.CreateFailed, rollout.Unschedulable, rollout.ImagePull, rollout.ConfigError, rollout.CrashLoop, rollout.Evicted, rollout.OutOfMemory,
	}, fault.Kind)
	if fault.Passing {
		rank--
	}
	return rank
}

// RefusalFault is for what the API server would not create. It has the shortage only if that was for a quota.
func RefusalFault(object, what, message string, quota rollout.Shortage) rollout.Fault {
	fault := rollout.Fault{Kind: rollout.CreateFailed, Object: object, Message: what + ": " + rollout.Clip(message)}
	if _, figures, exceeded := strings.Cut(message, "exceeded quota: "); exceeded {
		// The rest has the name of a pod, which changes with each try.
		figures, _, _ = strings.Cut(figures, "\n")
		fault.Shortage, fault.Message = quota, what+": exceeded quota: "+rollout.Clip(figures)
	}
	return fault
}

// createFaultOf says why Kubernetes cannot create a Deployment's ReplicaSet.
func createFaultOf(name string, progress wireCondition) rollout.Fault {
	if progress.Reason == "ReplicaSetCreateError" {
		return RefusalFault(name, "its ReplicaSet cannot be created", progress.Message, rollout.ObjectQuota)
	}
	return rollout.Fault{}
}

// podRefusalOf is the API server's answer to a ReplicaSet that cannot create its pods. A paused Deployment's own conditions lack it.
func podRefusalOf(status *wireStatus) string {
	if failure := status.condition(string(appsv1.ReplicaSetReplicaFailure)); failure.Status == corev1.ConditionTrue {
		return failure.Message
	}
	return ""
}

// CreateFault says why the ReplicaSet cannot create its pods.
func (r *ReplicaSet) CreateFault() rollout.Fault {
	if r.refusal == "" || r.Idle {
		return rollout.Fault{}
	}
	return RefusalFault(r.Name, "its pods cannot be created", r.refusal, rollout.PodQuota)
}
