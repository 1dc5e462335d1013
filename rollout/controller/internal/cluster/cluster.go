// Package cluster is the controller's side of Kubernetes: cut-down copies of what it reads, and the one client that it writes with.
package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/fleet"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/watch"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// Kind is the cache of one kind of object.
type Kind[T metav1.Object] struct {
	*watch.Cache[T]
	GVK schema.GroupVersionKind
}

// Cluster is the local copy of all that the controller reads. Reading it costs the API server nothing.
type Cluster struct {
	Canaries         Kind[*Canary]
	Rollouts         Kind[*Rollout]
	Releases         Kind[*v1alpha1.Release]
	Commands         Kind[*v1alpha1.Command]
	Templates        Kind[*v1alpha1.AnalysisTemplate]
	ClusterTemplates Kind[*v1alpha1.AnalysisTemplate]
	Schedules        Kind[*Schedule]
	CanaryPolicies   Kind[*fleet.Policy]
	Namespaces       Kind[*metav1.ObjectMeta]
	Deployments      Kind[*Deployment]
	ReplicaSets      Kind[*ReplicaSet]
	Autoscalers      Kind[*Autoscaler]
	// Pods, Jobs and Endpoints are only those with a group's label.
	Pods      Kind[*Pod]
	Jobs      Kind[*Job]
	Endpoints Kind[*EndpointSlice]
	Services  Kind[*Service]
	// Config holds only metadata, by kind. It has Secrets only where an admin has allowed that.
	Config map[string]Kind[*metav1.ObjectMeta]
	// Records holds only the metadata of those ControllerRevisions in which ConfigMaps are stored.
	Records Kind[*metav1.ObjectMeta]

	Options
	lifetime context.Context
	running  sync.WaitGroup
	// sources maps a schema.GroupKind to its *source.
	sources      sync.Map
	routes       map[string]*routeKind
	policies     policyKinds
	shard        *shard
	allEndpoints func() Kind[*EndpointSlice]
	// policiesInForce has the last few that Canaries' statuses have had, by their digests.
	policiesInForce *lru.Cache
}

// sharedPolicies is more than the combinations of policies that a fleet is likely to have.
const sharedPolicies = 64

// Options say what is watched, and who is told of changes.
type Options struct {
	API     client.Client
	Watcher rest.Interface
	// Namespace is empty for all.
	Namespace string
	// Shard, if set, picks the Canaries to run by their labels.
	Shard labels.Selector
	// Wake is called with each Deployment that a change bears on.
	Wake func(types.NamespacedName)
}

// source is a cache of any kind.
type source struct {
	watch.Source
	// label, if set, is what an object needs in order to be in it.
	label string
	// find returns nil for an object that is not in it.
	find func(namespace, name string) metav1.Object
	// stopped says that it will see no more writes.
	stopped atomic.Bool
}

// New prepares the caches, which last as long as the context.
func New(lifetime context.Context, options Options) *Cluster {
	ours := schema.GroupVersion{Group: v1alpha1.Group, Version: v1alpha1.Version}
	apps, core := appsv1.SchemeGroupVersion, corev1.SchemeGroupVersion
	c := &Cluster{Options: options, lifetime: lifetime, Config: map[string]Kind[*metav1.ObjectMeta]{}, routes: newRouteKinds(), shard: newShard()}
	c.policiesInForce = lru.New(sharedPolicies)
	all := func(resource schema.GroupVersionResource) watch.Query {
		return watch.Query{Resource: resource, Namespace: c.Namespace}
	}
	ofGroups := func(resource schema.GroupVersionResource) watch.Query {
		return watch.Query{Resource: resource, Namespace: c.Namespace, Label: workload.GroupLabel}
	}
	clusterWide := func(resource string) watch.Query { return watch.Query{Resource: ours.WithResource(resource)} }

	c.Canaries = add(c, "Canary", all(ours.WithResource("canaries")), c.trimCanary, canaryKeys)
	c.Rollouts = add(c, "Rollout", all(ours.WithResource("rollouts")), c.trimRollout, rolloutKeys)
	c.Releases = add(c, "Release", all(ours.WithResource("releases")), whole[*v1alpha1.Release], releaseKeys)
	c.Commands = add(c, "Command", all(ours.WithResource("commands")), whole[*v1alpha1.Command], commandKeys)
	c.Templates = add(c, "AnalysisTemplate", all(ours.WithResource("analysistemplates")), whole[*v1alpha1.AnalysisTemplate], noKeys)
	c.ClusterTemplates = add(c, "ClusterAnalysisTemplate", clusterWide("clusteranalysistemplates"), whole[*v1alpha1.AnalysisTemplate], noKeys)
	c.Schedules = add(c, "ClusterSchedule", clusterWide("clusterschedules"), trimSchedule, noKeys)
	c.Deployments = add(c, "Deployment", all(apps.WithResource("deployments")), c.trimDeployment, deploymentKeys)
	c.ReplicaSets = add(c, "ReplicaSet", all(apps.WithResource("replicasets")), c.trimReplicaSet, replicaSetKeys)
	c.Autoscalers = add(c, "HorizontalPodAutoscaler",
		all(autoscalingv2.SchemeGroupVersion.WithResource("horizontalpodautoscalers")), trimAutoscaler, autoscalerKeys)
	c.Pods = add(c, "Pod", ofGroups(core.WithResource("pods")), trimPod, podKeys)
	c.Jobs = add(c, "Job", ofGroups(batchv1.SchemeGroupVersion.WithResource("jobs")), trimJob, jobKeys)
	c.Services = add(c, "Service", all(core.WithResource("services")), c.trimService, serviceKeys)
	// A slice has its Service's labels.
	endpoints := discoveryv1.SchemeGroupVersion.WithResource("endpointslices")
	c.Endpoints = add(c, "EndpointSlice", ofGroups(endpoints), trimEndpointSlice(&c.Endpoints), endpointKeys)
	c.allEndpoints = sync.OnceValue(func() Kind[*EndpointSlice] {
		var every Kind[*EndpointSlice]
		every.Cache = watch.New(c.Watcher, all(endpoints), trimEndpointSlice(&every), endpointKeys)
		every.OnChange(c.wakeForPipelineService)
		c.run(every)
		return every
	})
	c.watchConfig(podconfig.ConfigMap)
	c.watchConfig(podconfig.ServiceAccount)
	c.watchRecords()
	c.watchFleet(ours)
	c.wakeOnChange()
	c.shard.caches = []func(context.Context) error{c.Deployments.Reload, c.ReplicaSets.Reload, c.Rollouts.Reload, c.Services.Reload}
	return c
}

