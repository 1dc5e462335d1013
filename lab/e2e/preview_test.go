package e2e

import (
	"net/http"
	"net/http/cookiejar"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/lab/internal/load"
)

func headerOrCookiePicksTheCanary(a *app) {
	a.managed(a.routed("percentages: [0, 50]", "header: {name: X-Preview, value: 'on'}", "cookie: {name: preview, value: 'v.2'}"))
	found := a.route()
	a.load(20)
	a.release("v2")
	a.atGate("canary-0")
	a.splits(a.probes(http.Header{"X-Preview": {"on"}}), 0, 10, 0)
	a.splits(a.probes(http.Header{"Cookie": {"cart=3; preview=v.2; theme=dark"}}), 0, 10, 0)
	for _, header := range []http.Header{{"X-Preview": {"off"}}, {"Cookie": {"preview=vx2"}}, {"Cookie": {"nopreview=v.2"}}} {
		assert.Equal(a, [3]int{10, 0, 0}, byGroup(load.Burst(a.probes(header), 10)), header)
	}
	assert.Zero(a, a.traffic.Snapshot().ByVersion["v2"])

	a.steer("advance")
	a.atGate("canary-50")
	a.splits(a.probes(http.Header{"X-Preview": {"on"}}), 10, 10, 0)
	a.steer("abort")
	a.leavesNoTrace(found)
	a.noRequestFailed()
}

func readyCanaryGetsNoRequestBeforeItsWeight(a *app) {
	a.managed(a.routed("percentages: [0, 50]"))
	found := a.route()
	// Pods start sooner than this router acts.
	a.lab.DelayRouter(a.shop.Namespace, time.Second)
	a.load(40)
	a.release("v2")
	a.atGate("canary-0")
	a.runs("1 canary v2, 1 control v1, 2 main v1")
	a.answered("v1", 40)
	a.steer("abort")
	a.leavesNoTrace(found)
	seen := a.noRequestDropped()
	assert.Equal(a, [3]int{seen.Total, 0, 0}, byGroup(seen))
}

func mirroredBadReleaseHarmsNobody(a *app) {
	a.judgeBy("minDuration: 5s, " + errorsMetric)
	a.managed(a.routed("percentages: [0, 50], analysis: {templates: [errors]}", "mirror: 100"))
	found := a.route()
	a.load(30)
	a.release("v2-errors")
	a.wait(1)
	assert.Equal(a, "AnalysisFailed", a.status().Reason)
	assert.Equal(a, "canary-0", a.status().Phase)
	a.leavesNoTrace(found)
	a.noRequestFailed()
	assert.Zero(a, a.traffic.Snapshot().ByVersion["v2-errors"])
}

func stickyClientsStayWithTheirGroup(a *app) {
	a.managed(a.routed("percentages: [50]", "stickyCookie: group"))
	found := a.route()
	a.release("v2")
	a.atGate("canary-50")
	a.splits(a.probes(nil), 10, 10, 0)
	visit := func(client *http.Client) string {
		answer, err := load.Get(a.Context(), client, a.probes(nil).URL, a.shop.Host())
		require.NoError(a, err)
		return answer.Version
	}
	clients := map[string]*http.Client{}
	a.until("each version has a client", func() bool {
		jar, err := cookiejar.New(nil)
		require.NoError(a, err)
		client := &http.Client{Jar: jar}
		clients[visit(client)] = client
		return len(clients) == 2
	})
	for version, client := range clients {
		for range 10 {
			assert.Equal(a, version, visit(client))
		}
	}
	a.steer("abort")
	a.leavesNoTrace(found)
	assert.Equal(a, "v1", visit(clients["v2"]))
}

// loadForSwitch returns a check that ends the load, and finds that v1 never answered once v2 had.
func (a *app) loadForSwitch() (check func()) {
	var firstNew, lastOld time.Time
	requests := a.shop.Requests(a.lab.Cluster)
	requests.Rate, requests.Observe = 40, func(r load.Request) {
		if r.Version == "v2" && firstNew.IsZero() {
			firstNew = r.Ended
		}
		if r.Version == "v1" && r.Sent.After(lastOld) {
			lastOld = r.Sent
		}
	}
	a.traffic = load.Start(a.Context(), requests)
	return func() {
		a.traffic.Stop()
		assert.True(a, lastOld.Before(firstNew), "v1 answered a request sent %s after v2's first answer", lastOld.Sub(firstNew))
	}
}

func blueGreenNeverShowsTheOldVersionAgain(a *app) {
	a.shop.Env["SHOP_READY_AFTER"] = "500ms"
	a.managed(a.routed("percentages: [0]", "switch: true"))
	found := a.route()
	switchedAtOnce := a.loadForSwitch()
	a.release("v2")
	a.atGate("canary-0")
	assert.Zero(a, a.traffic.Snapshot().ByVersion["v2"])
	a.steer("advance")
	a.wait(0)
	a.runs("2 main v2")
	a.leavesNoTrace(found)
	a.noRequestFailed()

	assert.Equal(a, 2, a.pods.ever("canary v2"))
	switchedAtOnce()
}
