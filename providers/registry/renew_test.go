package registry_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/haldane-dev/haldane/lab/providers/standin"
	"github.com/haldane-dev/haldane/providers/registry"
)

// These tests run on a clock that moves when everything waits, and their servers run outside it.

const (
	issuedLife = 10 * time.Minute
	fromSecret = "bearerToken: {secret: {namespace: haldane, name: metrics, key: token}}"
)

// serveClosing keeps no connection open, since one that is being read would stop the clock.
func serveClosing(t *testing.T, handler http.HandlerFunc) string {
	return standin.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Connection", "close")
		handler(w, r)
	})
}

// issuer stands in for an OAuth2 server, for AWS's STS and for the API server. It also has a store that takes what it issues.
type issuer struct {
	address, store string
	// status is what it answers with, and now is the test's time in Unix seconds.
	status, now, asked atomic.Int64
}

func newIssuer(t *testing.T) *issuer {
	i := &issuer{}
	i.status.Store(http.StatusOK)
	i.store = serveClosing(t, guarded(func(r *http.Request) bool {
		return r.Header.Get("Authorization") == "Bearer issued" || r.Header.Get("X-Amz-Security-Token") == "issued"
	}))
	i.address = serveClosing(t, func(w http.ResponseWriter, r *http.Request) {
		i.asked.Add(1)
		w.Header().Set("Content-Type", "application/json")
		switch status := int(i.status.Load()); {
		case status != http.StatusOK:
			standin.Reply(w, status, nil)
		case strings.Contains(r.URL.Path, "/secrets/"):
			standin.Reply(w, status, object{"data": object{"token": []byte("issued")}})
		case r.FormValue("RoleArn") != "":
			_, _ = fmt.Fprintf(w, `<R><AssumeRoleWithWebIdentityResult><Credentials><AccessKeyId>AKID</AccessKeyId>
				<SecretAccessKey>lent</SecretAccessKey><SessionToken>issued</SessionToken><Expiration>%s</Expiration>
				</Credentials></AssumeRoleWithWebIdentityResult></R>`, time.Unix(i.now.Load(), 0).Add(issuedLife).Format(time.RFC3339))
		default:
			standin.Reply(w, status, object{"access_token": "issued", "expires_in": issuedLife.Seconds()})
		}
	})
	return i
}

// open returns a provider that has been issued its credential.
func (i *issuer) open(t *testing.T, credential string) *registry.Set {
	i.now.Store(time.Now().Unix())
	set := standin.Open(t, i.address, prometheusAt+strings.ReplaceAll(credential, "ISSUER", i.address), i.store)
	require.NoError(t, ask(t, set))
	return set
}

func (i *issuer) googleKey(t *testing.T) string {
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	require.NoError(t, err)
	text, err := json.Marshal(object{
		"type": "service_account", "client_email": "me@example.com", "token_uri": i.address,
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
	})
	require.NoError(t, err)
	return string(text)
}

func issuedCredentials() map[string]string {
	return map[string]string{
		"OAuth2": "oauth2: {tokenURL: 'ISSUER', clientID: me, clientSecret: {file: token}}",
		"Google": "google: {serviceAccountKey: {env: GOOGLE_KEY}}",
		"AWS":    "aws: {region: eu-west-1, roleARN: role, webIdentityToken: {file: token}, stsAddress: 'ISSUER'}",
	}
}

// This one runs on the real clock, since a read from the network would stop the other.
func TestAnIssuerThatHangsIsGivenUpOn(t *testing.T) {
	for name, credential := range issuedCredentials() {
		t.Run(name, func(t *testing.T) {
			i := newIssuer(t)
			i.address = standin.Serve(t, func(_ http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				<-r.Context().Done()
			})
			t.Setenv("GOOGLE_KEY", i.googleKey(t))
			set := standin.Open(t, "", prometheusAt+strings.ReplaceAll(credential, "ISSUER", i.address)+", timeout: 20ms", i.store)
			for range 6 { // the first run out of time themselves, and the later ones get the renewal's error
				assert.ErrorContains(t, ask(t, set), "no answer in time")
			}
		})
	}
}

func TestAnIssuedCredentialServesUntilItExpiresThoughItCannotBeRenewed(t *testing.T) {
	for name, credential := range issuedCredentials() {
		for _, status := range []int64{http.StatusServiceUnavailable, http.StatusUnauthorized} {
			t.Run(fmt.Sprint(name, status), func(t *testing.T) {
				i := newIssuer(t)
				t.Setenv("GOOGLE_KEY", i.googleKey(t))
				synctest.Test(t, func(t *testing.T) {
					set := i.open(t, credential)
					i.status.Store(status)
					time.Sleep(issuedLife - 31*time.Second)
					for range 60 {
						time.Sleep(500 * time.Millisecond)
						require.NoError(t, ask(t, set))
					}
					// The OAuth2 library sends each request in two styles.
					assert.LessOrEqual(t, i.asked.Load(), int64(1+2*6), "it asks at once, and after 0, 1, 2, 4 and 8 s")
					assert.Greater(t, i.asked.Load(), int64(2))

					time.Sleep(time.Second)
					require.ErrorContains(t, ask(t, set), fmt.Sprint("HTTP ", status))
					i.status.Store(http.StatusOK)
					i.now.Store(time.Now().Unix())
					time.Sleep(time.Minute)
					assert.NoError(t, ask(t, set))
				})
			})
		}
	}
}

