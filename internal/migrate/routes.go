package migrate

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/util/json"
)

// routing is how the other tool's routes lead to the app.
type routing struct {
	// Service is the app's own. The routes are left with it alone, in place of Flagger's Primary and either tool's Canary.
	Service string `json:"service"`
	Primary string `json:"primary,omitempty"`
	Canary  string `json:"canary,omitempty"`
	// Subsets is set where Argo splits by Istio's subsets.
	Subsets *subsetNames `json:"subsets,omitempty"`
	// Managed names the rules that Argo adds for a header or a mirror.
	Managed []string `json:"managed,omitempty"`
	// Flaggers is the kind of route that Flagger writes, under the Service's name.
	Flaggers kind `json:"flaggers,omitempty"`
}

type subsetNames struct {
	Rule   string `json:"rule"`
	Stable string `json:"stable"`
	Canary string `json:"canary"`
}

// editedRoutes lists the kinds of route that a move can rewrite, and otherRoutes those that it only looks at.
func editedRoutes() []kind {
	return []kind{kindHTTPRoute, kindGRPCRoute, kindVirtualService, kindTraefikService, kindIngress}
}

func otherRoutes() []kind {
	return []kind{
		"IngressRoute.traefik.io", "IngressRouteTCP.traefik.io", "TCPRoute.gateway.networking.k8s.io", "TLSRoute.gateway.networking.k8s.io",
		"TrafficSplit.split.smi-spec.io", "HTTPProxy.projectcontour.io", "Route.route.openshift.io", "TargetGroupBinding.elbv2.k8s.aws",
	}
}

// servicePolicies lists the kinds that say how a router must call a Service.
func servicePolicies() []kind {
	return []kind{
		kindDestinationRule, "BackendTLSPolicy.gateway.networking.k8s.io", "HealthCheckPolicy.networking.gke.io",
		"GCPBackendPolicy.networking.gke.io", "TargetGroupConfiguration.gateway.k8s.aws",
	}
}

// serviceOfHost reads a short or a full DNS name. It is empty for one outside the app's namespace.
func (p *planner) serviceOfHost(host string) string {
	name, rest, _ := strings.Cut(host, ".")
	if rest == "" || rest == p.namespace || strings.HasPrefix(rest, p.namespace+".svc") {
		return name
	}
	return ""
}

// serviceKey finds the field of a backend that names a Service of the app's namespace, in any router's format.
func (p *planner) serviceKey(backend fields) (holder fields, key string) {
	if destination := at[fields](backend, "destination"); destination != nil {
		backend = destination
	}
	if cmp.Or(at[string](backend, "namespace"), p.namespace) != p.namespace || cmp.Or(at[string](backend, "kind"), "Service") != "Service" {
		return nil, ""
	}
	for _, key := range []string{"host", "ServiceName", "serviceName", "service"} {
		if at[string](backend, key) != "" {
			return backend, key
		}
	}
	// Rules have names too.
	if backend["port"] != nil || backend["kind"] != nil || backend["weight"] != nil {
		return backend, "name"
	}
	return nil, ""
}

func (p *planner) serviceOf(backend fields) string {
	holder, key := p.serviceKey(backend)
	return p.serviceOfHost(at[string](holder, key))
}

// albActions decodes the annotations in which an Ingress has its backends for AWS's load balancer.
func albActions(route *object) map[string]fields {
	actions := map[string]fields{}
	for key, value := range route.GetAnnotations() {
		var action fields
		if kindOf(route) == kindIngress && strings.Contains(key, "/actions.") && kjson.Unmarshal([]byte(value), &action) == nil {
			actions[key] = action
		}
	}
	return actions
}

// names tells whether a route or a policy refers to one of some Services.
func (p *planner) names(o *object, services ...string) (found bool) {
	parts := []any{o.Object["spec"]}
	for _, action := range albActions(o) {
		parts = append(parts, action)
	}
	walk(parts, func(m fields) {
		name := p.serviceOf(m)
		found = found || name != "" && slices.Contains(services, name)
	})
	return found
}

