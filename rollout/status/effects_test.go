package status

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
)

func TestAnApprovalStartsTheRollout(t *testing.T) {
	app := App{Canary: &v1alpha1.Canary{}, Rollout: &v1alpha1.Rollout{Status: v1alpha1.RolloutStatus{
		Stage: string(rollout.Clearing), Phase: "canary-5",
		Phases: []v1alpha1.PhaseStatus{{Name: "canary-5", Percent: "5"}, {Name: "canary-25", Percent: "25"}},
	}}}
	assert.Equal(t, "start the rollout", app.Effect(rollout.VerbAdvance))
	app.Rollout.Status.Stage = string(rollout.Verifying)
	assert.Equal(t, "continue to canary-25, with 25% of the traffic", app.Effect(rollout.VerbAdvance))
}

func TestAnUndoNamesTheConfigThatItRewrites(t *testing.T) {
	app := App{
		Canary:  &v1alpha1.Canary{Status: v1alpha1.CanaryStatus{Revision: "v1-edited", Approved: "v1", UndoTo: "v1"}},
		Rollout: &v1alpha1.Rollout{Spec: v1alpha1.RolloutSpec{Revision: "v1-edited", ConfigMaps: []string{"settings"}}},
	}
	assert.Equal(t, "go back to revision v1, and restore ConfigMap settings unless it is shared or immutable", app.Effect(rollout.VerbUndo))
}
