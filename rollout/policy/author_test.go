package policy

import (
	"testing"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config/v1alpha1"
)

func TestATemplateDecidesOnlyTheCanariesThatItsAuthorCouldPromote(t *testing.T) {
	canary := resolvedWith(t, "percentages: [10], analysis: {templates: [http]}").from
	canary.canary.Name = "shop"
	for allowed, blocked := range map[string]bool{"cart,shop": false, "": true, "shop-2": true} {
		own := template.BuiltIn("http")
		own.ObjectMeta = metav1.ObjectMeta{Namespace: "prod", Name: "http", Annotations: map[string]string{OnlyForKey: allowed}}
		r := Resolve(canary.canary, canary.settings, &appsv1.DeploymentSpec{}, func(string) *v1alpha1.AnalysisTemplate { return own })
		assert.Equal(t, blocked, r.Fingerprint == "", "%q: %s", allowed, r.Problem.Message)
	}
}

func TestACopyIsConfinedUnlessAnAdminWroteAllThatItReads(t *testing.T) {
	const spec = "percentages: [10], traffic: {traefik: {traefikService: shop}}, analysis: {templates: [traefik]"
	own := template.BuiltIn("traefik")
	own.Namespace = "prod"
	assert.False(t, resolvedWith(t, spec+"}").Templates[0].Confined)
	assert.True(t, resolvedWith(t, spec+", args: {namespace: bank}}").Templates[0].Confined)
	assert.True(t, resolvedWith(t, spec+"}", own).Templates[0].Confined)
}
