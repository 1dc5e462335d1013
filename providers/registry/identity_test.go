package registry_test

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/lab/providers/standin"
)

// TestMain keeps the clouds' libraries from this machine's own credentials, and from any real metadata service.
func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if cloud, _, _ := strings.Cut(name, "_"); cloud == "AWS" || cloud == "AZURE" || cloud == "GOOGLE" {
			_ = os.Unsetenv(name)
		}
	}
	for name, value := range map[string]string{
		"HOME": os.DevNull, "AWS_EC2_METADATA_DISABLED": "true", "GCE_METADATA_HOST": "127.0.0.1:1", "AZURE_TOKEN_CREDENTIALS": "WorkloadIdentityCredential",
	} {
		_ = os.Setenv(name, value)
	}
	m.Run()
}

func signedBy(secret, session string) http.HandlerFunc {
	return guarded(func(r *http.Request) bool {
		body, _ := io.ReadAll(r.Body)
		return standin.SignedWith(r, body, secret, "aps") && r.Header.Get("X-Amz-Security-Token") == session
	})
}

// podIdentityAgent sets up what EKS gives a pod, and returns the path of its token.
func podIdentityAgent(t *testing.T) string {
	token := standin.Write(t, filepath.Join(t.TempDir(), "token"), "identity")
	t.Setenv("AWS_REGION", "eu-west-1")
	t.Setenv("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", token)
	t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", standin.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if given := r.Header.Get("Authorization"); given != "identity" {
			standin.Reply(w, 400, object{"code": "InvalidToken", "message": given})
			return
		}
		standin.Reply(w, 200, object{"AccessKeyId": "AKID", "SecretAccessKey": "lent", "Token": "session", "Expiration": time.Now().Add(6 * time.Hour)})
	})+"/v1/credentials")
	return token
}

func TestEKSPodIdentity(t *testing.T) {
	token := standin.Write(t, podIdentityAgent(t), standin.Password)
	set := standin.Open(t, "", prometheusAt+"aws: {}", standin.Serve(t, signedBy("lent", "session")))
	err := ask(t, set)
	require.ErrorContains(t, err, "InvalidToken")
	assert.NotContains(t, err.Error(), standin.Password)
	standin.Write(t, token, "identity")
	assert.NoError(t, ask(t, set))
}

func TestThePodsIdentityAssumesAnotherRole(t *testing.T) {
	podIdentityAgent(t)
	sts := standin.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, []string{"AssumeRole", "other", "session"}, []string{r.FormValue("Action"), r.FormValue("RoleArn"), r.Header.Get("X-Amz-Security-Token")})
		_, _ = fmt.Fprintf(w, `<R><AssumeRoleResult><Credentials><AccessKeyId>AKID</AccessKeyId><SecretAccessKey>second</SecretAccessKey>
			<SessionToken>other</SessionToken><Expiration>%s</Expiration></Credentials></AssumeRoleResult></R>`, time.Now().Add(time.Hour).UTC().Format(time.RFC3339))
	})
	assert.NoError(t, ask(t, standin.Open(t, "", prometheusAt+"aws: {roleARN: other, stsAddress: '%s'}", standin.Serve(t, signedBy("second", "other")), sts)))
}

func TestAWSKeysFromTheEnvironment(t *testing.T) {
	const entry = prometheusAt + "aws: {region: eu-west-1}"
	address := standin.Serve(t, signedBy("own", ""))
	require.ErrorContains(t, ask(t, standin.Open(t, "", entry, address)), "give the pod a role")
	t.Setenv("AWS_ACCESS_KEY_ID", "AKID")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "own")
	assert.NoError(t, ask(t, standin.Open(t, "", entry, address)))
}

func TestGKEWorkloadIdentity(t *testing.T) {
	t.Setenv("GCE_METADATA_HOST", strings.TrimPrefix(standin.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/computeMetadata/v1/instance/service-accounts/default/token" || r.Header.Get("Metadata-Flavor") != "Google" {
			http.NotFound(w, r)
			return
		}
		standin.Reply(w, 200, object{"access_token": "issued", "expires_in": 3600, "token_type": "Bearer"})
	}), "http://"))
	assert.NoError(t, ask(t, standin.Open(t, "", prometheusAt+"google: {}", standin.Serve(t, bearer("issued")))))
}

func TestAzureWorkloadIdentity(t *testing.T) {
	entra := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch tenant := "https://" + r.Host + "/tenant"; {
		case r.URL.Path == "/tenant/v2.0/.well-known/openid-configuration":
			standin.Reply(w, 200, object{"token_endpoint": tenant + "/oauth2/v2.0/token", "authorization_endpoint": tenant + "/authorize", "issuer": tenant + "/v2.0"})
		case r.FormValue("client_assertion") != "identity":
			standin.Reply(w, 401, object{"error": "invalid_client", "error_description": "AADSTS700213: no match for " + r.FormValue("client_assertion")})
		default:
			assert.Contains(t, r.FormValue("scope"), "https://prometheus.monitor.azure.com/.default")
			standin.Reply(w, 200, object{"access_token": "issued", "expires_in": 3600})
		}
	}))
	defer entra.Close()
	ca := standin.Write(t, filepath.Join(t.TempDir(), "ca"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: entra.Certificate().Raw})))
	token := standin.Write(t, filepath.Join(t.TempDir(), "token"), standin.Password)
	for name, value := range map[string]string{"AUTHORITY_HOST": entra.URL, "TENANT_ID": "tenant", "CLIENT_ID": "haldane", "FEDERATED_TOKEN_FILE": token} {
		t.Setenv("AZURE_"+name, value)
	}
	set := standin.Open(t, "", prometheusAt+"azure: {tls: {ca: {file: '%s'}}}", standin.Serve(t, bearer("issued")), ca)
	err := ask(t, set)
	require.ErrorContains(t, err, "HTTP 401, invalid_client, AADSTS700213")
	assert.NotContains(t, err.Error(), standin.Password)
	standin.Write(t, token, "identity")
	assert.NoError(t, ask(t, set))
}

func TestNoCloudIsAskedUnlessTheFileSaysSo(t *testing.T) {
	cloud := standin.Serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a cloud was asked for credentials") })
	t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", cloud)
	t.Setenv("GCE_METADATA_HOST", strings.TrimPrefix(cloud, "http://"))
	assert.NoError(t, ask(t, standin.Open(t, "", prometheusAt, standin.Serve(t, signedOut))))
}

func signedOut(w http.ResponseWriter, r *http.Request) {
	guarded(func(r *http.Request) bool { return r.Header.Get("Authorization") == "" })(w, r)
}
