package kubernetes

import (
	"context"

	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/dialect"
	"github.com/haldane-dev/haldane/providers/remote"
)

// Addresses returns a function that lists the pods that are running now. The endpoint is the API server.
func Addresses(endpoint providers.Endpoint) (providers.ListAddresses, error) {
	client, err := remote.New(endpoint)
	p := &provider{client: client, lists: cache.NewExpiring()}
	return func(ctx context.Context, namespace string) (all []providers.PodAddress, err error) {
		if namespace, err = namespaceOf(providers.Query{Namespace: namespace}); err != nil {
			return nil, err
		}
		list, err := p.sharedList(ctx, pathOf(dialect.Usage{}, namespace))
		for _, pod := range list.pods {
			if pod.Status.Phase == "Running" && pod.Status.PodIP != "" {
				all = append(all, providers.PodAddress{Pod: pod.Metadata.Name, IP: pod.Status.PodIP, Since: pod.Status.StartTime})
			}
		}
		return all, err
	}, err
}
