package server

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/internal/api/wire"
)

// silentStore takes queries, and never answers.
func silentStore(t *testing.T) string {
	store := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	t.Cleanup(store.Close)
	return store.URL
}

func TestABrokenMetricsStoreIsNamedAndNeverPasses(t *testing.T) {
	t.Parallel()
	reply := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		}
	}
	for reason, store := range map[string]http.HandlerFunc{
		"failed at":                 func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"HTTP 401":                  reply(http.StatusUnauthorized, ""),
		"not from Prometheus's API": reply(http.StatusOK, "<html>Sign in</html>"),
		"may be partial":            reply(http.StatusOK, `{"status": "success", "warnings": ["a shard is down"], "data": {"resultType": "matrix", "result": []}}`),
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			broken := httptest.NewServer(store)
			t.Cleanup(broken.Close)
			s := serve(t, broken.URL)
			s.pass(time.Hour)
			path := s.begin(request("good", object{"from": stamp(0), "to": stamp(15)}))
			standalone := s.standalone(example(t, "kayenta-config.json"), standaloneRequest("good", object{"startTimeIso": stamp(0), "endTimeIso": stamp(5)}, nil))
			s.ok("POST /argo", request("good", nil))

			// With nanStrategy: replace, Kayenta's judge would pass an answer that was taken for an empty one.
			status := s.adHoc(executionRequest("good", newPods), object{"nanStrategy": "replace"}, "x{SIDE}")
			assert.Equal(t, []any{"terminal", nil}, []any{status.at("status"), status.at("result")})
			assert.Contains(t, status.string("exception.details.errors.0"), reason)
			assert.Equal(t, false, s.completed(standalone).at("canaryAnalysisExecutionResult.didPassThresholds"))
			s.ok("GET "+path+"?wait=60s", nil)
			assert.Contains(t, s.assertStands(path, "done", "noData").string("summary"), reason)

			s.settle()
			gate := s.ok("POST /argo", request("good", nil))
			assert.Equal(t, "hold", gate.string("action"))
			assert.Contains(t, gate.string("summary"), reason)
			s.clock.move(10 * time.Minute)
			assert.Equal(t, "rollback", s.ok("POST /argo", request("good", nil)).string("action"))
		})
	}
}

// slowStore is a scenario in which Prometheus stops answering after a pass.
func slowStore(t *testing.T, s *server) {
	var stalled atomic.Bool
	proxies := map[bool]*httputil.ReverseProxy{}
	for slow, address := range map[bool]string{false: s.prometheus, true: silentStore(t)} {
		target, err := url.Parse(address)
		require.NoError(t, err)
		proxies[slow] = httputil.NewSingleHostReverseProxy(target)
		proxies[slow].ErrorHandler = func(http.ResponseWriter, *http.Request, error) {}
	}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { proxies[stalled.Load()].ServeHTTP(w, r) }))
	t.Cleanup(proxy.Close)
	s = serve(t, proxy.URL)

	body := request("good", object{"background": true})
	s.ok("POST /argo", body)
	s.pass(6 * time.Minute)
	require.Equal(t, "advance", s.ok("POST /argo", body).string("action"))
	stalled.Store(true)
	s.clock.move(2 * time.Minute)
	gate := s.ok("POST /argo", body)
	assert.Equal(t, "hold: the metrics store has not answered recently", gate.string("action")+": "+gate.string("summary"))

	id := s.ok("POST /kayenta/canary", object{"canaryConfig": example(t, "kayenta-config.json").at(""), "executionRequest": executionRequest("good", newPods)}).string("canaryExecutionId")
	assert.Equal(t, "running", s.ok("GET /kayenta/canary/"+id, nil).at("status"))
	s.stop()
	stalled.Store(false)
	s.start()
	assert.Equal(t, 100.0, s.completed("/kayenta/canary/"+id).at("result.judgeResult.score.score"), "a stop is no fault of the execution")
}

