package template

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/providers/promql"
)

func gaugeWithArgs(t *testing.T, args, query string) v1alpha1.AnalysisTemplate {
	template := templateWithSpec(t, fmt.Sprintf("{args: [%s], metrics: [{name: m, gauge: {query: %q}, tolerance: {relative: 10%%}}]}", args, query))
	template.Name = "own"
	return *template
}

func bindQuery(template v1alpha1.AnalysisTemplate, value string) (string, error) {
	bound, err := Bind([]v1alpha1.AnalysisTemplate{template}, Arguments{Given: map[string]string{"a": value}})
	if err != nil {
		return "", err
	}
	return bound[0].Spec.Metrics[0].Gauge.Query, nil
}

func TestAValueIsWrittenAsItsTypeAndPlaceRequire(t *testing.T) {
	for _, c := range []struct{ argumentType, query, value, want string }{
		{"string", `x{l="$(a)"}`, `/cart "\`, `x{l="/cart \"\\"}`},
		{"string", "x{l='v-$(a)',k=`$(a)`}", "'`", "x{l=\"v-'`\",k=\"'`\"}"},
		{"string", `x{l =~ "$(a)-.*",k="$(a)"}`, "1.2", `x{l =~ "1\\.2-.*",k="1.2"}`},
		{"string", "x{l=~ # it's $(b)\n \"$(a)\"}", ".", "x{l=~ # it's $(b)\n \"\\\\.\"}"},
		{"regex", `x{l!~"v$(a)"}`, "1|2", `x{l!~"v(?:1|2)"}`},
		{"name", `$(a)_total{$(a)="b"}`, " shop ", `shop_total{shop="b"}`},
		{"name", `$(a)_count{$(a)="c.d"} * 1.5`, "a.b", `{"a.b_count", "a.b"="c.d"} * 1.5`},
		{"name", `sum by (l, $(a)) (rate($(a)[1m]))`, "a.b", `sum by (l, "a.b") (rate({"a.b"}[1m]))`},
		{"matchers", `x{l="}",$(a)}`, `{ k = 'v', m!~"a" }`, `x{l="}",k="v",m!~"a"}`},
		{"matchers", `x{l="b",$(a)}`, "", `x{l="b",}`},
		{"number", `x * $(a)`, "20%", `x * 0.2`},
		{"number", `$(a) ^ x`, "-2", `(-2) ^ x`},
		{"duration", `rate(x[$(a)])`, "2m", `rate(x[2m])`},
	} {
		got, err := bindQuery(gaugeWithArgs(t, "{name: a, type: "+c.argumentType+"}", c.query), c.value)
		require.NoError(t, err, c.query)
		assert.Equal(t, c.want, got)
	}
}

func TestAnyTextStaysOneLabelsValue(t *testing.T) {
	template := gaugeWithArgs(t, "{name: a}", `x{exact="$(a)",pattern=~'$(a)'}`)
	random, alphabet := rand.New(rand.NewPCG(1, 2)), []rune("ab \"'`\\{}()[].*|#,=~é")
	for range 200 {
		var value string
		for range 1 + random.IntN(20) {
			value += string(alphabet[random.IntN(len(alphabet))])
		}
		query, err := bindQuery(template, value)
		require.NoError(t, err)
		selector, err := promql.ParseSelector(query)
		require.NoError(t, err)
		require.Len(t, selector, 3)
		for _, matcher := range selector[:2] {
			assert.True(t, matcher.Matches(value))
			assert.False(t, matcher.Matches(value+"a"))
		}
	}
}

func TestAValueThatIsNotOfItsTypeIsRefused(t *testing.T) {
	for _, c := range []struct{ argumentType, query, value, want string }{
		{"string", `x{l="$(a)"}`, "", "must not be empty"},
		{"string", `x{l="$(a)"}`, "prod\n", "line break"},
		{"string", `x{l="$(a)"}`, "$(TARGET)", "that was not expanded"},
		{"string", `x{l="$(a)"}`, strings.Repeat("a", 1025), "too long"},
		{"regex", `x{l=~"v$(a)"}`, "a)|(b", "not a regular expression"},
		{"regex", `x{l=~"v$(a)"}`, `\Qa`, "not a regular expression"},
		{"name", `$(a)`, "x or y", "not the name of a metric"},
		{"matchers", `x{$(a)}`, `l="a"} or y{l="b"`, "not label matchers"},
		{"number", `x * $(a)`, "1 or y", "not a number"},
		{"number", `x * $(a)`, "10ms", "a query cannot have a unit"},
		{"duration", `rate(x[$(a)])`, "5", "not a duration"},
	} {
		_, err := bindQuery(gaugeWithArgs(t, "{name: a, type: "+c.argumentType+"}", c.query), c.value)
		assert.ErrorContains(t, err, c.want, c.value)
	}
}

func TestAnotherLanguageTakesOnlyValuesThatNeedNoQuoting(t *testing.T) {
	template := gaugeWithArgs(t, "{name: a}", "avg:queue{env:$(a)}")
	template.Spec.Metrics[0].Language = v1alpha1.LanguageDatadog
	_, err := bindQuery(template, "prod,team:*")
	assert.ErrorContains(t, err, "only in PromQL")
}

func TestAMisusedArgumentIsFoundBeforeAnyValueIsGiven(t *testing.T) {
	for _, c := range []struct{ args, query, want string }{
		{"{name: a}", `x{l="$(b)"}`, "$(b) is not declared"},
		{"", `x{l="$(b)"}`, "$(b) is not declared"},
		{"{name: a}", `x{l="${a}"}`, "write $(a)"},
		{"{name: a}", `x{l="{{ args.a }}"}`, "write $(a)"},
		{"{name: a}", `x{l="$a"}`, "write $(a)"},
		{"{name: a}", `x{l=$(a)}`, "put it between quotes"},
		{"{name: a, type: regex}", `x{l="$(a)"}`, "after =~ or !~"},
		{"{name: a, type: matchers}", `x{l="$(a)"}`, "between a selector's braces"},
		{"{name: a, type: name}", `rate($(a))`, "not valid PromQL"},
		{"{name: a}", `x{l="$(a)}`, "no closing quote"},
		{"{name: a}, {name: a}", `x`, "declared twice"},
		{"{name: a-b}", `x`, "letters, digits and _"},
		{"{name: a, type: int}", `x`, "Unsupported value"},
		{"{name: a, type: duration, default: soon}", `x`, "spec.args[0].default"},
	} {
		template := gaugeWithArgs(t, c.args, c.query)
		assert.ErrorContains(t, Validate(&template).ToAggregate(), c.want, c.query)
	}
}

func TestATemplateWhoseArgumentsHaveNoDefaultsIsValidButCannotRunWithoutThem(t *testing.T) {
	template := templateWithSpec(t, `
args:
- {name: most, type: duration, description: when to give up}
- {name: size}
- {name: errors, type: matchers}
maxDuration: $(most)
metrics:
- {name: a, gauge: {query: x}, tolerance: {absolute: $(size)}}
- {name: b, ratio: {bad: 'x{$(errors)}', total: x}, tolerance: {absolute: 1%}}
`)
	assert.Empty(t, Validate(template))
	_, faults := Parse(template)
	assert.NotEmpty(t, faults)
	_, err := Bind([]v1alpha1.AnalysisTemplate{*template}, Arguments{})
	assert.ErrorContains(t, err, "most needs a value (when to give up)")
}

func TestTheMostParticularValueWins(t *testing.T) {
	template := gaugeWithArgs(t, "{name: a, default: default}", `x{l="$(a)"}`)
	ambient := map[string]string{"a": "ambient", "unused": "x"}
	for want, args := range map[string]Arguments{
		"default": {},
		"ambient": {Ambient: ambient},
		"given":   {Ambient: ambient, Given: map[string]string{"a": "given"}},
		"scoped":  {Given: map[string]string{"a": "given", "own.a": "scoped"}},
	} {
		bound, err := Bind([]v1alpha1.AnalysisTemplate{template}, args)
		require.NoError(t, err)
		assert.Equal(t, `x{l="`+want+`"}`, bound[0].Spec.Metrics[0].Gauge.Query)
		again, err := Bind(bound, Arguments{})
		require.NoError(t, err)
		assert.Equal(t, bound, again)
	}
	_, err := Bind([]v1alpha1.AnalysisTemplate{template}, Arguments{Given: map[string]string{"other.a": "x"}})
	assert.ErrorContains(t, err, `no template has an argument "other.a"`)
}

func TestSelectorsJoinedByOrAreEachChecked(t *testing.T) {
	for series, want := range map[string]string{
		"a_seconds or b_milliseconds": "different units",
		"a or b_count":                "not its _count",
		"a or on(pod) b":              "plain selector",
		"a or b or c or d or e or f":  "more than 5",
	} {
		template := templateWithSpec(t, "metrics: [{name: m, histogram: {series: '"+series+"', quantile: 0.9}, tolerance: {relative: 9%}}]")
		assert.ErrorContains(t, Validate(template).ToAggregate(), want)
	}
}
