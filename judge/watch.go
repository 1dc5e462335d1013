package judge

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/haldane-dev/haldane/judge/internal/evidence"
)

// watch follows one metric: whether it has data, and what the data says in each direction that is worse.
type watch struct {
	*Metric
	sides    []*evidence.Metric
	findings []evidence.Finding
	readings [3][]evidence.Reading

	// traffic is set where the requests are held against the shares.
	traffic *evidence.Traffic
	count   evidence.Count

	steps    int
	requests float64
	// lastData is the last step with data from both sides. gap and gapIn say what was missing since, and where.
	lastData int
	gap      Gap
	gapIn    string
	// oddPod is a canary pod that gave oddGap, NaN or Inf, in step oddAt.
	oddPod string
	oddGap Gap
	oddAt  int
}

func (m *Metric) signs() []float64 {
	switch m.Direction {
	case Decrease:
		return []float64{-1}
	case Either:
		return []float64{1, -1}
	default:
		return []float64{1}
	}
}

// countsRequests reports whether the metric's counts are of the requests that pods are sent.
func (m *Metric) countsRequests() bool { return m.Kind != Gauge && !m.NotRequests && !m.Global }

// config completes what all metrics share, for one direction of this one.
func (m *Metric) config(c evidence.Config, sign float64) evidence.Config {
	c.Kind = map[Kind]evidence.Kind{Ratio: evidence.Share, Histogram: evidence.Quantile, Mean: evidence.Mean, Gauge: evidence.Gauge}[m.Kind]
	c.Relative, c.Absolute, c.Quantile, c.HardLimit = m.Tolerance.Relative, m.Tolerance.Absolute, m.Quantile, m.Limit
	c.Sign, c.LimitOnly, c.OfRequests = sign, m.LimitOnly, m.countsRequests() && m.Direction != Either
	c.Bursty = m.Bursty
	if m.Kind == Histogram {
		c.Buckets = m.Buckets
	}
	if m.Global {
		c.WarmUp = 0
	}
	return c
}

func newWatch(m *Metric, c evidence.Config) *watch {
	m.Buckets = slices.Clone(m.Buckets)
	if m.Limit != nil {
		m.Limit = new(*m.Limit)
	}
	w := &watch{Metric: m}
	for _, sign := range m.signs() {
		w.sides, w.findings = append(w.sides, evidence.New(m.config(c, sign))), append(w.findings, evidence.Finding{})
	}
	return w
}

func (w *watch) observe(o *Observation, step int, load evidence.Load) {
	if w.verdict() == Fail {
		return
	}
	w.steps = step
	var gaps [3]Gap
	for g, samples := range o.Groups() {
		if o.Gap != "" {
			samples = nil
		}
		gaps[g] = w.read(g, samples)
	}
	switch {
	case o.Gap != "":
		w.gap, w.gapIn = o.Gap, "any group"
	case gaps[evidence.Canary] != "":
		w.gap, w.gapIn = gaps[evidence.Canary], "the canary"
	case !w.LimitOnly && gaps[evidence.Control] != "" && gaps[evidence.Main] != "":
		w.gap, w.gapIn = moreTelling(gaps[evidence.Control], gaps[evidence.Main]), "the control or main"
	default:
		w.lastData = step
	}
	for i, t := range w.sides {
		t.Observe(&w.readings, load)
		w.findings[i] = t.Find()
	}
	if w.traffic != nil {
		w.traffic.Observe()
		w.count = w.traffic.Find()
	}
}

func moreTelling(a, b Gap) Gap {
	if a == Missing || a != Inf && b == Inf {
		return b
	}
	return a
}

// read fills a group's readings, and says why it has no data if so.
func (w *watch) read(group int, samples []Sample) Gap {
	readings, why, heard := w.readings[group][:0], Missing, false
	for i := range samples {
		s := &samples[i]
		r := evidence.Reading{Pod: s.Pod, Stratum: s.Stratum, Unsorted: strings.HasPrefix(s.Stratum, OtherStratum), Age: time.Duration(s.Age)}
		gap := s.Unusable(w.Kind)
		if r.Absent = gap != ""; r.Absent {
			why = moreTelling(why, gap)
			if group == evidence.Canary && (gap == NaN || gap == Inf) && (w.oddAt < w.steps || s.Pod < w.oddPod) {
				w.oddPod, w.oddGap, w.oddAt = s.Pod, gap, w.steps
			}
		} else {
			heard = true
			w.fill(&r, s)
		}
		readings = append(readings, r)
	}
	// Sums must not depend on the order of the pods, which a recording does not keep.
	slices.SortFunc(readings, func(a, b evidence.Reading) int {
		if a.Pod != b.Pod {
			return strings.Compare(a.Pod, b.Pod)
		}
		return strings.Compare(a.Stratum, b.Stratum)
	})
	if w.Global && w.Kind == Gauge && heard {
		readings = append(readings[:0], w.worstOf(readings))
	}
	if w.readings[group] = readings; group == evidence.Canary {
		for i := range readings {
			w.requests += readings[i].N
		}
	}
	if heard {
		return ""
	}
	return why
}

