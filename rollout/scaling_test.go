package rollout

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheWaitForAGroupNamesItsReadinessGate(t *testing.T) {
	cause := new(facts).unready(Canary, Group{Gate: "target-health.elbv2.k8s.aws/k8s-shop"}, 2)
	assert.Equal(t, ReasonCanaryNotReady, cause.Reason)
	assert.Contains(t, cause.Message, "its readiness gate target-health.elbv2.k8s.aws/k8s-shop is not")
}
