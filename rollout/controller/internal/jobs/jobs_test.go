package jobs

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
)

func TestCompleteJobNeedsAPodThatEndedByItself(t *testing.T) {
	complete := &cluster.Job{Execution: rollout.Execution{Outcome: rollout.JobSucceeded}, Completed: time.Unix(100, 0)}
	soon, late := time.Unix(101, 0), time.Unix(200, 0)
	assert.Equal(t, rollout.JobSucceeded, executionOf(complete, &cluster.Pod{Ended: true}, soon).Outcome)
	assert.Equal(t, rollout.JobFailed, executionOf(complete, &cluster.Pod{Ended: true, Disrupted: true}, soon).Outcome)
	assert.Equal(t, rollout.JobRunning, executionOf(complete, &cluster.Pod{}, soon).Outcome)
	assert.Equal(t, rollout.JobRunning, executionOf(complete, nil, soon).Outcome)
	assert.Equal(t, rollout.JobFailed, executionOf(complete, nil, late).Outcome)
}

func TestAFailedJobSaysWhy(t *testing.T) {
	failed := &cluster.Job{Execution: rollout.Execution{Outcome: rollout.JobFailed}, Completed: time.Unix(100, 0)}
	ended := func(kind rollout.FaultKind, message string) *cluster.Pod {
		return &cluster.Pod{Ended: true, Fault: rollout.Fault{Kind: kind, Message: message}}
	}
	for want, pod := range map[string]*cluster.Pod{
		"exit code 3; to see its output, run `haldane job logs`": ended(rollout.CrashLoop, "exit code 3"),
		"cannot be started": ended(rollout.CreateFailed, "cannot be started"),
		"its pod was evicted or deleted before it finished":  {Ended: true, Disrupted: true},
		"pod  ran for longer than its activeDeadlineSeconds": {Ended: true, Reason: "DeadlineExceeded"},
	} {
		assert.Equal(t, want, executionOf(failed, pod, time.Unix(101, 0)).Message)
	}
	behind := &cluster.Pod{Running: true}
	assert.Equal(t, rollout.JobRunning, executionOf(failed, behind, time.Unix(101, 0)).Outcome, "the pod's status has yet to say why")
	assert.Equal(t, rollout.JobFailed, executionOf(failed, behind, time.Unix(200, 0)).Outcome)
}
