package survey

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/prometheus"
	"github.com/haldane-dev/haldane/providers/registry"
	"github.com/haldane-dev/haldane/rollout/status"
)

// Name is that of the daemon's service account and webhook configurations, and of its first shard's Deployment.
const Name = status.DaemonName

// Daemon is what the user can see of Haldane's own.
type Daemon struct {
	Namespace string
	// Deployment is nil where it cannot be read.
	Deployment *appsv1.Deployment
}

// ReadDaemon follows the webhooks to the daemon. For a user who may not read those, it tries the usual namespace.
func ReadDaemon(ctx context.Context, cluster client.Reader) Daemon {
	daemon := Daemon{Namespace: status.DaemonNamespace(ctx, cluster)}
	daemon.Deployment, _ = status.Find[appsv1.Deployment](ctx, cluster, daemon.Namespace, Name)
	return daemon
}

// Shards returns the daemon, and then each further shard, whose Deployments the chart numbers from 1.
func (d Daemon) Shards(ctx context.Context, cluster client.Reader) ([]Daemon, error) {
	shards := []Daemon{d}
	if d.Flag("shard") == "" {
		return shards, nil
	}
	for {
		next, err := status.Find[appsv1.Deployment](ctx, cluster, d.Namespace, fmt.Sprint(Name, "-", len(shards)))
		if next == nil {
			return shards, err
		}
		shards = append(shards, Daemon{d.Namespace, next})
	}
}

// Flag returns the value that the daemon's pods are given for a flag, if any.
func (d Daemon) Flag(name string) string {
	if values := d.Flags(name); len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

// Flags returns each value of a flag that may be repeated.
func (d Daemon) Flags(name string) (values []string) {
	if d.Deployment == nil {
		return nil
	}
	args := d.Deployment.Spec.Template.Spec.Containers[0].Args
	for i, arg := range args {
		if joined, found := strings.CutPrefix(arg, "--"+name+"="); found {
			values = append(values, joined)
		} else if arg == "--"+name && i+1 < len(args) {
			values = append(values, args[i+1])
		}
	}
	return values
}

// Store is where the metrics are read.
type Store struct {
	providers.Provider
	// Borrowed is set for the daemon's own Prometheus, which stands for none of its other providers.
	Borrowed bool
}

// OpenStore opens what the flags name or else the daemon's Prometheus. With neither, it returns nil.
func OpenStore(ctx context.Context, flags registry.Flags, daemon Daemon, cluster client.Reader, config *rest.Config) (*Store, error) {
	if flags.Cluster = func() (*rest.Config, error) { return config, nil }; flags.Given() {
		set, err := flags.Open(ctx)
		return &Store{Provider: set}, err
	}
	endpoint := providers.Endpoint{Address: daemon.Flag("prometheus")}
	address, err := url.Parse(endpoint.Address)
	if err != nil || address.Host == "" || strings.Contains(endpoint.Address, "$(") {
		return nil, nil //nolint:nilerr // only the daemon's pods can make an address of it
	}
	if service, found := serviceOf(address.Hostname(), daemon.Namespace); found && !apierrors.IsNotFound(cluster.Get(ctx, service, &corev1.Service{})) {
		if endpoint, err = throughAPIServer(config, service, address); err != nil {
			return nil, err
		}
	}
	endpoint.Addresses = registry.AddressesIn(flags.Cluster)
	provider, err := prometheus.New(endpoint)
	if err != nil {
		return nil, fmt.Errorf("the daemon's --prometheus: %w", err)
	}
	return &Store{Provider: registry.Only(provider), Borrowed: true}, nil
}

// serviceOf reads a host as cluster DNS would for a pod in a namespace.
func serviceOf(host, namespace string) (service client.ObjectKey, found bool) {
	switch parts := strings.Split(host, "."); {
	case len(parts) == 1:
		return client.ObjectKey{Name: host, Namespace: namespace}, true
	case len(parts) == 2 || parts[2] == "svc":
		return client.ObjectKey{Name: parts[0], Namespace: parts[1]}, true
	}
	return service, false
}

// throughAPIServer reaches a Service from outside the cluster.
func throughAPIServer(config *rest.Config, service client.ObjectKey, address *url.URL) (providers.Endpoint, error) {
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return providers.Endpoint{}, err
	}
	port := cmp.Or(address.Port(), map[string]string{"http": "80", "https": "443"}[address.Scheme])
	proxy := server.JoinPath("api/v1/namespaces", service.Namespace, "services", address.Scheme+":"+service.Name+":"+port, "proxy", address.Path)
	transport, err := rest.TransportFor(config)
	return providers.Endpoint{Address: proxy.String(), Transport: transport}, err
}
