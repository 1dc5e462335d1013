package template

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"time"

	"github.com/prometheus/common/model"
	"github.com/spf13/cobra"

	"github.com/haldane-dev/haldane/analysis/templatetest"
	"github.com/haldane-dev/haldane/internal/cli"
	"github.com/haldane-dev/haldane/judge"
)

type testReport struct {
	Passed int                    `json:"passed"`
	Failed int                    `json:"failed"`
	Tests  []templatetest.Outcome `json:"tests"`
}

func testCommand() *cobra.Command {
	var recursive, verbose bool
	var only string
	cmd := &cobra.Command{
		Use:   "test FILE...",
		Short: "Run a template's unit tests, offline",
		Long: `Run the tests in each FILE, or in a folder's files. A test lists the pods' series and the verdict that
it expects, and is judged by the code that judges a rollout:

  template: http
  series:
    http_requests_total{code="200"}: 1000     # in each scrape, of every pod
    http-latency: 1000@40ms                   # a count and its median
  tests:
  - name: errors that start after a minute are caught
    canary:
      http_requests_total{code="500"}: 0x4 30 # x repeats, _ is a gap, the last value continues
    expect: {verdict: fail, by: 3m}

It exits 1 if a test fails, and 2 if a file is not valid.`,
		Example: `  haldane template test checkout_test.yaml
  haldane template test templates/ --run 'slow tail' -v`,
	}
	output := cli.OutputFlag(cmd)
	cmd.Flags().BoolVarP(&recursive, "recursive", "R", false, "read the subfolders too")
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "show the evidence of the tests that pass, too")
	cmd.Flags().StringVar(&only, "run", "", "run only the tests whose names match this `REGEX`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return cli.UsageError(cmd, "specify a test file or a folder")
		}
		tests, err := templatetest.Load(args, cmd.InOrStdin(), recursive)
		if err != nil {
			return err
		}
		report, err := runTests(cmd, tests, only)
		if err != nil {
			return err
		}
		if err = output(cmd.OutOrStdout(), report, func(w io.Writer) { report.print(w, verbose) }); err == nil && report.Failed > 0 {
			return cli.ErrFailed
		}
		return err
	}
	return cmd
}

func runTests(cmd *cobra.Command, tests []*templatetest.Test, only string) (report testReport, err error) {
	pattern, err := regexp.Compile(only)
	if err != nil {
		return report, fmt.Errorf("--run: %w", err)
	}
	if tests = slices.DeleteFunc(tests, func(t *templatetest.Test) bool { return !pattern.MatchString(t.Name()) }); len(tests) == 0 {
		return report, fmt.Errorf("--run: no test's name matches %.80q", only)
	}
	for _, test := range tests {
		outcome, err := test.Run(cmd.Context())
		if err != nil {
			return report, err
		}
		if report.Tests = append(report.Tests, outcome); outcome.OK {
			report.Passed++
		} else {
			report.Failed++
		}
	}
	return report, nil
}

func (r testReport) print(w io.Writer, verbose bool) {
	for _, t := range r.Tests {
		cli.Say(w, "%-4s  %s: %s after %s", map[bool]string{true: "ok", false: "FAIL"}[t.OK], t.Name, t.Result.Verdict, short(t.After))
		for _, problem := range t.Problems {
			cli.Say(w, "      %s:%d: %s", t.File, t.Line, problem)
		}
		if t.OK && !verbose {
			continue
		}
		var rows [][]string
		for _, metric := range t.Result.Metrics {
			rows = append(rows, []string{string(metric.Verdict), string(metric.Reason), metric.Sentence})
		}
		for _, warning := range t.Result.Warnings {
			rows = append(rows, []string{"warning", "", warning})
		}
		cli.Table(w, "        ", rows)
	}
	cli.Say(w, "%d passed, %d failed", r.Passed, r.Failed)
}

func short(d judge.Duration) string {
	return model.Duration(time.Duration(d).Round(time.Second)).String()
}
