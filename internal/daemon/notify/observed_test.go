package notify

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/observation"
	stored "github.com/haldane-dev/haldane/rollout/record"
)

func TestABadObservedReleaseIsSentWithItsWholeUndo(t *testing.T) {
	const undo = "kubectl rollout undo deployment/shop -n prod --to-revision=7"
	state := observation.State{Outcome: v1alpha1.WouldRollBack, Undo: undo, Result: rollout.Cause{Message: strings.Repeat("long ", maxText)}}
	r := &v1alpha1.Rollout{}
	stored.StoreObservation(state, r)
	e, due := OfNotice(&v1alpha1.Canary{}, r, rollout.Notice{Cause: state.Summary()})
	require.True(t, due)
	assert.Contains(t, usualKinds(), e.Kind)
	assert.Contains(t, e.paragraphs(), "To undo it, run: "+undo)
	assert.NotContains(t, e.title(), "rolled back")

	_, due = OfNotice(&v1alpha1.Canary{}, r, rollout.Notice{Cause: rollout.Cause{Reason: rollout.ReasonJudging}})
	assert.False(t, due)
}
