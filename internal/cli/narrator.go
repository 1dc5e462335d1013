package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/record"
	"github.com/haldane-dev/haldane/rollout/status"
)

const (
	// The judge's running word is repeated less often as a phase ages, between these bounds.
	judgeSoonest = 10 * time.Second
	judgeLatest  = 10 * time.Minute
	// mainSoonest thins out the pod counts of a rolling update.
	mainSoonest = 3 * time.Second
	// staleQuiet is how long the daemon may take to notice a change before that is worth a line.
	staleQuiet = 2 * time.Second
)

// narrator tells a rollout's changes as timestamped lines.
type narrator struct {
	out io.Writer
	// told holds the last line on each topic of the present attempt.
	told       map[string]line
	attempt    string
	width      int
	began, now time.Time
	staleSince time.Time
	// daemon is the last word on a daemon that is down, and empty while it is running.
	daemon string
}

type line struct {
	text string
	at   time.Time
}

func newNarrator(out io.Writer) *narrator { return &narrator{out: out, told: map[string]line{}} }

func (n *narrator) tell(app status.App, pending string, now time.Time) {
	if n.now = now; n.began.IsZero() {
		n.began = now
	}
	if n.tellDaemon(app) {
		return
	}
	if app.Canary != nil && !app.Fresh() {
		n.staleSince = cmp.Or(n.staleSince, now)
		if now.Sub(n.staleSince) >= staleQuiet && pending != "" {
			n.note("pending", now, "", pending)
		}
		return
	}
	n.staleSince = time.Time{}
	r := app.Rollout
	running := r != nil && rollout.Stage(r.Status.Stage).Active()
	if record.IsObserved(r) {
		running = record.LoadObservation(r).Open()
		n.tellObservation(r)
	} else if app.Fresh() && r != nil && (running || r.Name == n.attempt) {
		n.tellAttempt(app)
	}
	if !running && pending != "" && (app.Canary == nil || app.Canary.Status.State != v1alpha1.StateProgressing || n.attempt == "") {
		n.note("pending", now, "", pending)
	}
}

// tellDaemon reports whether the daemon is down. What it last wrote is then no news.
func (n *narrator) tellDaemon(app status.App) (down bool) {
	switch stale := app.Stale(); {
	case stale == nil && n.daemon != "":
		n.daemon = ""
		n.write(n.now, "", "the Haldane daemon is working again")
	case stale != nil && stale.Message != n.daemon:
		n.daemon = stale.Message
		n.write(n.now, "", "warning: "+StaleLine(stale, n.now.Add(app.Daemons.Skew))+"; to see its pods, run `"+app.Daemons.Inspect()+"`")
	}
	return n.daemon != ""
}

func (n *narrator) tellAttempt(app status.App) {
	r := app.Rollout
	if r.Name != n.attempt {
		n.attempt, n.told = r.Name, map[string]line{}
	}
	for _, phase := range r.Status.Phases {
		n.width = max(n.width, len(phase.Name))
	}
	n.note("start", n.when(r.Status.StartedAt), "", opening(r))
	for _, receipt := range r.Status.Commands {
		if !receipt.At.Time.Before(n.began.Truncate(time.Second)) {
			n.note("command/"+receipt.UID, n.now, "", receiptLine(receipt))
		}
	}
	for _, phase := range r.Status.Phases {
		if phase.Name != rollout.StablePhase {
			n.tellPhase(phase)
			if who := status.AtZero(app.Canary, phase, true); who != "" && !phase.ServingAt.IsZero() {
				n.note(phase.Name+"/zero", n.when(phase.ServingAt), phase.Name, who)
			}
		} else if !phase.StartedAt.IsZero() && r.Status.Result != nil {
			n.note("promotion", n.when(phase.StartedAt), phase.Name, "promoting: "+r.Status.Result.Message)
		}
	}
	for _, run := range runsOf(r) {
		if !run.EndedAt.IsZero() {
			n.note("job/"+run.ID, n.when(run.EndedAt), run.Phase, strings.TrimSuffix(fmt.Sprintf("%s job %s: %s after %s: %s",
				run.Hook, run.Job, strings.ToLower(run.Outcome), run.length(n.now), run.Message), ": "))
		}
	}
	if r.Status.ControlDropped {
		n.note("control", n.now, r.Status.Phase, "the control cannot run, so the canary is compared with main")
	}
	n.tellWait(app)
}

func opening(r *v1alpha1.Rollout) string {
	text := fmt.Sprintf("rollout %s: revision %s", r.Name, status.Describe(r))
	if trigger := rollout.Trigger(r.Spec.Trigger); trigger != rollout.NewRevision && trigger != rollout.Retry {
		return text + " rolls out with no canary"
	}
	return text + " is held, and starts as a canary"
}

