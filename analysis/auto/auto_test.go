package auto

import (
	"context"
	"errors"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/analysis"
	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/promql"
)

type args = map[string]string

// store has series, written as selectors, and answers as Prometheus would: with only the labels that are asked for.
type store struct {
	providers.Provider
	t      *testing.T
	series []map[string]string
	asked  int
	err    error
}

func storeOf(t *testing.T, common args, selectors ...string) *store {
	s := &store{t: t}
	for _, text := range selectors {
		selector, err := promql.ParseSelector(text)
		require.NoError(t, err)
		series := args{}
		maps.Copy(series, common)
		for _, matcher := range selector {
			series[matcher.Name] = matcher.Value
		}
		s.series = append(s.series, series)
	}
	return s
}

func (s *store) Fetch(_ context.Context, q providers.Query) (answer providers.Answer, _ error) {
	s.asked++
	require.Equal(s.t, providers.Inventory, q.Kind, "no samples are read")
	own, err := promql.ParseSelector(q.Expression)
	require.NoError(s.t, err)
	group, err := promql.Group(q.Matchers)
	require.NoError(s.t, err)
	selector, err := promql.ParseSelector(own.With(group).String())
	require.NoError(s.t, err)
	for _, series := range s.series {
		if !slices.ContainsFunc(selector, func(m *labels.Matcher) bool { return !m.Matches(series[m.Name]) }) {
			kept := maps.Clone(series)
			maps.DeleteFunc(kept, func(name, _ string) bool { return name != "__name__" && !slices.Contains(q.Keep, name) })
			answer.Series = append(answer.Series, providers.Series{Labels: kept})
		}
	}
	return answer, s.err
}

func find(t *testing.T, s *store, canary string) []v1alpha1.ChosenTemplate {
	var spec v1alpha1.CanarySpec
	require.NoError(t, yaml.UnmarshalStrict([]byte("{deployment: shop, "+canary+"}"), &spec))
	app := AppOf("prod", spec, "shop-.*")
	app.Spec = &corev1.PodSpec{}
	require.NoError(t, yaml.Unmarshal([]byte(`containers: [{readinessProbe: {httpGet: {path: /health.z}}, livenessProbe: {httpGet: {path: /}}}]`), app.Spec))
	chosen, err := Find(t.Context(), s, app, time.Now())
	require.NoError(t, err)
	return chosen
}

func usual() args { return args{"namespace": "prod", "pod": "shop-1"} }

func TestTheTemplateFitsTheAppsOwnNames(t *testing.T) {
	for name, c := range map[string]struct {
		series   []string
		template string
		args     args
	}{
		"the usual names": {[]string{`http_requests_total{code="200"}`, `http_request_duration_seconds_bucket`}, "http", nil},
		"OpenTelemetry":   {[]string{`http_server_request_duration_seconds_count{http_response_status_code="200"}`, `http_server_request_duration_seconds_bucket`}, "http", nil},
		"a timer, with probes and a client beside it": {
			[]string{
				`http_client_requests_seconds_count{status="200"}`, `http_client_requests_seconds_bucket`, `http_server_requests_seconds_bucket`,
				`http_server_requests_seconds_count{status="200",uri="/"}`, `http_server_requests_seconds_count{status="200",uri="/health.z"}`,
			}, "spring", args{"filter": `uri!~"/health\\.z"`},
		},
		"Spring with no buckets": {[]string{`http_server_requests_seconds_count{status="200",uri="/metrics"}`, `http_server_requests_seconds_sum`}, "spring", nil},
		"prom-client":            {[]string{`http_request_duration_seconds_count{status_code="200",route="/metrics"}`, `http_request_duration_seconds_bucket`, `http_request_summary_seconds_count{status_code="200"}`}, "http", nil},
		"Django": {[]string{
			`django_http_responses_total_by_status_total{status="200"}`, `django_http_responses_total_by_status_view_method_total{status="200"}`,
			`django_http_requests_latency_including_middlewares_seconds_bucket`, `django_http_requests_latency_seconds_by_view_method_bucket`,
		}, "http", nil},
		"Rails with a summary": {[]string{`ruby_http_requests_total{status="200"}`, `ruby_http_request_sql_duration_seconds_sum`, `ruby_http_request_duration_seconds_sum`}, "http", nil},
		"names of the app's own": {
			[]string{`api_requests_total{http_status="200"}`, `api_request_milliseconds_sum`}, "http",
			args{"requestsMetric": "api_requests_total", "statusLabel": "http_status", "durationMetric": "api_request_milliseconds"},
		},
		"Linkerd":                        {[]string{`response_total{status_code="200",direction="inbound"}`, `response_latency_ms_bucket`, `request_total`, `inbound_http_request_statuses_total{http_status="200"}`}, "linkerd", nil},
		"no histogram":                   {[]string{`api_requests_total{status="2xx"}`}, "http-errors", args{"requestsMetric": "api_requests_total"}},
		"a status that is not HTTP's":    {[]string{`requests_total{status="ok"}`, `grpc_server_handled_total`}, "grpc-errors", nil},
		"only the scrapes' own requests": {[]string{`promhttp_metric_handler_requests_total{code="200"}`, `istio_requests_total{response_code="200",reporter="destination"}`, `istio_request_duration_milliseconds_bucket`}, "istio", nil},
		"gRPC with a histogram":          {[]string{`grpc_server_handled_total`, `grpc_server_handling_seconds_bucket`}, "grpc", nil},
		"a native histogram":             {[]string{`http_requests_total{code="200"}`, `http_request_duration_seconds`}, "http", nil},
		"a proxy as the app": {
			[]string{
				`traefik_entrypoint_requests_total{code="200"}`, `traefik_entrypoint_request_duration_seconds_bucket`,
				`traefik_service_requests_total{code="200"}`, `traefik_service_request_duration_seconds_bucket`,
			}, "http", args{"requestsMetric": "traefik_entrypoint_requests_total", "durationMetric": "traefik_entrypoint_request_duration_seconds"},
		},
		"a sidecar that only sends": {
			[]string{`istio_requests_total{reporter="source"}`, `container_memory_working_set_bytes`, `container_cpu_usage_seconds_total`}, "resources", nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			chosen := find(t, storeOf(t, usual(), c.series...), "")
			require.Len(t, chosen, 1)
			assert.Equal(t, "auto/"+c.template, template.ChosenName(chosen[0]))
			assert.Equal(t, c.args, chosen[0].Args)

			chosen = find(t, storeOf(t, args{"kubernetes_namespace": "prod", "kubernetes_pod_name": "shop-1"}, c.series...), "")
			expanded := Expand(v1alpha1.PhaseAnalysis{Templates: []string{"auto"}}, chosen)
			bound, err := template.Resolve(expanded.Templates, template.Arguments{Given: expanded.Args})
			require.NoError(t, err)
			assert.Equal(t, "kubernetes_pod_name", bound[0].Spec.Labels.Pod)
			_, err = analysis.Settings(bound)
			assert.NoError(t, err)
		})
	}
}

