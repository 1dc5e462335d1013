package convert

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyAPlainMeanIsLeftToTheLimitAlone(t *testing.T) {
	for query, guarded := range map[string]bool{
		`sum(answers{code="500",role="canary"}) / sum(answers{role="canary"})`: true,
		`sum(rate(d_sum[1m])) / sum(rate(d_count[1m]))`:                        true,
		`sum(reads) + sum(writes)`:                                             true,
		`abs(sum(drift))`:                                                      true,
		`stddev(lag)`:                                                          true,
		`avg(sum(lag))`:                                                        true,
		`100 * avg(rate(lag[1m]))`:                                             false,
		`sum(rate(r_total{code="500"}[1m])) / sum(rate(r_total[1m]))`:          false,
	} {
		assert.Equal(t, guarded, strings.Contains(convertQueries(t, "", query).yaml, "shared: true"), query)
	}
}

func TestARoutersTemplateNeedsThatRouter(t *testing.T) {
	const latency = `histogram_quantile(0.9, sum by (le) (rate(nginx_ingress_controller_request_duration_seconds_bucket{ingress="shop"}[1m])))`
	for _, routing := range []string{"", "trafficRouting: {traefik: {weightedTraefikServiceName: w}}, "} {
		assert.Equal(t, "5% q0", outline(convertQueries(t, routing, latency).canaries[0].Object.Spec))
	}
}

func TestAnotherWorkloadIsToldByAnyOfItsLabels(t *testing.T) {
	// The app's own file mentions the other workload, which does not make that one of its names.
	const rollout = `{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: shop, namespace: prod}, spec: {selector: {matchLabels: {app: shop}},
  template: {metadata: {labels: {app: shop}}, spec: {containers: [{name: c, image: i, args: [ledger]}]}},
  strategy: {canary: {steps: [{setWeight: 5}, {analysis: {templateName: q}}]}}}}`
	for matchers, want := range map[string]string{
		`deployment="ledger"`:               "5% manual",
		`pod=~"ledger-.*"`:                  "5% manual",
		`namespace="billing"`:               "5% manual",
		`namespace="prod"`:                  "5% q",
		`pod=~"shop-[a-z0-9]+"`:             "5% q",
		`pod=~".+"`:                         "5% q",
		`namespace="staging",role="canary"`: "5% q",
	} {
		got := run(t, rollout, argoTemplateOf("q", fmt.Sprintf(`successCondition: "result[0] < 5", provider: {prometheus: {query: 'avg(load{%s})'}}`, matchers)))
		assert.Equal(t, want, outline(got.canaries[0].Object.Spec), matchers)
	}
}

func TestACallersTimeoutStaysAnError(t *testing.T) {
	const share = `sum(rate(istio_requests_total{%s%s}[1m])) / sum(rate(istio_requests_total{%[1]s}[1m]))`
	for _, c := range [][4]string{
		{`reporter="source",`, `response_code!~"5.*"`, ">= 0.95", `response_code=~"5.*|0"`},
		{``, `response_code=~"5.."`, "< 0.05", `response_code=~"5..|0"`},
		{`reporter="source",`, `response_code=~"2.."`, ">= 0.95", `response_code!~"2.."`},
		{`reporter="source",`, `response_code=~"4.."`, "< 0.05", `response_code=~"4.."`},
		{`reporter="destination",`, `response_code=~"5.."`, "< 0.05", `response_code=~"5.."`},
	} {
		got := run(t, argoMetric("prometheus", fmt.Sprintf(share, c[0], c[1]), "result[0] "+c[2]))
		assert.Contains(t, got.templates[0].Spec.Metrics[0].Ratio.Bad, c[3])
	}
}

func TestDeadlinesThatTheOtherToolLackedAreNoted(t *testing.T) {
	notes := convertStrategy(t, "canary: {steps: [{setWeight: 5}, {pause: {}}]}").notes
	assert.Contains(t, notes, "gateDeadline")
	assert.Contains(t, notes, "by the progress deadline")
	assert.NotContains(t, convertStrategy(t, "canary: {steps: [{setWeight: 5}]}").notes, "gateDeadline")
}

func TestAnAnnotationsPrefixDoesNotMakeItASecret(t *testing.T) {
	got := run(t, `{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: shop}, spec: {selector: {matchLabels: {app: shop}}, strategy: {canary: {}},
  template: {metadata: {labels: {app: shop}, annotations: {secret.example.com/reload: db, example.com/token: hunter2}}, spec: {containers: [{name: c, image: i}]}}}}`)
	assert.Contains(t, got.yaml, "reload: db")
	assert.NotContains(t, got.yaml, "hunter2")
}

func TestAKayentaConfigWithHaldanesJudgeGivesItsTemplates(t *testing.T) {
	config := read(t, "..", "..", "examples", "clients", "kayenta-haldane-config.json")
	alone := run(t, config)
	assert.Contains(t, alone.notes, "analysis: {templates: [http]}")
	assert.NotRegexp(t, "lost: .*(judge|metrics)", alone.notes)

	const strategy = "canary: {steps: [{setWeight: 5}, {analysis: {templateName: k}}]}"
	caller := argoTemplateOf("k", "provider: {kayenta: {canaryConfigName: shop-haldane}}")
	for with, want := range map[string]string{
		`"templates"`: "5% http",
		`"template": {"metrics": []}, "templates"`: "5% manual",
		`"args": {"job": "${scope}"}, "templates"`: "5% manual",
		`"unknown": 1, "templates"`:                "5% http manual",
	} {
		got := convertStrategy(t, strategy, caller, strings.Replace(config, `"templates"`, with, 1))
		require.Len(t, got.canaries, 1)
		assert.Equal(t, want, outline(got.canaries[0].Object.Spec), with)
	}
}

