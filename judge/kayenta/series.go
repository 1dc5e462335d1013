package kayenta

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/judge/internal/words"
)

type podName struct {
	group int
	name  string
}

// series is one metric's points: the canary's, and its reference's from the same steps.
type series struct {
	judge.Metric
	points   [2][]float64
	requests [2]float64
	pods     [2]int
	against  string
	born     map[podName]int

	steps, lastData, lastPoint int
	gap                        judge.Gap
	last                       Classification // its Class is empty until a look finds enough points
}

func (s *series) observe(o *judge.Observation, step int, p *judge.Policy) {
	if s.steps, s.gap = step, o.Gap; o.Gap != "" {
		return
	}
	var readings [3]reading
	for g, samples := range o.Groups() {
		s.noteBirths(g, samples, p)
		readings[g] = read(&s.Metric, samples, func(sample *judge.Sample) bool { return s.warming(g, sample, p) })
	}
	canary, reference, against := readings[0], readings[1], "control"
	if reference.gap != "" && readings[2].gap != judge.Missing {
		reference, against = readings[2], "main"
	}
	if s.Global {
		canary = readWorst(&s.Metric, o.Canary)
	}
	if s.LimitOnly {
		reference, against = reading{}, ""
	}
	if s.gap = cmp.Or(canary.gap, reference.gap); s.gap != "" {
		return
	}
	s.lastData, s.requests[0] = step, s.requests[0]+canary.requests
	if math.IsNaN(canary.value) || math.IsNaN(reference.value) {
		return
	}
	s.lastPoint, s.against, s.pods, s.requests[1] = step, against, [2]int{canary.pods, reference.pods}, s.requests[1]+reference.requests
	for i, value := range [2]float64{canary.value, reference.value} {
		s.points[i] = append(s.points[i][max(0, len(s.points[i])+1-kept):], value)
	}
}

const mainGroup = 2

// noteBirths remembers the first step of each fresh pod whose age is not told.
func (s *series) noteBirths(group int, samples []judge.Sample, p *judge.Policy) {
	for _, sample := range samples {
		if p.WarmUp > 0 && group != mainGroup && sample.Age == 0 && sample.Unusable(s.Kind) == "" {
			pod := podName{group, sample.Pod}
			s.born[pod] = cmp.Or(s.born[pod], s.steps)
		}
	}
}

func (s *series) warming(group int, sample *judge.Sample, p *judge.Policy) bool {
	switch {
	case p.WarmUp == 0:
		return false
	case sample.Age > 0:
		return sample.Age-p.Step < p.WarmUp
	case group == mainGroup:
		return false
	}
	return s.steps-s.born[podName{group, sample.Pod}] < p.StepsIn(p.WarmUp)
}

// look classifies the points so far, with the tolerance as Kayenta's allowed ratio of the means.
func (s *series) look() {
	if len(s.points[0]) < fewest {
		return
	}
	if s.LimitOnly {
		s.last = Classification{Class: Pass, Experiment: describe(slices.Sorted(slices.Values(s.points[0])))}
		return
	}
	o := Options{Direction: cmp.Or(s.Direction, judge.Increase), Critical: s.Critical}
	reference := mean(s.points[1])
	if reference > 0 {
		room := s.Tolerance.Relative + s.Tolerance.Absolute/reference
		o.AllowedIncrease, o.AllowedDecrease = new(1+room), new(1-room)
		s.last = Classify(s.points[0], s.points[1], o)
		return
	}
	// A ratio to zero or less does not grow with the harm, so the difference is held to the tolerance instead.
	o.AllowedIncrease, o.AllowedDecrease = new(math.Inf(-1)), new(math.Inf(1))
	o.CriticalIncrease, o.CriticalDecrease = o.AllowedIncrease, o.AllowedDecrease
	s.last = Classify(s.points[0], s.points[1], o)
	within := math.Abs(mean(s.points[0])-reference) < s.Tolerance.Absolute-s.Tolerance.Relative*reference
	if within && (s.last.Class == High || s.last.Class == Low) {
		s.last.Class, s.last.Critical = Pass, false
	}
}

