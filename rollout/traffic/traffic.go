// Package traffic says what a rollout asks of a router. Routers only edit and read a route as data;
// the controller does the I/O.
package traffic

import (
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haldane-dev/haldane/rollout"
)

// ErrLeadsElsewhere is Check's and Apply's for a route that has nothing to do with the Service.
var ErrLeadsElsewhere = errors.New("no backend sends traffic to the Service")

// Router knows one kind of route.
type Router interface {
	// Field is the router's name under spec.traffic.
	Field() string
	// Kind is the route's, such as HTTPRoute.
	Kind() string
	Resource() schema.GroupVersionResource

	// Check says why the route, as it is or as Apply has left it, cannot carry the split's features or
	// does not lead to its Service. The error names the field and the cure.
	Check(route *unstructured.Unstructured, split Split) error

	// Apply makes the route carry the split, whatever it carried before, and changes nothing if it
	// already does. It edits only the spec and the annotations, where it notes what it needs to undo
	// its work. A split that lists only the user's Service gives the route back as it was found, with
	// any edits that were made meanwhile, and never fails. The route gets new content, and what it had is left as it was.
	Apply(route *unstructured.Unstructured, split Split) error

	// Companion returns a second route of the same kind that the split needs, or nil. It is for a split that Apply
	// takes. It has only a name, annotations and a spec, and the controller keeps it for as long as it is returned.
	Companion(route *unstructured.Unstructured, split Split) *unstructured.Unstructured

	// Status is what the router says of the route's present generation.
	Status(route *unstructured.Unstructured) rollout.RouterStatus

	// Traits is how the route's router behaves.
	Traits(route *unstructured.Unstructured, split Split) Traits
}

// Split divides the traffic that a route sends to one Service.
type Split struct {
	rollout.Split
	// Service is the user's. Main, Canary and Control name the groups' own, listed or not, and Groups one over both canary and control.
	Service  string
	Services struct{ Main, Canary, Control, Groups string }
	Facts

	// Header or Cookie picks the requests that go to a canary which is listed at 0%.
	Header, Cookie Match
	// Mirror is the share of requests that are copied to each group which is listed at 0%.
	Mirror rollout.Percent
	// StickyCookie begins the name of the cookie that keeps a client with its group.
	StickyCookie string
}

// Facts are what a router must know of the objects around a route. Restoring a route needs none.
type Facts struct {
	// ServiceAnnotations are those of the user's Service that configure a backend.
	ServiceAnnotations map[string]string
	// Subsets are those that Istio's DestinationRules declare for the user's Service, by name.
	Subsets map[string]Subset
	// CanaryIngresses are those in the namespace that Haldane did not make.
	CanaryIngresses []*unstructured.Unstructured
	// Bound has the Services for which an ALB has a target group, and whether its targets are registered.
	Bound map[string]bool
}

// Subset is a part of a Service's pods.
type Subset struct {
	// Selector is its labels, as text.
	Selector string
	// Main and Next say whether it has main's pods, and those of the Deployment's present template.
	Main, Next bool
}

// Match is an exact value of a header or cookie. The zero Match picks no request.
type Match struct{ Name, Value string }
