package evidence

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// Errors rise in every group, so the last finding depends on what was remembered of the calm steps.
func TestAFindingDoesNotDependOnHowOftenItWasAskedFor(t *testing.T) {
	lastFinding := func(asksPerStep int) Finding {
		m := New(Config{Kind: Share, Sign: 1, Relative: 0.5, FailRate: 0.01, PassRate: 0.05, Step: time.Second, MaxSteps: 100})
		for step := range 40 {
			bad := 10.0
			if step >= 10 {
				bad = 200
			}
			pods := []Reading{{Pod: "a", N: 10_000, Sum: bad}, {Pod: "b", N: 10_000, Sum: bad}}
			m.Observe(&[3][]Reading{pods, pods, pods}, Load{})
			for range asksPerStep {
				m.Find()
			}
		}
		return m.Find()
	}
	want := lastFinding(1)
	assert.Equal(t, 30, want.IncidentSteps)
	assert.Equal(t, want, lastFinding(0))
	assert.Equal(t, want, lastFinding(3))
}

func TestTheSharesOfEachBudgetAddUpToOne(t *testing.T) {
	assert.InDelta(t, 1, wholeShare+3*slidingShare+outageShare+limitShare+strataShare+trafficShare, 1e-9)
	assert.InDelta(t, 1, sequenceShare+settledShare+lastLookShare, 1e-9)
}
