package providers_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/analysis"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/lab/providers/standin"
	"github.com/haldane-dev/haldane/providers"
)

// The servers here are stand-ins, written from each API's documentation.

// cloudWatchAPI gives ten minutes a page.
func cloudWatchAPI(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var in struct {
		StartTime, EndTime    int64
		MetricName, NextToken string
		MetricDataQueries     []struct{ Expression string }
	}
	if json.Unmarshal(body, &in) != nil || !standin.SignedWith(r, body, standin.Password, "monitoring") {
		standin.Reply(w, 403, object{"__type": "com.amazon.coral.service#InvalidSignatureException", "message": "The signature does not match"})
		return
	}
	if r.Header.Get("X-Amz-Target") == "GraniteServiceVersion20100801.ListMetrics" {
		standin.Reply(w, 200, object{"Metrics": []object{}, "NextToken": map[string]string{"": "more"}[in.NextToken]})
		return
	}
	parts := regexp.MustCompile(`^SELECT \w+\((\w+)\) FROM Shop WHERE "Namespace" = 'prod' GROUP BY "FullPodName"$`).FindStringSubmatch(in.MetricDataQueries[0].Expression)
	if parts == nil {
		standin.Reply(w, 400, object{"__type": "ValidationError", "message": "Invalid syntax"})
		return
	}
	from, _ := strconv.ParseInt(in.NextToken, 10, 64)
	from = max(from, in.StartTime)
	to, status, next, results := min(from+600, in.EndTime), "Complete", "", []object{}
	if to < in.EndTime {
		status, next = "PartialData", fmt.Sprint(to)
	}
	for pod, count := range pods(parts[1]) {
		var times, values []float64
		for at := from; at < to; at += 60 {
			times, values = append(times, float64(at)), append(values, count)
		}
		results = append(results, object{"Id": "q", "Label": pod, "StatusCode": status, "Timestamps": times, "Values": values})
	}
	standin.Reply(w, 200, object{"MetricDataResults": results, "Messages": []any{}, "NextToken": next})
}

// jsonAPI gives four pods a page.
func jsonAPI(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("X-Key") != standin.Password || r.FormValue("ns") != "prod" || r.URL.Path != "/v1/series" {
		standin.Reply(w, 403, nil)
		return
	}
	from, _ := time.Parse(time.RFC3339, r.FormValue("from"))
	to, _ := strconv.ParseInt(r.FormValue("to"), 10, 64)
	all := []object{}
	for pod, count := range pods(r.FormValue("metric")) {
		var points [][]any
		for at := from.Unix() / 60 * 60; at <= to; at += 60 {
			points = append(points, []any{at * 1000, fmt.Sprint(count)})
		}
		all = append(all, object{"tags": object{"pod": pod}, "points": points})
	}
	skip, _ := strconv.Atoi(r.FormValue("page"))
	answer := object{"data": all[skip:min(skip+4, len(all))]}
	if skip+4 < len(all) {
		answer["next"] = skip + 4
	}
	standin.Reply(w, 200, answer)
}

type vendor struct {
	language providers.Language
	api      http.HandlerFunc
	entry    string // takes the address
	counter  string // takes the metric's name, as gauge does
	gauge    string
}

func vendors() []vendor {
	var queries string
	for _, metric := range []string{"requests", "few", "many", "misspelt"} {
		queries += metric + ": {path: /v1/series, params: {metric: " + metric + ", ns: '${match.namespace}', from: '${from}', to: '${toUnix}', page: '${cursor}'}, " +
			"series: '.data[*]', labels: {pod: .tags.pod}, points: '.points[*]', time: '[0]', value: '[1]', next: .next, counts: each},"
	}
	return []vendor{
		{providers.Datadog, datadogAPI("pod_name", "kube_replica_set", "host"), "type: datadog, address: '%s', apiKey: {file: token}, applicationKey: {file: token}", "sum:%s{*}", "avg:%s{*}"},
		{
			providers.CloudWatch, cloudWatchAPI, "type: cloudwatch, address: '%s', aws: {region: eu-west-1, accessKeyID: AKID, secretAccessKey: {file: token}}",
			"SELECT SUM(%s) FROM Shop", "SELECT AVG(%s) FROM Shop",
		},
		{providers.JSON, jsonAPI, "type: json, address: '%s', headers: {X-Key: {file: token}}, queries: {" + queries + "}", "%s", "%s"},
	}
}

