package controller

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
)

// claims are an object's managed fields, as far as they are read here.
type claims []struct {
	Manager     string       `json:"manager"`
	Operation   string       `json:"operation"`
	Subresource string       `json:"subresource"`
	Time        string       `json:"time"`
	Fields      claimedParts `json:"fieldsV1"`
}

// claimedParts is set where any of a section is claimed.
type claimedParts struct {
	Spec     *struct{} `json:"f:spec"`
	Metadata *struct{} `json:"f:metadata"`
}

// disclaimer is the patch that takes sections out of Haldane's entries. It is empty where they have none.
func (c claims) disclaimer(sections ...string) (ops []patchOp) {
	for i, entry := range c {
		for _, section := range sections {
			if entry.Manager == fieldManager && (section == "spec" && entry.Fields.Spec != nil || section == "metadata" && entry.Fields.Metadata != nil) {
				path := fmt.Sprintf("/metadata/managedFields/%d", i)
				ops = append(ops, patchOp{"test", path + "/manager", fieldManager}, patchOp{Op: "remove", Path: path + "/fieldsV1/f:" + section})
			}
		}
	}
	return ops
}

func (c claims) onSpec() bool { return len(c.disclaimer("spec")) > 0 }

// applied reports whether anyone applies the object server-side, and so would meet Haldane's claims as conflicts.
func (c claims) applied() bool {
	for _, entry := range c {
		if entry.Operation == string(metav1.ManagedFieldsOperationApply) && entry.Subresource == "" {
			return true
		}
	}
	return false
}

// lastWriter names who, other than Haldane, wrote to the spec last.
func (c claims) lastWriter() string {
	writer, latest := "another writer", ""
	for _, entry := range c {
		// The times are in UTC, and so sort as text.
		if entry.Manager != fieldManager && entry.Subresource == "" && entry.Fields.Spec != nil && entry.Time != "" && entry.Time >= latest {
			writer, latest = clip(entry.Manager), entry.Time
		}
	}
	return writer
}

// borrow patches an object of the user's, then gives up the claim on its spec that Kubernetes
// records, or the user's next server-side apply would report a conflict.
func (w writer) borrow(ctx context.Context, name string, patch any) error {
	return w.borrowSections(ctx, name, patch, "spec")
}

func (w writer) borrowSections(ctx context.Context, name string, patch any, sections ...string) error {
	object, err := w.patch(ctx, name, patch)
	if err != nil {
		return err
	}
	_, err = w.disclaim(ctx, name, object, sections...)
	return err
}

// disclaim gives up Haldane's claim on sections of an object, which it reads if it is given none or that has changed.
func (w writer) disclaim(ctx context.Context, name string, object *wireMeta, sections ...string) (wrote bool, err error) {
	err = retry.OnError(retry.DefaultRetry, apierrors.IsInvalid, func() (err error) {
		if object == nil {
			if object, err = w.metadata(ctx, name); err != nil {
				return err
			}
		}
		ops := object.Claims.disclaimer(sections...)
		if object, wrote = nil, len(ops) > 0; wrote {
			_, err = w.patch(ctx, name, ops)
		}
		return err
	})
	return wrote && err == nil, err
}
