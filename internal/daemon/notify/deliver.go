package notify

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"syscall"
	"time"

	"github.com/haldane-dev/haldane/providers/remote"
)

const (
	attemptTimeout = 10 * time.Second
	attempts       = 8
	firstPause     = time.Second
	longestPause   = 2 * time.Minute
)

// refusal is an answer other than 2xx. Its body is never kept, since it may repeat the URL.
type refusal struct {
	status     int
	retryAfter time.Duration
}

func (r refusal) Error() string {
	return fmt.Sprintf("the server responded with %d %s", r.status, http.StatusText(r.status))
}

// deliver tries for about two minutes, or as long as the receiver asks.
func (n *Notifier) deliver(ctx context.Context, c *channel, e *Event) error {
	body, err := json.Marshal(c.format(*e))
	if err != nil {
		return err
	}
	backoff := remote.Backoff{First: firstPause, Longest: longestPause}
	for attempt := 1; ; attempt++ {
		err := n.post(ctx, c, e.id(), body)
		answer, answered := errors.AsType[refusal](err)
		if err == nil || attempt == attempts || (answered && !remote.Transient(answer.status)) {
			return err
		}
		pause := max(backoff.After(attempt), min(answer.retryAfter, longestPause))
		if remote.Sleep(ctx, pause) != nil {
			return fmt.Errorf("the daemon is stopping, and %w", err)
		}
		n.options.Counter(c.name, retried).Inc()
	}
}

func (n *Notifier) post(ctx context.Context, c *channel, id string, body []byte) error {
	address, err := fetch(ctx, c.url, parseURL)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address.String(), bytes.NewReader(body))
	if err != nil {
		return withoutAddress(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "haldane")
	if c.key != nil {
		key, err := fetch(ctx, c.key, parseKey)
		if err != nil {
			return err
		}
		sign(request.Header, key, id, time.Now(), body)
	}
	response, err := n.client.Do(request)
	if err != nil {
		return withoutAddress(err)
	}
	defer func() { _ = response.Body.Close() }()
	_, _ = io.CopyN(io.Discard, response.Body, 4<<10) // only so that the connection is kept
	if response.StatusCode/100 == 2 {
		return nil
	}
	return refusal{response.StatusCode, remote.RetryAfter(response.Header.Get("Retry-After"), time.Now())}
}

// withoutAddress words a failure afresh. The original quotes the URL, which for a chat is its password.
func withoutAddress(err error) error {
	if _, unresolved := errors.AsType[*net.DNSError](err); unresolved {
		return errors.New("the host's name could not be resolved")
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return errors.New("the host's certificate is not trusted; add its CA certificate to SSL_CERT_DIR")
	}
	if number, found := errors.AsType[syscall.Errno](err); found {
		return number
	}
	if network, found := errors.AsType[net.Error](err); found && network.Timeout() {
		return fmt.Errorf("there was no response within %s", attemptTimeout)
	}
	return errors.New("the request was interrupted")
}
