package admission

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/fleet"
)

func canaryPolicy(t *testing.T, canary string) *unstructured.Unstructured {
	p := parse(t, `{apiVersion: haldane.dev/v1alpha1, kind: ClusterCanaryPolicy, metadata: {name: web},
  spec: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}}, canary: {%s}}}`, namespace, canary)
	p.SetNamespace("")
	return p
}

func ownNamespace() client.Object {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace, Labels: map[string]string{corev1.LabelMetadataName: namespace}}}
}

func runningApp(t *testing.T, image, spec string) *unstructured.Unstructured {
	return parse(t, `{apiVersion: apps/v1, kind: Deployment, metadata: {name: shop, annotations: {deployment.kubernetes.io/revision: "1"}},
  spec: {template: {spec: {containers: [{name: app, image: %q}]}}, %s}}`, image, spec)
}

func plainCanary(t *testing.T, name, deployment string) *unstructured.Unstructured {
	return parse(t, `{apiVersion: haldane.dev/v1alpha1, kind: Canary, metadata: {name: %s}, spec: {deployment: %s}}`, name, deployment)
}

func TestAPolicysAuthorNeedsTheRightsOfEveryCanaryThatItStandsFor(t *testing.T) {
	c := newCluster(t)
	assertAuthorNeeds(c, "/check-policy", change(t, nil, canaryPolicy(t, `mode: observe, traffic: {gatewayAPI: {httpRoute: $(deployment)}},
  phases: [{name: a, percent: 5, verify: [smoke]}, {name: stable, percent: 100}], jobs: [{name: smoke, pod: {containers: [{name: a, image: b}]}}]`)), []string{
		"create canaries.haldane.dev", "patch canaries.haldane.dev", "delete canaries.haldane.dev",
		"create deployments.apps", "patch deployments.apps", "delete deployments.apps", "delete replicasets.apps",
		"create services", "patch services", "delete services", "create jobs.batch", "delete jobs.batch", "patch httproutes.gateway.networking.k8s.io",
	})
	assertRefused(t, c.ask("/check-policy", change(t, nil, canaryPolicy(t, "percentages: [50, 5]"))), http.StatusUnprocessableEntity, "spec.canary.percentages[1]")
}

func TestAPolicyThatALabelCouldWidenIsCheckedForTheWholeCluster(t *testing.T) {
	read := func(selector *metav1.LabelSelector) *fleet.Policy {
		p := fleet.Read(new(v1alpha1.ClusterCanaryPolicy))
		p.Spec.NamespaceSelector = selector
		return p
	}
	named := read(&metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: "a"}})
	labelled := read(&metav1.LabelSelector{MatchLabels: map[string]string{"stage": "prod"}})
	assert.Equal(t, []string{"a"}, reachOf([]*fleet.Policy{named, named}))
	assert.Equal(t, []string{metav1.NamespaceAll}, reachOf([]*fleet.Policy{named, labelled}))
	assert.Equal(t, []string{metav1.NamespaceAll}, reachOf([]*fleet.Policy{read(nil)}))
}

func TestAReleaseThatComesWithItsPolicyIsHeldOnlyIfItWillBeEnforced(t *testing.T) {
	for name, c := range map[string]struct {
		canary, spec string
		other        *unstructured.Unstructured
		held         bool
	}{
		"enforced":                  {held: true},
		"observed":                  {canary: "mode: observe"},
		"inherits observe":          {canary: "mode: observe", other: plainCanary(t, "mine", "shop")},
		"its own Canary":            {other: plainCanary(t, "mine", "shop"), held: true},
		"the Canary's name is used": {other: plainCanary(t, "shop", "cart")},
		"a singleton":               {spec: "strategy: {type: Recreate}"},
		"no pods":                   {spec: "replicas: 0"},
	} {
		objects := []client.Object{ownNamespace(), canaryPolicy(t, c.canary)}
		if c.other != nil {
			objects = append(objects, c.other)
		}
		got, _ := admit[appsv1.Deployment](newCluster(t, objects...), "/hold-unadopted", change(t, runningApp(t, "v1", c.spec), runningApp(t, "v2", c.spec)))
		assert.Equal(t, c.held, got.Spec.Paused, name)
	}
}

func TestAPolicysCanaryMakesWayForAPersons(t *testing.T) {
	ours := plainCanary(t, "shop", "shop")
	ours.SetLabels(map[string]string{fleet.GeneratedLabel: "true"})
	assert.True(t, newCluster(t, ours).ask("/check-canary", change(t, nil, plainCanary(t, "mine", "shop"))).Allowed)
}

func TestAPolicyThatObservesWarnsOfTheCanariesThatItStopsEnforcing(t *testing.T) {
	c := newCluster(t, ownNamespace(), runningApp(t, "v1", ""), plainCanary(t, "mine", "shop"))
	warnings := c.ask("/check-policy", change(t, nil, canaryPolicy(t, "mode: observe"))).Warnings
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], "prod/mine")
	assert.Empty(t, c.ask("/check-policy", change(t, nil, canaryPolicy(t, ""))).Warnings)
}
