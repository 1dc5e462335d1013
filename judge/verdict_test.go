package judge_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/judge/kayenta"
)

func errorRatio() judge.Metric { return httpSettings().Metrics[errorsMetric] }

func gauge(name string) judge.Metric {
	return judge.Metric{Name: name, Kind: judge.Gauge, Tolerance: judge.Tolerance{Relative: 0.2}}
}

func newJudge(t *testing.T, metrics ...judge.Metric) judge.Judge {
	t.Helper()
	j, err := judge.New(judge.Settings{Policy: httpSettings().Policy, Metrics: metrics})
	require.NoError(t, err)
	return j
}

// twoPodsEach gives the canary, the control and main two pods with the same sample.
func twoPodsEach(samples ...judge.Sample) (o judge.Observation) {
	for g, s := range samples {
		group := [...]*[]judge.Sample{&o.Canary, &o.Control, &o.Main}[g]
		for i := range 2 {
			s.Pod = fmt.Sprintf("pod-%d-%d", g, i)
			*group = append(*group, s)
		}
	}
	return o
}

func failures(total float64, bad ...float64) judge.Observation {
	var samples []judge.Sample
	for _, n := range bad {
		samples = append(samples, judge.Sample{Events: n, Total: total})
	}
	return twoPodsEach(samples...)
}

func readings(values ...float64) judge.Observation {
	var samples []judge.Sample
	for _, v := range values {
		samples = append(samples, judge.Sample{Value: v})
	}
	return twoPodsEach(samples...)
}

// feed gives the judge one step several times.
func feed(t *testing.T, j judge.Judge, times int, step ...judge.Observation) judge.Result {
	t.Helper()
	for range times {
		_, err := j.Observe(step)
		require.NoError(t, err)
	}
	return j.Result()
}

func assertVerdict(t *testing.T, r judge.Result, verdict judge.Verdict, reason judge.Reason) {
	t.Helper()
	assert.Equal(t, fmt.Sprint(verdict, " ", reason), fmt.Sprint(r.Verdict, " ", r.Reason), r.Summary)
}

func TestAFailExplainsItselfAndIsFinal(t *testing.T) {
	j := newJudge(t, errorRatio())
	r := feed(t, j, 8, failures(1000, 21, 1))
	assertVerdict(t, r, judge.Fail, judge.ReasonPastTolerance)
	assert.Equal(t, "errors: 2.1% vs 0.1% in the control, over 10,000 requests; the limit was 0.35%", r.Summary)
	m := r.Metrics[0]
	assert.InDeltaSlice(t, []float64{0.021, 0.001, 0.0035}, []float64{*m.Canary.Value, *m.Reference.Value, *m.Limit}, 1e-12)
	assert.Equal(t, []float64{10000, 10000}, []float64{m.Canary.Samples, m.Reference.Samples})
	assert.IsIncreasing(t, []float64{*m.Reference.Value, *m.Interval.Low, *m.Canary.Value, *m.Interval.High})
	assert.Zero(t, r.Score)
	assert.Equal(t, r, feed(t, j, 50, failures(1000, 1, 1)))
}

func TestAPassWaitsForMinDurationAndLapsesWithoutData(t *testing.T) {
	j := newJudge(t, errorRatio())
	r := feed(t, j, 7, failures(1000, 1, 1, 1))
	assertVerdict(t, r, judge.Undecided, judge.ReasonMinDuration)
	assert.Equal(t, seconds(15), r.Remaining)
	r = feed(t, j, 1, failures(1000, 1, 1, 1))
	assertVerdict(t, r, judge.Pass, judge.ReasonWithinTolerance)
	assert.Less(t, *r.Metrics[0].Interval.High, *r.Metrics[0].Limit)
	assert.InDelta(t, 100, r.Score, 0)
	r = feed(t, j, 3, judge.Observation{Gap: judge.QueryFailed})
	assertVerdict(t, r, judge.NoData, judge.ReasonQueryFailed)
	assert.Equal(t, "errors: no data from any group for 45s (the query failed)", r.Summary)
}

