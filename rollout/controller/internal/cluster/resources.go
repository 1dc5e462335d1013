package cluster

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/fleet"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/schedule"
	"github.com/haldane-dev/haldane/rollout/watch"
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

// wireCanary leaves for later what a change of the status alone need not have read.
type wireCanary struct {
	Metadata struct {
		metav1.ObjectMeta
		Owners []jsontext.Value `json:"managedFields"`
	} `json:"metadata"`
	Unchecked bool                  `json:"unchecked"`
	Spec      jsontext.Value        `json:"spec"`
	Status    v1alpha1.CanaryStatus `json:"status"`
}

func (c *wireCanary) GetNamespace() string       { return c.Metadata.Namespace }
func (c *wireCanary) GetName() string            { return c.Metadata.Name }
func (c *wireCanary) GetResourceVersion() string { return c.Metadata.ResourceVersion }

func (c *Cluster) trimCanary(raw *wireCanary) *Canary {
	full := &v1alpha1.Canary{ObjectMeta: raw.Metadata.ObjectMeta, Unchecked: raw.Unchecked, Status: raw.Status}
	// Most changes are to the status, and need no second reading.
	before, source := c.Canaries.Get(full.Namespace, full.Name), raw.source()
	if before != nil && before.source == source && !before.Foreign {
		full.Spec = before.Written.Spec // so that only one is kept
		return &Canary{policy.Effective(whole(full)), before.Reading}
	}
	errs := []error{watch.Decode(raw.Spec, &full.Spec)}
	full.ManagedFields = make([]metav1.ManagedFieldsEntry, len(raw.Metadata.Owners))
	for i, entry := range raw.Metadata.Owners {
		errs = append(errs, watch.Decode(entry, &full.ManagedFields[i]))
	}
	written := fleet.WrittenOf(full)
	canary := ReadCanary(whole(full), written)
	if err := errors.Join(errs...); err != nil {
		canary.Invalid = rollout.Cause{Reason: rollout.ReasonInvalidCanary, Message: rollout.Clip(err.Error())}
	}
	canary.source = source
	if c.Shard != nil && !c.Shard.Matches(labels.Set(full.Labels)) {
		return c.shard.abridge(canary)
	}
	return canary
}

// source sums up all of a Canary that its reading may depend on.
func (c *wireCanary) source() (digest [sha256.Size]byte) {
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode([]any{c.Metadata.UID, c.Metadata.Labels, c.Metadata.Annotations, c.Unchecked, &c.Status.FilledIn}) // it was decoded from JSON
	sum.Write(c.Spec)
	for _, entry := range c.Metadata.Owners {
		if !bytes.Contains(entry, []byte(`"subresource":"status"`)) {
			sum.Write(entry)
		}
	}
	return [sha256.Size]byte(sum.Sum(digest[:0]))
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
