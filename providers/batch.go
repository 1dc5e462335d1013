package providers

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"
)

// concurrentQueries bounds the load that one analysis puts on the store.
const concurrentQueries = 4

// ErrTooManySeries marks a query that is past its MaxSeries. It may succeed in a shorter window, or Summed.
var ErrTooManySeries = fmt.Errorf("%w: it has too many series", ErrTooLarge)

// Result is what became of one of several queries.
type Result struct {
	Answer
	Err error
}

// Batcher is a Provider that answers several queries with fewer requests than one each.
type Batcher interface {
	// FetchAll returns for each query what Fetch would. Answers may share memory.
	FetchAll(ctx context.Context, queries []Query) []Result
}

// FetchAll asks a provider several queries, together if it is a Batcher. One that wraps another passes FetchAll on through this.
func FetchAll(ctx context.Context, provider Provider, queries []Query) []Result {
	if batcher, ok := provider.(Batcher); ok {
		return batcher.FetchAll(ctx, queries)
	}
	results := make([]Result, len(queries))
	for i, err := range Each(len(queries), func(i int) (err error) {
		results[i].Answer, err = provider.Fetch(ctx, queries[i])
		return err
	}) {
		results[i].Err = err
	}
	return results
}

// Each sends n requests, a few at a time, and returns the error of each. After a failure those that are waiting are
// dropped, and have its error. The first few always run, so an outage keeps showing the same one.
func Each(n int, send func(i int) error) []error {
	errs := make([]error, n)
	running, failed := errgroup.WithContext(context.Background())
	running.SetLimit(concurrentQueries)
	for i := range n {
		running.Go(func() (err error) {
			defer func() {
				if errs[i] = err; errors.Is(err, ErrTooLarge) {
					err = nil // it says nothing of the others
				}
			}()
			if i >= concurrentQueries && failed.Err() != nil {
				return context.Cause(failed)
			}
			defer Recover(&err)
			return send(i)
		})
	}
	_ = running.Wait() // errs has it
	return errs
}
