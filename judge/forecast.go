package judge

import (
	"cmp"
	"math"

	"github.com/haldane-dev/haldane/judge/internal/evidence"
)

// Load is what is known of an app before its release.
type Load struct {
	// Rate is the requests a second, over all pods.
	Rate float64
	// Usual is each metric's usual value, by name. One that is left out is taken to be that of a healthy app.
	Usual map[string]float64
}

// Phase is one part of a planned release.
type Phase struct {
	Shares Shares
	// MinDuration is the least time that the phase lasts.
	MinDuration Duration
}

// Outlook is what a healthy release takes, as a median.
type Outlook struct {
	// Requests is how many the canary must serve in all before a pass, and Metric is the one that needs that many.
	// Requests is 0 where only gauges decide, and +Inf where no number would do.
	Requests float64
	Metric   string
	// Phases has each phase's time, and Total their sum. Both are empty where the load would never bring a pass.
	Phases []Duration
	Total  Duration
}

// Forecast says how long one judge takes over a healthy release: each phase until it may advance, and the last
// until a pass. It counts only the time in which the canary is judged. It does not read s.MinDuration.
func Forecast(s Settings, load Load, phases []Phase) (o Outlook) {
	s.Policy = s.WithDefaults()
	s.Step = cmp.Or(s.Step, defaultStep)
	var served, steps float64
	for i, phase := range phases {
		share := phase.Shares.Fractions().Canary
		o.Requests, o.Metric = s.requestsNeeded(load, share, i < len(phases)-1)
		perStep := load.Rate * share * float64(s.Step) / 1e9
		took := float64(max(evidence.Recent, s.StepsIn(phase.MinDuration)))
		took = max(took, float64(s.StepsIn(s.WarmUp)+evidence.Recent)-steps)
		if o.Requests > served {
			took = max(took, math.Ceil((o.Requests-served)/perStep))
		}
		served, steps = served+took*perStep, steps+took
		o.Phases = append(o.Phases, lasting(min(took, MaxSteps), s.Step))
	}
	if !(steps < MaxSteps) {
		o.Phases = nil
		return o
	}
	o.Total = lasting(steps, s.Step)
	return o
}

const defaultStep = Duration(30e9)

// requestsNeeded is for the metric that needs the most, where the canary has this share.
func (s Settings) requestsNeeded(load Load, share float64, toAdvance bool) (most float64, metric string) {
	for _, i := range s.Deciding() {
		m := &s.Metrics[i]
		usual, known := load.Usual[m.Name]
		if !known {
			usual = math.NaN()
		}
		for _, sign := range m.signs() {
			c := m.config(s.config(), sign)
			if needed := c.RequestsNeeded(usual, max(1, (1-share)/share), !toAdvance); needed > most && !m.Global {
				most, metric = needed, m.Name
			}
		}
	}
	return most, metric
}
