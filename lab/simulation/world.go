// Package simulation is a model of one app in a cluster, which Haldane's real decisions run against: the rollout's
// state machine, a Release's life, adoption, and admission's hold.
// Kubernetes, the router and the controller's reads and writes are modelled.
//
// The rollout's transcripts play in it, and this package's tests check Haldane's promises under random events and faults.
package simulation

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/bridge"
)

// World is one Deployment and all that belongs to it. Whatever a [View] shares with it is replaced, and never changed in place.
type World struct {
	Now time.Time
	// Policy is the Canary's, while one exists.
	Policy rollout.Policy
	// Given holds what is observed just as it was set: the Service, windows, obstacles, the router's answer and so on.
	Given rollout.Observed

	// Main lists main's ReplicaSets, oldest first.
	Main   []*Pods
	Groups map[rollout.Role]*Pods
	// Sick names the pods that do not become ready, such as "canary" or "main v2".
	Sick map[string]bool
	// Lingering has the canary's pods drain for ever, once they are stopped.
	Lingering bool
	RouterLag time.Duration
	// KeepsService has the router send main's share to the user's Service.
	KeepsService bool
	Room         Room

	catalog    *Catalog
	canary     bool
	deployment *deployment
	rollouts   []*rollout.State
	// saves counts the writes of Rollouts.
	saves    int
	releases []*v1alpha1.Release
	// sequence counts the Releases that were ever made.
	sequence int32
	config   []*object
	jobs     map[string]rollout.Execution
	// judged is what Given.Analysis is about.
	judged subject

	// route is what the route carries, and served what the router does with it. That follows at routerAt.
	route, served rollout.Split
	routerAt      time.Time
	services      bool
	// service is one of the user's, or nil.
	service *bridge.Service
	wiring  Wiring

	// pass is reused, since it is large.
	pass pass
}

// NewWorld is an app that runs v1, and has no Canary yet.
func NewWorld(catalog *Catalog, policy rollout.Policy, size rollout.Size) *World {
	policy.Jobs, policy.Fingerprint = jobsOf(policy), fmt.Sprint(policy.Percentages)
	policy.Deadlines = defaultPolicy().Deadlines
	first := catalog.revision("v1")
	w := &World{
		Now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), Policy: policy, Given: rollout.Observed{Size: size}, catalog: catalog,
		Main:   []*Pods{{Revision: first, Desired: size.Replicas, Ready: size.Replicas}},
		Groups: map[rollout.Role]*Pods{}, Sick: map[string]bool{},
	}
	w.createDeployment(first, size.Replicas)
	return w
}

// defaultPolicy is what the controller goes by while there is no Canary.
func defaultPolicy() rollout.Policy {
	return rollout.Policy{Overprovision: true, Deadlines: rollout.Deadlines{
		Progress: 10 * time.Minute, Gate: 7 * 24 * time.Hour, Inconclusive: 24 * time.Hour, NoData: 10 * time.Minute,
	}}
}

// PlainRules are those of a Canary that lists percentages.
func PlainRules(phases int, analysed bool) []rollout.Rules {
	rules := rollout.Rules{Manual: true}
	if analysed {
		rules = rollout.Rules{Analysis: "http", MaxDuration: 30 * time.Minute}
	}
	return append(slices.Repeat([]rollout.Rules{rules}, phases), rollout.Rules{})
}

// PlainJudging has the last phase with an analysis prove its one metric, on the evidence of all.
func PlainJudging(rules []rollout.Rules) []rollout.Judging {
	judging := make([]rollout.Judging, len(rules))
	for i, own := range rules {
		same := func(r rollout.Rules) bool { return r.Analysis == own.Analysis }
		judging[i] = rollout.Judging{MinDuration: 5 * time.Minute, Stretches: true, Continues: i > 0 && same(rules[i-1])}
		if slices.ContainsFunc(rules[i+1:], same) {
			judging[i].Deferred, judging[i].ClearsOnly = []string{"errors"}, true
		}
	}
	return judging
}

