package analysis

import (
	"math"
	"slices"
	"time"

	"github.com/haldane-dev/haldane/judge"
)

const (
	// lastingChange is how long a level must last to count. What is briefer averages out within an analysis.
	lastingChange = 2 * time.Minute
	// fewestLevels is how many steps it takes to tell a level that wanders from noise.
	fewestLevels = 8
	// swingWidth is three standard deviations to each side. Half an hour holds few independent levels, and so understates how far they go.
	swingWidth = 6
	// A step further from the median than so many median deviations, which is three standard ones, is an incident and not the app's habit.
	incidentSize = 4.5
)

// swings returns, for each metric that decides, the width of the band in which the time before shows it to move, in its own unit.
func (p *timeBefore) swings(metrics []judge.Metric, result *judge.Result, step time.Duration) map[string]float64 {
	swings := map[string]float64{}
	for _, m := range result.Metrics {
		i := slices.IndexFunc(metrics, func(metric judge.Metric) bool { return metric.Name == m.Name })
		if i < 0 || m.Advisory || metrics[i].LimitOnly || m.Reference.Value == nil {
			continue
		}
		offsets, mean := p.offsets(&metrics[i], i, m.Stratum)
		swing := swingWidth * lastingDeviation(offsets, int(lastingChange/step))
		if metrics[i].Kind == judge.Histogram && mean > 0 {
			swing *= *m.Reference.Value / mean // a quantile is taken to move in proportion to the mean
		}
		swings[m.Name] = swing
	}
	return swings
}

// offsets returns how far each step's mean is from what its mix of strata would usually give, and the mean of all. only may name one stratum.
func (p *timeBefore) offsets(m *judge.Metric, index int, only string) (offsets []float64, mean float64) {
	type part struct {
		stratum    string
		sum, count float64
	}
	steps, usual, all := make([][]part, len(p.steps)), map[string]part{}, part{}
	var pool judge.Pool
	for at, step := range p.steps {
		for _, s := range step[index].Main {
			pool.Sum, pool.Count = 0, 0
			if pool.Add(m, s); pool.Count > 0 && (only == "" || s.Stratum == only) {
				steps[at] = append(steps[at], part{s.Stratum, pool.Sum, pool.Count})
				usual[s.Stratum] = part{sum: usual[s.Stratum].sum + pool.Sum, count: usual[s.Stratum].count + pool.Count}
				all.sum, all.count = all.sum+pool.Sum, all.count+pool.Count
			}
		}
	}
	for _, parts := range steps {
		var excess, count float64
		for _, s := range parts {
			excess, count = excess+s.sum-s.count*usual[s.stratum].sum/usual[s.stratum].count, count+s.count
		}
		if count > 0 {
			offsets = append(offsets, excess/count)
		}
	}
	return offsets, all.sum / max(all.count, math.SmallestNonzeroFloat64)
}

// lastingDeviation is the standard deviation of the part of a series that lasts for so many steps. Noise is independent from
// step to step, and so is not in the covariance of neighbours. The judge allows for that part by itself.
func lastingDeviation(series []float64, steps int) float64 {
	if len(series) < fewestLevels {
		return 0
	}
	series, steps = centred(series), max(1, min(steps, len(series)/4))
	covariance := func(lag int) (sum float64) {
		for i, x := range series[lag:] {
			sum += x * series[i]
		}
		return sum / float64(len(series)-lag)
	}
	var lasting float64
	for lag := 1; lag <= steps; lag++ {
		lasting += covariance(lag) / float64(steps)
	}
	byChance := 2 * max(0, covariance(0)-lasting) / math.Sqrt(float64(steps*len(series)))
	return math.Sqrt(max(0, lasting-byChance))
}

// centred clips a series' incidents, and takes away its mean.
func centred(series []float64) []float64 {
	median := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
	middle, out := median(series), make([]float64, len(series))
	for i, x := range series {
		out[i] = math.Abs(x - middle)
	}
	reach, mean := incidentSize*median(out), 0.0
	for i, x := range series {
		out[i] = max(-reach, min(x-middle, reach))
		mean += out[i] / float64(len(out))
	}
	for i := range out {
		out[i] -= mean
	}
	return out
}
