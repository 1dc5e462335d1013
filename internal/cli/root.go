// Package cli is Haldane's command line.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
)

// The exit codes, which scripts rely on.
const (
	exitDone         = 0
	exitFailed       = 1
	exitCouldNotRun  = 2
	exitInconclusive = 3
	exitSuperseded   = 4
	exitTimedOut     = 124
)

// exitStatus ends a command that has already said all there is to say.
type exitStatus int

func (e exitStatus) Error() string { return "" }
func (e exitStatus) ExitCode() int { return int(e) }

// The errors by which a command in another package ends with an exit code, and says nothing more.
const (
	ErrFailed       = exitStatus(exitFailed)
	ErrInconclusive = exitStatus(exitInconclusive)
	ErrSuperseded   = exitStatus(exitSuperseded)
	ErrTimedOut     = exitStatus(exitTimedOut)
)

func exitWith(code int) error {
	if code == exitDone {
		return nil
	}
	return exitStatus(code)
}

// The groups of commands in the help.
const (
	GroupSetUp    = "set-up"
	GroupLook     = "look"
	GroupSteer    = "steer"
	GroupFiles    = "files"
	GroupPipeline = "pipeline"
	GroupAdmin    = "admin"
)

// New returns the root command, with the given commands beside this package's own.
func New(version string, more ...*cobra.Command) *cobra.Command {
	return newRoot(version, realCluster(), more...)
}

func newRoot(version string, c *cluster, more ...*cobra.Command) *cobra.Command {
	root := &cobra.Command{
		Use:   "haldane",
		Short: "Automated canary analysis for Kubernetes",
		Long: `Haldane holds back each new version of a Deployment, and runs it as a canary beside a fresh copy
of the old version. It compares their metrics, and then promotes the new version or rolls it back.

Exit codes: 0 pass or done, 1 failed or rolled back, 2 bad input or could not run,
3 inconclusive, 4 superseded, 124 timed out.`,
		Example: `  # Put a Deployment under management
  haldane init shop | kubectl apply -f -

  # Check the manifests, release, and wait for the verdict
  haldane validate manifests/
  kubectl apply -f manifests/
  haldane wait shop

  # Find out what is wrong, and what you can do
  haldane get -A
  haldane status shop -n prod`,
		SilenceErrors:    true,
		SilenceUsage:     true,
		PersistentPreRun: suggestAs,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return UsageError(cmd, err.Error()) })
	root.AddGroup(
		&cobra.Group{ID: GroupSetUp, Title: "For app teams, to set up an app:"},
		&cobra.Group{ID: GroupFiles, Title: "For app teams, to check files with no cluster:"},
		&cobra.Group{ID: GroupLook, Title: "For whoever is on call, to see what is happening:"},
		&cobra.Group{ID: GroupSteer, Title: "For whoever is on call, to act on a rollout:"},
		&cobra.Group{ID: GroupPipeline, Title: "For pipelines, to release or to get a verdict:"},
		&cobra.Group{ID: GroupAdmin, Title: "For those who run Haldane and write its templates:"},
	)
	root.AddCommand(getCommand(c), statusCommand(c), waitCommand(c), explainCommand(c), planCommand(), validateCommand(), versionCommand(version))
	root.AddCommand(steeringCommands(c)...)
	root.AddCommand(jobCommand(c))
	root.AddCommand(more...)
	c.addCompletions(root)
	return root
}

// Run executes the command, and returns the exit code. An error is printed unless its text is empty.
func Run(ctx context.Context, root *cobra.Command) int {
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && err.Error() != "" {
		printError(cmd.ErrOrStderr(), err)
	}
	return ExitCode(err)
}

// ExitCode is that of a command which ends with err. An error may choose its own, by a method ExitCode() int.
func ExitCode(err error) int {
	if err == nil {
		return exitDone
	}
	if coded := (interface{ ExitCode() int })(nil); errors.As(err, &coded) {
		return coded.ExitCode()
	}
	return exitCouldNotRun
}

func printError(w io.Writer, err error) {
	for text := range strings.Lines("error: " + err.Error()) {
		Say(w, "%s", strings.TrimSuffix(text, "\n"))
	}
}

// UsageError is a fault in the command line, with a pointer to the help.
func UsageError(cmd *cobra.Command, problem string) error {
	return fmt.Errorf("%s; see `%s --help`", problem, cmd.CommandPath())
}
