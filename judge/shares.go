package judge

import (
	"fmt"
	"sort"
)

// Shares say how requests divide among the groups. Intended shares may be weights of any size, and all zero is
// unknown. Measured ones add up to 1.
type Shares struct {
	Canary  float64 `json:"canary"`
	Control float64 `json:"control"`
	Main    float64 `json:"main"`
}

// Fractions scales the shares to add up to 1, unless they are unknown.
func (s Shares) Fractions() Shares {
	all := s.Canary + s.Control + s.Main
	if all == 0 {
		return s
	}
	return Shares{s.Canary / all, s.Control / all, s.Main / all}
}

func (s Shares) groups() [3]float64 { return [3]float64{s.Canary, s.Control, s.Main} }

func (s Shares) validate() error {
	for g, share := range s.groups() {
		if !isCount(share) {
			return fieldErrorf(groupNames[g], "a share must be zero or more")
		}
	}
	return nil
}

// SetShares says what share of the step's requests each group was meant to get. Leave them unknown in a step
// during which they changed.
func (s Step) SetShares(shares Shares) {
	for i := range s {
		s[i].Shares = shares
	}
}

// Shares are what SetShares set.
func (s Step) Shares() Shares {
	if len(s) == 0 {
		return Shares{}
	}
	return s[0].Shares
}

// SharesFrom are the intended shares from a step on, counted from 0.
type SharesFrom struct {
	From int `json:"from"`
	Shares
}

func (r *Recording) sharesAt(step int) Shares {
	if next := sort.Search(len(r.Shares), func(i int) bool { return r.Shares[i].From > step }); next > 0 {
		return r.Shares[next-1].Shares
	}
	return Shares{}
}

func (r *Recording) validateShares() error {
	for i, s := range r.Shares {
		if s.From < 0 || i > 0 && s.From <= r.Shares[i-1].From {
			return fieldErrorf(fmt.Sprintf("shares[%d].from", i), "must be a step from 0, and later than the one before")
		}
		if err := s.validate(); err != nil {
			return within(err, "shares[%d]", i)
		}
	}
	return nil
}

// Traffic is the requests that each group completed, beside those that it was meant to get.
type Traffic struct {
	Finding TrafficFinding `json:"finding"`
	// Intended is zero where it is unknown, and Measured where there were no requests.
	Intended Shares `json:"intended,omitzero"`
	Measured Shares `json:"measured,omitzero"`
	// Requests is how many Measured rests on: those of all groups, lately, under the present shares.
	Requests float64 `json:"requests"`
	// Sentence gives the cause and the cure, where a group is short.
	Sentence string `json:"sentence,omitempty"`
}

// TrafficFinding names what the measured shares show.
type TrafficFinding string

// The findings.
const (
	// TrafficUnknown: the intended shares are unknown, or there are too few requests to tell.
	TrafficUnknown TrafficFinding = "Unknown"
	// TrafficAsIntended: no fresh group is clearly short of its share.
	TrafficAsIntended TrafficFinding = "AsIntended"
	// TrafficKeptConnections: the fresh pods get too little, since clients keep their connections to the old ones.
	// That is no fault of the canary's.
	TrafficKeptConnections TrafficFinding = "KeptConnections"
	// TrafficCanaryShort: the canary alone completes too few requests. Nothing passes, and it fails once that is sure.
	TrafficCanaryShort TrafficFinding = "CanaryShort"
)
