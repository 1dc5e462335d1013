package twin

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/haldane-dev/haldane/config/v1alpha1"
)

// sight is the lab as its watches show it. Sequences that asked the API server would spend more than all their pods.
type sight struct{ pods, deployments, canaries cache.Indexer }

func (l *lab) watch(ctx context.Context) {
	start := func(source cache.ListerWatcher, example runtime.Object) cache.SharedIndexInformer {
		informer := cache.NewSharedIndexInformer(source, example, 0, cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc})
		go informer.RunWithContext(ctx)
		return informer
	}
	all := func(kind string) cache.Indexer {
		api := l.dynamic.Resource(resourceOf(kind))
		return start(&cache.ListWatch{
			ListWithContextFunc:  func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) { return api.List(ctx, o) },
			WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) { return api.Watch(ctx, o) },
		}, &object{}).GetIndexer()
	}
	core := l.Client.CoreV1().RESTClient()
	pods := start(cache.NewListWatchFromClient(core, "pods", metav1.NamespaceAll, fields.Everything()), &corev1.Pod{})
	settings := start(cache.NewListWatchFromClient(core, "configmaps", metav1.NamespaceAll, fields.OneTermEqualSelector("metadata.name", "settings")), &corev1.ConfigMap{})
	// Adding a handler fails only once the informer has stopped.
	_, _ = pods.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: l.sawPod})
	_, _ = settings.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: l.sawSettings, UpdateFunc: func(_, edited any) { l.sawSettings(edited) }})
	l.sight = sight{pods: pods.GetIndexer(), deployments: all("Deployment"), canaries: all("Canary")}
}

func (l *lab) sawPod(created any) {
	pod := created.(*corev1.Pod)
	if of, managed := l.approvals.Load(pod.Namespace); managed {
		of.(*approvals).sawPod(pod.UID, pod.ResourceVersion)
	}
}

func (l *lab) sawSettings(written any) {
	settings := written.(*corev1.ConfigMap)
	if of, managed := l.approvals.Load(settings.Namespace); managed {
		of.(*approvals).sawEdit(edit{settings.ResourceVersion, settings.Data[configKey]})
	}
}

// pods returns a group's, but for those that are stopping.
func (a *app) pods(group target) (pods []*corev1.Pod) {
	all, _ := a.sight.pods.ByIndex(cache.NamespaceIndex, a.namespace) // the index exists
	for _, item := range all {
		if pod := item.(*corev1.Pod); pod.DeletionTimestamp == nil && groupOf(pod) == group {
			pods = append(pods, pod)
		}
	}
	return pods
}

func (a *app) readyPods(group target) []*corev1.Pod {
	return slices.DeleteFunc(a.pods(group), func(pod *corev1.Pod) bool {
		return !slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		})
	})
}

// seen returns an empty object for one that is not there.
func (a *app) seen(in cache.Indexer) *object {
	if item, found, _ := in.GetByKey(a.namespace + "/" + shop); found {
		return item.(*object)
	}
	return &object{Object: map[string]any{}}
}

func (a *app) status() v1alpha1.CanaryStatus {
	var status v1alpha1.CanaryStatus
	if fields, found := a.seen(a.sight.canaries).Object["status"].(map[string]any); found {
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &status) // the API server has checked it
	}
	return status
}