// worstOf stands for the series of a gauge that belongs to no pod, such as the lag of each queue.
func (w *watch) worstOf(readings []evidence.Reading) evidence.Reading {
	sign := w.signs()[0]
	worst := slices.MaxFunc(readings, func(a, b evidence.Reading) int {
		return cmp.Or(cmp.Compare(a.N, b.N), cmp.Compare(sign*a.Sum, sign*b.Sum))
	})
	return evidence.Reading{N: 1, Sum: worst.Sum}
}

// idle is the count below which a pod has served nothing.
const idle = 1e-6

func (w *watch) fill(r *evidence.Reading, s *Sample) {
	switch w.Kind {
	case Ratio:
		r.N, r.Sum = s.Total, s.Events
		if r.N < idle && w.Direction != Decrease {
			r.N = r.Sum // the two counters were read a moment apart; the errors still count
		}
	case Histogram:
		r.Bounds, r.Counts = w.BoundsOf(s), s.Counts
		if r.NoSum = !s.summed(); !r.NoSum {
			r.Sum = s.Sum
		}
		for _, n := range s.Counts {
			r.N += n
		}
	case Mean:
		r.N, r.Sum = s.Total, s.Sum
	case Gauge:
		r.N, r.Sum = 1, s.Value
	}
	if r.N < idle {
		r.N, r.Sum = 0, 0
	}
}

// dark reports whether the metric has no data to go on.
func (w *watch) dark() bool {
	return w.steps > 0 && (w.lastData == 0 || w.steps-w.lastData >= evidence.Recent)
}

// odd reports whether a canary pod has just given NaN or Inf, which may hide anything.
func (w *watch) odd() bool { return w.oddAt > 0 && w.oddAt == w.steps }

// short reports whether the canary completes too few requests, or may.
func (w *watch) short() bool { return w.count.Flow >= evidence.FlowShort }

func gravityOf(f *evidence.Finding) int {
	switch {
	case f.State.Failed():
		return 6
	case f.State.Shared():
		return 4
	case f.State == evidence.Within:
		return 0
	case f.Harm:
		return 3
	case f.State != evidence.NeedsEvidence:
		return 2
	}
	return 1
}

// side is the direction with the graver finding or, where they are alike, the one that the canary leans to.
func (w *watch) side() int {
	if len(w.findings) == 1 {
		return 0
	}
	up, down := gravityOf(&w.findings[0]), gravityOf(&w.findings[1])
	if down > up || down == up && w.findings[0].Canary.Value < w.findings[0].Reference.Value {
		return 1
	}
	return 0
}

func (w *watch) finding() *evidence.Finding { return &w.findings[w.side()] }

// gravity orders metrics by how far they are from a pass.
func (w *watch) gravity() int {
	switch gravity := gravityOf(w.finding()); {
	case w.verdict() == Fail:
		return 6
	case w.dark():
		return 5
	case w.short():
		return max(gravity, 3)
	case w.odd():
		return max(gravity, 2)
	default:
		return gravity
	}
}

func (w *watch) verdict() Verdict {
	switch state := w.finding().State; {
	case state.Failed() || w.count.Flow == evidence.FlowMissing:
		return Fail
	case w.dark():
		return NoData
	case state == evidence.Within && !w.odd() && !w.short():
		return Pass
	}
	return Undecided
}

// cleared reports whether the metric lets a phase that is not the last end.
func (w *watch) cleared() bool {
	return !w.dark() && !w.odd() && !w.short() && !slices.ContainsFunc(w.findings, func(f evidence.Finding) bool { return !f.Cleared || f.State > evidence.Within })
}

// score is 100 for a pass, 0 for a fail or no evidence, and in between the share of the interval within the limit.
func (w *watch) score() float64 {
	f := w.finding()
	switch verdict := w.verdict(); {
	case verdict == Pass:
		return 100
	case verdict != Undecided || f.Canary.N == 0 || f.Reference.N == 0:
		return 0
	}
	share := (f.Limit - f.Best) / (f.Worst - f.Best)
	if math.IsNaN(share) {
		return 0
	}
	if f.State != evidence.NeedsEvidence {
		share = min(share, 0.5)
	}
	return 100 * min(0.99, max(0, share))
}
