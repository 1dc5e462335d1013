package dialect

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/haldane-dev/haldane/providers"
)

// Insights is a query of CloudWatch Metrics Insights.
type Insights struct {
	Namespace, Metric string
	// NeededDimensions are those without which no series can match.
	NeededDimensions []string
	head             string // SELECT and FROM
	conditions       []string
}

const (
	insightsName      = `(?:\w+|"(?:[^"\\]|\\.)+")`
	insightsCondition = `((?:tag\.|AWS\.)?` + insightsName + `)\s*(!?=)\s*'(?:[^'\\]|\\.)*'`
)

var (
	insightsQuery = regexp.MustCompile(`(?is)^\s*(SELECT\s+(AVG|COUNT|MAX|MIN|SUM)\s*\(\s*(` + insightsName + `)\s*\)\s*FROM\s+` +
		`(?:SCHEMA\s*\(\s*(` + insightsName + `)(?:\s*,\s*` + insightsName + `)*\s*\)|(` + insightsName + `)))` +
		`(\s+WHERE\s+` + insightsCondition + `(?:\s+AND\s+` + insightsCondition + `)*)?\s*$`)
	insightsConditions = regexp.MustCompile(`(?is)\s+(?:WHERE|AND)\s+(` + insightsCondition + `)`)
	escaped            = regexp.MustCompile(`\\(.)`)
	escaper            = strings.NewReplacer(`\`, `\\`, `'`, `\'`, `"`, `\"`)
)

func unquote(name string) string {
	if strings.HasPrefix(name, `"`) {
		name = escaped.ReplaceAllString(name[1:len(name)-1], "$1")
	}
	return name
}

// ParseInsights reads a query that has SELECT, FROM and perhaps WHERE.
func ParseInsights(kind providers.Kind, text string) (Insights, error) {
	parts := insightsQuery.FindStringSubmatch(text)
	if parts == nil {
		return Insights{}, errors.New(`must be a Metrics Insights query such as SELECT SUM(Errors) FROM "Shop/Web" WHERE Stage = 'prod': ` +
			"leave out GROUP BY, ORDER BY and LIMIT, because Haldane groups by pod")
	}
	if function := strings.ToUpper(parts[2]); kind == providers.Counter && function != "SUM" && function != "COUNT" {
		return Insights{}, fmt.Errorf("must count events: select SUM or COUNT, not %s", function)
	}
	q := Insights{head: parts[1], Metric: unquote(parts[3]), Namespace: unquote(parts[4] + parts[5])}
	for _, condition := range insightsConditions.FindAllStringSubmatch(parts[6], -1) {
		q.conditions = append(q.conditions, condition[1])
		if key := condition[2]; condition[3] == "=" && (key[0] == '"' || !strings.Contains(key, ".")) {
			q.NeededDimensions = append(q.NeededDimensions, unquote(key))
		}
	}
	return q, nil
}

// Narrow writes the query for the series with these dimensions, one for each value of groupBy.
func (q Insights) Narrow(equal []providers.Matcher, groupBy []string) string {
	text, conditions := q.head, slices.Clone(q.conditions)
	for _, m := range equal {
		conditions = append(conditions, fmt.Sprintf(`"%s" = '%s'`, escaper.Replace(m.Label), escaper.Replace(m.Value)))
	}
	if len(conditions) > 0 {
		text += " WHERE " + strings.Join(conditions, " AND ")
	}
	if len(groupBy) == 0 {
		return text
	}
	keys := make([]string, len(groupBy))
	for i, key := range groupBy {
		keys[i] = `"` + escaper.Replace(key) + `"`
	}
	return text + " GROUP BY " + strings.Join(keys, ", ")
}
