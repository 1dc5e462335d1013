package routers_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/traffic"
	"github.com/haldane-dev/haldane/rollout/traffic/edit"
)

func withHeader() traffic.Split {
	return traffic.Split{Header: traffic.Match{Name: "X-Try", Value: "next"}}
}

func TestWhatIsWritten(t *testing.T) {
	both := withHeader()
	both.Cookie = traffic.Match{Name: "beta", Value: "on"}
	const mirrorTo = "{type: RequestMirror, requestMirror: {%s backendRef: {group: '', kind: Service, name: %s, port: 80}}}"
	for name, c := range map[string]struct {
		kind     string
		features traffic.Split
		step     rollout.Split
		found    string
		want     string
	}{
		"a header and a cookie each get a rule, under a name that is free": {"HTTPRoute", both, preview(),
			"{rules: [{name: haldane.shop.1, timeouts: {request: 3s}, backendRefs: [{name: shop, port: 80}]}]}",
			`{rules: [{name: haldane.shop.1, timeouts: {request: 3s}, backendRefs: [{name: shop-main, port: 80}]},
			  {name: haldane.shop.2, timeouts: {request: 3s}, backendRefs: [{name: shop-canary, port: 80, weight: 999983}],
			    matches: [{path: {type: PathPrefix, value: /}, headers: [{type: Exact, name: x-try, value: next}]}]},
			  {name: haldane.shop.3, timeouts: {request: 3s}, backendRefs: [{name: shop-canary, port: 80, weight: 999983}],
			    matches: [{path: {type: PathPrefix, value: /}, headers: [{type: RegularExpression, name: cookie, value: "^(.*; *)?beta=on(;.*)?$"}]}]}]}`},
		"every match is narrowed": {"GRPCRoute", withHeader(), rollout.Split{Canary: true},
			"{rules: [{matches: [{method: {service: a}}, {headers: [{name: b, value: c}]}], backendRefs: [{name: shop, port: 80}]}]}",
			`{rules: [{matches: [{method: {service: a}}, {headers: [{name: b, value: c}]}], backendRefs: [{name: shop, port: 80}]},
			  {name: haldane.shop.1, backendRefs: [{name: shop-canary, port: 80, weight: 999983}], matches: [
			    {method: {service: a}, headers: [{type: Exact, name: x-try, value: next}]},
			    {headers: [{name: b, value: c}, {type: Exact, name: x-try, value: next}]}]}]}`},
		"nothing is picked or copied before the canary is listed": {"HTTPRoute", traffic.Split{Header: both.Header, Mirror: 1}, rollout.Split{Pinned: true, Control: true},
			"{rules: [{backendRefs: [{name: shop, port: 80}]}]}", "{rules: [{backendRefs: [{name: shop-main, port: 80}]}]}"},
		"nor above 0%": {"HTTPRoute", traffic.Split{Header: both.Header, Mirror: 1}, at(rollout.Whole).Split,
			"{rules: [{backendRefs: [{name: shop, port: 80}]}]}", "{rules: [{backendRefs: [{name: shop-canary, port: 80}]}]}"},
		"a mirror's percent": {"HTTPRoute", traffic.Split{Mirror: 10_00}, preview(), "{rules: [{backendRefs: [{name: shop, port: 80}]}]}",
			"{rules: [{backendRefs: [{name: shop-main, port: 80}], filters: [" +
				fmt.Sprintf(mirrorTo, "percent: 10,", "shop-canary") + "," + fmt.Sprintf(mirrorTo, "percent: 10,", "shop-control") + "]}]}"},
		"a mirror's fraction": {"GRPCRoute", traffic.Split{Mirror: 50}, rollout.Split{Canary: true}, "{rules: [{backendRefs: [{name: shop, port: 80}]}]}",
			"{rules: [{backendRefs: [{name: shop, port: 80}], filters: [" + fmt.Sprintf(mirrorTo, "fraction: {numerator: 50, denominator: 10000},", "shop-canary") + "]}]}"},
		"a mirror of everything": {"HTTPRoute", traffic.Split{Mirror: rollout.Whole}, rollout.Split{Canary: true}, "{rules: [{backendRefs: [{name: shop, port: 80}]}]}",
			"{rules: [{backendRefs: [{name: shop, port: 80}], filters: [" + fmt.Sprintf(mirrorTo, "", "shop-canary") + "]}]}"},
		"a copy comes just before its rule": {"VirtualService", traffic.Split{Header: both.Header, Cookie: both.Cookie, Mirror: 50}, preview(),
			"{http: [{match: [{uri: {prefix: /a}}], route: [{destination: {host: a}}]}, {timeout: 3s, route: [{destination: {host: shop.prod.svc.k8s}}]}]}",
			`{http: [{match: [{uri: {prefix: /a}}], route: [{destination: {host: a}}]},
			  {name: haldane.shop.1, timeout: 3s, route: [{destination: {host: shop-canary.prod.svc.k8s}}],
			    match: [{headers: {x-try: {exact: next}}}, {headers: {cookie: {regex: "^(.*; *)?beta=on(;.*)?$"}}}]},
			  {timeout: 3s, route: [{destination: {host: shop-main.prod.svc.k8s}}], mirrors: [
			    {destination: {host: shop-canary.prod.svc.k8s}, percentage: {value: 0.5}},
			    {destination: {host: shop-control.prod.svc.k8s}, percentage: {value: 0.5}}]}]}`},
		"a lone destination gets everything": {"VirtualService", traffic.Split{}, at(50_00).Split, "{tls: [{route: [{destination: {host: shop}, weight: 0}]}]}",
			"{tls: [{route: [{destination: {host: shop-main}, weight: 50}, {destination: {host: shop-canary}, weight: 50}]}]}"},
		"weighted becomes mirroring": {"TraefikService", traffic.Split{Mirror: 10_00, StickyCookie: "group"}, preview(),
			"{weighted: {services: [{name: shop, port: 80, scheme: h2c, weight: 3}]}}",
			`{mirroring: {name: shop-main, port: 80, scheme: h2c, weight: 3, maxBodySize: 1048576, mirrors: [
			  {name: shop-canary, port: 80, scheme: h2c, percent: 10}, {name: shop-control, port: 80, scheme: h2c, percent: 10}]}}`},
		"each percentage has its own cookie": {"TraefikService", traffic.Split{Mirror: 10_00, StickyCookie: "group"}, rollout.Split{Canary: true, Percent: 50},
			"{weighted: {services: [{name: shop, port: 80}]}}",
			`{weighted: {sticky: {cookie: {name: group-shop-canary-0-5, httpOnly: true}},
			  services: [{name: shop, port: 80, weight: 199}, {name: shop-canary, port: 80, weight: 1}]}}`},
	} {
		t.Run(name, func(t *testing.T) {
			found, split := parse(t, c.kind, "spec: "+c.found), splitOf("shop", c.features, c.step)
			r := found.DeepCopy()
			apply(t, r, split)
			assert.Equal(t, spec(parse(t, c.kind, "spec: "+c.want)), spec(r))
			requireHolds(t, r, split)
			require.NoError(t, routerNamed(c.kind).Check(r, split))
			apply(t, r, zero("shop"))
			requireSame(t, found, r)
		})
	}
}

