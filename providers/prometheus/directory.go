package prometheus

import (
	"context"
	"fmt"
	"maps"
	"net"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/internal/gather"
	"github.com/haldane-dev/haldane/providers/promql"
)

// listedFor is how long an entry of a directory holds. It spans a missed scrape or export at their default of a minute.
const listedFor = 150 * time.Second

// directory is a metric that says which pod is behind the series that have only an instance.
type directory struct {
	metric, namespace, pod string
	// key is the label that the instance is known by.
	key string
}

var (
	// The prometheus chart scrapes an annotated Service's endpoints with no pod label. It also runs kube-state-metrics.
	byAddress = directory{"kube_pod_info", "namespace", "pod", "pod_ip"}
	// What OpenTelemetry pushes has only a job and an instance. The rest of its resource is in target_info.
	byResource       = directory{"target_info", "k8s_namespace_name", "k8s_pod_name", model.InstanceLabel}
	byDottedResource = directory{"target_info", "k8s.namespace.name", "k8s.pod.name", model.InstanceLabel}
)

// podGroup is a query's matchers, parted by what a directory can answer.
type podGroup struct {
	namespace  providers.Matcher
	pods, rest []providers.Matcher
}

// podGroupOf finds a group that is given as a namespace and the names of pods. A directory has labels of its own,
// so in a confined query only the matcher that confines it may say whose entries are read.
func podGroupOf(query providers.Query) (g podGroup, found bool) {
	for _, m := range query.Matchers {
		own := len(query.Within) == 0 || slices.Contains(query.Within, m)
		switch {
		case m.Label == query.PodLabel:
			g.pods = append(g.pods, m)
		case own && m.Operator == providers.Equal && strings.Contains(m.Label, "namespace") && g.namespace.Value == "":
			g.namespace = m
		default:
			g.rest = append(g.rest, m)
		}
	}
	return g, len(g.pods) > 0 && g.namespace.Value != "" && query.Kind != providers.Verbatim
}

func equal(label, value string) providers.Matcher {
	return providers.Matcher{Label: label, Operator: providers.Equal, Value: value}
}

// oneOf matches each of some values, in a pattern that has %s for them.
func oneOf(label, pattern string, values []string) providers.Matcher {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = regexp.QuoteMeta(value)
	}
	slices.Sort(quoted)
	return providers.Matcher{Label: label, Operator: providers.Matches, Value: fmt.Sprintf(pattern, strings.Join(slices.Compact(quoted), "|"))}
}

// selector takes matchers that are known to be valid.
func selector(metric string, matchers ...providers.Matcher) promql.Selector {
	group, _ := promql.Group(matchers)
	return promql.Named(metric).With(group)
}

// listing is what a directory says of one group's pods in a window.
type listing struct {
	directory
	group podGroup
	own   []stream
	// claims has every entry under the group's keys, whoever's it is. Addresses are used again, and shared on a host's network.
	claims map[string][]stream
}

func (p *provider) list(ctx context.Context, d directory, g podGroup, from, to time.Time) (*listing, error) {
	read := func(matchers ...providers.Matcher) ([]stream, error) {
		return p.rawSamples(ctx, selector(d.metric, matchers...).Samples(to.Sub(from)+listedFor), from.Add(-listedFor), to)
	}
	matchers := []providers.Matcher{equal(d.namespace, g.namespace.Value), {Label: d.key, Operator: providers.NotEqual}}
	for _, m := range g.pods {
		m.Label = d.pod
		matchers = append(matchers, m)
	}
	l := &listing{directory: d, group: g, claims: map[string][]stream{}}
	var err error
	if l.own, err = read(matchers...); err != nil || len(l.own) == 0 {
		return l, err
	}
	matchers = []providers.Matcher{oneOf(d.key, "%s", l.values(d.key))}
	if d == byAddress {
		matchers = append(matchers, equal(d.namespace, g.namespace.Value))
	}
	claims, err := read(matchers...)
	for _, s := range claims {
		key := string(s.Labels[model.LabelName(d.key)])
		l.claims[key] = append(l.claims[key], s)
	}
	return l, err
}

