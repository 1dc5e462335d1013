package e2e

import (
	"fmt"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/rollout/hold"
)

func authorityScenarios() []scenario {
	return []scenario{
		pipelineRecordCannotBeForged, canaryNeedsItsAuthorsRights, eachVerbIsAuthorisedApart, canaryLendsNoRightToJobsOrRoutes, newDeploymentCannotApproveItself,
		templateNeedsTheRightToPromote, templateReadsOnlyItsOwnNamespace,
	}
}

// grant gives a user RBAC rules in the app's namespace, and returns the flag that acts as them.
func (a *app) grant(user, rules string) string {
	a.apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: ` + user + `}, rules: [` + rules + `]}`)
	a.kubectl("create", "rolebinding", user, "--role="+user, "--user="+user)
	return "--as=" + user
}

func canaryNeedsItsAuthorsRights(a *app) {
	a.deploy()
	asAuthor := a.grant("author", `{apiGroups: [haldane.dev], resources: [canaries], verbs: ["*"]}`)
	assert.ErrorContains(a, a.tryApply(canary(byHand), asAuthor), "author may not patch deployments/shop")

	a.kubectl("create", "rolebinding", "editor", "--clusterrole=edit", "--user=editor")
	a.apply(canary(byHand), "--as=editor")
	a.wait(0)

	a.release("v2")
	a.atGate("canary-25")
	a.kubectl("label", "deployment/shop", "haldane.dev/managed=bypass", "--overwrite", "--as=editor")
	assert.Equal(a, "true", a.deployment().Labels["haldane.dev/managed"], "an editor may not bypass")
}

func eachVerbIsAuthorisedApart(a *app) {
	a.managed(byHand)
	asOnCall := a.grant("on-call", `{apiGroups: [haldane.dev], resources: [commands], verbs: [create]},
		{apiGroups: [haldane.dev], resources: [canaries], verbs: [abort]},
		{apiGroups: [haldane.dev, apps], resources: ["*"], verbs: [get, list, watch]}`)
	a.release("v2")
	a.atGate("canary-25")

	assert.Contains(a, a.haldane(2, "promote", "shop", asOnCall), `needs the RBAC verb "promote"`)
	a.apply(command("stop", "action: abort, requestedBy: someone-else"), asOnCall)
	a.reaches("Aborted")
	receipts := a.rollout().Status.Commands
	require.Len(a, receipts, 1)
	assert.Equal(a, "on-call", receipts[0].RequestedBy)
}

func canaryLendsNoRightToJobsOrRoutes(a *app) {
	asAuthor := a.grant("author", `{apiGroups: [haldane.dev, apps, ""], resources: [canaries, deployments, replicasets, services], verbs: ["*"]}`)
	a.until("the grant is in force", func() bool { return a.tryApply(canary(byHand), asAuthor) == nil })
	for spec, refusal := range map[string]string{
		withJobs("verify: [test]", "", shellJob("test", "sh", "true", "")): "author may not create jobs",
		byHand + ", traffic: {gatewayAPI: {httpRoute: bank}}":              "author may not patch httproutes/bank",
		byHand + ", traffic: {gatewayAPI: {httpRoute: bank/bank}}":         "spec.traffic.gatewayAPI.httpRoute",
		byHand + ", service: bank/bank":                                    "spec.service",
	} {
		assert.ErrorContains(a, a.tryApply(canary(spec), asAuthor), refusal)
	}
}

func newDeploymentCannotApproveItself(a *app) {
	a.apply(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: shop, labels: {haldane.dev/managed: "true"}}, spec: {replicas: 0,
		selector: {matchLabels: {app: shop}}, template: {metadata: {labels: {app: shop}}, spec: {containers: [{name: shop, image: "shop:v1"}]}}}}`)
	forged := hold.Approval{UID: a.deployment().UID}
	forged.Approve(a.template())
	// The daemon soon takes the stray label off, so it is the write's own result that must not have both marks.
	written := a.kubectl("patch", "deployment/shop", "--output=jsonpath={.metadata.labels}{.metadata.annotations['haldane\\.dev/ledger']}",
		fmt.Sprintf(`--patch={"metadata": {"labels": {%q: "true"}, "annotations": {%q: %q}}}`, hold.Label, hold.ApprovalKey, forged))
	assert.False(a, strings.Contains(written, hold.Label) && strings.Contains(written, forged.Hash), written)
}

