package cluster

import (
	"reflect"
	"slices"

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
	type inputs struct {
		canary    *Reading
		main      DeploymentSpec
		templates []*v1alpha1.AnalysisTemplate
	}
	same := func(x, y inputs) bool {
		return x.canary == y.canary && slices.Equal(x.templates, y.templates) && reflect.DeepEqual(x.main, y.main)
	}
	// These two change in mid-rollout, and have no say.
	main := a.Main.Spec
	main.Replicas, main.Paused = nil, false
	return recall(a.memo, "policy", inputs{a.reading, main, templates}, same, func() policy.Resolved {
		return policy.Resolve(a.Canary, a.Settings, main.Typed(), sources...)
	})
}

// CanariesOfService returns those whose own Service this is.
func (c *Cluster) CanariesOfService(namespace, service string) []*Canary {
	return c.Canaries.ByKey(ofService(namespace, service))
}
