package admission

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func canaryFor(t *testing.T, name, spec string) *unstructured.Unstructured {
	return parse(t, "{apiVersion: haldane.dev/v1alpha1, kind: Canary, metadata: {name: %s, uid: canary-uid}, spec: {deployment: shop, %s}}",
		name, spec)
}

func TestACanaryNeedsEveryRightThatItMakesHaldaneUse(t *testing.T) {
	groups := []string{
		"patch deployments.apps/shop", "create deployments.apps", "delete replicasets.apps",
		"patch deployments.apps/shop-canary", "delete deployments.apps/shop-canary",
		"patch deployments.apps/shop-control", "delete deployments.apps/shop-control",
	}
	plain := slices.Concat(groups, []string{"patch services"})
	services := slices.Concat(plain, []string{"create services", "delete services"})
	const verified = "phases: [{name: a, percent: 50, verify: [smoke]}, {name: stable, percent: 100}], "
	for _, test := range []struct {
		spec         string
		usual, extra []string
	}{
		{"percentages: [50]", plain, nil},
		{"percentages: [50], traffic: {gatewayAPI: {httpRoutes: [a, b], grpcRoute: c}}", services, []string{
			"patch httproutes.gateway.networking.k8s.io/a", "patch httproutes.gateway.networking.k8s.io/b",
			"patch grpcroutes.gateway.networking.k8s.io/c",
		}},
		{"percentages: [50], traffic: {istio: {virtualService: a}}", services, []string{"patch virtualservices.networking.istio.io/a"}},
		{"percentages: [50], traffic: {traefik: {traefikService: a}}", services, []string{"patch traefikservices.traefik.io/a"}},
		{"percentages: [50], traffic: {traefikV1: {ingress: a}}", services, []string{"patch ingresses.networking.k8s.io/a"}},
		{"percentages: [50], traffic: {nginx: {ingress: a}}", services, []string{
			"patch ingresses.networking.k8s.io/a", "create ingresses.networking.k8s.io", "patch ingresses.networking.k8s.io", "delete ingresses.networking.k8s.io"}},
		{verified + "jobs: [{name: smoke, webhook: 'https://example.com'}]", services, nil},
		{verified + "jobs: [{name: smoke, pod: {containers: [{name: a, image: a}]}}]", services,
			[]string{"create jobs.batch", "delete jobs.batch"}},
		{"pipeline: {}, traffic: {traefik: {traefikService: a}}", nil, []string{
			"patch deployments.apps/shop", "patch deployments.apps/shop-canary", "patch deployments.apps/shop-control",
			"create services", "patch services", "delete services", "patch traefikservices.traefik.io/a",
		}},
	} {
		t.Run(test.spec, func(t *testing.T) {
			canary, rights := canaryFor(t, "shop", test.spec), slices.Concat(test.usual, test.extra)
			assertAuthorNeeds(newCluster(t), "/check-canary", change(t, nil, canary), rights)
			assertAuthorNeeds(newCluster(t), "/check-canary", change(t, canaryFor(t, "shop", "percentages: [10]"), canary), rights)
		})
	}
}

func TestADeploymentHasOneCanary(t *testing.T) {
	first, second := canaryFor(t, "first", "percentages: [50]"), canaryFor(t, "second", "percentages: [50]")
	c := newCluster(t, first)
	assertRefused(t, c.ask("/check-canary", change(t, nil, second)), http.StatusUnprocessableEntity, "Canary first already manages")
	assert.True(t, c.ask("/check-canary", change(t, nil, first)).Allowed, "the API server says that it exists")
	assert.True(t, c.ask("/check-canary", change(t, second, second)).Allowed, "one that slipped in can still be edited")

	elsewhere, ofAnother := first.DeepCopy(), first.DeepCopy()
	elsewhere.SetNamespace("staging")
	require.NoError(t, unstructured.SetNestedField(ofAnother.Object, "cart", "spec", "deployment"))
	assert.True(t, newCluster(t, elsewhere, ofAnother).ask("/check-canary", change(t, nil, second)).Allowed)
}

func TestACanaryThatCannotBeCheckedIsRefused(t *testing.T) {
	c := newCluster(t)
	for _, c.failing = range []string{"create SubjectAccessReview", "list Canary"} {
		response := c.ask("/check-canary", change(t, nil, canaryFor(t, "shop", "percentages: [50]")))
		assertRefused(t, response, http.StatusInternalServerError, errDown.Error())
	}
}

func TestADeploymentThatDoesNotFitItsCanaryIsOnlyAWarning(t *testing.T) {
	recreated := shop(t, "v1")
	require.NoError(t, unstructured.SetNestedField(recreated.Object, "Recreate", "spec", "strategy", "type"))
	c, request := newCluster(t, recreated), change(t, nil, canaryFor(t, "shop", "percentages: [50]"))
	response := c.ask("/check-canary", request)
	assert.True(t, response.Allowed)
	assert.Contains(t, strings.Join(response.Warnings, "\n"), "Recreate")

	c.failing = "get Deployment"
	response = c.ask("/check-canary", request)
	assert.True(t, response.Allowed)
	assert.Empty(t, response.Warnings)
}

func TestAnInvalidSpecIsRefusedWithItsField(t *testing.T) {
	const metrics = "metrics: [{name: memory, gauge: {query: '%s'}, tolerance: {relative: 10%%}}]"
	const window = "windows: [{start: '0 9 * * *', duration: 8h}]"
	for _, test := range []struct{ path, kind, valid, invalid, field string }{
		{"/check-canary", "Canary", "deployment: shop, percentages: [50]", "deployment: shop, percentages: [500]", "spec.percentages"},
		{"/check-schedule", "ClusterSchedule", "timeZone: UTC, " + window, "timeZone: Nowhere, " + window, "spec.timeZone"},
		{"/check-template", "AnalysisTemplate", fmt.Sprintf(metrics, "up"), fmt.Sprintf(metrics, "up{"), "spec.metrics[0].gauge.query"},
	} {
		ask := func(spec string) admissionv1.AdmissionResponse {
			object := parse(t, "{apiVersion: haldane.dev/v1alpha1, kind: %s, metadata: {name: a}, spec: {%s}}", test.kind, spec)
			return newCluster(t).ask(test.path, change(t, nil, object))
		}
		assert.Nil(t, ask(test.valid).Result)
		assertRefused(t, ask(test.invalid), http.StatusUnprocessableEntity, test.field)
	}
}

func TestDeletingACanaryWarnsOnlyOfAHeldRevision(t *testing.T) {
	for revision, warnings := range map[string]int{"approved": 0, "held": 1} {
		canary := canaryFor(t, "shop", "percentages: [50]")
		canary.Object["status"] = map[string]any{"approved": "approved", "revision": revision}
		response := newCluster(t).ask("/advise-removal", change(t, canary, nil))
		assert.True(t, response.Allowed)
		assert.Len(t, response.Warnings, warnings)
	}
}