func TestACanaryThatAppearsLateIsItselfWatchedForMinDuration(t *testing.T) {
	absent, listed := failures(1000, 1, 1, 1), failures(1000, 1, 1, 1)
	absent.Canary, listed.Canary = nil, []judge.Sample{{Pod: "pod-0-0", Gap: judge.Missing}}
	s := judge.Settings{Policy: httpSettings().Policy, Metrics: []judge.Metric{errorRatio()}}
	s.MinDuration, s.MaxDuration = seconds(300), seconds(360)
	for name, before := range map[string]judge.Observation{"absent": absent, "listed with no data": listed} {
		for method, newJudge := range map[string]func(judge.Settings) (judge.Judge, error){"sequential": judge.New, "kayenta": kayenta.New} {
			t.Run(name+"/"+method, func(t *testing.T) {
				j, err := newJudge(s)
				require.NoError(t, err)
				feed(t, j, 10, before)
				assertVerdict(t, feed(t, j, 10, failures(1000, 1, 1, 1)), judge.Undecided, judge.ReasonMinDuration)
				r := feed(t, j, 9, failures(1000, 1, 1, 1))
				assertVerdict(t, r, judge.Inconclusive, judge.ReasonMinDuration)
				assert.Contains(t, r.Summary, "appeared only 4m45s before the last step, and minDuration is 5m")
				assert.Equal(t, seconds(15), r.Remaining)
				assertVerdict(t, feed(t, j, 1, failures(1000, 1, 1, 1)), judge.Pass, judge.ReasonWithinTolerance)
			})
		}
	}
}

func TestALateCanaryIsWatchedFromItsFirstScrapeThoughThatGivesNoCount(t *testing.T) {
	o := failures(1000, 1, 1, 1)
	o.Canary = nil
	j := newJudge(t, errorRatio())
	feed(t, j, 10, o)
	o.Canary = []judge.Sample{{Pod: "pod-0-0", Gap: judge.Missing}}
	feed(t, j, 1, o)
	assert.Equal(t, judge.Undecided, feed(t, j, 6, failures(1000, 1, 1, 1)).Verdict)
	assert.Equal(t, judge.Pass, feed(t, j, 1, failures(1000, 1, 1, 1)).Verdict)
}

func TestACanaryIsNotLateForItsFirstScrapesAndALateOneFailsAsSoon(t *testing.T) {
	absent := failures(1000, 1, 1, 1)
	absent.Canary = nil
	for missed, want := range map[int]judge.Verdict{3: judge.Pass, 4: judge.Undecided} {
		j := newJudge(t, errorRatio())
		feed(t, j, missed, absent)
		assert.Equal(t, want, feed(t, j, 8-missed, failures(1000, 1, 1, 1)).Verdict, "after %d steps", missed)
	}
	j := newJudge(t, errorRatio())
	feed(t, j, 10, absent)
	assert.Equal(t, judge.Fail, feed(t, j, 2, failures(100, 40, 0, 0)).Verdict)
}

func TestAnOutageIsCaughtInTwoSteps(t *testing.T) {
	r := feed(t, newJudge(t, errorRatio()), 9, failures(100, 40, 0, 0))
	assert.Equal(t, judge.Fail, r.Verdict)
	assert.Equal(t, 2, r.Steps)
}

func TestAnOutageOfEveryGroupIsRiddenOut(t *testing.T) {
	j := newJudge(t, errorRatio())
	feed(t, j, 4, failures(500, 0, 0, 0))
	feed(t, j, 1, failures(500, 200, 20, 90))
	r := feed(t, j, 20, failures(500, 300, 300, 300))
	assertVerdict(t, r, judge.Undecided, judge.ReasonSharedIncident)
	assert.True(t, r.Incident)
	feed(t, j, 1, failures(500, 150, 10, 30))
	assertVerdict(t, feed(t, j, 8, failures(500, 0, 0, 0)), judge.Pass, judge.ReasonWithinTolerance)
}

func TestValuesThatAreNotNumbersAreNamed(t *testing.T) {
	assertVerdict(t, feed(t, newJudge(t, gauge("g")), 20, readings(math.NaN(), 1)), judge.NoData, judge.ReasonNaN)
	assertVerdict(t, feed(t, newJudge(t, gauge("g")), 20, readings(math.Inf(1), 1)), judge.NoData, judge.ReasonInf)
	assertVerdict(t, feed(t, newJudge(t, gauge("g")), 20, readings(1)), judge.NoData, judge.ReasonMissing)
}

func TestTooLittleTrafficIsInconclusiveAndSaysWhatItWouldTake(t *testing.T) {
	for name, last := range map[string]judge.Observation{"none": failures(0, 0, 0, 0), "two requests": failures(1, 0, 0, 0)} {
		for _, after := range []int{0, 100} {
			j := newJudge(t, errorRatio())
			feed(t, j, 119-after, failures(0, 0, 0, 0))
			feed(t, j, 1, last)
			r := feed(t, j, after, failures(0, 0, 0, 0))
			assert.Equal(t, judge.Inconclusive, r.Verdict, name)
			assert.Regexp(t, `a verdict would take about 1,\d00 requests`, r.Summary, name)
		}
	}
}

func TestTheForecastIsAboutRight(t *testing.T) {
	j := newJudge(t, errorRatio())
	r := feed(t, j, 10, failures(20, 0, 0, 0))
	assertVerdict(t, r, judge.Undecided, judge.ReasonNeedsEvidence)
	assert.Contains(t, r.Summary, " requests in total, which is ")
	forecast := 10 + float64(r.Remaining/seconds(15))
	for r.Verdict == judge.Undecided {
		r = feed(t, j, 1, failures(20, 0, 0, 0))
	}
	assert.Equal(t, judge.Pass, r.Verdict)
	assert.InEpsilon(t, r.Steps, forecast, 0.3)
}

