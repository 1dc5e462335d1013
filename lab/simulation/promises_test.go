package simulation

import (
	"fmt"
	"slices"
	"time"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/record"
	"github.com/haldane-dev/haldane/rollout/release"
)

func (tr *trial) refute(broken bool, what string) {
	if broken && tr.broken == "" {
		tr.broken = what
	}
}

// fail is for a message that costs time to make.
func (tr *trial) fail(format string, args ...any) { tr.refute(true, fmt.Sprintf(format, args...)) }

// checkMain is the first promise: main runs only what was approved, and only what has earned it is approved or adopted.
func (tr *trial) checkMain() {
	tr.checkService()
	d := tr.deployment
	for _, set := range tr.Main {
		if set.Desired > 0 && !tr.earned[set.Revision.HashWithoutRestarts] {
			tr.fail("main runs %s, which was never approved", set.Revision.Label)
		}
	}
	if d.adopted && !tr.earned[d.approved.HashWithoutRestarts] {
		tr.fail("%s was approved on no grounds", d.approved.Label)
	}
	tr.refute(!d.Paused && (d.held() || !tr.earned[d.revision.HashWithoutRestarts]), "main is unpaused on a held revision")
}

func (tr *trial) checkDecision(decision *rollout.Decision) {
	state := &decision.State
	if state.Stage.Active() && !state.Stage.Stalled() && !decision.Wake.Equal(tr.Now) {
		tr.refute(state.Wait.IsZero() || state.Wait.Deadline.IsZero(), "a wait with no reason or no deadline")
	}
	if len(decision.Actions) > 0 {
		tr.checkCapacity(decision)
	}
}

// checkWrite runs just before a write takes effect.
func (tr *trial) checkWrite(what any) {
	switch what := what.(type) {
	case *rollout.State:
		tr.checkGrounds(what)
		tr.checkShares(what)
		if tr.oldCRD {
			tr.checkPruned(*what)
		}
	case adoption:
		if len(tr.caches.replicaSets) == 0 {
			// With no ReplicaSet and no approval left, the template is all that there is. It stays paused until its owner says otherwise.
			tr.earned[tr.catalog.revision(what.of).HashWithoutRestarts] = true
		}
	case rollout.Action:
		tr.checkAction(what)
	case rewiring:
		tr.checkRewiring(what)
	case release.Config:
		tr.checkRemoval(what.Ref)
	}
}

// checkGrounds is the second and the fifth: each phase ends on what was seen of that very revision, and each ending has its cause.
func (tr *trial) checkGrounds(state *rollout.State) {
	before, seen := tr.basis.state, &tr.basis.seen
	tr.refute(!state.Stage.Active() && (state.Ending == "" || state.Result.IsZero() || state.Result.Message == ""), "an end with no cause")
	if state.Number != before.Number {
		// An app that has never run has nothing to lose.
		if len(seen.Main.History) == 0 && seen.Main.Available == 0 && seen.Size.Replicas > 0 && state.Release == "" {
			tr.earned[state.Revision.HashWithoutRestarts] = true
		}
		return
	}
	canaryPhases := state.Phases[:len(state.Phases)-1]
	for i := range canaryPhases {
		if state.Phases[i].Outcome == rollout.Passed && before.Phases[i].Outcome != rollout.Passed {
			tr.checkPass(state, i)
		}
	}
	unearned := slices.ContainsFunc(canaryPhases, func(p rollout.Phase) bool {
		ignored := slices.ContainsFunc(p.Runs, func(r rollout.Run) bool { return r.Outcome == rollout.JobIgnored })
		return p.Outcome != rollout.Passed && p.Outcome != rollout.Advanced && (p.Outcome != rollout.Unproven || !ignored)
	})
	byHand := func(r rollout.Receipt) bool { return r.Verb == rollout.VerbPromote && r.Answer == rollout.Applied }
	if !unearned || slices.ContainsFunc(state.Commands, byHand) {
		tr.earned[state.Revision.HashWithoutRestarts] = true
	}
}

func (tr *trial) checkPass(state *rollout.State, index int) {
	seen, phase := &tr.basis.seen, &state.Phases[index]
	tr.refute(seen.Closure.Why != "" && state.OverriddenBy == "", "advanced in a freeze")
	for _, job := range phase.Rules.Verify {
		tr.refute(!slices.ContainsFunc(phase.Runs, func(r rollout.Run) bool {
			return r.Job == job && r.Hook == rollout.Verify && (r.Outcome == rollout.JobSucceeded || r.Outcome == rollout.JobIgnored)
		}), "passed without job "+job)
	}
	// A phase at 0% gets no requests to be judged on, so its verify jobs are enough.
	if analysis := seen.Analysis; phase.Rules.Analysis != "" && (phase.Percent > 0 || len(phase.Rules.Verify) == 0) {
		// A small phase needs the canary cleared of gross harm. The last one that is judged needs proof.
		provenLater := slices.ContainsFunc(state.Phases[index+1:], func(p rollout.Phase) bool { return p.Rules.Analysis != "" })
		tr.refute(analysis.Verdict != judge.Pass && analysis.Cleared == "", "passed on the verdict "+string(analysis.Verdict))
		tr.refute(analysis.Verdict != judge.Pass && !provenLater, "passed with a metric that no phase proves")
		carried := phase.EvidenceFrom.Before(phase.ServingAt)
		tr.refute(carried && tr.Now.Sub(phase.ServingAt) < 5*time.Minute, "passed on earlier phases' evidence before minDuration")
		tr.refute(carried && state.Phases[index-1].ReplicaSets.Canary != phase.ReplicaSets.Canary, "carried on the evidence of other pods")
		tr.refute(tr.Now.After(analysis.Expires), "passed on stale evidence")
		tr.refute(analysis.Summary != state.Revision.Name, state.Revision.Name+" passed on the evidence of "+analysis.Summary)
	}
}

