package routers_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/traffic"
	"github.com/haldane-dev/haldane/rollout/traffic/edit"
)

// httpRoute spells its one rule's backends as "shop=3 legacy=1".
func httpRoute(t *testing.T, backends string) *route {
	var refs []string
	for backend := range strings.FieldsSeq(backends) {
		refs = append(refs, "{port: 80, name: "+strings.Replace(backend, "=", ", weight: ", 1)+"}")
	}
	return parse(t, "HTTPRoute", "spec: {rules: [{backendRefs: ["+strings.Join(refs, ", ")+"]}]}")
}

func refsOf(r *route) []object { return edit.Objects(edit.Objects(spec(r)["rules"])[0]["backendRefs"]) }

func weightsOf(r *route) string {
	var backends []string
	for _, ref := range refsOf(r) {
		backends = append(backends, fmt.Sprint(ref["name"], "=", ref["weight"]))
	}
	return strings.Join(backends, " ")
}

func TestWeightsAreScaledNoMoreThanTheyMust(t *testing.T) {
	for _, c := range []struct {
		found   string
		percent rollout.Percent
		want    string
	}{
		{"shop=1", 20_00, "shop-main=60 shop-canary=20 shop-control=20"},
		{"shop=1", 50, "shop-main=198 shop-canary=1 shop-control=1"},
		{"shop=1", 1, "shop-main=9998 shop-canary=1 shop-control=1"},
		{"shop=1", 0, "shop-main=1"},
		{"shop=1", rollout.Whole, "shop-canary=1"},
		{"legacy=20 shop=80", 5_00, "legacy=20 shop-main=72 shop-canary=4 shop-control=4"},
		{"legacy=10 shop=90", 5_00, "legacy=20 shop-main=162 shop-canary=9 shop-control=9"},
		{"legacy=1 shop=1", 50_00, "legacy=2 shop-main=1 shop-canary=1"},
		{"shop=0 shop=1", rollout.Whole, "shop=0 shop-canary=1"},
		{"shop=999999", 5_00, "shop-main=90 shop-canary=5 shop-control=5"},
		{"legacy=999 shop=333", 1, "legacy=30000 shop-main=9998 shop-canary=1 shop-control=1"},
	} {
		t.Run(fmt.Sprint(c.found, " at ", c.percent), func(t *testing.T) {
			r := httpRoute(t, c.found)
			for _, split := range []traffic.Split{at(c.percent), at(25_00), at(c.percent)} {
				apply(t, r, split)
			}
			assert.Equal(t, c.want, weightsOf(r))
			apply(t, r, zero("shop"))
			requireSame(t, httpRoute(t, c.found), r)
		})
	}
}

func TestAShareThatCannotBeExactChangesNothing(t *testing.T) {
	r := httpRoute(t, "legacy=999 shop=1")
	assert.ErrorContains(t, routerNamed("HTTPRoute").Apply(r, at(1)), "spec.rules[0].backendRefs: an exact 0.01% needs weights above the router's maximum of 1000000")
	requireSame(t, httpRoute(t, "legacy=999 shop=1"), r)
}

func TestAWeightEditedMeanwhileKeepsItsShare(t *testing.T) {
	for weight, want := range map[int64]string{60: "legacy=3 shop=1", 7: "legacy=7 shop=20"} {
		r := httpRoute(t, "legacy=1 shop=1")
		apply(t, r, at(5_00))
		refsOf(r)[0]["weight"] = weight
		requireHolds(t, r, at(5_00))
		apply(t, r, zero("shop"))
		requireSame(t, httpRoute(t, want), r)
	}
}

func TestTheGroupsWeightsArePutRight(t *testing.T) {
	r := httpRoute(t, "shop=1")
	apply(t, r, at(5_00))
	refsOf(r)[1]["weight"] = int64(0)
	apply(t, r, at(5_00))
	assert.Equal(t, divided(shares{"<nil>": {"shop:80": "1"}}, map[string]traffic.Split{"shop": at(5_00)}), gatewayKit("HTTPRoute", traffic.Split{}).shares(t, r))
}

func TestOnlyTheServiceItselfIsSplit(t *testing.T) {
	for kind, manifest := range map[string]string{
		"HTTPRoute": `spec: {rules: [{backendRefs: [{name: shop, port: 80, namespace: test}, {name: shop, port: 80, weight: 0},
			{name: shop, port: 80, kind: ServiceImport, group: multicluster.x-k8s.io}, {name: shop, port: 80, group: example.com}]}]}`,
		"TraefikService": "spec: {weighted: {services: [{name: shop, kind: TraefikService}, {name: shop, namespace: test, port: 80}, {name: shop@file}]}}",
		"VirtualService": `spec: {http: [{route: [{destination: {host: shop.test.svc.cluster.local}}]}, {route: [{destination: {host: shop.example.com}}]},
			{route: [{destination: {host: shop.prod}}]}, {route: [{destination: {host: shop}}, {destination: {host: legacy}, weight: 100}]}]}`,
		"Ingress": "spec: {defaultBackend: {service: {name: shop}}, rules: [{http: {paths: [{backend: {resource: {name: shop}}}]}}, {host: a}]}",
	} {
		assert.ErrorContains(t, routerNamed(kind).Check(parse(t, kind, manifest), zero("shop")), "no backend sends traffic to the Service shop", kind)
	}
}

func TestTheNoteIsBounded(t *testing.T) {
	virtualService := func(rules int) *route {
		r := parse(t, "VirtualService", "spec: {}")
		var http []any
		for i := range rules {
			http = append(http, object{"name": fmt.Sprint(i), "route": []any{object{"destination": object{"host": "shop"}}}})
		}
		spec(r)["http"] = http
		return r
	}
	r := virtualService(500)
	apply(t, r, at(5_00))
	assert.Less(t, len(r.GetAnnotations()[edit.Annotation]), 64<<10)
	require.ErrorContains(t, routerNamed("VirtualService").Apply(virtualService(800), at(5_00)), "divide them among several routes")
}