func TestASickControlNeitherLoosensTheLimitNorBlocksAPass(t *testing.T) {
	r := feed(t, newJudge(t, errorRatio()), 8, failures(1000, 50, 50, 1))
	assert.Equal(t, judge.Fail, r.Verdict)
	assert.Equal(t, "main", r.Metrics[0].ComparedWith)
	assert.Contains(t, r.Warnings[0], "the control is clearly worse than main")
	assert.Equal(t, judge.Pass, feed(t, newJudge(t, errorRatio()), 8, failures(1000, 1, 50, 1)).Verdict)
}

func TestOneFailingPodIsNamed(t *testing.T) {
	o := failures(1000, 1, 1, 1)
	o.Canary[1].Events = 100
	r := feed(t, newJudge(t, errorRatio()), 12, o)
	assertVerdict(t, r, judge.Fail, judge.ReasonFailingPod)
	assert.Contains(t, r.Summary, "pod pod-0-1 stays at 10%")
}

func TestDirectionsSayWhichWayIsWorse(t *testing.T) {
	for direction, want := range map[judge.Direction][2]judge.Verdict{
		judge.Increase: {judge.Pass, judge.Fail}, judge.Decrease: {judge.Fail, judge.Pass}, judge.Either: {judge.Fail, judge.Fail},
	} {
		m := gauge("g")
		m.Direction = direction
		for i, value := range []float64{50, 150} {
			assert.Equal(t, want[i], feed(t, newJudge(t, m), 10, readings(value, 100, 100)).Verdict, "%s to %v", direction, value)
		}
		assert.Equal(t, judge.Pass, feed(t, newJudge(t, m), 10, readings(101, 100, 100)).Verdict, direction)
	}
	orders := judge.Metric{Name: "orders", Kind: judge.Ratio, Direction: judge.Decrease, Tolerance: judge.Tolerance{Relative: 0.2}}
	assert.Equal(t, judge.Pass, feed(t, newJudge(t, orders), 10, failures(1000, 99, 100, 100)).Verdict)
	r := feed(t, newJudge(t, orders), 10, failures(1000, 60, 100, 100))
	assert.Equal(t, judge.Fail, r.Verdict)
	assert.InDelta(t, 0.08, *r.Metrics[0].Limit, 1e-12)
}

func TestAHardLimitFailsTheCanaryAloneAndHoldsWhenAllArePastIt(t *testing.T) {
	m := gauge("g")
	m.Limit = new(105.0)
	assertVerdict(t, feed(t, newJudge(t, m), 10, readings(104, 100, 100)), judge.Pass, judge.ReasonWithinTolerance)
	assertVerdict(t, feed(t, newJudge(t, m), 10, readings(108, 100, 100)), judge.Fail, judge.ReasonOverLimit)
	r := feed(t, newJudge(t, m), 10, readings(108, 108, 108))
	assertVerdict(t, r, judge.Undecided, judge.ReasonSharedIncident)
	assert.True(t, r.Incident)
}

func TestAnAdvisoryMetricIsReportedAndNeverDecides(t *testing.T) {
	worse, absent := gauge("worse"), gauge("absent")
	worse.Advisory, absent.Advisory = true, true
	r := feed(t, newJudge(t, gauge("g"), worse, absent), 8, readings(1, 1, 1), readings(3, 1, 1), judge.Observation{})
	assert.Equal(t, []judge.Verdict{judge.Pass, judge.Fail, judge.NoData}, []judge.Verdict{r.Verdict, r.Metrics[1].Verdict, r.Metrics[2].Verdict})
	assert.False(t, r.Harm)
	assert.InDelta(t, 100, r.Score, 0)
}

func TestTheScoreWeighsMetricsInTheirGroupsAndThenTheGroups(t *testing.T) {
	s := judge.Settings{Policy: httpSettings().Policy, Metrics: []judge.Metric{gauge("a"), gauge("b"), gauge("c")}}
	s.GroupWeights = map[string]float64{"users": 80, "cost": 20}
	s.Metrics[0].Group, s.Metrics[1].Group, s.Metrics[2].Group, s.Metrics[0].Weight = "users", "users", "cost", 3
	j, err := judge.New(s)
	require.NoError(t, err)
	r := feed(t, j, 8, readings(1, 1, 1), readings(3, 1, 1), readings(1, 1, 1))
	assert.InDelta(t, 80*0.75+20, r.Score, 1e-9)
	assert.Equal(t, judge.Fail, r.Verdict)
}

