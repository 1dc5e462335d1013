// Package kubernetes reads pods' restarts from the API server, and their CPU and memory from the metrics API.
// Both tell only the present, so a window has data only if it was being watched.
package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/singleflight"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/dialect"
	"github.com/haldane-dev/haldane/providers/internal/gather"
	"github.com/haldane-dev/haldane/providers/internal/recent"
	"github.com/haldane-dev/haldane/providers/remote"
)

const (
	// interval is the shortest step, and outlasts the time that a kubelet's reading takes to reach metrics-server.
	interval = 30 * time.Second
	// restartWindow outlasts the longest back-off of a crash loop. Lifetime counts would hold main's age against it.
	restartWindow = 10 * time.Minute
)

type provider struct {
	client *remote.Client
	// The queries that come together share each list of pods.
	listing singleflight.Group
	lists   *cache.Expiring
	memory  recent.Memory
}

// New returns a provider for one cluster. The endpoint is its API server.
func New(endpoint providers.Endpoint) (providers.Provider, error) {
	client, err := remote.New(endpoint)
	return &provider{client: client, lists: cache.NewExpiring()}, err
}

// namespaceOf finds where a group's pods are. An analysis on behalf of one namespace may read no other.
func namespaceOf(query providers.Query) (string, error) {
	namespace := query.Namespace
	if i := slices.IndexFunc(query.Matchers, func(m providers.Matcher) bool { return m.Label == "namespace" && m.Operator == providers.Equal }); i >= 0 {
		namespace = query.Matchers[i].Value
	}
	switch {
	case len(validation.IsDNS1123Label(namespace)) > 0:
		return "", errors.New(`the Kubernetes provider needs the pods' namespace: add a matcher such as namespace="prod"`)
	case query.Namespace != "" && namespace != query.Namespace:
		return "", fmt.Errorf("an analysis in the namespace %q cannot read the pods of %q", query.Namespace, namespace)
	}
	return namespace, nil
}

// Plan allows for the age of metrics-server's readings.
func (p *provider) Plan(query providers.Query) (time.Duration, error) {
	_, err := namespaceOf(query)
	return interval, err
}

func (p *provider) Fetch(ctx context.Context, query providers.Query) (providers.Answer, error) {
	namespace, err := namespaceOf(query)
	if err != nil {
		return providers.Answer{}, err
	}
	wanted, err := gather.NewFilter(query.Matchers)
	if err != nil {
		return providers.Answer{}, err
	}
	var usage dialect.Usage
	if query.Kind != providers.Heartbeat {
		if usage, err = dialect.ParseKubernetes(query.Kind, query.Expression); err != nil {
			return providers.Answer{}, fmt.Errorf("the query %s %w", query.Expression, err)
		}
	}
	path := pathOf(usage, namespace)
	sent := strings.TrimSpace(query.Expression + " GET /" + path)
	answer := providers.Answer{Sent: []string{sent}}
	list, err := p.sharedList(ctx, path)
	if err != nil {
		return answer, p.client.Failure(sent, err)
	}
	read := gather.Points{}
	for _, pod := range list.pods {
		if !wanted(pod.labels(namespace, query.PodLabel)) {
			continue
		}
		name := map[string]string{query.PodLabel: pod.Metadata.Name}
		if started := pod.Status.StartTime; query.Kind == providers.Heartbeat && !started.IsZero() && !started.After(query.From) {
			// That it ran before the window is all that the present shows of the past. It tells warm pods from cold.
			read.Add(name, query.From.Add(time.Millisecond), float64(started.Unix()))
		} else if at, value, ok := pod.reading(usage, list.at); ok {
			read.Add(name, at, value)
		}
	}
	if query.Kind == providers.Heartbeat {
		answer.Series = read.Series(query, false)
	} else {
		answer.Series = p.memory.Merge(query, read, list.at)
	}
	return answer, nil
}

func pathOf(usage dialect.Usage, namespace string) string {
	if usage.Metric == "cpu" || usage.Metric == "memory" {
		return "apis/metrics.k8s.io/v1beta1/namespaces/" + namespace + "/pods"
	}
	return "api/v1/namespaces/" + namespace + "/pods"
}

// Interval follows metrics-server's resolution, which is 15 s in its manifests and a minute without its flag.
// It also takes a reading, so that the first step has one.
func (p *provider) Interval(ctx context.Context, query providers.Query) (time.Duration, error) {
	if query.Kind == providers.Heartbeat {
		return 0, nil
	}
	if _, err := p.Fetch(ctx, query); err != nil {
		return 0, err
	}
	// Fetch has checked both, and left the list at hand.
	namespace, _ := namespaceOf(query)
	usage, _ := dialect.ParseKubernetes(query.Kind, query.Expression)
	list, err := p.sharedList(ctx, pathOf(usage, namespace))
	if len(list.pods) == 0 {
		return interval, err
	}
	windows := make([]time.Duration, len(list.pods))
	for i, pod := range list.pods {
		windows[i] = pod.Window.Duration
	}
	slices.Sort(windows)
	return max(windows[len(windows)/2].Round(interval), interval), nil
}

// Missing finds nothing: a query names one of three metrics, or is refused.
func (*provider) Missing(context.Context, providers.Query) ([]string, error) { return nil, nil }
