package evidence

// check answers one question. It returns NeedsEvidence where it has nothing to say, and else fills in the finding.
type check struct {
	name string
	run  func(*look) State
}

// checks are the rules, in order. The first that answers decides: those that fail the canary, then those that
// withhold a pass, and last the one that gives it.
func (t *tracker) checks() []check {
	switch {
	case t.part:
		return []check{{"stratum", (*look).worse}, {"suspect stratum", (*look).suspectStratum}}
	case t.LimitOnly:
		return []check{
			{"over limit", (*look).overLimit},
			{"no traffic", (*look).noTraffic},
			{"near limit", (*look).nearLimit},
			{"quiet pods", (*look).quietPods},
			{"within limit", (*look).withinLimit},
		}
	}
	return []check{
		{"outage", (*look).outage},
		{"worse", (*look).worse},
		{"failing pod", (*look).failingPod},
		{"over limit", (*look).overLimit},

		{"no traffic", (*look).noTraffic},
		{"shared outage", (*look).sharedOutage},
		{"near limit", (*look).nearLimit},
		{"coarse buckets", (*look).coarseBuckets},
		{"recent harm", (*look).recentHarm},
		{"own bursts", (*look).ownBursts},
		{"suspect pod", (*look).suspectPod},
		{"rising", (*look).rising},
		{"quiet pods", (*look).quietPods},

		{"within tolerance", (*look).withinTolerance},
	}
}

// look is one reading of a tracker's sums. It changes nothing in the tracker.
type look struct {
	*tracker
	Finding
	// all is every step as it was. proof is the window that a pass would rest on.
	all, proof *window
	// shown is the window to describe, where a check has not done so itself.
	shown   *window
	windows []*window
}

func (t *tracker) find() *look {
	l := &look{tracker: t}
	l.all = l.window(t.now.step, raw)
	if l.proof = l.all; !t.part && !t.LimitOnly {
		l.chooseProof()
	}
	l.shown = l.proof
	for _, c := range t.checks() {
		if c.name == t.Without {
			continue
		}
		if l.State = c.run(l); l.State != NeedsEvidence {
			break
		}
	}
	return l
}

// Find weighs the evidence so far. Asking changes nothing.
func (m *Metric) Find() Finding {
	l := m.whole.find()
	for stratum, t := range m.parts {
		if t == nil || l.State.Failed() {
			continue
		}
		if part := t.find(); part.State.Failed() || part.State != NeedsEvidence && l.State <= Within {
			l, part.Stratum = part, m.strata[stratum]
		}
	}
	if l.shown != nil {
		l.Comparison = l.explain(l.shown)
	}
	l.Harm = l.Harm || l.State.Failed() || l.State >= Unsteady && l.State <= SuspectPod || l.State != Within && l.proof.pastTolerance()
	return l.Finding
}
