package policy_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/policy"
)

func TestNginxHasAControlOnlyWhereTheJudgeCanTellItApart(t *testing.T) {
	read := func(fields string) (canary v1alpha1.Canary, settings policy.Settings, err error) {
		require.NoError(t, yaml.Unmarshal([]byte("spec: {deployment: shop, traffic: {nginx: {ingress: shop}}, "+fields+"}"), &canary))
		settings, errs := policy.ReadCanary(&canary)
		return canary, settings, errs.ToAggregate()
	}
	_, settings, err := read("percentages: [5], analysis: {templates: [http]}")
	require.NoError(t, err)
	assert.Positive(t, settings.Policy.ControlUpTo)

	canary, settings, err := read("percentages: [5], analysis: {templates: [http, ingress-nginx]}")
	require.NoError(t, err)
	assert.Zero(t, settings.Policy.ControlUpTo)
	assert.Equal(t, "shop", policy.CanaryArguments(&canary, settings.Analyses[0]).Ambient["mainService"])

	_, _, err = read("percentages: [5], analysis: {templates: [ingress-nginx]}, controlUpTo: 25")
	assert.ErrorContains(t, err, "set this to 0")
	_, _, err = read("pipeline: {}")
	assert.ErrorContains(t, err, "spec.traffic.nginx: Forbidden: cannot be used with spec.pipeline")
}
