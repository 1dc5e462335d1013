package prometheus

import "time"

// VictoriaMetrics moves a query's times to suit its cache, and computes nothing of the last 30 s. The parameter nocache
// prevents both, but for a range with steps under a minute. Other stores may refuse it, so it goes only to one that has
// shown what it is, and the query that showed it is sent again.
const (
	victoriaHeader = "X-Server-Hostname"
	// victoriaHides allows for clocks that differ.
	victoriaHides     = 45 * time.Second
	victoriaWholeStep = time.Minute
)

// victoriaPage cuts a range short of the time that would be hidden. There, each step is a range of its own.
func victoriaPage(from, to time.Time, step time.Duration, now time.Time) (end time.Time, asStep time.Duration) {
	shown := now.Add(-victoriaHides)
	switch {
	case step >= victoriaWholeStep || !to.After(shown):
		return to, step
	case shown.Sub(from) >= step:
		return from.Add(shown.Sub(from).Truncate(step)), step
	}
	return from.Add(min(step, to.Sub(from))), victoriaWholeStep
}
