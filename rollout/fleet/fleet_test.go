package fleet

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/policy"
)

func parse[T any](t *testing.T, format string, args ...any) (value T) {
	require.NoError(t, yaml.UnmarshalStrict(fmt.Appendf(nil, format, args...), &value))
	return value
}

// policies gives each of these Canaries' fields a policy: p0, the oldest, p1, and so on.
func policies(t *testing.T, canaries ...string) (all []*Policy) {
	for i, canary := range canaries {
		p := Read(parse[*v1alpha1.ClusterCanaryPolicy](t, `{metadata: {name: p%d}, spec: {selector: {}, canary: {%s}}}`, i, canary))
		require.Empty(t, p.Faults, canary)
		all = append(all, p)
	}
	return all
}

func effective(canary *v1alpha1.Canary, all []*Policy) *v1alpha1.Canary {
	return App{Object: &metav1.ObjectMeta{Name: "shop"}, Policies: all, HandWritten: true}.Complete(canary, 4)
}

func TestWhatACanaryInherits(t *testing.T) {
	const (
		auto   = "mode: enforce, analysis: {templates: [auto]}"
		phases = "phases: [{name: a, percent: 10, verify: [smoke]}, {name: stable, percent: 100}], jobs: [{name: smoke, webhook: 'http://smoke.test'}]"
	)
	for _, c := range []struct {
		own      string
		policies []string
		want     string
		unused   []string
		conflict []string
	}{
		{own: "", policies: []string{""}, want: auto},
		{own: "drain: 1s", policies: []string{"drain: 9s, gateDeadline: 1h"}, want: "drain: 1s, gateDeadline: 1h, " + auto},
		{own: "percentages: [5]", policies: []string{""}, want: "percentages: [5], mode: enforce"},
		{own: "percentages: [5]", policies: []string{"mode: observe"}, want: "percentages: [5], mode: observe, analysis: {templates: [auto]}"},
		{own: "percentages: [5]", policies: []string{"analysis: {}"}, want: "percentages: [5], " + auto},
		{own: "mode: enforce", policies: []string{"mode: observe"}, want: auto},
		{
			own: "analysis: {args: {a: own}}", policies: []string{"analysis: {templates: [t], args: {a: x, b: z}, onInconclusive: rollback}"},
			want: "mode: enforce, analysis: {templates: [t], args: {a: own, b: z}, onInconclusive: rollback}",
		},
		{
			own: "analysis: {templates: [mine]}", policies: []string{"analysis: {templates: [t], args: {a: x}}"},
			want: "mode: enforce, analysis: {templates: [mine]}", unused: []string{"analysis.args.a"},
		},
		{own: "", policies: []string{phases}, want: phases + ", " + auto},
		{own: "percentages: [5]", policies: []string{phases + ", drain: 9s"}, want: "percentages: [5], drain: 9s, mode: enforce", unused: []string{"jobs", "phases"}},
		{
			own: "", policies: []string{"percentages: [0, 50], traffic: {gatewayAPI: {httpRoute: $(deployment)-web}, header: {name: a, value: b}}"},
			want: "percentages: [0, 50], traffic: {gatewayAPI: {httpRoute: shop-web}, header: {name: a, value: b}}, " + auto,
		},
		{own: "service: theirs", policies: []string{"traffic: {gatewayAPI: {httpRoute: edge}}"}, want: "service: theirs, " + auto, unused: []string{"traffic"}},
		{
			own: "pipeline: {}, traffic: {istio: {virtualService: v}}", policies: []string{"percentages: [5], analysis: {templates: [t]}"},
			want: "pipeline: {}, traffic: {istio: {virtualService: v}}, mode: enforce", unused: []string{"analysis.templates", "percentages"},
		},
		{policies: []string{"drain: 1s", "drain: 1s, gateDeadline: 1h"}, want: "drain: 1s, gateDeadline: 1h, " + auto},
		{policies: []string{"drain: 1s", "drain: 2s, mode: observe"}, want: "drain: 1s, " + auto, conflict: []string{"drain", "mode"}},
		{policies: []string{"percentages: [5]", phases}, want: "percentages: [5], " + auto, conflict: []string{"phases"}, unused: []string{"jobs"}},
		{
			policies: []string{"traffic: {istio: {virtualService: edge}}", "service: theirs"},
			want:     "traffic: {istio: {virtualService: edge}}, " + auto, unused: []string{"service"},
		},
		{own: "drain: 3s", policies: []string{"drain: 1s", "drain: 2s"}, want: "drain: 3s, " + auto},
	} {
		own := parse[*v1alpha1.Canary](t, "spec: {deployment: shop, %s}", c.own)
		before := own.DeepCopy()
		got := effective(own, policies(t, c.policies...))
		assert.Equal(t, parse[v1alpha1.CanarySpec](t, "{deployment: shop, %s}", c.want), got.Spec, "%+v", c)
		assert.Equal(t, c.unused, got.Status.Policy.Unused, "%+v", c)
		var conflicts []string
		for _, conflict := range got.Status.Policy.Conflicts {
			conflicts = append(conflicts, conflict.Field)
			assert.Equal(t, [2]string{"p0", "p1"}, [2]string{conflict.Used, conflict.Ignored})
		}
		assert.Equal(t, c.conflict, conflicts, "%+v", c)
		assert.Equal(t, before, own, "the Canary is not changed")
		_, faults := policy.ReadCanary(got)
		assert.Empty(t, faults, "%+v", c)

		kept := Keep(WrittenOf(own), got.Status.Policy, got.Status.Policy)
		assert.Equal(t, got.Status.Policy, kept, "a rollout keeps it as it is")
		assert.False(t, Differs(kept, got.Status.Policy))
	}
}

