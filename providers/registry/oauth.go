package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/haldane-dev/haldane/config/credential"
	"github.com/haldane-dev/haldane/config/document"
	"github.com/haldane-dev/haldane/providers/remote"
)

func (r *reader) oauth2(v *document.Value, timeout time.Duration) *credential.Source {
	v.Only("tokenURL", "clientID", "clientSecret", "scopes", "params", "tls")
	need(v, "tokenURL", "clientID", "clientSecret")
	template := clientcredentials.Config{TokenURL: address(v.Get("tokenURL")), EndpointParams: url.Values{}}
	for _, scope := range v.Get("scopes").Items() {
		template.Scopes = append(template.Scopes, scope.Text())
	}
	for name, value := range texts(v.Get("params")) {
		template.EndpointParams.Set(name, value)
	}
	id, secret := r.setting(v.Get("clientID")), r.secret(v.Get("clientSecret"))
	return accessToken(r.secured(v.Get("tls")), timeout, func(ctx context.Context) (_ *oauth2.Token, err error) {
		config := template
		if config.ClientID, err = id.Fetch(ctx); err != nil {
			return nil, err
		}
		if config.ClientSecret, err = secret.Fetch(ctx); err != nil {
			return nil, err
		}
		return config.Token(ctx)
	})
}

type tokenRequest func(context.Context) (*oauth2.Token, error)

// accessToken keeps a token, and renews it before it expires. The OAuth2 transport of prometheus/common
// is not used, since it waits for ever on an issuer that hangs, and its errors quote the issuer's answer.
func accessToken(transport http.RoundTripper, timeout time.Duration, issue tokenRequest) *credential.Source {
	client := remote.NewHTTPClient(transport, timeout)
	const where = "an OAuth2 token"
	read := renewingWithin(timeout, where, func(ctx context.Context) (term[string], error) {
		token, err := issue(context.WithValue(ctx, oauth2.HTTPClient, client))
		if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
			err = issuerRefusal(refusal.Response.StatusCode, refusal.Body)
		}
		if err != nil {
			return term[string]{}, err
		}
		return issued(token.AccessToken, token.Expiry), nil
	})
	return &credential.Source{Where: where, Read: read, Distant: true}
}

// refusalCodes are OAuth2's, and those of Microsoft Entra ID.
var refusalCodes = regexp.MustCompile(`"error"\s*:\s*"((?:invalid|unauthorized|unsupported|access)_[a-z_]{1,20})"|(AADSTS\d{1,10})`)

// issuerRefusal keeps only the codes of an answer, whose text could repeat a secret.
func issuerRefusal(status int, body []byte) error {
	text := fmt.Sprint("the issuer answered HTTP ", status)
	for _, code := range refusalCodes.FindAllSubmatch(body, 2) {
		text += fmt.Sprintf(", %s%s", code[1], code[2])
	}
	return errors.New(text)
}