// eachBackendList lets a function replace each list of weighted backends in a route.
func eachBackendList(route *object, replace func([]any) []any) {
	visit := func(m fields) {
		for _, key := range []string{"backendRefs", "route", "services", "TargetGroups", "targetGroups"} {
			if list, isList := m[key].([]any); isList {
				m[key] = replace(list)
			}
		}
	}
	walk(route.Object["spec"], visit)
	for key, action := range albActions(route) {
		before := encode(action)
		if walk(action, visit); encode(action) != before {
			annotate(route, key, encode(action))
		}
	}
}

// role is what a backend is to the other tool.
type role int

const (
	unrelated role = iota
	own
	primaryBackend
	canaryBackend
)

func (p *planner) roleOf(item any) role {
	backend, _ := item.(fields)
	switch service, r := p.serviceOf(backend), p.Routing; {
	case service == "":
		return unrelated
	case service == r.Canary, service == r.Service && r.Subsets != nil && at[string](backend, "destination.subset") == r.Subsets.Canary:
		return canaryBackend
	case service == r.Primary:
		return primaryBackend
	case service == r.Service:
		return own
	}
	return unrelated
}

func (p *planner) indexOf(backends []any, r role) int {
	return slices.IndexFunc(backends, func(item any) bool { return p.roleOf(item) == r })
}

// asOwn is a copy of a backend that leads to the app's own Service.
func (p *planner) asOwn(item any) fields {
	backend := runtime.DeepCopyJSON(item.(fields))
	holder, key := p.serviceKey(backend)
	holder[key] = p.Routing.Service + strings.TrimPrefix(at[string](holder, key), p.serviceOf(backend))
	return backend
}

// merge leaves one backend for the app, with the weight of all that it had. A list that has only the canary is the user's own way
// to reach that, and stays.
func (p *planner) merge(backends []any) (merged []any) {
	live := p.indexOf(backends, primaryBackend)
	if live < 0 && p.indexOf(backends, canaryBackend) >= 0 {
		live = p.indexOf(backends, own)
	}
	if live < 0 {
		return backends
	}
	kept := p.asOwn(backends[live])
	for i, item := range backends {
		switch r := p.roleOf(item); {
		case i == live:
			merged = append(merged, kept)
		case r == unrelated || r == own && p.Routing.Primary == "":
			merged = append(merged, item)
		default:
			for _, key := range []string{"weight", "Weight"} {
				if weight := at[int64](item.(fields), key); weight > 0 {
					kept[key] = at[int64](kept, key) + weight
				}
			}
		}
	}
	return merged
}

// standBy lists the app's own Service with no weight, so that a cloud's load balancer starts to check its health.
func (p *planner) standBy(backends []any) []any {
	live := p.indexOf(backends, primaryBackend)
	if live < 0 || p.indexOf(backends, own) >= 0 {
		return backends
	}
	listed := p.asOwn(backends[live])
	listed["weight"] = int64(0)
	return append(backends, listed)
}

// rewrite leaves a route with the app's own Service as its backend.
func (p *planner) rewrite(route *object) {
	flaggers := refOf(route) == ref{Kind: p.Routing.Flaggers, Name: p.Routing.Service} && p.names(route, p.Routing.Primary)
	for _, key := range []string{"http", "rules"} {
		rules := at[[]any](route.Object, "spec."+key)
		if len(rules) == 0 || kindOf(route) == kindIngress {
			continue
		}
		rules = slices.DeleteFunc(rules, func(rule any) bool {
			name := at[string](rule.(fields), "name")
			return name != "" && slices.Contains(p.Routing.Managed, name) && p.names(&object{Object: fields{"spec": rule}}, p.Routing.Canary, p.Routing.Service)
		})
		if flaggers {
			rules = []any{plainRule(items(route.Object, "spec."+key))}
		}
		put(route, rules, "spec", key)
	}
	eachBackendList(route, p.merge)
	if flaggers {
		dropFlaggers(route)
	} else if p.Peer.Kind == kindRollout {
		dropArgosClaim(route, p.Name)
	}
}

