package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/record"
	"github.com/haldane-dev/haldane/rollout/status"
)

// listing is the output of get.
type listing[T any] struct {
	Items []T `json:"items"`
}

// lister holds what get's two forms share.
type lister struct {
	*cluster
	output     *format
	everywhere *bool
}

func newLister(c *cluster, cmd *cobra.Command) lister {
	return lister{c, outputFlag(cmd), cmd.Flags().BoolP("all-namespaces", "A", false, "list in all namespaces")}
}

func getCommand(c *cluster) *cobra.Command {
	cmd := c.command(&cobra.Command{
		Use:     "get [NAME]",
		GroupID: GroupLook,
		Short:   "List Canaries, or their past rollouts",
		Long:    "List Canaries. Deployments that are still held after their Canary was deleted are listed too.",
		Example: `  haldane get -A
  haldane get deployment/shop -o json
  haldane get rollouts shop`,
		Args: cobra.ArbitraryArgs,
	})
	l := newLister(c, cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 && args[0] == "canaries" {
			args = args[1:] // the habit of kubectl
		}
		return l.run(cmd, args, l.canaries)
	}
	history := c.command(&cobra.Command{
		Use:     "rollouts [NAME]",
		Aliases: []string{"rollout"},
		Short:   "List past and running rollouts, oldest first",
		Example: "  haldane get rollouts shop",
	})
	h := newLister(c, history)
	history.RunE = func(cmd *cobra.Command, args []string) error { return h.run(cmd, args, h.rollouts) }
	cmd.AddCommand(history)
	return cmd
}

type listFunc func(context.Context, *cobra.Command, session, status.Target) error

func (l lister) run(cmd *cobra.Command, args []string, list listFunc) error {
	s, t, err := l.open(cmd, args, OptionalTarget)
	if err != nil {
		return err
	}
	if *l.everywhere {
		if t != (status.Target{}) {
			return UsageError(cmd, "a name cannot be used with -A; give the name with -n, or leave the name out")
		}
		s.namespace = metav1.NamespaceAll
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), readTimeout)
	defer cancel()
	return list(ctx, cmd, s, t)
}

func (l lister) canaries(ctx context.Context, cmd *cobra.Command, s session, t status.Target) error {
	apps, err := s.readAll(ctx, t)
	if err != nil {
		return err
	}
	all := listing[status.Overview]{Items: []status.Overview{}}
	rows := [][]string{{"NAMESPACE", "NAME", "DEPLOYMENT", "STATE", "PHASE", "REVISION", "IMAGES", "REASON", "MEASURED", "NOTE", "CHANGES"}}
	daemons := s.readDaemons(ctx, "")
	var warnings []string
	for _, app := range apps {
		app.Daemons = daemons
		o := app.Overview()
		all.Items = append(all.Items, o)
		rows = append(rows, []string{
			o.Namespace, o.Name, o.Deployment, string(o.State), o.Phase, o.Revision, shortImages(o.Images), string(o.Reason), status.Percentage(o.Measured),
			noteOn(app, o),
			rollout.ClipTo(o.Changes, widestChanges),
		})
		if o.Stale != nil {
			warnings = append(warnings, StaleLine(o.Stale, daemons.At))
		}
	}
	return l.output.print(cmd.OutOrStdout(), all, func(w io.Writer) {
		for _, warning := range slices.Compact(slices.Sorted(slices.Values(warnings))) {
			Say(cmd.ErrOrStderr(), "warning: %s", warning)
		}
		l.table(cmd, w, s, "Canaries", rows)
	})
}

// noteOn says in a few words what the state does not.
func noteOn(app status.App, o status.Overview) string {
	switch {
	case o.Stale != nil:
		return "out of date"
	case o.Reason == rollout.ReasonWouldRollBack:
		return "judged bad, and still running"
	case o.LastRolledBack():
		return "last release rolled back"
	case o.State == v1alpha1.StateProgressing && status.WaitFor(o.Reason).EndedBy != status.Haldane:
		return "needs a person"
	case o.State == v1alpha1.StateStable && app.Deployment != nil:
		return app.Unfinished()
	}
	return ""
}

// readAll reads the target, or with none, every Canary and every orphan.
func (s session) readAll(ctx context.Context, t status.Target) ([]status.App, error) {
	if t == (status.Target{}) {
		return status.ReadAll(ctx, s, s.namespace)
	}
	app, err := s.readExisting(ctx, t)
	return []status.App{app}, err
}

