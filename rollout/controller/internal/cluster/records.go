package cluster

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/watch"
)

// SaveRollout fails if the Rollout has changed since it was read.
func (c *Client) SaveRollout(ctx context.Context, r *v1alpha1.Rollout) error {
	r.SetGroupVersionKind(c.cluster.Rollouts.GVK)
	// This tells the API server to keep no managed fields, which would be half of an object that has one writer.
	r.ManagedFields = []metav1.ManagedFieldsEntry{{}}
	return c.put(ctx, c.cluster.Rollouts, r)
}

// SaveStatus fails if the Canary has changed since it was read.
func (c *Client) SaveStatus(ctx context.Context, canary *v1alpha1.Canary) error {
	canary.SetGroupVersionKind(c.cluster.Canaries.GVK)
	return c.put(ctx, c.cluster.Canaries, canary, "status")
}

// put is Update for the two kinds that take most writes. It has only the metadata sent back,
// since decoding the whole object again would be half of a write's cost.
func (c *Client) put(ctx context.Context, cached watch.Source, object metav1.Object, subresource ...string) error {
	text, err := json.Marshal(object)
	if err != nil {
		return err
	}
	result := c.cluster.Watcher.Put().AbsPath(watch.Path(cached.Resource().WithVersion(v1alpha1.Version), c.namespace), object.GetName()).
		Suffix(subresource...).Param("fieldManager", FieldManager).SetHeader("Content-Type", runtime.ContentTypeJSON).
		SetHeader("Accept", watch.AcceptMetadata).Body(text).Do(ctx)
	if err := result.Error(); err != nil {
		return err
	}
	var stored struct {
		Metadata struct {
			ResourceVersion string `json:"resourceVersion"`
		} `json:"metadata"`
	}
	answer, _ := result.Raw() // it has no error
	if err := watch.Decode(answer, &stored); err != nil {
		return err
	}
	version := stored.Metadata.ResourceVersion
	object.SetResourceVersion(version)
	c.unseen = append(c.unseen, func() bool { return cached.HasSeen(version) })
	return nil
}
