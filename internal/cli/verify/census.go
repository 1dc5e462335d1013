package verify

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/haldane-dev/haldane/analysis"
	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/promql"
)

// longestSearch is how far back a release is sought.
const longestSearch = 7 * 24 * time.Hour

type pods map[string]bool

// census asks which pods a group had at a time, by one of their metrics.
type census struct {
	provider providers.Provider
	query    providers.Query
	// namespaceLabel is empty if there is none.
	namespaceLabel string
	delay          time.Duration
	// window is long enough to hold a sample of each pod.
	window time.Duration
}

func newCensus(provider providers.Provider, request analysis.Request) *census {
	parsed, metric := firstOfPods(request.Templates)
	query := providers.Query{Provider: metric.Provider, Language: providers.Language(metric.Language), Namespace: request.Namespace, PodLabel: parsed.Labels.Pod, Aliases: parsed.Aliases}
	query.Kind, query.Expression = template.Basis(&metric)
	query.Summed = metric.Gauge == nil          // only the pods' names are wanted, and their series may be very many
	delay, _ := providers.Plan(provider, query) // a query that cannot be answered fails when it is sent
	return &census{provider: promql.WithAliases(provider), query: query, namespaceLabel: *parsed.Labels.Namespace, delay: cmp.Or(parsed.IngestionDelay, delay)}
}

// firstOfPods returns the first deciding metric that belongs to pods, or else the last that decides. The templates are valid.
func firstOfPods(templates []v1alpha1.AnalysisTemplate) (parsed template.Parsed, found v1alpha1.Metric) {
	for i := range templates {
		parsed, _ = template.Parse(&templates[i])
		for _, metric := range templates[i].Spec.Metrics {
			if metric.Advisory {
				continue
			}
			if found = metric; !metric.Shared {
				return parsed, found
			}
		}
	}
	return parsed, found
}

func (c *census) queryFor(group analysis.Group, at time.Time) providers.Query {
	query := c.query
	query.From, query.To, query.Step, query.Matchers = at.Add(-c.window), at, c.window, slices.Clone(group.Matchers)
	if group.Namespace != "" && c.namespaceLabel != "" {
		query.Matchers = append(query.Matchers, providers.Matcher{Label: c.namespaceLabel, Operator: providers.Equal, Value: group.Namespace})
	}
	return query
}

// measure sets the window from the scrape interval.
func (c *census) measure(ctx context.Context, groups []analysis.Group, at time.Time) error {
	var interval time.Duration
	for _, group := range groups {
		if len(group.Matchers) > 0 && interval == 0 {
			var err error
			if interval, err = c.provider.Interval(ctx, c.queryFor(group, at)); err != nil {
				return err
			}
		}
	}
	interval = cmp.Or(interval, time.Minute)
	c.window, c.delay = 2*interval, cmp.Or(c.delay, min(interval, 10*time.Second))
	return nil
}

// first returns the first of the groups that had pods shortly before a time, and those pods.
func (c *census) first(ctx context.Context, at time.Time, groups ...analysis.Group) (analysis.Group, pods, error) {
	for _, group := range groups {
		if len(group.Matchers) == 0 {
			continue
		}
		answer, err := c.provider.Fetch(ctx, c.queryFor(group, at))
		found := pods{}
		for _, series := range answer.Series {
			found[series.Pod] = true
		}
		if err != nil || len(found) > 0 {
			return group, found, err
		}
	}
	return analysis.Group{}, nil, nil
}

// arrival returns a time shortly before the first of a group's present pods appeared.
func (c *census) arrival(ctx context.Context, group analysis.Group, present pods, now time.Time) (time.Time, error) {
	// Some were there `with` ago, and none `without` ago. The search doubles until it finds the second, and then halves.
	var with, without time.Duration
	for without == 0 || without-with > c.window {
		ago := (with + without) / 2
		if without == 0 {
			ago = max(2*with, c.window)
		}
		if with >= longestSearch {
			return time.Time{}, stop{couldNotRun, reasonReleaseNotFound,
				"cannot find the time of the release, because the app's pods have had the same names for over a week: set --released-at"}
		}
		_, then, err := c.first(ctx, now.Add(-ago).Truncate(time.Second), group)
		if err != nil {
			return time.Time{}, err
		}
		if then.meets(present) {
			with = ago
		} else {
			without = ago
		}
	}
	return now.Add(-without).Truncate(time.Second), nil
}

func (p pods) meets(others pods) bool {
	for name := range p {
		if others[name] {
			return true
		}
	}
	return false
}
