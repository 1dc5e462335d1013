package judge

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/haldane-dev/haldane/judge/internal/evidence"
	"github.com/haldane-dev/haldane/judge/internal/words"
)

func reasonOf(s evidence.State) Reason {
	switch s {
	case evidence.Within:
		return ReasonWithinTolerance
	case evidence.Worse:
		return ReasonPastTolerance
	case evidence.FailingPod:
		return ReasonFailingPod
	case evidence.OverLimit:
		return ReasonOverLimit
	case evidence.WarmingUp, evidence.ColdStart:
		return ReasonWarmingUp
	case evidence.NoTraffic, evidence.IdleReference:
		return ReasonNoTraffic
	case evidence.PastLastBucket, evidence.MergedBuckets, evidence.BlindBucket, evidence.HiddenShift:
		return ReasonCoarseBuckets
	case evidence.SharedIncident, evidence.SharedOutage, evidence.MostlyFailing:
		return ReasonSharedIncident
	case evidence.NearLimit, evidence.RecentHarm, evidence.OwnBursts, evidence.Rising, evidence.SuspectPod:
		return ReasonRecentHarm
	default:
		return ReasonNeedsEvidence
	}
}

func finite(x float64) *float64 {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return nil
	}
	return &x
}

func estimate(s evidence.Side) Estimate {
	if s.N == 0 {
		return Estimate{}
	}
	return Estimate{Value: finite(s.Value), Pods: s.Pods, Samples: s.N}
}

func (w *watch) result(step Duration) MetricResult {
	f := w.finding()
	r := MetricResult{
		Name: w.Name, Verdict: w.verdict(), Reason: reasonOf(f.State), Advisory: w.Advisory,
		Canary: estimate(f.Canary), Reference: estimate(f.Reference), LastSteps: f.LastSteps, Stratum: f.Stratum, ByMean: f.ByMean,
	}
	if w.Limit != nil {
		r.HardLimit = new(*w.Limit)
	}
	if f.Reference.N > 0 {
		r.ComparedWith, r.Limit = [...]string{evidence.Control: "control", evidence.Main: "main", evidence.Both: "control and main"}[f.Against], finite(f.Limit)
	}
	if f.Canary.N > 0 {
		r.Interval = Interval{finite(min(f.Best, f.Worst)), finite(max(f.Best, f.Worst))}
	}
	r.allowFor(f.Overflow)
	switch {
	case r.Verdict == NoData && w.Global:
		r.Reason, r.Sentence = w.gap.Reason(), fmt.Sprintf("no data for %s (%s)", shortDuration(lasting(float64(w.steps-w.lastData), step)), w.gap.describe())
	case r.Verdict == NoData:
		r.Reason, r.Sentence = w.gap.Reason(), fmt.Sprintf("no data from %s for %s (%s)", w.gapIn, shortDuration(lasting(float64(w.steps-w.lastData), step)), w.gap.describe())
	case w.short() && !f.State.Failed():
		r.Reason, r.Sentence = ReasonRequestsMissing, shortSentence(w.count)
	case w.steps == 0:
		r.Sentence = "nothing has been observed yet"
	case r.Verdict == Undecided && f.State == evidence.Within:
		r.Reason, r.Sentence = w.oddGap.Reason(), fmt.Sprintf("%s; it cannot pass while pod %s reports %s", w.comparison(f, step), w.oddPod, w.oddGap)
	default:
		r.Sentence = w.sentence(f, step)
	}
	r.Sentence = w.Name + ": " + r.Sentence
	return r
}

func (g Gap) describe() string {
	switch g {
	case NaN, Inf:
		return "the values are " + string(g)
	case Stale:
		return "the samples are stale"
	case QueryFailed:
		return "the query failed"
	default:
		return "the series are missing"
	}
}

func shortDuration(d Duration) string { return words.Duration(time.Duration(d)) }

// lasting is the time that some steps take, held short of overflow.
func lasting(steps float64, step Duration) Duration {
	return Duration(min(math.Ceil(steps)*float64(step), math.MaxInt64/2))
}

func roundTo(x, unit float64) float64 { return math.Round(x/unit) / (1 / unit) }

// Show writes one of the metric's values for a sentence.
func (m *Metric) Show(value float64) string {
	if m.Kind == Ratio {
		return words.Value(value, words.Percent)
	}
	return words.Value(value, m.Unit)
}

func referenceName(f *evidence.Finding) string {
	return [...]string{evidence.Control: "the control", evidence.Main: "main", evidence.Both: "the control and main"}[f.Against]
}

