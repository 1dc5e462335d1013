package server

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// argoTemplate is an example, with its arguments filled in as Argo fills them.
func argoTemplate(t *testing.T, file, namespace string, replacements ...string) answer {
	return example(t, file, append(replacements, "{{args.namespace}}", namespace, "region: prod", "region: "+namespace, "{{args.rollout}}", "shop",
		"{{args.canary}}", strings.TrimPrefix(newPods, "shop-"), "{{args.stable}}", strings.TrimPrefix(oldPods, "shop-"))...)
}

func argoMetric(template answer, i int) func(string) any {
	return func(path string) any { return template.at(fmt.Sprintf("spec.metrics.%d.%s", i, path)) }
}

// argoMeasures follows Argo's rules for one measurement of the web provider, and returns its phase.
func (s *server) argoMeasures(metric func(string) any) (string, answer) {
	a := s.call(metric("provider.web.method").(string)+" "+pathOf(metric("provider.web.url").(string)), metric("provider.web.jsonBody"))
	holds := func(condition string) bool {
		field, quoted, _ := strings.Cut(metric(condition).(string), " == ")
		want, err := strconv.Unquote(quoted)
		require.NoError(s.t, err)
		return a.string(strings.TrimPrefix(field, "result.")) == want
	}
	switch {
	case a.status/100 != 2:
		return "Error", a
	case holds("failureCondition"):
		return "Failed", a
	case metric("successCondition") == nil || holds("successCondition"):
		return "Successful", a
	}
	return "Inconclusive", a
}

// argoRun returns the phase of an AnalysisRun, and its last answer. It measures every three minutes, to be quick.
func (s *server) argoRun(template answer) (phase string, last answer) {
	for i := 1; i < len(template.at("spec.metrics").([]any)); i++ {
		require.NotNil(s.t, template.at("spec.metrics.0.initialDelay"), "the verdict must be asked for last")
		if phase, last = s.argoMeasures(argoMetric(template, i)); phase != "Successful" {
			return phase, last
		}
	}
	metric := argoMetric(template, 0)
	require.EqualValues(s.t, 1, metric("consecutiveSuccessLimit"))
	require.Less(s.t, metric("inconclusiveLimit"), metric("count"))
	interval, err := time.ParseDuration(metric("interval").(string))
	require.NoError(s.t, err)
	for range int(interval.Minutes()*metric("count").(float64))/3 + 1 {
		if phase, last = s.argoMeasures(metric); phase != "Inconclusive" {
			break
		}
		s.pass(3 * time.Minute)
	}
	return phase, last
}

// Argo tries again 10 s after an error, and aborts once there are more in a row than the limit, which is 4 unless it is set.
func TestArgosExamplesOutlastAnOutageOfFiveMinutes(t *testing.T) {
	for _, file := range []string{"argo-web.yaml", "argo-kayenta.yaml"} {
		for _, metric := range example(t, file).at("spec.metrics").([]any) {
			limit, _ := metric.(object)["consecutiveErrorLimit"].(float64)
			assert.Greater(t, time.Duration(cmp.Or(limit, 4))*10*time.Second, 5*time.Minute, "%s: %s", file, metric.(object)["name"])
		}
	}
}

// argoRetries has a person abort a run just before Haldane's verdict, which Argo tells nobody of, and then retry.
func argoRetries(namespace string) func(*testing.T, *server) {
	return func(t *testing.T, s *server) {
		template := argoTemplate(t, "argo-web.yaml", namespace)
		_, aborted := s.argoMeasures(argoMetric(template, 0))
		s.pass(7 * time.Minute)
		got, retried := s.argoRun(template)
		assert.Equal(t, "Failed", got, retried.text)
		assert.NotEqual(t, aborted.string("analysis"), retried.string("analysis"))
		assert.Equal(t, stamp(7), s.ok("GET /v1/analyses/"+retried.string("analysis"), nil).at("spec.from"))
		assert.EqualValues(t, 0, s.ok("GET /v1/analyses?state=running", nil).at("total"))
	}
}

func argoEnds(namespace, phase, verdict string, replacements ...string) func(*testing.T, *server) {
	return func(t *testing.T, s *server) {
		got, last := s.argoRun(argoTemplate(t, "argo-web.yaml", namespace, replacements...))
		assert.Equal(t, phase, got, last.text)
		assert.Equal(t, verdict, last.string("verdict"), last.text)
	}
}

func argoScenarios() map[string]func(*testing.T, *server) {
	const templates = "templates: [http]"
	and := func(field string) string { return templates + "\n          " + field }
	return map[string]func(*testing.T, *server){
		"Argo fails a bad canary":              argoEnds("bad", "Failed", "fail"),
		"Argo pauses on an idle canary":        argoEnds("idle", "Inconclusive", "inconclusive"),
		"Argo fails a canary with no data":     argoEnds("absent", "Failed", "noData", templates, and("args: {step: 1m}")),
		"Argo's retry inherits no pass":        argoRetries("turns"),
		"Argo's retry inherits no fail":        argoRetries("bad"),
		"Argo may fail an inconclusive canary": argoEnds("idle", "Failed", "inconclusive", templates, and("onInconclusive: rollback\n          args: {maxDuration: 6m}")),
		"Argo fails at once on a template that is none, and shows why": func(t *testing.T, s *server) {
			template := argoTemplate(t, "argo-web.yaml", "good", templates, "templates: [htp]")
			phase, last := s.argoRun(template)
			assert.Equal(t, "Failed", phase)
			assert.Contains(t, last.string("summary"), "htp")
			phase, _ = s.argoMeasures(argoMetric(template, 0))
			assert.Equal(t, "Error", phase)
		},
		"Argo's next step needs its own pass": func(t *testing.T, s *server) {
			phase, first := s.argoRun(argoTemplate(t, "argo-web.yaml", "turns"))
			require.Equal(t, "Successful", phase, first.text)
			s.assertStands("/v1/analyses/"+first.string("analysis"), "done", "pass")
			phase, second := s.argoRun(argoTemplate(t, "argo-web.yaml", "turns"))
			assert.Equal(t, "Failed", phase, second.text)
			assert.NotEqual(t, first.string("analysis"), second.string("analysis"))
		},
		"Argo's background analysis goes on after a pass, and after a restart": func(t *testing.T, s *server) {
			template := argoTemplate(t, "argo-web.yaml", "good", templates, and("background: true"))
			_, first := s.argoRun(template)
			s.restart(time.Minute)
			_, again := s.argoMeasures(argoMetric(template, 0))
			assert.Equal(t, "advance "+first.string("analysis"), again.string("action")+" "+again.string("analysis"))
		},
		"a gate that nobody asks is given up, and its pass with it": func(t *testing.T, s *server) {
			body := argoTemplate(t, "argo-web.yaml", "good").at("spec.metrics.0.provider.web.jsonBody")
			first := s.ok("POST /argo", body)
			s.pass(31 * time.Minute)
			s.assertStands("/v1/analyses/"+first.string("analysis"), "cancelled", "inconclusive")
			assert.Equal(t, "hold", s.ok("POST /argo", body).string("action"))
			s.refuses("POST /argo", request("good", object{"from": stamp(0)}), http.StatusBadRequest, "from and to")
		},
	}
}
