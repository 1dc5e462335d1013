package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

const shopPods = "replicas: 10, template: {metadata: {labels: {app: shop}}}"

func templateText(name, spec string) string {
	return object("haldane.dev/v1alpha1", "AnalysisTemplate", name, spec+"metrics: [{name: memory, gauge: {query: rss}, tolerance: {relative: 20%}}]")
}

func TestValidateRefusesBadInput(t *testing.T) {
	canary := canaryText("percentages: [25]")
	laughs := "a0: &a0 [lol, lol, lol]\n"
	for i := range 30 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%[2]d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	fieldList := regexp.MustCompile(`(the valid names are|with the fields) \w+(, \w+)+`) // grows with the API
	var transcript []any
	for _, c := range [][2]string{
		{"no revision history", deploymentText("revisionHistoryLimit: 0") + canary},
		{"a selector that matches nothing", deploymentText(shopPods) + object("v1", "Service", "shop", "selector: {app: cart}") + canary},
		{"percentages out of order", canaryText("percentages: [25, 5, 50]")},
		{"an unknown field", canaryText("percentages: [25], colour: blue")},
		{"a mistyped field", canaryText("percentage: [25], analysis: {templates: [http], on_inconclusive: hold}")},
		{"two Canaries on one Deployment", canary + strings.Replace(canary, "name: shop", "name: second", 1)},
		{"no overprovisioning under an autoscaler", autoscalerText("") + canaryText("percentages: [25], overprovision: false")},
		{"a singleton", deploymentText("strategy: {type: Recreate}") + canary},
		{"no Deployment is named", strings.Replace(canary, "deployment: shop, ", "", 1)},
		{"values of the wrong type", canaryText(`percentages: 25, overprovision: "no", drain: 5, analysis: [http]`)},
		{"a bad budget", deploymentText(`strategy: {rollingUpdate: {maxSurge: "2"}}`) + canary},
		{"a field written twice", canaryText("percentages: [25], percentages: [50]")},
		{"an object written twice", canary + canary},
		{"no separator", strings.TrimSuffix(canary, "---\n") + deploymentText("")},
		{"a mistyped group", strings.Replace(canary, "haldane.dev", "haldane.io", 1)},
		{"a Rollout in Argo's manner", object("haldane.dev/v1alpha1", "Rollout", "shop", "replicas: 3")},
		{"a Command with no such action", object("haldane.dev/v1alpha1", "Command", "go", "canary: shop, action: skip")},
		{"no kind", "replicas: 3\n"},
		{"no object", "# nothing\n---\n"},
		{"a tab", canary + "kind: Service\nmetadata:\n\tname: shop\n"},
		{"a no-break space", strings.Replace(canary, "kind: ", "kind:\u00a0", 1)},
		{"a Markdown fence", "```yaml\n" + canary},
		{"a chart", "kind: Canary\n{{- if .Values.canary }}\nspec: {}\n"},
		{"a comment in JSON", "// exported\n{\n  \"kind\": \"Canary\"\n}\n"},
		{"not text", "\x00\x01"},
		{"aliases that explode", laughs},
		{"deep nesting", "a: " + strings.Repeat("[", 200) + strings.Repeat("]", 200)},
	} {
		got := offline(t, c[1], "validate -")
		assert.Equal(t, exitCouldNotRun, got.code, c[0])
		transcript = append(transcript, "# "+c[0]+"\n", fieldList.ReplaceAllString(got.stderr, "$1 ..."), "\n")
	}
	golden(t, "validate-refusals", transcript...)
}

func TestValidateChecksTemplatesAloneAndTogether(t *testing.T) {
	got := offline(t, strings.Replace(templateText("a", ""), "query: rss", "query: rss(", 1), "validate -")
	assert.Equal(t, exitCouldNotRun, got.code)
	assert.Contains(t, got.stderr, "standard input:4: document 1, AnalysisTemplate a: spec.metrics[0].gauge.query")

	got = offline(t, templateText("a", "")+templateText("b", "")+canaryText("percentages: [25], analysis: {templates: [a, b]}"), "validate -")
	assert.Equal(t, exitCouldNotRun, got.code)
	assert.Regexp(t, "Canary shop: spec.analysis.templates: .*memory", got.stderr)
}

