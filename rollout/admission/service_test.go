package admission

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/rollout/bridge"
	"github.com/haldane-dev/haldane/rollout/hold"
)

const (
	// The wiring that main has, and the one that a release brings. Their bridge is the first.
	oldWiring = `selector: {app: shop}, ports: [{name: http, port: 80, targetPort: 8080}]`
	newWiring = `selector: {app: shop, version: "2"}, ports: [{name: http, port: 80, targetPort: web}]`
)

func clusterWithShop(t *testing.T, label string, more ...client.Object) *cluster {
	const template = `{metadata: {labels: {app: shop%s}}, spec: {containers: [{name: shop, ports: [{containerPort: 8080}, {name: admin, containerPort: 9100}]}]}}`
	return newCluster(t, append(more,
		parse(t, `{apiVersion: apps/v1, kind: Deployment, metadata: {name: shop, uid: shop-uid, labels: {haldane.dev/managed: %q}},
  spec: {selector: {matchLabels: {app: shop}}, template: `+template+`}}`, label, ""),
		parse(t, `{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: shop-a, labels: {app: shop},
  ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: shop, uid: shop-uid, controller: true}]},
  spec: {replicas: 2, template: `+template+`}}`, ", pod-template-hash: a"),
	)...)
}

func guardedService(t *testing.T, spec string) *unstructured.Unstructured {
	return parse(t, `{apiVersion: v1, kind: Service, spec: {%s, futureField: kept},
  metadata: {name: shop, labels: {haldane.dev/managed: "true"}, annotations: {haldane.dev/managed-for: "gone,shop"}}}`, spec)
}

func sentBy(manager string, request admissionv1.AdmissionRequest) admissionv1.AdmissionRequest {
	request.Options = runtime.RawExtension{Raw: fmt.Appendf(nil, `{"fieldManager": %q}`, manager)}
	return request
}

// wirings writes the stored one, and then the applied one if the Service has a note.
func wirings(t *testing.T, object *unstructured.Unstructured) (text string) {
	var service corev1.Service
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &service))
	describe := func(w bridge.Wiring) string {
		text := labels.Set(w.Selector).String()
		for _, port := range w.Ports {
			text += " " + port.Target.String()
		}
		return text
	}
	read := bridge.Read(&service, &service.Spec)
	if read.Note == nil {
		return describe(read.Live)
	}
	return describe(read.Live) + " for " + describe(read.Applied())
}

func bridgedService(t *testing.T) *unstructured.Unstructured {
	request := change(t, guardedService(t, oldWiring), guardedService(t, newWiring))
	bridged, warnings := admit[unstructured.Unstructured](clusterWithShop(t, hold.Managed), "/bridge-service", request)
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], "targetPort 8080 instead of web")
	return bridged
}

func TestAWriteThatWouldCutMainOffIsBridged(t *testing.T) {
	bridged := bridgedService(t)
	assert.Equal(t, "app=shop 8080 for app=shop,version=2 web", wirings(t, bridged))
	assert.Equal(t, "kept", bridged.Object["spec"].(map[string]any)["futureField"])
}

func TestWhatIsNotBridged(t *testing.T) {
	green := parse(t, `{apiVersion: v1, kind: Pod, metadata: {name: green, labels: {app: green, track: green}}}`)
	for name, test := range map[string]struct{ label, spec, want string }{
		"a write that reaches main":     {hold.Managed, `selector: {app: shop}, ports: [{name: http, port: 80, targetPort: admin}]`, "app=shop admin"},
		"another workload's pods":       {hold.Managed, `selector: {track: green}, ports: [{name: http, port: 80, targetPort: web}]`, "track=green web"},
		"a name outside the cluster":    {hold.Managed, `type: ExternalName, ` + newWiring, " web"},
		"a Deployment that is bypassed": {hold.Bypassed, newWiring, "app=shop,version=2 web"},
	} {
		request := change(t, guardedService(t, oldWiring), guardedService(t, test.spec))
		admitted, warnings := admit[unstructured.Unstructured](clusterWithShop(t, test.label, green), "/bridge-service", request)
		assert.Equal(t, test.want, wirings(t, admitted), name)
		assert.Empty(t, warnings, name)
	}
}

