package convert

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/config/v1alpha1"
)

// outline writes what guards a Canary's release: for each phase, its percentage, templates, jobs and gate.
func outline(spec v1alpha1.CanarySpec) string {
	var parts []string
	if spec.RequireApproval {
		parts = append(parts, "approval")
	}
	phases := spec.Phases
	for _, percent := range spec.Percentages {
		phases = append(phases, v1alpha1.Phase{Percent: percent})
	}
	for _, p := range phases {
		words := []string{string(p.Percent) + "%"}
		if p.Analysis != nil {
			words = append(words, p.Analysis.Templates...)
		} else if spec.Analysis != nil && p.Percent != "100" {
			words = append(words, spec.Analysis.Templates...)
		}
		for i, jobs := range []v1alpha1.JobNames{p.Predeploy, p.Verify, p.Postdeploy} {
			if len(jobs) > 0 {
				words = append(words, []string{"before", "verify", "after"}[i]+"="+strings.Join(jobs, "+"))
			}
		}
		if text := strings.TrimSpace(strings.Join(append(words, p.Gate), " ")); text != "100%" {
			parts = append(parts, text)
		}
	}
	return strings.Join(parts, ", ")
}

func argoTemplateOf(name, metric string) string {
	return fmt.Sprintf("{apiVersion: argoproj.io/v1alpha1, kind: AnalysisTemplate, metadata: {name: %s}, spec: {args: [{name: host, value: h}], metrics: [{name: %[1]s, %s}]}}", name, metric)
}

func convertStrategy(t *testing.T, strategy string, more ...string) converted {
	t.Helper()
	return run(t, append(more,
		"{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: shop}, spec: {strategy: {"+strategy+"}}}",
		argoTemplateOf("errors", `successCondition: "result[0] < 5", provider: {prometheus: {query: "avg(x)"}}`),
		argoTemplateOf("apm", `provider: {newRelic: {query: q}}`),
		argoTemplateOf("odd", `successCondition: "result[0] * 2 < 5", provider: {prometheus: {query: "avg(y)"}}`),
		argoTemplateOf("smoke", `provider: {job: {spec: {template: {spec: {containers: [{name: c, image: curl, args: ["http://{{args.host}}/ok"]}]}}}}}`),
	)...)
}

