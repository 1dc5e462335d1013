package judge_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/judge"
)

func withShares(o judge.Observation, canary, control, main float64) judge.Observation {
	o.Shares = judge.Shares{Canary: canary, Control: control, Main: main}
	return o
}

// completed has the three groups' pods answer so many requests each, where all were meant to get the same.
func completed(canary, control, main float64) judge.Observation {
	return withShares(twoPodsEach(judge.Sample{Total: canary}, judge.Sample{Total: control}, judge.Sample{Total: main}), 1, 1, 1)
}

func TestASmallPhaseMayEndLongBeforeAPass(t *testing.T) {
	j := newJudge(t, errorRatio())
	r := feed(t, j, 8, failures(2, 0, 0, 0))
	assert.Equal(t, judge.Undecided, r.Advance.Verdict)
	assert.Contains(t, r.Advance.Summary, "over 32 requests; more data is needed to exclude a large regression")
	r = feed(t, j, 8, failures(2, 0, 0, 0))
	assert.Equal(t, judge.Advance{Verdict: judge.Pass, Reason: judge.ReasonNotGrosslyWorse, Summary: "the canary shows no large regression in any metric after 4m"}, r.MayAdvance())
	assertVerdict(t, r, judge.Undecided, judge.ReasonNeedsEvidence)
}

func TestASmallPhaseDoesNotEndEarlyOrWithHarmOrWithoutEvidence(t *testing.T) {
	for name, c := range map[string]struct {
		steps int
		step  judge.Observation
	}{
		"before minDuration": {7, failures(100, 0, 0, 0)},
		"some harm":          {8, failures(20, 0.25, 0, 0)},
		"no traffic":         {50, failures(0, 0, 0, 0)},
		"no data":            {50, judge.Observation{Gap: judge.Stale}},
		"most requests fail": {50, failures(100, 70, 70, 70)},
	} {
		r := feed(t, newJudge(t, errorRatio()), c.steps, c.step)
		assert.NotContains(t, []judge.Verdict{judge.Pass, judge.Fail}, r.MayAdvance().Verdict, "%s: %s", name, r.Summary)
	}
}

func TestALargerShareNeedsNewSteps(t *testing.T) {
	j := newJudge(t, errorRatio())
	assert.Equal(t, judge.Pass, feed(t, j, 8, completed(1000, 1000, 1000)).Verdict)
	half := withShares(failures(1500, 0, 0), 1, 1, 0)
	r := feed(t, j, 2, half)
	assert.Equal(t, []judge.Verdict{judge.Undecided, judge.Undecided}, []judge.Verdict{r.Verdict, r.Advance.Verdict})
	assert.Contains(t, r.Summary, "so far, and a pass needs 1 more step")
	assert.Equal(t, judge.Pass, feed(t, j, 1, half).Verdict)
}

func TestAGroupThatIsMeantToGetNothingIsNoReference(t *testing.T) {
	assert.Equal(t, judge.Pass, feed(t, newJudge(t, gauge("cpu")), 8, withShares(readings(1, 1, 0.01), 1, 1, 0)).Verdict)
}

func TestAControlThatIsMeantToBeBusierThanMainIsTheReference(t *testing.T) {
	assert.Equal(t, judge.Pass, feed(t, newJudge(t, gauge("cpu")), 40, withShares(readings(2, 2, 1), 2, 2, 1)).Verdict)
	assert.Equal(t, judge.Fail, feed(t, newJudge(t, gauge("cpu")), 40, withShares(readings(2, 2, 1), 1, 1, 1)).Verdict)
}

func TestKeptConnectionsAreNamedAtOnceAndDoNotFailTheCanary(t *testing.T) {
	j := newJudge(t, errorRatio())
	r := feed(t, j, 2, completed(0, 0, 300))
	assert.Equal(t, judge.TrafficKeptConnections, r.Traffic.Finding)
	assert.Equal(t, judge.Shares{Main: 1}, r.Traffic.Measured)
	assert.Contains(t, r.Traffic.Sentence, "the canary gets 0% of the requests instead of 33%")
	assertVerdict(t, feed(t, j, 30, completed(0, 0, 300)), judge.Undecided, judge.ReasonNoTraffic)
	assertVerdict(t, feed(t, j, 30, completed(50, 90, 300)), judge.Pass, judge.ReasonWithinTolerance)
}

