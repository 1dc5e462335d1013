package check

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/policy"
)

func TestEveryServiceOfTheAppIsChecked(t *testing.T) {
	var c checker
	c.Client = fake.NewClientBuilder().WithObjects(
		parse[*corev1.Pod](t, `{metadata: {name: legacy, labels: {tier: web}}}`),
		parse[*unstructured.Unstructured](t, `{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: edge},
  spec: {rules: [{backendRefs: [{name: api, port: 80}, {name: web, port: 80}]}, {backendRefs: [{name: shop, port: 80}]}]}}`),
	).Build()
	for spec, want := range map[string][]string{
		"percentages: [5], traffic: {gatewayAPI: {httpRoute: edge}}": {
			"HTTPRoute edge leads to Services shop and api, and can be split",
			"admin is in none of the Canary's routes", "web also selects pods of another workload, so routes to it are not split",
		},
		"percentages: [0], traffic: {switch: true, previewService: admin}": {
			"Service shop sends no requests to the canary", "Service admin selects only the canary", "Service web also selects pods of another workload, so it cannot be limited",
		},
		"percentages: [0], traffic: {switch: true, previewService: gone}": {"there is no preview Service gone"},
	} {
		s := subject{canary: parse[*v1alpha1.Canary](t, `{spec: {deployment: shop, `+spec+`}}`)}
		s.settings, _ = policy.ReadCanary(s.canary)
		s.Deployment = parse[*appsv1.Deployment](t, `{spec: {template: {metadata: {labels: {app: shop, tier: web}}}}}`)
		s.Services = parse[[]corev1.Service](t, `[{metadata: {name: shop}, spec: {selector: {app: shop}}}, {metadata: {name: api}, spec: {selector: {app: shop}}},
  {metadata: {name: admin}, spec: {selector: {app: shop}}}, {metadata: {name: web}, spec: {selector: {tier: web}}}]`)
		found := fmt.Sprint(c.routing(t.Context(), s))
		for _, text := range want {
			assert.Contains(t, found, text, spec)
		}
	}
}
