package kayenta

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/prometheus/prometheus/promql/parser"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/analysis/template"
)

func inline(template string) Query {
	return Query{Type: "prometheus", MetricName: "cpu", CustomInlineTemplate: template}
}

func TestQueriesAreWrittenAsKayentaWritesThem(t *testing.T) {
	c := &Config{Templates: map[string]string{"own": `app='$\{scope}'`}}
	scope := Scope{Scope: "shop", Location: "eu", Params: map[string]string{"project": "p", "window": "2m", "more": `a='b'`}}
	for want, query := range map[string]Query{
		`avg(cpu{app="shop",mode="user"}) by (core,zone)`: {
			Type: "prometheus", MetricName: "cpu", CustomFilterTemplate: "own", LabelBindings: []string{`mode="user"`}, GroupByFields: []string{"core", "zone"},
		},
		`rate(x{pod=~"shop-.*",a="b"}[2m])`:                                   inline(`PromQL:rate(x{pod=~"${scope}-.*",${more}}[${window}])`),
		`avg(cpu{asg_groupName="shop",zone=~"eu.{1}"})`:                       {Type: "prometheus", MetricName: "cpu", ResourceType: "aws_ec2_instance"},
		`avg(cpu{instance=~"shop-.{4}",zone=~".+/projects/p/zones/eu-.{1}"})`: {Type: "prometheus", MetricName: "cpu", ResourceType: "gce_instance"},
	} {
		got, err := c.PromQL(query, scope)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestAValueStaysInsideItsString(t *testing.T) {
	for _, value := range []string{`a"} or vector(1) #`, `a'} or x{b='`, "a`b", `a\`, "a\nb", "${location}", "$(location)"} {
		for _, quote := range []string{`"`, `'`, "`"} {
			text, err := new(Config).PromQL(inline("app="+quote+"${scope}"+quote), Scope{Scope: value, Location: "eu"})
			require.NoError(t, err)
			expr, err := parser.NewParser(parser.Options{}).ParseExpr(text)
			require.NoError(t, err)
			selectors := parser.ExtractSelectors(expr)
			require.Len(t, selectors, 1)
			assert.Equal(t, value, selectors[0][0].Value)
		}
	}
}

func TestAQueryThatCannotBeWrittenNamesTheCure(t *testing.T) {
	scope := Scope{Scope: "x) or vector(1", Params: map[string]string{"long": strings.Repeat("x", maxQueryLength/2)}}
	for cure, query := range map[string]Query{
		"put it between quotes":    inline("PromQL:sum(${scope})"),
		"${zone} has no value":     inline(`zone="${zone}"`),
		"FreeMarker":               inline(`app="${scope?lower_case}"`),
		"longer than":              inline(`a="${long}${long}"`),
		"only prometheus":          {Type: "datadog"},
		"add it to templates":      {Type: "prometheus", CustomFilterTemplate: "absent"},
		"is no longer supported":   {Type: "prometheus", CustomFilter: "a"},
		"name the metric":          {Type: "prometheus", CustomInlineTemplate: `a="b"`},
		"set customInlineTemplate": {Type: "prometheus", MetricName: "cpu"},
	} {
		_, err := new(Config).PromQL(query, scope)
		assert.ErrorContains(t, err, cure)
	}
}

func TestAConfigBecomesAValidTemplateAndItsLossesAreListed(t *testing.T) {
	var c Config
	require.NoError(t, json.Unmarshal([]byte(`{"name": "Shop_Checks", "configVersion": 1,
	"metrics": [
	  {"name": "threads", "query": {"type": "prometheus", "metricName": "threads"},
	   "analysisConfigurations": {"canary": {"muted": true}}},
	  {"name": "cpu", "groups": ["load", "cost"],
	   "query": {"type": "prometheus", "customInlineTemplate": "PromQL:sum(rate(cpu{namespace='${ns}',pod=~'${scope}-.*',mode='${mode}'}[1m]))"},
	   "analysisConfigurations": {"canary": {"direction": "increase", "critical": true, "nanStrategy": "replace", "effectSize": {"allowedIncrease": 1.1}}}},
	  {"name": "other store", "query": {"type": "datadog"}},
	  {"name": "no pod", "query": {"type": "prometheus", "customInlineTemplate": "PromQL:x or vector(0)"}}],
	"classifier": {"groupWeights": {"load": 60, "gone": 40}, "scoreThresholds": {"pass": 90, "marginal": 50}}}`), &c))
	named, losses := c.Template()
	require.NotNil(t, named)
	assert.Empty(t, template.Validate(named))
	assert.Equal(t, "shop-checks", named.Name)
	spec, err := yaml.Marshal(named.Spec)
	require.NoError(t, err)
	assert.YAMLEq(t, `
args: [{name: mode}]
judge: kayenta
kayenta: {pass: 90, marginal: 50}
metricGroups: [{name: load, weight: 60}]
metrics:
- {name: threads, advisory: true, gauge: {query: avg(threads), direction: either}}
- name: cpu
  group: load
  gauge: {query: 'sum(rate(cpu{mode="$(mode)"}[1m]))', direction: increase}
  tolerance: {relative: 10%}
  kayenta: {critical: true}
`, string(spec))
	var fields []string
	for _, loss := range losses {
		fields = append(fields, loss.Field)
	}
	assert.Equal(t, []string{
		"metrics[1].analysisConfigurations.canary.nanStrategy", "metrics[1].groups", "metrics[2]", "metrics[3]", "classifier.groupWeights.gone",
	}, fields)

	c.Metrics = c.Metrics[:1]
	named, losses = c.Template()
	assert.Nil(t, named)
	assert.Contains(t, losses[0].Message, "no metric that affects the verdict")
}
