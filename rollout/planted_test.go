package rollout

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/haldane-dev/haldane/judge"
)

// bug is a fault planted in the state machine or its controller. The zero bug is none.
type bug struct {
	misread                                func(*Policy, *State, *Observed)
	drop                                   func(Action) bool
	noPrecondition, actsUnsaved, defersAll bool
}

func (b bug) step(policy Policy, state State, seen Observed, now time.Time) Decision {
	if b.misread != nil {
		b.misread(&policy, &state, &seen)
	}
	return b.tamper(Step(policy, state, seen, now))
}

func (b bug) tamper(decision Decision) Decision {
	if b.drop != nil {
		decision.Actions = slices.DeleteFunc(decision.Actions, b.drop)
	}
	return decision
}

func TestSimulationFindsPlantedBugs(t *testing.T) {
	for name, c := range map[string]struct {
		bug
		finding string
	}{
		"no data counts as a pass": {bug{misread: func(_ *Policy, _ *State, seen *Observed) {
			if seen.Analysis.Verdict == judge.NoData {
				seen.Analysis.Verdict = judge.Pass
			}
		}}, "passed on the verdict"},
		"verdicts never expire": {bug{misread: func(_ *Policy, _ *State, seen *Observed) {
			seen.Analysis.Expires = seen.Analysis.Expires.AddDate(1, 0, 0)
		}}, "stale evidence"},
		"freezes are ignored":            {bug{misread: func(_ *Policy, _ *State, seen *Observed) { seen.Closure = Closure{} }}, "in a freeze"},
		"routers are taken to be prompt": {bug{misread: func(policy *Policy, _ *State, _ *Observed) { policy.DrainDelay = 0 }}, "under traffic|pinned Service"},
		"pods count before they are ready": {bug{misread: func(_ *Policy, _ *State, seen *Observed) {
			seen.Canary.Available, seen.Main.Available = seen.Canary.Desired, seen.Main.Replicas
		}}, "over maxUnavailable|last serving pod"},
		"a new revision keeps the old one's progress": {bug{misread: func(_ *Policy, state *State, seen *Observed) {
			if state.Stage.testing() && seen.held() {
				state.Revision = seen.Template
			}
		}}, "on the evidence of"},
		"writes carry no precondition":   {bug{noPrecondition: true}, "unpaused on a held revision|never approved"},
		"it acts before it has saved":    {bug{actsUnsaved: true}, "no grounds|under traffic|pinned Service"},
		"any state may go unsaved":       {bug{defersAll: true}, "no grounds|under traffic|pinned Service|never approved|leaked"},
		"the Services are never removed": {bug{drop: func(a Action) bool { return a == DeleteServices{} }}, "never end|leaked"},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(5000) {
				if s := scriptOf(seed); s.run(c.bug, nil).broken != "" {
					transcript := s.explain(c.bug)
					assert.Regexp(t, "BROKEN: .*("+c.finding+")", transcript)
					return
				}
			}
			t.Error("no seed found it")
		})
	}
}
