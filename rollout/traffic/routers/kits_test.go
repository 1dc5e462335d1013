package routers_test

import (
	"fmt"
	"math/big"
	"strings"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/traffic"
	"github.com/haldane-dev/haldane/rollout/traffic/edit"
	"github.com/haldane-dev/haldane/rollout/traffic/routers"
)

type (
	route  = unstructured.Unstructured
	object = edit.Object
	// shares is the part of each rule's traffic that goes to each "service:port".
	shares map[string]map[string]string
)

// A kit is what the contract test needs to know of one kind of route. Its reading of a route owes nothing to the routers'.
type kit struct {
	// kind is the route's, or the router's field for those that share the kind Ingress.
	kind string
	// grain divides every percentage that any drawn route can carry. Zero stands for 0.01%.
	grain rollout.Percent
	// draw makes a route that leads to both shop and cart.
	draw   func(*rapid.T) *route
	shares func(require.TestingT, *route) shares
	// edits are an owner's, which mean the same whether the route is split or not.
	edits []func(*route)
	// features are those that any drawn route can carry.
	features traffic.Split
}

func kits() []kit {
	picking := traffic.Split{Header: traffic.Match{Name: "X-Canary", Value: "yes"}, Mirror: 12_50}
	both := picking
	both.Cookie = traffic.Match{Name: "beta", Value: "on"}
	return []kit{gatewayKit("HTTPRoute", picking), gatewayKit("GRPCRoute", picking), traefikKit(), istioKit(both), ingressKit(), nginxKit(), albKit()}
}

func routerNamed(kind string) traffic.Router {
	if kind == "nginx" || kind == "alb" {
		return routers.For(traffic.Route{Router: kind, Kind: "Ingress"})
	}
	return routers.For(traffic.Route{Kind: kind})
}

// routerOf goes by a label that parse gives each Ingress.
func routerOf(r *route) traffic.Router {
	return routers.For(traffic.Route{Router: r.GetLabels()["router"], Kind: r.GetKind()})
}

func parse(t require.TestingT, kind, text string) *route {
	data, err := yaml.YAMLToJSON([]byte(strings.ReplaceAll(text, "\t", "")))
	require.NoError(t, err, text)
	r := &route{}
	require.NoError(t, json.Unmarshal(data, &r.Object))
	router := routerNamed(kind)
	r.SetGroupVersionKind(router.Resource().GroupVersion().WithKind(router.Kind()))
	if router.Kind() == "Ingress" {
		r.SetLabels(map[string]string{"router": router.Field()})
	}
	r.SetName("front")
	r.SetNamespace("prod")
	return r
}

func text(r *route) string {
	data, _ := yaml.Marshal(r.Object)
	return string(data)
}

func splitOf(service string, features traffic.Split, step rollout.Split) traffic.Split {
	features.Split, features.Service = step, service
	features.Services.Main, features.Services.Canary, features.Services.Control = service+"-main", service+"-canary", service+"-control"
	features.Services.Groups = service + "-groups"
	if features.Subsets == nil && step != (rollout.Split{}) {
		features.Subsets = map[string]traffic.Subset{"stable": {Main: true, Next: true}, "canary": {Next: true}, "theirs": {}}
	}
	return features
}

func (k kit) drawStep(t *rapid.T) rollout.Split {
	step := rollout.Split{Pinned: rapid.Bool().Draw(t, "pinned"), Canary: rapid.IntRange(0, 3).Draw(t, "canary") > 0}
	step.Percent = rapid.OneOf(rapid.SampledFrom([]rollout.Percent{0, 0, 1, 50, 5_00, 50_00, rollout.Whole}),
		rapid.Map(rapid.IntRange(0, 100_00), func(n int) rollout.Percent { return rollout.Percent(n) })).Draw(t, "percent")
	step.Percent -= step.Percent % max(k.grain, 1)
	step.Control = step.Percent <= 50_00 && rapid.Bool().Draw(t, "control")
	return step
}

