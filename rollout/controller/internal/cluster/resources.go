package cluster

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/fleet"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/schedule"
)

// Canary is one with its spec read. That spec includes what it inherits from policies.
type Canary struct {
	*v1alpha1.Canary
	*Reading
}

// Reading is what a Canary's spec comes to.
type Reading struct {
	// Foreign says that it is another shard's. Little else of it is then kept.
	Foreign  bool
	Written  fleet.Written
	Settings policy.Settings
	// Invalid is set where it is wrong in itself.
	Invalid rollout.Cause
}

func (c *Cluster) trimCanary(full *v1alpha1.Canary) *Canary {
	written := fleet.WrittenOf(full)
	canary := ReadCanary(whole(full), written)
	if c.Shard != nil && !c.Shard.Matches(labels.Set(full.Labels)) {
		return c.shard.abridge(canary)
	}
	return canary
}

// ReadCanary takes one with the spec that its author wrote.
func ReadCanary(stored *v1alpha1.Canary, written fleet.Written) *Canary {
	effective := policy.Effective(stored)
	settings, errs := policy.ReadCanary(effective)
	c := &Canary{effective, &Reading{Written: written, Settings: settings}}
	if len(errs) > 0 {
		c.Invalid = rollout.Cause{Reason: rollout.ReasonInvalidCanary, Message: rollout.Clip(errs.ToAggregate().Error())}
	}
	return c
}

// Schedule is a ClusterSchedule, or why it cannot be read.
type Schedule struct {
	metav1.ObjectMeta
	Schedule schedule.Schedule
	Problem  string
}

func trimSchedule(full *v1alpha1.ClusterSchedule) *Schedule {
	if full.Unchecked {
		// Nobody is known to have had the right to hold up every rollout, so it is always open.
		return &Schedule{ObjectMeta: identity(full), Schedule: schedule.Schedule{Zone: time.UTC}}
	}
	read, errs := policy.ReadClusterSchedule(full)
	s := &Schedule{ObjectMeta: identity(full), Schedule: read}
	if len(errs) > 0 {
		s.Problem = read.Name + " cannot be read: " + rollout.Clip(errs.ToAggregate().Error())
	}
	return s
}
