package controller

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
)

// Listener is told what happens, for metrics and notifications. It must not block, or change what it is given.
type Listener interface {
	// Leading is called with the fleet once the controller runs it, and with nil when it stops.
	Leading(Fleet)
	// Tracking says whether a Canary exists and is this shard's.
	Tracking(canary types.NamespacedName, runs bool)
	Stepped(outcome Outcome, took time.Duration)
	// Noticed is given a notice with the Rollout as just saved. It returns what the Canary's owner must be warned of, if anything.
	Noticed(canary *v1alpha1.Canary, latest *v1alpha1.Rollout, notice rollout.Notice) (warning rollout.Cause)
	// Reported is given a Canary as it was, and the status that has just been written to it. The Rollout may be nil.
	Reported(canary *v1alpha1.Canary, latest *v1alpha1.Rollout, status v1alpha1.CanaryStatus)
}

// Fleet reads the controller's caches.
type Fleet interface {
	// Lookup returns a Canary and its latest Rollout. Either may be nil, and one that has ended may lack its phases.
	Lookup(types.NamespacedName) (*v1alpha1.Canary, *v1alpha1.Rollout)
	// Waiting counts the steps that are due and not begun.
	Waiting() int
	// WatchError says why changes to the apps are not being seen, and is nil while they are.
	WatchError() error
}

// Outcome is how a step ended.
type Outcome string

// The outcomes. An outdated step failed only because the cluster had moved on.
const (
	OK       Outcome = "ok"
	Outdated Outcome = "outdated"
	Error    Outcome = "error"
)

func (c *controller) Waiting() int { return c.queue.Len() }

func (c *controller) WatchError() error {
	return cmp.Or(c.cluster.Canaries.LastError(), c.cluster.Deployments.LastError(), c.cluster.Rollouts.LastError())
}

func (c *controller) Lookup(name types.NamespacedName) (*v1alpha1.Canary, *v1alpha1.Rollout) {
	canary := c.cluster.Canaries.Get(name.Namespace, name.Name)
	if canary == nil || canary.Whole == nil {
		return nil, nil
	}
	if latest := c.cluster.Rollouts.Get(name.Namespace, canary.Whole.Status.Rollout); latest != nil {
		return canary.Whole, latest.Rollout
	}
	return canary.Whole, nil
}
