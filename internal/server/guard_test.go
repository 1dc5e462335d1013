package server

import (
	"encoding/base64"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const token = "0123456789abcdef"

func fileWith(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// The options are checked apart from listening, so no test binds beyond loopback.
func TestBeyondLoopbackTakesATokenOrTheFlag(t *testing.T) {
	t.Setenv(TokenVariable, "")
	for _, address := range []string{":8090", "0.0.0.0:8090", "[::]:8090", "192.0.2.1:8090", "localhost.example:8090"} {
		_, err := (&Options{Listen: address}).guard()
		assert.ErrorContains(t, err, "is not a loopback address", address)
		_, err = (&Options{Listen: address, AllowAnonymous: true}).guard()
		assert.NoError(t, err)
		_, err = (&Options{Listen: address, TokenFile: fileWith(t, token)}).guard()
		assert.NoError(t, err)
	}
	for _, address := range []string{"127.0.0.1:0", "[::1]:0", "localhost:0"} {
		g, err := (&Options{Listen: address}).guard()
		assert.NoError(t, err)
		assert.True(t, g.localOnly)
	}
	for _, content := range []string{"", "\n", "short", "two words, each long enough"} {
		_, err := (&Options{Listen: ":8090", TokenFile: fileWith(t, content)}).guard()
		assert.ErrorContains(t, err, "at least 16")
	}
	t.Setenv(TokenVariable, token)
	g, err := (&Options{Listen: ":8090"}).guard()
	assert.NoError(t, err)
	assert.Equal(t, guard{token: token}, g)
	_, err = (&Options{Listen: ":8090", AllowAnonymous: true}).guard()
	assert.ErrorContains(t, err, "cannot be used with a token")
}

func TestEveryRouteButHealthWantsTheToken(t *testing.T) {
	t.Parallel()
	s := serve(t, "", func(o *Options) { o.TokenFile = fileWith(t, "\uFEFF"+token+"\r\n") })
	routes, _ := Backend{}.assemble(nil)
	for _, route := range routes {
		want := http.StatusUnauthorized
		if route.Pattern == healthRoute {
			want = http.StatusOK
		}
		assert.Equal(t, want, s.call(strings.NewReplacer("{", "", "}", "").Replace(route.Pattern), nil).status, route.Pattern)
	}
	for _, page := range []string{"GET /", "GET /analyses", "GET /analyses/id", "GET /analyses/id/evidence.html"} {
		assert.Equal(t, http.StatusUnauthorized, s.call(page, nil).status, page)
	}
	assert.Contains(t, s.call("GET /", nil, "Authorization", "Bearer "+token).text, "There are no analyses yet")
	basic := func(text string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(text)) }
	for header, want := range map[string]int{
		"Bearer " + token: 200, "bearer " + token: 200, basic("any:" + token): 200,
		"Bearer " + token + "x": 401, "Bearer ": 401, token: 401, basic(token + ":"): 401,
	} {
		assert.Equal(t, want, s.call("GET /canaryConfig", nil, "Authorization", header, "Host", "haldane.example").status, header)
	}
}

func TestWebPagesCannotBorrowTheLoopbackListener(t *testing.T) {
	t.Parallel()
	s, config := serve(t, ""), object{"name": "shop", "applications": []string{"shop"}}
	for _, headers := range [][]string{
		{"Host", "rebound.example:8090"},
		{"Host", "127.0.0.1.example"},
		{"Host", "rebound.example", "Sec-Fetch-Site", "same-origin"},
		{"Sec-Fetch-Site", "cross-site"},
		{"Sec-Fetch-Site", "same-site"},
		{"Origin", "http://other.example"},
		{"Origin", "null"},
	} {
		assert.Equal(t, http.StatusForbidden, s.call("POST /kayenta/canaryConfig", config, headers...).status, headers)
		assert.Equal(t, http.StatusForbidden, s.call("GET /v1/analyses", nil, headers...).status, headers)
		assert.Equal(t, http.StatusForbidden, s.call("GET /", nil, headers...).status, headers)
	}
	assert.Equal(t, http.StatusForbidden, s.call("POST /kayenta/canaryConfig", config, "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document").status)
	assert.Empty(t, s.ok("GET /kayenta/canaryConfig", nil).at(""))
	for _, headers := range [][]string{
		{"Host", "localhost:8090"}, {"Host", "[::1]:8090"}, {"Origin", s.url}, {"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document"},
	} {
		assert.Equal(t, http.StatusOK, s.call("GET /v1/analyses", nil, headers...).status, headers)
	}

	open := serve(t, "", func(o *Options) { o.AllowAnonymous = true })
	assert.Equal(t, http.StatusOK, open.call("GET /v1/analyses", nil, "Host", "haldane.haldane-system:8090").status)
	assert.Equal(t, http.StatusForbidden, open.call("POST /kayenta/canaryConfig", config, "Sec-Fetch-Site", "cross-site").status)
}
