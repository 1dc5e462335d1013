package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func releaseScenarios() []scenario {
	return []scenario{
		pipelineTakesAReleaseThroughTwoStages, badConfigNeverReachesMain, sharedConfigHoldsThePromotion, rotatedSecretOutlivesItsCopy,
		phaseAppliesItsOwnManifests, invalidReleaseChangesNothing, releaseHoldsBackWhatActsOnMain, helmHooksAreTreatedAsHelmWould,
	}
}

func configText(kind, name, data string) string {
	field := map[string]string{"ConfigMap": "data", "Secret": "stringData"}[kind]
	return fmt.Sprintf("---\n{apiVersion: v1, kind: %s, metadata: {name: %s}, %s: {%s}}\n---\n", kind, name, field, data)
}

// readsSettings has the pods read the ConfigMap and the Secret named settings, where they exist.
func readsSettings(d *appsv1.Deployment) {
	name := corev1.LocalObjectReference{Name: "settings"}
	d.Spec.Template.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{
		{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: name, Optional: new(true)}},
		{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: name, Optional: new(true)}},
	}
}

// files writes names and texts in turn, and returns their folder.
func (a *app) files(namesAndTexts ...string) string {
	dir := a.TempDir()
	for i := 0; i < len(namesAndTexts); i += 2 {
		require.NoError(a, os.WriteFile(filepath.Join(dir, namesAndTexts[i]), []byte(namesAndTexts[i+1]), 0o600))
	}
	return dir
}

func (a *app) push(wantCode int, manifests string, flags ...string) string {
	a.Helper()
	return a.haldane(wantCode, append([]string{"release", "create", "-f", a.files("app.yaml", manifests), "--timeout=" + patience.String()}, flags...)...)
}

func (a *app) settings() *corev1.ConfigMap {
	settings, err := a.lab.Client.CoreV1().ConfigMaps(a.shop.Namespace).Get(a.Context(), "settings", metav1.GetOptions{})
	require.NoError(a, err)
	return settings
}

func (a *app) noCopyIsLeft() {
	a.Helper()
	a.until("the copies and backups are gone", func() bool {
		return a.kubectl("get", "configmaps,secrets", "--selector=haldane.dev/managed=group", "--output=name") == ""
	})
}

func (a *app) canaryReads() map[string]string {
	var canary appsv1.Deployment
	a.read("apps/v1", "deployments", "shop-canary", &canary)
	name := canary.Spec.Template.Spec.Containers[0].EnvFrom[0].ConfigMapRef.Name
	assert.Regexp(a, `^settings-canary-[0-9a-f]{10}$`, name)
	copied, err := a.lab.Client.CoreV1().ConfigMaps(a.shop.Namespace).Get(a.Context(), name, metav1.GetOptions{})
	require.NoError(a, err)
	return copied.Data
}

const twoStages = `
{apiVersion: deploy.cloud.google.com/v1, kind: DeliveryPipeline, metadata: {name: shop}, serialPipeline: {stages: [
  {targetId: staging, strategy: {standard: {verify: true}}},
  {targetId: all-prod, profiles: [prod], strategy: {canary: {
    runtimeConfig: {kubernetes: {serviceNetworking: {service: shop, deployment: shop}}},
    customCanaryDeployment: {phaseConfigs: [
      {phaseId: probe, percentage: 30, profiles: [verbose], verify: true}, {phaseId: half, percentage: 50}, {phaseId: stable, percentage: 100}]}}}}]}}
---
{apiVersion: deploy.cloud.google.com/v1, kind: Target, metadata: {name: staging}}
---
{apiVersion: deploy.cloud.google.com/v1, kind: Target, metadata: {name: all-prod}, requireApproval: true, multiTarget: {targetIds: [east, west]}}
---
{apiVersion: deploy.cloud.google.com/v1, kind: Target, metadata: {name: east}}
---
{apiVersion: deploy.cloud.google.com/v1, kind: Target, metadata: {name: west}}`

