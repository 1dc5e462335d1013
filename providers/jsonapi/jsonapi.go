// Package jsonapi reads series from any HTTP endpoint that answers in JSON. The admin defines its queries,
// and a template can only name one.
package jsonapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/dialect"
	"github.com/haldane-dev/haldane/providers/internal/gather"
	"github.com/haldane-dev/haldane/providers/internal/recent"
	"github.com/haldane-dev/haldane/providers/remote"
)

// Query says what to send, and where the answer has its numbers. Params and Body may hold ${variables}.
// Series, Labels, Points, Time, Value and Next are JSONPaths, as kubectl's.
type Query struct {
	Path   string
	Params map[string]string
	Body   any // if set, it is sent by POST

	Series string            // in the answer; by default that is one series
	Labels map[string]string // in a series
	Points string            // in a series; by default that is one point
	Time   string            // in a point; without it, the point is the present value
	Value  string            // in a point
	Next   string            // in the answer: the ${cursor} of the next page

	// Counts lets the query be part of a ratio: "running" for running totals, or "each" where a point counts its own events.
	Counts string
	// Interval is how often there is a new point. The default is a minute.
	Interval time.Duration
}

type provider struct {
	client  *remote.Client
	queries map[string]Query
	memory  recent.Memory
}

// New checks the queries. It sends no request.
func New(endpoint providers.Endpoint, queries map[string]Query) (providers.Provider, error) {
	client, err := remote.New(endpoint)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(queries)) {
		if !dialect.IsName(name) {
			return nil, fmt.Errorf("the query %.70q needs a name of letters, digits and _ . -", name)
		}
		if err := queries[name].check(); err != nil {
			return nil, fmt.Errorf("the query %s: %w", name, err)
		}
	}
	return &provider{client: client, queries: maps.Clone(queries)}, nil
}

func (q Query) check() error {
	switch {
	case q.Value == "":
		return errors.New("value is missing: set it to the JSONPath of the number, such as .value")
	case strings.ContainsAny(q.Path, "?$#") || strings.Contains(q.Path, "://"):
		return errors.New("path must be a plain path below the provider's address: put the rest in params")
	case !slices.Contains([]string{"", "running", "each"}, q.Counts):
		return errors.New("counts must be running or each")
	case q.Time == "" && (q.Counts == "each" || q.Points != ""):
		return errors.New("time is missing: set it to the JSONPath of each point's time")
	case q.Next != "" && !q.uses("cursor"):
		return errors.New("next has no effect unless ${cursor} is in params or body")
	}
	if _, err := q.request(variables{anyMatch: true}); err != nil {
		return err
	}
	_, err := newReader(q)
	return err
}

// Plan refuses a query that could not tell the groups apart.
func (p *provider) Plan(query providers.Query) (time.Duration, error) {
	_, _, err := p.prepare(query)
	return 0, err
}

// prepare finds the query, and a filter for the matchers that the endpoint is not told of.
func (p *provider) prepare(query providers.Query) (Query, gather.Filter, error) {
	q, known := p.queries[query.Expression]
	switch {
	case !known:
		return q, nil, fmt.Errorf("the provider has no query named %.70q: use one of %s", query.Expression, strings.Join(slices.Sorted(maps.Keys(p.queries)), ", "))
	case query.Kind == providers.Histogram:
		return q, nil, fmt.Errorf("the query %s has no buckets: use a gauge", query.Expression)
	case query.Kind == providers.Counter && q.Counts == "":
		return q, nil, fmt.Errorf("the query %s can be part of a ratio only if the providers file says how it counts: set its counts", query.Expression)
	}
	var unsent []providers.Matcher
	sent := map[string]bool{}
	for _, m := range query.Matchers {
		switch {
		case q.Labels[m.Label] != "":
			unsent = append(unsent, m)
		case m.Operator == providers.Equal && q.uses(matchPrefix+m.Label) && !sent[m.Label]:
			sent[m.Label] = true
		default:
			return q, nil, fmt.Errorf("the query %s cannot select by %s: in the providers file, add it to the query's labels, or send ${match.%s}",
				query.Expression, m.Label, m.Label)
		}
	}
	if _, err := q.request(variables{query: query}); err != nil {
		return q, nil, fmt.Errorf("the query %s: %w", query.Expression, err)
	}
	wanted, err := gather.NewFilter(unsent)
	return q, wanted, err
}

func (p *provider) Fetch(ctx context.Context, query providers.Query) (providers.Answer, error) {
	if query.Kind == providers.Heartbeat {
		return providers.Answer{}, nil
	}
	q, wanted, err := p.prepare(query)
	if err != nil {
		return providers.Answer{}, err
	}
	points, sent, err := p.read(ctx, q, query, wanted)
	answer := providers.Answer{Sent: []string{sent}}
	switch {
	case err != nil:
		return answer, err
	case q.Time == "":
		answer.Series = p.memory.Merge(query, points, time.Now())
	default:
		answer.Series = points.Series(query, q.Counts == "each")
	}
	return answer, nil
}

// read fetches every page.
func (p *provider) read(ctx context.Context, q Query, query providers.Query, wanted gather.Filter) (_ gather.Points, sent string, err error) {
	reader, err := newReader(q)
	if err != nil {
		return nil, "", err
	}
	points, with, now := gather.Points{}, variables{query: query}, time.Now()
	add := func(labels map[string]string, at time.Time, value float64) {
		if wanted(labels) {
			points.Add(labels, cmp.Or(at, now), value)
		}
	}
	for range remote.MaxPages {
		request, err := q.request(with)
		if err != nil {
			return nil, sent, err
		}
		sent = cmp.Or(sent, describe(query.Expression, request))
		var page any
		_, err = p.client.JSON(ctx, request, "a JSON API", &page, func() string { return "" })
		if err == nil {
			with.cursor, err = reader.read(page, add)
		}
		if err != nil {
			return nil, sent, p.client.Failure(sent, err)
		}
		if with.cursor != "" {
			continue
		}
		if id, twice := gather.Repeated(points.Series(providers.Query{To: now.Add(time.Hour)}, false)); twice {
			return nil, sent, p.client.Failure(sent, fmt.Errorf("%.200s has two values at the same time: add the label that distinguishes them", id))
		}
		return points, sent, nil
	}
	return nil, sent, p.client.Failure(sent, fmt.Errorf("%w (over %d pages)", providers.ErrTooLarge, remote.MaxPages))
}

// Interval also takes a reading of an endpoint that tells only the present, so that the first step has one.
func (p *provider) Interval(ctx context.Context, query providers.Query) (time.Duration, error) {
	if query.Kind == providers.Heartbeat {
		return 0, nil
	}
	q, _, err := p.prepare(query)
	if err == nil && q.Time == "" {
		query.From = query.To
		_, err = p.Fetch(ctx, query)
	}
	return cmp.Or(q.Interval, time.Minute), err
}

// Missing looks for any series in the last hour of the window: an endpoint has no index to ask.
func (p *provider) Missing(ctx context.Context, query providers.Query) ([]string, error) {
	q, _, err := p.prepare(query)
	if err != nil {
		return nil, err
	}
	query.From, query.Step = query.To.Add(-time.Hour), cmp.Or(q.Interval, time.Minute)
	// A label that the answer lacks was sent with the request.
	within, err := gather.NewFilter(slices.DeleteFunc(slices.Clone(query.Within), func(m providers.Matcher) bool { return q.Labels[m.Label] == "" }))
	if err != nil {
		return nil, err
	}
	points, _, err := p.read(ctx, q, query, within)
	if err != nil || len(points) > 0 {
		return nil, err
	}
	return []string{query.Expression}, nil
}
