package policy

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config/v1alpha1"
)

func resolvedWith(t *testing.T, spec string, own ...*v1alpha1.AnalysisTemplate) Resolved {
	var canary v1alpha1.Canary
	require.NoError(t, yaml.UnmarshalStrict([]byte("{metadata: {name: shop, namespace: prod}, spec: {deployment: shop, "+spec+"}}"), &canary))
	settings, errs := ReadCanary(&canary)
	require.Empty(t, errs)
	r := Resolve(&canary, settings, &appsv1.DeploymentSpec{}, func(name string) *v1alpha1.AnalysisTemplate {
		if len(own) > 0 && own[0].Name == name {
			return own[0]
		}
		return nil
	})
	require.Empty(t, r.Problem)
	return r
}

// underOtherBuiltIns is the fingerprint that a release with other built-in templates would have stored.
func underOtherBuiltIns(r Resolved) string {
	for i := range r.Templates {
		if c := &r.Templates[i]; r.from.builtIn(c.Name) {
			c.Spec.Metrics, c.Spec.MaxDuration = c.Spec.Metrics[:1], "2h"
		}
	}
	return r.fingerprint()
}

func goesOn(r Resolved, stored string) bool { return r.Continuing(stored).Fingerprint == stored }

func TestAChangeOfABuiltInRestartsNoRolloutAndAUsersEditDoes(t *testing.T) {
	const spec = "percentages: [10, 50], analysis: {templates: [http]}"
	now := resolvedWith(t, spec).Fingerprint
	for release, stored := range map[string]string{"this": now, "another": underOtherBuiltIns(resolvedWith(t, spec)), "the first": "0f7dbef963bae700"} {
		assert.True(t, goesOn(resolvedWith(t, spec), stored), "%s release", release)
		for _, edit := range [][2]string{
			{"10", "20"}, {"[http]", "[grpc]"}, {"[http]", "[http, resources]"},
			{"]}", "], args: {quantile: 99%}}"}, {"]}", "], args: {http.maxDuration: 1h}}"},
		} {
			assert.False(t, goesOn(resolvedWith(t, strings.Replace(spec, edit[0], edit[1], 1)), stored), "%s release, %s", release, edit[1])
		}
		own := template.BuiltIn("http")
		own.Spec.Metrics[0].Limit = "5%"
		assert.False(t, goesOn(resolvedWith(t, spec, own), stored), "%s release, and the user's own template of that name", release)
	}
	assert.True(t, goesOn(resolvedWith(t, strings.Replace(spec, "]}", "], args: {quantile: 95%}}", 1)), now), "a default is written out")
}

func TestAnEditOfTheUsersOwnTemplateBesideABuiltInRestartsTheRollout(t *testing.T) {
	const spec = "percentages: [10], analysis: {templates: [http, mine]}"
	mine := template.BuiltIn("resources")
	mine.Name = "mine"
	stored := underOtherBuiltIns(resolvedWith(t, spec, mine))
	assert.True(t, goesOn(resolvedWith(t, spec, mine), stored))
	mine.Spec.Metrics[0].Limit = "2"
	assert.False(t, goesOn(resolvedWith(t, spec, mine), stored))
}
