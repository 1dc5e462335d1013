package cli

import (
	"context"
	"fmt"
	"io"
	"reflect"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/utils/ptr"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/record"
	"github.com/haldane-dev/haldane/rollout/status"
	"github.com/haldane-dev/haldane/rollout/validate"
)

// report is the output of status.
type report struct {
	status.Overview
	v1alpha1.FilledIn
	// Rollout is the latest attempt.
	Rollout *v1alpha1.Rollout `json:"rollout,omitempty"`
	// Story is the latest attempt's.
	Story status.Story `json:"story,omitzero"`
	// Plan is for the next release, and is given at rest.
	Plan *forecast `json:"plan,omitempty"`
}

func reportOf(app status.App) report {
	if app.Rollout != nil {
		tidy(app.Rollout)
	}
	r := report{Overview: app.Overview(), Rollout: app.Rollout, Plan: nextRelease(app)}
	if app.Canary != nil {
		r.FilledIn = app.Canary.Status.FilledIn
	}
	return r
}

// nextRelease is nil where the Canary is not at rest, or cannot be planned for.
func nextRelease(app status.App) *forecast {
	if !app.Fresh() || app.Piped() {
		return nil
	}
	state := app.Canary.Status.State
	settings, faults := policy.ReadCanary(app.Canary)
	if len(faults) > 0 || (state != v1alpha1.StateStable && state != v1alpha1.StateRolledBack) {
		return nil
	}
	f, _ := forecastOf(validate.App{Canary: app.Canary, Settings: settings, Deployment: app.Deployment, Replicas: app.Replicas()})
	return f
}

func statusCommand(c *cluster) *cobra.Command {
	cmd := c.command(&cobra.Command{
		Use:     "status NAME",
		GroupID: GroupLook,
		Short:   "Show what is happening, why, and what to do next",
		Long: `Show an app's state, its latest rollout with the evidence, and what can be done. At rest,
also show the plan for the next release.

With --watch, print each change until the rollout ends, and exit as haldane wait does.`,
		Example: `  haldane status shop
  haldane status deployment/shop --watch`,
	})
	output := outputFlag(cmd)
	watch := cmd.Flags().BoolP("watch", "w", false, "print each change until the rollout ends")
	timeout := cmd.Flags().Duration("timeout", 0, "how long to watch; 0 for no limit")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *watch {
			return c.watchStatus(cmd, args, *timeout, output)
		}
		s, t, err := c.open(cmd, args, ParseTarget)
		if err != nil {
			return err
		}
		app, err := s.readExisting(cmd.Context(), t)
		if err != nil {
			return err
		}
		app.Daemons = s.readDaemons(cmd.Context(), "")
		r, now := reportOf(app), c.now().Add(app.Daemons.Skew)
		r.Story = s.story(cmd.Context(), app, app.Rollout)
		return output.print(cmd.OutOrStdout(), r, func(w io.Writer) {
			s.readPast(cmd.Context(), &app)
			r.write(w, app, storyWriter{briefly, now, cmd})
			var rows [][]string
			for _, advice := range app.Advice(now) {
				rows = append(rows, []string{Runnable(cmd, advice.Do), advice.Effect + s.lackedRight(cmd.Context(), app, advice.Verb)})
			}
			section(w, "What you can do", rows)
		})
	}
	return cmd
}

// lackedRight says so if the user may not give a command. Where Kubernetes does not answer, it says nothing.
func (s session) lackedRight(ctx context.Context, app status.App, verb rollout.Verb) string {
	if verb == "" {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	right := status.Right{Verb: string(verb), Group: v1alpha1.Group, Resource: "canaries", Namespace: app.Namespace, Name: app.Canary.Name}
	if may, err := status.ClusterOf(s, nil).May(ctx, right); may || err != nil {
		return ""
	}
	return " (you lack the RBAC verb " + string(verb) + ")"
}

// readPast adds what names earlier versions. All else can be shown without it, so an error is dropped.
func (s session) readPast(ctx context.Context, app *status.App) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	_, _ = app.ReadHistory(ctx, s), app.ReadReplicaSets(ctx, s)
}

