// Package schedule says when rollouts may start or advance. It reads no clock.
package schedule

import (
	"fmt"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/haldane-dev/haldane/rollout"
)

// Schedule is open in any of its windows, or always if it has none, except in a freeze.
type Schedule struct {
	// Name says whose it is, in a sentence.
	Name    string
	Zone    *time.Location
	Windows []Window
	Freezes []Freeze
}

// Window opens at each time of Start, for Length by the wall clock.
type Window struct {
	Start  cron.Schedule
	Length time.Duration
}

// Freeze includes From, and not To.
type Freeze struct {
	From, To time.Time
	Reason   string
}

const (
	// maxLeaps ends the search where schedules never agree: more than a year of daily windows.
	maxLeaps = 400
	// clockChange is more than any zone shifts by for daylight saving.
	clockChange = 3 * time.Hour
)

// Closure says whether some schedule is closed at a time, and when all are next open together.
func Closure(schedules []Schedule, now time.Time) (closure rollout.Closure) {
	at := now
	for range maxLeaps {
		why, until := firstClosed(schedules, at)
		switch {
		case why == "" && closure.Why != "":
			closure.Until = at
			return closure
		case closure.Why == "":
			closure.Why = why
		}
		if at = until; until.IsZero() {
			break
		}
	}
	return closure
}

func firstClosed(schedules []Schedule, at time.Time) (why string, until time.Time) {
	for _, s := range schedules {
		if why, until = s.closed(at.In(s.Zone)); why != "" {
			break
		}
	}
	return why, until
}

// closed returns a time before which the schedule cannot be open again, or zero if it never is.
func (s Schedule) closed(at time.Time) (why string, until time.Time) {
	for _, freeze := range s.Freezes {
		if !at.Before(freeze.From) && at.Before(freeze.To) {
			if why = s.Name + " has a freeze"; freeze.Reason != "" {
				why += fmt.Sprintf(" (%s)", freeze.Reason)
			}
			return why, freeze.To.In(s.Zone)
		}
	}
	for _, window := range s.Windows {
		if window.contains(at) {
			return "", time.Time{}
		}
		why = s.Name + " has no open window now"
		if next := window.Start.Next(at); until.IsZero() || !next.IsZero() && next.Before(until) {
			until = next
		}
	}
	return why, until
}

func (w Window) contains(at time.Time) bool {
	for start := w.Start.Next(at.Add(-w.Length - clockChange)); !start.IsZero() && !start.After(at); start = w.Start.Next(start) {
		year, month, day := start.Date()
		if at.Before(time.Date(year, month, day, start.Hour(), start.Minute(), int(w.Length/time.Second), 0, start.Location())) {
			return true
		}
	}
	return false
}

// NextLook is when to ask for the Closure again, or zero if it cannot change. Windows open on whole minutes.
func NextLook(schedules []Schedule, now time.Time) time.Time {
	var times []time.Time
	for _, s := range schedules {
		if len(s.Windows) > 0 {
			times = append(times, now.Truncate(time.Minute).Add(time.Minute))
		}
		for _, freeze := range s.Freezes {
			times = append(times, freeze.From, freeze.To)
		}
	}
	return rollout.Earliest(now, times...)
}
