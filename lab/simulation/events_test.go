package simulation

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/hold"
)

func drawWorld(catalog *Catalog, d dice) *World {
	size := rollout.Size{Replicas: 1 + d.IntN(12), MaxSurge: d.IntN(4), MaxUnavailable: d.IntN(4)}
	size.MaxUnavailable = max(size.MaxUnavailable, 1-size.MaxSurge)
	policy := rollout.Policy{ControlUpTo: 25_00, OnInconclusive: rollout.HoldInconclusive, Overprovision: !d.oneIn(4)}
	w := NewWorld(catalog, policy, size)
	drawPhases(d, &w.Policy)
	w.Given.Service.Name = pick(d, "", "shop")
	if policy.Overprovision && d.oneIn(2) {
		w.Policy.Routed, w.Policy.Router, w.Policy.DrainDelay, w.Policy.Switch = true, "route", 15*time.Second, d.oneIn(3)
		w.Given.Routes.Status.Answer, w.RouterLag = pick(d, rollout.RouterAccepted, rollout.RouterSilent), pick(d, 0, 10*time.Second)
		w.KeepsService = d.oneIn(4)
		drawPhases(d, &w.Policy)
	}
	return w
}

func drawPhases(d dice, policy *rollout.Policy) {
	policy.Percentages = nil
	for len(policy.Percentages) == 0 {
		all := []rollout.Percent{50, 5_00, 20_00, 50_00, 90_00}
		policy.Percentages = slices.DeleteFunc(all, func(rollout.Percent) bool { return !d.oneIn(3) })
	}
	if policy.Routed && d.oneIn(2) {
		policy.Percentages = append([]rollout.Percent{0}, policy.Percentages[:d.IntN(2)]...)
	}
	policy.Rules = PlainRules(len(policy.Percentages), !d.oneIn(3))
	if d.oneIn(3) {
		jobs := func() []string { return pick(d, nil, nil, []string{"migrate"}, []string{"smoke"}) }
		for i := range policy.Rules {
			policy.Rules[i].Predeploy, policy.Rules[i].Verify, policy.Rules[i].Postdeploy = jobs(), jobs(), jobs()
		}
	}
	if d.oneIn(4) {
		for i := range policy.Percentages {
			policy.Rules[i] = rollout.Rules{Verify: []string{"smoke"}}
		}
	}
	if last := len(policy.Percentages) - 1; last > 0 && d.oneIn(4) {
		policy.Rules[last].Analysis, policy.Rules[last].Manual = "", true
	}
	policy.Judging = PlainJudging(policy.Rules)
	policy.Jobs, policy.Fingerprint = jobsOf(*policy), fmt.Sprint(policy.Percentages, policy.Rules)
}

// begin creates the Canary. Some apps have a past by then, and some daemons meet faults from the start.
func (tr *trial) begin(d dice) {
	tr.relist()
	if d.oneIn(4) {
		for range 1 + d.IntN(3) {
			pick(d, tr.apply, tr.apply, tr.pause, tr.pause, tr.scale)(d)
			tr.proceed(d, d.IntN(3))
		}
	}
	tr.say("> create the Canary")
	tr.CreateCanary()
	if !d.oneIn(8) {
		tr.settle()
	}
}

func (tr *trial) happen(d dice) {
	pick(d,
		tr.apply, tr.apply, tr.apply, tr.release, tr.release, tr.manage,
		tr.runOn, tr.runOn, tr.runOn, tr.runOn, tr.judge, tr.command, tr.command,
		tr.wait, tr.scale, tr.editPhases, tr.trouble, tr.trouble, tr.trouble, tr.lose,
	)(d)
}

// ownerWrote notes that a Deployment which is neither managed nor paused rolls out whatever its owner has applied.
func (tr *trial) ownerWrote() {
	if d := tr.deployment; !d.adopted && !d.Paused {
		tr.earned[d.revision.HashWithoutRestarts] = true
	}
}

