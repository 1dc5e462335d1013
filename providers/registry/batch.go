package registry

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/haldane-dev/haldane/providers"
)

var _ providers.Batcher = (*Set)(nil)

// FetchAll gives each provider its own queries together.
func (s *Set) FetchAll(ctx context.Context, queries []providers.Query) []providers.Result {
	type batch struct {
		member
		places  []int
		queries []providers.Query
	}
	results, batches := make([]providers.Result, len(queries)), []*batch(nil)
	for place, query := range queries {
		chosen, err := s.choose(query)
		if err == nil {
			query, err = chosen.translate(query)
		}
		if results[place].Err = err; err != nil {
			continue
		}
		i := slices.IndexFunc(batches, func(b *batch) bool { return b.name == chosen.name && b.queries[0].Namespace == query.Namespace })
		if i < 0 {
			i, batches = len(batches), append(batches, &batch{member: chosen})
		}
		batches[i].places, batches[i].queries = append(batches[i].places, place), append(batches[i].queries, query)
	}
	for _, b := range batches {
		for i, result := range s.send(ctx, b.member, b.queries) {
			results[b.places[i]] = result
		}
	}
	return results
}

// send asks one provider the queries of one namespace.
func (s *Set) send(ctx context.Context, to member, queries []providers.Query) []providers.Result {
	done, failure := to.shares.take(ctx, queries[0].Namespace, min(4, int64(len(queries))))
	if failure != nil {
		return slices.Repeat([]providers.Result{{Err: failure}}, len(queries))
	}
	defer done()
	began := time.Now()
	results := providers.FetchAll(ctx, to.Provider, queries)
	for _, result := range results {
		// Too many series is an answer: the analysis then asks for their sums.
		if failure == nil && !errors.Is(result.Err, providers.ErrTooManySeries) {
			failure = result.Err
		}
	}
	s.observe(ctx, to.name, began, failure)
	return results
}

func (s *Set) observe(ctx context.Context, provider string, began time.Time, err error) {
	// A query that its analysis no longer wants says nothing of the store.
	if s.Observe != nil && !errors.Is(ctx.Err(), context.Canceled) {
		s.Observe(provider, time.Since(began), err)
	}
}
