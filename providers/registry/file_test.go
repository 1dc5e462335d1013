package registry_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/lab/providers/standin"
	"github.com/haldane-dev/haldane/providers"
)

func TestAFaultInTheFileIsNamedWithItsLineAndNoSecret(t *testing.T) {
	for _, name := range []string{"DD_API_KEY", "AWS_REGION", "AWS_ACCESS_KEY_ID", "AWS_ROLE_ARN"} {
		t.Setenv(name, "")
	}
	const prometheus = "type: prometheus, address: 'http://127.0.0.1:1', "
	for entry, want := range map[string]string{
		"type: graphite":   "type: must be one of cloudwatch, datadog",
		"type: prometheus": "address: is missing",
		"type: prometheus, address: 'http://a:" + standin.Password + "@127.0.0.1'": "address: must not contain a user",
		prometheus + "url: x":                                                                         "url: is an unknown field",
		prometheus + "apiKey: {file: token}":                                                          "apiKey: is an unknown field",
		prometheus + "bearerToken: " + standin.Password:                                               "bearerToken: must say where",
		prometheus + "bearerToken: {env: " + standin.Password + "}":                                   "env: must be a variable's name",
		prometheus + "bearerToken: {env: HALDANE_UNSET}":                                              "HALDANE_UNSET: it is empty or not set",
		prometheus + "bearerToken: {file: absent}":                                                    "absent: no such file",
		prometheus + "bearerToken: {secret: {name: a, key: b}}":                                       "secret.namespace: must be the Secret's namespace",
		prometheus + "headers: {authorization: " + standin.Password + "}":                             "authorization: must say where",
		prometheus + "bearerToken: {file: token}, basicAuth: {}":                                      "cannot be used together",
		prometheus + "basicAuth: {username: a}":                                                       "password: is missing",
		prometheus + "tls: {ca: {file: token}}":                                                       "must be PEM",
		prometheus + "tls: {cert: {file: token}}":                                                     "key: is missing",
		prometheus + "namespaces: []":                                                                 "must list at least one namespace",
		prometheus + "namespaces: ":                                                                   "must list at least one namespace",
		prometheus + "timeout: 30":                                                                    "timeout: must be a duration",
		prometheus + "requestsPerSecond: 0":                                                           "must be above 0",
		"type: kubernetes":                                                                            "needs a cluster",
		"type: datadog, site: example.com":                                                            "must be a Datadog site",
		"type: datadog, address: 'http://127.0.0.1:1'":                                                "or set DD_API_KEY",
		"type: cloudwatch, address: 'http://127.0.0.1:1'":                                             "aws.region: must be a region",
		"type: json, address: 'http://127.0.0.1:1', queries: {q: {value: v}}":                         "value is not a JSONPath",
		"type: json, address: 'http://127.0.0.1:1', queries: {q: {value: .v, params: {a: '${now}'}}}": "${now} is unknown",
	} {
		_, err := standin.TryOpen(t, "", "providers:\n- {name: a, "+entry+"}")
		require.ErrorContains(t, err, want, entry)
		assert.Contains(t, err.Error(), "providers.yaml:2: providers[0]")
		assert.NotContains(t, err.Error(), standin.Password)
	}
	for text, want := range map[string]string{
		"":              "has 0 documents",
		"providers: []": "at least one provider",
		"default: b\nproviders: [{name: a, " + prometheus + "}]":                    "default: must be one of a",
		"providers: [{name: a, " + prometheus + "}, {name: a, " + prometheus + "}]": "is used twice",
	} {
		_, err := standin.TryOpen(t, "", text)
		assert.ErrorContains(t, err, want)
	}
}

func TestAQueryGoesToTheProviderThatItMayUse(t *testing.T) {
	address := standin.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		standin.Reply(w, 422, object{"error": "reached " + r.Header.Get("X-Scope-OrgID") + " " + r.FormValue("query") + r.FormValue("dedup")})
	})
	set, err := standin.TryOpen(t, "", fmt.Sprintf(`
default: shared
providers:
- {name: shared, type: prometheus, address: '%[1]s', tenant: all, ingestionDelay: 45s}
- {name: payments, type: prometheus, address: '%[1]s', tenant: pay, namespaces: [payments], labels: {pod: pod_name}, params: {dedup: yes}}
`, address))
	require.NoError(t, err)
	for _, c := range []struct{ provider, namespace, want string }{
		{"", "prod", `reached all x{namespace="prod",pod="a"}[1m]`},
		{"payments", "payments", `reached pay x{namespace="payments",pod_name="a"}[1m]yes`},
		{"payments", "prod", `does not serve the namespace "prod"`},
		{"payments", "", "has no namespace"},
		{address, "prod", "there is no provider named"},
	} {
		q := standin.Query(providers.PromQL, "x")
		q.Provider, q.Namespace, q.Matchers = c.provider, c.namespace, []providers.Matcher{{Label: "pod", Operator: providers.Equal, Value: "a"}}
		_, err := set.Fetch(t.Context(), q)
		assert.ErrorContains(t, err, c.want)
	}
}

func TestAConfinedProviderReadsOnlyTheNamespaceThatAsks(t *testing.T) {
	address := standin.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		standin.Reply(w, 422, object{"error": "reached " + r.FormValue("query")})
	})
	set := standin.Open(t, "", "type: prometheus, address: '%s', confined: true, labels: {namespace: ns}", address)
	for _, c := range []struct {
		kind                        providers.Kind
		namespace, expression, want string
	}{
		{providers.Counter, "prod", `x{ns="bank"}`, `reached x{ns="bank",ns="prod"}[`},
		{providers.Histogram, "prod", `x`, `ns="prod"}[`},
		{providers.Heartbeat, "prod", ``, `ns="prod"}[`},
		{providers.Gauge, "prod", `y{ns="bank"} / x`, `y{ns="bank",ns="prod"}`},
		{providers.Counter, "", `x`, "is confined"},
		{providers.Verbatim, "prod", `x`, "is confined"},
	} {
		q := standin.Query(providers.PromQL, c.expression)
		q.Kind, q.Namespace, q.Matchers = c.kind, c.namespace, nil
		_, err := set.Fetch(t.Context(), q)
		assert.ErrorContains(t, err, c.want)
	}
}