// plainRule picks the rule of Flagger's route that takes every request. The others, for an A/B test or session affinity, match on more.
func plainRule(rules []fields) fields {
	rule := slices.MinFunc(rules, func(a, b fields) int {
		return cmp.Compare(len(encode([]any{a["match"], a["matches"]})), len(encode([]any{b["match"], b["matches"]})))
	})
	// These set the cookie for session affinity.
	for _, backend := range slices.Concat(items(rule, "route"), items(rule, "backendRefs")) {
		delete(backend, "headers")
		delete(backend, "filters")
	}
	return rule
}

// prepareIstio has Istio treat the Deployment's pods as it treats the old ones.
func (p *planner) prepareIstio() {
	if subsets := p.Routing.Subsets; subsets != nil {
		p.edit(p.get(kindDestinationRule, subsets.Rule), func(rule *object) {
			annotate(rule, argoManagedBy, nil)
			for _, subset := range items(rule.Object, "spec.subsets") {
				if selector := labelsAt(subset, "labels"); selects(selector, p.OldPods) {
					maps.Copy(at[fields](subset, "labels"), selectorPatch(selector, podLabels(p.deployment())))
				}
				maps.DeleteFunc(at[fields](subset, "labels"), func(key string, value any) bool { return value == nil || key == argoHash })
			}
		}, "Make the subsets of DestinationRule %s select the Deployment's pods too.", subsets.Rule)
	}
	flaggers := p.get(kindDestinationRule, p.Routing.Primary)
	if flaggers != nil && at[any](flaggers.Object, "spec.trafficPolicy") != nil && !p.covered(kindDestinationRule) {
		rule := newObject(flaggers.GetAPIVersion(), flaggers.GetKind(), p.namespace, p.Routing.Service)
		put(rule, fields{"host": p.Routing.Service, "trafficPolicy": at[any](flaggers.Object, "spec.trafficPolicy")}, "spec")
		p.create(rule, "Create DestinationRule %s, with the traffic policy that Flagger gave its primary.", rule.GetName())
	}
}

// covered tells whether a policy of some kind names the app's own Service.
func (p *planner) covered(k kind) bool {
	return slices.ContainsFunc(p.all(k), func(o *object) bool { return p.names(o, p.Routing.Service) })
}

// checkNothingDangles refuses to delete a Service that a route still leads to at the end, or whose policy its successor lacks.
func (p *planner) checkNothingDangles(after Observed) {
	for _, l := range p.Leftovers {
		for _, route := range after.all(slices.Concat(editedRoutes(), otherRoutes())...) {
			if l.Ref.Kind == kindService && p.names(route, l.Ref.Name) {
				p.refuse("Point it at Service "+p.Routing.Service+", or remove that backend.", "%s leads to %s, which the move deletes.", refOf(route), l.Ref)
			}
		}
	}
	for _, policy := range after.all(servicePolicies()...) {
		if p.names(policy, p.Routing.Primary) && !p.covered(kindOf(policy)) {
			p.refuse("Write one like it for Service "+p.Routing.Service+".", "%s applies to Service %s, but not to %s, which takes over its traffic.",
				refOf(policy), p.Routing.Primary, p.Routing.Service)
		}
	}
	for _, k := range p.unread {
		if slices.Contains(slices.Concat(editedRoutes(), otherRoutes(), servicePolicies()), k) {
			p.note(ref{Kind: kindService, Name: p.Routing.Service}, "you do not have permission to list the kind %s. Check that no such object refers to a Service that the move deletes", k)
		}
	}
}