func jobsOf(policy rollout.Policy) map[string]rollout.Job {
	hasJobs := func(r rollout.Rules) bool { return len(r.Predeploy)+len(r.Verify)+len(r.Postdeploy) > 0 }
	if !slices.ContainsFunc(policy.Rules, hasJobs) {
		return nil
	}
	return map[string]rollout.Job{
		"migrate": {Timeout: 10 * time.Minute}, "smoke": {Timeout: 10 * time.Minute, WaitOnFailure: true}, "tell": {Timeout: time.Minute},
	}
}

// CreateCanary asks for the Deployment to be managed.
func (w *World) CreateCanary() { w.canary = true }

// DeleteCanary takes its commands with it.
func (w *World) DeleteCanary() { w.canary, w.Given.Command = false, rollout.Command{} }

// State is that of the latest Rollout, which the caller must not change.
func (w *World) State() *rollout.State { return latest(w.rollouts) }

func latest(rollouts []*rollout.State) *rollout.State {
	if len(rollouts) == 0 {
		return &rollout.State{}
	}
	return rollouts[len(rollouts)-1]
}

const keptRollouts = 10

func (w *World) save(state *rollout.State) {
	kept := w.rollouts[max(0, len(w.rollouts)-keptRollouts):]
	if state.Number == w.State().Number {
		kept = kept[:len(kept)-1]
	} else {
		w.jobs = asEarlier(w.jobs)
	}
	w.rollouts, w.saves = append(slices.Clip(kept), state), w.saves+1
	if slices.ContainsFunc(state.Commands, func(r rollout.Receipt) bool { return r.ID == w.Given.Command.ID }) {
		w.Given.Command = rollout.Command{}
	}
}

// DeleteRollouts takes their jobs with them, and leaves the groups belonging to no attempt.
func (w *World) DeleteRollouts() {
	w.rollouts, w.saves, w.jobs = nil, w.saves+1, nil
	for _, group := range w.Groups {
		group.attempt = 0
	}
}

// Command gives one for the present attempt and phase.
func (w *World) Command(verb rollout.Verb) {
	state := w.State()
	w.Given.Command = rollout.Command{
		ID: fmt.Sprint(verb, w.saves), Verb: verb, By: "sre", At: w.Now, Attempt: state.Number, Phase: state.Phases[state.Phase].Name,
	}
}

// subject tells one analysis from another. It is zero while none runs.
type subject struct {
	attempt         int
	start           time.Time
	canary, control string
	pods            rollout.Counts
	maxDuration     time.Duration
}

func subjectOf(state *rollout.State) subject {
	index, found := state.Judged()
	if !found {
		return subject{}
	}
	phase := &state.Phases[index]
	return subject{state.Number, phase.ServingAt, phase.ReplicaSets.Canary, phase.ReplicaSets.Control, phase.Pods, phase.Rules.MaxDuration}
}

// Judge gives the analysis that is running a verdict.
func (w *World) Judge(analysis rollout.Analysis) {
	w.Given.Analysis, w.judged = analysis, subjectOf(w.State())
}

// EndJobs ends whatever is running.
func (w *World) EndJobs(end rollout.Execution) {
	w.jobs = maps.Clone(w.jobs)
	for id, job := range w.jobs {
		if job.Outcome == rollout.JobRunning {
			w.jobs[id] = end
		}
	}
}

// DeleteJobs deletes them all.
func (w *World) DeleteJobs() { w.jobs = nil }

// asEarlier is how a later attempt sees the jobs.
func asEarlier(jobs map[string]rollout.Execution) (earlier map[string]rollout.Execution) {
	for id, job := range jobs {
		if job.Outcome == rollout.JobRunning {
			earlier = with(earlier, "earlier "+id, job)
		}
	}
	return earlier
}

func with[V any](old map[string]V, key string, value V) map[string]V {
	changed := map[string]V{}
	maps.Copy(changed, old)
	changed[key] = value
	return changed
}

// replace returns a list with one item in place of another. A nil old adds, and a nil next removes.
func replace[T any](list []*T, old, next *T) []*T {
	i := slices.Index(list, old)
	switch {
	case i < 0:
		return append(slices.Clip(list), next)
	case next == nil:
		return slices.Concat(list[:i], list[i+1:])
	}
	return slices.Concat(list[:i], []*T{next}, list[i+1:])
}