func TestValidateMindsOnlyWhatIsOursAndInTheFiles(t *testing.T) {
	canary := canaryText("percentages: [25], service: front, analysis: {templates: [elsewhere]}")
	in := func(namespace, text string) string {
		return strings.Replace(text, "{name: shop}", "{name: shop, namespace: "+namespace+"}", 1)
	}
	for name, manifests := range map[string]string{
		"references lead outside":        canary,
		"another tool's Canary":          object("flagger.app/v1beta1", "Canary", "shop", "targetRef: {name: shop}") + canary,
		"another tool's template":        object("argoproj.io/v1alpha1", "AnalysisTemplate", "elsewhere", "args: []") + canary,
		"a template's tests":             "template: http\ntests: [{name: a, expect: pass}]\n---\n" + canary,
		"a Deployment's newer fields":    deploymentText(shopPods+", novelty: true") + canary,
		"an unrelated broken Deployment": object("apps/v1", "Deployment", "cart", "replicas: many") + canary,
		"a misfit in another namespace":  in("staging", deploymentText("revisionHistoryLimit: 0")) + in("prod", canary),
	} {
		assert.Equal(t, outcome{"validate -", "valid: 1 Canary\n", "", 0}, offline(t, manifests, "validate -"), name)
	}
	got := offline(t, object("v1", "ConfigMap", "shop", ""), "validate -")
	assert.Equal(t, outcome{"validate -", "nothing to check: no object has the apiVersion haldane.dev/v1alpha1\n", "", 0}, got)
}

func TestValidateWarnsOfTheTraefikTemplateWithoutARouter(t *testing.T) {
	const spec = "percentages: [25], analysis: {templates: [traefik]}"
	assert.Contains(t, offline(t, canaryText(spec), "validate -").stderr, "exist only with a router")
	assert.Empty(t, offline(t, canaryText(spec+", traffic: {traefik: {traefikService: shop}}"), "validate -").stderr)
}

func TestValidateReportsToPrograms(t *testing.T) {
	golden(t, "validate-reports",
		offline(t, canaryText("percentages: [25, 5]"), "validate - -o json"),
		offline(t, canaryText("percentages: [0.05, 0.25]"), "validate -f - -o yaml"))
}

func TestFilesAsPeopleSaveThemReadAlike(t *testing.T) {
	clean := deploymentText("replicas: 10") + canaryText("percentages: [5, 25]")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	deployment := `{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "shop"}, "spec": {"replicas": 10.0}}`
	canary := `{"apiVersion": "haldane.dev/v1alpha1", "kind": "Canary", "metadata": {"name": "shop"}, "spec": {"deployment": "shop", "percentages": [5.0, "25"]}}`
	want := planOf(t, clean)
	for name, text := range map[string]string{
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"byte-order mark": "\ufeff" + clean,
		"UTF-16":          wide,
		"empty documents": "---\n" + strings.ReplaceAll(clean, "---\n", "---\n# Source: empty.yaml\n---\n"),
		"percent signs":   strings.Replace(clean, "[5, 25]", `[5%, "25 %"]`, 1),
		"JSON in a row":   deployment + "\n" + canary,
		"a JSON list":     `{"apiVersion": "v1", "kind": "List", "items": [` + deployment + "," + canary + "]}",
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, want, planOf(t, text)) })
	}
}

func TestValidateReadsFolders(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.MkdirAll("app/more", 0o755))
	require.NoError(t, os.Mkdir("empty", 0o755))
	for name, text := range map[string]string{"canary.YML": canaryText("percentages: [25]"), "notes.txt": "not: [yaml", "more/http.yaml": templateText("http", ""), "values.yaml": "replicas: 3"} {
		require.NoError(t, os.WriteFile(filepath.Join("app", name), []byte(text), 0o600))
	}
	assert.Equal(t, "valid: 1 Canary\n", offline(t, "", "validate app app/canary.YML").stdout)
	assert.Equal(t, "valid: 1 Canary, 1 AnalysisTemplate\n", offline(t, "", "validate -R app").stdout)
	assert.Equal(t, 2, offline(t, "", "validate app/values.yaml").code)

	var report findings
	require.NoError(t, json.Unmarshal([]byte(offline(t, "", "validate -o json absent.yaml empty app").stdout), &report))
	require.Len(t, report.Errors, 2)
	assert.Equal(t, "absent.yaml: no such file or directory", report.Errors[0].Error())
	assert.Contains(t, report.Errors[1].Error(), "empty: the folder has no .yaml")
	assert.Equal(t, 1, report.Canaries)
}

func TestValidateRefusesAHugeFile(t *testing.T) {
	got := offline(t, strings.Repeat("#", 17<<20), "validate -")
	assert.Equal(t, exitCouldNotRun, got.code)
	assert.Contains(t, got.stderr, "larger than the limit of 16 MiB")
}
