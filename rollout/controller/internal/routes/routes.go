// Package routes reads and writes the routes that a Canary names. The routers say what each must hold.
package routes

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/controller/internal/groups"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/traffic"
	"github.com/haldane-dev/haldane/rollout/traffic/routers"
)

// Written is what was last written to all of an app's routes, which tells a split that was undone from one that is yet to come.
type Written struct {
	router string
	split  rollout.Split
	// services are the user's that were split. They are remembered since all else that names them goes with the Deployment.
	services []string
}

// Edited reports whether the routes were last left with a split.
func (w Written) Edited() bool { return w.split != rollout.Split{} }

// Set is the routes of one routing, as they stand.
type Set struct {
	app     *cluster.App
	routing policy.Routing
	routes  []route
	written *Written
	// Services are the groups', which the routes may lead to.
	Services groups.Backends
	// shared are the user's Services that are not split, since they lead to another workload too.
	shared []string
	warmUp time.Duration
	// kinds are those that the routers' facts come from.
	kinds []cluster.PolicyKind
	// behaviour has the traits of each route, for each of its Services.
	behaviour []traffic.Traits
}

// route has no stored form where there is none, and problem then says why.
type route struct {
	traffic.Route
	router  traffic.Router
	all     cluster.Kind[*cluster.Route]
	stored  *cluster.Route
	problem rollout.Cause
	// services are the user's that it leads to.
	services []string
}

// Find looks the routes up, and the Services that they lead to.
func Find(ctx context.Context, a *cluster.App, routing policy.Routing, written *Written, stage Stage) (Set, error) {
	set := Set{app: a, routing: routing, written: written}
	for _, named := range traffic.Routes(&routing.Traffic) {
		r := route{Route: named, router: routers.For(named)}
		all, err := a.Cluster.Routes(ctx, r.router)
		switch {
		case cluster.Unlistable(err):
			r.problem = rollout.Because(rollout.ReasonRouterNotInstalled,
				"spec.traffic: %s cannot be listed (%s); install the router's CRDs, and let Haldane's role read and patch them",
				r.router.Resource().GroupResource(), rollout.Clip(err.Error()))
			a.Host.WakeAfter(a.Cluster.UntilNextProbe(r.router))
		case err != nil:
			return Set{}, err
		default:
			if r.stored, err = a.Route(all, named); err != nil {
				return Set{}, err
			}
			r.all = all
			r.problem = rollout.Because(rollout.ReasonRouteNotFound,
				"spec.traffic: there is no %s in namespace %s; create it, or fix the name", named, a.Namespace)
		}
		set.routes = append(set.routes, r)
	}
	set.kinds = set.consulted(ctx)
	names, shared, err := set.findServices(ctx, stage)
	if err != nil {
		return Set{}, err
	}
	set.shared = shared
	for i, r := range set.routes {
		set.routes[i].services = set.servicesOf(r, names)
	}
	for _, name := range names {
		set.Services = append(set.Services, groups.ReadServices(ctx, a, routing.For(name)))
	}
	set.behaviour = set.traits()
	settling, warmUp := set.pace()
	for i := range set.Services {
		set.Services[i].Settling = settling
	}
	set.warmUp = warmUp
	return set, nil
}

// pace is that of the slowest router.
func (s Set) pace() (settling, warmUp time.Duration) {
	spec := &s.routing.Traffic
	if s.app.Routing().Service != "" {
		spec = s.app.Canary.Spec.Traffic
	}
	_, drainDelay := policy.ReadTraffic(spec)
	settling, warmUp = traffic.Traits{}.Pace(drainDelay)
	for _, traits := range s.behaviour {
		settles, warms := traits.Pace(drainDelay)
		settling, warmUp = max(settling, settles), max(warmUp, warms)
	}
	return settling, warmUp
}

func (s Set) existing() []route {
	return slices.DeleteFunc(slices.Clone(s.routes), func(r route) bool { return r.stored == nil })
}

// Observe says whether the routes carry a split, what their routers make of them, and how the groups' Services stand.
func (s Set) Observe(split rollout.Split) rollout.Routes {
	seen := rollout.Routes{InSync: true, WarmUp: s.warmUp, None: s.routing.Service != "" && len(s.routes) == 0}
	if s.routing.Service != "" && s.app.PreviewService() != "" {
		// Nothing reports when its callers have followed a pin.
		seen.Status.Answer = rollout.RouterSilent
	}
	for _, r := range s.existing() {
		// A route that cannot carry the split is an obstacle, and is not fought over.
		if edited, _ := s.edited(r, split); edited != nil {
			seen.InSync, seen.Writer = false, r.stored.Writer
		}
		if said := s.status(r); said.Answer > seen.Status.Answer {
			seen.Status = rollout.RouterStatus{Answer: said.Answer, Message: rollout.Clip(fmt.Sprintf("%s: %s", r.Route, said.Message))}
		}
	}
	if writer, differs := s.outOfSync(split); differs {
		seen.InSync, seen.Writer = false, writer
	}
	for _, traits := range s.behaviour {
		if seen.Uneven = cmp.Or(seen.Uneven, traits.Uneven); traits.Behind {
			seen.Status.Answer = max(seen.Status.Answer, rollout.RouterPending)
		}
	}
	seen.Undone = !seen.InSync && s.written.router == s.routing.String() && s.written.split == split
	return s.Services.Observe(seen, split)
}