// comparison is the heart of a sentence: "2.1% vs 0.1% in the control, over 3,400 requests".
func (w *watch) comparison(f *evidence.Finding, step Duration) string {
	var text strings.Builder
	if f.Stratum != "" {
		fmt.Fprintf(&text, "for %.200s, ", f.Stratum)
	}
	canary, reference := w.Show(f.Canary.Value), w.Show(f.Reference.Value)
	switch {
	case f.Overflow != nil:
		canary, reference = w.overflowFigures(f.Overflow)
	case f.ByMean || w.Kind == Mean:
		text.WriteString("mean ")
	case w.Kind == Histogram && f.Stratum != "":
		text.WriteString("median ")
	case w.Kind == Histogram:
		fmt.Fprintf(&text, "p%.6g ", 100*w.Quantile)
	}
	if text.WriteString(canary); f.Reference.N > 0 {
		fmt.Fprintf(&text, " vs %s in %s", reference, referenceName(f))
	}
	fmt.Fprintf(&text, ", over %s", words.Count(f.Canary.N, w.thing()))
	if f.LastSteps > 0 {
		fmt.Fprintf(&text, " in the last %s", shortDuration(lasting(float64(f.LastSteps), step)))
	}
	return text.String()
}

// thing is what the metric counts.
func (w *watch) thing() string {
	switch {
	case w.Kind == Gauge:
		return "reading"
	case w.countsRequests():
		return "request"
	}
	return "observation"
}

// bound names the tolerance behind the limit.
func (w *watch) bound(f *evidence.Finding) string {
	var parts []string
	if w.Tolerance.Relative > 0 {
		parts = append(parts, words.Value(w.Tolerance.Relative, words.Percent)+" relative")
	}
	if w.Tolerance.Absolute > 0 {
		parts = append(parts, w.Show(w.Tolerance.Absolute)+" absolute")
	}
	if len(parts) == 0 {
		return w.Show(f.Limit)
	}
	return fmt.Sprintf("%s (%s)", w.Show(f.Limit), strings.Join(parts, " and "))
}

func (w *watch) sentence(f *evidence.Finding, step Duration) string {
	if unreadable(f) {
		return fmt.Sprintf("it cannot pass, because p%.6g is %s, where the histogram's buckets could hide a large change; add buckets there", 100*w.Quantile, w.between(f.Coarse[0], f.Coarse[1]))
	}
	switch f.State {
	case evidence.NoTraffic:
		return noTrafficSentence(f)
	case evidence.IdleReference:
		return "neither the control nor main has traffic to compare with"
	case evidence.WarmingUp:
		return "the pods are warming up, so only very large increases in errors count for now"
	}
	return w.comparison(f, step) + "; " + w.conclusion(f, step)
}

// conclusion is what follows the comparison in a sentence.
func (w *watch) conclusion(f *evidence.Finding, step Duration) string {
	limit := w.Show(f.Limit)
	if f.Overflow != nil && f.State == evidence.Worse {
		return "that is beyond the tolerance. The last bucket ends at " + w.Show(f.Overflow.Bound) + "; add larger buckets to see the quantile"
	}
	switch f.State {
	case evidence.Within:
		return "within the limit of " + w.bound(f)
	case evidence.Worse:
		return "the limit was " + limit
	case evidence.FailingPod:
		return fmt.Sprintf("pod %s stays at %s, and the limit was %s", f.Pod, w.Show(f.PodValue), limit)
	case evidence.OverLimit:
		return "the hard limit was " + w.Show(*w.Limit)
	case evidence.NearLimit:
		return "it cannot pass while it is beyond the hard limit of " + w.Show(*w.Limit)
	case evidence.SharedIncident:
		return "every group is beyond the hard limit of " + w.Show(*w.Limit) + ", so this is an incident that the canary did not cause"
	case evidence.SharedOutage:
		return "it cannot pass while the old version is failing too, because this incident would hide the canary's own errors"
	case evidence.MostlyFailing:
		return "it cannot pass while most requests fail in every group; if that is normal for this app, set the metric's limit to 100%"
	case evidence.Unsteady:
		return "beyond the limit of " + limit + ", but not yet for long enough, or on enough pods, to fail"
	case evidence.ColdStart:
		return "the control is also slower than main, so the new pods may be warming up; it cannot pass until that ends"
	case evidence.RecentHarm:
		return "it cannot pass yet, because the latest data may be beyond the limit of " + limit
	case evidence.OwnBursts:
		return "it cannot pass, because the canary had bursts of errors that the old pods did not have"
	case evidence.SuspectPod:
		return fmt.Sprintf("it cannot pass while pod %s is at %s, beyond the limit of %s", f.Pod, w.Show(f.PodValue), limit)
	case evidence.Rising:
		return "it cannot pass while it keeps moving toward the limit of " + limit
	case evidence.QuietPods:
		return "it cannot pass while there is no data from " + words.Count(float64(f.Quiet), "canary pod")
	case evidence.MergedBuckets:
		return "the groups cannot be compared, because their histograms have too few bucket bounds in common"
	case evidence.HiddenShift:
		return "it cannot pass, because the values have clearly changed and the histogram's buckets cannot show by how much; add buckets near these values"
	}
	if f.Owed {
		return "within the limit of " + w.bound(f) + " so far, and a pass needs " + words.Count(f.MoreSteps, "more step")
	}
	return fmt.Sprintf("not yet clear whether it is within the limit of %s; %s", limit, outlook(f, step))
}

