package cluster

import (
	"cmp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/traffic"
	"github.com/haldane-dev/haldane/rollout/watch"
)

func (c *Cluster) wake(namespace, deployment string) {
	if deployment != "" {
		c.Wake(types.NamespacedName{Namespace: namespace, Name: deployment})
	}
}

func (c *Cluster) wakeCanaries(key string) {
	for _, canary := range c.Canaries.ByKey(key) {
		c.wake(canary.Namespace, canary.Deployment)
	}
}

// baseOf returns the name that would give a group this one, or nothing. The object may be a pipeline's
// group, or someone else's that is in a group's way.
func baseOf(name string) string {
	for _, role := range ServedRoles() {
		if base, found := strings.CutSuffix(name, "-"+string(role)); found {
			return base
		}
	}
	return ""
}

// wakeOnChange has each change wake the Deployments that it bears on.
func (c *Cluster) wakeOnChange() {
	c.Canaries.OnChange(func(o *Canary) { c.wake(o.Namespace, o.Deployment) })
	c.Rollouts.OnChange(func(o *Rollout) { c.wake(o.Namespace, o.Spec.Deployment) })
	c.Releases.OnChange(func(o *v1alpha1.Release) { c.wake(o.Namespace, o.Spec.Deployment) })
	c.Commands.OnChange(func(o *v1alpha1.Command) {
		if canary := c.Canaries.Get(o.Namespace, o.Spec.Canary); canary != nil {
			c.wake(o.Namespace, canary.Deployment)
		}
	})
	c.Templates.OnChange(func(o *v1alpha1.AnalysisTemplate) { c.wakeCanaries(ofTemplate(o.Namespace, o.Name)) })
	c.ClusterTemplates.OnChange(func(o *v1alpha1.AnalysisTemplate) { c.wakeCanaries(ofTemplate("", o.Name)) })
	c.Schedules.OnChange(func(*Schedule) { c.wakeCanaries(holdingIn(metav1.NamespaceAll)) })
	c.Deployments.OnChange(func(o *Deployment) {
		c.wake(o.Namespace, cmp.Or(o.Origin.Deployment(), o.Name))
		c.wake(o.Namespace, baseOf(o.Name))
	})
	watch.OnKeptChange(c.ReplicaSets.Cache, func(o *ReplicaSet) {
		c.wake(o.Namespace, cmp.Or(o.Origin.Deployment(), o.owner.Name))
		c.wake(o.Namespace, baseOf(o.owner.Name))
	})
	c.Autoscalers.OnChange(func(o *Autoscaler) {
		c.wake(o.Namespace, o.deployment)
		c.wake(o.Namespace, baseOf(o.deployment))
	})
	c.Jobs.OnChange(func(o *Job) { c.wake(o.Namespace, o.Origin.Deployment()) })
	watch.OnKeptChange(c.Pods.Cache, func(o *Pod) { c.wake(o.Namespace, o.Origin.Deployment()) })
	c.Services.OnChange(func(o *Service) {
		c.wakeReached(o)
		c.wake(o.Namespace, o.MadeFor)
		c.wakeCanaries(ofService(o.Namespace, o.Name))
		c.wakeForGroupService(o.Namespace, o.Name, o.MadeFor != "")
	})
	watch.OnKeptChange(c.Endpoints.Cache, func(o *EndpointSlice) {
		if s := c.Services.Get(o.Namespace, o.service.Name); s != nil {
			c.wake(o.Namespace, s.MadeFor)
		}
	})
}

func (c *Cluster) wakeApps(s *Service) {
	for _, deployment := range s.Apps() {
		c.wake(s.Namespace, deployment)
	}
}

// wakeReached wakes the apps that a Service of the user's reaches, or may have come to.
func (c *Cluster) wakeReached(s *Service) {
	c.wakeApps(s)
	if s.MadeFor != "" {
		return
	}
	for _, canary := range c.Canaries.ByKey(OfNamespace(s.Namespace)) {
		main := c.Deployments.Get(s.Namespace, canary.Deployment)
		if main != nil && main.Details != nil && s.maySelect(main) {
			c.wake(s.Namespace, main.Name)
		}
	}
}

func (c *Cluster) wakeForPipelineService(o *EndpointSlice) {
	c.wakeForGroupService(o.Namespace, o.service.Name, false)
}

// wakeForGroupService wakes the apps that would give a group's Service this name. For one of Haldane's own, which come
// and go in every rollout, it does not search the namespace: the user's Service is guarded by then, and so names its apps.
func (c *Cluster) wakeForGroupService(namespace, name string, own bool) {
	c.wakeCanaries(ofService(namespace, baseOf(name)))
	switch users := c.Services.Get(namespace, baseOf(name)); {
	case users == nil:
	case own:
		c.wakeApps(users)
	default:
		c.wakeReached(users)
	}
}

func (c *Cluster) wakeForRoute(kind string, o *Route) {
	c.wake(o.Namespace, o.MadeFor)
	if o.Rival {
		c.wakeCanaries(OfNamespace(o.Namespace))
	}
	key := ofRoute(o.Namespace, traffic.Route{Kind: kind, Name: o.Name})
	c.wakeCanaries(key)
	for _, r := range c.Rollouts.ByKey(key) {
		c.wake(o.Namespace, r.Spec.Deployment)
	}
}