func TestArgosStepsKeepTheirGuards(t *testing.T) {
	const istio, judged = "trafficRouting: {istio: {virtualService: {name: v}}}, ", "analysis: {templates: [{templateName: errors}]}"
	for canary, want := range map[string]string{
		"steps: [{setWeight: 5}, {pause: {duration: 10m}}, {pause: {duration: 30}}, {setWeight: 20}, {setWeight: 40}, {pause: {}}]": "5% 10m30s, 20% automatic, 40% manual",
		judged + ", steps: [{setWeight: 5}, {pause: {}}, {setWeight: 20}, {pause: {duration: 1h}}]":                                 "5% errors manual, 20% errors 1h",
		judged + ", steps: [{setWeight: 5}, {setWeight: 20}]":                                                                       "5% errors, 20% errors",
		"analysis: {startingStep: 2, templates: [{templateName: errors}]}, steps: [{setWeight: 5}, {pause: {}}, {setWeight: 20}]":   "5% manual, 20% errors",
		"steps: [{setWeight: 5}, {" + judged + "}, {setWeight: 20}, {pause: {duration: 1m}}]":                                       "5% errors, 20% 1m",
		"steps: [{setWeight: 50}, {setWeight: 100}, {pause: {}}, {" + judged + "}]":                                                 "50% errors manual",
		"steps: [{setWeight: 50}, {setWeight: 20}, {pause: {}}, {setWeight: 60}]":                                                   "50% manual, 60% automatic",
		"steps: [{pause: {}}, {setWeight: 20}]":                                                                                     "approval, 20% automatic",
		"steps: [{pause: {duration: 5m}}, {setWeight: 20}]":                                                                         "20% 5m",
		"steps: [{analysis: {templateName: smoke}}, {setWeight: 20}, {analysis: {templateName: smoke}}]":                            "20% before=smoke verify=smoke",
		istio + "steps: [{setCanaryScale: {replicas: 1}}, {analysis: {templateName: smoke}}, {pause: {}}, {setWeight: 20}]":         "0% verify=smoke manual, 20% automatic",
		istio + "steps: [{experiment: {duration: 1h, templates: [{name: c, specRef: canary, weight: 5}]}}, {setWeight: 20}]":        "5% 1h, 20% automatic",
		"steps: [{setWeight: 5}, {pause: {}}, {analysis: {templateName: smoke}}, {setWeight: 20}]":                                  "5% manual, 20% before=smoke automatic",
		"steps: [{setWeight: 5}, {pause: {}}, {analysis: {templateName: smoke}}]":                                                   "5% manual, 100% before=smoke",
		"steps: []": "",
		// What cannot be carried over leaves a person in its place.
		"steps: [{setWeight: 5}, {analysis: {templateName: apm}}, {setWeight: 20}]":  "5% manual, 20% automatic",
		"steps: [{setWeight: 5}, {analysis: {templateName: odd}}, {setWeight: 20}]":  "5% odd manual, 20% automatic",
		"steps: [{setWeight: 5}, {analysis: {templateName: http}}, {setWeight: 20}]": "5% manual, 20% automatic",
		"analysis: {templateName: apm}, steps: [{setWeight: 5}, {setWeight: 20}]":    "5% manual, 20% manual",
		"steps: [{setWeight: 5}, {plugin: {name: p}}, {setWeight: 20}]":              "5% manual, 20% automatic",
		"steps: [{setWeight: 5}, {pause: {duration: soon}}, {setWeight: 20}]":        "5% manual, 20% automatic",
		"steps: [{setWeight: 5}, {askTheOracle: {}}, {setWeight: 20}]":               "5% manual, 20% manual",
		"newGuard: true, steps: [{setWeight: 5}, {setWeight: 20}]":                   "5% automatic, 20% manual",
		"newGuard: true": "approval",
	} {
		got := convertStrategy(t, "canary: {"+canary+"}")
		assert.Equal(t, want, outline(got.canaries[0].Object.Spec), "%s\n%s", canary, got.notes)
	}
}

func TestArgosBlueGreenSendsNoUserToTheCanary(t *testing.T) {
	for settings, want := range map[string]string{
		"":                          "0% automatic",
		"autoPromotionSeconds: 600": "0% 10m",
		"autoPromotionEnabled: false, autoPromotionSeconds: 600":                                    "0% manual",
		"prePromotionAnalysis: {templateName: smoke}, postPromotionAnalysis: {templateName: smoke}": "0% verify=smoke, 100% verify=smoke",
		"prePromotionAnalysis: {templates: [{templateName: smoke}, {templateName: errors}]}":        "0% errors verify=smoke manual",
		"postPromotionAnalysis: {templateName: errors}":                                             "0% errors manual",
	} {
		spec := convertStrategy(t, "blueGreen: {activeService: live, previewService: next, "+settings+"}").canaries[0].Object.Spec
		assert.Equal(t, want, outline(spec), settings)
		assert.Equal(t, &v1alpha1.Traffic{Switch: true, PreviewService: "next", DrainDelay: "30s"}, spec.Traffic)
	}
}

func TestAJobGetsItsArgumentsAndHaldanesCanaryService(t *testing.T) {
	got := convertStrategy(t, "canary: {canaryService: next, steps: [{setWeight: 5}, {analysis: {templateName: smoke, args: [{name: host, value: 'next.prod:80'}]}}]}")
	assert.Contains(t, got.yaml, "http://shop-canary.prod:80/ok")
}

