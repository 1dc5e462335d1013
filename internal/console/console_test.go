package console

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/client-go/rest"

	"github.com/haldane-dev/haldane/internal/api/records"
	"github.com/haldane-dev/haldane/rollout/status"
)

const apiToken = "0123456789abcdef"

// standIn is an API server with an app in each of two namespaces. It knows one viewer, ada, whose rights are in prod.
// lab/e2e has the console on a real one.
type standIn struct{ requests, lists atomic.Int32 }

func (s *standIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.requests.Add(1)
	w.Header().Set("Content-Type", "application/json")
	answer := func(text string) { _, _ = io.WriteString(w, text) }
	switch caller := r.Header.Get("Authorization"); {
	case caller == "Bearer daemon" && r.URL.Path == "/apis/haldane.dev/v1alpha1/canaries":
		s.lists.Add(1)
		answer(`{"items": [{"metadata": {"namespace": "prod", "name": "shop"}, "spec": {"deployment": "shop"}},
			{"metadata": {"namespace": "vault", "name": "payroll"}, "spec": {"deployment": "payroll"}}]}`)
	case caller == "Bearer daemon" && (strings.Contains(r.URL.Path, "haldane.dev") || strings.HasSuffix(r.URL.Path, "/deployments")) && r.URL.Query().Has("limit"):
		answer(`{"items": []}`)
	case caller != "Bearer ada-token":
		w.WriteHeader(http.StatusUnauthorized)
	case strings.HasSuffix(r.URL.Path, "/selfsubjectreviews"):
		answer(`{"status": {"userInfo": {"username": "ada"}}}`)
	default:
		var review authorizationv1.SelfSubjectAccessReview
		review.Status.Allowed = json.NewDecoder(r.Body).Decode(&review) == nil && review.Spec.ResourceAttributes.Namespace == "prod"
		_ = json.NewEncoder(w).Encode(review)
	}
}

func start(t *testing.T, o Options) (*Console, *standIn) {
	kubernetes := &standIn{}
	server := httptest.NewServer(kubernetes)
	t.Cleanup(server.Close)
	var err error
	o.Cluster, err = status.Connect(&rest.Config{Host: server.URL, BearerToken: "daemon", QPS: -1, ContentConfig: rest.ContentConfig{ContentType: "application/json"}})
	require.NoError(t, err)
	return New(o), kubernetes
}

// call takes a method and a path, a form, and headers in pairs.
func call(c *Console, line string, form url.Values, headers ...string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(line, " ")
	r := httptest.NewRequest(method, "http://localhost:8090"+path, strings.NewReader(form.Encode()))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		if r.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			r.Host = headers[i+1]
		}
	}
	w := httptest.NewRecorder()
	c.ServeHTTP(w, r)
	return w
}

func TestKubernetesIsAskedOnlyWhileSomeoneLooks(t *testing.T) {
	c, kubernetes := start(t, Options{LocalOnly: true})
	c.fleet.Fresh = c.fleet.Idle // so that a slow machine reads no second time
	assert.Zero(t, kubernetes.requests.Load())
	first := call(c, "GET /", nil)
	assert.Contains(t, first.Body.String(), "payroll")
	assert.Contains(t, first.Header().Get("Content-Security-Policy"), "default-src 'none'")
	assert.NotContains(t, call(c, "GET /?q=shop", nil).Body.String(), "payroll")
	assert.Equal(t, http.StatusNotModified, call(c, "GET /", nil, "If-None-Match", first.Header().Get("ETag")).Code)
	assert.EqualValues(t, 2, kubernetes.requests.Load(), "the Canaries and the Leases")
}

