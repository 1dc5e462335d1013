package kayenta

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/haldane-dev/haldane/judge"
)

const (
	// recent is the number of last steps that a pass must have data from.
	recent = 3
	// fewest is the number of points a side below which the rank test can find nothing, or anything.
	fewest = 5
	// kept is the number of last points that are compared, so that holding for a day costs no more at each look.
	kept = 2000
)

// scorer is Kayenta's rule as a judge.Judge.
type scorer struct {
	settings judge.Settings
	metrics  []*series
	steps    int
	verdict  judge.Verdict
	summary  *Summary // of the last look
}

// New returns Kayenta's judge, whatever s.Judge says. It takes one point for each group and step.
//
// The rule keeps no error rate under repeated looks, so it is consulted as Spinnaker consults it: at each multiple
// of minDuration, where a score under marginalScore fails, and from maxDuration on, where only a score of passScore
// or more passes. Hard limits are checked at the same times.
func New(s judge.Settings) (judge.Judge, error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	s.Policy = s.WithDefaults()
	j := &scorer{settings: s, verdict: judge.Undecided}
	for _, m := range s.Metrics {
		j.metrics = append(j.metrics, &series{Metric: m, born: map[podName]int{}})
	}
	return judge.GuardLateCanary(j, s), nil
}

func (j *scorer) Observe(step judge.Step) (judge.Verdict, error) {
	if err := step.Validate(j.settings.Metrics); err != nil || j.verdict == judge.Fail {
		return j.verdict, err
	}
	j.steps++
	for i, m := range j.metrics {
		m.observe(&step[i], j.steps, &j.settings.Policy)
	}
	interval, last := max(fewest, j.settings.StepsIn(j.settings.MinDuration)), j.settings.StepsIn(j.settings.MaxDuration)
	if j.steps%interval == 0 || j.steps == last {
		j.look()
	}
	j.verdict, _ = j.decide()
	return j.verdict, nil
}

func (j *scorer) look() {
	var scored []Scored
	for _, m := range j.metrics {
		m.look()
		// Kayenta would score a run with too little data; here that is no verdict at all.
		class := m.last.Class
		if class != High && class != Low {
			class = Pass
		}
		scored = append(scored, Scored{Class: class, Critical: m.last.Critical, Groups: []string{m.Group}, Muted: m.Advisory})
	}
	j.summary = new(Score(scored, j.weights()))
}

// weights scales the groups' weights to total 100, since a template need not, and an unweighted group weighs as
// the others do on average.
func (j *scorer) weights() map[string]float64 {
	var groups []string
	var given, count float64
	for _, m := range j.metrics {
		if m.Advisory || slices.Contains(groups, m.Group) {
			continue
		}
		groups = append(groups, m.Group)
		if weight, ok := j.settings.GroupWeights[m.Group]; ok {
			given, count = given+weight, count+1
		}
	}
	weights := map[string]float64{}
	for _, name := range groups {
		if weight, ok := j.settings.GroupWeights[name]; ok && given > 0 {
			weights[name] = 100 * weight / (given / count * float64(len(groups)))
		}
	}
	return weights
}

// first returns the first deciding metric with one of these reasons.
func (j *scorer) first(reasons ...judge.Reason) *series {
	for _, m := range j.metrics {
		if _, reason := m.verdict(); !m.Advisory && slices.Contains(reasons, reason) {
			return m
		}
	}
	return nil
}

// decide returns the verdict, and the metric behind it if there is one.
func (j *scorer) decide() (judge.Verdict, *series) {
	over := j.steps >= j.settings.StepsIn(j.settings.MaxDuration)
	if m := j.first(judge.ReasonOverLimit); m != nil {
		return judge.Fail, m
	}
	if s := j.summary; s != nil && (s.Score < j.settings.MarginalScore || over && s.Score < j.settings.PassScore) {
		if m := j.first(judge.ReasonPastTolerance); m != nil {
			return judge.Fail, m
		}
	}
	if m := j.first(judge.ReasonMissing, judge.ReasonNaN, judge.ReasonInf, judge.ReasonStale, judge.ReasonQueryFailed); m != nil {
		return judge.NoData, m
	}
	m := cmp.Or(j.first(judge.ReasonSharedIncident), j.first(judge.ReasonNoTraffic, judge.ReasonNeedsEvidence))
	switch {
	case !over:
		return judge.Undecided, m
	case m != nil:
		return judge.Inconclusive, m
	}
	return judge.Pass, nil
}

func (j *scorer) Result() judge.Result {
	verdict, cause := j.decide()
	r := judge.Result{Verdict: verdict, Steps: j.steps, Reason: judge.ReasonWithinTolerance}
	for _, m := range j.metrics {
		result := m.result()
		if r.Metrics = append(r.Metrics, result); m == cause {
			r.Reason, r.Summary = result.Reason, result.Sentence
		}
		if m.Advisory {
			continue
		}
		if m.Kind != judge.Gauge {
			r.Requests = max(r.Requests, m.requests[0])
		}
		r.Harm = r.Harm || result.Verdict == judge.Fail
		r.Incident = r.Incident || result.Reason == judge.ReasonSharedIncident
	}
	if j.summary != nil && (cause == nil || verdict == judge.Fail) {
		r.Score = j.summary.Score
	}
	if cause == nil {
		r.Summary = fmt.Sprintf("Kayenta's score is %g, and a pass needs %g", r.Score, j.settings.PassScore)
	}
	if verdict == judge.Undecided {
		left := j.settings.StepsIn(j.settings.MaxDuration) - j.steps
		r.Remaining = judge.Duration(min(float64(left)*float64(j.settings.Step), math.MaxInt64/2))
		if cause == nil {
			r.Reason, r.Summary = judge.ReasonMinDuration, r.Summary+"; the verdict comes at maxDuration"
		}
	}
	return r
}
