// Package template holds the commands for the authors of analysis templates.
package template

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/haldane-dev/haldane/internal/cli"
)

// Command returns `haldane template`.
func Command() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "template",
		GroupID: cli.GroupAdmin,
		Short:   "List, test and backtest analysis templates",
		Example: `  haldane template show http > http.yaml
  haldane template test http_test.yaml
  haldane template backtest --template http.yaml --prometheus http://localhost:9090 -n prod --deployment shop`,
		// Without these, a mistyped command would print the help and exit 0, as if its tests had passed.
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return cli.UsageError(cmd, fmt.Sprintf("unknown subcommand %.40q; use list, show, test or backtest", args[0]))
			}
			return cmd.Help()
		},
	}
	cmd.AddCommand(listCommand(), showCommand(), testCommand(), backtestCommand())
	return cmd
}
