package records

import (
	"context"
	"sync"
)

// memory keeps records for as long as the process lives.
type memory struct {
	mu      sync.Mutex
	version uint64
	heads   map[Key]Head
	bodies  map[Key][]byte
}

// OpenMemory returns a store that no other process shares.
func OpenMemory(limits Limits) *Store {
	return newStore(&memory{heads: map[Key]Head{}, bodies: map[Key][]byte{}}, limits)
}

func (m *memory) get(_ context.Context, key Key) (Head, []byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if head, found := m.heads[key]; found {
		return head, m.bodies[key], nil
	}
	return Head{}, nil, ErrNotFound
}

func (m *memory) put(_ context.Context, head Head, data []byte) (uint64, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.heads[head.Key].Version != head.Version {
		return 0, ErrConflict
	}
	m.version++
	head.Version = m.version
	m.heads[head.Key], m.bodies[head.Key] = head, data
	return head.Version, nil
}

func (m *memory) delete(_ context.Context, head Head) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if stored, found := m.heads[head.Key]; found && stored.Version != head.Version {
		return ErrConflict
	}
	delete(m.heads, head.Key)
	delete(m.bodies, head.Key)
	return nil
}
