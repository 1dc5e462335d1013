package providers_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/analysis"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/lab/providers/standin"
)

func TestAMeanFromOtherStores(t *testing.T) {
	for _, v := range vendors() {
		set := standin.Open(t, "", v.entry+", requestsPerSecond: 10000", standin.Serve(t, v.api))
		for sum, want := range map[string]judge.Verdict{"few": judge.Pass, "many": judge.Fail, "misspelt": judge.NoData} {
			mean := fmt.Sprintf("language: %s, mean: {sum: '%s', count: '%s'}", v.language, fmt.Sprintf(v.counter, sum), fmt.Sprintf(v.counter, "requests"))
			result := analyse(t, set, mean).Result
			assert.Equal(t, want, result.Verdict, "%s: %s", v.language, result.Summary)
		}
	}
}

// eachMinute answers Datadog's API with a series of the same value for each set of tags that a query gives.
func eachMinute(tagSets func(query string) [][]string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		from, _ := strconv.ParseInt(r.FormValue("from"), 10, 64)
		all := []object{}
		for _, tags := range tagSets(r.FormValue("query")) {
			all = append(all, object{"tag_set": tags, "pointlist": [][]any{{from * 1000, 100}}})
		}
		standin.Reply(w, 200, object{"status": "ok", "series": all})
	}
}

func TestDatadogIsAskedForTheTemplatesStrataUnlessTheyAreTooMany(t *testing.T) {
	v := vendors()[0]
	for routes, want := range map[int]string{2: "by {pod_name,route}", 3000: "by {pod_name}"} {
		api := eachMinute(func(query string) (sets [][]string) {
			for route := range routes {
				if route == 0 || strings.Contains(query, "route") {
					sets = append(sets, []string{"pod_name:shop-canary-1-aaaaa", fmt.Sprint("route:/", route)})
				}
			}
			return sets
		})
		report := analyse(t, standin.Open(t, "", v.entry+", requestsPerSecond: 10000", standin.Serve(t, api)), v.ratio("few")+", strata: [route]")
		require.NoError(t, report.Err)
		assert.Contains(t, report.Queries[0], want)
	}
}

func TestAMetricOfNoPodIsNotGroupedByPod(t *testing.T) {
	cloudWatch := func(w http.ResponseWriter, r *http.Request) {
		var in struct{ StartTime, EndTime int64 }
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&in))
		standin.Reply(w, 200, object{"MetricDataResults": []object{
			{"Id": "q", "Label": "q", "StatusCode": "Complete", "Timestamps": []int64{in.EndTime - 60}, "Values": []int{100}},
		}})
	}
	for i, api := range []http.HandlerFunc{eachMinute(func(string) [][]string { return [][]string{{}} }), cloudWatch} {
		v := vendors()[i]
		r := request(t, fmt.Sprintf("language: %s, gauge: {query: '%s'}, shared: true, limit: 200", v.language, fmt.Sprintf(v.gauge, "lag")))
		r.Templates[0].Spec.Metrics[0].Tolerance = v1alpha1.Tolerance{}
		run, err := analysis.New(standin.Open(t, "", v.entry+", requestsPerSecond: 10000", standin.Serve(t, api)), r)
		require.NoError(t, err)
		var report analysis.Report
		for now := r.Start; report.Result.Steps < 10; now = report.Next {
			report = run.Advance(t.Context(), now)
			require.NoError(t, report.Err)
		}
		assert.NotContains(t, strings.ToLower(report.Queries[0]), " by ")
		assert.Equal(t, judge.Pass, report.Result.Verdict, report.Result.Summary)
	}
}
