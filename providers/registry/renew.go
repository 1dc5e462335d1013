package registry

import (
	"context"
	"errors"
	"fmt"
	"log"
	"sync"
	"time"

	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/remote"
)

const (
	// renewalPatience is how long a renewal may hold up the queries that could go with the old credential.
	renewalPatience = time.Second
	// longestUse bounds the use of an issued credential, so that a client that is revoked loses its access.
	longestUse = time.Hour
	forever    = 100 * 365 * 24 * time.Hour
)

// term is a value with the times to renew it and to stop using it.
type term[T any] struct {
	value            T
	renewAt, expires time.Time
}

// issued gives the term of a token or of a role's keys. An expiry of zero is none. A fifth of the life is left for
// renewals that fail, and for clocks that differ.
func issued[T any](value T, expiry time.Time) term[T] {
	now, life := time.Now(), longestUse
	if !expiry.IsZero() {
		life = min(expiry.Sub(now), longestUse)
	}
	return term[T]{value, now.Add(min(life/5*4, longestUse/2)), now.Add(life)}
}

// withdrawn is the failure of a renewal that ends the old value's term too.
type withdrawn struct{ error }

// renewer keeps a value, and renews it when it is needed and due. While that fails, the old one serves until it expires.
type renewer[T any] struct {
	what string
	// renew must bound its own time, since it does not end with the query that started it.
	renew func(context.Context) (term[T], error)

	mu       sync.Mutex
	current  term[T]
	err      error // of the last renewal
	failures int
	// underWay is nil between renewals. It is closed as one ends.
	underWay chan struct{}
	began    time.Time
}

func renewing[T any](what string, renew func(context.Context) (term[T], error)) func(context.Context) (T, error) {
	return (&renewer[T]{what: what, renew: renew}).get
}

// renewingWithin bounds each renewal's time. Its error then reads like that of a query, which may run out at the same moment.
func renewingWithin[T any](timeout time.Duration, what string, renew func(context.Context) (term[T], error)) func(context.Context) (T, error) {
	return renewing(what, func(ctx context.Context) (term[T], error) {
		deadline := time.Now().Add(timeout)
		ctx, cancel := context.WithDeadline(ctx, deadline)
		defer cancel()
		next, err := renew(ctx)
		if err != nil && !time.Now().Before(deadline) {
			err = fmt.Errorf("no answer in time (the timeout is %s): %w", timeout, err)
		}
		return next, err
	})
}

func (r *renewer[T]) get(ctx context.Context) (none T, err error) {
	if renewed, patience := r.renewIfDue(ctx); renewed != nil {
		select {
		case <-renewed:
		case <-time.After(patience):
		case <-ctx.Done():
			return none, ctx.Err()
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err != nil && !time.Now().Before(r.current.expires) {
		return none, r.err
	}
	return r.current.value, nil
}

// renewIfDue returns the renewal that is under way, if there is one, and how long to wait for it.
func (r *renewer[T]) renewIfDue(ctx context.Context) (renewed <-chan struct{}, patience time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	if r.underWay == nil && !now.Before(r.current.renewAt) {
		r.underWay, r.began = make(chan struct{}), now
		go func() { r.finish(r.try(context.WithoutCancel(ctx))) }()
	}
	if !now.Add(renewalPatience).Before(r.current.expires) {
		return r.underWay, forever
	}
	return r.underWay, r.began.Add(renewalPatience).Sub(now)
}

func (r *renewer[T]) try(ctx context.Context) (_ term[T], err error) {
	defer providers.Recover(&err)
	return r.renew(ctx)
}

func (r *renewer[T]) finish(next term[T], err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	close(r.underWay)
	r.underWay, r.err = nil, err
	if err == nil {
		r.current, r.failures = next, 0
		return
	}
	if errors.As(err, &withdrawn{}) {
		r.current = term[T]{}
	}
	if time.Now().Before(r.current.expires) { // no query fails yet, so nothing else would tell
		log.Printf("cannot renew %s, so the old value stays in use: %v", r.what, err)
	}
	// The first failure costs no pause: most are over at once.
	backoff := remote.Backoff{First: time.Second, Longest: 30 * time.Second}
	r.current.renewAt = time.Now().Add(backoff.After(r.failures))
	r.failures++
}
