package daemon

import (
	"context"

	"go.uber.org/zap"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/api/records"
	"github.com/haldane-dev/haldane/internal/console"
	"github.com/haldane-dev/haldane/internal/server"
	"github.com/haldane-dev/haldane/providers/registry"
	"github.com/haldane-dev/haldane/rollout/status"
)

// apiServer is the HTTP API and the console. Every replica runs it, on records in the daemon's own namespace.
type apiServer struct {
	listener  *server.Listener
	limits    records.Limits
	cluster   connection
	providers *registry.Set
	log       *zap.Logger
	// watched is the one namespace that the daemon manages, if it does not manage all.
	watched string
}

// openAPI listens at once, so that a bad flag stops the daemon before it does anything.
func openAPI(o options, cluster connection, providers *registry.Set, log *zap.Logger) (part, error) {
	listener, err := o.api.Open()
	s := &apiServer{listener: listener, limits: o.api.Limits(), cluster: cluster, providers: providers, log: log, watched: o.watchNamespace}
	return s.serve, err
}

func (s *apiServer) serve(ctx context.Context) error {
	defer func() { _ = s.listener.Close() }()
	records, err := records.OpenCluster(ctx, s.cluster.client, s.cluster.watcher, s.cluster.namespace, s.limits)
	if err != nil {
		return err
	}
	pages := console.Options{Namespace: s.watched, Fallback: s.cluster.namespace, DaemonNamespace: s.cluster.namespace}
	if len(s.providers.Names()) > 0 {
		pages.Provider = s.providers
	}
	pages.Cluster = status.ClusterOf(s.cluster.client, s.cluster.config)
	return s.listener.Serve(ctx, server.Backend{Store: records, Providers: s.providers, Templates: s.findTemplate, Log: s.log, Console: pages})
}

// findTemplate asks the API server only as an analysis starts, so that the API needs no cache of its own.
func (s *apiServer) findTemplate(ctx context.Context, namespace, name string) (*v1alpha1.AnalysisTemplate, error) {
	if namespace != "" {
		var own v1alpha1.AnalysisTemplate
		if err := s.cluster.client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &own); !apierrors.IsNotFound(err) {
			return &own, err
		}
	}
	var shared v1alpha1.ClusterAnalysisTemplate
	if err := s.cluster.client.Get(ctx, client.ObjectKey{Name: name}, &shared); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return &v1alpha1.AnalysisTemplate{ObjectMeta: shared.ObjectMeta, Unchecked: shared.Unchecked, Spec: shared.Spec}, nil
}
