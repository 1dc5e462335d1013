package routes

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/bridge"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/traffic"
)

// Misfit says why the routes cannot be used for the Canary's phases. Once they are edited, the state machine follows the router's word.
func (s Set) Misfit(edited bool) rollout.Cause {
	switch taken := s.Services.Taken(); {
	case s.routing.Service == "":
		return rollout.Cause{}
	case s.app.Service == nil:
		return s.NoService()
	case taken != "":
		return rollout.Because(rollout.ReasonNameTaken,
			"Service %s already exists, but Haldane needs that name during a rollout; remove it from the route, and rename or delete it", taken)
	}
	phases := rollout.Plan(s.app.Settings.Policy, rollout.Size{Replicas: 1})
	return cmp.Or(previewMisfit(s.app), s.Services.Obstacle(), s.Unusable(edited, rollout.Split{}, phases...))
}

// NoService is the cause where the user's Service does not exist.
func (s Set) NoService() rollout.Cause {
	return rollout.Because(rollout.ReasonServiceNotFound,
		"spec.traffic: there is no Service %s in namespace %s to send the traffic through; create it, or name another in spec.service",
		s.routing.Service, s.app.Namespace)
}

// Unusable says why a route is missing, or cannot carry the Canary's features with this split, or the weights of one of these phases.
func (s Set) Unusable(edited bool, split rollout.Split, phases ...rollout.Phase) rollout.Cause {
	for _, r := range s.routes {
		if r.stored == nil {
			return r.problem
		}
		if err := s.try(r, split, phases); err != nil {
			if i := slices.IndexFunc(s.shared, func(service string) bool { return s.leads(r, service) }); i >= 0 && errors.Is(err, traffic.ErrLeadsElsewhere) {
				err = fmt.Errorf("it sends traffic to Service %s, which cannot be split because it also selects pods of another workload; "+
					"make that Service's selector more specific, or remove the route from spec.traffic", s.shared[i])
			}
			return rollout.Because(rollout.ReasonRouteUnusable, "%s: %s", r.Route, rollout.Clip(err.Error()))
		}
		if said := s.status(r); said.Answer == rollout.RouterRefused && !edited {
			return rollout.Because(rollout.ReasonRouteRefused, "%s: the router rejects this route even without Haldane's changes: %s", r.Route, rollout.Clip(said.Message))
		}
	}
	return rollout.Cause{}
}

// try splits the Services together, as a rollout will, since their weights may share a rule.
func (s Set) try(r route, weights rollout.Split, phases []rollout.Phase) error {
	for _, service := range r.services {
		if users := s.app.Cluster.Services.Get(s.app.Namespace, service); r.Router == "nginx" && users != nil && users.Bridge.Unpinnable {
			return fmt.Errorf("nginx sends main's share to Service %s, so Haldane must limit that Service to main's pods; remove its annotation %s", service, bridge.PinAnnotation)
		}
	}
	type planned struct {
		premises
		phases string
	}
	asked, given := s.premisesOf(r, weights)
	asked.about = "trial of this version"
	return cluster.Recall(s.app, asked, planned{given, planOf(phases)}, func() error { return s.tryAsWritten(r, weights, phases) })
}

// planOf sums up what a trial takes from the phases.
func planOf(phases []rollout.Phase) string {
	var text []byte
	for _, phase := range phases {
		text = strconv.AppendBool(strconv.AppendInt(append(append(text, phase.Name...), ' '), int64(phase.Percent), 10), phase.Pods.Control > 0)
	}
	return string(text)
}

// tryAsWritten leaves out Haldane's own edits, which change nothing about what the route can carry. So a rollout needs only one trial.
func (s Set) tryAsWritten(r route, weights rollout.Split, phases []rollout.Phase) error {
	owners := s.decoded(r)
	for _, split := range s.splits(r, rollout.Split{}) {
		_ = r.router.Apply(owners, split) // it then stays as it is, and fails the trial
	}
	splits := [][]traffic.Split{s.splits(r, weights)}
	for _, phase := range phases {
		splits = append(splits, s.splits(r, rollout.Split{Pinned: true, Canary: true, Control: phase.Pods.Control > 0, Percent: phase.Percent}))
	}
	written := []any{owners.GetLabels(), owners.GetAnnotations(), owners.Object["spec"], owners.Object["status"], splits, planOf(phases)}
	return cluster.RecallDeep(s.app, question{Route: r.Route, about: "trial"}, written, func() error {
		for _, split := range splits[0] {
			if err := r.router.Check(owners, split); err != nil {
				return err
			}
		}
		for i, phase := range phases {
			edited := &unstructured.Unstructured{Object: owners.Object}
			for _, split := range splits[i+1] {
				if err := r.router.Apply(edited, split); err != nil {
					return fmt.Errorf("in %s: %w", phase.Name, err)
				}
			}
		}
		return nil
	})
}
