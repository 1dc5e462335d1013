package registry_test

import (
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/lab/providers/standin"
	"github.com/haldane-dev/haldane/providers"
)

// echo is a store that refuses each request, and quotes its query.
func echo(t *testing.T) string {
	return standin.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		standin.Reply(w, 422, object{"error": "reached " + r.FormValue("query")})
	})
}

func is(label, value string) []providers.Matcher {
	return []providers.Matcher{{Label: label, Operator: providers.Equal, Value: value}}
}

func TestByDefaultANamespaceReadsOnlyItsOwnSeries(t *testing.T) {
	address := echo(t)
	for _, c := range []struct {
		settings, expression string
		matchers             []providers.Matcher
		trusted              bool
		want                 string
	}{
		{"", `x`, nil, false, `reached x{namespace="prod"}[`},
		{"", `x`, is("stage", "prod"), false, `reached x{namespace="prod",stage="prod"}[`},
		{"", `x`, is("exported_namespace", "bank"), false, `reached x{exported_namespace="bank",namespace="prod"}[`},
		{"", `x`, is("namespace", "bank"), false, `may read only the series with namespace="prod"`},
		{"", `x{exported_namespace="prod"} / y`, nil, false, `x{exported_namespace="prod",namespace="prod"}`},
		{"", `x`, is("exported_namespace", "prod"), false, `reached x{exported_namespace="prod"}[`},
		{"", `x`, is("kubernetes_namespace", "prod"), false, `reached x{kubernetes_namespace="prod"}[`},
		{"", `x`, is("k8s.namespace.name", "prod"), false, `reached x{"k8s.namespace.name"="prod"}[`},
		{"", `x{exported_namespace="prod"}`, nil, false, `reached x{exported_namespace="prod",exported_namespace="prod"}[`},
		{"", `x`, is("service", "prod-shop"), true, `reached x{service="prod-shop"}[`},
		{"labels: {namespace: ns}", `x`, nil, false, `reached x{ns="prod"}[`},
		{"confined: false", `x`, is("namespace", "bank"), false, `reached x{namespace="bank"}[`},
		{"confined: true", `x`, is("exported_namespace", "prod"), true, `reached x{exported_namespace="prod",namespace="prod"}[`},
	} {
		q := standin.Query(providers.PromQL, c.expression)
		q.Matchers, q.Trusted = c.matchers, c.trusted
		_, err := standin.Open(t, "", "type: prometheus, address: '%s', %s", address, c.settings).Fetch(t.Context(), q)
		assert.ErrorContains(t, err, c.want)
	}
}

func TestDatadogGetsNoSecondValueForTheNamespacesTag(t *testing.T) {
	set := standin.Open(t, "", "type: datadog, address: '%s', apiKey: {env: PATH}, applicationKey: {env: PATH}", echo(t))
	for _, scope := range []string{"kube_namespace:bank", "env:a,Kube_Namespace:b*", "kube_namespace IN (bank)", "kube_namespace:prod-pay"} {
		_, err := set.Plan(standin.Query(providers.Datadog, "avg:x{"+scope+"}"))
		assert.ErrorContains(t, err, "may read only the series with kube_namespace", scope)
	}
	q := standin.Query(providers.Datadog, "avg:x{kube_namespace:prod}")
	_, err := set.Plan(q)
	assert.NoError(t, err)
	q.Matchers = []providers.Matcher{{Label: "namespace", Operator: providers.Matches, Value: "bank.*"}}
	_, err = set.Plan(q)
	assert.Error(t, err)
}

// Each store here has the metric, in the namespace bank alone, unless the request names another.
func TestNoProviderTellsWhetherAnotherNamespaceHasAMetric(t *testing.T) {
	const keys = "apiKey: {env: PATH}, applicationKey: {env: PATH}"
	for _, c := range []struct {
		language                          providers.Language
		settings, expression, found, none string
	}{
		{providers.PromQL, "type: prometheus", "x", `{"status": "success", "data": ["x"]}`, `{"status": "success", "data": []}`},
		{providers.Datadog, "type: datadog, " + keys, "avg:x{*}", `{"status": "ok", "series": [{}]}`, `{"status": "ok"}`},
		{providers.CloudWatch, "type: cloudwatch, aws: {region: eu-west-1, accessKeyID: {env: PATH}, secretAccessKey: {env: PATH}}",
			`SELECT AVG(x) FROM y`, `{"Metrics": [{}]}`, `{"Metrics": []}`},
		{providers.JSON, "type: json, queries: {x: {series: '.data[*]', labels: {namespace: .ns}, value: .n}}", "x", `{"data": [{"ns": "bank", "n": 1}]}`, ""},
	} {
		address := standin.Serve(t, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			answer := c.found
			if strings.Contains(r.URL.RawQuery+string(body), "prod") {
				answer = c.none
			}
			_, _ = io.WriteString(w, answer)
		})
		set, q := standin.Open(t, "", "address: '%s', %s", address, c.settings), standin.Query(c.language, c.expression)
		for namespace, lacks := range map[string]int{"prod": 1, "bank": 0} {
			q.Namespace = namespace
			missing, err := set.Missing(t.Context(), q)
			require.NoError(t, err, c.language)
			assert.Len(t, missing, lacks, "%s in %s", c.language, namespace)
		}
	}
}

func TestOneNamespaceCannotFillAProvidersQueue(t *testing.T) {
	const concurrency = 8
	stuck, free := make(chan struct{}, concurrency), make(chan struct{})
	set := standin.Open(t, "", "type: prometheus, concurrency: %d, address: '%s'", concurrency, standin.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.FormValue("query"), "busy") {
			stuck <- struct{}{}
			<-free
		}
		standin.Reply(w, 200, object{"status": "success", "data": object{"resultType": "matrix"}})
	}))
	fetch := func(namespace string) {
		q := standin.Query(providers.PromQL, "x")
		q.Namespace = namespace
		_, err := set.Fetch(t.Context(), q)
		assert.NoError(t, err)
	}
	var busy sync.WaitGroup
	for range concurrency {
		busy.Go(func() { fetch("busy") })
	}
	for range concurrency * 3 / 4 {
		<-stuck
	}
	fetch("quiet")
	assert.Empty(t, stuck)
	close(free)
	busy.Wait()
}