func TestStepsThatDisagreeOnAThresholdKeepNeither(t *testing.T) {
	limited := argoTemplateOf("limited", `successCondition: "result[0] < {{args.host}}", provider: {prometheus: {query: "avg(z)"}}`)
	got := convertStrategy(t, "canary: {steps: [{setWeight: 5}, {analysis: {templateName: limited, args: [{name: host, value: '9'}]}}, {setWeight: 20}, {analysis: {templateName: limited}}]}",
		strings.Replace(limited, "value: h", "value: '1'", 1))
	assert.Equal(t, "5% limited manual, 20% limited manual", outline(got.canaries[0].Object.Spec))
}

func convertAnalysis(t *testing.T, provider, analysis string) converted {
	t.Helper()
	return run(t, fmt.Sprintf("{apiVersion: flagger.app/v1beta1, kind: Canary, metadata: {name: shop}, spec: {targetRef: {name: shop}, provider: %s, analysis: {%s}}}", provider, analysis))
}

func TestFlaggersWebhooksKeepTheirPlaces(t *testing.T) {
	const gate, own = "url: 'http://tester.test/gate/check'", "url: 'https://ci.example.com/ask'"
	for hook, want := range map[string]string{
		"type: confirm-rollout, " + gate:                                      "approval, 10% shop, 30% shop",
		"type: confirm-traffic-increase, " + gate:                             "approval, 10% shop manual, 30% shop manual",
		"type: confirm-promotion, " + gate:                                    "10% shop, 30% shop manual",
		"type: confirm-rollout, " + own:                                       "10% shop before=h, 30% shop",
		"type: confirm-traffic-increase, " + own:                              "10% shop before=h after=h, 30% shop after=h",
		"type: confirm-promotion, " + own:                                     "10% shop, 30% shop after=h",
		"type: pre-rollout, " + own:                                           "0% verify=h, 10% shop, 30% shop",
		own:                                                                   "10% shop verify=h, 30% shop verify=h",
		"type: post-rollout, " + own:                                          "10% shop, 30% shop, 100% after=h",
		"type: event, " + own:                                                 "10% shop, 30% shop",
		"type: rollback, " + own:                                              "10% shop manual, 30% shop manual",
		"type: rollback, url: 'http://tester.test/rollback/check'":            "10% shop, 30% shop",
		"type: tomorrows, " + own:                                             "10% shop manual, 30% shop manual",
		"metadata: {cmd: 'hey http://shop-canary/'}, " + own:                  "10% shop verify=h+h-control, 30% shop verify=h+h-control",
		"metadata: {type: bash, cmd: 'curl http://shop-canary/'}, " + own:     "10% shop verify=h, 30% shop verify=h",
		"metadata: {type: bash, token: hunter2}, " + own:                      "10% shop manual, 30% shop manual",
		"type: confirm-promotion, url: 'https://ci.example.com/?key=hunter2'": "10% shop, 30% shop manual",
	} {
		got := convertAnalysis(t, "istio", "stepWeights: [10, 30], metrics: [{name: request-success-rate, threshold: 99}], webhooks: [{name: h, "+hook+"}]")
		assert.Equal(t, want, outline(got.canaries[0].Object.Spec), "%s\n%s", hook, got.notes)
		assert.NotContains(t, got.yaml+got.notes, "hunter2")
	}
}

func TestAWebhookGetsFlaggersPayload(t *testing.T) {
	got := convertAnalysis(t, "istio", "stepWeights: [10], webhooks: [{name: Helm test, type: pre-rollout, url: 'http://tester.test/', timeout: 3m, metadata: {type: helmv3, cmd: test shop}}]")
	job, err := json.Marshal(got.canaries[0].Object.Spec.Jobs[0])
	require.NoError(t, err)
	assert.JSONEq(t, `{"name": "helm-test", "webhook": "http://tester.test/", "timeout": "3m",
		"body": {"name": "shop", "phase": "Progressing", "metadata": {"type": "helmv3", "cmd": "test shop"}}}`, string(job))
	assert.Contains(t, got.notes, "--allow-job-url=http://tester.test")
}

