package policy

import (
	"encoding/json"
	"slices"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/traffic"
	"github.com/haldane-dev/haldane/rollout/traffic/backend"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// Routing is a Service with the routes that lead to it. Its JSON is the state machine's Router, and so is stored.
type Routing struct {
	Service string           `json:"service"`
	Traffic v1alpha1.Traffic `json:"traffic"`
}

// RoutingOf is zero for a Canary with no router. It leaves out the fields that can change under a rollout without starting it again.
func RoutingOf(canary *v1alpha1.Canary, settings Settings) Routing {
	if canary.Spec.Traffic == nil {
		return Routing{}
	}
	r := Routing{Service: settings.Service, Traffic: *canary.Spec.Traffic}
	r.Traffic.DrainDelay, r.Traffic.Switch, r.Traffic.PreviewService = "", false, ""
	return r
}

// ParseRouting reverses String.
func ParseRouting(router string) (r Routing) {
	_ = json.Unmarshal([]byte(router), &r) // the empty Router names no routes
	return r
}

func (r Routing) String() string {
	if r.Service == "" {
		return ""
	}
	text, _ := json.Marshal(r) // it was decoded from JSON
	return string(text)
}

// Split adds the Services' names and the Canary's features to the weights.
func (r Routing) Split(weights rollout.Split) traffic.Split {
	s := new(canaryReader).features(nil, &r.Traffic)
	s.Split, s.Service = weights, r.Service
	s.Services.Main = workload.GroupName(r.Service, "main")
	s.Services.Canary = workload.GroupName(r.Service, string(rollout.Canary))
	s.Services.Control = workload.GroupName(r.Service, string(rollout.Control))
	s.Services.Groups = workload.GroupName(r.Service, "groups")
	return s
}

// For returns the routing of another Service that the routes lead to.
func (r Routing) For(service string) Routing {
	r.Service = service
	return r
}

// SplitIn is Split for one route, with only the features that its router has.
func (r Routing) SplitIn(route traffic.Route, weights rollout.Split) traffic.Split {
	s := r.Split(weights)
	for _, router := range traffic.Routers(&r.Traffic) {
		if router.Field != route.Router {
			continue
		}
		if !router.Matches {
			s.Header, s.Cookie = traffic.Match{}, traffic.Match{}
		}
		if !router.Mirrors {
			s.Mirror = 0
		}
		if !router.Sticks {
			s.StickyCookie = ""
		}
	}
	return s
}

// HasRoutes is false where the Services themselves are switched.
func (r Routing) HasRoutes() bool { return len(traffic.Routers(&r.Traffic)) > 0 }

// KeepsServices reports whether a router sends main's share to the user's Services, which must then be pinned in every phase.
func (r Routing) KeepsServices() bool {
	return slices.ContainsFunc(traffic.Routers(&r.Traffic), func(router traffic.Choice) bool { return router.KeepsService })
}

// BackendServices names those that a Canary's routes may lead to in place of the user's. A pipeline's main keeps the user's.
func BackendServices(canary *v1alpha1.Canary, settings Settings, users string) backend.Services {
	names, piped := Routing{Service: users}.Split(rollout.Split{}).Services, canary.Spec.Pipeline != nil
	s := backend.Services{Namespace: canary.Namespace, Users: users, Groups: []string{names.Main, names.Canary}}
	if piped {
		s.Groups = s.Groups[1:]
	}
	if piped || settings.Policy.ControlUpTo > 0 {
		s.Groups = append(s.Groups, names.Control)
	}
	if SharesService(canary, settings) {
		s.Groups = append(s.Groups, names.Groups)
	}
	return s
}

// SharesService reports whether the canary and the control need one Service over both, for a router with one canary backend.
func SharesService(canary *v1alpha1.Canary, settings Settings) bool {
	return canary.Spec.Traffic != nil && canary.Spec.Traffic.Nginx != nil && settings.Policy.ControlUpTo > 0
}
