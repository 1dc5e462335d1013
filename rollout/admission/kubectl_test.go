package admission

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/podconfig"
)

// answered returns a cluster whose controller answers at once, and the writes that it has been told of.
func answered(t *testing.T, objects ...client.Object) (*cluster, *[]v1alpha1.IncomingWrite) {
	c, writes := newCluster(t, objects...), new([]v1alpha1.IncomingWrite)
	c.Client = interceptor.NewClient(c.Client.(client.WithWatch), interceptor.Funcs{
		SubResourceUpdate: func(_ context.Context, _ client.Client, _ string, o client.Object, _ ...client.SubResourceUpdateOption) error {
			*writes = append(*writes, o.(*v1alpha1.Canary).Status.Incoming...)
			return nil
		},
	})
	return c, writes
}

func canaryThatIs(t *testing.T, status, spec string) *unstructured.Unstructured {
	return parse(t, "{apiVersion: %s, kind: Canary, metadata: {name: shop}, status: {%s}, spec: {deployment: shop, percentages: [20], %s}}",
		v1alpha1.APIVersion, status, spec)
}

// A Canary that is told of an edit pauses its Deployment, and `kubectl rollout restart` then refuses.
func TestALiveEditByKubectlPausesNothing(t *testing.T) {
	const stable, judged = "state: Stable", "analysis: {templates: [http]}"
	stored := with(t, configNamed(t, "ConfigMap", "config-v1"), "metadata annotations "+hold.ManagedFor, "shop")
	edit := change(t, stored, with(t, stored, "data key", "edited"))
	running := shop(t, "v1")
	mounting := with(t, running, "spec template spec", parse(t, `{kind: Pod, spec: {volumes: [{name: files, configMap: {name: config-v1}}],
		containers: [{name: shop, volumeMounts: [{name: files, mountPath: /etc/shop}]}]}}`).Object["spec"])
	for _, test := range []struct {
		name, manager, status, spec string
		workloads                   []client.Object
		announced, warned           bool
	}{
		{"a folder", "kubectl-client-side-apply", stable, judged, []client.Object{mounting}, false, false},
		{"no analysis", "kubectl-edit", stable, "", []client.Object{running}, false, false},
		{"shared", "kubectl", stable, judged, []client.Object{running, with(t, running, "metadata name", "cart")}, false, false},
		{"one that gets a canary", "kubectl", stable, judged, []client.Object{running}, true, true},
		{"by another tool", "helm", stable, judged, []client.Object{mounting}, true, false},
		{"in mid-rollout", "kubectl", "state: Progressing", judged, []client.Object{mounting}, true, false},
		{"while main creates pods", "kubectl", stable, judged, []client.Object{with(t, mounting, "spec replicas", int64(3))}, true, false},
		{"for a second Canary, which answers nothing", "helm", "state: Blocked, reason: DuplicateCanary", "", []client.Object{running}, false, false},
	} {
		t.Run(test.name, func(t *testing.T) {
			c, writes := answered(t, append(test.workloads, canaryThatIs(t, test.status, test.spec))...)
			response := c.ask("/guard-config", sentBy(test.manager, edit))
			assert.True(t, response.Allowed)
			assert.Equal(t, test.announced, len(*writes) > 0)
			assert.Equal(t, test.warned, strings.Contains(strings.Join(response.Warnings, ""), "rollout restart"))
		})
	}
}

func TestATemplateThatKubectlAppliesAfterAnEditWaitsForTheController(t *testing.T) {
	approved := configNamed(t, "ConfigMap", "config-v1")
	edited := with(t, approved, "data key", "edited")
	for _, test := range []struct {
		name, manager string
		config        *unstructured.Unstructured
		pinned, waits bool
	}{
		{"client-side", "kubectl-client-side-apply", edited, false, true},
		{"server-side", "kubectl", edited, false, true},
		{"with no edit", "kubectl", approved, false, false},
		{"once main is pinned", "kubectl", edited, true, false},
		{"a replacement, which the pause would make conflict", "kubectl-replace", edited, false, false},
	} {
		t.Run(test.name, func(t *testing.T) {
			approval, _ := hold.ReadApproval("shop-uid", shop(t, "v1").GetAnnotations())
			approval.Config = podconfig.Ledger{Pinned: test.pinned, Approved: podconfig.Snapshot{"config-v1": podconfig.Read(approved, "").Digest}}
			running := with(t, shop(t, "v1"), approvalField, approval.String())
			held := with(t, with(t, shop(t, "v2"), approvalField, approval.String()), pausedField, true)
			c, writes := answered(t, test.config, canaryThatIs(t, "state: Stable", ""))
			assert.True(t, c.ask("/check-hold", sentBy(test.manager, change(t, running, held))).Allowed)
			require.Len(t, *writes, 1)
			assert.Equal(t, test.waits, (*writes)[0].Waiting)
		})
	}
}
