package watch

import (
	"slices"
	"sync"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// store is what client-go's reflector fills. An informer's would pass each change through three more goroutines,
// and keep a set for each key, though most keys have one object.
type store[T metav1.Object] struct {
	keys func(T) []string

	// feeding is held while a change is stored and told, so that handlers hear of changes in order.
	feeding  sync.Mutex
	handlers []handler[T]
	awaiting []chan struct{}

	mu      sync.RWMutex
	objects map[types.NamespacedName]*slot[T]
	filed   map[string]shelf[T]
	// edits counts the changes to any shelf.
	edits uint64
	// version is that of the last list or change.
	version string
	listed  atomic.Bool
}

func newStore[T metav1.Object](keys func(T) []string) *store[T] {
	return &store[T]{keys: keys, objects: map[types.NamespacedName]*slot[T]{}, filed: map[string]shelf[T]{}}
}

// slot lets an object be replaced with no change to the keys that it is filed under.
type slot[T any] struct{ object T }

// shelf has the objects of one key. Its edition is the store's count of edits when it last changed.
type shelf[T any] struct {
	slots   []*slot[T]
	edition uint64
}

// handler is given nil for the side on which the object is not in the store.
type handler[T any] func(before, after *T)

func nameOf(object metav1.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
}

// Add implements cache.ReflectorStore, as do Update, Delete, Replace and Resync.
func (s *store[T]) Add(item any) error { return s.Update(item) }

func (s *store[T]) Update(item any) error {
	object := item.(*kept).Object
	s.change(func(tell handler[T]) { tell(s.put(object)) }, object.GetResourceVersion())
	return nil
}

func (s *store[T]) Delete(item any) error {
	object := item.(*kept).Object
	s.change(func(tell handler[T]) { tell(s.remove(nameOf(object)), nil) }, object.GetResourceVersion())
	return nil
}

func (s *store[T]) Replace(items []any, version string) error {
	s.change(func(tell handler[T]) {
		listed := make(map[types.NamespacedName]bool, len(items))
		for _, item := range items {
			object := item.(*kept).Object
			listed[nameOf(object)] = true
			tell(s.put(object))
		}
		for name := range s.objects {
			if !listed[name] {
				tell(s.remove(name), nil)
			}
		}
	}, version)
	s.listed.Store(true)
	s.feeding.Lock()
	defer s.feeding.Unlock()
	for _, awaited := range s.awaiting {
		close(awaited)
	}
	s.awaiting = nil
	return nil
}

func (s *store[T]) closeAfterList(awaited chan struct{}) {
	s.feeding.Lock()
	defer s.feeding.Unlock()
	if awaited != nil {
		s.awaiting = append(s.awaiting, awaited)
	}
}

func (s *store[T]) Resync() error { return nil }

// Bookmark implements cache.ReflectorBookmarkStore.
func (s *store[T]) Bookmark(version string) error {
	s.change(func(handler[T]) {}, version)
	return nil
}

// change makes all of an edit visible at once, and only then tells the handlers, which may read the store.
func (s *store[T]) change(edit func(tell handler[T]), version string) {
	s.feeding.Lock()
	defer s.feeding.Unlock()
	var changes [][2]*T
	s.mu.Lock()
	edit(func(before, after *T) {
		if before != nil || after != nil {
			changes = append(changes, [2]*T{before, after})
		}
	})
	s.version = version
	s.mu.Unlock()
	for _, change := range changes {
		for _, handle := range s.handlers {
			handle(change[0], change[1])
		}
	}
}

func (s *store[T]) put(object metav1.Object) (before, after *T) {
	name := nameOf(object)
	if _, skip := object.(leftOut); skip {
		return s.remove(name), nil
	}
	after = new(object.(T))
	held, keys := s.objects[name], s.keys(*after)
	if held != nil && slices.Equal(s.keys(held.object), keys) {
		before, held.object = new(held.object), *after
		for _, key := range keys {
			s.file(key, s.filed[key].slots)
		}
		return before, after
	}
	before, held = s.remove(name), &slot[T]{*after}
	s.objects[name] = held
	for i, key := range keys {
		if !slices.Contains(keys[:i], key) {
			s.file(key, append(s.filed[key].slots, held))
		}
	}
	return before, after
}

func (s *store[T]) remove(name types.NamespacedName) (before *T) {
	held := s.objects[name]
	if held == nil {
		return nil
	}
	delete(s.objects, name)
	for _, key := range s.keys(held.object) {
		s.file(key, slices.DeleteFunc(s.filed[key].slots, func(other *slot[T]) bool { return other == held }))
	}
	return &held.object
}

func (s *store[T]) file(key string, slots []*slot[T]) {
	if s.edits++; len(slots) == 0 {
		delete(s.filed, key)
	} else {
		s.filed[key] = shelf[T]{slots, s.edits}
	}
}

func (s *store[T]) edition(key string) uint64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.filed[key].edition
}

// handle adds a handler, and first tells it of all that is stored.
func (s *store[T]) handle(h handler[T]) {
	s.feeding.Lock()
	defer s.feeding.Unlock()
	s.handlers = append(s.handlers, h)
	for _, object := range s.all() {
		h(nil, &object)
	}
}

func (s *store[T]) get(name types.NamespacedName) (object T) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if held := s.objects[name]; held != nil {
		return held.object
	}
	return object
}

func (s *store[T]) byKey(key string, wanted func(T) bool) (found []T) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, held := range s.filed[key].slots {
		if wanted(held.object) {
			found = append(found, held.object)
		}
	}
	return found
}

func (s *store[T]) all() []T {
	s.mu.RLock()
	defer s.mu.RUnlock()
	found := make([]T, 0, len(s.objects))
	for _, held := range s.objects {
		found = append(found, held.object)
	}
	return found
}

func (s *store[T]) lastVersion() string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.version
}
