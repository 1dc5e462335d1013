package cli

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/haldane-dev/haldane/config/evidence"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/status"
)

// story reads what the user may see of an attempt, which may be nil.
func (s session) story(ctx context.Context, app status.App, r *v1alpha1.Rollout) status.Story {
	if r == nil {
		return status.Story{}
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	return app.ReadFindings(ctx, s, r).For(func(right status.Right) bool {
		allowed, _ := status.May(ctx, s, right) // no answer is no right
		return allowed
	})
}

// storyOfEarlier is for an attempt that may not be its app's latest.
func (s session) storyOfEarlier(ctx context.Context, r *v1alpha1.Rollout) status.Story {
	reading, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	// The Rollout tells the most by itself.
	app, _ := s.read(reading, status.Target{Deployment: r.Spec.Deployment})
	_ = app.ReadReplicaSets(reading, s)
	return s.story(ctx, app, r)
}

// tellFailure says why the awaited attempt was rolled back, before the line that ends a wait.
func (c *cluster) tellFailure(cmd *cobra.Command, w io.Writer, end *status.Ending) {
	if end.Outcome != v1alpha1.StateRolledBack || end.Rollout == "" {
		return
	}
	s, err := c.dial(c.flags, io.Discard)
	if err != nil {
		return
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), readTimeout)
	defer cancel()
	r, _ := status.Find[v1alpha1.Rollout](ctx, s, s.namespace, end.Rollout) // the verdict stands without it
	if r == nil {
		return
	}
	story := s.storyOfEarlier(ctx, r)
	// With no canary to remove, the rollback can be over before the job's log is saved.
	if failures := status.FailuresOf(r); len(failures) > 0 && failures[0].Job != "" && c.now().Sub(failures[0].At) < time.Minute {
		_ = wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, 2*time.Second, true, func(context.Context) (bool, error) {
			story = s.storyOfEarlier(ctx, r)
			return story.LogsWithheld != "" || len(story.Logs) > 0 && story.Logs[0].Run == failures[0].Run, nil
		})
	}
	var text strings.Builder
	if (storyWriter{briefly, c.now(), cmd}).write(&text, r, story); text.Len() > 0 {
		_, _ = io.WriteString(w, text.String()+"\n")
	}
}

// extent is how much of a story is written.
type extent struct{ logs, containers, lines, events, changes, valueLines int }

var (
	briefly = extent{logs: 1, containers: 1, lines: 15, events: 3, changes: 10, valueLines: 3}
	inFull  = extent{math.MaxInt, math.MaxInt, math.MaxInt, math.MaxInt, math.MaxInt, math.MaxInt}
)

// verbatim is an output on which Say completes no command, since one in a log or a value is not Haldane's.
type verbatim struct{ io.Writer }

// storyWriter writes a story as text.
type storyWriter struct {
	extent
	now time.Time
	// cmd has the flags that a suggested command must repeat.
	cmd *cobra.Command
}

func (s storyWriter) write(w io.Writer, r *v1alpha1.Rollout, story status.Story) {
	w = verbatim{w}
	s.writeChanges(w, story)
	var rows [][]string
	for _, c := range story.Contributors {
		rows = append(rows, []string{c.Metric, c.Kind, c.Name, fmt.Sprintf("%d%% of the change", c.Percent), c.Detail})
	}
	section(w, "Where it got worse", rows)
	logs := story.Logs[:min(len(story.Logs), s.logs)]
	if len(story.Contributors) > 0 && s.extent == briefly {
		logs = nil // the metric says more than a log of ordinary requests
	}
	for _, saved := range logs {
		s.writeLog(w, saved)
	}
	if story.LogsWithheld != "" {
		Say(w, "")
		Say(w, "%s", story.LogsWithheld)
	}
	if len(story.Logs) > 0 && s.extent == briefly {
		Say(w, "")
		Say(w, "For the saved logs and events in full, run `%s`.", Runnable(s.cmd, "haldane explain --rollout "+r.Name+" -n "+r.Namespace))
	}
	if pod := story.KeptPod; pod != nil {
		Say(w, "")
		Say(w, "Pod %s is kept for debugging until %s.", pod.Name, moment(pod.Until, s.now))
		Say(w, "%s", pod.Nature())
		for _, command := range pod.Commands() {
			Say(w, "  %s", Runnable(s.cmd, command))
		}
	}
}

