package routes

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/controller/internal/groups"
	"github.com/haldane-dev/haldane/rollout/traffic"
)

// Stage is how far the routes have come, which decides whether one more Service may join those that are split.
type Stage int

// The stages.
const (
	// Resting takes each Service that a route leads to. It makes no request, and so cannot tell one that is shared.
	Resting Stage = iota
	// Starting leaves out a Service that is shared with another workload, whose pods would lose their requests.
	Starting
	// Split takes no more, since a new Service has not settled.
	Split
)

// StageOf is that of routes which were asked for a split, and may be wanted for one.
func StageOf(split rollout.Split, wanted bool) Stage {
	switch {
	case split != rollout.Split{}:
		return Split
	case wanted:
		return Starting
	}
	return Resting
}

// findServices names the user's Services that are split: the Canary's own, and each other that reaches main and that a route leads to.
// It names apart those that are left out for being shared with another workload.
func (s Set) findServices(ctx context.Context, stage Stage) (split, shared []string, err error) {
	split = []string{s.routing.Service}
	if len(s.routes) == 0 {
		return split, nil, nil
	}
	served := groups.Served(s.app)
	others := slices.Concat(served, s.app.ServicesOfMain())
	if stage == Split {
		others = append(others, s.written.services...)
	}
	slices.Sort(others)
	for _, name := range slices.Compact(others) {
		isNew, isShared := !slices.Contains(served, name), false
		if name == s.routing.Service || (isNew && !s.mayJoin(name, stage)) {
			continue
		}
		if isNew && stage == Starting {
			if isShared, err = s.app.Shared(ctx, name); err != nil {
				return nil, nil, err
			}
		}
		if isShared {
			shared = append(shared, name)
		} else {
			split = append(split, name)
		}
	}
	return split, shared, nil
}

// mayJoin is asked of a Service that has none of Haldane's yet, or no longer.
func (s Set) mayJoin(name string, stage Stage) bool {
	if name == s.app.PreviewService() || groups.ServicesOf(s.app, s.routing.For(name)).OfAnotherApp() {
		return false
	}
	isSplit := func(r route) bool {
		restored, _ := s.edited(r.to(name), rollout.Split{})
		return restored != nil
	}
	return slices.ContainsFunc(s.existing(), func(r route) bool { return s.leads(r, name) && (stage != Split || isSplit(r)) })
}

// leads reports whether a route sends requests to a Service of the user's, or to those that stand in for it.
func (s Set) leads(r route, service string) bool {
	return ask(s, r.to(service), "leads to "+service, rollout.Split{Pinned: true}, func(object *unstructured.Unstructured, splits []traffic.Split) bool {
		return !errors.Is(r.router.Apply(object, splits[0]), traffic.ErrLeadsElsewhere)
	})
}

// servicesOf picks those that one route leads to. A route that leads to none is held to the Canary's own, for the error.
func (s Set) servicesOf(r route, all []string) []string {
	if len(all) > 1 && r.stored != nil {
		if led := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return !s.leads(r, name) }); len(led) > 0 {
			return led
		}
	}
	return all[:1]
}

// to returns the route as if it led to one Service alone.
func (r route) to(service string) route {
	r.services = []string{service}
	return r
}

// splitFor is what one route is asked to do for one Service.
func (s Set) splitFor(r route, service string, weights rollout.Split) traffic.Split {
	split := s.routing.For(service).SplitIn(r.Route, weights)
	split.Facts = s.facts(r, split)
	return split
}

// Routed names the user's Services whose requests reach the canary through a Service of its own.
func (s Set) Routed() []string {
	if len(s.routes) == 0 {
		return nil
	}
	return s.Services.Names()
}

// previewMisfit says why the preview Service cannot be used.
func previewMisfit(a *cluster.App) rollout.Cause {
	if name := a.PreviewService(); name != "" && a.Cluster.Services.Get(a.Namespace, name) == nil {
		return rollout.Because(rollout.ReasonServiceNotFound,
			"spec.traffic.previewService: there is no Service %s in namespace %s; create it with the same selector as your main Service, or remove the field",
			name, a.Namespace)
	}
	return rollout.Cause{}
}