func (s *series) pastLimit(side Stats) bool {
	return s.Limit != nil && (s.Direction == judge.Decrease && side.Mean < *s.Limit || s.Direction != judge.Decrease && side.Mean > *s.Limit)
}

func (s *series) verdict() (judge.Verdict, judge.Reason) {
	looked := s.last.Class != "" && s.last.Class != Error
	switch {
	case looked && s.pastLimit(s.last.Experiment) && (s.LimitOnly || !s.pastLimit(s.last.Control)):
		return judge.Fail, judge.ReasonOverLimit
	case s.steps > 0 && (s.lastData == 0 || s.steps-s.lastData >= recent):
		return judge.NoData, s.gap.Reason()
	case s.last.Class == High || s.last.Class == Low:
		return judge.Fail, judge.ReasonPastTolerance
	case looked && s.pastLimit(s.last.Experiment):
		return judge.Undecided, judge.ReasonSharedIncident
	case s.steps-s.lastPoint >= recent && s.pods != [2]int{} || s.steps > 0 && s.requests[0] == 0 && s.Kind != judge.Gauge && len(s.born) == 0:
		return judge.Undecided, judge.ReasonNoTraffic
	case !looked:
		return judge.Undecided, judge.ReasonNeedsEvidence
	}
	return judge.Pass, judge.ReasonWithinTolerance
}

func (s *series) result() judge.MetricResult {
	r := judge.MetricResult{Name: s.Name, Advisory: s.Advisory, HardLimit: s.Limit, ComparedWith: s.against}
	r.Verdict, r.Reason = s.verdict()
	canary, reference := s.last.Experiment, s.last.Control
	if s.last.Class != "" {
		r.Canary = judge.Estimate{Value: &canary.Mean, Pods: s.pods[0], Samples: s.requests[0]}
	}
	if s.last.Class != "" && !s.LimitOnly {
		r.Reference = judge.Estimate{Value: &reference.Mean, Pods: s.pods[1], Samples: s.requests[1]}
		room := math.Abs(reference.Mean)*s.Tolerance.Relative + s.Tolerance.Absolute
		if s.Direction == judge.Decrease || s.Direction == judge.Either && canary.Mean < reference.Mean {
			room = -room
		}
		r.Limit = new(reference.Mean + room)
	}
	if shift := s.last.shift; shift != nil {
		r.Interval = judge.Interval{Low: new(reference.Mean + min(shift.lower, shift.upper)), High: new(reference.Mean + max(shift.lower, shift.upper))}
	}
	compared := s.Show(canary.Mean)
	if !s.LimitOnly {
		compared += fmt.Sprintf(" vs %s in the %s group,", s.Show(reference.Mean), s.against)
	}
	compared += " over " + words.Count(float64(canary.Count), "point")
	switch {
	case r.Verdict == judge.NoData:
		r.Sentence = fmt.Sprintf("no data in the last %s (%s)", words.Count(float64(s.steps-s.lastData), "step"), s.gap)
	case r.Reason == judge.ReasonNoTraffic:
		r.Sentence = fmt.Sprintf("no traffic; a verdict needs requests in both groups in at least %d steps, including a recent one", fewest)
	case r.Reason == judge.ReasonNeedsEvidence:
		r.Sentence = fmt.Sprintf("%s so far; Kayenta's judge needs %d, and runs at each multiple of minDuration", words.Count(float64(len(s.points[0])), "point"), fewest)
	case r.Reason == judge.ReasonOverLimit:
		r.Sentence = compared + "; the hard limit was " + s.Show(*s.Limit)
	case r.Reason == judge.ReasonSharedIncident:
		r.Sentence = compared + "; both are beyond the hard limit of " + s.Show(*s.Limit)
	case s.LimitOnly:
		r.Sentence = compared + "; the hard limit is " + s.Show(*s.Limit)
	default:
		r.Sentence = fmt.Sprintf("%s; Kayenta classifies it as %s", compared, s.last.Class)
	}
	r.Sentence = s.Name + ": " + r.Sentence
	return r
}
