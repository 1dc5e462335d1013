package failures

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/retry"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/release"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// safeToEvict lets the cluster autoscaler remove the pod's node.
const safeToEvict = "cluster-autoscaler.kubernetes.io/safe-to-evict"

// keeping is the plan to keep one pod. It gets none of the app's labels, so no Service, autoscaler or disruption budget of the
// app's selects it, and a deadline by which the kubelet stops it even if Haldane is gone.
type keeping struct {
	namespace string
	until     time.Time
	metadata  metav1.ObjectMeta
	template  workload.Template
	// obstacle says why none can be kept.
	obstacle error
}

// keepingFor returns nil where the Canary asks for none, or one is kept already.
func keepingFor(a *cluster.App) *keeping {
	latest := a.Latest()
	ofLatest := func(p *cluster.Pod) bool { return p.Origin.UID == string(latest.UID) }
	if a.Settings.KeepFailedPod == 0 || a.Invalid.Reason != "" || slices.ContainsFunc(a.PodsOf(cluster.KeptRole), ofLatest) {
		return nil
	}
	k := &keeping{namespace: a.Namespace, until: a.Now.Add(a.Settings.KeepFailedPod), metadata: cluster.PartOf(latest, latest.Name+"-kept")}
	// With a controller, no ReplicaSet adopts it and kubectl drain evicts it.
	k.metadata.OwnerReferences[0].Controller = new(true)
	k.metadata.Labels[workload.GroupLabel] = workload.KeptGroup
	k.metadata.Annotations = labels.Set{
		workload.RolloutAnnotation: latest.Name, workload.RolloutUIDAnnotation: string(latest.UID),
		workload.KeptUntilAnnotation: k.until.UTC().Format(time.RFC3339), safeToEvict: "true",
	}
	if a.Service == nil {
		k.obstacle = errors.New("the app has no Service, so its pods fetch their own work, and a kept pod would continue to process it")
	}
	k.template = templateOf(a)
	return k
}

// templateOf is the canary's in the latest attempt, and is empty once the Deployment has another.
func templateOf(a *cluster.App) workload.Template {
	latest := a.Latest()
	if pushed := a.Cluster.Releases.Get(a.Namespace, latest.Spec.Release); pushed != nil {
		return release.CanaryTemplate(release.RenderFor(pushed.Spec, latest.Status.Phase))
	}
	if a.Main.Template.Name() == rollout.TemplateName(latest.Spec.Revision) {
		return a.Main.Template
	}
	return ""
}

// keep keeps the pod itself if no client can be connected to it, and else starts a new one like it. The pod may be nil.
func (k *keeping) keep(ctx context.Context, api *cluster.Client, pod *corev1.Pod) rollout.Notice {
	name, err := k.metadata.Name, k.obstacle
	switch {
	case err != nil:
	case pod != nil && pod.Spec.NodeName == "":
		err = errors.New("the canary's pod was never scheduled, so there is nothing to debug")
	case pod != nil && !mayHaveClients(pod) && !reachedWhileUnready(ctx, api, pod) && k.detach(ctx, api, pod.Name) == nil:
		name = pod.Name
	default:
		err = k.startCopy(ctx, api)
	}
	if err != nil {
		return rollout.Notice{Warning: true, Cause: rollout.Because(rollout.ReasonFailedPodNotKept, "no pod of the canary was kept: %s", rollout.Clip(err.Error()))}
	}
	return rollout.Notice{Cause: rollout.Because(rollout.ReasonFailedPodKept,
		"pod %s is kept for debugging until %s, and gets no traffic. To inspect it, run `kubectl -n %s describe pod %s`",
		name, k.until.UTC().Format(time.RFC3339), k.namespace, name)}
}

// mayHaveClients reports whether some process of the pod has run while it was ready. A connection outlives the pod's place in a Service.
func mayHaveClients(pod *corev1.Pod) bool {
	i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady })
	if i < 0 {
		return false
	}
	ready := pod.Status.Conditions[i]
	everReady := pod.Status.StartTime == nil || ready.LastTransitionTime.After(pod.Status.StartTime.Time)
	return ready.Status == corev1.ConditionTrue || everReady && slices.ContainsFunc(
		slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses), func(c corev1.ContainerStatus) bool {
			return c.State.Running != nil && c.State.Running.StartedAt.Before(&ready.LastTransitionTime)
		})
}

