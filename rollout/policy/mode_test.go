package policy

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config/v1alpha1"
)

func TestAMistypedModeIsRefused(t *testing.T) {
	_, errs := ReadCanary(&v1alpha1.Canary{Spec: v1alpha1.CanarySpec{Deployment: "shop", Mode: "Observe"}})
	assert.ErrorContains(t, errs.ToAggregate(), `spec.mode: Unsupported value: "Observe"`)
}

func TestAnUncheckedTemplateOnlyObservesAndHidesNoOther(t *testing.T) {
	resolve := func(mode v1alpha1.Mode, name string) Resolved {
		written := template.BuiltIn("http").DeepCopy()
		written.Name, written.Unchecked = name, true
		canary := &v1alpha1.Canary{Spec: v1alpha1.CanarySpec{
			Deployment: "shop", Mode: mode, Percentages: []v1alpha1.Number{"20"}, Analysis: &v1alpha1.Analysis{Templates: []string{name}},
		}}
		settings, errs := ReadCanary(canary)
		require.Empty(t, errs)
		return Resolve(canary, settings, &appsv1.DeploymentSpec{}, func(string) *v1alpha1.AnalysisTemplate { return written })
	}
	observed := resolve(v1alpha1.ModeObserve, "mine")
	require.Empty(t, observed.Problem)
	assert.True(t, observed.Templates[0].Confined)
	assert.Contains(t, resolve(v1alpha1.ModeEnforce, "mine").Problem.Message, "kubectl patch clusteranalysistemplates.haldane.dev mine --type")
	assert.Contains(t, resolve(v1alpha1.ModeObserve, "http").Problem.Message, "of that name; rename it")
}