func TestACanaryThatAloneIsShortFails(t *testing.T) {
	r := feed(t, newJudge(t, errorRatio()), 8, completed(700, 1000, 1000))
	assertVerdict(t, r, judge.Fail, judge.ReasonRequestsMissing)
	assert.Equal(t, "errors: the canary completed 7,000 requests, where the old version would have completed about 10,000; the other requests hang, are dropped or never reach the canary", r.Summary)
	assert.Equal(t, judge.Fail, r.Metrics[0].Verdict)
	assert.Equal(t, judge.TrafficCanaryShort, r.Traffic.Finding)
	assert.InDelta(t, 7.0/27, r.Traffic.Measured.Canary, 1e-9)

	lookups := errorRatio()
	lookups.NotRequests = true
	r = feed(t, newJudge(t, lookups), 8, completed(700, 1000, 1000))
	assert.Equal(t, judge.Pass, r.Verdict)
	assert.Zero(t, r.Traffic)
}

func TestProbesDoNotMakeABusyCanarySeemShort(t *testing.T) {
	// Each pod has 100 probes. The canary's two share half of 2,000 requests, and main's ten the other half.
	o := judge.Observation{Shares: judge.Shares{Canary: 1, Main: 1}}
	for i := range 12 {
		group, requests := &o.Main, 100.0
		if i < 2 {
			group, requests = &o.Canary, 500
		}
		*group = append(*group, judge.Sample{Pod: fmt.Sprint(i), Stratum: "/", Total: requests}, judge.Sample{Pod: fmt.Sprint(i), Stratum: "/ready", Total: 100})
	}
	assertVerdict(t, feed(t, newJudge(t, errorRatio()), 12, o), judge.Pass, judge.ReasonWithinTolerance)
}

func TestTheRouteThatFailsIsNamed(t *testing.T) {
	for want, fault := range map[string]func(*route){
		`^latency: for /checkout, median [\d.]+ ms vs [\d.]+ ms in the control and main, over \d+ requests; the limit was`: func(r *route) { r.time *= 4 },
		`^errors: the canary completed 0 requests for /checkout, where the old version would have completed about \d+;`:    func(r *route) { r.share = 0 },
	} {
		w := newWorld(1, 1)
		shop(w)
		w.usual.median = 0.04
		w.usual.routes[2].share, w.usual.routes[2].time = 0.01, 1
		w.usual.rps = 60
		w.on(onRoute(2, fault), canary)
		r, err := w.judged()
		require.NoError(t, err)
		assert.Equal(t, judge.Fail, r.Verdict)
		assert.Regexp(t, want, r.Summary)
	}
}

func TestStrataPastTheLimitStillCount(t *testing.T) {
	o := failures(10_000, 0, 0, 0)
	for _, group := range []*[]judge.Sample{&o.Canary, &o.Control, &o.Main} {
		for i := range 10_000 {
			*group = append(*group, judge.Sample{Pod: (*group)[i%2].Pod, Stratum: fmt.Sprint("/user/", i), Total: 1})
		}
	}
	for i := range o.Canary[5000:] {
		o.Canary[5000+i].Events = 1
	}
	r := feed(t, newJudge(t, errorRatio()), 5, o)
	assertVerdict(t, r, judge.Fail, judge.ReasonPastTolerance)
	assert.InDelta(t, 1.0/6, *r.Metrics[0].Canary.Value, 0.001)
}

func TestAGaugeThatTriplesLateOnOnePodFailsInEightSteps(t *testing.T) {
	for _, sizes := range [][3]int{{1, 0, 4}, {1, 1, 4}, {1, 1, 0}} {
		for run := range uint64(10) {
			w := newWorld(*seed, run)
			w.sizes, w.only, w.jitter, w.usual.rps = sizes, []int{usageMetric}, 0.01, 0
			soak(w)
			w.on(between(60, math.MaxInt, hungry(3)), canary)
			r, err := w.judged()
			require.NoError(t, err)
			assert.Equal(t, judge.Fail, r.Verdict)
			assert.LessOrEqual(t, r.Steps, 68)
		}
	}
}

