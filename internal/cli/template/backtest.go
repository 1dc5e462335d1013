package template

import (
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/haldane-dev/haldane/analysis"
	"github.com/haldane-dev/haldane/analysis/backtest"
	"github.com/haldane-dev/haldane/analysis/selection"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/cli"
	"github.com/haldane-dev/haldane/providers/registry"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/policy"
)

const (
	longestHistory = 90 * 24 * time.Hour
	maxTrials      = 10_000
)

type backtestFlags struct {
	templates                   selection.Templates
	providers                   registry.Flags
	namespace, deployment, pods string
	from, to                    string
	percentages                 []string
	controlUpTo                 string
	routed                      bool
	trials                      int
	seed                        uint64
}

func backtestCommand() *cobra.Command {
	f := &backtestFlags{}
	cmd := &cobra.Command{
		Use:   "backtest --template FILE|NAME --prometheus URL (--deployment NAME | --pods MATCHERS)",
		Short: "Try a template on a service's past metrics",
		Long: `Simulate releases on a service's past metrics. Each trial assigns its pods at random to a canary, a control
and main. They all ran the same version, so any rollback is a false one. More trials then make the canary
worse on purpose.

It reports how often the template would have rolled back a healthy release, how long each percentage needs to
pass, how soon regressions are caught, and which tolerances and first phase to use. Progress goes to
standard error. The exit code is 0 whatever it finds.`,
		Example: `  haldane template backtest --template http --prometheus http://localhost:9090 -n prod --deployment shop

  # A week, for a rollout whose router splits the traffic
  haldane template backtest --template checkout.yaml --prometheus http://localhost:9090 \
    --pods 'app="checkout"' --from 7d --routed --percentages 1,10,50 -o json`,
		Args: cobra.NoArgs,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	f.templates.AddFlags(flags)
	f.providers.AddFlags(flags)
	flags.StringVarP(&f.namespace, "namespace", "n", "", "match only series of this namespace")
	flags.StringVar(&f.deployment, "deployment", "", "find the pods by the `NAME` of their Deployment")
	flags.StringVar(&f.pods, "pods", "", "find the pods by `MATCHERS`, such as 'app=\"shop\"'")
	flags.StringVar(&f.from, "from", "1d", "the `TIME` at which the history starts: RFC 3339, or how long ago")
	flags.StringVar(&f.to, "to", "now", "the `TIME` at which it ends")
	flags.StringSliceVar(&f.percentages, "percentages", []string{"5", "10", "25", "50"}, "the phases to try")
	flags.StringVar(&f.controlUpTo, "control-up-to", "", "the highest `PERCENTAGE` that has a control (default 33, or 50 with --routed)")
	flags.BoolVar(&f.routed, "routed", false, "a router's weights split the traffic, instead of the pod counts")
	flags.IntVar(&f.trials, "trials", 200, "how many releases to simulate")
	flags.Uint64Var(&f.seed, "seed", 1, "seed for the random assignment of pods to groups")
	output := cli.OutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		report, err := f.run(cmd)
		if err != nil {
			return err
		}
		return output(cmd.OutOrStdout(), report, func(w io.Writer) { printBacktest(w, report) })
	}
	return cmd
}

func (f *backtestFlags) run(cmd *cobra.Command) (*backtest.Report, error) {
	policy, err := f.policy()
	if err != nil {
		return nil, err
	}
	source, err := f.source(cmd.InOrStdin(), time.Now())
	if err != nil {
		return nil, err
	}
	provider, err := f.providers.Open(cmd.Context())
	if err != nil {
		return nil, err
	}
	progress := newProgress(cmd.ErrOrStderr())
	history, err := backtest.Fetch(cmd.Context(), provider.Unconfined(), source, func(done, total int) { progress("reading the history", done, total) })
	if err != nil {
		return nil, err
	}
	if f.namespace == "" && f.pods == "" {
		history.Warnings = append(history.Warnings, "without -n, the pods of every namespace that has this Deployment are mixed")
	}
	options := backtest.Options{ControlUpTo: policy.ControlUpTo.Float(), Plan: planOf(policy), Trials: f.trials, Seed: f.seed, Progress: progress}
	for _, percent := range policy.Percentages {
		options.Percentages = append(options.Percentages, percent.Float())
	}
	return backtest.Run(cmd.Context(), history, options)
}

