package remote

import (
	"context"
	"errors"
	"math"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
)

// probeInterval is how often a store that has asked for a pause is tried all the same. Any proxy can ask for an hour,
// and a canary that has no data for some minutes is rolled back.
const probeInterval = time.Minute

var errPaused = errors.New("the store has asked Haldane to wait, which usually means that its rate limit was reached: increase step, or raise that limit")

// pace spaces all requests to one store: by the admin's limit, and by what the store has asked for.
type pace struct {
	limiter *rate.Limiter
	// gate is shut while a probe is under way, so that the other requests wait for its answer.
	gate *semaphore.Weighted

	mu                     sync.Mutex
	pausedUntil, nextProbe time.Time
}

func newPace(perSecond float64) *pace {
	p := &pace{limiter: rate.NewLimiter(rate.Inf, 0), gate: semaphore.NewWeighted(1)}
	if perSecond > 0 {
		p.limiter = rate.NewLimiter(rate.Limit(perSecond), int(math.Ceil(perSecond)))
	}
	return p
}

// wait blocks for at least the backoff, until a request may go. It fails at once if that would be past the deadline.
// A request that it lets go must be followed by done.
func (p *pace) wait(ctx context.Context, backoff time.Duration) (probe bool, err error) {
	if err := p.gate.Acquire(ctx, 1); err != nil {
		return false, err
	}
	now := time.Now()
	p.mu.Lock()
	pause, probeDue := p.pausedUntil.Sub(now), !now.Before(p.nextProbe)
	p.mu.Unlock()
	if pause > 0 && probeDue {
		return true, nil
	}
	p.gate.Release(1)

	deadline, _ := ctx.Deadline()
	if pause > probeInterval || max(pause, backoff) > deadline.Sub(now) {
		return false, errPaused
	}
	if err := Sleep(ctx, max(pause, backoff)); err != nil {
		return false, err
	}
	turn := p.limiter.Reserve()
	if delay := turn.Delay(); delay > 0 && delay > time.Until(deadline) {
		turn.Cancel()
		return false, errors.New("too many queries are waiting: increase step, or raise the provider's requestsPerSecond")
	}
	return false, Sleep(ctx, turn.Delay())
}

// done takes a request's response, which is nil if there was none. Only a probe's ends a pause: any other may be the
// answer to a request from before it.
func (p *pace) done(probe bool, response *Response) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if probe {
		defer p.gate.Release(1)
		p.nextProbe = now.Add(probeInterval)
	}
	if response == nil {
		return
	}
	if until := now.Add(response.retryAfter(now)); until.After(now) && until.After(p.pausedUntil) {
		p.pausedUntil, p.nextProbe = until, now.Add(probeInterval)
	}
	if probe && !response.transient() {
		p.pausedUntil = time.Time{}
	}
}
