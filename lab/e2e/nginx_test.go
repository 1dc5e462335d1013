package e2e

import (
	"net/http"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/lab/internal/cluster"
)

// Traefik reads the annotations in place of ingress-nginx.
func stockChartIsSplitByACanaryIngress(a *app) {
	// As at the defaults, the groups' pods end within the drain delay. Before 3.7.5, Traefik would send them requests while they terminate.
	_, upgrade := a.stockChart("percentages: [0, 12.5], drain: 1s, traffic: {nginx: {ingress: shop}, " + drainDelay +
		", header: {name: X-Preview, value: 'on'}, cookie: {name: preview, value: always}}")
	install := func(tag string, flags ...string) {
		out, err := upgrade(tag, append(flags, "--set=ingress.className="+cluster.NginxClass,
			`--set-json=ingress.annotations={"nginx.ingress.kubernetes.io/proxy-next-upstream": "off"}`)...)
		require.NoError(a, err, out)
	}
	install("v1", "--wait")
	require.NoError(a, a.shop.WaitServed(a.Context(), a.lab.Cluster))
	assert.Regexp(a, `nginx:\s+ingress: shop`, a.haldane(0, "init", "shop", "--no-analysis"))
	ingresses := func() string {
		return a.kubectl("get", "ingresses", "--output=jsonpath={.items[*].metadata.generation}")
	}
	a.load(20)

	install("v2")
	a.atGate("canary-0")
	a.splits(a.probes(nil), 20, 0, 0)
	a.splits(a.probes(http.Header{"X-Preview": {"on"}}), 0, 20, 0)
	a.splits(a.probes(http.Header{"Cookie": {"a=b; preview=always"}}), 0, 20, 0)
	a.steer("advance")
	a.atGate("canary-12-5")
	install("v2")
	a.splits(a.probes(nil), 30, 5, 5)

	a.steer("abort")
	a.wait(1)
	a.onlyTheUsersServiceIsLeft()
	assert.Equal(a, "1", ingresses(), "only the chart's Ingress is left, and it was never edited")
	a.noRequestFailed()
}
