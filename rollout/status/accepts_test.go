package status

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/rollout"
)

// eachState calls check in some thousands of states that the real state machine has come to.
func eachState(check func(m *model, where string)) {
	for seed := range uint64(100) {
		m := newModel(seed)
		for event := range 40 {
			m.happen()
			check(m, fmt.Sprintf("seed %d, event %d: %s (%s)", seed, event, m.state.Stage, m.state.Wait.Reason))
		}
	}
}

// carriesOut gives the command to the state machine, with all that the daemon knows.
func (m *model) carriesOut(verb rollout.Verb) bool {
	seen := m.seen
	seen.Command = m.command(verb)
	seen.Command.ID = "asked"
	decision := rollout.Step(m.policy, m.state, seen, m.now)
	applied := slices.ContainsFunc(decision.State.Commands, func(r rollout.Receipt) bool {
		return r.ID == "asked" && r.Answer == rollout.Applied
	})
	return applied || slices.ContainsFunc(decision.Actions, func(action rollout.Action) bool {
		rewrite, _ := action.(rollout.Rewrite)
		return rewrite.Command == "asked"
	})
}

func TestAcceptsWhatTheDaemonCarriesOutAndNoMore(t *testing.T) {
	answers, stages := map[string]bool{}, map[rollout.Stage]bool{}
	eachState(func(m *model, where string) {
		app := m.app()
		stages[m.state.Stage] = true
		for _, verb := range allVerbs() {
			want := m.carriesOut(verb)
			require.Equal(t, want, app.Accepts(verb, m.now), "%s at %s", verb, where)
			answers[fmt.Sprint(verb, " ", want)] = true
		}
	})
	assert.Len(t, answers, 2*len(allVerbs()), "each command is both accepted and refused: %v", slices.Sorted(maps.Keys(answers)))
	assert.Subset(t, slices.Collect(maps.Keys(stages)), []rollout.Stage{
		rollout.Clearing, rollout.Scaling, rollout.Verifying, rollout.Promoting, rollout.PromotionStalled, rollout.Demoting,
		rollout.DemotionStalled, rollout.Promoted, rollout.RolledBack, rollout.Superseded,
	})
}

func TestEachWaitEndsAsItsRowSays(t *testing.T) {
	met := map[rollout.Reason]bool{}
	eachState(func(m *model, where string) {
		waiting := m.state.Wait
		if waiting.Reason == "" || m.state.Stage.Stalled() {
			return
		}
		wait, found := lookUpWait(waiting.Reason)
		require.True(t, found, where)
		met[waiting.Reason] = true
		if m.state.PausedBy == "" || waiting.Reason == rollout.ReasonPaused {
			require.Subset(t, m.app().Offers(m.now), wait.Verbs, where)
		}
		// Until the judge has spoken, the last wait stands although it may be over.
		unjudged := m.subject() != "" && m.seen.Analysis.Verdict == ""
		if stage := m.state.Stage; !wait.MayGoOn && !unjudged && (stage == rollout.Scaling || stage == rollout.Verifying) {
			late := rollout.Step(m.policy, m.state, m.seen, waiting.Deadline).State
			require.Contains(t, []rollout.Stage{rollout.Demoting, rollout.RolledBack}, late.Stage, where)
		}
	})
	assert.Subset(t, slices.Collect(maps.Keys(met)), []rollout.Reason{
		rollout.ReasonWaitingForAdvance, rollout.ReasonInconclusive, rollout.ReasonConfigShared, rollout.ReasonJobFailed,
		rollout.ReasonPaused, rollout.ReasonSoaking, rollout.ReasonWindowClosed,
	})
}
