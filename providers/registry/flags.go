package registry

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"

	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/prometheus"
)

// flagged is the name of the provider that --prometheus gives.
const flagged = "prometheus"

// Flags say where the metrics are.
type Flags struct {
	// Prometheus is the URL of a default provider named prometheus.
	Prometheus string
	// File holds the named providers.
	File string
	// Cluster finds the cluster, when the file names a Secret or a kubernetes provider.
	// By default that is the kubeconfig's, or else the pod's own. If it is set, it also finds the pods of series that have only an address.
	Cluster func() (*rest.Config, error)
}

// AddFlags adds --prometheus and --providers.
func (f *Flags) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&f.Prometheus, "prometheus", "", "`URL` of Prometheus, or of a store with the same API; it becomes the default provider")
	flags.StringVar(&f.File, "providers", "", "YAML `FILE` of named metrics providers and their credentials")
}

// Given tells whether either flag is set.
func (f *Flags) Given() bool { return f.Prometheus != "" || f.File != "" }

// Open checks the configuration, and sends no request. With no provider at all it is an error.
func (f *Flags) Open(ctx context.Context) (*Set, error) {
	if !f.Given() {
		return nil, errNone
	}
	set := &Set{byName: map[string]member{}}
	if f.File != "" {
		var err error
		if set, err = readFile(ctx, f.File, f.Cluster); err != nil {
			return nil, err
		}
	}
	if f.Prometheus == "" {
		return set, nil
	}
	if _, taken := set.byName[flagged]; taken {
		return nil, errors.New("--prometheus and the --providers file both define a provider named prometheus: remove the flag, or rename the provider in the file")
	}
	provider, err := prometheus.New(providers.Endpoint{Address: f.Prometheus, Addresses: AddressesIn(f.Cluster)})
	if err != nil {
		return nil, fmt.Errorf("--prometheus: %w", err)
	}
	set.fallback, set.byName[flagged] = flagged, Only(provider).byName[flagged]
	return set, nil
}
