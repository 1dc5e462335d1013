package cli

import (
	"errors"
	"io"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/rollout/status"
)

// readTimeout bounds one look at the cluster, so that a dead connection is noticed.
const readTimeout = 30 * time.Second

// cluster is how the commands reach Kubernetes, and tell the time.
type cluster struct {
	flags *genericclioptions.ConfigFlags
	dial  func(flags *genericclioptions.ConfigFlags, warnings io.Writer) (session, error)
	now   func() time.Time
}

// session is a client with the namespace that was asked for.
type session struct {
	client.WithWatch
	namespace string
	// core is for logs, which the other client cannot read.
	core coreclient.CoreV1Interface
	now  func() time.Time
}

func realCluster() *cluster {
	flags := genericclioptions.NewConfigFlags(true)
	flags.CacheDir = nil // nothing is discovered, so nothing is cached
	return &cluster{flags: flags, dial: dial, now: time.Now}
}

// command gives cmd kubectl's flags, and completes its argument from the cluster's Canaries.
func (c *cluster) command(cmd *cobra.Command) *cobra.Command {
	c.flags.AddFlags(cmd.Flags())
	// These work as kubectl's do, but would bury each command's own flags in its help.
	for _, name := range []string{
		"as-group", "as-uid", "as-user-extra", "certificate-authority", "client-certificate", "client-key", "cluster", "disable-compression",
		"insecure-skip-tls-verify", "proxy-url", "request-timeout", "server", "tls-server-name", "token", "user",
	} {
		_ = cmd.Flags().MarkHidden(name)
	}
	cmd.ValidArgsFunction = c.completeArgs
	return cmd
}

// RESTConfig is what the flags lead to. It refuses where nothing names a cluster.
func RESTConfig(flags *genericclioptions.ConfigFlags) (*rest.Config, error) {
	loader := flags.ToRawKubeConfigLoader()
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) || err == nil && config.Host == clientcmd.ClusterDefaults.Server && *flags.APIServer == "" && noClusters(loader) {
		return nil, errors.New("no cluster is configured: set KUBECONFIG, or pass --kubeconfig")
	}
	return config, err
}

func clientConfig(flags *genericclioptions.ConfigFlags, warnings io.Writer) (config *rest.Config, namespace string, err error) {
	if config, err = RESTConfig(flags); err != nil {
		return nil, "", err
	}
	namespace, _, err = flags.ToRawKubeConfigLoader().Namespace()
	config.QPS, config.Burst = 50, 100
	config.Wrap(status.KeepDate)
	config.WarningHandler = rest.NewWarningWriter(warnings, rest.WarningWriterOptions{Deduplicate: true})
	return config, namespace, err
}

func dial(flags *genericclioptions.ConfigFlags, warnings io.Writer) (session, error) {
	config, namespace, err := clientConfig(flags, warnings)
	if err != nil {
		return session{}, err
	}
	scheme, mapper, err := status.Kinds()
	if err != nil {
		return session{}, err
	}
	c, err := client.NewWithWatch(config, client.Options{Scheme: scheme, Mapper: mapper})
	if err != nil {
		return session{}, err
	}
	core, err := coreclient.NewForConfig(config)
	return session{c, namespace, core, time.Now}, err
}

// noClusters tells an empty kubeconfig, for which client-go would try localhost:8080.
func noClusters(loader clientcmd.ClientConfig) bool {
	raw, err := loader.RawConfig()
	return err == nil && len(raw.Clusters) == 0
}
