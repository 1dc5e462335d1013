package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/podconfig"
)

func configScenarios() []scenario {
	return []scenario{
		chartsRejectedConfigNeverReachesMain, configAloneGetsACanary, prunedConfigIsReadFromCopies,
		podThatFollowsAnEditDoesNotReadIt, restartFollowsALiveEdit,
	}
}

// reading has the pods need a ConfigMap, and perhaps a Secret.
func reading(configMap string, secret ...string) func(*appsv1.Deployment) {
	return func(d *appsv1.Deployment) {
		container := &d.Spec.Template.Spec.Containers[0]
		container.EnvFrom = []corev1.EnvFromSource{{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: configMap}}}}
		for _, name := range secret {
			container.EnvFrom = append(container.EnvFrom, corev1.EnvFromSource{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}}})
		}
	}
}

// namesNoCopy is for an app that is said to be stable.
func (a *app) namesNoCopy() {
	a.Helper()
	assert.NotContains(a, a.kubectl("get", "configmaps,secrets,serviceaccounts", "--output=name"), "-kept-")
	assert.NotContains(a, a.kubectl("get", "replicasets", "--output=jsonpath={.items[*].spec}"), "-kept-")
	pods, err := a.lab.Client.CoreV1().Pods(a.shop.Namespace).List(a.Context(), metav1.ListOptions{})
	require.NoError(a, err)
	for _, pod := range pods.Items {
		assert.False(a, pod.DeletionTimestamp == nil && strings.Contains(pod.Spec.String(), "-kept-"), "%s names a copy", pod.Name)
	}
}

func chartsRejectedConfigNeverReachesMain(a *app) {
	a.shop.Edit = func(d *appsv1.Deployment) {
		reading("settings")(d)
		d.Spec.Template.Annotations = map[string]string{"checksum/config": "CHECKSUM"}
	}
	manifests := strings.NewReplacer("shop:v1", "shop:{{ .Values.tag }}", "CHECKSUM", "'{{ sha256sum .Values.errors }}'").Replace(a.shop.Manifests())
	chart := a.files("Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}")
	require.NoError(a, os.Mkdir(filepath.Join(chart, "templates"), 0o700))
	manifests += "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata:\n  SHOP_ERROR_RATE: '{{ .Values.errors }}'\n"
	require.NoError(a, os.WriteFile(filepath.Join(chart, "templates", "shop.yaml"), []byte(manifests), 0o600))
	helm := func(args ...string) {
		out, err := a.lab.Helm(a.Context(), append(args, "--namespace="+a.shop.Namespace)...)
		require.NoError(a, err, out)
	}
	helm("install", "shop", chart, "--disable-openapi-validation", "--set-string=tag=v1,errors=0%")
	require.NoError(a, a.shop.WaitServed(a.Context(), a.lab.Cluster))
	a.manage(byHand)
	a.load(30)

	helm("upgrade", "shop", chart, "--disable-openapi-validation", "--set-string=tag=v2,errors=100%")
	a.atGate("canary-25")
	assert.Contains(a, a.haldane(0, "status", "shop"), "ConfigMap settings")
	a.until("the canary fails requests", func() bool { return a.traffic.Snapshot().ByVersion["v2"].Errors > 0 })
	a.steer("abort")
	a.scale(3)
	a.runs("3 main v1")
	sent := a.traffic.Snapshot().Total
	a.until("the new pod has served", func() bool { return a.traffic.Snapshot().Total > sent+30 })

	a.scale(2) // or the server-side apply would conflict
	helm("rollback", "shop")
	a.wait(0)
	a.namesNoCopy()
	assert.Zero(a, a.noRequestDropped().ByVersion["v1"].Errors)
}

func configAloneGetsACanary(a *app) {
	a.shop.Edit = reading("settings")
	a.apply(configText("ConfigMap", "settings", "LEVEL: old"), "--server-side")
	a.underAnalysis(analysed)

	a.untilNoPodIsFresh()
	a.apply(configText("ConfigMap", "settings", "LEVEL: new"), "--server-side")
	assert.Regexp(a, `promoted: revision \w{12}-\w{8}`, a.wait(0))
	assert.Equal(a, []int{1, 4}, []int{a.pods.ever("canary v1"), a.pods.ever("main v1")})
	a.namesNoCopy()
	a.noRequestFailed()

	a.untilNoPodIsFresh()
	a.apply(configText("ConfigMap", "settings", "LEVEL: new, SHOP_ERROR_RATE: 60%"), "--server-side")
	a.wait(1)
	a.steer("undo")
	a.wait(0)
	assert.Equal(a, map[string]string{"LEVEL": "new"}, a.settings().Data)
	assert.Equal(a, 4, a.pods.ever("main v1"), "no pod of main had read it")

	a.kubectl("delete", "canary/shop")
	a.until("nothing of Haldane's is left", func() bool {
		return !strings.Contains(a.kubectl("get", "configmaps,controllerrevisions", "--output=yaml"), "haldane.dev")
	})
	a.apply(configText("ConfigMap", "settings", "LEVEL: other"), "--server-side")
}

