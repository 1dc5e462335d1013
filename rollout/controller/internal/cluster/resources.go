package cluster

import (
	"crypto/sha256"
	"encoding/json"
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
	source  [sha256.Size]byte
}

func (c *Cluster) trimCanary(full *v1alpha1.Canary) *Canary {
	// Most changes are to the status, and need no second reading.
	before, source := c.Canaries.Get(full.Namespace, full.Name), sourceOf(full)
	if before != nil && before.source == source && !before.Foreign {
		full.Spec = before.Written.Spec // so that only one is kept
		return &Canary{policy.Effective(whole(full)), before.Reading}
	}
	written := fleet.WrittenOf(full)
	canary := ReadCanary(whole(full), written)
	canary.source = source
	if c.Shard != nil && !c.Shard.Matches(labels.Set(full.Labels)) {
		return c.shard.abridge(canary)
	}
	return canary
}

// sourceOf sums up all of a Canary that its reading may depend on.
func sourceOf(c *v1alpha1.Canary) [sha256.Size]byte {
	owners := slices.DeleteFunc(slices.Clone(c.ManagedFields), func(entry metav1.ManagedFieldsEntry) bool { return entry.Subresource != "" })
	text, _ := json.Marshal([]any{c.UID, &c.Spec, c.Labels, c.Annotations, owners, c.Unchecked, c.Status.FilledIn}) // it was decoded from JSON
	return sha256.Sum256(text)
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