func TestFlaggersStrategiesKeepTheirTrafficAndTheirTime(t *testing.T) {
	for _, c := range []struct{ provider, analysis, want string }{
		{"istio", "interval: 2m, stepWeight: 15, maxWeight: 40", "15% 2m, 30% 2m, 40% 2m"},
		{"istio", "stepWeight: 10, stepWeights: [1, 20]", "10% 1m, 20% 1m"},
		{"istio", "stepWeights: [10], mirror: true", "0% 1m, 10% 1m"},
		{"istio", "iterations: 5, stepWeights: [10]", "0% 5m"},
		{"kubernetes", "stepWeight: 10", "0% 10m"},
		{"contour", "iterations: 5, match: [{headers: {a: {exact: b}}}]", "0% 5m"},
		{"contour", "iterations: 5, mirror: true", "0% 5m"},
		{"istio", "stepWeights: [10, 20], metrics: [{name: m, templateRef: {name: absent}}]", "10% absent manual, 20% absent manual"},
		{"linkerd", "stepWeights: [10], webhooks: [{name: h, type: pre-rollout, url: 'http://a.b/'}]", "approval, 10% verify=h 1m"},
	} {
		got := convertAnalysis(t, c.provider, c.analysis)
		assert.Equal(t, c.want, outline(got.canaries[0].Object.Spec), "%s\n%s", c.analysis, got.notes)
	}
}

func TestOurOwnExamplesAreRecognised(t *testing.T) {
	const examples, steps = "../../examples", "canary: {steps: [{setWeight: 20}, {analysis: {templates: [{templateName: %s, clusterScope: %t}]}}]}"
	for want, got := range map[string]converted{
		"20% http":                 convertStrategy(t, fmt.Sprintf(steps, "haldane", true), read(t, examples, "clients/argo-web.yaml")),
		"20% http ":                convertStrategy(t, fmt.Sprintf(steps, "haldane", false), read(t, examples, "pipelines/argo-job.yaml")),
		"20% shop":                 convertStrategy(t, fmt.Sprintf(steps, "kayenta", false), read(t, examples, "clients/argo-kayenta.yaml"), read(t, examples, "clients/kayenta-config.json")),
		"10% http 1m, 30% http 1m": run(t, read(t, examples, "clients/flagger.yaml")),
	} {
		assert.Equal(t, strings.TrimSpace(want), outline(got.canaries[0].Object.Spec), got.notes)
	}
}

func TestCloudDeployKeepsItsApproval(t *testing.T) {
	const pipeline = "{apiVersion: deploy.cloud.google.com/v1, kind: DeliveryPipeline, metadata: {name: shop}, serialPipeline: {stages: [{targetId: prod}]}}"
	target := func(name, fields string) string {
		return fmt.Sprintf("{apiVersion: deploy.cloud.google.com/v1, kind: Target, metadata: {name: %s}, %s}", name, fields)
	}
	for name, c := range map[string]struct {
		files []string
		want  bool
	}{
		"none":            {[]string{pipeline, target("prod", "")}, false},
		"on the target":   {[]string{pipeline, target("prod", "requireApproval: true")}, true},
		"on a child":      {[]string{pipeline, target("prod", "multiTarget: {targetIds: [eu]}"), target("eu", "requireApproval: true")}, true},
		"unknown target":  {[]string{pipeline}, true},
		"suspended":       {[]string{strings.Replace(pipeline, "serialP", "suspended: true, serialP", 1), target("prod", "")}, true},
		"a lost verify":   {[]string{strings.Replace(pipeline, "prod}", "prod, strategy: {standard: {verify: true}}}", 1), target("prod", "")}, true},
		"a deploy policy": {[]string{pipeline, target("prod", ""), strings.Replace(target("freeze", ""), "Target", "DeployPolicy", 1)}, true},
	} {
		assert.Equal(t, c.want, run(t, c.files...).canaries[0].Object.Spec.RequireApproval, name)
	}
}
