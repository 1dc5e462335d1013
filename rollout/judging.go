package rollout

import (
	"slices"
	"time"

	"github.com/haldane-dev/haldane/judge"
)

const (
	// ownSteps is the least that a phase is judged for, whatever evidence it starts with.
	ownSteps = 3
	// stretchFactor allows for bad luck: it is how many times the usual need a maxDuration stretches to.
	stretchFactor = 4
	// MaxStretch is the most that a maxDuration stretches to.
	MaxStretch = 12 * time.Hour
)

// Judging is a phase's part in judging the whole release. With the zero Judging, it proves every metric by itself.
type Judging struct {
	// MinDuration is the least time for which the phase is judged.
	MinDuration time.Duration
	// Stretches says that no template sets a maxDuration.
	Stretches bool
	// Continues says that the phase before judges each of its metrics, so that their evidence carries on.
	Continues bool
	// Deferred names the metrics that a later phase judges too. Here they need only be shown not grossly worse.
	Deferred []string
	// ClearsOnly says that all are deferred.
	ClearsOnly bool
}

// Analysis is the judge's present verdict.
type Analysis struct {
	Verdict judge.Verdict
	Summary string
	// Cleared says why the canary is not grossly worse, and is empty until that is shown.
	Cleared string
	// Unproven names the deciding metrics that are not yet shown to be within their tolerance.
	Unproven []string
	// Through is the end of the last step judged, and Step their length.
	Through time.Time
	Step    time.Duration
	// Expires is when the verdict becomes too old to pass on.
	Expires time.Time
	// HarmlessRequests is how many requests the canary has served, or 0 where any harm shows.
	HarmlessRequests int
	// Served counts the requests that each group has completed in this phase.
	Served Served
	// ToClear and ToProve are how long each takes a healthy canary at the traffic that this one gets. Zero is unknown, or never.
	ToClear, ToProve time.Duration
}

func (f *facts) judging() Judging {
	if f.state.Phase < len(f.policy.Judging) {
		return f.policy.Judging[f.state.Phase]
	}
	return Judging{}
}

// needsVerdict is false for a phase that gets only testers' requests. That is judged all the same, and can fail.
func (f *facts) needsVerdict() bool {
	return f.phase().Rules.Analysis != "" && (f.phase().Percent > 0 || f.policy.Mirrored)
}

// shown returns the judge's grounds for ending the phase, and is empty until it has any.
func (f *facts) shown() string {
	analysis, deferred := &f.seen.Analysis, f.judging().Deferred
	mustBeProven := func(metric string) bool { return !slices.Contains(deferred, metric) }
	switch {
	case analysis.Verdict == judge.Pass:
		return analysis.Summary
	case len(deferred) > 0 && !slices.ContainsFunc(analysis.Unproven, mustBeProven):
		return analysis.Cleared
	}
	return ""
}

// minDurationEnd is zero for a phase that starts with no evidence, since the judge itself then counts minDuration.
func (f *facts) minDurationEnd() time.Time {
	phase := f.phase()
	if phase.EvidenceFrom.IsZero() || !phase.EvidenceFrom.Before(phase.ServingAt) {
		return time.Time{}
	}
	return phase.ServingAt.Add(f.judging().MinDuration)
}

// tooEarly keeps a phase from passing on the evidence of those before it alone. The steps do not begin with the phase,
// so they need cover only nine tenths of minDuration.
func (f *facts) tooEarly() bool {
	end, analysis := f.minDurationEnd(), &f.seen.Analysis
	least := max(f.judging().MinDuration/10*9, ownSteps*analysis.Step)
	return !end.IsZero() && (f.now.Before(end) || analysis.Through.Sub(f.phase().ServingAt) < least)
}

// need is how long a healthy canary would take to end the phase, at the traffic that this one gets.
func (f *facts) need() time.Duration {
	if f.judging().ClearsOnly {
		return f.seen.Analysis.ToClear
	}
	return f.seen.Analysis.ToProve
}

// checkStretch gives a quiet service the time that its traffic needs, once maxDuration is up.
func (f *facts) checkStretch() ruling {
	need, present := f.need(), f.phase().Rules.MaxDuration
	if !f.judging().Stretches || !f.needsVerdict() || f.seen.Analysis.Verdict != judge.Inconclusive || f.shown() != "" || need > MaxStretch {
		return nil
	}
	// A stretch by a little is not worth another run of the analysis.
	longer := min(stretchFactor*need, MaxStretch).Round(time.Minute)
	if longer < present+present/4 {
		return nil
	}
	return stretch(longer)
}

type stretch time.Duration

func (s stretch) apply(m *machine) {
	phase := m.phase()
	m.tell(Because(ReasonPhaseExtended, "%s: the analysis needs more requests, so at the current traffic its time limit is %s instead of %s",
		phase.Name, brief(time.Duration(s)), brief(phase.Rules.MaxDuration)))
	phase.Rules.MaxDuration, m.seen.Analysis.Verdict = time.Duration(s), judge.Undecided
}

// startAnalysis carries on the evidence of the phase before, unless the canary's pods are other ones or this phase
// has been interrupted.
func (m *machine) startAnalysis(interrupted bool) {
	phase, before := m.phase(), Phase{}
	if m.state.Phase > 0 {
		before = m.state.Phases[m.state.Phase-1]
	}
	phase.ProvenLater = m.judging().ClearsOnly
	sameCanary := !interrupted && before.ReplicaSets.Canary == phase.ReplicaSets.Canary
	switch {
	case sameCanary && m.policy.JudgesAsOne(&before, phase):
		phase.ServingAt, phase.EvidenceFrom, phase.ReplicaSets = before.ServingAt, before.EvidenceFrom, before.ReplicaSets
		phase.Rules.MaxDuration = before.Rules.MaxDuration
		return
	case sameCanary && m.judging().Continues:
		phase.EvidenceFrom = before.AnalysisStart()
	default:
		phase.EvidenceFrom = m.now
	}
	m.seen.Analysis = Analysis{}
}

// JudgesAsOne reports whether a phase changes nothing that the one before it was judged on, and so shares its minDuration.
func (p Policy) JudgesAsOne(before, phase *Phase) bool {
	return !p.Routed && before.Pods == phase.Pods && before.Rules.Analysis == phase.Rules.Analysis
}

// AnalysisStart is when the first step of the phase's analysis begins.
func (p *Phase) AnalysisStart() time.Time {
	if p.EvidenceFrom.IsZero() {
		return p.ServingAt
	}
	return p.EvidenceFrom
}
