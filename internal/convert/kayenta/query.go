package kayenta

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/haldane-dev/haldane/providers/promql"
)

// maxQueryLength bounds a query, before its variables are filled in and after.
const maxQueryLength = 16 << 10

var (
	kayentaVariable = regexp.MustCompile(`\$\\?\{\s*([\w.-]+)\s*\}`)
	// variable is how one is written in between: braces would read as those of a selector.
	variable = regexp.MustCompile(`\$\(([\w.-]+)\)`)
	// word is a name, a number or a duration.
	word = regexp.MustCompile(`^[\w:.]+$`)

	errTooLong = fmt.Errorf("the query is longer than %d bytes: move part of it into a recording rule", maxQueryLength)
)

// Scope picks out one side's series.
type Scope struct {
	Scope, Location string
	// Params are the extendedScopeParams.
	Params map[string]string
}

// PromQL returns the query that Kayenta would send for one side of a metric, except that a variable's value
// cannot end the string that it stands in, or be more than a word or a list of matchers outside one.
func (c *Config) PromQL(query Query, scope Scope) (string, error) {
	values := scope.values(query.ResourceType)
	text, err := c.outline(query, values)
	if err != nil {
		return "", err
	}
	return fill(text, values)
}

// Matchers fills in the variables in a list of matchers, under the same rule.
func (s Scope) Matchers(text string) (string, error) {
	if !strings.HasPrefix(strings.TrimSpace(text), "{") {
		text = "{" + text + "}"
	}
	return fill(text, s.values(""))
}

func (s Scope) values(resourceType string) map[string]string {
	values := map[string]string{"scope": s.Scope, "location": s.Location, "resourceType": resourceType}
	maps.DeleteFunc(values, func(_, value string) bool { return value == "" })
	maps.Copy(values, s.Params)
	return values
}

func fill(text string, values map[string]string) (string, error) {
	room := maxQueryLength - len(text)
	if room < 0 {
		return "", errTooLong
	}
	return promql.Rewrite(markVariables(text), func(piece string, place promql.Place) (string, error) {
		var first error
		return variable.ReplaceAllStringFunc(piece, func(reference string) (value string) {
			if first != nil {
				return ""
			}
			value, first = valueAt(reference[2:len(reference)-1], values, place)
			if room -= len(value); room < 0 {
				first = errTooLong
			}
			return value
		}), first
	})
}

func markVariables(text string) string { return kayentaVariable.ReplaceAllString(text, "$$($1)") }

func valueAt(name string, values map[string]string, place promql.Place) (string, error) {
	value, defined := values[name]
	switch {
	case !defined:
		return "", fmt.Errorf("${%.80s} has no value: set it in the scope, or in its extendedScopeParams", name)
	case place == promql.InString || place == promql.InRegex || word.MatchString(value):
		return value, nil
	}
	if matchers, err := promql.ParseMatchers(value); place == promql.InBraces && err == nil {
		texts := make([]string, len(matchers))
		for i, matcher := range matchers {
			texts[i] = matcher.String()
		}
		return strings.Join(texts, ","), nil
	}
	return "", fmt.Errorf("${%.80s} is %.80q, and stands outside quotes, where only a name, a number, a duration or matchers may: put it between quotes", name, value)
}

// outline is the query with its variables still in it.
func (c *Config) outline(query Query, values map[string]string) (string, error) {
	template, err := c.templateOf(query)
	if err != nil {
		return "", err
	}
	if whole, ok := strings.CutPrefix(template, "PromQL:"); ok {
		return whole, nil
	}
	if query.MetricName == "" {
		return "", errors.New(`query.metricName: name the metric, or put "PromQL:" before a whole query in its template`)
	}
	filters := slices.Concat([]string{template}, query.LabelBindings)
	if template == "" {
		own, err := resourceFilters(values)
		if err != nil {
			return "", err
		}
		filters = slices.Concat(query.LabelBindings, own)
	}
	text := "avg(" + query.MetricName + "{" + strings.Join(filters, ",") + "})"
	if len(query.GroupByFields) > 0 {
		text += " by (" + strings.Join(query.GroupByFields, ",") + ")"
	}
	return text, nil
}

func (c *Config) templateOf(query Query) (string, error) {
	named, found := c.Templates[query.CustomFilterTemplate]
	switch {
	case query.Type != "prometheus":
		return "", fmt.Errorf("query.type: is %.40q, and only prometheus queries are read", query.Type)
	case query.CustomFilter != "":
		return "", errors.New("query.customFilter: is no longer supported: use customInlineTemplate")
	case query.CustomInlineTemplate == "" && query.CustomFilterTemplate != "" && !found:
		return "", fmt.Errorf("query.customFilterTemplate: the config has no template %.80q: add it to templates", query.CustomFilterTemplate)
	}
	text := cmp.Or(query.CustomInlineTemplate, named)
	if strings.Contains(kayentaVariable.ReplaceAllString(text, ""), "${") || strings.Contains(text, "<#") {
		return "", errors.New("the query's template has a FreeMarker expression: only plain variables such as ${scope} are filled in")
	}
	return text, nil
}

// resourceFilters are what Kayenta selects by where there is no template.
func resourceFilters(values map[string]string) ([]string, error) {
	var byScope, byZone string
	switch values["resourceType"] {
	case "aws_ec2_instance":
		byScope, byZone = `asg_groupName="${scope}"`, `zone=~"${location}.{1}"`
	case "gce_instance":
		byScope, byZone = `instance=~"${scope}-.{4}"`, `zone=~".+/zones/${location}-.{1}"`
		if values["project"] != "" {
			byZone = `zone=~".+/projects/${project}/zones/${location}-.{1}"`
		}
	default:
		return nil, errors.New(`query: nothing tells the two sides apart: set customInlineTemplate, such as pod=~"${scope}-.*"`)
	}
	if values["scope"] == "" {
		return []string{byZone}, nil
	}
	return []string{byScope, byZone}, nil
}
