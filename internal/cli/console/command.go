// Package console is the command `haldane console`.
package console

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"

	"github.com/haldane-dev/haldane/internal/api/wire"
	"github.com/haldane-dev/haldane/internal/cli"
	pages "github.com/haldane-dev/haldane/internal/console"
	"github.com/haldane-dev/haldane/providers/registry"
	"github.com/haldane-dev/haldane/rollout/status"
)

const (
	defaultAddress = "127.0.0.1:8091"
	patience       = 30 * time.Second
)

type options struct {
	kube    *genericclioptions.ConfigFlags
	metrics registry.Flags
	listen  string
}

// Command returns `haldane console`.
func Command() *cobra.Command {
	var o options
	cmd := &cobra.Command{
		Use:     "console",
		GroupID: cli.GroupLook,
		Short:   "View and control rollouts in a browser",
		Long: `Serve the console on this machine, using your kubeconfig, and print its address.

It shows every namespace, or the one that -n names. The key in the address lets a browser act with
your permissions; without it, the pages are read-only. Charts over time need the metrics store.`,
		Example: `  haldane console

  # With charts over time
  kubectl -n monitoring port-forward service/prometheus 9090 &
  haldane console --prometheus http://localhost:9090 -n prod`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	o.kube = cli.KubeFlags(cmd)
	o.metrics.AddFlags(cmd.Flags())
	cmd.Flags().StringVar(&o.listen, "listen", "", "loopback `ADDRESS` to serve on; by default "+defaultAddress+", or a free port if that is in use")
	return cmd
}

func (o *options) run(cmd *cobra.Command) error {
	listener, err := o.open()
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	shown, user, err := o.connect(cmd.Context())
	if err != nil {
		return err
	}
	shown.Runnable = func(command string) string { return cli.Runnable(cmd, command) }
	cli.Say(cmd.ErrOrStderr(), "Serving the console for %s as user %s. Press Ctrl-C to stop.", shown.Place, user)
	cli.Say(cmd.OutOrStdout(), "http://%s/?key=%s", listener.Addr(), shown.Key)
	server := &http.Server{Handler: pages.New(shown), ReadTimeout: patience}
	defer context.AfterFunc(cmd.Context(), func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (o *options) open() (net.Listener, error) {
	address := cmp.Or(o.listen, defaultAddress)
	if host, _, err := net.SplitHostPort(address); err != nil || !wire.IsLoopback(host) {
		return nil, fmt.Errorf("--listen %q: specify a loopback address and a port, such as %s; to share a console with others, use the one that the daemon serves", address, defaultAddress)
	}
	listener, err := net.Listen("tcp", address)
	if o.listen == "" && errors.Is(err, syscall.EADDRINUSE) {
		return net.Listen("tcp", "127.0.0.1:0")
	} else if err != nil {
		return nil, fmt.Errorf("--listen: %w", err)
	}
	return listener, nil
}

// connect asks who the user is, so that a dead cluster or a stale login shows here and not in the browser.
func (o *options) connect(ctx context.Context) (shown pages.Options, user string, err error) {
	loader := o.kube.ToRawKubeConfigLoader()
	raw, err := loader.RawConfig()
	if err != nil {
		return shown, "", err
	}
	config, err := cli.RESTConfig(o.kube)
	if err != nil {
		return shown, "", err
	}
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	shown = pages.Options{LocalOnly: true, Key: rand.Text(), Namespace: *o.kube.Namespace, Place: cmp.Or(*o.kube.Context, raw.CurrentContext, config.Host)}
	if shown.Fallback, _, err = loader.Namespace(); err != nil {
		return shown, "", err
	}
	if o.metrics.Cluster = loader.ClientConfig; o.metrics.Given() {
		if shown.Provider, err = o.metrics.Open(ctx); err != nil {
			return shown, "", err
		}
	}
	if shown.Cluster, err = status.Connect(config); err != nil {
		return shown, "", err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if user, err = shown.Cluster.User(ctx); err != nil {
		return shown, "", fmt.Errorf("reaching the cluster at %s: %w", config.Host, err)
	}
	shown.DaemonNamespace = status.DaemonNamespace(ctx, shown.Cluster)
	return shown, user, nil
}
