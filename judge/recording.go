package judge

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/haldane-dev/haldane/judge/internal/evidence"
)

// maxObservations bounds the work that a small recording can ask for.
const maxObservations = 5_000_000

// Recording is everything that a judge saw of one analysis. It is stored as one JSON object.
type Recording struct {
	Name string `json:"name"`
	Policy
	// ToEnd makes Replay go on after a pass and past maxDuration, as the daemon does at a gate or while holding.
	ToEnd bool `json:"toEnd,omitempty"`
	// Length is the number of steps, where no series lasts to the end.
	Length int `json:"length,omitempty"`
	// Shares lists each change of the shares, in order.
	Shares  []SharesFrom     `json:"shares,omitempty"`
	Metrics []RecordedMetric `json:"metrics"`
}

// RecordedMetric is a metric with its data.
type RecordedMetric struct {
	Metric
	Canary  []Series `json:"canary"`
	Control []Series `json:"control"`
	Main    []Series `json:"main"`
	// Gaps names, by step from 0, why the whole metric had no data.
	Gaps map[int]Gap `json:"gaps,omitempty"`
}

// Series is an unbroken run of one pod's entries in one stratum, one a step; nil is a missed scrape. A pod that restarts, comes
// back or changes its buckets goes on in another Series.
type Series struct {
	Pod     string `json:"pod"`
	Stratum string `json:"stratum,omitempty"`
	// From is the step of the first entry, from 0.
	From int `json:"from,omitempty"`
	// Age is Sample.Age at the first entry.
	Age Duration `json:"age,omitempty"`
	// Buckets are the bounds of Counts, where they are not the metric's.
	Buckets []float64 `json:"buckets,omitempty"`

	Bad    []*float64  `json:"bad,omitempty"`
	Good   []*float64  `json:"good,omitempty"`
	Total  []*float64  `json:"total,omitempty"`
	Counts [][]float64 `json:"counts,omitempty"`
	// Sums are a mean's, or a histogram's. A histogram's may be nil, or end early, where only the counts are known.
	Sums   []*float64 `json:"sums,omitempty"`
	Values []*float64 `json:"values,omitempty"`
	// Gaps names, by step from 0, why an entry is nil, where it is more than missing.
	Gaps map[int]Gap `json:"gaps,omitempty"`
}

// NewRecording starts an empty recording, to be replayed to its end.
func NewRecording(name string, s Settings) *Recording {
	r := &Recording{Name: name, Policy: s.Policy, ToEnd: true}
	for _, m := range s.Metrics {
		r.Metrics = append(r.Metrics, RecordedMetric{Metric: m})
	}
	return r
}

// Settings returns what a judge of this recording is made from.
func (r *Recording) Settings() Settings {
	s := Settings{Policy: r.Policy, Metrics: make([]Metric, len(r.Metrics))}
	for i := range r.Metrics {
		s.Metrics[i] = r.Metrics[i].Metric
	}
	return s
}

func (m *RecordedMetric) groups() [3]*[]Series { return [3]*[]Series{&m.Canary, &m.Control, &m.Main} }

// Len is the number of entries.
func (s *Series) Len() int { return max(len(s.Total), len(s.Counts), len(s.Values)) }
func (s *Series) end() int { return s.From + s.Len() }

// Len is the number of steps.
func (r *Recording) Len() int {
	n := r.Length
	for i := range r.Metrics {
		for _, group := range r.Metrics[i].groups() {
			for j := range *group {
				n = max(n, (*group)[j].end())
			}
		}
	}
	return n
}

// Append records one more step, so that Steps gives it back with nothing lost that a judge reads.
func (r *Recording) Append(step Step) error {
	if err := step.Validate(r.Settings().Metrics); err != nil {
		return err
	}
	at := r.Len()
	if shares := step.Shares(); shares != r.sharesAt(at) {
		r.Shares = append(r.Shares, SharesFrom{at, shares})
	}
	for i := range step {
		m := &r.Metrics[i]
		if step[i].Gap != "" {
			m.Gaps = withGap(m.Gaps, at, step[i].Gap)
			continue
		}
		for g, samples := range step[i].Groups() {
			m.appendGroup(m.groups()[g], samples, at, r.Step)
		}
	}
	r.Length = at + 1
	return nil
}

// WithFailedEnd returns a copy that ends in enough steps of failed queries for its verdict to be NoData.
func (r Recording) WithFailedEnd() Recording {
	from := r.Len()
	r.Length, r.Metrics = from+evidence.Recent, slices.Clone(r.Metrics)
	for i := range r.Metrics {
		m := &r.Metrics[i]
		m.Gaps = maps.Clone(m.Gaps)
		for at := from; at < r.Length; at++ {
			m.Gaps = withGap(m.Gaps, at, QueryFailed)
		}
	}
	return r
}

