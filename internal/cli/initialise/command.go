// Package initialise is the command `haldane init`.
package initialise

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/cli"
	"github.com/haldane-dev/haldane/internal/cli/survey"
	"github.com/haldane-dev/haldane/providers/registry"
	"github.com/haldane-dev/haldane/rollout/hold"
)

type options struct {
	service              string
	noRouter, noAnalysis bool
	helmHook             bool
	metrics              registry.Flags
}

// Command returns `haldane init`.
func Command() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "init DEPLOYMENT...",
		GroupID: cli.GroupSetUp,
		Short:   "Write a Canary for a Deployment that is running",
		Long: `Find a Deployment's Service, routes, autoscaler and metrics, and print a Canary that fits them.
Comments say why each choice was made, and what Argo CD or Flux must ignore. It changes nothing.
For several Deployments it prints one YAML stream, and lists the skipped ones on standard error.

Metrics come from the daemon's Prometheus, through the API server, unless a flag names a store.`,
		Example: `  haldane init shop > canary.yaml
  haldane init --all -n prod > canaries.yaml
  haldane init shop --helm-hook > chart/templates/haldane-wait.yaml
  haldane init shop -n prod --prometheus http://localhost:9090 | kubectl apply -f -`,
	}
	var o options
	connect, output, selected := cli.ClusterFlags(cmd), cli.OutputFlag(cmd), cli.SelectionFlags(cmd)
	cmd.Flags().StringVar(&o.service, "service", "", "the `NAME` of the Service to use, where several lead to the pods")
	cmd.Flags().BoolVar(&o.noRouter, "no-router", false, "split the traffic by pod count, even if there is a route")
	cmd.Flags().BoolVar(&o.noAnalysis, "no-analysis", false, "look for no metrics; each phase then waits for a person")
	cmd.Flags().BoolVar(&o.helmHook, "helm-hook", false, "print only a template for the app's chart, which makes Helm 3 wait for each verdict")
	o.metrics.AddFlags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		selection, err := selected(args)
		if err != nil {
			return err
		}
		several := selection.Selector != nil || len(args) > 1
		names, err := deploymentNames(args)
		switch {
		case err != nil:
			return cli.UsageError(cmd, err.Error())
		case !several && len(args) == 0:
			return cli.UsageError(cmd, "name a Deployment, or use --all or --selector")
		case several && (o.service != "" || o.helmHook):
			return cli.UsageError(cmd, "--service and --helm-hook work with only one Deployment; specify only its name")
		}
		cluster, err := connect()
		if err != nil {
			return err
		}
		if several {
			cluster.Client = survey.ListOnce(cluster.Client)
			return newSurveyor(cmd.Context(), o, cluster).several(cmd, names, selection, output)
		}
		return newSurveyor(cmd.Context(), o, cluster).one(cmd, names[0], output)
	}
	return cmd
}

// deploymentNames drops repeats.
func deploymentNames(args []string) (names []string, err error) {
	for _, arg := range args {
		name := arg
		for _, kind := range []string{"deployment/", "deployments/", "deploy/", "deployment.apps/"} {
			name = strings.TrimPrefix(name, kind)
		}
		if len(validation.IsDNS1123Subdomain(name)) > 0 {
			return nil, fmt.Errorf("%q is not the name of a Deployment", arg)
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names, nil
}

// surveyor drafts Canaries. It reads what they share once, on first use.
type surveyor struct {
	options
	cluster cli.Connection
	daemon  func() survey.Daemon
	store   func() (*survey.Store, error)
}

func newSurveyor(ctx context.Context, o options, cluster cli.Connection) *surveyor {
	daemon := sync.OnceValue(func() survey.Daemon { return survey.ReadDaemon(ctx, cluster) })
	return &surveyor{o, cluster, daemon, sync.OnceValues(func() (*survey.Store, error) {
		return survey.OpenStore(ctx, o.metrics, daemon(), cluster, cluster.Config)
	})}
}

func (s *surveyor) one(cmd *cobra.Command, name string, output cli.Printer) error {
	d, err := s.draft(cmd.Context(), client.ObjectKey{Namespace: s.cluster.Namespace, Name: name})
	if err != nil {
		return err
	}
	for _, warning := range d.warnings {
		cli.Say(cmd.ErrOrStderr(), "warning: %s", warning)
	}
	if s.helmHook {
		_, err := io.WriteString(cmd.OutOrStdout(), d.hook)
		return err
	}
	return output(cmd.OutOrStdout(), listOf(d), d.write)
}

func (s *surveyor) draft(ctx context.Context, key client.ObjectKey) (*draft, error) {
	cluster, name := s.cluster, key.Name
	app, err := survey.ReadApp(ctx, cluster, key)
	switch {
	case errors.Is(err, survey.ErrNoDeployment):
		return nil, fmt.Errorf("%w; deploy the app first, or name its namespace with -n", err)
	case err != nil:
		return nil, err
	case app.Deployment.Labels[hold.Label] == hold.Group:
		return nil, fmt.Errorf("the Deployment %s is a canary or control that Haldane created; name the app's own Deployment", name)
	}
	d := newDraft(app)
	var others v1alpha1.CanaryList
	_ = cluster.List(ctx, &others, client.InNamespace(key.Namespace)) // Haldane need not be installed yet
	d.takeName(others.Items)
	if s.helmHook {
		d.warnings = nil // they are about the Canary
		if !d.draftHook(s.daemon()) {
			d.warnings = []string{"the daemon's Deployment cannot be read, so its image is not known; write it instead of " + unknownImage}
		}
		return d, nil
	}
	if d.byHelm() {
		d.draftHook(s.daemon())
	}
	var routes []route
	if !s.noRouter {
		routes = d.listRoutes(ctx, cluster)
	}
	if err := d.chooseService(s.service, routes); err != nil {
		return nil, err
	}
	d.chooseRoutes(routes)
	if !s.noAnalysis {
		store, err := s.store()
		if err != nil {
			return nil, err
		}
		if err := d.chooseAnalysis(ctx, store); err != nil {
			return nil, fmt.Errorf("looking for metrics: %w\nSpecify a store that you can reach with --prometheus URL, or use --no-analysis", err)
		}
	}
	d.choosePercentages()
	room := survey.ReadRoom(ctx, cluster, app)
	if slices.ContainsFunc(others.Items, func(c v1alpha1.Canary) bool { return c.Spec.Deployment == name && survey.UsesRoom(&c) }) {
		room.Quotas = nil
	}
	d.fitRoom(app.Limits(room))
	d.noteTime()
	d.noteWorkload()
	sentences, _ := survey.ReadConfig(ctx, cluster, app, d.canary.Spec.Analysis != nil) // they are only notes
	for _, sentence := range sentences {
		d.note("deployment", "%s.", sentence)
	}
	return d, nil
}
