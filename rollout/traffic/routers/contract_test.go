package routers_test

import (
	"cmp"
	"flag"
	"math/big"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/traffic"
	"github.com/haldane-dev/haldane/rollout/traffic/edit"
)

// TestMain sets defaults that -rapid.seed and -rapid.checks override.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "15", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func forEachKind(t *testing.T, property func(*rapid.T, kit)) {
	for _, k := range kits() {
		t.Run(k.kind, rapid.MakeCheck(func(t *rapid.T) { property(t, k) }))
	}
}

func zero(service string) traffic.Split { return splitOf(service, traffic.Split{}, rollout.Split{}) }

func preview() rollout.Split { return rollout.Split{Pinned: true, Canary: true, Control: true} }

func at(percent rollout.Percent) traffic.Split {
	return splitOf("shop", traffic.Split{}, rollout.Split{Pinned: true, Canary: true, Control: percent <= 25_00, Percent: percent})
}

func apply(t require.TestingT, r *route, split traffic.Split) {
	had, copied := r.Object, r.DeepCopy().Object
	require.NoError(t, routerOf(r).Apply(r, split))
	require.True(t, edit.Equal(copied, had), "the controller shares what a route had")
	if routerOf(r).Field() == "nginx" {
		keepSurroundings(t, r, split)
	}
}

func requireSame(t require.TestingT, want, got *route) {
	if !edit.Equal(want.Object, got.Object) {
		require.Equal(t, text(want), text(got))
	}
}

func requireHolds(t require.TestingT, r *route, split traffic.Split) {
	again := r.DeepCopy()
	apply(t, again, split)
	require.Equal(t, r.Object, again.Object, "%s sees a change", split.Service)
}

// divided is what splits must make of the shares.
func divided(before shares, splits map[string]traffic.Split) shares {
	after := shares{}
	for rule, backends := range before {
		for backend, fraction := range backends {
			share, _ := new(big.Rat).SetString(fraction)
			service, port, _ := strings.Cut(backend, ":")
			split := splits[service]
			main, canary, control := split.Weights()
			if split.Pinned {
				backend = service + "-main:" + port
			}
			for name, part := range map[string]rollout.Percent{backend: main, service + "-canary:" + port: canary, service + "-control:" + port: control} {
				after.add(rule, name, new(big.Rat).Mul(share, big.NewRat(int64(part), int64(rollout.Whole))))
			}
		}
	}
	return after
}

func TestAppsShareARouteExactlyAndGiveItBack(t *testing.T) {
	forEachKind(t, func(t *rapid.T, k kit) {
		found := k.draw(t)
		r, before := found.DeepCopy(), k.shares(t, found)
		splits := map[string]traffic.Split{"shop": zero("shop"), "cart": zero("cart")}
		move := func(split traffic.Split) {
			splits[split.Service] = split
			apply(t, r, split)
			require.Equal(t, divided(before, splits), k.shares(t, r))
			requireHolds(t, r, splits["shop"])
			requireHolds(t, r, splits["cart"])
		}
		apps := []string{"shop", "cart"}
		for range rapid.IntRange(1, 6).Draw(t, "steps") {
			move(splitOf(rapid.SampledFrom(apps).Draw(t, "app"), k.features, k.drawStep(t)))
		}
		checked := splits["shop"]
		checked.Facts = at(0).Facts
		require.NoError(t, routerNamed(k.kind).Check(r, checked))
		for _, app := range rapid.Permutation(apps).Draw(t, "ends") {
			move(zero(app))
		}
		requireSame(t, found, r)
	})
}

func TestAGroupWithoutTrafficIsNotListed(t *testing.T) {
	forEachKind(t, func(t *rapid.T, k kit) {
		r, step := k.draw(t), k.drawStep(t)
		apply(t, r, at(5_00))
		apply(t, r, splitOf("shop", traffic.Split{}, step))
		main, canary, control := step.Weights()
		for group, listed := range map[string]bool{"shop-main": step.Pinned && main > 0, "shop-canary": canary > 0, "shop-control": control > 0} {
			require.Equal(t, listed, strings.Contains(text(r), group), group)
		}
	})
}

func TestTheOwnersEditsSurvive(t *testing.T) {
	forEachKind(t, func(t *rapid.T, k kit) {
		want := k.draw(t)
		r := want.DeepCopy()
		for _, change := range rapid.Permutation(k.edits).Draw(t, "edits") {
			split := splitOf("shop", k.features, k.drawStep(t))
			apply(t, r, split)
			change(r)
			change(want)
			if rapid.Bool().Draw(t, "looks again") {
				apply(t, r, split)
				require.Equal(t, divided(k.shares(t, want), map[string]traffic.Split{"shop": split}), k.shares(t, r))
			}
		}
		apply(t, r, zero("shop"))
		requireSame(t, want, r)
	})
}

func TestARouteThatWasResetIsSplitAgainOrLeftAlone(t *testing.T) {
	forEachKind(t, func(t *rapid.T, k kit) {
		old, split := k.draw(t), splitOf("shop", k.features, k.drawStep(t))
		found := old.DeepCopy()
		if old.GetKind() != "Ingress" && rapid.Bool().Draw(t, "to another manifest") {
			found = k.draw(t)
		}
		apply(t, old, split)
		r := found.DeepCopy()
		if rapid.Bool().Draw(t, "annotations stay") {
			for key, value := range old.GetAnnotations() {
				if _, inManifest := found.GetAnnotations()[key]; !inManifest {
					edit.Annotate(r, key, value, true)
				}
			}
		}
		require.Equal(t, k.shares(t, found), k.shares(t, r), "what is left behind does no harm")
		if rapid.Bool().Draw(t, "split again") {
			apply(t, r, split)
			require.Equal(t, divided(k.shares(t, found), map[string]traffic.Split{"shop": split}), k.shares(t, r))
		}
		apply(t, r, zero("shop"))
		requireSame(t, found, r)
	})
}

