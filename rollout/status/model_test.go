package status

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/record"
)

// model is a cluster that does at once what the real state machine asks, unless its pods are sick:
// those neither start nor stop.
type model struct {
	dice   *rand.Rand
	policy rollout.Policy
	state  rollout.State
	seen   rollout.Observed
	now    time.Time

	// applied is the Deployment's own template, and pushed that of the Release, if one is running.
	applied, pushed      string
	sickMain, sickCanary bool
	// judged tells which analysis seen.Analysis is from.
	judged   string
	undoneAt time.Time
	rollouts []v1alpha1.Rollout
}

func pick[T any](dice *rand.Rand, among ...T) T { return among[dice.IntN(len(among))] }

func revision(name string) rollout.Revision {
	return rollout.Revision{Name: name, HashWithoutRestarts: name[:2]}
}

func newModel(seed uint64) *model {
	dice := rand.New(rand.NewPCG(seed, 0))
	jobs := func() []string { return pick(dice, nil, nil, []string{"smoke"}) }
	rules := func() rollout.Rules {
		return rollout.Rules{
			Analysis: pick(dice, "", "http"), MaxDuration: time.Hour, Manual: dice.IntN(3) == 0, Soak: pick(dice, 0, time.Hour),
			Predeploy: jobs(), Verify: jobs(), Postdeploy: jobs(),
		}
	}
	m := &model{dice: dice, applied: "v1", now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)}
	m.policy = rollout.Policy{
		Percentages: []rollout.Percent{20_00, 50_00}, Rules: []rollout.Rules{rules(), rules(), {Predeploy: jobs(), Verify: jobs()}},
		Jobs: map[string]rollout.Job{"smoke": {Timeout: time.Hour, WaitOnFailure: dice.IntN(4) > 0}}, Overprovision: true,
		OnInconclusive: rollout.HoldInconclusive,
		Deadlines:      rollout.Deadlines{Progress: 10 * time.Minute, Gate: 24 * time.Hour, Inconclusive: time.Hour, NoData: time.Hour},
	}
	m.seen.Size, m.seen.Jobs = rollout.Size{Replicas: 4, MaxSurge: 1}, map[string]rollout.Execution{}
	m.seen.Main = rollout.Main{Record: rollout.Record{Replicas: 4, Approved: revision("v1")}, Available: 4, Running: 4}
	m.settle()
	return m
}

func allVerbs() []rollout.Verb {
	return []rollout.Verb{
		rollout.VerbAdvance, rollout.VerbPromote, rollout.VerbPause, rollout.VerbResume, rollout.VerbAbort, rollout.VerbRetry,
		rollout.VerbUndo, rollout.VerbRestart, rollout.VerbOverride,
		rollout.VerbRetryJob, rollout.VerbIgnoreJob, rollout.VerbTerminateJob,
	}
}

// happen lets one thing happen, and the daemon come to rest.
func (m *model) happen() {
	dice := m.dice
	switch pick(dice, "apply", "push", "judge", "judge", "job", "job", "command", "command", "go on", "go on", "time", "time", "trouble") {
	case "apply":
		m.applied = pick(dice, "v1", "v2", "v3", "v2+restart")
	case "push":
		if m.applied == m.seen.Main.Approved.Name && !m.state.Stage.Active() {
			m.pushed = pick(dice, "p1", "p2")
			m.seen.Release = rollout.Release{ID: fmt.Sprint("release-", m.state.Number), Shared: pick(dice, "", "cart uses it too")}
		}
	case "judge":
		verdict := pick(dice, judge.Pass, judge.Pass, judge.Fail, judge.Undecided, judge.Inconclusive, judge.NoData)
		m.seen.Analysis, m.judged = rollout.Analysis{Verdict: verdict, Expires: m.now.Add(100 * time.Hour)}, m.subject()
	case "job":
		outcome := pick(dice, rollout.JobSucceeded, rollout.JobSucceeded, rollout.JobFailed)
		for id := range m.seen.Jobs {
			m.seen.Jobs[id] = rollout.Execution{Outcome: outcome}
		}
	case "command":
		// The model has no pods to restart.
		verbs := slices.DeleteFunc(allVerbs(), func(v rollout.Verb) bool { return v == rollout.VerbRestart })
		m.seen.Command = m.command(pick(dice, verbs...))
	case "go on":
		m.seen.Command = m.command(pick(dice, rollout.VerbAdvance, rollout.VerbPromote, rollout.VerbIgnoreJob, rollout.VerbUndo))
	case "time":
		m.now = m.now.Add(pick(dice, time.Minute, 11*time.Minute))
	default:
		m.sickMain, m.sickCanary = dice.IntN(3) == 0, dice.IntN(3) == 0
		m.seen.Closure.Why = pick(dice, "", "", "frozen")
		m.seen.Obstacle.Reason = pick(dice, "", "", "", rollout.ReasonTemplateNotFound)
		m.seen.Main.Retained = slices.DeleteFunc(m.seen.Main.Retained, func(string) bool { return dice.IntN(4) == 0 })
	}
	m.now = m.now.Add(time.Second)
	m.settle()
}

