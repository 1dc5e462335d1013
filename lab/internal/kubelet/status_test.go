package kubelet

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
)

func TestACrashLoopEndsAlikeWheneverItsPodIsDeleted(t *testing.T) {
	crash := corev1.ContainerState{Terminated: exited(1, "")}
	for moment, state := range map[string]corev1.ContainerState{"in a back-off": waiting("CrashLoopBackOff", ""), "just after a crash": crash} {
		w := &worker{finished: true, statuses: map[string]corev1.ContainerStatus{"shop": {State: state, LastTerminationState: crash}}}
		status := w.statusesOf([]corev1.Container{{Name: "shop"}})[0]
		assert.Equal(t, crash, status.State, moment)
		assert.Zero(t, status.LastTerminationState, moment)
	}
}