// whyNotCleared is the metric's own sentence, unless that looks ahead to a pass, which a small phase does not wait for.
func (w *watch) whyNotCleared(r MetricResult, step Duration) string {
	f := w.finding()
	if r.Reason != ReasonNeedsEvidence || f.State != evidence.NeedsEvidence || f.Owed || f.Canary.N == 0 {
		return r.Sentence
	}
	return fmt.Sprintf("%s: %s; more data is needed to exclude a large regression", w.Name, w.comparison(f, step))
}

// unreadable reports whether the buckets leave the estimates mere guesses, which a sentence should not quote.
func unreadable(f *evidence.Finding) bool {
	return f.State == evidence.PastLastBucket || f.State == evidence.BlindBucket
}

func noTrafficSentence(f *evidence.Finding) string {
	switch {
	case f.Canary.N > 0:
		return fmt.Sprintf("the canary has served %s, but none in the last %d steps; a pass needs recent traffic", words.Count(f.Canary.N, "request"), evidence.Recent) + trafficNeeded(f)
	case math.IsInf(f.Requests, 1):
		return "the canary has had no traffic, and without a tolerance no amount of traffic would be enough to pass"
	}
	return "the canary has had no traffic" + trafficNeeded(f)
}

func trafficNeeded(f *evidence.Finding) string {
	if f.Requests <= f.Canary.N || math.IsInf(f.Requests, 1) {
		return ""
	}
	return "; a verdict would take about " + words.Count(words.Round(f.Requests, 2), "request")
}

func outlook(f *evidence.Finding, step Duration) string {
	switch {
	case f.InIncident:
		return "the old pods are also worse than usual, so a verdict may have to wait until they recover"
	case math.IsInf(f.MoreSteps, 1):
		return "pods differ from each other by more than the distance to the limit, so more pods would help more than waiting"
	case f.MoreSteps >= MaxSteps:
		return "data is arriving too slowly to decide" + trafficNeeded(f)
	}
	wait := time.Duration(lasting(words.Round(f.MoreSteps, 2), step))
	for _, unit := range [...]time.Duration{time.Minute, time.Hour} {
		if wait > 5*unit {
			wait = wait.Round(unit)
		}
	}
	if needed := trafficNeeded(f); needed != "" {
		return strings.TrimPrefix(needed, "; ") + " in total, which is " + words.Duration(wait) + " more at this rate"
	}
	return "a verdict would take about " + words.Duration(wait) + " more"
}

func (j *sequential) passSummary() string {
	deciding := j.settings.Deciding()
	if len(deciding) == 1 {
		return j.metrics[deciding[0]].result(j.settings.Step).Sentence
	}
	return fmt.Sprintf("all %d metrics are within their tolerances after %s", len(deciding), shortDuration(lasting(float64(j.steps), j.settings.Step)))
}

func (w *watch) warnings() (all []string) {
	f := w.finding()
	warn := func(when bool, format string, args ...any) {
		if when {
			all = append(all, w.Name+": "+fmt.Sprintf(format, args...))
		}
	}
	warn(f.ControlSick && !unreadable(f), "the control is clearly worse than main, so the canary was compared with main. If the new pods are not just warming "+
		"up, check what the canary and the control share, such as a ConfigMap that was edited in place")
	if f.Coarse != nil {
		warn(true, "the histogram's buckets are too wide for the tolerance: the quantile is %s, and a change inside "+
			"that bucket is hard to see; add buckets there, or use a native histogram", w.between(f.Coarse[0], f.Coarse[1]))
	}
	warn(f.BucketsDiffer, "the pods have different histogram buckets, so only the bounds that they share were used")
	warn(f.BurstsSetAside, "short bursts on single pods were ignored, because the old version has as many")
	warn(f.Unmatched, "no old pod serves the canary's routes or is in its zone, so the canary was compared with all old pods, and fails only if it is much worse")
	warn(f.IncidentSteps > 0, "ignored %s in which the old pods were also worse than usual", words.Count(float64(f.IncidentSteps), "step"))
	warn(f.Quiet > 0, "no data from %s", words.Count(float64(f.Quiet), "canary pod"))
	warn(w.oddAt > 0 && !w.dark(), "pod %s reported %s", w.oddPod, w.oddGap)
	warn(w.Tolerance == Tolerance{} && !w.LimitOnly, "with no tolerance, only a canary that is better or exactly equal can pass")
	warn(w.Tolerance.Absolute == 0 && w.Tolerance.Relative > 0 && f.Reference.N > 0 && f.Reference.Value == 0 && w.verdict() != Pass,
		"the old version's value is zero, so a relative tolerance allows no difference; add an absolute tolerance")
	warn(f.OldPods == 1 && f.Stratum == "", "there is only one old pod to compare with, so Haldane assumes that pods of one version differ by "+
		"up to 20%% of the tolerance; more replicas make the verdict more reliable")
	return all
}

func (w *watch) between(low, high float64) string {
	switch {
	case math.IsInf(low, -1) && math.IsInf(high, 1):
		return "in the only bucket"
	case math.IsInf(low, -1):
		return "below " + w.Show(high)
	case math.IsInf(high, 1):
		return "above " + w.Show(low)
	}
	return "between " + w.Show(low) + " and " + w.Show(high)
}
