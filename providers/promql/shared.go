package promql

import (
	"slices"

	"github.com/prometheus/prometheus/model/labels"
)

// SelectorsIn lists the distinct selectors of a query, or none if it is not valid.
func SelectorsIn(text string) []Selector {
	expr, err := parse(text)
	if err != nil {
		return nil
	}
	return selectors(expr)
}

// LabelsFixedTo lists the labels that every selector of a query requires to have this value.
func LabelsFixedTo(text, value string) (names []string) {
	all := SelectorsIn(text)
	for _, m := range slices.Concat(all[:min(len(all), 1)]...) {
		same := func(other *labels.Matcher) bool {
			return other.Type == labels.MatchEqual && other.Name == m.Name && other.Value == value
		}
		if !slices.ContainsFunc(all, func(s Selector) bool { return !slices.ContainsFunc(s, same) }) {
			names = append(names, m.Name)
		}
	}
	return names
}
