package fakeapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func (s *Server) serve(e *Exchange) (io.ReadCloser, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r, stored := e.Request, s.objects[key{e.Kind, e.Name}]
	switch {
	case r.Verb == "watch":
		return s.watch(r)
	case r.Verb == "list":
		return bodyOf(s.listFor(r)), nil
	case r.Kind == "SelfSubjectAccessReview":
		return s.review(r)
	case r.Kind == "Event":
		// Events are only logged. Their names come from the clock, which stands still in a test.
		return bodyOf(fields{"apiVersion": "v1", "kind": "Event", "metadata": fields{"name": r.Name}}), nil
	case stored == nil && !r.mayCreate():
		return nil, apierrors.NewNotFound(r.Resource.GroupResource(), r.Name)
	case r.Verb == "get":
		return bodyOf(r.view(stored)), nil
	case r.Verb == "delete" || r.Subresource == "eviction":
		if err := r.checkPreconditions(stored); err != nil {
			return nil, err
		}
		if !r.DryRun {
			if bytes.Contains(r.Body, []byte(metav1.DeletePropagationOrphan)) {
				s.orphan(stored)
			}
			s.remove(stored)
			e.Before = stored
		}
		return bodyOf(fields{"apiVersion": "v1", "kind": "Status", "status": metav1.StatusSuccess}), nil
	}
	update, err := r.update(stored)
	if err != nil {
		return nil, err
	}
	s.addDefaults(update)
	if !r.DryRun {
		update = s.put(update)
		e.Before, e.After = stored, update
	}
	return bodyOf(r.view(update)), nil
}

func (s *Server) listFor(r Request) fields {
	items := []fields{}
	for _, o := range s.list(r.selects) {
		items = append(items, r.view(o))
	}
	kind, _, _ := strings.Cut(r.Kind, ".")
	list := fields{"apiVersion": r.Resource.GroupVersion().String(), "kind": kind + "List"}
	if r.metadataOnly() {
		list = fields{"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadataList"}
	}
	list["metadata"], list["items"] = fields{"resourceVersion": s.version()}, items
	return list
}

func (s *Server) review(r Request) (io.ReadCloser, error) {
	var review authorizationv1.SelfSubjectAccessReview
	if err := json.Unmarshal(r.Body, &review); err != nil {
		return nil, err
	}
	asked := review.Spec.ResourceAttributes
	review.Status.Allowed = s.allows(asked.Verb, asked.Group, asked.Resource, asked.Subresource)
	return bodyOf(review), nil
}

func (r Request) patchType() types.PatchType {
	return types.PatchType(r.http.Header.Get("Content-Type"))
}

func (r Request) applies() bool { return r.patchType() == types.ApplyYAMLPatchType }

func (r Request) mayCreate() bool { return r.Subresource == "" && (r.Verb == "create" || r.applies()) }

func (r Request) conflict() error {
	return apierrors.NewConflict(r.Resource.GroupResource(), r.Name, errors.New("the object has been modified"))
}

func (r Request) checkPreconditions(stored *Object) error {
	var options metav1.DeleteOptions
	if err := json.Unmarshal(r.Body, &options); err != nil || options.Preconditions == nil {
		return err
	}
	uid, version := options.Preconditions.UID, options.Preconditions.ResourceVersion
	if (uid != nil && *uid != stored.GetUID()) || (version != nil && *version != stored.GetResourceVersion()) {
		return r.conflict()
	}
	return nil
}

// update returns the object as a write would leave it.
func (r Request) update(stored *Object) (*Object, error) {
	update, err := r.edit(stored)
	switch {
	case err != nil:
		return nil, apierrors.NewInvalid(schema.GroupKind{Kind: r.Kind}, r.Name, field.ErrorList{field.InternalError(nil, err)})
	case update.GetAPIVersion() != r.Resource.GroupVersion().String() || keyOf(update) != key{r.Kind, r.Name}:
		return nil, apierrors.NewBadRequest("the object is not the one that the URL names")
	case stored == nil && update.GetResourceVersion() != "":
		return nil, apierrors.NewBadRequest("a new object may have no resourceVersion")
	case stored == nil:
	case r.Verb == "create":
		return nil, apierrors.NewAlreadyExists(r.Resource.GroupResource(), r.Name)
	case update.GetResourceVersion() != stored.GetResourceVersion(), update.GetUID() != "" && update.GetUID() != stored.GetUID():
		return nil, r.conflict()
	case r.Subresource == "status":
		return withStatus(stored, update.Object["status"]), nil
	}
	if hasStatusSubresource(r.Kind) {
		delete(update.Object, "status")
		if stored != nil {
			update.Object["status"] = stored.Object["status"]
		}
	}
	operation := metav1.ManagedFieldsOperationUpdate
	if r.applies() {
		operation = metav1.ManagedFieldsOperationApply
	}
	claim(stored, update, r.http.URL.Query().Get("fieldManager"), operation)
	return update, nil
}

// edit takes a server-side apply for a merge, and so removes no field.
func (r Request) edit(stored *Object) (*Object, error) {
	switch {
	case r.Verb != "patch" || stored == nil:
		return decode(r.Body)
	case r.patchType() != types.JSONPatchType:
		return merge(stored, r.Body)
	}
	patch, err := jsonpatch.DecodePatch(r.Body)
	if err != nil {
		return nil, err
	}
	text, err := patch.Apply(encode(stored.Object))
	if err != nil {
		return nil, err
	}
	return decode(text)
}

func withStatus(o *Object, status any) *Object {
	o = o.DeepCopy()
	o.Object["status"] = status
	return o
}