func pipelineTakesAReleaseThroughTwoStages(a *app) {
	east := a.shop.Namespace
	a.shop.Edit, a.shop.Replicas, a.shop.PreStop = readsSettings, 1, 0
	a.apply(a.shop.Workload() + configText("ConfigMap", "settings", "LEVEL: old"))
	for _, other := range []string{"-staging", "-west"} {
		require.NoError(a, a.lab.CreateNamespace(a.Context(), east+other))
	}
	mended, pin := filepath.Join(a.TempDir(), "mended"), configText("Secret", "settings", "PIN: '123456'")
	dir := a.files("clouddeploy.yaml", "---"+twoStages, "app.yaml", strings.ReplaceAll(a.shop.Workload(), "namespace: "+east, "")+pin,
		"base.yaml", configText("ConfigMap", "settings", "LEVEL: base"), "prod.yaml", configText("ConfigMap", "settings", "LEVEL: prod"),
		"verbose.yaml", configText("ConfigMap", "settings", "LEVEL: verbose"), "skaffold.yaml", `
apiVersion: skaffold/v4beta7
kind: Config
manifests: {rawYaml: [app.yaml, base.yaml]}
profiles:
- {name: prod, manifests: {rawYaml: [app.yaml, prod.yaml]}}
- {name: verbose, patches: [{path: /manifests/rawYaml/1, value: verbose.yaml}]}
verify: [{name: smoke, container: {name: sh, image: sh, command: [/bin/sh, -c, 'test $CLOUD_DEPLOY_TARGET = staging -o -e `+mended+`']}}]`)
	context := strings.TrimSpace(a.kubectl("config", "current-context"))
	release := func(wantCode int, args ...string) string {
		return a.haldane(wantCode, append(append([]string{"release"}, args...), "--pipeline="+dir+"/clouddeploy.yaml", "--context="+context,
			"--target-namespace=staging="+east+"-staging,west="+east+"-west", "--timeout="+patience.String())...)
	}
	assert.Contains(a, release(2, "promote"), "no earlier stage has completed")
	release(0, "create", "v2", "--images=shop=shop:v2", "--wait")
	assert.Regexp(a, `staging +shop +v2 +Promoted.*\n.*all-prod/east .*None .*requires approval`, release(0, "status"))
	assert.Contains(a, release(2, "promote"), "requires approval")
	assert.Contains(a, release(2, "promote", "--approve", "--skaffold-file="+a.files("skaffold.yaml", "{apiVersion: skaffold/v3, kind: Config}")+"/skaffold.yaml"), "has no verify")

	release(0, "promote", "--approve")
	live := a.template()
	a.reaches("JobFailed", "probe")
	assert.Equal(a, "verbose", a.canaryReads()["LEVEL"])
	require.NoError(a, os.WriteFile(mended, nil, 0o600))
	a.haldane(0, "job", "retry", "shop")
	a.atGate("probe")
	a.steer("advance")
	a.atGate("half")
	assert.Equal(a, []any{"prod", "old", live}, []any{a.canaryReads()["LEVEL"], a.settings().Data["LEVEL"], a.template()})

	a.steer("advance")
	assert.Regexp(a, `east +shop +v2 +Promoted.*\n.*west +shop +v2 +Promoted .*is the first`, release(0, "status", "--wait"))
	assert.Equal(a, "prod", a.settings().Data["LEVEL"])
	a.runs("2 job sh unready, 1 main v2")
	// Both namespaces run the same config, so a digest that needed no key would be the same in each.
	digestIn := func(namespace string) string {
		main, err := a.lab.Client.AppsV1().Deployments(namespace).Get(a.Context(), "shop", metav1.GetOptions{})
		require.NoError(a, err)
		return main.Spec.Template.Annotations["haldane.dev/config"]
	}
	assert.NotEqual(a, digestIn(east), digestIn(east+"-west"))
	a.noCopyIsLeft()
	assert.Contains(a, release(2, "promote", "--approve"), "has completed the pipeline's last stage")
}

