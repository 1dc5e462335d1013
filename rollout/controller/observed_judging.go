package controller

import (
	"context"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-dev/haldane/analysis"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/observation"
	"github.com/haldane-dev/haldane/rollout/record"
	"github.com/haldane-dev/haldane/rollout/status"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// observedEvidenceInterval is the least time between writes that would only refresh an observed release's figures.
const observedEvidenceInterval = 30 * time.Second

// judging is the analysis of one observed release, which runs beside the workers. It is nil while none does.
type judging struct {
	rollout types.UID
	// excused counts the metrics that it leaves out.
	excused int
	cancel  func()
	found   atomic.Pointer[finding]
	// over is set once found is the last.
	over atomic.Bool
}

func (j *judging) stopped() *judging {
	if j != nil {
		j.cancel()
	}
	return nil
}

// steered returns the analysis that the app's latest Rollout calls for, running.
func (j *judging) steered(a *cluster.App, provider providers.Provider, confined bool, noDataDeadline time.Duration) *judging {
	r := a.Latest()
	state := record.LoadObservation(r)
	switch {
	case !state.Open() || state.ServingAt.IsZero() || state.Old == "" || len(r.Spec.Templates) == 0:
		return j.stopped()
	case j != nil && j.rollout == r.UID && j.excused == len(state.Excused):
		return j
	}
	j.stopped()
	request, host, next := record.Request(r, 0), a.Host, &judging{rollout: r.UID, excused: len(state.Excused)}
	if request.DiscardRecording = true; confined {
		request.Trusted = nil // no webhook guards the Rollout
	}
	run, err := analysis.New(provider, request)
	if err != nil {
		run = analysis.Broken(err)
	}
	next.cancel = host.Go(func(ctx context.Context) {
		tell := func(report analysis.Report) error {
			next.found.Store(&finding{Report: report})
			host.WakeAfter(0)
			return nil
		}
		if last, err := run.Follow(ctx, analysis.Course{Clock: analysis.WallClock{}, NoDataDeadline: noDataDeadline}, tell); err == nil {
			next.found.Store(&finding{Report: last})
			next.over.Store(true)
			host.WakeAfter(0)
		}
	})
	return next
}

// latest returns the last word on a Rollout, or nil.
func (j *judging) latest(r *v1alpha1.Rollout) *finding {
	if j == nil || r == nil || j.rollout != r.UID {
		return nil
	}
	return j.found.Load()
}

// analysis goes by the stored evidence until this process has some of its own.
func (j *judging) analysis(r *v1alpha1.Rollout) observation.Analysis {
	over := j != nil && j.over.Load()
	found := j.latest(r)
	if found == nil {
		stored, _ := status.ResultOf(r.Status.Phases[0])
		stored.Verdict = "" // it would lack what it was compared with
		return observation.Analysis{Result: stored}
	}
	seen := record.ObservedAnalysis(&found.Report, r.Spec.Templates)
	seen.Over = over
	return seen
}

// saveObservation keeps the state in its Rollout, with the finding, and makes that the app's latest. It writes only what is new.
func saveObservation(ctx context.Context, a *cluster.App, state observation.State, templates []v1alpha1.TemplateCopy, found *finding) (err error) {
	before := a.Latest()
	last := record.LoadObservation(before)
	if state.Number != last.Number {
		return createObservation(ctx, a, state, templates)
	}
	if !last.Open() {
		return nil
	}
	updated := before.DeepCopy()
	storeObservation(state, updated, a.Now)
	evidence := before.Status.Phases[0].Evidence
	refreshes := found != nil && found.Result.Steps > 0 && (evidence == nil || found.At.Sub(evidence.At.Time) >= observedEvidenceInterval)
	if equality.Semantic.DeepEqual(&before.Status, &updated.Status) && !refreshes {
		return nil
	}
	if found != nil && (evidence == nil || !found.At.Before(evidence.At.Time) || !state.Open()) {
		if updated.Status.Phases[0].Evidence, err = found.within(maxEvidence); err != nil {
			return err
		}
	}
	return replaceLatest(ctx, a, updated)
}

func createObservation(ctx context.Context, a *cluster.App, state observation.State, templates []v1alpha1.TemplateCopy) error {
	created := &v1alpha1.Rollout{
		ObjectMeta: metav1.ObjectMeta{Name: record.Name(a.Name, state.Number), OwnerReferences: a.OwnedByMain(), Labels: map[string]string{workload.NoBackupLabel: "true"}},
		Spec:       v1alpha1.RolloutSpec{Deployment: a.Name, Images: a.Main.Template.Images()},
	}
	if storeObservation(state, created, a.Now); state.Open() && len(templates) > 0 {
		created.Spec.Templates, created.Status.Phases[0].Rules.Analysis = templates, templates[0].Analysis
	}
	return addRollout(ctx, a, created)
}

func storeObservation(state observation.State, into *v1alpha1.Rollout, now time.Time) {
	record.StoreObservation(state, into)
	holds := v1alpha1.ConditionReady
	if state.Open() {
		holds = v1alpha1.ConditionReconciling
	}
	into.Status.Conditions = status.Conditions(into.Status.Conditions, holds, state.Summary(), into.Generation, now)
}
