// Package auto finds which built-in templates fit an app's metrics. It is the template auto, and the search of `haldane init`.
package auto

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/promql"
)

// App is a running Deployment.
type App struct {
	Namespace, Deployment string
	// Pods is a regular expression for the names of its pods.
	Pods string
	// Spec is that of its pods, whose probes are not users' requests.
	Spec *corev1.PodSpec
	// Proxies says which could tell the groups of its releases apart.
	Proxies Proxies
	// Unattended keeps the provider from asking Kubernetes where the pods are.
	Unattended bool
}

const (
	// Each of these selects a counter's series, and one series of a histogram.
	requestNames  = `.*request.*|.*http.*|response_total|response_latency_ms.*|grpc_server_hand.*`
	resourceNames = `container_memory_working_set_bytes|container_cpu_usage_seconds_total`

	// lookBack is how long Prometheus takes a series for current.
	lookBack = 5 * time.Minute
)

// labelPair names the labels for a pod's namespace and name.
type labelPair struct{ namespace, pod string }

// labelPairs are the usual ones, from scrape configs old and new and from OpenTelemetry.
func labelPairs() []labelPair {
	return []labelPair{
		{"namespace", "pod"}, {"kubernetes_namespace", "kubernetes_pod_name"}, {"k8s_namespace_name", "k8s_pod_name"},
		{"namespace", "pod_name"}, {"k8s.namespace.name", "k8s.pod.name"},
	}
}

type search struct {
	App
	store providers.Provider
	now   time.Time
}

// Find returns the templates that fit best: those for the app's own counts of its requests, or else one for a proxy's,
// or else the one for its CPU and memory. It asks the store only which series there are, and reads no samples.
func Find(ctx context.Context, store providers.Provider, app App, now time.Time) ([]v1alpha1.ChosenTemplate, error) {
	s := search{app, store, now}
	var sidecar, resources []v1alpha1.ChosenTemplate
	// The app's series and the kubelet's often come from different scrape configs.
	for _, pair := range labelPairs() {
		metrics, err := s.ofPods(ctx, pair)
		switch own := metrics.own(); {
		case err != nil && strings.Contains(pair.pod, "."): // Prometheus 2 refuses a name with dots
		case err != nil:
			return nil, err
		case len(own) > 0:
			err := s.leaveOutProbes(ctx, pair, metrics, &own[0])
			return pair.fit(own), err
		}
		sidecar, resources = append(sidecar, pair.fit(metrics.sidecar())...), append(resources, pair.fit(metrics.resources())...)
	}
	if len(sidecar) > 0 {
		return sidecar[:1], nil
	}
	if proxy, err := s.ofProxies(ctx); len(proxy) > 0 || err != nil {
		return proxy, err
	}
	if len(resources) > 0 {
		return resources[:1], nil
	}
	metrics, err := s.list(ctx, s.query(labelPairs()[0], named(resourceNames)))
	return metrics.resources(), err
}

func named(pattern string) string { return `{__name__=~"` + pattern + `",le=~"\\+Inf|"}` }

// ofPods leaves the kubelet's series out under the usual labels. Only an empty answer makes the provider look for series by a pod's address.
func (s search) ofPods(ctx context.Context, pair labelPair) (inventory, error) {
	selector := named(requestNames + "|" + resourceNames)
	if pair == labelPairs()[0] {
		// These come with the pod's name from kube-state-metrics, whatever the app's own have.
		selector = strings.Replace(named(requestNames), "{", `{__name__!~"kube_.*",`, 1)
	}
	query := s.query(pair, selector)
	metrics, err := s.list(ctx, query)
	// Prometheus 2 refuses a label with dots, and has no metric with any.
	if err == nil && slices.ContainsFunc(slices.Collect(maps.Keys(metrics)), func(name string) bool { return strings.Contains(name, ".") }) {
		query.Keep = append(query.Keep, dottedStatusLabel)
		return s.list(ctx, query)
	}
	return metrics, err
}

func (s search) query(pair labelPair, selector string) providers.Query {
	query := providers.Query{
		Language: providers.PromQL, Namespace: s.Namespace, Kind: providers.Inventory, Expression: selector, Unattended: s.Unattended,
		From: s.now.Add(-lookBack), To: s.now, Step: lookBack, Keep: slices.Concat(statusLabels(), []string{"reporter", "direction"}),
		Matchers: []providers.Matcher{
			{Label: pair.namespace, Operator: providers.Equal, Value: s.Namespace}, {Label: pair.pod, Operator: providers.Matches, Value: s.Pods},
		},
	}
	if pair == labelPairs()[0] {
		query.PodLabel = pair.pod
	}
	return query
}

func (s search) list(ctx context.Context, query providers.Query) (inventory, error) {
	answer, err := s.store.Fetch(ctx, query)
	return inventoryOf(answer.Series), err
}

// leaveOutProbes asks for the routes of the one counter that was chosen, since an app may have many.
func (s search) leaveOutProbes(ctx context.Context, pair labelPair, metrics inventory, chosen *v1alpha1.ChosenTemplate) error {
	counter, paths := metrics.counterOf(chosen.Name), probePaths(s.Spec)
	if counter == "" {
		return nil
	}
	query := s.query(pair, promql.Named(counter).String())
	query.Keep = routeLabels()
	routes, err := s.list(ctx, query)
	if filter := routes.probeFilter(counter, paths, chosen.Name); filter != "" {
		setArgument(chosen, "filter", filter)
	}
	return err
}

// fit gives the templates the pair's labels.
func (p labelPair) fit(chosen []v1alpha1.ChosenTemplate) []v1alpha1.ChosenTemplate {
	for i := range chosen {
		if p != labelPairs()[0] {
			setArgument(&chosen[i], "namespaceLabel", p.namespace)
			setArgument(&chosen[i], "podLabel", p.pod)
		}
	}
	return chosen
}

func setArgument(chosen *v1alpha1.ChosenTemplate, name, value string) {
	if chosen.Args == nil {
		chosen.Args = map[string]string{}
	}
	chosen.Args[name] = value
}
