package analysis

import (
	"maps"
	"math"
	"slices"
	"time"
)

// endpoint is what is remembered of one scrape target of a pod, to turn its running totals into counts.
type endpoint struct {
	firstScrape, lastScrape time.Time
	// started is when its process started, where it says.
	started time.Time
	// fresh is set if everything that it has counted happened while the analysis was watching.
	fresh bool
	// beating is set once it has had a heartbeat.
	beating bool
	last    map[counterKey]*counter
	// used is the last span of each feed that went into the pod's counts.
	used map[*feed]span
}

type counterKey struct {
	feed *feed
	id   string
}

// counter is the last sample of a counter, or of a histogram.
type counter struct {
	at     time.Time
	bounds []float64
	totals []float64
	sum    float64
	// ended is set if a staleness marker has come since.
	ended bool
}

// increase is what one series counted since its last sample. A histogram's counts are cumulative by bound.
type increase struct {
	reading
	counts []float64
	// added is what a histogram's observations add up to, or NaN.
	added float64
	// since is zero if it counts from the start of the process.
	since time.Time
}

func (r reading) counts() bool { return r.feed.part != heartbeatPart && r.feed.part != levelPart }

func (r reading) totals() []float64 {
	if r.feed.part == bucketsPart {
		return r.Buckets
	}
	return []float64{r.Value}
}

// sum is a histogram's, or NaN.
func (r reading) sum() float64 {
	if !r.series.HasSum || math.IsInf(r.Sum, 0) {
		return math.NaN()
	}
	return r.Sum
}

// startTime returns when a scrape says that its process started, or zero.
func startTime(scrape []reading) time.Time {
	for _, r := range scrape {
		if r.feed.part == heartbeatPart && r.Value > 0 && r.Value < math.MaxUint32 {
			return time.UnixMilli(int64(r.Value * 1000))
		}
	}
	return time.Time{}
}

// take reads one scrape: samples with one timestamp. Nothing that began before notBefore is counted.
// counting tells whether the scrape continues the one before, so that no series means no events.
func (e *endpoint) take(scrape []reading, notBefore time.Time, step time.Duration) (increases []increase, counting, restarted bool) {
	at := scrape[0].Time
	counting = e.lastScrape.IsZero() && e.fresh || e.continuesWith(scrape, step) && !e.lastScrape.Before(notBefore)
	if restarted = e.noteStart(startTime(scrape)); restarted {
		clear(e.last)
	}
	var beforeDrop time.Time
	for _, r := range scrape {
		e.beating = e.beating || r.feed.part == heartbeatPart
		if !r.counts() {
			continue
		}
		if r.series.Deltas {
			increases, counting = append(increases, increase{r, r.totals(), r.sum(), e.lastScrape}), true
			continue
		}
		key, now := counterKey{r.feed, r.series.ID}, r.totals()
		counts, added, known, since := now, r.sum(), counting, e.lastScrape
		last := e.last[key]
		if last == nil {
			last = &counter{}
			e.last[key] = last
		} else {
			var dropped bool
			switch counts, dropped = last.since(r.series.Bounds, now); {
			case dropped && r.series.Summed:
				counts = nil // one of its parts may have ended
			case dropped:
				beforeDrop, restarted = last.at, true
			default:
				added -= last.sum
			}
			known, since = counts != nil && !last.at.Before(notBefore), last.at
		}
		if known {
			increases = append(increases, increase{r, counts, added, since})
		}
		*last = counter{at: at, bounds: r.series.Bounds, totals: append(last.totals[:0], now...), sum: r.sum()}
	}
	if !beforeDrop.IsZero() {
		// A series that vanished as its neighbours dropped was reset too, whatever value it comes back at.
		maps.DeleteFunc(e.last, func(_ counterKey, c *counter) bool { return c.at.Equal(beforeDrop) })
	}
	e.lastScrape = at
	return increases, counting, restarted
}

// ends tells whether a reading only marks the end of its series. VictoriaMetrics returns such a marker as one NaN
// after a number. A counter that is NaN from its start, or stays so, is broken.
func (e *endpoint) ends(r reading) bool {
	if !r.counts() || !slices.ContainsFunc(r.totals(), math.IsNaN) {
		return false
	}
	last := e.last[counterKey{r.feed, r.series.ID}]
	if last == nil || last.ended {
		return false
	}
	last.ended = true
	return true
}

// continuesWith tells whether the endpoint was being scraped before. Some exporters give each series its own
// timestamp, so one first scrape can look like several.
func (e *endpoint) continuesWith(scrape []reading, step time.Duration) bool {
	if e.lastScrape.IsZero() {
		return false
	}
	return e.fresh || scrape[0].Time.Sub(e.firstScrape) > 2*step || slices.ContainsFunc(scrape, func(r reading) bool {
		return r.feed.part == heartbeatPart && e.beating || e.last[counterKey{r.feed, r.series.ID}] != nil
	})
}

// noteStart tells whether the process started anew since the last scrape. That shows a reset even where
// the counters have climbed past their old values. A start time wanders a little when the clock is set.
func (e *endpoint) noteStart(started time.Time) bool {
	const wander = 2 * time.Second
	if started.IsZero() {
		return false
	}
	before := e.started
	e.started = started
	return !before.IsZero() && started.Sub(before) > wander && started.After(e.lastScrape.Add(-wander))
}

// since returns what was counted since the last sample: everything if a total dropped, and nil if that cannot be told.
func (c *counter) since(bounds, now []float64) (counts []float64, dropped bool) {
	if now[len(now)-1] < c.totals[len(c.totals)-1] {
		return now, true
	}
	before := c.totals
	if !slices.Equal(bounds, c.bounds) {
		// A native histogram gains buckets as they are first used, and merges them when it has too many.
		if before = cumulativeAt(bounds, c.bounds, c.totals); slices.ContainsFunc(before, math.IsNaN) {
			return nil, false
		}
	}
	counts = make([]float64, len(now))
	for i := range now {
		if counts[i] = now[i] - before[i]; counts[i] < 0 {
			return now, true
		}
	}
	return counts, false
}
