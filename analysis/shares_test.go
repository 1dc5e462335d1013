package analysis

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/judge"
)

func TestAStepHasSharesOnlyIfTheyHeldForAllThatItCounts(t *testing.T) {
	r := request(t, tenSeconds+errorsMetric)
	r.Shares = []Share{{second(-60), 1, 1, 1}, {second(15), 1, 1, 1}, {second(35), 2, 2, 2}}
	run := start(t, (&store{}).serveAll(100, 10, 0.001), r)
	run.Advance(t.Context(), second(90))
	assert.Equal(t, []judge.SharesFrom{
		{From: 0, Shares: judge.Shares{Canary: 1, Control: 1, Main: 1}},
		{From: 3},
		{From: 5, Shares: judge.Shares{Canary: 2, Control: 2, Main: 2}},
	}, run.Recording().Shares)
}

func TestAnAmendedRunAgreesWithOneMadeLater(t *testing.T) {
	for name, c := range map[string]struct {
		from  float64
		zones map[string]string
		again bool
	}{
		"shares for steps to come":    {from: 50},
		"the zone of a pod to come":   {from: 50, zones: map[string]string{"shop-canary-1-later": "b"}},
		"shares for steps gone by":    {from: 20, again: true},
		"the zone of a pod seen long": {from: 50, zones: map[string]string{canaryPod: "a", "shop-1-aaaaa": "b"}, again: true},
	} {
		s, r := (&store{}).serveAll(200, 10, 0.001), request(t, tenSeconds+errorsMetric)
		r.Shares = []Share{{second(0), 1, 1, 1}}
		live := start(t, s, r)
		live.Advance(t.Context(), second(60))
		r.Shares, r.Zones = append(r.Shares, Share{second(c.from), 2, 2, 2}), c.zones
		live.Amend(r.Shares, r.Zones)
		s.queries.Store(0)
		live.Advance(t.Context(), second(60))
		assert.Equal(t, c.again, s.queries.Load() > 0, name)

		later := start(t, s, r)
		require.Equal(t, later.Advance(t.Context(), second(150)).Result, live.Advance(t.Context(), second(150)).Result, name)
		require.Equal(t, later.Recording(), live.Recording(), name)
	}
}

func TestSharesThatMakeNoSenseAreRefused(t *testing.T) {
	for _, shares := range [][]Share{{{Canary: -1}}, {{Main: math.NaN()}}, {{Main: math.Inf(1)}}, {{From: second(2)}, {From: second(1)}}} {
		r := request(t, tenSeconds+errorsMetric)
		r.Shares = shares
		_, err := New(&store{}, r)
		assert.ErrorContains(t, err, "share")
	}
}
