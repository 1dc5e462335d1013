package analysis

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/providers"
)

func TestCountersBecomeEachStepsOwnCounts(t *testing.T) {
	// A scrape is "time:" and then any of up, down, e=errors, r=requests and s=process start.
	for _, c := range []struct {
		name, scrapes string
		created       float64
		want          string
	}{
		{"a new pod counts from zero", "15:e=7,r=10 25:e=7,r=30", -20, "- 7/10 0/20 -"},
		{"a pod of unknown age is a baseline at first", "15:e=7,r=10 25:e=7,r=30", 0, "- - 0/20 -"},
		{"an old pod after a gap in monitoring is not newborn", "15:e=900,r=9000,s=-9000 25:e=901,r=9020", -9000, "- - 1/20 -"},
		{"a start time shows a new pod in an old group", "15:e=7,r=10,s=3 25:e=7,r=30", -9000, "- 7/10 0/20 -"},
		{"an error series born on a scraped pod counts from zero", "-5:r=500 5:r=510 15:e=7,r=520", 0, "0/10 7/10 - -"},
		{"a first series born on a scraped pod counts from zero", "-5:up 5:up 15:up,e=1,r=4", 0, "0/0 1/4 - -"},
		{"a failed scrape is no sign that a pod was being scraped", "-5:down 5:down 15:up,e=90,r=900 25:up,e=90,r=910", 0, "- - 0/10 -"},
		{"events from before the start are left out", "-15:e=5,r=5 -5:e=9,r=9 5:e=9,r=19", -20, "0/10 - - -"},
		{"a gap from long before the start brings nothing in", "-95:r=5 5:e=50,r=900 15:e=51,r=910", -99, "- 1/10 - -"},
		{"a missed scrape is made up for", "-5:r=0 5:r=10 25:r=30 35:r=40", 0, "0/10 - 0/20 0/10"},
		{"jitter across a step's end neither loses nor doubles", "0:r=0 10.001:r=10 20:r=20 29.999:r=30 40:r=40", 0, "- 0/20 0/10 0/10"},
		{"a drop is a reset", "-5:e=5,r=500 5:e=2,r=8", 0, "2/8 - - -"},
		{"a start time shows a reset that climbed past", "-5:e=1,r=5,s=-50 5:e=3,r=8,s=-2", 0, "3/8 - - -"},
		{"a start time that wanders is no reset", "-5:r=5,s=-50 5:r=8,s=-45", 0, "0/3 - - -"},
		{"a series that vanished at a reset comes back from zero", "-5:e=5,r=500 5:r=8 15:e=7,r=20", 0, "0/8 7/12 - -"},
		{"a series that merely missed a scrape does not", "-5:e=5,r=500 5:r=508 15:e=7,r=520", 0, "0/8 2/12 - -"},
		{"series with their own timestamps are not newborn", "5:r=9000 6:e=900 15:r=9010 16:e=901", 0, "- 1/10 - -"},
		{"errors wait for their total", "-5:e=0,r=0 5:e=3 15:e=4,r=20", 0, "- 4/20 - -"},
		{"NaN voids a step and loses nothing", "-5:e=NaN,r=0 5:e=NaN,r=10 15:e=4,r=20", 0, "- 4/20 - -"},
		{"a staleness marker only ends its series", "-5:e=3,r=0 5:e=NaN,r=10 15:r=20", 0, "0/10 0/10 - -"},
		{"a counter that stays NaN is no marker", "-5:e=3,r=0 5:e=NaN,r=10 15:e=NaN,r=20 25:e=NaN,r=30", 0, "0/10 - - -"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := &store{}
			s.serve("shop-1", -95, 60, 10, 0)
			for _, scrape := range strings.Fields(c.scrapes) {
				when, fields, _ := strings.Cut(scrape, ":")
				at, err := strconv.ParseFloat(when, 64)
				require.NoError(t, err)
				for field := range strings.SplitSeq(strings.NewReplacer("up", "u=0", "down", "u=NaN").Replace(fields), ",") {
					value, err := strconv.ParseFloat(field[2:], 64)
					require.NoError(t, err)
					if field[0] == 's' {
						value = float64(second(value).Unix())
					}
					s.add(map[byte]string{'e': "errors_total", 'r': "requests_total"}[field[0]], canaryPod, field[:1], at, value)
				}
			}
			r := request(t, tenSeconds+errorsMetric+"\nwarmUp: 4m")
			if c.created != 0 {
				r.Canary.Created = second(c.created)
			}
			run := start(t, s, r)
			run.Advance(t.Context(), second(50))
			assert.Equal(t, c.want, counted(run, canaryPod))
		})
	}
}

