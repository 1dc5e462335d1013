package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/record"
	"github.com/haldane-dev/haldane/rollout/status"
)

// stageWords is a Rollout's stage or, for one that was only observed, what Haldane would have done.
func stageWords(r *v1alpha1.Rollout) string {
	if !record.IsObserved(r) {
		return r.Status.Stage
	}
	return "observed, " + strings.ToLower(status.ObservedHeading(r.Status.Observation))
}

// observedNote is for a row of a table.
func observedNote(o *v1alpha1.Observation) string {
	if o.Confidence == "" {
		return strings.ToLower(status.ObservedHeading(o))
	}
	return strings.ToLower(fmt.Sprintf("%s (%s confidence)", status.ObservedHeading(o), o.Confidence))
}

// observationRows says how sure the outcome of an observed release is, and how to undo it if it is the latest.
func observationRows(r *v1alpha1.Rollout, latest bool, now time.Time) (rows [][]string) {
	s := record.LoadObservation(r)
	add := func(label, text string) {
		if text != "" {
			rows = append(rows, []string{label, text})
		}
	}
	if s.Outcome != v1alpha1.NotJudged && s.Previous != "" {
		add("Compared with:", "revision "+s.Previous)
	}
	if s.Basis == v1alpha1.BeforeAndAfter && !s.BeforeFrom.IsZero() {
		add("Time before:", fmt.Sprintf("%s, up to %s", status.Span(s.BeforeUntil.Sub(s.BeforeFrom)), moment(s.BeforeUntil, now)))
	}
	add("Rolled out:", moment(s.RolledOutAt, now))
	add("How sure:", s.Sureness())
	for _, caveat := range s.Caveats {
		add("", caveat)
	}
	if latest && !s.Open() {
		add("To undo:", s.Undo)
	}
	return rows
}

// writeObservation stands in for the table of phases, which an observed release does not have.
func writeObservation(w io.Writer, r *v1alpha1.Rollout, now time.Time) {
	Table(w, "  ", observationRows(r, true, now))
	if len(status.JudgedPhases(r)) > 0 {
		writeVerdict(w, r.Status.Phases[0], now)
	}
}

func (n *narrator) tellObservation(r *v1alpha1.Rollout) {
	s := record.LoadObservation(r)
	if r.Name != n.attempt {
		if !s.Open() {
			return
		}
		n.attempt, n.told = r.Name, map[string]line{}
	}
	n.note("start", n.when(r.Status.StartedAt), "", fmt.Sprintf("rollout %s: revision %s is not held, and is compared with revision %s",
		r.Name, status.WithImages(r.Spec.Revision, r.Spec.Images), s.Previous))
	if !s.RolledOutAt.IsZero() {
		n.note("rolled out", n.when(r.Status.Observation.RolledOutAt), "", "all pods run the new revision")
	}
	switch result, judged := status.ResultOf(r.Status.Phases[0]); {
	case !judged:
	case s.Open():
		n.seldom("judge", min(max(judgeSoonest, n.now.Sub(s.ServingAt)/2), judgeLatest), "", "judging: "+result.Summary)
	case !s.Open() && n.note("end", n.when(r.Status.EndedAt), "", stageWords(r)):
		for _, metric := range result.Metrics {
			n.write(n.when(r.Status.EndedAt), "", fmt.Sprintf("  %-4s  %s", verdictWord(metric), metric.Sentence))
		}
	}
}