func badConfigNeverReachesMain(a *app) {
	a.shop.Edit = readsSettings
	a.apply(configText("ConfigMap", "settings", "SHOP_ERROR_RATE: '0'"))
	a.underAnalysis(analysed)
	settings, main := a.settings(), a.deployment()
	assert.Contains(a, a.push(0, a.shop.Manifests()+configText("ConfigMap", "settings", "SHOP_ERROR_RATE: 60%")), "haldane wait shop")
	assert.Contains(a, a.wait(1), "errors: ")
	a.wait(1)
	a.noCopyIsLeft()
	assert.Equal(a, settings, a.settings())
	assert.Equal(a, main.Generation, a.deployment().Generation, "the live Deployment was written to")
	assert.Equal(a, 2, a.pods.ever("main v1"))

	// A job that fails after the originals are replaced brings them back.
	a.apply(canary(withJobs("gate: automatic", "verify: [tell]", "{name: tell, webhook: '"+os.Getenv(hooksVariable)+"/another-phase'}")))
	assert.Contains(a, a.push(1, a.shop.Manifests()+configText("ConfigMap", "settings", "OTHER: key"), "--images=shop:v2", "--wait"), "409 Conflict")
	assert.Equal(a, settings.Data, a.settings().Data)
	assert.Equal(a, main.Spec.Template, a.deployment().Spec.Template)
	a.noCopyIsLeft()
	a.noRequestDropped()
}

func sharedConfigHoldsThePromotion(a *app) {
	a.shop.Edit, a.shop.Replicas, a.shop.Worker, a.shop.PreStop = readsSettings, 1, true, 0
	other := a.shop
	other.Name = "cart"
	a.apply(a.shop.Workload() + other.Workload() + configText("ConfigMap", "settings", "LEVEL: old"))
	changed := configText("ConfigMap", "settings", "LEVEL: new")
	policy := func(name, gate string) string {
		return strings.ReplaceAll(canary("phases: [{name: try, percent: 50, gate: "+gate+"}, {name: stable, percent: 100}]"), "shop", name)
	}
	a.push(0, a.shop.Workload()+changed+policy("shop", "automatic"))
	a.push(0, other.Workload()+changed+policy("cart", "manual"))
	assert.Contains(a, a.reaches("ConfigShared").Message, "ConfigMap settings is also used by Deployment cart")
	assert.Len(a, strings.Fields(a.kubectl("get", "configmaps", "--selector=haldane.dev/managed=group", "--output=name")), 2, "a copy for each app")

	a.until("cart is rolled back", func() bool { _, code := a.run("abort", "cart"); return code == 0 })
	a.haldane(1, "wait", "cart")
	assert.Equal(a, []any{"ConfigShared", "old"}, []any{a.status().Reason, a.settings().Data["LEVEL"]})

	a.push(0, other.Workload()+changed+policy("cart", "automatic"), "--wait")
	a.wait(0)
	assert.Equal(a, "new", a.settings().Data["LEVEL"])
	assert.Contains(a, a.haldane(2, "undo", "shop"), "different config")
}

func rotatedSecretOutlivesItsCopy(a *app) {
	a.shop.Edit, a.shop.Replicas, a.shop.Env = readsSettings, 1, nil
	a.apply(configText("Secret", "settings", "KEY: "+secretValue))
	a.managed(byHand)
	a.push(0, a.shop.Manifests()+configText("Secret", "settings", "KEY: "+secretValue), "--images=shop:v2")
	a.atGate("canary-25")
	assert.NotRegexp(a, secretValue+"|cHctNGMxZDll", a.kubectl("get", "haldane", "--output=yaml"))

	assert.Contains(a, a.kubectl("patch", "secret/settings", `--patch={"stringData": {"KEY": "rotated"}}`), "patched")
	assert.Contains(a, a.wait(1), "Secret settings was changed after the release began")
	a.noCopyIsLeft()
	assert.Equal(a, "cm90YXRlZA==", a.kubectl("get", "secret/settings", "--output=jsonpath={.data.KEY}"))
}

