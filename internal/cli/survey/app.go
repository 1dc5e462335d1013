// Package survey looks at an app, its metrics and Haldane's own daemon, for `haldane init` and `haldane check`.
// It writes nothing.
package survey

import (
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/rollout/bridge"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/policy"
)

// App is a Deployment, and what is around it.
type App struct {
	Deployment *appsv1.Deployment
	// Pods are those of its own that run, oldest first.
	Pods []corev1.Pod
	// Services are all of the namespace's, but for the groups'.
	Services []corev1.Service
	// Autoscaler is nil where it has none.
	Autoscaler *autoscalingv2.HorizontalPodAutoscaler
}

// ErrNoDeployment marks a name that no Deployment has.
var ErrNoDeployment = errors.New("there is no Deployment")

// ReadApp reads the Deployment of a name.
func ReadApp(ctx context.Context, cluster client.Reader, name client.ObjectKey) (App, error) {
	app := App{Deployment: &appsv1.Deployment{}}
	if err := cluster.Get(ctx, name, app.Deployment); apierrors.IsNotFound(err) {
		return app, fmt.Errorf("%w %s in namespace %s", ErrNoDeployment, name.Name, name.Namespace)
	} else if err != nil {
		return app, err
	}
	selector, err := metav1.LabelSelectorAsSelector(app.Deployment.Spec.Selector)
	if err != nil {
		return app, err
	}
	var (
		pods        corev1.PodList
		services    corev1.ServiceList
		autoscalers autoscalingv2.HorizontalPodAutoscalerList
		in          = client.InNamespace(name.Namespace)
	)
	if err := errors.Join(cluster.List(ctx, &pods, in, client.MatchingLabelsSelector{Selector: selector}), cluster.List(ctx, &services, in), cluster.List(ctx, &autoscalers, in)); err != nil {
		return app, err
	}
	app.Pods = slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		owner := metav1.GetControllerOf(&pod)
		return pod.Status.Phase != corev1.PodRunning || pod.DeletionTimestamp != nil ||
			owner == nil || owner.Name != name.Name+"-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
	})
	slices.SortStableFunc(app.Pods, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	app.Services = slices.DeleteFunc(services.Items, func(s corev1.Service) bool { return s.Labels[hold.Label] == hold.Group })
	for _, autoscaler := range autoscalers.Items {
		if target := autoscaler.Spec.ScaleTargetRef; target.Kind == "Deployment" && target.Name == name.Name {
			app.Autoscaler = &autoscaler
		}
	}
	return app, nil
}

// Replicas is what the Deployment's owner asked for.
func (a App) Replicas() int {
	approval, _ := hold.ReadApproval(a.Deployment.UID, a.Deployment.Annotations)
	return approval.Replicas(int(ptr.Deref(a.Deployment.Spec.Replicas, 1)))
}

// Service returns the one of a name, or nil.
func (a App) Service(name string) *corev1.Service {
	if i := slices.IndexFunc(a.Services, func(s corev1.Service) bool { return s.Name == name }); i >= 0 {
		return &a.Services[i]
	}
	return nil
}

// Selects tells whether a Service leads to the app's pods.
func (a App) Selects(service corev1.Service) bool {
	selector := unpinnedSelector(&service)
	return len(selector) > 0 && labels.SelectorFromSet(selector).Matches(labels.Set(a.Deployment.Spec.Template.Labels))
}

func unpinnedSelector(service *corev1.Service) map[string]string {
	return bridge.Read(service, &service.Spec).Unpinned().Live.Selector
}

// Workload is the app as [policy.Misfits] takes it, with the Service of this name.
func (a App) Workload(service string) policy.Workload {
	workload := policy.Workload{Deployment: &a.Deployment.Spec, PodLabels: []map[string]string{a.Deployment.Spec.Template.Labels}}
	for _, pod := range a.Pods {
		workload.PodLabels = append(workload.PodLabels, pod.Labels)
	}
	if found := a.Service(service); found != nil {
		workload.Selector = new(unpinnedSelector(found))
	}
	if a.Autoscaler != nil {
		workload.Autoscaler = a.Autoscaler.Name
	}
	return workload
}

// ScalesOnMemory tells whether its autoscaler has a memory target.
func (a App) ScalesOnMemory() bool {
	return a.Autoscaler != nil && slices.ContainsFunc(a.Autoscaler.Spec.Metrics, func(m autoscalingv2.MetricSpec) bool {
		return ptr.Deref(m.Resource, autoscalingv2.ResourceMetricSource{}).Name == corev1.ResourceMemory ||
			ptr.Deref(m.ContainerResource, autoscalingv2.ContainerResourceMetricSource{}).Name == corev1.ResourceMemory
	})
}