func TestACookiesTextStaysText(t *testing.T) {
	const value = "a.*(|`"
	r := httpRoute(t, "shop=1")
	apply(t, r, splitOf("shop", traffic.Split{Cookie: traffic.Match{Name: "b.ta", Value: value}}, preview()))
	pattern := edit.Text(edit.Objects(edit.Objects(edit.Objects(spec(r)["rules"])[1]["matches"])[0]["headers"])[0], "value")
	assert.NotContains(t, pattern, "`")
	for header, picked := range map[string]bool{
		"b.ta=" + value: true, "a=1; b.ta=" + value + "; c=2": true, "a=1;b.ta=" + value: true,
		"beta=" + value: false, "xb.ta=" + value: false, "b.ta=" + value + "x": false, "a=b.ta=" + value: false, "b.ta=abc": false, "": false,
	} {
		assert.Equal(t, picked, regexp.MustCompile(pattern).MatchString(header), header)
	}
}

func TestGatewayAPIWithoutRuleNames(t *testing.T) {
	r, split := httpRoute(t, "shop=1"), splitOf("shop", withHeader(), preview())
	apply(t, r, split)
	delete(edit.Objects(spec(r)["rules"])[1], "name")
	requireHolds(t, r, split)
	apply(t, r, zero("shop"))
	requireSame(t, httpRoute(t, "shop=1"), r)
}

