package cluster

import (
	"maps"
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/fleet"
	"github.com/haldane-dev/haldane/rollout/watch"
)

// watchFleet keeps the ClusterCanaryPolicies, and the labels of the namespaces that they select by.
func (c *Cluster) watchFleet(ours schema.GroupVersion) {
	c.CanaryPolicies = add(c, fleet.Kind, watch.Query{Resource: ours.WithResource("clustercanarypolicies")}, trimCanaryPolicy, noKeys)
	namespaces := watch.Query{Resource: corev1.SchemeGroupVersion.WithResource("namespaces"), MetadataOnly: true}
	if c.Namespace != "" {
		namespaces.Field = "metadata.name=" + c.Namespace
	}
	c.Namespaces = add(c, "Namespace", namespaces, func(full *metav1.PartialObjectMetadata) *metav1.ObjectMeta {
		kept := identity(full)
		kept.Labels = full.Labels
		return &kept
	}, noKeys)

	// A change of a policy's status wakes nobody.
	c.CanaryPolicies.OnChangeUnless(func(before, after *fleet.Policy) bool {
		return before.UID == after.UID && before.Generation == after.Generation && maps.Equal(before.Labels, after.Labels)
	}, func(*fleet.Policy) { c.wakeDeploymentsIn(metav1.NamespaceAll) })
	watch.OnKeptChange(c.Namespaces.Cache, func(o *metav1.ObjectMeta) {
		if len(c.CanaryPolicies.All()) > 0 {
			c.wakeDeploymentsIn(o.Name)
		}
	})
	// Each of these may have kept a Deployment from getting a Canary.
	c.Canaries.OnChange(func(o *Canary) {
		if o.Name != o.Deployment {
			c.wake(o.Namespace, o.Name)
		}
	})
	c.Deployments.OnChange(func(o *Deployment) {
		if o.Traits.Primary {
			c.wake(o.Namespace, strings.TrimSuffix(o.Name, fleet.PrimarySuffix))
		}
	})
}

func trimCanaryPolicy(full *v1alpha1.ClusterCanaryPolicy) *fleet.Policy {
	return fleet.Read(whole(full))
}

func (c *Cluster) wakeDeploymentsIn(namespace string) {
	for _, d := range c.Deployments.All() {
		if namespace == metav1.NamespaceAll || d.Namespace == namespace {
			c.wake(d.Namespace, d.Name)
		}
	}
}

// OnFleetChange calls changed whenever what a policy's status counts may have changed.
func (c *Cluster) OnFleetChange(changed func()) {
	c.CanaryPolicies.OnChange(func(*fleet.Policy) { changed() })
	watch.OnKeptChange(c.Namespaces.Cache, func(*metav1.ObjectMeta) { changed() })
	c.Deployments.OnChangeUnless(func(before, after *Deployment) bool {
		return before.DeletionTimestamp.Equal(after.DeletionTimestamp) && reflect.DeepEqual(before.Traits, after.Traits)
	}, func(*Deployment) { changed() })
	c.Canaries.OnChangeUnless(func(before, after *Canary) bool {
		return before.Written.Generated == after.Written.Generated && reflect.DeepEqual(before.FilledIn, after.FilledIn)
	}, func(*Canary) { changed() })
}

// Selected describes a Deployment to the policies. It is not known while the watch has yet to bring its namespace.
func (c *Cluster) Selected(d *Deployment, policies []*fleet.Policy) (app fleet.App, known bool) {
	app = fleet.App{Object: d, Traits: d.Traits}
	if len(policies) == 0 {
		return app, true
	}
	namespace := c.Namespaces.Get("", d.Namespace)
	if namespace == nil || namespace.DeletionTimestamp != nil {
		return app, false
	}
	if app.Policies = fleet.Selecting(policies, namespace, d.Traits); len(app.Policies) == 0 {
		return app, true
	}
	for _, canary := range c.Canaries.ByKey(OfDeployment(d.Namespace, d.Name)) {
		app.HandWritten = app.HandWritten || !canary.Written.Generated
	}
	if namesake := c.Canaries.Get(d.Namespace, d.Name); namesake != nil && namesake.Deployment != d.Name {
		app.NameTakenFor = namesake.Deployment
	}
	primary := c.Deployments.Get(d.Namespace, d.Name+fleet.PrimarySuffix)
	app.HasPrimary = primary != nil && primary.Traits.Primary
	return app, true
}
