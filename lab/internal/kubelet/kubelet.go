// Package kubelet stands in for the kubelet and the container runtime. A pod runs
// the sample shop in this process or, if it is meant to finish, its command as a local program.
// An image can also be given a program of its own.
package kubelet

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net/http/httptest"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/haldane-dev/haldane/lab/internal/shop"
)

// Options are what a kubelet needs.
type Options struct {
	Client coreclient.CoreV1Interface
	Proxy  *Proxy
	// Certificate is what every shop shows on shop.TLSPort.
	Certificate tls.Certificate
	// Dir is where Jobs' programs run, and where their output goes, as NAMESPACE_POD.log.
	Dir string
	Log *slog.Logger
	// Started, if set, is told of each container that starts.
	Started func(Launch)

	// Images run as local programs, in place of the shop. Their volumes are written under Volumes.
	Images  map[string]*Image
	Volumes string
	// Kubeconfig returns the path of one with a service account's rights and namespace.
	Kubeconfig func(ctx context.Context, namespace, account string) (string, error)
}

// Kubelet runs every pod whose node is one of the lab's.
type Kubelet struct {
	options   Options
	logs      *httptest.Server
	cancel    context.CancelFunc
	running   sync.WaitGroup
	addresses atomic.Uint32

	mu           sync.Mutex
	workers      map[types.UID]*worker
	disturbances []*disturbance
}

type disturbance struct {
	match  func(*corev1.Pod) bool
	change func(*shop.Behaviour)
}

// Start runs pods until Stop. It registers no node: AddNode does.
func Start(ctx context.Context, options Options) *Kubelet {
	ctx = logr.NewContextWithSlogLogger(ctx, options.Log) // or client-go writes to the terminal
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	k := &Kubelet{options: options, cancel: cancel, workers: map[types.UID]*worker{}}
	k.logs = k.serveLogs()
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(options.Client.RESTClient(), "pods", metav1.NamespaceAll, fields.OneTermNotEqualSelector("spec.nodeName", "")),
		ObjectType:    &corev1.Pod{},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc: func(pod any) { k.observe(ctx, pod.(*corev1.Pod)) },
			UpdateFunc: func(old, pod any) {
				if old.(*corev1.Pod).UID != pod.(*corev1.Pod).UID {
					k.forget(old)
				}
				k.observe(ctx, pod.(*corev1.Pod))
			},
			DeleteFunc: k.forget,
		},
	})
	k.running.Go(func() { informer.RunWithContext(ctx) })
	k.running.Go(func() {
		<-ctx.Done()
		k.logs.Close()
	})
	return k
}

// Stop kills every pod's server or program, and waits for them.
func (k *Kubelet) Stop() {
	k.cancel()
	k.running.Wait()
}

// Disturb changes the behaviour of the shops in all matching pods, present and future, until undo
// is called. Requests see the change once it returns; a crash or a change of readiness follows
// shortly. Both functions are called often, and must not block, call Disturb or modify the pod.
func (k *Kubelet) Disturb(match func(*corev1.Pod) bool, change func(*shop.Behaviour)) (undo func()) {
	added := &disturbance{match, change}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.disturbances = append(k.disturbances, added)
	k.disturbAll()
	return func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.disturbances = slices.DeleteFunc(k.disturbances, func(d *disturbance) bool { return d == added })
		k.disturbAll()
	}
}

func (k *Kubelet) disturbAll() {
	for _, w := range k.workers {
		k.disturb(w)
	}
}

// disturb needs k.mu to be held.
func (k *Kubelet) disturb(w *worker) {
	var changes []func(*shop.Behaviour)
	for _, d := range k.disturbances {
		if d.match(w.seen.Load()) {
			changes = append(changes, d.change)
		}
	}
	w.conduct.disturb(changes)
}

func (k *Kubelet) observe(ctx context.Context, pod *corev1.Pod) {
	if !isOurs(pod.Spec.NodeName) {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	w, known := k.workers[pod.UID]
	if !known {
		w = newWorker(ctx, k, pod)
		k.workers[pod.UID] = w
	}
	w.seen.Store(pod)
	k.disturb(w)
	if pod.DeletionTimestamp != nil {
		w.terminate()
	}
	if !known {
		k.running.Go(w.run)
	}
}

func (k *Kubelet) forget(object any) {
	if missed, ok := object.(cache.DeletedFinalStateUnknown); ok {
		object = missed.Obj
	}
	uid := object.(*corev1.Pod).UID
	k.mu.Lock()
	defer k.mu.Unlock()
	if w, known := k.workers[uid]; known {
		w.kill()
		delete(k.workers, uid)
	}
}

// nextAddress makes up a pod address, because EndpointSlices refuse loopback ones.
func (k *Kubelet) nextAddress() netip.Addr {
	n := k.addresses.Add(1)
	return netip.AddrFrom4([4]byte{10, 244, byte(n / 250), byte(n%250 + 1)})
}
