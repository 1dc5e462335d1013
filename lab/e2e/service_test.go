package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/rollout/bridge"
)

func serviceScenarios() []scenario {
	return []scenario{
		everyKindOfWriteIsBridgedAndReverted, helmChangesPortsAndLabels, portWithNoBridgeGetsNoCanary, pushedPortChangeIsUndone, servicesAreSwitchedWithNoRouter,
	}
}

// wired is a version of the shop, by what its Services see of it.
type wired struct {
	tag, label string
	// name and number are the container's port, and target the Services'.
	name   string
	number int32
	target string
}

// services are the shop's own and a headless one.
func (a *app) services(w wired) (manifests string) {
	for name, address := range map[string]string{"shop": "", "peers": corev1.ClusterIPNone} {
		service := a.shop.Service()
		service.Name, service.Spec.ClusterIP, service.Spec.Ports[0].TargetPort = name, address, intstr.Parse(w.target)
		if w.label != "" {
			service.Spec.Selector["version"] = w.label
		}
		manifests += a.document(service)
	}
	return manifests
}

func (a *app) wiredDeployment(w wired) string {
	a.shop.Image, a.shop.Edit = "shop:"+w.tag, func(d *appsv1.Deployment) {
		container := &d.Spec.Template.Spec.Containers[0]
		container.Ports = []corev1.ContainerPort{{Name: w.name, ContainerPort: w.number}}
		container.ReadinessProbe.HTTPGet.Port = intstr.FromInt32(w.number)
		d.Spec.Template.Labels["version"] = w.label
	}
	return a.document(a.shop.Deployment())
}

func (a *app) document(object any) string {
	text, err := yaml.Marshal(object)
	require.NoError(a, err)
	return string(text) + "---\n"
}

func (a *app) service(name string) *corev1.Service {
	service, err := a.lab.Client.CoreV1().Services(a.shop.Namespace).Get(a.Context(), name, metav1.GetOptions{})
	require.NoError(a, err)
	return service
}

// wiring writes "app=shop,version=1 http".
func wiring(w bridge.Wiring) string {
	return metav1.FormatLabelSelector(&metav1.LabelSelector{MatchLabels: w.Selector}) + " " + w.Ports[0].Target.String()
}

func (a *app) isBridged(live, applied string, about ...any) {
	a.Helper()
	for _, name := range []string{"shop", "peers"} {
		service := a.service(name)
		read := bridge.Read(service, &service.Spec)
		assert.Equal(a, []string{live, applied}, []string{wiring(read.Live), wiring(read.Applied())}, about...)
		assert.Equal(a, live != applied, read.Note != nil, about...)
	}
}

func (a *app) endsAsApplied(applied string) {
	a.Helper()
	a.until("the Services are as applied, and Haldane owns nothing of them", func() bool {
		return !slices.ContainsFunc([]*corev1.Service{a.service("shop"), a.service("peers")}, func(s *corev1.Service) bool {
			haldanes := func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == "haldane" }
			return s.Annotations[bridge.Annotation] != "" || slices.ContainsFunc(s.ManagedFields, haldanes)
		})
	})
	a.isBridged(applied, applied)
}

func (a *app) startsWired(w wired) {
	a.apply(a.services(w)+a.wiredDeployment(w)+a.shop.Route(), "--server-side")
	require.NoError(a, a.shop.WaitServed(a.Context(), a.lab.Cluster))
	a.manage(byHand)
	a.load(20)
}

func everyKindOfWriteIsBridgedAndReverted(a *app) {
	// The bridge is the first version's own wiring, so a revert changes no field.
	first, second := wired{tag: "v1", number: 9000, target: "9000"}, wired{label: "2", target: "web"}
	a.startsWired(first)
	for _, command := range [][]string{
		{"apply", "--server-side"}, {"replace"}, {"apply", "--openapi-patch=false"},
	} {
		write := func(w wired, flags ...string) string {
			out, err := a.tryKubectl(a.services(w), append(append(command, "--filename=-", "--validate=ignore"), flags...)...)
			require.NoError(a, err)
			return out
		}
		assert.Contains(a, write(second, "--dry-run=server", "--output=yaml"), "targetPort: 9000", command)
		a.isBridged("app=shop 9000", "app=shop 9000", command)
		write(second)
		a.isBridged("app=shop 9000", "app=shop,version=2 web", command)
		note := a.service("shop").Annotations[bridge.Annotation]
		assert.Contains(a, write(second, "--dry-run=server", `--output=jsonpath={..haldane\.dev/bridge}`), note, command)
		write(second)
		a.kubectl("annotate", "service/shop", "touched="+command[len(command)-1], "--overwrite")
		assert.Equal(a, note, a.service("shop").Annotations[bridge.Annotation], command)
		a.reaches("SelectorStillCut")
		write(first)
		a.isBridged("app=shop 9000", "app=shop 9000", command)
	}
	for _, patch := range []string{`{"spec": {"selector": {"version": "2"}}}`, `{"spec": {"selector": {"version": null}}}`} {
		a.kubectl("patch", "service/shop", "--patch="+patch)
	}
	a.isBridged("app=shop 9000", "app=shop 9000")
	a.noRequestFailed()

	a.kubectl("delete", "canary/shop")
	a.until("the Services are as they were found", func() bool { return !strings.Contains(a.document(a.service("peers")), "haldane") })
}

