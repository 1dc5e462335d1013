package controller

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-dev/haldane/rollout"
)

func TestSlotsGoToTheOldestThatWaits(t *testing.T) {
	var woken []string
	s := newSlots(1, func(app types.NamespacedName) { woken = append(woken, app.Name) })
	running := rollout.State{Stage: rollout.Verifying, Phases: []rollout.Phase{{StartedAt: time.Unix(1, 0)}, {}}}
	arrive := func(name string, at int64) bool {
		state := rollout.State{Stage: rollout.Clearing, StartedAt: time.Unix(at, 0)}
		granted := s.claim(types.NamespacedName{Name: name}, state)
		if state.Substage = rollout.Queued; granted {
			state = running
		}
		s.settle(types.NamespacedName{Name: name}, state)
		return granted
	}
	assert.Equal(t, []bool{true, false, false, false}, []bool{arrive("first", 1), arrive("late", 4), arrive("early", 2), arrive("middle", 3)})

	s.settle(types.NamespacedName{Name: "first"}, rollout.State{Stage: rollout.Promoted})
	assert.False(t, arrive("late", 4))
	s.settle(types.NamespacedName{Name: "early"}, rollout.State{}) // its app is deleted
	assert.Equal(t, []string{"early", "middle"}, woken)
	assert.True(t, arrive("middle", 3))
}

func TestOneNamespaceCannotCrowdAnotherOutOfTheSlots(t *testing.T) {
	s, quiet := newSlots(2, nil), types.NamespacedName{Namespace: "quiet", Name: "late"}
	s.taken[types.NamespacedName{Namespace: "busy", Name: "running"}] = true
	s.waiting[types.NamespacedName{Namespace: "busy", Name: "early"}], s.waiting[quiet] = time.Unix(1, 0), time.Unix(2, 0)
	assert.Equal(t, []types.NamespacedName{quiet}, s.next())
}