func TestOtherSitesAreRefusedBeforeAnythingIsSent(t *testing.T) {
	c, kubernetes := start(t, Options{LocalOnly: true})
	for _, headers := range [][]string{
		{"Host", "rebound.example:8090", "Sec-Fetch-Site", "same-origin"}, {"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"},
		{"Origin", "http://localhost:3000"}, {"Origin", "null"}, {"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "iframe"},
	} {
		for _, line := range []string{"GET /", "POST /apps/prod/shop/commands", "POST /sign-in", "POST /sign-out"} {
			assert.Equal(t, http.StatusForbidden, call(c, line, nil, append(headers, "Authorization", "Bearer ada-token")...).Code, "%s %s", line, headers)
		}
	}
	link := []string{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document"}
	assert.Equal(t, http.StatusForbidden, call(c, "POST /apps/prod/shop/commands", nil, link...).Code)
	assert.Equal(t, http.StatusUnauthorized, call(c, "POST /apps/prod/shop/commands", nil).Code)
	assert.Zero(t, kubernetes.requests.Load())
	assert.Equal(t, http.StatusOK, call(c, "GET /", nil, link...).Code)
}

func TestTheReportShowsOnlyWhatTheViewerMayRead(t *testing.T) {
	c, _ := start(t, Options{Token: apiToken})
	assert.Equal(t, http.StatusUnauthorized, call(c, "GET /report", nil).Code)
	assert.Contains(t, call(c, "GET /report", nil, "Authorization", "Bearer "+apiToken).Body.String(), "payroll")
	own := call(c, "GET /report", nil, "Authorization", "Bearer ada-token").Body.String()
	assert.Contains(t, own, "/apps/prod/shop")
	assert.Contains(t, own, "you may not list ClusterCanaryPolicies")
	assert.NotContains(t, own, "payroll")
	assert.NotContains(t, call(c, "GET /report?namespace=vault", nil, "Authorization", "Bearer ada-token").Body.String(), "payroll")
}

func TestBehindATokenAViewerSeesWhatTheirCredentialAllows(t *testing.T) {
	c, kubernetes := start(t, Options{Token: apiToken})
	for _, path := range []string{"/", "/apps/prod/shop", "/apps/prod/shop/evidence.html"} {
		assert.Equal(t, http.StatusUnauthorized, call(c, "GET "+path, nil).Code, path)
		assert.Equal(t, http.StatusUnauthorized, call(c, "GET "+path, nil, "Authorization", "Bearer guess").Code, path)
	}
	assert.Zero(t, kubernetes.lists.Load())

	assert.Contains(t, call(c, "GET /", nil, "Authorization", "Bearer "+apiToken).Body.String(), "payroll")
	assert.Equal(t, http.StatusUnauthorized, call(c, "POST /apps/prod/shop/commands", nil, "Authorization", "Bearer "+apiToken).Code)

	own := call(c, "GET /", nil, "X-Forwarded-Access-Token", "ada-token").Body.String()
	assert.Contains(t, own, "/apps/prod/shop")
	assert.NotContains(t, own, "payroll")
	assert.Equal(t, http.StatusForbidden, call(c, "GET /apps/vault/payroll", nil, "Authorization", "Bearer ada-token").Code)
}

func TestTheCookieIsSealedAndLeadsOnlyToOwnPages(t *testing.T) {
	c, _ := start(t, Options{LocalOnly: true})
	signIn := func(token, next string) *httptest.ResponseRecorder {
		return call(c, "POST /sign-in", url.Values{"token": {token}, "next": {next}}, "X-Forwarded-Proto", "https")
	}
	for _, token := range []string{"", "guess", "ada-token\r\nX: y", strings.Repeat("x", 3000)} {
		refused := signIn(token, "/")
		assert.Equal(t, http.StatusUnauthorized, refused.Code)
		assert.Empty(t, refused.Header().Get("Set-Cookie"))
	}
	for next, want := range map[string]string{"/apps/prod/shop?rollout=shop-2": "/apps/prod/shop?rollout=shop-2", "//other.example": "/", `/\other.example`: "/", "https://other.example": "/"} {
		assert.Equal(t, want, signIn("ada-token", next).Header().Get("Location"))
	}
	cookie, attributes, _ := strings.Cut(signIn(" Bearer ada-token\n", "/").Header().Get("Set-Cookie"), ";")
	assert.Equal(t, " Path=/; HttpOnly; Secure; SameSite=Strict", attributes)
	assert.Contains(t, call(c, "GET /", nil, "Cookie", cookie).Body.String(), "Signed in as ada")
	other, _ := start(t, Options{LocalOnly: true})
	assert.NotContains(t, call(other, "GET /", nil, "Cookie", cookie).Body.String(), "Signed in as")
	assert.Contains(t, call(c, "POST /sign-out", nil).Header().Get("Set-Cookie"), "Max-Age=0")
}

func TestTheKeyLeavesTheAddress(t *testing.T) {
	c, _ := start(t, Options{LocalOnly: true, Key: "KEY"})
	opened := call(c, "GET /apps/prod/shop?key=KEY&phase=first", nil)
	assert.Equal(t, "/apps/prod/shop?phase=first", opened.Header().Get("Location"))
	assert.NotEmpty(t, opened.Header().Get("Set-Cookie"))
	assert.Empty(t, call(c, "GET /?key=guess", nil).Header().Get("Set-Cookie"))
}

func signedIn(c *Console, token string) (cookie string) {
	cookie, _, _ = strings.Cut(call(c, "POST /sign-in", url.Values{"token": {token}}).Header().Get("Set-Cookie"), ";")
	return cookie
}

func TestSigningOutEndsTheSessionEverywhere(t *testing.T) {
	shared := Options{Token: apiToken, Sessions: records.OpenMemory(records.Limits{Records: 100, Bytes: 1 << 20})}
	first, _ := start(t, shared)
	second, _ := start(t, shared)
	for _, token := range []string{"ada-token", apiToken} {
		cookie, otherBrowser := signedIn(first, token), signedIn(first, token)
		require.Equal(t, http.StatusOK, call(second, "GET /", nil, "Cookie", cookie).Code)
		require.Equal(t, http.StatusSeeOther, call(first, "POST /sign-out", nil, "Cookie", cookie).Code)
		restarted, _ := start(t, shared)
		for _, replica := range []*Console{first, second, restarted} {
			assert.Equal(t, http.StatusUnauthorized, call(replica, "GET /", nil, "Cookie", cookie).Code)
			assert.Equal(t, http.StatusUnauthorized, call(replica, "POST /apps/prod/shop/commands", nil, "Cookie", cookie).Code)
			assert.Equal(t, http.StatusOK, call(replica, "GET /", nil, "Cookie", otherBrowser).Code)
		}
	}

	local, _ := start(t, Options{LocalOnly: true})
	cookie := signedIn(local, "ada-token")
	call(local, "POST /sign-out", nil, "Cookie", cookie)
	assert.Equal(t, http.StatusUnauthorized, call(local, "POST /apps/prod/shop/commands", nil, "Cookie", cookie).Code)
}

func TestOneUserCannotFillTheStoreWithSessions(t *testing.T) {
	store := records.OpenMemory(records.Limits{Records: 100, Bytes: 1 << 20})
	c, _ := start(t, Options{Token: apiToken, Sessions: store})
	another := signedIn(c, apiToken)
	for range 2 * maxSessions {
		signedIn(c, "ada-token")
	}
	assert.Len(t, store.List(sessionKind), maxSessions+1)
	assert.Equal(t, http.StatusOK, call(c, "GET /", nil, "Cookie", another).Code)
}
