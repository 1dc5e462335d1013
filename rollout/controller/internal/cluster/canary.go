package cluster

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"

	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/fleet"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/watch"
)

// Canary is one with its spec read. That spec includes what it inherits from policies.
type Canary struct {
	*metav1.ObjectMeta
	// Deployment, Service and Traffic are what its spec names, and FilledIn is its status's.
	Deployment, Service string
	Traffic             *v1alpha1.Traffic
	FilledIn            *v1alpha1.FilledIn
	// Whole is nil for most of another shard's.
	Whole *v1alpha1.Canary
	*Reading
}

func newCanary(effective *v1alpha1.Canary, reading *Reading) *Canary {
	spec := &effective.Spec
	return &Canary{&effective.ObjectMeta, spec.Deployment, cmp.Or(spec.Service, spec.Deployment), spec.Traffic, &effective.Status.FilledIn, effective, reading}
}

// Object is Whole or, without that, enough of one for its status to be written.
func (c *Canary) Object() *v1alpha1.Canary {
	if c.Whole == nil {
		return &v1alpha1.Canary{ObjectMeta: *c.ObjectMeta}
	}
	return c.Whole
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
		full.Spec, full.Status.FilledIn = before.Written.Spec, *before.FilledIn // so that only one of each is kept
		return newCanary(policy.Effective(whole(full)), before.Reading)
	}
	full.Status.Policy = c.sharedPolicy(full.Status.Policy)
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

// sharedPolicy returns an equal one that other Canaries have too, since most of a fleet's are the same.
func (c *Cluster) sharedPolicy(inForce *v1alpha1.PolicyInForce) *v1alpha1.PolicyInForce {
	if inForce == nil {
		return nil
	}
	text, _ := json.Marshal(inForce) // it was decoded from JSON
	key := sha256.Sum256(text)
	if shared, found := c.policiesInForce.Get(key); found {
		return shared.(*v1alpha1.PolicyInForce)
	}
	c.policiesInForce.Add(key, inForce)
	return inForce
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
	c := newCanary(effective, &Reading{Written: written, Settings: settings})
	if len(errs) > 0 {
		c.Invalid = rollout.Cause{Reason: rollout.ReasonInvalidCanary, Message: rollout.Clip(errs.ToAggregate().Error())}
	}
	return c
}
