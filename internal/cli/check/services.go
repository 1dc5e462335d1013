package check

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/internal/cli/survey"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/bridge"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/traffic"
	"github.com/haldane-dev/haldane/rollout/traffic/routers"
)

// reach is what a rollout with spec.traffic can do with the Services that lead to the app's pods.
type reach struct {
	// splittable begins with the Canary's own. shared lead to another workload's pods too.
	splittable, shared []string
	surroundings       survey.Surroundings
}

// routing checks the routes, the policies of each Service that they lead to, and the Services that are to be pinned.
func (c *checker) routing(ctx context.Context, s subject) (found []finding) {
	if s.canary.Spec.Traffic == nil {
		return nil
	}
	r, err := c.reachOf(ctx, s)
	if err != nil {
		found = append(found, unchecked("Service", err))
	}
	var split []string
	for _, route := range traffic.Routes(s.canary.Spec.Traffic) {
		result, services := c.route(ctx, s, r, route)
		found, split = append(found, result), slices.Concat(split, []string{s.settings.Service}, services)
	}
	slices.Sort(split)
	split = slices.Compact(split)
	return slices.Concat(found, c.policies(ctx, s, split), s.pins(r), s.unsplit(r, split))
}

func (c *checker) reachOf(ctx context.Context, s subject) (reach, error) {
	r := reach{splittable: []string{s.settings.Service}, surroundings: survey.ReadSurroundings(ctx, c, s.canary.Namespace)}
	app := bridge.App{Next: bridge.Version{Labels: s.Deployment.Spec.Template.Labels}}
	for _, pod := range s.Pods {
		app.Main = append(app.Main, bridge.Version{Labels: pod.Labels})
	}
	for _, service := range s.Services {
		if !s.Selects(service) {
			continue
		}
		var pods corev1.PodList
		read := bridge.Read(&service, &service.Spec)
		if err := c.List(ctx, &pods, client.InNamespace(service.Namespace), client.MatchingLabels(read.Unpinned().Live.Selector)); err != nil {
			return r, err
		}
		switch {
		case read.Shared(app.Among(pods.Items)):
			r.shared = append(r.shared, service.Name)
		case service.Name != s.settings.Service && service.Name != s.canary.Spec.Traffic.PreviewService:
			r.splittable = append(r.splittable, service.Name)
		}
	}
	return r, nil
}

// leadsTo lists the Services that a route can be split for. If it leads to none, the error is about the Canary's own.
func (s subject) leadsTo(r reach, route traffic.Route, object *unstructured.Unstructured) (services []string, err error) {
	var elsewhere []error
	for _, service := range r.splittable {
		atRest := policy.RoutingOf(s.canary, s.settings).For(service).SplitIn(route, rollout.Split{})
		atRest.Facts = r.surroundings.Facts(s.App, service)
		switch err := routers.For(route).Check(object, atRest); {
		case err == nil:
			services = append(services, service)
		case errors.Is(err, traffic.ErrLeadsElsewhere):
			elsewhere = append(elsewhere, err)
		default:
			return nil, err
		}
	}
	if len(services) == 0 {
		return nil, elsewhere[0]
	}
	return services, nil
}

// pins names each Service that a rollout would have to pin, and cannot.
func (s subject) pins(r reach) (found []finding) {
	const check = "pin"
	preview, percentages := s.canary.Spec.Traffic.PreviewService, s.settings.Policy.Percentages
	if preview != "" && s.Service(preview) == nil {
		found = append(found, failed(check, "there is no preview Service "+preview, "create it with the same selector as Service "+s.settings.Service))
	}
	all := policy.RoutingOf(s.canary, s.settings).KeepsServices() || slices.Contains(percentages, 0)
	for _, service := range s.Services {
		switch read := bridge.Read(&service, &service.Spec); {
		case !s.Selects(service) || (!all && service.Name != preview):
		case read.Unpinnable:
			found = append(found, warned(check, "Service "+service.Name+" is never pinned, so its callers reach the canary in every phase",
				"nothing, if that is intended; otherwise remove its annotation "+bridge.PinAnnotation))
		case slices.Contains(r.shared, service.Name):
			found = append(found, refused(check, "Service "+service.Name+" also selects pods of another workload, so it cannot be limited to one version's pods",
				"narrow its selector, or let its callers reach the canary, with the annotation "+bridge.PinAnnotation+"=false"))
		case service.Name == preview:
			found = append(found, passed(check, "Service "+service.Name+" selects only the canary's pods during a rollout"))
		default:
			found = append(found, passed(check, "Service "+service.Name+" sends no requests to the canary at 0%"))
		}
	}
	return found
}

// unsplit names the Services whose callers get the canary by pod count, whatever the weights are.
func (s subject) unsplit(r reach, split []string) (found []finding) {
	weighted := slices.ContainsFunc(s.settings.Policy.Percentages, func(p rollout.Percent) bool { return p > 0 })
	if !weighted || policy.RoutingOf(s.canary, s.settings).KeepsServices() {
		return nil
	}
	for _, name := range slices.Concat(r.splittable, r.shared) {
		switch {
		case slices.Contains(split, name):
		case slices.Contains(r.shared, name):
			found = append(found, warned("Service", name+" also selects pods of another workload, so routes to it are not split, and its traffic is split by pod count",
				"nothing, if that is intended; otherwise narrow its selector"))
		default:
			found = append(found, passed("Service", name+" is in none of the Canary's routes, so its traffic is split by pod count"))
		}
	}
	return found
}
