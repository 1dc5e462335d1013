// Package watch keeps local copies of Kubernetes objects, cut down to the fields that are read.
package watch

import (
	"context"
	"reflect"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

// Cache holds every watched object of one kind as a T, which callers must not change.
type Cache[T metav1.Object] struct {
	store    *store[T]
	requests cache.ListerWatcher
	resource schema.GroupVersionResource
	failure  *lastError
	// reloads has, for each call of Reload, what is closed once its list is in.
	reloads chan chan struct{}
}

// Wire is a type that the API server's JSON is decoded into.
type Wire[Raw any] interface {
	*Raw
	GetNamespace() string
	GetName() string
	GetResourceVersion() string
}

// New returns a cache that has not started. Each object is decoded into a Raw and kept as trim returns it;
// one for which that returns nil is left out. keys says under which keys ByKey finds it.
func New[Raw any, P Wire[Raw], T metav1.Object](
	client rest.Interface, query Query, trim func(P) T, keys func(T) []string,
) *Cache[T] {
	held := newStore(keys)
	from := source[Raw, P, T]{client, query, trim, &lastError{}, held.lastVersion}
	requests := &cache.ListWatch{ListWithContextFunc: from.list, WatchFuncWithContext: from.watch}
	return &Cache[T]{held, cache.ToListWatcherWithWatchListSemantics(requests, from), query.Resource, from.failure, make(chan chan struct{})}
}

// Metadata returns a cache of names, versions and annotations.
func Metadata(client rest.Interface, query Query) *Cache[*metav1.ObjectMeta] {
	query.MetadataOnly = true
	return New(client, query, func(o *metav1.PartialObjectMetadata) *metav1.ObjectMeta {
		return &metav1.ObjectMeta{Namespace: o.Namespace, Name: o.Name, ResourceVersion: o.ResourceVersion, Annotations: o.Annotations}
	}, func(*metav1.ObjectMeta) []string { return nil })
}

// OnChange calls changed for every object that comes or goes, and with both versions of one that changes.
// The watch waits meanwhile, so it must not block.
func (c *Cache[T]) OnChange(changed func(T)) {
	c.OnChangeUnless(func(T, T) bool { return false }, changed)
}

// OnKeptChange is OnChange without the changes that leave all that is kept as it was, apart from the version.
func OnKeptChange[O any, T interface {
	*O
	metav1.Object
}](c *Cache[T], changed func(T)) {
	c.OnChangeUnless(func(before, after T) bool {
		renumbered := T(new(*before))
		renumbered.SetResourceVersion(after.GetResourceVersion())
		return reflect.DeepEqual(renumbered, after)
	}, changed)
}

// OnChangeUnless is OnChange without the changes that make no difference to the caller.
func (c *Cache[T]) OnChangeUnless(same func(before, after T) bool, changed func(T)) {
	c.store.handle(func(before, after *T) {
		if before != nil && after != nil && same(*before, *after) {
			return
		}
		for _, side := range []*T{before, after} {
			if side != nil {
				changed(*side)
			}
		}
	})
}

// Follow tells of each object that comes or changes, and of each that goes.
func (c *Cache[T]) Follow(came, went func(T)) {
	c.store.handle(func(before, after *T) {
		if after != nil {
			came(*after)
		} else {
			went(*before)
		}
	})
}

// Get returns the named object, or the zero T.
func (c *Cache[T]) Get(namespace, name string) T {
	return c.store.get(types.NamespacedName{Namespace: namespace, Name: name})
}

// ByKey returns the objects filed under a key, in no order.
func (c *Cache[T]) ByKey(key string) []T { return c.Where(key, func(T) bool { return true }) }

// Where is ByKey for a key with many objects, of which few are wanted. The test must not read the cache.
func (c *Cache[T]) Where(key string, wanted func(T) bool) []T { return c.store.byKey(key, wanted) }

// Edition differs from an earlier answer for the key if the objects that are filed under it do.
func (c *Cache[T]) Edition(key string) uint64 { return c.store.edition(key) }

// All returns every object, in no order.
func (c *Cache[T]) All() []T { return c.store.all() }

// Source is a Cache of any kind.
type Source interface {
	// Run watches until the context ends.
	Run(ctx context.Context)
	// Synced reports whether the first list is in, and has been told.
	Synced() bool
	// HasSeen reports whether the write that gave this resource version is in.
	HasSeen(resourceVersion string) bool
	// Resource names what is watched.
	Resource() schema.GroupResource
	// LastError is why the latest list or watch failed, or nil if it did not.
	LastError() error
}

// Resource implements Source.
func (c *Cache[T]) Resource() schema.GroupResource { return c.resource.GroupResource() }

// LastError implements Source.
func (c *Cache[T]) LastError() error { return c.failure.get() }

// Run implements Source.
func (c *Cache[T]) Run(ctx context.Context) {
	for ctx.Err() == nil {
		watching, stop := context.WithCancel(ctx)
		var reflecting sync.WaitGroup
		reflecting.Go(func() {
			cache.NewReflectorWithOptions(c.requests, &kept{}, c.store, cache.ReflectorOptions{TypeDescription: c.resource.String()}).RunWithContext(watching)
		})
		var listed chan struct{}
		select {
		case listed = <-c.reloads:
		case <-ctx.Done():
		}
		stop()
		reflecting.Wait()
		c.store.closeAfterList(listed)
	}
}

// Reload has every object listed and trimmed again, and waits for that. The cache can be read meanwhile.
func (c *Cache[T]) Reload(ctx context.Context) error {
	listed := make(chan struct{})
	select {
	case c.reloads <- listed:
	case <-ctx.Done():
	}
	select {
	case <-listed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Synced implements Source.
func (c *Cache[T]) Synced() bool { return c.store.listed.Load() }

// HasSeen implements Source.
func (c *Cache[T]) HasSeen(resourceVersion string) bool {
	order, err := resourceversion.CompareResourceVersion(c.store.lastVersion(), resourceVersion)
	return err == nil && order >= 0
}
