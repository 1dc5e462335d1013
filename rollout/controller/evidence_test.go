package controller

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/analysis"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/record"
)

func findingOn(metrics int, query string) *finding {
	f := &finding{Report: analysis.Report{Result: judge.Result{Verdict: judge.Fail, Summary: "the last metric is worse"}}}
	for i := range metrics {
		f.Result.Metrics = append(f.Result.Metrics, judge.MetricResult{Name: fmt.Sprint("metric-", i), Verdict: judge.Pass, Sentence: strings.Repeat("word ", 60)})
		f.Queries = append(f.Queries, query, query, query)
	}
	f.Result.Metrics[metrics-1].Verdict = judge.Fail
	return f
}

func TestUsualEvidenceIsKeptWhole(t *testing.T) {
	record, found := &v1alpha1.Rollout{Status: v1alpha1.RolloutStatus{Phases: make([]v1alpha1.PhaseStatus, 6)}}, findingOn(20, strings.Repeat("q", 300))
	require.NoError(t, attachEvidence(record, found))
	evidence := record.Status.Phases[0].Evidence
	var result judge.Result
	require.NoError(t, json.Unmarshal(evidence.Result.Raw, &result))
	assert.Equal(t, found.Result, result)
	assert.Equal(t, found.Queries, evidence.Queries)
}

// etcd takes objects of up to 1.5 MiB. A Rollout past that could not even record its own rollback.
func TestTheLargestRolloutIsFarBelowEtcdsLimit(t *testing.T) {
	now, message, name := time.Now(), rollout.Clip(strings.Repeat("x", 10_000)), strings.Repeat("j", 30)
	run := rollout.Run{ID: name, Job: name, Hook: rollout.Postdeploy, Outcome: rollout.JobSucceeded, Begun: true, StartedAt: now, EndedAt: now}
	jobs := slices.Repeat([]string{name}, 10)
	state := rollout.State{Commands: slices.Repeat([]rollout.Receipt{{Why: strings.Repeat("x", 1024), Message: message, At: now}}, 20)}
	for i := range 21 {
		state.Phases = append(state.Phases, rollout.Phase{
			Rules: rollout.Rules{Predeploy: jobs, Verify: jobs, Postdeploy: jobs}, Runs: slices.Repeat([]rollout.Run{run}, 30), ServingAt: now.Add(time.Duration(i) * time.Hour),
			Unjudged: slices.Repeat([]rollout.Stretch{{From: now, To: now, Why: message}}, 3),
		})
	}
	run.Message = message
	state.Phases[0].Runs = append(state.Phases[0].Runs, slices.Repeat([]rollout.Run{run}, 50)...)
	saved, found := &v1alpha1.Rollout{}, findingOn(200, strings.Repeat("<", 100))
	record.Store(state, saved)
	for found.phase = range state.Phases {
		require.NoError(t, attachEvidence(saved, found))
	}
	text, err := json.Marshal(saved)
	require.NoError(t, err)
	assert.Less(t, len(text)+policy.MaxTemplateCopies, 768<<10)

	var result judge.Result
	require.NoError(t, json.Unmarshal(saved.Status.Phases[20].Evidence.Result.Raw, &result))
	assert.Equal(t, "metric-199", result.Metrics[0].Name, "what failed is kept")
	assert.Regexp(t, `^the queries and \d+ of 200 metrics are omitted`, result.Warnings[0])
	assert.Len(t, found.Result.Metrics, 200)
}