type object interface {
	metav1.Object
	comparable
}

func add[Raw any, P watch.Wire[Raw], T object](c *Cluster, kind string, query watch.Query, trim func(P) T, keys func(T) []string) Kind[T] {
	k := Kind[T]{watch.New(c.Watcher, query, trim, keys), query.Resource.GroupVersion().WithKind(kind)}
	c.sources.Store(k.GVK.GroupKind(), &source{Source: k.Cache, label: query.Label, find: func(namespace, name string) metav1.Object {
		var none T
		if found := k.Get(namespace, name); found != none {
			return found
		}
		return nil
	}})
	return k
}

func (c *Cluster) run(s watch.Source) { c.running.Go(func() { s.Run(c.lifetime) }) }

// syncPoll is how often the caches are asked whether their first list is in.
const syncPoll = 50 * time.Millisecond

// Start starts the watches, and waits for their first lists until the context ends. It then names those that are missing.
func (c *Cluster) Start(ctx context.Context) error {
	secrets, err := c.mayWatchSecrets(ctx)
	if err != nil {
		return fmt.Errorf("asking whether Secrets may be watched: %w", err)
	}
	if secrets {
		c.watchConfig(podconfig.Secret)
	}
	c.run(c.Canaries)
	if c.Shard != nil {
		// They say what the other caches leave out.
		if err := awaitSync(ctx, c.Canaries); err != nil {
			return err
		}
		c.running.Go(c.reloadOnDemand)
	}
	var all []watch.Source
	for _, s := range c.sources.Range {
		if all = append(all, s.(*source)); s.(*source).Source != c.Canaries.Cache {
			c.run(s.(*source))
		}
	}
	return awaitSync(ctx, all...)
}

func awaitSync(ctx context.Context, sources ...watch.Source) error {
	err := wait.PollUntilContextCancel(ctx, syncPoll, true, func(context.Context) (bool, error) {
		sources = slices.DeleteFunc(sources, watch.Source.Synced)
		return len(sources) == 0, nil
	})
	if err == nil {
		return nil
	}
	var missing []string
	for _, s := range sources {
		missing = append(missing, fmt.Sprintf("%s (%v)", s.Resource(), cmp.Or(s.LastError(), err)))
	}
	slices.Sort(missing)
	return fmt.Errorf("cannot list %s; check that Haldane's CRDs and role are installed", strings.Join(missing, ", "))
}

func (c *Cluster) mayWatchSecrets(ctx context.Context) (allowed bool, err error) {
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
		ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "watch", Resource: "secrets", Namespace: c.Namespace},
	}}
	gaveUp := wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		err = c.API.Create(ctx, review)
		return err == nil, nil
	})
	return review.Status.Allowed, cmp.Or(err, gaveUp)
}

// Wait returns once the watches have stopped.
func (c *Cluster) Wait() { c.running.Wait() }

// AllEndpoints starts its watch when it is first needed: a pipeline's own Services have no group's label.
func (c *Cluster) AllEndpoints(ctx context.Context) (Kind[*EndpointSlice], error) {
	all := c.allEndpoints()
	return all, awaitSync(ctx, all)
}
