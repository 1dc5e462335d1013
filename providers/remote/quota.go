package remote

import (
	"context"
	"net/http"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
)

// spare is left unspent, for the requests that are under way and for those that the store has not counted yet.
const spare = 4

// quota spreads the requests that a store says are left over the time until it grants more. Datadog's may be for an
// hour and a whole organisation: to spend it early would blind every analysis, and every other client, for the rest.
// An analysis that has to wait reads more steps at once, and so needs fewer requests.
type quota struct {
	// turn lets one request wait at a time, so that each waits by the store's latest word.
	turn *semaphore.Weighted

	mu      sync.Mutex
	limiter *rate.Limiter
	resets  time.Time
}

func (q *quota) wait(ctx context.Context) error {
	if err := q.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer q.turn.Release(1)
	q.mu.Lock()
	limiter, longest := q.limiter, min(time.Until(q.resets), probeInterval)
	q.mu.Unlock()
	if longest <= 0 {
		return nil
	}
	reserved := limiter.Reserve()
	delay := reserved.Delay()
	if delay > longest {
		reserved.Cancel()
	}
	return Sleep(ctx, min(delay, longest))
}

// note reads the headers of an answer. Once the store refuses, the pause that it asks for takes over.
func (q *quota) note(response *Response) {
	left, err := strconv.ParseUint(response.header.Get("X-RateLimit-Remaining"), 10, 31)
	now := time.Now()
	reset := RetryAfter(response.header.Get("X-RateLimit-Reset"), now) + time.Second // it may be rounded down
	q.mu.Lock()
	defer q.mu.Unlock()
	if response.Status == http.StatusTooManyRequests {
		q.resets = time.Time{}
		return
	}
	if err != nil || response.header.Get("X-RateLimit-Period") == "" {
		return
	}
	// A tenth may go at once, and the pace leaves some to others.
	usable := max(int(left)-spare, 0)
	limit, burst := rate.Limit(0.8*float64(usable)/reset.Seconds()), (usable+9)/10
	if !now.Before(q.resets) {
		q.limiter = rate.NewLimiter(limit, burst)
	}
	q.limiter.SetLimit(limit)
	q.limiter.SetBurst(burst)
	q.resets = now.Add(reset)
}
