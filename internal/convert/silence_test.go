package convert

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func flaggerCanaryOf(name, spec, analysis string) string {
	return fmt.Sprintf("{apiVersion: flagger.app/v1beta1, kind: Canary, metadata: {name: %s}, spec: {targetRef: {name: shop}, %s, analysis: {%s}}}", name, spec, analysis)
}

// convertQueries judges one phase of the Rollout shop by a template for each query, whose result must be at most 0.05.
func convertQueries(t *testing.T, routing string, queries ...string) converted {
	t.Helper()
	var templates []string
	var names string
	for i, query := range queries {
		templates = append(templates, argoTemplateOf(fmt.Sprint("q", i), fmt.Sprintf(`successCondition: "result[0] <= 0.05", provider: {prometheus: {query: %q}}`, query)))
		names += fmt.Sprintf("{templateName: q%d},", i)
	}
	return convertStrategy(t, "canary: {"+routing+"steps: [{setWeight: 5}, {analysis: {templates: ["+names+"]}}]}", templates...)
}

func TestAShareThatPodsCannotGiveIsNoted(t *testing.T) {
	got := run(t, `{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: shop}, spec: {replicas: 4, selector: {matchLabels: {app: shop}},
  template: {metadata: {labels: {app: shop}}, spec: {containers: [{name: c, image: i}]}}, strategy: {canary: {steps: [{setWeight: 60}, {pause: {}}]}}}}`)
	assert.Contains(t, got.notes, "75% of the traffic, not 60%")
}

func TestARemovedFallbackIsNoted(t *testing.T) {
	const note = "fallback for no data"
	for query, noted := range map[string]bool{
		`sum(rate(x_total{code="500"}[1m])) / clamp_min(sum(rate(x_total[1m])), 1)`:  true,
		`sum(rate(x_total{code="500"}[1m])) / (sum(rate(x_total[1m])) or vector(1))`: true,
		`sum(rate(x_total{code="500"}[1m])) / (sum(rate(x_total[1m])) + 0.001)`:      true,
		`avg(lag) or vector(0)`:  true,
		`avg(clamp_min(lag, 0))`: false,
		`sum(rate(x_total{code="500"}[1m])) / sum(rate(x_total[1m]))`: false,
	} {
		got := convertQueries(t, "", query)
		if noted {
			assert.Contains(t, got.notes, note, query)
		} else {
			assert.NotContains(t, got.notes, note, query)
		}
	}
}

func TestAQueryAboutAnotherWorkloadIsNotTurnedOnTheCanary(t *testing.T) {
	const share = `sum(rate(istio_requests_total{%s,response_code="500"}[1m])) / sum(rate(istio_requests_total{%[1]s}[1m]))`
	for matchers, want := range map[string]string{
		`destination_workload="shop"`:                           `istio_requests_total{reporter="destination"}`,
		`destination_service=~"shop-canary.prod.*"`:             `istio_requests_total{reporter="destination"}`,
		`source_workload="shop",destination_workload="ledger"`:  `istio_requests_total{destination_workload="ledger"}`,
		`source_workload="gateway",destination_workload="shop"`: `istio_requests_total{reporter="destination",source_workload="gateway"}`,
	} {
		assert.Contains(t, convertQueries(t, "", fmt.Sprintf(share, matchers)).yaml, "total: "+want+"\n", matchers)
	}
	got := convertQueries(t, "", fmt.Sprintf(share, `destination_service_name="ledger-service"`))
	assert.Equal(t, "5% manual", outline(got.canaries[0].Object.Spec))
	assert.Contains(t, got.notes, "another workload")
}

func TestOnlyIstiosOwnMetricsAreNarrowedToTheDestination(t *testing.T) {
	assert.Contains(t, convertQueries(t, "", "avg(istio_basket_size)").yaml, "query: avg(istio_basket_size)")
}

func TestOnlyLoadOnTheCanarysServiceIsRepeatedForAControl(t *testing.T) {
	const analysis = "stepWeight: 20, maxWeight: 20, metrics: [{name: lag, query: avg(lag), threshold: 5}%s], webhooks: [{name: load, url: 'http://tester.test/', metadata: {cmd: 'hey http://%s/'}}]"
	for _, c := range [][4]string{
		{"provider: istio", "", "shop-canary", "20% shop-canary verify=load+load-control"},
		{"provider: istio", "", "gateway", "20% shop-canary verify=load"},
		{"provider: nginx, ingressRef: {name: i}", ", {name: request-success-rate, threshold: 99}", "shop-canary", "20% shop-canary ingress-nginx verify=load"},
	} {
		got := run(t, flaggerCanaryOf("shop-canary", c[0], fmt.Sprintf(analysis, c[1], c[2])))
		assert.Equal(t, c[3], outline(got.canaries[0].Object.Spec))
		assert.NotContains(t, got.yaml, "name: shop-control")
	}
}

func TestChangesThatSkipThePhasesAreNoted(t *testing.T) {
	assert.Contains(t, run(t, flaggerCanaryOf("shop", "provider: istio", "stepWeight: 20")).notes, "a ConfigMap or a Secret")
	assert.Contains(t, convertStrategy(t, "canary: {steps: [{setWeight: 5}]}").notes, "last three stable revisions")
}