// planOf sizes the groups as a rollout would.
func planOf(policy rollout.Policy) func(percent float64, pods int) backtest.Groups {
	return func(percent float64, pods int) backtest.Groups {
		phase := policy
		phase.Percentages, phase.Overprovision = []rollout.Percent{rollout.Percent(math.Round(100 * percent))}, true
		counts := rollout.Plan(phase, rollout.Size{Replicas: pods})[0].Pods
		if !policy.Routed {
			percent = counts.Share(counts.Canary).Float()
		}
		return backtest.Groups{Canary: counts.Canary, Control: counts.Control, Percent: percent}
	}
}

// newProgress returns what prints a line as each stage starts, and as each further fifth of it is done.
func newProgress(w io.Writer) func(stage string, done, total int) {
	shown := map[string]int{}
	return func(stage string, done, total int) {
		if last, started := shown[stage]; !started || 5*done/total > last {
			shown[stage] = 5 * done / total
			cli.Say(w, "%s: %d%%", stage, 100*done/total)
		}
	}
}

// policy reads the flags as the Canary that they stand for.
func (f *backtestFlags) policy() (rollout.Policy, error) {
	if f.trials < 10 || f.trials > maxTrials {
		return rollout.Policy{}, fmt.Errorf("--trials must be from 10 to %d", maxTrials)
	}
	spec := v1alpha1.CanarySpec{Deployment: "any", ControlUpTo: v1alpha1.Number(f.controlUpTo)}
	for _, percentage := range f.percentages {
		spec.Percentages = append(spec.Percentages, v1alpha1.Number(percentage))
	}
	if f.routed {
		spec.Traffic = &v1alpha1.Traffic{GatewayAPI: &v1alpha1.GatewayAPI{HTTPRoute: "any"}}
	}
	settings, faults := policy.ReadCanary(&v1alpha1.Canary{Spec: spec})
	switch {
	case len(faults) > 0 && faults[0].Field == "spec.controlUpTo":
		return settings.Policy, errors.New("--control-up-to: " + faults[0].ErrorBody())
	case len(faults) > 0:
		return settings.Policy, errors.New("--percentages: " + faults[0].ErrorBody())
	case settings.Policy.Percentages[0] == 0:
		return settings.Policy, errors.New("--percentages: a canary at 0% has no traffic to judge: remove 0")
	}
	return settings.Policy, nil
}

func (f *backtestFlags) source(stdin io.Reader, now time.Time) (source backtest.Source, err error) {
	if source.From, err = selection.ParseTime("--from", f.from, now); err != nil {
		return source, err
	}
	if source.To, err = selection.ParseTime("--to", f.to, now); err != nil {
		return source, err
	}
	if length := source.To.Sub(source.From); length <= 0 || length > longestHistory || source.To.After(now) {
		return source, errors.New("--from must come before --to, by at most 90d, and both must be in the past")
	}
	f.templates.Ambient = map[string]string{}
	for name, value := range map[string]string{"namespace": f.namespace, "deployment": f.deployment} {
		if value != "" {
			f.templates.Ambient[name] = value
		}
	}
	if source.Templates, err = f.templates.Load(stdin); err != nil {
		return source, err
	}
	source.Pods, err = f.group(source.Templates)
	return source, err
}

func (f *backtestFlags) group(templates []v1alpha1.AnalysisTemplate) (group analysis.Group, err error) {
	group.Namespace = f.namespace
	if f.pods == "" && f.deployment == "" {
		return group, errors.New("specify whose history to read, with --deployment NAME or --pods MATCHERS")
	}
	if f.pods != "" {
		if group.Matchers, err = selection.ParseMatchers(f.pods); err != nil {
			return group, fmt.Errorf("--pods: %w", err)
		}
	}
	if f.deployment == "" {
		return group, nil
	}
	pods, found := selection.PodsOf(f.deployment, templates)
	if !found {
		return group, errors.New("--deployment: the templates have different labels for a pod's name: backtest them one at a time, or use --pods")
	}
	group.Matchers = append(group.Matchers, pods)
	return group, nil
}
