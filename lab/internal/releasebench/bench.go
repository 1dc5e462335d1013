// Package releasebench times whole releases, and counts the requests that broken ones harm. The state machine, the
// analysis and the judge are the real ones, at their defaults. The cluster, the traffic and the clock are simulated.
package releasebench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"text/tabwriter"

	"gonum.org/v1/gonum/stat"

	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/policy"
)

// ErrMissed says that a figure is past its target.
var ErrMissed = errors.New("a target was missed")

const (
	// forecastWithin is how far the forecast may be from the median.
	forecastWithin = 0.25
	// runsBefore is how many releases each figure of before rests on.
	runsBefore = 60
	// The judge's own promises: a healthy release is rolled back, or a broken one promoted, at most this often.
	falseRollbacks, badPromotions = 0.01, 0.05
)

// rates are the requests a second, and minutes the target for a healthy release at each.
func rates() [3]float64   { return [...]float64{20, 5, 2} }
func minutes() [3]float64 { return [...]float64{18, 30, 75} }

// broken is a kind of bad release.
type broken struct {
	name string
	fault
	// before is the mean of the requests that it harmed at each rate, when every phase had to prove every metric.
	before [3]float64
}

func brokenReleases() []broken {
	return []broken{
		{"30% more errors", fault{errors: 0.3}, [...]float64{40.4, 16.5, 12.0}},
		{"3 times as slow", fault{slower: 2}, [...]float64{338, 107, 103}},
		{"0.4% more errors", fault{errors: 0.004}, [...]float64{15.8, 16.5, 16.1}},
		{"35% slower", fault{slower: 0.35}, [...]float64{652, 478, 8584}},
	}
}

// sample is many releases of one kind at one rate.
type sample struct {
	minutes, harmed      []float64
	promoted, rolledBack int
}

func (s sample) median() float64 {
	return stat.Quantile(0.5, stat.Empirical, slices.Sorted(slices.Values(s.minutes)), nil)
}

// oftener reports whether so many of the releases are more than a rate explains.
func (s sample) oftener(count int, rate float64) bool {
	expected := rate * float64(len(s.minutes))
	return float64(count) > expected+2*math.Sqrt(expected)
}

// Options say what is played.
type Options struct {
	// Runs is the number of releases of each kind at each rate.
	Runs int
	Seed uint64
	// Only leaves out the kinds whose names lack this text.
	Only string
	// Observed plays rolling updates that are only observed, in place of canaries.
	Observed bool
}

type bench struct {
	Options
	resolved policy.Resolved
	table    *tabwriter.Writer
	missed   bool
}

// Run plays the releases, and writes the figures.
func Run(ctx context.Context, w io.Writer, options Options) error {
	resolved, err := defaults()
	if err != nil {
		return err
	}
	b := &bench{Options: options, resolved: resolved, table: tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)}
	if options.Observed {
		err = b.observed(ctx)
	} else {
		err = errors.Join(b.healthy(ctx), b.broken(ctx))
	}
	if err := errors.Join(err, b.table.Flush()); err != nil || !b.missed {
		return err
	}
	return ErrMissed
}

func (b *bench) sample(ctx context.Context, rate float64, f fault) (s sample, _ error) {
	for run := range b.Runs {
		o, err := play(ctx, b.resolved, rate, f, rand.New(rand.NewPCG(b.Seed, uint64(run))))
		if err != nil {
			return s, err
		}
		s.minutes, s.harmed = append(s.minutes, o.took.Minutes()), append(s.harmed, float64(o.harmed))
		switch o.ending {
		case rollout.Accepted:
			s.promoted++
		case rollout.Rejected:
			s.rolledBack++
		default:
		}
	}
	return s, nil
}

func (b *bench) row(met bool, format string, args ...any) {
	b.missed = b.missed || !met
	fmt.Fprintf(b.table, format+"\t%s\n", append(args, map[bool]string{true: "ok", false: "MISSED"}[met])...)
}

func (b *bench) healthy(ctx context.Context) error {
	if !strings.Contains("healthy", b.Only) {
		return nil
	}
	fmt.Fprintln(b.table, "healthy release\trequests/s\tmedian (min)\ttarget\tforecast\trolled back\t")
	for i, rate := range rates() {
		s, err := b.sample(ctx, rate, fault{})
		if err != nil {
			return err
		}
		load := policy.Load{Load: judge.Load{Rate: rate, Usual: usual()}, Scrape: scrapeInterval}
		median, forecast := s.median(), b.resolved.Forecast(size(), load).Total.Minutes()
		met := median <= minutes()[i] && math.Abs(forecast-median) <= forecastWithin*median && !s.oftener(s.rolledBack, falseRollbacks)
		b.row(met, "0.05%% errors\t%g\t%.1f\t%g\t%.0f\t%d of %d", rate, median, minutes()[i], forecast, s.rolledBack, b.Runs)
	}
	return nil
}

// broken counts a miss where the harm is above what it was by more than two standard errors of the difference.
func (b *bench) broken(ctx context.Context) error {
	fmt.Fprintln(b.table, "\nbroken release\trequests/s\tmedian (min)\tharmed (mean)\tbefore\tpromoted\t")
	for _, kind := range slices.DeleteFunc(brokenReleases(), func(kind broken) bool { return !strings.Contains(kind.name, b.Only) }) {
		for i, rate := range rates() {
			s, err := b.sample(ctx, rate, kind.fault)
			if err != nil {
				return err
			}
			harmed, spread := stat.MeanStdDev(s.harmed, nil)
			met := harmed <= kind.before[i]+2*spread*math.Sqrt(1/float64(b.Runs)+1.0/runsBefore) && !s.oftener(s.promoted, badPromotions)
			b.row(met, "%s\t%g\t%.1f\t%.1f\t%g\t%d of %d", kind.name, rate, s.median(), harmed, kind.before[i], s.promoted, b.Runs)
		}
	}
	return nil
}
