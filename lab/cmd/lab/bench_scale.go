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
	command := &cobra.Command{
		Use:   "bench-scale",
		Short: "Measure the daemon's memory, CPU and API requests with many apps",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			program, err := filepath.Abs(p.haldane)
			if err != nil {
				return err
			}
			report, err := scalebench.Run(command.Context(), p.dir, install.Options{Deploy: p.deploy, Program: program}, o, command.ErrOrStderr())
			if err != nil {
				return err
			}
			return failIfMissed(report.Print(command.OutOrStdout()))
		},
	}
	p.addFlags(command)
	command.Flags().IntSliceVar(&o.Sizes, "apps", []int{20, 200, 1000}, "the sizes of the fleet, ascending")
	command.Flags().IntVar(&o.Burst, "burst", 200, "the most apps to release at once")
	command.Flags().IntVar(&o.Judged, "judged", 20, "the most apps to release at once under the real judge")
	command.Flags().IntVar(&o.Soak, "soak", 1000, "how many rollouts the smallest fleet makes, to show that nothing piles up")
	return command
}
