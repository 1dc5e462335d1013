package server

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/haldane-dev/haldane/internal/console"
	"github.com/haldane-dev/haldane/lab/tools/browser"
	"github.com/haldane-dev/haldane/rollout/status"
)

func promoted(revision, spec, more string) fakeRollout {
	return fakeRollout{revision, spec, `stage: Promoted, phase: stable, endedAt: LATER, result: {reason: AnalysisPassed, message: every phase passed},
		phases: [{name: stable, percent: 100, outcome: Passed}], ` + more}
}

// inFirstPhase is an attempt at v2 that has evidence, but no verdict.
func inFirstPhase(spec, status, phase string) fakeRollout {
	return fakeRollout{"v2", "previous: v1, " + spec, `phase: first, ` + status + `, phases: [{name: first, canary: 1, startedAt: EARLIER, servingAt: EARLIER,
		rules: {analysis: http, maxDuration: 30m}, ` + phase + `, evidence: {at: LATER, result: {verdict: undecided, remaining: 2m,
		metrics: [{name: errors, verdict: undecided, sentence: "errors: 1% against 1%; a verdict would take about 2m more"}]}}},
		{name: stable, percent: 100, outcome: Pending}]`}
}

func waiting(name, reason, percent string) fakeApp {
	wait := "reason: " + reason + ", message: the canary is being compared"
	return fakeApp{name: name, status: "state: Progressing, phase: first, revision: v2, approved: v1, undoTo: v1, " + wait, rollouts: []fakeRollout{
		promoted("v1", "", ""),
		inFirstPhase("", "stage: Verifying, wait: {since: EARLIER, deadline: TOMORROW, "+wait+"}", "outcome: Running, percent: "+percent),
	}}
}

// observed is an app under a policy, whose releases are each given as an outcome.
func observed(name string, outcomes ...string) fakeApp {
	app := fakeApp{name: name, spec: "mode: observe", status: "state: Observing, policy: {names: [web], generated: true}, reason: " + outcomes[len(outcomes)-1]}
	for _, outcome := range outcomes {
		stage := "stage: Observed, endedAt: LATER, result: {reason: AnalysisFailed, message: the errors rose}"
		if outcome == "Judging" {
			stage = "stage: Observing"
		}
		app.rollouts = append(app.rollouts, fakeRollout{"v2", "previous: v1", stage + `, phase: observed, phases: [{name: observed, percent: 100}],
			observation: {outcome: ` + outcome + `, undo: kubectl rollout undo deployment/shop -n prod --to-revision=1}`})
	}
	return app
}

func nightOfTrouble() []fakeApp {
	const stable = "state: Stable, reason: Approved, revision: v1, approved: v1"
	receipt := func(verb, answer string) string {
		return "commands: [{action: " + verb + ", requestedBy: grace, reason: the cart is blank, at: LATER, outcome: Applied, message: " + answer + "}]"
	}
	aborted := inFirstPhase("", "stage: RolledBack, endedAt: LATER, result: {reason: Aborted, message: aborted}, "+receipt("retry", "it starts again"),
		"outcome: Interrupted, percent: 25, endedAt: LATER")
	dead, frozen, testers, retried := waiting("dead/gated", "WaitingForAdvance", "25"), waiting("prod/frozen", "WaitingForAdvance", "25"),
		waiting("prod/testers", "WaitingForAdvance", "0"), waiting("prod/retried", "Analysing", "25")
	dead.labels, testers.spec = "shard: dead", `traffic: {gatewayAPI: {httpRoute: shop}, header: {name: X-Canary, value: always}}`
	frozen.status += ", scheduleClosed: releases are frozen for the sale"
	retried.rollouts = []fakeRollout{retried.rollouts[0], aborted, retried.rollouts[1]}
	retried.rollouts[2].spec += "trigger: Retry"
	unwatched := observed("watched/unwatched", "Judging")
	unwatched.labels = "shard: dead"
	return []fakeApp{
		dead, frozen, testers, retried,
		unwatched, observed("watched/judging", "Judging"), observed("watched/bad", "WouldRollBack", "WouldRollBack"),
		{name: "dead/calm", labels: "shard: dead", status: stable},
		{name: "dead/forgotten", labels: "shard: none", status: stable},
		{name: "preprod/first", status: stable, rollouts: []fakeRollout{promoted("v1", "", "")}},
		{name: "prod/good", status: "state: Stable, revision: v2, approved: v2, undoTo: v1", rollouts: []fakeRollout{promoted("v1", "", ""), promoted("v2", "", "")}},
		{name: "prod/undone", status: stable, rollouts: []fakeRollout{
			promoted("v1", "", ""), promoted("v2", "", receipt("undo", "the template is now revision v1")), promoted("v1", "trigger: Return, previous: v2", ""),
		}},
		{name: "prod/smoked", status: stable + ", warning: {reason: RolledBack, message: the smoke test failed}", rollouts: []fakeRollout{{"v2", "", `
			stage: RolledBack, phase: stable, restoring: true, result: {reason: JobFailed, message: the smoke test failed}, phases: [{name: stable, percent: 100,
			outcome: Failed, jobs: [{job: smoke, hook: verify, outcome: Failed, startedAt: EARLIER, endedAt: LATER}]}]`}}},
	}
}

