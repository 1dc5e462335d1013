package gitops_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/internal/cli/initialise/gitops"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/traffic"
	"github.com/haldane-dev/haldane/rollout/traffic/routers"
)

type target struct{ Group, Kind, Name string }

type fluxRule struct {
	Target target
	Paths  []string
}

// settings has the fields of an Application, a Kustomization and a HelmRelease that the advice sets.
type settings struct {
	IgnoreDifferences []struct {
		target
		JSONPointers []string
	}
	SyncPolicy     struct{ SyncOptions []string }
	Ignore         []fluxRule
	DriftDetection struct{ Ignore []fluxRule }
}

func parse(t *testing.T, documents ...string) settings {
	var all struct{ Spec settings }
	for _, text := range documents {
		require.NoError(t, yaml.Unmarshal([]byte(text), &all), text)
	}
	return all.Spec
}

func advice(t *testing.T, routes ...gitops.Route) settings {
	return parse(t, strings.Split(gitops.Advice(routes), "\n---\n")...)
}

func named(kind, name string) gitops.Route {
	return gitops.Route{Route: traffic.Route{Kind: kind, Name: name}}
}

func routeSpecs() map[string]string {
	const gateway = "{rules: [{backendRefs: [{name: shop, port: 80}]}]}"
	const istio = "[{route: [{destination: {host: shop}}]}]"
	return map[string]string{
		"HTTPRoute": gateway, "GRPCRoute": gateway,
		"TraefikService": "{weighted: {services: [{name: shop, port: 80}]}}",
		"VirtualService": "{http: " + istio + ", tls: " + istio + ", tcp: " + istio + "}",
		"Ingress":        "{rules: [{http: {paths: [{path: /, backend: {service: {name: shop, port: {number: 80}}}}]}}]}",
	}
}

func splits() []traffic.Split {
	weighed, preview := rollout.Split{Pinned: true, Canary: true, Control: true, Percent: 25_00}, rollout.Split{Pinned: true, Canary: true}
	all := []traffic.Split{
		{Split: weighed}, {Split: weighed, StickyCookie: "group"},
		{Split: preview, Mirror: 50_00}, {Split: preview, Header: traffic.Match{Name: "X-Canary", Value: "yes"}},
	}
	for i := range all {
		all[i].Service = "shop"
		all[i].Services.Main, all[i].Services.Canary, all[i].Services.Control = "shop-main", "shop-canary", "shop-control"
	}
	return all
}

// without removes the paths, and Haldane's own note, which is not in Git and so is never compared.
func without(t *testing.T, route *unstructured.Unstructured, paths []string) string {
	text, err := route.MarshalJSON()
	require.NoError(t, err)
	options := jsonpatch.NewApplyOptions()
	options.AllowMissingPathOnRemove = true
	for _, path := range append([]string{"/metadata/annotations/haldane.dev~1restore"}, paths...) {
		patch, err := jsonpatch.DecodePatch(fmt.Appendf(nil, `[{"op": "remove", "path": %q}]`, path))
		require.NoError(t, err)
		text, err = patch.ApplyWithOptions(text, options)
		require.NoError(t, err)
	}
	return string(text)
}

func TestAdviceHidesAllThatEachRouterWrites(t *testing.T) {
	for _, router := range routers.All() {
		kind := router.Kind()
		var inGit unstructured.Unstructured
		require.NoError(t, yaml.Unmarshal([]byte("{apiVersion: v1, kind: "+kind+", metadata: {name: front, annotations: {team: a}}, spec: "+routeSpecs()[kind]+"}"), &inGit))
		route := gitops.RouteOf(traffic.Route{Router: router.Field(), Kind: kind, Name: "front"}, &inGit, splits()[0])
		if router.Field() == "nginx" {
			assert.Empty(t, gitops.Advice([]gitops.Route{route}), "its Ingress is never edited")
			continue
		}
		s := advice(t, route)
		require.Len(t, s.IgnoreDifferences, 1, kind)
		rule := fluxRule{target{router.Resource().Group, kind, "front"}, s.IgnoreDifferences[0].JSONPointers}
		assert.Equal(t, rule.Target, s.IgnoreDifferences[0].target)
		assert.Equal(t, []string{"RespectIgnoreDifferences=true"}, s.SyncPolicy.SyncOptions)
		assert.Equal(t, []fluxRule{rule}, s.Ignore)
		assert.Equal(t, []fluxRule{rule}, s.DriftDetection.Ignore)

		for i, split := range splits() {
			live := inGit.DeepCopy()
			if err := router.Apply(live, split); i > 0 && err != nil {
				continue // not every router has every feature
			}
			require.NotEqual(t, without(t, &inGit, nil), without(t, live, nil), "%s, split %d", kind, i)
			assert.JSONEq(t, without(t, &inGit, rule.Paths), without(t, live, rule.Paths), "%s, split %d", kind, i)
		}
	}
}

func TestAnOwnersActionIsIgnoredAloneSoThatTheRulesStillSync(t *testing.T) {
	var ingress unstructured.Unstructured
	require.NoError(t, yaml.Unmarshal([]byte(`{kind: Ingress, spec: {defaultBackend: {service: {name: root, port: {name: use-annotation}}}}, metadata: {annotations: {
alb.ingress.kubernetes.io/actions.root: '{"type": "forward", "forwardConfig": {"targetGroups": [{"serviceName": "shop", "servicePort": 80}]}}'}}}`), &ingress))
	s := advice(t, gitops.RouteOf(traffic.Route{Router: "alb", Kind: "Ingress", Name: "front"}, &ingress, splits()[0]))
	assert.Equal(t, []string{"/metadata/annotations/alb.ingress.kubernetes.io~1actions.root"}, s.Ignore[0].Paths)
}

func TestAdviceKeepsNamesAsText(t *testing.T) {
	for _, name := range []string{"404", "no", "1e3", "a, b: {c}", "shop.v2"} {
		var argo map[string]map[string]any
		require.NoError(t, yaml.Unmarshal([]byte(gitops.Advice([]gitops.Route{named("Ingress", name)})), &argo))
		assert.Equal(t, name, argo["spec"]["ignoreDifferences"].([]any)[0].(map[string]any)["name"])
	}
	assert.Empty(t, gitops.Advice(nil))
	assert.Len(t, advice(t, named("HTTPRoute", "a"), named("GRPCRoute", "b")).DriftDetection.Ignore, 2)
}

func TestExamplesFollowTheAdvice(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile("../../../../" + path)
		require.NoError(t, err)
		return string(text)
	}
	route := named("HTTPRoute", "checkout")
	want := advice(t, route)
	want.DriftDetection.Ignore = nil
	assert.Equal(t, want, parse(t, read("examples/gitops/argocd-application.yaml"), read("examples/gitops/flux-kustomization.yaml")))
	assert.Contains(t, read("docs/gitops.md"), gitops.Advice([]gitops.Route{route}))
}