func TestInMidRolloutOnlyAFieldThatItsAuthorTakesOutIsInheritedAnew(t *testing.T) {
	before := effective(parse[*v1alpha1.Canary](t, "spec: {deployment: shop, mode: observe}"), policies(t, "mode: observe, drain: 1s")).Status.Policy
	written := WrittenOf(parse[*v1alpha1.Canary](t, "spec: {deployment: shop}"))
	kept := Keep(written, before, Inherit(written, policies(t, "mode: observe, drain: 2s, gateDeadline: 1h")))
	assert.Equal(t, parse[v1alpha1.CanarySpec](t, "{mode: observe, drain: 1s, analysis: {templates: [auto]}}"), kept.Inherited)
}

func TestTheFirstReleasesStoredDefaultsCountAsLeftOut(t *testing.T) {
	const stored = "overprovision: true, podSelectorLabel: app, drain: 5s, gateDeadline: 7d"
	for _, c := range []struct {
		metadata, spec, drain string
		recreate              bool
	}{
		{"", stored, "9s", true},
		{`annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"spec":{"deployment":"shop"}}'}`, stored, "9s", true},
		{`annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"spec":{"drain":"5s"}}'}`, stored, "5s", true},
		{`managedFields: [{manager: flux, operation: Apply, fieldsV1: {"f:spec": {"f:drain": {}}}}]`, stored, "5s", true},
		{`managedFields: [{manager: helm, operation: Update, fieldsV1: {"f:spec": {"f:drain": {}}}}]`, stored, "9s", true},
		{`managedFields: [{manager: helm, operation: Update, fieldsV1: {"f:spec": {"f:allowRecreate": {}}}}]`, "drain: 5s", "5s", false},
		{"", "overprovision: true, podSelectorLabel: app, drain: 6s, gateDeadline: 7d", "6s", true},
	} {
		got := effective(parse[*v1alpha1.Canary](t, "{metadata: {%s}, spec: {deployment: shop, %s}}", c.metadata, c.spec), policies(t, "drain: 9s, allowRecreate: true"))
		assert.EqualValues(t, c.drain, got.Spec.Drain, "%+v", c)
		assert.Equal(t, c.recreate, got.Spec.AllowRecreate, "%+v", c)
		assert.Equal(t, c.drain == "9s", got.Status.Policy.Fields["drain"] == Kind+"/p0", "%+v", c)
	}
}

func TestAnUncheckedPolicyDecidesNoRelease(t *testing.T) {
	all, app := policies(t, "drain: 9s"), App{Object: &metav1.ObjectMeta{Name: "shop"}}
	all[0].Unchecked, app.Policies = true, all
	assert.Equal(t, v1alpha1.ModeObserve, app.Complete(app.Canary(nil), 1).Spec.Mode)
	assert.Nil(t, effective(parse[*v1alpha1.Canary](t, "spec: {deployment: shop}"), all).Status.Policy)
	assert.EqualValues(t, "9s", effective(parse[*v1alpha1.Canary](t, "spec: {deployment: shop, mode: observe}"), all).Spec.Drain)
}

func TestWhatIsSelected(t *testing.T) {
	const byName = "namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: In, values: [kube-system]}]}"
	for _, c := range []struct {
		selectors, namespace, metadata string
		want                           bool
	}{
		{"selector: {}", "prod", "", true},
		{"namespaceSelector: {matchLabels: {stage: prod}}", "prod", "", true},
		{"namespaceSelector: {matchLabels: {stage: test}}", "prod", "", false},
		{"selector: {matchLabels: {tier: web}}", "prod", "labels: {tier: web}", true},
		{"selector: {matchLabels: {tier: web}}", "prod", "", false},
		{"", "prod", "", false},
		{"selector: {}", "kube-system", "", false},
		{"namespaceSelector: {matchLabels: {stage: prod}}", "kube-system", "", false},
		{byName, "kube-system", "", true},
		{"selector: {}", "prod", "labels: {haldane.dev/managed: group}", false},
		{"selector: {}", "prod", "labels: {app.kubernetes.io/name: haldane}", false},
		{"selector: {}", "prod", "ownerReferences: [{apiVersion: flagger.app/v1beta1, kind: Canary, controller: true}]", false},
		{"selector: {}", "prod", "labels: {haldane.dev/policy: 'false'}", false},
		{"selector: {}", "prod", "annotations: {haldane.dev/policy: 'False'}", false},
	} {
		d := parse[*appsv1.Deployment](t, "metadata: {name: shop, %s}", c.metadata)
		namespace := parse[*metav1.ObjectMeta](t, "{name: %s, labels: {stage: prod, kubernetes.io/metadata.name: %[1]s}}", c.namespace)
		app := App{Object: d, Traits: TraitsOf(d, false)}
		app.Policies = Selecting([]*Policy{Read(parse[*v1alpha1.ClusterCanaryPolicy](t, "spec: {%s}", c.selectors))}, namespace, app.Traits)
		assert.Equal(t, c.want, app.NeedsCanary(), "%+v", c)
	}
}

