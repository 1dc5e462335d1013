// Package jobcall calls the webhooks that stand for jobs, at addresses that an admin has allowed.
package jobcall

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Caller is safe for concurrent use. The zero Caller allows no address.
type Caller struct {
	// allowed has the URLs of each namespace, and under the empty name those of all.
	allowed map[string][]*url.URL
}

// New allows each URL, and whatever lies below its path. One that is written as NAMESPACE=URL is for that namespace alone.
func New(prefixes []string) (Caller, error) {
	c := Caller{allowed: map[string][]*url.URL{}}
	for i, prefix := range prefixes {
		namespace, address, _ := strings.Cut(prefix, "=")
		if len(validation.IsDNS1123Label(namespace)) > 0 {
			namespace, address = "", prefix
		}
		u, err := url.Parse(address)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" {
			return c, fmt.Errorf("value %d must be an http or https URL with no user or query, such as https://ci.example.com/hooks, "+
				"or NAMESPACE=URL", i+1)
		}
		c.allowed[namespace] = append(c.allowed[namespace], u)
	}
	return c, nil
}

// Allows reports whether the address may be called for a namespace.
func (c Caller) Allows(namespace, address string) bool {
	u, err := url.Parse(address)
	// Servers differ on where dots, backslashes and semicolons lead, so none may help to climb out.
	if err != nil || u.User != nil || strings.Contains(u.Path, "..") || strings.ContainsAny(u.Path, `\%`) {
		return false
	}
	return slices.ContainsFunc(slices.Concat(c.allowed[""], c.allowed[namespace]), func(prefix *url.URL) bool {
		return u.Scheme == prefix.Scheme && strings.EqualFold(u.Host, prefix.Host) &&
			strings.HasPrefix(u.Path+"/", strings.TrimSuffix(path.Clean("/"+prefix.Path), "/")+"/")
	})
}

// Call posts the facts once. Its error holds neither the address nor the answer, since either may be secret.
func (c Caller) Call(ctx context.Context, namespace, address, key string, facts any) error {
	if !c.Allows(namespace, address) {
		return errors.New("its webhook URL is not allowed by the daemon's --allow-job-url")
	}
	body, err := json.Marshal(facts)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return errors.New("its webhook is not a URL")
	}
	// Go would send a request with the standard Idempotency-Key again by itself.
	request.Header = http.Header{"Content-Type": {"application/json"}, "Haldane-Run": {key}}
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return fmt.Errorf("its webhook could not be reached: %w", errors.Unwrap(err))
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("its webhook responded with %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return nil
}
