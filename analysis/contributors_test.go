package analysis

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/providers"
)

func contributorsOf(t *testing.T, s *store, metric string) (lines []string) {
	report := start(t, s, request(t, tenSeconds+metric)).Advance(t.Context(), second(200))
	require.Equal(t, judge.Fail, report.Result.Verdict, report.Result.Summary)
	for _, c := range report.Contributors {
		lines = append(lines, fmt.Sprintf("%s %s %d%%: %s", c.Kind, c.Name, c.Percent, c.Detail))
	}
	return lines
}

func TestAFailNamesWhatGotWorseAndNotWhatAlwaysFails(t *testing.T) {
	s := &store{}
	for _, pod := range []string{mainPod, "shop-1-bbbbb", "shop-control-1-aaaaa", canaryPod, "shop-canary-1-bbbbb"} {
		broken := map[string]float64{canaryPod: 400, "shop-canary-1-bbbbb": 200}[pod]
		s.route(pod, "route=/cart,code=502", -95, 1000, broken)
		s.route(pod, "route=/flaky,code=500", -95, 2000, 600)
		s.route(pod, "route=/,code=500", -95, 1000, 0)
	}
	lines := contributorsOf(t, s, errorsMetric)
	require.Len(t, lines, 4, lines)
	assert.Regexp(t, `^route /cart 100%: 30% of \d+ requests, vs 0% in the old pods$`, lines[0])
	assert.Regexp(t, `^status 502 100%: 7.5% of \d+ requests, vs 0% in`, lines[1])
	assert.Regexp(t, `^pod `+canaryPod+` 67%: 25% of \d+ requests, vs 15% in`, lines[2])
	assert.Contains(t, lines[3], "pod shop-canary-1-bbbbb 33%")
}

func TestAFailedGaugeNamesItsPods(t *testing.T) {
	s := &store{}
	for pod, level := range map[string]float64{mainPod: 100, "shop-1-bbbbb": 100, "shop-control-1-aaaaa": 100, canaryPod: 500} {
		for at := -95.0; at < 200; at += 10 {
			s.add("memory_bytes", pod, "", at, level)
		}
	}
	lines := contributorsOf(t, s, memoryMetric)
	require.Len(t, lines, 1)
	assert.Regexp(t, `^pod `+canaryPod+` 100%: mean 500.*, vs 100.* in the old pods$`, lines[0])
}

func TestASlowRouteIsNamedByItsMean(t *testing.T) {
	var b breakdown
	for as, slow := range map[role]float64{canary: 9, mainGroup: 1} {
		for route, seconds := range map[string]float64{"/search": slow, "/export": 50} {
			in := increase{counts: []float64{0, 10}, added: seconds}
			in.feed, in.route, in.series = &feed{part: bucketsPart}, route, &providers.Series{Pod: canaryPod}
			b.count(as, in)
		}
	}
	found := b.contributors(&judge.Metric{Kind: judge.Histogram, Unit: "seconds"})
	require.Len(t, found, 2)
	assert.Equal(t, "/search", found[0].Name)
	assert.Equal(t, "mean 900 ms over 10 requests, vs 100 ms in the old pods", found[0].Detail)
}

func TestAPassNamesNoContributors(t *testing.T) {
	report := start(t, (&store{}).serveAll(200, 10, 0.002), request(t, tenSeconds+errorsMetric)).Advance(t.Context(), second(200))
	assert.Equal(t, judge.Pass, report.Result.Verdict)
	assert.Empty(t, report.Contributors)
}