func TestABadRequestNamesItsFieldAndStoresNothing(t *testing.T) {
	t.Parallel()
	s := serve(t, silentStore(t))
	template := func(metric object) object { return object{"spec": object{"metrics": []object{metric}}} }
	for reason, change := range map[string]object{
		`unknown field "address"`:                 {"address": "http://127.0.0.1:1"},
		`unknown field "template.spec.metric"`:    {"template": object{"spec": object{"metric": 1}}},
		`unknown field "pods"`:                    {"canary": object{"pods": "a"}},
		"provider: there is no provider":          {"provider": "http://127.0.0.1:1"},
		`the metric "m": there is no provider`:    {"template": template(object{"name": "m", "provider": "other", "gauge": object{"query": "x"}, "tolerance": object{"relative": "5%"}})},
		"gauge.query: Invalid value":              {"template": template(object{"name": "m", "gauge": object{"query": "x{"}, "tolerance": object{"relative": "5%"}})},
		"there is no metric to judge":             {"template": object{"spec": object{}}},
		`no template named "htp"`:                 {"templates": []string{"htp"}},
		"is not the name of a template":           {"templates": []string{"../http"}},
		"templates: name at least one":            {"templates": nil},
		"templates: must be a list":               {"templates": "http"},
		`no template has an argument "minutes"`:   {"args": object{"minutes": 5}},
		"canary: not label matchers":              {"canary": `a="b"} or vector(1) or x{a="b"`},
		"has no canary":                           {"canary": ""},
		"select the same series":                  {"canary": "a=b", "control": `a="b"`},
		"is not the name of a ReplicaSet":         {"control": object{"replicaSets": []string{"{{args.stable}}"}}},
		"namespace: ":                             {"namespace": `a"b`},
		"from: must be a time such as":            {"from": "yesterday"},
		"check its time zone":                     {"from": stamp(120)},
		"to: must be after from":                  {"to": stamp(-1)},
		"limit of 7 days":                         {"from": "2020-01-01T00:00:00Z", "to": stamp(0)},
		`shares: there is no group "stable"`:      {"shares": object{"canary": 1, "stable": 9}},
		"shares: control has no weight":           {"shares": object{"canary": 1}},
		"noDataDeadline: must be a duration":      {"noDataDeadline": "soon"},
		"phases: must be a whole number, not str": {"phases": "two"},
	} {
		s.refuses("POST /v1/analyses", request("good", change), http.StatusBadRequest, reason)
	}
	s.refuses("GET /v1/analyses?state=passed", nil, http.StatusBadRequest, "state: ")
	s.refuses("GET /v1/analyses?limit=0", nil, http.StatusBadRequest, "limit: ")
	s.refuses("GET /v1/analyses/x?wait=1h", nil, http.StatusBadRequest, "wait: ")
	s.refuses("DELETE /v1/analyses/x", nil, http.StatusMethodNotAllowed, "use GET")
	s.refuses("GET /v2", nil, http.StatusNotFound, "openapi.yaml")
	assert.EqualValues(t, 0, s.ok("GET /v1/analyses", nil).at("total"))

	s.begin("\uFEFF{\r\n\"templates\": [\"http\"], \"canary\": \"a=b\", \"main\": \"a=c\", \"args\": {\"quantile\": 0.9}}\r\n")
	serve(t, "").refuses("POST /v1/analyses", request("good", nil), http.StatusBadRequest, "no metrics store")
}

