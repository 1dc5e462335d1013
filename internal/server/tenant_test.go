package server

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/lab/providers/standin"
)

// goodsToken is what the documented openssl command prints for the namespace good.
const goodsToken = "good.56d898b845b995532b584b9bd45ab22bebc1c67277edd3525519ef642fd2e310"

// peek leaves it to the groups' matchers which namespace is read.
func peek() *v1alpha1.AnalysisTemplate {
	bound, _ := template.Resolve([]string{"http"}, template.Arguments{})
	bound[0].Name, bound[0].Spec.Labels.Namespace = "peek", new("")
	return &bound[0]
}

func TestANamespacesTokenReachesOnlyItsOwn(t *testing.T) {
	t.Parallel()
	s := serve(t, startPrometheus(t), func(o *Options) { o.TokenFile = fileWith(t, token) })
	as := func(token, line string, body any) answer { return s.call(line, body, "Authorization", "Bearer "+token) }
	past := object{"from": stamp(-2), "to": stamp(0)}

	own := as(goodsToken, "POST /v1/analyses", request("", past))
	require.Equal(t, http.StatusCreated, own.status, own.text)
	assert.Equal(t, "good", own.string("spec.namespace"))
	assert.Equal(t, http.StatusOK, as(goodsToken, "GET /v1/analyses/"+own.string("id"), nil).status)
	assert.Equal(t, http.StatusForbidden, as(goodsToken, "POST /v1/analyses", request("bad", past)).status)
	inline := request("good", object{"templates": nil, "template": peek(), "canary": `namespace="bad"`})
	assert.Contains(t, as(goodsToken, "POST /v1/analyses", inline).string("message"), `may read only the series with namespace="good"`)
	assert.Equal(t, http.StatusCreated, as(token, "POST /v1/analyses", inline).status)

	gate := request("good", object{"background": true})
	admins := as(token, "POST /argo", gate).string("analysis")
	assert.NotContains(t, []string{"", admins}, as(goodsToken, "POST /argo", gate).string("analysis"))
	for _, line := range []string{"GET /v1/analyses/ID", "GET /v1/analyses/ID/recording", "POST /v1/analyses/ID/cancel"} {
		assert.Equal(t, http.StatusNotFound, as(goodsToken, strings.Replace(line, "ID", admins, 1), nil).status, line)
	}
	assert.EqualValues(t, 2, as(goodsToken, "GET /v1/analyses", nil).at("total"))
	assert.Equal(t, http.StatusForbidden, as(goodsToken, "GET /kayenta/canaryConfig", nil).status)
	assert.Equal(t, http.StatusUnauthorized, as(goodsToken, "GET /analyses", nil).status)
	assert.Equal(t, http.StatusUnauthorized, as(strings.Replace(goodsToken, "good", "bad", 1), "GET /v1/analyses", nil).status)
}

func TestATemplateThatANamespaceStoresIsConfinedWhoeverCalls(t *testing.T) {
	t.Parallel()
	s := serve(t, standin.Serve(t, http.NotFound))
	s.templates = func(_ context.Context, namespace, _ string) (*v1alpha1.AnalysisTemplate, error) {
		stored := peek()
		stored.Namespace, stored.UID = namespace, "uid"
		return stored, nil
	}
	s.restart(0)
	s.refuses("POST /v1/analyses", request("good", object{"templates": []string{"peek"}, "canary": `namespace="bad"`}), http.StatusBadRequest, "may read only the series")
}

func TestTheAPIServesTLS(t *testing.T) {
	t.Parallel()
	issuer := httptest.NewTLSServer(nil)
	defer issuer.Close()
	key, err := x509.MarshalPKCS8PrivateKey(issuer.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	s := serve(t, "", func(o *Options) {
		o.TLSCertFile = fileWith(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw})))
		o.TLSKeyFile = fileWith(t, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	})
	response, err := issuer.Client().Get(strings.Replace(s.url, "http:", "https:", 1) + "/healthz")
	require.NoError(t, err)
	assert.NoError(t, response.Body.Close())
	assert.Equal(t, http.StatusOK, response.StatusCode)

	s.options.TLSKeyFile = s.options.TLSCertFile
	_, err = s.options.Open()
	assert.ErrorContains(t, err, "--tls-key-file")
}
