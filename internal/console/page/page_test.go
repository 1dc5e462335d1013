package page

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/config/evidence"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/console/trace"
	"github.com/haldane-dev/haldane/rollout/status"
)

func decode[T any](t testing.TB, text string) (value T) {
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), &value))
	return value
}

func canary(t testing.TB, name, status string) v1alpha1.Canary {
	return decode[v1alpha1.Canary](t, `{metadata: {namespace: prod, name: `+name+`}, spec: {deployment: `+name+`, percentages: [0.5, 25]}, status: {`+status+`}}`)
}

func attemptWith(t *testing.T, status, phase string) v1alpha1.Rollout {
	return decode[v1alpha1.Rollout](t, `{metadata: {name: shop-2}, spec: {attempt: 2, revision: new, previous: old},
		status: {phase: first, `+status+`, phases: [{name: first, `+phase+`}]}}`)
}

func html(t *testing.T, content Content) string {
	var out strings.Builder
	require.NoError(t, WriteFile(&out, content))
	return out.String()
}

func TestThoseThatNeedAPersonComeFirst(t *testing.T) {
	stale := canary(t, "edited", "state: Stable")
	stale.Generation++
	rows := FleetRows([]v1alpha1.Canary{
		canary(t, "calm", "state: Stable"), canary(t, "judged", "state: Progressing, reason: Analysing, phase: canary-0-5"), stale,
		canary(t, "rejected", "state: RolledBack"), canary(t, "gated", "state: Progressing, reason: WaitingForAdvance, phase: canary-25"), canary(t, "stuck", "state: Stalled"),
	}, status.Daemons{})
	bands := func(query string) (names [4]string) {
		for i, band := range Fleet(rows, query).Bands {
			for _, row := range band.Rows {
				names[i] = strings.TrimSpace(names[i] + " " + row.Name)
			}
		}
		return names
	}
	assert.Equal(t, [4]string{"stuck gated rejected", "judged edited", "", "calm"}, bands(""))
	assert.Equal(t, [4]string{"rejected", "", ""}, bands("PROD/ rolled"))
	assert.Equal(t, []string{"done", "here", "ahead"}, rows[1].Steps)
}

func TestEachWaitOffersWhatEndsIt(t *testing.T) {
	const (
		held, approved = "state: Progressing, revision: new, approved: old", "state: Progressing, revision: new, approved: new, undoTo: old"
		judged         = "rules: {analysis: a}, percent: 5, evidence: {result: {verdict: undecided}}"
	)
	for _, c := range []struct{ app, status, phase, want string }{
		{held, "stage: Verifying, wait: {reason: WaitingForAdvance}", "", "Advance, Pause, Promote?, Abort?"},
		{held, "stage: Verifying, wait: {reason: Inconclusive}", judged, "Advance anyway?, Pause, Promote?, Abort?"},
		{held, "stage: Verifying, wait: {reason: Analysing}", "rules: {analysis: a}, percent: 5", "Pause, Promote?, Abort?"},
		{held, "stage: Verifying, wait: {reason: WindowClosed}", "", "Override schedule?, Pause, Abort?"},
		{held, "stage: Verifying, pausedBy: ada", "", "Resume, Abort?"},
		{held, "stage: Verifying", "jobs: [{outcome: Failed}]", "Retry job, Ignore job?, Pause, Promote?, Abort?"},
		{approved, "stage: Promoting", "jobs: [{outcome: Running}]", "Terminate job?, Ignore job?, Undo?"},
		{held, "stage: Promoting, wait: {reason: WindowClosed}", "jobs: [{outcome: Succeeded}]", "Override schedule?, Abort?"},
		{held, "stage: Demoting", "jobs: [{outcome: Failed}]", ""},
		{"state: RolledBack, revision: new, approved: old, undoTo: old", "stage: RolledBack", "", "Retry?, Undo?"},
		{"state: Stable, revision: old, approved: old", "stage: RolledBack", "", ""},
	} {
		app := status.App{Canary: new(canary(t, "shop", c.app)), Rollout: new(attemptWith(t, c.status, c.phase))}
		var labels []string
		for _, action := range Actions(app, time.Time{}) {
			labels = append(labels, action.Label+map[bool]string{true: "?"}[action.Question != ""])
		}
		assert.Equal(t, c.want, strings.Join(labels, ", "), c)
	}
}

