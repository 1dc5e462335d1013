package policy_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/traffic"
)

func TestReadTraffic(t *testing.T) {
	for _, c := range []struct {
		fields   string
		features traffic.Split
		delay    time.Duration
	}{
		{"traefikV1: {ingresses: [a, b]}", traffic.Split{}, 15 * time.Second},
		{"traefikV1: {ingress: a}, mirror: 0, drainDelay: 0s", traffic.Split{}, 0},
		{"traefik: {traefikService: a}, mirror: 10%, stickyCookie: group, drainDelay: 30m", traffic.Split{Mirror: 10_00, StickyCookie: "group"}, 30 * time.Minute},
		{"traefikV1: {ingress: a}, istio: {virtualService: a}, mirror: 5", traffic.Split{Mirror: 5_00}, 15 * time.Second},
		{"gatewayAPI: {httpRoute: a, grpcRoute: a}, mirror: 0.5", traffic.Split{Mirror: 50}, 15 * time.Second},
		{"istio: {virtualService: a}, header: {name: X-Try, value: a b}, cookie: {name: beta, value: a.*=}",
			traffic.Split{Header: traffic.Match{Name: "X-Try", Value: "a b"}, Cookie: traffic.Match{Name: "beta", Value: "a.*="}}, 15 * time.Second},
	} {
		t.Run(c.fields, func(t *testing.T) {
			fields := "percentages: [0, 5], traffic: {" + c.fields + "}"
			assert.True(t, settingsWith(t, fields).Policy.Routed)
			features, delay := policy.ReadTraffic(canaryWith(t, fields).Spec.Traffic)
			assert.Equal(t, c.features, features)
			assert.Equal(t, c.delay, delay)
		})
	}
}

