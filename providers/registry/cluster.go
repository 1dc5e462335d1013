package registry

import (
	"context"
	"fmt"
	"net/http"
	"sync"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/kubernetes"
	"github.com/haldane-dev/haldane/providers/remote"
)

// newCluster returns a function that finds the API server's address and transport, once.
func newCluster(find func() (*rest.Config, error)) func() (providers.Endpoint, error) {
	if find == nil {
		find = func() (*rest.Config, error) {
			return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil).ClientConfig()
		}
	}
	return sync.OnceValues(func() (providers.Endpoint, error) {
		config, err := find()
		if err != nil {
			return providers.Endpoint{}, fmt.Errorf("needs a cluster, so run in a pod or set KUBECONFIG: %w", err)
		}
		address, _, err := rest.DefaultServerUrlFor(config)
		if err != nil {
			return providers.Endpoint{}, err
		}
		transport, err := rest.TransportFor(config)
		return providers.Endpoint{Address: address.String(), Transport: transport}, err
	})
}

// AddressesIn lists pods only in a cluster that the command works on: a kubeconfig's may not be the one that the store watches.
func AddressesIn(find func() (*rest.Config, error)) providers.ListAddresses {
	if find == nil {
		return nil
	}
	open := sync.OnceValues(func() (providers.ListAddresses, error) {
		server, err := newCluster(find)()
		if err != nil {
			return nil, err
		}
		return kubernetes.Addresses(server)
	})
	return func(ctx context.Context, namespace string) ([]providers.PodAddress, error) {
		list, err := open()
		if err != nil {
			return nil, err
		}
		return list(ctx, namespace)
	}
}

// readSecret gets one Secret by name, so that the right to it can be granted by name too.
func readSecret(ctx context.Context, client *remote.Client, namespace, name string) (map[string][]byte, error) {
	request := remote.Request{Path: "api/v1/namespaces/" + namespace + "/secrets/" + name}
	var secret struct {
		Message string
		Data    map[string][]byte
	}
	response, err := client.JSON(ctx, request, "the Kubernetes API", &secret, func() string { return secret.Message })
	if response.Status == http.StatusNotFound || response.Status == http.StatusForbidden {
		return nil, withdrawn{err}
	}
	return secret.Data, err
}
