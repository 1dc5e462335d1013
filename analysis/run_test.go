package analysis

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/judge/replay"
	"github.com/haldane-dev/haldane/providers"
)

func down(providers.Query) error { return errors.New("the store is down") }

func TestAStepIsJudgedOnceItsSamplesHaveArrived(t *testing.T) {
	run := start(t, (&store{}).serveAll(100, 10, 0.001), request(t, "ingestionDelay: 4s\n"+tenSeconds+errorsMetric))
	report := run.Advance(t.Context(), second(13.9))
	assert.Equal(t, judge.Undecided, report.Result.Verdict)
	assert.Equal(t, []time.Time{second(0), second(14)}, []time.Time{report.Through, report.Next})
	report = run.Advance(t.Context(), report.Next)
	assert.Equal(t, []time.Time{second(10), second(24), second(44)}, []time.Time{report.Through, report.Next, report.Expires})
}

func TestAFailedQueryWithdrawsAPassUntilItsStepsAreFetched(t *testing.T) {
	s := (&store{}).serveAll(900, 10, 0.001)
	run := start(t, s, request(t, tenSeconds+errorsMetric))
	require.Equal(t, judge.Pass, run.Advance(t.Context(), second(600)).Result.Verdict)

	s.fail = down
	report := run.Advance(t.Context(), second(700))
	assert.Equal(t, judge.NoData, report.Result.Verdict)
	assert.Equal(t, judge.ReasonQueryFailed, report.Result.Reason)
	assert.Equal(t, []time.Time{second(590), second(705)}, []time.Time{report.Through, report.Next})

	s.fail = nil
	report = run.Advance(t.Context(), second(710))
	assert.Equal(t, judge.Pass, report.Result.Verdict)
	assert.Equal(t, 70, report.Result.Steps)
}

func TestAFailStandsAndReplays(t *testing.T) {
	s := (&store{}).serveAll(900, 10, 0.3)
	run := start(t, s, request(t, tenSeconds+errorsMetric))
	failed := run.Advance(t.Context(), second(600)).Result
	require.Equal(t, judge.Fail, failed.Verdict)
	s.fail = down
	assert.Equal(t, failed, run.Advance(t.Context(), second(900)).Result)

	replayed, err := replay.Replay(new(run.Recording()))
	require.NoError(t, err)
	assert.Equal(t, failed.Metrics, replayed.Metrics)
}

func TestAPassLapsesWhenTheCanaryGoesDark(t *testing.T) {
	s := &store{}
	s.serve("shop-canary-1", -95, 600, 10, 0.001)
	s.serve("shop-control-1", -95, 900, 10, 0.001)
	run := start(t, s, request(t, tenSeconds+errorsMetric))
	require.Equal(t, judge.Pass, run.Advance(t.Context(), second(610)).Result.Verdict)
	result := run.Advance(t.Context(), second(640)).Result
	assert.Equal(t, judge.NoData, result.Verdict)
	assert.Equal(t, judge.ReasonStale, result.Reason)
}

func TestTheStepFollowsTheScrapeInterval(t *testing.T) {
	for asked, want := range map[string]time.Duration{"": 30 * time.Second, "step: 15s": 15 * time.Second, "step: 1s": 30 * time.Second} {
		run := start(t, (&store{}).serveAll(100, 30, 0), request(t, asked+"\nmetrics:"+errorsMetric))
		report := run.Advance(t.Context(), second(0))
		assert.Equal(t, want, report.Step, asked)
		assert.Equal(t, asked == "step: 1s", strings.Contains(fmt.Sprint(report.Result.Warnings), "the step is 30s instead of 1s"))
	}
}

func TestWithNoSamplesTheStepIsSoughtForAWhile(t *testing.T) {
	run := start(t, &store{}, request(t, "metrics:"+errorsMetric))
	report := run.Advance(t.Context(), second(0))
	for report.Step == 0 {
		require.Equal(t, judge.NoData, report.Result.Verdict)
		require.Contains(t, report.Result.Summary, "requests_total")
		require.Less(t, report.Next, second(200))
		report = run.Advance(t.Context(), report.Next)
	}
	assert.Equal(t, time.Minute, report.Step)
}

func TestAStepCostsTheSameQueriesForAnyPodsAndFetchesOnlyWhatIsNew(t *testing.T) {
	s := (&store{}).serveAll(900, 10, 0.001)
	run := start(t, s, request(t, tenSeconds+errorsMetric))
	run.Advance(t.Context(), second(600))
	s.queries.Store(0)
	s.samples.Store(0)
	run.Advance(t.Context(), second(605))
	run.Advance(t.Context(), second(610))
	assert.EqualValues(t, 3*3, s.queries.Load(), "two counters and a heartbeat for each group")
	assert.EqualValues(t, 3*9, s.samples.Load(), "one sample of each series")
}