// checkShares holds the weights that the judge is given to those that the router serves by.
func (tr *trial) checkShares(state *rollout.State) {
	if len(state.Shares) <= len(tr.basis.state.Shares) || state.Traffic.Router == "" || tr.route != state.Traffic.Split {
		return
	}
	main, canary, control := tr.served.Weights()
	served, given := rollout.Counts{Main: int(main), Canary: int(canary), Control: int(control)}, state.Shares[len(state.Shares)-1].Weights
	tr.refute(given != rollout.Counts{} && given != served, "the judge was given shares that the router does not serve")
}

// checkPruned shows that nothing is lost to a CRD that prunes the substage and the ending.
func (tr *trial) checkPruned(state rollout.State) {
	var stored v1alpha1.Rollout
	record.Store(state, &stored)
	stored.Status.Substage, stored.Status.Ending = "", ""
	loaded := record.Load(&stored)
	if loaded.Substage != state.Substage || loaded.Ending != state.Ending {
		tr.fail("%q and %q are read back as %q and %q", state.Substage, state.Ending, loaded.Substage, loaded.Ending)
	}
}

func mainDown(seen *rollout.Observed) bool { return seen.Size.Replicas > 0 && seen.Main.Available == 0 }

// checkAction is the third. Traffic is what the router really does; of pods, the daemon can know only what it saw.
func (tr *trial) checkAction(action rollout.Action) {
	seen, served := &tr.basis.seen, tr.served
	main, _, _ := served.Weights()
	emptiesPin := served.Pinned && main > 0 && !mainDown(seen)
	switch action := action.(type) {
	case rollout.ScaleGroup:
		tr.checkPinned(action)
		group := tr.Groups[action.Role]
		listed := (action.Role == rollout.Canary && served.Canary) || (action.Role == rollout.Control && served.Control)
		tr.refute(action.Replicas == 0 && listed && group != nil && group.Ready > 0, "a group was removed under traffic")
	case rollout.Restore:
		tr.refute(served != rollout.Split{}, "main was restored behind a split route")
	case rollout.DeleteServices:
		tr.refute(served != rollout.Split{} && tr.services, "the Services were removed under traffic")
	case rollout.UpdateMain:
		tr.refute(emptiesPin && action.Approved != seen.Main.Approved, "main was updated behind its pinned Service")
		// A canary that fails after the switch has main pinned again, though its approval may be on its way.
		approves := action.Approved != seen.Main.Approved && !mainDown(seen) && tr.basis.state.Substage != rollout.UpdatingMain
		tr.refute(approves && tr.callersFollow(rollout.PinMain), "main was updated while the user's Service had no other pods")
		borrowed := tr.Room.Shortage != rollout.NoShortage && (tr.State().Borrowing || seen.Main.Replicas < tr.replicas)
		tr.refute(tr.Policy.Overprovision && action.Replicas != tr.replicas && !borrowed, "main was resized")
	case rollout.ApplyRelease:
		tr.refute(emptiesPin && seen.Template != seen.Main.Approved, "main was updated behind its pinned Service")
	case rollout.WriteRoutes:
		ready := seen.Routes.Endpoints
		empty := (action.Pinned && ready.Main == 0) || (action.Canary && ready.Canary == 0) || (action.Control && ready.Control == 0)
		tr.refute(empty, "a Service with no ready pod was listed")
	}
}

