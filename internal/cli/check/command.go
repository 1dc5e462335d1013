// Package check is the command `haldane check`.
package check

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/cli"
	"github.com/haldane-dev/haldane/internal/cli/survey"
	"github.com/haldane-dev/haldane/providers/registry"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/status"
)

// Command returns `haldane check`.
func Command() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "check [NAME]",
		GroupID: cli.GroupSetUp,
		Short:   "Test the installation, and Canaries against the live cluster",
		Long: `Test Haldane's webhook and rights and, for each Canary, its Service, its routes and every
query, on the pods that run now. Warn of what would spoil a rollout. It changes nothing.

With no NAME it checks every Canary in the namespace; with -f, those in the files, before
they are applied. Metrics come from the daemon's Prometheus, through the API server, unless
a flag names a store. It exits 1 if it finds an error.`,
		Example: `  haldane check
  haldane check shop --prometheus http://localhost:9090
  haldane init shop | haldane check -f -`,
	}
	connect, readFiles, output := cli.ClusterFlags(cmd), cli.FileFlags(cmd), cli.OutputFlag(cmd)
	var metrics registry.Flags
	metrics.AddFlags(cmd.Flags())
	strict := cmd.Flags().Bool("strict", false, "exit 1 for a warning too, or for a check that could not be made")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		var c checker
		if c.target, err = cli.OptionalTarget(cmd, args); err != nil {
			return err
		}
		if c.files, err = readFiles(); err != nil {
			return err
		}
		if c.Connection, err = connect(); err != nil {
			return err
		}
		r, err := c.run(cmd.Context(), metrics)
		if err == nil {
			err = output(cmd.OutOrStdout(), r, r.write)
		}
		if err == nil && (r.Errors > 0 || *strict && r.Warnings+r.Skipped > 0) {
			return cli.ErrFailed
		}
		return err
	}
	return cmd
}

// checker holds what was asked for, and what the checks share.
type checker struct {
	cli.Connection
	target status.Target
	// files is nil where the Canaries are the cluster's.
	files   *config.Manifests
	daemon  survey.Daemon
	daemons status.Daemons
	store   *survey.Store
}

func (c *checker) run(ctx context.Context, metrics registry.Flags) (r report, err error) {
	var live v1alpha1.CanaryList
	if err := c.List(ctx, &live, client.InNamespace(c.Namespace)); meta.IsNoMatchError(err) {
		r.add("Haldane", failed("installation", "the cluster does not know Haldane's kinds", "install the Helm chart, or apply haldane.yaml"))
		return r, nil
	} else if err != nil {
		return r, err
	}
	canaries, err := c.choose(policy.AllEffective(live.Items))
	if err != nil {
		return r, err
	}
	c.daemon = survey.ReadDaemon(ctx, c)
	if c.store, err = survey.OpenStore(ctx, metrics, c.daemon, c, c.Config); err != nil {
		return r, err
	}
	if len(canaries) > 0 {
		c.Namespace = canaries[0].Namespace
	}
	r.add("Haldane", append(c.leaders(ctx), c.webhook(ctx))...)
	for _, canary := range canaries {
		found, err := c.app(ctx, &canary)
		if err != nil {
			return r, err
		}
		r.add("Canary "+canary.Namespace+"/"+canary.Name, append(c.shard(&canary), found...)...)
	}
	if len(canaries) == 0 {
		r.hint = fmt.Sprintf("Namespace %s has no Canary; `haldane init DEPLOYMENT` writes one.", c.Namespace)
	}
	return r, ctx.Err()
}

func (c *checker) choose(canaries []v1alpha1.Canary) ([]v1alpha1.Canary, error) {
	where := "namespace " + c.Namespace
	if c.files != nil {
		canaries, where = nil, "the files"
		for _, manifest := range c.files.Canaries {
			if manifest.Object.Namespace == "" {
				manifest.Object.Namespace = c.Namespace
			}
			canaries = append(canaries, *manifest.Object)
		}
	}
	named := c.target.Canary + c.target.Deployment
	canaries = slices.DeleteFunc(canaries, func(canary v1alpha1.Canary) bool {
		return named != "" && canary.Name != c.target.Canary && canary.Spec.Deployment != c.target.Deployment
	})
	switch {
	case len(canaries) == 0 && named != "":
		return nil, fmt.Errorf("there is no Canary for %[1]s in %[2]s; `haldane init %[1]s` writes one", named, where)
	case len(canaries) == 0 && c.files != nil:
		return nil, fmt.Errorf("there is no Canary in %s; `haldane init DEPLOYMENT` writes one", where)
	}
	return canaries, nil
}
