package providers_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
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
	"github.com/haldane-dev/haldane/providers/jsonapi"
	"github.com/haldane-dev/haldane/providers/kubernetes"
)

// These tests are of the stores that tell only the present. They run on a clock that moves when everything waits.

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func inMemory(answer func(*http.Request) any) providers.Endpoint {
	return providers.Endpoint{Address: "http://store.invalid", Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
		recorder := httptest.NewRecorder()
		err := json.NewEncoder(recorder).Encode(answer(r))
		return recorder.Result(), err
	})}
}

// follow runs an analysis live until it has a verdict, or for ten minutes.
func follow(t *testing.T, provider providers.Provider, metric string, group func(name string) analysis.Group) judge.Result {
	var template v1alpha1.AnalysisTemplate
	require.NoError(t, yaml.UnmarshalStrict([]byte("metrics: [{name: m, "+metric+"}]"), &template.Spec))
	start := time.Now()
	run, err := analysis.New(provider, analysis.Request{
		Templates: []v1alpha1.AnalysisTemplate{template}, Start: start, Canary: group("canary"), Control: group("control"),
	})
	require.NoError(t, err)
	for {
		report := run.Advance(t.Context(), time.Now())
		if verdict := report.Result.Verdict; verdict == judge.Pass || verdict == judge.Fail || time.Since(start) > 10*time.Minute {
			return report.Result
		}
		time.Sleep(time.Until(report.Next))
	}
}

// apiServer lists a group a page. The canary's app has twice the memory and keeps restarting; the control's restarted long ago.
func apiServer(r *http.Request, measured time.Time) any {
	group, next, memory, restarted := "canary", "more", "200Mi", time.Now().Add(-time.Minute)
	if r.FormValue("continue") != "" {
		group, next, memory, restarted = "control", "", "102400Ki", time.Now().Add(-time.Hour)
	}
	kind, items := "PodList", []object{}
	for i := range 3 {
		item := object{"metadata": object{"name": fmt.Sprintf("shop-%s-%05d", group, i), "labels": object{"haldane.dev/group": group}}}
		if strings.HasPrefix(r.URL.Path, "/apis/metrics.k8s.io/v1beta1/namespaces/prod/") {
			kind, item["timestamp"], item["containers"] = "PodMetricsList", measured, []object{
				{"name": "app", "usage": object{"cpu": fmt.Sprint(250e6+int(measured.Unix()%7)*1e5, "n"), "memory": memory}},
				{"name": "proxy", "usage": object{"cpu": "50m", "memory": "10Mi"}},
			}
		} else {
			item["status"] = object{"startTime": time.Unix(9e8, 0), "containerStatuses": []object{
				{"name": "app", "restartCount": 40, "lastState": object{"terminated": object{"finishedAt": restarted}}}, {"name": "proxy"},
			}}
		}
		items = append(items, item)
	}
	return object{"kind": kind, "metadata": object{"continue": next}, "items": items}
}

func byPodLabel(name string) analysis.Group {
	return analysis.Group{Namespace: "prod", Matchers: []providers.Matcher{{Label: "haldane_dev_group", Operator: providers.Equal, Value: name}}}
}

func TestVerdictsFromKubernetes(t *testing.T) {
	for query, want := range map[string]struct {
		verdict         judge.Verdict
		canary, control float64
	}{
		"cpu":                     {judge.Pass, 0.3, 0.3},
		`memory{container="app"}`: {judge.Fail, 200 << 20, 100 << 20},
		"restarts":                {judge.Fail, 1, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			var requests atomic.Int64
			provider, err := kubernetes.New(inMemory(func(r *http.Request) any {
				requests.Add(1)
				return apiServer(r, time.Now().Truncate(15*time.Second).Add(-8*time.Second))
			}))
			require.NoError(t, err)
			result := follow(t, provider, "language: kubernetes, gauge: {query: '"+query+"'}, tolerance: {relative: 20%, absolute: 0.1}", byPodLabel)
			require.Equal(t, want.verdict, result.Verdict, result.Summary)
			assert.InDelta(t, want.canary, *result.Metrics[0].Canary.Value, 0.001)
			assert.InDelta(t, want.control, *result.Metrics[0].Reference.Value, 0.001)
			assert.LessOrEqual(t, int(requests.Load()), 4*(result.Steps+2), "two lists of two pages a step, for all groups")
		})
	}
}

func TestAMetricsServerThatHasStoppedGivesNoPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stopped := time.Now().Add(time.Minute)
		provider, err := kubernetes.New(inMemory(func(r *http.Request) any { return apiServer(r, stopped) }))
		require.NoError(t, err)
		assert.Equal(t, judge.NoData, follow(t, provider, "language: kubernetes, gauge: {query: cpu}, tolerance: {relative: 20%}", byPodLabel).Verdict)

		_, err = provider.Fetch(t.Context(), providers.Query{Namespace: "dev", Matchers: []providers.Matcher{{Label: "namespace", Operator: providers.Equal, Value: "prod"}}})
		assert.ErrorContains(t, err, `cannot read the pods of "prod"`)
	})
}

func TestAJSONEndpointOfPresentTotalsIsPolled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		begun := time.Now().Add(-time.Hour)
		counter := func(value string) jsonapi.Query {
			return jsonapi.Query{Body: object{"track": "${match.haldane_dev_group}", "in": []any{"ns/${match.namespace}"}}, Value: value, Counts: "running"}
		}
		provider, err := jsonapi.New(inMemory(func(r *http.Request) any {
			var body struct {
				Track string
				In    []string
			}
			assert.NoError(t, json.NewDecoder(r.Body).Decode(&body))
			assert.Equal(t, []string{"ns/prod"}, body.In)
			age := time.Since(begun).Seconds()
			return object{"all": 100 * age, "failed": map[string]float64{"canary": 20, "control": 1}[body.Track] * age}
		}), map[string]jsonapi.Query{"failed": counter(".failed"), "all": counter("{.all}")})
		require.NoError(t, err)
		result := follow(t, provider, "language: json, ratio: {bad: failed, total: all}, tolerance: {relative: 20%}", byPodLabel)
		require.Equal(t, judge.Fail, result.Verdict, result.Summary)
		assert.InDelta(t, 0.2, *result.Metrics[0].Canary.Value, 1e-6)
	})
}

func TestTheStepFollowsTheResolutionOfMetricsServer(t *testing.T) {
	for window, want := range map[string]time.Duration{"13.2s": 30 * time.Second, "52.071s": time.Minute, "1m7s": time.Minute} {
		provider, err := kubernetes.New(inMemory(func(*http.Request) any {
			return object{"kind": "PodMetricsList", "items": []object{{"window": "10s"}, {"window": window}, {"window": window}}}
		}))
		require.NoError(t, err)
		got, err := provider.Interval(t.Context(), providers.Query{Namespace: "prod", Kind: providers.Gauge, Expression: "cpu"})
		require.NoError(t, err)
		assert.Equal(t, want, got, window)
	}
}
