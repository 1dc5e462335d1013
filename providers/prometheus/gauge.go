package prometheus

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/promql"
)

// housekeeping is how old cAdvisor's sample of a running container may be when it is scraped.
const housekeeping = 20 * time.Second

// fetchGauge computes a gauge at the end of each step. Prometheus carries old samples forward for minutes, and a sum would
// take in a dead container, or a second scrape of a live one. Where the times of the samples show one, it is computed again without.
func (p *provider) fetchGauge(ctx context.Context, query providers.Query, group promql.Selector) (providers.Answer, error) {
	gauge, err := promql.ParseGauge(query.Expression, group, query.PodLabel)
	if err != nil {
		return providers.Answer{}, fmt.Errorf("the query %s %w", query.Expression, err)
	}
	answer := providers.Answer{Sent: []string{gauge.String()}}
	streams, err := p.eachStep(ctx, gauge.String(), query)
	if err != nil {
		return answer, err
	}
	var sampled [][]stream
	omissions := map[string]promql.Omission{}
	for _, selector := range gauge.Selectors() {
		answer.Sent = append(answer.Sent, selector.SampleTimes())
		times, err := p.eachStep(ctx, selector.SampleTimes(), query)
		if err != nil {
			return answer, err
		}
		sampled = append(sampled, times)
		targets, err := p.serviceLabels(ctx, times, query, group)
		if err != nil {
			return answer, err
		}
		if omission := omissionOf(times, query, targets); omission.Ended || len(omission.Copies) > 0 {
			omissions[selector.String()] = omission
		}
	}
	if len(omissions) > 0 {
		sent, err := gauge.Omitting(omissions)
		if err != nil {
			return answer, fmt.Errorf("the query %s: %w", gauge, err)
		}
		answer.Sent = append(answer.Sent, sent)
		if streams, err = p.eachStep(ctx, sent, query); err != nil {
			return answer, err
		}
	}
	dropStale(streams, sampled, query)
	answer.Series = plainSeries(streams, query.PodLabel)
	return answer, nil
}

// age reads a value of timestamp(...).
func age(value model.SamplePair) time.Duration {
	return value.Timestamp.Sub(model.Time(math.Round(float64(value.Value) * 1000)))
}

// dropStale keeps a point only if each selector that has series of its pod has a sample of it in the step itself.
func dropStale(streams []stream, sampled [][]stream, query providers.Query) {
	type point struct {
		pod model.LabelValue
		at  model.Time
	}
	podLabel := model.LabelName(query.PodLabel)
	fresh := map[point]bool{}
	for _, times := range sampled {
		own := map[point]bool{}
		for _, stream := range times {
			for _, value := range stream.Values {
				key := point{stream.Labels[podLabel], value.Timestamp}
				own[key] = own[key] || age(value) < query.Step
			}
		}
		for key, is := range own {
			others, seen := fresh[key]
			fresh[key] = is && (others || !seen)
		}
	}
	for i, stream := range streams {
		streams[i].Values = slices.DeleteFunc(stream.Values, func(value model.SamplePair) bool {
			return !fresh[point{stream.Labels[podLabel], value.Timestamp}]
		})
	}
}

// omissionOf finds the series of one selector that have ended, and those that repeat others.
func omissionOf(times []stream, query providers.Query, targets []model.LabelName) promql.Omission {
	omission := promql.Omission{MaxAge: query.Step + max(query.Step, housekeeping), Copies: copiesIn(times, query.PodLabel, targets)}
	for _, stream := range times {
		omission.Ended = omission.Ended || slices.ContainsFunc(stream.Values, func(v model.SamplePair) bool { return age(v) > omission.MaxAge })
	}
	return omission
}