func (c *cluster) watchStatus(cmd *cobra.Command, args []string, timeout time.Duration, output *format) error {
	story := newNarrator(cmd.OutOrStdout())
	show := story.tell
	if *output != "" {
		story.out, show = cmd.ErrOrStderr(), streamReports(cmd.OutOrStdout(), output)
	}
	end, err := c.await(cmd, args, timeout, show)
	if err != nil {
		return err
	}
	c.tellFailure(cmd, story.out, end)
	story.now = c.now()
	story.write(story.now, "", end.Message)
	return exitWith(exitCodeOf(end))
}

// streamReports prints a document for each change.
func streamReports(w io.Writer, output *format) func(status.App, string, time.Time) {
	var last report
	return func(app status.App, _ string, _ time.Time) {
		r := reportOf(app)
		if r.Plan = nil; reflect.DeepEqual(r, last) {
			return
		}
		if last = r; *output == "yaml" {
			Say(w, "---")
		}
		_ = output.print(w, r, nil) // the exit code carries the answer, even if nobody reads on
	}
}

func (r report) write(w io.Writer, app status.App, story storyWriter) {
	now := story.now
	head := r.stateRows(app, now)
	add := func(label, text string) {
		if text != "" {
			head = append(head, []string{label, text})
		}
	}
	for _, bridge := range r.Bridges {
		if bridge != r.Message {
			add("Bridged:", bridge)
		}
	}
	add("Canary:", r.Name)
	add("Deployment:", deploymentLine(app))
	if r.Approved == r.Revision || ((app.Piped() || app.Observed()) && r.Approved == "") {
		add("Revision:", status.WithImages(r.Revision, r.Images))
	} else {
		add("New:", status.WithImages(r.Revision, r.Images))
		add("Approved:", status.WithImages(r.Approved, r.ApprovedImages))
		add("Changes:", r.Changes)
	}
	Table(w, "", append(head, filledInRows(r.FilledIn, r.Message)...))
	writeSettings(w, app.Canary)
	if r.Rollout != nil {
		writeAttempt(w, app, now)
		story.write(w, r.Rollout, r.Story)
	}
	if r.Plan != nil && r.State == v1alpha1.StateStable && r.Warning == nil {
		Say(w, "")
		Say(w, "The next release, at %s:", Count(r.Plan.Replicas, "replica"))
		r.Plan.write(w, "  ")
	}
}

func deploymentLine(app status.App) string {
	text := app.Namespace + "/" + app.DeploymentName()
	if app.Deployment == nil {
		return text + ", which does not exist"
	}
	wanted := Count(ptr.Deref(app.Deployment.Spec.Replicas, 1), "pod")
	return fmt.Sprintf("%s, %d of %s available", text, app.Deployment.Status.AvailableReplicas, wanted)
}

// moment writes a time both ways: as the clock shows it, and as a distance from now.
func moment(t, now time.Time) string {
	if t.IsZero() {
		return ""
	}
	layout := "15:04:05 MST"
	if t = t.In(now.Location()); t.Format(time.DateOnly) != now.Format(time.DateOnly) {
		layout = "Jan 2 15:04 MST"
	}
	if t.After(now) {
		return fmt.Sprintf("%s (in %s)", t.Format(layout), status.Span(t.Sub(now)))
	}
	return fmt.Sprintf("%s (%s ago)", t.Format(layout), status.Span(now.Sub(t)))
}

func attemptHeading(r *v1alpha1.Rollout, now time.Time) string {
	text := fmt.Sprintf("Rollout %s of %s: %s", r.Name, status.Describe(r), stageWords(r))
	if !r.Status.EndedAt.IsZero() {
		return text + " at " + moment(r.Status.EndedAt.Time, now)
	}
	return text + ", started at " + moment(r.Status.StartedAt.Time, now)
}