// reachedWhileUnready reports whether a Service lists the pod even when it is not ready, or that cannot be told.
func reachedWhileUnready(ctx context.Context, api *cluster.Client, pod *corev1.Pod) bool {
	var services corev1.ServiceList
	return api.List(ctx, &services) != nil || slices.ContainsFunc(services.Items, func(s corev1.Service) bool {
		return s.Spec.PublishNotReadyAddresses && len(s.Spec.Selector) > 0 && labels.SelectorFromSet(s.Spec.Selector).Matches(labels.Set(pod.Labels))
	})
}

// detach takes the pod from its ReplicaSet. It looks again if the pod has changed since it was read, and so may have become ready.
func (k *keeping) detach(ctx context.Context, api *cluster.Client, name string) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		var pod corev1.Pod
		if err := api.Get(ctx, name, &pod); err != nil {
			return err
		}
		if pod.DeletionTimestamp != nil || mayHaveClients(&pod) {
			return errors.New("it is being deleted, or may have clients")
		}
		return k.relabel(ctx, api, &pod)
	})
}

func (k *keeping) relabel(ctx context.Context, api *cluster.Client, pod *corev1.Pod) error {
	started := pod.CreationTimestamp
	if pod.Status.StartTime != nil {
		started = *pod.Status.StartTime
	}
	return api.Patch(ctx, corev1.SchemeGroupVersion.WithKind("Pod"), pod.Name, []cluster.PatchOp{
		cluster.Set("/metadata/resourceVersion", pod.ResourceVersion),
		cluster.Set("/metadata/labels", k.metadata.Labels),
		cluster.Set("/metadata/ownerReferences", k.metadata.OwnerReferences),
		cluster.Set("/metadata/annotations", labels.Merge(pod.Annotations, k.metadata.Annotations)),
		cluster.Set("/spec/activeDeadlineSeconds", k.secondsFrom(started.Time)),
	})
}

func (k *keeping) secondsFrom(start time.Time) int64 {
	return max(0, int64(k.until.Sub(start).Seconds())) + 1
}

func (k *keeping) startCopy(ctx context.Context, api *cluster.Client) error {
	if k.template == "" {
		return errors.New("the Deployment now has a different version")
	}
	pod, metadata := &unstructured.Unstructured{Object: k.template.Fields()}, k.metadata
	metadata.Annotations = labels.Merge(pod.GetAnnotations(), metadata.Annotations)
	pod.Object["metadata"], _ = runtime.DefaultUnstructuredConverter.ToUnstructured(&metadata) // plain data always converts
	pod.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Pod"))
	return errors.Join(unstructured.SetNestedField(pod.Object, k.secondsFrom(time.Now()), "spec", "activeDeadlineSeconds"), api.Create(ctx, pod))
}

// Expire deletes a kept pod when its time is over, and earlier if the next attempt or main may need its room.
func Expire(ctx context.Context, a *cluster.App, seen rollout.Observed) error {
	var errs []error
	for _, pod := range a.PodsOf(cluster.KeptRole) {
		switch short := seen.Main.Fault; {
		case !a.Now.Before(pod.KeptUntil), a.Latest() == nil || pod.Origin.UID != string(a.Latest().UID):
		case a.Settings.KeepFailedPod == 0 && a.Invalid.Reason == "":
		case short.Shortage != rollout.NoShortage:
			a.Warn(rollout.Because(rollout.ReasonFailedPodNotKept, "the kept pod %s is being deleted early to make room for main: %s", pod.Name, short.Message))
		default:
			a.WakeAt(pod.KeptUntil)
			continue
		}
		errs = append(errs, a.Complain(a.Client.Remove(ctx, a.Cluster.Pods.GVK, pod)))
	}
	return errors.Join(errs...)
}