func TestCoarseBucketsAreWarnedOfAndAShiftThatTheyHideBlocksAPass(t *testing.T) {
	m := httpSettings().Metrics[latencyMetric]
	m.Buckets = []float64{0.1, 0.25, 0.5}
	served := func(counts ...float64) judge.Sample { return judge.Sample{Counts: counts} }
	inOne := served(0, 1000, 0, 0)
	r := feed(t, newJudge(t, m), 8, twoPodsEach(inOne, inOne, inOne))
	assert.Equal(t, judge.Pass, r.Verdict)
	assert.Contains(t, r.Warnings[0], "too wide for the tolerance: the quantile is between 100 ms and 250 ms")

	usual := served(600, 355, 5, 40)
	r = feed(t, newJudge(t, m), 60, twoPodsEach(served(0, 955, 5, 40), usual, usual))
	assertVerdict(t, r, judge.Undecided, judge.ReasonCoarseBuckets)
}

func TestABucketThatCouldHideAnythingGivesNoPass(t *testing.T) {
	for name, c := range map[string]struct {
		bounds, counts []float64
		absolute       float64
		want           judge.Verdict
	}{
		"one wide bucket":                {[]float64{10}, []float64{1000, 0}, 0, judge.Undecided},
		"one wide bucket, and timeouts":  {[]float64{10}, []float64{990, 10}, 0, judge.Undecided},
		"milliseconds taken for seconds": {[]float64{0, 5, 10}, []float64{0, 1000, 0, 0}, 0, judge.Undecided},
		"a tolerance that covers it":     {[]float64{0.1}, []float64{1000, 0}, 0.1, judge.Pass},
		"requests on both sides of it":   {[]float64{0.01, 0.1, 1}, []float64{100, 880, 20, 0}, 0, judge.Pass},
		"the first default bucket":       {[]float64{0.005, 0.01}, []float64{1000, 0, 0}, 0, judge.Pass},
	} {
		m := httpSettings().Metrics[latencyMetric]
		m.Buckets, m.Tolerance.Absolute = c.bounds, c.absolute
		s := judge.Sample{Counts: c.counts}
		r := feed(t, newJudge(t, m), 20, twoPodsEach(s, s, s))
		assert.Equal(t, c.want, r.Verdict, "%s: %s", name, r.Summary)
		assert.Equal(t, c.want != judge.Pass, r.Reason == judge.ReasonCoarseBuckets, name)
	}
}

func TestALateSurgeFailsOnceItHasOutlastedABurst(t *testing.T) {
	for step, want := range map[float64]int{1: 5, 15: 5, 30: 3, 60: 3} {
		s := judge.Settings{Policy: httpSettings().Policy, Metrics: []judge.Metric{errorRatio()}}
		s.Step = seconds(step)
		j, err := judge.New(s)
		require.NoError(t, err)
		feed(t, j, 20, failures(1000, 1, 1, 1))
		r := feed(t, j, 9, failures(1000, 100, 1, 1))
		assertVerdict(t, r, judge.Fail, judge.ReasonPastTolerance)
		assert.Equal(t, 20+want, r.Steps, "at %v s steps", step)
	}
}

func TestCanaryPodsThatNeverReportAreNamedAndMostOfThemBlockAPass(t *testing.T) {
	o := failures(1000, 1, 1, 1)
	o.Canary[0].Gap = judge.Missing
	r := feed(t, newJudge(t, errorRatio()), 10, o)
	assert.Equal(t, judge.Pass, r.Verdict)
	assert.Equal(t, []string{"errors: no data from 1 canary pod"}, r.Warnings)
	o.Canary = append(o.Canary, judge.Sample{Pod: "another", Gap: judge.Missing})
	assert.Contains(t, feed(t, newJudge(t, errorRatio()), 10, o).Summary, "it cannot pass while there is no data from 2 canary pods")
}

func TestWarmUpExcusesSlownessAndNotAnOutage(t *testing.T) {
	s := judge.Settings{Policy: httpSettings().Policy, Metrics: []judge.Metric{errorRatio(), gauge("g")}}
	s.WarmUp = seconds(300)
	j, err := judge.New(s)
	require.NoError(t, err)
	assertVerdict(t, feed(t, j, 15, failures(100, 0, 0, 0), readings(9, 1, 1)), judge.Undecided, judge.ReasonWarmingUp)
	assert.Equal(t, judge.Fail, feed(t, j, 2, failures(100, 50, 0, 0), readings(9, 1, 1)).Verdict)
}

func TestARefusedStepChangesNothing(t *testing.T) {
	j := newJudge(t, errorRatio())
	before := feed(t, j, 3, failures(100, 0, 0))
	_, err := j.Observe(judge.Step{failures(100, 0, -1)})
	require.EqualError(t, err, "metrics[0].control[0].bad: a count must not be negative")
	assert.Equal(t, before, j.Result())
}