// copiesIn pairs the sources that read one pod twice. Pairs that differ only in their instances make one Copy.
func copiesIn(times []stream, podLabel string, targets []model.LabelName) []promql.Copy {
	pods := map[model.LabelValue]map[providers.Source]model.Metric{}
	for _, stream := range times {
		pod := stream.Labels[model.LabelName(podLabel)]
		if pods[pod] == nil {
			pods[pod] = map[providers.Source]model.Metric{}
		}
		pods[pod][sourceOf(stream.Labels, targets...)] = stream.Labels
	}
	delete(pods, "")
	pairs := map[string]*pair{}
	for _, sources := range pods {
		order := slices.SortedFunc(maps.Keys(sources), providers.Source.Compare)
		for i, original := range order {
			for _, second := range order[i+1:] {
				if overlap := original.Overlap(second); overlap != providers.Distinct {
					key := fmt.Sprintf("%q %d", []string{original.Job, original.Scraper, second.Job, second.Scraper}, overlap)
					pairs[key] = cmp.Or(pairs[key], &pair{overlap: overlap})
					pairs[key].originals = append(pairs[key].originals, sources[original])
					pairs[key].seconds = append(pairs[key].seconds, sources[second])
				}
			}
		}
	}
	var copies []promql.Copy
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		copies = append(copies, pairs[key].asCopy(podLabel, targets))
	}
	return copies
}

// serviceLabels names the label service if one job scrapes a target through several Services. An app may have
// a label of that name too, which up does not.
func (p *provider) serviceLabels(ctx context.Context, times []stream, query providers.Query, group promql.Selector) ([]model.LabelName, error) {
	const service = "service"
	first, several := map[providers.Source]model.LabelValue{}, false
	for _, s := range times {
		source := sourceOf(s.Labels)
		first[source] = cmp.Or(first[source], s.Labels[service])
		several = several || first[source] != s.Labels[service]
	}
	if !several {
		return nil, nil
	}
	targets, err := p.eachStep(ctx, promql.Named(upMetric).With(group).String(), query)
	for _, s := range times {
		if !slices.ContainsFunc(targets, func(up stream) bool { return sourceOf(up.Labels, service) == sourceOf(s.Labels, service) }) {
			return nil, err
		}
	}
	return []model.LabelName{service}, nil
}

// pair holds, for each pod that two scrapers both read, the labels of a series from each.
type pair struct {
	overlap            providers.Overlap
	originals, seconds []model.Metric
}

func (p *pair) asCopy(podLabel string, targets []model.LabelName) promql.Copy {
	names := slices.Concat([]model.LabelName{model.JobLabel}, targets, scraperLabels(p.originals[0]), scraperLabels(p.seconds[0]))
	slices.Sort(names)
	names = slices.Compact(names)
	selector := func(all []model.Metric) promql.Selector {
		var matchers []providers.Matcher
		for _, name := range names {
			matchers = append(matchers, providers.Matcher{Label: string(name), Operator: providers.Equal, Value: string(all[0][name])})
		}
		instances := map[string]bool{}
		for _, labels := range all {
			instances[regexp.QuoteMeta(string(labels[model.InstanceLabel]))] = true
		}
		pattern := strings.Join(slices.Sorted(maps.Keys(instances)), "|")
		group, _ := promql.Group(append(matchers, providers.Matcher{Label: model.InstanceLabel, Operator: providers.Matches, Value: pattern})) // all is quoted
		return group
	}
	// Where the addresses are no proof, two scrapes of one container are taken for copies.
	on := map[providers.Overlap]string{providers.Same: model.InstanceLabel, providers.Unknown: "container"}[p.overlap]
	return promql.Copy{Series: selector(p.seconds), Original: selector(p.originals), On: []string{podLabel, on}}
}

// sourceOf reads a series' source from the labels that are surely not its own.
func sourceOf(labels model.Metric, targets ...model.LabelName) providers.Source {
	source := providers.Source{Job: string(labels[model.JobLabel]), Instance: string(labels[model.InstanceLabel])}
	for _, name := range append(scraperLabels(labels), targets...) {
		source.Scraper += fmt.Sprintf("%s=%q ", name, labels[name])
	}
	return source
}

func replicaLabels() []model.LabelName {
	return []model.LabelName{"prometheus", "prometheus_replica", "receive_replica", "__replica__"}
}

// scraperLabels lists the labels of a series that say who scraped it. An app may have a service or a replica
// of its own, but the kubelet has neither.
func scraperLabels(labels model.Metric) []model.LabelName {
	names := replicaLabels()
	if labels["metrics_path"] != "" || labels["id"] != "" && labels["image"] != "" {
		names = append(names, "metrics_path", "service", "replica")
	}
	return slices.DeleteFunc(names, func(name model.LabelName) bool { return labels[name] == "" })
}
