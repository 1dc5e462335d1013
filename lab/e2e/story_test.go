package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/lab/internal/cluster"
	"github.com/haldane-dev/haldane/lab/tools/browser"
)

func storyScenarios() []scenario {
	return []scenario{crashIsToldAfterItsPodsAreGone, failedJobSaysWhy, changeOfConfigIsToldAfterAnUndo, pushedReleaseSaysWhatItChanged}
}

// onlyInTheLog is joined as it is printed, so that no pod's spec has it.
const onlyInTheLog = "ledger-7f3a"

// showsAtOnce waits for the words, and checks that they need no scrolling.
func (a *app) showsAtOnce(b *browser.Browser, selector, words string) {
	a.Helper()
	b.Until(fmt.Sprintf("[...document.querySelectorAll(%q)].some(e => e.innerText.includes(%q))", selector, words))
	assert.Equal(a, true, b.Eval(fmt.Sprintf(
		"[...document.querySelectorAll(%q)].find(e => e.innerText.includes(%q)).getBoundingClientRect().bottom <= innerHeight", selector, words)), words)
}

// opensSignedIn opens the app's page as a user who has the built-in role view.
func (a *app) opensSignedIn(b *browser.Browser) {
	token := a.tokenWith("viewer", "")
	a.kubectl("create", "rolebinding", "view", "--clusterrole=view", "--serviceaccount="+a.shop.Namespace+":viewer")
	b.Screen(1280, 800, "light")
	b.Open(a.lab.ConsoleURL + "/sign-in?next=" + a.consolePath())
	b.Fill("Token", token+browser.Enter)
}

// asOutsider makes a user who may read everything of Haldane's and of the namespace but logs and config. It returns a token, and the flag to act as them.
func (a *app) asOutsider() (token, flag string) {
	token = a.tokenWith("outsider", `{apiGroups: [haldane.dev, apps, batch], resources: ["*"], verbs: [get, list, watch]},
		{apiGroups: [""], resources: [pods, events], verbs: [get, list, watch]}`)
	return token, "--as=" + cluster.ServiceAccountUser(a.shop.Namespace, "outsider")
}

func (a *app) keptPods() []string {
	return strings.Fields(a.kubectl("get", "pods", "--selector=haldane.dev/group=kept", "--output=jsonpath={.items[*].metadata.name}"))
}

func crashIsToldAfterItsPodsAreGone(a *app) {
	b := browser.Start(a)
	a.managed(byHand + ", keepFailedPod: 1h")
	a.shop.Env["SHOP_LAST_WORDS"] = "panic: <img src=x> no table orders"
	a.release("v2-crash")
	lastWords := a.wait(1)
	assert.Contains(a, lastWords, "| panic: <img src=x> no table orders")
	assert.Contains(a, lastWords, "containers[shop].image: shop:v1 → shop:v2-crash")

	kept := a.keptPods()
	require.Len(a, kept, 1)
	assert.Contains(a, a.rollout().Status.Result.Message, kept[0], "it is the very pod that crashed")
	assert.Contains(a, lastWords, "logs "+kept[0]+" -c shop --previous")
	a.until("no Service lists it", func() bool { return !strings.Contains(a.kubectl("get", "endpointslices", "--output=yaml"), kept[0]) })

	a.opensSignedIn(b)
	a.showsAtOnce(b, "#logs .log", "no table orders")
	a.showsAtOnce(b, "#logs p", "exit code 1")
	a.showsAtOnce(b, "#logs td", "Back-off restarting")
	a.showsAtOnce(b, "#changed", "image shop:v1 → shop:v2-crash; env (SHOP_LAST_WORDS)")
	b.Sees("kubectl -n " + a.shop.Namespace + " describe pod " + kept[0])
	assert.EqualValues(a, 0, b.Eval(`document.querySelectorAll("#story img").length`))
	b.Picture("crash")
	b.Screen(360, 740, "dark")
	assert.EqualValues(a, 360, b.Eval("document.documentElement.scrollWidth"), "it fits a phone")
	assert.Empty(a, b.Errors())

	// The next attempt ends the keeping, and with none kept the log is still saved.
	a.apply(canary(byHand))
	a.release("v3-oom")
	assert.Contains(a, a.wait(1), "Container shop: OOMKilled, exit code 137")
	a.runs("2 main v1")
	assert.Contains(a, a.haldane(0, "explain", "--rollout=shop-2"), "| panic: <img src=x> no table orders")
	assert.Contains(a, a.haldane(0, "explain", "shop"), "| starting shop:v3-oom")

	delete(a.shop.Env, "SHOP_LAST_WORDS")
	a.release("v1")
	a.kubectl("delete", "canary", "shop")
	a.until("they go with their Rollouts", func() bool { return a.kubectl("get", "podlogs,diffs", "--output=name") == "" })
}

