package routes

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/traffic"
	"github.com/haldane-dev/haldane/rollout/traffic/backend"
)

// consulted starts the watches on the kinds that the routers' facts come from.
func (s Set) consulted(ctx context.Context) []cluster.PolicyKind {
	spec := &s.routing.Traffic
	if spec.Istio == nil && spec.ALB == nil {
		return nil
	}
	kinds := s.app.Cluster.PoliciesHandled(ctx, func(h backend.Handling) bool {
		return (h == backend.Copied && spec.Istio != nil) || (h == backend.Bindings && spec.ALB != nil)
	})
	return slices.DeleteFunc(kinds, func(kind cluster.PolicyKind) bool { return kind.Cache == nil })
}

func (r route) needsFacts() bool {
	return r.Router == "nginx" || r.Router == "istio" || r.Router == "alb"
}

// facts gathers those that a route's router needs, for one of the user's Services.
func (s Set) facts(r route, split traffic.Split) (facts traffic.Facts) {
	names := backend.Services{Namespace: s.app.Namespace, Users: split.Service}
	switch r.Router {
	case "nginx":
		for _, canary := range cluster.ByAge(r.all.ByKey(cluster.OfNamespace(s.app.Namespace))) {
			facts.CanaryIngresses = append(facts.CanaryIngresses, canary.Object())
		}
	case "istio":
		rules := slices.DeleteFunc(s.naming(names), func(p *backend.Policy) bool { return len(p.Subsets) == 0 })
		if len(rules) > 0 && s.app.Main != nil {
			facts.Subsets = names.Subsets(rules, s.app.MainPodLabels(), s.app.Main.Template.Labels())
		}
	case "alb":
		if users := s.app.Cluster.Services.Get(s.app.Namespace, split.Service); users != nil {
			facts.ServiceAnnotations = users.Backend.Annotations
		}
		names.Groups = []string{split.Services.Main, split.Services.Canary, split.Services.Control}
		facts.Bound = backend.Bound(s.naming(names))
	}
	return facts
}

func (s Set) naming(names backend.Services) (found []*backend.Policy) {
	for _, kind := range s.kinds {
		found = append(found, kind.Naming(names)...)
	}
	return found
}

// MissesMain says why a route, as its owner wrote it, would reach none of main's pods, if one would not.
func (s Set) MissesMain() (why string) {
	for _, traits := range s.behaviour {
		why = cmp.Or(why, traits.MissesMain)
	}
	return why
}

// traits are those of each route, for each Service that it leads to.
func (s Set) traits() (all []traffic.Traits) {
	for _, r := range s.existing() {
		all = append(all, ask(s, r, "traits", rollout.Split{}, func(object *unstructured.Unstructured, splits []traffic.Split) (each []traffic.Traits) {
			for _, split := range splits {
				traits := r.router.Traits(object, split)
				if traits.Uneven != "" {
					traits.Uneven = r.String() + " " + traits.Uneven
				}
				if traits.MissesMain != "" {
					traits.MissesMain = r.String() + " " + traits.MissesMain
				}
				each = append(each, traits)
			}
			return each
		})...)
	}
	return all
}
