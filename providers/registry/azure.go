package registry

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"golang.org/x/oauth2"

	"github.com/haldane-dev/haldane/config/credential"
	"github.com/haldane-dev/haldane/config/document"
	"github.com/haldane-dev/haldane/providers/remote"
)

// azure gets a token for an Azure Monitor workspace from Azure's default chain, which has workload identity.
func (r *reader) azure(v *document.Value, timeout time.Duration) *credential.Source {
	v.Only("scope", "tls")
	request := policy.TokenRequestOptions{Scopes: []string{cmp.Or(v.Get("scope").Text(), "https://prometheus.monitor.azure.com/.default")}}
	transport := r.secured(v.Get("tls"))
	options := azidentity.DefaultAzureCredentialOptions{
		// The renewer retries. The authority is the admin's own choice, so the public cloud need not vouch for it.
		ClientOptions:            policy.ClientOptions{Transport: remote.NewHTTPClient(transport, timeout), Retry: policy.RetryOptions{MaxRetries: -1}},
		DisableInstanceDiscovery: true,
	}
	return accessToken(transport, timeout, func(ctx context.Context) (*oauth2.Token, error) {
		identity, err := azidentity.NewDefaultAzureCredential(&options)
		if err != nil {
			return nil, err
		}
		token, err := identity.GetToken(ctx, request)
		if refusal, ok := errors.AsType[*azidentity.AuthenticationFailedError](err); ok && refusal.RawResponse != nil {
			body, _ := runtime.Payload(refusal.RawResponse)
			err = issuerRefusal(refusal.RawResponse.StatusCode, body)
		}
		return &oauth2.Token{AccessToken: token.Token, Expiry: token.ExpiresOn}, err
	})
}
