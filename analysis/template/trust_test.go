package template

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/config/v1alpha1"
)

// trustedWith gives one argument, written as NAME=VALUE, or none.
func trustedWith(t *testing.T, template *v1alpha1.AnalysisTemplate, given string) bool {
	args := Arguments{Ambient: map[string]string{
		"namespace": "prod", "deployment": "shop", "canaryService": "shop-canary", "controlService": "shop-control", "mainService": "shop-main",
	}}
	if name, value, found := strings.Cut(given, "="); found {
		args.Given = map[string]string{name: value}
	}
	lookup := func(string) *v1alpha1.AnalysisTemplate { return template }
	_, err := Resolve([]string{template.Name}, args, lookup)
	require.NoError(t, err, given)
	return len(Trusted([]string{template.Name}, args, lookup)) == 1
}

func TestTraefikIsTrustedUnlessAnArgumentCouldWidenIt(t *testing.T) {
	for given, want := range map[string]bool{
		"": true, "namespace=prod": true, `filter=method="GET"`: true, "errorCodes=4..|5..": true, "quantile=99%": true,
		"serviceLabel=exported_service": true, "servicePort=grpc-web": true, "podLabel=instance": true,
		"namespace=bank": false, "traefik.namespace=bank": false, "canaryService=pay-shop": false, "mainService=pay": false, "serviceLabel=router": false,
	} {
		assert.Equal(t, want, trustedWith(t, BuiltIn("traefik"), given), given)
	}
	copied := BuiltIn("traefik")
	copied.Namespace = "prod"
	assert.False(t, trustedWith(t, copied, ""), "a namespace's own template")
	assert.False(t, trustedWith(t, BuiltIn("http"), "namespaceLabel=stage"))
}

func TestMatchersThatHaveNoDefaultAreTheUsersEvenIfEmpty(t *testing.T) {
	template := &v1alpha1.AnalysisTemplate{}
	require.NoError(t, yaml.UnmarshalStrict([]byte(`{metadata: {name: t}, spec: {args: [{name: scope, type: matchers}], labels: {namespace: ""},
  metrics: [{name: m, gauge: {query: 'lag{$(scope)}'}, tolerance: {relative: 20%}}]}}`), template))
	assert.False(t, trustedWith(t, template, "scope="))
}

func TestAClusterTemplateIsTrustedOnlyWithWhatItsAdminChose(t *testing.T) {
	const args = `args: [{name: namespace}, {name: deployment}, {name: text, default: a}, {name: pattern, type: regex, default: a}, {name: word, type: name, default: a},
  {name: id, type: number, default: "1"}, {name: filter, type: matchers, default: ""}, {name: scope, type: matchers, default: 'a="b"'}]`
	const none, byGroup = `{namespace: ""}`, `{namespace: "", group: {name: backend, canary: $(namespace)/c, control: $(namespace)/b, main: $(namespace)/m}}`
	for _, c := range []struct {
		labels, metric, given string
		want                  bool
	}{
		{none, `gauge: {query: 'lag{queue="orders",$(filter)}'}`, `filter=zone="a"`, true},
		{none, `gauge: {query: 'lag{queue="$(text)"}'}`, "", true},
		{none, `gauge: {query: 'lag{queue="$(text)"}'}`, "text=payroll", false},
		{none, `gauge: {query: 'lag{queue=~"$(pattern)"}'}`, "pattern=.*", false},
		{none, `gauge: {query: 'lag{tenant="$(id)"}'}`, "id=2", false},
		{none, `gauge: {query: 'lag{$(scope)}'}`, "scope=", false},
		{none, `gauge: {query: 'lag{queue="$(namespace)/$(deployment)"}'}`, "deployment=cart", false},
		{none, `gauge: {query: 'lag{owner="$(namespace)",queue="$(text)"} * $(id)'}`, "text=payroll", true},
		{none, `gauge: {query: 'lag{owner="$(namespace)"} + lag{queue="$(text)"}'}`, "text=payroll", false},
		{none, `gauge: {query: 'lag{owner!="$(namespace)",queue="$(text)"}'}`, "text=payroll", false},
		{none, `gauge: {query: 'lag{$(word)="$(namespace)"}'}`, "word=stage", false},
		{none, `language: datadog, gauge: {query: 'avg:lag{queue:$(text)}'}`, "text=payroll", false},
		{none, `language: json, gauge: {query: $(text)}`, "text=payroll", false},
		{`{namespace: "", pod: $(word)}`, `gauge: {query: lag}`, "word=account", false},
		{`{namespace: "", group: {name: backend, regex: true, canary: $(namespace)-$(pattern)}}`, `gauge: {query: lag}`, "pattern=pay-.*", false},
		{byGroup, `gauge: {query: 'lag{queue="$(text)"}'}`, "text=payroll", true},
		{byGroup, `shared: true, limit: "9", gauge: {query: 'lag{queue="$(text)"}'}`, "text=payroll", false},
		{byGroup, `mean: {sum: $(word), count: n}`, "word=balance", false},
		{byGroup + ", aliases: [{metric: n, also: [$(word)]}]", `mean: {sum: s, count: n}`, "word=balance", false},
		{byGroup + ", aliases: [{label: owner, also: [$(word)]}]", `shared: true, limit: "9", mean: {sum: 's{owner="$(namespace)"}', count: n}`, "word=stage", false},
		{byGroup, `gauge: {query: $(word)}`, "word=balance", false},
		{byGroup, `gauge: {query: '{__name__=~"$(pattern)"}'}`, "pattern=bal.*", false},
		{`{namespace: dst_namespace}`, `gauge: {query: 'lag{queue="$(text)"}'}`, "text=payroll", true},
	} {
		template := &v1alpha1.AnalysisTemplate{}
		text := "{metadata: {name: t}, spec: {" + args + ", labels: " + c.labels + ", metrics: [{name: m, " + c.metric + "}]}}"
		if !strings.Contains(text, "limit:") {
			text = strings.Replace(text, "name: m,", "name: m, tolerance: {relative: 20%},", 1)
		}
		require.NoError(t, yaml.UnmarshalStrict([]byte(text), template))
		assert.Equal(t, c.want, trustedWith(t, template, c.given), "%s with %s", c.metric, c.given)
	}
}
