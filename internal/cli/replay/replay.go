// Package replay is the command that judges stored recordings.
package replay

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/haldane-dev/haldane/judge/replay"
)

// Command returns `haldane replay`. It returns an error for bad input, and never for a verdict.
func Command() *cobra.Command {
	var output string
	var toEnd bool
	cmd := &cobra.Command{
		Use:   "replay FILE",
		Short: "Judge stored recordings",
		Long: `Judge each recording in FILE with the daemon's own code, and print its verdict with the evidence.

FILE contains JSON objects, usually one per line; - is standard input. Judging stops at the first pass or fail, or at
maxDuration. A recording that the daemon exported is judged to its end, as the daemon judged it.
The exit code is 0 whatever the verdicts are.`,
		Example: `  haldane replay shop.json
  haldane replay -o json - < recordings.jsonl`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			write, err := writerFor(output, cmd.OutOrStdout())
			if err != nil {
				return err
			}
			cmd.SilenceUsage = true
			name, input := "standard input", cmd.InOrStdin()
			if args[0] != "-" {
				file, err := os.Open(args[0])
				if err != nil {
					return err
				}
				defer func() { _ = file.Close() }()
				name, input = args[0], file
			}
			if err := again(input, toEnd, write); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			return nil
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "text", "output format: text, json or yaml")
	cmd.Flags().BoolVar(&toEnd, "to-end", false, "continue after a pass and after maxDuration, and stop only at a fail")
	return cmd
}

func again(input io.Reader, toEnd bool, write func(outcome) error) error {
	empty := true
	for r, err := range replay.Read(input) {
		if err != nil {
			return err
		}
		empty, r.ToEnd = false, r.ToEnd || toEnd
		result, err := replay.Replay(r)
		if err != nil {
			return fmt.Errorf("recording %q: %w", r.Name, err)
		}
		if err := write(outcomeOf(r.Name, result)); err != nil {
			return err
		}
	}
	if empty {
		return errors.New("it contains no recording")
	}
	return nil
}