func TestANoteNamesThePhaseAsTheCanaryDoes(t *testing.T) {
	got := run(t, flaggerCanaryOf("shop", "provider: kubernetes", "metrics: [{name: request-success-rate, threshold: 99}]"))
	require.Len(t, got.canaries[0].Object.Spec.Phases, 2)
	assert.Equal(t, "preview", got.canaries[0].Object.Spec.Phases[0].Name)
	assert.Contains(t, got.notes, "phase preview")
}

func TestFlaggersMetricsOfARouterBecomeItsBuiltInTemplate(t *testing.T) {
	const analysis = "interval: 2m, stepWeights: [20], metrics: [{name: request-success-rate, thresholdRange: {min: 99}}, {name: request-duration, thresholdRange: {max: 500}}]"
	for spec, name := range map[string]string{"provider: nginx, ingressRef: {name: i}": "ingress-nginx", "provider: traefik": "traefik"} {
		got := run(t, flaggerCanaryOf("shop", spec, analysis))
		converted := got.canaries[0].Object.Spec
		require.Equal(t, "20% "+name, outline(converted))
		assert.Equal(t, map[string]string{"errorsLimit": "1%", "latencyLimit": "0.5", "quantile": "0.99", "minDuration": "2m"}, converted.Analysis.Args)
		assert.Empty(t, got.templates)
	}
}

func TestQueriesOnARoutersMetricsBecomeItsBuiltInTemplateWhereTheyFit(t *testing.T) {
	const (
		nginx   = "trafficRouting: {nginx: {stableIngress: front}}, "
		share   = `sum(rate(nginx_ingress_controller_requests{%s,status=~%q}[1m])) / sum(rate(nginx_ingress_controller_requests{%[1]s}[1m]))`
		latency = `histogram_quantile(%g, sum by (le) (rate(nginx_ingress_controller_request_duration_seconds_bucket{ingress="front"}[1m])))`
	)
	errors := fmt.Sprintf(share, `ingress="front",canary!=""`, "5.*")
	spec := convertQueries(t, nginx, errors, fmt.Sprintf(latency, 0.9)).canaries[0].Object.Spec
	require.Equal(t, "5% ingress-nginx", outline(spec))
	assert.Equal(t, map[string]string{"errorsLimit": "5%", "latencyLimit": "0.05", "quantile": "0.9"}, spec.Analysis.Args)

	spec = convertQueries(t, nginx, fmt.Sprintf(share, `exported_namespace="prod"`, "[45]..")).canaries[0].Object.Spec
	assert.Equal(t, map[string]string{"errorsLimit": "5%", "errorCodes": "[45]..", "namespaceLabel": "exported_namespace", "serviceLabel": "exported_service"}, spec.Analysis.Args)

	for want, got := range map[string]converted{
		"5% q0":                   convertQueries(t, "", errors),
		"5% q0 q1":                convertQueries(t, nginx, fmt.Sprintf(share, `path="/pay"`, "5.."), fmt.Sprintf(share, `ingress="ledger"`, "5..")),
		"5% ingress-nginx manual": convertQueries(t, nginx, fmt.Sprintf(latency, 0.5), fmt.Sprintf(latency, 0.99)),
	} {
		assert.Equal(t, want, outline(got.canaries[0].Object.Spec))
	}
}

func TestWhatTheInputLeftOpenIsNoted(t *testing.T) {
	const subsets = "trafficRouting: {istio: {virtualService: {name: v}, destinationRule: {name: d}}}, "
	for want, got := range map[string]converted{
		"assumes that the app's Service is named shop": convertQueries(t, subsets, "avg(x)"),
		"did not select the canary":                    convertQueries(t, "", `sum(restarts{namespace="prod"})`),
		"returns no data while":                        convertQueries(t, "", `avg(x) > 3`),
		"so no Deployment is written":                  convertQueries(t, "", "avg(x)"),
		"so the rollout takes longer":                  convertStrategy(t, "canary: {analysis: {templateName: errors}, steps: [{setWeight: 5}, {pause: {duration: 1m}}]}"),
		"was measured only once":                       convertQueries(t, "", "avg(x)"),
		"has no series until something fails":          convertQueries(t, "", "sum(kills) or vector(0)"),
		"Argo never failed":                            run(t, argoTemplateOf("free", `provider: {prometheus: {query: "avg(x)"}}`)),
	} {
		assert.Contains(t, got.notes, want)
	}
}

func TestAJobThatCalledTheStableServiceReachesOnlyTheStablePods(t *testing.T) {
	got := convertStrategy(t, "canary: {stableService: live, steps: [{setWeight: 5}, {analysis: {templateName: smoke, args: [{name: host, value: live}]}}]}")
	assert.Contains(t, got.yaml, "http://live-main/ok")
}

func TestATotalOverMoreThanTheCanaryStaysOne(t *testing.T) {
	assert.NotContains(t, convertQueries(t, "", `sum(cpu{namespace="prod"})`).yaml, "-canary-.+")
	assert.Contains(t, convertQueries(t, "", `sum(cpu{role="canary"})`).yaml, "-canary-.+")
}

func TestARolloutWithNoStrategyNeedsApproval(t *testing.T) {
	assert.Equal(t, "approval", outline(convertStrategy(t, "").canaries[0].Object.Spec))
}
