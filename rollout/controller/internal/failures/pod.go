package failures

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config/evidence"
)

// The bounds on what is saved of a pod, beside those on a log.
const (
	mostContainers = 3
	mostEvents     = 10
)

// LogReader opens a container's log.
type LogReader func(ctx context.Context, namespace, pod string, options *corev1.PodLogOptions) (io.ReadCloser, error)

func (s subject) missing(what string, err error) {
	s.saved.Spec.Missing = append(s.saved.Spec.Missing, asText(fmt.Sprintf("%s could not be read: %v", what, err)))
}

// readPod saves its containers' states and logs. It returns nil where there is no pod.
func (s subject) readPod(ctx context.Context) *corev1.Pod {
	spec, pod := &s.saved.Spec, &corev1.Pod{}
	if spec.Pod = s.pod; s.pod == "" {
		return nil
	}
	if err := s.client.Get(ctx, s.pod, pod); err != nil {
		s.missing("the pod", err)
		return nil
	}
	spec.Node = pod.Spec.NodeName
	for _, found := range worthSaving(pod) {
		saved := describe(found)
		saved.Init = slices.ContainsFunc(pod.Spec.InitContainers, func(c corev1.Container) bool { return c.Name == found.Name })
		var err error
		if saved.Log, err = s.readLog(ctx, found); err != nil {
			s.missing("the log of container "+found.Name, err)
		}
		spec.Containers = append(spec.Containers, saved)
	}
	return pod
}

// worthSaving lists the containers that failed first, then those that are not ready, then the rest.
// It leaves out an init container that has done its work, and one whose turn never came.
func worthSaving(pod *corev1.Pod) []corev1.ContainerStatus {
	rank := func(c corev1.ContainerStatus) int {
		switch last, waiting := lastEnd(c), c.State.Waiting; {
		case c.State.Terminated != nil && last.ExitCode == 0 && c.RestartCount == 0:
			return 0
		case last != nil && !c.Ready:
			return 4
		case waiting != nil && waiting.Reason == "PodInitializing":
			return 0
		case !c.Ready:
			return 3
		case last != nil:
			return 2
		}
		return 1
	}
	// The status has them by name, and an app's own container usually comes first in the spec.
	place := func(c corev1.ContainerStatus) uint {
		return uint(slices.IndexFunc(pod.Spec.Containers, func(spec corev1.Container) bool { return spec.Name == c.Name }))
	}
	all := slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses)
	slices.SortStableFunc(all, func(x, y corev1.ContainerStatus) int { return cmp.Or(rank(y)-rank(x), cmp.Compare(place(x), place(y))) })
	worth := slices.IndexFunc(all, func(c corev1.ContainerStatus) bool { return rank(c) == 0 })
	if worth < 0 {
		worth = len(all)
	}
	return all[:min(len(all), max(worth, 1), mostContainers)]
}

// lastEnd is nil for a container that has never ended.
func lastEnd(c corev1.ContainerStatus) *corev1.ContainerStateTerminated {
	return cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated)
}

func describe(c corev1.ContainerStatus) evidence.Container {
	saved := evidence.Container{Name: c.Name, State: "NotReady", Restarts: c.RestartCount}
	if c.Ready {
		saved.State = "Ready"
	}
	if waiting := c.State.Waiting; waiting != nil {
		saved.State, saved.Message = waiting.Reason, waiting.Message
	}
	if last := lastEnd(c); last != nil {
		saved.State, saved.ExitCode, saved.Message = cmp.Or(last.Reason, "Error"), &last.ExitCode, last.Message
	}
	saved.State, saved.Message = asText(saved.State), asText(saved.Message)
	return saved
}

// readLog takes the run that ended, if one has. It then tries the other, since the container may have restarted meanwhile.
func (s subject) readLog(ctx context.Context, c corev1.ContainerStatus) (lines []string, err error) {
	tries := []bool{false}
	switch {
	case c.State.Terminated != nil:
		tries = []bool{false, true}
	case c.LastTerminationState.Terminated != nil:
		tries = []bool{true, false}
	case c.State.Running == nil:
		return nil, nil
	}
	for i, previous := range tries {
		found, failure := s.tail(ctx, &corev1.PodLogOptions{Container: c.Name, Previous: previous, TailLines: new(int64(mostLines))})
		if i == 0 {
			err = failure
		}
		if len(found) > 0 {
			return found, failure
		}
	}
	return nil, err
}

func (s subject) tail(ctx context.Context, options *corev1.PodLogOptions) ([]string, error) {
	stream, err := s.logs(ctx, s.namespace, s.pod, options)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	lines, err := lastLines(stream)
	// The kubelet reports a container that it has already removed in place of the log.
	if len(lines) == 1 && strings.HasPrefix(lines[0], "unable to retrieve container logs") {
		return nil, fmt.Errorf("the kubelet is %s", lines[0])
	}
	return lines, err
}

func (s subject) readEvents(ctx context.Context) {
	const mostListed = 200
	var list corev1.EventList
	if err := s.client.List(ctx, &list, client.MatchingFields{"involvedObject.uid": s.uid}, client.Limit(mostListed)); err != nil {
		s.missing("the events", err)
	}
	slices.SortStableFunc(list.Items, func(x, y corev1.Event) int { return lastSeen(x).Compare(lastSeen(y)) })
	for _, e := range list.Items[max(0, len(list.Items)-mostEvents):] {
		s.saved.Spec.Events = append(s.saved.Spec.Events, evidence.Event{
			At: metav1.NewTime(lastSeen(e)), Warning: e.Type == corev1.EventTypeWarning, Reason: asText(e.Reason), Message: asText(e.Message), Count: e.Count,
		})
	}
}

// lastSeen allows for the scheduler, which writes the newer form of event.
func lastSeen(e corev1.Event) time.Time {
	if e.Series != nil {
		return e.Series.LastObservedTime.Time
	}
	return cmp.Or(e.LastTimestamp.Time, e.EventTime.Time, e.CreationTimestamp.Time)
}
