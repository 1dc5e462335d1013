package policy_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/policy"
)

const byRouter = "traffic: {gatewayAPI: {httpRoute: shop}}"

// canaryWith returns the smallest valid Canary, with these fields of its spec replaced.
func canaryWith(t *testing.T, fields string) *v1alpha1.Canary {
	t.Helper()
	canary := &v1alpha1.Canary{Spec: v1alpha1.CanarySpec{Deployment: "shop", Percentages: []v1alpha1.Number{"25"}}}
	require.NoError(t, yaml.UnmarshalStrict([]byte("{"+fields+"}"), &canary.Spec))
	return canary
}

func settingsWith(t *testing.T, fields string) policy.Settings {
	t.Helper()
	settings, errs := policy.ReadCanary(canaryWith(t, fields))
	require.Empty(t, errs)
	return settings
}

func TestReadCanaryFillsInTheDefaults(t *testing.T) {
	want := policy.Settings{
		Service: "shop", PodSelectorLabel: "app", Drain: 5 * time.Second,
		Policy: rollout.Policy{
			Percentages: []rollout.Percent{25_00}, ControlUpTo: 25_00, Overprovision: true,
			Rules: []rollout.Rules{{Manual: true}, {}}, OnInconclusive: rollout.HoldInconclusive, MinRequests: 100,
			Deadlines: rollout.Deadlines{Gate: 7 * 24 * time.Hour, Inconclusive: 24 * time.Hour, NoData: 10 * time.Minute},
		},
		Analyses: make([]v1alpha1.PhaseAnalysis, 2),
	}
	assert.Equal(t, want, settingsWith(t, ""))

	want.Analyses[0].Templates, want.Policy.Rules[0] = []string{"http"}, rollout.Rules{Analysis: "1"}
	want.Policy.ControlUpTo = 33_00
	assert.Equal(t, want, settingsWith(t, "analysis: {templates: [http]}"))
}

func TestReadCanaryKeepsWhatIsWritten(t *testing.T) {
	assert.Equal(t, policy.Settings{
		Service: "front", PodSelectorLabel: "app.kubernetes.io/name",
		Analyses: append(slices.Repeat([]v1alpha1.PhaseAnalysis{{Templates: []string{"http", "jobs"}}}, 5), v1alpha1.PhaseAnalysis{}),
		Policy: rollout.Policy{
			Percentages: []rollout.Percent{7, 50, 5_00, 20_00, 99_99},
			Rules:       append(slices.Repeat([]rollout.Rules{{Analysis: "1"}}, 5), rollout.Rules{}), OnInconclusive: rollout.AdvanceInconclusive, MinRequests: 7,
			Deadlines: rollout.Deadlines{Progress: 90 * time.Second, Gate: time.Hour, Inconclusive: 2 * time.Hour, NoData: time.Minute},
		},
	}, settingsWith(t, `service: front, podSelectorLabel: app.kubernetes.io/name, drain: 0s, overprovision: false, controlUpTo: 0,
		percentages: [0.07, "0.5", 5%, " 20 % ", 99.99], progressDeadline: 90s, gateDeadline: 1h,
		analysis: {templates: [http, jobs], onInconclusive: advance, minRequests: 7, holdDeadline: 2h, noDataDeadline: 1m}`))

	routed := settingsWith(t, "percentages: [0, 50], controlUpTo: 50, "+byRouter).Policy
	assert.True(t, routed.Routed)
	assert.Equal(t, []rollout.Percent{0, 50_00}, routed.Percentages)
	assert.Equal(t, rollout.Percent(50_00), routed.ControlUpTo)
}

func TestReadCanaryNamesTheFieldAndTheCure(t *testing.T) {
	for _, c := range []struct{ fields, field, cure string }{
		{`deployment: ""`, "deployment", "name the Deployment"},
		{"deployment: deployment/shop", "deployment", "write only the name"},
		{"service: shop.prod.svc", "service", "write only the name"},
		{"podSelectorLabel: app=shop", "podSelectorLabel", "not a valid label name"},
		{"percentages: []", "percentages", "such as [5, 25, 50]"},
		{"percentages: [25, 5]", "percentages[1]", "above the 25% before it"},
		{"percentages: [5, 5%]", "percentages[1]", "once each"},
		{"percentages: [5, 100]", "percentages[1]", "the stable phase always follows"},
		{"percentages: [0, 5]", "percentages[0]", "needs a router"},
		{"percentages: [-5]", "percentages[0]", "from 0 to 100"},
		{"percentages: [150]", "percentages[0]", "from 0 to 100"},
		{"percentages: [0.125]", "percentages[0]", "two decimals"},
		{`percentages: ["0,5"]`, "percentages[0]", "a point for decimals"},
		{"percentages: [NaN]", "percentages[0]", "one percentage"},
		{"percentages: [" + strings.Repeat("1, ", 21) + "]", "percentages", "at most 20"},
		{"controlUpTo: 34", "controlUpTo", "at most 33"},
		{"controlUpTo: 51, " + byRouter, "controlUpTo", "50 with a router"},
		{"overprovision: false, " + byRouter, "overprovision", "only when traffic is split by pod count"},
		{"traffic: {gatewayAPI: {}}", "traffic.gatewayAPI.httpRoute", "name the HTTPRoute"},
		{"drain: 11m", "drain", "preStop"},
		{"keepFailedPod: 2d", "keepFailedPod", "at most 1d"},
		{"gateDeadline: 0s", "gateDeadline", "at least 1s"},
		{"progressDeadline: soon", "progressDeadline", "soon"},
		{"analysis: {templates: [a, a]}", "analysis.templates[1]", "Duplicate"},
		{"analysis: {templates: [a, b, c, d, e, f, g, h, i, j, k]}", "analysis.templates", "at most 10"},
		{"analysis: {templates: [a], onInconclusive: pass}", "analysis.onInconclusive", `"hold", "rollback", "advance"`},
		{"analysis: {templates: [a], minRequests: 0}", "analysis.minRequests", "cannot pass without requests"},
	} {
		t.Run(c.fields, func(t *testing.T) {
			_, errs := policy.ReadCanary(canaryWith(t, c.fields))
			require.Len(t, errs, 1)
			assert.Equal(t, "spec."+c.field, errs[0].Field)
			assert.Contains(t, errs[0].Error(), c.cure)
		})
	}
}
