package initialise

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/cli/survey"
	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/promql"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/traffic"
	"github.com/haldane-dev/haldane/rollout/validate"
)

func parse[T any](t *testing.T, text string) (value T) {
	require.NoError(t, yaml.Unmarshal([]byte(text), &value))
	return value
}

func shop(t *testing.T, name string, replicas int32) survey.App {
	d := parse[*appsv1.Deployment](t, `{metadata: {namespace: prod}, spec: {template: {metadata: {labels: {app: shop}}, spec: {containers: [
		{readinessProbe: {httpGet: {path: /health.z}}, livenessProbe: {httpGet: {path: /}}}]}}}}`)
	d.Name, d.Spec.Replicas = name, &replicas
	return survey.App{Deployment: d}
}

func series(t *testing.T, selectors ...string) (all []providers.Series) {
	for _, text := range selectors {
		selector, err := promql.ParseSelector(text)
		require.NoError(t, err)
		s := providers.Series{Labels: map[string]string{}}
		for _, matcher := range selector {
			s.Labels[matcher.Name] = matcher.Value
		}
		all = append(all, s)
	}
	return all
}

func TestProposalsFitTheAppsOwnNames(t *testing.T) {
	type args = map[string]string
	for name, c := range map[string]struct {
		series   []string
		template string
		args     args
	}{
		"the usual names": {[]string{`http_requests_total{code="200"}`, `http_request_duration_seconds_bucket`}, "http", args{}},
		"OpenTelemetry":   {[]string{`http_server_request_duration_seconds_count{http_response_status_code="200"}`, `http_server_request_duration_seconds_bucket`}, "http", args{}},
		"a timer, with probes and a client beside it": {
			[]string{
				`http_client_requests_seconds_count{status="200"}`, `http_client_requests_seconds_bucket`, `http_server_requests_seconds_bucket`,
				`http_server_requests_seconds_count{status="200",uri="/"}`, `http_server_requests_seconds_count{status="200",uri="/health.z"}`,
			}, "spring", args{"filter": `uri!~"/health\\.z"`},
		},
		"Spring with no buckets": {[]string{`http_server_requests_seconds_count{status="200",uri="/metrics"}`, `http_server_requests_seconds_sum`}, "spring", args{}},
		"prom-client":            {[]string{`http_request_duration_seconds_count{status_code="200",route="/metrics"}`, `http_request_duration_seconds_bucket`, `http_request_summary_seconds_count{status_code="200"}`}, "http", args{}},
		"Django": {[]string{
			`django_http_responses_total_by_status_total{status="200"}`, `django_http_responses_total_by_status_view_method_total{status="200"}`,
			`django_http_requests_latency_including_middlewares_seconds_bucket`, `django_http_requests_latency_seconds_by_view_method_bucket`,
		}, "http", args{}},
		"Rails with a summary": {[]string{`ruby_http_requests_total{status="200"}`, `ruby_http_request_sql_duration_seconds_sum`, `ruby_http_request_duration_seconds_sum`}, "http", args{}},
		"names of the app's own": {
			[]string{`api_requests_total{http_status="200"}`, `api_request_milliseconds_sum`}, "http",
			args{"requestsMetric": "api_requests_total", "statusLabel": "http_status", "durationMetric": "api_request_milliseconds"},
		},
		"names with dots": {
			[]string{`{"http.server.request.duration_count","http.response.status_code"="200"}`, `{"http.server.request.duration_bucket"}`}, "http",
			args{"requestsMetric": "http.server.request.duration_count", "statusLabel": "http.response.status_code", "durationMetric": "http.server.request.duration"},
		},
		"Linkerd":                        {[]string{`response_total{status_code="200"}`, `request_total`, `inbound_http_request_statuses_total{http_status="200"}`}, "linkerd", args{}},
		"no histogram":                   {[]string{`api_requests_total{status="2xx"}`}, "shop-errors", nil},
		"a status that is not HTTP's":    {[]string{`requests_total{status="ok"}`, `grpc_server_handled_total`}, "grpc", args{}},
		"only the scrapes' own requests": {[]string{`promhttp_metric_handler_requests_total{code="200"}`, `istio_requests_total{response_code="200"}`}, "istio", args{}},
	} {
		t.Run(name, func(t *testing.T) {
			proposals := propose(series(t, c.series...), labelPairs()[0], shop(t, "shop", 2).Deployment)
			require.Len(t, proposals, 1)
			p := proposals[0]
			assert.Equal(t, c.template, p.template)
			assert.Equal(t, c.args, p.args)

			p = propose(series(t, c.series...), labelPairs()[1], shop(t, "shop", 2).Deployment)[0]
			bound, err := template.Resolve([]string{p.template}, template.Arguments{Given: p.args}, func(string) *v1alpha1.AnalysisTemplate { return p.own })
			require.NoError(t, err)
			assert.Equal(t, "kubernetes_pod_name", bound[0].Spec.Labels.Pod)
		})
	}
}