func (v vendor) ratio(bad string) string {
	return fmt.Sprintf("language: %s, ratio: {bad: '%s', total: '%s'}", v.language, fmt.Sprintf(v.counter, bad), fmt.Sprintf(v.counter, "requests"))
}

func TestVerdictsFromOtherStores(t *testing.T) {
	for _, v := range vendors() {
		t.Run(string(v.language), func(t *testing.T) {
			set := standin.Open(t, "", v.entry+", requestsPerSecond: 10000", standin.Serve(t, v.api))

			good := analyse(t, set, v.ratio("few")).Result
			assert.Equal(t, judge.Pass, good.Verdict, good.Summary)
			assert.InDelta(t, 30*3*10000, good.Requests, 0, "each request is counted once")

			bad := analyse(t, set, v.ratio("many")).Result
			require.Equal(t, judge.Fail, bad.Verdict, bad.Summary)
			assert.InDelta(t, 0.1, *bad.Metrics[0].Canary.Value, 1e-9)

			level := analyse(t, set, fmt.Sprintf("language: %s, gauge: {query: '%s'}", v.language, fmt.Sprintf(v.gauge, "many"))).Result
			require.Equal(t, judge.Fail, level.Verdict, level.Summary)
			assert.InDelta(t, 1000, *level.Metrics[0].Canary.Value, 1e-9)

			misspelt := analyse(t, set, v.ratio("misspelt")).Result
			assert.Equal(t, judge.NoData, misspelt.Verdict)
			assert.Contains(t, misspelt.Summary, "no metric named misspelt")
		})
	}
}

func TestAStoreThatIsDownSlowOrTalkingNonsenseGivesAnErrorAndNoPass(t *testing.T) {
	says := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		}
	}
	troubles := map[string]http.HandlerFunc{
		"HTTP 503":               says(503, "<html>"+standin.Password),
		"is not from":            says(200, "<html>"),
		"unexpected end":         says(200, `{"status":`),
		"":                       says(200, `{}`),
		"redirects are not":      func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/login", http.StatusFound) },
		"failed at http://127.0": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"credentials": func(w http.ResponseWriter, r *http.Request) {
			standin.Reply(w, 403, object{"error": fmt.Sprint(r.Header), "message": fmt.Sprint(r.Header)})
		},
		"no answer in time": func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		},
	}
	for _, v := range append(vendors(),
		vendor{language: providers.PromQL, entry: "type: prometheus, address: '%s', bearerToken: {file: token}", gauge: "%s"},
		vendor{language: providers.Kubernetes, entry: "type: kubernetes%.0s", gauge: "cpu%.0s"}) {
		for want, handler := range troubles {
			t.Run(string(v.language)+" "+want, func(t *testing.T) {
				address, limits := standin.Serve(t, handler), ", attempts: 1"
				if want == "no answer in time" {
					limits += ", timeout: 20ms"
				}
				run, err := analysis.New(standin.Open(t, address, v.entry+limits, address),
					request(t, fmt.Sprintf("language: %s, gauge: {query: '%s'}", v.language, fmt.Sprintf(v.gauge, "few"))))
				require.NoError(t, err)
				report := run.Advance(t.Context(), time.Unix(standin.Epoch+3600, 0))
				assert.Equal(t, []any{judge.NoData, judge.ReasonQueryFailed}, []any{report.Result.Verdict, report.Result.Reason})
				assert.Contains(t, report.Result.Summary, want)
				assert.NotContains(t, fmt.Sprint(report), standin.Password)
			})
		}
	}
}

