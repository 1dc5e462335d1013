package cluster

import (
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/policy"
)

// Resolve completes the policy of a valid Canary. The caller must not change what the result points to.
func (a *App) Resolve() policy.Resolved {
	sources := []policy.TemplateSource{
		func(name string) *v1alpha1.AnalysisTemplate { return a.Cluster.Templates.Get(a.Namespace, name) },
		func(name string) *v1alpha1.AnalysisTemplate { return a.Cluster.ClusterTemplates.Get("", name) },
	}
	var templates []*v1alpha1.AnalysisTemplate
	for _, analysis := range a.Settings.Analyses {
		for _, name := range analysis.Templates {
			templates = append(templates, sources[0](name), sources[1](name))
		}
	}
	return Recall(a, "policy of these objects", []any{a.Canary, a.Main, templates}, func() policy.Resolved {
		// The rest of the status changes at every other step, and has no say.
		canary := *a.Canary
		canary.ResourceVersion, canary.Status = "", v1alpha1.CanaryStatus{FilledIn: canary.Status.FilledIn}
		return Recall(a, "policy", []any{&canary, a.Settings, &a.Main.Spec, templates}, func() policy.Resolved {
			return policy.Resolve(&canary, a.Settings, &a.Main.Spec, sources...)
		})
	})
}

// CanariesOfService returns those whose own Service this is.
func (c *Cluster) CanariesOfService(namespace, service string) []*Canary {
	return c.Canaries.ByKey(ofService(namespace, service))
}
