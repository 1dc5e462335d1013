package cli

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/status"
)

// Connection is a client for any kind, with the namespace that was asked for. It drops the API server's warnings.
type Connection struct {
	client.Client
	Config    *rest.Config
	Namespace string
}

// ClusterFlags gives a command kubectl's flags, and returns what connects by them.
func ClusterFlags(cmd *cobra.Command) (connect func() (Connection, error)) {
	cluster := realCluster()
	cluster.command(cmd)
	return func() (c Connection, err error) {
		if c.Config, c.Namespace, err = clientConfig(cluster.flags, cmd.ErrOrStderr()); err != nil {
			return c, err
		}
		if c.Config.Timeout == 0 {
			c.Config.Timeout = readTimeout
		}
		c.Config.WarningHandler = rest.NoWarnings{}
		kinds := runtime.NewScheme()
		if err := errors.Join(scheme.AddToScheme(kinds), v1alpha1.AddToScheme(kinds)); err != nil {
			return c, err
		}
		c.Client, err = client.New(c.Config, client.Options{Scheme: kinds})
		return c, err
	}
}

// KubeFlags gives kubectl's flags to a command that names no app, and that connects by itself.
func KubeFlags(cmd *cobra.Command) *genericclioptions.ConfigFlags {
	c := realCluster()
	c.command(cmd)
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	return c.flags
}

// App is one Canary's app in a cluster, for a command in a package of its own.
type App struct {
	session
	target   status.Target
	progress io.Writer
}

// AppFlags gives a command kubectl's flags, and returns what opens the app that its one argument names.
func AppFlags(cmd *cobra.Command) func(args []string) (App, error) {
	c := realCluster()
	c.command(cmd)
	return func(args []string) (App, error) {
		s, t, err := c.open(cmd, args, ParseTarget)
		return App{s, t, cmd.ErrOrStderr()}, err
	}
}

// Follow calls look at each change, until it is done. It fails where there is no Canary.
func (a App) Follow(ctx context.Context, look func(status.App) (done bool, err error)) error {
	story := newNarrator(a.progress)
	return a.follow(ctx, a.progress, func(ctx context.Context, f *follower) (bool, error) {
		app, err := f.look(ctx, a.target)
		switch {
		case err != nil:
			return false, err
		case app.Canary == nil:
			return true, errors.New(app.Absence())
		}
		story.now = a.now()
		story.tellDaemon(app)
		return look(app)
	})
}