func withGap(gaps map[int]Gap, at int, gap Gap) map[int]Gap {
	if gaps == nil {
		gaps = map[int]Gap{}
	}
	gaps[at] = gap
	return gaps
}

func (m *RecordedMetric) appendGroup(group *[]Series, samples []Sample, at int, step Duration) {
	open := map[[2]string]int{}
	for i := range *group {
		if s := &(*group)[i]; s.end() == at {
			open[[2]string{s.Pod, s.Stratum}] = i
		}
	}
	for i := range samples {
		s := &samples[i]
		j, ok := open[[2]string{s.Pod, s.Stratum}]
		if !ok || !(*group)[j].goesOnWith(s, m.Kind, at, step) {
			j = len(*group)
			*group = append(*group, Series{Pod: s.Pod, Stratum: s.Stratum, From: at, Age: s.Age})
			if s.Unusable(m.Kind) == "" {
				(*group)[j].Buckets = slices.Clone(s.Buckets)
			}
		}
		(*group)[j].append(&m.Metric, s, at)
	}
}

func (s *Series) goesOnWith(next *Sample, kind Kind, at int, step Duration) bool {
	return s.end() == at && s.ageAt(at, step) == next.Age && (next.Unusable(kind) != "" || slices.Equal(s.Buckets, next.Buckets))
}

func (s *Series) ageAt(at int, step Duration) Duration {
	if s.Age == 0 {
		return 0
	}
	return max(s.Age, s.Age+Duration(at-s.From)*step)
}

func (s *Series) events(m *Metric) *[]*float64 {
	if m.Direction == Decrease {
		return &s.Good
	}
	return &s.Bad
}

func (s *Series) append(m *Metric, sample *Sample, at int) {
	var events, total, sum, value *float64
	var counts []float64
	switch gap := sample.Unusable(m.Kind); gap {
	case "":
		events, total, value, counts = new(sample.Events), new(sample.Total), new(sample.Value), slices.Clone(sample.Counts)
		if m.Kind == Mean || sample.summed() {
			sum = new(sample.Sum)
		}
	case Missing:
	default:
		s.Gaps = withGap(s.Gaps, at, gap)
	}
	switch m.Kind {
	case Ratio:
		*s.events(m), s.Total = append(*s.events(m), events), append(s.Total, total)
	case Histogram:
		if sum != nil {
			s.Sums = append(append(s.Sums, make([]*float64, len(s.Counts)-len(s.Sums))...), sum)
		}
		s.Counts = append(s.Counts, counts)
	case Mean:
		s.Sums, s.Total = append(s.Sums, sum), append(s.Total, total)
	case Gauge:
		s.Values = append(s.Values, value)
	}
}

func (s *Series) sample(m *Metric, at int, step Duration) Sample {
	out, i := Sample{Pod: s.Pod, Stratum: s.Stratum, Age: s.ageAt(at, step), Gap: s.Gaps[at]}, at-s.From
	summed := i < len(s.Sums) && s.Sums[i] != nil
	switch {
	case m.Kind == Ratio && s.Total[i] != nil && i < len(*s.events(m)) && (*s.events(m))[i] != nil:
		out.Events, out.Total = *(*s.events(m))[i], *s.Total[i]
	case m.Kind == Histogram && s.Counts[i] != nil:
		out.Counts, out.Buckets = s.Counts[i], s.Buckets
		if summed {
			out.Sum, out.HasSum = *s.Sums[i], true
		}
	case m.Kind == Mean && s.Total[i] != nil && summed:
		out.Sum, out.Total = *s.Sums[i], *s.Total[i]
	case m.Kind == Gauge && s.Values[i] != nil:
		out.Value = *s.Values[i]
	default:
		out.Gap = cmp.Or(out.Gap, Missing)
	}
	return out
}

// Steps yields the steps of a valid recording in order. Each is good only until the next.
func (r *Recording) Steps() iter.Seq2[int, Step] {
	return func(yield func(int, Step) bool) {
		step, cursors := make(Step, len(r.Metrics)), make([][3]cursor, len(r.Metrics))
		for i := range r.Metrics {
			for g, group := range r.Metrics[i].groups() {
				cursors[i][g].waiting = inOrderOfStart(*group)
			}
		}
		for at := range r.Len() {
			for i := range step {
				m, o := &r.Metrics[i], &step[i]
				o.Gap, o.Shares = m.Gaps[at], r.sharesAt(at)
				for g, samples := range [3]*[]Sample{&o.Canary, &o.Control, &o.Main} {
					*samples = (*samples)[:0]
					for _, s := range cursors[i][g].moveTo(at) {
						*samples = append(*samples, s.sample(&m.Metric, at, r.Step))
					}
				}
			}
			if !yield(at, step) {
				return
			}
		}
	}
}

