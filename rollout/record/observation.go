package record

import (
	"cmp"
	"math"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-dev/haldane/analysis"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/observation"
)

// ObservedPhase names the one phase of an observed release.
const ObservedPhase = "observed"

// IsObserved reports whether a Rollout is of a release that was not held. It may be nil.
func IsObserved(r *v1alpha1.Rollout) bool {
	return r != nil && r.Status.Observation != nil && len(r.Status.Phases) == 1
}

// LoadObservation returns the state that a Rollout holds, which may be nil. Of one that was not observed, that is only its number.
func LoadObservation(r *v1alpha1.Rollout) (s observation.State) {
	if r != nil {
		s.Number = int(r.Spec.Attempt)
	}
	if !IsObserved(r) {
		return s
	}
	spec, status, o, phase := r.Spec, r.Status, r.Status.Observation, r.Status.Phases[0]
	s = observation.State{
		Number: s.Number, Revision: rollout.Revision{Name: spec.Revision, HashWithoutRestarts: spec.Essence}, Trigger: rollout.Trigger(spec.Trigger),
		Previous: spec.Previous, New: phase.ReplicaSets.Canary, Old: cmp.Or(phase.ReplicaSets.Main...), ConfigMaps: spec.ConfigMaps,
		BeforeFrom: o.BeforeFrom.Time, BeforeUntil: o.BeforeUntil.Time, RolledOutAt: o.RolledOutAt.Time,
		StartedAt: status.StartedAt.Time, ServingAt: phase.ServingAt.Time, EndedAt: status.EndedAt.Time,
		Outcome: o.Outcome, Basis: o.Basis, Confidence: o.Confidence, Caveats: o.Caveats, Undo: o.Undo, Suspect: o.Suspect,
		Excused: o.Excused, Excuse: loadCause(o.Excuse),
	}
	if status.Result != nil {
		s.Result = loadCause(*status.Result)
	}
	for _, fault := range status.Faults {
		s.Fault = rollout.Sighting{Subject: fault.Subject, Since: fault.Since.Time}
	}
	return s
}

// StoreObservation writes the state into a Rollout, keeping its templates, evidence and conditions.
func StoreObservation(s observation.State, r *v1alpha1.Rollout) {
	spec, status := &r.Spec, &r.Status
	spec.Attempt, spec.Revision, spec.Essence = int32(s.Number), s.Revision.Name, s.Revision.HashWithoutRestarts
	spec.Previous, spec.Trigger, spec.ConfigMaps = s.Previous, string(s.Trigger), s.ConfigMaps
	status.Stage, status.Phase, status.Faults = string(rollout.StageObserving), ObservedPhase, nil
	status.StartedAt, status.EndedAt = metav1.NewTime(s.StartedAt), metav1.NewTime(s.EndedAt)
	status.Observation = &v1alpha1.Observation{
		Outcome: s.Outcome, Basis: s.Basis, Confidence: s.Confidence, Caveats: s.Caveats, Undo: s.Undo, Suspect: s.Suspect,
		Excused: s.Excused, Excuse: storeCause(s.Excuse),
		BeforeFrom: metav1.NewTime(s.BeforeFrom), BeforeUntil: metav1.NewTime(s.BeforeUntil), RolledOutAt: metav1.NewTime(s.RolledOutAt),
	}
	if !s.Open() {
		status.Stage, status.Result = string(rollout.StageObserved), new(storeCause(s.Result))
	}
	if s.Fault.Subject != "" {
		status.Faults = []v1alpha1.Sighting{{Subject: s.Fault.Subject, Since: metav1.NewTime(s.Fault.Since)}}
	}
	if len(status.Phases) == 0 {
		status.Phases = []v1alpha1.PhaseStatus{{Name: ObservedPhase, Percent: number(rollout.Whole)}}
	}
	phase := &status.Phases[0]
	phase.StartedAt, phase.ServingAt, phase.EndedAt = status.StartedAt, metav1.NewTime(s.ServingAt), status.EndedAt
	phase.Outcome = string(map[v1alpha1.ObservedOutcome]rollout.Outcome{
		v1alpha1.Judging: rollout.Running, v1alpha1.WouldPromote: rollout.Passed, v1alpha1.WouldRollBack: rollout.Failed,
		v1alpha1.Undecided: rollout.Unproven, v1alpha1.CutShort: rollout.Interrupted, v1alpha1.NotJudged: rollout.Skipped,
	}[s.Outcome])
	phase.ReplicaSets = v1alpha1.ReplicaSets{Canary: s.New, Main: union(nil, s.Old)}
}

// observedRequest compares the new pods with the old ones while those serve, and then with the time before.
func observedRequest(r *v1alpha1.Rollout) analysis.Request {
	s := LoadObservation(r)
	request := analysis.Request{
		Namespace: r.Namespace, Start: s.ServingAt, Before: s.BeforeUntil,
		Canary: analysis.Group{Namespace: r.Namespace, ReplicaSets: []string{s.New}, Created: s.StartedAt},
		Main:   analysis.Group{Namespace: r.Namespace, ReplicaSets: union(nil, s.Old)},
	}
	addTemplates(&request, r, r.Status.Phases[0].Rules.Analysis)
	for i := range request.Templates {
		metrics := slices.Clone(request.Templates[i].Spec.Metrics)
		for j := range metrics {
			metrics[j].Advisory = metrics[j].Advisory || slices.Contains(s.Excused, metrics[j].Name)
		}
		request.Templates[i].Spec.Metrics = metrics
	}
	return request
}

// ObservedAnalysis is what the state machine for observed releases makes of a report on these templates.
func ObservedAnalysis(report *analysis.Report, templates []v1alpha1.TemplateCopy) observation.Analysis {
	c := report.Comparison
	seen := observation.Analysis{Result: report.Result, Beside: c.Beside, Past: c.Past, Load: c.Load, Strain: c.Strain, Swings: c.Swings}
	seen.Summary = rollout.ClipTo(seen.Summary, longestSummary)
	for _, m := range seen.Metrics {
		if m.Verdict != judge.Fail || m.Advisory {
			continue
		}
		// Times and gauges grow with the load. Errors may too, but are too costly to excuse.
		if isRatio(templates, m.Name) || m.Reason != judge.ReasonPastTolerance || m.Canary.Value == nil || m.Reference.Value == nil || *m.Reference.Value <= 0 {
			seen.Worsening = 0
			break
		}
		seen.Worsening = math.Max(seen.Worsening, *m.Canary.Value / *m.Reference.Value)
	}
	return seen
}

func isRatio(templates []v1alpha1.TemplateCopy, metric string) bool {
	return slices.ContainsFunc(templates, func(t v1alpha1.TemplateCopy) bool {
		return slices.ContainsFunc(t.Spec.Metrics, func(m v1alpha1.Metric) bool { return m.Name == metric && m.Ratio != nil })
	})
}