// Write makes each route carry the split.
func (s Set) Write(ctx context.Context, split rollout.Split) error {
	// A write that fails must not be taken for one that someone has undone.
	*s.written = Written{router: s.routing.String(), services: s.Services.Names()}
	errs := []error{s.writeCompanions(ctx, split)}
	for _, r := range s.existing() {
		errs = append(errs, s.write(ctx, r, split))
	}
	err := errors.Join(errs...)
	if err == nil {
		s.written.split = split
	}
	return err
}

func (s Set) write(ctx context.Context, r route, split rollout.Split) error {
	edited, err := s.edited(r, split)
	if err != nil {
		// Left as it is, it would name Services that are about to go.
		split = rollout.Split{}
		edited, err = s.edited(r, split)
	}
	if edited == nil {
		return err
	}
	patch, err := r.patchTo(edited.DeepCopy(), r.stored.Object().GetAnnotations())
	switch {
	case err != nil:
		return err
	case s.claimInTheWay(r, split):
		return s.app.Client.PatchAndUnclaim(ctx, r.all.GVK, r.Name, patch, cluster.Spec)
	}
	return s.app.Client.Patch(ctx, r.all.GVK, r.Name, patch)
}

// patchTo returns the merge patch that turns the stored route into the edited one, and fails on any other version.
func (r route) patchTo(edited *unstructured.Unstructured, annotationsBefore map[string]string) (patch cluster.Fields, err error) {
	edited.SetResourceVersion(r.stored.ResourceVersion)
	wanted, err := edited.MarshalJSON()
	if err != nil {
		return nil, err
	}
	difference, err := jsonpatch.CreateMergePatch(r.stored.JSON, wanted)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(difference, &patch); err != nil {
		return nil, err
	}
	// The cache leaves out kubectl's own annotation, which must not go with the last of the others.
	if annotations, found, _ := unstructured.NestedFieldNoCopy(patch, "metadata", "annotations"); found && annotations == nil {
		removed := cluster.Fields{}
		for key := range annotationsBefore {
			removed[key] = nil
		}
		err = unstructured.SetNestedField(patch, removed, "metadata", "annotations")
	}
	return patch, err
}

// claimInTheWay reports whether Haldane's ownership of a route's fields must go now. While a rollout has it
// split and nobody applies it server-side, that can wait for the last write. A pipeline's split has no end in sight.
func (s Set) claimInTheWay(r route, split rollout.Split) bool {
	ofPipeline := s.app.Canary != nil && s.app.Canary.Spec.Pipeline != nil
	return r.stored.Applied || split == rollout.Split{} || ofPipeline
}

// DropOwnership catches up on what a crash, or a first server-side apply, has left in the way.
func (s Set) DropOwnership(ctx context.Context, split rollout.Split) error {
	var errs []error
	for _, r := range s.existing() {
		if r.stored.Claimed && s.claimInTheWay(r, split) {
			errs = append(errs, s.app.Client.DropOwnership(ctx, r.all.GVK, r.Name))
		}
	}
	return errors.Join(errs...)
}

// RestoreStray mends routes that name the groups' Services when no Rollout knows of them: the
// Deployment was deleted in mid-rollout and took both with it, or a split route was committed to Git.
func RestoreStray(ctx context.Context, a *cluster.App, written *Written) error {
	routing := a.Routing()
	if routing.Service == "" {
		routing = policy.ParseRouting(written.router)
	}
	// A route that names someone else's Service of a group's name is as its owner wants it.
	theirs := func(service string) bool {
		return groups.ServicesOf(a, routing.For(service)).Taken() != "" && !written.Edited()
	}
	if routing.Service == "" || theirs(routing.Service) {
		return nil
	}
	set, err := Find(ctx, a, routing, written, Split)
	if err != nil {
		return err
	}
	for i, r := range set.routes {
		set.routes[i].services = slices.DeleteFunc(slices.Clone(r.services), theirs)
	}
	return set.Write(ctx, rollout.Split{})
}