func TestARowFindsItsPhaseHoweverTheShareIsWritten(t *testing.T) {
	c := canary(t, "shop", "state: Progressing, reason: Analysing, phase: canary-0-5")
	c.Spec.Percentages[0] = "0.50"
	assert.Equal(t, []string{"here", "ahead", "ahead"}, fleetRow(status.App{Canary: &c}).Steps)
}

func TestARolloutThatMustBeMendedNeedsAPerson(t *testing.T) {
	assert.Equal(t, needsPerson, fleetRow(status.App{Canary: new(canary(t, "shop", "state: Progressing, reason: TemplateNotFound"))}).band)
}

func TestTheHeadlineIsWhatMattersNow(t *testing.T) {
	promoted := attemptWith(t, "stage: Promoted, result: {message: every phase passed}", "")
	show := func(reported string, fresh bool, history ...v1alpha1.Rollout) string {
		app := App{App: status.App{Canary: new(canary(t, "shop", reported)), History: history}}
		if !fresh {
			app.Canary.Generation++
		}
		if len(history) == 0 {
			return html(t, AppOf(app, nil))
		}
		return html(t, AppOf(app, &history[0]))
	}
	assert.Contains(t, show("state: Stable", true, promoted), ">Promoted</h1>")
	assert.Contains(t, show("state: Stable", false, promoted), "has not reported")
	assert.Contains(t, show("state: Blocked", true, promoted), ">Blocked</h1>")
	assert.Contains(t, show("state: Stable, pipeline: {percent: 10, achieved: 10, control: true}", true), "main <b>80%</b>")
}

func TestOthersTextStaysText(t *testing.T) {
	const hostile = "\"`<img src=x>` <script>\""
	r := attemptWith(t, "stage: RolledBack, result: {reason: AnalysisFailed, message: "+hostile+"}, commands: [{at: '2026-01-01T00:00:00Z', requestedBy: "+hostile+"}]",
		"evidence: {queries: ["+hostile+"], result: {verdict: fail, warnings: ["+hostile+"], metrics: [{verdict: fail, name: "+hostile+", sentence: "+hostile+"}]}}")
	p := RolloutOf(&r, status.App{})
	const markup = "<img src=x><script>"
	p.Tell(status.Story{
		Changes: []status.Change{{Object: markup, Field: markup, Before: markup}}, Contributors: []v1alpha1.Contributor{{Name: markup}},
		Logs: []status.SavedLog{{PodLogSpec: evidence.PodLogSpec{
			Containers: []evidence.Container{{Message: markup, Log: []string{markup}}}, Events: []evidence.Event{{Reason: markup, Message: markup}},
		}}},
	})
	p.AddEvidence(0, trace.Trace{})
	text := html(t, p)
	assert.Contains(t, text, "<code>&lt;img src=x&gt;</code> &lt;script&gt;")
	assert.NotRegexp(t, `<img|<script|<a |<form`, text)
}

func BenchmarkFleetOfAThousand(b *testing.B) {
	var canaries []v1alpha1.Canary
	for i := range 1000 {
		status := map[bool]string{true: "state: Progressing, reason: Analysing, phase: canary-25, message: the judge is comparing", false: "state: Stable"}[i%10 == 0]
		canaries = append(canaries, canary(b, fmt.Sprint("app-", i), status))
	}
	for b.Loop() {
		require.NoError(b, WriteFile(io.Discard, Fleet(FleetRows(canaries, status.Daemons{}), "")))
	}
}
