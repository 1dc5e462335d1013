package datadog

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/internal/gather"
)

// At its default cardinality, the agent tags an app's metrics with these, and not with the pod.
const replicaSetTag, hostTag = "kube_replica_set", "host"

// group is a query whose pods are selected by one pattern, with its place for the result.
type group struct {
	pattern string
	has     gather.Filter
	result  *providers.Result
}

// batch is the groups of queries that differ only in their pods.
type batch struct {
	query  providers.Query // without the matcher on pods
	groups []group
}

// podPattern takes the pattern of its pods' names out of a query. It is empty if they are selected in another way.
func podPattern(query providers.Query) (pattern string, rest providers.Query) {
	onPods := func(m providers.Matcher) bool { return m.Label == query.PodLabel }
	rest, i := query, slices.IndexFunc(query.Matchers, onPods)
	rest.Matchers = slices.DeleteFunc(slices.Clone(query.Matchers), onPods)
	if len(rest.Matchers) != len(query.Matchers)-1 || query.Matchers[i].Operator != providers.Matches {
		return "", query
	}
	return query.Matchers[i].Value, rest
}

func (p provider) Fetch(ctx context.Context, query providers.Query) (providers.Answer, error) {
	result := p.FetchAll(ctx, []providers.Query{query})[0]
	return result.Answer, result.Err
}

// FetchAll asks once for all the groups of an app, since Datadog rations requests.
func (p provider) FetchAll(ctx context.Context, queries []providers.Query) []providers.Result {
	results := make([]providers.Result, len(queries))
	var batches []batch
	places := map[string]int{}
	for i, query := range queries {
		if query.Kind == providers.Heartbeat {
			continue
		}
		pattern, rest := podPattern(query)
		has, err := gather.NewFilter([]providers.Matcher{{Label: query.PodLabel, Operator: providers.Matches, Value: pattern}})
		if results[i].Err = err; err != nil {
			continue
		}
		// Names that start differently could only be asked for together with every other pod.
		key := fmt.Sprintf("%+v %.1s", rest, prefixOf(pattern))
		if _, known := places[key]; !known || pattern == "" {
			places[key], batches = len(batches), append(batches, batch{query: rest})
		}
		batches[places[key]].groups = append(batches[places[key]].groups, group{pattern, has, &results[i]})
	}
	for i, err := range providers.Each(len(batches), func(i int) error { return p.fetchBatch(ctx, batches[i]) }) {
		for _, g := range batches[i].groups {
			if g.result.Err = err; err != nil {
				g.result.Series = nil
			}
		}
	}
	return results
}

// fetchBatch asks by pod, and then by ReplicaSet for the groups that have no series with a pod's name.
func (p provider) fetchBatch(ctx context.Context, b batch) (err error) {
	if only := b.groups[0]; only.pattern == "" {
		only.result.Answer, err = p.fetch(ctx, b.query)
		return err
	}
	query, podLabel := b.query, b.query.PodLabel
	query.Matchers = append(slices.Clip(b.query.Matchers), providers.Matcher{Label: podLabel, Operator: providers.Matches, Value: b.pattern()})
	answer, err := p.fetch(ctx, query)
	b.deal(answer, func(s providers.Series) string { return s.Pod })
	if b.groups = slices.DeleteFunc(slices.Clone(b.groups), func(g group) bool { return len(g.result.Series) > 0 }); err != nil && !tagDisabled(err) || len(b.groups) == 0 {
		return err
	}

	query.PodLabel = hostTag
	query.Matchers = append(slices.Clip(b.query.Matchers), providers.Matcher{
		Label: replicaSetTag, Operator: providers.Matches, Value: regexp.QuoteMeta(strings.TrimSuffix(prefixOf(b.pattern()), "-")) + ".*",
	})
	answer, err = p.fetch(ctx, query)
	if tagDisabled(err) {
		return nil
	}
	for i, s := range answer.Series {
		answer.Series[i].Pod = strings.TrimSuffix(s.Labels[replicaSetTag]+" on "+s.Labels[hostTag], " on ")
	}
	b.deal(answer, func(s providers.Series) string { return podOf(s.Labels[replicaSetTag]) })
	return err
}

func (b batch) pattern() string {
	var patterns []string
	for _, g := range b.groups {
		patterns = append(patterns, g.pattern)
	}
	return "(?:" + strings.Join(patterns, ")|(?:") + ")"
}

// deal gives each group its own series of an answer.
func (b batch) deal(answer providers.Answer, pod func(providers.Series) string) {
	for _, g := range b.groups {
		g.result.Sent = append(g.result.Sent, answer.Sent...)
		for _, s := range answer.Series {
			if g.has(map[string]string{b.query.PodLabel: pod(s)}) {
				g.result.Series = append(g.result.Series, s)
			}
		}
	}
}

// podOf is a name that Kubernetes could give to a pod of the ReplicaSet.
func podOf(replicaSet string) string {
	if replicaSet == "" {
		return ""
	}
	return fmt.Sprintf("%.58sbbbbb", replicaSet+"-")
}

// prefixOf is what all matches of a valid pattern start with.
func prefixOf(pattern string) string {
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return ""
	}
	prefix, _ := compiled.LiteralPrefix()
	return prefix
}
