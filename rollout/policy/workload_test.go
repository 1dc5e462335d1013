package policy_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/policy"
)

func deploymentWith(t *testing.T, fields string) *appsv1.DeploymentSpec {
	t.Helper()
	spec := &appsv1.DeploymentSpec{}
	require.NoError(t, yaml.UnmarshalStrict([]byte("{"+fields+"}"), spec))
	return spec
}

func TestSizeOfRoundsAsKubernetesDoes(t *testing.T) {
	for strategy, want := range map[string]rollout.Size{
		"":               {Replicas: 10, MaxSurge: 3, MaxUnavailable: 2},
		"type: Recreate": {Replicas: 3, MaxUnavailable: 3},
		"rollingUpdate: {maxSurge: 5, maxUnavailable: 10%}":   {Replicas: 10, MaxSurge: 5, MaxUnavailable: 1},
		"rollingUpdate: {maxSurge: 11%, maxUnavailable: 19%}": {Replicas: 10, MaxSurge: 2, MaxUnavailable: 1},
		"rollingUpdate: {maxUnavailable: 0}":                  {Replicas: 1, MaxSurge: 1},
		"rollingUpdate: {maxSurge: 0, maxUnavailable: 10%}":   {Replicas: 4, MaxUnavailable: 1},
	} {
		size, err := policy.SizeOf(deploymentWith(t, "strategy: {"+strategy+"}").Strategy, want.Replicas)
		require.NoError(t, err, strategy)
		assert.Equal(t, want, size, strategy)
	}
}

func TestSizeOfRefusesWhatKubernetesWould(t *testing.T) {
	for update, want := range map[string]string{
		`maxSurge: "2"`:        "maxSurge: write a number of pods",
		"maxUnavailable: some": "maxUnavailable: write a number of pods",
		"maxSurge: -1":         "must not be negative",
	} {
		_, err := policy.SizeOf(deploymentWith(t, "strategy: {rollingUpdate: {"+update+"}}").Strategy, 4)
		assert.ErrorContains(t, err, want)
	}
	_, err := policy.SizeOf(appsv1.DeploymentStrategy{}, -1)
	assert.ErrorContains(t, err, "spec.replicas")
}

func TestMisfits(t *testing.T) {
	type labels = map[string]string
	pods := []labels{{"app": "shop", "version": "2"}, {"app": "shop", "version": "1"}}
	for name, c := range map[string]struct {
		canary, deployment, autoscaler string
		selector                       *labels
		want                           []string
	}{
		"a worker":                       {},
		"an autoscaler":                  {autoscaler: "shop"},
		"main gives up pods":             {canary: "overprovision: false"},
		"main gives up an autoscaler's":  {canary: "overprovision: false", autoscaler: "shop", want: []string{"AutoscalerConflict"}},
		"one old revision is kept":       {deployment: "revisionHistoryLimit: 1"},
		"Recreate by consent":            {canary: "allowRecreate: true", deployment: "strategy: {type: Recreate}"},
		"a selector for the old version": {selector: &labels{"app": "shop", "version": "1"}},
		"a selector for another app":     {selector: &labels{"app": "cart"}, want: []string{"SelectorMatchesNothing"}},
		"a Service with no selector":     {selector: new(labels), want: []string{"SelectorMatchesNothing"}},
		"two at once": {
			deployment: "revisionHistoryLimit: 0, strategy: {type: Recreate}", want: []string{"NoRevisionHistory", "RecreateStrategy"},
		},
	} {
		workload := policy.Workload{Deployment: deploymentWith(t, c.deployment), PodLabels: pods, Selector: c.selector, Autoscaler: c.autoscaler}
		var reasons []string
		for _, misfit := range policy.Misfits(canaryWith(t, c.canary), settingsWith(t, c.canary), workload) {
			reasons = append(reasons, string(misfit.Reason))
		}
		assert.Equal(t, c.want, reasons, name)
	}
}

func TestCautions(t *testing.T) {
	for _, c := range []struct {
		canary   string
		replicas int
		want     []string
	}{
		{"percentages: [5, 25, 50]", 10, nil},
		{"percentages: [5]", 0, nil},
		{"percentages: [5], " + byRouter, 2, nil},
		{"percentages: [0], " + byRouter, 2, nil},
		{"percentages: [5]", 2, []string{"canary-5 gives the canary 25% of the traffic, not 5%: 1 of 4 pods"}},
		{"percentages: [70, 95]", 2, []string{"canary-95 needs 38 canary pods in addition to main's 2, for a share of 95%"}},
		{"percentages: [95], overprovision: false", 4, []string{"canary-95 gives the canary 75% of the traffic, not 95%: 3 of 4 pods"}},
		{"percentages: [5, 50], overprovision: false", 1, []string{"there is no room for a canary with one replica and a maxSurge of 0: raise maxSurge, or set overprovision: true in the Canary"}},
		{"percentages: [0.05, 0.5], " + byRouter, 10, []string{"these are percentages, not fractions, so the last phase asks for only 0.5%; for 50%, write 50"}},
	} {
		size := rollout.Size{Replicas: c.replicas, MaxUnavailable: 1}
		assert.Equal(t, c.want, policy.Cautions(settingsWith(t, c.canary).Policy, size), c.canary)
	}
}
