package traffic

import "time"

// Traits is how a router behaves with one route.
type Traits struct {
	Uptake Uptake
	// ProbeInterval is the time between a Probing router's health checks, where the route sets it.
	ProbeInterval time.Duration
	// Uneven says why requests may not divide by the weights, such as "has sticky sessions". It is empty where they do.
	Uneven string
	// Behind says that the facts show the router to be still working on the route, though its status does not say so.
	Behind bool
	// MissesMain says why the route, as its owner wrote it, leads only to pods of the Deployment's present template. It is empty where it has main's.
	MissesMain string
}

// Uptake is how a router comes to know a new Service. Of several, the greatest counts.
type Uptake int

// The kinds of uptake.
const (
	// Watching routers watch routes and endpoints apart, and fail the requests for a backend that they hear of first.
	Watching Uptake = iota
	// Pushing routers send each proxy its Services and its routes apart, and report neither. Istio is one.
	Pushing
	// Probing routers are the clouds' load balancers. They check a backend's health themselves, once a route lists it.
	Probing
)

const (
	// watchLag covers the gap between two watches of one process.
	watchLag = time.Second
	// probeTime covers a new backend's first health checks. GKE has been seen to take 36 s, and reports no end to them.
	probeTime = time.Minute
)

// Pace says how long a Service must be ready before a route lists it, and then how long it stays listed with no weight.
// The drain delay is the owner's word on how long their router takes to act on a change.
func (t Traits) Pace(drainDelay time.Duration) (settling, warmUp time.Duration) {
	switch t.Uptake {
	case Pushing:
		return drainDelay, 0
	case Probing:
		return min(watchLag, drainDelay), max(probeTime+t.ProbeInterval, drainDelay)
	default:
		return min(watchLag, drainDelay), 0
	}
}
