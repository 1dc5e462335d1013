package controller

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/haldane-dev/haldane/rollout"
)

// slots caps the canaries that run at once, and lets the rest in by age. A restart fills it again from the Rollouts.
type slots struct {
	// most is 0 for no cap.
	most int
	wake func(task)

	mu      sync.Mutex
	taken   map[task]bool
	waiting map[task]time.Time
	peak    int
	peakAt  time.Time
}

func newSlots(most int, wake func(task)) *slots {
	return &slots{most: most, wake: wake, taken: map[task]bool{}, waiting: map[task]time.Time{}}
}

// claim reports whether an attempt that is about to start may. The step's settle must follow.
func (s *slots) claim(t task, state rollout.State) (granted bool) {
	if s.most == 0 || state.Stage != rollout.Clearing {
		return true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting[t] = state.StartedAt; !s.taken[t] && !slices.Contains(s.next(), t) {
		return false
	}
	delete(s.waiting, t)
	s.taken[t] = true
	return true
}

// next lists those for whom there is room.
func (s *slots) next() []task {
	room := s.most - len(s.taken)
	if room <= 0 {
		return nil
	}
	queue := slices.SortedFunc(maps.Keys(s.waiting), func(x, y task) int {
		return cmp.Or(s.waiting[x].Compare(s.waiting[y]), cmp.Compare(x.namespace, y.namespace), cmp.Compare(x.name, y.name))
	})
	return queue[:min(room, len(queue))]
}

// busiest is the most canaries that have lately run at once. The last of a burst still wait behind the work of the first.
func (s *slots) busiest(now time.Time) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.taken) >= s.peak || now.Sub(s.peakAt) > mostPatience {
		s.peak, s.peakAt = len(s.taken), now
	}
	return s.peak
}

// settle notes what a state needs, and wakes those whose turn that brings.
func (s *slots) settle(t task, state rollout.State) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, waited := s.waiting[t]
	held := s.taken[t]
	delete(s.waiting, t)
	delete(s.taken, t)
	switch {
	case state.RunsCanary():
		s.taken[t] = true
	case state.Wait.Reason == rollout.ReasonQueued:
		s.waiting[t] = state.StartedAt
	}
	if _, waits := s.waiting[t]; held && !s.taken[t] || waited && !waits {
		for _, next := range s.next() {
			s.wake(next)
		}
	}
}
