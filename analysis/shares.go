package analysis

import (
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/haldane-dev/haldane/judge"
)

// Share is how requests were meant to divide among the groups, from a time until the next Share.
// The weights may be of any size. All zero means that they are not known.
type Share struct {
	From                  time.Time
	Canary, Control, Main float64
}

func validateShares(shares []Share) error {
	for i, s := range shares {
		if i > 0 && s.From.Before(shares[i-1].From) {
			return errors.New("the shares are not sorted by time")
		}
		if !(min(s.Canary, s.Control, s.Main) >= 0) || math.IsInf(s.Canary+s.Control+s.Main, 0) {
			return errors.New("a share must be a number, and zero or more")
		}
	}
	return nil
}

// sharesIn returns the shares of a step, if they held all through it and through the step before: a pod's counts
// run from one scrape to the next, and so reach back that far.
func (g grid) sharesIn(step int, shares []Share) (held judge.Shares) {
	for _, s := range shares {
		weights, from := judge.Shares{Canary: s.Canary, Control: s.Control, Main: s.Main}, s.From.Truncate(time.Second)
		switch {
		case !from.After(g.at(step - 1)):
			held = weights
		case from.Before(g.at(step+1)) && weights != held:
			return judge.Shares{}
		}
	}
	return held
}

// layout is what may be learnt of a release while it is analysed.
type layout struct {
	shares []Share
	zones  map[string]string
}

// Amend replaces the request's Shares and Zones, from the next Advance on. It may be called from any goroutine.
// If that changes a step which has been judged, the run starts over, and so agrees with one that is made later.
func (r *Run) Amend(shares []Share, zones map[string]string) {
	r.amended.Store(&layout{slices.Clone(shares), maps.Clone(zones)})
}

func (r *Run) takeAmendment() error {
	next := r.amended.Swap(nil)
	if next == nil || r.verdict == judge.Fail {
		return nil
	}
	if err := validateShares(next.shares); err != nil {
		return err
	}
	rewrites := r.judge != nil && r.rewrittenBy(next)
	if r.layout = *next; rewrites {
		return r.begin(r.grid.step)
	}
	return nil
}

func (r *Run) rewrittenBy(next *layout) bool {
	for step := range max(r.next, 0) {
		if r.grid.sharesIn(step, r.layout.shares) != r.grid.sharesIn(step, next.shares) {
			return true
		}
	}
	for _, c := range r.collectors {
		for name := range c.counters.pods {
			if r.layout.zones[name] != next.zones[name] {
				return true
			}
		}
	}
	return false
}
