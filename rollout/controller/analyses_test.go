package controller

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/analysis"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/providers"
)

// panics is the reading at which a gaugeStore does.
const panics = -1

// gaugeStore has one pod in each group, scraped every 10 s. The control reads 1, and the canary nothing where it gives 0.
type gaugeStore func(at time.Time) float64

func (canary gaugeStore) Fetch(_ context.Context, q providers.Query) (providers.Answer, error) {
	group := q.Matchers[0].Value
	series := providers.Series{ID: group, Pod: group}
	for at := q.From.Add(q.Step); !at.After(q.To) && q.Kind == providers.Gauge; at = at.Add(q.Step) {
		value := 1.0
		if group == "canary" {
			value = canary(at)
		}
		if value == panics {
			panic("odd answer")
		}
		if value > 0 {
			series.Samples = append(series.Samples, providers.Sample{Time: at, Value: value})
		}
	}
	return providers.Answer{Series: []providers.Series{series}}, nil
}

func (gaugeStore) Interval(context.Context, providers.Query) (time.Duration, error) {
	return 10 * time.Second, nil
}

func (gaugeStore) Missing(context.Context, providers.Query) ([]string, error) { return nil, nil }

func TestTheDaemonHearsEachVerdictUntilAFail(t *testing.T) {
	template := v1alpha1.AnalysisTemplate{}
	template.Name = "queue"
	const spec = "{minDuration: 2m, maxDuration: 4m, metrics: [{name: queue, gauge: {query: queue}, tolerance: {relative: 50%}}]}"
	require.NoError(t, yaml.UnmarshalStrict([]byte(spec), &template.Spec))
	group := func(name string) analysis.Group {
		return analysis.Group{Matchers: []providers.Matcher{{Label: "group", Operator: providers.Equal, Value: name}}}
	}
	for name, c := range map[string]struct {
		before, after float64 // the canary's first three minutes, and the rest
		want          string
	}{
		"it turns bad": {1, 9, "[undecided pass undecided inconclusive fail]"},
		"it is late":   {0, 1, "[undecided noData undecided inconclusive pass]"},
		"a panic":      {1, panics, "[undecided pass noData]"},
	} {
		synctest.Test(t, func(t *testing.T) {
			request := analysis.Request{
				Templates: []v1alpha1.AnalysisTemplate{template}, Canary: group("canary"), Control: group("control"), Start: time.Now(),
			}
			store := gaugeStore(func(at time.Time) float64 {
				if at.Sub(request.Start) <= 3*time.Minute {
					return c.before
				}
				return c.after
			})
			ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
			defer cancel()
			var heard []judge.Verdict
			run, err := analysis.New(store, request)
			require.NoError(t, err)
			follow(ctx, run, func(report analysis.Report) {
				assert.True(t, report.At.Equal(time.Now()))
				heard = append(heard, report.Result.Verdict)
			})
			last := heard[len(heard)-1]
			assert.Equal(t, c.want, fmt.Sprint(slices.Compact(heard)), name)
			assert.Equal(t, last == judge.Fail, ctx.Err() == nil, name)
		})
	}
}
