package kubelet

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-dev/haldane/lab/internal/shop"
	"github.com/haldane-dev/haldane/providers/remote"
)

// A real kubelet backs off from ten seconds to five minutes.
const (
	firstBackOff = time.Second
	lastBackOff  = 16 * time.Second
)

// role is a container's place in its pod.
type role int

const (
	// first is the only one that really runs. The others act as their images' tags say.
	first role = iota
	second
	initial
	sidecar
)

// container takes one of a pod's containers through its life, in a goroutine of its own.
type container struct {
	*worker
	spec   *corev1.Container
	role   role
	needed context.Context // ends when the container is to stop
	// passed is called when the next container may start after this init container or sidecar.
	passed func()
	status corev1.ContainerStatus
}

// live returns when the container has ended for good.
func (c *container) live() {
	defer c.note()
	if shop.Pullable(c.spec.Image) {
		c.runWithRestarts()
		return
	}
	c.warn("Failed", fmt.Sprintf("Failed to pull image %q: not found", c.spec.Image))
	for backOff := firstBackOff; ; backOff = min(2*backOff, lastBackOff) {
		if !c.wait("ErrImagePull", fmt.Sprintf("failed to pull and unpack image %q: not found", c.spec.Image), firstBackOff) ||
			!c.wait("ImagePullBackOff", fmt.Sprintf("Back-off pulling image %q", c.spec.Image), 2*backOff) {
			return
		}
	}
}

// runWithRestarts has no back-off before the first restart, like a real kubelet.
func (c *container) runWithRestarts() {
	for restarts, backOff := int32(0), firstBackOff; ; restarts++ {
		env, ok := c.awaitEnv()
		if !ok {
			return
		}
		c.status.RestartCount = restarts
		exit := c.runOnce(env)
		ended := corev1.ContainerState{Terminated: exit}
		c.status.State, c.status.Ready, c.status.Started = ended, c.role == initial && exit.ExitCode == 0, nil
		if c.needed.Err() != nil || !c.restartsAfter(exit) {
			return
		}
		if exit.Reason == startError {
			c.status.State, c.status.LastTerminationState = waiting("RunContainerError", exit.Message), ended
		}
		c.report()
		if remote.Sleep(c.needed, firstBackOff/4) != nil {
			return
		}
		c.status.LastTerminationState = ended
		if restarts > 0 {
			message := fmt.Sprintf("back-off %s restarting failed container=%s pod=%s_%s(%s)", backOff, c.spec.Name, c.pod.Name, c.pod.Namespace, c.pod.UID)
			c.warn("BackOff", "Back-off restarting failed container "+c.spec.Name+" in pod "+c.pod.Name)
			if !c.wait("CrashLoopBackOff", message, backOff) {
				return
			}
			backOff = min(2*backOff, lastBackOff)
		}
	}
}

func (c *container) restartsAfter(exit *corev1.ContainerStateTerminated) bool {
	switch policy := c.pod.Spec.RestartPolicy; {
	case c.role == sidecar:
		return true
	case policy == corev1.RestartPolicyNever:
		return false
	default:
		return exit.ExitCode != 0 || policy == corev1.RestartPolicyAlways && c.role != initial
	}
}

func (c *container) awaitEnv() (map[string]string, bool) {
	for c.needed.Err() == nil {
		env, err := c.sources().environment(c.needed, c.spec)
		if err == nil {
			return env, true
		}
		if c.needed.Err() == nil {
			c.wait("CreateContainerConfigError", err.Error(), firstBackOff)
		}
	}
	return nil, false
}

func (c *container) runOnce(env map[string]string) *corev1.ContainerStateTerminated {
	if c.role == first {
		c.announce(env)
	}
	started := metav1.Now().Rfc3339Copy()
	c.status.State, c.status.Started = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: started}}, new(true)
	c.beginLog()
	var exit *corev1.ContainerStateTerminated
	switch image := c.kubelet.options.Images[c.spec.Image]; {
	case !shop.Startable(c.spec.Image):
		exit = notStarted(errNoProgram)
	case c.role != first:
		exit = c.act(env)
	case image != nil:
		exit = c.runImage(image, env)
	case c.pod.Spec.RestartPolicy == corev1.RestartPolicyAlways:
		exit = c.runShop(env)
	default:
		exit = c.runCommand(env)
	}
	c.endLog(exit, env)
	exit.StartedAt, exit.FinishedAt = started, metav1.Now().Rfc3339Copy()
	return exit
}

// act plays a container that runs nothing. An init container, or a Job's second, ends at once.
func (c *container) act(env map[string]string) *corev1.ContainerStateTerminated {
	behaviour, err := shop.Configure(c.spec.Image, env)
	if err != nil {
		return exited(1, err.Error())
	}
	if c.role == initial || c.role == second && c.pod.Spec.RestartPolicy != corev1.RestartPolicyAlways {
		return crashed(behaviour.Crash)
	}
	return crashed(c.supervise(time.Now(), func() shop.Behaviour { return behaviour }, nil))
}

// wait reports why the container is not running, and sleeps. It says whether the container is still needed.
func (c *container) wait(reason, message string, d time.Duration) bool {
	c.status.State = waiting(reason, message)
	c.report()
	return remote.Sleep(c.needed, d) == nil
}

func waiting(reason, message string) corev1.ContainerState {
	return corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
}

// note leaves the container's status for the pod's next report.
func (c *container) note() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.statuses[c.spec.Name] = c.status
}

func (c *container) report() {
	c.note()
	c.worker.report()
}

// preStop sleeps as the hook asks, and returns what is left of the grace period.
func (c *container) preStop() (context.Context, context.CancelFunc) {
	pod := c.seen.Load()
	grace := time.Duration(*cmp.Or(pod.DeletionGracePeriodSeconds, pod.Spec.TerminationGracePeriodSeconds)) * time.Second
	var hook time.Duration
	if l := c.spec.Lifecycle; l != nil && l.PreStop != nil && l.PreStop.Sleep != nil {
		hook = min(grace, time.Duration(l.PreStop.Sleep.Seconds)*time.Second)
	}
	_ = remote.Sleep(c.exists, hook)
	const leastGrace = 2 * time.Second // what a real kubelet always leaves after SIGTERM
	return context.WithTimeout(c.exists, max(grace-hook, leastGrace))
}
