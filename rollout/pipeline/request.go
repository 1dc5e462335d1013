package pipeline

import (
	"github.com/haldane-dev/haldane/rollout"
)

// request is what the two groups ask for, taken together.
type request struct {
	percent rollout.Percent
	control bool
	// trouble says why this is not all that was asked for. A passing one arises between a pipeline's two writes.
	trouble rollout.Cause
	passing bool
}

// requestOf never raises a share on a request that is in doubt, and always obeys one that lowers it.
func requestOf(seen Observed, present rollout.Split) request {
	canary, control := seen.Canary, seen.Control
	controlAsks := control.asks() && control.Unfit.IsZero()
	atMost := func(most rollout.Percent, trouble rollout.Cause) request {
		return request{percent: min(present.Percent, most), control: present.Control && controlAsks, trouble: trouble}
	}
	switch {
	case seen.Retired || !seen.Obstacle.IsZero():
		return request{trouble: seen.Obstacle}
	case !canary.Unfit.IsZero():
		return request{trouble: canary.Unfit}
	case !canary.asks() && controlAsks:
		return request{passing: true, trouble: rollout.Because(rollout.ReasonControlAlone,
			"Deployment %s gets no traffic while %s asks for 0%%; set a percentage on both, or set the control's to 0",
			control.Name, canary.Name)}
	case !canary.asks():
		return request{}
	case !canary.Unreadable.IsZero():
		return atMost(rollout.Whole, canary.Unreadable)
	case !control.Unfit.IsZero():
		return atMost(canary.Percent, control.Unfit)
	case !control.Unreadable.IsZero():
		return atMost(canary.Percent, control.Unreadable)
	case !control.asks():
		return request{percent: canary.Percent}
	case canary.Percent != control.Percent:
		r := atMost(min(canary.Percent, control.Percent), rollout.Because(rollout.ReasonGroupsDisagree,
			"Deployment %s asks for %s and %s for %s; set the same percentage on both, or set the control's to 0",
			canary.Name, canary.Percent, control.Name, control.Percent))
		r.passing = true
		return r
	case canary.Percent > MostWithControl:
		return atMost(canary.Percent, rollout.Because(rollout.ReasonPercentTooHigh,
			"Deployments %s and %s cannot get %s each; ask for at most %s, or set the control's percentage to 0",
			canary.Name, control.Name, canary.Percent, MostWithControl))
	}
	return request{percent: canary.Percent, control: true}
}

// asks reports whether the group asks for traffic, or may do, with an annotation that cannot be read.
func (g Group) asks() bool { return g.Exists && (g.Percent > 0 || !g.Unreadable.IsZero()) }
