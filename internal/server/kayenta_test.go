package server

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func kayentaScenarios() map[string]func(*testing.T, *server) {
	return map[string]func(*testing.T, *server){
		"Argo's kayenta provider gets each phase from either judge": argoKayenta,
		"Spinnaker finds all that it reads":                         spinnaker,
		"Kayenta's classes for missing data are kept":               kayentaNoData,
		"a canary with no data at all never scores a pass":          kayentaNoDataAtAll,
		"Kayenta's series pair on their tags":                       kayentaPairs,
		"a scope stays text in Kayenta's queries":                   kayentaScopeIsText,
	}
}

// completed polls an execution until it is complete.
func (s *server) completed(path string) (status answer) {
	s.t.Helper()
	require.Eventually(s.t, func() bool {
		status = s.ok("GET "+path, nil)
		return status.at("complete") == true
	}, time.Minute, 20*time.Millisecond)
	return status
}

// argoKayentaRun makes Argo's three calls, and returns the measurement's phase. The location's key depends on Argo's version.
func (s *server) argoKayentaRun(metric func(string) any, locationKey string) (string, answer) {
	field := func(name string) any { return metric("provider.kayenta." + name) }
	address, id := pathOf(field("address").(string)), ""
	for _, config := range s.ok(fmt.Sprintf("GET %s/canaryConfig?application=%s&configurationAccountName=%s", address, field("application"), field("storageAccountName")), nil).at("").([]any) {
		if config := config.(object); config["name"] == field("canaryConfigName") {
			id = config["id"].(string)
			require.IsType(s.t, 0.0, config["updatedTimestamp"])
			require.IsType(s.t, "", config["updatedTimestampIso"])
		}
	}
	side := func(name string) object {
		scope := field("scopes.0." + name).(object)
		return object{"scope": scope["scope"], locationKey: scope["region"], "step": scope["step"], "start": stamp(0), "end": stamp(10)}
	}
	started := s.ok(fmt.Sprintf("POST %s/canary/%s?application=%s&metricsAccountName=%s&configurationAccountName=%s&storageAccountName=%s",
		address, id, field("application"), field("metricsAccountName"), field("configurationAccountName"), field("storageAccountName")),
		object{"scopes": object{"default": object{"controlScope": side("controlScope"), "experimentScope": side("experimentScope")}}, "thresholds": field("threshold")})
	status := s.completed(address + "/canary/" + started.string("canaryExecutionId"))
	switch score, found := status.at("result.judgeResult.score.score").(float64); {
	case !found:
		return "Error", status
	case float64(int(score)) >= field("threshold.pass").(float64):
		return "Successful", status
	case float64(int(score)) >= field("threshold.marginal").(float64):
		return "Inconclusive", status
	}
	return "Failed", status
}

func argoKayenta(t *testing.T, s *server) {
	s.ok("POST /kayenta/canaryConfig", example(t, "kayenta-config.json").text)
	s.ok("POST /kayenta/canaryConfig", example(t, "kayenta-haldane-config.json", `"templates"`, `"args": {"step": "30s"}, "templates"`).text)
	s.restart(11 * time.Minute)
	for _, c := range []struct{ config, namespace, locationKey, phase string }{
		{"shop", "good", "location", "Successful"},
		{"shop", "good", "region", "Successful"},
		{"shop", "bad", "location", "Failed"},
		{"shop", "idle", "location", "Failed"},
		{"shop", "absent", "location", "Failed"},
		{"shop-haldane", "good", "region", "Successful"},
		{"shop-haldane", "bad", "location", "Failed"},
		{"shop-haldane", "idle", "location", "Inconclusive"},
		{"shop-haldane", "absent", "location", "Error"},
	} {
		// A Rollout's step can give only the pods' hashes, and an Experiment's pods are found only by their ReplicaSets' names.
		for _, args := range [][]string{nil, {"{{args.canary}}", newPods, "{{args.stable}}", oldPods}} {
			template := argoTemplate(t, "argo-kayenta.yaml", c.namespace, append(args, "canaryConfigName: shop", "canaryConfigName: "+c.config)...)
			phase, status := s.argoKayentaRun(argoMetric(template, 0), c.locationKey)
			assert.Equal(t, c.phase, phase, "%v %v: %s", c, args, status.text)
		}
	}
}

