package observation

import (
	"flag"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/lab/tools/transcript"
	"github.com/haldane-dev/haldane/rollout"
)

var update = flag.Bool("update", false, "rewrite the transcripts")

func TestTranscripts(t *testing.T) {
	transcript.Each(t, func(t *testing.T, path string) { transcript.Play(t, path, *update, newWorld) })
}

// world is a Deployment of four replicas that has run v1 for a day, and whose Canary is an hour old.
// A revision such as v1+ only restarts v1.
type world struct {
	t          *testing.T
	say        transcript.Say
	began, now time.Time
	seen       Seen
	state      State
	wake       time.Time
	down       bool
}

func newWorld(t *testing.T, say transcript.Say) transcript.World {
	now := time.Date(2026, time.March, 4, 10, 0, 0, 0, time.UTC)
	return &world{t: t, say: say, began: now, now: now, seen: Seen{App: App{
		Namespace: "prod", Name: "shop", Template: "v1", Known: "v1", Replicas: 4, ProgressDeadline: 10 * time.Minute, Since: now.Add(-time.Hour),
		ReplicaSets: []ReplicaSet{{Name: "shop-v1", Revision: "v1", Number: 1, Created: now.Add(-24 * time.Hour), Desired: 4, Running: 4, Available: 4}},
	}}}
}

func (w *world) Happen(event []string) {
	seen, rest := &w.seen, strings.Join(event[1:], " ")
	switch event[0] {
	case "apply":
		w.apply(rest)
	case "ready": // how many of the new pods
		w.roll(int(w.number(rest)))
	case "release":
		w.apply(rest)
		w.roll(seen.Replicas)
	case "scale":
		seen.Replicas = int(w.number(rest))
		w.roll(seen.Replicas)
	case "pause":
		seen.Paused = true
	case "prune": // the idle ReplicaSets
		seen.ReplicaSets = slices.DeleteFunc(seen.ReplicaSets, func(r ReplicaSet) bool { return r.Desired == 0 })
	case "set-image":
		seen.Change.SetImage = "kubectl set image"
	case "config":
		seen.Change.ConfigMaps = event[1:]
	case "fault":
		seen.Fault = rollout.Fault{Kind: rollout.FaultKind(rest), Message: "a pod has the fault " + rest}
	case "no-room":
		seen.Fault = rollout.Fault{Kind: rollout.Unschedulable, Shortage: rollout.FullNodes, Message: "the nodes are full"}
	case "healed":
		seen.Fault = rollout.Fault{}
	case "judge":
		w.judge(event[1], event[2:])
	case "no-metrics":
		seen.Unjudgeable = rollout.Because(rollout.ReasonNothingToJudge, "the app exports no metrics")
	case "new-canary":
		seen.Known, seen.Since = "", w.now
	case "enforce":
		seen.Enforcing = true
	case "down", "up": // the daemon
		w.down = event[0] == "down"
	case "after":
		w.pass(rest)
	default:
		require.Fail(w.t, "unknown event", event[0])
	}
}

func (w *world) number(text string) float64 {
	n, err := strconv.ParseFloat(text, 64)
	require.NoError(w.t, err)
	return n
}

// apply starts a rolling update, and brings an earlier ReplicaSet back as Kubernetes does.
func (w *world) apply(revision string) {
	seen := &w.seen
	next := ReplicaSet{Name: "shop-" + revision, Revision: revision, Created: w.now}
	number := seen.ReplicaSets[0].Number + 1
	if i := slices.IndexFunc(seen.ReplicaSets, func(r ReplicaSet) bool { return r.Name == next.Name }); i >= 0 {
		next = seen.ReplicaSets[i]
		seen.ReplicaSets = slices.Delete(seen.ReplicaSets, i, i+1)
	}
	if next.Number = number; !seen.Paused {
		next.Desired = max(next.Desired, 1)
	}
	seen.Change = Change{OnlyRestarts: strings.TrimRight(revision, "+") == strings.TrimRight(seen.Template, "+")}
	seen.ReplicaSets, seen.Template, seen.LastProgress, seen.Fault = slices.Insert(seen.ReplicaSets, 0, next), revision, w.now, rollout.Fault{}
}

