package template

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/cli"
)

type listed struct {
	Name        string              `json:"name"`
	Description string              `json:"description"`
	Metrics     []string            `json:"metrics"`
	Args        []v1alpha1.Argument `json:"args"`
}

// describe returns the first sentence of the comment that a built-in template starts with.
func describe(text []byte) string {
	var comment []string
	for line := range strings.Lines(string(text)) {
		words, isComment := strings.CutPrefix(line, "#")
		if !isComment {
			break
		}
		comment = append(comment, strings.TrimSpace(words))
	}
	sentence, _, _ := strings.Cut(strings.Join(comment, " ")+" ", ". ")
	return sentence
}

func listCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the built-in templates",
		Example: "  haldane template list",
		Args:    cobra.NoArgs,
	}
	output := cli.OutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		all, rows := []listed{}, [][]string{{"NAME", "METRICS", "READS"}}
		for _, name := range template.BuiltInNames() {
			spec := template.BuiltIn(name).Spec
			item := listed{Name: name, Description: describe(template.BuiltInText(name)), Args: spec.Args}
			for _, metric := range spec.Metrics {
				item.Metrics = append(item.Metrics, metric.Name)
			}
			all, rows = append(all, item), append(rows, []string{name, strings.Join(item.Metrics, ", "), item.Description})
		}
		rows = append(rows, []string{template.Auto, "depends on the templates chosen", "In a Canary: whichever of these fit the app's metrics"})
		return output(cmd.OutOrStdout(), all, func(w io.Writer) { cli.Table(w, "", rows) })
	}
	return cmd
}

func showCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:       "show NAME",
		Short:     "Print a built-in template, with its arguments",
		Example:   "  haldane template show http > my-http.yaml",
		ValidArgs: template.BuiltInNames(),
	}
	output := cli.OutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 && args[0] == template.Auto {
			return template.ErrAuto
		}
		if len(args) != 1 || template.IsChosen(args[0]) || template.BuiltIn(args[0]) == nil {
			return fmt.Errorf("name one of the built-in templates: %s", strings.Join(template.BuiltInNames(), ", "))
		}
		return output(cmd.OutOrStdout(), template.BuiltIn(args[0]), func(w io.Writer) { _, _ = w.Write(template.BuiltInText(args[0])) })
	}
	return cmd
}
