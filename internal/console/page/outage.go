package page

import (
	"strings"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/status"
)

// outage is the banner of a page that no daemon keeps up to date.
type outage struct {
	status.Stale
	// Inspect is the command that shows the daemon's pods.
	Inspect string
	// Apps counts those that it affects, in a list.
	Apps int
}

func outageOf(app status.App) *outage {
	stale := app.Stale()
	if stale == nil {
		return nil
	}
	return &outage{Stale: *stale, Inspect: app.Daemons.Inspect()}
}

func staleMark() Mark { return Mark{Warning, "Out of date"} }

func lastReported(m Mark) string {
	return "last reported: " + strings.ToLower(m.Label[:1]) + m.Label[1:]
}

// noteOutage gives the page its banner. From that of a running attempt, it takes all that says that something is happening now.
func (p *Rollout) noteOutage(app status.App) {
	running := p.Tone == Busy || (p.Attempt != nil && rollout.Stage(p.Attempt.Status.Stage).Active())
	if p.Outage = outageOf(app); p.Outage == nil || !running {
		return
	}
	p.Mark, p.Message, p.Consequence, p.Deadlines, p.frozen = staleMark(), lastReported(p.Mark), app.WhileStale(), nil, true
	for i := range p.Phases {
		node := &p.Phases[i]
		if node.Name == p.Attempt.Status.Phase {
			node.Mark = staleMark()
		}
		for j, check := range node.Checks {
			if check.Tone == Busy || check.Tone == Waiting {
				node.Checks[j].Tone = Idle
			}
		}
	}
}
