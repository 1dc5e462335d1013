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
	// mostlyBeside is the share of the evidence from which a comparison counts as side by side.
	mostlyBeside = 0.8
	// A load outside these multiples of the one before has changed by more than it drifts in minutes.
	lessLoad, moreLoad = 0.8, 1.3
	// lostLoad is the multiple under which too many requests are missing for a pass.
	lostLoad = 0.5
	// A time before that is shorter than shortPast shows little of how the app varies. One that ended
	// more than farPast before the release was another time of day.
	shortPast, farPast = 5 * time.Minute, time.Hour
)

func (a Analysis) sideBySide() bool { return a.Beside >= mostlyBeside }

// weigh says what a verdict rests on, and how sure it is.
func (f *facts) weigh(s *State, e ending) {
	a, doubts := f.seen.Analysis, slices.Clone(s.Caveats)
	switch {
	case e.byPods:
		s.Basis, s.Confidence, s.Caveats = v1alpha1.PodHealth, v1alpha1.HighConfidence, nil
		return
	case a.sideBySide():
		if s.Basis, s.Confidence = v1alpha1.SideBySide, v1alpha1.HighConfidence; len(doubts) > 0 {
			s.Confidence = v1alpha1.MediumConfidence
		}
		return
	}
	if a.Load > moreLoad || a.Load > 0 && a.Load < lessLoad {
		doubts = append(doubts, fmt.Sprintf("The app completes %.0f%% as many requests as before.", 100*a.Load))
	}
	if a.Past < shortPast {
		doubts = append(doubts, fmt.Sprintf("Only %s of data from before the release could be used.", a.Past))
	}
	if gap := s.StartedAt.Sub(s.BeforeUntil); gap > farPast {
		doubts = append(doubts, fmt.Sprintf("Revision %s last ran %.0f minutes before this release.", s.Previous, gap.Minutes()))
	}
	if s.Basis, s.Confidence = v1alpha1.BeforeAndAfter, v1alpha1.MediumConfidence; len(doubts) > 0 {
		s.Confidence = v1alpha1.LowConfidence
	}
	s.Caveats = append([]string{"The new pods were compared with the time before the release, so a change in load or in a dependency can look like a problem in the release, or hide one."}, doubts...)
}

// undo names the revision, since the one just before may be a bad one too.
func (f *facts) undo() string {
	old := f.seen.named(f.Old)
	if old.Name == "" {
		return f.Undo
	}
	return fmt.Sprintf("kubectl rollout undo deployment/%s -n %s --to-revision=%d", f.seen.Name, f.seen.Namespace, old.Number)
}

// Summary says how the release stands, with its outcome as the reason.
func (s State) Summary() rollout.Cause {
	name, why := s.Revision.Name, s.Result.Message
	text := map[v1alpha1.ObservedOutcome]string{
		v1alpha1.Judging:       "revision " + name + " is being judged, and is not held",
		v1alpha1.WouldPromote:  "Haldane would have promoted revision " + name + " (" + s.Sureness() + "): " + why,
		v1alpha1.WouldRollBack: "Haldane would have rolled back revision " + name + " (" + s.Sureness() + "): " + why + ". " + s.HowToUndo(),
		v1alpha1.Undecided:     "there is no verdict on revision " + name + ": " + why,
		v1alpha1.CutShort:      "there is no verdict on revision " + name + ": " + why,
		v1alpha1.NotJudged:     "revision " + name + " was not judged: " + why,
	}
	return rollout.Cause{Reason: rollout.Reason(s.Outcome), Message: text[s.Outcome]}
}

// Sureness writes the confidence with its basis. It is empty where there is no verdict.
func (s State) Sureness() string {
	if s.Confidence == "" {
		return ""
	}
	return strings.ToLower(string(s.Confidence)) + " confidence, " + map[v1alpha1.Basis]string{
		v1alpha1.SideBySide: "compared with the old pods side by side", v1alpha1.BeforeAndAfter: "compared with the time before the release",
		v1alpha1.PodHealth: "from the health of its pods",
	}[s.Basis]
}

// HowToUndo is a sentence that ends with the command, if there is one.
func (s State) HowToUndo() string {
	first := ""
	if len(s.ConfigMaps) > 0 {
		first = "restore ConfigMap " + strings.Join(s.ConfigMaps, " and ConfigMap ") + ", which changed too, and then "
	}
	if s.Undo == "" {
		return "Nothing was rolled back. To undo it, " + first + "apply the previous version again"
	}
	return "Nothing was rolled back. To undo it, " + first + "run: " + s.Undo
}
