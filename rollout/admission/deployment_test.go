package admission

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// shop is a managed Deployment whose approved version is v1. Each version reads a ConfigMap and a Secret of its own.
func shop(t *testing.T, version string) *unstructured.Unstructured {
	at := func(version string) *unstructured.Unstructured {
		return parse(t, `
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop, uid: shop-uid, labels: {haldane.dev/managed: "true"}, finalizers: [example.com/a]}
status: {replicas: 2}
spec:
  replicas: 2
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec:
      containers:
      - name: shop
        image: shop:%[1]s
        resources: {}
        envFrom: [{configMapRef: {name: config-%[1]s}}, {secretRef: {name: secret-%[1]s}}]
`, version)
	}
	deployment := at(version)
	deployment.SetAnnotations(map[string]string{hold.ApprovalKey: approvalOf(at("v1")), hold.Approved: "first"})
	return deployment
}

func approvalOf(deployment *unstructured.Unstructured) string {
	template := workload.TemplateOf(deployment.Object)
	return hold.Approval{UID: deployment.GetUID(), Hash: template.Hash(), Template: template.Pack()}.String()
}

func ownedByShop() metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: "apps/v1", Kind: "Deployment", Name: "shop", UID: "shop-uid"}
}

// with sets a field, whose path is separated by spaces. A nil value removes it.
func with(t *testing.T, object *unstructured.Unstructured, path string, value any) *unstructured.Unstructured {
	object = object.DeepCopy()
	if value == nil {
		unstructured.RemoveNestedField(object.Object, strings.Fields(path)...)
	} else {
		require.NoError(t, unstructured.SetNestedField(object.Object, value, strings.Fields(path)...))
	}
	return object
}

const (
	pausedField   = "spec paused"
	labelField    = "metadata labels " + hold.Label
	approvalField = "metadata annotations " + hold.ApprovalKey
)

// The API server calls neither webhook for a bypass by someone who may, so every bypass here is by someone who may not.
func TestTheHoldUndoesWhatItsCheckWouldRefuse(t *testing.T) {
	running, next := shop(t, "v1"), shop(t, "v2")
	held := with(t, next, pausedField, true)
	for _, test := range []struct {
		name             string
		stored, update   *unstructured.Unstructured
		refusal, warning string
	}{
		{"a new template", running, next, "must stay paused", "Haldane holds revision"},
		{"a resume", held, next, "must stay paused", "stays paused"},
		{"a bypass", held, with(t, next, labelField, hold.Bypassed), "may not be removed", "needs the RBAC verb bypass"},
		{"no label", held, with(t, next, labelField, nil), "may not be removed", "stays paused"},
		{"a forged approval", held, with(t, next, approvalField, approvalOf(next)), "only Haldane may change", "stays paused"},
		{"no approval", held, with(t, next, approvalField, nil), "only Haldane may change", "stays paused"},
	} {
		t.Run(test.name, func(t *testing.T) {
			c, request := newCluster(t), change(t, test.stored, test.update)
			assertRefused(t, c.ask("/check-hold", request), http.StatusForbidden, test.refusal)

			admitted, warnings := admit[unstructured.Unstructured](c, "/hold", request)
			assert.Contains(t, strings.Join(warnings, "\n"), test.warning)
			assert.Equal(t, held.Object["spec"], admitted.Object["spec"])
			assert.Equal(t, held.GetLabels(), admitted.GetLabels())
			assert.Equal(t, approvalOf(running), admitted.GetAnnotations()[hold.ApprovalKey])
			assert.Equal(t, held.Object["status"], admitted.Object["status"])
			assert.Equal(t, held.GetFinalizers(), admitted.GetFinalizers())
			assert.True(t, c.ask("/check-hold", change(t, test.stored, admitted)).Allowed)

			request.UserInfo.Username = daemonUser
			assert.Nil(t, c.ask("/hold", request).Patch)
			assert.True(t, c.ask("/check-hold", request).Allowed)
		})
	}
}

func TestOnlyTheDaemonStartsManagingADeployment(t *testing.T) {
	c, request := newCluster(t), change(t, with(t, shop(t, "v1"), labelField, nil), shop(t, "v1"))
	assertRefused(t, c.ask("/check-hold", request), http.StatusForbidden, "only Haldane may set the label")
	admitted, _ := admit[unstructured.Unstructured](c, "/hold", request)
	assert.Empty(t, admitted.GetLabels())
}

func TestScalingIsLeftAlone(t *testing.T) {
	c, request := newCluster(t), change(t, shop(t, "v1"), with(t, shop(t, "v1"), "spec replicas", int64(5)))
	assert.Nil(t, c.ask("/hold", request).Patch)
	assert.True(t, c.ask("/check-hold", request).Allowed)
}

func TestHaldanesAnnotationsCannotBeChangedThroughTheStatus(t *testing.T) {
	request := change(t, shop(t, "v1"), with(t, shop(t, "v1"), "metadata annotations "+hold.Hotfix, "now"))
	request.SubResource = "status"
	assertRefused(t, newCluster(t).ask("/check-hold", request), http.StatusForbidden, "through the status")
}

