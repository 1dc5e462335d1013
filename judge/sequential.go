package judge

import (
	"cmp"
	"slices"
	"time"

	"github.com/haldane-dev/haldane/judge/internal/evidence"
)

// sequential is Haldane's own judge.
type sequential struct {
	settings Settings
	metrics  []*watch
	steps    int
	verdict  Verdict

	// counted is the metric whose requests are held against the shares, if there is one.
	counted *watch
	// shares are the present step's, and known the last that were known.
	shares Shares
	known  Shares
}

// New returns the sequential judge, whatever s.Judge says. It keeps its error rates however often it is asked.
func New(s Settings) (Judge, error) { return newSequential(s, "") }

// newSequential leaves out the check of this name, if any.
func newSequential(s Settings, without string) (Judge, error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	s.Policy, s.Metrics = s.WithDefaults(), slices.Clone(s.Metrics)
	j, c := &sequential{settings: s, verdict: Undecided}, s.config()
	c.Without = without
	for i := range s.Metrics {
		m := newWatch(&s.Metrics[i], c)
		if j.metrics = append(j.metrics, m); j.counted == nil && !m.Advisory && m.countsRequests() {
			j.counted, m.traffic = m, evidence.NewTraffic(m.sides[0])
		}
	}
	return GuardLateCanary(j, s), nil
}

// config is what the metrics share. Any one test can roll the canary back, so they divide that budget. A pass needs
// them all, so each has the whole of the other.
func (s Settings) config() evidence.Config {
	tests := 0
	for _, i := range s.Deciding() {
		tests += len(s.Metrics[i].signs())
	}
	return evidence.Config{
		FailRate: s.FalseRollbackRate / float64(tests*s.Phases), PassRate: s.BadPromotionRate,
		Step: time.Duration(s.Step), WarmUp: time.Duration(s.WarmUp), MaxSteps: s.StepsIn(s.MaxDuration),
	}
}

// moreLoad is how many times one load must be another, for the lower to say too little about the higher. Pods that
// come and go move a load by less.
const moreLoad = 1.4

func (j *sequential) Observe(step Step) (Verdict, error) {
	if err := step.Validate(j.settings.Metrics); err != nil || j.verdict == Fail {
		return j.verdict, err
	}
	j.steps, j.shares = j.steps+1, step.Shares().Fractions()
	grown := j.known.Canary > 0 && j.shares.Canary > moreLoad*j.known.Canary
	j.known = cmp.Or(j.shares, j.known)
	for i, m := range j.metrics {
		o := serving(step[i], j.known)
		m.observe(o, j.steps, evidence.Load{Shares: j.shares.groups(), Grown: grown, ControlBusier: controlIsBusier(o, j.known)})
	}
	if j.verdict = j.deciding().verdict(); j.verdict == Pass && j.tooEarly() {
		j.verdict = Undecided
	}
	j.verdict = j.timed(j.verdict)
	return j.verdict, nil
}

// serving leaves out an old group that is meant to get nothing while the other serves: idle pods are no reference.
func serving(o Observation, shares Shares) *Observation {
	switch {
	case shares.Main == 0 && shares.Control > 0:
		o.Main = nil
	case shares.Control == 0 && shares.Main > 0:
		o.Control = nil
	}
	return &o
}

// controlIsBusier reports whether each control pod is meant to get far more requests than each of main's.
func controlIsBusier(o *Observation, shares Shares) bool {
	pods := func(samples []Sample) float64 {
		names := map[string]bool{}
		for i := range samples {
			names[samples[i].Pod] = true
		}
		return float64(len(names))
	}
	return shares.Control > 0 && shares.Control*pods(o.Main) > moreLoad*shares.Main*pods(o.Control)
}

func (j *sequential) timed(v Verdict) Verdict {
	if v == Undecided {
		return j.settings.undecidedAfter(j.steps)
	}
	return v
}

// tooEarly reports whether minDuration has yet to go by, in time or in data: monitoring that went dark just short
// of it must not be rounded up.
func (j *sequential) tooEarly() bool {
	least := j.settings.StepsIn(j.settings.MinDuration)
	return j.steps < least || slices.ContainsFunc(j.metrics, func(m *watch) bool {
		return !m.Advisory && 10*m.lastData < 9*least
	})
}

// deciding is the metric that stands most in the way of a pass.
func (j *sequential) deciding() (worst *watch) {
	for _, m := range j.metrics {
		if !m.Advisory && (worst == nil || m.gravity() > worst.gravity()) {
			worst = m
		}
	}
	return worst
}

