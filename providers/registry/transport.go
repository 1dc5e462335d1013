package registry

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"slices"
	"time"

	common "github.com/prometheus/common/config"
	"golang.org/x/net/http/httpguts"

	"github.com/haldane-dev/haldane/config/credential"
	"github.com/haldane-dev/haldane/config/document"
	"github.com/haldane-dev/haldane/providers/remote"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// editing sends a changed copy of each request.
func editing(next http.RoundTripper, edit func(*http.Request) error) http.RoundTripper {
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		request = request.Clone(request.Context())
		if err := edit(request); err != nil {
			return nil, err
		}
		return next.RoundTrip(request)
	})
}

func withHeader(next http.RoundTripper, name string, value *credential.Source) http.RoundTripper {
	return editing(next, func(request *http.Request) error {
		text, err := value.Fetch(request.Context())
		request.Header.Set(name, text)
		return err
	})
}

// authorized reads how a provider proves itself. It has at most one of the ways that set Authorization.
func (r *reader) authorized(v *document.Value, next http.RoundTripper, timeout time.Duration) http.RoundTripper {
	ways := slices.DeleteFunc([]string{"bearerToken", "basicAuth", "oauth2", "google", "azure", "aws"}, func(key string) bool { return !v.Get(key).Exists() })
	if len(ways) > 1 {
		v.Get(ways[1]).Fail("cannot be used together with %s: keep one", ways[0])
	}
	if len(ways) == 0 {
		return next
	}
	switch way := v.Get(ways[0]); ways[0] {
	case "bearerToken":
		return common.NewAuthorizationCredentialsRoundTripper("Bearer", r.secret(way), next)
	case "basicAuth":
		way.Only("username", "password")
		need(way, "username", "password")
		return common.NewBasicAuthRoundTripper(r.setting(way.Get("username")), r.secret(way.Get("password")), next)
	case "oauth2":
		return common.NewAuthorizationCredentialsRoundTripper("Bearer", r.oauth2(way, timeout), next)
	case "google":
		return common.NewAuthorizationCredentialsRoundTripper("Bearer", r.google(way, timeout), next)
	case "azure":
		return common.NewAuthorizationCredentialsRoundTripper("Bearer", r.azure(way, timeout), next)
	default:
		return r.signed(way, next, "aps", timeout)
	}
}

// decorated adds the headers and parameters that go with every request.
func (r *reader) decorated(v *document.Value, next http.RoundTripper) http.RoundTripper {
	for _, header := range v.Get("headers").Fields() {
		if !httpguts.ValidHeaderFieldName(header.Key()) || !header.Exists() {
			header.Fail("must be a header's name with its value")
		}
		if http.CanonicalHeaderKey(header.Key()) == "Authorization" {
			next = withHeader(next, header.Key(), r.secret(header))
		} else {
			next = withHeader(next, header.Key(), r.setting(header))
		}
	}
	if tenant := r.setting(v.Get("tenant")); tenant != nil {
		next = withHeader(next, "X-Scope-OrgID", tenant)
	}
	params := texts(v.Get("params"))
	if len(params) == 0 {
		return next
	}
	return editing(next, func(request *http.Request) error {
		query := request.URL.Query()
		for name, value := range params {
			query.Set(name, value)
		}
		request.URL.RawQuery = query.Encode()
		return nil
	})
}

// secretManager finds credentials for prometheus/common by name.
type secretManager map[string]*credential.Source

func (s secretManager) Fetch(ctx context.Context, name string) (string, error) {
	return s[name].Fetch(ctx)
}

// secured returns a transport that makes new connections when its certificates are rotated.
func (r *reader) secured(v *document.Value) http.RoundTripper {
	if !v.Exists() {
		return remote.NewTransport()
	}
	v.Only("ca", "cert", "key", "serverName", "insecureSkipVerify")
	config := &common.TLSConfig{ServerName: v.Get("serverName").Text(), InsecureSkipVerify: v.Get("insecureSkipVerify").Bool()}
	var settings common.TLSRoundTripperSettings
	secrets, local := secretManager{}, true
	use := func(field string, from *credential.Source, name *string, watched *common.SecretReader) {
		if from != nil {
			*name, *watched, secrets[field], local = field, from, from, local && !from.Distant
		}
	}
	use("ca", r.setting(v.Get("ca")), &config.CARef, &settings.CA)
	use("cert", r.setting(v.Get("cert")), &config.CertRef, &settings.Cert)
	use("key", r.secret(v.Get("key")), &config.KeyRef, &settings.Key)
	if config.CertRef != "" || config.KeyRef != "" {
		need(v, "cert", "key")
	}
	open := renewing("the certificates", func(ctx context.Context) (none term[http.RoundTripper], err error) {
		tlsConfig, err := common.NewTLSConfigWithContext(ctx, config, common.WithSecretManager(secrets))
		if err != nil {
			return none, fmt.Errorf("the certificates, which must be PEM, cannot be used: %w", err)
		}
		transport, err := common.NewTLSRoundTripperWithContext(ctx, tlsConfig, settings, func(current *tls.Config) (http.RoundTripper, error) {
			transport := remote.NewTransport()
			transport.TLSClientConfig = current.Clone()
			return transport, nil
		})
		never := time.Now().Add(forever)
		return term[http.RoundTripper]{transport, never, never}, err
	})
	if local && r.file.Err() == nil {
		if _, err := open(r.ctx); err != nil {
			v.Fail("%v", err)
		}
	}
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		transport, err := open(request.Context())
		if err != nil {
			return nil, err
		}
		return transport.RoundTrip(request)
	})
}