func (s storyWriter) writeChanges(w io.Writer, story status.Story) {
	if len(story.Changes) == 0 {
		return
	}
	Say(w, "")
	Say(w, "What changed:")
	listed := story.Changes[:min(len(story.Changes), s.changes)]
	for _, c := range listed {
		name, values := strings.Trim(c.Object+", "+c.Field, ", "), c.Before+c.After
		switch {
		case c.Hidden:
			Say(w, "  %s: %s, value hidden", name, c.Verb)
		case len(values) > 160 || strings.Contains(values, "\n") || c.Before == "" != (c.After == "") && c.Verb == "changed":
			Say(w, "  %s: %s", name, c.Verb)
			s.writeValue(w, "-", c.Before)
			s.writeValue(w, "+", c.After)
		case c.Before != "" && c.After != "":
			Say(w, "  %s: %s → %s", name, c.Before, c.After)
		case values != "":
			Say(w, "  %s: %s (%s)", name, c.Verb, values)
		default:
			Say(w, "  %s: %s", name, c.Verb)
		}
	}
	if more := len(story.Changes) - len(listed) + story.MoreChanges; more > 0 {
		Say(w, "  and %d more", more)
	}
	if story.Redacted() {
		Say(w, "  %s", story.WhyHidden())
	}
}

func (s storyWriter) writeValue(w io.Writer, sign, value string) {
	lines := slices.Collect(strings.Lines(value))
	for _, line := range lines[:min(len(lines), s.valueLines)] {
		Say(w, "    %s %s", sign, line)
	}
	if len(lines) > s.valueLines {
		Say(w, "    %s and %s", sign, Count(len(lines)-s.valueLines, "more line"))
	}
}

func (s storyWriter) writeLog(w io.Writer, saved status.SavedLog) {
	Say(w, "")
	if saved.Pod == "" {
		Say(w, "Events of %s, which got no pod:", saved.Subject())
	} else {
		Say(w, "Log and events of %s, from pod %s:", saved.Subject(), saved.Pod)
	}
	for _, c := range saved.Containers[:min(len(saved.Containers), s.containers)] {
		kind := "Container"
		if c.Init {
			kind = "Init container"
		}
		Say(w, "  %s", strings.TrimSuffix(fmt.Sprintf("%s %s: %s: %s", kind, c.Name, status.ContainerState(c), c.Message), ": "))
		// The bar keeps a line from passing for one of Haldane's.
		for _, line := range c.Log[max(0, len(c.Log)-s.lines):] {
			Say(w, "    | %s", line)
		}
	}
	events := saved.Events
	if s.extent == briefly {
		events = slices.DeleteFunc(slices.Clone(events), func(e evidence.Event) bool { return !e.Warning })
	}
	for _, e := range events[max(0, len(events)-s.events):] {
		Say(w, "  Event %s (%s): %s", e.Reason, Count(max(e.Count, 1), "time"), e.Message)
	}
	for _, note := range append(slices.Clone(saved.Missing), saved.NotKept) {
		if note != "" {
			Say(w, "  Note: %s", note)
		}
	}
}

// copySavedLog prints what was saved of a run whose pod is gone.
func (s session) copySavedLog(ctx context.Context, w io.Writer, run jobRun, container string) error {
	saved, err := status.Find[evidence.PodLog](ctx, s, s.namespace, run.Object)
	if err != nil {
		return err
	}
	if saved == nil || len(saved.Spec.Containers) == 0 {
		return fmt.Errorf("run %s has no pod and no saved log: job %s is a webhook, or its pod never started", run.ID, run.Job)
	}
	if allowed, _ := status.May(ctx, s, status.LogsRight(s.namespace)); !allowed {
		return fmt.Errorf("you may not read pods' logs in namespace %s; ask for the right to get pods/log", s.namespace)
	}
	i := slices.IndexFunc(saved.Spec.Containers, func(c evidence.Container) bool { return container == "" || c.Name == container })
	if i < 0 {
		return fmt.Errorf("the pod of run %s is gone, and no log of container %s was saved", run.ID, container)
	}
	for _, line := range saved.Spec.Containers[i].Log {
		Say(verbatim{w}, "%s", line)
	}
	return nil
}
