package e2e

import (
	"context"
	"os"
	"path/filepath"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/config/v1alpha1"
)

func fleetScenarios() []scenario {
	return []scenario{fleetGoesFromObservedToEnforced, policyJudgesAnAppWithNoSettings, chartTakesOverAPolicysCanary, policyNeedsItsAuthorsRights}
}

// canaryPolicy selects the Deployments of the app's namespace, and has its name.
func (a *app) canaryPolicy(canary string) string {
	a.Cleanup(func() {
		_, err := a.lab.Kubectl(context.Background(), "", "delete", "clustercanarypolicy", a.shop.Namespace, "--ignore-not-found")
		assert.NoError(a, err)
	})
	return "---\n{apiVersion: haldane.dev/v1alpha1, kind: ClusterCanaryPolicy, metadata: {name: " + a.shop.Namespace + "}, spec: {" +
		"namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: " + a.shop.Namespace + "}}, canary: {" + canary + "}}}\n"
}

func (a *app) awaitPolicy() {
	a.kubectl("wait", "clustercanarypolicy/"+a.shop.Namespace, "--for=jsonpath={.status.generated}=1", "--timeout="+patience.String())
}

func policyJudgesAnAppWithNoSettings(a *app) {
	a.deploy()
	a.load(60)
	a.apply(a.canaryPolicy("analysis: {args: {minDuration: 5s, step: 1s}}"))
	a.awaitPolicy()
	a.hasEvent("MetricsFound")
	a.wait(0)
	assert.Empty(a, a.status().Lacks)
	assert.Regexp(a, `analysis.args.step +1s +ClusterCanaryPolicy/`, a.haldane(0, "status", "shop"))

	a.release("v2-errors")
	assert.Contains(a, a.wait(1), "http-errors")
	assert.Equal(a, "auto/http", a.rollout().Spec.Templates[0].Name)

	a.kubectl("delete", "clustercanarypolicy", a.shop.Namespace)
	a.kubectl("wait", "canary/shop", "--for=delete", "--timeout="+patience.String())
	a.hasEvent("StillHeld")
	a.mainNeverRan("v2-errors")
}

func chartTakesOverAPolicysCanary(a *app) {
	dir, upgrade := a.stockChart("percentages: [50]")
	own, aside := filepath.Join(dir, "templates", "canary.yaml"), filepath.Join(a.TempDir(), "canary.yaml")
	require.NoError(a, os.Rename(own, aside))
	out, err := upgrade("v1", "--wait")
	require.NoError(a, err, out)

	// The release comes before the policy's Canary does.
	a.apply(a.canaryPolicy("percentages: [25], drain: 1s"))
	out, err = upgrade("v2")
	require.NoError(a, err, out)
	a.kubectl("wait", "canary/shop", "--for=create", "--timeout="+patience.String())
	a.atGate("canary-25")
	assert.Equal(a, "NoMetrics", a.status().Lacks[0].Reason)
	a.steer("abort")
	a.wait(1)

	require.NoError(a, os.Rename(aside, own))
	out, err = upgrade("v1")
	require.NoError(a, err, out)
	a.until("the Canary is the chart's", func() bool { return !a.status().Policy.Generated })
	var stored v1alpha1.Canary
	a.read(v1alpha1.APIVersion, "canaries", "shop", &stored)
	assert.Equal(a, v1alpha1.CanarySpec{Deployment: "shop", Percentages: []v1alpha1.Number{"50"}}, stored.Spec)
	assert.EqualValues(a, "1s", stored.Status.Policy.Inherited.Drain)
	assert.Empty(a, stored.OwnerReferences)
	a.mainNeverRan("v2")
}

func policyNeedsItsAuthorsRights(a *app) {
	user := a.shop.Namespace
	a.kubectl("create", "clusterrole", user, "--verb=*", "--resource=clustercanarypolicies.haldane.dev")
	a.kubectl("create", "clusterrolebinding", user, "--clusterrole="+user, "--user="+user)
	a.kubectl("create", "rolebinding", user, "--clusterrole=edit", "--user="+user)
	a.until("the grants are in force", func() bool { return a.tryApply(a.canaryPolicy(""), "--as="+user) == nil })
	everywhere := "{apiVersion: haldane.dev/v1alpha1, kind: ClusterCanaryPolicy, metadata: {name: everywhere}, spec: {selector: {matchLabels: {a: b}}}}"
	assert.ErrorContains(a, a.tryApply(everywhere, "--as="+user), "in every namespace")
	assert.ErrorContains(a, a.tryApply(a.canaryPolicy("traffic: {gatewayAPI: {httpRoute: bank}}"), "--as="+user), "may not patch httproutes")
}