func (l lister) rollouts(ctx context.Context, cmd *cobra.Command, s session, t status.Target) error {
	history, err := s.history(ctx, t)
	if err != nil {
		return err
	}
	rows := [][]string{{"NAMESPACE", "NAME", "REVISION", "IMAGES", "TRIGGER", "STAGE", "PHASE", "REASON", "TOOK", "AGE", "NOTE", "CHANGES"}}
	for i := range history {
		rows = append(rows, append(rolloutRow(&history[i], l.now()), sequelNote(history, i), rollout.ClipTo(status.ChangeSummary(&history[i]), widestChanges)))
	}
	return l.output.print(cmd.OutOrStdout(), listing[v1alpha1.Rollout]{history}, func(w io.Writer) { l.table(cmd, w, s, "rollouts", rows) })
}

// history lists the target's attempts, or with none, everyone's, oldest first.
func (s session) history(ctx context.Context, t status.Target) ([]v1alpha1.Rollout, error) {
	deployment := t.Deployment
	if t.Canary != "" {
		app, err := s.read(ctx, t)
		if err != nil {
			return nil, err
		}
		if app.Canary == nil && app.Deployment == nil {
			return nil, errors.New(app.Absence())
		}
		deployment = app.DeploymentName()
	}
	history, err := status.ReadRollouts(ctx, s, s.namespace, deployment)
	for i := range history {
		tidy(&history[i])
	}
	return append([]v1alpha1.Rollout{}, history...), err
}

// tidy makes a Rollout read as kubectl prints it.
func tidy(r *v1alpha1.Rollout) {
	r.APIVersion, r.Kind, r.ManagedFields = v1alpha1.APIVersion, "Rollout", nil
}

// sequelNote says who retried or undid an attempt. The history is of any number of apps, oldest first.
func sequelNote(history []v1alpha1.Rollout, i int) string {
	r, end := &history[i], i+1
	if record.IsObserved(r) {
		return observedNote(r.Status.Observation)
	}
	for end < len(history) && history[end].Namespace == r.Namespace && history[end].Spec.Deployment == r.Spec.Deployment {
		end++
	}
	own := slices.Clone(history[i:end])
	slices.Reverse(own)
	sequel := status.Sequel(own, r)
	if sequel == nil {
		return ""
	}
	note := map[rollout.Verb]string{rollout.VerbRetry: "retried", rollout.VerbUndo: "undone"}[sequel.Verb]
	if sequel.Receipt != nil {
		note += " by " + sequel.Receipt.RequestedBy
	}
	return note
}

// widestChanges keeps a table narrow.
const widestChanges = 70

func rolloutRow(r *v1alpha1.Rollout, now time.Time) []string {
	var reason, took string
	if r.Status.Result != nil {
		reason = r.Status.Result.Reason
	} else if r.Status.Wait != nil {
		reason = r.Status.Wait.Reason
	}
	if !r.Status.EndedAt.IsZero() {
		took = status.Span(r.Status.EndedAt.Sub(r.Status.StartedAt.Time))
	}
	return []string{
		r.Namespace, r.Name, r.Spec.Revision, shortImages(r.Spec.Images), r.Spec.Trigger, r.Status.Stage, r.Status.Phase, reason, took,
		status.Span(now.Sub(r.CreationTimestamp.Time)),
	}
}

// table leaves out the namespace where there is only one, and the notes and changes where there are none.
func (l lister) table(cmd *cobra.Command, w io.Writer, s session, what string, rows [][]string) {
	if len(rows) == 1 {
		where := "namespace " + s.namespace
		if *l.everywhere {
			where = "any namespace"
		}
		Say(cmd.ErrOrStderr(), "No %s in %s.", what, where)
		return
	}
	for j := len(rows[0]) - 1; j >= 0; j-- {
		heading := rows[0][j]
		empty := !slices.ContainsFunc(rows[1:], func(row []string) bool { return row[j] != "" })
		dropped := (heading == "NAMESPACE" && !*l.everywhere) || (empty && (heading == "NOTE" || heading == "CHANGES"))
		for i, row := range rows {
			if row[j] = cmp.Or(row[j], "-"); dropped {
				rows[i] = slices.Delete(row, j, j+1)
			}
		}
	}
	Table(w, "", rows)
}

// shortImages keeps a table narrow: the first image without its registry or most of its digest.
func shortImages(images []string) string {
	if len(images) == 0 {
		return ""
	}
	short := status.ShortImage(images[0])
	if len(images) > 1 {
		short += ",..."
	}
	return short
}