func TestAPartialOrAmbiguousAnswerIsAnError(t *testing.T) {
	datadog, cloudWatch, anyJSON := vendors()[0], vendors()[1], vendors()[2]
	var crowd []object
	for i := range 500 {
		crowd = append(crowd, object{"Label": fmt.Sprint(i), "StatusCode": "Complete"})
	}
	results := func(result object) object { return object{"MetricDataResults": []object{result}} }
	points := func(points ...[]any) object {
		return object{"status": "ok", "series": []object{{"pointlist": points}}, "data": []object{{"tags": object{"pod": "a"}, "points": points}}}
	}
	const minute = standin.Epoch / 60 * 60
	for _, c := range []struct {
		vendor
		answer object
		want   string
	}{
		{datadog, points([]any{minute*1000 + 7000, 1}), "are not 1m0s apart"},
		{datadog, points([]any{minute * 1000}), "not a time and a value"},
		{datadog, points([]any{minute * 1000, 1}, []any{minute * 1000, 2}), "two values"},
		{cloudWatch, results(object{"StatusCode": "PartialData"}), "may be partial"},
		{cloudWatch, results(object{"StatusCode": "InternalError"}), "InternalError"},
		{cloudWatch, object{"MetricDataResults": []any{}, "Messages": []object{{"Code": "MaxMetricsExceeded"}}}, "MaxMetricsExceeded"},
		{cloudWatch, object{"MetricDataResults": crowd}, "returns at most 500 series"},
		{cloudWatch, object{"MetricDataResults": []any{}, "NextToken": "again"}, "over 100 pages"},
		{cloudWatch, results(object{"StatusCode": "Complete", "Values": []int{1}}), "different numbers of values and timestamps"},
		{anyJSON, points([]any{standin.Epoch, "many"}), "value ([1]) is not a number"},
		{anyJSON, points([]any{"yesterday", 1}), "time ([0]) is neither"},
		{anyJSON, points([]any{standin.Epoch}), "value ([1]) is missing"},
		{anyJSON, points([]any{standin.Epoch, 1}, []any{standin.Epoch, 2}), "two values"},
	} {
		set := standin.Open(t, "", c.entry+", requestsPerSecond: 10000", standin.Serve(t, func(w http.ResponseWriter, _ *http.Request) { standin.Reply(w, 200, c.answer) }))
		q := standin.Query(c.language, fmt.Sprintf(c.gauge, "few"))
		q.Matchers = []providers.Matcher{{Label: "namespace", Operator: providers.Equal, Value: "prod"}}
		answer, err := set.Fetch(t.Context(), q)
		assert.ErrorContains(t, err, c.want)
		assert.Empty(t, answer.Series)
	}
}

func TestAJSONQueryThatCannotTellTheGroupsApartIsRefused(t *testing.T) {
	set := standin.Open(t, "", "type: json, address: 'http://127.0.0.1:1', queries: {q: {value: .v, params: {ns: '${match.namespace}'}}}")
	_, err := analysis.New(set, request(t, "language: json, gauge: {query: q}"))
	assert.ErrorContains(t, err, "cannot select by pod")
}

func TestAStepWaitsForItsProvidersDelayUnlessTheTemplateSetsOne(t *testing.T) {
	v := vendors()[1]
	set, r := standin.Open(t, "", v.entry, standin.Serve(t, v.api)), request(t, v.ratio("few"))
	for _, want := range []int64{60 + 180, 60 + 5} {
		run, err := analysis.New(set, r)
		require.NoError(t, err)
		assert.Equal(t, time.Unix(standin.Epoch+want, 0), run.Advance(t.Context(), r.Start).Next)
		r.Templates[0].Spec.IngestionDelay = "5s"
	}
}

func TestAnAnalysisWithNoProviderThatItMayUseIsRefused(t *testing.T) {
	set, err := standin.TryOpen(t, "", "providers: [{name: payments, type: prometheus, address: 'http://127.0.0.1:1', namespaces: [payments]}]")
	require.NoError(t, err)
	_, err = analysis.New(set, request(t, "provider: payments, gauge: {query: x}"))
	require.ErrorContains(t, err, `the metric "m": the provider "payments" does not serve`)
	_, err = analysis.New(set, request(t, "language: kubernetes, gauge: {query: cpu}"))
	assert.ErrorContains(t, err, "add one of type kubernetes")
}