func TestTraefiksMirroringOutlastsItsOwner(t *testing.T) {
	const weighted = "spec: {weighted: {services: [{name: shop, port: 80}]}}"
	for want, change := range map[string]func(object){
		weighted: func(s object) { s["weighted"] = spec(parse(t, "TraefikService", weighted))["weighted"] },
		"spec: {weighted: {services: [{name: shop, port: 80, scheme: https}]}}": func(s object) { edit.Child(s, "mirroring")["scheme"] = "https" },
		"spec: {mirroring: {name: shop, port: 80, maxBodySize: 1048576, mirrors: [{name: audit}]}}": func(s object) {
			prepend(edit.Child(s, "mirroring"), "mirrors", object{"name": "audit"})
		},
	} {
		r := parse(t, "TraefikService", weighted)
		apply(t, r, splitOf("shop", traffic.Split{Mirror: 10_00}, preview()))
		change(spec(r))
		apply(t, r, zero("shop"))
		requireSame(t, parse(t, "TraefikService", want), r)
	}
}

func TestServiceWeights(t *testing.T) {
	r := ingress(t, "", "/ shop")
	apply(t, r, at(10_00))
	assert.Equal(t, "shop-canary: 10%\nshop-control: 10%\n", r.GetAnnotations()[serviceWeights])
	assert.Equal(t, spec(ingress(t, "", "/ shop-main", "/ shop-canary", "/ shop-control")), spec(r))

	const plain = "ingress.kubernetes.io/service-weights"
	r = ingress(t, "ignored: 5%", "/ shop", "/ no")
	edit.Annotate(r, plain, `{shop: 80, "no": 20}`, true)
	apply(t, r, at(50))
	assert.Equal(t, "\"no\": 20%\nshop-canary: 0.4%\nshop-control: 0.4%\nshop-main: 79.2%\n", r.GetAnnotations()[plain])
	edit.Annotate(r, plain, r.GetAnnotations()[plain]+"added: 100%\n", true)
	apply(t, r, zero("shop"))
	assert.Equal(t, map[string]string{plain: "added: 100%\n\"no\": 20%\nshop: 80%\n", serviceWeights: "ignored: 5%"}, r.GetAnnotations())
}