func failedJobSaysWhy(a *app) {
	b, printIt := browser.Start(a), "printf 'checking the cart\\n\\033[31mFAIL\\033[0m: no %s-%s\\n' ledger 7f3a; "
	a.managed(withJobs("predeploy: [smoke, slow], gate: manual", "",
		shellJob("smoke", "sh", printIt+"exit 3", "onFailure: hold,")+", "+shellJob("slow", "sh", printIt+"exec sleep 600", "timeout: 3s,")))
	a.release("v2")
	a.says("failed with exit code 3")
	a.opensSignedIn(b)
	a.showsAtOnce(b, "#hero", "exit code 3")
	a.showsAtOnce(b, "#logs .log", "FAIL: no "+onlyInTheLog)
	b.Picture("job")

	// A job that times out is deleted with its pod.
	a.haldane(0, "job", "ignore", "shop", "smoke")
	assert.Regexp(a, `(?s)Log and events of job slow.*FAIL: no `+onlyInTheLog+`.*within 3s`, a.wait(1))
	a.until("its pod is gone", func() bool { return !strings.Contains(a.kubectl("get", "pods", "--output=name"), "slow") })
	assert.Contains(a, a.haldane(0, "job", "logs", "shop", "slow"), onlyInTheLog)

	token, outsider := a.asOutsider()
	file := filepath.Join(a.TempDir(), "shop.html")
	a.haldane(0, "explain", "shop", "--html="+file)
	saved, err := os.ReadFile(file)
	require.NoError(a, err)
	_, page := a.ask(a.lab.ConsoleURL+a.consolePath(), token, nil)
	_, anonymous := a.ask(a.lab.ConsoleURL+a.consolePath(), "", nil)
	explained := a.haldane(0, "explain", "shop", outsider)
	for _, told := range []string{page, anonymous, explained} {
		assert.Contains(a, told, "shown only to those who may read pods")
	}
	_, err = a.tryKubectl("", "get", "podlogs", outsider)
	assert.ErrorContains(a, err, "forbidden")
	for _, seen := range []string{
		page, anonymous, explained, string(saved), a.haldane(0, "status", "shop", "--output=json", outsider), daemonLog(a.T, a.lab),
		a.kubectl("get", "haldane,events,configmaps,controllerrevisions,jobs,pods", "--output=yaml"),
	} {
		assert.NotContains(a, seen, onlyInTheLog)
	}
}

func changeOfConfigIsToldAfterAnUndo(a *app) {
	b := browser.Start(a)
	settings := func(rate string) {
		a.apply(configText("ConfigMap", "settings", "SHOP_ERROR_RATE: '"+rate+"', COLOUR: blue"))
	}
	settings("0.000")
	a.shop.Edit = reading("settings")
	a.underAnalysis(analysed + ", keepFailedPod: 1h")
	settings("0.654")
	a.until("the edit is held", func() bool { return a.status().Changes == "ConfigMap settings (SHOP_ERROR_RATE)" })
	lastWords := a.wait(1)
	assert.Contains(a, lastWords, "(shop:v1, with changes to ConfigMap settings (SHOP_ERROR_RATE))")
	assert.Regexp(a, `errors +status +500 +100% of the change`, lastWords)
	assert.Contains(a, a.haldane(0, "get", "canaries"), "ConfigMap settings (SHOP_ERROR_RATE)")

	// The canary's own pods had clients, so a new one is kept in their place.
	a.runs("1 kept v1, 2 main v1")
	assert.Equal(a, []string{"shop-2-kept"}, a.keptPods())
	before := a.traffic.Snapshot()
	assert.Zero(a, a.noRequestDropped().Sub(before).AppErrors)

	a.steer("undo")
	a.wait(0)
	a.until("the copies are gone", func() bool { return !strings.Contains(a.kubectl("get", "configmaps", "--output=name"), "-kept-") })
	a.opensSignedIn(b)
	b.Sees("History")
	b.Open(a.lab.ConsoleURL + a.consolePath() + "?rollout=shop-2")
	a.showsAtOnce(b, "#changed", "ConfigMap settings (SHOP_ERROR_RATE)")
	a.showsAtOnce(b, "#changes ins", "0.654")
	a.showsAtOnce(b, "#contributors tr", "500")
	a.showsAtOnce(b, "#contributors tr", "shop-canary-")
	b.Picture("config")

	assert.Contains(a, a.haldane(0, "explain", "--rollout=shop-2"), "ConfigMap settings, SHOP_ERROR_RATE: 0.000 → 0.654")
	token, outsider := a.asOutsider()
	_, page := a.ask(a.lab.ConsoleURL+a.consolePath()+"?rollout=shop-2", token, nil)
	assert.NotContains(a, page, "<ins>0.654")
	assert.Contains(a, page, "changed, value hidden")
	assert.Contains(a, a.haldane(0, "explain", "--rollout=shop-2", outsider), "ConfigMap settings, SHOP_ERROR_RATE: changed, value hidden")

	// The kept pod gives way when main needs its room.
	a.quota("pods=3")
	a.scale(3)
	a.runs("3 main v1")
}

func pushedReleaseSaysWhatItChanged(a *app) {
	a.shop.Edit = readsSettings
	config := func(colour, key string) string {
		return configText("ConfigMap", "settings", "COLOUR: "+colour) + configText("Secret", "settings", "SAME: s, KEY: "+key)
	}
	a.apply(config("blue", "first-key"))
	a.managed(byHand + ", keepFailedPod: 1h")
	a.shop.Image = "shop:v2-crash"
	a.push(1, config("green", "second-key")+a.shop.Manifests(), "--wait")
	explained := a.haldane(0, "explain", "shop")
	assert.Contains(a, explained, "ConfigMap settings, COLOUR: blue → green")
	assert.Contains(a, explained, "Secret settings, KEY: changed, value hidden")
	assert.NotContains(a, explained, "SAME")
	assert.NotRegexp(a, "second-key|c2Vjb25kLWtle", explained+a.kubectl("get", "rollouts,diffs", "--output=yaml"))

	require.Len(a, a.keptPods(), 1)
	assert.Contains(a, a.kubectl("get", "configmaps", "--output=name"), "settings-canary-", "the kept pod reads this copy")
	a.kubectl("annotate", "pod", a.keptPods()[0], "--overwrite", "haldane.dev/kept-until="+time.Now().Add(2*time.Second).Format(time.RFC3339))
	a.runs("2 main v1")
	a.noCopyIsLeft()
}
