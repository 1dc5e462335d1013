// Package check is the command `haldane check`.
package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"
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
		Use:     "check [NAME...]",
		GroupID: cli.GroupSetUp,
		Short:   "Test the installation, and Canaries against the live cluster",
		Long: `Test Haldane's webhook and permissions. For each Canary, test its Service, its routes and every
query on the running pods, and warn about anything that could break a rollout. It changes nothing.

With no NAME, it checks every Canary in the namespace. With -f, it checks those in the files, before
they are applied. Metrics come from the daemon's Prometheus, through the API server, unless
a flag names a store. It exits 1 if it finds an error. With --all, -A or --selector, finding
no Canary is an error too.`,
		Example: `  haldane check
  haldane check -A -l tier=web
  haldane check shop --prometheus http://localhost:9090
  haldane init shop | haldane check -f -`,
	}
	connect, readFiles, output, selected := cli.ClusterFlags(cmd), cli.FileFlags(cmd), cli.OutputFlag(cmd), cli.SelectionFlags(cmd)
	var metrics registry.Flags
	metrics.AddFlags(cmd.Flags())
	strict := cmd.Flags().Bool("strict", false, "exit 1 for a warning too, or for a check that could not be made")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		c := checker{allowed: map[right]bool{}}
		if c.targets, err = cli.ParseTargets(cmd, args); err != nil {
			return err
		}
		if c.selection, err = selected(args); err != nil {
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
		if err == nil && len(c.unread) > 0 {
			return fmt.Errorf("these Canaries could not be checked: %s", strings.Join(c.unread, ", "))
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
	targets   []status.Target
	selection cli.Selection
	// files is nil where the Canaries are the cluster's.
	files   *config.Manifests
	daemon  survey.Daemon
	daemons status.Daemons
	store   *survey.Store
	// allowed remembers what the daemon may do, which is the same for all of a namespace's apps.
	allowed map[right]bool
	// unread names the Canaries whose app could not be read.
	unread []string
}

func (c *checker) run(ctx context.Context, metrics registry.Flags) (r report, err error) {
	var live v1alpha1.CanaryList
	if err := c.List(ctx, &live, client.InNamespace(c.selection.Namespace(c.Namespace))); meta.IsNoMatchError(err) {
		r.add("Haldane", failed("installation", "Haldane's CRDs are not installed", "install the Helm chart, or apply haldane.yaml"))
		return r, nil
	} else if err != nil {
		return r, err
	}
	canaries, missing, err := c.choose(ctx, policy.AllEffective(live.Items))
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
	if len(canaries) > 1 {
		c.Client = survey.ListOnce(c.Client)
	}
	for _, name := range missing {
		r.add("Canary "+c.Namespace+"/"+name, failed("Canary", "there is no Canary for "+name, "check the name, or write one with `haldane init "+name+"`"))
	}
	for _, canary := range canaries {
		c.Namespace = canary.Namespace
		found, err := c.app(ctx, &canary)
		if err != nil && (len(canaries)+len(missing) == 1 || ctx.Err() != nil) {
			return r, err
		} else if err != nil {
			c.unread = append(c.unread, canary.Namespace+"/"+canary.Name)
			found = []finding{failed("app", "it could not be read: "+err.Error(), "try again, or ask someone who has that permission to run this check")}
		}
		r.add("Canary "+canary.Namespace+"/"+canary.Name, append(c.shard(&canary), found...)...)
	}
	if len(canaries) == 0 {
		r.hint = fmt.Sprintf("Namespace %s has no Canary. To write one, run `haldane init DEPLOYMENT`.", c.Namespace)
	}
	return r, ctx.Err()
}

// choose also returns the names that have no Canary, as long as some name has one.
func (c *checker) choose(ctx context.Context, canaries []v1alpha1.Canary) (_ []v1alpha1.Canary, missing []string, err error) {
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
	if len(c.targets) > 0 {
		canaries, missing = named(canaries, c.targets)
	} else if canaries, err = c.labelled(ctx, canaries); err != nil {
		return nil, nil, err
	}
	switch {
	case len(canaries) > 0:
	case len(missing) > 0:
		return nil, nil, fmt.Errorf("there is no Canary for %s in %s; to write one, run `haldane init %s`", strings.Join(missing, " or "), where, strings.Join(missing, " "))
	case c.files != nil && c.selection.Selector != nil && !c.selection.Selector.Empty():
		return nil, nil, fmt.Errorf("no Canary in the files matches %s", c.selection.Selector)
	case c.files != nil:
		return nil, nil, fmt.Errorf("there is no Canary in %s; to write one, run `haldane init DEPLOYMENT`", where)
	case c.selection.Selector != nil:
		return nil, nil, c.selection.Empty("Canary", c.Namespace)
	}
	return canaries, missing, nil
}

func named(canaries []v1alpha1.Canary, targets []status.Target) (chosen []v1alpha1.Canary, missing []string) {
	wanted, found := sets.New(targets...), sets.New[status.Target]()
	for _, canary := range canaries {
		if names := []status.Target{{Canary: canary.Name}, {Deployment: canary.Spec.Deployment}}; wanted.HasAny(names...) {
			chosen, found = append(chosen, canary), found.Insert(names...)
		}
	}
	for _, t := range targets {
		if !found.Has(t) {
			missing = append(missing, t.Canary+t.Deployment)
		}
	}
	return chosen, missing
}

func (c *checker) labelled(ctx context.Context, canaries []v1alpha1.Canary) ([]v1alpha1.Canary, error) {
	selector, deployments := c.selection.Selector, map[client.ObjectKey]map[string]string{}
	if selector == nil || selector.Empty() {
		return canaries, nil
	}
	err := status.Each[appsv1.DeploymentList](ctx, c, c.selection.Namespace(c.Namespace), func(d *appsv1.Deployment) {
		deployments[client.ObjectKeyFromObject(d)] = d.Labels
	})
	return slices.DeleteFunc(canaries, func(canary v1alpha1.Canary) bool {
		return !selector.Matches(status.AppLabels(deployments[client.ObjectKey{Namespace: canary.Namespace, Name: canary.Spec.Deployment}], &canary))
	}), err
}
