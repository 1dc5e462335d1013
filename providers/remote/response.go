package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	// It reads as encoding/json does, and lets a type read itself from the stream.
	json "github.com/go-json-experiment/json/v1"
)

// Response is a store's whole answer.
type Response struct {
	Status int
	Body   []byte
	header http.Header
	asked  *http.Request // as it went out, credentials included
}

// Header returns one of the answer's headers.
func (r *Response) Header(name string) string { return r.header.Get(name) }

// transient tells whether the same request could succeed in a moment.
func (r *Response) transient() bool { return Transient(r.Status) || r.throttled() }

// throttled tells AWS's refusal of too many requests in one second, which may be a 400.
func (r *Response) throttled() bool {
	return (r.Status == http.StatusBadRequest || r.Status == http.StatusTooManyRequests) && bytes.Contains(r.Body, []byte("Throttling"))
}

// retryAfter is the pause that the store asks for. X-RateLimit-Reset is Datadog's, in seconds from now.
func (r *Response) retryAfter(now time.Time) time.Duration {
	if !r.transient() {
		return 0
	}
	asked := r.header.Get("Retry-After")
	if r.Status == http.StatusTooManyRequests && r.header.Get("X-RateLimit-Period") != "" {
		asked = cmp.Or(asked, r.header.Get("X-RateLimit-Reset"))
	}
	if r.throttled() {
		asked = cmp.Or(asked, "1")
	}
	return RetryAfter(asked, now)
}

// Quote keeps the store's own words to one short line, without any credential that it echoes.
func (r *Response) Quote(text string) string {
	for _, secret := range r.secrets() {
		text = strings.ReplaceAll(text, secret, "<hidden>")
	}
	// The cause often comes last, after the store has repeated the query.
	line := []rune(strings.Join(strings.Fields(text), " "))
	if len(line) > 400 {
		line = slices.Concat(line[:150], []rune(" … "), line[len(line)-247:])
	}
	return string(line)
}

// secrets takes every header of the request for one, but for those known to be harmless. The longest come first.
func (r *Response) secrets() []string {
	_, password, _ := r.asked.BasicAuth()
	secrets := []string{password}
	for name, values := range r.asked.Header {
		if slices.Contains([]string{"Accept", "Content-Type", "Host", "User-Agent", "X-Amz-Date", "X-Amz-Target", "X-Scope-Orgid"}, name) {
			continue
		}
		for _, value := range values {
			_, afterScheme, _ := strings.Cut(value, " ")
			secrets = append(secrets, value, afterScheme)
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	return slices.DeleteFunc(secrets, func(secret string) bool { return secret == "" })
}

// Refusal is the error for a failed request, with the reason that the store's API gave, if any.
// Other bodies are left out: a proxy's error page may hold anything.
func (r *Response) Refusal(reason string) error {
	text := fmt.Sprintf("HTTP %d %s", r.Status, http.StatusText(r.Status))
	if reason != "" {
		text = fmt.Sprintf("HTTP %d: %s", r.Status, r.Quote(reason))
	}
	switch {
	case r.Status == http.StatusUnauthorized || r.Status == http.StatusForbidden:
		text += "; check the provider's credentials and their permissions"
	case r.Status/100 == 3:
		text += "; redirects are not followed, so use the final address"
	}
	return errors.New(text)
}

// JSON sends a request and decodes the answer. After that, reason returns the fault that the answer itself reports, if any.
// The response is never nil: where there was none, its status is zero.
func (c *Client) JSON(ctx context.Context, request Request, api string, into any, reason func() string) (*Response, error) {
	response, err := c.Do(ctx, request)
	if err != nil {
		return &Response{}, err
	}
	err = json.Unmarshal(response.Body, into)
	switch why := reason(); {
	case why != "" || response.Status != http.StatusOK:
		err = response.Refusal(why)
	case err != nil:
		err = fmt.Errorf("the answer is not from %s (%s): check the address", api, response.Quote(err.Error()))
	}
	return response, err
}
