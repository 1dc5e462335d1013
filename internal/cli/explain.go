package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/console/unit"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/providers/registry"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/record"
	"github.com/haldane-dev/haldane/rollout/status"
)

// explanation is the output of explain.
type explanation struct {
	Rollout     string                `json:"rollout"`
	Revision    string                `json:"revision"`
	Images      []string              `json:"images,omitempty"`
	Stage       string                `json:"stage"`
	Result      *v1alpha1.Cause       `json:"result,omitempty"`
	Observation *v1alpha1.Observation `json:"observation,omitempty"`
	Phases      []explainedPhase      `json:"phases"`
	Story       status.Story          `json:"story,omitzero"`
}

type explainedPhase struct {
	v1alpha1.PhaseStatus
	result judge.Result
	units  map[string]unit.Unit
}

func explainCommand(c *cluster) *cobra.Command {
	cmd := c.command(&cobra.Command{
		Use:     "explain (NAME | --rollout ROLLOUT)",
		GroupID: GroupLook,
		Short:   "Show what a rollout changed, and why it passed or failed",
		Long: `Show what a rollout changed, the saved log and events of a canary or job that failed, and each
phase's metrics in full: the estimates, the interval and the limit, the warnings and the queries.
Logs and values are shown only if you may read them in Kubernetes, and are never put into a file.

With --html, write the rollout's page of the console as one self-contained file, for a pull
request or a post-mortem. Its charts over time need the metrics store.

With --recording, run one phase's analysis again on the metrics store, and save the data for
haldane replay. That includes the earlier phases whose data the analysis used.
The phase is the last that was judged, unless --phase names another.`,
		Example: `  haldane explain shop
  haldane explain --rollout shop-7 --phase canary-25 -o json
  haldane explain shop --html shop.html --prometheus http://localhost:9090
  haldane explain shop --recording shop.json --prometheus http://localhost:9090`,
	})
	output := outputFlag(cmd)
	name := cmd.Flags().String("rollout", "", "a rollout's name, as listed by haldane get rollouts; by default the latest")
	phase := cmd.Flags().String("phase", "", "one phase, such as canary-25")
	file := cmd.Flags().String("recording", "", "save a phase's recording in this `FILE`, or - for standard output")
	html := cmd.Flags().String("html", "", "save the evidence as a web page in this `FILE`, or - for standard output")
	var metrics registry.Flags
	metrics.AddFlags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case *html != "" && (*file != "" || *output != ""):
			return UsageError(cmd, "--html cannot be used with --recording or -o")
		case *file == "" && *html == "" && metrics.Given():
			return UsageError(cmd, "the metrics store is read only for --html or --recording")
		case *file != "" && !metrics.Given():
			return UsageError(cmd, "--recording needs --prometheus or --providers")
		case *file != "" && *output != "":
			return UsageError(cmd, "a recording is always JSON, so leave out -o")
		}
		s, r, err := c.findAttempt(cmd, args, *name)
		if err != nil {
			return err
		}
		phases, err := pickPhases(r, *phase)
		if err != nil {
			return err
		}
		var stale *status.Stale
		if stage := rollout.Stage(r.Status.Stage); stage.Active() || stage == rollout.StageObserving {
			stale = status.ReadStale(cmd.Context(), s, s.namespace, r.Spec.Deployment, c.now)
		}
		if stale != nil {
			Say(cmd.ErrOrStderr(), "warning: %s", StaleLine(stale, c.now()))
		}
		if *html != "" {
			return exportPage(cmd, s, r, phases, &metrics, *html)
		}
		if *file != "" {
			return exportRecording(cmd, r, phases, &metrics, *file)
		}
		e := explanation{r.Name, r.Spec.Revision, r.Spec.Images, r.Status.Stage, r.Status.Result, r.Status.Observation, []explainedPhase{}, s.storyOfEarlier(cmd.Context(), r)}
		for _, i := range phases {
			result, _ := status.ResultOf(r.Status.Phases[i])
			if stale != nil {
				result = result.Stopped()
			}
			e.Phases = append(e.Phases, explainedPhase{r.Status.Phases[i], result, unit.Of(record.Request(r, i).Templates)})
		}
		return output.print(cmd.OutOrStdout(), e, func(w io.Writer) { e.write(w, r, *name == "", storyWriter{inFull, c.now(), cmd}) })
	}
	return cmd
}

