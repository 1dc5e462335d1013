package controller

import (
	"encoding/json"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/rollout"
)

// evidenceInterval is the least time between writes that would only refresh a running analysis's figures.
const evidenceInterval = 5 * time.Second

// bearsOn is false for no finding.
func (f *finding) bearsOn(record *v1alpha1.Rollout) bool {
	return f != nil && (record.Status.Phases[f.phase].Outcome == string(rollout.Running) || f.Result.Verdict == judge.Fail)
}

func (f *finding) refreshes(record *v1alpha1.Rollout, interval time.Duration) bool {
	last := record.Status.Phases[f.phase].Evidence
	return last == nil || f.at.Sub(last.At.Time) >= interval
}

// attachEvidence files a finding under the phase that it was found for, and any later ones that share its analysis.
func attachEvidence(record *v1alpha1.Rollout, found *finding) error {
	result, err := json.Marshal(found.Result)
	if err != nil {
		return err
	}
	evidence := &v1alpha1.Evidence{Result: runtime.RawExtension{Raw: result}, At: metav1.NewTime(found.at), Queries: found.Queries}
	phases := record.Status.Phases
	judged := phases[found.phase]
	for i := found.phase; i < len(phases); i++ {
		if phases[i].ServingAt.Equal(&judged.ServingAt) && phases[i].Canary == judged.Canary && phases[i].Control == judged.Control &&
			phases[i].Rules.Analysis == judged.Rules.Analysis {
			phases[i].Evidence = evidence
		}
	}
	return nil
}