func executionRequest(location, experiment string) object {
	side := func(scope string) object {
		return object{"scope": scope, "location": location, "start": stamp(0), "end": stamp(15), "step": 15, "extendedScopeParams": object{}}
	}
	return object{
		"scopes":     object{"default": object{"controlScope": side(oldPods), "experimentScope": side(experiment)}},
		"thresholds": object{"pass": 95, "marginal": 75},
	}
}

func spinnaker(t *testing.T, s *server) {
	s.ok("POST /kayenta/canaryConfig", example(t, "kayenta-config.json").text)
	// Retrofit 1 keeps the path of the base URL, and Retrofit 2 drops it where a call's own begins with a slash.
	for _, base := range []string{pathOf(example(t, "spinnaker.yml").string("kayenta.baseUrl")), ""} {
		configs := s.ok("GET "+base+"/canaryConfig", nil)
		assert.Equal(t, []any{"shop"}, configs.at("0.applications"))
		id := s.ok("POST "+base+"/canary/"+configs.string("0.id")+"?application=shop&parentPipelineExecutionId=01HX&metricsAccountName=my-prometheus&storageAccountName=my-s3",
			executionRequest("bad", newPods)).string("canaryExecutionId")
		status := s.completed(base + "/canary/" + id + "?storageAccountName=my-s3")
		for path, want := range map[string]any{
			"status": "succeeded", "application": "shop", "pipelineId": id, "parentPipelineExecutionId": "01HX", "storageAccountName": "my-s3",
			"result.canaryDuration": "PT15M", "result.judgeResult.score.score": 0.0, "result.judgeResult.score.classification": "Fail",
			"result.judgeResult.results.0.classification": "High", "result.judgeResult.results.0.controlMetadata.stats.count": 61.0,
			"result.judgeResult.results.1.classification": "Pass", "result.judgeResult.groupScores.1.score": 100.0,
			"canaryExecutionRequest.scopes.default.controlScope.start": stamp(0), "canaryExecutionRequest.thresholds.pass": 95.0,
			"endTimeIso": stamp(0), "config.name": "shop",
		} {
			assert.Equal(t, want, status.at(path), path)
		}
		assert.Contains(t, status.string("result.judgeResult.score.classificationReason"), "errors is High")
		assert.Equal(t, "prometheus", s.ok("GET "+base+"/credentials", nil).at("0.type"))

		pair := s.ok("GET "+base+"/metricSetPairList/"+status.string("metricSetPairListId")+"/"+status.string("result.judgeResult.results.1.id"), nil)
		assert.Len(t, pair.at("values.experiment"), 61)
		assert.Equal(t, 15000.0, pair.at("scopes.control.stepMillis"))

		assert.Equal(t, object{}, s.ok("PUT "+base+"/pipelines/"+id+"/cancel", `""`).at(""))
		s.restart(0)
		assert.Equal(t, status.text, s.ok("GET "+base+"/canary/"+id, nil).text)
	}
	assert.Len(t, s.ok("GET /kayenta/canary/executions?application=shop&statuses=SUCCEEDED,RUNNING", nil).at(""), 2)
	assert.Equal(t, []any{}, s.ok("GET /kayenta/canary/executions?application=other", nil).at(""))
}

// kayentaMetric has a whole query, in which SIDE stands for a side's matchers.
func kayentaMetric(name, query string, settings object) object {
	return object{
		"name": name, "scopeName": "default", "groups": []string{"all"}, "analysisConfigurations": object{"canary": settings},
		"query": object{"type": "prometheus", "customInlineTemplate": "PromQL:" + strings.ReplaceAll(query, "SIDE", `namespace="${location}",pod=~"${scope}-.*"`)},
	}
}

