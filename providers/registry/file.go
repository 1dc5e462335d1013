package registry

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/rest"

	"github.com/haldane-dev/haldane/config/document"
	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/cloudwatch"
	"github.com/haldane-dev/haldane/providers/datadog"
	"github.com/haldane-dev/haldane/providers/dialect"
	"github.com/haldane-dev/haldane/providers/jsonapi"
	"github.com/haldane-dev/haldane/providers/kubernetes"
	"github.com/haldane-dev/haldane/providers/prometheus"
	"github.com/haldane-dev/haldane/providers/remote"
)

// reader reads a providers file. It goes on after a fault, so that the admin sees them all at once,
// and it quotes no value that could be a credential.
type reader struct {
	ctx       context.Context
	file      *document.File
	cluster   func() (providers.Endpoint, error)
	addresses providers.ListAddresses
}

func readFile(ctx context.Context, path string, cluster func() (*rest.Config, error)) (*Set, error) {
	r := &reader{ctx: ctx, file: document.Read(path, strings.NewReader("")), cluster: newCluster(cluster), addresses: AddressesIn(cluster)}
	root, err := r.file.Single("a list under providers")
	if err != nil {
		return nil, err
	}
	set := &Set{byName: map[string]member{}}
	root.Only("default", "providers")
	entries := root.Get("providers").Items()
	if len(entries) == 0 {
		root.Get("providers").Fail("must list at least one provider, such as {name: main, type: prometheus, address: URL}")
	}
	for _, entry := range entries {
		name := entry.Get("name").Text()
		if _, taken := set.byName[name]; taken {
			entry.Get("name").Fail("is used twice: give each provider its own name")
		} else if !dialect.IsName(name) {
			entry.Get("name").Fail("must be up to 63 letters, digits and _ . -")
		}
		set.byName[name] = r.member(entry)
	}
	if set.fallback = root.Get("default").Text(); set.fallback != "" && !slices.Contains(set.Names(), set.fallback) {
		root.Get("default").Fail("must be one of %s", strings.Join(set.Names(), ", "))
	}
	return set, r.file.Err()
}

// providerType is what sets one type of provider apart.
type providerType struct {
	language  providers.Language
	fields    string
	labels    map[string]string
	delay     time.Duration
	perSecond float64
	open      func(*reader, *document.Value, providers.Endpoint) (providers.Provider, error)
}

func providerTypes() map[string]providerType {
	const web = "address tls headers params bearerToken basicAuth oauth2"
	return map[string]providerType{
		"prometheus": {language: providers.PromQL, fields: web + " tenant google azure aws labels confined", open: (*reader).prometheus},
		"json":       {language: providers.JSON, fields: web + " queries labels confined", open: (*reader).json},
		"kubernetes": {language: providers.Kubernetes, perSecond: 50, open: (*reader).kubernetes},
		"datadog": {
			language: providers.Datadog, fields: "site address tls apiKey applicationKey labels confined", open: (*reader).datadog,
			labels: map[string]string{"namespace": "kube_namespace", "pod": "pod_name"}, delay: time.Minute, perSecond: 10,
		},
		"cloudwatch": {
			language: providers.CloudWatch, fields: "aws address tls labels confined", open: (*reader).cloudWatch,
			labels: map[string]string{"namespace": "Namespace", "pod": "FullPodName"}, delay: 3 * time.Minute,
			// An account has ten Metrics Insights queries a second in a region, for all its clients. A second's worth may go at once.
			perSecond: 5,
		},
	}
}

