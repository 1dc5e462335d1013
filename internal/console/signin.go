package console

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/haldane-dev/haldane/internal/api/wire"
	"github.com/haldane-dev/haldane/internal/console/page"
	"github.com/haldane-dev/haldane/rollout/status"
)

// maxCookieToken is what fits into a browser's 4,096 bytes, once sealed.
const maxCookieToken = 2900

// cookieName has the port in it, so that consoles of two clusters can be open side by side.
func cookieName(r *http.Request) string { return "haldane" + (&url.URL{Host: r.Host}).Port() }

// setSession ends the visit's session and, given a credential, begins another.
func (c *Console) setSession(v *visit, user, credential string) (err error) {
	if err := c.sessions.end(v.Context(), v.session); err != nil {
		return err
	}
	cookie := &http.Cookie{
		Name: cookieName(v.Request), Path: "/", HttpOnly: true, SameSite: http.SameSiteStrictMode, MaxAge: -1,
		Secure: v.TLS != nil || v.Header.Get("X-Forwarded-Proto") == "https" || strings.HasPrefix(v.Header.Get("Origin"), "https:"),
	}
	if credential != "" {
		cookie.MaxAge = 0
		if cookie.Value, err = c.sessions.begin(v.Context(), user, credential); err != nil {
			return err
		}
	}
	http.SetCookie(v.w, cookie)
	return nil
}

// plausible reports whether a text can go into a header.
func plausible(token string) bool {
	return token != "" && !strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' })
}

// bringsKey reports whether the address has the key of haldane console.
func (c *Console) bringsKey(r *http.Request) bool {
	return c.Key != "" && r.Method == http.MethodGet && wire.SameToken(r.URL.Query().Get("key"), c.Key)
}

// takeKey moves it into a cookie.
func (c *Console) takeKey(v *visit) (page.Content, error) {
	if err := c.setSession(v, "", c.Key); err != nil {
		return nil, err
	}
	query := v.URL.Query()
	query.Del("key")
	redirect(v, (&url.URL{Path: v.URL.Path, RawQuery: query.Encode()}).String())
	return nil, nil
}

// ownPage matches the addresses that a redirect may lead to.
var ownPage = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^/((apps|analyses)(/[a-z0-9][a-z0-9.-]*)*)?(\?[\w%+=&.~-]*)?$`)
})

func redirect(v *visit, to string) {
	if !ownPage().MatchString(to) {
		to = "/"
	}
	http.Redirect(v.w, v.Request, to, http.StatusSeeOther)
}

func (c *Console) signInPage(next, problem string) page.SignIn {
	return page.SignIn{Kubernetes: c.Cluster != nil, APIToken: c.Token != "", Local: c.Key != "", Next: next, Problem: problem}
}

func (c *Console) askToken(v *visit) (page.Content, error) {
	return c.signInPage(v.URL.Query().Get("next"), ""), nil
}

func (c *Console) signIn(v *visit) (page.Content, error) {
	if err := readForm(v); err != nil {
		return nil, err
	}
	token, next := strings.TrimPrefix(strings.TrimSpace(v.PostForm.Get("token")), "Bearer "), v.PostForm.Get("next")
	refuse := func(problem string) (page.Content, error) {
		v.status = http.StatusUnauthorized
		return c.signInPage(next, problem), nil
	}
	var holder user
	switch {
	case len(token) > maxCookieToken:
		return refuse("this token is too long for a cookie: use `haldane console`, or a proxy that forwards it")
	case c.Token != "" && wire.SameToken(token, c.Token):
	case c.Cluster == nil:
		return refuse("this is not the API's token")
	default:
		var err error
		if holder, err = c.userOf(v.Context(), token); errors.Is(err, status.ErrUnknownUser) {
			return refuse(err.Error())
		} else if err != nil {
			return nil, err
		}
	}
	if err := c.setSession(v, holder.name, token); err != nil {
		return nil, err
	}
	redirect(v, next)
	return nil, nil
}

func (c *Console) signOut(v *visit) (page.Content, error) {
	if err := c.setSession(v, "", ""); err != nil {
		return nil, fmt.Errorf("you are still signed in: %w", err)
	}
	redirect(v, "/")
	return nil, nil
}

func readForm(v *visit) error {
	if err := v.ParseForm(); err != nil {
		return wire.Invalid("the form is malformed, or over the limit of %d KiB", maxFormBytes>>10)
	}
	return nil
}