func (s *server) adHoc(request object, settings object, queries ...string) answer {
	var metrics []object
	for i, query := range queries {
		metrics = append(metrics, kayentaMetric(fmt.Sprint("m", i), query, settings))
	}
	return s.judged(request, metrics...)
}

func (s *server) judged(request object, metrics ...object) answer {
	started := s.ok("POST /kayenta/canary", object{"canaryConfig": object{"metrics": metrics}, "executionRequest": request})
	return s.completed("/kayenta/canary/" + started.string("canaryExecutionId"))
}

func kayentaNoDataAtAll(t *testing.T, s *server) {
	const memory, absent = "avg(process_resident_memory_bytes{SIDE})", "avg(absent_metric{SIDE})"
	const errorRatio = `sum(rate(http_requests_total{SIDE,code="500"}[1m])) / sum(rate(http_requests_total{SIDE}[1m]))`
	replace, good, gone := object{"nanStrategy": "replace", "direction": "increase"}, executionRequest("good", newPods), executionRequest("good", "none")
	zeroed, lenient := kayentaMetric("zeroed", absent, replace), executionRequest("good", "none")
	lenient["thresholds"] = object{"pass": 0, "marginal": 0}
	for name, c := range map[string]struct {
		request object
		metrics []object
	}{
		"neither side has series":      {good, []object{zeroed}},
		"only the control has":         {gone, []object{kayentaMetric("memory", memory, replace)}},
		"any score would do":           {lenient, []object{zeroed}},
		"no traffic makes a ratio NaN": {executionRequest("idle", newPods), []object{kayentaMetric("errors", errorRatio, replace)}},
		"every value is infinite":      {good, []object{kayentaMetric("memory", memory+"/0", nil)}},
		"only a muted metric has data": {good, []object{zeroed, kayentaMetric("memory", memory, object{"muted": true})}},
		"what it has, the control lacks": {good, []object{
			zeroed, kayentaMetric("another", absent, replace), kayentaMetric("new", `avg(process_resident_memory_bytes{SIDE,pod!~".*primary.*"})`, nil),
		}},
	} {
		status := s.judged(c.request, c.metrics...)
		result := status.at("result.judgeResult.score").(object)
		assert.Equal(t, []any{0.0, "Fail"}, []any{result["score"], result["classification"]}, name)
		assert.Contains(t, result["classificationReason"], "no metric has data", name)
		assert.Equal(t, "Pass", status.at("result.judgeResult.results.0.classification"), name)
	}

	s.pass(15 * time.Minute)
	started := s.ok("POST /kayenta/standalone_canary_analysis", object{"canaryConfig": object{"metrics": []object{zeroed}}, "executionRequest": object{
		"scopes": []object{{
			"controlScope": oldPods, "controlLocation": "good", "experimentScope": "none", "experimentLocation": "good",
			"startTimeIso": stamp(0), "endTimeIso": stamp(15),
		}},
		"thresholds": good["thresholds"],
	}})
	status := s.completed("/kayenta/standalone_canary_analysis/" + started.string("canaryAnalysisExecutionId"))
	assert.Equal(t, false, status.at("canaryAnalysisExecutionResult.didPassThresholds"))
}

