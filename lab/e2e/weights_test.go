package e2e

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/lab/internal/load"
	"github.com/haldane-dev/haldane/lab/internal/sample"
	"github.com/haldane-dev/haldane/lab/internal/shop"
)

// weightScenarios run once for each router.
func weightScenarios() []scenario {
	return []scenario{
		lateRouterDropsNoRequest, sharesFollowTheWeights, routeIsLeftAsFound, groupIsListedOnlyWhileReady,
		readyCanaryGetsNoRequestBeforeItsWeight, blueGreenNeverShowsTheOldVersionAgain, appScaledToZeroAndBackGoesOn,
	}
}

func gatewayScenarios() []scenario {
	return []scenario{
		headerOrCookiePicksTheCanary, grpcCallsAreSplit, everyRuleRouteAndPortIsSplit, routeThatTheGatewayRefusesIsNamed,
		groupsHaveTheServicesPolicyAndSettings, policyThatCannotBeCopiedBlocks, everyServiceIsSplitOrPinned,
	}
}

func traefikScenarios() []scenario {
	return []scenario{
		mirroredBadReleaseHarmsNobody, crashingCanaryGoesAndMainScales, virtualServiceIsSplitOnceIstioIsInstalled, stickyClientsStayWithTheirGroup,
		dilutedDisruptionBudgetIsPointedOut, stockChartIsSplitByACanaryIngress,
	}
}

func killedRoutedScenarios() []scenario {
	return []scenario{routedRolloutGoesOnWhereItWas, routeIsRestoredForACanaryRemovedMeanwhile}
}

func sharesFollowTheWeights(a *app) {
	a.managed(a.routed("percentages: [0.5, 25, 60]"))
	found := a.route()
	a.load(20)
	a.release("v2")
	for _, phase := range []struct {
		name, pods string
		split      []int
	}{
		{"canary-0-5", "1 canary v2, 1 control v1, 2 main v1", []int{198, 1, 1}},
		{"canary-25", "1 canary v2, 1 control v1, 2 main v1", []int{20, 10, 10}},
		{"canary-60", "2 canary v2, 2 main v1", []int{16, 24, 0}},
	} {
		a.atGate(phase.name)
		a.splits(a.probes(nil), phase.split...)
		a.runs(phase.pods)
		a.steer("advance")
	}
	a.wait(0)
	a.runs("2 main v2")
	a.leavesNoTrace(found)
	a.matchesGit(a.shop.Manifests())
	a.noRequestFailed()
}

func routeIsLeftAsFound(a *app) {
	asFlux := []string{"--server-side", "--field-manager=gitops"}
	a.apply(a.shop.Manifests(), asFlux...)
	require.NoError(a, a.shop.WaitServed(a.Context(), a.lab.Cluster))
	a.manage(a.routed(byHand))
	found := a.route()
	a.load(20)
	for i, end := range []func(){func() { a.steer("abort") }, func() { a.kubectl("delete", "canary/shop") }} {
		tag := fmt.Sprint("v", i+2)
		a.shop.Image = "shop:" + tag
		a.apply(a.shop.Manifests(), asFlux...)
		a.answered(tag, 1)
		end()
		a.leavesNoTrace(found)
		a.runs("2 main v1")
		a.matchesGit(a.shop.Route(), asFlux...)
	}
	a.noRequestFailed()
}

func lateRouterDropsNoRequest(a *app) {
	const lateness = 10 * time.Second
	a.shop.Replicas = 1
	a.managed("percentages: [25], traffic: {" + a.shop.Traffic() + "}")
	found := a.route()
	a.lab.DelayRouter(a.shop.Namespace, lateness)
	a.load(20)
	released := time.Now()
	a.releaseAlone("v2")
	a.answered("v2", 1)
	assert.Greater(a, time.Since(released), 2*lateness, "the router should have been late to pin main, and late to list the canary")

	a.steer("promote")
	a.wait(0)
	a.runs("1 main v2")
	a.leavesNoTrace(found)
	a.noRequestFailed()
}

func groupIsListedOnlyWhileReady(a *app) {
	unready := func(b *shop.Behaviour) { b.Unready = true }
	a.managed(a.routed(byHand))
	a.load(20)
	mend := a.disturb(unready, "canary")
	a.release("v2")
	a.runs("1 canary v2 unready, 1 control v1, 2 main v1")
	a.answered("v1", 20)
	assert.False(a, a.routeNames("shop-canary"))
	mend()
	a.answered("v2", 1)
	a.noRequestFailed()

	// Requests can fail until the router hears of it. What must not follow is a route that stays broken.
	mend = a.disturb(unready, "canary")
	a.until("the canary is unlisted", func() bool { return !a.routeNames("shop-canary") })
	a.until("every request is served", func() bool {
		seen := load.Burst(a.probes(nil), 40)
		return seen.Failed() == 0 && seen.ByVersion["v1"].Answered == 40
	})
	mend()
	a.answered("v2", 5)
}

