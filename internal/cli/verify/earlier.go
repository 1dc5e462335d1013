package verify

import (
	"context"
	"slices"
	"time"

	"github.com/haldane-dev/haldane/analysis"
	"github.com/haldane-dev/haldane/providers"
)

// earlierLabel marks the control's queries. It never reaches a store.
const earlierLabel = "__haldane_earlier__"

// earlier makes a control of the time before a release: it answers the marked queries from that time, as if it were now.
type earlier struct {
	providers.Provider
	releasedAt time.Time
	offset     time.Duration
	// after and before select the app since the release, and until it.
	after, before analysis.Group
	// newPods and oldPods are kept out of each other's side, where the release was found from them.
	newPods, oldPods pods
}

// request compares the app with its past.
func (e *earlier) request(r analysis.Request) analysis.Request {
	r.Canary, r.Control, r.Main = e.after, e.before, analysis.Group{}
	r.Control.Matchers = append(slices.Clone(e.before.Matchers), providers.Matcher{Label: earlierLabel, Operator: providers.Equal})
	return r
}

func isEarlierLabel(m providers.Matcher) bool { return m.Label == earlierLabel }

func (e *earlier) moved(query providers.Query) (_ providers.Query, marked bool) {
	if marked = slices.ContainsFunc(query.Matchers, isEarlierLabel); marked {
		query.Matchers = slices.DeleteFunc(slices.Clone(query.Matchers), isEarlierLabel)
		query.From, query.To = query.From.Add(-e.offset), query.To.Add(-e.offset)
	}
	return query, marked
}

func (e *earlier) Plan(query providers.Query) (time.Duration, error) {
	query, _ = e.moved(query)
	return providers.Plan(e.Provider, query)
}

func (e *earlier) Interval(ctx context.Context, query providers.Query) (time.Duration, error) {
	query, _ = e.moved(query)
	return e.Provider.Interval(ctx, query)
}

func (e *earlier) Fetch(ctx context.Context, query providers.Query) (providers.Answer, error) {
	result := e.FetchAll(ctx, []providers.Query{query})[0]
	return result.Answer, result.Err
}

func (e *earlier) FetchAll(ctx context.Context, queries []providers.Query) []providers.Result {
	moved, marked := make([]providers.Query, len(queries)), make([]bool, len(queries))
	for i, query := range queries {
		moved[i], marked[i] = e.moved(query)
	}
	results := providers.FetchAll(ctx, e.Provider, moved)
	for i := range results {
		series := slices.Clone(results[i].Series)
		switch {
		case marked[i]:
			series = e.asNow(queries[i].Kind, series)
		case queries[i].PodLabel != "":
			series = slices.DeleteFunc(series, func(s providers.Series) bool { return e.oldPods[s.Pod] })
		}
		results[i].Series = series
	}
	return results
}

// asNow moves the old pods' series forward in time.
func (e *earlier) asNow(kind providers.Kind, all []providers.Series) []providers.Series {
	all = slices.DeleteFunc(all, func(s providers.Series) bool { return e.newPods[s.Pod] })
	for i := range all {
		samples := slices.DeleteFunc(slices.Clone(all[i].Samples), func(s providers.Sample) bool { return s.Time.After(e.releasedAt) })
		for j := range samples {
			samples[j].Time = samples[j].Time.Add(e.offset)
			if kind == providers.Heartbeat && samples[j].Value > 0 {
				samples[j].Value += e.offset.Seconds() // it is the process's start time
			}
		}
		all[i].Samples = samples
		all[i].ID += " earlier" // a pod that keeps its name is on both sides, and that is no overlap
	}
	return all
}