func TestAnAnswerThatIsTooLargeIsFetchedInSmallerParts(t *testing.T) {
	s := (&store{}).serveAll(900, 10, 0.001)
	most := 40 * time.Second
	s.fail = func(q providers.Query) error {
		if q.Step > 0 && q.To.Sub(q.From) > most {
			return providers.ErrTooLarge
		}
		return nil
	}
	run := start(t, s, request(t, tenSeconds+errorsMetric))
	assert.Equal(t, second(590), run.Advance(t.Context(), second(600)).Through)
	most = 0
	assert.Equal(t, judge.ReasonQueryFailed, run.Advance(t.Context(), second(700)).Result.Reason)
}

func TestAPastWindowStopsAtItsEnd(t *testing.T) {
	r := request(t, tenSeconds+errorsMetric)
	r.End = second(125)
	assert.Equal(t, second(120), start(t, (&store{}).serveAll(900, 10, 0.001), r).Advance(t.Context(), second(1e6)).Through)
}

func TestADayOfPodsComingAndGoingIsNotRemembered(t *testing.T) {
	const day = 86400
	s := &store{}
	s.serve("shop-canary-1", 0, day, 60, 0.001)
	for at := 0; at < day; at += 60 {
		s.add("requests_total", fmt.Sprintf("shop-1-%05d", at/600), "", float64(at), float64(at%600))
	}
	r := request(t, "step: 1m\nmetrics:"+errorsMetric)
	r.DiscardRecording = true
	run := start(t, s, r)
	assert.Equal(t, 1439, run.Advance(t.Context(), second(day)).Result.Steps)
	assert.Zero(t, new(run.Recording()).Len())
	assert.Less(t, len(run.collectors[mainGroup].counters.pods), 16, "of 144")
}

func TestGoodEventsThatNoGroupHasAreNoEvidence(t *testing.T) {
	run := start(t, (&store{}).serveAll(900, 10, 0), request(t,
		tenSeconds+"\n- {name: orders, ratio: {good: orders_total, total: requests_total}, tolerance: {absolute: 5%}}"))
	result := run.Advance(t.Context(), second(600)).Result
	assert.Equal(t, judge.NoData, result.Verdict)
	assert.Contains(t, result.Summary, "was orders_total{")
}

func TestARunThatSawTheFirstErrorEverAgreesWithOneMadeLater(t *testing.T) {
	s := (&store{}).serveAll(900, 10, 0)
	delete(s.series, "errors_total")
	live := start(t, s, request(t, tenSeconds+errorsMetric))
	require.Equal(t, judge.NoData, live.Advance(t.Context(), second(300)).Result.Verdict)
	replayed, err := replay.Replay(new(live.Recording()))
	require.NoError(t, err)
	assert.Equal(t, judge.NoData, replayed.Verdict)

	s.add("errors_total", canaryPod, "", 305, 1)
	report := live.Advance(t.Context(), second(330))
	assert.Equal(t, judge.Pass, report.Result.Verdict)
	assert.Equal(t, start(t, s, request(t, tenSeconds+errorsMetric)).Advance(t.Context(), second(330)).Result, report.Result)
}

func TestAStoreThatCannotSayWhetherErrorsExistGivesNoPass(t *testing.T) {
	s := (&store{}).serveAll(900, 10, 0)
	s.series["errors_total"], s.indexDown = map[string]*providers.Series{}, errors.New("HTTP 403")
	run := start(t, s, request(t, tenSeconds+errorsMetric))
	result := run.Advance(t.Context(), second(300)).Result
	assert.Equal(t, judge.ReasonQueryFailed, result.Reason)
	assert.Contains(t, result.Summary, "HTTP 403")
	s.indexDown = nil
	assert.Equal(t, judge.Pass, run.Advance(t.Context(), second(310)).Result.Verdict)
}

func TestACounterThatAnIdleAppLacksNeverPassesUnderEitherJudge(t *testing.T) {
	s := &store{}
	for _, replicaSet := range []string{"shop-canary-1", "shop-control-1"} {
		for at := -95.0; at < 900; at += 10 {
			s.add("", replicaSet+"-aaaaa", "up", at, 0)
			s.add("memory_bytes", replicaSet+"-aaaaa", "", at, 100)
		}
	}
	for _, name := range []string{"sequential", "kayenta"} {
		for _, metric := range []string{errorsMetric, latencyMetric} {
			result := start(t, s, request(t, "judge: "+name+"\n"+tenSeconds+memoryMetric+metric)).Advance(t.Context(), second(600)).Result
			assert.Equal(t, judge.Inconclusive, result.Verdict, "%s: %s", name, result.Summary)
		}
	}
}