func writeAttempt(w io.Writer, app status.App, now time.Time) {
	r := app.Rollout
	Say(w, "")
	Say(w, "%s", attemptHeading(r, now))
	if r.Status.Result != nil {
		Say(w, "  %s", r.Status.Result.Message)
	}
	for _, link := range []*status.Link{status.Origin(app.History, r), status.Sequel(app.History, r)} {
		if link != nil {
			Say(w, "  %s", link.Message)
		}
	}
	if record.IsObserved(r) {
		writeObservation(w, r, now)
		return
	}
	if r.Status.ControlDropped {
		Say(w, "  the control could not run, so the canary is compared with main")
	}
	rows := [][]string{{"PHASE", "ASKED", "EXPECTED", "MEASURED", "MAIN", "CANARY", "CONTROL", "OUTCOME"}}
	var atZero string
	for _, p := range r.Status.Phases {
		if who := status.AtZero(app.Canary, p, true); who != "" {
			atZero = "in " + p.Name + ", " + who
		}
		if rollout.Outcome(p.Outcome) == rollout.Pending && r.Status.Result != nil {
			p.Outcome = "not reached"
		}
		rows = append(rows, []string{
			p.Name, status.Percentage(p.Percent), status.Percentage(p.Achieved), status.Percentage(p.Measured),
			fmt.Sprint(p.Main), fmt.Sprint(p.Canary), fmt.Sprint(p.Control), phaseOutcome(p, now),
		})
	}
	Table(w, "  ", rows)
	if atZero != "" {
		Say(w, "  %s", atZero)
	}
	writeRouting(w, r, now)
	section(w, "Jobs", runRows(runsOf(r), now))
	if judged := status.JudgedPhases(r); len(judged) > 0 {
		writeVerdict(w, r.Status.Phases[judged[len(judged)-1]], now)
	}
	var commands [][]string
	for _, receipt := range r.Status.Commands {
		commands = append(commands, []string{moment(receipt.At.Time, now), receiptLine(receipt)})
	}
	section(w, "Commands", commands)
}

func writeRouting(w io.Writer, r *v1alpha1.Rollout, now time.Time) {
	if state := record.Load(r); state.Traffic.Split != (rollout.Split{}) {
		main, canary, control := state.Traffic.Split.Weights()
		text := fmt.Sprintf("  the route sends %s to main, %s to the canary and %s to the control", main, canary, control)
		if routing := policy.ParseRouting(state.Traffic.Router); routing.Service != "" && !routing.HasRoutes() {
			text = fmt.Sprintf("  the Services send %s to main and %s to the canary", main, canary)
		}
		if !state.Traffic.Split.Pinned && state.Pins(false).Services == "" && main > 0 {
			text += "; main's share is spread over all pods, including the canary's"
		}
		Say(w, "%s", text)
	} else if r.Status.Stage == string(rollout.Verifying) && r.Status.Traffic == nil && len(r.Spec.Templates) == 0 {
		Say(w, "  there is no analysis, so the share is not measured; clients that keep their connections may never reach the canary")
	}
	var stretches [][]string
	for _, phase := range r.Status.Phases {
		for _, stretch := range phase.Unjudged {
			length := "still"
			if !stretch.To.IsZero() {
				length = "for " + status.Span(stretch.To.Sub(stretch.From.Time))
			}
			stretches = append(stretches, []string{phase.Name, moment(stretch.From.Time, now), length, stretch.Message})
		}
	}
	section(w, "Times that were not judged", stretches)
}

func phaseOutcome(p v1alpha1.PhaseStatus, now time.Time) string {
	switch {
	case !p.EndedAt.IsZero():
		return phaseEnding(p)
	case rollout.Outcome(p.Outcome) == rollout.Running:
		return "running for " + status.Span(now.Sub(p.StartedAt.Time))
	}
	return strings.ToLower(p.Outcome)
}

func writeVerdict(w io.Writer, phase v1alpha1.PhaseStatus, now time.Time) {
	result, _ := status.ResultOf(phase)
	var rows [][]string
	standing, repeated := status.Standing(phase), false
	for _, metric := range result.Metrics {
		rows = append(rows, []string{verdictWord(metric), metric.Sentence})
		repeated = repeated || metric.Sentence == standing
	}
	if !repeated {
		rows = append(rows, []string{"overall", standing})
	}
	for _, warning := range result.Warnings {
		rows = append(rows, []string{"warning", warning})
	}
	title := "Evidence in "
	if status.CarriesOn(phase) {
		title = "Evidence up to "
	}
	if title += phase.Name; phase.Name == record.ObservedPhase && phase.Main+phase.Canary == 0 {
		title = "Evidence"
	}
	section(w, title+" at "+moment(phase.Evidence.At.Time, now), rows)
}

func section(w io.Writer, title string, rows [][]string) {
	if len(rows) > 0 {
		Say(w, "")
		Say(w, "%s:", title)
		Table(w, "  ", rows)
	}
}
