package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/record"
	"github.com/haldane-dev/haldane/rollout/status"
)

// Outcome is what became of a release.
type Outcome string

// The outcomes. Only a release that was held is ever promoted or rolled back.
const (
	Promoted Outcome = "Promoted"
	// PromotedUnjudged is a hot fix, or a release that a person or a timer let through.
	PromotedUnjudged Outcome = "PromotedUnjudged"
	RolledBack       Outcome = "RolledBack"
	WouldPromote             = Outcome(v1alpha1.WouldPromote)
	WouldRollBack            = Outcome(v1alpha1.WouldRollBack)
	Undecided                = Outcome(v1alpha1.Undecided)
	CutShort                 = Outcome(v1alpha1.CutShort)
	// NotJudged is a return to a version that was stable before.
	NotJudged         = Outcome(v1alpha1.NotJudged)
	Running   Outcome = "Running"
)

// Outcomes lists them in the order in which they are shown.
func Outcomes() []Outcome {
	return []Outcome{Promoted, RolledBack, WouldPromote, WouldRollBack, PromotedUnjudged, Undecided, CutShort, NotJudged, Running}
}

// Bad reports whether the release was, or would have been, rolled back.
func (o Outcome) Bad() bool { return o == RolledBack || o == WouldRollBack }

func (o Outcome) accepted() bool {
	return o == Promoted || o == PromotedUnjudged || o == WouldPromote || o == NotJudged
}

// Attempt is what a report needs of one Rollout.
type Attempt struct {
	Rollout  string   `json:"rollout"`
	Revision string   `json:"revision"`
	Images   []string `json:"images,omitempty"`
	Changes  string   `json:"changes,omitempty"`
	Outcome  Outcome  `json:"outcome"`
	v1alpha1.Cause
	// Confidence is set only for a release that was observed.
	Confidence v1alpha1.Confidence `json:"confidence,omitempty"`
	StartedAt  time.Time           `json:"startedAt"`
	// VerdictAt is zero where it did not end by its metrics, jobs or pods.
	VerdictAt time.Time `json:"verdictAt,omitzero"`
	EndedAt   time.Time `json:"endedAt,omitzero"`

	number int32
	// version is the same for all attempts at one release.
	version                  string
	adoption, restart, retry bool
	// newConfig says that an observed release changed config, which its revision does not show.
	newConfig bool
	// byMetrics says that an observed release's metrics gave a verdict. rate is its requests a second, if they were counted.
	byMetrics bool
	rate      float64
}

func attemptOf(r *v1alpha1.Rollout) Attempt {
	_, config, _ := strings.Cut(r.Spec.Revision, "-")
	trigger := rollout.Trigger(r.Spec.Trigger)
	a := Attempt{
		Rollout: r.Name, Revision: r.Spec.Revision, Images: r.Spec.Images, StartedAt: r.Status.StartedAt.Time, EndedAt: r.Status.EndedAt.Time,
		number: r.Spec.Attempt, version: r.Spec.Essence + "-" + config, restart: trigger == rollout.Restarted, retry: trigger == rollout.Retry,
	}
	if r.Status.Result != nil {
		a.Cause = *r.Status.Result
	}
	a.adoption = trigger == rollout.FirstDeployment || trigger == rollout.Reapplied || a.Reason == string(rollout.ReasonRejectedEarlier)
	if record.IsObserved(r) {
		a.readObserved(r)
	} else {
		a.readEnforced(r)
	}
	if a.Outcome.Bad() {
		a.Changes = status.ChangeSummary(r)
	}
	return a
}

func (a *Attempt) readObserved(r *v1alpha1.Rollout) {
	o, phase := r.Status.Observation, r.Status.Phases[0]
	a.Outcome, a.Confidence, a.newConfig = Outcome(o.Outcome), o.Confidence, len(r.Spec.ConfigMaps) > 0
	switch o.Outcome {
	case v1alpha1.Judging:
		a.Outcome = Running
	case v1alpha1.WouldPromote, v1alpha1.WouldRollBack:
		a.VerdictAt, a.byMetrics = a.EndedAt, o.Basis != v1alpha1.PodHealth
	default:
	}
	if result, judged := status.ResultOf(phase); judged && result.Verdict != judge.NoData && phase.Evidence.At.After(phase.ServingAt.Time) {
		a.rate = result.Requests / phase.Evidence.At.Sub(phase.ServingAt.Time).Seconds()
	}
}

