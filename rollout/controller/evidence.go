package controller

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/record"
)

// maxEvidence is a Rollout's room for the evidence of all its phases, in bytes. It keeps it far below what etcd takes.
const maxEvidence = 256 << 10

// evidenceInterval is the least time between writes that would only refresh a running analysis's figures.
const evidenceInterval = 5 * time.Second

// bearsOn reports whether there is a finding to file. A phase that has passed keeps the evidence that it passed on, unless it fails after all.
func (f *finding) bearsOn(r *v1alpha1.Rollout) bool {
	return f != nil && (r.Status.Phases[f.phase].Outcome == string(rollout.Running) || f.Result.Verdict == judge.Fail)
}

// refreshes reports whether the finding is worth a write of its own. One from before the first step has no figures.
func (f *finding) refreshes(r *v1alpha1.Rollout) bool {
	phase := &r.Status.Phases[f.phase]
	if phase.Evidence == nil {
		return f.Result.Steps > 0 || f.Result.Verdict != judge.Undecided
	}
	return f.At.Sub(phase.Evidence.At.Time) >= evidenceInterval
}

// steadied keeps the last message of a wait for data until the figures are due. It counts the time, and would have each step saved.
func (f *finding) steadied(r *v1alpha1.Rollout, last, next rollout.Wait) rollout.Wait {
	if last.Reason == rollout.ReasonNoData && next.Reason == last.Reason && f.bearsOn(r) && !f.refreshes(r) {
		next.Message = last.Message
	}
	return next
}

// attachEvidence files a finding under the phase that it was found for, and any later ones that share its analysis.
func attachEvidence(r *v1alpha1.Rollout, found *finding) error {
	phases := r.Status.Phases
	evidence, err := found.within(maxEvidence / len(phases))
	if err != nil {
		return err
	}
	judged := phases[found.phase]
	for i := found.phase; i < len(phases); i++ {
		if phases[i].ServingAt.Equal(&judged.ServingAt) && phases[i].Canary == judged.Canary && phases[i].Control == judged.Control &&
			phases[i].Rules.Analysis == judged.Rules.Analysis {
			phases[i].Evidence, phases[i].Measured = evidence, record.Measured(&found.Report)
		}
	}
	return nil
}

// within returns the evidence in so many bytes. The queries go first, and then the metrics that matter least.
func (f *finding) within(room int) (*v1alpha1.Evidence, error) {
	result, queries := f.Result, f.Queries
	for {
		text, err := json.Marshal(result)
		evidence := &v1alpha1.Evidence{Result: runtime.RawExtension{Raw: text}, At: metav1.NewTime(f.At), Queries: queries, Contributors: f.Contributors}
		if sent, _ := json.Marshal(queries); err != nil || len(text)+len(sent) <= room || queries == nil && result.Metrics == nil {
			return evidence, err
		}
		if queries == nil {
			result.Metrics = weightier(result.Metrics)
		}
		left := fmt.Sprintf("the queries and %d of %d metrics are omitted, to keep the Rollout small", len(f.Result.Metrics)-len(result.Metrics), len(f.Result.Metrics))
		queries, result.Summary, result.Warnings = nil, rollout.ClipTo(result.Summary, 1000), []string{left}
		for _, warning := range f.Result.Warnings[:min(len(f.Result.Warnings), 3)] {
			result.Warnings = append(result.Warnings, rollout.Clip(warning))
		}
	}
}

// weightier returns half of the metrics, those that failed first and those that passed last.
func weightier(metrics []judge.MetricResult) []judge.MetricResult {
	if len(metrics) < 2 {
		return nil
	}
	rank := map[judge.Verdict]int{judge.Fail: -1, judge.Pass: 1}
	return slices.SortedStableFunc(slices.Values(metrics), func(x, y judge.MetricResult) int { return rank[x.Verdict] - rank[y.Verdict] })[:len(metrics)/2]
}
