package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/status"
	"github.com/haldane-dev/haldane/rollout/validate"
)

func planCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "plan -f FILE [NAME]",
		GroupID: GroupFiles,
		Short:   "Show the phases, pods and traffic that a release would have",
		Long: `Show what a release would do, from a Deployment and its Canary: the pods and the expected share
of traffic in each phase, how long a healthy release takes, and the peak of extra pods, CPU
and memory.

If the Deployment does not set replicas, its autoscaler's minimum is used, or 1. If the files contain
several Canaries, name one.`,
		Example: `  haldane plan -f deployment.yaml -f canary.yaml
  kustomize build . | haldane plan -f - shop --replicas 40 -o json`,
	}
	in, output := inputFlags(cmd), outputFlag(cmd)
	replicas := cmd.Flags().Int32("replicas", 0, "plan for this many replicas, instead of the number in the files")
	rate := cmd.Flags().Float64("rate", 0, "the app's requests per second, to estimate how long a release takes")
	namespace := cmd.Flags().StringP("namespace", "n", "", "the Canary's namespace, if several have the same name")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		t, err := OptionalTarget(cmd, args)
		if len(in.paths) == 0 {
			return UsageError(cmd, "plan reads files, not the cluster: specify the Deployment's and the Canary's files, each with its own -f")
		}
		if err != nil {
			return UsageError(cmd, "specify each file with its own -f, and at most one Canary's NAME or deployment/NAME")
		}
		if cmd.Flags().Changed("rate") && (!(*rate > 0) || math.IsInf(*rate, 1)) {
			return UsageError(cmd, "--rate must be a number above 0")
		}
		manifests, apps, err := in.readValid(cmd)
		if err != nil {
			return err
		}
		app, err := pickApp(apps, t, *namespace)
		if err != nil {
			return err
		}
		if app.Deployment == nil {
			return missingDeployment(app, manifests.Others)
		}
		origin := replicasOrigin(app)
		if cmd.Flags().Changed("replicas") {
			if *replicas < 0 {
				return errors.New("--replicas must not be negative")
			}
			app, origin = app.WithReplicas(int(*replicas)), ""
		}
		var f interface{ describe(io.Writer) }
		if app.Canary.Spec.Pipeline != nil {
			f = pipedForecastOf(app)
		} else if own, err := forecastOf(app); err == nil {
			own.time(app, *rate)
			f = own
		} else {
			return err
		}
		return output.print(cmd.OutOrStdout(), f, func(w io.Writer) {
			Say(w, "Canary %s: Deployment %s with %s%s",
				app.Canary.Name, app.Deployment.Name, Count(app.Replicas, "replica"), origin)
			if app.Settings.Policy.RequireApproval {
				Say(w, "Each rollout waits for `haldane advance` before it starts.")
			}
			f.describe(w)
			describeConfig(w, app)
		})
	}
	return cmd
}

func pickApp(apps []validate.App, t status.Target, namespace string) (validate.App, error) {
	picked := slices.DeleteFunc(slices.Clone(apps), func(app validate.App) bool {
		c := app.Canary
		return cmp.Or(t.Canary, c.Name) != c.Name || cmp.Or(t.Deployment, c.Spec.Deployment) != c.Spec.Deployment ||
			(namespace != "" && c.Namespace != "" && c.Namespace != namespace)
	})
	switch {
	case len(apps) == 0:
		return validate.App{}, errors.New("the files contain no Canary of haldane.dev, and no ClusterCanaryPolicy that enforces one of their Deployments; add its file with another -f")
	case len(picked) == 0:
		return validate.App{}, fmt.Errorf("no Canary in the files matches; they contain %s", appNames(apps))
	case len(picked) > 1:
		return validate.App{}, fmt.Errorf("the files contain several Canaries, so name one: %s", appNames(picked))
	}
	return picked[0], nil
}

// missingDeployment lists what was read instead, among which a mistyped name or kind stands out.
func missingDeployment(app validate.App, others []string) error {
	const most = 8
	cure := "add its file with another -f"
	if len(others) > most {
		others = append(others[:most:most], "and more")
	}
	if len(others) > 0 {
		cure += ", or fix the name: they contain " + strings.Join(others, ", ")
	}
	return fmt.Errorf("the Canary %s: spec.deployment: the files contain no Deployment %s in its namespace; %s", app.Canary.Name, app.Canary.Spec.Deployment, cure)
}

func appNames(apps []validate.App) string {
	names := make([]string, len(apps))
	for i, app := range apps {
		if names[i] = app.Canary.Name; app.Canary.Namespace != "" {
			names[i] += " -n " + app.Canary.Namespace
		}
	}
	return strings.Join(names, ", ")
}

func replicasOrigin(app validate.App) string {
	switch {
	case app.Deployment.Spec.Replicas != nil:
		return ""
	case app.Autoscaler != "":
		return " (the minimum of HorizontalPodAutoscaler " + app.Autoscaler + ")"
	}
	return " (it does not set replicas; use --replicas)"
}

func (f *forecast) describe(w io.Writer) {
	traffic := "Traffic is split by pod count"
	if f.Phases[0].Weights != nil {
		traffic = f.splitBy()
	} else if !f.Overprovision {
		traffic += ", and the canary and the control replace some of main's pods"
	}
	switch {
	case f.named:
		Say(w, "%s.", traffic)
	case len(f.Templates) == 0:
		Say(w, "%s. Each phase waits for `haldane advance`.", traffic)
	default:
		Say(w, "%s. The release is judged by %s.", traffic, strings.Join(f.Templates, ", "))
	}
	Say(w, "")
	f.write(w, "")
}

// describeConfig goes by the Deployment alone, since the files need not hold all that is in its namespace.
func describeConfig(w io.Writer, app validate.App) {
	uses := podconfig.UsesOfSpec(&app.Deployment.Spec.Template.Spec)
	if len(uses.ConfigMaps()) == 0 {
		return
	}
	Say(w, "")
	for _, name := range uses.ConfigMaps() {
		Say(w, "%s.", uses.Treat(name, podconfig.Object{}, app.Settings.Judged()).Explain(name))
	}
	Say(w, "A ConfigMap that is shared or not tracked is treated differently. To check for those, run `haldane check`.")
}