// night is a browser on a console.
type night struct {
	*browser.Browser
	server  *server
	cluster *fakeCluster
}

func (n night) open(path string) string {
	n.Open(n.server.url + path)
	return n.Text()
}

func (n night) all(selector string) any {
	return n.Eval(`[...document.querySelectorAll("` + selector + `")].filter(e => e.checkVisibility()).map(e => e.innerText.trim()).join(", ")`)
}

func TestTheConsoleNeverShowsWhatIsNotSo(t *testing.T) {
	t.Parallel()
	n := night{browser.Start(t), serve(t, startPrometheus(t)), newFakeCluster(t)}
	for _, app := range nightOfTrouble() {
		n.cluster.addApp(app)
	}
	n.server.pages = console.Options{
		Cluster: status.ClusterOf(n.cluster, nil), Key: "KEY", DaemonNamespace: "haldane-system",
		Runnable: func(command string) string { return command + " --context night" },
	}
	n.server.restart(0)
	n.open("/?key=KEY")
	// They share the browser, and the last stops the server.
	for _, check := range []func(*testing.T, night){
		rollbacksAreNotGreen, namespacesMatchWhole, aDeadDaemonShows, offersWouldBeAccepted, retriesAndUndosAreLinked,
		observedReleasesSayWhatIsLeftToDo, waitsAreToldInFull, noVerdictIsPromisedInVain, onlyTheEmptyGroupIsBlamed, mistypedAddressesGetAPage, aLostConnectionShows,
	} {
		check(t, n)
	}
	assert.Empty(t, n.Errors())
}

func rollbacksAreNotGreen(t *testing.T, n night) {
	n.open("/?q=rolled+back")
	assert.Equal(t, "smoked", n.all("#band-0 .who b"))
	assert.Equal(t, "Rolled back", n.all(".mark.bad"))
	assert.Contains(t, n.open("/apps/prod/smoked"), "Haldane put the last stable version back")
	assert.Contains(t, n.all("#timeline li"), "Job smoke: failed")
}

func namespacesMatchWhole(t *testing.T, n night) {
	n.open("/apps/prod/good")
	n.Press("prod")
	n.Sees("Needs a person")
	assert.NotContains(t, n.Text(), "preprod")
	n.open("/apps/preprod")
	assert.Equal(t, "first", n.all("[data-row] b"))
}

func aDeadDaemonShows(t *testing.T, n night) {
	list := n.open("/?q=dead/")
	assert.Contains(t, list, "This affects 3 apps")
	assert.Contains(t, list, "No Haldane daemon runs this Canary")
	assert.Equal(t, "Out of date", n.all(".mark"))
	assert.Empty(t, n.all("main .icon.good"))

	page := n.open("/apps/dead/gated")
	assert.Regexp(t, `daemon is not running\. There has been no update since .*\(6\dm ago\)`, page)
	assert.Contains(t, page, "kubectl get pods -n haldane-system -l app.kubernetes.io/name=haldane --context night")
	assert.Equal(t, "Out of date", n.all("h1"))
	assert.Empty(t, n.all("main .busy, main .waiting, #actions, .deadline"))
	assert.NotContains(t, page, "a verdict")
}

func offersWouldBeAccepted(t *testing.T, n night) {
	n.open("/apps/preprod/first")
	assert.Empty(t, n.all("#actions button"), "there is nothing to go back to")
	assert.Contains(t, n.open("/apps/prod/frozen"), "It cannot be promoted now: releases are frozen for the sale")
	assert.Equal(t, "Advance, Pause, Override schedule, Abort", n.all("#actions button"))

	assert.Contains(t, n.open("/apps/prod/good"), "Restore revision v1 (shop:v1) on every pod")
	n.Press("Undo")
	assert.Contains(t, n.all(":popover-open"), "shop:v1")
	n.Press("Confirm")
	n.Sees("It is done")
	assert.Equal(t, "v1", n.cluster.sent.Load().Revision, "it restores the version that it named, or nothing")
}