// drawBackends spells a list of backends. Each of must is in it, with some traffic.
func drawBackends(t *rapid.T, spell func(service string, port int, weight string) string, weights []string, must ...string) string {
	var backends []string
	for _, service := range must {
		backends = append(backends, spell(service, 80, ", weight: "+rapid.SampledFrom([]string{"1", "3", "100"}).Draw(t, "weight")))
	}
	for range rapid.IntRange(1-min(1, len(must)), 2).Draw(t, "backends") {
		weight := rapid.SampledFrom(weights).Draw(t, "weight")
		if weight != "" {
			weight = ", weight: " + weight
		}
		backends = append(backends, spell(rapid.SampledFrom([]string{"shop", "shop", "cart", "legacy"}).Draw(t, "service"),
			rapid.SampledFrom([]int{80, 8080}).Draw(t, "port"), weight))
	}
	return "[" + strings.Join(rapid.Permutation(backends).Draw(t, "order"), ", ") + "]"
}

// drawRules spells up to four rules. The apps have one each, or share one.
func drawRules(t *rapid.T, spell func(i int, must ...string) string) string {
	musts := rapid.SampledFrom([][][]string{{{"shop"}, {"cart"}}, {{"shop", "cart"}}}).Draw(t, "layout")
	musts = append(make([][]string, rapid.IntRange(0, 2).Draw(t, "rules")), musts...)
	var rules []string
	for i, must := range rapid.Permutation(musts).Draw(t, "order") {
		rules = append(rules, spell(i, must...))
	}
	return "[" + strings.Join(rules, ", ") + "]"
}

func someWeights() []string { return []string{"", "", "0", "1", "2", "7", "20", "100"} }

func (s shares) add(rule, backend string, share *big.Rat) {
	if share.Sign() == 0 {
		return
	}
	if s[rule] == nil {
		s[rule] = map[string]string{}
	}
	if before, ok := new(big.Rat).SetString(s[rule][backend]); ok {
		share = before.Add(before, share)
	}
	s[rule][backend] = share.RatString()
}

func (s shares) weigh(rule string, backends []object, name func(object) string, missing int64) {
	weight := func(backend object) int64 {
		if w, ok := backend["weight"].(int64); ok {
			return w
		}
		return missing
	}
	var total int64
	for _, backend := range backends {
		total += weight(backend)
	}
	for _, backend := range backends {
		s.add(rule, name(backend), big.NewRat(weight(backend), max(total, 1)))
	}
}

func nameAndPort(backend object) string { return fmt.Sprint(backend["name"], ":", backend["port"]) }

func spec(r *route) object { return edit.Child(r.Object, "spec") }

// owners are the rules under a key that Haldane did not add.
func owners(r *route, key string) (rules []object) {
	for _, rule := range edit.Objects(spec(r)[key]) {
		if !strings.HasPrefix(edit.Text(rule, "name"), "haldane.") {
			rules = append(rules, rule)
		}
	}
	return rules
}

func prepend(o object, key string, item object) { o[key] = append([]any{item}, o[key].([]any)...) }

