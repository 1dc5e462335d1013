// Package routers finds the router for a route.
package routers

import (
	"github.com/haldane-dev/haldane/rollout/traffic"
	"github.com/haldane-dev/haldane/rollout/traffic/alb"
	"github.com/haldane-dev/haldane/rollout/traffic/gatewayapi"
	"github.com/haldane-dev/haldane/rollout/traffic/istio"
	"github.com/haldane-dev/haldane/rollout/traffic/nginx"
	"github.com/haldane-dev/haldane/rollout/traffic/traefik"
	"github.com/haldane-dev/haldane/rollout/traffic/traefikv1"
)

// All lists every router, once for each kind of route that it splits.
func All() []traffic.Router {
	return []traffic.Router{
		gatewayapi.Router(gatewayapi.HTTPRoute), gatewayapi.Router(gatewayapi.GRPCRoute),
		traefik.Router(), istio.Router(), traefikv1.Router(), nginx.Router(), alb.Router(),
	}
}

// For returns the router that splits a route, or nil.
func For(route traffic.Route) traffic.Router {
	for _, router := range All() {
		if router.Kind() == route.Kind && (route.Router == "" || route.Router == router.Field()) {
			return router
		}
	}
	return nil
}