func TestScalingUpFromZeroMustNotStartAReplicaSetThatIsNotApproved(t *testing.T) {
	replicaSet := func(version, owner string) *unstructured.Unstructured {
		object := parse(t, `{apiVersion: apps/v1, kind: ReplicaSet, spec: {replicas: 0},
  metadata: {name: shop-%s, labels: {app: shop}, ownerReferences: [{uid: %s, controller: true}]}}`, version, owner)
		return with(t, object, "spec template", shop(t, version).Object["spec"].(map[string]any)["template"])
	}
	scale := func(from, to int64, version string) admissionv1.AdmissionRequest {
		update := with(t, with(t, shop(t, version), "spec replicas", to), pausedField, version != "v1")
		return change(t, with(t, shop(t, "v1"), "spec replicas", from), update)
	}
	c := newCluster(t, replicaSet("v1", "shop-uid"), replicaSet("v2", "shop-uid"), replicaSet("v3", "another-uid"))
	response := c.ask("/check-hold", scale(0, 2, "v2"))
	assertRefused(t, response, http.StatusForbidden, "kubectl delete replicaset shop-v2")
	assert.NotContains(t, response.Result.String(), "shop-v3")
	assert.True(t, newCluster(t, replicaSet("v1", "shop-uid")).ask("/check-hold", scale(0, 2, "v2")).Allowed)

	c.failing = "list ReplicaSet"
	assertRefused(t, c.ask("/check-hold", scale(0, 2, "v2")), http.StatusInternalServerError, errDown.Error())
	for _, harmless := range []admissionv1.AdmissionRequest{scale(1, 2, "v2"), scale(0, 0, "v2"), scale(0, 2, "v1")} {
		assert.True(t, c.ask("/check-hold", harmless).Allowed, "it needs no request")
	}
}

func TestATemplateThatFollowsItsCanaryIsHeld(t *testing.T) {
	plain := func(version string) *unstructured.Unstructured {
		return with(t, with(t, shop(t, version), "metadata labels", nil), "metadata annotations", nil)
	}
	named, update := newCluster(t, canaryFor(t, "shop", "percentages: [50]")), change(t, plain("v1"), plain("v2"))
	held, warnings := admit[unstructured.Unstructured](named, "/hold-unadopted", update)
	assert.Contains(t, warnings[0], "Haldane holds revision")
	assert.Equal(t, with(t, plain("v2"), pausedField, true).Object["spec"], held.Object["spec"])

	replaced, _ := admit[unstructured.Unstructured](named, "/hold-unadopted", change(t, held, plain("v2")))
	assert.Equal(t, held, replaced, "a second write drops the pause")

	assert.Nil(t, newCluster(t).ask("/hold-unadopted", update).Patch, "there is no Canary")
	assert.Nil(t, newCluster(t, canaryFor(t, "shop", "percentages: [50, 5]")).ask("/hold-unadopted", update).Patch, "it would never be adopted")
	assert.Nil(t, named.ask("/hold-unadopted", change(t, with(t, plain("v1"), "status", nil), plain("v2"))).Patch, "nothing has run")
	named.failing = "list Canary"
	assert.True(t, named.ask("/hold-unadopted", update).Allowed)
}

func TestTheDaemonsWriteKeepsTheTemplateUnlessItMeansAnother(t *testing.T) {
	kept := func(stored, update *unstructured.Unstructured) bool {
		request := change(t, stored, update)
		request.UserInfo.Username = daemonUser
		admitted, _ := admit[unstructured.Unstructured](newCluster(t), "/keep-template", request)
		return workload.TemplateOf(admitted.Object) == workload.TemplateOf(stored.Object)
	}
	assert.True(t, kept(shop(t, "v1"), shop(t, "v2")))
	rewritten := strings.Replace(approvalOf(shop(t, "v1")), "{", `{"rewrites":1,`, 1)
	assert.False(t, kept(shop(t, "v1"), with(t, shop(t, "v2"), approvalField, rewritten)))

	assert.False(t, kept(shop(t, "v2"), shop(t, "v1")), "the approved template is put back")

	group := func(version string, replicas int64) *unstructured.Unstructured {
		return with(t, with(t, shop(t, version), labelField, hold.Group), "spec replicas", replicas)
	}
	assert.True(t, kept(group("v1", 1), group("v2", 2)))
	assert.False(t, kept(group("v1", 1), with(t, group("v2", 2), "metadata annotations "+workload.RolloutUIDAnnotation, "next")))
}

func TestARetiredReplicaSetStartsOnlyOnceItIsApprovedOrUnmanaged(t *testing.T) {
	start := func(version string) admissionv1.AdmissionRequest {
		object := parse(t, `{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: shop-old, ownerReferences: [{name: shop, controller: true}]}}`)
		object = with(t, object, "spec template", shop(t, version).Object["spec"].(map[string]any)["template"])
		return change(t, object, object)
	}
	held := with(t, shop(t, "v2"), pausedField, true)
	assertRefused(t, newCluster(t, held).ask("/guard-retired", start("v0")), http.StatusForbidden, "not the approved revision of Deployment shop")
	assert.True(t, newCluster(t, held).ask("/guard-retired", start("v1")).Allowed)
	assert.True(t, newCluster(t, with(t, held, labelField, hold.Bypassed)).ask("/guard-retired", start("v0")).Allowed)
}
