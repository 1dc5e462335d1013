package analysis

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/judge"
)

func labelsOf(pairs string) map[string]string {
	labels := map[string]string{}
	for pair := range strings.SplitSeq(pairs, ",") {
		name, value, _ := strings.Cut(pair, "=")
		labels[name] = value
	}
	return labels
}

func TestTheRouteIsFoundAmongTheLabelsOfRealExporters(t *testing.T) {
	for labels, want := range map[string]string{
		"method=get,handler=/cart,code=200":                   "GET /cart",
		"method=GET,uri=/orders/{id},outcome=SUCCESS":         "GET /orders/{id}",
		"http_request_method=POST,http_route=/pay,path=/x/17": "POST /pay",
		"view=shop:cart,method=GET":                           "GET shop:cart",
		"controller=orders,action=show":                       "orders show",
		"grpc_service=shop.Cart,grpc_method=Add":              "shop.Cart Add",
		"route=/":                                             "/",
		"path=/v1/oauth2/users/7/keys/9f8a7b6c-11?page=2":     "/v1/oauth2/users/:id/keys/:id",
		"controller=k8s.io/ingress-nginx,path=/shop":          "/shop",

		"method=GET,endpoint=http-metrics": "",
		"method=GET,uri=NOT_FOUND":         "",
		"method=GET,uri=/**":               "",
		"view=<unnamed view>":              "",
		"route=unmatched,path=/typo":       "",
	} {
		assert.Equal(t, want, newRouting(nil).routeOf(labelsOf(labels)), labels)
	}
	assert.Equal(t, "gold /a", newRouting([]string{"plan", "route"}).routeOf(labelsOf("plan=gold,route=/a,method=GET")))
	assert.Empty(t, newRouting([]string{}).routeOf(labelsOf("route=/a")))
}

// route has a pod serve so many requests and errors in each 10 s, under some labels, from a time on.
func (s *store) route(pod, labels string, from, requests, errors float64) {
	for at, n := from, 1.0; at < 200; at, n = at+10, n+1 {
		s.add("requests_total", pod, labels, at, n*requests)
		s.add("errors_total", pod, labels, at, n*errors)
	}
	for _, metric := range []string{"requests_total", "errors_total"} {
		s.series[metric][pod+"/"+labels].Labels = labelsOf(labels)
	}
}

const mainPod = "shop-1-aaaaa"

// split lists a group's events and totals in one step, by stratum.
func split(t *testing.T, s *store, r Request, at int, as role) map[string]string {
	run := start(t, s, r)
	run.Advance(t.Context(), second(float64(10*at+20)))
	strata := map[string]string{}
	for i, step := range new(run.Recording()).Steps() {
		for _, sample := range step[0].Groups()[as] {
			if i == at {
				strata[sample.Stratum] = fmt.Sprintf("%g/%g", sample.Events, sample.Total)
			}
		}
	}
	return strata
}

const lenientErrors = tenSeconds + "\n- {name: errors, ratio: {bad: errors_total, total: requests_total}, tolerance: {absolute: 100%}, countsRequests: false}"

func TestFailuresThatNameNoRouteCountAgainstEveryRoute(t *testing.T) {
	// The second name is one that Haldane does not know.
	for _, unmatched := range []string{"uri=NOT_FOUND", "uri=/lost"} {
		s := &store{}
		s.route(mainPod, "uri=/a", -95, 750, 0)
		s.route(mainPod, "uri=/b", -95, 250, 0)
		s.route(mainPod, unmatched, -95, 20, 20)
		s.route(canaryPod, "uri=/a", -95, 525, 0)
		s.route(canaryPod, "uri=/b", -95, 175, 0)
		s.route(canaryPod, unmatched, -95, 300, 300)
		assert.Equal(t, map[string]string{"/a": "225/750", "/b": "75/250"}, split(t, s, request(t, lenientErrors), 0, canary), unmatched)
		assert.Equal(t, map[string]string{"/a": "15/765", "/b": "5/255"}, split(t, s, request(t, lenientErrors), 0, mainGroup), unmatched)

		result := start(t, s, request(t, tenSeconds+errorsMetric)).Advance(t.Context(), second(190)).Result
		assert.Equal(t, judge.Fail, result.Verdict, result.Summary)
	}
}

func TestARouteIsToldApartOnceTheOldPodsHaveServedIt(t *testing.T) {
	s, r := &store{}, request(t, lenientErrors)
	for _, pod := range []string{mainPod, canaryPod} {
		s.route(pod, "route=/a", -95, 100, 0)
		s.route(pod, "route=/late", 25, 40, 0)
	}
	s.route(canaryPod, "route=/new", 5, 7, 0)
	assert.Equal(t, map[string]string{"/a": "0/100", judge.OtherStratum: "0/47"}, split(t, s, r, 2, canary))
	assert.Equal(t, map[string]string{"/a": "0/100", "/late": "0/40", judge.OtherStratum: "0/7"}, split(t, s, r, 3, canary))
}

func TestOnlyTheBusiestRoutesAreToldApart(t *testing.T) {
	s := &store{}
	for i := range 200 {
		s.route(mainPod, "route="+strings.Repeat("r", 1+i%100)+strings.Repeat("s", i/100), -25, float64(100+i%100*2+i/100), 0)
	}
	strata := split(t, s, request(t, lenientErrors), 0, mainGroup)
	require.Len(t, strata, maxRoutes+1)
	assert.Equal(t, "0/270", strata[strings.Repeat("r", 86)])
	assert.Equal(t, fmt.Sprint("0/", (100+269)*170/2), strata[judge.OtherStratum])
}

func TestPodsAreSplitByZoneWhereTheySpanSeveral(t *testing.T) {
	s, r := &store{}, request(t, lenientErrors)
	s.route(mainPod, "route=/a,topology_kubernetes_io_zone=east", -95, 100, 0)
	s.route(canaryPod, "route=/a", -95, 100, 0)
	strata := func(as role) []string { return slices.Sorted(maps.Keys(split(t, s, r, 0, as))) }
	assert.Equal(t, []string{"/a"}, strata(mainGroup))

	r.Zones = map[string]string{canaryPod: "west"}
	assert.Equal(t, []string{"/a in east", "/a in west"}, append(strata(mainGroup), strata(canary)...))

	s.route(mainPod, "route=/a,topology_kubernetes_io_zone=west", -95, 100, 0)
	assert.Equal(t, []string{"/a"}, strata(mainGroup), "a label with several values in one pod is not its zone")
}

func TestAHistogramsSumFollowsItsCounts(t *testing.T) {
	s := &store{}
	for i, count := range []float64{10, 30, 5, 6, 8} { // the third is after a restart
		s.add("latency_seconds", canaryPod, "", float64(10*i-5), count, count)
		series := s.series["latency_seconds"][canaryPod+"/"]
		series.HasSum, series.Samples[i].Sum = true, []float64{5, 15, 2, math.NaN(), 4}[i]
	}
	run := start(t, s, request(t, tenSeconds+latencyMetric))
	run.Advance(t.Context(), second(50))
	var got []string
	for _, step := range new(run.Recording()).Steps() {
		got = append(got, fmt.Sprint(step[0].Canary[0].Counts[0], step[0].Canary[0].Sum, step[0].Canary[0].HasSum))
	}
	assert.Equal(t, []string{"20 10 true", "5 2 true", "1 0 false", "2 0 false"}, got)
}