func helmChangesPortsAndLabels(a *app) {
	chart := a.TempDir()
	require.NoError(a, os.Mkdir(filepath.Join(chart, "templates"), 0o700))
	require.NoError(a, os.WriteFile(filepath.Join(chart, "Chart.yaml"), []byte("{apiVersion: v2, name: shop, version: 1.0.0}"), 0o600))
	helm := func(args ...string) {
		out, err := a.lab.Helm(a.Context(), append(args, "--namespace="+a.shop.Namespace)...)
		require.NoError(a, err, out)
	}
	upgrade := func(w wired, serverSide string) {
		manifests := a.services(w) + a.wiredDeployment(w) + a.shop.Route()
		require.NoError(a, os.WriteFile(filepath.Join(chart, "templates", "shop.yaml"), []byte(manifests), 0o600))
		helm("upgrade", "--install", "shop", chart, "--disable-openapi-validation", "--server-side="+serverSide)
	}
	serves := func(tag string) {
		a.until(tag+" serves", func() bool { return a.traffic.Snapshot().ByVersion[tag].Answered > 0 })
	}
	upgrade(wired{"v1", "1", "http", 9001, "http"}, "false")
	require.NoError(a, a.shop.WaitServed(a.Context(), a.lab.Cluster))
	a.manage(byHand)
	a.load(20)

	// Without server-side apply, Helm sends the patches of Helm 3.
	upgrade(wired{"v2", "2", "web", 9001, "web"}, "false")
	serves("v2")
	a.isBridged("app=shop 9001", "app=shop,version=2 web")
	assert.Contains(a, a.haldane(0, "status", "shop"), "Service peers has the selector app=shop instead of")
	a.steer("abort")
	a.wait(1)
	helm("rollback", "shop", "--server-side=false")
	a.endsAsApplied("app=shop,version=1 http")

	upgrade(wired{"v3", "3", "http", 9003, "9003"}, "true")
	serves("v3")
	a.isBridged("app=shop http", "app=shop,version=3 9003")
	a.steer("promote")
	a.wait(0)
	a.endsAsApplied("app=shop,version=3 9003")
	helm("rollback", "shop")
	a.wait(0)
	a.endsAsApplied("app=shop,version=1 http")
	a.noRequestFailed()
}

func portWithNoBridgeGetsNoCanary(a *app) {
	a.shop.Replicas = 4
	a.startsWired(wired{tag: "v1", number: 9001, target: "9001"})
	second := wired{tag: "v2", number: 9002, target: "9002"}
	a.apply(a.wiredDeployment(second)+a.services(second), "--server-side")
	assert.Contains(a, a.reaches("ServiceMissesCanary").Message, "no targetPort of port 80 matches both 9001 and 9002")
	a.steer("promote")
	a.wait(0)
	a.endsAsApplied("app=shop 9002")
	assert.Zero(a, a.pods.ever("canary v2"))
	a.noRequestFailed()
}

func pushedPortChangeIsUndone(a *app) {
	a.startsWired(wired{"v1", "1", "http", 9001, "http"})
	mended := filepath.Join(a.TempDir(), "mended")
	a.apply(canary("phases: [{name: stable, percent: 100, verify: [smoke]}], jobs: [" + shellJob("smoke", "sh", "test -e "+mended, "") + "]"))
	second := wired{"v2", "2", "web", 9001, "web"}
	a.push(1, a.services(second)+a.wiredDeployment(second), "--wait")
	a.endsAsApplied("app=shop,version=1 http")

	require.NoError(a, os.WriteFile(mended, nil, 0o600))
	second.tag = "v3"
	a.push(0, a.services(second)+a.wiredDeployment(second), "--wait")
	a.endsAsApplied("app=shop,version=2 web")
	a.noRequestFailed()
}

func releaseCannotLandByHalves(a *app) {
	a.startsWired(wired{"v1", "1", "http", 9001, "http"})
	second := wired{"v2", "2", "web", 9001, "web"}
	a.withoutDaemon(func() {
		assert.ErrorContains(a, a.tryApply(a.services(second), "--server-side"), "service.haldane.dev")
		a.kubectl("patch", "service/shop", `--patch={"metadata": {"labels": {"team": "checkout"}}, "spec": {"sessionAffinity": "ClientIP"}}`)
		// The routes that name a port go through, so its own number must.
		a.apply(`{apiVersion: v1, kind: Service, metadata: {name: peers}, spec: {clusterIP: None, selector: {app: shop, version: "1"},
			ports: [{name: http, port: 81, targetPort: http}]}}`, "--server-side")
		a.noRequestFailed()
		a.kubectl("label", "service/shop", "service/peers", "haldane.dev/managed=bypass", "--overwrite")
		a.apply(a.services(second), "--server-side")
		a.isBridged("app=shop,version=2 web", "app=shop,version=2 web")
		a.kubectl("delete", "service/peers")
	})
}

func lastOldPodWaitsForTheService(a *app) {
	a.startsWired(wired{"v1", "1", "http", 9001, "http"})
	second := wired{"v2", "2", "web", 9002, "web"}
	a.apply(a.services(second)+a.wiredDeployment(second), "--server-side")
	a.reaches("ServiceMissesCanary")
	// This keeps the rolling update at its first pod until the daemon is dead.
	require.NoError(a, a.patch(`{"spec": {"minReadySeconds": 500}}`))
	a.steer("promote")
	a.reaches("UpdatingMain")
	a.withoutDaemon(func() {
		require.NoError(a, a.patch(`{"spec": {"minReadySeconds": 0}}`))
		a.until("the new pods are all available", func() bool {
			now := a.deployment().Status
			return now.UpdatedReplicas == a.shop.Replicas && now.UnavailableReplicas == 0 && now.AvailableReplicas >= a.shop.Replicas
		})
		a.noRequestFailed()
		assert.Equal(a, a.shop.Replicas+1, a.deployment().Status.Replicas)
	})
	a.wait(0)
	a.endsAsApplied("app=shop,version=2 web")
	a.noRequestFailed()
}
