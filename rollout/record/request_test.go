package record

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/haldane-dev/haldane/analysis"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/rollout"
)

func minute(n int) time.Time { return time.Unix(1_700_000_000+60*int64(n), 0) }

// threePhases began at minutes 0, 6 and 12, and the last has no control.
func threePhases(evidenceFrom ...time.Time) *v1alpha1.Rollout {
	state := rollout.State{Shares: []rollout.Share{{From: minute(0), Weights: rollout.Counts{Main: 8, Canary: 1, Control: 1}}}}
	for i, control := range []string{"control-1", "control-2", ""} {
		state.Phases = append(state.Phases, rollout.Phase{
			Percent: 10_00, Rules: rollout.Rules{Analysis: "1", MaxDuration: 30 * time.Minute}, ServingAt: minute(6 * i), EvidenceFrom: evidenceFrom[i],
			ReplicaSets: rollout.ReplicaSets{Canary: "canary", Control: control, Main: []string{"main"}},
		})
	}
	state.Phases = append(state.Phases, rollout.Phase{Name: rollout.StablePhase})
	stored := &v1alpha1.Rollout{}
	Store(state, stored)
	return stored
}

func TestARequestCoversThePhasesWhoseEvidenceCarriesOn(t *testing.T) {
	summary := func(r analysis.Request) []any {
		return []any{r.Start, r.MaxDuration.Minutes(), r.Control.ReplicaSets, r.Phases, len(r.Shares)}
	}
	whole := threePhases(minute(0), minute(0), minute(0))
	assert.Equal(t, []any{minute(0), 30.0, []string{"control-1"}, 1, 1}, summary(Request(whole, 0)))
	assert.Equal(t, []any{minute(0), 42.0, []string{"control-1", "control-2"}, 1, 1}, summary(Request(whole, 2)))

	afresh := threePhases(minute(0), minute(6), minute(6))
	assert.Equal(t, []any{minute(6), 36.0, []string{"control-2"}, 1, 1}, summary(Request(afresh, 2)))

	upgraded := threePhases(time.Time{}, time.Time{}, minute(6))
	assert.Equal(t, []any{minute(6), 30.0, []string{"control-2"}, 3, 0}, summary(Request(upgraded, 1)), "as the first release judged it")
	assert.Equal(t, summary(Request(afresh, 2)), summary(Request(upgraded, 2)))
}

func TestOnlyTheJudgesOwnWordClearsACanary(t *testing.T) {
	report := analysis.Report{Result: judge.Result{
		Verdict: judge.Undecided, Advance: judge.Advance{Verdict: judge.Pass, Summary: "not grossly worse"},
		Metrics: []judge.MetricResult{{Name: "errors", Verdict: judge.Undecided}, {Name: "latency", Verdict: judge.Pass}, {Name: "hint", Advisory: true}},
	}}
	seen := Analysis(&report)
	assert.Equal(t, []any{"not grossly worse", []string{"errors"}}, []any{seen.Cleared, seen.Unproven})
	report.Result.Advance.Verdict = judge.Undecided
	assert.Empty(t, Analysis(&report).Cleared)

	unread := analysis.Broken(errors.New("no store")).Advance(t.Context(), minute(1))
	assert.Empty(t, Analysis(&unread).Cleared)
	assert.Empty(t, Measured(&unread))
}