func TestARevertIsToldFromAWriteThatLeavesTheBridgeAlone(t *testing.T) {
	const reverted, pending = "app=shop 8080", "app=shop 8080 for app=shop,version=2 web"
	annotate := func(key, value string) func(*unstructured.Unstructured) {
		return func(s *unstructured.Unstructured) {
			s.SetAnnotations(labels.Merge(s.GetAnnotations(), labels.Set{key: value}))
		}
	}
	applies := func(fields string) func(*unstructured.Unstructured) {
		return func(s *unstructured.Unstructured) {
			s.SetManagedFields(parse(t, `{kind: A, metadata: {managedFields: [{manager: flux, operation: Apply, fieldsV1: %s}]}}`, fields).GetManagedFields())
		}
	}
	const port = `'k:{"port":80,"protocol":"TCP"}'`
	for name, test := range map[string]struct {
		manager string
		edit    func(*unstructured.Unstructured)
		want    string
	}{
		"an annotation":                {"kubectl-annotate", annotate("team", "a"), pending},
		"a patch of another field":     {"kubectl-patch", annotate("team", "a"), pending},
		"a forged note":                {"kubectl-edit", annotate(bridge.Annotation, "{}"), pending},
		"an apply of other fields":     {"flux", applies(`{"f:metadata": {}}`), pending},
		"a patch that changes nothing": {"kubectl-patch", func(*unstructured.Unstructured) {}, reverted},
		"a patch of Helm's":            {"helm", annotate("chart", "1"), reverted},
		"a replacement":                {"kubectl-replace", func(s *unstructured.Unstructured) { s.SetAnnotations(nil); s.SetLabels(nil) }, reverted},
		"a server-side apply":          {"flux", applies(`{"f:spec": {"f:selector": {}, "f:ports": {` + port + `: {"f:targetPort": {}}}}}`), reverted},
		"one with no targetPort":       {"flux", applies(`{"f:spec": {"f:selector": {}, "f:ports": {` + port + `: {}}}}`), "app=shop 8080 for app=shop web"},
		"a client-side apply": {"kubectl-client-side-apply", annotate(corev1.LastAppliedConfigAnnotation,
			`{"spec": {"selector": {"app": "shop"}, "ports": [{"name": "http", "port": 80, "targetPort": 8080}]}}`), reverted},
	} {
		stored := bridgedService(t)
		update := stored.DeepCopy()
		test.edit(update)
		admitted, _ := admit[unstructured.Unstructured](clusterWithShop(t, hold.Managed), "/bridge-service", sentBy(test.manager, change(t, stored, update)))
		assert.Equal(t, test.want, wirings(t, admitted), name)
		assert.Equal(t, []string{hold.Managed, "gone,shop"}, []string{admitted.GetLabels()[hold.Label], admitted.GetAnnotations()[hold.ManagedFor]}, name)
	}
}

func TestARemovedPortKeepsItsNodePort(t *testing.T) {
	const spec = `type: %s, selector: {app: shop}, ports: [{name: http, port: 80, targetPort: 8080}%s]`
	stored := guardedService(t, fmt.Sprintf(spec, "NodePort", ", {name: admin, port: 91, targetPort: 9100, nodePort: 30091}"))
	for kind, want := range map[string]int32{"NodePort": 30091, "ClusterIP": 0} {
		admitted, _ := admit[corev1.Service](clusterWithShop(t, hold.Managed), "/bridge-service", change(t, stored, guardedService(t, fmt.Sprintf(spec, kind, ""))))
		require.Len(t, admitted.Spec.Ports, 2, kind)
		assert.Equal(t, want, admitted.Spec.Ports[1].NodePort, kind)
	}
}

func TestTheStatusCannotChangeANote(t *testing.T) {
	stored, update := bridgedService(t), guardedService(t, oldWiring)
	request := change(t, stored, update)
	request.SubResource = "status"
	admitted, _ := admit[unstructured.Unstructured](clusterWithShop(t, hold.Managed), "/bridge-service", request)
	assert.Equal(t, stored.GetAnnotations(), admitted.GetAnnotations())
}

func TestAWriteThatCannotBeCheckedIsRefused(t *testing.T) {
	for _, failing := range []string{"get Deployment", "list ReplicaSet", "list Pod"} {
		c := clusterWithShop(t, hold.Managed)
		c.failing = failing
		assert.False(t, c.ask("/bridge-service", change(t, guardedService(t, oldWiring), guardedService(t, newWiring))).Allowed, failing)
	}
}

func TestTheDaemonTakesNoFieldOfAService(t *testing.T) {
	ownedBy := func(manager string) *unstructured.Unstructured {
		return parse(t, `{apiVersion: v1, kind: Service, metadata: {name: shop, managedFields: [{manager: %s, fieldsV1: {"f:spec": {}}}]}}`, manager)
	}
	request := change(t, ownedBy("helm"), ownedBy("haldane"))
	request.UserInfo.Username = daemonUser
	admitted, _ := admit[unstructured.Unstructured](newCluster(t), "/keep-owners", request)
	assert.Equal(t, ownedBy("helm").GetManagedFields(), admitted.GetManagedFields())
}