func (tr *trial) apply(d dice) {
	label := pick(d, "v1", "v2", "v3", "v4", "v2+r")
	tr.applyWithService(d, tr.catalog.revision(label), func() {
		tr.say("> apply %s", label)
		tr.Apply(label)
		tr.ownerWrote()
	})
}

// release creates one whose copies come at once, late or never, or brings the late ones.
func (tr *trial) release(d dice) {
	if len(tr.late) > 0 && d.oneIn(2) {
		tr.say("> the copies of %s come", tr.late[0].Name)
		tr.CreateCopies(tr.late[0])
		tr.late = tr.late[1:]
		return
	}
	r := tr.CreateRelease(pick(d, "p1", "p2", "p3"))
	switch {
	case r == nil:
	case d.oneIn(4):
		tr.say("> release %s as %s, with no copies yet", r.Spec.Name, r.Name)
		tr.late = append(tr.late, r)
	default:
		tr.say("> release %s as %s", r.Spec.Name, r.Name)
		tr.CreateCopies(r)
	}
}

// manage takes the app out of Haldane's hands, or puts it back.
func (tr *trial) manage(d dice) {
	switch {
	case !tr.canary && !d.oneIn(4):
		tr.say("> create the Canary")
		tr.CreateCanary()
	case tr.deployment.Label == hold.Bypassed && !d.oneIn(4):
		tr.endBypass()
	default:
		pick(d, tr.deleteCanary, tr.bypass, tr.pause)(d)
	}
}

func (tr *trial) deleteCanary(dice) {
	tr.say("> delete the Canary")
	tr.DeleteCanary()
}

func (tr *trial) bypass(dice) {
	tr.say("> bypass")
	tr.Bypass()
}

func (tr *trial) endBypass() {
	tr.say("> end the bypass")
	tr.EndBypass()
}

func (tr *trial) pause(dice) { tr.setPaused(!tr.deployment.Paused) }

func (tr *trial) setPaused(paused bool) {
	tr.say("> the owner sets paused to %t", paused)
	tr.SetPaused(paused)
	tr.ownerWrote()
}

// cleared stands for an undecided canary that is shown not to be grossly worse.
const cleared judge.Verdict = "cleared"

func (tr *trial) judge(d dice) {
	tr.judgeAs(pick(d, judge.Pass, cleared, judge.Fail, judge.Undecided, judge.Inconclusive, judge.NoData))
}

func (tr *trial) judgeAs(verdict judge.Verdict) {
	canary := tr.Groups[rollout.Canary]
	if canary == nil {
		return
	}
	tr.say("> the judge says %s of %s", verdict, canary.Revision.Label)
	analysis := rollout.Analysis{
		Verdict: verdict, Summary: canary.Revision.Name, Through: tr.Now, Step: time.Minute, Expires: tr.Now.Add(time.Minute), ToProve: time.Hour,
	}
	if verdict == cleared {
		analysis.Verdict, analysis.Cleared, analysis.Unproven = judge.Undecided, canary.Revision.Name, []string{"errors"}
	}
	tr.Judge(analysis)
}

func (tr *trial) command(d dice) {
	tr.give(pick(d,
		rollout.VerbAdvance, rollout.VerbPromote, rollout.VerbPause, rollout.VerbResume, rollout.VerbAbort, rollout.VerbRetry,
		rollout.VerbUndo, rollout.VerbRetryJob, rollout.VerbIgnoreJob, rollout.VerbTerminateJob, rollout.VerbOverride,
	))
}

func (tr *trial) give(verb rollout.Verb) {
	if tr.canary && tr.State().Number > 0 && tr.Given.Command.ID == "" {
		tr.say("> haldane %s", verb)
		tr.Command(verb)
	}
}

func (tr *trial) wait(d dice) {
	tr.advance(pick(d, time.Second, 20*time.Second, 2*time.Minute, time.Hour))
}

