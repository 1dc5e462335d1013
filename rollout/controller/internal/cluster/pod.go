package cluster

import (
	"cmp"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/bridge"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// Pod is one of a group, or of a job.
type Pod struct {
	metav1.ObjectMeta
	Origin Origin
	Role   rollout.Role
	// Run is set for a job's pod.
	Run string
	// Running says that it has neither ended nor been told to stop.
	Running, Ended, Disrupted bool
	// ReadySince and StoppingSince are zero for a pod that is not so.
	ReadySince, StoppingSince time.Time
	// MountingSince is set while a node has the pod, and has yet to mount its volumes and make its sandbox.
	MountingSince time.Time
	Node          string
	Fault         rollout.Fault
	// KeptUntil is set for a failed canary's pod that is kept.
	KeptUntil time.Time
	// Reason is the kubelet's for ending the pod as a whole, such as DeadlineExceeded.
	Reason string
	// Gate names the readiness gate that it waits for, once its containers are ready.
	Gate string
	// Version is what a Service sees of it. It is set only in the cache.
	Version bridge.Version
}

type wirePod struct {
	unclaimedMeta `json:"metadata"`
	Spec          struct {
		bridge.PodSpec
		NodeName string `json:"nodeName"`
	} `json:"spec"`
	Status corev1.PodStatus `json:"status"`
}

func trimPod(raw *wirePod) *Pod {
	p := ReadPod(&corev1.Pod{ObjectMeta: raw.ObjectMeta, Spec: corev1.PodSpec{NodeName: raw.Spec.NodeName}, Status: raw.Status})
	p.Version = bridge.Version{Labels: raw.Labels, Ports: raw.Spec.Ports()}
	return p
}

// ReadPod cuts any pod down.
func ReadPod(full *corev1.Pod) *Pod {
	p := &Pod{
		ObjectMeta: identity(full), Origin: originOf(full.Annotations), Role: rollout.Role(full.Labels[workload.GroupLabel]),
		Run: full.Annotations[workload.RunAnnotation], Fault: faultOf(full), Disrupted: full.DeletionTimestamp != nil,
		Ended: hasEnded(full), Node: full.Spec.NodeName, Reason: full.Status.Reason,
	}
	if p.Role == KeptRole {
		p.KeptUntil, _ = time.Parse(time.RFC3339, full.Annotations[workload.KeptUntilAnnotation]) // without one, its time is over
	}
	p.Running = !p.Ended && full.DeletionTimestamp == nil
	if !p.Ended && full.DeletionTimestamp != nil {
		p.StoppingSince = full.DeletionTimestamp.Add(-time.Duration(ptr.Deref(full.DeletionGracePeriodSeconds, 0)) * time.Second)
	}
	for _, condition := range full.Status.Conditions {
		switch {
		case condition.Type == corev1.PodReadyToStartContainers && condition.Status == corev1.ConditionFalse:
			p.MountingSince = condition.LastTransitionTime.Time
		case condition.Type == corev1.PodReady && condition.Reason == "ReadinessGatesNotReady":
			// The kubelet's message quotes the gate first, so the pod's spec need not be read.
			_, quoted, _ := strings.Cut(condition.Message, `"`)
			p.Gate, _, _ = strings.Cut(quoted, `"`)
		case condition.Status != corev1.ConditionTrue:
		case condition.Type == corev1.PodReady:
			p.ReadySince = cmp.Or(condition.LastTransitionTime, full.CreationTimestamp).Time
		case condition.Type == corev1.DisruptionTarget:
			p.Disrupted = true
		}
	}
	return p
}

// Job is one that Haldane has started.
type Job struct {
	metav1.ObjectMeta
	Origin Origin
	Run    string
	// Execution goes by the Job's own status alone.
	Execution rollout.Execution
	// Completed is when it succeeded or failed.
	Completed time.Time
}

func trimJob(full *batchv1.Job) *Job {
	j := &Job{ObjectMeta: identity(full), Origin: originOf(full.Annotations), Run: full.Annotations[workload.RunAnnotation]}
	j.Execution.Outcome = rollout.JobRunning
	for _, condition := range full.Status.Conditions {
		switch {
		case condition.Status != corev1.ConditionTrue:
		case condition.Type == batchv1.JobComplete:
			j.Execution.Outcome, j.Completed = rollout.JobSucceeded, condition.LastTransitionTime.Time
		case condition.Type == batchv1.JobFailed:
			j.Execution.Outcome, j.Completed = rollout.JobFailed, condition.LastTransitionTime.Time
		}
	}
	return j
}
