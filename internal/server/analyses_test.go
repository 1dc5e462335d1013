package server

import (
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/judge/replay"
)

func request(namespace string, more object) object {
	all := object{"templates": []string{"http"}, "namespace": namespace, "canary": `pod=~"` + newPods + `-.*"`, "control": object{"replicaSets": []string{oldPods}}}
	maps.Copy(all, more)
	return all
}

// begin starts an analysis, and returns its path.
func (s *server) begin(body any) string {
	s.t.Helper()
	a := s.call("POST /v1/analyses", body)
	require.Equal(s.t, http.StatusCreated, a.status, a.text)
	return "/v1/analyses/" + a.string("id")
}

func (s *server) assertStands(path, state, verdict string) answer {
	s.t.Helper()
	a := s.ok("GET "+path, nil)
	assert.Equal(s.t, state+" "+verdict, a.string("state")+" "+a.string("verdict"), a.string("summary"))
	return a
}

func analysisScenarios() map[string]func(*testing.T, *server) {
	return map[string]func(*testing.T, *server){
		"a past window gets each verdict, and its recording replays to the same": pastWindows,
		"a canary that is short of its share fails":                              shortCanary,
		"a live analysis ends at its first pass, even across a restart":          liveAnalysis,
		"a live analysis with no data ends at its deadline":                      darkAnalysis,
		"a control that takes in the canary never passes":                        overlappingGroups,
		"callers pick among the providers":                                       namedProviders,
		"a cancelled analysis never passes":                                      cancelledAnalysis,
		"a store that falls silent ends a pass":                                  slowStore,
		"ended analyses expire, and running ones and configs stay":               expiry,
	}
}

func shortCanary(t *testing.T, s *server) {
	s.pass(time.Hour)
	path := s.begin(request("good", object{"from": stamp(6), "to": stamp(15), "shares": object{"canary": 3, "control": 1}}))
	s.ok("GET "+path+"?wait=60s", nil)
	assert.Contains(t, s.assertStands(path, "done", "fail").text, "RequestsMissing")
	assert.EqualValues(t, 3, s.ok("GET "+path+"/recording", nil).at("shares.0.canary"))
}

func pastWindows(t *testing.T, s *server) {
	s.pass(time.Hour)
	for namespace, verdict := range map[string]string{"good": "pass", "bad": "fail", "turns": "fail", "idle": "inconclusive", "absent": "noData"} {
		path := s.begin(request(namespace, object{"name": namespace, "from": stamp(6), "to": stamp(15), "args": object{"step": "30s"}}))
		s.ok("GET "+path+"?wait=60s", nil)
		s.assertStands(path, "done", verdict)
		assert.Equal(t, verdict, s.ok("GET /v1/analyses?name="+namespace, nil).at("analyses.0.verdict"))
		if verdict != "pass" && verdict != "fail" {
			continue
		}
		assert.Contains(t, s.ok("GET /?q="+namespace, nil).text, strings.TrimPrefix(path, "/v1"))
		assert.Contains(t, s.ok("GET "+strings.TrimPrefix(path, "/v1")+"/evidence.html", nil).text, "verdict: "+verdict+" at ")
		recorded, replayed := s.ok("GET "+path+"/recording", nil), 0
		for r, err := range replay.Read(strings.NewReader(recorded.text)) {
			require.NoError(t, err)
			result, err := replay.Replay(r)
			require.NoError(t, err)
			assert.Equal(t, s.ok("GET "+path, nil).string("result.summary"), result.Summary)
			replayed++
		}
		assert.Equal(t, 1, replayed)
	}
	page := s.ok("GET /v1/analyses?limit=2&page=3&state=done", nil)
	assert.Len(t, page.at("analyses"), 1)
	assert.EqualValues(t, 5, page.at("total"))

	short := s.begin(request("good", object{"from": stamp(0), "to": stamp(0.1)}))
	assert.Contains(t, s.ok("GET "+short+"?wait=60s", nil).string("summary"), "shorter than one step")
}

