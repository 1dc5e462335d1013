package validate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/config"
	"github.com/haldane-dev/haldane/rollout"
)

func reviewOf(documents ...string) Review {
	return Manifests(config.Load([]string{"-"}, strings.NewReader(strings.Join(documents, "\n---\n")), false))
}

func policyNamed(name, canary string) string {
	return "{apiVersion: haldane.dev/v1alpha1, kind: ClusterCanaryPolicy, metadata: {name: " + name +
		"}, spec: {namespaceSelector: {matchLabels: {stage: prod}}, canary: {" + canary + "}}}"
}

func deploymentWith(spec string) string {
	return "{apiVersion: apps/v1, kind: Deployment, metadata: {name: shop, namespace: prod}, spec: {" + spec + "}}"
}

func TestAPolicyAppliesToTheDeploymentsInItsFiles(t *testing.T) {
	review := reviewOf(policyNamed("web", ""), deploymentWith("replicas: 20"))
	require.Empty(t, review.Errors)
	require.Len(t, review.Apps, 1)
	assert.Equal(t, []rollout.Percent{5_00, 25_00, 50_00}, review.Apps[0].Settings.Policy.Percentages)
	assert.Equal(t, []rollout.Percent{25_00, 50_00}, review.Apps[0].WithReplicas(2).Settings.Policy.Percentages)
	assert.True(t, review.Apps[0].Settings.Auto)

	own := "{apiVersion: haldane.dev/v1alpha1, kind: Canary, metadata: {name: mine}, spec: {deployment: shop}}"
	review = reviewOf(policyNamed("web", "percentages: [20]"), deploymentWith("replicas: 20"), own)
	require.Len(t, review.Apps, 1)
	assert.Equal(t, []rollout.Percent{20_00}, review.Apps[0].Settings.Policy.Percentages)

	assert.Empty(t, reviewOf(policyNamed("web", ""), deploymentWith(""), "{apiVersion: v1, kind: Namespace, metadata: {name: prod}}").Apps)
}

func TestWhatIsWrongWithAPolicyIsNamed(t *testing.T) {
	for want, documents := range map[string][]string{
		"spec.canary.percentages[1]":                    {policyNamed("web", "percentages: [50, 5]")},
		"did you mean percentages":                      {policyNamed("web", "percentage: [5]")},
		"did you mean minDuration":                      {policyNamed("web", "analysis: {args: {minDuraton: 1m}}")},
		"will only observe it":                          {policyNamed("web", ""), deploymentWith("strategy: {type: Recreate}")},
		"the policies web and more disagree about mode": {policyNamed("web", ""), policyNamed("more", "mode: observe"), deploymentWith("")},
	} {
		review := reviewOf(documents...)
		assert.Len(t, append(review.Errors, review.Warnings...), 1, want)
		assert.Contains(t, fmt.Sprint(review.Errors, review.Warnings), want)
	}
}
