package policy

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/lab/tools/stored"
)

// policyOf reads a Canary as the daemon does, in a cluster with the template named errors.
func policyOf(t *testing.T, canary *v1alpha1.Canary) Resolved {
	settings, errs := ReadCanary(canary)
	require.Empty(t, errs)
	written := stored.Read[v1alpha1.AnalysisTemplate](t, "template-errors")
	return Resolve(canary, settings, &appsv1.DeploymentSpec{}, func(name string) *v1alpha1.AnalysisTemplate {
		return map[string]*v1alpha1.AnalysisTemplate{written.Name: written}[name]
	})
}

// A fingerprint that changes starts every running rollout of such a Canary again at the upgrade.
func TestVersion1CanariesKeepTheirFingerprints(t *testing.T) {
	for name, want := range map[string]string{
		"routed": "5af0bdf85b36d1b8", "in-place": "84637b76a93f619e", "jobs": "342426edce4336ef", "plain": "db73b452d17fcb14",
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, want, policyOf(t, stored.Read[v1alpha1.Canary](t, "canary-"+name)).Continuing(want).Fingerprint)
		})
	}
}

// These cover each router, and each built-in template, whose text was in the fingerprint and has changed since.
func TestVersion1SpecsKeepTheirFingerprintsAndRouters(t *testing.T) {
	for _, c := range *stored.Read[[]map[string]string](t, "fingerprints") {
		t.Run(c["fingerprint"], func(t *testing.T) {
			var canary v1alpha1.Canary
			text := "{metadata: {name: shop, namespace: prod}, spec: {deployment: shop, " + c["spec"] + "}}"
			require.NoError(t, yaml.UnmarshalStrict([]byte(text), &canary))
			policy := policyOf(t, &canary).Continuing(c["fingerprint"])
			assert.Equal(t, []string{c["fingerprint"], c["router"]}, []string{policy.Fingerprint, policy.Router}, c["spec"])
			assert.Equal(t, c["router"], ParseRouting(c["router"]).String())
		})
	}
}