func TestARepeatedJobMustPassAsOftenAsItHadTo(t *testing.T) {
	const job = "provider: {job: {spec: {template: {spec: {containers: [{name: c, image: i}]}}}}}"
	for settings, want := range map[string]string{
		"count: 1": "5% verify=j",
		"count: 2, interval: 5s, failureLimit: 1":                              "5% verify=j",
		"count: 5, interval: 5s, failureLimit: 3":                              "5% verify=j+j-run-2",
		"count: 3, interval: 5s":                                               "5% verify=j+j-run-2+j-run-3",
		"count: 9, interval: 5s, failureLimit: -1, consecutiveSuccessLimit: 2": "5% verify=j+j-run-2",
		"count: 30, interval: 5s":                                              "5% verify=j manual",
		"count: 2, interval: 10m":                                              "5% verify=j manual",
		"count: many":                                                          "5% verify=j manual",
		"interval: 5s":                                                         "5% verify=j manual",
	} {
		got := convertStrategy(t, "canary: {analysis: {templateName: j}, steps: [{setWeight: 5}]}", argoTemplateOf("j", settings+", "+job))
		assert.Equal(t, want, outline(got.canaries[0].Object.Spec), settings)
	}
}

func TestAWebhookThatHadToPassInEachIterationLeavesAGate(t *testing.T) {
	for analysis, want := range map[string]string{
		"iterations: 1, webhooks: [{name: h, url: 'http://a.test/'}]":                       "0% verify=h 1m",
		"iterations: 5, webhooks: [{name: h, url: 'http://a.test/'}]":                       "0% verify=h manual",
		"iterations: 5, webhooks: [{name: h, url: 'http://a.test/', metadata: {cmd: hey}}]": "0% verify=h 5m",
	} {
		assert.Equal(t, want, outline(convertAnalysis(t, "istio", analysis).canaries[0].Object.Spec), analysis)
	}
}

func TestAnAppThatReadsItsRoleFromItsLabelsNeedsApproval(t *testing.T) {
	const rollout = `{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: shop}, spec: {selector: {matchLabels: {app: shop}},
  template: {metadata: {labels: {app: shop}}, spec: {containers: [{name: c, image: i, env: [{name: Q, valueFrom: {fieldRef: {fieldPath: %q}}}]}]}},
  strategy: {blueGreen: {activeService: shop, previewMetadata: {labels: {queue: test}}}}}}`
	for field, want := range map[string]bool{"metadata.labels['queue']": true, "metadata.labels": true, "metadata.labels['app']": false, "metadata.name": false} {
		assert.Equal(t, want, run(t, fmt.Sprintf(rollout, field)).canaries[0].Object.Spec.RequireApproval, field)
	}
}

func TestAPreRolloutTestThatUsersCanPrecedeIsNoted(t *testing.T) {
	for _, rule := range []string{"x-test: {exact: a}", "cookie: {regex: '.*test=a.*'}"} {
		got := convertAnalysis(t, "istio", "iterations: 2, match: [{headers: {"+rule+"}}], webhooks: [{name: h, type: pre-rollout, url: 'http://a.test/'}]")
		assert.Contains(t, got.notes, "already gets the matched", rule)
	}
}

func TestATestsWebhookKeepsItsTimeout(t *testing.T) {
	for hook, want := range map[string]string{"timeout: 15s": "15s", "type: pre-rollout": "10s", "timeout: 5s, metadata: {cmd: hey}": "30s"} {
		assert.Contains(t, convertAnalysis(t, "istio", "stepWeight: 50, webhooks: [{name: h, url: 'http://a.test/', "+hook+"}]").yaml, "timeout: "+want, hook)
	}
}

func TestAStepThatNeverEndedLeavesAGate(t *testing.T) {
	const metric = `successCondition: "result[0] < 5", provider: {prometheus: {query: "avg(x)"}}, interval: 30s`
	for _, c := range [][3]string{
		{"steps: [{setWeight: 5}, {analysis: {templateName: q}}]", "", "5% q manual"},
		{"steps: [{setWeight: 5}, {analysis: {templateName: q}}]", ", count: 3", "5% q"},
		{"steps: [{setWeight: 5}, {analysis: {templateName: q}}]", ", consecutiveSuccessLimit: 3", "5% q"},
		{"analysis: {templateName: q}, steps: [{setWeight: 5}]", "", "5% q"},
	} {
		assert.Equal(t, c[2], outline(convertStrategy(t, "canary: {"+c[0]+"}", argoTemplateOf("q", metric+c[1])).canaries[0].Object.Spec), c)
	}
}

func TestAPreRolloutTestWithNoRouterIsNotSaidToPrecedeTraffic(t *testing.T) {
	assert.NotContains(t, convertAnalysis(t, "linkerd", "stepWeight: 50, webhooks: [{name: h, type: pre-rollout, url: 'http://a.test/'}]").notes, "before the canary gets")
}
