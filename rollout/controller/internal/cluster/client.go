package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/rollout/fleet"
	"github.com/haldane-dev/haldane/rollout/watch"
)

// FieldManager owns the fields that the controller writes.
const FieldManager = fleet.FieldManager

// Fields is a piece of JSON. In a merge patch, nil removes a key.
type Fields = map[string]any

// PatchOp is one operation of a JSON patch.
type PatchOp struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value,omitzero"`
}

// Set is the operation that gives a path a value, whether or not it has one.
func Set(path string, value any) PatchOp { return PatchOp{"add", path, value} }

// Merging is the merge patch that sets the given keys, and then Haldane's own. Of those, one with an empty value is removed.
func Merging(given, own map[string]string) Fields {
	patch := Fields{}
	for key, value := range given {
		patch[key] = value
	}
	for key, value := range own {
		patch[key] = value
		if value == "" {
			patch[key] = nil
		}
	}
	return patch
}

// Client makes all the requests for one app, within its namespace. It remembers each write until the caches
// have seen it, so that no step need be taken on an older view. Only one step uses it at a time.
type Client struct {
	cluster   *Cluster
	namespace string
	// unseen has, for each write, what reports that it has been seen.
	unseen []func() bool
}

// NewClient returns a client for a namespace.
func (c *Cluster) NewClient(namespace string) *Client {
	return &Client{cluster: c, namespace: namespace}
}

// CaughtUp reports whether the caches have seen every write.
func (c *Client) CaughtUp() bool {
	return !slices.ContainsFunc(c.unseen, func(seen func() bool) bool { return !seen() })
}

// Forget begins a step. It is for a client that has caught up.
func (c *Client) Forget() { c.unseen = nil }

// Wrote reports whether this step has written anything that is cached.
func (c *Client) Wrote() bool { return len(c.unseen) > 0 }

func (c *Client) sourceOf(kind schema.GroupVersionKind) *source {
	found, _ := c.cluster.sources.Load(kind.GroupKind())
	s, _ := found.(*source)
	return s
}

// write makes a request that stores the object, and leaves the answer in it.
func (c *Client) write(object client.Object, request func(client.Client) error) error {
	api := client.WithFieldOwner(c.cluster.API, FieldManager)
	kind, err := api.GroupVersionKindFor(object)
	if err != nil {
		return err
	}
	object.SetNamespace(c.namespace)
	if err := request(api); err != nil {
		return err
	}
	c.await(kind, object)
	return nil
}

// send is write for the requests that are made most. It has only the metadata sent back, and reads it once.
// The client library would read the whole object three times.
func (c *Client) send(ctx context.Context, request *rest.Request, kind schema.GroupVersionKind, path ...string) (*wireMeta, error) {
	resource, err := c.cluster.resourceOf(kind)
	if err != nil {
		return nil, err
	}
	result := request.AbsPath(watch.Path(resource, c.namespace)).Suffix(path...).Param("fieldManager", FieldManager).SetHeader("Accept", watch.AcceptMetadata).Do(ctx)
	if err := result.Error(); err != nil {
		return nil, err
	}
	var stored struct {
		Metadata wireMeta `json:"metadata"`
	}
	answer, _ := result.Raw() // it has no error
	if err := watch.Decode(answer, &stored); err != nil {
		return nil, err
	}
	c.await(kind, &stored.Metadata)
	return &stored.Metadata, nil
}

// await remembers a write, given the object as it was stored.
func (c *Client) await(kind schema.GroupVersionKind, stored metav1.Object) {
	s, version := c.sourceOf(kind), stored.GetResourceVersion()
	if s != nil && version != "" && (s.label == "" || stored.GetLabels()[s.label] != "") {
		c.unseen = append(c.unseen, func() bool { return s.HasSeen(version) || s.stopped.Load() })
	}
}

// resourceOf asks the client's mapper only for a kind that is not watched, since that goes through every API group.
func (c *Cluster) resourceOf(kind schema.GroupVersionKind) (schema.GroupVersionResource, error) {
	if s, watched := c.sources.Load(kind.GroupKind()); watched {
		return s.(*source).Resource().WithVersion(kind.Version), nil
	}
	mapping, err := c.API.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return schema.GroupVersionResource{}, err
	}
	return mapping.Resource, nil
}

// Create stores a new object.
func (c *Client) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	return c.write(object, func(api client.Client) error { return api.Create(ctx, object, options...) })
}

// Update fails if the object has changed since it was read.
func (c *Client) Update(ctx context.Context, object client.Object, options ...client.UpdateOption) error {
	return c.write(object, func(api client.Client) error { return api.Update(ctx, object, options...) })
}

// UpdateStatus fails if the object has changed since it was read.
func (c *Client) UpdateStatus(ctx context.Context, object client.Object) error {
	return c.write(object, func(api client.Client) error { return api.Status().Update(ctx, object) })
}