func TestWhatARouteCannotCarry(t *testing.T) {
	var (
		none, header   = traffic.Split{}, withHeader()
		mirror, sticky = traffic.Split{Mirror: 10_00}, traffic.Split{StickyCookie: "group"}
	)
	const ref, destination = "backendRefs: [{name: shop, port: 80}]", "route: [{destination: {host: shop}}]"
	many := func(item string, n int) string { return "[" + strings.Repeat(item+", ", n) + "]" }
	gateway := func(rules string) *route { return parse(t, "HTTPRoute", "spec: {rules: "+rules+"}") }
	istio := func(spec string) *route { return parse(t, "VirtualService", "spec: "+spec) }
	traefik := func(spec string) *route { return parse(t, "TraefikService", "spec: "+spec) }
	shared := traefik("{weighted: {services: [{name: shop}, {name: legacy}]}}")
	stuck := traefik("{weighted: {services: [{name: shop}], sticky: {cookie: {}}}}")
	for _, c := range []struct {
		found       *route
		features    traffic.Split
		field, cure string
	}{
		{gateway(many("{"+ref+"}", 9)), header, "spec.rules:", "18 in total, but Gateway API allows 16"},
		{gateway(many("{"+ref+", matches: "+many("{}", 33)+"}", 2)), header, "spec.rules:", "132 in total, but Gateway API allows 128"},
		{gateway("[{backendRefs: " + many("{name: shop, port: 80}", 6) + "}]"), none, "spec.rules[0].backendRefs:", "there would be 18"},
		{gateway("[{" + ref + ", filters: " + many("{type: ExtensionRef}", 15) + "}]"), mirror, "spec.rules[0].filters:", "there would be 17"},
		{gateway("[{" + ref + ", matches: [{headers: " + many("{name: a}", 16) + "}]}]"), header, "spec.rules[0].matches[0].headers:", "remove one"},
		{gateway("[{" + ref + ", matches: [{}, {headers: [{name: X-TRY}]}]}]"), header, "spec.rules[0].matches[1].headers:", "a different header"},
		{parse(t, "HTTPRoute", "{spec: {rules: [{"+ref+"}]}, status: {parents: [{controllerName: traefik.io/gateway-controller}]}}"),
			mirror, "status.parents:", "route with a TraefikService"},
		{istio("{http: [{route: [{destination: {host: shop, subset: v1}}]}]}"), none, "spec.http[0].route:", "add the subset to one"},
		{istio("{http: [{" + destination + ", mirror: {host: audit}}]}"), mirror, "spec.http[0].mirror:", "an entry of mirrors"},
		{istio("{http: [{" + destination + ", match: [{headers: {x-try: {exact: a}}}]}]}"), header, "spec.http[0].match[0].headers:", "a different header"},
		{istio("{http: [{" + destination + "}]}"), traffic.Split{Header: traffic.Match{Name: "Method", Value: "a"}}, "spec.http[0].match:", "choose another"},
		{istio("{tcp: [{" + destination + "}]}"), header, "spec.http:", "remove the Canary's spec.traffic.header"},
		{traefik("{mirroring: {name: shop, mirrors: [{name: audit}]}}"), none, "spec.weighted:", "put the Service shop in one"},
		{shared, mirror, "spec.weighted.services:", "a TraefikService of its own"},
		{shared, sticky, "spec.weighted.services:", "a TraefikService of its own"},
		{stuck, sticky, "spec.weighted.sticky:", "remove it"},
		{stuck, mirror, "spec:", "such as sticky"},
		{traefik("{weighted: {services: [{name: shop}]}}"), traffic.Split{Mirror: 50}, "spec:", "whole percentages"},
		{ingress(t, "", "/ shop", "/ legacy"), none, "spec.rules[0].http.paths:", "set a percentage for both"},
		{ingress(t, "", "/ shop", "/ shop"), none, "spec.rules[0].http.paths:", "twice"},
		{ingress(t, "legacy: 10%", "/ shop", "/ legacy", "/api shop"), none, "spec.rules[0].http.paths:", "separate Ingresses"},
		{ingress(t, "legacy: 100%", "/ shop", "/ legacy"), none, "spec.rules[0].http.paths:", "give it a share"},
		{ingress(t, "legacy: 33.333%", "/ shop", "/ legacy"), none, "metadata.annotations[", "three decimals"},
		{ingress(t, "shop: most", "/ shop"), none, "metadata.annotations[", "such as `shop: 80%`"},
	} {
		t.Run(c.found.GetKind()+" "+c.cure, func(t *testing.T) {
			r := c.found.DeepCopy()
			err := routerOf(r).Check(r, splitOf("shop", c.features, rollout.Split{}))
			require.ErrorContains(t, err, c.cure)
			assert.True(t, strings.HasPrefix(err.Error(), c.field), err)
			apply(t, r, splitOf("shop", c.features, rollout.Split{}))
			assert.Equal(t, c.found, r)
		})
	}
}