func TestAFaultIsNamedByItsPlaceInThePolicy(t *testing.T) {
	for spec, field := range map[string]string{
		"": "spec.selector",
		"selector: {matchExpressions: [{key: a, operator: Is}]}": "spec.selector.matchExpressions[0].operator",
		"selector: {}, canary: {deployment: shop}":               "spec.canary.deployment",
		"selector: {}, canary: {percentages: [50, 5]}":           "spec.canary.percentages[1]",
		"selector: {}, canary: {service: $(name)}":               "spec.canary.service",
	} {
		faults := Read(parse[*v1alpha1.ClusterCanaryPolicy](t, "spec: {%s}", spec)).Faults
		require.Len(t, faults, 1, spec)
		assert.Equal(t, field, faults[0].Field)
	}
}

func TestAGeneratedCanaryHasOnlyTheLabelsThatItNeeds(t *testing.T) {
	d := parse[*appsv1.Deployment](t, `metadata: {name: shop, labels: {app.kubernetes.io/instance: shop, team: pay},
  annotations: {meta.helm.sh/release-name: store, meta.helm.sh/release-namespace: prod, argocd.argoproj.io/tracking-id: x}}`)
	d.CreationTimestamp = metav1.Unix(1000, 0)
	app := App{Object: d, Traits: TraitsOf(d, false), Policies: policies(t, "")}
	app.Policies[0].Labels = map[string]string{"team": "platform", "zone": "a", "app.kubernetes.io/instance": "platform"}
	shard, err := labels.Parse("team=pay,zone")
	require.NoError(t, err)
	canary := app.Canary(shard)
	assert.Equal(t, map[string]string{
		GeneratedLabel: "true", "velero.io/exclude-from-backup": "true", "team": "pay", "zone": "a", "app.kubernetes.io/managed-by": "Helm",
	}, canary.Labels)
	assert.Equal(t, map[string]string{"meta.helm.sh/release-name": "store", "meta.helm.sh/release-namespace": "prod"}, canary.Annotations)
	assert.Equal(t, time.Unix(1015, 0), app.CanaryDue())

	assert.True(t, WrittenOf(canary).Generated)
	canary.ManagedFields = parse[[]metav1.ManagedFieldsEntry](t, `[{manager: kubectl-label, operation: Update, fieldsV1: {"f:metadata": {}}}]`)
	assert.True(t, WrittenOf(canary).Generated, "a label moves it to another shard, and no more")
	canary.ManagedFields = parse[[]metav1.ManagedFieldsEntry](t, `[{manager: helm, operation: Apply, fieldsV1: {"f:spec": {"f:deployment": {}}}}]`)
	assert.False(t, WrittenOf(canary).Generated, "the same spec, applied by a person, is theirs")
}

func TestDefaultPercentagesFitTheApp(t *testing.T) {
	for _, c := range []struct {
		spec     string
		replicas int
		want     string
	}{
		{"analysis: {}", 0, "[25 50]"}, {"analysis: {}", 2, "[25 50]"}, {"analysis: {}", 6, "[10 25 50]"}, {"analysis: {}", 20, "[5 25 50]"},
		{"traffic: {istio: {virtualService: v}}", 1, "[5 25 50]"}, {"percentages: [1]", 1, "[]"},
	} {
		assert.Equal(t, c.want, fmt.Sprint(policy.FitPercentages(parse[*v1alpha1.Canary](t, "spec: {deployment: shop, %s}", c.spec), c.replicas)), "%+v", c)
	}
}

func TestALackThatHasPassedAsksForNothing(t *testing.T) {
	zero := Unfit(Traits{}, &appsv1.DeploymentSpec{Replicas: new(int32(0))}, false)
	lacks := []v1alpha1.Cause{stored(zero), NoPods().Cause}
	assert.Equal(t, lacks, Passed(lacks, zero))

	passed := Passed(lacks, Unfit(Traits{}, &appsv1.DeploymentSpec{}, false))
	assert.Contains(t, passed[0].Message, "had no replicas when the present release began")
	assert.Equal(t, lacks[1], passed[1])
	assert.Contains(t, lacks[0].Message, "scale it up", "the cache's copy is not changed")
}
