package observation

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
)

const (
	// sameApply is how long before its Canary a release may have begun, and still be taken for part of the same apply.
	sameApply = 30 * time.Second
	// longestMemory is how long a release is compared with the version before a suspect one. After that, its owners have accepted it.
	longestMemory = 24 * time.Hour
	// stableRevisions is how many may return with no canary, as under enforcement.
	stableRevisions = 3
)

// Due reports whether a release has begun that has no record yet. The next step then needs its Change.
func Due(last State, app App) bool {
	current, others := app.Current()
	switch {
	case last.Open() || current.Number <= 1 || current.Revision != app.Template:
		return false
	case last.Outcome != "":
		return current.Name != last.New
	case current.Revision == app.Known:
		return false
	}
	// An upgrade of Kubernetes can rename every revision, so another name is not enough.
	replaced := func(r ReplicaSet) bool { return r.Revision == app.Known || r.Running > 0 }
	return slices.ContainsFunc(others, replaced) || !current.Created.Before(app.Since.Add(-sameApply))
}

// Replaced is the ReplicaSet that served until the release, or zero if it is gone.
func (a App) Replaced() (replaced ReplicaSet) {
	_, others := a.Current()
	for i, r := range others {
		if i == 0 || r.Available > replaced.Available {
			replaced = r
		}
	}
	return replaced
}

// Reused reports whether the current ReplicaSet has run before, so that its age says nothing of the release.
func (s Seen) Reused() bool {
	current, _ := s.Current()
	return current.Created.Before(s.notBefore()) || slices.ContainsFunc(s.History, func(earlier State) bool { return earlier.New == current.Name })
}

// notBefore is the earliest that the present release can have begun.
func (s Seen) notBefore() time.Time {
	times := []time.Time{s.Since.Add(-sameApply)}
	_, others := s.Current()
	for _, r := range others {
		times = append(times, r.Created)
	}
	for _, earlier := range s.History {
		times = append(times, earlier.StartedAt)
	}
	return slices.MaxFunc(times, time.Time.Compare)
}

func begin(last State, seen Seen, now time.Time) Decision {
	current, _ := seen.Current()
	s := State{
		Number: last.Number + 1, Revision: rollout.Revision{Name: current.Revision, HashWithoutRestarts: seen.Change.HashWithoutRestarts},
		New: current.Name, ConfigMaps: seen.Change.ConfigMaps, StartedAt: current.Created, Outcome: v1alpha1.Judging,
	}
	if seen.Reused() {
		// Its oldest pod may be from its earlier run too.
		if s.StartedAt = seen.Change.FirstPod; s.StartedAt.Before(seen.notBefore()) {
			s.StartedAt = now
		}
	}
	suspect := last.Suspect && s.StartedAt.Sub(last.BeforeUntil) < longestMemory
	if replaced := seen.Replaced(); suspect && last.Old != "" {
		s.Previous, s.Old, s.BeforeUntil = last.Previous, last.Old, last.BeforeUntil
	} else {
		s.Previous, s.Old, s.BeforeUntil, s.Undo = replaced.Revision, replaced.Name, s.StartedAt, seen.Change.SetImage
	}
	if seen.named(s.Old).Available > 0 {
		s.BeforeUntil = s.StartedAt
	}
	switch s.Trigger = trigger(s, suspect, seen); s.Trigger {
	case rollout.Restarted:
		return end(s, v1alpha1.NotJudged, rollout.Because(rollout.ReasonRestart, "it only restarts the pods, which needs no canary"), now)
	case rollout.Return:
		s.Previous, s.Old = seen.Replaced().Revision, seen.Replaced().Name
		return end(s, v1alpha1.NotJudged, rollout.Because(rollout.ReasonReturn, "it returns to a version that was stable before, which needs no canary"), now)
	default:
	}
	if current.Available > 0 {
		s.ServingAt = s.StartedAt
	}
	if names := seen.Change.Unusable; len(names) > 0 {
		s.Caveats = []string{fmt.Sprintf("The template %s was skipped, because its metrics do not identify pods.", strings.Join(names, ", "))}
	}
	started := rollout.Because(rollout.ReasonJudging, "revision %s is rolling out, and is judged but not held", s.Revision.Name)
	return Decision{State: s, Notices: []rollout.Notice{{Cause: started}}, Wake: now}
}

// trigger is the one that the release would have had under enforcement. suspect says that the one before it is.
func trigger(s State, suspect bool, seen Seen) rollout.Trigger {
	switch {
	case s.New == s.Old:
		return rollout.Return
	case len(s.ConfigMaps) > 0:
		return rollout.NewRevision
	case seen.Change.OnlyRestarts && suspect:
		return rollout.Retry
	case seen.Change.OnlyRestarts:
		return rollout.Restarted
	}
	var stable []string
	for _, earlier := range seen.History {
		if earlier.Revision.Name == s.Revision.Name && earlier.Suspect && !slices.Contains(stable, s.Revision.Name) {
			return rollout.Retry
		}
		if earlier.Outcome == v1alpha1.WouldPromote || earlier.Trigger == rollout.Return {
			stable = append(stable, earlier.Revision.Name)
		}
		if earlier.Trigger != rollout.Return {
			stable = append(stable, earlier.Previous)
		}
	}
	if stable = slices.Compact(stable); slices.Contains(stable[:min(len(stable), stableRevisions)], s.Revision.Name) {
		return rollout.Return
	}
	return rollout.NewRevision
}