// checkCapacity holds a step's writes, taken together, to the Deployment's budget.
func (tr *trial) checkCapacity(decision *rollout.Decision) {
	seen, stage := &tr.basis.seen, decision.State.Stage
	before := rollout.Counts{Main: seen.Main.Replicas, Canary: seen.Canary.Desired, Control: seen.Control.Desired}
	after, size := before, seen.Size
	for _, action := range decision.Actions {
		switch action := action.(type) {
		case rollout.UpdateMain:
			after.Main = action.Replicas
		case rollout.ScaleGroup:
			if action.Role == rollout.Canary {
				after.Canary = action.Replicas
			} else {
				after.Control = action.Replicas
			}
		}
	}
	total := func(c rollout.Counts) int { return c.Main + c.Canary + c.Control }
	serving := func(c rollout.Counts) int {
		return min(c.Main, seen.Main.Available) + min(c.Canary, seen.Canary.Available) + min(c.Control, seen.Control.Available)
	}
	rejected := stage == rollout.Demoting || stage == rollout.DemotionStalled || stage == rollout.RolledBack
	switch {
	case tr.basis.overprovision:
		emptied := serving(before) > 0 && serving(after) == 0 && size.Fewest() > 0
		tr.refute(emptied && rejected && !decision.State.Traffic.Split.Pinned, "the last serving pod was removed")
	case stage != rollout.DemotionStalled && stage != rollout.Promoting && stage != rollout.PromotionStalled:
		// In those stages a deadline overrides the budget.
		tr.refute(total(after) > max(size.Most(), total(before)), "over maxSurge")
		fewest := size.Fewest()
		if seen.Main.Fault.Shortage != rollout.NoShortage && fewest > 1 {
			fewest-- // main's next pod has no room but a group's
		}
		tr.refute(serving(after) < min(fewest, serving(before)), "over maxUnavailable")
	}
}

// checkRemoval keeps a Release's copies and its backup while it runs, and its backup while it may be rolled back.
func (tr *trial) checkRemoval(ref podconfig.Ref) {
	for _, r := range tr.releases {
		if r.Status.State == v1alpha1.ReleaseRunning && slices.Contains(release.Copies(r), ref) {
			tr.fail("%s was removed while %s runs", ref.Name, r.Name)
		}
		if len(r.Status.Changes) > 0 && ref == backupOf(r) {
			tr.fail("the backup of %s was removed while it can be undone", r.Name)
		}
	}
}

// comeToRest is the fourth: it leaves a healthy app alone for long enough, and finds nothing left behind.
// It then has the app managed, with nothing held, after which no Release waits.
func (tr *trial) comeToRest() {
	clear(tr.Sick)
	tr.rest()
	if !tr.canary || tr.deployment.Label == hold.Bypassed {
		tr.say("> create the Canary")
		tr.CreateCanary()
		if tr.deployment.Label == hold.Bypassed {
			tr.endBypass()
		}
		tr.rest()
	}
	tr.refute(!tr.deployment.adopted, "the Deployment is not adopted")
	tr.checkServiceAtRest()
	for _, r := range tr.releases {
		tr.refute(!r.Status.State.Ended(), r.Name+" never ends")
		tr.refute(!r.Status.Cleared || len(r.Status.Changes) > 0, "leaked: the changes of "+r.Name)
	}
	for _, o := range tr.config {
		if o.owner != "" {
			tr.fail("leaked: %s", o.Ref)
		}
	}
}

// rest lets deadlines pass until nothing is waited for.
func (tr *trial) rest() {
	tr.say("> all is well for weeks")
	wake := tr.Now
	for i := 0; i < 24 && !wake.IsZero() && tr.broken == ""; i++ {
		wake = tr.settle()
		// After the bypass it is for the owner to resume a Deployment that has lost its pods.
		lost := !tr.deployment.adopted && tr.deployment.Paused && !slices.ContainsFunc(tr.Main, func(set *Pods) bool { return set.Desired > 0 })
		if lost || (tr.deployment.adopted && tr.deployment.Annotations[hold.PausedBy] != "") {
			tr.setPaused(false)
			wake = tr.Now
		}
		if state := tr.State(); state.Substage == rollout.RevertingMain && state.Wait.Reason == rollout.ReasonNothingToRestore {
			// No revision has been stable since the adoption, or its ReplicaSet is gone, so the owner must say what to go back to.
			tr.say("> apply v1 as a hot fix")
			tr.Policy.Rules = PlainRules(len(tr.Policy.Percentages), false) // no job ends while it rests
			tr.Apply("v1")
			tr.MarkHotfix(tr.Now.String())
			wake = tr.Now
		}
		if tr.served != tr.route || tr.State().Stage.Active() {
			wake = tr.Now
		}
		tr.advance(10 * 24 * time.Hour)
		tr.Judge(rollout.Analysis{Verdict: judge.NoData})
	}
	state := tr.State()
	switch {
	case state.Stage.Active():
		tr.fail("stuck in %s: %v; %s", state.Stage, state.Wait.Cause, tr.DescribePods())
	case len(tr.Groups) > 0 || tr.services || tr.route != rollout.Split{} || state.Traffic != rollout.Traffic{}:
		tr.fail("leaked: %s, Services %t, route %+v", tr.DescribePods(), tr.services, tr.route)
	}
	for _, job := range tr.jobs {
		tr.refute(job.Outcome == rollout.JobRunning, "leaked: a running job")
	}
	tr.refute(tr.deployment.Replicas != tr.replicas, "main was resized, and has not got its owner's replicas back")
	tr.checkHealed()
	tr.refute(!wake.IsZero(), "it does not rest")
}
