package kubelet

import (
	"context"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/haldane-dev/haldane/providers/remote"
)

// worker takes one pod through its life.
type worker struct {
	kubelet *Kubelet
	pods    coreclient.PodInterface
	conduct *conduct
	pod     *corev1.Pod                // as first seen
	seen    atomic.Pointer[corev1.Pod] // the informer's latest copy

	exists    context.Context // ends when the pod's object is gone, or the kubelet stops
	kill      context.CancelFunc
	wanted    context.Context // ends as well when the pod's deletion begins
	terminate context.CancelFunc

	// These are set before any container starts.
	ip      netip.Addr
	volumes map[string]map[string]string
	bound   metav1.Time

	mu          sync.Mutex
	written     *corev1.Pod                       // as last read or written
	statuses    map[string]corev1.ContainerStatus // by name, of the containers whose turn has come
	printed     map[string]printed                // by container
	initialized bool
	finished    bool
}

func newWorker(ctx context.Context, k *Kubelet, pod *corev1.Pod) *worker {
	w := &worker{
		kubelet: k, pods: k.options.Client.Pods(pod.Namespace), conduct: newConduct(), pod: pod, written: pod,
		statuses: map[string]corev1.ContainerStatus{}, printed: map[string]printed{}, initialized: len(pod.Spec.InitContainers) == 0,
	}
	w.exists, w.kill = context.WithCancel(ctx)
	w.wanted, w.terminate = context.WithCancel(w.exists)
	return w
}

func (w *worker) run() {
	w.bound = metav1.Now().Rfc3339Copy()
	if w.awaitVolumes() {
		w.ip = w.kubelet.nextAddress()
		w.runContainers()
	}
	w.finish()
	<-w.wanted.Done()
	w.persist(w.exists, "deleting", func(ctx context.Context) error {
		options := metav1.NewDeleteOptions(0)
		options.Preconditions = metav1.NewUIDPreconditions(string(w.pod.UID))
		return w.pods.Delete(ctx, w.pod.Name, *options)
	})
}

// awaitVolumes holds the pod back while a volume is missing or attached elsewhere. Its status does not say why.
func (w *worker) awaitVolumes() bool {
	for {
		var err error
		if w.volumes, err = w.sources().volumes(w.wanted); err == nil {
			return true
		}
		w.report()
		if remote.Sleep(w.wanted, firstBackOff) != nil {
			return false
		}
	}
}

// runContainers starts the init containers one by one, and then the rest together. Sidecars stop last.
func (w *worker) runContainers() {
	var sidecars, others sync.WaitGroup
	defer sidecars.Wait()
	sidecarsNeeded, stopSidecars := context.WithCancel(w.exists)
	defer stopSidecars()
	for i := range w.pod.Spec.InitContainers {
		spec := &w.pod.Spec.InitContainers[i]
		if !isSidecar(spec) {
			c := w.newContainer(w.wanted, spec, initial)
			if c.live(); !c.status.Ready {
				return
			}
			continue
		}
		c := w.newContainer(sidecarsNeeded, spec, sidecar)
		starting, passed := context.WithCancel(w.wanted)
		c.passed = passed
		sidecars.Go(c.live)
		if <-starting.Done(); w.wanted.Err() != nil {
			return
		}
	}
	w.mu.Lock()
	w.initialized = true
	w.mu.Unlock()
	for i := 1; i < len(w.pod.Spec.Containers); i++ {
		others.Go(w.newContainer(w.wanted, &w.pod.Spec.Containers[i], second).live)
	}
	w.newContainer(w.wanted, &w.pod.Spec.Containers[0], first).live()
	others.Wait()
}

func isSidecar(init *corev1.Container) bool {
	return init.RestartPolicy != nil && *init.RestartPolicy == corev1.ContainerRestartPolicyAlways
}

func (w *worker) newContainer(needed context.Context, spec *corev1.Container, role role) *container {
	return &container{worker: w, spec: spec, role: role, needed: needed, passed: func() {}, status: w.unstarted()}
}

// finish gives the pod its final phase, which the Job controller waits for even on deletion.
func (w *worker) finish() {
	w.mu.Lock()
	w.finished = true
	// The deletion has changed the pod, so a write from our own copy would only meet a conflict.
	if seen := w.seen.Load(); seen.DeletionTimestamp != nil {
		w.written = seen
	}
	w.mu.Unlock()
	w.report()
}

// persist repeats an API call until it works, the pod is gone or the context ends.
func (w *worker) persist(ctx context.Context, what string, call func(context.Context) error) {
	for ctx.Err() == nil {
		err := call(ctx)
		if err == nil || apierrors.IsNotFound(err) || ctx.Err() != nil {
			return
		}
		w.kubelet.options.Log.Warn(what+" failed", "namespace", w.pod.Namespace, "pod", w.pod.Name, "error", err)
		_ = remote.Sleep(ctx, 250*time.Millisecond)
	}
}
