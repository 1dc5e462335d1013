package status

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/observation"
	"github.com/haldane-dev/haldane/rollout/record"
)

func TestAnObservedCanarySaysWhatMattersMost(t *testing.T) {
	released := func(outcome v1alpha1.ObservedOutcome) *v1alpha1.Rollout {
		r := &v1alpha1.Rollout{}
		record.StoreObservation(observation.State{Revision: rollout.Revision{Name: "v2"}, Outcome: outcome, Undo: "kubectl rollout undo"}, r)
		return r
	}
	observing := &v1alpha1.Canary{Spec: v1alpha1.CanarySpec{Mode: v1alpha1.ModeObserve}}
	unchecked := &v1alpha1.Canary{ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "shop"}, Unchecked: true}
	problem := rollout.Because(rollout.ReasonTemplateNotFound, "there is no such template")
	for _, c := range []struct {
		Observing
		reason, words string
	}{
		{Observing{Canary: observing}, "Observing", "not held"},
		{Observing{Canary: observing, ObserveOnly: true, Latest: released(v1alpha1.WouldPromote)}, "WouldPromote", "would have promoted"},
		{Observing{Canary: observing, Problem: problem, Latest: released(v1alpha1.WouldPromote)}, "TemplateNotFound", "no such template"},
		{Observing{Canary: observing, Problem: problem, Latest: released(v1alpha1.WouldRollBack)}, "WouldRollBack", "run: kubectl rollout undo$"},
		{Observing{Canary: observing, Approved: "v1"}, "StillHeld", "stays held"},
		{Observing{Canary: unchecked}, "Unchecked", "kubectl patch canaries.haldane.dev shop -n prod "},
		{Observing{Canary: unchecked, ObserveOnly: true}, "ObserveOnly", "observeOnly=false"},
		{Observing{Canary: unchecked, ObserveOnly: true, Latest: released(v1alpha1.WouldRollBack)}, "WouldRollBack", "only to observe.*rollout undo$"},
	} {
		c.Running = "v2"
		got, _ := Complete(c.Canary, c.Summarise(), metav1.Now().Time)
		assert.Equal(t, c.reason, got.Reason)
		assert.Regexp(t, c.words, got.Message)
		assert.Len(t, got.Conditions, 1, "Reconciling or Stalled would hold Helm up")
		assert.Equal(t, metav1.ConditionTrue, got.Conditions[0].Status)
	}
}
