package pipeline

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/haldane-dev/haldane/rollout"
)

func (s *step) status() (Status, rollout.Cause) {
	switch {
	case !s.State.GivenUp.IsZero():
		return Stalled, s.State.GivenUp
	case s.trouble.IsZero():
		return s.progress()
	}
	cause := s.trouble
	if s.State.Split.Canary {
		cause.Message += "; meanwhile " + shares(s.State.Split)
	}
	if s.passing && s.now.Sub(s.State.Doubted) < doubtGrace {
		return Progressing, cause
	}
	return Blocked, cause
}

func (s *step) progress() (Status, rollout.Cause) {
	canary, control := s.seen.Canary, s.seen.Control
	if s.percent > 0 {
		used := []Group{canary}
		if s.control {
			used = append(used, control)
		}
		for _, group := range used {
			switch {
			case s.ready(group) && !group.Outdated:
			case group.Stuck != "":
				return Stalled, rollout.Because(rollout.ReasonGroupNotReady, "Deployment %s is not becoming ready: %s", group.Name, group.Stuck)
			default:
				return Progressing, s.unready(group)
			}
		}
	}
	oversized := canary.Replicas > s.pods() || control.Replicas > s.pods() || (!s.control && control.Replicas > 0)
	switch {
	case s.asked().Canary && !s.inForce():
		return Progressing, rollout.Because(rollout.ReasonWaitingForRouter, "waiting for the router to apply the weights")
	case !s.drained() && (oversized || !s.asked().Canary):
		return Progressing, s.draining()
	case !s.Canary.met(canary) || !s.Control.met(control) || s.DeleteServices:
		return Progressing, rollout.Because(rollout.ReasonUpdatingGroups, "updating the groups and their Services")
	case s.asked().Canary:
		return Stable, rollout.Because(rollout.ReasonGroupsActive, "%s%s", shares(s.State.Split), s.caveat())
	case s.percent > 0:
		return Stable, rollout.Because(rollout.ReasonMainScaledToZero, "main has no replicas, so the groups have none")
	case canary.Exists || control.Exists:
		return Stable, rollout.Because(rollout.ReasonGroupsInactive, "the groups ask for no traffic, so main gets it all")
	}
	return Stable, rollout.Because(rollout.ReasonNoGroups, "there is no Deployment %s, so main gets all the traffic", canary.Name)
}

func (s *step) draining() rollout.Cause {
	cause := rollout.Because(rollout.ReasonDraining,
		"moving traffic away before removing pods, which takes the drain delay of %s", s.seen.DrainDelay.Round(time.Millisecond))
	if s.seen.Routes.Status.Answer == rollout.RouterPending && !s.State.Split.Canary {
		cause.Message += fmt.Sprintf(", or %s if the router does not update its status", s.steering().Patience().Round(time.Second))
	}
	return cause
}

func (s *step) unready(group Group) rollout.Cause {
	ready := min(group.Replicas, group.Ready, s.pods())
	switch {
	case ready < s.pods():
		return rollout.Because(rollout.ReasonWaitingForPods, "Deployment %s has %d of %d pods ready", group.Name, ready, s.pods())
	case group.Outdated:
		return rollout.Because(rollout.ReasonWaitingForPods, "Deployment %s still has pods of an earlier template", group.Name)
	}
	return rollout.Because(rollout.ReasonWaitingForPods,
		"the Service of Deployment %s reaches %d of %d pods", group.Name, group.Serving, s.pods())
}

func (g Goal) met(group Group) bool { return g.Replicas == group.Replicas && g.Active == group.Active }

// achieved adds the canary's part of main's share, where the user's Service covers its pods.
func (s *step) achieved() rollout.Percent {
	main, canary, _ := s.State.Split.Weights()
	covered := s.seen.Canary.Covered
	behindService := cmp.Or(s.seen.Serving+covered+s.seen.Control.Covered, 1)
	return canary + rollout.Percent(math.Round(float64(main)*float64(covered)/float64(behindService)))
}

func (s *step) caveat() string {
	if s.Achieved == s.State.Split.Percent {
		return ""
	}
	return fmt.Sprintf("; main's Service selects the canary's pods too, so the canary should get %s", s.Achieved)
}

func shares(split rollout.Split) string {
	main, canary, _ := split.Weights()
	switch {
	case split.Control:
		return fmt.Sprintf("the canary and the control get %s each, and main %s", canary, main)
	case split.Canary:
		return fmt.Sprintf("the canary gets %s, with no control, and main %s", canary, main)
	}
	return "main gets all the traffic"
}