func TestTrafficErrorsNameTheFieldAndTheCure(t *testing.T) {
	const (
		gateway, istio     = "gatewayAPI: {httpRoute: a}, ", "istio: {virtualService: a}, "
		traefik, traefikV1 = "traefik: {traefikService: a}, ", "traefikV1: {ingress: a}, "
		match              = "{name: x, value: z}"
	)
	for _, c := range []struct{ percentages, fields, field, cure string }{
		{"5", "", "", "name a route under gatewayAPI, istio, nginx, alb, traefik or traefikV1"},
		{"5", "switch: true", ".switch", "percentages: [0]"},
		{"0, 5", "switch: true", ".switch", "percentages: [0]"},
		{"0", "switch: true, header: " + match, ".header", "a Service without a router cannot do this"},
		{"0", "switch: true, previewService: a.b", ".previewService", "write only the name"},
		{"5", "istio: {virtualServices: []}", ".istio.virtualService", "name the VirtualService"},
		{"5", gateway + istio + "stickyCookie: a", ".stickyCookie", "gatewayAPI and istio cannot do this"},
		{"5", "traefik: {traefikService: prod/a}", ".traefik.traefikService", "write only the name"},
		{"5", `traefikV1: {ingresses: [a, ""]}`, ".traefikV1.ingresses[1]", "name the Ingress"},
		{"5", "gatewayAPI: {grpcRoute: a, grpcRoutes: [b, a]}", ".gatewayAPI.grpcRoutes[1]", "each route once"},
		{"5", "gatewayAPI: {httpRoutes: [a, a]}", ".gatewayAPI.httpRoutes[1]", "each route once"},
		{"5", "gatewayAPI: {httpRoutes: [" + strings.Repeat("a, ", 17) + "]}", ".gatewayAPI.httpRoutes", "at most 16"},
		{"5", gateway + "drainDelay: 31m", ".drainDelay", "at most 30m"},
		{"5", gateway + "drainDelay: soon", ".drainDelay", "such as 90s"},
		{"0", traefik + "header: " + match, ".header", "route with gatewayAPI, istio or nginx"},
		{"0", traefikV1 + "cookie: " + match, ".cookie", "traefikV1 cannot do this"},
		{"0", traefikV1 + "mirror: 5", ".mirror", "route with gatewayAPI, traefik or istio"},
		{"5", gateway + "stickyCookie: a", ".stickyCookie", "route with traefik"},
		{"5", istio + "stickyCookie: a", ".stickyCookie", "route with traefik"},
		{"5", gateway + "header: " + match, ".header", "start spec.percentages with 0"},
		{"5", istio + "cookie: " + match, ".cookie", "start spec.percentages with 0"},
		{"5", traefik + "mirror: 5", ".mirror", "start spec.percentages with 0"},
		{"0", "nginx: {ingress: a}, cookie: {name: a, value: b}", ".cookie.value", "only matches the cookie value always"},
		{"0", "nginx: {ingress: a}, header: {name: a, value: b c}", ".header.value", "ingress-nginx cannot match it"},
		{"5", "nginx: {ingress: a}, stickyCookie: a", ".stickyCookie", "route with traefik or alb"},
		{"5.25", "alb: {ingress: a}", ".alb", "round 5.25% to one decimal"},
		{"5", "nginx: {ingress: a}, alb: {ingresses: [b, a]}", ".alb", "Ingress a is also named under nginx"},
		{"0", traefik + "mirror: 0.5", ".mirror", "whole percentages"},
		{"0", gateway + "mirror: 101", ".mirror", "from 0 to 100"},
		{"0", gateway + `header: {name: "x: y", value: z}`, ".header.name", "not a valid header name"},
		{"0", gateway + "header: {value: z}", ".header.name", "name the header"},
		{"0", gateway + "header: {name: " + strings.Repeat("x", 129) + ", value: z}", ".header.name", "128"},
		{"0", gateway + "header: {name: x}", ".header.value", "set the exact value"},
		{"0", gateway + "header: {name: x, value: " + strings.Repeat("x", 257) + "}", ".header.value", "256"},
		{"0", gateway + `header: {name: x, value: "a\nb"}`, ".header.value", "control characters"},
		{"0", gateway + `header: {name: x, value: "a "}`, ".header.value", "leading or trailing spaces"},
		{"0", gateway + "cookie: {name: a=b, value: z}", ".cookie.name", "not a valid cookie name"},
		{"0", gateway + "cookie: {name: x, value: a;b}", ".cookie.value", "semicolons"},
		{"0", gateway + "cookie: {name: x, value: a b}", ".cookie.value", "without spaces"},
		{"5", traefik + "stickyCookie: my group", ".stickyCookie", "not a valid cookie name"},
	} {
		t.Run(c.field, func(t *testing.T) {
			_, errs := policy.ReadCanary(canaryWith(t, "percentages: ["+c.percentages+"], traffic: {"+c.fields+"}"))
			require.Len(t, errs, 1, c.fields)
			assert.Equal(t, "spec.traffic"+c.field, errs[0].Field)
			assert.Contains(t, errs[0].Error(), c.cure)
		})
	}
}

func TestEachRouterIsAskedOnlyForWhatItCanDo(t *testing.T) {
	fields := "percentages: [0], traffic: {istio: {virtualService: a}, traefik: {traefikService: a}, traefikV1: {ingress: a}, " +
		"header: {name: x, value: z}, mirror: 5, stickyCookie: group}"
	routing := policy.RoutingOf(canaryWith(t, fields), settingsWith(t, fields)).For("api")
	asked := map[string][]any{}
	for _, route := range traffic.Routes(&routing.Traffic) {
		split := routing.SplitIn(route, rollout.Split{})
		asked[route.Router] = []any{split.Services.Canary, split.Header.Name, split.Mirror.String(), split.StickyCookie}
	}
	assert.Equal(t, map[string][]any{
		"istio": {"api-canary", "x", "5%", ""}, "traefik": {"api-canary", "", "5%", "group"}, "traefikV1": {"api-canary", "", "0%", ""},
	}, asked)
}
