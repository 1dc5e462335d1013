package gitops_test

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/internal/cli/initialise/gitops"
)

// A Kustomization keeps one of Flux's four workers until its timeout, and takes no newer commit in that time.
func TestNoKustomizationKeepsAWorkerForARollout(t *testing.T) {
	example, err := os.ReadFile("../../../../examples/gitops/flux-kustomization.yaml")
	require.NoError(t, err)
	for _, text := range []string{string(example), gitops.WaitAdvice(map[string]string{"kustomize.toolkit.fluxcd.io/name": "apps"})} {
		var k struct {
			Spec struct{ Timeout, RetryInterval metav1.Duration }
		}
		require.NoError(t, yaml.Unmarshal([]byte(text), &k))
		assert.Positive(t, k.Spec.Timeout.Duration, "the default is nearly the whole interval")
		assert.LessOrEqual(t, k.Spec.Timeout.Duration, time.Minute)
		assert.Greater(t, k.Spec.RetryInterval.Duration, k.Spec.Timeout.Duration)
	}
}

func TestTheManualHasTheAdviceOnWaiting(t *testing.T) {
	manual, err := os.ReadFile("../../../../docs/gitops.md")
	require.NoError(t, err)
	for _, label := range []string{"kustomize.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/name"} {
		assert.Contains(t, string(manual), "```yaml\n"+gitops.WaitAdvice(map[string]string{label: "shop"})+"```")
	}
	assert.Empty(t, gitops.WaitAdvice(map[string]string{"app": "shop"}))
}
