package cluster

import (
	"slices"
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

// trimRollout leaves the evidence, the templates and the changes out of an attempt that has ended. They are most of it, and no step reads them.
func (c *Cluster) trimRollout(r *v1alpha1.Rollout) *v1alpha1.Rollout {
	// Another app may wait for a Release's, where they share config.
	if r.Spec.Release == "" && c.leavesOut(OfDeployment(r.Namespace, r.Spec.Deployment)) {
		return nil
	}
	if stage := rollout.Stage(r.Status.Stage); !stage.Active() && stage != rollout.StageObserving {
		if r.Status.Observation != nil {
			r.Status.Observation.Caveats = nil
		}
		r.Spec.Templates, r.Status.Shares, r.Status.Zones = nil, nil, nil
		if o := r.Status.Observation; r.Status.Stage != string(rollout.RolledBack) && (o == nil || o.Outcome != v1alpha1.WouldRollBack) {
			r.Spec.Changes = nil // the Canary's status names those of a bad revision
		}
		for i := range r.Status.Phases {
			r.Status.Phases[i].Evidence = nil
		}
	}
	r.Status.Phases = slices.Clone(r.Status.Phases) // decoding leaves room for as many again
	return whole(r)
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
