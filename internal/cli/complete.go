package cli

import (
	"context"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/status"
)

// completionTimeout keeps a shell from hanging on a cluster that does not answer.
const completionTimeout = 3 * time.Second

// nameSource finds live names for a command line so far. A shell has no use for errors, so none is returned.
type nameSource func(ctx context.Context, s session, cmd *cobra.Command, args []string) []string

// addCompletions goes by the names of flags and by each usage line, so it covers the commands of other packages too.
func (c *cluster) addCompletions(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		c.addCompletions(sub)
	}
	flags := map[string]cobra.CompletionFunc{"template": cobra.FixedCompletions(template.BuiltInNames(), cobra.ShellCompDirectiveDefault)}
	if cmd.Flag("kubeconfig") != nil {
		flags["context"] = completeContexts
		flags["namespace"], flags["watch-namespace"] = c.live(namespaceNames), c.live(namespaceNames)
		flags["rollout"], flags["phase"] = c.live(rolloutNames), c.live(phaseNames)
		if cmd.Name() == "undo" {
			flags["to"] = c.live(stableRevisions)
		}
		if cmd.ValidArgsFunction == nil && len(cmd.ValidArgs) == 0 && strings.Contains(cmd.Use, "NAME") {
			cmd.ValidArgsFunction = c.completeArgs
		}
	}
	for name, complete := range flags {
		_ = cmd.RegisterFlagCompletionFunc(name, complete) // the command lacks that flag, or completes it by itself
	}
}

// completeArgs offers what the usage line has in the next place.
func (c *cluster) completeArgs(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	var source nameSource
	places := strings.Fields(strings.NewReplacer("[", "", "]", "").Replace(cmd.Use))[1:]
	if len(places) == 1 && strings.HasSuffix(places[0], "...") {
		places[0], args = strings.TrimSuffix(places[0], "..."), nil
	}
	switch {
	case len(args) >= len(places):
	case places[len(args)] == "DEPLOYMENT":
		source = deploymentNames
	case places[len(args)] == "JOB":
		source = jobNames
	case len(args) == 0 && strings.Contains(cmd.Use, "NAME"):
		source = targetNames(prefix)
	}
	if source == nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return c.live(source)(cmd, args, prefix)
}

func (c *cluster) live(source nameSource) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		s, err := c.dial(typedFlags(cmd), io.Discard)
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		return withPrefix(source(ctx, s, cmd, args), prefix), cobra.ShellCompDirectiveNoFileComp
	}
}

// typedFlags reads the choice of cluster from any command's flags.
func typedFlags(cmd *cobra.Command) *genericclioptions.ConfigFlags {
	flags := realCluster().flags
	for name, value := range map[string]*string{
		"kubeconfig": flags.KubeConfig, "context": flags.Context, "namespace": flags.Namespace, "as": flags.Impersonate,
		"cluster": flags.ClusterName, "user": flags.AuthInfoName, "server": flags.APIServer, "token": flags.BearerToken,
	} {
		if flag := cmd.Flag(name); flag != nil {
			*value = flag.Value.String()
		}
	}
	return flags
}

func withPrefix(names []string, prefix string) []string {
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, prefix) })
	slices.Sort(names)
	return slices.Compact(names)
}

func completeContexts(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	kubeconfig, _ := typedFlags(cmd).ToRawKubeConfigLoader().RawConfig()
	return withPrefix(slices.Collect(maps.Keys(kubeconfig.Contexts)), prefix), cobra.ShellCompDirectiveNoFileComp
}

// namesOf lists what pick makes of each object, where that is not empty.
func namesOf[T runtime.Object](ctx context.Context, s session, list client.ObjectList, pick func(T) string) (names []string) {
	if s.List(ctx, list, client.InNamespace(s.namespace)) != nil {
		return nil
	}
	_ = meta.EachListItem(list, func(object runtime.Object) error {
		if name := pick(object.(T)); name != "" {
			names = append(names, name)
		}
		return nil
	})
	return names
}

func targetNames(prefix string) nameSource {
	return func(ctx context.Context, s session, _ *cobra.Command, _ []string) []string {
		return namesOf(ctx, s, &v1alpha1.CanaryList{}, func(canary *v1alpha1.Canary) string {
			if kind, _, qualified := strings.Cut(prefix, "/"); qualified && strings.HasPrefix(kind, "deploy") {
				return kind + "/" + canary.Spec.Deployment
			}
			return canary.Name
		})
	}
}

func deploymentNames(ctx context.Context, s session, _ *cobra.Command, _ []string) []string {
	return namesOf(ctx, s, &appsv1.DeploymentList{}, func(d *appsv1.Deployment) string {
		if d.Labels[hold.Label] == hold.Group {
			return ""
		}
		return d.Name
	})
}

func namespaceNames(ctx context.Context, s session, _ *cobra.Command, _ []string) (names []string) {
	if list, err := s.core.Namespaces().List(ctx, metav1.ListOptions{}); err == nil {
		for _, namespace := range list.Items {
			names = append(names, namespace.Name)
		}
	}
	return names
}

// namedApp reads the app that the first argument names.
func namedApp(ctx context.Context, s session, cmd *cobra.Command, args []string) (app status.App, found bool) {
	t, err := ParseTarget(cmd, args[:min(1, len(args))])
	if err == nil {
		app, err = s.readExisting(ctx, t)
	}
	return app, err == nil
}

func rolloutNames(ctx context.Context, s session, cmd *cobra.Command, args []string) []string {
	app, named := namedApp(ctx, s, cmd, args)
	return namesOf(ctx, s, &v1alpha1.RolloutList{}, func(r *v1alpha1.Rollout) string {
		if named && r.Spec.Deployment != app.DeploymentName() {
			return ""
		}
		return r.Name
	})
}

func phaseNames(ctx context.Context, s session, cmd *cobra.Command, args []string) (names []string) {
	if app, found := namedApp(ctx, s, cmd, args); found && app.Rollout != nil {
		for _, phase := range app.Rollout.Status.Phases {
			names = append(names, phase.Name)
		}
	}
	return names
}

func jobNames(ctx context.Context, s session, cmd *cobra.Command, args []string) (names []string) {
	if app, found := namedApp(ctx, s, cmd, args); found && app.Rollout != nil {
		for _, run := range runsOf(app.Rollout) {
			names = append(names, run.Job)
		}
	}
	return names
}

func stableRevisions(ctx context.Context, s session, cmd *cobra.Command, args []string) (names []string) {
	if app, found := namedApp(ctx, s, cmd, args); found {
		for _, entry := range app.Approval.History {
			names = append(names, entry.Name)
		}
	}
	return names
}
