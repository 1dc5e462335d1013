package initialise

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/cli"
	"github.com/haldane-dev/haldane/rollout/fleet"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/status"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// several prints one stream. An app that was named and left out, or that could not be read, makes it an error.
func (s *surveyor) several(cmd *cobra.Command, names []string, selection cli.Selection, output cli.Printer) error {
	ctx := cmd.Context()
	all, err := readNeighbours(ctx, s.cluster, selection.Namespace(s.cluster.Namespace))
	if err != nil {
		return err
	}
	keys := all.selected(selection.Selector)
	for _, name := range names {
		keys = append(keys, client.ObjectKey{Namespace: s.cluster.Namespace, Name: name})
	}
	if len(keys) == 0 {
		return selection.Empty("Deployment", s.cluster.Namespace)
	}
	var drafts []*draft
	var failures int
	for _, key := range keys {
		d, skipped, err := s.draftUnlessUnfit(ctx, all, key, names != nil)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil || skipped != "" && names != nil {
			failures++
		}
		if err != nil {
			skipped = err.Error()
		}
		if skipped != "" {
			cli.Say(cmd.ErrOrStderr(), "skipped %s: %s", key, skipped)
			continue
		}
		for _, warning := range d.warnings {
			cli.Say(cmd.ErrOrStderr(), "warning: %s: %s", key, warning)
		}
		drafts = append(drafts, d)
	}
	if len(drafts) == 0 {
		return errors.New("every Deployment was skipped, so there is nothing to apply")
	}
	err = output(cmd.OutOrStdout(), listOf(drafts...), func(w io.Writer) {
		for i, d := range drafts {
			if i > 0 {
				cli.Say(w, "---")
			}
			d.write(w)
		}
	})
	if err == nil && failures > 0 {
		err = fmt.Errorf("no Canary could be written for %d of the %d Deployments; the output has the rest", failures, len(keys))
	}
	return err
}

func (s *surveyor) draftUnlessUnfit(ctx context.Context, all neighbours, key client.ObjectKey, named bool) (d *draft, skipped string, err error) {
	if skipped = all.obstacle(key, named); skipped != "" {
		return nil, skipped, nil
	}
	if d, err = s.draft(ctx, key); err != nil {
		return nil, "", err
	}
	settings, faults := policy.ReadCanary(&d.canary)
	if len(faults) > 0 {
		return nil, faults.ToAggregate().Error(), nil
	}
	return d, cmp.Or(policy.Misfits(&d.canary, settings, d.app.Workload(settings.Service))...).Message, nil
}

// neighbours are the Deployments and Canaries from which several are picked.
type neighbours struct {
	order       []client.ObjectKey
	deployments map[client.ObjectKey]*appsv1.Deployment
	// canaries are by name, and managers by Deployment.
	canaries, managers map[client.ObjectKey]*v1alpha1.Canary
}

func readNeighbours(ctx context.Context, cluster client.Reader, namespace string) (neighbours, error) {
	n := neighbours{
		deployments: map[client.ObjectKey]*appsv1.Deployment{},
		canaries:    map[client.ObjectKey]*v1alpha1.Canary{}, managers: map[client.ObjectKey]*v1alpha1.Canary{},
	}
	// Haldane need not be installed yet.
	_ = status.Each[v1alpha1.CanaryList](ctx, cluster, namespace, func(c *v1alpha1.Canary) {
		n.canaries[client.ObjectKeyFromObject(c)], n.managers[client.ObjectKey{Namespace: c.Namespace, Name: c.Spec.Deployment}] = c, c
	})
	err := status.Each[appsv1.DeploymentList](ctx, cluster, namespace, func(d *appsv1.Deployment) {
		key := client.ObjectKeyFromObject(d)
		if n.deployments[key] = d; namespace != "" || !strings.HasPrefix(d.Namespace, "kube-") {
			n.order = append(n.order, key)
		}
	})
	return n, err
}

func traitsOf(d *appsv1.Deployment) fleet.Traits {
	return fleet.TraitsOf(d, workload.PipelineGroupOf(d, func() workload.Template { return "" }) != nil)
}

// selected leaves out what is no app. The selector may be nil.
func (n neighbours) selected(selector labels.Selector) (keys []client.ObjectKey) {
	for _, key := range n.order {
		d := n.deployments[key]
		if selector != nil && !traitsOf(d).NoApp() && selector.Matches(status.AppLabels(d.Labels, cmp.Or(n.managers[key], &v1alpha1.Canary{}))) {
			keys = append(keys, key)
		}
	}
	return keys
}

// obstacle says why a Deployment gets no Canary, if so. Naming it overrules what is only a precaution.
func (n neighbours) obstacle(key client.ObjectKey, named bool) string {
	d := n.deployments[key]
	if d == nil {
		return "" // drafting says so
	}
	app, manager := fleet.App{Object: d, Traits: traitsOf(d)}, n.managers[key]
	if namesake := n.canaries[key]; namesake != nil && manager == nil {
		app.NameTakenFor = namesake.Spec.Deployment
	}
	primary := n.deployments[client.ObjectKey{Namespace: key.Namespace, Name: key.Name + fleet.PrimarySuffix}]
	app.HasPrimary = primary != nil && traitsOf(primary).Primary
	switch {
	case app.NoApp():
		return "it belongs to Haldane, or is another tool's copy of an app"
	case named:
		app.Traits = fleet.Traits{}
	case manager != nil && !fleet.WrittenOf(manager).Generated:
		return "Canary " + manager.Name + " already manages it"
	case app.Controller != "":
		return fleet.Unfit(app.Traits, &d.Spec, false).Message
	}
	return app.Skipped().Message
}
