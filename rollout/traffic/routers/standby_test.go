package routers_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/traffic"
)

func TestServicesOnStandbyChangeNoShareAndLeaveNoTrace(t *testing.T) {
	forEachKind(t, func(t *rapid.T, k kit) {
		found := k.draw(t)
		r, before := found.DeepCopy(), k.shares(t, found)
		splits := map[string]traffic.Split{"shop": zero("shop"), "cart": zero("cart")}
		for range rapid.IntRange(1, 6).Draw(t, "steps") {
			app, step := rapid.SampledFrom([]string{"shop", "cart"}).Draw(t, "app"), k.drawStep(t)
			step.Standby = rollout.Backends(rapid.IntRange(0, 15).Draw(t, "standby"))
			splits[app] = splitOf(app, k.features, step)
			apply(t, r, splits[app])
			require.Equal(t, divided(before, splits), k.shares(t, r))
			requireHolds(t, r, splits["shop"])
			requireHolds(t, r, splits["cart"])
		}
		apply(t, r, zero("shop"))
		apply(t, r, zero("cart"))
		requireSame(t, found, r)
	})
}

func TestABackendThatItsOwnerSwitchedOffIsNotTakenForOneOnStandby(t *testing.T) {
	found := parse(t, "HTTPRoute", `spec: {rules: [{backendRefs: [{name: shop, port: 80}]},
		{matches: [{path: {value: /old}}], backendRefs: [{name: shop, port: 80}, {name: shop, port: 80, weight: 0}]}]}`)
	r := found.DeepCopy()
	apply(t, r, splitOf("shop", traffic.Split{}, rollout.Split{Pinned: true, Standby: rollout.UsersService}))
	apply(t, r, zero("shop"))
	requireSame(t, found, r)
}
