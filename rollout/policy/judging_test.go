package policy

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/rollout"
)

// withPhases resolves a routed Canary whose phases have these fields. The template errors has that one metric.
func withPhases(t *testing.T, phases ...string) Resolved {
	errors := &v1alpha1.AnalysisTemplate{}
	require.NoError(t, yaml.UnmarshalStrict([]byte(`{metadata: {name: errors}, spec: {
		args: [{name: least, type: duration, default: 5m}, {name: most, type: duration, default: ""}, {name: room, type: number, default: 0.2%}],
		minDuration: $(least), maxDuration: $(most),
		metrics: [{name: errors, ratio: {bad: errors_total, total: requests_total}, tolerance: {absolute: $(room)}}]}}`), errors))
	for i := range phases {
		phases[i] = fmt.Sprintf("{name: p%d, %s}", i+1, phases[i])
	}
	return resolvedWith(t, "analysis: {templates: [errors]}, traffic: {gatewayAPI: {httpRoute: shop}}, phases: ["+
		strings.Join(phases, ", ")+", {name: stable, percent: 100}]", errors)
}

func TestEachMetricIsProvenInTheLastPhaseThatJudgesIt(t *testing.T) {
	const small, large = "percent: 5", "percent: 50"
	own := func(analysis string) string { return ", analysis: {templates: " + analysis + "}" }
	for name, c := range map[string]struct {
		phases []string
		want   string
	}{
		"one analysis":               {[]string{small, "percent: 25", large}, "clears; carries, clears; carries, proves"},
		"no analysis at the end":     {[]string{small, "percent: 25", large + own("[]")}, "clears; carries, proves; proves"},
		"none in the middle":         {[]string{small, "percent: 25" + own("[]"), large}, "clears; proves; proves"},
		"a metric only at first":     {[]string{small + own("[errors, resources]"), large}, "proves but errors; carries, proves"},
		"a metric only at the end":   {[]string{small, large + own("[errors, resources]")}, "clears; proves"},
		"other durations":            {[]string{small + own("[errors], args: {least: 1m, most: 1h}"), large}, "clears; carries, proves"},
		"another tolerance":          {[]string{small + own("[errors], args: {room: 1%}"), large}, "proves; proves"},
		"testers' requests at first": {[]string{"percent: 0", large}, "clears; proves"},
	} {
		var parts []string
		for _, part := range withPhases(t, c.phases...).Judging[:len(c.phases)] {
			text := map[bool]string{false: "proves", true: "clears"}[part.ClearsOnly]
			if !part.ClearsOnly && len(part.Deferred) > 0 {
				text += " but " + strings.Join(part.Deferred, ", ")
			}
			parts = append(parts, map[bool]string{true: "carries, "}[part.Continues]+text)
		}
		assert.Equal(t, c.want, strings.Join(parts, "; "), name)
	}
}

func TestKayentasJudgeScoresEachPhaseByItself(t *testing.T) {
	scored := &v1alpha1.AnalysisTemplate{}
	require.NoError(t, yaml.UnmarshalStrict([]byte(`{metadata: {name: scored}, spec: {judge: kayenta, minDuration: 5m,
		metrics: [{name: memory, gauge: {query: memory_bytes}, tolerance: {relative: 20%}}]}}`), scored))
	alone := rollout.Judging{MinDuration: 5 * time.Minute}
	resolved := resolvedWith(t, "percentages: [5, 25], analysis: {templates: [scored]}", scored)
	assert.Equal(t, []rollout.Judging{alone, alone, {}}, resolved.Judging)
	assert.Equal(t, time.Hour, resolved.Forecast(rollout.Size{Replicas: 10}, Load{}).Total)
}

func TestTheForecastFollowsThePhases(t *testing.T) {
	forecast := func(rate float64, phases ...string) Forecast {
		return withPhases(t, phases...).Forecast(rollout.Size{Replicas: 4}, Load{judge.Load{Rate: rate}, time.Minute})
	}
	const least = 5 * time.Minute
	assert.Equal(t, []time.Duration{least, least + time.Hour, 0},
		forecast(1000, "percent: 5", "percent: 25, gate: 1h", "percent: 50, analysis: {templates: []}").Phases)

	carried, alone := forecast(2, "percent: 25", "percent: 50"), forecast(2, "percent: 50")
	assert.Equal(t, least, carried.Phases[0])
	assert.Less(t, carried.Phases[1], alone.Total, "the first phase's requests count")
	assert.InEpsilon(t, alone.Requests, alone.Total.Seconds(), 0.05, "the canary gets one request a second")
	assert.Regexp(t, `^a healthy release takes about \d+m; errors needs about \d+0 requests to the canary$`, alone.Describe())

	assert.Equal(t, []bool{false, true}, []bool{alone.Slow, forecast(2, "percent: 5").Slow})
	assert.Equal(t, "p1", forecast(2, "percent: 50, analysis: {templates: [errors], args: {most: 10m}}").Overdue, "a maxDuration that is set")
	assert.Equal(t, "p2", forecast(0.02, "percent: 25", "percent: 50").Overdue, "past the longest stretch")
	assert.Equal(t, "p1", forecast(0, "percent: 25", "percent: 50").Overdue)

	samePods := resolvedWith(t, "percentages: [5, 20], analysis: {templates: [http]}")
	assert.Equal(t, []time.Duration{least, 0}, samePods.Forecast(rollout.Size{Replicas: 2}, Load{Load: judge.Load{Rate: 1000}}).Phases)
}
