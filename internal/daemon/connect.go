package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config/evidence"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/daemon/telemetry"
	"github.com/haldane-dev/haldane/rollout/status"
	"github.com/haldane-dev/haldane/rollout/watch"
)

// connection is the daemon's way to the API server: watcher makes the watches, core reads logs, and client makes every other request.
type connection struct {
	config          *rest.Config
	client          client.Client
	watcher         rest.Interface
	core            coreclient.CoreV1Interface
	namespace, user string
}

// connect finds out who the daemon is, and that its resources are installed.
func connect(ctx context.Context, kubeconfig clientcmd.ClientConfig, counts *telemetry.Metrics) (c connection, err error) {
	if c.config, err = kubeconfig.ClientConfig(); err != nil {
		return c, fmt.Errorf("finding the cluster; run in a pod, or set --kubeconfig: %w", err)
	}
	if c.namespace, _, err = kubeconfig.Namespace(); err != nil {
		return c, err
	}
	// The API server's priority and fairness sets the pace; a client-side limit would only starve the lease.
	c.config.QPS = -1
	// Within a cluster, compression costs both ends more than it saves.
	c.config.DisableCompression = true
	c.config.Wrap(counts.APIRequests)
	c.config.Wrap(status.KeepDate)
	kinds := runtime.NewScheme()
	if err := errors.Join(scheme.AddToScheme(kinds), v1alpha1.AddToScheme(kinds), evidence.AddToScheme(kinds)); err != nil {
		return c, err
	}
	if c.client, err = client.New(c.config, client.Options{Scheme: kinds, FieldOwner: "haldane"}); err != nil {
		return c, err
	}
	if c.watcher, err = watch.Client(c.config); err != nil {
		return c, err
	}
	if c.core, err = coreclient.NewForConfig(c.config); err != nil {
		return c, err
	}
	var self authenticationv1.SelfSubjectReview
	if err := c.client.Create(ctx, &self); err != nil {
		return c, fmt.Errorf("reaching the API server at %s: %w", c.config.Host, err)
	}
	c.user = self.Status.UserInfo.Username
	return c, checkCRDs(c.client)
}

// openLog streams a container's log.
func (c connection) openLog(ctx context.Context, namespace, pod string, options *corev1.PodLogOptions) (io.ReadCloser, error) {
	return c.core.Pods(namespace).GetLogs(pod, options).Stream(ctx)
}

// checkCRDs names each of Haldane's kinds that the API server does not serve.
func checkCRDs(cluster client.Client) error {
	var missing []string
	ours := cluster.Scheme().KnownTypes(schema.GroupVersion{Group: v1alpha1.Group, Version: v1alpha1.Version})
	for _, kind := range slices.Sorted(maps.Keys(ours)) {
		// The scheme also holds lists and options; only a resource has a list of its own.
		if ours[kind+"List"] == nil {
			continue
		}
		_, err := cluster.RESTMapper().RESTMapping(schema.GroupKind{Group: v1alpha1.Group, Kind: kind}, v1alpha1.Version)
		if meta.IsNoMatchError(err) {
			missing = append(missing, kind)
		} else if err != nil {
			return fmt.Errorf("looking for Haldane's CRDs: %w", err)
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("the cluster is missing Haldane's CRDs for %s; apply them first", strings.Join(missing, ", "))
	}
	return nil
}
