package e2e

import (
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/lab/internal/load"
	"github.com/haldane-dev/haldane/lab/internal/sample"
)

// second gives the app another Service, and a route of the given kind to that. An Ingress passes no router of Haldane's:
// it follows the Service's endpoints, as any caller does.
func (a *app) second(name string, router sample.Router) load.Options {
	other := a.shop
	other.Name, other.Router = name, router
	service := other.Service()
	service.Spec.Selector, service.Labels = a.shop.Service().Spec.Selector, map[string]string{"scraped": "yes"}
	a.apply(a.document(service) + other.Route())
	requests := other.Requests(a.lab.Cluster)
	a.until("Service "+name+" answers", func() bool { return load.Burst(requests, 1).Failed() == 0 })
	return requests
}

func (a *app) versionsAt(requests load.Options) (versions []string) {
	for version := range load.Burst(requests, 10).ByVersion {
		versions = append(versions, version)
	}
	return versions
}

func servicesAreSwitchedWithNoRouter(a *app) {
	a.deploy()
	preview := a.second("preview", sample.Ingress)
	found := a.service("shop").Spec
	a.manage("percentages: [0], traffic: {switch: true, previewService: preview, drainDelay: 2s}")
	switchedAtOnce := a.loadForSwitch()
	a.release("v2")
	a.atGate("canary-0")
	assert.Equal(a, []string{"v2"}, a.versionsAt(preview))
	// Neither kind of sync takes the pin away.
	a.apply(a.document(a.shop.Service()), "--server-side", "--force-conflicts")
	_, err := a.tryKubectl(a.document(a.shop.Service()), "replace", "--filename=-", "--validate=ignore")
	require.NoError(a, err)
	a.answered("v1", 20)
	assert.Zero(a, a.traffic.Snapshot().ByVersion["v2"])

	a.steer("advance")
	a.wait(0)
	a.until("the Service is as it was applied", func() bool { return !strings.Contains(a.document(a.service("shop")), "haldane.dev/bridge") })
	a.runs("2 main v2")
	a.noRequestFailed()
	assert.Equal(a, found, a.service("shop").Spec)
	switchedAtOnce()
}

func everyServiceIsSplitOrPinned(a *app) {
	a.deploy()
	mesh, direct := a.second("mesh", sample.TraefikService), a.second("direct", sample.Ingress)
	a.manage(a.routed("percentages: [0, 25]", "traefik: {traefikService: mesh}"))
	found := a.route()
	a.load(20)
	direct.Rate = 20
	callers := load.Start(a.Context(), direct)
	a.release("v2")
	a.atGate("canary-0")
	a.until("the groups' pods can be scraped as the Service's are", func() bool {
		pods := a.kubectl("get", "endpointslices", "--selector=scraped=yes,kubernetes.io/service-name=direct-scrape", "--output=jsonpath={..targetRef.name}")
		return strings.Contains(pods, "shop-canary") && strings.Contains(pods, "shop-control")
	})
	assert.Equal(a, []string{"v1"}, a.versionsAt(direct))
	assert.Zero(a, callers.Snapshot().ByVersion["v2"])

	a.steer("advance")
	a.atGate("canary-25")
	a.splits(a.probes(nil), 20, 10, 10)
	mesh.URL += "/healthz"
	a.splits(mesh, 20, 10, 10)
	a.steer("abort")
	a.leavesNoTrace(found)
	a.noRequestFailed()
	seen := callers.Stop()
	assert.Zero(a, seen.Failed(), seen.String())
}
