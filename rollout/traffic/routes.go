package traffic

import "github.com/haldane-dev/haldane/config/v1alpha1"

// Route names one route in the Canary's namespace.
type Route struct {
	// Router is the field under spec.traffic that names it. It matters only for an Ingress, which several routers can split.
	Router     string
	Kind, Name string
}

func (r Route) String() string { return r.Kind + " " + r.Name }

// Routes lists those that a Canary names.
func Routes(spec *v1alpha1.Traffic) (routes []Route) {
	for _, router := range Routers(spec) {
		for _, fields := range router.Routes {
			if fields.One != "" {
				routes = append(routes, Route{router.Field, fields.Kind, fields.One})
			}
			for _, name := range fields.More {
				routes = append(routes, Route{router.Field, fields.Kind, name})
			}
		}
	}
	return routes
}

// Choice is a router as a Canary chooses it.
type Choice struct {
	// Field is its name under spec.traffic, and Title its name in a sentence.
	Field, Title string
	Routes       []RouteFields
	// Matches, Mirrors and Sticks say whether it can pick requests by header or cookie, copy them, and keep a client with a group.
	Matches, Mirrors, Sticks bool
	// KeepsService says that its routes go on naming the user's Service, which must itself be pinned to main's pods.
	KeepsService bool
}

// RouteFields holds the two fields that name routes of one kind.
type RouteFields struct {
	Kind                string
	OneField, MoreField string
	One                 string
	More                []string
}

// Routers lists those that a Canary chooses. A valid one chooses one at most.
func Routers(spec *v1alpha1.Traffic) (routers []Choice) {
	if spec == nil {
		return nil
	}
	if r := spec.GatewayAPI; r != nil {
		routers = append(routers, Choice{Field: "gatewayAPI", Title: "Gateway API", Matches: true, Mirrors: true, Routes: []RouteFields{
			{"HTTPRoute", "httpRoute", "httpRoutes", r.HTTPRoute, r.HTTPRoutes},
			{"GRPCRoute", "grpcRoute", "grpcRoutes", r.GRPCRoute, r.GRPCRoutes},
		}})
	}
	if r := spec.Traefik; r != nil {
		routers = append(routers, Choice{Field: "traefik", Title: "Traefik", Mirrors: true, Sticks: true, Routes: []RouteFields{
			{"TraefikService", "traefikService", "traefikServices", r.TraefikService, r.TraefikServices},
		}})
	}
	if r := spec.Istio; r != nil {
		routers = append(routers, Choice{Field: "istio", Title: "Istio", Matches: true, Mirrors: true, Routes: []RouteFields{
			{"VirtualService", "virtualService", "virtualServices", r.VirtualService, r.VirtualServices},
		}})
	}
	if r := spec.Nginx; r != nil {
		routers = append(routers, Choice{Field: "nginx", Title: "ingress-nginx", Matches: true, KeepsService: true, Routes: []RouteFields{
			{"Ingress", "ingress", "ingresses", r.Ingress, r.Ingresses},
		}})
	}
	if r := spec.ALB; r != nil {
		routers = append(routers, Choice{Field: "alb", Title: "AWS's ALB", Sticks: true, Routes: []RouteFields{
			{"Ingress", "ingress", "ingresses", r.Ingress, r.Ingresses},
		}})
	}
	if r := spec.TraefikV1; r != nil {
		routers = append(routers, Choice{Field: "traefikV1", Title: "Traefik 1.7", Routes: []RouteFields{
			{"Ingress", "ingress", "ingresses", r.Ingress, r.Ingresses},
		}})
	}
	return routers
}