// addRunning lists pods as kube-state-metrics would have.
func (l *listing) addRunning(pods []providers.PodAddress, from, to time.Time) {
	wanted, err := gather.NewFilter(l.group.pods)
	if err != nil {
		return
	}
	for _, pod := range pods {
		s := stream{Labels: model.Metric{model.LabelName(l.pod): model.LabelValue(pod.Pod), model.LabelName(l.key): model.LabelValue(pod.IP)}}
		for at := slices.MaxFunc([]time.Time{from, pod.Since}, time.Time.Compare); !at.After(to); at = at.Add(listedFor) {
			s.Values = append(s.Values, model.SamplePair{Timestamp: model.TimeFromUnixNano(at.UnixNano())})
		}
		if l.claims[pod.IP] = append(l.claims[pod.IP], s); wanted(map[string]string{l.group.pods[0].Label: pod.Pod}) {
			l.own = append(l.own, s)
		}
	}
}

func (l *listing) values(label string) (values []string) {
	for _, s := range l.own {
		values = append(values, string(s.Labels[model.LabelName(label)]))
	}
	return values
}

// scope stands in for the namespace. Pushed series have none, or else the promoted attribute.
func (l *listing) scope() []providers.Matcher {
	if l.directory == byAddress {
		return []providers.Matcher{l.group.namespace}
	}
	return []providers.Matcher{
		oneOf(model.JobLabel, "%s", l.values(model.JobLabel)), oneOf(l.namespace, "|%s", []string{l.group.namespace.Value}), equal("namespace", ""),
	}
}

// byInstance is the query for the series of the listed instances.
func (l *listing) byInstance(query providers.Query) providers.Query {
	own := []providers.Matcher{oneOf(model.InstanceLabel, "%s", l.values(l.key))}
	if l.directory == byAddress {
		own = []providers.Matcher{oneOf(model.InstanceLabel, `\[?(?:%s)\]?:\d+`, l.values(l.key)), equal(query.PodLabel, "")}
	}
	query.Matchers, query.PodLabel = slices.Concat(l.scope(), l.group.rest, own), model.InstanceLabel
	return query
}

// podAt names the group's pod behind an instance at a time, if no other pod was listed there too.
func (l *listing) podAt(instance string, at time.Time) (pod string) {
	if l.directory == byAddress {
		instance, _, _ = net.SplitHostPort(instance)
	}
	for _, s := range l.claims[instance] {
		if !slices.ContainsFunc(s.Values, func(v model.SamplePair) bool { age := at.Sub(v.Timestamp.Time()); return age >= 0 && age < listedFor }) {
			continue
		}
		name := s.Labels[model.LabelName(l.pod)]
		if pod != "" && pod != string(name) || !slices.ContainsFunc(l.own, func(own stream) bool { return own.Labels.Equal(s.Labels) }) {
			return ""
		}
		pod = string(name)
	}
	return pod
}

// name gives each sample to the pod that it is of, and drops those of none.
func (l *listing) name(all []providers.Series) (named []providers.Series) {
	for _, series := range all {
		samples := map[string][]providers.Sample{}
		for _, sample := range series.Samples {
			if pod := l.podAt(series.Source.Instance, sample.Time); pod != "" {
				samples[pod] = append(samples[pod], sample)
			}
		}
		for _, pod := range slices.Sorted(maps.Keys(samples)) {
			part := series
			part.ID, part.Pod, part.Samples = series.ID+" of "+pod, pod, samples[pod]
			named = append(named, part)
		}
	}
	return named
}

// heartbeats stand in for up, which pushed metrics lack: target_info comes with each export.
func (l *listing) heartbeats(query providers.Query) []providers.Series {
	all := plainSeries(l.own, model.InstanceLabel)
	for i := range all {
		all[i].Samples = slices.DeleteFunc(all[i].Samples, func(s providers.Sample) bool { return !s.Time.After(query.From) })
		for j := range all[i].Samples {
			all[i].Samples[j].Value = 0
		}
	}
	return l.name(all)
}
