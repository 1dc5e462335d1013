package routes

import (
	"fmt"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/traffic"
)

// question is one that is put to a route's router, for some of the user's Services.
type question struct {
	traffic.Route
	about, services string
}

// premises are all else that an answer depends on.
type premises struct {
	stored  *cluster.Route
	routing policy.Routing
	weights rollout.Split
	// facts is the same pointer for as long as they are the same, and nil for a router that needs none.
	facts *[]traffic.Facts
}

// ask has the router answer only once for each version of a route: decoding and editing one costs more than the rest of a step.
// answer is given the route, which it may change only through Apply, and the split for each of its Services.
func ask[V any](s Set, r route, about string, weights rollout.Split, answer func(*unstructured.Unstructured, []traffic.Split) V) V {
	asked, given := s.premisesOf(r, weights)
	asked.about = about
	return cluster.Recall(s.app, asked, given, func() V { return answer(s.decoded(r), s.splits(r, weights)) })
}

func (s Set) premisesOf(r route, weights rollout.Split) (question, premises) {
	asked, given := question{r.Route, "facts", strings.Join(r.services, " ")}, premises{stored: r.stored, routing: s.routing, weights: weights}
	if r.needsFacts() {
		facts := make([]traffic.Facts, len(r.services))
		for i, service := range r.services {
			facts[i] = s.splitFor(r, service, weights).Facts
		}
		given.facts = cluster.RecallDeep(s.app, asked, facts, func() *[]traffic.Facts { return &facts })
	}
	return asked, given
}

// decoded shares its content with every other answer for this version of the route.
func (s Set) decoded(r route) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: cluster.Recall(s.app, question{Route: r.Route, about: "decoded"}, r.stored, r.stored.Object).Object}
}

func (s Set) splits(r route, weights rollout.Split) []traffic.Split {
	splits := make([]traffic.Split, len(r.services))
	for i, service := range r.services {
		splits[i] = s.splitFor(r, service, weights)
	}
	return splits
}

func (s Set) status(r route) rollout.RouterStatus { return r.router.Status(s.decoded(r)) }

// edited returns the route as it would carry the split, or nil if it already does. The caller must not change it.
func (s Set) edited(r route, weights rollout.Split) (*unstructured.Unstructured, error) {
	type edit struct {
		route *unstructured.Unstructured
		err   error
	}
	found := ask(s, r, "edit", weights, func(object *unstructured.Unstructured, splits []traffic.Split) edit {
		before := object.Object
		for _, split := range splits {
			if err := r.router.Apply(object, split); err != nil {
				return edit{err: fmt.Errorf("%s: %w", r.Route, err)}
			}
		}
		if reflect.DeepEqual(before, object.Object) {
			return edit{}
		}
		return edit{route: object}
	})
	return found.route, found.err
}
