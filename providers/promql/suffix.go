package promql

import (
	"regexp"
	"slices"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"
)

// namesService knows the labels in which Prometheus Operator, and the usual scrape configs, put the Service through which a pod was found.
func namesService(label string) bool {
	return slices.Contains([]string{"job", "service", "service_name", "kubernetes_name", "kubernetes_service", "kubernetes_service_name"}, label)
}

// WithServiceSuffix has a query that asks for the series of a Service also take those of its name with the suffix.
// Any other query, and one that does not parse, comes back as it is.
func WithServiceSuffix(text, suffix string) string {
	expr, err := parse(text)
	if err != nil {
		return text
	}
	widened := false
	for _, selector := range parser.ExtractSelectors(expr) {
		for _, m := range selector {
			pattern := m.Value
			switch {
			case !namesService(m.Name) || slices.Contains([]string{"", ".*", ".+"}, m.Value):
				continue
			case m.Type == labels.MatchEqual:
				pattern = regexp.QuoteMeta(pattern)
			case m.Type == labels.MatchRegexp:
				pattern = "(" + pattern + ")"
			default:
				continue
			}
			// The tree is only printed, so the pattern need not be compiled.
			*m, widened = labels.Matcher{Type: labels.MatchRegexp, Name: m.Name, Value: pattern + "(" + regexp.QuoteMeta(suffix) + ")?"}, true
		}
	}
	if !widened {
		return text
	}
	return expr.String()
}
