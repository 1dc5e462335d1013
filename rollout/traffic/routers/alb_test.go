package routers_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/traffic"
	"github.com/haldane-dev/haldane/rollout/traffic/alb"
)

func withAction(t *testing.T, groups, more string) *route {
	return ingressFor(t, "alb", fmt.Sprintf(`{%sactions.root: '{"type": "forward", "forwardConfig": {"targetGroups": [%s]%s}}'}`, albPrefix, groups, more), "/ root use-annotation")
}

const shopGroup = `{"serviceName": "shop", "servicePort": 80, "weight": 100}`

func firstAction(t *testing.T, r *route) (name string, action forward) {
	name = typed(t, r.Object).Spec.Rules[0].HTTP.Paths[0].Backend.Service.Name
	return name, actionOf(t, r, name)
}

func TestAnALBCarriesEveryPercentageThatValidationLetsThrough(t *testing.T) {
	for _, found := range []*route{ingressFor(t, "alb", "{}", "/ shop"), withAction(t, shopGroup, "")} {
		r, before := found.DeepCopy(), albShares(t, found)
		for percent := alb.Step; percent < rollout.Whole; percent += 7 * alb.Step {
			split := at(percent)
			split.Standby = rollout.UsersService
			apply(t, r, split)
			require.Equal(t, divided(before, map[string]traffic.Split{"shop": split}), albShares(t, r))
		}
		apply(t, r, zero("shop"))
		requireSame(t, found, r)
	}
}

func TestAWrappedBackendKeepsItsConditionsAndCanBeTheDefault(t *testing.T) {
	const long = "a-service-whose-name-is-as-long-as-its-groups-allow"
	found := ingressFor(t, "alb", fmt.Sprintf("{%[1]sconditions.%[2]s: '[1]', %[1]stransforms.%[2]s: '[2]'}", albPrefix, long), "/ "+long+" the-longest-one")
	spec(found)["defaultBackend"] = object{"service": object{"name": long, "port": object{"name": "the-longest-one"}}}
	r := found.DeepCopy()
	apply(t, r, splitOf(long, traffic.Split{}, at(5_00).Split))
	name, action := firstAction(t, r)
	assert.Len(t, action.ForwardConfig.TargetGroups, 3)
	assert.Equal(t, name, typed(t, r.Object).Spec.DefaultBackend.Service.Name)
	assert.Subset(t, r.GetAnnotations(), map[string]string{albPrefix + "conditions." + name: "[1]", albPrefix + "transforms." + name: "[2]"})

	stripped := r.DeepCopy()
	stripped.SetAnnotations(found.GetAnnotations())
	for _, r := range []*route{r, stripped} {
		apply(t, r, zero(long))
		requireSame(t, found, r)
	}
}

func TestStickinessIsOnWhileTheSplitNeedsIt(t *testing.T) {
	cookie, targets := traffic.Split{StickyCookie: "group"}, traffic.Split{}
	targets.ServiceAnnotations = map[string]string{albPrefix + "target-group-attributes": "stickiness.enabled=true, stickiness.lb_cookie.duration_seconds=60"}
	for _, c := range []struct {
		found    *route
		features traffic.Split
		seconds  int
	}{
		{ingressFor(t, "alb", "{}", "/ shop"), traffic.Split{}, 0},
		{ingressFor(t, "alb", "{}", "/ shop"), cookie, 3600},
		{ingressFor(t, "alb", "{}", "/ shop"), targets, 60},
		{withAction(t, shopGroup, ""), cookie, 3600},
		{withAction(t, shopGroup, `, "TargetGroupStickinessConfig": {"Enabled": false}`), targets, 60},
		{withAction(t, shopGroup, `, "TargetGroupStickinessConfig": {"Enabled": true, "DurationSeconds": 5}`), cookie, 5},
	} {
		r := c.found.DeepCopy()
		for _, percent := range []rollout.Percent{5_00, 50_00} {
			split := splitOf("shop", c.features, at(percent).Split)
			apply(t, r, split)
			requireHolds(t, r, split)
			_, action := firstAction(t, r)
			assert.Equal(t, c.seconds > 0, action.ForwardConfig.TargetGroupStickinessConfig.Enabled)
			assert.Equal(t, c.seconds, action.ForwardConfig.TargetGroupStickinessConfig.DurationSeconds)
		}
		switched := splitOf("shop", c.features, rollout.Split{Pinned: true, Canary: true, Percent: rollout.Whole, Standby: rollout.UsersService | rollout.MainService})
		apply(t, r, switched)
		requireHolds(t, r, switched)
		if _, action := firstAction(t, r); action.ForwardConfig.TargetGroupStickinessConfig.Enabled {
			assert.NotContains(t, fmt.Sprint(action.ForwardConfig.TargetGroups), "shop-main", "a cookie would keep clients on pods that are going")
		}
		apply(t, r, zero("shop"))
		requireSame(t, c.found, r)
	}
}

func TestWhatAnALBCannotDoIsRefused(t *testing.T) {
	const other = `, {"targetGroupARN": "arn", "weight": 1}`
	var authenticated traffic.Split
	authenticated.ServiceAnnotations = map[string]string{albPrefix + "auth-type": "oidc"}
	for cure, c := range map[string]struct {
		found *route
		split traffic.Split
	}{
		"there would be 6 target groups": {withAction(t, shopGroup+other+other, ""), zero("shop")},
		"smaller or rounder weights":     {ingressFor(t, "alb", "{}", "/ shop"), at(33_33)},
		"would stop authenticating":      {ingressFor(t, "alb", "{}", "/ shop"), splitOf("shop", authenticated, rollout.Split{})},
		"no backend sends traffic":       {withAction(t, shopGroup+",", ""), zero("shop")},
	} {
		assert.ErrorContains(t, routerOf(c.found).Check(c.found, c.split), cure)
	}
}

func TestAnALBIsBehindUntilItsBindingsMatchTheAction(t *testing.T) {
	r := ingressFor(t, "alb", "{}", "/ shop")
	apply(t, r, splitOf("shop", traffic.Split{}, rollout.Split{Standby: rollout.MainService}))
	for _, c := range []struct {
		bound  map[string]bool
		behind bool
	}{
		{nil, false},
		{map[string]bool{"shop": true}, true},
		{map[string]bool{"shop": true, "shop-main": false}, true},
		{map[string]bool{"shop": true, "shop-main": true}, false},
		{map[string]bool{"shop": true, "shop-main": true, "shop-canary": true}, true},
	} {
		split := zero("shop")
		split.Bound = c.bound
		assert.Equal(t, c.behind, routerOf(r).Traits(r, split).Behind, c.bound)
	}
}

func TestASlowHealthCheckLengthensTheWarmUp(t *testing.T) {
	r := ingressFor(t, "alb", "{"+albPrefix+`healthcheck-interval-seconds: "120"}`, "/ shop")
	_, warmUp := routerOf(r).Traits(r, zero("shop")).Pace(15 * time.Second)
	assert.Equal(t, 3*time.Minute, warmUp)
}
