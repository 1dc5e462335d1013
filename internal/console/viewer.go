package console

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/api/records"
	"github.com/haldane-dev/haldane/internal/api/wire"
	"github.com/haldane-dev/haldane/rollout/status"
)

// viewer is who is looking.
type viewer struct {
	user
	// seesAll is set where the listener is open, or the viewer has the API's token. Otherwise RBAC says what they see.
	seesAll bool
	// session is zero without a cookie that counts.
	session records.Head
}

// user is someone whom Kubernetes knows. The zero user is nobody.
type user struct {
	name, credential string
	acts             *status.Cluster
}

// identify takes a proxy's word before the cookie's. A credential that is not accepted counts as none.
func (c *Console) identify(r *http.Request) (v viewer, err error) {
	var stored string
	if cookie, _ := r.Cookie(cookieName(r)); cookie != nil {
		if v.session, stored, err = c.sessions.find(r.Context(), cookie.Value); err != nil {
			return viewer{}, err
		}
	}
	v.seesAll = c.Token == ""
	for _, credential := range []string{r.Header.Get("X-Forwarded-Access-Token"), wire.TokenOf(r), stored} {
		switch {
		case credential == "":
		case c.Token != "" && wire.SameToken(credential, c.Token):
			v.seesAll = true
		case v.name == "":
			if v.user, err = c.userOf(r.Context(), credential); err != nil && !errors.Is(err, status.ErrUnknownUser) {
				return viewer{}, err
			}
		}
	}
	return v, nil
}

func (c *Console) userOf(ctx context.Context, credential string) (user, error) {
	if c.Cluster == nil || !plausible(credential) || c.Key != "" && !wire.SameToken(credential, c.Key) {
		return user{}, status.ErrUnknownUser
	}
	u, err := c.users.Get(ctx, credential, func(ctx context.Context, _ user) (u user, err error) {
		u = user{credential: credential, acts: c.Cluster}
		if c.Key == "" {
			if u.acts, err = c.Cluster.As(credential); err != nil {
				return user{}, err
			}
		}
		if u.name, err = u.acts.User(ctx); err != nil {
			return user{}, err
		}
		return u, nil
	})
	if err != nil && !errors.Is(err, status.ErrUnknownUser) {
		c.users.Expire(credential) // an outage is no answer to remember
	}
	return u, err
}

type userRight struct {
	credential string
	right      status.Right
}

// may is false for nobody, and where Kubernetes does not answer.
func (c *Console) may(v *visit, right status.Right) bool {
	if v.acts == nil {
		return false
	}
	key, as := userRight{v.credential, right}, v.acts
	allowed, err := c.rights.Get(v.Context(), key, func(ctx context.Context, _ bool) (bool, error) { return as.May(ctx, right) })
	if err != nil {
		c.rights.Expire(key)
	}
	return allowed && err == nil
}

func ours(verb, resource, namespace, name string) status.Right {
	return status.Right{Verb: verb, Group: v1alpha1.Group, Resource: resource, Namespace: namespace, Name: name}
}

// admit lets a viewer look who may see all, or who has every one of the rights.
func (c *Console) admit(v *visit, rights ...status.Right) error {
	switch {
	case v.seesAll:
		return nil
	case v.name == "":
		return errSignIn
	}
	for _, right := range rights {
		if !c.may(v, right) {
			return wire.Errorf(http.StatusForbidden, "this page needs the right to %s %s in %s, which %s lacks",
				right.Verb, right.Resource, cmp.Or(right.Namespace, "all namespaces"), v.name)
		}
	}
	return nil
}
