package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/haldane-dev/haldane/lab/internal/install"
	"github.com/haldane-dev/haldane/lab/internal/trafficbench"
)

func benchTrafficCommand() *cobra.Command {
	var p paths
	var only string
	command := &cobra.Command{
		Use:   "bench-traffic",
		Short: "Count what users see of many rollouts through each router",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			program, err := filepath.Abs(p.haldane)
			if err != nil {
				return err
			}
			command.PrintErrln("Starting Kubernetes, Prometheus, Traefik and Haldane. The rollouts take ten to fifteen minutes...")
			report, err := trafficbench.Run(command.Context(), p.dir, only, install.Options{Deploy: p.deploy, Program: program}, command.ErrOrStderr())
			if err != nil {
				return err
			}
			return failIfMissed(report.Print(command.OutOrStdout()))
		},
	}
	p.addFlags(command)
	command.Flags().StringVar(&only, "router", "", "run only this router, such as nginx")
	return command
}

func failIfMissed(targets []string) error {
	if len(targets) > 0 {
		return fmt.Errorf("missed %s", strings.Join(targets, "; "))
	}
	return nil
}
