package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/haldane-dev/haldane/internal/cli"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/lab/internal/sample"
	"github.com/haldane-dev/haldane/lab/tools/browser"
)

// firstRunScenarios begin before Haldane is installed. Leaving withoutDaemon is `helm install`.
func firstRunScenarios() []scenario { return []scenario{newcomerGetsFromInstallToAdvance} }

func setUpScenarios() []scenario {
	return []scenario{checkFindsTheTraps, rolesAndCompletionServeAPerson}
}

func (a *app) save(text string) (path string) {
	path = filepath.Join(a.TempDir(), "canary.yaml")
	require.NoError(a, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// findings runs haldane check, and returns each finding as "LEVEL CHECK: MESSAGE".
func (a *app) findings(args ...string) (lines string, code int) {
	a.Helper()
	out, code := a.run(append([]string{"check", "--output=json"}, args...)...)
	var report struct {
		Findings []struct{ Level, Check, Message, Cure string }
	}
	require.NoError(a, json.Unmarshal([]byte(out), &report), out)
	for _, f := range report.Findings {
		assert.Equal(a, f.Level == "ok", f.Cure == "", "every finding says what to do: %v", f)
		lines += f.Level + " " + f.Check + ": " + f.Message + "\n"
	}
	return lines, code
}

func newcomerGetsFromInstallToAdvance(a *app) {
	a.shop.Router = sample.HTTPRoute
	a.deploy()
	a.load(40)
	a.withoutDaemon(func() { assert.Contains(a, a.haldane(1, "check"), "install the Helm chart") })

	var manifest string
	a.until("init finds the metrics and the traffic", func() bool {
		manifest = a.haldane(0, "init", "shop")
		return strings.Contains(manifest, "a healthy release takes")
	})
	for _, want := range []string{"service: shop", "httpRoute: shop", "- http\n", "ignoreDifferences"} {
		assert.Contains(a, manifest, want)
	}
	file := a.save(manifest)
	a.until("check finds no error", func() bool { _, code := a.findings("--filename=" + file); return code == 0 })
	a.kubectl("apply", "--filename="+file)
	a.wait(0)
	report := a.haldane(0, "check")
	for _, check := range []string{"webhook", "hold", "daemon's rights", "router", "query +http-errors", "query +http-latency", "traffic"} {
		assert.Regexp(a, `ok +`+check, report)
	}

	a.release("v2")
	a.reaches("Analysing")
	b := browser.Start(a)
	console := a.localConsole()
	b.Open(console.String())
	b.Open("http://" + console.Host + a.consolePath())
	a.until("the judge has seen requests", func() bool {
		var result judge.Result
		evidence := a.rollout().Status.Phases[0].Evidence
		return evidence != nil && json.Unmarshal(evidence.Result.Raw, &result) == nil && result.Verdict == judge.Undecided && result.Requests > 0
	})
	first := a.status().Phase
	b.Press("Advance anyway")
	b.Press("Confirm")
	a.until("the next phase has begun", func() bool { return a.status().Phase != first })
	assert.Equal(a, "admin", a.rollout().Status.Phases[0].AdvancedBy)
	a.mainNeverRan("v2")
	a.noRequestFailed()
}

const traps = `
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: shop}
  minReplicas: 2
  maxReplicas: 2
  metrics: [{type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 1Gi}}}]
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: tight}, spec: {hard: {pods: "3"}}}
`

const doubtfulCanary = `
apiVersion: haldane.dev/v1alpha1
kind: Canary
metadata: {name: shop}
spec: {deployment: shop, percentages: [5], traffic: {gatewayAPI: {httpRoute: gone}}, analysis: {templates: [http, doubtful]}}
---
apiVersion: haldane.dev/v1alpha1
kind: AnalysisTemplate
metadata: {name: doubtful}
spec:
  metrics:
  - {name: memory, gauge: {query: process_resident_memory_bytes}, tolerance: {relative: 20%}}
  - {name: misspelt, gauge: {query: process_memory}, tolerance: {relative: 20%}}
  - {name: unseen, ratio: {bad: 'http_requests_total{status="500"}', total: http_requests_total}, tolerance: {absolute: 5%}}
  - {name: elsewhere, language: kubernetes, gauge: {query: restarts}, tolerance: {absolute: 0.1}}
`

func checkFindsTheTraps(a *app) {
	a.shop.PreStop = 0
	a.shop.Edit = func(d *appsv1.Deployment) { d.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType }
	a.deploy()
	a.apply(traps)
	a.until("the quota is counted", func() bool {
		return a.kubectl("get", "resourcequota/tight", "--output=jsonpath={.status.used.pods}") == "2"
	})
	a.load(2)

	file := a.save(doubtfulCanary)
	var found string
	a.until("the traffic is measured", func() bool {
		var code int
		found, code = a.findings("--filename=" + file)
		require.Equal(a, 1, code)
		return strings.Contains(found, " traffic: ") && strings.Contains(found, "ok query: http-errors has data from 2 pods")
	})
	for _, want := range []string{
		"error strategy: ", "warning preStop: ", "warning autoscaler: ", "warning traffic: ", "error router: there is no HTTPRoute gone",
		"warning quota: ResourceQuota tight is too small for the 2 extra pods of canary-5: pods needs 2 more, and 1 is free",
		"ok query: memory", "error query: misspelt: the store has no metric named process_memory",
		"error query: unseen: the app's series of http_requests_total have no label status", "skipped query: elsewhere",
	} {
		assert.Contains(a, found, want)
	}
	drafted := a.haldane(0, "init", "shop")
	assert.Contains(a, drafted, "warning: HorizontalPodAutoscaler shop scales on memory")
	assert.Contains(a, drafted, "spec.allowRecreate")
}

func (a *app) completes(words ...string) []string {
	var out strings.Builder
	command := commandLine()
	command.SetOut(&out)
	command.SetErr(&strings.Builder{})
	last := len(words) - 1
	command.SetArgs(append(append([]string{"__complete", words[0], "--kubeconfig=" + a.lab.Kubeconfig, "-n", a.shop.Namespace}, words[1:last]...), words[last]))
	require.Zero(a, cli.Run(a.Context(), command))
	lines := strings.Fields(out.String())
	return lines[:len(lines)-1]
}

func rolesAndCompletionServeAPerson(a *app) {
	a.managed(byHand)
	approved := a.status().Approved
	a.release("v2")
	a.atGate("canary-25")

	assert.Equal(a, []string{"shop"}, a.completes("init", ""), "the groups are left out")
	assert.Equal(a, []string{"shop"}, a.completes("split", "s"))
	assert.Equal(a, []string{"deployment/shop"}, a.completes("check", "deployment/"))
	assert.Equal(a, []string{"shop-1", "shop-2"}, a.completes("explain", "shop", "--rollout", ""))
	assert.Equal(a, []string{"canary-25", "canary-50"}, a.completes("explain", "shop", "--phase", "c"))
	assert.Equal(a, []string{approved}, a.completes("undo", "shop", "--to", ""))
	assert.Equal(a, []string{a.shop.Namespace}, a.completes("console", "--namespace", a.shop.Namespace[:20]))

	for _, role := range []string{"view", "operate"} {
		a.kubectl("create", "rolebinding", role, "--clusterrole=haldane-"+role, "--user="+role)
	}
	a.until("the viewer can look", func() bool { _, code := a.run("status", "shop", "--as=view"); return code == 0 })
	assert.Contains(a, a.haldane(2, "abort", "shop", "--as=view"), "forbidden")
	found, code := a.findings("--as=view")
	assert.Zero(a, code, found)
	assert.Contains(a, found, "warning your rights: you may not advance canaries")
	assert.Contains(a, found, "skipped daemon's rights")
	assert.NotContains(a, found, "skipped daemon:", "the chart lets a viewer read the Lease")
	a.haldane(0, "abort", "shop", "--as=operate")
}
