package cluster

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/traffic"
)

// The keys that objects are filed under. An object with an owner is also filed under that one's UID.

// OfDeployment is the key of what names a Deployment, or was made for it.
func OfDeployment(namespace, name string) string { return "deployment/" + namespace + "/" + name }

// OfCanary is the key of a Canary's Commands.
func OfCanary(namespace, name string) string { return "canary/" + namespace + "/" + name }

// OfGroups is the key of the Services that were made for a Deployment's groups.
func OfGroups(namespace, deployment string) string { return "groups/" + namespace + "/" + deployment }

// OfNamespace is the key of the Canaries in a namespace, and of its Services but the groups'.
func OfNamespace(namespace string) string { return "namespace/" + namespace }

func ofService(namespace, name string) string  { return "service/" + namespace + "/" + name }
func ofTemplate(namespace, name string) string { return "template/" + namespace + "/" + name }
func ofRoute(namespace string, r traffic.Route) string {
	return r.Kind + "/" + namespace + "/" + r.Name
}

// holdingIn is the key of the Canaries that hold a revision: in one namespace, or in all.
func holdingIn(namespace string) string { return "holding/" + namespace }

func canaryKeys(c *Canary) []string {
	keys := append(routeKeys(c.Namespace, c.Traffic), OfDeployment(c.Namespace, c.Deployment), ofService(c.Namespace, c.Service))
	if c.Foreign {
		return keys
	}
	if status := &c.Whole.Status; status.Revision != status.Approved && status.State != v1alpha1.StateObserving {
		keys = append(keys, holdingIn(c.Namespace), holdingIn(metav1.NamespaceAll))
	}
	if c.Settings.Auto {
		keys = append(keys, ofTemplate(c.Namespace, template.Auto), ofTemplate("", template.Auto))
	}
	for _, analysis := range c.Settings.Analyses {
		for _, name := range analysis.Templates {
			keys = append(keys, ofTemplate(c.Namespace, name), ofTemplate("", name))
		}
	}
	return append(keys, OfNamespace(c.Namespace))
}

// RestoredFor is the key of a Deployment's Rollouts and Releases that came from a backup. They have no other.
func RestoredFor(namespace, deployment string) string {
	return "restored/" + namespace + "/" + deployment
}

func releaseKeys(r *v1alpha1.Release) []string {
	if (len(r.OwnerReferences) == 0 || r.Unchecked) && r.Status.State == "" {
		return []string{RestoredFor(r.Namespace, r.Spec.Deployment)}
	}
	return ownerKeys(r)
}

func rolloutKeys(r *Rollout) []string {
	// Each of the daemon's writes makes a generation, and says so in the status.
	if len(r.OwnerReferences) == 0 && r.Status.ObservedGeneration != r.Generation {
		return []string{RestoredFor(r.Namespace, r.Spec.Deployment)}
	}
	keys := []string{OfDeployment(r.Namespace, r.Spec.Deployment)}
	if r.Status.Traffic != nil {
		keys = append(keys, routeKeys(r.Namespace, new(policy.ParseRouting(r.Status.Traffic.Router).Traffic))...)
	}
	return keys
}

func routeKeys(namespace string, spec *v1alpha1.Traffic) (keys []string) {
	for _, r := range traffic.Routes(spec) {
		keys = append(keys, ofRoute(namespace, r))
	}
	return keys
}

func replicaSetKeys(r *ReplicaSet) []string {
	if r.Origin.UID == "" {
		return []string{string(r.owner.UID)}
	}
	return []string{string(r.owner.UID), OfDeployment(r.Namespace, r.owner.Name)}
}

func serviceKeys(s *Service) []string {
	if s.MadeFor != "" {
		return []string{OfGroups(s.Namespace, s.MadeFor)}
	}
	keys := []string{OfNamespace(s.Namespace)}
	for _, deployment := range s.Apps() {
		keys = append(keys, OfGuarded(s.Namespace, deployment))
	}
	return keys
}

func commandKeys(c *v1alpha1.Command) []string { return []string{OfCanary(c.Namespace, c.Spec.Canary)} }
func autoscalerKeys(a *Autoscaler) []string    { return []string{OfDeployment(a.Namespace, a.deployment)} }
func podKeys(p *Pod) []string                  { return []string{OfDeployment(p.Namespace, p.Origin.Deployment())} }
func jobKeys(j *Job) []string                  { return []string{OfDeployment(j.Namespace, j.Origin.Deployment())} }
func endpointKeys(s *EndpointSlice) []string   { return []string{string(s.service.UID)} }
func noKeys[T any](T) []string                 { return nil }

func ownerKeys[T metav1.Object](object T) (keys []string) {
	for _, owner := range object.GetOwnerReferences() {
		keys = append(keys, string(owner.UID))
	}
	return keys
}