func TestPercentagesSuitThePodsAndTheTraffic(t *testing.T) {
	for _, c := range []struct {
		replicas int32
		routed   bool
		rate     float64
		first    v1alpha1.Number
		warned   bool
	}{{1, false, 1000, "25", false}, {5, false, 1000, "10", false}, {20, false, 1000, "5", false}, {1, true, 1000, "5", false}, {1, true, 0.8, "10", false}, {20, true, 0.02, "25", true}} {
		d := newDraft(shop(t, "shop", c.replicas))
		if c.routed {
			d.canary.Spec.Traffic = withRoute(nil, traffic.Route{Kind: "HTTPRoute", Name: "shop"})
		}
		d.trial = survey.Trial{Metrics: []survey.TriedMetric{{Reading: survey.Reading{Counted: true, Rate: c.rate}}}}
		d.canary.Spec.Analysis = &v1alpha1.Analysis{Templates: []string{"http"}}
		d.choosePercentages()
		d.noteTime()
		assert.Equal(t, c.first, d.canary.Spec.Percentages[0], "%+v", c)
		assert.Equal(t, c.warned, len(d.warnings) > 0, "%+v", c)
	}
}

func TestTheRoutedServiceAndAllItsRoutesAreChosen(t *testing.T) {
	// YAML would read these names as a boolean and a number.
	app := shop(t, "no", 2)
	app.Services = parse[[]corev1.Service](t, `[{metadata: {name: "no"}, spec: {selector: {app: shop}}}, {metadata: {name: web}, spec: {selector: {app: shop}}},
		{metadata: {name: other}, spec: {selector: {app: other}}}]`)
	var routes []route
	for _, r := range [][3]string{
		{"HTTPRoute", "404", `{rules: [{backendRefs: [{name: web, port: 80}]}]}`},
		{"HTTPRoute", "elsewhere", `{rules: [{backendRefs: [{name: other, port: 80}]}]}`},
		{"HTTPRoute", "second", `{rules: [{backendRefs: [{name: web, port: 80}]}]}`},
		{"TraefikService", "third", `{weighted: {services: [{name: web, port: 80}]}}`},
	} {
		object := parse[*unstructured.Unstructured](t, `{kind: `+r[0]+`, metadata: {namespace: prod}, spec: `+r[2]+`}`)
		routes = append(routes, route{traffic.Route{Kind: r[0], Name: r[1]}, object})
	}
	d := newDraft(app)
	assert.ErrorContains(t, d.chooseService("other", routes), "--service")
	require.NoError(t, d.chooseService("", routes))
	d.chooseRoutes(routes)
	d.choosePercentages()
	assert.Empty(t, d.warnings)
	assert.Equal(t, "third", d.canary.Spec.Traffic.Traefik.TraefikService)

	d.note("analysis", "a store's words\nkind: stay in their comment")
	d.template = propose(series(t, `requests_total{code="200"}`), labelPairs()[0], app.Deployment)[0].own
	var text strings.Builder
	d.write(&text)
	written := config.Load([]string{"-"}, strings.NewReader(text.String()), false)
	require.Empty(t, validate.Manifests(written).Errors, text.String())
	assert.Equal(t, d.canary.Spec, written.Canaries[0].Object.Spec)
	assert.Equal(t, d.template.Spec, written.Templates[0].Object.Spec)
	assert.Equal(t, "web", d.canary.Spec.Service)
	assert.Equal(t, v1alpha1.Names{"404", "second"}, d.canary.Spec.Traffic.GatewayAPI.HTTPRoutes)
}

func TestAnAppWithNoRoomGetsACanaryThatNeedsNone(t *testing.T) {
	for want, c := range map[string]struct {
		replicas int32
		limit    survey.Limit
	}{
		"overprovision: false": {4, survey.Limit{Shortage: rollout.OnePodANode}},
		"maxUnavailable: 1":    {2, survey.Limit{Shortage: rollout.PodQuota}},
		"name: stable\n":       {1, survey.Limit{Shortage: rollout.VolumeForOnePod}},
		"httpRoute: shop":      {1, survey.Limit{Shortage: rollout.VolumeForOneNode, Doubtful: true}},
	} {
		d := newDraft(shop(t, "shop", c.replicas))
		d.canary.Spec.Traffic = withRoute(nil, traffic.Route{Kind: "HTTPRoute", Name: "shop"})
		d.choosePercentages()
		d.fitRoom([]survey.Limit{c.limit})
		var text strings.Builder
		d.write(&text)
		written := config.Load([]string{"-"}, strings.NewReader(text.String()), false)
		require.Empty(t, validate.Manifests(written).Errors, text.String())
		assert.Equal(t, d.canary.Spec, written.Canaries[0].Object.Spec)
		assert.Contains(t, text.String(), want)
		assert.NotEmpty(t, d.warnings, want)
	}
}