// truth is what a pod's scrapes could have shown: errors, requests, and requests in each of three buckets.
type truth [5]float64

// live scrapes one pod with jitter and outages, while it restarts and its series are born at their first event.
func (s *store) live(random *rand.Rand, pod string, born, until float64) (shown truth) {
	var unscraped truth
	var totals [2]truth // of each handler
	started, darkUntil := born, 0.0
	for at := born + 1 + 9*random.Float64(); at < until; at += 10 {
		if random.IntN(15) == 0 && at-started > 5 {
			totals, unscraped, started = [2]truth{}, truth{}, at-0.7
		}
		for range random.IntN(20) {
			event := truth{float64(random.IntN(10) / 9), 1}
			event[2+random.IntN(3)] = 1
			handler := random.IntN(2)
			for i, n := range event {
				totals[handler][i] += n
				unscraped[i] += n
			}
		}
		if random.IntN(12) == 0 {
			darkUntil = at + 60*random.Float64()
		}
		when := at + random.Float64() - 0.5
		if at <= darkUntil {
			s.add("", pod, "up", when, math.NaN())
			continue
		}
		s.add("", pod, "up", when, 0)
		s.add("", pod, "start", when, float64(second(started).UnixMilli())/1000)
		s.add("memory_bytes", pod, "", when, random.Float64())
		for handler, n := range totals {
			if n[0] > 0 {
				s.add("errors_total", pod, strconv.Itoa(handler), when, n[0])
			}
			if n[1] > 0 {
				s.add("requests_total", pod, strconv.Itoa(handler), when, n[1])
				s.add("latency_seconds", pod, strconv.Itoa(handler), when, n[2], n[2]+n[3], n[1])
			}
		}
		for i, n := range unscraped {
			shown[i] += n
		}
		unscraped = truth{}
	}
	return shown
}

// Tolerances so wide that no run ends early with a fail.
const lenientMetrics = `
- {name: errors, ratio: {bad: errors_total, total: requests_total}, tolerance: {absolute: 100%}}
- {name: latency, histogram: {series: latency_seconds, quantile: 0.5}, tolerance: {absolute: 100}}
- {name: memory, gauge: {query: memory_bytes}, tolerance: {absolute: 100}}`

func randomWorld(seed uint64) (*store, map[string]truth) {
	random := rand.New(rand.NewPCG(seed, 1))
	s, want := &store{}, map[string]truth{}
	for _, replicaSet := range []string{"shop-canary-1", "shop-control-1", "shop-1"} {
		for i := range 3 {
			pod, born := fmt.Sprintf("%s-%05d", replicaSet, i), 200*random.Float64()
			want[pod] = s.live(random, pod, born, born+200+400*random.Float64())
		}
	}
	return s, want
}

func TestTheCountsOfStepsAddUpToTheTrueNumberOfEvents(t *testing.T) {
	for seed := range uint64(24) {
		s, want := randomWorld(seed)
		run := start(t, s, request(t, fmt.Sprintf("step: %ds\nmetrics:%s", []int{7, 10, 30}[seed%3], lenientMetrics)))
		run.Advance(t.Context(), second(900))
		recording, got := run.Recording(), map[string]truth{}
		require.NoError(t, recording.Validate())
		for _, step := range recording.Steps() {
			for _, o := range step[:2] {
				for _, group := range [][]judge.Sample{o.Canary, o.Control, o.Main} {
					for _, sample := range group {
						sum := got[sample.Pod]
						for i, n := range append([]float64{sample.Events, sample.Total}, sample.Counts...) {
							sum[i] += n
						}
						got[sample.Pod] = sum
					}
				}
			}
		}
		require.Equal(t, want, got, "seed %d", seed)
	}
}