func grpcCallsAreSplit(a *app) {
	// If a group's Service lost its appProtocol, Traefik would dial made-up addresses past the lab's proxy.
	interfaces, err := net.Interfaces()
	require.NoError(a, err)
	if slices.ContainsFunc(interfaces, func(i net.Interface) bool { return i.Flags&(net.FlagUp|net.FlagLoopback) == net.FlagUp }) {
		a.Skip("needs a network namespace that has only loopback, as `make test` makes")
	}
	a.shop.Router, a.shop.Env["SHOP_LATENCY"] = sample.GRPCRoute, "1ms"
	a.managed(a.routed(byHand))
	found := a.route()
	a.load(20)
	a.release("v2")
	a.atGate("canary-25")
	a.splits(a.probes(nil), 10, 5, 5)
	a.steer("promote")
	a.wait(0)
	a.leavesNoTrace(found)
	a.noRequestFailed()
}

// twoRoutes lead to two ports of the shop, and in one rule to a Service that is not the Canary's.
const twoRoutes = `---
apiVersion: v1
kind: Service
metadata: {name: shop}
spec: {selector: {app: shop}, ports: [{name: http, port: 80, targetPort: http}, {name: admin, port: 81, targetPort: 8080}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: shop, annotations: {team: checkout}}
spec:
  parentRefs: [{name: lab, namespace: default}]
  hostnames: [HOST]
  rules:
  - backendRefs: [{name: shop, port: 80}]
  - {matches: [{path: {value: /admin}}], backendRefs: [{name: shop, port: 81}]}
  - {matches: [{path: {value: /mixed}}], backendRefs: [{name: shop, port: 80, weight: 2}, {name: legacy, port: 80, weight: 1}]}
  - {matches: [{path: {value: /legacy}}], backendRefs: [{name: legacy, port: 80}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: internal}
spec:
  parentRefs: [{name: lab, namespace: default}]
  hostnames: [internal.HOST]
  rules: [{backendRefs: [{name: shop, port: 81}]}]
`

func everyRuleRouteAndPortIsSplit(a *app) {
	a.shop.Env["SHOP_LATENCY"] = "1ms"
	legacy := sample.App{Name: "legacy", Namespace: a.shop.Namespace, Router: a.shop.Router, Replicas: 1, Image: "shop:legacy", Env: a.shop.Env}
	require.NoError(a, legacy.Deploy(a.Context(), a.lab.Cluster))
	a.deploy()
	a.apply(strings.ReplaceAll(twoRoutes, "HOST", a.shop.Host()))
	a.manage("percentages: [25], traffic: {gatewayAPI: {httpRoutes: [shop, internal]}, " + drainDelay + "}")
	specs := func() string {
		return a.kubectl("get", "httproutes", "--output=jsonpath={.items[*].spec}{.items[*].metadata.annotations}")
	}
	found := specs()
	to := func(subdomain, path string) load.Options {
		return load.Options{URL: a.lab.TraefikURL + path, Host: subdomain + a.shop.Host()}
	}

	a.releaseAlone("v2")
	a.atGate("canary-25")
	for _, requests := range []load.Options{to("", "/"), to("", "/admin"), to("internal.", "/")} {
		a.splits(requests, 10, 5, 5)
	}
	a.splits(to("", "/mixed"), 8+8, 4, 4) // the other Service keeps its third
	assert.Equal(a, 12, load.Burst(to("", "/legacy"), 12).ByVersion["legacy"].Answered)

	a.steer("abort")
	a.wait(1)
	a.onlyTheUsersServiceIsLeft()
	assert.Equal(a, found, specs())
}

func routedRolloutGoesOnWhereItWas(a *app) {
	a.shop.Router = sample.TraefikService
	a.managed(a.routed(byHand))
	found := a.route()
	a.load(20)
	a.release("v2")
	a.atGate("canary-25")
	before := a.rollout().Status.Phases[0]
	a.withoutDaemon(func() { a.splits(a.probes(nil), 20, 10, 10) })
	a.steer("advance")
	a.atGate("canary-50")
	a.splits(a.probes(nil), 20, 20, 0)
	assert.Equal(a, before.ServingAt, a.rollout().Status.Phases[0].ServingAt)
	assert.Empty(a, a.rollout().Status.Phases[0].Unjudged)
	a.steer("abort")
	a.leavesNoTrace(found)
	a.noRequestFailed()
}

func routeIsRestoredForACanaryRemovedMeanwhile(a *app) {
	a.shop.Router = sample.HTTPRoute
	a.managed(a.routed(byHand))
	found := a.route()
	a.load(20)
	a.release("v2")
	a.atGate("canary-25")
	a.withoutDaemon(func() { a.kubectl("delete", "canary/shop") })
	a.leavesNoTrace(found)
	a.runs("2 main v1")
	a.noRequestFailed()
}
