package main

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/haldane-dev/haldane/lab/internal/install"
	"github.com/haldane-dev/haldane/lab/internal/scalebench"
)

func benchScaleCommand() *cobra.Command {
	var p paths
	var o scalebench.Options
	var earlier string
	command := &cobra.Command{
		Use:   "bench-scale",
		Short: "Measure the daemon's memory, CPU and API requests with many apps",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			program, err := filepath.Abs(p.haldane)
			if err != nil {
				return err
			}
			var before install.Options
			if earlier != "" {
				folder, err := filepath.Abs(earlier)
				if err != nil {
					return err
				}
				before = install.Options{Deploy: filepath.Join(folder, "deploy"), Program: filepath.Join(folder, "haldane")}
			}
			report, err := scalebench.Run(command.Context(), p.dir, before, install.Options{Deploy: p.deploy, Program: program}, o, command.ErrOrStderr())
			if err != nil {
				return err
			}
			return failIfMissed(report.Print(command.OutOrStdout()))
		},
	}
	p.addFlags(command)
	command.Flags().StringVar(&earlier, "earlier", "", "folder with the haldane and the deploy folder of an earlier build, to compare with")
	command.Flags().IntVar(&o.Apps, "apps", 200, "how many apps to release at once")
	command.Flags().IntVar(&o.Judged, "judged", 20, "how many of them to release at once under the real judge")
	command.Flags().IntVar(&o.Soak, "soak", 1000, "how many rollouts those make, to show that nothing piles up")
	command.Flags().IntSliceVar(&o.Larger, "larger", []int{1000, 5000}, "the larger fleets to measure at rest, ascending")
	return command
}
