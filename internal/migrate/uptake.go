package migrate

import (
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/traffic"
	"github.com/haldane-dev/haldane/rollout/traffic/routers"
)

func routerOf(route *object) traffic.Router { return routers.For(traffic.Route{Kind: route.GetKind()}) }

// checksHealth tells a route of a cloud's load balancer, which sends nothing to a pod before it has found it healthy.
func checksHealth(route *object) bool {
	if kindOf(route) == kindIngress {
		return len(albActions(route)) > 0 || text(route, "spec.ingressClassName") == "alb"
	}
	return routerOf(route).Traits(route, traffic.Split{}).Uptake == traffic.Probing
}

func statusOf(route *object) rollout.RouterStatus { return routerOf(route).Status(route) }
