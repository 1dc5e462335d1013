package providers_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/lab/providers/standin"
	"github.com/haldane-dev/haldane/lab/tools/backfill"
)

func TestAnAppThatIsScrapedThroughItsServiceIsJudgedWithNoKubeStateMetrics(t *testing.T) {
	store := backfill.Start(t)
	var running []object
	for pod := range pods("requests") {
		ip := fmt.Sprint("10.0.0.", len(running))
		running = append(running, object{
			"metadata": object{"name": pod}, "status": object{"phase": "Running", "podIP": ip, "startTime": time.Unix(standin.Epoch-600, 0)},
		})
		for _, metric := range []string{"up", "requests", "few", "many"} {
			series := backfill.Series{Labels: map[string]string{"__name__": metric, "namespace": "prod", "job": "endpoints", "instance": ip + ":8080"}}
			for minute := range int64(35) {
				value := 1.0
				for other, count := range pods(metric) {
					if other == pod {
						value = count * float64(minute)
					}
				}
				series.Points = append(series.Points, backfill.Point{Time: time.Unix(standin.Epoch+60*minute-270, 0), Value: value})
			}
			backfill.Write(t, store, series)
		}
	}
	set := standin.Open(t, standin.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "/api/v1/namespaces/prod/pods", r.URL.Path)
		standin.Reply(w, 200, object{"kind": "PodList", "items": running})
	}), "type: prometheus, address: '%s'", store)

	good := analyse(t, set, "ratio: {bad: few, total: requests}").Result
	assert.Equal(t, judge.Pass, good.Verdict, good.Summary)
	assert.InDelta(t, 30*3*10000, good.Requests, 0)
	bad := analyse(t, set, "ratio: {bad: many, total: requests}").Result
	require.Equal(t, judge.Fail, bad.Verdict, bad.Summary)
	assert.InDelta(t, 0.1, *bad.Metrics[0].Canary.Value, 1e-9)
}