func (j *sequential) Result() Result {
	r := Result{Verdict: j.verdict, Steps: j.steps, Score: j.score(), Traffic: j.trafficResult()}
	for _, m := range j.metrics {
		result := m.result(j.settings.Step)
		result.Verdict = j.timed(result.Verdict)
		r.Metrics, r.Warnings = append(r.Metrics, result), append(r.Warnings, m.warnings()...)
		if m.Advisory {
			continue
		}
		if m.Kind != Gauge && !m.Global {
			r.Requests = max(r.Requests, m.requests)
		}
		r.Harm = r.Harm || m.short()
		for _, f := range m.findings {
			r.Harm, r.Incident = r.Harm || f.Harm, r.Incident || f.State.Shared()
		}
	}
	worst := r.Metrics[slices.Index(j.metrics, j.deciding())]
	switch r.Reason, r.Summary = worst.Reason, worst.Sentence; {
	case r.Verdict == Pass:
		r.Summary = j.passSummary()
	case worst.Verdict == Pass:
		r.Reason, r.Summary = ReasonMinDuration, "every metric is within its tolerance so far, but a pass must wait for minDuration, which is "+shortDuration(j.settings.MinDuration)
	}
	if r.Traffic.Finding == TrafficKeptConnections {
		r.Warnings = append(r.Warnings, r.Traffic.Sentence)
	}
	r.Remaining, r.Advance = j.remaining(), j.advance(&r)
	return r
}

// remaining is about how much longer a verdict would take, or 0 where that cannot be told.
func (j *sequential) remaining() Duration {
	if j.verdict != Undecided && j.verdict != Inconclusive || j.counted != nil && j.counted.short() {
		return 0
	}
	steps := float64(max(1, j.settings.StepsIn(j.settings.MinDuration)-j.steps))
	for _, m := range j.metrics {
		if !m.Advisory && m.verdict() != Pass {
			steps = max(steps, cmp.Or(m.finding().MoreSteps, MaxSteps))
		}
	}
	if steps >= MaxSteps {
		return 0
	}
	return lasting(steps, j.settings.Step)
}

func (j *sequential) advance(r *Result) Advance {
	if r.Verdict != Undecided && r.Verdict != Inconclusive {
		return Advance{r.Verdict, r.Reason, r.Summary}
	}
	holding := -1
	for i, m := range j.metrics {
		if !m.Advisory && !m.cleared() && (holding < 0 || m.gravity() > j.metrics[holding].gravity()) {
			holding = i
		}
	}
	switch {
	case holding >= 0:
		return Advance{r.Verdict, r.Metrics[holding].Reason, j.metrics[holding].whyNotCleared(r.Metrics[holding], j.settings.Step)}
	case j.tooEarly():
		return Advance{r.Verdict, ReasonMinDuration, "the canary shows no large regression so far, but this phase must wait for minDuration, which is " + shortDuration(j.settings.MinDuration)}
	}
	return Advance{Pass, ReasonNotGrosslyWorse, "the canary shows no large regression in any metric after " + shortDuration(lasting(float64(j.steps), j.settings.Step))}
}

// score is the weighted mean of the groups' scores, each the weighted mean of its deciding metrics'.
func (j *sequential) score() float64 {
	type tally struct {
		name        string
		sum, weight float64
	}
	var groups []tally
	for _, i := range j.settings.Deciding() {
		m := j.metrics[i]
		at := slices.IndexFunc(groups, func(g tally) bool { return g.name == m.Group })
		if at < 0 {
			at, groups = len(groups), append(groups, tally{name: m.Group})
		}
		weight := cmp.Or(m.Weight, 1)
		groups[at].sum, groups[at].weight = groups[at].sum+weight*m.score(), groups[at].weight+weight
	}
	var given, count, sum, total float64
	for _, g := range groups {
		if weight, ok := j.settings.GroupWeights[g.name]; ok {
			given, count = given+weight, count+1
		}
	}
	for _, g := range groups {
		weight, ok := j.settings.GroupWeights[g.name]
		if given == 0 && (!ok || int(count) == len(groups)) {
			weight = 1
		} else if !ok {
			weight = given / count
		}
		sum, total = sum+weight*g.sum/g.weight, total+weight
	}
	return roundTo(sum/total, 0.1)
}
