package registry

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/remote"
)

// shares keep one namespace's queries from filling a provider's queue, where the others' would time out behind them.
type shares struct {
	endpoint providers.Endpoint
	// byNamespace holds a *semaphore.Weighted for each that has asked.
	byNamespace sync.Map
}

// size leaves the others a quarter of the provider's concurrency, and is at most a second's worth of its rate. One analysis sends four at once.
func (s *shares) size() int64 {
	rate := cmp.Or(s.endpoint.RequestsPerSecond, math.Inf(1))
	return int64(max(4, min(float64(cmp.Or(s.endpoint.Concurrency, 256)*3/4), rate)))
}

// take waits for a namespace's turn to send up to four queries at once. A query on behalf of none needs none.
func (s *shares) take(ctx context.Context, namespace string, queries int64) (done func(), err error) {
	if namespace == "" {
		return func() {}, nil
	}
	stored, _ := s.byNamespace.LoadOrStore(namespace, semaphore.NewWeighted(s.size()))
	share := stored.(*semaphore.Weighted)
	if !share.TryAcquire(queries) {
		waiting, cancel := context.WithTimeout(ctx, cmp.Or(s.endpoint.Timeout, remote.DefaultTimeout))
		defer cancel()
		if err := share.Acquire(waiting, queries); err != nil {
			return nil, fmt.Errorf("the namespace %s has %d queries in progress, which is its limit; increase step, or "+
				"raise the provider's concurrency and requestsPerSecond: %w", namespace, s.size(), err)
		}
	}
	return func() { share.Release(queries) }, nil
}