func TestAMeanIsItsSumOverItsCount(t *testing.T) {
	m := judge.Metric{Name: "time", Kind: judge.Mean, Unit: "seconds", Tolerance: judge.Tolerance{Relative: 0.2}}
	took := func(each float64) judge.Observation {
		return twoPodsEach(judge.Sample{Sum: 50 * each, Total: 50}, judge.Sample{Sum: 20, Total: 200}, judge.Sample{Sum: 20, Total: 200})
	}
	assert.Equal(t, judge.Pass, feed(t, newJudge(t, m), 8, took(0.1)).Verdict)
	assert.Equal(t, "time: mean 150 ms vs 100 ms in the control and main, over 500 requests; the limit was 120 ms", feed(t, newJudge(t, m), 8, took(0.15)).Summary)
}

func TestALimitAloneNeedsNoOldPods(t *testing.T) {
	m := judge.Metric{Name: "errors", Kind: judge.Ratio, Limit: new(0.02), LimitOnly: true}
	assertVerdict(t, feed(t, newJudge(t, m), 8, failures(500, 5)), judge.Pass, judge.ReasonWithinTolerance)
	assertVerdict(t, feed(t, newJudge(t, m), 8, failures(500, 5, 0, 0)), judge.Pass, judge.ReasonWithinTolerance)
	assertVerdict(t, feed(t, newJudge(t, m), 8, failures(2, 0)), judge.Undecided, judge.ReasonNeedsEvidence)
	assertVerdict(t, feed(t, newJudge(t, m), 8, failures(500, 30, 30, 30)), judge.Undecided, judge.ReasonSharedIncident)
	r := feed(t, newJudge(t, m), 8, failures(500, 30))
	assertVerdict(t, r, judge.Fail, judge.ReasonOverLimit)
	assert.Equal(t, "errors: 6%, over 5,000 requests; the hard limit was 2%", r.Summary)
}

func TestAMetricOfNoPodGuardsByItsWorstSeries(t *testing.T) {
	j := newJudge(t, judge.Metric{Name: "lag", Kind: judge.Gauge, Limit: new(100.0), LimitOnly: true, Global: true})
	lag := func(worst float64) judge.Observation {
		return judge.Observation{Canary: []judge.Sample{{Pod: "mail", Value: 1}, {Pod: "orders", Value: worst}}}
	}
	assertVerdict(t, feed(t, j, 8, lag(60)), judge.Pass, judge.ReasonWithinTolerance)
	assertVerdict(t, feed(t, j, 1, lag(400)), judge.Undecided, judge.ReasonRecentHarm)
	assertVerdict(t, feed(t, j, 30, lag(60)), judge.Pass, judge.ReasonWithinTolerance)
	assertVerdict(t, feed(t, j, 5, lag(150)), judge.Fail, judge.ReasonOverLimit)
}

func TestAnAppThatFailsMostRequestsPassesOnlyWhereThatIsDeclaredNormal(t *testing.T) {
	m := errorRatio()
	r := feed(t, newJudge(t, m), 20, failures(1000, 550, 550, 550))
	assertVerdict(t, r, judge.Undecided, judge.ReasonSharedIncident)
	assert.Contains(t, r.Summary, "it cannot pass while most requests fail in every group")
	m.Limit = new(1.0)
	assert.Equal(t, judge.Pass, feed(t, newJudge(t, m), 20, failures(1000, 550, 550, 550)).Verdict)
}

func TestTheForecastIsNearTheMedianOfSimulatedReleases(t *testing.T) {
	for _, rate := range []float64{2, 8} {
		var took []judge.Duration
		var outlook judge.Outlook
		for run := range uint64(41) {
			w := newWorld(*seed, run)
			web()(w)
			w.sizes, w.usual.rps, w.usual.errors, w.usual.median, w.cdf = [3]int{2, 2, 4}, rate/8, 0.0005, 0.06, logNormal(0.5)
			w.settings.MaxDuration = seconds(6 * 3600)
			r, err := w.judged()
			require.NoError(t, err)
			took = append(took, judge.Duration(r.Steps)*w.settings.Step)
			load := judge.Load{Rate: rate, Usual: map[string]float64{"errors": 0.0005}}
			outlook = judge.Forecast(w.settings, load, []judge.Phase{{Shares: w.shares(0), MinDuration: w.settings.MinDuration}})
		}
		slices.Sort(took)
		assert.InEpsilon(t, float64(took[len(took)/2]), float64(outlook.Total), 0.4, "at %v a second", rate)
		assert.Equal(t, "errors", outlook.Metric)
	}
	assert.Zero(t, judge.Forecast(httpSettings(), judge.Load{}, []judge.Phase{{Shares: judge.Shares{Canary: 1, Main: 1}}}).Total, "no traffic never ends")
}
