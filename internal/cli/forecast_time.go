package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/status"
	"github.com/haldane-dev/haldane/rollout/validate"
)

// timing is how long a healthy release takes at one rate.
type timing struct {
	// Rate is the app's requests a second.
	Rate float64 `json:"rate"`
	// Seconds is left out where the phase that Overdue names would have no verdict in time.
	Seconds float64 `json:"seconds,omitempty"`
	Overdue string  `json:"overdue,omitempty"`

	policy.Forecast `json:"-"`
}

// time adds the forecast at this rate or, for 0, at three usual ones. It adds none where the files lack a template.
func (f *forecast) time(app validate.App, rate float64) {
	resolved := policy.Resolve(app.Canary, app.Settings, &app.Deployment.Spec, app.Templates)
	if len(resolved.Templates) == 0 || f.Replicas == 0 {
		return
	}
	rates := []float64{rate}
	if rate == 0 {
		rates = []float64{20, 5, 2}
	}
	size := rollout.Size{Replicas: f.Replicas, MaxSurge: f.RollingUpdate.MaxSurge, MaxUnavailable: f.RollingUpdate.MaxUnavailable}
	for _, rate := range rates {
		t := timing{Rate: rate, Forecast: resolved.Forecast(size, policy.Load{Load: judge.Load{Rate: rate}})}
		if t.Overdue = t.Forecast.Overdue; t.Overdue == "" {
			t.Seconds = t.Total.Seconds()
		}
		f.Time = append(f.Time, t)
	}
}

func (f *forecast) timeNotes() [][]string {
	if len(f.Time) == 0 {
		return nil
	}
	const besides = "this assumes few errors, and does not include pod startup, jobs or manual approvals"
	first := f.Time[0]
	switch {
	case first.Overdue == "" && first.Requests == 0:
		return [][]string{{"Time:", first.Describe()}}
	case len(f.Time) == 1:
		return [][]string{{"Time:", fmt.Sprintf("at %s, %s", status.PerSecond(first.Rate), first.Describe())}, {"", besides}}
	}
	var each []string
	for _, t := range f.Time {
		took := "about " + status.Span(time.Duration(t.Seconds)*time.Second)
		if t.Overdue != "" {
			took = "no verdict in " + t.Overdue
		}
		each = append(each, fmt.Sprintf("%s at %g", took, t.Rate))
	}
	each[0] += " requests a second"
	return [][]string{{"Time:", "for a healthy release, " + strings.Join(each, ", ") + "; set your app's rate with --rate"}, {"", besides}}
}
