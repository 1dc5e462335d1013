package prometheus

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/promql"
)

// need is one metric that a query reads for one group. A histogram has one for each form that it may take.
type need struct {
	query      *providers.Query
	own, group promql.Selector
	cover      *cover
}

// cover is one request, which serves the needs of several groups and queries.
type cover struct {
	own, group promql.Selector
	needs      []*need
	// by is what a summed cover keeps, and source those labels of it that say where a series was read.
	by, source []string
	// series is how many it has, or -1 if they were not counted.
	series int

	sent    string
	streams []stream
	err     error
}

func (n *need) selector() promql.Selector  { return n.own.With(n.group) }
func (c *cover) selector() promql.Selector { return c.own.With(c.group) }

// query has what all its needs agree in.
func (c *cover) query() *providers.Query { return c.needs[0].query }

func (c *cover) length() time.Duration { return c.query().To.Sub(c.query().From) }

// summed is false for a selector of several metrics, since a sum would lose their names.
func (n *need) summed() bool { return n.query.Summed && n.own.Name() != "" }

// kin is the same for needs that one request could serve.
func (n *need) kin() string {
	q := n.query
	kin := fmt.Sprint(n.own.Metric(), q.From.UnixMilli(), q.To.UnixMilli(), q.MaxSeries)
	if n.summed() {
		// To be told apart afterwards, needs would have to keep the labels that they select by, which may be the crowded ones.
		kin += fmt.Sprintf("%s %s %q %q", n.own, q.Step, q.PodLabel, q.Keep)
	}
	return kin
}

// coverAll finds few requests that read all the needs, and hardly anything else.
func coverAll(needs []*need) (covers []*cover) {
	kins, order := map[string][]*need{}, []string(nil)
	for _, n := range needs {
		kin := n.kin()
		if kins[kin] == nil {
			order = append(order, kin)
		}
		kins[kin] = append(kins[kin], n)
	}
	for _, kin := range order {
		first := len(covers)
		for _, n := range kins[kin] {
			own := widest(n, kins[kin])
			if !slices.ContainsFunc(covers[first:], func(c *cover) bool { return c.take(n, own) }) {
				n.cover = &cover{own: own, group: n.group, needs: []*need{n}, series: -1}
				covers = append(covers, n.cover)
			}
		}
	}
	return covers
}

// widest returns the selector with the fewest matchers that covers a need's, among those of its kin.
func widest(n *need, kin []*need) promql.Selector {
	if n.summed() {
		return n.own
	}
	own := n.own.Loosened()
	for _, other := range kin {
		if wider := other.own.Loosened(); wider.Covers(own) && other.group.Equal(n.group) {
			own = wider
		}
	}
	return own
}

// take adds a need, if its group can be read with the others.
func (c *cover) take(n *need, own promql.Selector) bool {
	if !c.own.Equal(own) {
		return false
	}
	group, ok := c.group, slices.ContainsFunc(c.needs, func(other *need) bool { return other.group.Equal(n.group) })
	if !ok {
		group, ok = c.group.Union(n.group)
	}
	if ok {
		c.group, c.needs, n.cover = group, append(c.needs, n), c
	}
	return ok
}

// streams returns a need's own part of what its cover has read.
func (n *need) streams(compiled promql.Compiled) ([]stream, error) {
	if n.cover.err != nil || len(n.cover.streams) == 0 {
		return nil, n.cover.err
	}
	selects, err := n.selector().Beyond(n.cover.selector()).Filter(compiled)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(n.cover.streams), func(s stream) bool { return !selects(s.Labels) }), nil
}

// repeatsBuckets tells whether the cover reads only the counts of histograms that all have buckets, which say the same.
func (c *cover) repeatsBuckets(all []*cover) bool {
	name, counts := strings.CutSuffix(c.own.Name(), countSuffix)
	if !counts || c.series < 0 || slices.ContainsFunc(c.needs, func(n *need) bool { return n.query.Kind != providers.Histogram }) {
		return false
	}
	buckets := c.selector().Renamed(name + bucketSuffix).String()
	return slices.ContainsFunc(all, func(other *cover) bool {
		return other.series >= c.series && other.query() == c.query() && other.selector().String() == buckets
	})
}

// keep says what a summed cover keeps: the labels that set groups, pods and scrape targets apart, and those asked for.
func (c *cover) keep(targets []string) {
	c.source = slices.Concat(targets, []string{c.query().PodLabel, model.JobLabel, model.InstanceLabel})
	c.source = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(c.source))), func(name string) bool { return name == "" })
	// Prometheus 2 cannot parse a name with dots, and has none. Only the pod's and the groups' are known to exist.
	kept := slices.DeleteFunc(slices.Clone(c.query().Keep), func(name string) bool { return !model.LegacyValidation.IsValidLabelName(name) })
	c.by = slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.source, kept, []string{model.BucketLabel}))))
}