func TestTemplatesCombineToTheStrictest(t *testing.T) {
	p, err := combine([]v1alpha1.AnalysisTemplate{
		templateWith(t, "a", "step: 30s\nminDuration: 1m\nmaxDuration: 2h\nerrorRates: {falseRollback: 2%}\nmetrics:"+errorsMetric),
		templateWith(t, "b", "step: 10s\nmaxDuration: 1h\nwarmUp: 2m\nmetrics:"+latencyMetric),
		templateWith(t, "c", "minDuration: 2m\nerrorRates: {falseRollback: 3%}\nmetrics:"+memoryMetric),
	})
	require.NoError(t, err)
	s := p.settings
	assert.Equal(t, "10s 5m0s 1h0m0s 2m0s 0.02 3", fmt.Sprint(s.Step, s.MinDuration, s.MaxDuration, s.WarmUp, s.FalseRollbackRate, len(s.Metrics)))

	most, err := MaxDuration([]v1alpha1.AnalysisTemplate{templateWith(t, "a", "metrics:"+errorsMetric)})
	require.NoError(t, err)
	assert.Equal(t, 30*time.Minute, most)
}

func TestTemplatesThatClashAreRefused(t *testing.T) {
	for spec, want := range map[string]string{
		"metrics:" + errorsMetric:                   `"a" also has a metric named "errors"`,
		"judge: kayenta\nmetrics:" + memoryMetric:   "use the same judge",
		"minDuration: 10m\nmetrics:" + memoryMetric: "is too short for the longest minDuration",
		"metrics: []": `"b" is invalid: spec.metrics`,
	} {
		_, err := MaxDuration([]v1alpha1.AnalysisTemplate{templateWith(t, "a", tenSeconds+errorsMetric), templateWith(t, "b", spec)})
		assert.ErrorContains(t, err, want)
	}
}

func TestGroupsAreFoundByTheLabelsThatTheTemplateNames(t *testing.T) {
	long := strings.Repeat("x", 70)
	for labels, want := range map[string]string{
		"{}":                                  `{namespace="prod",pod=~"a\\.b-[a-z0-9]{5}|` + long[:58] + `[a-z0-9]{5}"}`,
		"{namespace: '', pod: name}":          `{name=~"a\\.b-[a-z0-9]{5}|` + long[:58] + `[a-z0-9]{5}"}`,
		"{namespace: ns, group: {name: arm}}": `{ns="prod",arm="canary"}`,
	} {
		r := request(t, "labels: "+labels+"\nmetrics:"+errorsMetric)
		r.Canary.ReplicaSets = []string{long, "a.b"}
		assert.Equal(t, want, describeMatchers(start(t, &store{}, r).collectors[canary].feeds[1].query.Matchers))
	}
}

func TestTheTraefikTemplateFindsARoutedCanarysServices(t *testing.T) {
	templates, err := template.Resolve([]string{"traefik"}, template.Arguments{Ambient: map[string]string{
		"namespace": "prod", "canaryService": "front-canary", "controlService": "front-control", "mainService": "front-main",
	}})
	require.NoError(t, err)
	r := request(t, "{}")
	r.Templates = templates
	for _, c := range start(t, &store{}, r).collectors {
		matchers := c.feeds[1].query.Matchers
		require.Len(t, matchers, 1)
		require.Equal(t, providers.Matches, matchers[0].Operator)
		for name, want := range map[string]bool{
			"prod-front-%s-80@kubernetescrd":                                  true,
			"prod-front-%s-http@kubernetescrd":                                true,
			"httproute-prod-shop-0-af3-svc-prod-front-%s-1@kubernetesgateway": true,
			"prod-front-%s-http-80@kubernetesgateway":                         true,
			"prod-front-%s-80-grpc@kubernetesgateway":                         true,
			"preprod-front-%s-80@kubernetescrd":                               false,
			"prod-front-%s-page-80@kubernetescrd":                             false,
		} {
			name = fmt.Sprintf(name, c.role)
			assert.Equal(t, want, regexp.MustCompile("^(?:"+matchers[0].Value+")$").MatchString(name), name)
		}
	}
}

func TestARequestThatCouldNotTellGoodFromBadIsRefused(t *testing.T) {
	long := strings.Repeat("x", 58)
	same := Group{Matchers: []providers.Matcher{{Label: "group", Operator: providers.Equal, Value: "a"}}}
	for want, change := range map[string]func(*Request){
		"no template":              func(r *Request) { r.Templates = nil },
		"no start":                 func(r *Request) { r.Start = time.Time{} },
		"no canary":                func(r *Request) { r.Canary.ReplicaSets = nil },
		"nothing to be compared":   func(r *Request) { r.Control, r.Main = Group{}, Group{} },
		"select the same series":   func(r *Request) { r.Canary, r.Control = same, same },
		"shorten the Deployment's": func(r *Request) { r.Canary.ReplicaSets[0], r.Main.ReplicaSets[0] = long+"-canary-1", long+"-1" },
	} {
		r := request(t, "metrics:"+errorsMetric)
		change(&r)
		_, err := New(&store{}, r)
		assert.ErrorContains(t, err, want)
	}
}