// Each write is followed at once by a scale, as a chart's is. To create or delete an optional ConfigMap is an edit too.
func podThatFollowsAnEditDoesNotReadIt(a *app) {
	a.shop.Replicas, a.shop.Edit = 1, readsSettings
	a.managed(byHand)
	a.untilNoPodIsFresh()
	settings := a.lab.Client.CoreV1().ConfigMaps(a.shop.Namespace)
	bad := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "settings"}, Data: map[string]string{"LEVEL": "bad"}}
	_, err := settings.Create(a.Context(), bad, metav1.CreateOptions{})
	require.NoError(a, err)
	assert.True(a, a.deployment().Spec.Paused)
	a.until("the ConfigMap is live, and guarded", func() bool { return !a.deployment().Spec.Paused && a.settings().Labels[hold.Label] != "" })

	began := time.Now()
	_, err = settings.Patch(a.Context(), "settings", types.MergePatchType, []byte(`{"data": {"LEVEL": "worse"}}`), metav1.PatchOptions{})
	require.NoError(a, err)
	a.Logf("the edit took %s", time.Since(began))
	require.NoError(a, a.patch(`{"spec": {"replicas": 2, "template": {"metadata": {"annotations": {"checksum": "worse"}}}}}`))
	a.atGate("canary-25")
	assert.Contains(a, a.kubectl("get", "pods", "--selector=!haldane.dev/group", "--output=jsonpath={..configMapRef.name}"), "settings-kept-")
	assert.Equal(a, 2, a.pods.ever("main v1"), "no pod had to be replaced")
}

func restartFollowsALiveEdit(a *app) {
	a.shop.Replicas, a.shop.Edit = 1, reading("settings", "db")
	a.apply(configText("ConfigMap", "settings", "LEVEL: first") + configText("Secret", "db", "KEY: old"))
	a.managed(byHand)
	a.apply(configText("ConfigMap", "settings", "LEVEL: second"))
	a.kubectl("rollout", "restart", "deployment/shop")
	a.wait(0)
	a.kubectl("delete", "secret/db")
	a.kubectl("create", "secret", "generic", "db", "--from-literal=KEY=new")
	a.kubectl("rollout", "restart", "deployment/shop")
	a.wait(0)
	assert.Equal(a, 3, a.pods.ever("main v1"))

	a.untilNoPodIsFresh()
	a.shop.Replicas = 2
	a.apply(configText("ConfigMap", "settings", "LEVEL: third") + strings.ReplaceAll(a.shop.Manifests(), "shop:v1", "shop:v2"))
	a.atGate("canary-25")
	assert.Contains(a, a.kubectl("get", "pods", "--selector=!haldane.dev/group", "--output=jsonpath={..configMapRef.name}"), "settings-kept-")
	assert.Equal(a, 4, a.pods.ever("main v1"), "no pod had to be replaced")
}

// Argo CD prunes before it applies.
func prunedConfigIsReadFromCopies(a *app) {
	version := func(n string) {
		a.apply(configText("ConfigMap", "settings-"+n, "LEVEL: '"+n+"'") + configText("Secret", "db-"+n, "KEY: "+secretValue))
		a.apply(fmt.Sprintf(`---
{apiVersion: v1, kind: List, items: [
  {apiVersion: v1, kind: Secret, metadata: {name: registry-%[1]s}, type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: "{}"}},
  {apiVersion: v1, kind: ServiceAccount, metadata: {name: shop-%[1]s}, imagePullSecrets: [{name: registry-%[1]s}]}]}`, n))
		a.shop.Edit = func(d *appsv1.Deployment) {
			reading("settings-"+n, "db-"+n)(d)
			d.Spec.Template.Spec.ServiceAccountName = "shop-" + n
		}
	}
	a.shop.Replicas, a.shop.Env = 1, nil
	version("1")
	a.managed(byHand)
	a.kubectl("delete", "configmap/settings-1", "secret/db-1", "secret/registry-1", "serviceaccount/shop-1")
	version("2")
	a.release("v2")
	a.atGate("canary-25")
	a.steer("abort")
	a.scale(2)
	a.runs("2 main v1")
	a.says("no roles")
	pullSecret := podconfig.AsideName("registry-1")
	assert.Contains(a, a.kubectl("get", "pods", "--output=jsonpath={..imagePullSecrets}"), pullSecret)
	a.kubectl("get", "secret", pullSecret)
	assert.NotRegexp(a, `(?m)/(settings|db)-1$`, a.kubectl("get", "configmaps,secrets", "--output=name"))
	assert.NotRegexp(a, secretValue+"|cHctNGMxZDll", a.kubectl("get", "haldane,deployments,replicasets,controllerrevisions,events", "--output=yaml"))

	a.apply(configText("ConfigMap", "settings-1", "LEVEL: for something else"))
	a.steer("retry")
	a.atGate("canary-25")
	a.steer("promote")
	a.wait(0)
	a.namesNoCopy()
	a.kubectl("get", "configmap/settings-1")
}

// untilNoPodIsFresh waits out the two seconds in which a pod's start cannot be told to have come before an edit.
func (a *app) untilNoPodIsFresh() {
	a.Helper()
	a.until("every pod started over three seconds ago", func() bool {
		starts := strings.Fields(a.kubectl("get", "pods", "--output=jsonpath={..state.running.startedAt}"))
		return !slices.ContainsFunc(starts, func(start string) bool {
			at, err := time.Parse(time.RFC3339, start)
			return err != nil || time.Since(at) < 3*time.Second
		})
	})
}
