package survey

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/haldane-dev/haldane/analysis/auto"
	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/promql"
)

// sampledPods bounds what is read of a large app, whose other pods are taken to be alike.
const sampledPods = 5

// Query asks for the latest series of some of the app's pods.
func (a App) Query(kind providers.Kind, expression string, language providers.Language, labels v1alpha1.SeriesLabels) providers.Query {
	now, window := time.Now(), 5*time.Minute
	switch language {
	case providers.Datadog, providers.CloudWatch:
		now, window = now.Truncate(time.Minute), 15*time.Minute // they lag
	case providers.Kubernetes, providers.JSON:
		now = now.Add(30 * time.Second) // a reading is stamped as it is taken
	default:
	}
	query := providers.Query{
		Language: language, Namespace: a.Deployment.Namespace, Kind: kind, Expression: expression, PodLabel: labels.Pod,
		From: now.Add(-window), To: now, Step: time.Minute,
	}
	if *labels.Namespace != "" {
		query.Matchers = []providers.Matcher{{Label: *labels.Namespace, Operator: providers.Equal, Value: a.Deployment.Namespace}}
	}
	if a.namedBy(labels.Group) {
		query.Matchers = append(query.Matchers, providers.Matcher{Label: labels.Group.Name, Operator: providers.Equal, Value: labels.Group.Main})
		return query
	}
	query.Matchers = append(query.Matchers, providers.Matcher{Label: labels.Pod, Operator: providers.Matches, Value: a.somePods()})
	return query
}

// somePods is a regular expression for their names.
func (a App) somePods() string {
	var names []string
	for _, pod := range a.Pods[:min(len(a.Pods), sampledPods)] {
		names = append(names, regexp.QuoteMeta(pod.Name))
	}
	return strings.Join(names, "|")
}

// Subject is the app as the search for its metrics takes it.
func (a App) Subject(spec v1alpha1.CanarySpec) auto.App {
	subject := auto.AppOf(a.Deployment.Namespace, spec, a.somePods())
	subject.Spec = &a.Deployment.Spec.Template.Spec
	return subject
}

// namedBy tells whether a template finds main by the Deployment's name, which its series have between rollouts too.
func (a App) namedBy(group *v1alpha1.GroupLabel) bool {
	return group != nil && !group.Regex && group.Main == a.Deployment.Name
}

// Reading is what one of a template's metrics gives on the app's present pods.
type Reading struct {
	// Failure is a query's error. Problem says why an analysis would have no data.
	Failure error
	Problem string
	// Pods of those that were Asked have series. Neither is set for a template that finds its groups
	// by a label of their own, which there is none of between rollouts.
	Pods, Asked int
	// Shared is set where there are series, but not those of the app's own pods.
	Shared bool
	// Rate is the requests a second over the whole app, where Counted.
	Rate    float64
	Counted bool
	// Scrape is the time between two samples, and Share a ratio's value. Both are zero where that is not known.
	Scrape time.Duration
	Share  float64
}

// read tries one of a template's metrics.
func (a App) read(ctx context.Context, store providers.Provider, metric v1alpha1.Metric, parsed template.Parsed, trusted bool) (r Reading) {
	labels := parsed.Labels
	query := func(kind providers.Kind, expression string) providers.Query {
		q := a.Query(kind, expression, cmp.Or(providers.Language(metric.Language), providers.PromQL), labels)
		q.Provider, q.Trusted, q.Aliases = metric.Provider, trusted, parsed.Aliases
		if metric.Shared {
			q.Matchers, q.PodLabel = nil, ""
		}
		return q
	}
	main := query(template.Basis(&metric))
	if err := refusesGroups(store, main, labels.Group); err != nil {
		return Reading{Failure: err}
	}
	store = promql.WithAliases(store)
	answer, err := store.Fetch(ctx, main)
	switch {
	case err != nil:
		return Reading{Failure: err}
	case metric.Shared && len(answer.Series) == 0:
		r = lacking(ctx, store, main)
		r.Problem = cmp.Or(r.Problem, "the store has no value for "+cmp.Or(append(answer.Sent, main.Expression)...))
	case metric.Shared:
		r.Shared = true
	case a.namedBy(labels.Group):
		// The series may be a proxy's, whose pods are not the app's.
		if r = a.reading(answer.Series, main); r.Pods == 0 {
			return unanswered(ctx, store, main, answer.Sent)
		}
		r.Rate, r.Pods, r.Asked, r.Shared = r.Rate*float64(r.Asked)/float64(len(a.Pods)), 0, 0, true
	case labels.Group != nil:
		r = lacking(ctx, store, main)
	default:
		if r = a.reading(answer.Series, main); r.Pods == 0 {
			return unanswered(ctx, store, main, answer.Sent)
		}
	}
	if ratio := metric.Ratio; ratio != nil && r.Problem == "" && r.Failure == nil {
		events := a.readEvents(ctx, store, query(providers.Counter, cmp.Or(ratio.Bad, ratio.Good)), ratio, answer.Series)
		r.Failure, r.Problem = events.Failure, events.Problem
		if all := a.reading(answer.Series, main).Rate; all > 0 {
			r.Share = min(1, events.Rate/all)
		}
	}
	return r
}