func (w *world) roll(ready int) {
	left := w.seen.Replicas - ready
	for i := range w.seen.ReplicaSets {
		r := &w.seen.ReplicaSets[i]
		if r.Available = min(r.Available, left); i == 0 {
			r.Available = ready
		} else {
			left -= r.Available
		}
		r.Desired, r.Running = r.Available, r.Available
	}
	w.seen.ReplicaSets[0].Desired, w.seen.LastProgress = min(ready+1, w.seen.Replicas), w.now
}

// judge takes a verdict, and then words such as beside, harm, over or load=2.
func (w *world) judge(verdict string, words []string) {
	a := Analysis{Result: judge.Result{Verdict: judge.Verdict(verdict), Summary: "the judge says " + verdict, Steps: 20}, Past: 30 * time.Minute, Load: 1, Strain: 1}
	for _, word := range words {
		switch name, value, _ := strings.Cut(word, "="); name {
		case "beside":
			a.Beside = 1
		case "harm":
			a.Harm = true
		case "over":
			a.Over = true
		case "load":
			a.Load, a.Strain = w.number(value), w.number(value)
		case "worse":
			a.Worsening = w.number(value)
		case "latency": // it was 100, and may be 120
			a.Metrics = []judge.MetricResult{{
				Name: name, Verdict: a.Verdict, Reason: judge.ReasonPastTolerance, Limit: new(120.0),
				Canary: judge.Estimate{Value: new(w.number(value))}, Reference: judge.Estimate{Value: new(100.0)},
			}}
		case "errors": // its own verdict
			a.Metrics = append(a.Metrics, judge.MetricResult{Name: name, Verdict: judge.Verdict(value)})
		case "excused": // the latency, in an analysis that has started again
			a.Metrics[0].Advisory = true
		case "swing":
			a.Swings = map[string]float64{"latency": w.number(value)}
		case "past":
			a.Past = time.Duration(w.number(value)) * time.Minute
		default:
			require.Fail(w.t, "unknown word", word)
		}
	}
	w.seen.Analysis = a
}

// pass takes a step only where the last one asked to be woken.
func (w *world) pass(duration string) {
	length, err := time.ParseDuration(duration)
	require.NoError(w.t, err)
	end := w.now.Add(length)
	for w.Settle(); !w.down && !w.wake.IsZero() && !w.wake.After(end); w.Settle() {
		w.now = w.wake
	}
	w.now = end
}

func (w *world) Settle() {
	for !w.down {
		d := Step(w.state, w.seen, w.now)
		if d.State.Number != w.state.Number {
			w.seen.History, w.seen.Analysis = slices.Insert(w.seen.History, 0, d.State), Analysis{}
			w.say("%s: rollout %d, %s, against %q until %s", w.now.Sub(w.began), d.State.Number, d.State.Trigger, d.State.Previous, d.State.BeforeUntil.Sub(w.began))
		} else if d.State.Number > 0 {
			w.seen.History[0] = d.State
		}
		for _, notice := range d.Notices {
			if notice.Reason != rollout.ReasonJudging {
				w.say("%s: %s (%s): %s", w.now.Sub(w.began), notice.Reason, d.State.Result.Reason, notice.Message)
				for _, caveat := range d.State.Caveats[min(1, len(d.State.Caveats)):] {
					w.say("  %s", caveat)
				}
			}
		}
		current, _ := w.seen.Current()
		if w.state, w.wake, w.seen.Known = d.State, d.Wake, current.Revision; !d.Wake.Equal(w.now) {
			assert.Equal(w.t, Decision{State: d.State, Wake: d.Wake}, Step(w.state, w.seen, w.now), "a second step changed something")
			return
		}
	}
}