func overlappingGroups(t *testing.T, s *server) {
	path := s.begin(request("good", object{"control": `pod=~"shop-.+"`}))
	s.pass(10 * time.Minute)
	assert.Contains(t, s.assertStands(path, "done", "noData").string("summary"), "compared with itself")
}

func liveAnalysis(t *testing.T, s *server) {
	path := s.begin(request("turns", nil))
	s.pass(2 * time.Minute)
	before := s.assertStands(path, "running", "undecided")
	assert.NotEmpty(t, before.at("queries"))
	s.restart(0)
	assert.Equal(t, before.text, s.ok("GET "+path, nil).text)

	// By now the canary has turned bad, but a server that had stayed up would have ended before.
	s.restart(15 * time.Minute)
	ended := s.assertStands(path, "done", "pass")
	assert.Equal(t, stamp(5), ended.string("through"))
	s.prometheus = ""
	s.restart(0)
	assert.Equal(t, ended.text, s.ok("GET "+path, nil).text)
}

func darkAnalysis(t *testing.T, s *server) {
	path := s.begin(request("absent", object{"noDataDeadline": "3m", "args": object{"step": "1m"}}))
	s.pass(2 * time.Minute)
	s.assertStands(path, "running", "noData")
	s.pass(3 * time.Minute)
	assert.Contains(t, s.assertStands(path, "done", "noData").string("summary"), `namespace="absent"`)
}

func cancelledAnalysis(t *testing.T, s *server) {
	path := s.begin(request("good", object{"to": stamp(20)}))
	s.pass(10 * time.Minute)
	s.assertStands(path, "running", "undecided")
	assert.NotContains(t, s.ok("POST "+path+"/cancel", nil).string("result.verdict"), "pass")
	s.pass(20 * time.Minute)
	s.restart(0)
	s.assertStands(path, "cancelled", "inconclusive")
}

func expiry(t *testing.T, s *server) {
	s.options.Retention = 10 * time.Minute
	s.restart(0)
	config := s.ok("POST /kayenta/canaryConfig", example(t, "kayenta-config.json").text).string("canaryConfigId")
	ended, running := s.begin(request("bad", nil)), s.begin(request("good", object{"to": stamp(40)}))
	s.pass(3 * time.Minute)
	s.pass(9 * time.Minute)
	s.assertStands(ended, "done", "fail")
	s.pass(2 * time.Minute)
	s.refuses("GET "+ended, nil, http.StatusNotFound, "has expired")
	s.restart(0)
	assert.EqualValues(t, 1, s.ok("GET /v1/analyses", nil).at("total"))
	s.assertStands(running, "running", "undecided")
	s.ok("GET /kayenta/canaryConfig/"+config, nil)
}

func namedProviders(t *testing.T, s *server) {
	s.providers = fileWith(t, `providers:
- {name: real, type: prometheus, address: "`+s.prometheus+`"}
- {name: private, type: prometheus, address: "`+s.prometheus+`", namespaces: [good]}`)
	s.prometheus = silentStore(t)
	s.restart(time.Hour)

	path := s.begin(request("good", object{"provider": "real", "from": stamp(0), "to": stamp(6)}))
	assert.Equal(t, "pass", s.ok("GET "+path+"?wait=60s", nil).at("verdict"))
	s.refuses("POST /v1/analyses", request("good", object{"provider": "private"}), http.StatusBadRequest, "serves only some namespaces")

	body := object{"canaryConfig": example(t, "kayenta-config.json").at(""), "executionRequest": executionRequest("good", newPods)}
	id := s.ok("POST /kayenta/canary?metricsAccountName=real", body).string("canaryExecutionId")
	assert.Equal(t, 100.0, s.completed("/kayenta/canary/"+id).at("result.judgeResult.score.score"))
	for _, account := range []string{"private", "unknown"} {
		s.refuses("POST /kayenta/canary?metricsAccountName="+account, body, http.StatusBadRequest, "use one of prometheus, real")
	}
}