func retriesAndUndosAreLinked(t *testing.T, n night) {
	const who = `grace: "the cart is blank"`
	for app, before := range map[string]string{"undone": "Undone", "retried": "Rolled back at phase first"} {
		n.open("/apps/prod/" + app)
		assert.Contains(t, n.all("#hero"), who)
		n.Press("See " + app + "-2")
		n.Sees("An earlier rollout")
		assert.Equal(t, before, n.all("#hero.bad h1"))
		assert.Contains(t, n.all("#hero"), who)
		n.Press("See " + app + "-3")
		n.Sees("See " + app + "-2")
	}
	n.open("/apps/prod/undone")
	assert.Equal(t, "Earlier version restored, Undone, Promoted", n.all("#history .mark"))
}

func observedReleasesSayWhatIsLeftToDo(t *testing.T, n night) {
	n.open("/apps/watched/bad")
	assert.Equal(t, "Would roll back", n.all("#hero.bad h1"))
	assert.Contains(t, n.all("#remedy"), "The Deployment still has this version")
	assert.Equal(t, "kubectl rollout undo deployment/shop -n prod --to-revision=1 --context night", n.all("#remedy code"))
	assert.Empty(t, n.all("#actions button, #course"))
	assert.Contains(t, n.all("#settings"), "web, for which Haldane created this Canary", "a name gets no capital")
	assert.NotContains(t, n.open("/apps/watched/bad?rollout=bad-1"), "kubectl rollout undo", "it would undo a later release")

	n.open("/apps/watched/judging")
	assert.Equal(t, "Being judged", n.all("#hero.busy h1"))
	assert.Contains(t, n.open("/apps/watched/unwatched"), "daemon is not running")
	assert.Equal(t, "Out of date", n.all("h1"))
	assert.Empty(t, n.all("main .busy"))
	assert.NotContains(t, n.all("#hero"), "canary", "an observed release has none")
}

func waitsAreToldInFull(t *testing.T, n night) {
	n.open("/apps/prod/retried")
	assert.Regexp(t, `(?s)^Verdict due\nin \d+m.*a person must decide.*Deadline\nin 24h.*rolled back`, n.all(".deadline"))
	assert.Contains(t, n.open("/apps/prod/testers"), "Only requests with the header X-Canary: always go to the canary")
	n.Screen(360, 740, "light")
	assert.EqualValues(t, 360, n.Eval("document.documentElement.scrollWidth"), "it fits a phone")
	n.Screen(1280, 900, "light")
}

func noVerdictIsPromisedInVain(t *testing.T, n night) {
	assert.Contains(t, n.open("/apps/prod/retried"), "a verdict in about 2m")
	assert.NotRegexp(t, "a verdict (in|would)|ndecided", n.open("/apps/prod/retried?rollout=retried-2"))

	path := n.server.begin(request("good", object{"to": stamp(20)}))
	n.server.pass(3 * time.Minute)
	page := strings.TrimPrefix(path, "/v1")
	assert.NotEmpty(t, n.server.ok("GET "+path, nil).at("result.remaining"))
	assert.Empty(t, n.server.ok("POST "+path+"/cancel", nil).at("result.remaining"))
	assert.NotRegexp(t, "a verdict (in|would)|Undecided", n.open(page))
	assert.Equal(t, "Cancelled", n.all("h1"))
	n.open("/analyses")
	assert.Equal(t, "Cancelled", n.all(".mark"))
}

func onlyTheEmptyGroupIsBlamed(t *testing.T, n night) {
	n.server.pass(time.Hour)
	path := n.server.begin(request("good", object{"from": stamp(6), "to": stamp(15), "canary": `pod=~"shpo-.*"`}))
	n.server.ok("GET "+path+"?wait=60s", nil)
	assert.Contains(t, n.open(strings.TrimPrefix(path, "/v1")), "no data from the canary")
	assert.NotContains(t, n.all(".standing"), "no data")
	assert.Contains(t, n.all("#main .why"), "shpo")
	assert.NotContains(t, n.all("#main .why"), "health", "the routes of probes would bury the matcher")
}

func mistypedAddressesGetAPage(t *testing.T, n night) {
	for _, path := range []string{"/app/prod/good", "/apps/prod/good/typo", "/apps/prod/typo", "/analyses/typo"} {
		n.open(path)
		assert.Equal(t, "Not Found", n.all("h1"), path)
	}
	n.server.refuses("GET /app/prod/good", nil, http.StatusNotFound, "/openapi.yaml")
}

func aLostConnectionShows(t *testing.T, n night) {
	n.open("/apps/prod/frozen")
	n.server.stop()
	n.server.stop = func() {}
	n.Sees("This page has not been updated since")
	assert.Empty(t, n.all("#actions button"))
}