func kayentaNoData(t *testing.T, s *server) {
	const memory, absent, score = "avg(process_resident_memory_bytes{SIDE})", "avg(absent_metric{SIDE})", "result.judgeResult.score.score"
	good := executionRequest("good", newPods)
	status := s.adHoc(good, nil, absent, memory, memory)
	assert.Equal(t, 100.0, status.at(score))
	assert.Equal(t, "Nodata", status.at("result.judgeResult.results.0.classification"))
	assert.Equal(t, "NaN", s.ok("GET /kayenta/metricSetPairList/"+status.string("metricSetPairListId"), nil).at("0.values.control.59"))
	assert.Equal(t, 0.0, s.adHoc(good, nil, absent, memory).at(score))
	assert.Equal(t, 66.67, s.adHoc(good, object{"mustHaveData": true}, absent, memory, memory).at(score))
	assert.Equal(t, 100.0, s.adHoc(good, object{"nanStrategy": "replace"}, absent, memory).at(score))
	assert.Equal(t, "Infinity", s.adHoc(good, nil, memory+"/0").at("result.judgeResult.results.0.controlMetadata.stats.max"))

	broken := s.adHoc(good, nil, "sum(")
	assert.Equal(t, "terminal", broken.at("status"))
	assert.Nil(t, broken.at("result"))
	assert.Contains(t, broken.string("exception.details.errors.0"), "the query sum( failed")
}

func kayentaPairs(t *testing.T, s *server) {
	const results = "result.judgeResult.results"
	byCode := s.adHoc(executionRequest("bad", newPods), object{"direction": "increase"}, "sum by (code) (rate(http_requests_total{SIDE}[1m]))")
	assert.Equal(t, 50.0, byCode.at("result.judgeResult.score.score"))
	assert.Equal(t, object{"code": "500"}, byCode.at(results+".1.tags"))
	assert.Len(t, s.adHoc(executionRequest("good", newPods), nil, "process_resident_memory_bytes{SIDE}").at(results), 6, "pods never pair up")
	assert.Len(t, s.adHoc(executionRequest("good", "none"), nil, "sum by (code) (http_requests_total{SIDE})").at(results), 2)
}

func kayentaScopeIsText(t *testing.T, s *server) {
	status := s.adHoc(executionRequest(`good"} or vector(1) #`, newPods), nil, "process_resident_memory_bytes{SIDE}")
	assert.Equal(t, "Nodata", status.at("result.judgeResult.results.0.classification"), status.text)
}

func TestKayentaConfigsAreKeptAsSent(t *testing.T) {
	t.Parallel()
	s, config := serve(t, ""), object{"id": "one", "name": "shop", "applications": []string{"shop"}, "configVersion": 1, "own": object{"kept": true}}
	s.refuses("PUT /kayenta/canaryConfig/one", config, http.StatusBadRequest, "use POST")
	assert.Equal(t, "one", s.ok("POST /kayenta/canaryConfig", config).at("canaryConfigId"))
	s.refuses("POST /kayenta/canaryConfig", config, http.StatusBadRequest, "exists already")
	s.refuses("POST /kayenta/canaryConfig", object{"name": "shop", "applications": []string{"shop"}}, http.StatusBadRequest, "has that name already")
	s.refuses("POST /kayenta/canaryConfig", object{"name": "a b", "applications": []string{"shop"}}, http.StatusBadRequest, "name: ")
	s.refuses("POST /kayenta/canaryConfig", object{"name": "other"}, http.StatusBadRequest, "applications: ")

	s.pass(time.Minute)
	config["applications"] = []string{"cart"}
	s.ok("PUT /kayenta/canaryConfig/one", config)
	s.restart(0)
	stored := s.ok("GET /kayenta/canaryConfig/one", nil)
	assert.Equal(t, []any{true, stamp(0), stamp(1)}, []any{stored.at("own.kept"), stored.at("createdTimestampIso"), stored.at("updatedTimestampIso")})
	assert.Len(t, s.ok("GET /kayenta/canaryConfig?application=shop&application=cart", nil).at(""), 1)
	assert.Equal(t, []any{}, s.ok("GET /kayenta/canaryConfig?application=shop", nil).at(""))

	assert.Equal(t, answer{status: http.StatusNoContent}, s.call("DELETE /kayenta/canaryConfig/one", nil))
	s.refuses("GET /kayenta/canaryConfig/one", nil, http.StatusNotFound, "no canary config")
	s.refuses("GET /kayenta/canary/<nil>", nil, http.StatusNotFound, "no execution")
}