func phaseAppliesItsOwnManifests(a *app) {
	a.shop.Edit, a.shop.Replicas, a.shop.Worker, a.shop.PreStop = readsSettings, 1, true, 0
	extra := a.shop
	extra.Name, extra.Image = "trial", "shop:trial"
	profiles := "--profiles=" + a.files("trial.yaml", extra.Workload()+configText("ConfigMap", "settings", "LEVEL: trial"))
	manifests := a.shop.Workload() + configText("ConfigMap", "settings", "LEVEL: stable") +
		canary("manifestsOnly: true, phases: [{name: try, percent: 10, profiles: [trial]}, {name: stable, percent: 100}]")
	a.push(0, manifests, profiles, "--wait")

	for _, end := range []string{"abort", "advance"} {
		a.push(0, strings.Replace(manifests, "shop:v1", "shop:v2", 1), profiles)
		a.atGate("try")
		a.runs("1 main trial, 1 main v2")
		assert.Equal(a, "trial", a.settings().Data["LEVEL"])
		a.steer(end)
		a.wait(map[string]int{"abort": 1}[end])
		a.runs(map[string]string{"abort": "1 main v1", "advance": "1 main v2"}[end])
		assert.Equal(a, "stable", a.settings().Data["LEVEL"])
	}
	a.noCopyIsLeft()
}

func invalidReleaseChangesNothing(a *app) {
	good := a.shop.Manifests() + configText("Secret", "settings", "KEY: "+secretValue)
	for complaint, manifests := range map[string]string{
		"no Canary names Deployment shop":   good,
		"percentage: ":                      good + canary("percentage: [5]"),
		"there is neither":                  good + canary("phases: [{name: stable, percent: 100, profiles: [gone]}]"),
		"has no such kind":                  good + canary(byHand) + "---\n{apiVersion: v1, kind: Widget, metadata: {name: w}}",
		"Secret last, in phase stable":      good + canary(byHand) + configText("Secret", "last", "KEY: ["+secretValue+"]"),
		`unknown field "spec.replicaCount"`: strings.Replace(good, "replicas:", "replicaCount:", 1) + canary(byHand),
	} {
		out := a.push(2, manifests)
		assert.Contains(a, out, complaint)
		assert.NotContains(a, out, secretValue)
	}
	assert.Contains(a, a.push(2, good+canary(byHand), "--images=shpo=shop:v2"), "no container has the image shpo")
	assert.Contains(a, a.haldane(0, "release", "create", "--pipeline=../../examples/cloud-deploy/clouddeploy.yaml", "--images=shop:v2", "--dry-run",
		"--to-target=prod", "--approve", "--context="+strings.TrimSpace(a.kubectl("config", "current-context"))), "Valid")
	assert.Empty(a, a.kubectl("get", "deployments,services,ingresses,secrets,canaries,releases", "--output=name"))

	// The daemon's writes pass no hold, so a Release made by hand must not carry an approval.
	assert.ErrorContains(a, a.tryApply(`---
{apiVersion: haldane.dev/v1alpha1, kind: Release, metadata: {name: shop-release-1}, spec: {deployment: shop, sequence: 1, name: x, renders: [
  {deployment: {metadata: {annotations: {haldane.dev/approved: x}}, spec: {template: {}}}}]}}`), "must not have Haldane's labels or annotations")
}

func releaseHoldsBackWhatActsOnMain(a *app) {
	a.shop.Edit, a.shop.Replicas, a.shop.Worker, a.shop.PreStop = readsSettings, 1, true, 0
	helper := a.shop
	helper.Name = "helper"
	manifests := a.shop.Workload() + helper.Workload() + canary("phases: [{name: try, percent: 50}, {name: stable, percent: 100}]")
	a.push(0, manifests+configText("ConfigMap", "settings", "LEVEL: old"), "--wait")

	assert.Contains(a, a.push(2, manifests+"---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, immutable: true}"), "no rollback could undo")
	assert.NotContains(a, a.push(2, manifests+configText("Secret", "far, namespace: default", "KEY: ["+secretValue+"]")), secretValue)

	manifests += configText("ConfigMap", "settings", "LEVEL: new") + "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny}, spec: {podSelector: {}}}"
	a.push(0, manifests, "one")
	a.atGate("try")
	// The same revision under another name takes the copies over.
	a.push(0, manifests, "two")
	a.until("the second is at its gate", func() bool {
		return a.kubectl("get", "release/shop-release-3", "--output=jsonpath={.status.reason}") == "WaitingForAdvance"
	})
	assert.Equal(a, "new", a.canaryReads()["LEVEL"])
	assert.Empty(a, a.kubectl("get", "networkpolicies", "--output=name"))
	a.steer("advance")
	a.wait(0)
	a.kubectl("get", "networkpolicy/deny")
	a.noCopyIsLeft()
}