func (a *Attempt) readEnforced(r *v1alpha1.Rollout) {
	state, judged := record.Load(r), status.JudgedPhases(r)
	switch {
	case state.Stage.Active():
		a.Outcome = Running
	case state.Stage == rollout.Promoted && state.Trigger == rollout.Return:
		a.Outcome = NotJudged
	case state.Stage == rollout.Promoted && state.Result.Reason == rollout.ReasonAnalysisPassed && len(judged) > 0:
		last := state.Phases[judged[len(judged)-1]]
		a.Outcome, a.VerdictAt = Promoted, cmp.Or(last.ProvenAt, last.EndedAt)
	case state.Stage == rollout.Promoted:
		a.Outcome = PromotedUnjudged
	case state.Stage == rollout.RolledBack && state.Ending != rollout.Reverted && state.Ending != rollout.CanaryRemoved:
		if a.Outcome = RolledBack; state.Ending == rollout.Rejected && foundBad(state.Result.Reason) && len(state.Phases) > 0 {
			a.VerdictAt = state.Phases[state.Phase].EndedAt
		}
	default:
		a.Outcome = CutShort
	}
}

// foundBad tells a verdict on the version from a rollback for want of one.
func foundBad(reason rollout.Reason) bool {
	return slices.Contains([]rollout.Reason{
		rollout.ReasonAnalysisFailed, rollout.ReasonJobFailed, rollout.ReasonCanaryNotReady,
		rollout.ReasonCrashLoop, rollout.ReasonOutOfMemory, rollout.ReasonImagePullFailed, rollout.ReasonConfigError,
	}, reason)
}

// release is the attempts at one version, oldest first.
type release []Attempt

func (r release) last(is func(Outcome) bool) (Attempt, bool) {
	for _, a := range slices.Backward(r) {
		if is(a.Outcome) {
			return a, true
		}
	}
	return Attempt{}, false
}

// outcome is the last attempt's. A retry that came to nothing does not take a rollback back.
func (r release) outcome() Outcome {
	if a, found := r.last(func(o Outcome) bool { return o != CutShort && o != Undecided }); found {
		return a.Outcome
	}
	return r[len(r)-1].Outcome
}

// history is what is kept of one Deployment's past.
type history struct {
	releases []release
	// others are the adoptions and restarts.
	others []Attempt
	// prunedBefore is the start of the oldest attempt, if earlier ones were deleted.
	prunedBefore time.Time
}

// historyOf takes the oldest attempt first.
func historyOf(attempts []Attempt) (h history) {
	if len(attempts) > 0 && attempts[0].number > 1 {
		h.prunedBefore = attempts[0].StartedAt
	}
	for _, a := range attempts {
		if a.adoption || a.restart {
			h.others = append(h.others, a)
		} else if i := h.continuedBy(a); i >= 0 {
			h.releases[i] = append(h.releases[i], a)
		} else {
			h.releases = append(h.releases, release{a})
		}
	}
	return h
}

// runsBadVersion reports whether the latest release would have been rolled back, and no retry has cleared it.
func (h history) runsBadVersion() bool {
	if len(h.releases) == 0 {
		return false
	}
	latest := slices.MaxFunc(h.releases, func(a, b release) int { return cmp.Compare(a[len(a)-1].number, b[len(b)-1].number) })
	verdict, _ := latest.last(func(o Outcome) bool { return o.Bad() || o.accepted() })
	return verdict.Outcome == WouldRollBack
}

// continuedBy returns the release that an attempt tries again, or -1. That includes a new start under changed settings.
func (h history) continuedBy(a Attempt) int {
	for i, earlier := range slices.Backward(h.releases) {
		last := earlier[len(earlier)-1]
		switch same := last.version == a.version && !a.newConfig && a.Outcome != NotJudged; {
		case same && !last.Outcome.accepted() && (a.retry || last.Outcome.Bad() || i == len(h.releases)-1):
			return i
		case same:
			return -1
		}
	}
	return -1
}