func gatewayKit(kind string, features traffic.Split) kit {
	match := func(name string) object {
		if kind == "GRPCRoute" {
			return object{"method": object{"type": "Exact", "service": name}}
		}
		return object{"path": object{"type": "PathPrefix", "value": "/" + name}}
	}
	return kit{
		kind: kind, features: features,
		draw: func(t *rapid.T) *route {
			backend := func(service string, port int, weight string) string {
				more := rapid.SampledFrom([]string{"", ", namespace: prod, kind: Service",
					", filters: [{type: RequestHeaderModifier, requestHeaderModifier: {remove: [x-debug]}}]"}).Draw(t, "more")
				return fmt.Sprintf("{name: %s, port: %d%s%s}", service, port, weight, more)
			}
			return parse(t, kind, "spec: {parentRefs: [{name: public}], rules: "+drawRules(t, func(i int, must ...string) string {
				matches, _ := json.Marshal([]any{match(fmt.Sprint("r", i))})
				more := rapid.SampledFrom([]string{"", ", filters: []", fmt.Sprint(", name: rule-", i),
					", filters: [{type: RequestMirror, requestMirror: {backendRef: {name: audit, port: 80}}}]"}).Draw(t, "more")
				return fmt.Sprintf("{matches: %s, backendRefs: %s%s}", matches, drawBackends(t, backend, someWeights(), must...), more)
			})+"}")
		},
		shares: func(_ require.TestingT, r *route) shares {
			s := shares{}
			for _, rule := range owners(r, "rules") {
				s.weigh(fmt.Sprint(rule["matches"]), edit.Objects(rule["backendRefs"]), nameAndPort, 1)
			}
			return s
		},
		edits: []func(*route){
			func(r *route) { spec(r)["hostnames"] = []any{"shop.example.com"} },
			func(r *route) {
				rule := owners(r, "rules")[0]
				if rule["matches"] = []any{match("moved")}; edit.Equal(rule["filters"], []any{}) {
					delete(rule, "filters") // an empty list is only kept for a rule that is known again
				}
			},
			func(r *route) {
				prepend(spec(r), "rules", object{"matches": []any{match("added")}, "backendRefs": []any{object{"name": "shop", "port": int64(80), "weight": int64(60)}}})
			},
		},
	}
}

func traefikKit() kit {
	return kit{
		kind: "TraefikService",
		draw: func(t *rapid.T) *route {
			backend := func(service string, port int, weight string) string {
				more := rapid.SampledFrom([]string{"", ", kind: Service, namespace: prod", ", scheme: h2c, passHostHeader: false"}).Draw(t, "more")
				return fmt.Sprintf("{name: %s, port: %d%s%s}", service, port, weight, more)
			}
			return parse(t, "TraefikService", "spec: {weighted: {services: "+drawBackends(t, backend, someWeights(), "shop", "cart")+"}}")
		},
		shares: func(_ require.TestingT, r *route) shares {
			s := shares{}
			s.weigh("", edit.Objects(edit.Child(spec(r), "weighted")["services"]), nameAndPort, 1)
			return s
		},
		edits: []func(*route){
			func(r *route) { edit.Child(spec(r), "weighted")["sticky"] = object{"cookie": object{"name": "mine"}} },
			func(r *route) {
				prepend(edit.Child(spec(r), "weighted"), "services", object{"name": "spare", "port": "http", "weight": int64(0)})
			},
		},
	}
}

// istioKit's subsets stable and canary have the app's pods. Those of theirs are another Deployment's.
func istioKit(features traffic.Split) kit {
	return kit{
		kind: "VirtualService", features: features,
		draw: func(t *rapid.T) *route {
			backend := func(service string, port int, weight string) string {
				domain := rapid.SampledFrom([]string{"", ".prod.svc.cluster.local"}).Draw(t, "domain")
				if subset := rapid.SampledFrom([]string{"", "", "stable", "canary", "theirs"}).Draw(t, "subset"); subset != "" && (subset != "theirs" || port != 80) {
					domain += ", subset: " + subset
				}
				return fmt.Sprintf("{destination: {host: %s%s, port: {number: %d}}%s}", service, domain, port, weight)
			}
			return parse(t, "VirtualService", "spec: {hosts: [shop], http: "+drawRules(t, func(i int, must ...string) string {
				more := rapid.SampledFrom([]string{"", ", name: primary", ", mirrors: []", ", mirrors: [{destination: {host: audit}}]"}).Draw(t, "more")
				return fmt.Sprintf("{match: [{uri: {prefix: /r%d}}], route: %s%s}", i, drawBackends(t, backend, someWeights(), must...), more)
			})+", tcp: [{match: [{port: 9000}], route: "+drawBackends(t, backend, someWeights())+"}]}")
		},
		shares: func(_ require.TestingT, r *route) shares {
			s := shares{}
			name := func(backend object) string {
				to := edit.Child(backend, "destination")
				service := strings.TrimSuffix(edit.Text(to, "host"), ".prod.svc.cluster.local")
				if to["subset"] == "theirs" {
					service = "their-" + service
				}
				return fmt.Sprint(service, ":", edit.Child(to, "port")["number"], edit.Text(to, "subset"))
			}
			for _, rule := range append(owners(r, "http"), owners(r, "tcp")...) {
				if backends := edit.Objects(rule["route"]); len(backends) == 1 {
					s.add(fmt.Sprint(rule["match"]), name(backends[0]), big.NewRat(1, 1))
				} else {
					s.weigh(fmt.Sprint(rule["match"]), backends, name, 0)
				}
			}
			return s
		},
		edits: []func(*route){
			func(r *route) { owners(r, "http")[0]["timeout"] = "3s" },
			func(r *route) { owners(r, "tcp")[0]["match"] = []any{object{"port": int64(9001)}} },
			func(r *route) {
				prepend(spec(r), "http", object{"match": []any{object{"uri": object{"prefix": "/added"}}},
					"route": []any{object{"destination": object{"host": "shop", "port": object{"number": int64(80)}}}}})
			},
		},
	}
}

