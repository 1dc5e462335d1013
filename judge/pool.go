package judge

// Pool sums one metric's samples, for those who show or plan with them. No judge uses it.
type Pool struct {
	// Sum is the events or the values, and Count the requests or the readings.
	Sum, Count float64
	// Buckets holds a histogram's counts by upper bound, without those past the last.
	Buckets map[float64]float64
}

// Add takes in the samples that are usable.
func (p *Pool) Add(m *Metric, samples ...Sample) {
	if p.Buckets == nil {
		p.Buckets = map[float64]float64{}
	}
	for _, s := range samples {
		switch {
		case s.Unusable(m.Kind) != "":
		case m.Kind == Ratio:
			p.Sum, p.Count = p.Sum+s.Events, p.Count+s.Total
		case m.Kind == Mean:
			p.Sum, p.Count = p.Sum+s.Sum, p.Count+s.Total
		case m.Kind == Gauge:
			p.Sum, p.Count = p.Sum+s.Value, p.Count+1
		default:
			if s.summed() {
				p.Sum += s.Sum
			}
			bounds := m.BoundsOf(&s)
			for i, n := range s.Counts {
				p.Count += n
				if i < len(bounds) {
					p.Buckets[bounds[i]] += n
				}
			}
		}
	}
}
