package sample

import (
	"fmt"

	"github.com/haldane-dev/haldane/lab/internal/cluster"
)

// Router is the way by which requests reach an app. All but Ingress need cluster.Options.Routers.
type Router string

// The routers. Traefik serves them all.
const (
	Ingress        Router = ""
	HTTPRoute      Router = "HTTPRoute"
	GRPCRoute      Router = "GRPCRoute"
	TraefikService Router = "TraefikService"
	// Nginx is an Ingress of the class that is read as ingress-nginx reads it.
	Nginx Router = "Nginx"
)

const gatewayRoute = `apiVersion: gateway.networking.k8s.io/v1
kind: %[4]s
metadata: {name: %[1]s, namespace: %[2]s}
spec:
  parentRefs: [{group: gateway.networking.k8s.io, kind: Gateway, namespace: default, name: ` + cluster.Gateway + `}]
  hostnames: [%[3]s]
  rules:
  - matches: [%[5]s]
    backendRefs: [{group: "", kind: Service, name: %[1]s, port: 80, weight: 1}]
---
`

const traefikRoute = `apiVersion: traefik.io/v1alpha1
kind: TraefikService
metadata: {name: %[1]s, namespace: %[2]s}
spec:
  weighted:
    services: [{name: %[1]s, port: 80}]
---
apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata: {name: %[1]s, namespace: %[2]s}
spec:
  routes: [{kind: Rule, match: 'Host("%[3]s")', services: [{kind: TraefikService, name: %[1]s}]}]
---
`

// Route returns, as YAML documents, what sends the app's Host to its Service. Defaults are spelt
// out, so that `kubectl diff` has nothing to say of a route that is as it was written.
func (a App) Route() string {
	name, namespace := a.meta().Name, a.meta().Namespace
	switch a.Router {
	case HTTPRoute:
		return fmt.Sprintf(gatewayRoute, name, namespace, a.Host(), a.Router, "{path: {type: PathPrefix, value: /}}")
	case GRPCRoute:
		return fmt.Sprintf(gatewayRoute, name, namespace, a.Host(), a.Router, "{method: {type: Exact, service: shop.Shop, method: Sell}}")
	case TraefikService:
		return fmt.Sprintf(traefikRoute, name, namespace, a.Host())
	case Nginx:
		ingress := a.Ingress()
		ingress.Spec.IngressClassName = new(cluster.NginxClass)
		// A retry would hide a dropped request.
		ingress.Annotations = map[string]string{"nginx.ingress.kubernetes.io/proxy-next-upstream": "off"}
		return documents(ingress)
	default:
		return documents(a.Ingress())
	}
}

// Traffic is the entry in a Canary's `traffic` that names the app's route. A plain Ingress has none.
func (a App) Traffic() string {
	format := map[Router]string{
		HTTPRoute: "gatewayAPI: {httpRoute: %s}", GRPCRoute: "gatewayAPI: {grpcRoute: %s}", TraefikService: "traefik: {traefikService: %s}",
		Nginx: "nginx: {ingress: %s}",
	}[a.Router]
	if format == "" {
		return ""
	}
	return fmt.Sprintf(format, a.meta().Name)
}