func receiptLine(receipt v1alpha1.Receipt) string {
	text := receipt.Action + " by " + receipt.RequestedBy
	if receipt.Reason != "" {
		text += " (" + receipt.Reason + ")"
	}
	if receipt.Outcome == string(rollout.Refused) {
		text += " was refused"
	}
	return text + ": " + receipt.Message
}

func (n *narrator) tellPhase(phase v1alpha1.PhaseStatus) {
	if !phase.ServingAt.IsZero() {
		n.note(phase.Name+"/serving", n.when(phase.ServingAt), phase.Name, fmt.Sprintf("the canary should get %s of the traffic (%s asked): %s",
			status.Percentage(phase.Achieved), status.Percentage(phase.Percent), podCounts(phase)))
	}
	result, judged := status.ResultOf(phase)
	switch outcome := rollout.Outcome(phase.Outcome); {
	case outcome == rollout.Running && judged && result.Verdict != judge.NoData:
		gap := min(max(judgeSoonest, n.now.Sub(phase.ServingAt.Time)/2), judgeLatest)
		topic := phase.Name + "/judge"
		if _, found := n.told[topic]; !found {
			n.told[topic] = line{at: phase.ServingAt.Add(-judgeSoonest / 2)} // the first steps have little to say
		}
		n.seldom(topic, gap, phase.Name, "judging: "+status.Standing(phase))
	case phase.EndedAt.IsZero():
	case n.note(phase.Name+"/end", n.when(phase.EndedAt), phase.Name, phaseEnding(phase)) && judged:
		if cleared := status.Cleared(phase); cleared != "" {
			n.write(n.when(phase.EndedAt), phase.Name, "  "+cleared)
			return
		}
		for _, metric := range result.Metrics {
			n.write(n.when(phase.EndedAt), phase.Name, fmt.Sprintf("  %-4s  %s", verdictWord(metric), metric.Sentence))
		}
	}
}

func phaseEnding(phase v1alpha1.PhaseStatus) string {
	text := strings.ToLower(phase.Outcome)
	if phase.AdvancedBy != "" {
		text += " by " + phase.AdvancedBy
	}
	return text + " after " + status.Span(phase.EndedAt.Sub(phase.StartedAt.Time))
}

func (n *narrator) tellWait(app status.App) {
	wait, phase := app.Rollout.Status.Wait, app.Rollout.Status.Phase
	if wait == nil {
		return
	}
	switch reason := rollout.Reason(wait.Reason); {
	case rollout.Stage(app.Rollout.Status.Stage).Stalled():
	case reason == rollout.ReasonNoData && n.now.Sub(wait.Since.Time) < judgeSoonest:
		return // new pods take a few scrapes to show
	case reason == rollout.ReasonAnalysing:
		delete(n.told, "wait")
	case reason == rollout.ReasonUpdatingMain:
		if d := app.Deployment; d != nil && app.Unfinished() != "" && d.Status.ObservedGeneration >= d.Generation {
			n.seldom("main", mainSoonest, phase, wait.Message+": "+app.Unfinished())
		}
	case reason == rollout.ReasonInconclusive:
		n.note("wait", n.now, phase, "inconclusive, and still running: "+wait.Message)
	case phase+wait.Reason == n.told["reason"].text:
		// A message that counts something changes at every step.
		n.seldom("wait", judgeSoonest, phase, wait.Message)
	default:
		n.note("wait", n.now, phase, wait.Message)
	}
	n.told["reason"] = line{text: phase + wait.Reason}
}

// when dates what happened before the narrator began by the record, and the rest by its own clock.
func (n *narrator) when(recorded metav1.Time) time.Time {
	if n.now.Equal(n.began) && !recorded.IsZero() {
		return recorded.Time
	}
	return n.now
}

// note writes the text unless it was the last word on its topic, and reports whether it did.
func (n *narrator) note(topic string, at time.Time, phase, text string) bool {
	if n.told[topic].text == phase+text {
		return false
	}
	n.told[topic] = line{phase + text, n.now}
	n.write(at, phase, text)
	return true
}

func (n *narrator) seldom(topic string, gap time.Duration, phase, text string) {
	if n.now.Sub(n.told[topic].at) >= gap {
		n.note(topic, n.now, phase, text)
	}
}

func (n *narrator) write(at time.Time, phase, text string) {
	if phase != "" {
		text = fmt.Sprintf("%-*s  %s", n.width, phase, text)
	}
	Say(n.out, "%s  %s", at.In(n.now.Location()).Format(time.TimeOnly), text)
}

func verdictWord(metric judge.MetricResult) string {
	word := string(metric.Verdict)
	if metric.Verdict == judge.NoData {
		word = "no data"
	}
	if metric.Advisory {
		word += " (advisory)"
	}
	return word
}

func podCounts(phase v1alpha1.PhaseStatus) string {
	if phase.Control == 0 {
		return fmt.Sprintf("%d main + %d canary pods", phase.Main, phase.Canary)
	}
	return fmt.Sprintf("%d main + %d canary + %d control pods", phase.Main, phase.Canary, phase.Control)
}
