package routers_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/traffic"
)

func withSubsets(step rollout.Split, subsets map[string]traffic.Subset) traffic.Split {
	return splitOf("shop", traffic.Split{Facts: traffic.Facts{Subsets: subsets}}, step)
}

func TestOnlyTheSubsetsWithTheAppsPodsAreSplit(t *testing.T) {
	found := parse(t, "VirtualService", `spec: {http: [{route: [
		{destination: {host: shop, subset: v1}, weight: 50}, {destination: {host: shop, subset: v2}, weight: 50}, {destination: {host: shop, subset: idle}, weight: 0}]}]}`)
	r, ours := found.DeepCopy(), traffic.Subset{Main: true, Next: true}
	apply(t, r, withSubsets(at(10_00).Split, map[string]traffic.Subset{"v1": {}, "v2": ours, "idle": {Main: true}}))
	assert.Equal(t, spec(parse(t, "VirtualService", `spec: {http: [{route: [{destination: {host: shop, subset: v1}, weight: 50},
		{destination: {host: shop-main, subset: v2}, weight: 40}, {destination: {host: shop-canary, subset: v2}, weight: 5},
		{destination: {host: shop-control, subset: v2}, weight: 5}, {destination: {host: shop, subset: idle}, weight: 0}]}]}`)), spec(r))
	requireHolds(t, r, withSubsets(at(10_00).Split, map[string]traffic.Subset{}))
	apply(t, r, zero("shop"))
	requireSame(t, found, r)
}

func TestASubsetThatCannotServeTheReleaseIsExplained(t *testing.T) {
	r := parse(t, "VirtualService", "spec: {tcp: [{route: [{destination: {host: shop.prod.svc.cluster.local, subset: v1}}]}]}")
	check := func(v1 traffic.Subset) error {
		return routerOf(r).Check(r, withSubsets(rollout.Split{}, map[string]traffic.Subset{"v1": v1}))
	}
	require.NoError(t, check(traffic.Subset{Next: true}))
	assert.ErrorContains(t, check(traffic.Subset{Selector: "version=v1", Main: true}), "selects {version=v1}, which the new version's pods do not have")
	err := check(traffic.Subset{Selector: "rollouts-pod-template-hash=abc"})
	assert.ErrorIs(t, err, traffic.ErrLeadsElsewhere)
	assert.ErrorContains(t, err, "they do not have the labels {rollouts-pod-template-hash=abc} of the subset v1")
}
