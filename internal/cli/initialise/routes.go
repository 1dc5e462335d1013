package initialise

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/cli/initialise/gitops"
	"github.com/haldane-dev/haldane/internal/cli/survey"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/traffic"
	"github.com/haldane-dev/haldane/rollout/traffic/istio"
	"github.com/haldane-dev/haldane/rollout/traffic/nginx"
	"github.com/haldane-dev/haldane/rollout/traffic/routers"
)

type route struct {
	traffic.Route
	object *unstructured.Unstructured
}

// listRoutes takes an Ingress only where its class says that nginx or an ALB serves it. Nothing says so of Traefik 1.7.
func (d *draft) listRoutes(ctx context.Context, cluster client.Reader) (all []route) {
	d.surroundings = survey.ReadSurroundings(ctx, cluster, d.canary.Namespace)
	for _, router := range routers.All() {
		if router.Field() == "traefikV1" {
			continue
		}
		var list unstructured.UnstructuredList
		list.SetGroupVersionKind(router.Resource().GroupVersion().WithKind(router.Kind() + "List"))
		if err := cluster.List(ctx, &list, client.InNamespace(d.canary.Namespace)); err != nil && !meta.IsNoMatchError(err) {
			d.warn("traffic", "No %s was considered for %s: %v.", router.Kind(), router.Field(), err)
		}
		for _, object := range list.Items {
			if field, _ := d.surroundings.RouterOf(&object); router.Kind() != "Ingress" || (field == router.Field() && !nginx.IsCanary(object.GetAnnotations())) {
				all = append(all, route{traffic.Route{Router: router.Field(), Kind: router.Kind(), Name: object.GetName()}, &object})
			}
		}
	}
	return all
}

// atRest is the split that leaves a Service's routes as they are.
func (d *draft) atRest(service string) traffic.Split {
	split := policy.Routing{Service: service}.Split(rollout.Split{})
	split.Facts = d.surroundings.Facts(d.app, service)
	return split
}

// fit says whether a route leads to a Service and, if so, why it cannot be split.
func (d *draft) fit(r route, service string) (leads bool, problem error) {
	router := routers.For(r.Route)
	problem = router.Check(r.object, d.atRest(service))
	if problem != nil {
		return !errors.Is(problem, traffic.ErrLeadsElsewhere) || errors.Is(problem, istio.ErrOtherSubset), problem
	}
	if status := router.Status(r.object); status.Answer == rollout.RouterRefused {
		return true, fmt.Errorf("the router rejected it: %s", status.Message)
	}
	return true, nil
}

// chooseService prefers one with a route, then one with an address, then the Deployment's namesake.
func (d *draft) chooseService(asked string, routes []route) error {
	candidates := slices.DeleteFunc(slices.Clone(d.app.Services), func(s corev1.Service) bool { return !d.app.Selects(s) })
	routed := func(s corev1.Service) bool {
		return slices.ContainsFunc(routes, func(r route) bool { leads, problem := d.fit(r, s.Name); return leads && problem == nil })
	}
	merit := func(s corev1.Service) (score int) {
		for _, has := range []bool{s.Name == asked, routed(s), s.Spec.ClusterIP != corev1.ClusterIPNone, s.Name == d.app.Deployment.Name} {
			if score *= 2; has {
				score++
			}
		}
		return score
	}
	slices.SortStableFunc(candidates, func(a, b corev1.Service) int { return merit(b) - merit(a) })
	switch {
	case asked != "" && (len(candidates) == 0 || candidates[0].Name != asked):
		return fmt.Errorf("--service: no Service named %q leads to the pods of Deployment %s", asked, d.app.Deployment.Name)
	case len(candidates) == 0:
		d.note("service", "No Service leads to the pods, so the canary shares the work with the other pods, like a worker on a queue.")
		return nil
	}
	d.canary.Spec.Service = candidates[0].Name
	for _, other := range candidates[1:] {
		if !routed(other) {
			d.note("service", "Service %s also leads to the pods. Its traffic is split by pod count.", other.Name)
		}
	}
	return nil
}

// chooseRoutes takes every usable route that leads to one of the app's Services.
func (d *draft) chooseRoutes(routes []route) {
	for _, r := range routes {
		var splits []traffic.Split
		var problem error
		for _, service := range d.bridgeable() {
			if leads, err := d.fit(r, service); leads {
				splits, problem = append(splits, d.atRest(service)), cmp.Or(problem, err)
			}
		}
		switch {
		case len(splits) == 0:
		case problem != nil:
			d.warn("traffic", "%s is left out: %v.", r, problem)
		default:
			d.canary.Spec.Traffic = withRoute(d.canary.Spec.Traffic, r.Route)
			d.edited = append(d.edited, gitops.RouteOf(r.Route, r.object, splits...))
		}
	}
}

func withRoute(before *v1alpha1.Traffic, r traffic.Route) *v1alpha1.Traffic {
	names := map[string]v1alpha1.Names{}
	for _, named := range append(traffic.Routes(before), r) {
		key := named.Kind
		if key == "Ingress" {
			key = named.Router
		}
		names[key] = append(names[key], named.Name)
	}
	fields := func(kind string) (one string, more v1alpha1.Names) {
		if len(names[kind]) == 1 {
			return names[kind][0], nil
		}
		return "", names[kind]
	}
	var after v1alpha1.Traffic
	if len(names["HTTPRoute"])+len(names["GRPCRoute"]) > 0 {
		after.GatewayAPI = &v1alpha1.GatewayAPI{}
		after.GatewayAPI.HTTPRoute, after.GatewayAPI.HTTPRoutes = fields("HTTPRoute")
		after.GatewayAPI.GRPCRoute, after.GatewayAPI.GRPCRoutes = fields("GRPCRoute")
	}
	if one, more := fields("TraefikService"); one != "" || more != nil {
		after.Traefik = &v1alpha1.Traefik{TraefikService: one, TraefikServices: more}
	}
	if one, more := fields("VirtualService"); one != "" || more != nil {
		after.Istio = &v1alpha1.Istio{VirtualService: one, VirtualServices: more}
	}
	if one, more := fields("nginx"); one != "" || more != nil {
		after.Nginx = &v1alpha1.Nginx{Ingress: one, Ingresses: more}
	}
	if one, more := fields("alb"); one != "" || more != nil {
		after.ALB = &v1alpha1.ALB{Ingress: one, Ingresses: more}
	}
	return &after
}
