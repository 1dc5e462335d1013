// Package release is the command for teams that push their manifests.
package release

import (
	"context"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/haldane-dev/haldane/internal/cli"
)

// Command returns `haldane release`.
func Command() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "release",
		GroupID: cli.GroupPipeline,
		Short:   "Release manifests, with a canary that also covers their config",
		Example: `  haldane release create -f manifests/ --images shop=shop:v2 --wait
  haldane release create v2 --pipeline clouddeploy.yaml --images shop=shop:v2
  haldane release promote --pipeline clouddeploy.yaml
  haldane release status --pipeline clouddeploy.yaml`,
		// Without these, a mistyped command would print the help and exit 0, as if it had released.
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(createCommand(), promoteCommand(), statusCommand())
	return cmd
}

// options are the flags of all three commands.
type options struct {
	cmd   *cobra.Command
	kube  *genericclioptions.ConfigFlags
	print cli.Printer

	name, deployment string
	wait             bool
	timeout          time.Duration

	files, kustomizations, profiles, images []string
	profilesFolder                          string
	dryRun, approve                         bool

	pipelineFile, pipelineName, skaffoldFile, toTarget string
	contexts, namespaces, parameters                   map[string]string
}

// newOptions adds the flags that say where to look. run gets a context that ends with --timeout.
func newOptions(cmd *cobra.Command, run func(*options, context.Context) error) *options {
	o := &options{cmd: cmd, kube: genericclioptions.NewConfigFlags(false), print: cli.OutputFlag(cmd)}
	flags := cmd.Flags()
	flags.StringVar(o.kube.KubeConfig, "kubeconfig", "", "the kubeconfig file to use")
	flags.StringVar(o.kube.Context, "context", "", "the kubeconfig context to use; with --pipeline, for every target")
	flags.StringVarP(o.kube.Namespace, "namespace", "n", "", "the namespace, if the manifests do not set one")
	flags.StringVar(o.kube.Impersonate, "as", "", "the user to act as")
	flags.StringVar(&o.deployment, "deployment", "", "the app's Deployment, if there are several")
	flags.StringVar(&o.pipelineFile, "pipeline", "", "Cloud Deploy's `FILE` with the pipeline and its targets, or a folder of such files")
	flags.StringVar(&o.pipelineName, "delivery-pipeline", "", "the pipeline to use, if the file has several")
	flags.StringToStringVar(&o.contexts, "target-context", nil, "`TARGET=CONTEXT`, instead of the context name that GKE uses")
	flags.StringToStringVar(&o.namespaces, "target-namespace", nil, "`TARGET=NAMESPACE`, instead of the context's namespace")
	flags.BoolVar(&o.wait, "wait", false, "wait for the release to end, and exit as haldane wait does")
	flags.DurationVar(&o.timeout, "timeout", 0, "how long to wait; 0 for no limit")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 1 || len(args) == 1 && len(validation.IsValidLabelValue(args[0])) > 0 {
			return cli.UsageError(cmd, "specify at most one NAME, of up to 63 letters, digits, -, _ and .; pass files with -f")
		} else if len(args) == 1 {
			o.name = args[0]
		}
		for _, flag := range []string{"delivery-pipeline", "target-context", "target-namespace", "to-target", "approve"} {
			if flags.Changed(flag) && o.pipelineFile == "" {
				return cli.UsageError(cmd, "--"+flag+" needs --pipeline")
			}
		}
		ctx, cancel, err := cli.Within(cmd.Context(), o.timeout)
		if err != nil {
			return err
		}
		defer cancel()
		err = run(o, ctx)
		return cli.CutShort(ctx, err, cmd.ErrOrStderr(), "; what has already started continues")
	}
	return o
}

func (o *options) say(layout string, args ...any) { cli.Say(o.cmd.ErrOrStderr(), layout, args...) }

// sourceFlags adds those that say what to release.
func (o *options) sourceFlags() {
	flags := o.cmd.Flags()
	flags.StringArrayVarP(&o.files, "filename", "f", nil, "a YAML or JSON file, a folder of them, or - for standard input")
	flags.StringArrayVarP(&o.kustomizations, "kustomize", "k", nil, "a kustomize folder")
	flags.StringVar(&o.skaffoldFile, "skaffold-file", "", "Skaffold's file; with --pipeline, the default is skaffold.yaml in the same folder")
	flags.StringVar(&o.profilesFolder, "profiles", "profiles", "the `FOLDER` in which each profile is NAME.yaml, or a folder NAME, without Skaffold")
	flags.StringToStringVar(&o.parameters, "deploy-parameters", nil, "`KEY=VALUE` for each value that is marked # from-param: ${KEY}")
	flags.StringVar(&o.toTarget, "to-target", "", "the stage to release to, instead of the next one")
	flags.BoolVar(&o.approve, "approve", false, "approve the release for a target with requireApproval")
	flags.BoolVar(&o.dryRun, "dry-run", false, "check everything with the API server, and change nothing")
}

func createCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create [NAME]",
		Short: "Render manifests, and start their rollout",
		Long: `Render the manifests for every phase, have the cluster check them all, and hand them to the
daemon. The canary gets copies of the ConfigMaps and Secrets; the live Deployment and its config
stay as they are until the stable phase. A first release goes straight there.

The Canary is the one among the manifests, or in the cluster. With --pipeline, the first stage
gives it its phases, jobs and traffic.`,
		Example: `  haldane release create -f manifests/ --images shop=registry.example.com/shop:v2 --wait
  helm template ./chart | haldane release create -f -
  haldane release create -k overlays/prod --dry-run
  haldane release create v2 --pipeline clouddeploy.yaml --images shop=shop:v2`,
	}
	o := newOptions(cmd, (*options).create)
	o.sourceFlags()
	cmd.Flags().StringSliceVar(&o.images, "images", nil, "`NAME=IMAGE` for the containers whose image is NAME, whatever its tag")
	cmd.Flags().StringSliceVar(&o.profiles, "profile", nil, "the stage's profiles, which are applied before each phase's")
	return cmd
}

func promoteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "promote [NAME] --pipeline FILE",
		Short: "Promote a release to its pipeline's next stage",
		Long: `Promote a release, by default the first stage's newest, to the stage after the last one that it
has completed. Run it on the files that the release was created from: they are rendered again,
with the release's images, and must give the same result.`,
		Example: `  haldane release promote --pipeline clouddeploy.yaml
  haldane release promote v2 --pipeline clouddeploy.yaml --approve --wait`,
	}
	newOptions(cmd, (*options).promote).sourceFlags()
	_ = cmd.MarkFlagRequired("pipeline") // the flag exists
	return cmd
}

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [NAME]",
		Short: "Show the newest release of each stage, or of each app",
		Example: `  haldane release status
  haldane release status --pipeline clouddeploy.yaml --wait`,
	}
	newOptions(cmd, (*options).status)
	return cmd
}