func TestAFailedRenewalIsLoggedOnceWhileTheOldCredentialServes(t *testing.T) {
	var logged strings.Builder
	defer log.SetOutput(log.Writer())
	log.SetOutput(&logged)
	i := newIssuer(t)
	synctest.Test(t, func(t *testing.T) {
		set := i.open(t, "oauth2: {tokenURL: 'ISSUER', clientID: me, clientSecret: {file: token}}")
		i.status.Store(http.StatusUnauthorized)
		time.Sleep(issuedLife - time.Minute)
		for range 5 { // only the first two come to a renewal
			require.NoError(t, ask(t, set))
		}
		time.Sleep(time.Minute)
		require.Error(t, ask(t, set))
	})
	const line = "cannot renew an OAuth2 token, so the old value stays in use: the issuer answered HTTP 401\n"
	assert.Equal(t, 2, strings.Count(logged.String(), line), logged.String())
	assert.NotContains(t, logged.String(), standin.Password)
}

func TestAnIssuerThatNeverAnsweredIsNotAskedForEachQuery(t *testing.T) {
	i := newIssuer(t)
	i.status.Store(http.StatusNotFound)
	synctest.Test(t, func(t *testing.T) {
		set := standin.Open(t, i.address, prometheusAt+fromSecret, i.store)
		for range 20 {
			require.ErrorContains(t, ask(t, set), "HTTP 404")
		}
		assert.EqualValues(t, 2, i.asked.Load())
	})
}

func TestASecretOutlastsAnOutageButNotItsDeletionOrTheLossOfTheRightToIt(t *testing.T) {
	for status, serves := range map[int64]bool{503: true, 429: true, 401: true, 403: false, 404: false} {
		i := newIssuer(t)
		synctest.Test(t, func(t *testing.T) {
			set := i.open(t, fromSecret)
			// What was withdrawn does not come back with a later outage.
			for _, answer := range []int64{status, 503} {
				i.status.Store(answer)
				time.Sleep(time.Hour)
				assert.Equal(t, serves, ask(t, set) == nil, "after %d", status)
			}
			i.status.Store(http.StatusOK)
			time.Sleep(time.Minute)
			assert.NoError(t, ask(t, set))
		})
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestARenewalThatHangsHoldsUpQueriesOnlyBriefly(t *testing.T) {
	store := serveClosing(t, bearer("issued"))
	synctest.Test(t, func(t *testing.T) {
		var hangs atomic.Bool
		apiServer := roundTripper(func(r *http.Request) (*http.Response, error) {
			if hangs.Load() {
				<-r.Context().Done()
			}
			answer := httptest.NewRecorder()
			standin.Reply(answer, http.StatusOK, object{"data": object{"token": []byte("issued")}})
			return answer.Result(), r.Context().Err()
		})
		text := fmt.Sprintf("providers: [{name: a, "+prometheusAt+fromSecret+"}]", store)
		flags := registry.Flags{File: standin.Write(t, filepath.Join(t.TempDir(), "providers.yaml"), text)}
		flags.Cluster = func() (*rest.Config, error) {
			return &rest.Config{Host: "http://127.0.0.1:1", Transport: apiServer}, nil
		}
		set, err := flags.Open(t.Context())
		require.NoError(t, err)
		require.NoError(t, ask(t, set))

		hangs.Store(true)
		time.Sleep(time.Minute)
		began := time.Now()
		for range 3 {
			assert.NoError(t, ask(t, set))
		}
		assert.Equal(t, time.Second, time.Since(began))
		time.Sleep(time.Minute) // for the renewal to give up
	})
}

func TestATokenFileOutlastsARewriteButNotItsDeletion(t *testing.T) {
	store := serveClosing(t, bearer("issued"))
	synctest.Test(t, func(t *testing.T) {
		path := standin.Write(t, filepath.Join(t.TempDir(), "token"), "issued")
		set := standin.Open(t, "", prometheusAt+"bearerToken: {file: '%s'}", store, path)
		standin.Write(t, path, "")
		assert.NoError(t, ask(t, set))
		require.NoError(t, os.Remove(path))
		time.Sleep(time.Minute)
		assert.NoError(t, ask(t, set))
		time.Sleep(time.Minute)
		assert.ErrorContains(t, ask(t, set), "no such file")
		standin.Write(t, path, "issued")
		assert.NoError(t, ask(t, set))
	})
}
