package analysis

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/providers"
)

func TestServedCountsTheWholeStepsOfThePresentPhase(t *testing.T) {
	r := request(t, tenSeconds+errorsMetric)
	r.PhaseStart = second(25)
	run := start(t, (&store{}).serveAll(200, 10, 0.001), r)
	assert.Zero(t, run.Advance(t.Context(), second(55)).Served, "the step from 30 s has counts from before the phase")
	served := run.Advance(t.Context(), second(75)).Served
	assert.Equal(t, []float64{6000, 6000, 6000}, []float64{served.Canary, served.Control, served.Main})
	assert.Positive(t, served.ToAdvance)
	assert.GreaterOrEqual(t, served.ToPass, served.ToAdvance)
}

func TestACanaryThatIsNotScrapedIsNotTakenForIdle(t *testing.T) {
	s := &store{}
	s.serve("shop-canary-1", -95, 25, 10, 0)
	s.serve("shop-control-1", -95, 200, 10, 0)
	served := start(t, s, request(t, tenSeconds+errorsMetric)).Advance(t.Context(), second(200)).Served
	assert.Equal(t, []float64{6000, 6000}, []float64{served.Canary, served.Control})
}

func TestAFailedQueryLetsNoPhaseAdvance(t *testing.T) {
	s := (&store{}).serveAll(200, 10, 0.001)
	run := start(t, s, request(t, tenSeconds+errorsMetric))
	before := run.Advance(t.Context(), second(100))
	s.fail = func(providers.Query) error { return errors.New("down") }
	after := run.Advance(t.Context(), second(120))
	assert.Equal(t, []judge.Verdict{judge.Pass, judge.NoData}, []judge.Verdict{before.Result.MayAdvance().Verdict, after.Result.MayAdvance().Verdict})
}

func TestAnIdleCanaryShowsWithinThreeMinutesOfSlowScrapes(t *testing.T) {
	s := &store{}
	s.serve("shop-1", -270, 200, 60, 0)
	// Its first scrape comes as late as it can, and it has no counter yet.
	for at := 59.0; at < 200; at += 60 {
		s.add("", canaryPod, "up", at, 0)
	}
	r := request(t, "metrics:"+errorsMetric)
	r.Canary.Created = second(-10)
	served := start(t, s, r).Advance(t.Context(), second(130)).Served
	assert.Equal(t, Served{Main: 3000}, served)
}
