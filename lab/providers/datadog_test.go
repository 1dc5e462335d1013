package providers_test

import (
	"maps"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/analysis"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/lab/providers/standin"
)

// datadogAPI stands in for an organisation whose agents give the namespace and these other tags. Two pods share each host.
func datadogAPI(given ...string) http.HandlerFunc {
	grammar := regexp.MustCompile(`^\w+:(\w+)\{([^{}]+)\}(?: by \{([^{}]+)\}.*rollup\(\w+, 60\).*)?$`)
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/api/v1/query" || r.Header.Get("DD-API-KEY") != standin.Password || r.Header.Get("DD-APPLICATION-KEY") != standin.Password {
			standin.Reply(w, 403, object{"errors": []string{"Forbidden"}})
			return
		}
		parts := grammar.FindStringSubmatch(r.FormValue("query"))
		if parts == nil {
			standin.Reply(w, 200, object{"status": "error", "error": "Error parsing query"})
			return
		}
		sums := map[string]float64{}
		for pod, count := range pods(parts[1]) {
			tags := map[string]string{"pod_name": pod, "kube_replica_set": pod[:len(pod)-6], "host": "node-" + strconv.Itoa(int(pod[len(pod)-1])/2)}
			maps.DeleteFunc(tags, func(key, _ string) bool { return !slices.Contains(given, key) })
			if tags["kube_namespace"] = "prod"; inScope(tags, parts[2]) {
				sums[groupOf(tags, parts[3])] += count
			}
		}
		from, _ := strconv.ParseInt(r.FormValue("from"), 10, 64)
		to, _ := strconv.ParseInt(r.FormValue("to"), 10, 64)
		all := []object{}
		for group, count := range sums {
			// The periods that the window only touches are there too, with part of their count.
			points := [][]any{{(from/60*60 - 60) * 1000, nil}}
			for at := from / 60 * 60; at <= to; at += 60 {
				points = append(points, []any{at * 1000, count * float64(min(at+60, to)-max(at, from)) / 60})
			}
			all = append(all, object{"tag_set": strings.Fields(group), "pointlist": points})
		}
		standin.Reply(w, 200, object{"status": "ok", "res_type": "time_series", "series": all})
	}
}

func inScope(tags map[string]string, scope string) bool {
	return scope == "*" || !slices.ContainsFunc(strings.Split(scope, ","), func(tag string) bool {
		key, pattern, _ := strings.Cut(tag, ":")
		matches, _ := path.Match(pattern, tags[key])
		return !matches || tags[key] == ""
	})
}

func groupOf(tags map[string]string, by string) (group string) {
	for key := range strings.SplitSeq(by, ",") {
		value, has := tags[key]
		if !has {
			value = "N/A"
		}
		group += key + ":" + value + " "
	}
	return group
}

func TestDatadogsAgentAtItsDefaultCardinality(t *testing.T) {
	v := vendors()[0]
	set := standin.Open(t, "", v.entry+", requestsPerSecond: 10000", standin.Serve(t, datadogAPI("kube_replica_set", "host")))
	good := analyse(t, set, v.ratio("few")).Result
	assert.Equal(t, judge.Pass, good.Verdict, good.Summary)
	assert.InDelta(t, 30*3*10000, good.Requests, 0)

	bad := analyse(t, set, v.ratio("many")).Result
	require.Equal(t, judge.Fail, bad.Verdict, bad.Summary)
	assert.InDelta(t, 0.1, *bad.Metrics[0].Canary.Value, 1e-9)
}

func TestADatadogMetricThatNoTagTiesToPodsIsNamed(t *testing.T) {
	v := vendors()[0]
	result := analyse(t, standin.Open(t, "", v.entry+", requestsPerSecond: 10000", standin.Serve(t, datadogAPI("host"))), v.ratio("few")).Result
	assert.Equal(t, judge.NoData, result.Verdict)
	assert.Contains(t, result.Summary, "with the tag kube_replica_set or pod_name")
}

func TestAllGroupsShareEachRequestToDatadog(t *testing.T) {
	var requests atomic.Int64
	v := vendors()[0]
	run, err := analysis.New(standin.Open(t, "", v.entry, standin.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		v.api(w, r)
	})), request(t, v.ratio("few")))
	require.NoError(t, err)
	run.Advance(t.Context(), time.Unix(standin.Epoch+120, 0))
	requests.Store(0)
	require.NoError(t, run.Advance(t.Context(), time.Unix(standin.Epoch+180, 0)).Err)
	assert.EqualValues(t, 2, requests.Load())
}