// refusesGroups says why a rollout could not ask for the groups by their label, as when they name another namespace.
func refusesGroups(store providers.Provider, query providers.Query, group *v1alpha1.GroupLabel) error {
	if group == nil || group.Regex {
		return nil
	}
	for _, value := range []string{group.Canary, group.Control, group.Main} {
		query := query
		query.Matchers = append(slices.Clone(query.Matchers), providers.Matcher{Label: group.Name, Operator: providers.Equal, Value: value})
		if _, err := providers.Plan(store, query); err != nil {
			return err
		}
	}
	return nil
}

// readEvents tries the upper half of a ratio. No bad events is good news only if one could be seen.
func (a App) readEvents(ctx context.Context, store providers.Provider, query providers.Query, ratio *v1alpha1.RatioMetric, totals []providers.Series) Reading {
	answer, err := store.Fetch(ctx, query)
	switch {
	case err != nil:
		return Reading{Failure: err}
	case len(answer.Series) > 0 || ratio.BadMayBeAbsent:
		return a.reading(answer.Series, query)
	case ratio.Good != "" && len(totals) > 0:
		return unanswered(ctx, store, query, answer.Sent)
	}
	if name, label := unseenLabel(query.Expression, totals); label != "" {
		return Reading{Problem: fmt.Sprintf("the app's series of %s have no label %s, so errors cannot be counted", name, label)}
	}
	return lacking(ctx, store, query)
}

// unseenLabel finds a label that every selector of bad events needs of one of the app's metrics, and none of its series has.
func unseenLabel(bad string, totals []providers.Series) (name, label string) {
	for _, text := range promql.Alternatives(bad) {
		selector, err := promql.ParseSelector(text)
		if err != nil {
			continue // it is in another language
		}
		own := slices.DeleteFunc(slices.Clone(totals), func(s providers.Series) bool { return s.Labels[model.MetricNameLabel] != selector.Name() })
		unseen := slices.DeleteFunc(selector.ValuedLabels(), func(label string) bool {
			return slices.ContainsFunc(own, func(s providers.Series) bool { return s.Labels[label] != "" })
		})
		switch {
		case len(own) == 0:
		case len(unseen) == 0:
			return "", ""
		default:
			name, label = selector.Name(), unseen[0]
		}
	}
	return name, label
}

// lacking asks whether the store has a query's metrics at all, as far back as an analysis would look.
func lacking(ctx context.Context, store providers.Provider, query providers.Query) Reading {
	query.From = query.To.Add(-7 * 24 * time.Hour)
	missing, err := store.Missing(ctx, query)
	if len(missing) == 0 {
		return Reading{Failure: err}
	}
	return Reading{Problem: "the store has no metric named " + strings.Join(missing, " or ")}
}

func unanswered(ctx context.Context, store providers.Provider, query providers.Query, sent []string) Reading {
	r := lacking(ctx, store, query)
	if r.Problem == "" && r.Failure == nil {
		r.Problem = "none of the app's pods has a value for " + cmp.Or(append(sent, query.Expression)...)
	}
	return r
}

func (a App) reading(all []providers.Series, query providers.Query) Reading {
	r := Reading{Asked: min(len(a.Pods), sampledPods)}
	pods := map[string]bool{}
	first, last, events := query.To, query.From, 0.0
	for _, series := range all {
		if n := len(series.Samples); n > 1 && r.Scrape == 0 {
			r.Scrape = series.Samples[n-1].Time.Sub(series.Samples[n-2].Time).Round(time.Second)
		}
		for i, sample := range series.Samples {
			value := total(sample)
			if math.IsNaN(value) || math.IsInf(value, 0) {
				continue
			}
			pods[series.Pod] = true
			if sample.Time.Before(first) {
				first = sample.Time
			}
			if sample.Time.After(last) {
				last = sample.Time
			}
			switch {
			case i == 0:
			case series.Deltas || !(value >= total(series.Samples[i-1])): // the second is a reset
				events += value
			default:
				events += value - total(series.Samples[i-1])
			}
		}
	}
	r.Pods = len(pods)
	if r.Counted = query.Kind != providers.Gauge && last.After(first); r.Counted {
		r.Rate = events / last.Sub(first).Seconds() * float64(len(a.Pods)) / float64(r.Asked)
	}
	return r
}

func total(sample providers.Sample) float64 {
	if n := len(sample.Buckets); n > 0 {
		return sample.Buckets[n-1]
	}
	return sample.Value
}
