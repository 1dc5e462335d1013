package admission

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/policy"
)

const (
	promoteAll, promoteShop         = "promote canaries.haldane.dev", "promote canaries.haldane.dev/shop"
	patchCanaries, patchDeployments = "patch canaries.haldane.dev", "patch deployments.apps"
)

func templateNamed(t *testing.T, name, annotations string) *unstructured.Unstructured {
	return parse(t, "{apiVersion: haldane.dev/v1alpha1, kind: AnalysisTemplate, metadata: {name: %s, annotations: {%s}}, spec: {}}", name, annotations)
}

func TestWritingATemplateNeedsTheRightToPromoteWhatItDecides(t *testing.T) {
	shared := parse(t, "{apiVersion: haldane.dev/v1alpha1, kind: ClusterAnalysisTemplate, metadata: {name: fleet}}")
	shared.SetNamespace("")
	c := newCluster(t, shared, canaryFor(t, "shop",
		"phases: [{name: a, percent: 5, analysis: {templates: [own]}}, {name: b, percent: 50}, {name: stable, percent: 100}], analysis: {templates: [http]}"))
	c.authorLacks, c.authorAlsoLacks = promoteAll, []string{promoteShop, patchCanaries}
	for name, refusals := range map[string][2]string{
		"http":  {"may not promote canaries/shop", "may not promote canaries/shop"},
		"own":   {"may not promote canaries/shop", ""},
		"grpc":  {"overrides a built-in", "overrides a built-in"},
		"fleet": {"overrides a built-in", "overrides a built-in"},
		"draft": {"", ""},
	} {
		object := templateNamed(t, name, "")
		for i, request := range []admissionv1.AdmissionRequest{change(t, nil, object), change(t, object, object), change(t, object, nil)} {
			request.Name = "" // as when a collection is deleted
			if response := c.ask("/authorise-rules", request); refusals[i/2] == "" {
				assert.True(t, response.Allowed, "%s %s", request.Operation, name)
			} else {
				assertRefused(t, response, http.StatusForbidden, refusals[i/2])
			}
		}
	}
	for _, c.failing = range []string{"create SubjectAccessReview", "list Canary", "get ClusterAnalysisTemplate"} {
		assertRefused(t, c.ask("/authorise-rules", change(t, nil, templateNamed(t, "draft", ""))), http.StatusInternalServerError, errDown.Error())
	}
}

func TestATemplateRemembersWhichCanariesItsAuthorCouldPromote(t *testing.T) {
	c := newCluster(t, canaryFor(t, "shop", "percentages: [50], analysis: {templates: [own]}"))
	annotations := func(name string) map[string]string {
		forged := templateNamed(t, name, policy.OnlyForKey+": bank")
		stored, _ := admit[v1alpha1.AnalysisTemplate](c, "/authorise-rules", change(t, forged, forged))
		return stored.Annotations
	}
	assert.Empty(t, annotations("own"))
	c.authorLacks, c.authorAlsoLacks = promoteAll, []string{patchCanaries}
	assert.Equal(t, map[string]string{policy.OnlyForKey: "shop"}, annotations("own"))
	assert.Equal(t, map[string]string{policy.OnlyForKey: ""}, annotations("draft"))
}

// A GitOps tool's role often lists the usual verbs alone. It applies a template and its Canary in either order.
func TestWhoeverMayChangeEveryCanaryAndDeploymentMayWriteTemplates(t *testing.T) {
	c := newCluster(t, canaryFor(t, "shop", "percentages: [50], analysis: {templates: [own]}"))
	c.authorAlsoLacks = []string{promoteAll, promoteShop}
	for _, name := range []string{"own", "draft", "http"} {
		stored, _ := admit[v1alpha1.AnalysisTemplate](c, "/authorise-rules", change(t, nil, templateNamed(t, name, "")))
		assert.Empty(t, stored.Annotations, name)
		assert.True(t, c.ask("/authorise-rules", change(t, templateNamed(t, name, ""), nil)).Allowed, name)
	}
	for _, c.authorLacks = range []string{patchCanaries, patchDeployments} {
		assertRefused(t, c.ask("/authorise-rules", change(t, nil, templateNamed(t, "own", ""))), http.StatusForbidden, "may not promote")
	}
}
