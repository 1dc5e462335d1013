package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
)

// The messages are the kubelet's, and the gates those of GKE and of AWS's load balancer controller.
func TestAPodNamesTheReadinessGateThatItWaitsFor(t *testing.T) {
	for condition, want := range map[string]string{
		`reason: ReadinessGatesNotReady, message: 'corresponding condition of pod readiness gate "cloud.google.com/load-balancer-neg-ready" does not exist.'`: "cloud.google.com/load-balancer-neg-ready",
		`reason: ReadinessGatesNotReady, message: 'the status of pod readiness gate "target-health.elbv2.k8s.aws/k8s-shop" is not "True", but False'`:         "target-health.elbv2.k8s.aws/k8s-shop",
		`reason: ContainersNotReady, message: 'containers with unready status: [shop]'`:                                                                       "",
	} {
		pod := ReadPod(parse[*corev1.Pod](t, `status: {conditions: [{type: Ready, status: "False", `+condition+`}]}`))
		assert.Equal(t, want, pod.Gate)
		assert.Zero(t, pod.ReadySince)
	}
}
