// Package remote sends the requests of every provider, with one time-out, retry policy, rate limit and size limit.
package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/haldane-dev/haldane/providers"
)

const (
	// DefaultTimeout bounds a request with its retries.
	DefaultTimeout = 20 * time.Second
	// MaxPages bounds an answer that comes in pages.
	MaxPages     = 100
	firstBackoff = 100 * time.Millisecond
	// defaultConcurrency is also how many connections are kept, since analyses that began together ask together.
	defaultConcurrency = 256
)

// Client sends requests to one store. It is safe for concurrent use.
type Client struct {
	address  *url.URL // without credentials, so that no error can show them
	user     *url.Userinfo
	http     *http.Client
	timeout  time.Duration
	attempts int
	maxBytes int64
	pace     *pace
	quota    quota
	// underWay keeps a burst of analyses from opening a connection for each of their queries.
	underWay *semaphore.Weighted
}

// Request is a request that is safe to repeat.
type Request struct {
	Path   string // below the store's address
	Params url.Values
	Header http.Header
	Body   []byte // if set, the request is a POST
}

// ParseAddress checks a store's URL. The error does not quote it: in a malformed one, a password could be anywhere.
func ParseAddress(text string) (*url.URL, error) {
	address, err := url.Parse(strings.TrimSpace(text))
	if err != nil || address.Hostname() == "" || (address.Scheme != "http" && address.Scheme != "https") ||
		strings.Contains(address.Path, "@") || address.RawQuery != "" || address.Fragment != "" {
		return nil, errors.New("the address must be a URL such as http://prometheus.monitoring:9090, " +
			"with no query string, and with any password percent-encoded")
	}
	return address, nil
}

// NewTransport returns a transport that keeps its connections from one step to the next.
func NewTransport() *http.Transport {
	return &http.Transport{
		Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: defaultConcurrency, IdleConnTimeout: 90 * time.Second,
		TLSHandshakeTimeout: 10 * time.Second, HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
	}
}

// NewHTTPClient returns a client that follows no redirect, which would take credentials or events to an address that
// no admin configured. A timeout of zero is none.
func NewHTTPClient(transport http.RoundTripper, timeout time.Duration) *http.Client {
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &http.Client{Transport: transport, Timeout: timeout, CheckRedirect: stay}
}

// New checks the endpoint. It sends no request.
func New(endpoint providers.Endpoint) (*Client, error) {
	address, err := ParseAddress(endpoint.Address)
	if err != nil {
		return nil, err
	}
	if endpoint.Transport == nil {
		endpoint.Transport = NewTransport()
	}
	c := &Client{
		address: address, user: address.User,
		http:     NewHTTPClient(endpoint.Transport, 0),
		timeout:  cmp.Or(endpoint.Timeout, DefaultTimeout),
		attempts: cmp.Or(endpoint.Attempts, 3),
		maxBytes: cmp.Or(endpoint.MaxResponseBytes, 32<<20),
		pace:     newPace(endpoint.RequestsPerSecond),
		quota:    quota{turn: semaphore.NewWeighted(1)},
		underWay: semaphore.NewWeighted(int64(cmp.Or(endpoint.Concurrency, defaultConcurrency))),
	}
	address.User = nil
	return c, nil
}

// Timeout bounds each call of Do.
func (c *Client) Timeout() time.Duration { return c.timeout }

// Failure says which query failed, and where. With no cause it is nil.
func (c *Client) Failure(sent string, cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("the query %s failed at %s: %w", sent, c.address, cause)
}

// Do sends a request, again if the fault may pass. It returns the last response, whatever its status.
func (c *Client) Do(ctx context.Context, request Request) (*Response, error) {
	// This wait is outside the time-out: a query that failed for it would waste those that were sent with it.
	if err := c.quota.wait(ctx); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	probe, err := c.pace.wait(ctx, 0)
	if err != nil {
		return nil, c.transportError(ctx, err)
	}
	backoff := Backoff{First: firstBackoff, Longest: c.timeout}
	for attempt := 1; ; attempt++ {
		response, err := c.send(ctx, request, probe)
		if response != nil {
			c.quota.note(response)
		}
		final := errors.Is(err, providers.ErrTooLarge) || (err == nil && !response.transient())
		if final || attempt >= c.attempts {
			return response, err
		}
		var refused error
		if probe, refused = c.pace.wait(ctx, backoff.After(attempt)); refused != nil {
			return response, err
		}
	}
}

func (c *Client) send(ctx context.Context, request Request, probe bool) (response *Response, _ error) {
	defer func() { c.pace.done(probe, response) }()
	if !c.underWay.TryAcquire(1) {
		if err := c.underWay.Acquire(ctx, 1); err != nil {
			return nil, fmt.Errorf("too many queries are in progress; increase step, or raise the provider's concurrency: %w", c.transportError(ctx, err))
		}
	}
	defer c.underWay.Release(1)
	address, method := c.address.JoinPath(request.Path), http.MethodGet
	address.RawQuery = request.Params.Encode()
	if request.Body != nil {
		method = http.MethodPost
	}
	sent, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(request.Body))
	if err != nil {
		return nil, err
	}
	sent.Header.Set("User-Agent", "haldane")
	sent.Header.Set("Accept", "application/json")
	if address.Scheme == "http" {
		// A store with no TLS is close by, where compression costs both ends more than it saves.
		sent.Header.Set("Accept-Encoding", "identity")
	}
	sent.Header["Idempotency-Key"] = nil // not sent; lets net/http retry on a connection that was closed while idle
	maps.Copy(sent.Header, request.Header)
	if c.user != nil {
		password, _ := c.user.Password()
		sent.SetBasicAuth(c.user.Username(), password)
	}
	answer, err := c.http.Do(sent)
	if err != nil {
		return nil, c.transportError(ctx, err)
	}
	defer func() { _ = answer.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(answer.Body, c.maxBytes+1))
	if err != nil {
		return nil, c.transportError(ctx, err)
	}
	if int64(len(body)) > c.maxBytes {
		return nil, fmt.Errorf("%w (over %d bytes): select fewer series", providers.ErrTooLarge, c.maxBytes)
	}
	return &Response{Status: answer.StatusCode, Body: body, header: answer.Header, asked: cmp.Or(answer.Request, sent)}, nil
}

func (c *Client) transportError(ctx context.Context, err error) error {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("no answer in time (the timeout for a query is %s): %w", c.timeout, context.DeadlineExceeded)
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}
