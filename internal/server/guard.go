package server

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/haldane-dev/haldane/internal/api/wire"
)

// guard decides who may call.
type guard struct {
	token string
	// localOnly is set where only being on this machine lets a caller in. A web page can borrow that from its
	// visitor, by pointing a name of its own at 127.0.0.1.
	localOnly bool
}

// check returns the request as its handler is to see it.
func (g guard) check(r *http.Request) (*http.Request, error) {
	sent := wire.TokenOf(r)
	namespace, _, _ := strings.Cut(sent, ".")
	switch {
	case g.localOnly && !wire.IsLoopback((&url.URL{Host: r.Host}).Hostname()):
		return nil, wire.Errorf(http.StatusForbidden, "without a token, the API answers only to localhost or a loopback address, not to %.80q", r.Host)
	case wire.FromAnotherSite(r):
		return nil, wire.Errorf(http.StatusForbidden, "a web page from another site may not call the API")
	case g.token == "" || wire.SameToken(sent, g.token):
		return r, nil
	case namespace == "" || !wire.SameToken(sent, wire.TenantToken(g.token, namespace)):
		return nil, wire.Errorf(http.StatusUnauthorized, "send the API's token, as `Authorization: Bearer TOKEN` or as the password of basic authentication")
	case !slices.ContainsFunc([]string{"/v1/analyses", "/argo", "/flagger/", "/openapi.yaml"}, func(path string) bool { return strings.HasPrefix(r.URL.Path, path) }):
		return nil, wire.Errorf(http.StatusForbidden, "a namespace's token works only for /v1/analyses, /argo and /flagger: Kayenta's queries and configs belong to no namespace")
	}
	return r.WithContext(wire.WithTenant(r.Context(), namespace)), nil
}