func (r *reader) member(v *document.Value) member {
	types := providerTypes()
	t, known := types[v.Get("type").Text()]
	if !known {
		v.Get("type").Fail("must be one of %s", strings.Join(slices.Sorted(maps.Keys(types)), ", "))
		return member{}
	}
	v.Only(strings.Fields("name type " + t.fields + " namespaces ingestionDelay timeout attempts requestsPerSecond concurrency")...)
	s := member{
		language: t.language, namespaces: namespaces(v.Get("namespaces")), confinement: confinementOf(v.Get("confined")),
		labels: labels(v.Get("labels"), t.labels), delay: cmp.Or(duration(v.Get("ingestionDelay"), time.Millisecond, time.Hour), t.delay),
	}
	endpoint := providers.Endpoint{
		Address:           address(v.Get("address")),
		Transport:         r.secured(v.Get("tls")),
		Timeout:           cmp.Or(duration(v.Get("timeout"), time.Millisecond, 10*time.Minute), remote.DefaultTimeout),
		Attempts:          v.Get("attempts").Int(1, 10),
		Concurrency:       v.Get("concurrency").Int(1, 10_000),
		RequestsPerSecond: cmp.Or(v.Get("requestsPerSecond").Number(), t.perSecond),
	}
	if limit := v.Get("requestsPerSecond"); limit.Exists() && (limit.Number() <= 0 || limit.Number() > 1e6) {
		limit.Fail("must be above 0 and at most 1000000; leave it out for the default")
	}
	s.shares = &shares{endpoint: endpoint}
	var err error
	// An address that has been refused already is not reported twice.
	if s.Provider, err = t.open(r, v, endpoint); err != nil && r.file.Err() == nil {
		v.Fail("%v", err)
	}
	return s
}

func (r *reader) prometheus(v *document.Value, endpoint providers.Endpoint) (providers.Provider, error) {
	need(v, "address")
	endpoint.Transport = r.decorated(v, r.authorized(v, endpoint.Transport, endpoint.Timeout))
	endpoint.Addresses = r.addresses
	return prometheus.New(endpoint)
}

func (r *reader) kubernetes(_ *document.Value, endpoint providers.Endpoint) (providers.Provider, error) {
	server, err := r.cluster()
	if err != nil {
		return nil, err
	}
	endpoint.Address, endpoint.Transport = server.Address, server.Transport
	return kubernetes.New(endpoint)
}

func (r *reader) datadog(v *document.Value, endpoint providers.Endpoint) (providers.Provider, error) {
	sites := regexp.MustCompile(`^((us|ap|uk)\d\.)?(datadoghq\.(com|eu)|ddog-gov\.com)$`)
	switch site := v.Get("site"); {
	case site.Exists() == v.Get("address").Exists():
		v.Fail("needs either site, such as datadoghq.com, or address")
	case site.Exists() && !sites.MatchString(site.Text()):
		site.Fail("must be a Datadog site, such as datadoghq.eu or us5.datadoghq.com; for any other site, set address")
	case site.Exists():
		endpoint.Address = "https://api." + site.Text()
	}
	endpoint.Transport = withHeader(endpoint.Transport, "DD-API-KEY", r.orEnvironment(v.Get("apiKey"), r.secret, "DD_API_KEY"))
	endpoint.Transport = withHeader(endpoint.Transport, "DD-APPLICATION-KEY", r.orEnvironment(v.Get("applicationKey"), r.secret, "DD_APP_KEY"))
	return datadog.New(endpoint)
}

func (r *reader) cloudWatch(v *document.Value, endpoint providers.Endpoint) (providers.Provider, error) {
	endpoint.Address = cmp.Or(endpoint.Address, awsAddress("monitoring", awsRegion(v.Get("aws"))))
	endpoint.Transport = r.signed(v.Get("aws"), endpoint.Transport, "monitoring", endpoint.Timeout)
	return cloudwatch.New(endpoint)
}

func (r *reader) json(v *document.Value, endpoint providers.Endpoint) (providers.Provider, error) {
	need(v, "address", "queries")
	endpoint.Transport = r.decorated(v, r.authorized(v, endpoint.Transport, endpoint.Timeout))
	queries := map[string]jsonapi.Query{}
	for _, q := range v.Get("queries").Fields() {
		q.Only("path", "params", "body", "series", "labels", "points", "time", "value", "next", "counts", "interval")
		text := func(field string) string { return q.Get(field).Text() }
		queries[q.Key()] = jsonapi.Query{
			Path: text("path"), Params: texts(q.Get("params")), Body: q.Get("body").Plain(),
			Series: text("series"), Labels: texts(q.Get("labels")), Points: text("points"), Time: text("time"), Value: text("value"),
			Next: text("next"), Counts: text("counts"), Interval: duration(q.Get("interval"), time.Second, time.Hour),
		}
	}
	return jsonapi.New(endpoint, queries)
}
