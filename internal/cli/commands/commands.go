// Package commands puts the command line together.
package commands

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/haldane-dev/haldane/internal/cli"
	"github.com/haldane-dev/haldane/internal/cli/check"
	"github.com/haldane-dev/haldane/internal/cli/console"
	"github.com/haldane-dev/haldane/internal/cli/convert"
	"github.com/haldane-dev/haldane/internal/cli/initialise"
	"github.com/haldane-dev/haldane/internal/cli/migrate"
	"github.com/haldane-dev/haldane/internal/cli/release"
	"github.com/haldane-dev/haldane/internal/cli/replay"
	"github.com/haldane-dev/haldane/internal/cli/report"
	"github.com/haldane-dev/haldane/internal/cli/serve"
	"github.com/haldane-dev/haldane/internal/cli/split"
	"github.com/haldane-dev/haldane/internal/cli/template"
	"github.com/haldane-dev/haldane/internal/cli/verify"
	"github.com/haldane-dev/haldane/internal/cli/withdraw"
	"github.com/haldane-dev/haldane/internal/daemon"
)

// Root returns `haldane` with every command.
func Root(version string) *cobra.Command {
	root := cli.New(version, check.Command(), console.Command(), convert.Command(), initialise.Command(),
		migrate.Command(), release.Command(), report.Command(), split.Command(), template.Command(), withdraw.Command(),
		inGroup(cli.GroupPipeline, replay.Command()), inGroup(cli.GroupPipeline, serve.Command()), inGroup(cli.GroupPipeline, verify.Command()),
		inGroup(cli.GroupAdmin, daemon.Command()))
	addCobrasOwn(root)
	return root
}

// inGroup places a command that can also run with no parent, and so names no group itself.
func inGroup(group string, cmd *cobra.Command) *cobra.Command {
	cmd.GroupID = group
	return cmd
}

// addCobrasOwn adds help and completion early, to give them examples.
func addCobrasOwn(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for path, example := range map[string]string{
		"help":                  "haldane help job logs",
		"completion":            "source <(haldane completion bash)",
		"completion bash":       "source <(haldane completion bash)",
		"completion zsh":        "source <(haldane completion zsh)",
		"completion fish":       "haldane completion fish | source",
		"completion powershell": "haldane completion powershell | Out-String | Invoke-Expression",
	} {
		cmd, _, _ := root.Find(strings.Fields(path))
		cmd.Example = "  " + example
	}
}