// cursor keeps the cost of a step to the series that cover it.
type cursor struct{ waiting, active []*Series }

func inOrderOfStart(group []Series) []*Series {
	sorted := make([]*Series, len(group))
	for i := range group {
		sorted[i] = &group[i]
	}
	slices.SortStableFunc(sorted, func(a, b *Series) int { return cmp.Compare(a.From, b.From) })
	return sorted
}

func (c *cursor) moveTo(at int) []*Series {
	for len(c.waiting) > 0 && c.waiting[0].From <= at {
		c.active, c.waiting = append(c.active, c.waiting[0]), c.waiting[1:]
	}
	c.active = slices.DeleteFunc(c.active, func(s *Series) bool { return s.end() <= at })
	return c.active
}

// Validate returns a *FieldError for the first fault in the recording.
func (r *Recording) Validate() error {
	if err := r.Settings().Validate(); err != nil {
		return err
	}
	if r.Length < 0 || r.Length > MaxSteps {
		return fieldErrorf("length", "must be from 0 to %d steps", MaxSteps)
	}
	if err := r.validateShares(); err != nil {
		return err
	}
	for i := range r.Metrics {
		if err := r.Metrics[i].validateData(); err != nil {
			return within(err, "metrics[%d]", i)
		}
	}
	if steps := r.Len(); steps*len(r.Metrics) > maxObservations {
		return fieldErrorf("metrics", "%d metrics times %d steps is over the limit of %d", len(r.Metrics), steps, maxObservations)
	}
	return nil
}

func validateGaps(gaps map[int]Gap) error {
	for _, gap := range gaps {
		if err := gap.validate(); err != nil {
			return err
		}
	}
	return nil
}

func (m *RecordedMetric) validateData() error {
	for g, group := range m.groups() {
		for i := range *group {
			if err := (*group)[i].validate(&m.Metric); err != nil {
				return within(err, "%s[%d]", groupNames[g], i)
			}
		}
		ends := map[[2]string]int{}
		for _, s := range inOrderOfStart(*group) {
			key := [2]string{s.Pod, s.Stratum}
			if s.From < ends[key] {
				return fieldErrorf(groupNames[g], "pod %.80q has two entries for step %d; give each its own name or stratum", s.Pod, s.From)
			}
			ends[key] = s.end()
		}
	}
	return validateGaps(m.Gaps)
}

func (s *Series) validate(m *Metric) error {
	if err := cmp.Or(s.validateShape(m), validateBuckets(s.Buckets), validateGaps(s.Gaps)); err != nil {
		return err
	}
	for i := range s.Len() {
		sample := s.sample(m, s.From+i, 0)
		err := sample.validate(m)
		if err == nil {
			continue
		}
		if fe, ok := errors.AsType[*FieldError](err); ok {
			fe.Field += fmt.Sprintf("[%d]", i)
		}
		return err
	}
	return nil
}

func (s *Series) validateShape(m *Metric) error {
	for _, list := range []struct {
		field string
		len   int
		fits  bool
	}{
		{"bad", len(s.Bad), m.Kind == Ratio && m.Direction != Decrease},
		{"good", len(s.Good), m.Kind == Ratio && m.Direction == Decrease},
		{"total", len(s.Total), m.Kind == Ratio || m.Kind == Mean},
		{"sums", len(s.Sums), m.Kind == Histogram || m.Kind == Mean},
		{"counts", len(s.Counts), m.Kind == Histogram},
		{"values", len(s.Values), m.Kind == Gauge},
	} {
		if list.len > 0 && !list.fits {
			return fieldErrorf(list.field, "does not fit this metric: a ratio needs total with bad, or with good and the direction decrease; a "+
				"histogram needs counts, and may have sums; a mean needs sums and total; a gauge needs values")
		}
	}
	switch events := len(*s.events(m)); {
	case events > 0 && events != len(s.Total):
		return fieldErrorf(m.eventsField(), "has %d entries and total has %d; write null for a missed scrape", events, len(s.Total))
	case len(s.Sums) > s.Len() || m.Kind == Mean && len(s.Sums) != s.Len():
		return fieldErrorf("sums", "has %d entries for %d steps; write null for a missed scrape", len(s.Sums), s.Len())
	case s.From < 0 || s.From > MaxSteps || s.end() > MaxSteps:
		return fieldErrorf("from", "the series must be within steps 0 to %d", MaxSteps)
	case s.Age < 0:
		return fieldErrorf("age", "must not be negative")
	}
	return nil
}
