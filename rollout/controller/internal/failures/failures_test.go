package failures

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/status"
)

func TestALogIsSavedAsPlainBoundedText(t *testing.T) {
	lines, err := lastLines(strings.NewReader(
		"\x1b[1;31mred\x1b[0m\tand\x1b]0;title\a plain\r\nbad \xff byte \x1bc\u202e\u009b\n" + strings.Repeat("é", 3<<20) + "\nthe end"))
	require.NoError(t, err)
	assert.Equal(t, []string{"red    and plain", "bad \ufffd byte \ufffdc\ufffd\ufffd", strings.Repeat("é", longestLine/2) + "…", "the end"}, lines)

	for _, width := range []int{1, 1000} {
		lines, err = lastLines(strings.NewReader(strings.Repeat(strings.Repeat("x", width)+"\n", 5000) + "last\n"))
		require.NoError(t, err)
		assert.Equal(t, "last", lines[len(lines)-1])
		assert.Len(t, lines, min(mostLines, mostBytes/width+1))
	}

	lines, err = lastLines(io.MultiReader(strings.NewReader("so far\n"), iotest.ErrReader(errors.New("reset"))))
	assert.Equal(t, []string{"so far"}, lines)
	assert.EqualError(t, err, "reset")
}

func podWith(t *testing.T, status string) *corev1.Pod {
	var pod corev1.Pod
	require.NoError(t, yaml.UnmarshalStrict([]byte("{spec: {containers: [{name: shop}, {name: agent}]}, status: {"+status+"}}"), &pod))
	return &pod
}

const (
	running = "ready: true, state: {running: {}}"
	crashed = "restartCount: 2, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 2, reason: Error}}"
	blocked = "state: {waiting: {reason: PodInitializing}}"
	done    = "ready: true, state: {terminated: {exitCode: 0, reason: Completed}}"
)

func TestTheContainerThatFailedComesFirst(t *testing.T) {
	for want, states := range map[string][3]string{
		"shop: Ready; agent: Ready":                          {done, running, running},
		"agent: Error, exit code 2, 2 restarts; shop: Ready": {done, running, crashed},
		"migrate: Error, exit code 2, 2 restarts":            {crashed, blocked, blocked},
		"shop: ImagePullBackOff; agent: Ready":               {done, "state: {waiting: {reason: ImagePullBackOff}}", running},
		"shop: OOMKilled, exit code 137; agent: NotReady":    {done, "state: {terminated: {exitCode: 137, reason: OOMKilled}}", "state: {running: {}}"},
	} {
		var told []string
		for _, c := range worthSaving(podWith(t, fmt.Sprintf(
			"initContainerStatuses: [{name: migrate, %s}], containerStatuses: [{name: agent, %[3]s}, {name: shop, %[2]s}]", states[0], states[1], states[2]))) {
			told = append(told, c.Name+": "+status.ContainerState(describe(c)))
		}
		assert.Equal(t, want, strings.Join(told, "; "))
	}
}

func TestTheLogIsThatOfTheRunThatEnded(t *testing.T) {
	read := func(state string, logs map[bool]string) (string, error) {
		s := subject{logs: func(_ context.Context, _, _ string, options *corev1.PodLogOptions) (io.ReadCloser, error) {
			return io.NopCloser(strings.NewReader(logs[options.Previous])), nil
		}}
		lines, err := s.readLog(t.Context(), podWith(t, "containerStatuses: [{"+state+"}]").Status.ContainerStatuses[0])
		return strings.Join(lines, ""), err
	}
	const removed = "unable to retrieve container logs for containerd://1f"
	for _, c := range []struct{ state, previous, present, want string }{
		{"state: {running: {}}, lastState: {terminated: {exitCode: 1}}", "panic", "starting", "panic"},
		{"state: {terminated: {exitCode: 1}}", "earlier", "panic", "panic"},
		{"state: {terminated: {exitCode: 1}}", "panic", "", "panic"},
		{crashed, removed, "panic", "panic"},
		{running, "", "serving", "serving"},
	} {
		got, err := read(c.state, map[bool]string{true: c.previous, false: c.present})
		assert.NoError(t, err)
		assert.Equal(t, c.want, got, c.state)
	}
	_, err := read(crashed, map[bool]string{true: removed, false: removed})
	assert.ErrorContains(t, err, "unable to retrieve")
}

func TestAPodWhoseProcessHasServedIsNotKeptItself(t *testing.T) {
	at := func(second int) string { return fmt.Sprintf(`"2026-01-01T00:00:%02dZ"`, second) }
	clients := func(ready string, since int, state string) bool {
		return mayHaveClients(podWith(t, fmt.Sprintf(`startTime: %s, conditions: [{type: Ready, status: %q, lastTransitionTime: %s}], containerStatuses: [{%s}]`,
			at(0), ready, at(since), state)))
	}
	started := func(second int) string { return "state: {running: {startedAt: " + at(second) + "}}" }
	assert.True(t, clients("True", 5, started(2)))
	assert.True(t, clients("False", 30, started(2)), "it was ready, and its connections are still open")
	assert.False(t, clients("False", 0, started(2)), "it never was ready")
	assert.False(t, clients("False", 30, started(40)), "the process that served has ended")
	assert.False(t, clients("False", 30, crashed))
}

type idleHost struct{ cluster.Host }

func (idleHost) WakeAfter(time.Duration) {}

func TestReadingALogHoldsUpOnlyTheDeletionOfWhatServesNothing(t *testing.T) {
	a := &cluster.App{Host: idleHost{}}
	actions := []rollout.Action{rollout.WriteRoutes{}, rollout.ScaleGroup{Role: rollout.Control}, rollout.StopJob{ID: "other"}, rollout.ScaleGroup{Role: rollout.Canary}}
	var crashing, serving rollout.Observed
	serving.Canary.AvailableSince = time.Now()

	reading := &capture{began: time.Now().Add(time.Hour)}
	assert.Equal(t, actions[:3], reading.follow(a, crashing, actions))
	assert.Equal(t, actions, reading.follow(a, serving, actions))
	reading.read.Store(true)
	assert.Equal(t, actions, reading.follow(a, crashing, actions))

	hung := &capture{began: time.Now().Add(-patience)}
	assert.Equal(t, actions, hung.follow(a, crashing, actions))
}
