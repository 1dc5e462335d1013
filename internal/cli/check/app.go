package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/cli/survey"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/traffic"
	"github.com/haldane-dev/haldane/rollout/traffic/routers"
)

const routerCheck = "router"

// subject is a valid Canary with its app.
type subject struct {
	survey.App
	canary   *v1alpha1.Canary
	settings policy.Settings
}

func (c *checker) app(ctx context.Context, canary *v1alpha1.Canary) (found []finding, err error) {
	settings, faults := policy.ReadCanary(canary)
	if len(faults) > 0 {
		return []finding{failed("Canary", faults.ToAggregate().Error(), "fix the Canary")}, nil
	}
	s := subject{canary: canary, settings: settings}
	s.App, err = survey.ReadApp(ctx, c, client.ObjectKey{Namespace: canary.Namespace, Name: canary.Spec.Deployment})
	if errors.Is(err, survey.ErrNoDeployment) {
		return []finding{failed("Deployment", err.Error(), "deploy the app first, or fix spec.deployment")}, nil
	} else if err != nil {
		return nil, err
	}
	if c.files != nil {
		found = append(found, c.admission(ctx, canary))
	}
	filled, findings := c.fillIn(ctx, s)
	s, canary, found = filled, filled.canary, append(found, findings...)
	if policy.Observes(canary) || c.observesOnly() {
		return slices.Concat(found, c.observing(canary), c.analyses(ctx, s)), nil
	}
	switch s.Deployment.Labels[hold.Label] {
	case hold.Managed:
		found = append(found, c.hold(ctx, s.Deployment))
	case hold.Bypassed:
		found = append(found, warned("hold", "the Deployment is bypassed, so a new version goes to all pods with no canary", "remove its label "+hold.Label))
	}
	found = slices.Concat(found, []finding{c.daemonRights(ctx, canary), c.ownRights(ctx, canary)}, s.traps())
	found = append(found, c.routing(ctx, s)...)
	if canary.Spec.Pipeline == nil {
		found = slices.Concat(found, c.config(ctx, s), c.room(ctx, s), c.analyses(ctx, s))
	}
	if canary.Status.State == v1alpha1.StateBlocked && !slices.ContainsFunc(found, func(f finding) bool { return f.Level == levelError }) {
		found = append(found, refused("status", "the daemon says: "+canary.Status.Message, "see `haldane status "+canary.Name+" -n "+canary.Namespace+"`"))
	}
	return found, nil
}

// route also names the Services that it is split for.
func (c *checker) route(ctx context.Context, s subject, r reach, route traffic.Route) (finding, []string) {
	router, object := routers.For(route), &unstructured.Unstructured{}
	object.SetGroupVersionKind(router.Resource().GroupVersion().WithKind(route.Kind))
	switch err := c.Get(ctx, client.ObjectKey{Namespace: s.canary.Namespace, Name: route.Name}, object); {
	case meta.IsNoMatchError(err):
		return failed(routerCheck, "the cluster has no kind "+route.Kind, "install the router, or remove spec.traffic to split by pod count"), nil
	case apierrors.IsNotFound(err):
		return failed(routerCheck, fmt.Sprintf("there is no %s in namespace %s", route, s.canary.Namespace), "create it, or fix spec.traffic"), nil
	case err != nil:
		return unchecked(routerCheck, err), nil
	}
	services, err := s.leadsTo(r, route, object)
	if err != nil {
		return refused(routerCheck, fmt.Sprintf("%s: %v", route, err), "fix the route"), nil
	}
	if field, controller := r.surroundings.RouterOf(object); (route.Router == "nginx" || route.Router == "alb") && field != route.Router && controller != "" {
		return warned(routerCheck, fmt.Sprintf("%s is served by %s; if that does not read the annotations for %s, the canary gets no requests", route, controller, route.Router),
			"check the Ingress's class, or choose another router in spec.traffic"), services
	}
	return routeStatus(route, router.Status(object), services), services
}

func routeStatus(route traffic.Route, status rollout.RouterStatus, services []string) finding {
	to := "Service " + services[0]
	if len(services) > 1 {
		to = "Services " + strings.Join(services, " and ")
	}
	usable := fmt.Sprintf("%s leads to %s, and can be split", route, to)
	switch status.Answer {
	case rollout.RouterRefused:
		return failed(routerCheck, fmt.Sprintf("the router rejected %s: %s", route, status.Message), "fix the route")
	case rollout.RouterAccepted:
		return passed(routerCheck, usable+"; the router has accepted it")
	case rollout.RouterSilent:
		return passed(routerCheck, usable+"; its router reports no status")
	default:
		return warned(routerCheck, fmt.Sprintf("no router has accepted %s as it is now", route), "check its parentRefs, and that the Gateway's controller is running")
	}
}