func pipelineRecordCannotBeForged(a *app) {
	a.shop.Worker, a.shop.Replicas = true, 1
	a.deploy()
	uid := string(a.deployment().UID)
	for _, spelt := range []string{uid, strings.Replace(uid, "-", `\u002d`, 1)} {
		patch := fmt.Sprintf(`{"metadata": {"annotations": {"haldane.dev/pipeline": %q}}}`, `{"uid": "`+spelt+`", "state": {"resets": 1}}`)
		for _, subresource := range []string{"", "status"} {
			stored := a.kubectl("patch", "deployment/shop", "--type=merge", "--patch="+patch, "--subresource="+subresource, "--output=jsonpath={.metadata.annotations}")
			assert.NotContains(a, stored, "haldane.dev/pipeline")
		}
	}
}

func templateNeedsTheRightToPromote(a *app) {
	const verbs = "verbs: [get, list, watch, create, update, patch, delete]"
	asWriter := a.grant("writer", "{apiGroups: [haldane.dev], resources: [analysistemplates], "+verbs+"}")
	template := func(kind, name string) string {
		return "---\n{apiVersion: haldane.dev/v1alpha1, kind: " + kind + ", metadata: {name: " + name + "}, spec: {" + errorsMetric + "}}"
	}
	refused := func(words string, args ...string) {
		a.Helper()
		_, err := a.tryKubectl("", append(args, asWriter)...)
		assert.ErrorContains(a, err, words)
	}
	a.until("the grant is in force", func() bool { return a.tryApply(template("AnalysisTemplate", "early"), asWriter) == nil })
	assert.ErrorContains(a, a.tryApply(template("AnalysisTemplate", "http"), asWriter), "overrides a built-in")

	a.shop.Worker, a.shop.Replicas = true, 1
	a.deploy()
	a.apply(template("AnalysisTemplate", "http") + "\n" + canary("percentages: [25], analysis: {templates: [early]}"))
	a.says("AnalysisTemplate early was written by someone")
	refused("may not promote canaries/shop", "annotate", "analysistemplate/early", "haldane.dev/only-for-")
	a.kubectl("annotate", "analysistemplates.haldane.dev", "early", "haldane.dev/only-for-")
	a.until("the Canary is no longer blocked", func() bool { return a.status().State == "Stable" })
	refused("may not promote canaries/shop", "patch", "analysistemplate/early", "--type=merge", `--patch={"spec": {"minDuration": "1s"}}`)
	refused("overrides a built-in", "delete", "analysistemplate/http")
	refused("overrides a built-in", "patch", "analysistemplate/http", "--type=merge",
		`--patch={"metadata": {"ownerReferences": [{"apiVersion": "v1", "kind": "Pod", "name": "gone", "uid": "gone"}]}}`)

	role := "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: writer}, rules: [{apiGroups: [haldane.dev], resources: [clusteranalysistemplates, clusterschedules], "
	a.apply(role + verbs + "}]}")
	a.kubectl("create", "clusterrolebinding", "writer", "--clusterrole=writer", "--user=fleet-writer")
	const schedule = "{apiVersion: haldane.dev/v1alpha1, kind: ClusterSchedule, metadata: {name: open}, spec: {timeZone: UTC, windows: [{start: '0 9 * * *', duration: 8h}]}}"
	for manifest, verb := range map[string]string{template("ClusterAnalysisTemplate", "http"): "promote", schedule: "override"} {
		a.until("only "+verb+" is lacking", func() bool {
			return strings.Contains(fmt.Sprint(a.tryApply(manifest, "--as=fleet-writer", "--dry-run=server")), "fleet-writer may not "+verb)
		})
	}
}

func templateReadsOnlyItsOwnNamespace(a *app) {
	a.shop.Replicas = 1
	a.judgeBy("labels: {namespace: '', group: {name: namespace, canary: kube-system, control: " + a.shop.Namespace + "}}, " + errorsMetric)
	a.managed(analysed)
	a.release("v2")
	a.says("may read only the series with namespace=")
}
