// Package convert is the command that turns other tools' files into Haldane's.
package convert

import (
	"errors"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/haldane-dev/haldane/config/document"
	"github.com/haldane-dev/haldane/internal/cli"
	"github.com/haldane-dev/haldane/internal/convert"
)

// Command returns `haldane convert`.
func Command() *cobra.Command {
	var paths []string
	var recursive bool
	var target string
	cmd := &cobra.Command{
		Use:     "convert FILE...",
		GroupID: cli.GroupFiles,
		Short:   "Convert Argo Rollouts, Flagger, Kayenta or Cloud Deploy files for Haldane",
		Long: `Convert Argo's Rollouts and AnalysisTemplates, Flagger's Canaries and MetricTemplates, Kayenta's canary
configs, and Cloud Deploy's pipelines with their skaffold.yaml.
Each FILE is YAML or JSON, a folder of them, or - for standard input. Pass files that
refer to each other together.

The result goes to standard output, and passes ` + "`haldane validate`" + `. Standard error lists each field that was
lost or changed, and what to check. A partial conversion exits 0. If nothing can be converted, it exits 2.`,
		Example: `  haldane convert rollout.yaml analysis-templates.yaml > canary.yaml
  kubectl get canaries.flagger.app,metrictemplates -o yaml | haldane convert -`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(paths)+len(args) == 0 {
				return cli.UsageError(cmd, "name a file or a folder, or - for standard input")
			}
			files := document.ReadAll(slices.Concat(paths, args), cmd.InOrStdin(), recursive)
			result, err := convert.Convert(files, target)
			if err != nil {
				return err
			}
			return write(result, cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	cmd.Flags().StringArrayVarP(&paths, "filename", "f", nil, "the same as a FILE")
	cmd.Flags().BoolVarP(&recursive, "recursive", "R", false, "read the subfolders too")
	cmd.Flags().StringVar(&target, "target", "", "the stage of a Cloud Deploy pipeline to convert (default: the last with a canary)")
	return cmd
}

func write(result convert.Result, stdout, stderr io.Writer) error {
	if _, err := stdout.Write(result.YAML); err != nil {
		return err
	}
	counts := map[convert.Level]int{}
	for _, note := range result.Notes {
		counts[note.Level]++
		cli.Say(stderr, "%s", note)
	}
	switch {
	case result.Objects > 0:
		cli.Say(stderr, "wrote %s: %d lost, %d changed, %d to check", cli.Count(result.Objects, "object"), counts[convert.Lost], counts[convert.Changed], counts[convert.Check])
		return nil
	case counts[convert.Lost] == 0 && counts[convert.Changed] > 0:
		cli.Say(stderr, "wrote nothing, because a Canary needs no object for this input")
		return nil
	case counts[convert.Lost] > 0:
		return errors.New("nothing could be converted, so nothing was written")
	}
	return errors.New("the input has no Argo Rollout or AnalysisTemplate, no Flagger Canary or MetricTemplate, no Kayenta config, and no DeliveryPipeline")
}
