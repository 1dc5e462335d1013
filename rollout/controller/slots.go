package controller

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-dev/haldane/rollout"
)

// slots caps the canaries that run at once, and lets the rest in by turns. A restart fills it again from the Rollouts.
type slots struct {
	// most is 0 for no cap.
	most int
	wake func(types.NamespacedName)

	mu      sync.Mutex
	taken   map[types.NamespacedName]bool
	waiting map[types.NamespacedName]time.Time
}

func newSlots(most int, wake func(types.NamespacedName)) *slots {
	return &slots{most: most, wake: wake, taken: map[types.NamespacedName]bool{}, waiting: map[types.NamespacedName]time.Time{}}
}

// claim reports whether an attempt that is about to start may. The step's settle must follow.
func (s *slots) claim(app types.NamespacedName, state rollout.State) (granted bool) {
	if s.most == 0 || state.Stage != rollout.Clearing {
		return true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiting[app] = state.StartedAt
	if !s.taken[app] && !slices.Contains(s.next(), app) {
		return false
	}
	delete(s.waiting, app)
	s.taken[app] = true
	return true
}

// next lists those for whom there is room. The namespace that has the fewest goes first, so that none can crowd the others out.
func (s *slots) next() (admitted []types.NamespacedName) {
	held, queue := map[string]int{}, slices.Collect(maps.Keys(s.waiting))
	for app := range s.taken {
		held[app.Namespace]++
	}
	for len(queue) > 0 && len(s.taken)+len(admitted) < s.most {
		first := slices.MinFunc(queue, func(x, y types.NamespacedName) int {
			return cmp.Or(cmp.Compare(held[x.Namespace], held[y.Namespace]), s.waiting[x].Compare(s.waiting[y]),
				cmp.Compare(x.Namespace, y.Namespace), cmp.Compare(x.Name, y.Name))
		})
		held[first.Namespace]++
		admitted, queue = append(admitted, first), slices.DeleteFunc(queue, func(app types.NamespacedName) bool { return app == first })
	}
	return admitted
}

// settle notes what a state needs, and wakes those whose turn that brings.
func (s *slots) settle(app types.NamespacedName, state rollout.State) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, waited := s.waiting[app]
	held := s.taken[app]
	delete(s.waiting, app)
	delete(s.taken, app)
	switch {
	case state.RunsCanary():
		s.taken[app] = true
	case state.Queued():
		s.waiting[app] = state.StartedAt
	}
	if _, waits := s.waiting[app]; (held && !s.taken[app]) || (waited && !waits) {
		for _, next := range s.next() {
			s.wake(next)
		}
	}
}
