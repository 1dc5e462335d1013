package judge

import (
	"slices"
	"strings"
)

// Stopped returns the result of an analysis that will get no more data. It keeps the evidence, and drops the forecasts of a verdict.
func (r Result) Stopped() Result {
	r.Remaining, r.Summary, r.Advance.Summary = 0, withoutForecast(r.Summary), withoutForecast(r.Advance.Summary)
	r.Metrics = slices.Clone(r.Metrics)
	for i := range r.Metrics {
		r.Metrics[i].Sentence = withoutForecast(r.Metrics[i].Sentence)
	}
	return r
}

// withoutForecast drops the clauses that tell of time still to come. One that only counts the requests needed stays true.
func withoutForecast(sentence string) string {
	sentence = strings.NewReplacer(
		"waiting for the first step", "the analysis stopped before its first step",
		"nothing has been observed yet", "nothing was observed",
	).Replace(sentence)
	return strings.Join(slices.DeleteFunc(strings.Split(sentence, "; "), func(clause string) bool {
		timed := strings.HasPrefix(clause, "a verdict would take") && strings.Contains(clause, " more")
		return timed || strings.Contains(clause, "a verdict may have to wait")
	}), "; ")
}