// advance lets the caches catch up, which never lag by as much as a drain delay.
func (tr *trial) advance(d time.Duration) {
	tr.say("> after %s", d)
	tr.Now = tr.Now.Add(d)
	tr.kubernetes()
	tr.relist()
}

func (tr *trial) scale(d dice) {
	tr.Scale(d.IntN(13))
	// Haldane cannot tell the count that it has shrunk main to from the same count set anew.
	tr.replicas = tr.deployment.wantedReplicas()
	tr.say("> scale %d", tr.deployment.Replicas)
	tr.fitRoom()
}

func (tr *trial) editPhases(d dice) {
	drawPhases(d, &tr.Policy)
	tr.say("> the phases become %s", tr.Policy.Fingerprint)
}

func (tr *trial) trouble(d dice) {
	event := pick(d, "sicken", "heal", "heal", "crash-loop", "lose pod", "delete group", "delete Services", "reset route",
		"hotfix", "freeze", "thaw", "job fails", "kill -9", "queue", "shared config")
	role := pick(d, rollout.Canary, rollout.Control, "main")
	tr.say("> %s (%s)", event, role)
	group := tr.Groups[role]
	if role == "main" && len(tr.Main) > 0 {
		group = pick(d, tr.Main...)
	}
	switch {
	case event == "sicken":
		tr.Sick[string(role)] = true
	case event == "heal":
		clear(tr.Sick)
		tr.Given.Queued = false
	case event == "crash-loop" && group != nil && role != "main":
		group.Fault, group.Ready = rollout.Fault{Kind: rollout.CrashLoop, Message: "it crashes"}, 0
	case event == "lose pod" && group != nil:
		group.Ready = max(0, group.Ready-1)
	case event == "delete group":
		delete(tr.Groups, role)
	case event == "delete Services":
		tr.services = false
	case event == "reset route":
		tr.SetRoute(rollout.Split{})
	case event == "hotfix":
		tr.MarkHotfix(strconv.Itoa(d.Int()))
		if tr.deployment.adopted {
			tr.earned[tr.deployment.revision.HashWithoutRestarts] = true
		}
	case event == "freeze":
		tr.Given.Closure = rollout.Closure{Why: "frozen"}
	case event == "thaw":
		tr.Given.Closure = rollout.Closure{}
	case event == "kill -9":
		tr.relist()
	case event == "job fails":
		tr.EndJobs(rollout.Execution{Outcome: rollout.JobFailed})
	case event == "queue":
		tr.Given.Queued = d.oneIn(2)
	case event == "shared config":
		tr.Given.Release.Shared = "another app uses it"
	}
}

// runOn helps a rollout along, so that the later stages get their share of the faults.
func (tr *trial) runOn(d dice) {
	for range 1 + d.IntN(8) {
		tr.proceed(d, 5)
		state := tr.State()
		if !state.Stage.Active() && state.Traffic.Router == "" {
			return
		}
		const good, bad = rollout.JobSucceeded, rollout.JobFailed
		tr.EndJobs(rollout.Execution{Outcome: pick(d, good, good, good, good, bad)})
		if state.Wait.Reason == rollout.ReasonWaitingForAdvance || state.AwaitsConsent() {
			tr.give(rollout.VerbAdvance)
		}
		if tr.Policy.Routed {
			tr.advance(pick(d, 5*time.Second, 16*time.Second))
		}
		if state.Stage == rollout.Verifying {
			if state.Phase > 0 && !d.oneIn(6) {
				tr.advance(5 * time.Minute)
			}
			tr.judgeAs(pick(d, judge.Pass, judge.Pass, judge.Pass, judge.Pass, judge.Pass, cleared, cleared, judge.Fail, judge.NoData))
			if d.oneIn(8) {
				tr.advance(2 * time.Minute)
			}
		}
	}
}

func (tr *trial) proceed(d dice, steps int) {
	for range steps {
		busy := tr.daemonStep(d)
		if busy && d.oneIn(2) {
			continue
		}
		if !tr.kubernetes() && !busy {
			return
		}
		tr.checkMain()
	}
}
