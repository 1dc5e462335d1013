package registry

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/haldane-dev/haldane/config/credential"
	"github.com/haldane-dev/haldane/config/document"
	"github.com/haldane-dev/haldane/providers/remote"
)

// google gets a token that can read metrics, for a service account's key or else from the Application Default Credentials.
func (r *reader) google(v *document.Value, timeout time.Duration) *credential.Source {
	const scope = "https://www.googleapis.com/auth/monitoring.read"
	v.Only("serviceAccountKey")
	stored := r.secret(v.Get("serviceAccountKey"))
	return accessToken(remote.NewTransport(), timeout, func(ctx context.Context) (*oauth2.Token, error) {
		if stored == nil {
			source, err := google.DefaultTokenSource(ctx, scope)
			if err != nil {
				return nil, err
			}
			return source.Token()
		}
		text, err := stored.Fetch(ctx)
		if err != nil {
			return nil, err
		}
		key, err := google.JWTConfigFromJSON([]byte(text), scope)
		if err != nil {
			return nil, fmt.Errorf("%s is not a service account's key in JSON", stored.Where)
		}
		return key.TokenSource(ctx).Token()
	})
}