func TestARunMadeLaterEqualsOneThatRanLive(t *testing.T) {
	for seed := range uint64(6) {
		s, _ := randomWorld(seed)
		r := request(t, "minDuration: 1m\nmetrics:"+lenientMetrics) // the step, too, is found in the data
		r.Start = second(100.25)
		random, run := rand.New(rand.NewPCG(seed, 2)), start(t, s, r)
		for now := 100.0; now < 850; now += 25 * random.Float64() {
			s.arrived, s.fail = second(now-2*random.Float64()), nil
			if random.IntN(4) == 0 {
				s.fail = func(q providers.Query) error {
					if q.Kind == providers.Histogram {
						return errors.New("down")
					}
					return nil
				}
			}
			run.Advance(t.Context(), second(now))
		}
		s.arrived, s.fail = time.Time{}, nil
		report := run.Advance(t.Context(), second(900))

		r.Start = second(100) // as it comes back from the API server
		later := start(t, s, r)
		require.Equal(t, report.Result, later.Advance(t.Context(), second(900)).Result, "seed %d", seed)
		require.Equal(t, run.Recording(), later.Recording(), "seed %d", seed)
		require.Greater(t, report.Result.Steps, 10)
	}
}

func TestHistogramsWithDifferentBoundsAddUpOnThoseTheyShare(t *testing.T) {
	var sum counts
	sum.addBuckets([]float64{7}, []float64{0, 0})
	sum.addBuckets([]float64{1, 2, 4}, []float64{1, 3, 6, 10})
	sum.addBuckets([]float64{2, 3, 4}, []float64{20, 30, 40, 50})
	assert.Equal(t, judge.Sample{Buckets: []float64{2, 4}, Counts: []float64{23, 23, 14}}, sum.sample(&metricState{kind: judge.Histogram}))
}

func TestANativeHistogramLosesNoCountAsItsBucketsComeAndMerge(t *testing.T) {
	last := counter{bounds: []float64{2, 3, 4}, totals: []float64{0, 5, 6, 6}}
	grown, _ := last.since([]float64{1, 2, 3, 4, 8, 9}, []float64{0, 1, 7, 8, 8, 10, 10})
	assert.Equal(t, []float64{0, 1, 2, 2, 2, 4, 4}, grown)
	merged, _ := last.since([]float64{2, 4}, []float64{0, 9, 9})
	assert.Equal(t, []float64{0, 3, 3}, merged)
	split, _ := last.since([]float64{2, 2.5, 4}, []float64{0, 4, 9, 9})
	assert.Nil(t, split)

	var sum counts
	sum.addBuckets([]float64{1, 2}, []float64{0, 3, 3})
	sum.addBuckets([]float64{4, 8}, []float64{0, 5, 5})
	assert.Equal(t, judge.Sample{Buckets: []float64{1, 2, 4, 8}, Counts: []float64{0, 3, 0, 5, 0}}, sum.sample(&metricState{kind: judge.Histogram}))
}

func TestAPodsAgeRunsFromWhenItBeganToServe(t *testing.T) {
	s := &store{}
	s.add("errors_total", "elsewhere", "", 0, 1)
	for at := -595.0; at < 20; at += 10 {
		s.add("requests_total", "shop-canary-1-older", "", at, 1000+at)
		s.add("requests_total", "shop-canary-1-fresh", "", at, max(at, 0))
		s.add("requests_total", "shop-canary-1-reset", "", at, math.Mod(at+995, 1010)+1)
	}
	run := start(t, s, request(t, "warmUp: 7m\nstep: 10s\nmetrics:"+errorsMetric))
	run.Advance(t.Context(), second(30))
	recording, ages := run.Recording(), map[string]time.Duration{}
	for _, step := range recording.Steps() {
		for _, sample := range step[0].Canary {
			ages[strings.TrimPrefix(sample.Pod, "shop-canary-1-")] = time.Duration(sample.Age).Round(time.Second)
		}
	}
	assert.Greater(t, ages["older"], 7*time.Minute)
	assert.Equal(t, 15*time.Second, ages["fresh"])
	assert.Equal(t, 5*time.Second, ages["reset"])
}
