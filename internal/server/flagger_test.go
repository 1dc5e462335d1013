package server

import (
	"maps"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// flagger calls the example's hooks in the order of Flagger's scheduler.
type flagger struct {
	*server
	hooks               map[string]object
	namespace, checksum string
	// blueGreen routes no traffic by steps.
	blueGreen bool
	steps     int

	phase string
	// stepped has the time of each step taken.
	stepped []time.Time
	last    answer
}

func (s *server) flagger(namespace string, metadata object) *flagger {
	canary := example(s.t, "flagger.yaml")
	f := &flagger{server: s, hooks: map[string]object{}, namespace: namespace, checksum: "6b8c5d7f94", phase: "Progressing"}
	f.steps = len(canary.at("spec.analysis.stepWeights").([]any))
	for _, hook := range canary.at("spec.analysis.webhooks").([]any) {
		f.hooks[hook.(object)["type"].(string)] = hook.(object)
	}
	maps.Copy(f.hooks["pre-rollout"]["metadata"].(object), metadata)
	return f
}

func (f *flagger) hook(kind, phase string) bool {
	payload := object{"name": "shop", "namespace": f.namespace, "phase": phase, "checksum": f.checksum}
	if metadata := f.hooks[kind]["metadata"]; metadata != nil {
		payload["metadata"] = metadata
	}
	f.last = f.call("POST "+pathOf(f.hooks[kind]["url"].(string)), payload)
	require.Less(f.t, f.last.status, http.StatusInternalServerError, "Flagger would drop the reason: %s", f.last.text)
	return f.last.status <= http.StatusAccepted
}

// tick is one interval.
func (f *flagger) tick() {
	switch {
	case f.hook("rollback", f.phase):
		f.phase = "Failed"
	case len(f.stepped) == 0 && !f.hook("pre-rollout", "Progressing"):
	case !f.blueGreen && f.phase != "WaitingPromotion" && !f.hook("confirm-traffic-increase", "Progressing"):
	case len(f.stepped) < f.steps:
		f.stepped = append(f.stepped, f.clock.Now())
	case f.hook("confirm-promotion", "Progressing"):
		f.phase = "Succeeded"
	default:
		f.phase = "WaitingPromotion"
	}
}

// run returns the phase at the end of the rollout, or after some minutes.
func (f *flagger) run(minutes int) string {
	for range minutes {
		if f.tick(); f.phase == "Succeeded" || f.phase == "Failed" {
			why := f.last
			require.True(f.t, f.hook("post-rollout", f.phase), f.last.text)
			f.last = why
			break
		}
		f.pass(time.Minute)
	}
	return f.phase
}

func flaggerEnds(namespace string, metadata object, minutes int, phase string, steps int, reason string) func(*testing.T, *server) {
	return func(t *testing.T, s *server) {
		f := s.flagger(namespace, metadata)
		assert.Equal(t, phase, f.run(minutes))
		assert.Len(t, f.stepped, steps)
		assert.Contains(t, f.last.text, reason)
	}
}

func flaggerScenarios() map[string]func(*testing.T, *server) {
	return map[string]func(*testing.T, *server){
		"Flagger rolls a bad canary back":                       flaggerEnds("bad", nil, 4, "Failed", 1, "fail: http-errors"),
		"Flagger rolls back one that turns bad in step 2":       flaggerEnds("turns", nil, 25, "Failed", 2, "fail: http-errors"),
		"Flagger holds an idle canary":                          flaggerEnds("idle", object{"args.maxDuration": "5m"}, 8, "Progressing", 1, "inconclusive: "),
		"Flagger rolls back a canary with no data":              flaggerEnds("absent", object{"noDataDeadline": "2m", "args.step": "30s"}, 6, "Failed", 1, "no data for 2m"),
		"Flagger gives no traffic on a misspelt key":            flaggerEnds("good", object{"template": "http"}, 2, "Progressing", 0, "metadata.template: is unknown"),
		"Flagger promotes after a pass in each step":            flaggerPromotes,
		"Flagger's blue-green waits for a pass":                 flaggerBlueGreen,
		"Flagger's verdict belongs to one attempt":              flaggerAttempts,
		"Flagger's retry is judged afresh with no post-rollout": flaggerRetriesUnannounced,
		"Flagger is told again of a rollback that it missed":    flaggerMissesARollback,
		"Flagger rolls back once the provider is gone":          flaggerLosesItsProvider,
	}
}

func flaggerPromotes(t *testing.T, s *server) {
	f := s.flagger("good", nil)
	f.run(3)
	s.restart(0)
	require.Equal(t, "Succeeded", f.run(12), f.last.text)
	assert.Equal(t, []time.Time{minute(0), minute(6)}, f.stepped)
	assert.Equal(t, minute(12), s.clock.Now())
	list := s.ok("GET /v1/analyses?name=good/shop", nil)
	assert.EqualValues(t, 2, list.at("total"))
	assert.Equal(t, "pass pass", list.string("analyses.0.verdict")+" "+list.string("analyses.1.verdict"))
}

func flaggerBlueGreen(t *testing.T, s *server) {
	f := s.flagger("good", object{"canary": `pod=~"` + newPods + `-.*"`, "primary": `pod=~"` + oldPods + `-.*"`})
	f.blueGreen = true
	assert.Equal(t, "WaitingPromotion", f.run(5))
	assert.Equal(t, "Succeeded", f.run(2))
}

func flaggerAttempts(t *testing.T, s *server) {
	f := s.flagger("bad", nil)
	for _, gate := range []string{"rollback", "confirm-traffic-increase", "confirm-promotion"} {
		assert.False(t, f.hook(gate, "Progressing"), gate)
		assert.Contains(t, f.last.text, "pre-rollout hook")
	}
	// While another gate withholds the first traffic, Flagger starts again at each interval.
	require.True(t, f.hook("pre-rollout", "Progressing"))
	f.tick()
	assert.EqualValues(t, 1, s.ok("GET /v1/analyses", nil).at("total"))

	s.pass(3 * time.Minute)
	assert.True(t, f.hook("rollback", "Progressing"))
	assert.True(t, f.hook("rollback", "Progressing"), "the first answer may have been lost")
	assert.False(t, f.hook("confirm-traffic-increase", "Progressing"))
	assert.False(t, f.hook("confirm-promotion", "Progressing"))

	next := s.flagger("bad", nil)
	next.checksum = "another"
	assert.False(t, next.hook("rollback", "Progressing"), "it is a new revision")
	require.True(t, f.hook("post-rollout", "Failed"))
	assert.False(t, f.hook("rollback", "Progressing"), "it is a new attempt")
}

// Flagger calls no post-rollout hook after one that has failed, and asks about a rollback before it calls pre-rollout.
func flaggerRetriesUnannounced(t *testing.T, s *server) {
	f := s.flagger("bad", nil)
	f.tick()
	s.pass(3 * time.Minute)
	f.tick()
	require.Equal(t, "Failed", f.phase)
	s.pass(2 * time.Minute)
	retry := s.flagger("bad", nil)
	retry.tick()
	assert.Equal(t, "Progressing", retry.phase, retry.last.text)
	assert.Equal(t, "Failed", retry.run(4))
}

func flaggerMissesARollback(t *testing.T, s *server) {
	for _, blueGreen := range []bool{false, true} {
		f := s.flagger("bad", nil)
		f.blueGreen = blueGreen
		f.tick()
		s.pass(3 * time.Minute)
		require.True(t, f.hook("rollback", f.phase))
		s.pass(time.Minute)
		assert.Equal(t, "Failed", f.run(3))
	}
}

// A pre-rollout hook that fails counts toward the Canary's threshold. Flagger's pauses double from 1 s to 30 s.
func TestFlaggersFirstHookOutlastsAnOutageOfAMinute(t *testing.T) {
	retries, _ := example(t, "flagger.yaml").at("spec.analysis.webhooks.0.retries").(float64)
	var waited time.Duration
	for i := range int(retries) {
		waited += min(time.Second<<i, 30*time.Second)
	}
	assert.Greater(t, waited, 90*time.Second)
}

func flaggerLosesItsProvider(t *testing.T, s *server) {
	f := s.flagger("good", object{"noDataDeadline": "2m"})
	f.run(1)
	s.prometheus = ""
	s.restart(0)
	assert.Equal(t, "Failed", f.run(5))
	assert.Contains(t, f.last.text, "no data for 2m0s: the analysis cannot run")
	assert.EqualValues(t, 1, s.ok("GET /v1/analyses", nil).at("total"))
}
