package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/rollout"
)

func parse[T any](t *testing.T, text string) (object T) {
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), &object))
	return object
}

func TestFaultNamesItsCause(t *testing.T) {
	for status, want := range map[string]rollout.FaultKind{
		`containerStatuses: [{state: {running: {}}}]`:                                                                 rollout.FaultKind(""),
		`containerStatuses: [{state: {waiting: {reason: ContainerCreating}}}]`:                                        rollout.FaultKind(""),
		`containerStatuses: [{restartCount: 1, lastState: {terminated: {reason: Error}}}]`:                            rollout.FaultKind(""),
		`containerStatuses: [{restartCount: 3, state: {running: {}}}]`:                                                rollout.CrashLoop,
		`initContainerStatuses: [{state: {waiting: {reason: CrashLoopBackOff}}}]`:                                     rollout.CrashLoop,
		`containerStatuses: [{state: {running: {}}, lastState: {terminated: {reason: OOMKilled}}}]`:                   rollout.OutOfMemory,
		`containerStatuses: [{state: {waiting: {reason: ErrImagePull}}}, {state: {terminated: {reason: OOMKilled}}}]`: rollout.OutOfMemory,
		`containerStatuses: [{state: {waiting: {reason: InvalidImageName}}}]`:                                         rollout.ImagePull,
		`containerStatuses: [{state: {waiting: {reason: CreateContainerConfigError}}}]`:                               rollout.ConfigError,
		`conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]`:                                  rollout.Unschedulable,
	} {
		assert.Equal(t, want, faultOf(&corev1.Pod{Status: parse[corev1.PodStatus](t, status)}).Kind, status)
	}
}

func TestFaultLeavesTheAppsLogOut(t *testing.T) {
	status := parse[corev1.PodStatus](t, `containerStatuses: [{name: shop, restartCount: 5, lastState: {terminated: {exitCode: 2, message: "password=swordfish"}}}]`)
	assert.Equal(t, "container shop of pod  keeps crashing, last with exit code 2", faultOf(&corev1.Pod{Status: status}).Message)
}

func TestALoopThatIsNoCrashSaysSo(t *testing.T) {
	for ended, want := range map[string]string{
		`exitCode: 0, reason: Completed`: "liveness probe",
		`exitCode: 137, reason: Error`:   "liveness probe",
		`exitCode: 128, reason: StartError, message: 'exec: "swordfish": executable file not found in $PATH'`: "its command, or a file that it needs, does not exist",
		`exitCode: 128, reason: StartError, message: 'invalid environment variable: PASSWORD=swordfish'`:      "cannot be started by the container runtime",
	} {
		status := parse[corev1.PodStatus](t, `containerStatuses: [{state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {`+ended+`}}}]`)
		message := faultOf(&corev1.Pod{Status: status}).Message
		assert.Contains(t, message, want)
		assert.NotContains(t, message, "swordfish")
	}
}

func TestOnlyAPodsOwnEndIsAFault(t *testing.T) {
	const (
		disrupted = `, conditions: [{type: DisruptionTarget, status: "True"}]`
		killed    = `containerStatuses: [{restartCount: 3, state: {terminated: {exitCode: 137, reason: Error}}}]`
	)
	for status, want := range map[string]rollout.FaultKind{
		`reason: Evicted, message: 'Pod ephemeral local storage usage exceeds the total limit of containers 1Mi. '`: rollout.Evicted,
		`reason: Evicted, message: 'Usage of EmptyDir volume "tmp" exceeds the limit "1Mi". ', ` + killed:           rollout.Evicted,
		`reason: Evicted, message: 'Container a exceeded its local ephemeral storage limit "1Mi". '`:                rollout.Evicted,
		`reason: Evicted, message: 'The node was low on resource: memory. '` + disrupted:                            "",
		`reason: Evicted, message: 'The node was low on resource: ephemeral-storage. '`:                             "",
		`reason: Evicted, message: 'Pod was rejected: The node had condition: [DiskPressure]. '`:                    rollout.CreateFailed,
		`reason: OutOfcpu, message: 'Pod was rejected: Node didn''t have enough resource: cpu'`:                     rollout.CreateFailed,
		`reason: Terminated, ` + killed: "",
		`reason: Preempting, ` + killed: "",
		killed + disrupted:              "",
		`containerStatuses: [{state: {terminated: {exitCode: 137, reason: ContainerStatusUnknown}}}]`: "",
		`containerStatuses: [{state: {terminated: {exitCode: 128, reason: StartError}}}]`:             rollout.CreateFailed,
		`initContainerStatuses: [{state: {terminated: {exitCode: 1, reason: Error}}}]`:                rollout.CrashLoop,
		`initContainerStatuses: [{state: {terminated: {exitCode: 137, reason: OOMKilled}}}]`:          rollout.OutOfMemory,
	} {
		assert.Equal(t, want, faultOf(&corev1.Pod{Status: parse[corev1.PodStatus](t, "{phase: Failed, "+status+"}")}).Kind, status)
	}
}

func TestABusyRegistryOrAPIServerIsPassing(t *testing.T) {
	for waiting, want := range map[string]bool{
		`reason: ErrImagePull, message: pull QPS exceeded`:                                                                true,
		`reason: ImagePullBackOff, message: 'Back-off pulling image "a": ErrImagePull: 429 Too Many Requests'`:            true,
		`reason: ErrImagePull, message: 'a: not found'`:                                                                   false,
		`reason: CreateContainerConfigError, message: 'failed to sync secret cache: timed out waiting for the condition'`: true,
		`reason: CreateContainerConfigError, message: 'secret "a" not found'`:                                             false,
	} {
		assert.Equal(t, want, containerFault(parse[corev1.ContainerStatus](t, "state: {waiting: {"+waiting+"}}")).Passing, waiting)
	}
}
