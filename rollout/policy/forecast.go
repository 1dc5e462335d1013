package policy

import (
	"fmt"
	"math"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/rollout"
)

// Load is what is known of an app before its release.
type Load struct {
	judge.Load
	// Scrape is its scrape interval, or zero if that is not known.
	Scrape time.Duration
}

// Forecast is how long a healthy release takes, as a median. It counts the judging and the gates' set times, and not the
// time that pods take to start, jobs, or people.
type Forecast struct {
	// Phases has each one's time, up to the one that is Overdue. It is empty where nothing is judged.
	Phases []time.Duration
	Total  time.Duration
	// Requests is the most that the canary must serve for a proof, and Metric the one that needs them. Gauges need none.
	Requests float64
	Metric   string
	// Overdue names the first phase that would have no verdict by its maxDuration, if one would. Total then ends before it.
	Overdue string
	// Slow says that a phase waits for requests for longer than its owner is likely to expect.
	Slow bool
}

// slowPhase is the time beyond its minDuration from which a phase is slow.
const slowPhase = 2 * time.Hour

// Forecast works out a release of a Deployment of this size. The policy must have no Problem.
func (r Resolved) Forecast(size rollout.Size, load Load) (f Forecast) {
	// chain holds the phases whose evidence the present one has, and spent the time of those that it is judged as one with.
	var chain []judge.Phase
	var spent time.Duration
	phases := rollout.Plan(r.Policy, size)
	for i, phase := range phases[:len(phases)-1] {
		part, took := r.Judging[i], time.Duration(0)
		switch {
		case i > 0 && len(chain) > 0 && r.JudgesAsOne(&phases[i-1], &phase):
			chain = chain[:len(chain)-1]
		case part.Continues:
			spent = 0
		default:
			chain, spent = nil, 0
		}
		if shares := r.sharesOf(phase); phase.Rules.Analysis != "" && shares.Canary > 0 {
			chain = append(chain, judge.Phase{Shares: shares, MinDuration: judge.Duration(part.MinDuration)})
			analysis, _ := readAnalysis(TemplatesOf(r.Templates, phase.Rules.Analysis)) // Resolve has found no fault
			took = f.lastOf(chain, analysis.settings, part, load)
			if took == 0 || (took > phase.Rules.MaxDuration && (!part.Stretches || took > rollout.MaxStretch)) {
				f.Overdue = phase.Name
				return f
			}
			f.Slow = f.Slow || took > part.MinDuration+slowPhase
			took, spent = max(0, took-spent), max(took, spent)
		}
		f.Phases, f.Total = append(f.Phases, took+phase.Rules.Soak), f.Total+took+phase.Rules.Soak
	}
	if len(r.Templates) == 0 {
		return Forecast{}
	}
	return f
}

func (r Resolved) sharesOf(phase rollout.Phase) judge.Shares {
	shares := judge.Shares{Canary: phase.Achieved.Float()}
	if phase.Percent == 0 && r.Mirrored {
		features, _ := ReadTraffic(r.from.canary.Spec.Traffic)
		shares.Canary = features.Mirror.Float()
	}
	if phase.Pods.Control > 0 {
		shares.Control = min(shares.Canary, 100-shares.Canary)
	}
	shares.Main = 100 - shares.Canary - shares.Control
	return shares
}

// lastOf returns the time of the last phase in a chain, or zero for never, and notes what its proof needs.
func (f *Forecast) lastOf(chain []judge.Phase, settings judge.Settings, part rollout.Judging, load Load) time.Duration {
	if settings.Judge == judge.MethodKayenta {
		return time.Duration(settings.MaxDuration) // it passes nothing sooner
	}
	last := len(chain) - 1
	if settings.Step == 0 {
		settings.Step = judge.Duration(load.Scrape)
	}
	// The judge has only the last phase prove anything, so with one more, this one is only cleared.
	cleared := judge.Forecast(settings, load.Load, append(slices.Clip(chain), chain[last]))
	proven := cleared
	if !part.ClearsOnly {
		settings.Metrics = slices.DeleteFunc(settings.Metrics, func(m judge.Metric) bool { return slices.Contains(part.Deferred, m.Name) })
		if proven = judge.Forecast(settings, load.Load, chain); proven.Requests > f.Requests {
			f.Requests, f.Metric = proven.Requests, proven.Metric
		}
	}
	if len(cleared.Phases) == 0 || len(proven.Phases) == 0 {
		return 0
	}
	return time.Duration(max(cleared.Phases[last], proven.Phases[last]))
}

// Describe says what a healthy release takes, in a clause that follows the rate.
func (f Forecast) Describe() string {
	if f.Overdue != "" {
		return "a healthy release has too few requests for a verdict in " + f.Overdue
	}
	text := "a healthy release takes about " + duration.HumanDuration(f.Total)
	if f.Requests > 0 {
		// Two digits are as many as the estimate has.
		unit := math.Pow(10, max(0, math.Floor(math.Log10(f.Requests))-1))
		text += fmt.Sprintf("; %s needs about %.0f requests to the canary", f.Metric, unit*math.Round(f.Requests/unit))
	}
	return text
}