func TestABadRequestToKayentaIsRefusedAtOnce(t *testing.T) {
	t.Parallel()
	s := serve(t, silentStore(t))
	const own, netflix = "kayenta-haldane-config.json", "kayenta-config.json"
	request := `{"thresholds": {"pass": 95, "marginal": 75}, "scopes": {"default": {
		"controlScope": {"scope": "a", "location": "x", "start": "2025-03-04T09:00:00Z", "end": "2025-03-04T09:30:00Z", "step": 60},
		"experimentScope": {"scope": "b", "location": "x", "start": "2025-03-04T09:00:00Z", "end": "2025-03-04T09:30:00Z", "step": 60}}}}`
	for _, c := range []struct{ config, from, to, reason string }{
		{netflix, `"pass": 95, `, "", "thresholds: set both"},
		{netflix, `{"default"`, `{"other"`, `needs a scope named "default"`},
		{netflix, `"start": "2025-03-04T09:00:00Z"`, `"start": ""`, "needs a start and an end"},
		{netflix, `"step": 60`, `"step": 0`, "whole number of seconds"},
		{netflix, `"start": "2025`, `"start": "2024`, "over 11000 steps"},
		{netflix, `"location": "x", `, "", "${location} has no value"},
		{netflix, `"critical":true`, `"critical":"yes"`, "critical: must be true or false"},
		{netflix, `"type":"prometheus"`, `"type":"stackdriver"`, "only prometheus queries"},
		{netflix, `NetflixACAJudge-v1.0`, `dredd`, "judge.name"},
		{own, `Haldane`, `NetflixACAJudge-v1.0`, "the config has none"},
		{own, `"marginal": 75`, `"marginal": 0`, "and a pass would look the same"},
		{own, `T09:00`, `T08:00`, "over the same time"},
		{own, `"scope": "b"`, `"scope": "a"`, "select the same series"},
		{own, `"templates"`, `"checks"`, "judgeConfigurations: unknown field"},
	} {
		body := `{"canaryConfig": ` + example(t, c.config).text + `, "executionRequest": ` + request + `}`
		s.refuses("POST /kayenta/canary", strings.Replace(body, c.from, c.to, 1), http.StatusBadRequest, c.reason)
	}
	s.refuses("POST /kayenta/canary/none", request, http.StatusNotFound, "no canary config")
	for reason, more := range map[string]object{
		"set lifetimeDurationMins": nil,
		"over 200 judgements":      {"lifetimeDurationMins": 2000},
		"must be from 0 to":        {"lifetimeDurationMins": 10, "lookbackMins": -1},
		"list at least one":        {"scopes": nil},
	} {
		s.refuses("POST "+standalonePath, object{"canaryConfig": example(t, netflix).at(""), "executionRequest": standaloneRequest("good", nil, more)}, http.StatusBadRequest, reason)
	}
	assert.Empty(t, s.ok("GET /kayenta/canary/executions", nil).at(""))
}

func TestEveryBodyIsHeldToTheLimits(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	routes, _ := Backend{}.assemble(nil)
	for _, route := range routes {
		if strings.HasPrefix(route.Pattern, "GET ") || strings.HasPrefix(route.Pattern, "DELETE ") || strings.HasSuffix(route.Pattern, "/cancel") {
			continue
		}
		line := strings.ReplaceAll(route.Pattern, "{id}", "x")
		s.refuses(line, `{"a": `+strings.Repeat("[", wire.MaxNesting)+strings.Repeat("]", wire.MaxNesting)+"}", http.StatusBadRequest, "nests deeper")
		s.refuses(line, `{"a": `, http.StatusBadRequest, "is not JSON")
		s.refuses(line, `{} {}`, http.StatusBadRequest, "is not JSON")
		s.refuses(line, "null", http.StatusBadRequest, "one JSON object")
		s.refuses(line, "", http.StatusBadRequest, "one JSON object")

		// This body has no stated length, and no end.
		method, path, _ := strings.Cut(line, " ")
		_, err := route.Handle(httptest.NewRequest(method, path, endless{}))
		assert.ErrorContains(t, err, "over the limit of 1 MiB", line)
	}
	s.refuses("POST /v1/analyses", strings.Repeat(" ", wire.MaxBodyBytes+1), http.StatusRequestEntityTooLarge, "over the limit")
}

type endless struct{}

func (endless) Read(into []byte) (int, error) { return len(into), nil }

func TestNoMoreAnalysesRunThanTheLimit(t *testing.T) {
	t.Parallel()
	s := serve(t, silentStore(t), func(o *Options) { o.MaxRunning = 1 })
	first := s.begin(request("good", nil))
	s.refuses("POST /v1/analyses", request("good", nil), http.StatusTooManyRequests, "--max-running")
	s.refuses("POST /argo", request("good", nil), http.StatusTooManyRequests, "--max-running")
	s.refuses("GET "+first+"/recording", nil, http.StatusConflict, "no step has been judged")
	s.ok("POST "+first+"/cancel", nil)
	s.begin(request("good", nil))
}
