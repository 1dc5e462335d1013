package routes

import (
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/traffic"
)

// question is one that is put to a route's router.
type question struct {
	traffic.Route
	about   string
	weights rollout.Split
}

// ask has the router answer only once for each version of a route: decoding and editing one costs more than the rest of a step.
// answer is given a copy of the route, and the split for each of its Services.
func ask[V any](s Set, r route, about string, weights rollout.Split, answer func(*unstructured.Unstructured, []traffic.Split) V) V {
	splits := s.splits(r, weights)
	return cluster.Recall(s.app, question{r.Route, about, weights}, []any{r.stored, splits}, func() V { return answer(r.stored.Object(), splits) })
}

func (s Set) splits(r route, weights rollout.Split) []traffic.Split {
	splits := make([]traffic.Split, len(r.services))
	for i, service := range r.services {
		splits[i] = s.splitFor(r, service, weights)
	}
	return splits
}

func (s Set) status(r route) rollout.RouterStatus {
	return cluster.Recall(s.app, question{Route: r.Route, about: "status"}, r.stored, func() rollout.RouterStatus { return r.router.Status(r.stored.Object()) })
}

// edited returns the route as it would carry the split, or nil if it already does. The caller must not change it.
func (s Set) edited(r route, weights rollout.Split) (*unstructured.Unstructured, error) {
	type edit struct {
		route *unstructured.Unstructured
		err   error
	}
	found := ask(s, r, "edit", weights, func(object *unstructured.Unstructured, splits []traffic.Split) edit {
		edited := object.DeepCopy()
		for _, split := range splits {
			if err := r.router.Apply(edited, split); err != nil {
				return edit{err: fmt.Errorf("%s: %w", r.Route, err)}
			}
		}
		if reflect.DeepEqual(object, edited) {
			return edit{}
		}
		return edit{route: edited}
	})
	return found.route, found.err
}