func (c *cluster) findAttempt(cmd *cobra.Command, args []string, name string) (s session, _ *v1alpha1.Rollout, _ error) {
	if len(args) == 0 && name == "" {
		return s, nil, UsageError(cmd, "name a Canary, or a rollout with --rollout")
	}
	s, t, err := c.open(cmd, args, OptionalTarget)
	if err != nil {
		return s, nil, err
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), readTimeout)
	defer cancel()
	history, err := s.history(ctx, t)
	if err != nil {
		return s, nil, err
	}
	for _, r := range slices.Backward(history) {
		if name == "" || r.Name == name {
			return s, &r, nil
		}
	}
	if name == "" {
		return s, nil, fmt.Errorf("%s has had no rollout yet", args[0])
	}
	return s, nil, fmt.Errorf("found no Rollout %s in namespace %s; to list the rollouts, run `haldane get rollouts`", name, s.namespace)
}

// pickPhases returns the indexes of the judged phases, or of the one that is named.
func pickPhases(r *v1alpha1.Rollout, name string) ([]int, error) {
	judged := status.JudgedPhases(r)
	if name == "" {
		return judged, nil
	}
	var names []string
	for _, i := range judged {
		if r.Status.Phases[i].Name == name {
			return []int{i}, nil
		}
		names = append(names, r.Status.Phases[i].Name)
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("no phase of %s was judged", r.Name)
	}
	return nil, fmt.Errorf("--phase: %s has evidence for %s, and not for %s", r.Name, strings.Join(names, ", "), name)
}

func (e explanation) write(w io.Writer, r *v1alpha1.Rollout, latest bool, story storyWriter) {
	now := story.now
	Say(w, "%s", attemptHeading(r, now))
	if e.Result != nil {
		Say(w, "  %s", e.Result.Message)
	}
	if record.IsObserved(r) {
		Table(w, "  ", observationRows(r, latest, now))
	}
	story.write(w, r, e.Story)
	if len(e.Phases) == 0 {
		Say(w, "")
		Say(w, "No metrics were judged in this rollout. To list the earlier ones, run `haldane get rollouts`.")
	}
	for _, phase := range e.Phases {
		Say(w, "")
		Say(w, "%s: %s", phase.Name, phaseOutcome(phase.PhaseStatus, now))
		Table(w, "  ", phase.facts(now))
		for _, metric := range phase.result.Metrics {
			Say(w, "")
			writeMetric(w, metric, phase.units[metric.Name])
		}
		if len(phase.Evidence.Queries) > 0 {
			Say(w, "")
			Say(w, "  The last queries, as sent:")
		}
		for _, query := range phase.Evidence.Queries {
			Say(w, "    %s", query)
		}
	}
}

func (p explainedPhase) facts(now time.Time) [][]string {
	rows := [][]string{
		{"Verdict:", fmt.Sprintf("%s (%s), with a score of %.4g", p.result.Verdict, p.result.Reason, p.result.Score)},
		{"", p.result.Summary},
	}
	if standing := status.Standing(p.PhaseStatus); standing != p.result.Summary {
		rows = append(rows, []string{"This phase:", standing})
	}
	judged := Count(p.result.Steps, "step")
	if status.CarriesOn(p.PhaseStatus) {
		judged += " with the earlier phases, from " + moment(p.EvidenceFrom.Time, now)
	}
	if p.Main+p.Canary > 0 {
		rows = append(rows, []string{"Traffic:", status.Shares(p.PhaseStatus) + ": " + podCounts(p.PhaseStatus)})
	}
	rows = append(rows, []string{"Judged:", judged + ", up to " + moment(p.Evidence.At.Time, now)})
	if p.result.Remaining > 0 && !p.ProvenLater {
		rows = append(rows, []string{"Remaining:", "about " + status.Span(time.Duration(p.result.Remaining))})
	}
	for _, warning := range p.result.Warnings {
		rows = append(rows, []string{"Warning:", warning})
	}
	return rows
}