func (m *model) command(verb rollout.Verb) rollout.Command {
	return rollout.Command{
		ID: fmt.Sprint(verb, m.now.Unix()), Verb: verb, By: "sre", At: m.now, Attempt: m.state.Number,
		Phase: m.state.Phases[m.state.Phase].Name, Repeated: m.now.Sub(m.undoneAt) < undoEcho,
	}
}

// subject is empty while no analysis runs.
func (m *model) subject() string {
	index, found := m.state.Judged()
	if !found || m.state.Phases[index].Rules.Analysis == "" {
		return ""
	}
	return fmt.Sprint(m.state.Number, m.state.Phases[index].ServingAt)
}

func (m *model) settle() {
	for range 100 {
		m.observe()
		before, decision := m.state, rollout.Step(m.policy, m.state, m.seen, m.now)
		decision.State.Restart = rollout.Restart{} // the model has no pods to restart
		m.save(decision.State)
		if m.state.Number != before.Number && m.state.Trigger != rollout.Return {
			m.undoneAt = time.Time{}
		}
		for _, action := range decision.Actions {
			m.perform(action)
		}
		if len(decision.Actions) == 0 && reflect.DeepEqual(before, m.state) {
			return
		}
	}
}

// observe brings up to date what the controller derives.
func (m *model) observe() {
	seen, main, stage := &m.seen, &m.seen.Main, m.state.Stage
	running := stage.Active() && stage != rollout.Demoting && stage != rollout.DemotionStalled
	if m.applied != main.Approved.Name || (m.state.Release == seen.Release.ID && !running) {
		m.pushed, seen.Release = "", rollout.Release{}
	}
	seen.Template = revision(m.applied)
	if m.pushed != "" {
		seen.Template, seen.Release.Checked = revision(m.pushed), m.state.Phases[m.state.Phase].Name
	}
	if m.judged == "" || m.judged != m.subject() {
		seen.Analysis = rollout.Analysis{}
	}
	if !slices.Contains(main.Retained, main.Approved.Name) {
		main.Retained = append(main.Retained, main.Approved.Name)
	}
	// Each Release has config of its own.
	main.OtherConfig = slices.DeleteFunc(slices.Clone(main.Retained), func(name string) bool {
		return configOf(name) == configOf(main.Approved.Name)
	})
	main.Settled, seen.Canary.Available = !m.sickMain, seen.Canary.Desired
	if m.sickCanary {
		seen.Canary.Available = 0
	} else {
		seen.Canary.Running = seen.Canary.Desired
	}
}

func configOf(name string) string { return map[byte]string{'p': name}[name[0]] }

func (m *model) save(state rollout.State) {
	if state.Number != m.state.Number {
		m.rollouts = slices.Insert(m.rollouts, 0, v1alpha1.Rollout{})
		clear(m.seen.Jobs)
	}
	m.state = state
	record.Store(state, &m.rollouts[0])
	if slices.ContainsFunc(state.Commands, func(r rollout.Receipt) bool { return r.ID == m.seen.Command.ID }) {
		m.seen.Command = rollout.Command{}
	}
	if m.seen.Analysis.Verdict != "" && m.judged == m.subject() {
		index, _ := state.Judged()
		raw, _ := json.Marshal(judge.Result{Verdict: m.seen.Analysis.Verdict})
		evidence := &v1alpha1.Evidence{Result: runtime.RawExtension{Raw: raw}, At: metav1.NewTime(m.now)}
		m.rollouts[0].Status.Phases[index].Evidence = evidence
	}
}

func (m *model) perform(action rollout.Action) {
	seen := &m.seen
	switch action := action.(type) {
	case rollout.UpdateMain:
		seen.Main.Record = action.Record
	case rollout.ScaleGroup:
		seen.Canary = rollout.Group{Running: seen.Canary.Running}
		if n := action.Replicas; n > 0 {
			seen.Canary = rollout.Group{Exists: true, Attempt: m.state.Number, Desired: n, Running: n, ReplicaSet: m.state.Revision.Name}
		}
	case rollout.Rewrite:
		m.applied, seen.Main.LastRewrite, m.undoneAt = action.Revision, action.Command, m.now
	case rollout.Restore:
		m.applied, seen.Main.Approved = action.Name, action.Revision
	case rollout.ApplyRelease:
		m.applied, seen.Main.Approved, seen.Release.Applied = m.pushed, revision(m.pushed), action.Phase
	case rollout.ExposeRelease:
		seen.Release.Exposed = true
	case rollout.StartJob:
		seen.Jobs[action.ID] = rollout.Execution{Outcome: rollout.JobRunning}
	case rollout.StopJob:
		delete(seen.Jobs, action.ID)
	}
}

// app is what a way in reads of the model.
func (m *model) app() App {
	main := m.seen.Main
	status := Summarise(Stepped{Seen: m.seen, Decision: rollout.Decision{State: m.state}, Rollout: "latest"})
	a := App{Canary: &v1alpha1.Canary{Status: status}, Rollout: &m.rollouts[0], History: m.rollouts}
	a.Approval.LastRewrite = main.LastRewrite
	return a
}