const serviceWeights = "traefik.ingress.kubernetes.io/service-weights"

// ingress spells each path as "/path service".
func ingress(t require.TestingT, weights string, paths ...string) *route {
	var items []string
	for _, path := range paths {
		path, service, _ := strings.Cut(path, " ")
		items = append(items, fmt.Sprintf("{path: %s, pathType: Prefix, backend: {service: {name: %q, port: {number: 80}}}}", path, service))
	}
	r := parse(t, "Ingress", "spec: {rules: [{host: example.com, http: {paths: ["+strings.Join(items, ", ")+"]}}]}")
	if weights != "" {
		r.SetAnnotations(map[string]string{serviceWeights: weights})
	}
	return r
}

func ingressKit() kit {
	return kit{
		kind: "Ingress",
		draw: func(t *rapid.T) *route {
			switch rapid.IntRange(0, 3).Draw(t, "layout") {
			case 0:
				return ingress(t, "", "/ shop", "/cart cart", "/api shop")
			case 1:
				return ingress(t, "# ours\nlegacy:   20\n", "/ shop", "/ legacy", "/cart cart")
			case 2:
				return ingress(t, "{shop: 70%, cart: 30.0%}", "/ cart", "/ shop")
			default:
				return ingress(t, "cart: 10%", "/ shop", "/ cart")
			}
		},
		shares: ingressShares,
		edits: []func(*route){
			func(r *route) { spec(r)["ingressClassName"] = "traefik" },
			func(r *route) { edit.Objects(spec(r)["rules"])[0]["host"] = "example.org" },
			func(r *route) { edit.Annotate(r, "traefik.ingress.kubernetes.io/priority", "3", true) },
		},
	}
}

// ingressShares follows Traefik 1.7's manual: a path's percentages make 100, or one backend has none and takes the rest.
func ingressShares(t require.TestingT, r *route) shares {
	var percents map[string]string
	require.NoError(t, yaml.Unmarshal([]byte(r.GetAnnotations()[serviceWeights]), &percents))
	s, paths := shares{}, map[string][]string{}
	for _, path := range edit.Objects(edit.Child(edit.Objects(spec(r)["rules"])[0], "http")["paths"]) {
		paths[edit.Text(path, "path")] = append(paths[edit.Text(path, "path")], edit.Text(edit.Child(path, "backend", "service"), "name"))
	}
	for path, services := range paths {
		rest, omitted := big.NewRat(1, 1), []string{}
		for _, service := range services {
			share, written := new(big.Rat).SetString(strings.TrimSuffix(percents[service], "%"))
			if !written {
				omitted = append(omitted, service)
				continue
			}
			require.True(t, new(big.Rat).Mul(share, big.NewRat(1000, 1)).IsInt(), "more than three decimals")
			s.add(path, service+":80", share.Quo(share, big.NewRat(100, 1)))
			rest.Sub(rest, share)
		}
		require.Len(t, omitted, rest.Sign(), "Traefik would drop the Ingress, or weigh by pods:\n%s", text(r))
		for _, service := range omitted {
			s.add(path, service+":80", rest)
		}
	}
	return s
}