func TestNoShareDependsOnTheNote(t *testing.T) {
	list := `{"lists":[{"rule":"","groups":["shop-main","shop-canary"],`
	notes := []string{"", "{", "null", "[]", `{"lists":[{}]}`, strings.Repeat(" ", 70_000) + "{}",
		list + `"times":-5}]}`, list + `"times":9e99}]}`, list + `"times":2147483647,"over":2147483646}]}`,
		list + `"times":7,"over":3,"zero":true,"bare":["shop:80","cart:80","legacy:80"]}]}`,
		`{"kept":{"service-weights":{"text":"=[","for":["shop"]}}}`, `{"kept":{"x":{"for":[]}}}`,
	}
	forEachKind(t, func(t *rapid.T, k kit) {
		r := k.draw(t)
		before, split := k.shares(t, r), splitOf("shop", k.features, k.drawStep(t))
		apply(t, r, split)
		note := rapid.SampledFrom(notes).Draw(t, "note")
		edit.Annotate(r, edit.Annotation, note, note != "")
		if rapid.Bool().Draw(t, "goes on") {
			apply(t, r, at(25_00))
			require.Equal(t, divided(before, map[string]traffic.Split{"shop": at(25_00)}), k.shares(t, r))
		}
		apply(t, r, zero("shop"))
		require.Equal(t, before, k.shares(t, r))
		require.NotContains(t, text(r), "shop-")
		require.NotContains(t, text(r), "haldane")
	})
}

func TestAForeignRouteIsRefusedAndUntouched(t *testing.T) {
	for _, k := range kits() {
		t.Run(k.kind, func(t *testing.T) {
			router := routerNamed(k.kind)
			for _, found := range []*route{rapid.Custom(k.draw).Example(1), parse(t, k.kind, "{}"),
				parse(t, k.kind, "spec: {rules: [1, {}], http: [{route: 5}, {route: [{}]}], weighted: {services: [null]}, mirroring: 3}")} {
				r, split := found.DeepCopy(), splitOf("search", k.features, preview())
				assert.ErrorContains(t, router.Check(r, zero("search")), "the Service search")
				assert.ErrorContains(t, router.Apply(r, split), "the Service search")
				assert.NoError(t, router.Apply(r, zero("search")))
				assert.Equal(t, found, r)
				assert.Equal(t, rollout.RouterStatus{Answer: rollout.RouterSilent}, router.Status(r))
			}
		})
	}
}

func TestRoutersCanDoWhatValidationLetsThrough(t *testing.T) {
	assert.Nil(t, routerNamed("TCPRoute"))
	lone := map[string]*route{
		"HTTPRoute":      parse(t, "HTTPRoute", "spec: {rules: [{backendRefs: [{name: shop, port: 80}]}]}"),
		"GRPCRoute":      parse(t, "GRPCRoute", "spec: {rules: [{backendRefs: [{name: shop, port: 80}]}]}"),
		"TraefikService": parse(t, "TraefikService", "spec: {weighted: {services: [{name: shop, port: 80}]}}"),
		"VirtualService": parse(t, "VirtualService", "spec: {http: [{route: [{destination: {host: shop}}]}]}"),
		"traefikV1":      ingress(t, "", "/ shop"),
		"nginx":          ingressFor(t, "nginx", "{}", "/ shop"),
		"alb":            ingressFor(t, "alb", "{}", "/ shop"),
	}
	for _, choice := range traffic.Routers(&v1alpha1.Traffic{
		GatewayAPI: &v1alpha1.GatewayAPI{}, Traefik: &v1alpha1.Traefik{}, Istio: &v1alpha1.Istio{}, TraefikV1: &v1alpha1.TraefikV1{},
		Nginx: &v1alpha1.Nginx{}, ALB: &v1alpha1.ALB{},
	}) {
		for _, fields := range choice.Routes {
			for _, c := range []struct {
				features traffic.Split
				can      bool
				step     rollout.Split
			}{
				{traffic.Split{Header: traffic.Match{Name: "x", Value: "y"}}, choice.Matches, preview()},
				{traffic.Split{Cookie: traffic.Match{Name: "x", Value: "always"}}, choice.Matches, preview()},
				{traffic.Split{Mirror: 10_00}, choice.Mirrors, preview()},
				{traffic.Split{StickyCookie: "x"}, choice.Sticks, at(5_00).Split},
			} {
				found := cmp.Or(lone[choice.Field], lone[fields.Kind])
				plain, featured := found.DeepCopy(), found.DeepCopy()
				apply(t, plain, splitOf("shop", traffic.Split{}, c.step))
				split := splitOf("shop", c.features, c.step)
				if routerOf(found).Apply(featured, split) == nil {
					apply(t, featured, split)
				}
				assert.Equal(t, c.can, text(featured) != text(found) && text(featured) != text(plain), "%s %+v", choice.Field, c.features)
				apply(t, featured, zero("shop"))
				requireSame(t, found, featured)
			}
		}
	}
}
