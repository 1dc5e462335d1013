package hostile

import (
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/traffic"
	"github.com/haldane-dev/haldane/rollout/traffic/edit"
	"github.com/haldane-dev/haldane/rollout/traffic/routers"
	"github.com/haldane-dev/haldane/rollout/workload"
)

func object(t *testing.T, kind, fields string, annotations map[string]string) *unstructured.Unstructured {
	text, err := yaml.YAMLToJSON([]byte("{apiVersion: v1, kind: " + kind + ", " + fields + "}"))
	require.NoError(t, err)
	o := &unstructured.Unstructured{}
	require.NoError(t, o.UnmarshalJSON(text))
	o.SetAnnotations(annotations)
	return o
}

func splitAt(step rollout.Split) traffic.Split {
	split := traffic.Split{Split: step, Service: "shop"}
	split.Services.Main, split.Services.Canary, split.Services.Control = "shop-main", "shop-canary", "shop-control"
	return split
}

// splitAndRestore checks what a router promises for any route: a refusal changes nothing, a second Apply changes
// nothing, and restoring never fails and leaves no group in the spec.
func splitAndRestore(t *testing.T, route *unstructured.Unstructured) {
	router, split := routers.For(traffic.Route{Kind: route.GetKind()}), splitAt(rollout.Split{Pinned: true, Canary: true, Control: true, Percent: 10_00})
	before := route.DeepCopy()
	if router.Apply(route, split) == nil {
		before = route.DeepCopy()
		require.NoError(t, router.Apply(route, split))
	}
	require.Equal(t, before, route)
	require.NoError(t, router.Apply(route, splitAt(rollout.Split{})))
	spec, err := yaml.Marshal(route.Object["spec"])
	require.NoError(t, err)
	require.NotContains(t, string(spec), "shop-")
}

func FuzzTraefikWeights(f *testing.F) {
	f.Add("shop: 80%\nlegacy: 20%\n", "")
	f.Add("legacy: 0.001", `{"kept":{"service-weights":{"text":"=[","for":["shop"]}}}`)
	f.Add("shop-canary: 5%\nlegacy: 1e1\nno: NaN", "{")
	f.Fuzz(func(t *testing.T, weights, note string) {
		splitAndRestore(t, object(t, "Ingress",
			"spec: {rules: [{http: {paths: [{path: /, backend: {service: {name: shop}}}, {path: /, backend: {service: {name: legacy}}}]}}]}",
			map[string]string{"traefik.ingress.kubernetes.io/service-weights": weights, edit.Annotation: note}))
	})
}

func FuzzRouteNote(f *testing.F) {
	const list = `{"lists":[{"rule":"","groups":["shop-main","shop-canary"],`
	seed(f, "", list+`"times":2147483647,"over":3}]}`, list+`"zero":true,"bare":["shop:80"]}]}`, `{"kept":{"a":{"for":["shop"]}}}`)
	f.Fuzz(func(t *testing.T, note string) {
		const backends = "[{name: shop-main, port: 80, weight: 9}, {name: shop-canary, port: 80, weight: 1}, {name: legacy, port: 80, weight: 5}]"
		for kind, spec := range map[string]string{
			"HTTPRoute":      "spec: {rules: [{backendRefs: " + backends + "}]}",
			"TraefikService": "spec: {weighted: {services: " + backends + "}}",
			"VirtualService": "spec: {http: [{route: [{destination: {host: shop-main}, weight: 90}, {destination: {host: shop-canary}, weight: 10}]}]}",
		} {
			splitAndRestore(t, object(t, kind, spec, map[string]string{edit.Annotation: note}))
		}
	})
}

// Whatever the ledger was, and whatever a user writes in its place, the approval stays as it was.
func FuzzLedger(f *testing.F) {
	approving := func(image string) string {
		ledger := hold.Approval{UID: "u"}
		ledger.Approve(workload.ParseTemplate([]byte(`{"spec":{"image":"` + image + `"}}`)))
		return ledger.String()
	}
	for _, stored := range []string{approving("v1"), "", `{"uid":"other"}`, `{"uid":"u","hash":"","shrunk":{"from":-1}}`} {
		f.Add(stored, approving("v2"))
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		deployment := func(image, ledger string) *unstructured.Unstructured {
			return object(t, "Deployment", `metadata: {uid: u, labels: {haldane.dev/managed: "true"}}, spec: {template: {spec: {image: `+image+`}}}`,
				map[string]string{hold.ApprovalKey: ledger})
		}
		stored, update := deployment("v1", before), deployment("v2", after)
		hold.Rule{}.Apply(stored, update, "dev")
		require.NoError(t, hold.Rule{}.Check(stored, update))
		want, _ := hold.ReadApproval("u", stored.GetAnnotations())
		got, _ := hold.ReadApproval("u", update.GetAnnotations())
		require.Equal(t, want, got)
	})
}

func FuzzRevision(f *testing.F) {
	const pod = `{"metadata":{"labels":{"pod-template-hash":"1"},"creationTimestamp":null},"spec":{"containers":[{"image":"a"}]}}`
	seed(f, pod, workload.Template(pod).Pack(), "null", "AAAA")
	f.Fuzz(func(t *testing.T, text string) {
		unpacked, _ := workload.UnpackTemplate(text)
		require.LessOrEqual(t, len(unpacked), 4<<20)
		template := workload.ParseTemplate([]byte(text))
		again, err := workload.UnpackTemplate(template.Pack())
		require.NoError(t, err)
		require.Equal(t, template, again)
		require.JSONEq(t, string(template), string(workload.ParseTemplate([]byte(template))))
	})
}
