package cluster

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/retry"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/watch"
)

// The sections of an object that Haldane may come to own fields of.
const (
	Spec     = "spec"
	Metadata = "metadata"
)

// claims are an object's managed fields, as far as they are read here.
type claims []claim

type claim struct {
	Manager     string `json:"manager"`
	Operation   string `json:"operation"`
	Subresource string `json:"subresource"`
	Time        string `json:"time"`
	// Each of Fields is set where any of that section is owned.
	Fields struct {
		Spec     *struct{} `json:"f:spec"`
		Metadata *struct{} `json:"f:metadata"`
	} `json:"fieldsV1"`
}

func claimsOf(object metav1.Object) (all claims) {
	for _, entry := range object.GetManagedFields() {
		c := claim{Manager: entry.Manager}
		if entry.Manager == FieldManager && entry.FieldsV1 != nil {
			_ = watch.Decode(entry.FieldsV1.GetRawBytes(), &c.Fields) // the API server wrote it
		}
		all = append(all, c)
	}
	return all
}

func (c claim) covers(section string) bool {
	return (section == Spec && c.Fields.Spec != nil) || (section == Metadata && c.Fields.Metadata != nil)
}

// dropping is the patch that takes sections out of Haldane's entries. It is empty where they have none.
func (c claims) dropping(sections ...string) (ops []PatchOp) {
	for i, entry := range c {
		for _, section := range sections {
			if entry.Manager == FieldManager && entry.covers(section) {
				path := fmt.Sprintf("/metadata/managedFields/%d", i)
				ops = append(ops, PatchOp{"test", path + "/manager", FieldManager}, PatchOp{Op: "remove", Path: path + "/fieldsV1/f:" + section})
			}
		}
	}
	return ops
}

func (c claims) onSpec() bool { return len(c.dropping(Spec)) > 0 }

// applied reports whether anyone applies the object server-side, and so would meet Haldane's claims as conflicts.
func (c claims) applied() bool {
	return slices.ContainsFunc(c, func(entry claim) bool {
		return entry.Operation == string(metav1.ManagedFieldsOperationApply) && entry.Subresource == ""
	})
}

// lastWriter names who, other than Haldane, wrote to the spec last.
func (c claims) lastWriter() string {
	writer, latest := "another client", ""
	for _, entry := range c {
		// The times are in UTC, and so sort as text.
		if entry.Manager != FieldManager && entry.Subresource == "" && entry.covers(Spec) && entry.Time != "" && entry.Time >= latest {
			writer, latest = rollout.Clip(entry.Manager), entry.Time
		}
	}
	return writer
}

// PatchAndUnclaim patches an object of the user's. It then drops the ownership of those sections that
// Kubernetes records, or the user's next server-side apply would report a conflict.
func (c *Client) PatchAndUnclaim(ctx context.Context, kind schema.GroupVersionKind, name string, patch any, sections ...string) error {
	patched, err := c.patch(ctx, kind, name, patch)
	if err != nil {
		return err
	}
	return c.dropOwnership(ctx, kind, name, patched, sections)
}

// DropOwnership finishes a PatchAndUnclaim of the spec that was cut short, or left for later.
func (c *Client) DropOwnership(ctx context.Context, kind schema.GroupVersionKind, name string) error {
	return c.dropOwnership(ctx, kind, name, nil, []string{Spec})
}

// DropAllOwnership is DropOwnership for the metadata too.
func (c *Client) DropAllOwnership(ctx context.Context, kind schema.GroupVersionKind, name string) error {
	return c.dropOwnership(ctx, kind, name, nil, []string{Spec, Metadata})
}

// dropOwnership reads the object if it is given none, or if its entries have moved.
func (c *Client) dropOwnership(ctx context.Context, kind schema.GroupVersionKind, name string, known *wireMeta, sections []string) error {
	return retry.OnError(retry.DefaultRetry, apierrors.IsInvalid, func() error {
		if known == nil {
			object := c.named(kind, name)
			if err := c.Get(ctx, name, object); err != nil {
				return err
			}
			known = &wireMeta{Claims: claimsOf(object)}
		}
		held := known.Claims
		known = nil
		if ops := held.dropping(sections...); len(ops) > 0 {
			return c.Patch(ctx, kind, name, ops)
		}
		return nil
	})
}