// Apply applies server-side, and takes the fields from whoever owns them.
func (c *Client) Apply(ctx context.Context, object *unstructured.Unstructured, manager client.FieldOwner) error {
	return c.write(object, func(api client.Client) error {
		return api.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), manager, client.ForceOwnership)
	})
}

// Patch sends Fields as a merge patch, and a list of PatchOp as a JSON patch.
func (c *Client) Patch(ctx context.Context, kind schema.GroupVersionKind, name string, patch any) error {
	_, err := c.patch(ctx, kind, name, patch)
	return err
}

func (c *Client) patch(ctx context.Context, kind schema.GroupVersionKind, name string, patch any) (*wireMeta, error) {
	patchType := types.JSONPatchType
	if _, merges := patch.(Fields); merges {
		patchType = types.MergePatchType
	}
	text, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	return c.send(ctx, c.cluster.Watcher.Patch(patchType).Body(text), kind, name)
}

func (c *Client) named(kind schema.GroupVersionKind, name string) *metav1.PartialObjectMetadata {
	object := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: c.namespace, Name: name}}
	object.SetGroupVersionKind(kind)
	return object
}

// Remove deletes that very object, if it is still there.
func (c *Client) Remove(ctx context.Context, kind schema.GroupVersionKind, object metav1.Object) error {
	return c.Delete(ctx, kind, object.GetName(), client.Preconditions{UID: new(object.GetUID())})
}

// Delete deletes whatever has the name, if anything does.
func (c *Client) Delete(ctx context.Context, kind schema.GroupVersionKind, name string, options ...client.DeleteOption) error {
	s := c.sourceOf(kind)
	var cached metav1.Object
	if s != nil {
		cached = s.find(c.namespace, name)
	}
	options = append(options, client.PropagationPolicy(metav1.DeletePropagationBackground))
	if err := client.IgnoreNotFound(c.cluster.API.Delete(ctx, c.named(kind, name), options...)); err != nil {
		return err
	}
	// One that waits for a finalizer is as gone as a request can make it.
	if cached != nil && cached.GetDeletionTimestamp() == nil {
		c.unseen = append(c.unseen, func() bool {
			now := s.find(c.namespace, name)
			return now == nil || now.GetUID() != cached.GetUID() || now.GetDeletionTimestamp() != nil || s.stopped.Load()
		})
	}
	return nil
}

// Evict asks for a pod to be replaced. It is no error that a disruption budget says to wait.
func (c *Client) Evict(ctx context.Context, name string) error {
	pod := metav1.ObjectMeta{Namespace: c.namespace, Name: name}
	err := c.cluster.API.SubResource("eviction").Create(ctx, &corev1.Pod{ObjectMeta: pod}, &policyv1.Eviction{ObjectMeta: pod})
	if apierrors.IsTooManyRequests(err) {
		return nil
	}
	return err
}

// Get asks the API server, for what the caches keep too little of.
func (c *Client) Get(ctx context.Context, name string, into client.Object) error {
	return c.cluster.API.Get(ctx, client.ObjectKey{Namespace: c.namespace, Name: name}, into)
}

// Fetch is Get for every field of any kind, known to this build or not. It returns nil with an error.
func (c *Client) Fetch(ctx context.Context, kind schema.GroupVersionKind, name string) (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kind)
	if err := c.Get(ctx, name, object); err != nil {
		return nil, err
	}
	return object, nil
}

// List asks the API server, for what is not watched.
func (c *Client) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	return c.cluster.API.List(ctx, into, append(options, client.InNamespace(c.namespace))...)
}

// KindOf returns the kind of exactly this resource, which must be one that lies in a namespace: rights are given by resource.
func (c *Client) KindOf(resource schema.GroupVersionResource) (schema.GroupVersionKind, error) {
	mapper := c.cluster.API.RESTMapper()
	kinds, err := mapper.KindsFor(resource)
	if err != nil && !meta.IsNoMatchError(err) {
		return schema.GroupVersionKind{}, err
	}
	for _, kind := range kinds {
		mapping, err := mapper.RESTMapping(kind.GroupKind(), kind.Version)
		if err == nil && mapping.Resource == resource && mapping.Scope.Name() == meta.RESTScopeNameNamespace {
			return kind, nil
		}
	}
	return schema.GroupVersionKind{}, apierrors.NewNotFound(resource.GroupResource(), "")
}

// Outdated reports whether a write failed only because the cluster had moved on.
func Outdated(err error) bool {
	return errors.Is(err, errReloading) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) ||
		apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}

// Refusal is a write that Haldane itself will not make.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Refused reports whether the API server, a policy behind it or Haldane turned a request down for good.
func Refused(err error) bool {
	if err == nil {
		return false
	}
	_, own := errors.AsType[Refusal](err)
	return own || (!Outdated(err) && (apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)))
}
