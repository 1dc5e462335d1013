package edit

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/traffic"
)

// Router makes a [traffic.Router] of what sets one kind of route apart.
type Router struct {
	RouterField, RouteKind string
	RouteResource          schema.GroupVersionResource
	// Change makes a route carry the edit's split. It must not fail while the edit is [Edit.Restoring].
	Change func(*Edit) error
	// ReadStatus is nil where the router reports nothing.
	ReadStatus func(*unstructured.Unstructured) rollout.RouterStatus
	// ReadTraits is nil where they are zero.
	ReadTraits func(*unstructured.Unstructured, traffic.Split) traffic.Traits
	// MakeCompanion is nil where the route alone carries the split. It must not change the edit's route.
	MakeCompanion func(*Edit) *unstructured.Unstructured
}

// Ingresses is the resource that several routers share.
func Ingresses() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: "networking.k8s.io", Version: "v1", Resource: "ingresses"}
}

// Field implements [traffic.Router].
func (r Router) Field() string { return r.RouterField }

// Kind implements [traffic.Router].
func (r Router) Kind() string { return r.RouteKind }

// Resource implements [traffic.Router].
func (r Router) Resource() schema.GroupVersionResource { return r.RouteResource }

// Status implements [traffic.Router].
func (r Router) Status(route *unstructured.Unstructured) rollout.RouterStatus {
	if r.ReadStatus == nil {
		return rollout.RouterStatus{Answer: rollout.RouterSilent}
	}
	return r.ReadStatus(route)
}

// Traits implements [traffic.Router].
func (r Router) Traits(route *unstructured.Unstructured, split traffic.Split) traffic.Traits {
	if r.ReadTraits == nil {
		return traffic.Traits{}
	}
	return r.ReadTraits(route, split)
}

// Companion implements [traffic.Router].
func (r Router) Companion(route *unstructured.Unstructured, split traffic.Split) *unstructured.Unstructured {
	if r.MakeCompanion == nil {
		return nil
	}
	return r.MakeCompanion(&Edit{Split: split, Route: route, Spec: Child(route.Object, "spec")})
}

// Apply implements [traffic.Router]. A route is changed wholly or not at all.
func (r Router) Apply(route *unstructured.Unstructured, split traffic.Split) error {
	e := &Edit{Split: split, Route: route.DeepCopy()}
	e.Spec = Child(e.Route.Object, "spec")
	before, sound := readNote(route)
	e.before, e.after = before, note{Kept: before.keptByOthers(split.Service)}
	if err := r.Change(e); err != nil {
		return err
	}
	if !e.leads && !e.Restoring() {
		return fmt.Errorf("spec: %w %s; add one, or fix the Canary's spec.service or spec.traffic",
			traffic.ErrLeadsElsewhere, split.Service)
	}
	// A note that is merely out of date is no reason to report a change.
	stale := e.Restoring() && (!sound || before.mentions(e))
	if !stale && Equal(route.Object, e.Route.Object) {
		return nil
	}
	if size := e.after.write(e.Route); size > maxNote && !e.Restoring() {
		return fmt.Errorf("spec: too many rules use the Service %s for Haldane to record how to restore them; "+
			"divide them among several routes", split.Service)
	}
	route.Object = e.Route.Object
	return nil
}

// Check implements [traffic.Router]. It tries the split, and those that a rollout with its features will come to.
func (r Router) Check(route *unstructured.Unstructured, split traffic.Split) error {
	weighed := rollout.Split{Pinned: true, Canary: true, Control: true, Percent: 20_00}
	if r.Traits(route, split).Uptake == traffic.Probing {
		weighed.Standby = rollout.UsersService
	}
	for _, step := range []rollout.Split{split.Split, {Pinned: true, Canary: true, Control: true}, weighed} {
		split.Split = step
		if err := r.Apply(&unstructured.Unstructured{Object: route.Object}, split); err != nil {
			return err
		}
	}
	return nil
}
