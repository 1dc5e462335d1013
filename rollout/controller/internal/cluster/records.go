package cluster

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haldane-dev/haldane/config/v1alpha1"
)

// SaveRollout fails if the Rollout has changed since it was read.
func (c *Client) SaveRollout(ctx context.Context, r *v1alpha1.Rollout) error {
	r.SetGroupVersionKind(c.cluster.Rollouts.GVK)
	// This tells the API server to keep no managed fields, which would be half of an object that has one writer.
	r.ManagedFields = []metav1.ManagedFieldsEntry{{}}
	stored, err := c.put(ctx, c.cluster.Rollouts.GVK, r, r.Name)
	if err == nil {
		r.ResourceVersion = stored.ResourceVersion
	}
	return err
}

// SaveStatus fails if the Canary has changed since it was read.
func (c *Client) SaveStatus(ctx context.Context, canary *v1alpha1.Canary, status v1alpha1.CanaryStatus) error {
	// The API server passes over the spec. Any other field that was left out would lose its owner.
	update := struct {
		metav1.TypeMeta   `json:",inline"`
		metav1.ObjectMeta `json:"metadata"`
		Unchecked         bool                   `json:"unchecked,omitempty"`
		Status            *v1alpha1.CanaryStatus `json:"status"`
	}{ObjectMeta: canary.ObjectMeta, Unchecked: canary.Unchecked, Status: &status}
	update.SetGroupVersionKind(c.cluster.Canaries.GVK)
	_, err := c.put(ctx, c.cluster.Canaries.GVK, &update, canary.Name, "status")
	return err
}

func (c *Client) put(ctx context.Context, kind schema.GroupVersionKind, object any, path ...string) (*wireMeta, error) {
	text, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	return c.send(ctx, c.cluster.Watcher.Put().SetHeader("Content-Type", runtime.ContentTypeJSON).Body(text), kind, path...)
}
