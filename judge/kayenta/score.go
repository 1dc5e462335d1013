package kayenta

import (
	"maps"
	"math"
	"slices"
)

// Scored is one metric's classification, with its place in the score.
type Scored struct {
	Class    Class
	Critical bool // as in Classification
	Groups   []string
	Muted    bool
}

// Summary is the score of a whole run.
type Summary struct {
	Score float64
	// Groups has the score of each group with a result. One with nothing but Nodata and Error reads 0 here, and
	// yet counts as 100 in Score.
	Groups map[string]float64
	// MostlyNoData says that Score is 0 because half the results or more are Nodata. A critical failure makes it 0 too.
	MostlyNoData bool
}

// Score weighs results by group. Weights are meant to total 100; groups without one share what is left.
func Score(results []Scored, groupWeights map[string]float64) Summary {
	type tally struct{ passed, counted float64 }
	s, groups := Summary{Groups: map[string]float64{}}, map[string]tally{}
	var all, nodata int
	var failedCritically bool
	for _, r := range results {
		if r.Muted {
			continue
		}
		if all++; r.Class == Nodata {
			nodata++
		}
		failedCritically = failedCritically || r.Critical && r.Class != Pass
		for _, name := range r.Groups {
			g := groups[name]
			if r.Class == Pass {
				g.passed++
			}
			if r.Class != Nodata && r.Class != Error {
				g.counted++
			}
			groups[name] = g
		}
	}
	s.MostlyNoData = !failedCritically && all > 0 && 2*nodata >= all

	spare := spareWeight(slices.Collect(maps.Keys(groups)), groupWeights)
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		score := 100.0
		if s.Groups[name] = 0; groups[name].counted > 0 {
			score = 100 * groups[name].passed / groups[name].counted
			s.Groups[name] = score
		}
		weight, ok := groupWeights[name]
		if !ok {
			weight = spare
		}
		s.Score += score * weight / 100
	}
	if s.Score = math.Round(s.Score*100) / 100; failedCritically || s.MostlyNoData {
		s.Score = 0
	}
	return s
}

func spareWeight(groups []string, weights map[string]float64) float64 {
	left, unweighted := 100.0, 0.0
	for _, name := range slices.Sorted(maps.Keys(weights)) {
		left -= weights[name]
	}
	for _, name := range groups {
		if _, ok := weights[name]; !ok {
			unweighted++
		}
	}
	return left / max(1, unweighted)
}
