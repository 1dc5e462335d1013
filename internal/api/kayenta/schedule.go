package kayenta

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/haldane-dev/haldane/internal/api/analyses"
	"github.com/haldane-dev/haldane/internal/api/wire"
	"github.com/haldane-dev/haldane/internal/convert/kayenta"
)

const maxJudgements = 200

// standaloneRequest asks for a judgement at each interval of a lifetime.
type standaloneRequest struct {
	Scopes     []standaloneScope  `json:"scopes"`
	Thresholds kayenta.Thresholds `json:"thresholds"`
	Lifetime   int                `json:"lifetimeDurationMins,omitempty"`
	Interval   int                `json:"analysisIntervalMins,omitempty"`
	BeginAfter int                `json:"beginAfterMins"`
	Lookback   int                `json:"lookbackMins"`
	SiteLocal  json.RawMessage    `json:"siteLocal,omitempty"`
}

type standaloneScope struct {
	Name               string      `json:"scopeName,omitempty"`
	Control            string      `json:"controlScope"`
	ControlLocation    string      `json:"controlLocation,omitempty"`
	Experiment         string      `json:"experimentScope"`
	ExperimentLocation string      `json:"experimentLocation,omitempty"`
	ControlOffset      int         `json:"controlOffsetInMinutes"`
	Start              wire.Time   `json:"startTimeIso,omitzero"`
	End                wire.Time   `json:"endTimeIso,omitzero"`
	Step               json.Number `json:"step,omitempty"`
	Params             wire.Values `json:"extendedScopeParams,omitempty"`
}

// window is what one judgement covers. It is made once the window is over.
type window struct{ start, end time.Time }

func minutes(n int) time.Duration { return time.Duration(n) * time.Minute }

func (r standaloneRequest) check() error {
	if len(r.Scopes) == 0 {
		return wire.Invalid("scopes: list at least one")
	}
	const most = int(analyses.MaxWindow / time.Minute)
	if min(r.Lifetime, r.Interval, r.BeginAfter, r.Lookback) < 0 || max(r.Lifetime, r.Interval, r.BeginAfter, r.Lookback) > most {
		return wire.Invalid("lifetimeDurationMins, analysisIntervalMins, beginAfterMins and lookbackMins: must be from 0 to %d", most)
	}
	for i, s := range r.Scopes {
		if s.ControlOffset < -most || s.ControlOffset > 53*most {
			return wire.Invalid("scopes[%d].controlOffsetInMinutes: must be at most a year", i)
		}
	}
	return nil
}

// windows lays the judgements out. Times come from the first scope alone.
func (r standaloneRequest) windows(created time.Time) ([]window, error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	first := r.Scopes[0]
	start, lifetime, live := cmp.Or(first.Start.Time, created), minutes(r.Lifetime), first.End.IsZero()
	if !live {
		lifetime = first.End.Sub(start).Truncate(time.Minute)
	}
	interval := min(cmp.Or(minutes(r.Interval), lifetime), lifetime)
	switch {
	case lifetime <= 0 || lifetime > analyses.MaxWindow:
		return nil, wire.Invalid("set lifetimeDurationMins or endTimeIso, for a lifetime between 1 minute and 7 days")
	case lifetime/interval > maxJudgements:
		return nil, wire.Invalid("analysisIntervalMins: would cause over %d judgements: raise it", maxJudgements)
	case start.Sub(created) > analyses.MaxWindow:
		return nil, wire.Invalid("scopes[0].startTimeIso: is over 7 days in the future")
	case live:
		start = start.Add(minutes(r.BeginAfter))
	}
	var all []window
	for end := start.Add(interval); !end.After(start.Add(lifetime)); end = end.Add(interval) {
		w := window{start: start, end: end}
		if r.Lookback > 0 {
			w.start = end.Add(-minutes(r.Lookback))
		}
		all = append(all, w)
	}
	return all, nil
}

// over returns the request for one judgement.
func (r standaloneRequest) over(w window) executionRequest {
	request := executionRequest{Scopes: map[string]scopePair{}, Thresholds: r.Thresholds, SiteLocal: r.SiteLocal}
	for _, s := range r.Scopes {
		side := func(name, location string, earlier time.Duration) scope {
			return scope{
				Scope: name, Location: location, Step: cmp.Or(r.Scopes[0].Step, "60"), Params: s.Params,
				Start: wire.Time{Time: w.start.Add(-earlier)}, End: wire.Time{Time: w.end.Add(-earlier)},
			}
		}
		request.Scopes[cmp.Or(s.Name, "default")] = scopePair{
			Control: side(s.Control, s.ControlLocation, minutes(s.ControlOffset)), Experiment: side(s.Experiment, s.ExperimentLocation, 0),
		}
	}
	return request
}
