package registry_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/haldane-dev/haldane/lab/providers/standin"
	"github.com/haldane-dev/haldane/providers"
)

type object = map[string]any

const prometheusAt = "type: prometheus, attempts: 1, address: '%s', "

// guarded is an empty Prometheus that answers only the requests that it admits.
func guarded(admits func(*http.Request) bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !admits(r) {
			standin.Reply(w, 401, nil)
			return
		}
		standin.Reply(w, 200, object{"status": "success", "data": object{"resultType": "matrix"}})
	}
}

func bearer(token string) http.HandlerFunc {
	return guarded(func(r *http.Request) bool { return r.Header.Get("Authorization") == "Bearer "+token })
}

func ask(t *testing.T, provider providers.Provider) error {
	_, err := provider.Fetch(t.Context(), standin.Query(providers.PromQL, "x"))
	return err
}

func TestBasicAuthenticationFromTheEnvironment(t *testing.T) {
	t.Setenv("METRICS_PASSWORD", standin.Password)
	address := standin.Serve(t, guarded(func(r *http.Request) bool {
		user, given, _ := r.BasicAuth()
		return user == "123" && given == standin.Password
	}))
	assert.NoError(t, ask(t, standin.Open(t, "", prometheusAt+"basicAuth: {username: 123, password: {env: METRICS_PASSWORD}}", address)))
}

func TestARotatedTokenFileIsUsedAtOnce(t *testing.T) {
	path := standin.Write(t, filepath.Join(t.TempDir(), "token"), "old")
	set := standin.Open(t, "", prometheusAt+"bearerToken: {file: '%s'}", standin.Serve(t, bearer("new")), path)
	require.ErrorContains(t, ask(t, set), "HTTP 401")
	standin.Write(t, path, "\ufeffnew\r\n")
	assert.NoError(t, ask(t, set))
}

func TestASecretIsReadWhenItIsFirstNeededAndThenKept(t *testing.T) {
	var reads atomic.Int64
	apiServer := standin.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if reads.Add(1) == 1 || r.URL.Path != "/api/v1/namespaces/haldane/secrets/metrics" {
			standin.Reply(w, 404, object{"kind": "Status", "message": `secrets "metrics" not found`})
			return
		}
		standin.Reply(w, 200, object{"kind": "Secret", "data": object{"token": []byte("kept")}})
	})
	set := standin.Open(t, apiServer, prometheusAt+"bearerToken: {secret: {namespace: haldane, name: metrics, key: token}}", standin.Serve(t, bearer("kept")))
	require.ErrorContains(t, ask(t, set), `the key token of the Secret haldane/metrics: HTTP 404: secrets "metrics" not found`)
	require.NoError(t, ask(t, set))
	require.NoError(t, ask(t, set))
	assert.EqualValues(t, 2, reads.Load())
}