func TestNamesWithDots(t *testing.T) {
	series := []string{`{"http.server.request.duration_count","http.response.status_code"="200"}`, `{"http.server.request.duration_bucket"}`}
	want := args{"requestsMetric": "http.server.request.duration_count", "statusLabel": "http.response.status_code", "durationMetric": "http.server.request.duration"}
	assert.Equal(t, want, find(t, storeOf(t, usual(), series...), "")[0].Args)
	want["namespaceLabel"], want["podLabel"] = "k8s.namespace.name", "k8s.pod.name"
	assert.Equal(t, want, find(t, storeOf(t, args{"k8s.namespace.name": "prod", "k8s.pod.name": "shop-1"}, series...), "")[0].Args)
}

func TestOnlyTheAppsOwnSeriesCountAndFewQueriesAreSent(t *testing.T) {
	s := storeOf(t, nil, `http_requests_total{code="200",namespace="test",pod="shop-1"}`, `http_requests_total{code="200",namespace="prod",pod="cart-1"}`)
	assert.Empty(t, find(t, s, ""))
	assert.LessOrEqual(t, s.asked, 8)

	s = storeOf(t, usual(), `http_requests_total{code="200"}`, `grpc_server_handled_total`)
	assert.Len(t, find(t, s, ""), 2)
	assert.Equal(t, 2, s.asked)

	s.err = errors.New("it is down")
	_, err := Find(t.Context(), s, App{Namespace: "prod", Pods: "shop-.*"}, time.Now())
	assert.ErrorIs(t, err, s.err, "a failure is not taken for having no metrics")
}

func TestAProxyIsChosenOnlyWhereItCanTellTheGroupsApart(t *testing.T) {
	s := storeOf(t, nil, `traefik_service_requests_total{exported_service="prod-shop-80@kubernetescrd"}`, `nginx_ingress_controller_requests{namespace="prod",service="shop"}`)
	assert.Equal(t, args{"serviceLabel": "exported_service"}, find(t, s, "traffic: {traefik: {}}")[0].Args)
	assert.Equal(t, "ingress-nginx", find(t, s, "traffic: {nginx: {}}")[0].Name)
	for _, canary := range []string{"", "mode: observe, traffic: {traefik: {}}", "service: other, traffic: {traefik: {}}", "controlUpTo: 10, traffic: {nginx: {}}"} {
		assert.Empty(t, find(t, s, canary), canary)
	}
}

func TestArgumentsReachWhatWasChosen(t *testing.T) {
	chosen := []v1alpha1.ChosenTemplate{{Name: "http", Args: args{"filter": `a="b"`, "statusLabel": "s"}}}
	expand := func(given args, names ...string) v1alpha1.PhaseAnalysis {
		return Expand(v1alpha1.PhaseAnalysis{Templates: names, Args: given}, chosen)
	}
	given := args{"filter": `c="d"`, "minDuration": "1m", "auto.minDuration": "2m", "http.quantile": "99%", "auto.quantile": "90%", "cpuRelative": "1%", "grpc.step": "1m"}
	assert.Equal(t, v1alpha1.PhaseAnalysis{Templates: []string{"auto/http"}, Args: args{
		"auto/http.filter": `c="d"`, "auto/http.statusLabel": "s", "auto/http.minDuration": "2m", "auto/http.quantile": "99%",
	}}, expand(given, "auto"))
	assert.Equal(t, v1alpha1.PhaseAnalysis{Templates: []string{"http"}, Args: args{"http.step": "1m"}}, expand(args{"http.step": "1m"}, "auto", "http"))
	assert.Equal(t, "7", expand(args{"orders": "7"}, "business", "auto").Args["orders"])

	misspelt := expand(args{"minDuraton": "1m"}, "auto")
	_, err := template.Resolve(misspelt.Templates, template.Arguments{Given: misspelt.Args})
	assert.ErrorContains(t, err, "did you mean minDuration?")
	_, err = template.Resolve([]string{"auto"}, template.Arguments{})
	assert.ErrorIs(t, err, template.ErrAuto)
}
