package e2e

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/internal/cli"
	"github.com/haldane-dev/haldane/lab/internal/cluster"
	"github.com/haldane-dev/haldane/lab/tools/browser"
)

func consoleScenarios() []scenario {
	return []scenario{consoleAdvancesWithTheViewersRights, localConsoleActsOnlyWithItsKey}
}

func (a *app) consolePath() string { return "/apps/" + a.shop.Namespace + "/shop" }

// tokenWith makes a service account that has these RBAC rules in the app's namespace, and returns a token of its.
func (a *app) tokenWith(account, rules string) string {
	meta := "metadata: {name: " + account + "}"
	a.apply("---\n{apiVersion: v1, kind: ServiceAccount, " + meta + "}" +
		"\n---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, " + meta + ", rules: [" + rules + "]}" +
		"\n---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, " + meta + ", roleRef: {kind: Role, name: " + account + "}, " +
		"subjects: [{kind: ServiceAccount, name: " + account + "}]}")
	return strings.TrimSpace(a.kubectl("create", "token", account))
}

// ask is a client that is no browser. With a form it posts.
func (a *app) ask(address, token string, form url.Values) (status int, page string) {
	a.Helper()
	method := map[bool]string{true: http.MethodGet, false: http.MethodPost}[form == nil]
	request, err := http.NewRequestWithContext(a.Context(), method, address, strings.NewReader(form.Encode()))
	require.NoError(a, err)
	request.Header = http.Header{"Content-Type": {"application/x-www-form-urlencoded"}, "Authorization": {"Bearer " + token}}
	response, err := http.DefaultClient.Do(request)
	require.NoError(a, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(a, err)
	return response.StatusCode, string(text)
}

func consoleAdvancesWithTheViewersRights(a *app) {
	b, address := browser.Start(a), a.lab.ConsoleURL+a.consolePath()
	a.underAnalysis("analysis: {templates: [errors]}, phases: [{name: first, percent: 25, gate: manual}, {name: stable, percent: 100}]")
	token := a.tokenWith("on-call", `{apiGroups: [haldane.dev], resources: [commands], verbs: [create]},
		{apiGroups: [haldane.dev], resources: [canaries], verbs: [advance, resume, abort]}`)
	a.shop.Env["PASSWORD"] += "-new"
	a.release("v2")
	a.atGate("first")

	b.Open(a.lab.ConsoleURL)
	b.Keys("/", a.shop.Namespace)
	b.Until(`document.querySelectorAll("[data-row]").length == 1`)
	b.Sees("Needs a person")
	b.Keys(browser.Down, browser.Enter)
	b.Sees("Waiting at the gate of phase first")
	b.Sees("verdict: pass")
	assert.Contains(a, b.Text(), "canary\n1 of 1 ready")
	assert.EqualValues(a, 0, b.Eval(`document.querySelectorAll("#actions button:enabled").length`), "it is read-only without a login")

	b.Press("Sign in")
	b.Fill("Token", "not-a-token"+browser.Enter)
	b.Sees("does not accept this token")
	b.Fill("Token", token+browser.Enter)
	b.Sees("value hidden")
	assert.NotContains(a, b.Eval("document.documentElement.outerHTML"), secretValue, "on-call may not read the Deployment")
	assert.Empty(a, b.Eval("document.cookie"))
	assert.Equal(a, []any{"Pause", "Promote"}, b.Eval(`[...document.querySelectorAll("#actions button:disabled")].map(b => b.innerText)`))
	status, refusal := a.ask(address+"/commands", token, url.Values{"verb": {"promote"}, "rollout": {"shop-2"}, "phase": {"first"}})
	assert.Equal(a, http.StatusForbidden, status)
	assert.Contains(a, refusal, "may not promote")

	b.Eval("window.neverReloaded = true")
	b.Press("Abort")
	b.Keys("second thoughts")
	a.steer("pause")
	b.Sees("Paused at phase first")
	assert.Equal(a, "second thoughts", b.Eval(`document.querySelector(":popover-open :focus")?.value`), "an update leaves a half-typed reason alone")
	b.Keys(browser.Escape)
	b.Press("Resume")
	b.Sees("The rollout continues")
	b.Screen(360, 740, "dark")
	assert.EqualValues(a, 360, b.Eval("document.documentElement.scrollWidth"), "it fits a phone")
	b.Press("Advance")
	b.Sees("The gate of phase first is open")
	a.wait(0)
	b.Until(`document.querySelector("h1").innerText == "Promoted"`)
	assert.Equal(a, true, b.Eval("window.neverReloaded"))
	assert.Equal(a, cluster.ServiceAccountUser(a.shop.Namespace, "on-call"), a.rollout().Status.Phases[0].AdvancedBy)

	file := filepath.Join(a.TempDir(), "shop.html")
	assert.Empty(a, a.haldane(0, "explain", "shop", "--html="+file, "--prometheus="+a.lab.PrometheusURL))
	b.Open("file://" + file)
	b.Sees("As judged")
	b.Sees("shop:v1")
	assert.Empty(a, b.Errors())
	saved, err := os.ReadFile(file)
	require.NoError(a, err)
	assert.NotContains(a, string(saved), secretValue)
}

// localConsole runs haldane console until the scenario ends, and returns the address that it prints.
func (a *app) localConsole() *url.URL {
	ctx, stop := context.WithCancel(a.Context())
	printed, stdout := io.Pipe()
	command := commandLine()
	command.SetOut(stdout)
	command.SetErr(a.Output())
	command.SetArgs([]string{"console", "--listen=127.0.0.1:0", "--kubeconfig=" + a.lab.Kubeconfig, "--namespace=" + a.shop.Namespace})
	code := make(chan int)
	go func() {
		ended := cli.Run(ctx, command)
		_ = stdout.Close()
		code <- ended
	}()
	a.Cleanup(func() {
		stop()
		assert.Zero(a, <-code)
	})
	line, err := bufio.NewReader(printed).ReadString('\n')
	require.NoError(a, err)
	address, err := url.Parse(strings.TrimSpace(line))
	require.NoError(a, err)
	return address
}

func localConsoleActsOnlyWithItsKey(a *app) {
	a.managed(byHand)
	a.shop.Env["PASSWORD"] += "-new"
	a.release("v2")
	a.atGate("canary-25")
	console := a.localConsole()
	address, key := "http://"+console.Host+a.consolePath(), console.Query().Get("key")
	command := func(key, verb, phase string) (int, string) {
		return a.ask(address+"/commands", key, url.Values{"verb": {verb}, "rollout": {"shop-2"}, "phase": {phase}, "reason": {"<b>blank</b> cart"}})
	}

	_, page := a.ask(address, "", nil)
	assert.Contains(a, page, "Waiting at the gate of canary-25")
	assert.NotContains(a, page, secretValue)
	status, _ := command("", "advance", "canary-25")
	assert.Equal(a, http.StatusUnauthorized, status)

	_, page = a.ask(address, key, nil)
	assert.Contains(a, page, "<ins>"+secretValue+"-new</ins>")
	status, page = command(key, "advance", "canary-50")
	assert.Equal(a, http.StatusConflict, status)
	assert.Contains(a, page, "the rollout is now in phase canary-25")
	status, _ = command(key, "abort", "canary-25")
	assert.Equal(a, http.StatusOK, status)

	a.wait(1)
	a.until("the page says so", func() bool {
		_, page = a.ask(address, key, nil)
		return strings.Contains(page, "Rolled back at canary-25") && strings.Contains(page, ">Retry</button>")
	})
	assert.Contains(a, page, "Aborted by admin: &lt;b&gt;blank&lt;/b&gt; cart")
	_, page = a.ask(address+"/evidence.html", key, nil)
	assert.Contains(a, page, "env[PASSWORD].value")
	assert.NotContains(a, page, secretValue)
}