func TestMutualTLS(t *testing.T) {
	server := httptest.NewUnstartedServer(guarded(func(r *http.Request) bool { return len(r.TLS.PeerCertificates) == 1 }))
	server.TLS, server.Config.ErrorLog = &tls.Config{ClientAuth: tls.RequestClientCert}, log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	certFile := standin.Write(t, filepath.Join(t.TempDir(), "crt"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	keyFile := standin.Write(t, filepath.Join(t.TempDir(), "key"), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))

	assert.ErrorContains(t, ask(t, standin.Open(t, "", prometheusAt, server.URL)), "unknown authority")
	assert.ErrorContains(t, ask(t, standin.Open(t, "", prometheusAt+"tls: {ca: {file: '%s'}}", server.URL, certFile)), "HTTP 401")
	assert.NoError(t, ask(t, standin.Open(t, "", prometheusAt+"tls: {ca: {file: '%s'}, cert: {file: '%[2]s'}, key: {file: '%s'}}", server.URL, certFile, keyFile)))
}

func TestOAuth2(t *testing.T) {
	const entry = prometheusAt + "oauth2: {tokenURL: '%s', clientID: me, clientSecret: {file: token}, scopes: [read], params: {audience: metrics}}"
	address := standin.Serve(t, bearer("issued"))

	t.Run("one token serves many queries", func(t *testing.T) {
		var issued atomic.Int64
		set := standin.Open(t, "", entry, address, standin.Serve(t, func(w http.ResponseWriter, r *http.Request) {
			id, secret, _ := r.BasicAuth()
			assert.Equal(t, []string{"me", standin.Password, "client_credentials", "read", "metrics"},
				[]string{id, secret, r.FormValue("grant_type"), r.FormValue("scope"), r.FormValue("audience")})
			issued.Add(1)
			w.Header().Set("Content-Type", "application/json")
			standin.Reply(w, 200, object{"access_token": "issued", "expires_in": 3600})
		}))
		var queries errgroup.Group
		for range 8 {
			queries.Go(func() error { return ask(t, set) })
		}
		require.NoError(t, queries.Wait())
		assert.EqualValues(t, 1, issued.Load())
	})
	t.Run("a refusal does not repeat the secret", func(t *testing.T) {
		err := ask(t, standin.Open(t, "", entry, address, standin.Serve(t, func(w http.ResponseWriter, _ *http.Request) {
			standin.Reply(w, 401, object{"error": "invalid_client", "error_description": standin.Password + " is wrong"})
		})))
		require.ErrorContains(t, err, "HTTP 401, invalid_client")
		assert.NotContains(t, err.Error(), standin.Password)
	})
}

func TestAGoogleServiceAccount(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	require.NoError(t, err)
	issuer := standin.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		claims := jwt.MapClaims{}
		_, err := jwt.ParseWithClaims(r.FormValue("assertion"), claims, func(*jwt.Token) (any, error) { return &key.PublicKey, nil },
			jwt.WithIssuer("me@example.com"), jwt.WithAudience("http://"+r.Host))
		assert.NoError(t, err)
		assert.Equal(t, "https://www.googleapis.com/auth/monitoring.read", claims["scope"])
		assert.Equal(t, "urn:ietf:params:oauth:grant-type:jwt-bearer", r.FormValue("grant_type"))
		standin.Reply(w, 200, object{"access_token": "issued", "expires_in": 3600})
	})
	stored, err := json.Marshal(object{
		"type": "service_account", "client_email": "me@example.com", "token_uri": issuer,
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
	})
	require.NoError(t, err)
	t.Setenv("GOOGLE_KEY", string(stored))
	assert.NoError(t, ask(t, standin.Open(t, "", prometheusAt+"google: {serviceAccountKey: {env: GOOGLE_KEY}}", standin.Serve(t, bearer("issued")))))
}

func TestAnAWSRoleFromThePodsEnvironment(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_REGION", "eu-west-1")
	t.Setenv("AWS_ROLE_ARN", "arn:aws:iam::1:role/haldane")
	token := standin.Write(t, filepath.Join(t.TempDir(), "token"), "expired")
	t.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", token)
	sts := standin.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("WebIdentityToken") != "identity" || r.FormValue("RoleArn") != "arn:aws:iam::1:role/haldane" {
			w.WriteHeader(http.StatusBadRequest)
			_, _ = io.WriteString(w, "<ErrorResponse><Error><Code>ExpiredTokenException</Code></Error></ErrorResponse>")
			return
		}
		_, _ = fmt.Fprintf(w, `<AssumeRoleWithWebIdentityResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><AssumeRoleWithWebIdentityResult>
			<Credentials><AccessKeyId>AKID</AccessKeyId><SecretAccessKey>lent</SecretAccessKey><SessionToken>session</SessionToken>
			<Expiration>%s</Expiration></Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`,
			time.Now().Add(time.Hour).Format(time.RFC3339))
	})
	address := standin.Serve(t, guarded(func(r *http.Request) bool {
		body, _ := io.ReadAll(r.Body)
		return standin.SignedWith(r, body, "lent", "aps") && r.Header.Get("X-Amz-Security-Token") == "session"
	}))
	set := standin.Open(t, "", prometheusAt+"aws: {stsAddress: '%s'}", address, sts)
	require.ErrorContains(t, ask(t, set), "cannot get AWS keys: HTTP 400: ExpiredTokenException")
	standin.Write(t, token, "identity")
	assert.NoError(t, ask(t, set))
}
