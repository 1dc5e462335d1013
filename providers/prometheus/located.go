package prometheus

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/promql"
)

// surveyLife is how long it is remembered which directories a namespace needs.
const surveyLife = 2 * time.Minute

// located finds the pods whose series have no pod label. What the label does not answer, it asks again by instance.
type located struct {
	*provider
	surveys   *cache.Expiring
	addresses providers.ListAddresses // may be nil
}

// directories lists those that the group's namespace has had series for, in the hour of a time. Most need none.
func (p located) directories(ctx context.Context, g podGroup, podLabel string, at time.Time) ([]directory, error) {
	hour := at.Truncate(time.Hour)
	key := fmt.Sprint(g.namespace, podLabel, hour.Unix())
	if known, found := p.surveys.Get(key); found {
		return known.([]directory), nil
	}
	if at = hour.Add(time.Hour); at.After(time.Now()) {
		at = time.Now()
	}
	count := func(mark, metric string, matchers ...providers.Matcher) string {
		return selector(metric, matchers...).SeriesCount(time.Hour+listedFor, nil, mark)
	}
	sent := strings.Join([]string{
		count("scraped", upMetric, g.namespace, equal(podLabel, "")),
		count("pushed", byResource.metric, equal(byResource.namespace, g.namespace.Value)),
		count("untranslated", byResource.metric, equal(byResource.namespace, "")),
	}, " or ")
	counts, err := p.vector(ctx, sent, at)
	if err != nil {
		return nil, p.client.Failure(sent, err)
	}
	has := func(mark string) bool {
		return slices.ContainsFunc(counts, func(c point) bool { return string(c.Labels[promql.Mark]) == mark })
	}
	var needed []directory
	if has("scraped") {
		needed = append(needed, byAddress)
	}
	if has("pushed") {
		needed = append(needed, byResource)
	}
	if has("untranslated") {
		// A store that cannot read a dotted name refuses the query, and has no such series.
		if dotted, _ := p.vector(ctx, count("dotted", byDottedResource.metric, equal(byDottedResource.namespace, g.namespace.Value)), at); len(dotted) > 0 {
			needed = append(needed, byDottedResource)
		}
	}
	p.surveys.Set(key, needed, surveyLife)
	return needed, nil
}

// listings returns what each directory has of a query's pods, if anything.
func (p located) listings(ctx context.Context, query providers.Query, from time.Time) (all []*listing, _ error) {
	g, found := podGroupOf(query)
	if !found {
		return nil, nil
	}
	directories, err := p.directories(ctx, g, query.PodLabel, query.To)
	for _, d := range directories {
		l, err := p.list(ctx, d, g, from, query.To)
		if err != nil {
			return nil, err
		}
		if len(l.own) == 0 && d == byAddress && p.addresses != nil && !query.Unattended {
			// The cluster is a last resort. If it refuses, the group has no data, and other groups are still read.
			running, _ := p.addresses(ctx, g.namespace.Value)
			l.addRunning(running, from, query.To)
		}
		if len(l.own) > 0 {
			all = append(all, l)
		}
	}
	return all, err
}

func (p located) Fetch(ctx context.Context, query providers.Query) (providers.Answer, error) {
	result := p.FetchAll(ctx, []providers.Query{query})[0]
	return result.Answer, result.Err
}

func (p located) FetchAll(ctx context.Context, queries []providers.Query) []providers.Result {
	results := p.provider.FetchAll(ctx, queries)
	if slices.ContainsFunc(results, func(r providers.Result) bool { return r.Err != nil }) {
		return results
	}
	type retry struct {
		*listing
		result *providers.Result
	}
	var retries []retry
	var again []providers.Query
	listed := map[string][]*listing{}
	for i, query := range queries {
		if len(results[i].Series) > 0 {
			continue
		}
		key := fmt.Sprint(query.Matchers, query.PodLabel, query.From, query.To)
		if _, known := listed[key]; !known {
			if listed[key], results[i].Err = p.listings(ctx, query, query.From); results[i].Err != nil {
				return failRest(results, results[i].Err)
			}
		}
		for _, l := range listed[key] {
			if query.Kind == providers.Heartbeat && l.directory != byAddress {
				results[i].Series = append(results[i].Series, l.heartbeats(query)...)
			} else {
				retries, again = append(retries, retry{l, &results[i]}), append(again, l.byInstance(query))
			}
		}
	}
	// A port that another job scrapes with the pod's name has been read already.
	read := instancesIn(results)
	for i, answer := range p.provider.FetchAll(ctx, again) {
		r := retries[i]
		unread := slices.DeleteFunc(slices.Clone(answer.Series), func(s providers.Series) bool { return r.directory == byAddress && read[s.Source.Instance] })
		r.result.Series = append(r.result.Series, r.name(unread)...)
		r.result.Sent, r.result.Err = slices.Concat(r.result.Sent, answer.Sent), cmp.Or(r.result.Err, answer.Err)
	}
	return results
}

// failRest marks the empty results, which may yet have had series.
func failRest(results []providers.Result, err error) []providers.Result {
	for i := range results {
		if len(results[i].Series) == 0 {
			results[i].Err = err
		}
	}
	return results
}

func instancesIn(results []providers.Result) map[string]bool {
	instances := map[string]bool{}
	for _, result := range results {
		for _, series := range result.Series {
			instances[series.Source.Instance] = true
		}
	}
	return instances
}

func (p located) Interval(ctx context.Context, query providers.Query) (time.Duration, error) {
	interval, err := p.provider.Interval(ctx, query)
	if interval > 0 || err != nil {
		return interval, err
	}
	listings, err := p.listings(ctx, query, query.To.Add(-surveyed))
	for _, l := range listings {
		if query.Kind == providers.Heartbeat && l.directory != byAddress {
			return medianGap(l.own), nil
		}
		if interval, err = p.provider.Interval(ctx, l.byInstance(query)); interval > 0 || err != nil {
			break
		}
	}
	return interval, err
}

// Missing also looks in the jobs that the group's pods push to, whose series name no namespace.
func (p located) Missing(ctx context.Context, query providers.Query) ([]string, error) {
	missing, err := p.provider.Missing(ctx, query)
	if len(missing) == 0 || len(query.Within) == 0 {
		return missing, err
	}
	listings, err := p.listings(ctx, query, query.To.Add(-time.Hour))
	for _, l := range listings {
		query.Within = l.scope()
		if lacking, err := p.provider.Missing(ctx, query); len(lacking) == 0 {
			return nil, err
		}
	}
	return missing, err
}
