package cli

import (
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/haldane-dev/haldane/config"
	"github.com/haldane-dev/haldane/config/document"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/validate"
)

// inputs are the files that an offline command reads.
type inputs struct {
	paths     []string
	recursive bool
}

func inputFlags(cmd *cobra.Command) *inputs {
	in := &inputs{}
	cmd.Flags().StringArrayVarP(&in.paths, "filename", "f", nil, "a YAML or JSON file, a folder of them, or - for standard input")
	cmd.Flags().BoolVarP(&in.recursive, "recursive", "R", false, "read the subfolders too")
	return in
}

func (in *inputs) review(cmd *cobra.Command) (*config.Manifests, validate.Review) {
	manifests := config.Load(in.paths, cmd.InOrStdin(), in.recursive)
	return manifests, validate.Manifests(manifests)
}

// readValid prints the files' errors, and ends the command if there is one.
func (in *inputs) readValid(cmd *cobra.Command) (*config.Manifests, []validate.App, error) {
	manifests, review := in.review(cmd)
	if len(review.Errors) > 0 {
		printFaults(cmd.ErrOrStderr(), "error", review.Errors)
		return nil, nil, exitWith(exitCouldNotRun)
	}
	return manifests, review.Apps, nil
}

// FileFlags adds -f and -R, and returns what reads and validates the files. It gives nil where none is named.
func FileFlags(cmd *cobra.Command) (read func() (*config.Manifests, error)) {
	in := inputFlags(cmd)
	return func() (*config.Manifests, error) {
		if len(in.paths) == 0 {
			return nil, nil
		}
		manifests, _, err := in.readValid(cmd)
		return manifests, err
	}
}

type findings struct {
	Valid         bool             `json:"valid"`
	Canaries      int              `json:"canaries"`
	Policies      int              `json:"clusterCanaryPolicies,omitempty"`
	Templates     int              `json:"analysisTemplates"`
	Schedules     int              `json:"clusterSchedules"`
	Commands      int              `json:"commands"`
	Pipelines     int              `json:"deliveryPipelines"`
	Targets       int              `json:"targets"`
	SkaffoldFiles int              `json:"skaffoldFiles"`
	Errors        []document.Fault `json:"errors"`
	Warnings      []document.Fault `json:"warnings"`
}

func validateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "validate FILE...",
		GroupID: GroupFiles,
		Short:   "Check Haldane's files, and Cloud Deploy's",
		Long: `Check Haldane's objects, and how each Canary fits the Deployment, Service, autoscaler and
templates that are in the same files. Cloud Deploy's and Skaffold's files are checked too, with a
warning for what Haldane does not support. Other kinds are skipped, and a reference to something
outside the files is not an error. It lists every error, and exits 2 if there is one.`,
		Example: `  haldane validate manifests/
  helm template ./chart | haldane validate -`,
	}
	in, output := inputFlags(cmd), outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if in.paths = append(in.paths, args...); len(in.paths) == 0 {
			return UsageError(cmd, "name a file or a folder with -f, or -f - for standard input")
		}
		manifests, review := in.review(cmd)
		v := findings{
			Canaries: len(manifests.Canaries), Templates: len(manifests.Templates), Commands: len(manifests.Commands),
			Schedules: len(manifests.Schedules), Policies: len(manifests.Policies),
			Errors: append([]document.Fault{}, review.Errors...), Warnings: append([]document.Fault{}, review.Warnings...),
		}
		v.addCloudDeploy(manifests)
		v.Valid = len(v.Errors) == 0
		err := output.print(cmd.OutOrStdout(), v, func(w io.Writer) {
			printFaults(cmd.ErrOrStderr(), "warning", v.Warnings)
			printFaults(cmd.ErrOrStderr(), "error", v.Errors)
			Say(w, "%s", v.summary())
		})
		if err == nil && !v.Valid {
			return exitWith(exitCouldNotRun)
		}
		return err
	}
	return cmd
}

func printFaults(w io.Writer, level string, faults []document.Fault) {
	for _, fault := range faults {
		Say(w, "%s: %s", level, fault)
	}
}

func (v findings) summary() string {
	if !v.Valid {
		return "invalid: " + Count(len(v.Errors), "error")
	}
	var kinds []string
	for _, kind := range []string{
		Count(v.Canaries, "Canary"), Count(v.Policies, "ClusterCanaryPolicy"), Count(v.Templates, "AnalysisTemplate"), Count(v.Schedules, "ClusterSchedule"), Count(v.Commands, "Command"),
		Count(v.Pipelines, "DeliveryPipeline"), Count(v.Targets, "Target"), Count(v.SkaffoldFiles, "Skaffold file"),
	} {
		if !strings.HasPrefix(kind, "0 ") {
			kinds = append(kinds, strings.NewReplacer("Canarys", "Canaries", "Policys", "Policies").Replace(kind))
		}
	}
	if len(kinds) == 0 {
		return "nothing to check: no object has the apiVersion " + v1alpha1.APIVersion
	}
	return "valid: " + strings.Join(kinds, ", ")
}
